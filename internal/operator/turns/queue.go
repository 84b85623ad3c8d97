// Package turns is the controllers' work queue. Namespaces take turns in it, so that no tenant's backlog holds up
// another's work. Changes go before the re-check that follows a start, but never stop it.
//
// controller-runtime's own queue has one line for all namespaces, and serves a priority only when none above it waits.
package turns

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// queue leaves it to client-go to merge equal requests, to give each to one worker at a time, and to keep the metrics.
type queue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	order   *order
	backoff workqueue.TypedRateLimiter[reconcile.Request]

	mu sync.Mutex
	// timers are kept here because client-go's cannot be stopped, and each would cost a needless reconcile.
	timers map[reconcile.Request][]*time.Timer
}

// Handlers pass priorities only to a queue that has this interface.
var _ priorityqueue.PriorityQueue[reconcile.Request] = (*queue)(nil)

// NewQueue is a controller's NewQueue option.
func NewQueue(name string, backoff workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	q := &queue{order: newOrder(), backoff: backoff, timers: map[reconcile.Request][]*time.Timer{}}
	ready := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[reconcile.Request]{Name: name, Queue: q.order})
	q.TypedRateLimitingInterface = workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{
		DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[reconcile.Request]{Name: name, Queue: ready}),
	})
	return q
}

// AddWithOpts heeds the priority only of what is wanted at once. A time that comes is a change like any other,
// or a scheduled rotation would for ever be as unimportant as the re-check that set its timer.
func (q *queue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		switch {
		case options.RateLimited:
			q.AddRateLimited(request)
		case options.After > 0:
			q.AddAfter(request, options.After)
		default:
			q.order.raise(request, rankOf(ptr.Deref(options.Priority, 0)))
			q.TypedRateLimitingInterface.Add(request)
		}
	}
}

func (q *queue) Add(request reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (q *queue) AddRateLimited(request reconcile.Request) {
	q.AddAfter(request, q.backoff.When(request))
}

func (q *queue) AddAfter(request reconcile.Request, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.timers[request] = append(q.timers[request], time.AfterFunc(delay, func() {
		q.order.raise(request, changed)
		q.TypedRateLimitingInterface.AddAfter(request, 0) // Unlike Add, this counts in workqueue_retries_total.
	}))
}

// Get stops the request's timers, since the reconcile that follows says anew when the next is due.
func (q *queue) Get() (_ reconcile.Request, shutdown bool) {
	request, _ := q.TypedRateLimitingInterface.Get()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, timer := range q.timers[request] {
		timer.Stop()
	}
	delete(q.timers, request)
	// client-go would have the workers empty the queue before they stop.
	return request, q.ShuttingDown()
}

// GetWithPriority gives no priority, which a controller would only hand back with a delay.
func (q *queue) GetWithPriority() (_ reconcile.Request, priority int, shutdown bool) {
	request, shutdown := q.Get()
	return request, 0, shutdown
}
