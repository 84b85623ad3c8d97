package backend

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/stateconfig"
)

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
