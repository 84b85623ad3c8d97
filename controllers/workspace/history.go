package workspace

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

// history is how many ended Runs a Workspace keeps.
const history = 10

// runs lists those in the cache, and so none that is archived.
func (r *reconciliation) runs(ctx context.Context) ([]v1alpha1.Run, error) {
	var list v1alpha1.RunList
	err := r.Client.List(ctx, &list, client.InNamespace(r.ws.Namespace), client.MatchingFields{runWorkspaceIndex: r.ws.Name})
	return list.Items, err
}

// tidyRuns adopts the Runs whose results are safely in the status, archives those that it has no more use for, and prunes the oldest.
func (r *reconciliation) tidyRuns(ctx context.Context) error {
	runs, err := r.runs(ctx)
	if err != nil {
		return err
	}
	next := nextNumber(&r.stored.Status)
	for i := range runs {
		run := &runs[i]
		reason, _, _ := condition.Explanation(run.Status.Conditions)
		spare := run.Spec.Number < next-1 && !r.needs(run.Name) && len(run.Finalizers) == 0
		switch {
		case !run.Status.Phase.Ended() || !run.DeletionTimestamp.IsZero():
		case run.Spec.Workspace.UID != r.ws.UID:
			err = r.prune(ctx, run)
		case spare && run.Spec.Number < next-history:
			err = r.retire(ctx, run, false)
		case run.Spec.Number < next && (len(run.OwnerReferences) > 0) != r.owns(run) && !deleting(r.ws):
			err = r.setOwner(ctx, run)
		// A lost runner's pod is kept for its log, which takes a Run that the Run controller can see.
		case spare && len(run.OwnerReferences) > 0 && reason != v1alpha1.ReasonRunnerLost:
			err = r.retire(ctx, run, true)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// retire archives a Run or prunes it. Archived Runs cannot be listed from here, so each Run that leaves the cache takes the oldest along.
func (r *reconciliation) retire(ctx context.Context, run *v1alpha1.Run, archive bool) error {
	if number := run.Spec.Number - history + 1; number > 0 && !r.needs(names.Run(r.ws.Name, number)) {
		oldest := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Run(r.ws.Name, number)}}
		if err := logIfDone(ctx, r.Client.Delete(ctx, oldest), "pruned a Run", "run", oldest.Name); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if len(run.Spec.MintedOutputs) > 0 {
		if err := r.dropMintedHandover(ctx, run); err != nil {
			return err
		}
	}
	if !archive {
		return r.prune(ctx, run)
	}
	patch := client.MergeFrom(run.DeepCopy())
	metav1.SetMetaDataLabel(&run.ObjectMeta, v1alpha1.ArchivedLabel, "true")
	return logIfDone(ctx, r.Client.Patch(ctx, run, patch), "archived a Run", "run", run.Name)
}

func (r *reconciliation) prune(ctx context.Context, run *v1alpha1.Run) error {
	return client.IgnoreNotFound(logIfDone(ctx, r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID}), "pruned a Run", "run", run.Name))
}

// needs reports whether an ended Run holds something that the Workspace still uses.
func (r *reconciliation) needs(run string) bool {
	return run == r.ws.Status.LastAppliedRun || run == r.ws.Status.OutputsRun
}

// owns is false for the Run that a destroy would repeat, since a foreground deletion would sweep it first.
func (r *reconciliation) owns(run *v1alpha1.Run) bool {
	return run.Name != r.ws.Status.LastAppliedRun || r.ws.Spec.DeletionPolicy != v1alpha1.DeletionDestroy
}

func (r *reconciliation) owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kindWorkspace, Name: r.ws.Name, UID: r.ws.UID, Controller: new(true)}
}

func (r *reconciliation) setOwner(ctx context.Context, run *v1alpha1.Run) error {
	// Outputs that could not be published wait in the Run's Secret, but an empty one has no use.
	if !run.Status.OutputsReady && run.Spec.Configuration.WriteOutputsToSecret != nil {
		if err := r.deleteLabelled(ctx, kindSecret, names.Runner(run.Name), names.WorkspaceLabels(r.ws.Name), "removed a Run's empty outputs"); err != nil {
			return err
		}
	}
	patch := client.MergeFrom(run.DeepCopy())
	run.OwnerReferences = nil
	if r.owns(run) {
		run.OwnerReferences = []metav1.OwnerReference{r.owner()}
	}
	return r.Client.Patch(ctx, run, patch)
}
