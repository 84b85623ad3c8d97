package turns

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

var priorities = map[rank]int{recheck: handler.LowPriority, unfinished: handler.LowPriority / 2, changed: 0}

func newTestQueue(t *testing.T) *queue {
	q := NewQueue("", workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second, time.Minute)).(*queue)
	t.Cleanup(q.ShutDown)
	return q
}

func named(key string) (request reconcile.Request) {
	request.Namespace, request.Name, _ = strings.Cut(key, "/")
	return request
}

func (q *queue) put(as rank, keys string) {
	for key := range strings.FieldsSeq(keys) {
		q.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorities[as])}, named(key))
	}
}

func (q *queue) serve() string {
	request, _, _ := q.GetWithPriority()
	q.Done(request)
	return request.String()
}

func (q *queue) serveAll() string {
	var served []string
	for q.Len() > 0 {
		served = append(served, q.serve())
	}
	return strings.Join(served, " ")
}

func TestRequestsAreServedByRankAndThenByNamespaceInTurn(t *testing.T) {
	for name, c := range map[string]struct{ rechecks, unfinished, changes, lateRechecks, want string }{
		"namespaces take turns":           {changes: "a/1 a/2 a/3 b/1 c/1 b/2", want: "a/1 b/1 c/1 a/2 b/2 a/3"},
		"in a re-check too":               {rechecks: "a/1 a/2 b/1", want: "a/1 b/1 a/2"},
		"rank comes before namespace":     {rechecks: "a/1 b/1", unfinished: "a/2", changes: "a/3 a/4", want: "a/3 a/4 a/2 a/1 b/1"},
		"a change moves a request up":     {rechecks: "a/1 a/2 b/1", changes: "b/1 a/2", want: "b/1 a/2 a/1"},
		"a resync moves none down":        {rechecks: "a/1", changes: "a/2", lateRechecks: "a/2", want: "a/2 a/1"},
		"a second change keeps its place": {changes: "a/1 a/2 a/1", want: "a/1 a/2"},
		"a re-check gets the eighth turn": {rechecks: "b/1 b/2", changes: "a/1 a/2 a/3 a/4 a/5 a/6 a/7 a/8 a/9", want: "a/1 a/2 a/3 a/4 a/5 a/6 a/7 b/1 a/8 a/9 b/2"},
	} {
		t.Run(name, func(t *testing.T) {
			q := newTestQueue(t)
			q.put(recheck, c.rechecks)
			q.put(unfinished, c.unfinished)
			q.put(changed, c.changes)
			q.put(recheck, c.lateRechecks)
			gomega.NewWithT(t).Expect(q.serveAll()).To(gomega.Equal(c.want))
		})
	}
}

func TestNoStreamOfRequestsStarvesAnotherNamespaceOrLosesOne(t *testing.T) {
	const noisy = 3
	for seed := range uint64(100) {
		g, q, random := gomega.NewWithT(t), newTestQueue(t), rand.New(rand.NewPCG(seed, 0))
		waiting := map[string]bool{}
		add := func(key string) {
			q.put(rank(random.IntN(len(priorities))), key)
			waiting[key] = true
		}
		step := func() {
			for range 1 + random.IntN(20) {
				add(fmt.Sprintf("%d/%d", random.IntN(noisy), random.IntN(200)))
			}
			g.Expect(q.Len()).To(gomega.Equal(len(waiting)), "seed %d", seed)
			delete(waiting, q.serve())
		}
		for range random.IntN(50) {
			step()
		}
		add("quiet/1")
		// Its rank may also have to wait for a lower one that runs out of patience at the same time.
		for range (noisy + 1) * (patience + 2) {
			step()
		}
		g.Expect(waiting).NotTo(gomega.HaveKey("quiet/1"), "seed %d", seed)
	}
}

func TestAChangeDuringAReconcileWaitsForItsEndAndKeepsItsRankOnce(t *testing.T) {
	g, q := gomega.NewWithT(t), newTestQueue(t)
	q.put(recheck, "a/1 a/2")
	taken, _ := q.Get()
	q.Add(taken)
	g.Expect(q.Len()).To(gomega.Equal(1))
	q.Done(taken)
	g.Expect(q.serve()).To(gomega.Equal("a/1"))
	q.put(recheck, "a/1")
	g.Expect(q.serveAll()).To(gomega.Equal("a/2 a/1"))
}

func TestATimeThatComesIsAChangeUnlessAReconcileCameFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, q := gomega.NewWithT(t), newTestQueue(t)
		pass := func(span time.Duration) {
			<-time.After(span)
			synctest.Wait()
		}
		q.AddWithOpts(priorityqueue.AddOpts{After: time.Minute, Priority: new(handler.LowPriority)}, named("a/due"), named("a/early"))
		q.Add(named("a/early"))
		pass(time.Minute - 1)
		g.Expect(q.serveAll()).To(gomega.Equal("a/early"))
		q.put(recheck, "a/1")
		pass(1)
		g.Expect(q.serveAll()).To(gomega.Equal("a/due a/1"))

		for _, backoff := range []time.Duration{time.Second, 2 * time.Second} {
			q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, named("a/failing"))
			pass(backoff - 1)
			g.Expect(q.Len()).To(gomega.BeZero())
			pass(1)
			g.Expect(q.serveAll()).To(gomega.Equal("a/failing"))
		}
		g.Expect(q.timers).To(gomega.BeEmpty())
	})
}

func TestWorkersStopWithoutEmptyingTheQueue(t *testing.T) {
	q := newTestQueue(t)
	q.put(recheck, "a/1")
	q.ShutDown()
	_, _, shutdown := q.GetWithPriority()
	gomega.NewWithT(t).Expect(shutdown).To(gomega.BeTrue())
}
