package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

const loopback = "127.0.0.1"

type files = map[string]string

func auth(data map[string]string) map[string]secret.Value {
	values := map[string]secret.Value{}
	for key, text := range data {
		values[key] = secret.New(text)
	}
	return values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFailure also checks that the message shows no credential: all of them here have "canary" in them.
func wantFailure(t *testing.T, err error, reason v1alpha1.Reason, mentions ...string) (permanent bool) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %s mentioning %q", reason, mentions)
	}
	found, _ := failure.As(err)
	if found.Reason != reason || strings.Contains(found.Message, "canary") {
		t.Errorf("got %s: %s; want %s and no credential", found.Reason, found.Message, reason)
	}
	for _, text := range mentions {
		if !strings.Contains(found.Message, text) {
			t.Errorf("%q does not mention %q", found.Message, text)
		}
	}
	return found.Permanent
}

func readTree(t *testing.T, dir string) files {
	t.Helper()
	tree := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		tree[name] = string(content)
		return err
	}))
	return tree
}

// oddDir is a directory whose name needs quoting for the shell, git and ssh.
func oddDir(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), `it's 100%d "odd" $x`)
	must(t, os.Mkdir(dir, 0o700))
	return dir
}
