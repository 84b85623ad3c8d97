package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/silken-operator/silken/internal/core/module/exported"
)

// write replaces the files of an earlier export with this one's.
func (e *export) write() error {
	owner := e.workspace.Namespace + "/" + e.workspace.Name
	earlier, err := e.earlierFiles(owner)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(e.files))
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !slices.Contains(earlier, path) {
			return fmt.Errorf("%s exists, and no export wrote it: rename it, and export again", path)
		}
	}
	e.Files = []string{}
	for _, path := range paths {
		if err := replace(path, exported.Mark(path, owner, e.files[path])); err != nil {
			return err
		}
		e.Files = append(e.Files, relative(e.root, path))
	}
	for _, path := range earlier {
		if e.files[path] == nil {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	e.warnOfPlaces(paths)
	return nil
}

// earlierFiles refuses one that it would be a loss to replace.
func (e *export) earlierFiles(owner string) (paths []string, err error) {
	for _, dir := range e.module.Directories() {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.Type().IsRegular() || !isExportName(entry.Name()) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			switch workspace, edited := exported.Read(text); {
			case workspace == "":
			case workspace != owner:
				return nil, fmt.Errorf("%s was exported for Workspace %s: delete that export's files, or use another checkout", path, workspace)
			case edited:
				return nil, fmt.Errorf("%s has been edited since it was exported: move your edits to another file, delete it, and export again", path)
			default:
				paths = append(paths, path)
			}
		}
	}
	return paths, nil
}

// isExportName spares a person's copy of an exported file, such as an editor's backup.
func isExportName(name string) bool {
	return strings.Contains(name, "silken") && slices.Contains([]string{".tf", ".json", ".tfvars", ".tfbackend"}, filepath.Ext(name))
}

// replace leaves the old file or the new one, since the next export would take half of one for a person's edit.
func replace(path string, text []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".silken-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(text)
	if err := cmp.Or(err, temporary.Chmod(0o644), temporary.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(temporary.Name(), path)
}

func (e *export) warnOfPlaces(paths []string) {
	for _, dir := range e.module.Directories()[1:] {
		switch {
		case !slices.ContainsFunc(paths, func(path string) bool { return filepath.Dir(path) == dir }):
		case within(dataDirectory(e.root), dir):
			e.warn("%s is an installed module: export again if the engine downloads it anew", relative(e.root, dir))
		case !within(e.root, dir):
			e.warn("%s has this Workspace's versions: plan no other root module that calls it from this checkout", relative(e.root, dir))
		}
	}
}
