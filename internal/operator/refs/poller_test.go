package refs

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/registry"
)

const (
	polledURL = "https://git.test/repo"
	loopback  = "127.0.0.1"
)

type files = map[string]string

var (
	onMain  = source.Git{URL: polledURL, Ref: "main"}
	anyTime time.Time
)

func named(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "ns", Name: name}
}

func auth(data map[string]string) map[string]secret.Value {
	values := map[string]secret.Value{}
	for key, text := range data {
		values[key] = secret.New(text)
	}
	return values
}

// wantFailure also checks that the message shows no credential: all of them here have "canary" in them.
func wantFailure(t *testing.T, err error, reason v1alpha1.Reason, mention string) {
	t.Helper()
	g := gomega.NewWithT(t)
	g.Expect(err).To(gomega.MatchError(gomega.And(gomega.ContainSubstring(mention), gomega.Not(gomega.ContainSubstring("canary")))))
	found, _ := failure.As(err)
	g.Expect(found.Reason).To(gomega.Equal(reason))
}

func startPoller(t *testing.T, p *Poller) {
	t.Helper()
	stopped := make(chan error)
	go func() { stopped <- p.Start(t.Context()) }()
	t.Cleanup(func() { gomega.NewWithT(t).Expect(<-stopped).To(gomega.Succeed()) })
}

// bench is a Poller on synctest's clock, with a scripted server in place of git.
type bench struct {
	*gomega.WithT
	*Poller
	start time.Time

	lock     sync.Mutex
	listing  source.Refs
	err      error
	latency  time.Duration
	polledAt []int
	notified []string
}

func onBench(t *testing.T, test func(*testing.T, *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{WithT: gomega.NewWithT(t), start: time.Now(), listing: source.Refs{"refs/heads/main": "c1", "refs/heads/dev": "d1"}}
		b.Poller = NewPoller("", func(subscriber types.NamespacedName) {
			b.with(func() { b.notified = append(b.notified, subscriber.Name) })
		})
		b.list = b.answer
		startPoller(t, b.Poller)
		test(t, b)
	})
}

func (b *bench) with(change func()) {
	b.lock.Lock()
	defer b.lock.Unlock()
	change()
}

func (b *bench) answer(ctx context.Context, _ remote) (source.Refs, error) {
	b.lock.Lock()
	b.polledAt = append(b.polledAt, int(time.Since(b.start).Seconds()))
	listing, err, latency := b.listing, b.err, b.latency
	b.lock.Unlock()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(latency):
		return listing, err
	}
}

// advance moves the clock, and returns the seconds at which polls began meanwhile and who was notified.
func (b *bench) advance(d time.Duration) (polledAt []int, notified []string) {
	<-time.After(d)
	synctest.Wait()
	b.with(func() { polledAt, notified, b.polledAt, b.notified = b.polledAt, b.notified, nil, nil })
	return polledAt, notified
}

func (b *bench) expectAfter(d time.Duration, polledAt []int, notified ...string) {
	gotPolls, gotNotified := b.advance(d)
	b.ExpectWithOffset(1, gotPolls).To(gomega.Equal(polledAt))
	b.ExpectWithOffset(1, gotNotified).To(gomega.ConsistOf(notified))
}

func (b *bench) commit(name string, g source.Git, interval time.Duration, notBefore time.Time) string {
	commit, known, err := b.Lookup(named(name), g, interval, notBefore)
	switch {
	case !known:
		return "unknown"
	case err != nil:
		return err.Error()
	}
	return commit
}

func TestSubscribersShareOnePollAtTheShortestInterval(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		onDev := source.Git{URL: polledURL, Ref: "dev"}
		b.Expect(b.commit("slow", onMain, time.Minute, anyTime)).To(gomega.Equal("unknown"))
		b.expectAfter(0, []int{0}, "slow")
		b.Expect(b.commit("fast", onDev, 10*time.Second, anyTime)).To(gomega.Equal("unknown"))
		b.expectAfter(0, []int{0}, "fast")
		b.Expect(b.commit("fast", onDev, 10*time.Second, anyTime)).To(gomega.Equal("d1"))
		b.expectAfter(20*time.Second, []int{10, 20})

		b.with(func() { b.listing = source.Refs{"refs/heads/main": "c2", "refs/heads/dev": "d1"} })
		b.expectAfter(10*time.Second, []int{30}, "slow")
		b.Expect(b.commit("slow", onMain, time.Minute, anyTime)).To(gomega.Equal("c2"))

		b.Forget(named("fast"))
		b.expectAfter(time.Minute, []int{90})
		b.Forget(named("slow"))
		b.expectAfter(time.Hour, nil)
		b.Expect(b.subscriptions).To(gomega.BeEmpty())
	})
}

