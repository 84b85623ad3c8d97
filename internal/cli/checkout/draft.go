package checkout

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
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
	// BackendConfig completes the module's backend, as the engine's -backend-config does.
	BackendConfig []string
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
	d.noteUnusedFiles(dir, options.Base.VarFiles)
	return d, d.addState(dir, options.BackendConfig)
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
		switch wanted := isSet || d.module.Root().Required(name); {
		case declared[name].Ephemeral && (wanted || fed[inputs.Source(name)]):
			d.Config.EphemeralVars = append(d.Config.EphemeralVars, v1alpha1.EphemeralVar{Name: name, SecretKeyRef: d.secretKey(name, fed[inputs.Source(name)])})
		case !wanted, isSet && d.inOrigin(ctx, dir, local.Position.File):
		case holdsSecret(d.module, declared[name]):
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, ValueFrom: &v1alpha1.VarSource{SecretKeyRef: d.secretKey(name, false)}})
		case isSet && local.Value.IsWhollyKnown():
			value, err := variables.JSON(local.Value)
			if err != nil {
				return fmt.Errorf("%s: %w", local.Position, err)
			}
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, Value: &apiextensionsv1.JSON{Raw: value}})
		default:
			d.Config.Vars = append(d.Config.Vars, v1alpha1.Var{Name: name, ValueFrom: &v1alpha1.VarSource{ConfigMapKeyRef: d.key("ConfigMap", d.Name, name)}})
		}
	}
	d.Config.VarFiles = slices.DeleteFunc(slices.Clone(d.Config.VarFiles), func(file string) bool { return !d.inOrigin(ctx, dir, file) })
	return nil
}

var privileged = regexp.MustCompile(`(?i)admin|master|root|superuser`)

// secretKey keeps what only the module needs, such as an administrator's password, out of the Secret that an application may be given.
func (d *Draft) secretKey(variable string, delivered bool) *v1alpha1.KeyReference {
	if !delivered || privileged.MatchString(variable) {
		return d.key("Secret", d.Name+"-admin", variable)
	}
	return d.key("Secret", d.Name, variable)
}

func (d *Draft) key(kind, holder, variable string) *v1alpha1.KeyReference {
	d.note("put the value of variable %q under key %q of %s %s", variable, variable, kind, holder)
	return &v1alpha1.KeyReference{Name: holder, Key: variable}
}

// noteUnusedFiles names the variable files, in the module's directory or just below, that the engine reads only when told to.
func (d *Draft) noteUnusedFiles(dir string, given []string) {
	for _, pattern := range []string{"*.tfvars", "*.tfvars.json", "*/*.tfvars", "*/*.tfvars.json"} {
		files, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are sound.
		for _, file := range files {
			stem := strings.TrimSuffix(file, ".json")
			automatic := path.Dir(file) == "." && (stem == "terraform.tfvars" || strings.HasSuffix(stem, ".auto.tfvars"))
			if !automatic && !slices.ContainsFunc(given, func(used string) bool { return filepath.Clean(used) == file || used == filepath.Join(dir, file) }) {
				d.note("%s is left out: if you apply with it, add --var-file %[1]s", file)
			}
		}
	}
}
