package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/variables"
)

// DraftOptions are what a directory cannot tell about its Workspace.
type DraftOptions struct {
	// Name defaults to the directory's.
	Name string
	// Inline embeds the module even if it is in a git repository.
	Inline bool
	// Base has the engine, the variable files and the environment.
	Base v1alpha1.Configuration
}

// Draft is a Workspace for a module, and what a person must know before applying it.
type Draft struct {
	Name   string
	Config v1alpha1.Configuration
	Notes  []string

	module *module.Config
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

// NewDraft drafts a Workspace for the module in dir. It copies no value of a secret variable.
func NewDraft(ctx context.Context, dir string, options DraftOptions) (*Draft, error) {
	if err := needDirectory(dir); err != nil {
		return nil, err
	}
	loaded, err := load(dir, options.Base)
	if err != nil {
		return nil, err
	}
	d := &Draft{Config: options.Base, module: loaded}
	dir = loaded.Directories()[0]
	d.Name = cmp.Or(options.Name, strings.Trim(notInNames.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-"))
	if len(validation.IsDNS1123Subdomain(d.Name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a Workspace: give --name one of lower-case letters, digits and hyphens", cmp.Or(d.Name, filepath.Base(dir)))
	}
	set, problems := variables.Survey(loaded.Root(), dir, v1alpha1.Target{Configuration: d.Config})
	if len(problems) > 0 {
		return nil, problems[0]
	}
	if options.Inline || !d.useGit(ctx, dir) {
		if err := d.embed(dir); err != nil {
			return nil, err
		}
	}
	if err := d.addVariables(ctx, dir, set); err != nil {
		return nil, err
	}
	return d, d.addState(dir)
}

func (d *Draft) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *Draft) addVariables(ctx context.Context, dir string, set []variables.Assignment) error {
	winners := map[string]variables.Assignment{}
	for _, assignment := range set {
		winners[assignment.Name] = assignment
	}
	fed := map[string]bool{}
	for _, source := range d.module.Trace(nil) {
		fed[source.Name] = len(source.Sinks) > 0
	}
	for _, call := range d.module.Unfollowed() {
		for _, source := range call.Sources {
			fed[source] = true
		}
	}
	declared := d.module.Root().Variables
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		local, isSet := winners[name]
		switch wanted := isSet || d.module.Required(name); {
		case declared[name].Ephemeral && (wanted || fed[inputs.Source(name)]):
			d.Config.EphemeralVars = append(d.Config.EphemeralVars, v1alpha1.EphemeralVar{Name: name, SecretKeyRef: d.key("Secret", name)})
		case !wanted, isSet && d.inOrigin(ctx, dir, local.Position.File):
		case holdsSecret(d.module, declared[name]):
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, ValueFrom: &v1alpha1.VarSource{SecretKeyRef: d.key("Secret", name)}})
		case isSet && local.Value.IsWhollyKnown():
			value, err := variables.JSON(local.Value)
			if err != nil {
				return fmt.Errorf("%s: %w", local.Position, err)
			}
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, Value: &apiextensionsv1.JSON{Raw: value}})
		default:
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, ValueFrom: &v1alpha1.VarSource{ConfigMapKeyRef: d.key("ConfigMap", name)}})
		}
	}
	d.Config.VarFiles = slices.DeleteFunc(slices.Clone(d.Config.VarFiles), func(file string) bool { return !d.inOrigin(ctx, dir, file) })
	return nil
}

func (d *Draft) key(kind, variable string) *v1alpha1.KeyReference {
	d.note("put the value of variable %q under key %q of %s %s", variable, variable, kind, d.Name)
	return &v1alpha1.KeyReference{Name: d.Name, Key: variable}
}

func (d *Draft) addState(dir string) error {
	backend, err := d.module.Root().Backend()
	if err != nil {
		return err
	}
	if backend.Type != "" && backend.Type != "local" && backend.Type != "inmem" {
		d.Config.State = &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}
		d.note("state stays in the %s backend of %s: put any -backend-config settings in state.fromModule.config", backend.Type, backend.Position)
		return nil
	}
	if _, err := os.Stat(filepath.Join(dir, "terraform.tfstate")); err == nil || backend.Type == "local" {
		// Otherwise the first run would start from empty state and make everything again.
		d.Config.Approval = v1alpha1.ApprovalManual
		d.note("the module has local state, which the Workspace cannot see, so approval is Manual: copy that state to S3 before you approve a plan")
	}
	d.note("state goes to the operator's default bucket: set state.s3 if it has none")
	return nil
}
