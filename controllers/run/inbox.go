package run

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
)

// A pod reports through one ConfigMap. The pod's Run owns that, so that a report outlives a pod that ends while the operator is away.

// largestCached is the size of a report above which it is read when it is needed.
const largestCached = 8 << 10

// ReportLabels select the ConfigMaps of reports.
func ReportLabels() labels.Set {
	return labels.Set{names.ManagedByLabel: names.ManagedBy, "app.kubernetes.io/component": "report"}
}

// SlimReport bounds what a cache keeps of a report's ConfigMap, which a module can fill. It may be applied twice.
func SlimReport(cached any) (any, error) {
	if holder, ok := cached.(*corev1.ConfigMap); ok {
		key := contract.ReportKey(ownerOf(holder))
		text := holder.Data[key]
		holder.ManagedFields, holder.Annotations, holder.Labels, holder.BinaryData, holder.Data = nil, nil, ReportLabels(), nil, nil
		if text != "" && len(text) <= largestCached {
			holder.Data = map[string]string{key: text}
		}
	}
	return cached, nil
}

// makeReport makes a new pod's ConfigMap.
func (r *Reconciler) makeReport(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) error {
	holder := &corev1.ConfigMap{ObjectMeta: childMeta(run)}
	holder.Name, holder.Labels = names.Report(pod.Name), labels.Merge(holder.Labels, ReportLabels())
	return r.noteEmpty(run, holder, r.create(ctx, holder))
}

// lendReport takes a warm pod's ConfigMap from the pod's last Run, and empties it. The write is conditional,
// so of two Runs that want the pod, as one that is being cancelled and the next may, only one goes on.
func (r *Reconciler) lendReport(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) error {
	holder := &corev1.ConfigMap{}
	if err := r.Reports.Get(ctx, reportOf(pod), holder); err != nil || metav1.IsControlledBy(holder, run) {
		return err
	}
	if ownerOf(holder) != ownerOf(pod) {
		return errors.New("another Run has taken its report")
	}
	// Whatever the cache has dropped, the patch is to remove all data.
	holder.Data = map[string]string{"": ""}
	patch := client.MergeFromWithOptions(holder.DeepCopy(), client.MergeFromWithOptimisticLock{})
	holder.OwnerReferences, holder.Data = childMeta(run).OwnerReferences, nil
	return r.noteEmpty(run, holder, r.Client.Patch(ctx, holder, patch))
}

func reportOf(pod *corev1.Pod) client.ObjectKey {
	return client.ObjectKey{Namespace: pod.Namespace, Name: names.Report(pod.Name)}
}

func (r *Reconciler) noteEmpty(run *v1alpha1.Run, holder *corev1.ConfigMap, written error) error {
	if written == nil && holder.ResourceVersion != "" {
		r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.report = holder.ResourceVersion })
	}
	return written
}

// dropReports deletes an ended Run's ConfigMaps, but for that of the pod which waits, if there is one.
// One that the cache lacks wakes the Run when it arrives.
func (r *Reconciler) dropReports(ctx context.Context, run *v1alpha1.Run, waiting *corev1.Pod) error {
	var list corev1.ConfigMapList
	if err := r.Reports.List(ctx, &list, client.InNamespace(run.Namespace)); err != nil {
		return err
	}
	for i := range list.Items {
		if holder := &list.Items[i]; !r.Recent.Replaced(holder) && (waiting == nil || holder.Name != names.Report(waiting.Name)) {
			if err := r.deleteIfOwned(ctx, run, holder, &holder.ResourceVersion); err != nil {
				return err
			}
		}
	}
	return nil
}

// dismissWithReport is for an idle pod whose last Run has been archived, and so is not cleaned up after again.
func (r *Reconciler) dismissWithReport(ctx context.Context, pod *corev1.Pod) error {
	holder := &corev1.ConfigMap{}
	if r.Reports.Get(ctx, reportOf(pod), holder) == nil && ownerOf(holder) == ownerOf(pod) {
		if err := r.Client.Delete(ctx, holder, client.Preconditions{ResourceVersion: &holder.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return r.dismiss(ctx, pod)
}

// newReport returns the ConfigMap of a report that has not been taken, or nil. The cache is trusted,
// unless it is the last chance to find one. A runner of the release before has none, and writes the status itself.
func (r *Reconciler) newReport(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) (holder *corev1.ConfigMap, err error) {
	key, holder := client.ObjectKey{Namespace: run.Namespace, Name: names.Report(run.Status.Pod)}, &corev1.ConfigMap{}
	lastChance := pod == nil || exited(pod)
	if pod != nil {
		key = reportOf(pod)
	}
	// While the Run is Pending, one that the cache lacks is only too new for it.
	nothingNew := run.Status.Phase == v1alpha1.RunPending
	if r.Reports.Get(ctx, key, holder) == nil {
		nothingNew = noNewer(holder.ResourceVersion, r.notes.on(run).report)
	}
	switch {
	case nothingNew && !lastChance:
		return nil, nil
	case lastChance || holder.Data == nil || r.notes.on(run).report == "":
		// With no note, the status may have a later report than the cache.
		holder = &corev1.ConfigMap{}
		err = r.Reader.Get(ctx, key, holder)
	}
	if err != nil || !metav1.IsControlledBy(holder, run) || holder.Data[contract.ReportKey(run.Name)] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	return holder, nil
}

func noNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return version == than || (err == nil && order < 0)
}
