// Package source puts a Workspace's module in a directory, keeps it from reaching
// outside that directory, and looks up Git refs and OCI tags.
package source

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const (
	maxNameBytes = 255
	maxPathBytes = 1024
)

// WriteInline writes files, keyed by relative path, into dir, which it creates if
// need be. It writes nothing if any path is refused.
func WriteInline(dir string, files map[string]string) error {
	names, err := inlineNames(files)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, key := range names {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(files[key]), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// inlineNames maps the clean path of each file to its key in files.
func inlineNames(files map[string]string) (map[string]string, error) {
	keys := slices.Sorted(maps.Keys(files))
	names := map[string]string{}
	for _, key := range keys {
		if problem := inlineProblem(key); problem != "" {
			return nil, invalid("source.inline: the path %q %s", key, problem)
		}
		name := path.Clean(key)
		if other, taken := names[name]; taken {
			return nil, invalid("source.inline: %q and %q are the same file; remove one", other, key)
		}
		names[name] = key
	}
	for _, key := range keys {
		for parent := path.Dir(key); parent != "."; parent = path.Dir(parent) {
			if other, taken := names[parent]; taken {
				return nil, invalid("source.inline: %q is a file, but %q needs it to be a directory; rename one", other, key)
			}
		}
	}
	return names, nil
}

func inlineProblem(key string) string {
	steps := strings.Split(key, "/")
	switch last := steps[len(steps)-1]; {
	case path.IsAbs(key) || slices.Contains(steps, ".."):
		return `may leave the module; use a relative path without "..", such as modules/db/main.tf`
	case last == "" || last == ".":
		return "names no file; end it with a file name, such as main.tf"
	case strings.ContainsFunc(key, unicode.IsControl):
		return "has a control character; remove it"
	case len(key) > maxPathBytes:
		return fmt.Sprintf("is longer than %d bytes; shorten it", maxPathBytes)
	}
	for _, step := range steps {
		if strings.EqualFold(step, ".git") || strings.EqualFold(step, ".terraform") {
			return fmt.Sprintf("uses the reserved name %s; rename it", step)
		}
		if len(step) > maxNameBytes {
			return fmt.Sprintf("has a part longer than %d bytes; shorten it", maxNameBytes)
		}
	}
	return ""
}

// invalid is a failure that lasts until the spec, its Secret or the commit changes.
func invalid(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonSourceInvalid, format, args...)
}
