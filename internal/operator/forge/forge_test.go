package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

type world struct {
	*gomega.WithT
	*standIn
	clock   *clocktesting.FakeClock
	connect func(token string) Repository
}

func onEachForge(t *testing.T, test func(t *testing.T, w world)) {
	for _, kind := range []v1alpha1.Forge{v1alpha1.ForgeGitHub, v1alpha1.ForgeGitLab} {
		t.Run(string(kind), func(t *testing.T) {
			w := world{WithT: gomega.NewWithT(t), standIn: startStandIn(t, kind), clock: clocktesting.NewFakeClock(time.Unix(1_800_000_000, 0))}
			pool := NewPool(w.clock)
			w.connect = func(token string) Repository {
				repository, err := pool.Connect(t.Context(), &v1alpha1.PullRequests{Forge: kind}, w.URL+"/acme/infra.git", map[string]secret.Value{"token": secret.New(token)})
				w.Expect(err).To(gomega.Succeed())
				return repository
			}
			test(t, w)
		})
	}
}

func TestPullRequestsAreReadPageByPageAndForksAreToldByID(t *testing.T) {
	onEachForge(t, func(t *testing.T, w world) {
		ctx, repository := t.Context(), w.connect("token\n")
		open, err := repository.Open(ctx, Fresh)
		w.Expect(open, err).To(gomega.HaveLen(230))
		ref := map[bool]string{false: "refs/pull/1/head", true: "refs/merge-requests/1/head"}[w.gitLab]
		w.Expect(open[0]).To(gomega.Equal(PullRequest{Number: 1, Head: "head", HeadRef: ref, Base: "trunk", Labels: []string{"plan"}, Open: true}))
		w.Expect([]bool{open[1].Foreign, open[2].Foreign}).To(gomega.HaveEach(true))
		w.Expect(repository.DefaultBranch(ctx)).To(gomega.Equal("trunk"))
		w.Expect(repository.Files(ctx, open[0])).To(gomega.ContainElements("new/1", "new/120", "old/120"))
		w.Expect(repository.LastLabelling(ctx, 1, "plan")).To(gomega.BeEquivalentTo(1))
		w.Expect(repository.Get(ctx, 231)).To(gomega.And(gomega.HaveField("Open", false), gomega.HaveField("MergeCommit", "merge")))
		w.Expect(repository.Get(ctx, 232)).To(gomega.Equal(PullRequest{Number: 232}))
		w.Expect(repository.Contains(ctx, "new", "old")).To(gomega.BeTrue())
		w.Expect(repository.Contains(ctx, "old", "new")).To(gomega.BeFalse())
	})
}

func TestARepositoryIsAskedOnceForAllWhoShareACredentialAndThenForFree(t *testing.T) {
	onEachForge(t, func(t *testing.T, w world) {
		for range 20 {
			w.Expect(w.connect("token").Open(t.Context(), time.Minute)).To(gomega.HaveLen(230))
		}
		w.Expect(w.asked).To(gomega.Equal(3))
		w.clock.Step(time.Minute)
		w.Expect(w.connect("token").Open(t.Context(), time.Minute)).To(gomega.HaveLen(230))
		w.Expect([]int{w.asked, w.spent}).To(gomega.Equal([]int{6, 3}))
		w.Expect(w.connect("another's").Open(t.Context(), time.Minute)).Error().To(gomega.MatchError(gomega.ContainSubstring("refused the credential")))
	})
}

