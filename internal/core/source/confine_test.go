package source

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// linkedModule makes a module with these links. Beside it is a file named outside.
func linkedModule(t *testing.T, links map[string]string) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, WriteInline(parent, files{"outside": "", "module/main.tf": "", "module/a/b/main.tf": ""}))
	dir := filepath.Join(parent, "module")
	for name, target := range links {
		must(t, os.Symlink(strings.Replace(target, "PARENT", parent, 1), filepath.Join(dir, name)))
	}
	return dir
}

func TestLinksThatStayInsideAreAllowed(t *testing.T) {
	dir := linkedModule(t, map[string]string{"a/b/up": "../../main.tf", "deep": "a/b", "back": "deep/../../main.tf", "self": ".", "dangling": "missing/x"})
	must(t, Confine(dir))
	_, err := os.Stat(filepath.Join(dir, "back"))
	must(t, err)
	must(t, Confine(filepath.Join(dir, "no-modules-were-downloaded")))
}

// wantCut checks that a link cannot be followed, and that whoever tries is told why.
func wantCut(t *testing.T, link string) {
	t.Helper()
	_, err := os.Stat(link)
	wantFailure(t, ExplainLink(err), v1alpha1.ReasonSourceInvalid, "leads outside the source", link)
}

func TestALinkThatLeadsOutsideFailsOnlyItsOwnUse(t *testing.T) {
	for name, links := range map[string]map[string]string{
		"relative":                  {"a/bad": "../../outside"},
		"absolute":                  {"a/bad": "PARENT/outside"},
		"dangling":                  {"a/bad": "../../missing"},
		"through another link":      {"a/b/top": "../..", "a/bad": "b/top/../outside"},
		"through a directory to be": {"a/bad": ".terraform/../../../outside"},
		"in a loop":                 {"a/bad": "bad"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := linkedModule(t, links)
			must(t, Confine(dir))
			wantCut(t, filepath.Join(dir, "a/bad"))
		})
	}
}

func TestNoConfinedLinkResolvesOutside(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps, names := []string{"..", "..", ".", "a", "b", "x", "y", "z", "outside"}, []string{"x", "a/y", "a/b/z"}
	accepted := 0
	for range 300 {
		links := map[string]string{}
		for _, name := range names {
			target := make([]string, 1+random.IntN(3))
			for i := range target {
				target[i] = steps[random.IntN(len(steps))]
			}
			links[name] = strings.Join(target, "/")
		}
		dir := linkedModule(t, links)
		must(t, Confine(dir))
		for _, name := range names {
			if end, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil && !strings.HasPrefix(end, dir) {
				t.Errorf("accepted %v, where %s leads to %s", links, name, end)
			} else if err == nil {
				accepted++
			}
		}
	}
	if accepted < 30 {
		t.Errorf("only %d links were accepted, which proves little", accepted)
	}
}

func TestTheModuleDirectoryMustBeInsideTheSource(t *testing.T) {
	dir := linkedModule(t, map[string]string{"in": "a/b", "out": ".."})
	for path, want := range map[string]string{"": ".", ".": ".", "./a/b/": "a/b", "in": "in"} {
		if got, err := ModuleDir(dir, path); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("ModuleDir(%q) = %q, %v", path, got, err)
		}
	}
	for path, mention := range map[string]string{
		"..": "outside", "a/../..": "outside", dir: "outside", "out": "outside",
		"envs/prod": "does not exist", "main.tf/x": "does not exist", "main.tf": "is a file",
	} {
		_, err := ModuleDir(dir, path)
		wantFailure(t, err, v1alpha1.ReasonSourceInvalid, fmt.Sprintf("%q", path), mention)
	}
}
