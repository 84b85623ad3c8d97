package workspace

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

// noteRestore finds out, before a Workspace's first Run, whether it has come back from a backup: it then has a key that was
// made for another UID. What came back beside it has no owner and would stay for ever, and its operation was answered long ago.
func (r *reconciliation) noteRestore(ctx context.Context) error {
	if status := &r.ws.Status; len(status.Conditions) > 0 || status.LastRun != nil || status.ActiveRun != "" {
		return nil
	}
	key, err := r.metadata(ctx, kindSecret, names.FingerprintKey(r.ws.Name))
	if key == nil || key.Labels[v1alpha1.WorkspaceUIDLabel] == string(r.ws.UID) {
		return err
	}
	if op, _ := parseOperation(r.ws); op != nil {
		r.ws.Status.LastHandledOperation = op.Token
	}
	var (
		runs v1alpha1.RunList
		pods corev1.PodList
	)
	mine := []client.ListOption{client.InNamespace(r.ws.Namespace), client.MatchingLabels(names.WorkspaceLabels(r.ws.Name))}
	err = errors.Join(r.Reader.List(ctx, &runs, mine...), r.Client.List(ctx, &pods, mine...))
	for i := range runs.Items {
		err = errors.Join(err, r.clearLeftover(ctx, &runs.Items[i]))
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; len(pod.OwnerReferences) == 0 {
			err = errors.Join(err, client.IgnoreNotFound(logIfDone(ctx, r.Client.Delete(ctx, pod), "removed a restored pod", "pod", pod.Name)))
		}
	}
	return err
}

// clearLeftover removes a Run of an earlier Workspace of this name, with what it has kept, unless it is at work.
func (r *reconciliation) clearLeftover(ctx context.Context, run *v1alpha1.Run) error {
	if run.Spec.Workspace.UID == r.ws.UID || run.Status.Phase == v1alpha1.RunRunning {
		return nil
	}
	mine := names.WorkspaceLabels(r.ws.Name)
	if err := errors.Join(
		r.deleteLabelled(ctx, kindConfigMap, names.Runner(run.Name), mine, "removed an earlier Run's log"),
		r.deleteLabelled(ctx, kindSecret, names.Runner(run.Name), mine, "removed an earlier Run's outputs"),
		r.deleteLabelled(ctx, kindSecret, names.Inputs(run.Name), mine, "removed an earlier Run's inputs"),
		r.dropMintedHandover(ctx, run),
	); err != nil {
		return err
	}
	return r.prune(ctx, run)
}

// checkTaken accepts a Run that an earlier reconciliation made, and makes way for this one otherwise.
func (r *reconciliation) checkTaken(ctx context.Context, key client.ObjectKey) error {
	run := &v1alpha1.Run{}
	switch err := r.Reader.Get(ctx, key, run); {
	case client.IgnoreNotFound(err) != nil || run.Spec.Workspace.UID == r.ws.UID:
		return err
	case err != nil:
	case run.Spec.Workspace.Name != r.ws.Name:
		return failure.New(v1alpha1.ReasonNameTaken, "Run %q is that of Workspace %q: delete it, or rename this Workspace", run.Name, run.Spec.Workspace.Name)
	default:
		if err := r.clearLeftover(ctx, run); err != nil {
			return err
		}
	}
	return failure.New(v1alpha1.ReasonProgressing, "waiting for Run %s of an earlier Workspace of this name to go", key.Name)
}
