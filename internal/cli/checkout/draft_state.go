package checkout

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/variables"
)

// addState gates a module that may have been applied before, since a first run that missed its state would make everything again.
func (d *Draft) addState(dir string, backendConfig []string) error {
	backend, err := d.module.Root().Backend()
	switch {
	case err != nil:
		return err
	case backend.Remote():
		d.Config.State, d.Config.Approval = &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}, v1alpha1.ApprovalManual
		d.note("state stays in the %s backend of %s, and approval is Manual: a first plan that creates what exists has missed that state, so check --backend-config", backend.Type, backend.Position)
		return d.addBackendConfig(dir, backendConfig)
	case len(backendConfig) > 0:
		return errors.New("the module has no remote backend for --backend-config to complete: leave that out, and set state.s3")
	}
	if _, err := os.Stat(filepath.Join(dir, "terraform.tfstate")); err == nil || backend.Type == "local" {
		d.Config.Approval = v1alpha1.ApprovalManual
		d.note("the module has local state, which the Workspace cannot see, so approval is Manual: copy that state to S3 before you approve a plan")
	}
	d.note("state goes to the operator's default bucket: set state.s3 if it has none")
	return nil
}

var backendCredential = regexp.MustCompile(`(?i)(access|customer|encryption|client|private)_key|^(credentials|conn_str|http_auth)$`)

func (d *Draft) addBackendConfig(dir string, given []string) error {
	settings := map[string]cty.Value{}
	for _, argument := range given {
		if name, value, isPair := strings.Cut(argument, "="); isPair {
			settings[strings.TrimSpace(name)] = cty.StringVal(value)
			continue
		}
		inFile, err := variables.ReadSettings(dir, argument)
		if err != nil {
			return fmt.Errorf("--backend-config: %w", err)
		}
		maps.Copy(settings, inFile)
	}
	config := map[string]apiextensionsv1.JSON{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if secretName.MatchString(name) || backendCredential.MatchString(name) {
			d.note("the backend's %s is left out, since a manifest is no place for it: give it through the backend's environment variable, with --env-from", name)
			continue
		}
		if !settings[name].IsWhollyKnown() {
			return fmt.Errorf("--backend-config: %s is not a plain value: write it out", name)
		}
		raw, err := variables.JSON(settings[name])
		if err != nil {
			return fmt.Errorf("--backend-config: %s: %w", name, err)
		}
		config[name] = apiextensionsv1.JSON{Raw: raw}
		d.Config.State.FromModule.Config = config
	}
	return nil
}
