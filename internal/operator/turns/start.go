package turns

import (
	"context"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Unfinished is a handler for the objects that a start lists. What find returns for them goes ahead of the re-check.
// The re-check still reaches everything, so find may guess.
func Unfinished[T client.Object](find handler.TypedMapFunc[T, reconcile.Request]) handler.TypedEventHandler[T, reconcile.Request] {
	return handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[T], to workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			if q, ranks := to.(priorityqueue.PriorityQueue[reconcile.Request]); ranks && e.IsInInitialList {
				q.AddWithOpts(priorityqueue.AddOpts{Priority: new(handler.LowPriority / 2)}, find(ctx, e.Object)...)
			}
		},
	}
}

// WrittenAfter guesses whether one object was last written after another. Versions of different kinds
// compare only where one etcd holds both, so nothing but the order of work may rest on this.
func WrittenAfter(object, other client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), other.GetResourceVersion())
	return err == nil && order > 0
}
