package variables

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
)

// readFiles lists what the variable files set, in the order that the engine reads them. Each of them beats TF_VAR_*.
// A file that can be read leaves a nil among the problems.
func readFiles(moduleDir string, listed []string, read func(name string) ([]byte, error)) (all []Assignment, problems []error) {
	automatic, err := automaticFiles(moduleDir)
	problems = append(problems, err)
	for i, name := range slices.Concat(automatic, listed) {
		content, unread := read(name)
		set, err := assignments(name, content)
		problems = append(problems, cmp.Or(unread, err))
		for _, variable := range slices.Sorted(maps.Keys(set)) {
			assignment := set[variable]
			assignment.Automatic = i < len(automatic)
			all = append(all, assignment)
		}
	}
	return all, problems
}

// Overridden refuses each value that a file gives to a variable that comes from ephemeralVars.
func Overridden(set []Assignment, ephemeral func(variable string) bool) (problems []error) {
	for _, assignment := range set {
		if assignment.Position.File != "" && ephemeral(assignment.Name) {
			problems = append(problems, failure.Permanent(v1alpha1.ReasonVariableOverridden,
				"%s sets variable %q, which would override its value from ephemeralVars. Remove it from that file", assignment.Position, assignment.Name))
		}
	}
	return problems
}

// checkFiles reads a working copy's variable files, and puts what they set in values.
func checkFiles(workingCopy, moduleDir string, config v1alpha1.Configuration, values map[string]cty.Value) error {
	within, err := filepath.Rel(workingCopy, moduleDir)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(workingCopy)
	if err != nil {
		return err
	}
	defer root.Close()
	set, problems := readFiles(moduleDir, config.VarFiles, func(name string) ([]byte, error) { return readFile(root, within, name) })
	for _, assignment := range set {
		if _, set := values[assignment.Name]; assignment.Value.IsKnown() || !set {
			values[assignment.Name] = assignment.Value
		}
	}
	return cmp.Or(append(problems, Overridden(set, func(variable string) bool {
		return slices.ContainsFunc(config.EphemeralVars, func(entry v1alpha1.EphemeralVar) bool { return entry.Name == variable })
	})...)...)
}

// automaticFiles lists the variable files that the engine loads unasked, in its order.
func automaticFiles(moduleDir string) ([]string, error) {
	entries, err := os.ReadDir(moduleDir)
	var first, names []string
	for _, entry := range entries {
		stem := strings.TrimSuffix(entry.Name(), ".json")
		if stem == "terraform.tfvars" {
			// The engine passes over this one if it is a link to nothing, as to a file that git ignores.
			if _, err := os.Stat(filepath.Join(moduleDir, entry.Name())); errors.Is(err, fs.ErrNotExist) {
				continue
			}
			first = append(first, entry.Name())
		} else if strings.HasSuffix(stem, ".auto.tfvars") {
			names = append(names, entry.Name())
		}
	}
	return append(first, names...), err
}

func readFile(root *os.Root, within, name string) ([]byte, error) {
	// Not filepath.Join: after a symbolic link, ".." does not undo the step before it.
	path := within + "/" + name
	content, err := root.ReadFile(path)
	switch {
	case filepath.IsAbs(name):
		return nil, failure.Permanent(v1alpha1.ReasonSourceInvalid,
			"the variable file %q has an absolute path. Give one relative to source.path", name)
	case errors.Is(err, fs.ErrNotExist):
		return nil, failure.Permanent(v1alpha1.ReasonSourceInvalid,
			"the variable file %q does not exist. Add it to the source, or correct its path, which is relative to source.path", name)
	case err != nil:
		return nil, failure.Permanent(v1alpha1.ReasonSourceInvalid,
			"the variable file %q cannot be read: %v. It must be a file inside the source", name, errors.Unwrap(err))
	}
	content, marked := bytes.CutPrefix(content, []byte(byteOrderMark))
	if marked {
		// The engine rejects JSON that starts with one.
		err = root.WriteFile(path, content, 0o600)
	}
	return content, err
}

// assignments parses a variable file in the syntax that the engine picks for it. A value that is no constant is unknown.
func assignments(name string, content []byte) (map[string]Assignment, error) {
	if content == nil {
		return nil, nil
	}
	var file *hcl.File
	var problems hcl.Diagnostics
	if strings.HasSuffix(name, ".json") || !strings.HasSuffix(name, ".tfvars") && bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		file, problems = hcljson.Parse(content, name)
	} else {
		file, problems = hclsyntax.ParseConfig(content, name, hcl.InitialPos)
	}
	var attributes hcl.Attributes
	if !problems.HasErrors() {
		attributes, problems = file.Body.JustAttributes()
	}
	if problems.HasErrors() {
		at := cmp.Or(problems[0].Subject, &hcl.Range{Start: hcl.InitialPos})
		// The detail of a diagnostic can quote the file, and variable files do hold secrets.
		return nil, failure.Permanent(v1alpha1.ReasonConfigurationInvalid,
			"%s:%d is not valid in a variable file: %s. Correct it", name, at.Start.Line, problems[0].Summary)
	}
	set := map[string]Assignment{}
	for variable, attribute := range attributes {
		value, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			value = cty.DynamicVal
		}
		set[variable] = Assignment{Name: variable, Value: value, Position: module.Position{File: name, Line: attribute.NameRange.Start.Line}}
	}
	return set, nil
}
