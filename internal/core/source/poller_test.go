package source

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

const polledURL = "https://git.test/repo"

var (
	onMain  = Git{URL: polledURL, Ref: "main"}
	anyTime time.Time
)

func named(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: "ns", Name: name}
}

func startPoller(t *testing.T, p *Poller) {
	t.Helper()
	stopped := make(chan error)
	go func() { stopped <- p.Start(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })
}

// bench is a Poller on synctest's clock, with a scripted server in place of git.
type bench struct {
	*gomega.WithT
	*Poller
	start time.Time

	lock     sync.Mutex
	listing  refs
	err      error
	latency  time.Duration
	polledAt []int
	notified []string
}

func onBench(t *testing.T, test func(*testing.T, *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{WithT: gomega.NewWithT(t), start: time.Now(), listing: refs{"refs/heads/main": "c1", "refs/heads/dev": "d1"}}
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

func (b *bench) answer(ctx context.Context, _ pollable) (refs, error) {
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

func (b *bench) commit(name string, g Git, interval time.Duration, notBefore time.Time) string {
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
		onDev := Git{URL: polledURL, Ref: "dev"}
		b.Expect(b.commit("slow", onMain, time.Minute, anyTime)).To(gomega.Equal("unknown"))
		b.expectAfter(0, []int{0}, "slow")
		b.Expect(b.commit("fast", onDev, 10*time.Second, anyTime)).To(gomega.Equal("d1"))
		b.expectAfter(20*time.Second, []int{10, 20})

		b.with(func() { b.listing = refs{"refs/heads/main": "c2", "refs/heads/dev": "d1"} })
		b.expectAfter(10*time.Second, []int{30}, "slow")
		b.Expect(b.commit("slow", onMain, time.Minute, anyTime)).To(gomega.Equal("c2"))

		b.Forget(named("fast"))
		b.expectAfter(time.Minute, []int{90})
		b.Forget(named("slow"))
		b.expectAfter(time.Hour, nil)
		b.Expect(b.repositories).To(gomega.BeEmpty())
	})
}

func TestAnAnswerIsNeverSharedWithOtherCredentials(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		with := func(token string) Git {
			return Git{URL: polledURL, Ref: "main", Auth: auth(map[string]string{"bearerToken": token})}
		}
		b.commit("owner", with("right"), time.Minute, anyTime)
		b.expectAfter(0, []int{0}, "owner")
		b.Expect(b.commit("other", with("wrong"), time.Minute, anyTime)).To(gomega.Equal("unknown"))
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
		b.with(func() { b.err = &exitError{stderr: "fatal: Authentication failed"} })
		b.commit("a", onMain, 20*time.Second, anyTime)
		b.expectAfter(time.Minute, []int{0, 2, 6, 14, 30, 50}, "a")
		b.Expect(b.commit("a", onMain, 20*time.Second, anyTime)).To(gomega.ContainSubstring("refused the credentials"))

		b.with(func() { b.err = nil })
		b.expectAfter(20*time.Second, []int{70}, "a")
		b.with(func() { b.err = context.DeadlineExceeded })
		b.expectAfter(13*time.Second, []int{90, 92}, "a")
	})
}

func TestAMissingRefIsLookedForSoonerThanTheInterval(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.commit("never", Git{URL: polledURL, Ref: "never"}, time.Hour, anyTime)
		b.expectAfter(31*time.Second, []int{0, 2, 6, 14, 30}, "never")

		soon := Git{URL: polledURL, Ref: "soon"}
		b.Expect(b.commit("soon", soon, time.Hour, anyTime)).To(gomega.ContainSubstring("does not exist"))
		b.with(func() { b.listing = refs{"refs/tags/soon": "t1"} })
		b.expectAfter(time.Second, []int{32}, "soon")
		b.Expect(b.commit("soon", soon, time.Hour, anyTime)).To(gomega.Equal("t1"))
	})
}

func TestAFullCommitOrABadURLNeedsNoPolling(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.commit("a", onMain, time.Minute, anyTime)
		b.expectAfter(0, []int{0}, "a")
		commit := strings.Repeat("a", 40)
		b.Expect(b.commit("a", Git{URL: polledURL, Ref: commit}, time.Minute, time.Now())).To(gomega.Equal(commit))
		b.Expect(b.commit("b", Git{URL: "../repo"}, time.Minute, anyTime)).To(gomega.ContainSubstring("not supported"))
		b.expectAfter(time.Hour, nil)
	})
}

func TestSilentServersAreGivenUpOnAndTakeTurns(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.with(func() { b.latency = time.Hour })
		lookup := func(i int) string {
			return b.commit(fmt.Sprint(i), Git{URL: fmt.Sprint(polledURL, i)}, time.Minute, anyTime)
		}
		for i := range 2 * maxConcurrentPolls {
			lookup(i)
		}
		polls, _ := b.advance(pollTimeout - time.Second)
		b.Expect(polls).To(gomega.HaveLen(maxConcurrentPolls))
		b.advance(pollTimeout + time.Second)
		for i := range 2 * maxConcurrentPolls {
			b.Expect(lookup(i)).To(gomega.ContainSubstring("did not answer in time"))
		}
	})
}

func TestThePollerFollowsARealBranch(t *testing.T) {
	g := gomega.NewWithT(t)
	server := gitserver.Start(t, loopback)
	logins["password"].require(server)
	source := Git{URL: server.URL, Ref: "main", Auth: auth(logins["password"].data)}
	notified := make(chan types.NamespacedName, 8)
	p := NewPoller(t.TempDir(), func(subscriber types.NamespacedName) { notified <- subscriber })
	_, known, _ := p.Lookup(named("a"), source, time.Second, anyTime)
	g.Expect(known).To(gomega.BeFalse())

	startPoller(t, p)
	g.Eventually(notified, time.Minute).Should(gomega.Receive(gomega.Equal(named("a"))))
	_, _, err := p.Lookup(named("a"), source, time.Second, anyTime)
	wantFailure(t, err, v1alpha1.ReasonRefNotFound)

	want := server.Commit("main", files{"f": "1"})
	g.Eventually(notified, time.Minute).Should(gomega.Receive())
	commit, _, err := p.Lookup(named("a"), source, time.Second, anyTime)
	g.Expect(commit, err).To(gomega.Equal(want))
}
