package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

const (
	// podRetention is how long a pod that died without storing its log is kept.
	podRetention = time.Hour
	// cancelGrace is how long the runner of a cancelled Run has to store its log and exit.
	cancelGrace = 20 * time.Second
)

// cleanUp revokes an ended Run's access, and lets its pod wait or removes it.
func (r *Reconciler) cleanUp(ctx context.Context, run *v1alpha1.Run, pods []corev1.Pod) (after time.Duration, err error) {
	now := r.Clock.Now()
	for i := range pods {
		if left := graceLeft(run, &pods[i], now); left > 0 {
			return left, nil
		}
	}
	var waiting *corev1.Pod
	if at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return r.waitLeft(run, &pod, now) > 0 }); at >= 0 {
		waiting = &pods[at]
	}
	if err := r.revoke(ctx, run, waiting); err != nil {
		return 0, err
	}
	if err := r.dropReports(ctx, run, waiting); err != nil {
		return 0, err
	}
	after, err = r.settlePods(ctx, run, pods, now)
	soon, letGoErr := r.letGo(ctx, run)
	return cmp.Or(soon, after), cmp.Or(err, letGoErr)
}

func (r *Reconciler) settlePods(ctx context.Context, run *v1alpha1.Run, pods []corev1.Pod, now time.Time) (after time.Duration, err error) {
	for i := range pods {
		pod := &pods[i]
		if !contract.RightsOf(&run.Spec).KeepPod {
			// While the pod's object exists its token is valid, and the next Run's Role goes to the same ServiceAccount.
			err = r.dismiss(ctx, pod, client.GracePeriodSeconds(0))
		} else if left := r.waitLeft(run, pod, now); left > 0 {
			after, err = left, r.markIdle(ctx, pod)
		} else if left := keepUntil(run, pod, r.Defaults).Sub(now); left > 0 {
			after = left
		} else {
			err = r.dismiss(ctx, pod)
		}
		if err != nil {
			return 0, err
		}
	}
	return after, nil
}

// waitLeft is how much longer a pod of an ended Run waits for another.
func (r *Reconciler) waitLeft(run *v1alpha1.Run, pod *corev1.Pod, now time.Time) time.Duration {
	if pod.Name != run.Status.Pod {
		return 0
	}
	return warmPod{pod, run}.waitsUntil(r.Defaults).Sub(now)
}

// revoke takes back the rules that let a runner read or report, and removes what only that runner needed.
// waiting is the pod that stays, or nil.
func (r *Reconciler) revoke(ctx context.Context, run *v1alpha1.Run, waiting *corev1.Pod) error {
	if !controllerutil.ContainsFinalizer(run, v1alpha1.Finalizer) || r.notes.on(run).revoked == run.UID {
		return nil
	}
	if err := r.withdraw(ctx, run, waiting); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("revoked the runner's access")
	if err := r.clearRescue(ctx, run); err != nil {
		return err
	}
	if run.Spec.PullRequest != nil {
		if err := r.deleteOwn(ctx, run, names.Inputs(run.Name), &corev1.Secret{}); err != nil {
			return err
		}
	}
	// Outputs that could not be published wait in the Run's Secret, but an empty one has no use.
	if !run.Status.OutputsReady && run.Spec.Configuration.WriteOutputsToSecret != nil {
		if err := r.deleteOwn(ctx, run, names.Runner(run.Name), &corev1.Secret{}); err != nil {
			return err
		}
	}
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.revoked = run.UID })
	return nil
}

// deleteOwn deletes a Run's Secret or ConfigMap. The cache is not trusted to say that there is none.
func (r *Reconciler) deleteOwn(ctx context.Context, run *v1alpha1.Run, name string, kind client.Object) error {
	kind.SetNamespace(run.Namespace)
	kind.SetName(name)
	found, err := r.metadata(ctx, r.Client, kind)
	if err != nil || !metav1.IsControlledBy(found, run) {
		if found, err = r.metadata(ctx, r.Reader, kind); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return r.deleteIfOwned(ctx, run, found, nil)
}

// deleteIfOwned takes an object of Silken's that has no owner to have been restored with the Run. version, if set, must still be the object's.
func (r *Reconciler) deleteIfOwned(ctx context.Context, run *v1alpha1.Run, object client.Object, version *string) error {
	restored := len(object.GetOwnerReferences()) == 0 && object.GetLabels()[names.ManagedByLabel] == names.ManagedBy
	if !metav1.IsControlledBy(object, run) && !restored {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: version}))
}

// letGo removes the finalizer of a Run whose access has gone. It gives the Workspace a moment to take in the result,
// so that the same write can give the Run its owner.
func (r *Reconciler) letGo(ctx context.Context, run *v1alpha1.Run) (after time.Duration, _ error) {
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !controllerutil.RemoveFinalizer(run, v1alpha1.Finalizer) {
		return 0, nil
	}
	ws := &v1alpha1.Workspace{}
	if err := r.Client.Get(ctx, ownership.WorkspaceOf(run), ws, client.UnsafeDisableDeepCopy); err == nil {
		if ended := run.Status.FinishedAt; ownership.Awaits(ws, run) && ended != nil && r.Clock.Since(ended.Time).Abs() < cacheLag {
			return conflictRetry, nil
		}
		ownership.Adopt(ws, run)
	}
	return 0, r.Client.Patch(ctx, run, patch)
}

// graceLeft is how much longer a runner keeps its access. Only one whose Run was cancelled under it has more to write,
// and not if its attachments are going with the Run.
func graceLeft(run *v1alpha1.Run, pod *corev1.Pod, now time.Time) time.Duration {
	status := run.Status
	if status.Phase != v1alpha1.RunCancelled || status.StartedAt == nil || status.FinishedAt == nil || !run.DeletionTimestamp.IsZero() || exited(pod) {
		return 0
	}
	return status.FinishedAt.Add(cancelGrace).Sub(now)
}

// keepUntil is when a pod that takes no more Runs goes: at once, unless it has the only copy of its log.
func keepUntil(run *v1alpha1.Run, pod *corev1.Pod, defaults PodDefaults) time.Time {
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	// A token stays valid for as long as its pod's object exists, even once the pod has ended. An injected sidecar would run on.
	if reason != v1alpha1.ReasonRunnerLost || !exited(pod) || len(pod.Spec.Containers) > 1 || defaults.mintsTokens(run.Spec.Configuration) || run.Status.FinishedAt == nil {
		return time.Time{}
	}
	return run.Status.FinishedAt.Add(podRetention)
}
