package turns

import (
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// rank says why a request is in the queue. The higher goes first.
type rank int

const (
	// recheck is for all that a start or a resync lists.
	recheck rank = iota
	// unfinished is for what a start finds to have work waiting.
	unfinished
	// changed is for what has happened since.
	changed
)

// patience is how many times in a row a rank is passed over before it gets a turn.
const patience = 7

func rankOf(priority int) rank {
	switch {
	case priority >= 0:
		return changed
	case priority > handler.LowPriority:
		return unfinished
	}
	return recheck
}

// order is a workqueue.Queue: it holds the requests that are ready, and says which is next.
type order struct {
	mu     sync.Mutex
	rounds [changed + 1]round
	// waiting has the rank that each request waits in, and raised the highest that it was added with since it was last taken.
	waiting, raised map[reconcile.Request]rank
}

func newOrder() *order {
	o := &order{waiting: map[reconcile.Request]rank{}, raised: map[reconcile.Request]rank{}}
	for i := range o.rounds {
		o.rounds[i].lines = map[string][]string{}
	}
	return o
}

// raise comes before Push or Touch, which are told only the request.
func (o *order) raise(request reconcile.Request, to rank) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.raised[request] = max(o.raised[request], to)
}

func (o *order) Push(request reconcile.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting[request] = o.raised[request]
	o.rounds[o.raised[request]].join(request)
}

// Touch moves a request that is already waiting, if its rank has risen.
func (o *order) Touch(request reconcile.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if from, to := o.waiting[request], o.raised[request]; to > from {
		o.rounds[from].leave(request)
		o.rounds[to].join(request)
		o.waiting[request] = to
	}
}

func (o *order) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.waiting)
}

// Pop serves the highest rank that has a request, unless a lower one has run out of patience.
func (o *order) Pop() reconcile.Request {
	o.mu.Lock()
	defer o.mu.Unlock()
	var served *round
	for i := changed; i >= recheck; i-- {
		if r := &o.rounds[i]; len(r.namespaces) > 0 {
			if served == nil || r.passedOver >= patience {
				served = r
			}
			r.passedOver++
		}
	}
	served.passedOver = 0
	request := served.next()
	delete(o.waiting, request)
	delete(o.raised, request)
	return request
}

// round has a line of names for each namespace, and serves the lines in turn.
type round struct {
	// namespaces are those that have a line, the next to be served first.
	namespaces []string
	lines      map[string][]string
	passedOver int
}

func (r *round) join(request reconcile.Request) {
	if len(r.lines[request.Namespace]) == 0 {
		r.namespaces = append(r.namespaces, request.Namespace)
	}
	r.lines[request.Namespace] = append(r.lines[request.Namespace], request.Name)
}

func (r *round) leave(request reconcile.Request) {
	if r.lines[request.Namespace] = without(r.lines[request.Namespace], request.Name); len(r.lines[request.Namespace]) == 0 {
		delete(r.lines, request.Namespace)
		r.namespaces = without(r.namespaces, request.Namespace)
	}
}

func (r *round) next() (request reconcile.Request) {
	request.Namespace = r.namespaces[0]
	request.Name = r.lines[request.Namespace][0]
	r.namespaces = append(r.namespaces[1:], request.Namespace)
	r.leave(request)
	return request
}

func without(line []string, name string) []string {
	at := slices.Index(line, name)
	return slices.Delete(line, at, at+1)
}
