package source

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func TestSubmodulesComeAtTheirCommitsAndOnlyTheSameHostGetsTheCredentials(t *testing.T) {
	g, server, other := gomega.NewWithT(t), gitserver.Start(t, loopback), gitserver.Start(t, loopback)
	server.RequireBasicAuth("me", "canary")
	innermost := other.Commit("main", files{"f": "pinned"})
	other.Commit("main", files{"f": "later"})
	server.Commit("shared", files{"main.tf": "shared"})
	commit := server.Submodule("main", "modules/a b", "../repo.git", server.Submodule("shared", "far", other.URL, innermost))

	dir := filepath.Join(t.TempDir(), "source")
	must(t, Git{URL: server.URL, Submodules: true, Auth: auth(map[string]string{"username": "me", "password": "canary"})}.Fetch(t.Context(), commit, dir, t.TempDir()))
	g.Expect(readTree(t, dir)).To(gomega.And(gomega.HaveLen(4),
		gomega.HaveKeyWithValue("modules/a b/main.tf", "shared"), gomega.HaveKeyWithValue("modules/a b/far/f", "pinned")))
	g.Expect(other.Requests()).To(gomega.HaveEach(gomega.HaveField("Authorization", "")))
}

func TestASubmoduleThatCannotBeHadIsNamed(t *testing.T) {
	server, locked := gitserver.Start(t, loopback), gitserver.Start(t, loopback)
	locked.RequireBearerToken("canary")
	absent := strings.Repeat("1", 40)
	for url, want := range map[string]struct {
		reason  v1alpha1.Reason
		mention string
	}{
		server.Dir:              {v1alpha1.ReasonSourceInvalid, `submodule "sub"`},
		"https://me:canary@a/b": {v1alpha1.ReasonSourceInvalid, "no password"},
		server.URL:              {v1alpha1.ReasonSourceUnavailable, `of submodule "sub" does not exist`},
		locked.URL:              {v1alpha1.ReasonSourceUnavailable, locked.URL + ": the server asks for credentials"},
	} {
		err := Git{URL: server.URL, Submodules: true}.Fetch(t.Context(), server.Submodule("main", "sub", url, absent), filepath.Join(t.TempDir(), "source"), t.TempDir())
		wantFailure(t, err, want.reason, want.mention)
	}
}

func TestASubmodulesURLFollowsItsParents(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.example/acme/infra.git", "../lib.git", "https://a.example/acme/lib.git"},
		{"git@a.example:acme/infra", "../../other/lib", "git@a.example:other/lib"},
		{"https://a.example:8443/acme/infra", "git@A.example:acme/lib.git", "https://a.example:8443/acme/lib.git"},
		{"git@a.example:acme/infra", "https://a.example/acme/lib", "git@a.example:acme/lib"},
		{"https://a.example/acme/infra", "git@b.example:acme/lib", "git@b.example:acme/lib"},
	} {
		if got := submoduleURL(c[0], c[1]); got != c[2] {
			t.Errorf("%s in %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
}
