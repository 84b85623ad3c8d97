package backend

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	overrideSuffix = "_silken_backend_override.tf"
	overrideHeader = "# Written by Silken from spec.state.\n"
)

// writeOverride adds an override file that the engine reads last.
func (b *Backend) writeOverride(moduleDir string) error {
	entries, err := os.ReadDir(moduleDir)
	if err != nil {
		return err
	}
	// The engine reads override files in the order of their names. A name that extends the last
	// one comes after it, and so cannot be that of a file, a link or a .tofu twin in the module.
	stem := "zz"
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), overrideSuffix) && isOurs(filepath.Join(moduleDir, entry.Name()), entry) {
			if err := os.Remove(filepath.Join(moduleDir, entry.Name())); err != nil {
				return err
			}
		} else {
			stem = max(stem, entry.Name())
		}
	}
	return os.WriteFile(filepath.Join(moduleDir, stem+overrideSuffix), append([]byte(overrideHeader), b.config().Override(b.settings.Terraform)...), 0o600)
}

// isOurs recognizes the file of an earlier Prepare in the same directory.
func isOurs(path string, entry os.DirEntry) bool {
	if !entry.Type().IsRegular() {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && strings.HasPrefix(string(text), overrideHeader)
}
