package source

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/test/gitserver"
)

const oddSecret = `canary "'\ $(x) #;%41é`

type login struct {
	data    map[string]string
	require func(*gitserver.Server)
}

var logins = map[string]login{
	"password": {
		map[string]string{"username": "\ufeffme@work\r\n", "password": oddSecret + "\n"},
		func(s *gitserver.Server) { s.RequireBasicAuth("me@work", oddSecret) },
	},
	"bearer token": {
		map[string]string{"bearerToken": oddSecret + "\r\n"},
		func(s *gitserver.Server) { s.RequireBearerToken(oddSecret) },
	},
}

// lsRemote runs git as the engine would, with env added to the process's own.
func lsRemote(t *testing.T, env []string, url string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", "ls-remote", url)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestHTTPSTakesTheSecretsCredentialsAndAuthority(t *testing.T) {
	for name, l := range logins {
		t.Run(name, func(t *testing.T) {
			server := gitserver.StartTLS(t, loopback)
			commit := server.Commit("main", files{"f": "1"})
			l.require(server)
			g := Git{URL: server.URL, Auth: auth(l.data)}
			_, err := g.resolve(t.Context(), oddDir(t))
			wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, "ca.crt")

			g.Auth["ca.crt"] = secret.New(strings.ReplaceAll(server.CA, "\n", "\r\n"))
			gomega.NewWithT(t).Expect(g.resolve(t.Context(), oddDir(t))).To(gomega.Equal(commit))
			wantCheckout(t, g, commit, files{"f": "1"})

			server.RequireBasicAuth("someone", "else")
			_, err = g.resolve(t.Context(), oddDir(t))
			wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, server.URL, "credentials", "secretRef")
		})
	}
}

func TestTheEnginesGitGetsCredentialsForTheSourcesHostOnly(t *testing.T) {
	for name, l := range logins {
		t.Run(name, func(t *testing.T) {
			g := gomega.NewWithT(t)
			own, other := gitserver.Start(t, loopback), gitserver.Start(t, loopback)
			commit := own.Commit("main", files{"f": "1"})
			l.require(own)
			l.require(other)
			sibling := strings.Replace(own.URL, "repo.git", "sibling.git", 1)
			env, err := Git{URL: sibling, Auth: auth(l.data)}.Env(oddDir(t))
			must(t, err)
			g.Expect(env).NotTo(gomega.ContainElement(gomega.ContainSubstring("canary")))
			g.Expect(lsRemote(t, env, own.URL)).To(gomega.ContainSubstring(commit))

			_, err = lsRemote(t, env, other.URL)
			g.Expect(err).To(gomega.HaveOccurred())
			g.Expect(other.Requests()).To(gomega.HaveEach(gomega.HaveField("Authorization", "")))
		})
	}
}

func TestCredentialsDoNotFollowARedirectToAnotherHost(t *testing.T) {
	for name, l := range logins {
		t.Run(name, func(t *testing.T) {
			other := gitserver.Start(t, loopback)
			l.require(other)
			front := httptest.NewServer(http.RedirectHandler(other.URL+"/info/refs?service=git-upload-pack", http.StatusFound))
			defer front.Close()
			_, err := Git{URL: front.URL, Auth: auth(l.data)}.resolve(t.Context(), t.TempDir())
			wantFailure(t, err, v1alpha1.ReasonSourceUnavailable)
			gomega.NewWithT(t).Expect(other.Requests()).NotTo(gomega.ContainElement(gomega.HaveField("Authorization", gomega.Not(gomega.BeEmpty()))))
		})
	}
}

func TestTheEnginesGitCannotReadLocalRepositoriesOrRunCommands(t *testing.T) {
	g := gomega.NewWithT(t)
	server := gitserver.Start(t, loopback)
	commit := server.Commit("main", files{"f": "1"})
	g.Expect(lsRemote(t, nil, server.Dir)).To(gomega.ContainSubstring(commit))
	for _, source := range []Git{{}, {URL: server.URL}} {
		env, err := source.Env(t.TempDir())
		must(t, err)
		g.Expect(lsRemote(t, env, server.URL)).To(gomega.ContainSubstring(commit))
		for _, url := range []string{server.Dir, "file://" + server.Dir, "ext::true"} {
			out, _ := lsRemote(t, env, url)
			g.Expect(out).To(gomega.ContainSubstring("not allowed"))
		}
	}
}

func TestNewCredentialsReplaceTheOldOnesInScratch(t *testing.T) {
	scratch := t.TempDir()
	for _, data := range []map[string]string{logins["password"].data, {"bearerToken": "new"}} {
		_, err := Git{URL: "https://git.test/repo", Auth: auth(data)}.Env(scratch)
		must(t, err)
	}
	gomega.NewWithT(t).Expect(readTree(t, scratch)).To(gomega.And(gomega.ContainElement(gomega.ContainSubstring("new")), gomega.Not(gomega.ContainElement(gomega.ContainSubstring("canary")))))
}

func TestAnUnusableSecretIsRefusedByKey(t *testing.T) {
	const web, shell = "https://git.test/repo", "git@git.test:repo"
	for _, c := range []struct {
		url     string
		data    map[string]string
		mention string
	}{
		{web, map[string]string{"password": "canary"}, "username"},
		{web, map[string]string{"username": "u", "password": "canary", "bearerToken": "canary"}, "keep one"},
		{web, map[string]string{"bearerToken": "canary\n[core]"}, "inside bearerToken"},
		{web, map[string]string{"ca.crt": "canary"}, "no certificate"},
		{web, map[string]string{"token": "canary"}, "bearerToken"},
		{shell, nil, "identity"},
		{shell, map[string]string{"identity": "canary"}, "known_hosts"},
		{shell, map[string]string{"identity": "canary", "known_hosts": "x"}, "cannot be read"},
	} {
		_, err := Git{URL: c.url, Auth: auth(c.data)}.Env(t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceInvalid, c.url, c.mention)
	}
}
