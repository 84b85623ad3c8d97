package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/internal/core/secret"
)

const (
	maxConcurrentPolls = 8
	pollTimeout        = 30 * time.Second
	minPollInterval    = time.Second
	firstRetry         = 2 * time.Second
	longestRetry       = 5 * time.Minute
)

// pollable is a ref on a server: a Git or an OCI.
type pollable interface {
	// request is what list asks for, and with which credentials. Equal requests are made once.
	request() (address string, auth map[string]secret.Value)
	refName() string
	resolveOffline() (revision string, settled bool, err error)
	list(ctx context.Context, scratch string) (refs, error)
	pick(refs) (revision string, err error)
	diagnose(error) error
}

// Poller resolves refs in the background, so that a reconciler never waits for a
// server. Subscribers with the same URL and credentials share one request.
type Poller struct {
	list    func(context.Context, pollable) (refs, error)
	notify  func(types.NamespacedName)
	key     secret.Key
	slots   chan struct{}
	arrived chan struct{}

	mu           sync.Mutex
	repositories map[string]*repository
	subscribed   map[types.NamespacedName]*repository
	unwatched    []*repository
}

// repository is a URL with one set of credentials, and its last poll.
type repository struct {
	id          string
	source      pollable
	subscribers map[types.NamespacedName]*subscription
	changed     chan struct{}

	began, ended time.Time
	listing      refs
	err          error
	// retry is how long to wait if the last poll left a subscriber without a revision.
	retry time.Duration
}

type subscription struct {
	source    pollable
	interval  time.Duration
	notBefore time.Time
	told      answer
}

// answer is a result of Lookup in a form that can be compared.
type answer struct {
	known             bool
	revision, problem string
}

// NewPoller returns a Poller that keeps credentials under scratch while git runs.
// It calls notify, from its own goroutines, when the answer for a subscriber
// becomes known or changes.
func NewPoller(scratch string, notify func(subscriber types.NamespacedName)) *Poller {
	return &Poller{
		list:         func(ctx context.Context, s pollable) (refs, error) { return s.list(ctx, scratch) },
		notify:       notify,
		key:          secret.NewKey(),
		slots:        make(chan struct{}, maxConcurrentPolls),
		arrived:      make(chan struct{}, 1),
		repositories: map[string]*repository{},
		subscribed:   map[types.NamespacedName]*repository{},
	}
}

// Start polls until ctx ends, and returns when its git processes have.
func (p *Poller) Start(ctx context.Context) error {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.arrived:
		}
		p.mu.Lock()
		for _, r := range p.unwatched {
			watchers.Go(func() { p.watch(ctx, r) })
		}
		p.unwatched = nil
		p.mu.Unlock()
	}
}

// Lookup subscribes to g, in place of any earlier subscription, and returns the
// last answer without blocking. Known is false, and err nil, until a poll that
// began at or after notBefore has ended. A full commit ID or a bad URL is known at once.
func (p *Poller) Lookup(subscriber types.NamespacedName, g Git, interval time.Duration, notBefore time.Time) (commit string, known bool, err error) {
	return p.lookup(subscriber, g, interval, notBefore)
}

// LookupOCI is Lookup for a tag, whose request is shared by those with the same tag too. A digest is known at once.
func (p *Poller) LookupOCI(subscriber types.NamespacedName, o OCI, interval time.Duration, notBefore time.Time) (digest string, known bool, err error) {
	return p.lookup(subscriber, o, interval, notBefore)
}

func (p *Poller) lookup(subscriber types.NamespacedName, source pollable, interval time.Duration, notBefore time.Time) (revision string, known bool, err error) {
	if revision, settled, err := source.resolveOffline(); settled {
		p.Forget(subscriber)
		return revision, true, err
	}
	id := p.identify(source)
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.join(subscriber, id, source)
	s := &subscription{source: source, interval: max(interval, minPollInterval), notBefore: notBefore}
	old := r.subscribers[subscriber]
	r.subscribers[subscriber] = s
	s.told, err = r.answer(s)

	newRef := old == nil || old.source.refName() != source.refName()
	if newRef && r.err == nil && s.told.revision == "" {
		// Another subscriber's long-missing ref must not slow this one's first retries.
		r.retry = min(r.retry, firstRetry)
	}
	if newRef || old.interval != s.interval || !old.notBefore.Equal(notBefore) {
		signal(r.changed)
	}
	return s.told.revision, s.told.known, err
}

