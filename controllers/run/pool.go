package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

const (
	// longestService is the age at which a pod takes no more Runs. It bounds the pod's deadline.
	longestService = time.Hour
	// claimDeadline is how long a warm pod has to take its Run, before a new pod does.
	claimDeadline = 30 * time.Second
)

// warmPod is a warm pod with the Run that it did last.
type warmPod struct {
	pod  *corev1.Pod
	last *v1alpha1.Run
}

// waitsUntil is when a pod stops waiting for another Run.
func (w warmPod) waitsUntil(defaults PodDefaults) time.Time {
	status := w.last.Status
	if !status.Warm || status.FinishedAt == nil || !w.last.DeletionTimestamp.IsZero() || exited(w.pod) || !w.pod.DeletionTimestamp.IsZero() {
		return time.Time{}
	}
	limits := []time.Time{status.FinishedAt.Add(defaults.stay(w.last.Spec.Configuration)), w.pod.CreationTimestamp.Add(longestService)}
	return slices.MinFunc(limits, time.Time.Compare)
}

// warmPods lists the pods whose Runs have ended and that are waiting for another, those that have waited longest first.
func (r *Reconciler) warmPods(ctx context.Context, options ...client.ListOption) (found []warmPod, err error) {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, options...); err != nil {
		return nil, err
	}
	for i := range pods.Items {
		w := warmPod{&pods.Items[i], &v1alpha1.Run{}}
		err := r.Client.Get(ctx, client.ObjectKey{Namespace: w.pod.Namespace, Name: ownerOf(w.pod)}, w.last)
		if err == nil && metav1.IsControlledBy(w.pod, w.last) && r.mine(ctx, w.last) && w.waitsUntil(r.Defaults).After(r.Clock.Now()) {
			found = append(found, w)
		}
	}
	slices.SortFunc(found, func(a, b warmPod) int { return a.last.Status.FinishedAt.Compare(b.last.Status.FinishedAt.Time) })
	return found, nil
}

// findWarm returns the Workspace's warm pod if that is like the one wanted, and dismisses any that is not.
// handed is true if an earlier pass has given the Run to one, which the cache may only now show.
func (r *Reconciler) findWarm(ctx context.Context, run *v1alpha1.Run, want *corev1.Pod) (_ *corev1.Pod, handed bool, _ error) {
	if run.Spec.Type.Beside() {
		// That pod is for the next rotation.
		return nil, false, nil
	}
	found, err := r.warmPods(ctx, client.InNamespace(run.Namespace), client.MatchingFields{workspaceIndex: names.Label(run.Spec.Workspace.Name)})
	if err != nil {
		return nil, false, err
	}
	var own corev1.PodList
	err = r.Client.List(ctx, &own, client.InNamespace(run.Namespace), client.MatchingFields{ownerIndex: run.Name})
	if err != nil || slices.ContainsFunc(own.Items, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, run) && claiming(&pod, r.Clock.Now()) }) {
		return nil, err == nil, err
	}
	for _, w := range found {
		if w.last.Spec.Workspace.UID == run.Spec.Workspace.UID && w.pod.Annotations[specAnnotation] == want.Annotations[specAnnotation] {
			return w.pod, false, nil
		}
		if err := r.dismiss(ctx, w.pod); err != nil {
			return nil, false, err
		}
	}
	return nil, false, nil
}

// errTryAgain has the next pass, in a moment, look for a pod afresh.
var errTryAgain = apierrors.NewConflict(corev1.Resource("pods"), "", errors.New("the warm pod cannot take the Run"))

