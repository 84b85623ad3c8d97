package secretrotation

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

// consumer is a workload that a SecretRotation lists or selects.
type consumer struct {
	workloads.Workload
	absent, unread bool
}

// oldPod is one that reads the Secret, and has run since before the switch.
type oldPod struct {
	client.ObjectKey
	// holds is true if it keeps the old value until it ends, and mounts if it has files that the kubelet can change.
	holds, mounts bool
	refreshed     time.Time
}

// observeConsumers reads workloads and pods only when a decision may need them, since no cache has them.
func (r *Reconciler) observeConsumers(ctx context.Context, seen *observation, workspaces []v1alpha1.Workspace) (err error) {
	rotation, status := seen.rotation, seen.rotation.Status
	atRest := status.Step == "" && status.PendingVersion == 0 && len(status.PendingRestarts) == 0 &&
		seen.livePrint == status.Fingerprint && seen.sourceVersion <= status.SourceVersion
	if seen.listed, err = r.listed(ctx, seen, atRest); err != nil {
		return err
	}
	seen.following = status.Step == v1alpha1.StepRestarting || status.Step == v1alpha1.StepRetiring
	if seen.following || len(status.PendingRestarts) > 0 {
		seen.consumers = r.readConsumers(ctx, rotation.Namespace, seen.listed)
	}
	if err := r.observeCopies(ctx, seen); err != nil || !seen.following || status.SwitchedAt == nil {
		return err
	}
	if err := r.observePods(ctx, seen, client.ObjectKey{Namespace: rotation.Namespace, Name: rotation.Spec.SecretKeyRef.Name}, seen.consumers); err != nil {
		return err
	}
	for _, c := range seen.copies {
		if c.problem != "" {
			seen.oldWorkspaces = append(seen.oldWorkspaces, fmt.Sprintf("the readers of Secret %q", c.id()))
		} else if err := r.observePods(ctx, seen, client.ObjectKey{Namespace: c.Namespace, Name: c.Name}, c.consumers); err != nil {
			return err
		}
	}
	return observeFollowers(ctx, seen, workspaces)
}

// listed returns the workloads of restart and, unless nothing is happening, those of restartSelector.
func (r *Reconciler) listed(ctx context.Context, seen *observation, atRest bool) ([]v1alpha1.Workload, error) {
	spec := seen.rotation.Spec
	if spec.RestartSelector == nil {
		return spec.Restart, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.RestartSelector)
	if err != nil {
		return nil, failure.Permanent(v1alpha1.ReasonRestartFailed, "restartSelector cannot be read: %v", err)
	}
	if atRest {
		return spec.Restart, nil
	}
	selected, err := workloads.Select(ctx, r.Reader, seen.rotation.Namespace, selector)
	return slices.Concat(spec.Restart, slices.DeleteFunc(selected, func(w v1alpha1.Workload) bool { return slices.Contains(spec.Restart, w) })), err
}

func (r *Reconciler) readConsumers(ctx context.Context, namespace string, listed []v1alpha1.Workload) map[v1alpha1.Workload]consumer {
	consumers := map[v1alpha1.Workload]consumer{}
	for _, ref := range listed {
		// One that cannot be read is named when it cannot be restarted either.
		found, err := workloads.Get(ctx, r.Reader, namespace, ref)
		consumers[ref] = consumer{found, workloads.Absent(err), err != nil}
	}
	return consumers
}

// observePods looks at every pod of a Secret's namespace, since one that nobody listed logs in too.
func (r *Reconciler) observePods(ctx context.Context, seen *observation, secret client.ObjectKey, consumers map[v1alpha1.Workload]consumer) error {
	rotation := seen.rotation
	var pods corev1.PodList
	if err := r.Reader.List(ctx, &pods, client.InNamespace(secret.Namespace)); err != nil {
		return fmt.Errorf("listing the pods of namespace %q: %w", secret.Namespace, err)
	}
	jobs := map[string]bool{}
	for _, c := range consumers {
		for _, job := range c.Jobs {
			jobs[job] = true
		}
	}
	keys, annotation, mark := managedKeys(rotation.Spec), restartAnnotation(rotation), restartMark(rotation)
	for i := range pods.Items {
		pod := &pods.Items[i]
		restarted := workloads.Marked(pod, annotation, mark) || workloads.Marked(pod, annotation, mark+earlySuffix)
		if restarted || !workloads.RunsSince(pod, rotation.Status.SwitchedAt.Time) {
			continue
		}
		use := workloads.UseOf(&pod.Spec, secret.Name, keys)
		refreshed, _ := time.Parse(time.RFC3339, pod.Annotations[refreshAnnotation(rotation)])
		if old := (oldPod{client.ObjectKeyFromObject(pod), use == workloads.Fixed || jobs[pod.Labels[batchv1.JobNameLabel]], use == workloads.Mounted, refreshed}); old.holds || old.mounts {
			seen.oldPods = append(seen.oldPods, old)
		}
	}
	return nil
}

// observeFollowers finds the Workspaces that are consumers of a Secret with slots: one with a Run may have logged in with
// the old value, and one that passes the value on may not have done so yet.
func observeFollowers(ctx context.Context, seen *observation, workspaces []v1alpha1.Workspace) error {
	var refs []v1alpha1.KeyReference
	live := seen.rotation.Spec.SecretKeyRef.Name
	for _, key := range managedKeys(seen.rotation.Spec) {
		refs = append(refs, v1alpha1.KeyReference{Name: live, Key: key})
	}
	for i := range workspaces {
		ws := &workspaces[i]
		values, err := expected(ctx, seen.secrets, ws, refs, nil)
		if err != nil {
			return err
		}
		running := ws.Status.ActiveRun != "" && slices.Contains(workspaceSubjects(ws), secretSubject(live))
		if running || (inputs.Writes(ws, refs...) && !within(values, ws.Status.Delivered)) {
			seen.oldWorkspaces = append(seen.oldWorkspaces, fmt.Sprintf("Workspace %q", ws.Name))
		}
	}
	return nil
}
