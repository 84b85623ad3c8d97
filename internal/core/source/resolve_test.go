package source

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

// resolve takes the steps that the operator's poller takes.
func (g Git) resolve(ctx context.Context, scratch string) (commit string, err error) {
	if commit, settled, err := g.ResolveOffline(); settled {
		return commit, err
	}
	listing, err := g.List(ctx, scratch)
	if err != nil {
		return "", g.Diagnose(err)
	}
	return g.Pick(listing)
}

func TestEveryKindOfRefResolvesToItsCommit(t *testing.T) {
	server := gitserver.Start(t, loopback)
	first, second := server.Commit("main", files{"f": "1"}), server.Commit("main", files{"f": "2"})
	other := server.Commit("feature/main", files{"f": "3"})
	server.Tag("v1", first)
	server.Tag("feature/main", other)
	server.Git("", "tag", "light", first)
	server.Git("", "update-ref", "refs/pull/1/head", other)
	server.Git("", "branch", "both", second)
	server.Tag("both", first)

	for ref, want := range map[string]string{
		"": second, "HEAD": second, "main": second, "feature/main": other, "v1": first, "light": first,
		"refs/heads/both": second, "refs/tags/both": first, "refs/pull/1/head": other, strings.ToUpper(first): first,
	} {
		if got, err := (Git{URL: server.URL, Ref: ref}).resolve(t.Context(), t.TempDir()); err != nil || got != want {
			t.Errorf("%q resolved to %q, %v; want %s", ref, got, err, want)
		}
	}
	for ref, mention := range map[string]string{"nope": "push it", "ma*": "push it", "--help": "push it", first[:8]: "full ID"} {
		_, err := Git{URL: server.URL, Ref: ref}.resolve(t.Context(), t.TempDir())
		if wantFailure(t, err, v1alpha1.ReasonRefNotFound, ref, server.URL, mention) {
			t.Errorf("%q: a push could mend this, but the failure is permanent", ref)
		}
	}
	_, err := Git{URL: server.URL, Ref: "both"}.resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "refs/heads/both", "refs/tags/both")
}

func TestAnEmptyRepositoryHasNoDefaultBranch(t *testing.T) {
	_, err := Git{URL: gitserver.Start(t, loopback).URL}.resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonRefNotFound, "the default branch")
}

func TestALocalRepositoryCannotBeASource(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit := server.Commit("main", files{"f": "1"})
	for _, url := range []string{server.Dir, "file://" + server.Dir} {
		_, err := Git{URL: url, Ref: commit}.resolve(t.Context(), t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceInvalid)
		wantFailure(t, Git{URL: url}.Fetch(t.Context(), commit, t.TempDir(), t.TempDir()), v1alpha1.ReasonSourceInvalid)
	}
}

func TestGitConfigurationOnTheMachineIsIgnored(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit := server.Commit("main", files{"f": "1"})
	home := t.TempDir()
	server.Git("", "init", home)
	rewrite := "[url \"" + server.URL + "/elsewhere\"]\ninsteadOf = " + server.URL + "\n"
	for _, name := range []string{".gitconfig", ".git/config"} {
		must(t, os.WriteFile(filepath.Join(home, name), []byte(rewrite), 0o600))
	}
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_SYSTEM", filepath.Join(home, ".gitconfig"))
	gomega.NewWithT(t).Expect(Git{URL: server.URL}.resolve(t.Context(), filepath.Join(home, "scratch"))).To(gomega.Equal(commit))
}

func TestAFailingServerGivesAMessageInSilkensOwnWords(t *testing.T) {
	for mention, handler := range map[string]http.HandlerFunc{
		"no such repository": http.NotFound,
		"with an error;":     func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "canary", http.StatusServiceUnavailable) },
		"connection failed":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"git clone": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			_, _ = w.Write([]byte("000eERR canary"))
		},
	} {
		server := httptest.NewServer(handler)
		_, err := Git{URL: server.URL, Ref: "main"}.resolve(t.Context(), t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, server.URL, `"main"`, mention)
		server.Close()
	}
}

func TestNetworkFailuresAreNamedWithoutTheirTimings(t *testing.T) {
	for stderr, want := range map[string]string{
		"fatal: unable to access 'https://git.test/r/': Failed to connect to git.test port 443 after 3 ms: Couldn't connect to server": "the connection failed;",
		"fatal: unable to access 'https://git.test/r/': Could not resolve host: git.test":                                              "the host name does not resolve;",
		"fatal: unable to access 'https://git.test/certificates/': Could not resolve host: git.test":                                   "the host name does not resolve;",
		"ssh: connect to host git.test port 22: Connection timed out":                                                                  "the server did not answer in time;",
	} {
		gomega.NewWithT(t).Expect(cause(stderr)).To(gomega.HavePrefix(want))
	}
}

func TestADeadlineEndsGitAndItsHelpers(t *testing.T) {
	// Close waits for the handler, which waits for git's HTTP helper to hang up.
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	scratch := t.TempDir()
	_, err := Git{URL: server.URL}.resolve(ctx, scratch)
	wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, "in time")
	gomega.NewWithT(t).Expect(os.ReadDir(scratch)).To(gomega.BeEmpty())
}