func TestAnAnswerIsNeverSharedWithOtherCredentials(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		with := func(token string) source.Git {
			return source.Git{URL: polledURL, Ref: "main", Auth: auth(map[string]string{"bearerToken": token})}
		}
		b.commit("owner", with("right"), time.Minute, anyTime)
		b.expectAfter(0, []int{0}, "owner")
		b.Expect(b.commit("other", with("wrong"), time.Minute, anyTime)).To(gomega.Equal("unknown"))
		b.expectAfter(0, []int{0}, "other")
		b.commit("other", with("right"), time.Minute, anyTime)
		b.expectAfter(0, []int{0}, "other")
		b.Expect(b.commit("other", with("right"), time.Minute, anyTime)).To(gomega.Equal("c1"))
		b.expectAfter(time.Minute, []int{60})
	})
}

func TestAPollThatBeganBeforeNotBeforeDoesNotCount(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = 4 * time.Second })
		b.commit("a", onMain, time.Hour, anyTime)
		b.expectAfter(time.Second, []int{0})
		asked := time.Now()
		b.commit("a", onMain, time.Hour, asked)
		b.expectAfter(4*time.Second, []int{4})
		b.Expect(b.commit("a", onMain, time.Hour, asked)).To(gomega.Equal("unknown"))
		b.expectAfter(4*time.Second, nil, "a")
		b.Expect(b.commit("a", onMain, time.Hour, asked)).To(gomega.Equal("c1"))

		b.commit("a", onMain, time.Hour, b.start.Add(20*time.Second))
		b.expectAfter(time.Minute, []int{20}, "a")
	})
}

func TestAFailingPollIsRetriedWithBackoffAndReportedOnce(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.err = failure.New(v1alpha1.ReasonSourceUnavailable, "refused the credentials") })
		b.commit("a", onMain, 20*time.Second, anyTime)
		b.expectAfter(time.Minute, []int{0, 2, 6, 14, 30, 50}, "a")
		b.Expect(b.commit("a", onMain, 20*time.Second, anyTime)).To(gomega.ContainSubstring("refused the credentials"))

		b.with(func() { b.err = nil })
		b.expectAfter(20*time.Second, []int{70}, "a")
		b.with(func() { b.err = context.DeadlineExceeded })
		b.expectAfter(13*time.Second, []int{90, 92}, "a")
	})
}

func TestAPollThatPanicsFailsOnlyItsOwnSubscribers(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		bad := source.Git{URL: polledURL + "-bad", Ref: "main"}
		b.list = func(ctx context.Context, r remote) (source.Refs, error) {
			if address, _ := r.Request(); strings.Contains(address, "-bad") {
				panic("a fault in a parser")
			}
			return b.answer(ctx, r)
		}
		b.commit("a", bad, time.Minute, anyTime)
		b.commit("b", onMain, time.Minute, anyTime)
		b.expectAfter(time.Second, []int{0}, "a", "b")
		b.Expect(b.commit("a", bad, time.Minute, anyTime)).To(gomega.ContainSubstring("a fault in Silken itself"))
		b.Expect(b.commit("b", onMain, time.Minute, anyTime)).To(gomega.Equal("c1"))
	})
}

func TestAMissingRefIsLookedForSoonerThanTheInterval(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.commit("never", source.Git{URL: polledURL, Ref: "never"}, time.Hour, anyTime)
		b.expectAfter(31*time.Second, []int{0, 2, 6, 14, 30}, "never")

		soon := source.Git{URL: polledURL, Ref: "soon"}
		b.commit("soon", soon, time.Hour, anyTime)
		b.expectAfter(0, []int{31}, "soon")
		b.Expect(b.commit("soon", soon, time.Hour, anyTime)).To(gomega.ContainSubstring("does not exist"))
		b.with(func() { b.listing = source.Refs{"refs/tags/soon": "t1"} })
		b.expectAfter(2*time.Second, []int{33}, "soon")
		b.Expect(b.commit("soon", soon, time.Hour, anyTime)).To(gomega.Equal("t1"))
	})
}

