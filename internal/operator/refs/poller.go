// Package refs watches Git refs and OCI tags for new revisions, within limits that keep tenants apart.
package refs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
)

const (
	maxPolls             = 8
	maxPollsPerNamespace = 2
	pollTimeout          = 30 * time.Second
	minPollInterval      = time.Second
	firstRetry           = 2 * time.Second
	longestRetry         = 5 * time.Minute
)

// remote is a ref on a server: a source.Git or a source.OCI.
type remote interface {
	Request() (address string, auth map[string]secret.Value)
	RefName() string
	ResolveOffline() (revision string, settled bool, err error)
	List(ctx context.Context, scratch string) (source.Refs, error)
	Pick(source.Refs) (revision string, err error)
	Diagnose(error) error
}

// Poller resolves refs in the background, so that a reconciler never waits for a
// server. Subscribers with the same URL and credentials share one request.
type Poller struct {
	list    func(context.Context, remote) (source.Refs, error)
	notify  func(types.NamespacedName)
	key     secret.Key
	changed chan struct{}

	mu            sync.Mutex
	subscriptions map[types.NamespacedName]*subscription
	// polling has each request that is under way, and the namespace that it counts against.
	polling map[string]string
	// served is when each namespace last got a slot.
	served map[string]time.Time
}

// subscription keeps only its own ref's part of an answer, so that no server decides how much the operator remembers.
type subscription struct {
	remote    remote
	request   string
	interval  time.Duration
	notBefore time.Time

	// The rest is from the last poll.
	began, ended time.Time
	revision     string
	err          error
	// retry is how long to wait if there is no revision.
	retry time.Duration
}

// NewPoller returns a Poller that keeps credentials under scratch while git runs.
// It calls notify, from its own goroutines, when the answer for a subscriber
// becomes known or changes.
func NewPoller(scratch string, notify func(subscriber types.NamespacedName)) *Poller {
	return &Poller{
		list:          func(ctx context.Context, r remote) (source.Refs, error) { return r.List(ctx, scratch) },
		notify:        notify,
		key:           secret.NewKey(),
		changed:       make(chan struct{}, 1),
		subscriptions: map[types.NamespacedName]*subscription{},
		polling:       map[string]string{},
		served:        map[string]time.Time{},
	}
}

// Lookup subscribes to a ref, in place of any earlier subscription, and returns the last answer without blocking.
// Known is false, and err nil, until a poll that began at or after notBefore has ended. A commit, a digest or a bad URL is known at once.
func (p *Poller) Lookup(subscriber types.NamespacedName, r remote, interval time.Duration, notBefore time.Time) (revision string, known bool, err error) {
	if revision, settled, err := r.ResolveOffline(); settled {
		p.Forget(subscriber)
		return revision, true, err
	}
	request, interval := p.identify(r), max(interval, minPollInterval)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.subscriptions[subscriber]
	if s == nil || s.request != request || s.remote.RefName() != r.RefName() {
		s = &subscription{remote: r, request: request}
		p.subscriptions[subscriber] = s
	}
	if s.interval != interval || !s.notBefore.Equal(notBefore) {
		s.interval, s.notBefore = interval, notBefore
		p.wake()
	}
	if !s.known() {
		return "", false, nil
	}
	return s.revision, true, s.err
}

// Forget ends a subscription. A repository with no subscribers is no longer polled.
func (p *Poller) Forget(subscriber types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.subscriptions, subscriber)
}

func (p *Poller) identify(r remote) string {
	address, auth := r.Request()
	var parts []secret.Value
	for _, key := range slices.Sorted(maps.Keys(auth)) {
		parts = append(parts, secret.New(key), auth[key])
	}
	return p.key.Fingerprint(address, parts...)
}

// wake has Start choose again what to poll.
func (p *Poller) wake() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// Start polls until ctx ends, and returns when its git processes have.
func (p *Poller) Start(ctx context.Context) error {
	var polls sync.WaitGroup
	defer polls.Wait()
	for ctx.Err() == nil {
		s, wait := p.claim(time.Now())
		if s != nil {
			polls.Go(func() { p.poll(ctx, s.remote, s.request) })
			continue
		}
		select {
		case <-ctx.Done():
		case <-p.changed:
		case <-time.After(wait):
		}
	}
	return nil
}

// claim takes a slot for a subscription that is due, or else says how long nothing will be.
// Namespaces take turns, so that none waits behind another's backlog.
func (p *Poller) claim(now time.Time) (next *subscription, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := map[string]int{}
	for _, namespace := range p.polling {
		held[namespace]++
	}
	wait, payer := time.Hour, ""
	for subscriber, s := range p.subscriptions {
		namespace := subscriber.Namespace
		if _, underWay := p.polling[s.request]; underWay || !hasRoom(held[namespace], len(p.polling)) {
			continue
		}
		if due := s.due(); due.After(now) {
			wait = min(wait, due.Sub(now))
		} else if next == nil || cmp.Or(p.served[namespace].Compare(p.served[payer]), due.Compare(next.due())) < 0 {
			next, payer = s, namespace
		}
	}
	if next != nil {
		p.polling[next.request], p.served[payer] = payer, now
	}
	maps.DeleteFunc(p.served, func(_ string, at time.Time) bool { return now.Sub(at) > time.Hour })
	return next, wait
}

// hasRoom says whether a namespace that holds own of the taken slots may have another.
// Half of the slots are kept for namespaces that hold none.
func hasRoom(own, taken int) bool {
	if own == 0 {
		return taken < maxPolls
	}
	return own < maxPollsPerNamespace && taken < maxPolls/2
}

// poll makes a claimed request, frees its slot, and notifies the subscribers whose answer changed.
func (p *Poller) poll(ctx context.Context, r remote, request string) {
	limited, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	began := time.Now()
	var listing source.Refs
	err := failure.Contain(func() (err error) {
		listing, err = p.list(limited, r)
		return err
	})
	if ctx.Err() != nil {
		return
	}
	var moved []types.NamespacedName
	p.mu.Lock()
	for subscriber, s := range p.subscriptions {
		if s.request == request && s.take(began, listing, err) {
			moved = append(moved, subscriber)
		}
	}
	delete(p.polling, request)
	p.mu.Unlock()
	p.wake()
	for _, subscriber := range moved {
		p.notify(subscriber)
	}
}

// take keeps the result of a poll that has just ended, and reports whether Lookup now answers differently.
func (s *subscription) take(began time.Time, listing source.Refs, err error) (moved bool) {
	old := *s
	s.began, s.ended = began, time.Now()
	if err != nil {
		s.revision, s.err = "", s.remote.Diagnose(err)
	} else {
		s.revision, s.err = s.remote.Pick(listing)
	}
	s.retry = 0
	if s.err != nil {
		s.retry = min(max(2*old.retry, firstRetry), longestRetry)
	}
	return s.known() && (!old.known() || s.revision != old.revision || fmt.Sprint(s.err) != fmt.Sprint(old.err))
}

func (s *subscription) known() bool { return !s.began.IsZero() && !s.began.Before(s.notBefore) }

// due is when the subscriber wants its next poll.
func (s *subscription) due() time.Time {
	regular := s.ended.Add(s.interval)
	switch {
	case !s.known() && s.notBefore.Before(regular):
		return s.notBefore
	case s.err != nil:
		return s.ended.Add(min(s.interval, s.retry))
	}
	return regular
}