func TestNothingIsAskedUntilARateLimitEndsAndNoErrorQuotesTheServer(t *testing.T) {
	onEachForge(t, func(t *testing.T, w world) {
		prefix := map[bool]string{false: "X-RateLimit-", true: "RateLimit-"}[w.gitLab]
		for _, c := range []struct {
			code   int
			header string
			pause  time.Duration
		}{
			{http.StatusForbidden, prefix + "Remaining=0 " + prefix + "Reset=SOON", 90 * time.Second},
			{http.StatusForbidden, "Retry-After=30", 30 * time.Second},
			{http.StatusTooManyRequests, "", time.Minute},
			{http.StatusTooManyRequests, "Retry-After=999999", time.Hour},
			{http.StatusForbidden, "", 0}, {http.StatusBadGateway, "", 0}, {http.StatusOK, "", 0},
		} {
			began, asked, repository := w.clock.Now(), w.asked, w.connect("token")
			w.refuse = func(to http.ResponseWriter, _ *http.Request) {
				for header := range strings.FieldsSeq(strings.Replace(c.header, "SOON", fmt.Sprint(began.Unix()+90), 1)) {
					name, value, _ := strings.Cut(header, "=")
					to.Header().Set(name, value)
				}
				http.Error(to, "private words", c.code)
			}
			_, err := repository.Open(t.Context(), Fresh)
			w.Expect(err).To(gomega.MatchError(gomega.Not(gomega.ContainSubstring("private"))))
			limited, is := errors.AsType[Limited](err)
			w.Expect(is).To(gomega.Equal(c.pause > 0), "%v", c)
			if w.refuse = nil; is {
				w.Expect(limited.Until).To(gomega.Equal(began.Add(c.pause)))
				w.clock.Step(c.pause - time.Second)
				w.Expect(repository.SetStatus(t.Context(), "head", Status{})).To(gomega.Equal(limited))
				w.Expect(w.asked).To(gomega.Equal(asked + 1))
				w.clock.Step(time.Second)
			}
			w.Expect(repository.Open(t.Context(), Fresh)).To(gomega.HaveLen(230))
		}
	})
}

func TestOneCommentIsKeptUpToDateAndNobodyElsesIsTakenForIt(t *testing.T) {
	onEachForge(t, func(t *testing.T, w world) {
		ctx, repository := t.Context(), w.connect("token")
		for range 150 {
			w.comment(2, "mark\nan imitation")
		}
		// The ID is not known, known, forgotten, and of a comment that has gone.
		for i, known := range []int64{0, 151, 0, 999} {
			w.Expect(repository.Comment(ctx, 1, known, "mark", fmt.Sprint(i))).To(gomega.BeEquivalentTo(151))
			w.Expect(w.comments[150:]).To(gomega.ConsistOf(gomega.HaveKeyWithValue("body", fmt.Sprint("mark\n", i))))
		}
		for _, state := range []State{Pending, Pending, Failure} {
			w.Expect(repository.SetStatus(ctx, "head", Status{State: state, Name: "silken"})).To(gomega.Succeed())
		}
		w.Expect(w.statuses).To(gomega.ContainElements("head silken pending", map[bool]string{false: "head silken failure", true: "head silken failed"}[w.gitLab]))
	})
}

func TestTheAPIAndTheRepositoryAreFoundFromTheGitURL(t *testing.T) {
	for given, want := range map[string]string{
		"GitHub https://github.com/a/b.git":                      "https://api.github.com a/b",
		"GitHub git@github.com:a/b":                              "https://api.github.com a/b",
		"GitHub ssh://git@example.com:2222/a/b.git/":             "https://example.com/api/v3 a/b",
		"GitLab https://example.com/a/b/c":                       "https://example.com/api/v4 a/b/c",
		"Gitea http://example.com/x/a/b http://gitea/x/api/v1/":  "http://gitea/x/api/v1 a/b",
		"Gitea git@example.com:a/b https://example.com/x/api/v1": "https://example.com/x/api/v1 a/b",
		"Gitea http://example.com/x/a/b":                         " ",
	} {
		words := append(strings.Fields(given), "")
		if api, path, err := locate(&v1alpha1.PullRequests{Forge: v1alpha1.Forge(words[0]), APIURL: words[2]}, words[1]); api+" "+path != want || (err != nil) != (want == " ") {
			t.Errorf("%s gives %q, %q and %v", given, api, path, err)
		}
	}
}