// handOver makes a Run the owner of a warm pod's report, of its Role, and then of the pod.
func (r *Reconciler) handOver(ctx context.Context, run *v1alpha1.Run, pod, want *corev1.Pod) error {
	var unlent error
	rules, err := r.furnish(ctx, run, pod, func() error {
		if unlent = r.lendReport(ctx, run, pod); apierrors.IsConflict(unlent) {
			return unlent
		}
		return nil
	})
	if err != nil {
		return err
	}
	if unlent == nil {
		unlent = r.lendRole(ctx, run, pod, rules)
	}
	if unlent != nil {
		// Whatever has become of them, a new pod has its own.
		ctrl.LoggerFrom(ctx).Info("gave up a warm pod", "pod", pod.Name, "problem", unlent.Error())
		return cmp.Or(r.dismiss(ctx, pod), error(errTryAgain))
	}
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pod.OwnerReferences, pod.Labels[stateLabel] = want.OwnerReferences, busy
	maps.Copy(pod.Annotations, want.Annotations)
	pod.Annotations[assignedAnnotation] = r.Clock.Now().UTC().Format(time.RFC3339)
	if err := r.Client.Patch(ctx, pod, patch); apierrors.IsNotFound(err) {
		return errTryAgain
	} else if err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("handed the Run to a warm pod", "pod", pod.Name)
	return nil
}

// claimBy is when a warm pod must have taken the Run that it was handed. It is zero for a new pod.
func claimBy(pod *corev1.Pod) time.Time {
	assigned, err := time.Parse(time.RFC3339, pod.Annotations[assignedAnnotation])
	if err != nil {
		return time.Time{}
	}
	return assigned.Add(claimDeadline)
}

// claiming reports whether a warm pod may still take the Run that it was handed.
func claiming(pod *corev1.Pod, now time.Time) bool {
	return claimBy(pod).After(now) && !exited(pod) && pod.DeletionTimestamp.IsZero()
}

// markIdle lets drains and autoscalers have a warm pod, or dismisses it if Runs have every slot.
func (r *Reconciler) markIdle(ctx context.Context, pod *corev1.Pod) error {
	if pod.Labels[stateLabel] == idle {
		return r.makeRoom(ctx)
	}
	if r.Limits.Total > 0 && r.slots.active() >= r.Limits.Total {
		// It would give way as soon as it was idle.
		return r.dismiss(ctx, pod)
	}
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pod.Labels[stateLabel], pod.Annotations[evictAnnotation] = idle, "true"
	delete(pod.Annotations, disruptAnnotation)
	return r.Client.Patch(ctx, pod, patch)
}

// makeRoom dismisses idle pods until, with the active Runs, there are no more than the limit.
func (r *Reconciler) makeRoom(ctx context.Context) error {
	if r.Limits.Total == 0 {
		return nil
	}
	found, err := r.warmPods(ctx, client.MatchingFields{idleIndex: idle})
	if err != nil {
		return err
	}
	return r.dismissAll(ctx, found[:min(len(found), max(0, len(found)+r.slots.active()-r.Limits.Total))])
}

// giveWay dismisses the idle pods that may be using the quota, or the nodes, that a Run's pod lacks.
func (r *Reconciler) giveWay(ctx context.Context, namespace string) error {
	found, err := r.warmPods(ctx, client.InNamespace(namespace), client.MatchingFields{idleIndex: idle})
	if err != nil {
		return err
	}
	return r.dismissAll(ctx, found)
}

func (r *Reconciler) dismissAll(ctx context.Context, pods []warmPod) error {
	for _, w := range pods {
		if err := r.dismiss(ctx, w.pod); err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// dismiss deletes a pod as it was seen, and so not one that has just been handed a Run.
func (r *Reconciler) dismiss(ctx context.Context, pod *corev1.Pod, options ...client.DeleteOption) error {
	if !pod.DeletionTimestamp.IsZero() && len(options) == 0 {
		return nil
	}
	if err := r.Client.Delete(ctx, pod, append(options, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})...); err != nil {
		return client.IgnoreNotFound(err)
	}
	ctrl.LoggerFrom(ctx).Info("deleted a runner pod", "pod", pod.Name)
	return nil
}

func ownerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == "Run" {
		return owner.Name
	}
	return ""
}
