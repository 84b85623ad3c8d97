package checkout

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// tree is files by path.
type tree map[string]string

func (files tree) in(t *testing.T, dir string) string {
	t.Helper()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func read(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configuration(t *testing.T, text string) (config v1alpha1.Configuration) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &config))
	return config
}

// lines lets HCL be written with semicolons for line breaks.
func lines(text string) string { return strings.ReplaceAll(text, ";", "\n") + "\n" }

const password = "variable \"password\" { ephemeral = true }\n"

func resource(arguments string) string { return lines(`resource "t" "r" {;` + arguments + `;}`) }