func TestAFullCommitOrABadURLNeedsNoPolling(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.commit("a", onMain, time.Minute, anyTime)
		b.expectAfter(0, []int{0}, "a")
		commit := strings.Repeat("a", 40)
		b.Expect(b.commit("a", source.Git{URL: polledURL, Ref: commit}, time.Minute, time.Now())).To(gomega.Equal(commit))
		b.Expect(b.commit("b", source.Git{URL: "../repo"}, time.Minute, anyTime)).To(gomega.ContainSubstring("not supported"))
		b.expectAfter(time.Hour, nil)
	})
}

func TestSilentServersAreGivenUpOnAndTakeTurns(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = time.Hour })
		lookup := func(i int) string {
			return b.commit(fmt.Sprint(i), source.Git{URL: fmt.Sprint(polledURL, i)}, time.Minute, anyTime)
		}
		for i := range 2 * maxPollsPerNamespace {
			lookup(i)
		}
		polls, _ := b.advance(pollTimeout - time.Second)
		b.Expect(polls).To(gomega.HaveLen(maxPollsPerNamespace))
		b.advance(pollTimeout + time.Second)
		for i := range 2 * maxPollsPerNamespace {
			b.Expect(lookup(i)).To(gomega.ContainSubstring("did not answer in time"))
		}
	})
}

// crowd has each of so many namespaces subscribe to more repositories than there are slots.
func (b *bench) crowd(namespaces int) {
	for n := range namespaces {
		for i := range 2 * maxPolls {
			subscriber := types.NamespacedName{Namespace: fmt.Sprint("slow", n), Name: fmt.Sprint(i)}
			_, _, _ = b.Lookup(subscriber, source.Git{URL: fmt.Sprint(polledURL, "/", subscriber)}, time.Minute, anyTime)
		}
	}
}

func TestSilentServersOfAFewNamespacesLeaveSlotsForOthers(t *testing.T) {
	for namespaces := 1; namespaces <= 5; namespaces++ {
		onBench(t, func(_ *testing.T, b *bench) {
			b.with(func() { b.latency = time.Hour })
			b.crowd(namespaces)
			b.advance(3*pollTimeout + time.Second)
			b.with(func() { b.latency = 0 })
			b.commit("quick", onMain, time.Minute, time.Now())
			b.expectAfter(0, []int{91}, "quick")
		})
	}
}

func TestWhenEverySlotIsTakenNamespacesTakeTurns(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = time.Hour })
		b.crowd(2 * maxPolls)
		b.advance(time.Second)
		b.commit("quick", onMain, time.Minute, time.Now())
		// The others need three rounds at most for a first turn each, and its own poll takes one more.
		_, notified := b.advance(4 * pollTimeout)
		b.Expect(notified).To(gomega.ContainElement("quick"))
	})
}

func TestNoMorePollsRunThanThereAreSlots(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = time.Hour })
		b.crowd(2 * maxPolls)
		polls, _ := b.advance(pollTimeout - time.Second)
		b.Expect(polls).To(gomega.HaveLen(maxPolls))
	})
}

func TestARepositorySharedWithACrowdedNamespaceIsPolledAtOnceForBoth(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = time.Hour })
		b.crowd(1)
		b.advance(0)
		b.with(func() { b.latency = 0 })
		_, _, _ = b.Lookup(types.NamespacedName{Namespace: "slow0", Name: "crowded"}, onMain, time.Minute, anyTime)
		b.expectAfter(time.Second, nil)
		b.commit("free", onMain, time.Minute, anyTime)
		b.expectAfter(0, []int{1}, "crowded", "free")
	})
}

func TestALookUpEndsWhileAnotherNamespacesRealServersStall(t *testing.T) {
	g, server := gomega.NewWithT(t), gitserver.Start(t, loopback)
	want := server.Commit("main", files{"f": "1"})
	var stalled atomic.Int32
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stalled.Add(1)
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	notified := make(chan types.NamespacedName, 8*maxPolls)
	p := NewPoller(t.TempDir(), func(subscriber types.NamespacedName) { notified <- subscriber })
	for i := range 2 * maxPolls {
		path := fmt.Sprint(silent.Listener.Addr(), "/", i)
		_, _, _ = p.Lookup(named(fmt.Sprint("git", i)), source.Git{URL: "http://" + path}, time.Minute, anyTime)
		_, _, _ = p.Lookup(named(fmt.Sprint("oci", i)), source.OCI{URL: "oci://" + path, Insecure: true}, time.Minute, anyTime)
	}
	startPoller(t, p)
	g.Eventually(stalled.Load, time.Minute).Should(gomega.BeEquivalentTo(maxPollsPerNamespace))

	other := types.NamespacedName{Namespace: "other", Name: "a"}
	_, _, _ = p.Lookup(other, source.Git{URL: server.URL}, time.Minute, anyTime)
	g.Expect(<-notified).To(gomega.Equal(other), "it must end before any stalled one is given up on")
	commit, _, err := p.Lookup(other, source.Git{URL: server.URL}, time.Minute, anyTime)
	g.Expect(commit, err).To(gomega.Equal(want))
}

