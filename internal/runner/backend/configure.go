package backend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/stateconfig"
)

const (
	overrideSuffix = module.BackendOverrideSuffix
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

// LocalOperations keeps the remote and cloud backends from running a plan on their own servers,
// which would be sent the ephemeral values.
const LocalOperations = "TF_FORCE_LOCAL_BACKEND=1"

// FromModule checks the type of a module's own backend, declared at position, and returns the arguments
// that give init the rest of its settings. They are in a file in scratch, and so on no command line.
func FromModule(spec v1alpha1.ModuleState, kind, position, scratch string) (initArgs []string, err error) {
	switch {
	case kind == "":
		return nil, invalid("state.fromModule is set and the module declares no backend, so its state would vanish with the pod: " +
			"add a remote backend block, or use state.s3")
	case kind == "local" || kind == "inmem":
		return nil, invalid("%s: the state of backend %q would vanish with the pod: declare a remote backend, or use state.s3", position, kind)
	case len(spec.Config) == 0:
		return nil, nil
	case kind == "cloud":
		return nil, invalid("%s: a cloud block takes no state.fromModule.config: set its TF_CLOUD_* variables in env", position)
	}
	text, err := stateconfig.FromModule(spec)
	if err != nil {
		return nil, invalid("%v", err)
	}
	path := filepath.Join(scratch, "silken.tfbackend")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, fmt.Errorf("writing the backend's configuration: %w", err)
	}
	return []string{"-backend-config=" + path}, nil
}

func invalid(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonStateInvalid, format, args...)
}