// Forget ends a subscription. A repository with no subscribers is no longer polled.
func (p *Poller) Forget(subscriber types.NamespacedName) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leave(subscriber)
}

func (p *Poller) identify(source pollable) string {
	address, auth := source.request()
	var parts []secret.Value
	for _, key := range slices.Sorted(maps.Keys(auth)) {
		parts = append(parts, secret.New(key), auth[key])
	}
	return p.key.Fingerprint(address, parts...)
}

func (p *Poller) join(subscriber types.NamespacedName, id string, source pollable) *repository {
	r := p.repositories[id]
	if r == nil {
		r = &repository{id: id, source: source, subscribers: map[types.NamespacedName]*subscription{}, changed: make(chan struct{}, 1)}
		p.repositories[id] = r
		p.unwatched = append(p.unwatched, r)
		signal(p.arrived)
	}
	if p.subscribed[subscriber] != r {
		p.leave(subscriber)
		p.subscribed[subscriber] = r
	}
	return r
}

func (p *Poller) leave(subscriber types.NamespacedName) {
	r := p.subscribed[subscriber]
	if r == nil {
		return
	}
	delete(p.subscribed, subscriber)
	delete(r.subscribers, subscriber)
	if len(r.subscribers) == 0 {
		delete(p.repositories, r.id)
	}
	signal(r.changed)
}

// watch polls one repository for as long as it has subscribers.
func (p *Poller) watch(ctx context.Context, r *repository) {
	for ctx.Err() == nil {
		p.mu.Lock()
		due, wanted := r.due()
		p.mu.Unlock()
		if !wanted {
			return
		}
		// A repository asks for a slot only once it is due, and may lose its subscribers while it waits.
		var slots chan<- struct{}
		var timer <-chan time.Time
		if wait := time.Until(due); wait > 0 {
			timer = time.After(wait)
		} else {
			slots = p.slots
		}
		select {
		case <-ctx.Done():
		case <-r.changed:
		case <-timer:
		case slots <- struct{}{}:
			moved := p.poll(ctx, r)
			<-p.slots
			for _, subscriber := range moved {
				p.notify(subscriber)
			}
		}
	}
}

// poll lists the refs once, and returns the subscribers whose answer changed.
func (p *Poller) poll(ctx context.Context, r *repository) (moved []types.NamespacedName) {
	limited, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	began := time.Now()
	listing, err := p.list(limited, r.source)
	if ctx.Err() != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r.began, r.ended, r.listing, r.err = began, time.Now(), listing, err
	troubled := false
	for subscriber, s := range r.subscribers {
		now, err := r.answer(s)
		troubled = troubled || err != nil
		if now != s.told {
			s.told = now
			moved = append(moved, subscriber)
		}
	}
	if r.retry = min(max(2*r.retry, firstRetry), longestRetry); !troubled {
		r.retry = 0
	}
	return moved
}

func (r *repository) answer(s *subscription) (a answer, err error) {
	if r.ended.IsZero() || r.began.Before(s.notBefore) {
		return answer{}, nil
	}
	if r.err != nil {
		err = s.source.diagnose(r.err)
	} else {
		a.revision, err = s.source.pick(r.listing)
	}
	if a.known = true; err != nil {
		a.problem = err.Error()
	}
	return a, err
}

// due is the earliest time at which any subscriber wants a poll.
func (r *repository) due() (due time.Time, wanted bool) {
	for _, s := range r.subscribers {
		at := r.ended.Add(s.interval)
		switch {
		case !s.told.known && s.notBefore.Before(at):
			at = s.notBefore
		case s.told.problem != "":
			at = r.ended.Add(min(s.interval, max(r.retry, firstRetry)))
		}
		if !wanted || at.Before(due) {
			due, wanted = at, true
		}
	}
	return due, wanted
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
