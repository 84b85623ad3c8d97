// Package variables turns a Workspace's inputs into the engine's variables, and refuses beforehand what
// the engine would ignore, override, store or alter in silence. No error holds a value or a part of one.
package variables

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
)

// The reasons of warnings. In each case the value is delivered as it is.
const (
	WarningTrailingNewline = "TrailingNewline"
	WarningByteOrderMark   = "ByteOrderMark"
)

// Prepared is what the engine is given.
type Prepared struct {
	// Env has TF_VAR_<name> for each ephemeral variable.
	Env map[string]secret.Value
	// Values are the ordinary variables, for a .tfvars.json file that is passed after VarFiles.
	// They can come from Secrets, so that file belongs in memory.
	Values map[string]json.RawMessage
	// Given is the value that wins for each ordinary variable that is set anywhere, files and the environment included.
	Given map[string]cty.Value
	// VarFiles exist and are inside the source. They are relative to the module's directory.
	VarFiles []string
	Warnings []v1alpha1.Warning
}

// Prepare checks the inputs against the root module in moduleDir, which is workingCopy or a directory
// under it, and encodes them. Tokens are the minted serviceAccountToken values, by variable name.
// A variable file's byte-order mark is removed in place.
func Prepare(
	root *module.Root, workingCopy, moduleDir string,
	config v1alpha1.Configuration, in *inputs.Snapshot, tokens map[string]secret.Value,
) (*Prepared, error) {
	if err := CheckEnvironment(config, in.Env); err != nil {
		return nil, err
	}
	if err := cmp.Or(misdeclared(root, config, in.Env)...); err != nil {
		return nil, err
	}
	p := &Prepared{Env: map[string]secret.Value{}, Values: map[string]json.RawMessage{}, Given: map[string]cty.Value{}, VarFiles: config.VarFiles}
	for name, value := range in.Env {
		if variable, sets := strings.CutPrefix(name, envPrefix); sets {
			p.Given[variable] = cty.StringVal(value.Text.Reveal())
		}
	}
	if err := checkFiles(workingCopy, moduleDir, config, p.Given); err != nil {
		return nil, err
	}
	for _, entry := range config.EphemeralVars {
		value, found := in.Ephemeral[entry.Name]
		if entry.ServiceAccountToken != nil {
			value.Text, found = tokens[entry.Name]
			value.Origin = "its serviceAccountToken"
		}
		if !found {
			return nil, fmt.Errorf("no value was read for the ephemeral variable %q", entry.Name)
		}
		if err := p.addEphemeral(root.Variables[entry.Name], value); err != nil {
			return nil, err
		}
	}
	for _, entry := range config.Vars {
		if err := p.addOrdinary(root.Variables[entry.Name], entry, in); err != nil {
			return nil, err
		}
	}
	return p, p.refuseUnset(root, config)
}

// refuseUnset speaks before the engine, which would advise -var.
func (p *Prepared) refuseUnset(root *module.Root, config v1alpha1.Configuration) error {
	for _, name := range slices.Sorted(maps.Keys(root.Variables)) {
		_, given := p.Given[name]
		supplies := func(entry v1alpha1.EphemeralVar) bool { return entry.Name == name || entry.VersionVariable == name }
		// The runner's image may set one too.
		if _, inImage := os.LookupEnv(envPrefix + name); given || inImage || !root.Required(name) || slices.ContainsFunc(config.EphemeralVars, supplies) {
			continue
		}
		variable, fix := root.Variables[name], "Add it to vars, or list a file that sets it in varFiles"
		if variable.Ephemeral {
			fix = "Put its value in a Secret, and add an entry for it to ephemeralVars"
		}
		return failure.Permanent(v1alpha1.ReasonVariableNotSet, "variable %q (%s) has no default, and nothing sets it. %s", name, variable.Position, fix)
	}
	return nil
}

// RefuseEmpty refuses an empty value for a variable that feeds the sink. A whole Secret is empty if all its keys are.
func RefuseEmpty(name string, value inputs.Value, sink string) error {
	filled := func(v secret.Value) bool { return !v.Empty() }
	if filled(value.Text) || slices.ContainsFunc(slices.Collect(maps.Values(value.Map)), filled) {
		return nil
	}
	return failure.Permanent(v1alpha1.ReasonValueInvalid,
		"the value of variable %q, from %s, is empty, and it feeds %s: a provider may take that as unset "+
			"and keep the old value. Put a value in the Secret", name, value.Origin, sink)
}

func (p *Prepared) addEphemeral(variable module.Variable, input inputs.Value) error {
	value, err := decode(variable, input)
	if err != nil {
		return invalidValue(variable, input.Origin, err)
	}
	text := input.Text.Reveal()
	if parsedAsHCL(variable) {
		text = encodeHCL(value)
	}
	if !fitsEnvironment(envPrefix+variable.Name, text) {
		return invalidValue(variable, input.Origin, errTooLong)
	}
	p.Env[envPrefix+variable.Name] = secret.New(text)
	p.warn(variable, input)
	return nil
}

func (p *Prepared) addOrdinary(variable module.Variable, entry v1alpha1.Var, in *inputs.Snapshot) error {
	input, found := in.Vars[entry.Name]
	if entry.ValueFrom == nil {
		input = literal(entry)
	} else if !found {
		return fmt.Errorf("no value was read for the variable %q", entry.Name)
	}
	value, err := decode(variable, input)
	if err != nil {
		return invalidValue(variable, input.Origin, err)
	}
	if input.Secret {
		p.warn(variable, input)
	}
	p.Given[entry.Name] = value
	p.Values[entry.Name], err = JSON(value)
	return err
}

// literal is a vars entry's own value.
func literal(entry v1alpha1.Var) inputs.Value {
	text := "null"
	if entry.Value != nil && len(entry.Value.Raw) > 0 {
		text = string(entry.Value.Raw)
	}
	return inputs.Value{Text: secret.New(text), JSON: true, Origin: "spec.vars"}
}

// warn points out the invisible bytes that echo and editors add to a secret.
func (p *Prepared) warn(variable module.Variable, input inputs.Value) {
	check := func(origin string, value secret.Value) {
		add := func(reason, flaw string) {
			p.Warnings = append(p.Warnings, v1alpha1.Warning{Reason: reason, Message: fmt.Sprintf(
				"the value of variable %q, from %s, %s, which is delivered with it. If that is a mistake, store the value without it",
				variable.Name, origin, flaw)})
		}
		if strings.HasSuffix(value.Reveal(), "\n") {
			add(WarningTrailingNewline, "ends with a newline")
		}
		if strings.HasPrefix(value.Reveal(), byteOrderMark) {
			add(WarningByteOrderMark, "starts with a byte-order mark")
		}
	}
	if !takesJSON(variable) {
		check(input.Origin, input.Text)
	}
	for _, key := range slices.Sorted(maps.Keys(input.Map)) {
		check(fmt.Sprintf("key %q of %s", key, input.Origin), input.Map[key])
	}
}

func invalidValue(variable module.Variable, origin string, problem error) error {
	return failure.Permanent(v1alpha1.ReasonValueInvalid,
		"the value of variable %q (%s), from %s, is refused: %v", variable.Name, variable.Position, origin, problem)
}
