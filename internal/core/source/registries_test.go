//go:build integration

package source

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/registry"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// Installing a provider does not run it, so any file will do for one.
	providerProgram = "terraform-provider-thing_v1.0.0"
	needsProvider   = "terraform {\n  required_providers {\n    thing = { source = \"providers.test/acme/thing\" }\n  }\n}\n"
)

// initialize runs tofu init on one file, and returns the directory that it installs into.
func initialize(t *testing.T, env []string, mainTF string) (installed, output string, err error) {
	t.Helper()
	dir := t.TempDir()
	must(t, WriteInline(dir, files{"main.tf": mainTF}))
	cmd := exec.CommandContext(t.Context(), "tofu", "init", "-no-color")
	cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	out, err := cmd.CombinedOutput()
	return filepath.Join(dir, ".terraform"), string(out), err
}

// serveToToken answers only requests that bear the token.
func serveToToken(server *registry.Server, token, path, body string) {
	server.Mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	})
}

func TestTheSourcesCredentialsServeRegistryAndOCIModulesOnItsHost(t *testing.T) {
	g, server := gomega.NewWithT(t), registry.StartTLS(t, loopback)
	server.RequireLogin("me", oddSecret)
	server.Push("v1", registry.Zip(t, files{"main.tf": "# from oci"}))
	serveToToken(server, oddSecret, "/.well-known/terraform.json", `{"modules.v1": "/modules/"}`)
	serveToToken(server, oddSecret, "/modules/acme/db/any/versions", `{"modules": [{"versions": [{"version": "1.0.0"}]}]}`)
	serveToToken(server, oddSecret, "/modules/acme/db/any/1.0.0/download", `{"location": "/db.tar.gz"}`)
	server.Mux.Handle("/db.tar.gz", registry.TarGz(t, files{"main.tf": "# from the registry"}))
	listed := fmt.Sprintf("module \"listed\" { source = \"%s/acme/db/any\" }\n", server.Host)
	pulled := fmt.Sprintf("module \"pulled\" { source = \"%s?tag=v1\" }\n", server.URL)

	git := gitSpec("https://" + server.Host + "/repo.git")
	for _, env := range [][]string{
		engineEnv(t, git, files{"username": "me", "password": oddSecret, "ca.crt": server.CA}),
		engineEnv(t, ociSpec(server.URL), files{".dockerconfigjson": encodedLogin("https://"+server.Host, "me:"+oddSecret), "ca.crt": server.CA}),
	} {
		installed, output, err := initialize(t, env, listed+pulled)
		g.Expect(err).NotTo(gomega.HaveOccurred(), output)
		g.Expect(readTree(t, installed)).To(gomega.And(
			gomega.HaveKeyWithValue("modules/listed/main.tf", "# from the registry"), gomega.HaveKeyWithValue("modules/pulled/main.tf", "# from oci")))
	}

	elsewhere := engineEnv(t, gitSpec("https://git.test/repo.git"), files{"username": "me", "password": oddSecret, "ca.crt": server.CA})
	for _, module := range []string{listed, pulled} {
		_, output, _ := initialize(t, elsewhere, module)
		g.Expect(output).To(gomega.ContainSubstring("401"))
	}
}

func TestProvidersAreInstalledFromAMirrorByPathOrByURL(t *testing.T) {
	g, server := gomega.NewWithT(t), registry.StartTLS(t, loopback)
	serveToToken(server, "canary", "/mirror/providers.test/acme/thing/index.json", `{"versions": {"1.0.0": {}}}`)
	serveToToken(server, "canary", "/mirror/providers.test/acme/thing/1.0.0.json", fmt.Sprintf(`{"archives": {%q: {"url": "/thing.zip"}}}`, platform))
	server.Mux.Handle("/thing.zip", registry.Zip(t, files{providerProgram: "by URL"}))
	path := filepath.Join(t.TempDir(), `é\n"}${"x`)
	location := "providers.test/acme/thing/1.0.0/" + platform + "/" + providerProgram
	must(t, WriteInline(path, files{location: "by path"}))
	credentials := engineEnv(t, gitSpec("https://"+server.Host+"/repo.git"), files{"bearerToken": "canary", "ca.crt": server.CA})

	for want, mirror := range map[string]v1alpha1.ProviderMirror{"by path": {Path: path}, "by URL": {URL: "https://" + server.Host + "/mirror"}} {
		env, err := ProviderConfig(&v1alpha1.Providers{Mirrors: []v1alpha1.ProviderMirror{mirror}}, oddDir(t))
		must(t, err)
		installed, output, err := initialize(t, append(env, credentials...), needsProvider)
		g.Expect(err).NotTo(gomega.HaveOccurred(), output)
		g.Expect(os.ReadFile(filepath.Join(installed, "providers", location))).To(gomega.BeEquivalentTo(want))
	}

	env, err := ProviderConfig(&v1alpha1.Providers{Direct: true}, t.TempDir())
	must(t, err)
	_, output, err := initialize(t, env, "")
	g.Expect(err).NotTo(gomega.HaveOccurred(), output)
	g.Expect(output).NotTo(gomega.ContainSubstring("CLI configuration"))
}
