package source

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func wantCheckout(t *testing.T, g Git, commit string, want files) {
	t.Helper()
	dir, scratch := filepath.Join(t.TempDir(), "source"), oddDir(t)
	must(t, g.Fetch(t.Context(), commit, dir, scratch))
	gomega.NewWithT(t).Expect(readTree(t, dir)).To(gomega.Equal(want))
	gomega.NewWithT(t).Expect(os.ReadDir(scratch)).To(gomega.BeEmpty())
}

func TestFetchGivesExactlyTheCommitsFilesAfterTheBranchHasMovedOn(t *testing.T) {
	server := gitserver.Start(t, loopback)
	want := files{"main.tf": "\ufeffone\r\n", "modules/a b/é.tf": "two"}
	commit := server.Commit("main", want)
	server.Commit("main", files{"later.tf": "three"})
	wantCheckout(t, Git{URL: server.URL, Ref: "main"}, commit, want)
}

func TestFetchLeavesHistoryOnTheServer(t *testing.T) {
	server := gitserver.Start(t, loopback)
	server.Commit("main", files{"f": "old"})
	blob := server.Git("", "rev-parse", "main:f")
	commit := server.Commit("main", files{"f": "new"})
	// Only a fetch that asks for the first commit can miss this object.
	must(t, os.Remove(filepath.Join(server.Dir, "objects", blob[:2], blob[2:])))
	wantCheckout(t, Git{URL: server.URL}, commit, files{"f": "new"})
}

func TestFetchWorksWithAServerThatCannotBeShallow(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit := server.Commit("main", files{"f": "1"})
	server.Commit("main", files{"f": "2"})
	server.Git("", "update-server-info")
	static := httptest.NewServer(http.FileServer(http.Dir(server.Dir)))
	defer static.Close()
	wantCheckout(t, Git{URL: static.URL}, commit, files{"f": "1"})
}

func TestALinkOutOfACommitIsCut(t *testing.T) {
	server, dir := gitserver.Start(t, loopback), filepath.Join(t.TempDir(), "source")
	must(t, Git{URL: server.URL}.Fetch(t.Context(), server.Symlink("main", "a/link", "../../outside"), dir, t.TempDir()))
	wantCut(t, filepath.Join(dir, "a/link"))
}

func TestFetchFollowsNoSubmoduleUnasked(t *testing.T) {
	server, other := gitserver.Start(t, loopback), gitserver.Start(t, loopback)
	modules := "[submodule \"sub\"]\npath = sub\nurl = " + other.URL + "\n"
	tree := server.Git(fmt.Sprintf("100644 blob %s\t.gitmodules\n160000 commit %s\tsub\n",
		server.Git(modules, "hash-object", "-w", "--stdin"), other.Commit("main", files{"f": "1"})), "mktree")
	wantCheckout(t, Git{URL: server.URL}, commitTree(server, tree), files{".gitmodules": modules})
	gomega.NewWithT(t).Expect(other.Requests()).To(gomega.BeEmpty())
}

func commitTree(server *gitserver.Server, tree string) string {
	commit := server.Git("", "commit-tree", "-m", "tree", tree)
	server.Git("", "update-ref", "refs/heads/"+tree, commit)
	return commit
}

// repeat makes a tree that lists one object many times.
func repeat(server *gitserver.Server, modeAndType, id string, times int) string {
	var entries strings.Builder
	for i := range times {
		fmt.Fprintf(&entries, "%s %s\tn%d\n", modeAndType, id, i)
	}
	return server.Git(entries.String(), "mktree")
}

func TestARefusedCommitLeavesNothingBehind(t *testing.T) {
	server := gitserver.Start(t, loopback)
	server.Commit("main", files{"f": "1"})
	mebibyte := server.Git(strings.Repeat("x", 1<<20), "hash-object", "-w", "--stdin")
	small := repeat(server, "100644 blob", server.Git("", "hash-object", "-w", "--stdin"), 1000)

	for _, c := range []struct {
		commit  string
		reason  v1alpha1.Reason
		mention string
	}{
		{strings.Repeat("1", 40), v1alpha1.ReasonRefNotFound, "does not exist"},
		{small, v1alpha1.ReasonRefNotFound, "does not exist"},
		{"--help", v1alpha1.ReasonSourceInvalid, "full commit ID"},
		{commitTree(server, repeat(server, "100644 blob", mebibyte, MaxCheckoutBytes>>20+1)), v1alpha1.ReasonSourceInvalid, "512 MiB of files"},
		{commitTree(server, repeat(server, "040000 tree", small, MaxCheckoutFiles/1000)), v1alpha1.ReasonSourceInvalid, "100000 files"},
		{commitTree(server, server.Git("040000 tree "+small+"\t.git\n", "mktree")), v1alpha1.ReasonSourceUnavailable, "such as .git"},
	} {
		dir := filepath.Join(t.TempDir(), "source")
		wantFailure(t, Git{URL: server.URL}.Fetch(t.Context(), c.commit, dir, t.TempDir()), c.reason, c.mention)
		gomega.NewWithT(t).Expect(dir).NotTo(gomega.BeAnExistingFile())
	}
}

func TestFetchLeavesADirectoryThatIsInUseAlone(t *testing.T) {
	server, dir := gitserver.Start(t, loopback), t.TempDir()
	must(t, WriteInline(dir, files{"stale.tf": "1"}))
	err := Git{URL: server.URL}.Fetch(t.Context(), server.Commit("main", files{"f": "1"}), dir, t.TempDir())
	gomega.NewWithT(t).Expect(err).To(gomega.MatchError(gomega.ContainSubstring("not empty")))
	gomega.NewWithT(t).Expect(readTree(t, dir)).To(gomega.Equal(files{"stale.tf": "1"}))
}

func TestADownloadIsStoppedAtItsLimit(t *testing.T) {
	server := gitserver.Start(t, loopback)
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	commit := server.Commit("main", files{"noise": string(noise)})
	// This front sends 2 MiB of any answer and then stalls, so only the limit can end the fetch.
	target, err := url.Parse(server.URL)
	must(t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ModifyResponse: func(r *http.Response) error {
			r.Body = &stalling{ReadCloser: r.Body, left: 2 << 20, ctx: r.Request.Context()}
			return nil
		},
	})
	defer front.Close()

	c, err := Git{URL: front.URL}.newClient(t.Context(), t.TempDir())
	must(t, err)
	gitDir := t.TempDir()
	c.env = append(c.env, "GIT_DIR="+gitDir)
	must(t, c.run(t.Context(), nil, "init"))
	wantFailure(t, c.download(t.Context(), commit, gitDir, 1<<20), v1alpha1.ReasonSourceInvalid, "1 MiB to download")
}

type stalling struct {
	io.ReadCloser
	left int
	ctx  context.Context
}

func (s *stalling) Read(p []byte) (int, error) {
	if s.left <= 0 {
		<-s.ctx.Done()
		return 0, s.ctx.Err()
	}
	n, err := s.ReadCloser.Read(p)
	s.left -= n
	return n, err
}
