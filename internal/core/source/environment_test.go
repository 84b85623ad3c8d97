package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
)

func gitSpec(url string) v1alpha1.Source { return v1alpha1.Source{Git: &v1alpha1.GitSource{URL: url}} }
func ociSpec(url string) v1alpha1.Source { return v1alpha1.Source{OCI: &v1alpha1.OCISource{URL: url}} }

func engineEnv(t *testing.T, spec v1alpha1.Source, data map[string]string) []string {
	t.Helper()
	env, err := EngineEnv(spec, auth(data), oddDir(t))
	must(t, err)
	return env
}

func TestTheEngineGetsATokenOnlyForTheHTTPSHostOfItsSource(t *testing.T) {
	t.Setenv("TF_TOKEN_my-own.test", "mine")
	basic, key := files{"username": "me", "password": "p"}, gitserver.Start(t, loopback).ServeSSH()
	for _, c := range []struct {
		spec v1alpha1.Source
		data map[string]string
		want []string
	}{
		{gitSpec("https://My-Git.test:443/a.git"), basic, []string{"TF_TOKEN_my__git_test=p"}},
		{gitSpec("https://git.test:8443/a.git"), files{"bearerToken": "b\n"}, []string{"TF_TOKEN_git_test:8443=b"}},
		{ociSpec("oci://registry.test/a"), files{".dockerconfigjson": encodedLogin("registry.test", "me:p")}, []string{"TF_TOKEN_registry_test=p"}},
		{ociSpec("oci://registry.test/a"), files{".dockerconfigjson": encodedLogin("other.test", "me:p")}, nil},
		{ociSpec("oci://registry.test/a"), nil, nil},
		{gitSpec("https://my-own.test/a.git"), basic, nil},
		{gitSpec("http://git.test/a.git"), basic, nil},
		{gitSpec(key.URL), files{"identity": key.Identity, "known_hosts": key.KnownHosts, "password": "passphrase"}, nil},
		{v1alpha1.Source{}, nil, nil},
	} {
		g, env := gomega.NewWithT(t), engineEnv(t, c.spec, c.data)
		var tokens []string
		for _, entry := range env {
			if strings.HasPrefix(entry, "TF_TOKEN_") {
				tokens = append(tokens, entry)
			}
		}
		g.Expect(tokens).To(gomega.Equal(c.want))
		g.Expect(env).To(gomega.ContainElement("GIT_ALLOW_PROTOCOL=https:http:ssh:git"))
	}
}

func TestTheSourcesAuthorityIsAddedToThoseAlreadyTrusted(t *testing.T) {
	data := files{"ca.crt": gitserver.StartTLS(t, loopback).CA}
	for set, kept := range map[string]string{"": systemAuthorities, "/own": "/own"} {
		t.Setenv("SSL_CERT_DIR", set)
		g, env := gomega.NewWithT(t), engineEnv(t, gitSpec("https://git.test/a.git"), data)
		g.Expect(env).To(gomega.ContainElement(gomega.And(gomega.HavePrefix("SSL_CERT_DIR="), gomega.HaveSuffix("/authorities:"+kept))))
		g.Expect(env).NotTo(gomega.ContainElement(gomega.HavePrefix("SSL_CERT_FILE=")))
	}
}

func TestAnOCISourcesLoginServesGitOnItsHost(t *testing.T) {
	server := gitserver.StartTLS(t, loopback)
	server.RequireBasicAuth("me", oddSecret)
	commit := server.Commit("main", files{"f": ""})
	host, _ := httpsHost(server.URL)
	env := engineEnv(t, ociSpec("oci://"+host+"/module"), files{".dockerconfigjson": encodedLogin(host, "me:"+oddSecret), "ca.crt": server.CA})
	gomega.NewWithT(t).Expect(lsRemote(t, env, server.URL)).To(gomega.ContainSubstring(commit))
}

func TestProvidersComeFromTheMirrorsInOrderAndThenDirectly(t *testing.T) {
	g, scratch := gomega.NewWithT(t), t.TempDir()
	g.Expect(ProviderConfig(nil, scratch)).To(gomega.BeNil())
	file := filepath.Join(scratch, "providers.tfrc")
	spec := &v1alpha1.Providers{Direct: true, Mirrors: []v1alpha1.ProviderMirror{{URL: "https://mirror.test/a"}, {Path: "/opt/a"}}}
	g.Expect(ProviderConfig(spec, scratch)).To(gomega.ConsistOf("TF_CLI_CONFIG_FILE=" + file))
	config, err := os.ReadFile(file)
	must(t, err)
	g.Expect(strings.Join(strings.Fields(string(config)), " ")).To(gomega.Equal(
		`provider_installation { network_mirror { url = "https://mirror.test/a/" } filesystem_mirror { path = "/opt/a" } direct {} }`))
}
