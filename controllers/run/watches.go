package run

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/index"
	"github.com/silken-operator/silken/internal/operator/turns"
)

const (
	// activeIndex has the Runs that have not ended, under its own name.
	activeIndex = "run.active"
	// These find pods by their Run, by their Workspace's label, and by whether they are idle.
	ownerIndex, workspaceIndex, idleIndex = "run.owner", "run.workspace", "run.idle"
)

// SetupWithManager registers the controller and its indexes.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	indexer := mgr.GetFieldIndexer()
	if err := errors.Join(
		index.Add(ctx, indexer, &corev1.Pod{}, ownerIndex, func(pod *corev1.Pod) []string { return []string{ownerOf(pod)} }),
		index.Add(ctx, indexer, &corev1.Pod{}, workspaceIndex, func(pod *corev1.Pod) []string { return []string{pod.Labels[v1alpha1.WorkspaceLabel]} }),
		index.Add(ctx, indexer, &corev1.Pod{}, idleIndex, func(pod *corev1.Pod) []string { return []string{pod.Labels[stateLabel]} }),
		index.Add(ctx, indexer, &v1alpha1.Run{}, activeIndex, func(run *v1alpha1.Run) []string {
			if run.Status.Phase.Ended() {
				return nil
			}
			return []string{activeIndex}
		}),
	); err != nil {
		return err
	}
	r.slots, r.notes.byRun = newSlots(r.Limits), map[client.ObjectKey]note{}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Run{}).
		Owns(&corev1.Pod{}, builder.WithPredicates(predicate.Funcs{DeleteFunc: r.noteEnding})).
		WatchesRawSource(source.Kind(r.Reports, &corev1.ConfigMap{}, handler.TypedEnqueueRequestsFromMapFunc(reportedRun))).
		// Sources start before any reconcile.
		WatchesRawSource(source.Func(func(_ context.Context, q workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			r.slots.wake = func(run client.ObjectKey) { q.Add(ctrl.Request{NamespacedName: run}) }
			return nil
		})).
		// A new label may move a Workspace, with its Run, to another operator.
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.Workspace{},
			handler.TypedEnqueueRequestsFromMapFunc(activeRun), predicate.TypedLabelChangedPredicate[*v1alpha1.Workspace]{})).
		WithOptions(controller.Options{NewQueue: turns.NewQueue, MaxConcurrentReconciles: 8}).
		Complete(r)
}

func reportedRun(_ context.Context, holder *corev1.ConfigMap) []ctrl.Request {
	if ownerOf(holder) == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: holder.Namespace, Name: ownerOf(holder)}}}
}

func activeRun(_ context.Context, ws *v1alpha1.Workspace) []ctrl.Request {
	if ws.Status.ActiveRun == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: ws.Namespace, Name: ws.Status.ActiveRun}}}
}

// noteEnding keeps the last sight of a pod that ended and went at once, since only that proves that it ended.
func (r *Reconciler) noteEnding(e event.DeleteEvent) bool {
	if pod, ok := e.Object.(*corev1.Pod); ok && terminated(pod) {
		r.notes.change(client.ObjectKey{Namespace: pod.Namespace, Name: ownerOf(pod)}, func(n *note) { n.departed = pod })
	}
	return true
}
