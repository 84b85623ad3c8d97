//go:build integration

package source

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/test/gitserver"
)

func TestTheEngineDownloadsPrivateModulesButNotLocalOnes(t *testing.T) {
	g := gomega.NewWithT(t)
	server := gitserver.StartTLS(t, loopback)
	server.Commit("main", files{"main.tf": "# nested"})
	server.RequireBasicAuth("me", oddSecret)
	env, err := Git{URL: server.URL, Auth: auth(map[string]string{"username": "me", "password": oddSecret, "ca.crt": server.CA})}.Env(oddDir(t))
	must(t, err)
	get := func(address string) (modules, output string) {
		dir := t.TempDir()
		must(t, WriteInline(dir, files{"main.tf": fmt.Sprintf("module \"m\" { source = %q }", address)}))
		cmd := exec.CommandContext(t.Context(), "tofu", "get", "-no-color")
		cmd.Dir, cmd.Env = dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, env...)
		out, _ := cmd.CombinedOutput()
		return filepath.Join(dir, ".terraform", "modules"), string(out)
	}

	modules, output := get("git::" + server.URL + "?ref=main")
	g.Expect(readTree(t, modules)).To(gomega.HaveKeyWithValue("m/main.tf", "# nested"), output)
	g.Expect(readTree(t, modules)).NotTo(gomega.ContainElement(gomega.ContainSubstring("canary")))
	must(t, Confine(modules))

	_, output = get("git::file://" + server.Dir)
	g.Expect(output).To(gomega.MatchRegexp(`not\s+allowed`))

	// The engine installs a module at an absolute path as a link to it.
	local := t.TempDir()
	must(t, WriteInline(local, files{"main.tf": ""}))
	modules, _ = get(local)
	must(t, Confine(modules))
	wantCut(t, filepath.Join(modules, "m"))
}
