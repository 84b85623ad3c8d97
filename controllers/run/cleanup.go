package run

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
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
	if err := r.revoke(ctx, run); err != nil {
		return 0, err
	}
	for i := range pods {
		pod := &pods[i]
		if !contract.RightsOf(&run.Spec).KeepPod {
			// While the pod's object exists its token is valid, and the next Run's Role goes to the same ServiceAccount.
			err = r.dismiss(ctx, pod, client.GracePeriodSeconds(0))
		} else if left := (warmPod{pod, run}).waitsUntil(r.Defaults).Sub(now); left > 0 && pod.Name == run.Status.Pod {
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

func (r *Reconciler) revoke(ctx context.Context, run *v1alpha1.Run) error {
	if !controllerutil.ContainsFinalizer(run, v1alpha1.Finalizer) {
		return nil
	}
	var access []client.Object
	add := func(name string, kinds ...client.Object) {
		for _, object := range kinds {
			object.SetName(name)
			access = append(access, object)
		}
	}
	add(names.Runner(run.Name), &rbacv1.RoleBinding{}, &rbacv1.Role{})
	add(names.Report(run.Name), &corev1.ConfigMap{})
	if run.Status.RescueParts > 0 {
		add(rescueRole(run), &rbacv1.RoleBinding{}, &rbacv1.Role{})
	}
	for _, object := range access {
		err := r.Reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: object.GetName()}, object)
		if err == nil && metav1.IsControlledBy(object, run) {
			err = r.Client.Delete(ctx, object)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	ctrl.LoggerFrom(ctx).Info("revoked the runner's access")
	if err := r.clearRescue(ctx, run); err != nil {
		return err
	}
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	controllerutil.RemoveFinalizer(run, v1alpha1.Finalizer)
	return r.Client.Patch(ctx, run, patch)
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
	// A token stays valid for as long as its pod's object exists, even once the pod has ended.
	if reason != v1alpha1.ReasonRunnerLost || !exited(pod) || defaults.mintsTokens(run.Spec.Configuration) || run.Status.FinishedAt == nil {
		return time.Time{}
	}
	return run.Status.FinishedAt.Add(podRetention)
}
