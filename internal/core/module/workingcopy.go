package module

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// Restore puts back the files and links that AssertUnset changed, and removes those they added.
func (c *Config) Restore() error {
	for len(c.undo) > 0 {
		last := len(c.undo) - 1
		if err := c.undo[last](); err != nil {
			return fmt.Errorf("restoring the working copy: %w", err)
		}
		c.undo = c.undo[:last]
	}
	return nil
}

// write makes the working copy the original but for files.
func (c *Config) write(files map[string]content) error {
	if err := c.Restore(); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		next := files[path]
		undo, mode := func() error { return remove(path) }, fs.FileMode(0o644)
		if next.original != nil {
			undo, mode = next.original.restore, next.original.mode
		}
		c.undo = append(c.undo, undo)
		if err := replace(path, next.data, mode); err != nil {
			return fmt.Errorf("bumping versions in the working copy: %w", err)
		}
	}
	return nil
}

func (f *file) restore() error {
	if f.link == "" {
		return replace(f.path, f.original, f.mode)
	}
	if err := remove(f.path); err != nil {
		return err
	}
	return os.Symlink(f.link, f.path)
}

// replace makes a new file, so that it writes through no link, symbolic or hard.
func replace(path string, data []byte, mode fs.FileMode) error {
	if err := remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
