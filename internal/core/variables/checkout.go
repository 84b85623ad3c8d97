package variables

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/module/exported"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Assignment is one place that sets a variable.
type Assignment struct {
	Name string
	// Value is unknown if only the cluster has it.
	Value cty.Value
	// Position is zero if the Workspace sets the variable.
	Position module.Position
	// Automatic is true in a file that the engine loads unasked.
	Automatic bool
	// Secret is true if the value comes from a Secret.
	Secret bool
}

// Survey is Prepare for a person's directory: it reads no Secret, changes no file, and goes on after a problem.
// Of the assignments to one variable, the last wins.
func Survey(root *module.Root, moduleDir string, target v1alpha1.Target) (set []Assignment, problems []error) {
	config, env := target.Configuration, map[string]inputs.Value{}
	for _, entry := range config.Env {
		fromSecret := entry.ValueFrom != nil && entry.ValueFrom.SecretKeyRef != nil
		env[entry.Name] = inputs.Value{Text: secret.New(entry.Value), Origin: "spec.env", Secret: fromSecret}
		if name, sets := strings.CutPrefix(entry.Name, envPrefix); sets {
			set = append(set, Assignment{Name: name, Value: environmentValue(root.Variables[name], entry), Secret: fromSecret})
		}
		if problem := environmentProblem(config, entry.Name, env[entry.Name]); problem != "" {
			problems = append(problems, refuseEnvironment(entry.Name, env[entry.Name], problem))
		}
	}
	problems = append(problems, misdeclared(root, config, env)...)
	inFiles, unread := readFiles(moduleDir, config.VarFiles, func(name string) ([]byte, error) { return readCheckedOut(moduleDir, name) })
	set, problems = append(set, inFiles...), append(problems, unread...)
	for _, entry := range config.Vars {
		assignment, err := surveyVar(root.Variables, entry, target.Values)
		set, problems = append(set, assignment), append(problems, err)
	}
	return set, slices.DeleteFunc(problems, func(err error) bool { return err == nil })
}

func environmentValue(variable module.Variable, entry v1alpha1.EnvVar) cty.Value {
	if entry.ValueFrom != nil {
		return cty.DynamicVal
	}
	if !parsedAsHCL(variable) {
		return cty.StringVal(entry.Value)
	}
	if set, err := assignments("env.tfvars", []byte("value = ("+entry.Value+"\n)")); err == nil {
		return set["value"].Value
	}
	return cty.DynamicVal
}

// ReadSettings reads a person's file that is written as a variable file is, such as one for -backend-config.
func ReadSettings(moduleDir, name string) (map[string]cty.Value, error) {
	content, unread := readCheckedOut(moduleDir, name)
	set, err := assignments(name, content)
	values := map[string]cty.Value{}
	for key, assignment := range set {
		values[key] = assignment.Value
	}
	return values, cmp.Or(unread, err)
}

// readCheckedOut takes a file that export wrote to be empty.
func readCheckedOut(moduleDir, name string) ([]byte, error) {
	path := name
	if !filepath.IsAbs(name) {
		path = moduleDir + "/" + name
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, failure.Permanent(v1alpha1.ReasonSourceInvalid,
			"the variable file %q cannot be read: %v. Its path is relative to the module's directory", name, errors.Unwrap(err))
	}
	if exported.Is(content) {
		return nil, nil
	}
	return bytes.TrimPrefix(content, []byte(byteOrderMark)), nil
}

func surveyVar(declared map[string]module.Variable, entry v1alpha1.Var, pinned map[string]string) (Assignment, error) {
	assignment := Assignment{Name: entry.Name, Value: cty.DynamicVal, Secret: entry.ValueFrom != nil && entry.ValueFrom.SecretKeyRef != nil}
	variable, isDeclared := declared[entry.Name]
	text, isPinned := pinned[entry.Name]
	if !isDeclared || assignment.Secret || entry.ValueFrom != nil && !isPinned {
		return assignment, nil
	}
	input := literal(entry)
	if entry.ValueFrom != nil {
		input = inputs.Value{Text: secret.New(text), JSON: entry.ValueFrom.WorkspaceOutput != nil}
	}
	value, err := decode(variable, input)
	if err != nil {
		return assignment, invalidValue(variable, "spec.vars", err)
	}
	assignment.Value = value
	return assignment, nil
}