func TestThePollerFollowsARealBranch(t *testing.T) {
	g := gomega.NewWithT(t)
	server := gitserver.Start(t, loopback)
	server.RequireBasicAuth("me", "canary")
	origin := source.Git{URL: server.URL, Ref: "main", Auth: auth(files{"username": "me", "password": "canary"})}
	notified := make(chan types.NamespacedName, 8)
	p := NewPoller(t.TempDir(), func(subscriber types.NamespacedName) { notified <- subscriber })
	_, known, _ := p.Lookup(named("a"), origin, time.Second, anyTime)
	g.Expect(known).To(gomega.BeFalse())

	startPoller(t, p)
	g.Eventually(notified, time.Minute).Should(gomega.Receive(gomega.Equal(named("a"))))
	_, _, err := p.Lookup(named("a"), origin, time.Second, anyTime)
	wantFailure(t, err, v1alpha1.ReasonRefNotFound, `"main"`)

	want := server.Commit("main", files{"f": "1"})
	g.Eventually(notified, time.Minute).Should(gomega.Receive())
	commit, _, err := p.Lookup(named("a"), origin, time.Second, anyTime)
	g.Expect(commit, err).To(gomega.Equal(want))
}

func TestATagIsPolledOnceForAllWhoShareItAndADigestNever(t *testing.T) {
	g, server := gomega.NewWithT(t), registry.Start(t, loopback)
	server.RequireLogin("me", "canary-right")
	first := server.Push("latest", registry.Zip(t, files{"main.tf": ""}))
	notified := make(chan string, 16)
	p := NewPoller(t.TempDir(), func(subscriber types.NamespacedName) { notified <- subscriber.Name })
	origin := source.OCI{URL: server.URL, Insecure: true, Auth: auth(files{"username": "me", "password": "canary-right"})}
	lookup := func(name, ref string, notBefore time.Time) (string, error) {
		o := origin
		o.Ref = ref
		digest, _, err := p.Lookup(named(name), o, time.Hour, notBefore)
		return digest, err
	}
	awaitNotices := func(count int) {
		t.Helper()
		for range count {
			g.Eventually(notified, "10s").Should(gomega.Receive())
		}
	}

	g.Expect(lookup("pinned", first, anyTime)).To(gomega.Equal(first))
	g.Expect(lookup("a", "", anyTime)).To(gomega.BeEmpty())
	g.Expect(lookup("b", "latest", anyTime)).To(gomega.BeEmpty())
	startPoller(t, p)
	awaitNotices(2)
	g.Expect(lookup("a", "", anyTime)).To(gomega.Equal(first))
	g.Expect(server.Lookups()).To(gomega.Equal(1))

	second, now := server.Push("latest", registry.TarGz(t, files{"main.tf": ""})), time.Now()
	g.Expect(lookup("a", "", now)).To(gomega.BeEmpty())
	awaitNotices(2)
	g.Expect(lookup("b", "latest", anyTime)).To(gomega.Equal(second))
	g.Expect(server.Lookups()).To(gomega.Equal(2))

	g.Expect(lookup("b", "missing", anyTime)).To(gomega.BeEmpty())
	awaitNotices(1)
	_, err := lookup("b", "missing", anyTime)
	wantFailure(t, err, v1alpha1.ReasonRefNotFound, `tag "missing"`)

	// Without the credentials, a subscriber does not get the answer of those who have them.
	origin.Auth = nil
	g.Expect(lookup("b", "latest", anyTime)).To(gomega.BeEmpty())
	awaitNotices(1)
	_, err = lookup("b", "latest", anyTime)
	wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, "refused access")

	p.Forget(named("a"))
	p.Forget(named("b"))
	g.Expect(p.subscriptions).To(gomega.BeEmpty())
}
