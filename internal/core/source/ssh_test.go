//go:build integration

package source

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func overSSH(url, identity, knownHosts, passphrase string) Git {
	return Git{URL: url, Auth: auth(map[string]string{"identity": identity, "known_hosts": knownHosts, "password": passphrase})}
}

func TestSSHFetchesAnOlderCommitFromAServerThatGivesOnlyTips(t *testing.T) {
	server := gitserver.Start(t, loopback)
	old, tip := server.Commit("main", files{"f": "1"}), server.Commit("main", files{"f": "2"})
	access := server.ServeSSH()
	edited := func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }
	g := overSSH(access.URL, edited(access.Identity), edited(access.KnownHosts), "")
	gomega.NewWithT(t).Expect(g.resolve(t.Context(), oddDir(t))).To(gomega.Equal(tip))
	wantCheckout(t, g, tip, files{"f": "2"})
	wantCheckout(t, g, old, files{"f": "1"})
	wantFailure(t, g.Fetch(t.Context(), strings.Repeat("1", 40), t.TempDir(), t.TempDir()), v1alpha1.ReasonRefNotFound)
}

func TestSSHUnlocksAnIdentityWithThePassword(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit, access := server.Commit("main", files{"f": "1"}), server.ServeSSH()
	key, err := ssh.ParseRawPrivateKey([]byte(access.Identity))
	must(t, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("canary"))
	must(t, err)
	locked := string(pem.EncodeToMemory(block))

	gomega.NewWithT(t).Expect(overSSH(access.URL, locked, access.KnownHosts, "canary").resolve(t.Context(), t.TempDir())).To(gomega.Equal(commit))
	_, err = overSSH(access.URL, locked, access.KnownHosts, "").resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "passphrase")
}

func TestSSHRefusesTheWrongHostAndNamesTheWrongIdentity(t *testing.T) {
	server := gitserver.Start(t, loopback)
	own, other := server.ServeSSH(), server.ServeSSH()
	address, _, _ := strings.Cut(own.KnownHosts, " ")
	_, otherKey, _ := strings.Cut(other.KnownHosts, " ")
	for _, c := range []struct{ identity, knownHosts, mention string }{
		{own.Identity, other.KnownHosts, "known_hosts"},
		{own.Identity, address + " " + otherKey, "known_hosts"},
		{other.Identity, own.KnownHosts, "refused the credentials"},
	} {
		_, err := overSSH(own.URL, c.identity, c.knownHosts, "").resolve(t.Context(), t.TempDir())
		wantFailure(t, err, v1alpha1.ReasonSourceUnavailable, own.URL, c.mention)
	}
}

func TestTheEnginesGitOffersTheIdentityToTheSourcesHostOnly(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit, access := server.Commit("main", files{"f": "1"}), server.ServeSSH()
	env, err := overSSH("git@"+loopback+":sibling.git", access.Identity, access.KnownHosts, "").Env(oddDir(t))
	must(t, err)
	gomega.NewWithT(t).Expect(lsRemote(t, env, access.URL)).To(gomega.ContainSubstring(commit))

	env, err = overSSH("git@git.test:repo.git", access.Identity, access.KnownHosts, "").Env(t.TempDir())
	must(t, err)
	out, _ := lsRemote(t, env, access.URL)
	gomega.NewWithT(t).Expect(out).To(gomega.ContainSubstring("Permission denied"))
}

func TestSSHCutsOffAListOfRefsThatIsTooLarge(t *testing.T) {
	server := gitserver.Start(t, loopback)
	commit, access := server.Commit("main", files{"f": "1"}), server.ServeSSH()
	g := overSSH(access.URL, access.Identity, access.KnownHosts, "")
	addRefs(t, server, commit, 100_000)
	gomega.NewWithT(t).Expect(g.resolve(t.Context(), t.TempDir())).To(gomega.Equal(commit))
	addRefs(t, server, commit, 400_000)
	_, err := g.resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonSourceInvalid, "too large")
}

func TestSSHShowsNoBanner(t *testing.T) {
	access := gitserver.Start(t, loopback).ServeSSH()
	address, _ := serveRaw(t, "", "canary\r\n")
	_, err := overSSH("ssh://git@"+address+"/repo", access.Identity, access.KnownHosts, "").resolve(t.Context(), t.TempDir())
	wantFailure(t, err, v1alpha1.ReasonSourceUnavailable)
}
