package variables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
)

// misdeclared makes sure that each variable is set in one way, and one that suits its declaration. A check that succeeds leaves a nil.
func misdeclared(root *module.Root, config v1alpha1.Configuration, env map[string]inputs.Value) (problems []error) {
	for i, entry := range config.EphemeralVars {
		problems = append(problems, checkEphemeral(root, config, entry))
		if entry.VersionVariable != "" {
			problems = append(problems, checkVersion(root, config, entry, config.EphemeralVars[:i]))
		}
	}
	for _, entry := range config.Vars {
		variable, err := declared(root, "vars", entry.Name)
		if variable.Ephemeral && (entry.ValueFrom != nil || literal(entry).Text.Reveal() != "null") {
			err = failure.Permanent(v1alpha1.ReasonValueInvalid, "vars sets %q, but %s", entry.Name, neverDelivered(variable))
		}
		problems = append(problems, err)
	}
	for _, name := range slices.Sorted(maps.Keys(root.Variables)) {
		if value, set := env[envPrefix+name]; set && root.Variables[name].Ephemeral {
			problems = append(problems, refuseEnvironment(envPrefix+name, value, neverDelivered(root.Variables[name])))
		}
	}
	return problems
}

func neverDelivered(variable module.Variable) string {
	return fmt.Sprintf("%s declares that variable ephemeral, so a changed value would never reach its write-only attributes. "+
		"Put the value in a Secret and name it in ephemeralVars", variable.Position)
}

func checkEphemeral(root *module.Root, config v1alpha1.Configuration, entry v1alpha1.EphemeralVar) error {
	variable, err := declared(root, "ephemeralVars", entry.Name)
	switch {
	case err != nil:
		return err
	case !variable.Ephemeral:
		return failure.Permanent(v1alpha1.ReasonVariableNotEphemeral,
			"ephemeralVars sets variable %q (%s), which is not ephemeral, so its value would be stored in the plan and could reach state. "+
				"Add `ephemeral = true` to it; `sensitive = true` only hides a value on screen", entry.Name, variable.Position)
	case inVars(config, entry.Name):
		return failure.Permanent(v1alpha1.ReasonVariableOverridden,
			"vars sets variable %q (%s), which would override its value from ephemeralVars. Remove it from vars",
			entry.Name, variable.Position)
	}
	return nil
}

func checkVersion(root *module.Root, config v1alpha1.Configuration, entry v1alpha1.EphemeralVar, earlier []v1alpha1.EphemeralVar) error {
	variable, err := declared(root, fmt.Sprintf("the versionVariable of %q", entry.Name), entry.VersionVariable)
	if err != nil {
		return err
	}
	refuse := func(reason v1alpha1.Reason, problem string) error {
		return failure.Permanent(reason, "variable %q (%s), the versionVariable of %q, %s",
			variable.Name, variable.Position, entry.Name, problem)
	}
	rival := slices.IndexFunc(earlier, func(other v1alpha1.EphemeralVar) bool { return other.VersionVariable == variable.Name })
	switch {
	case variable.Ephemeral:
		return refuse(v1alpha1.ReasonConfigurationInvalid, "is ephemeral, but state has to keep a version. Remove `ephemeral = true` from it")
	case checkType(variable, cty.NumberIntVal(1)) != nil:
		return refuse(v1alpha1.ReasonConfigurationInvalid, "cannot hold a number. Declare it with `type = number`")
	case rival >= 0:
		return refuse(v1alpha1.ReasonVariableOverridden, fmt.Sprintf("is also that of %q. Give each its own", earlier[rival].Name))
	case inVars(config, variable.Name):
		return refuse(v1alpha1.ReasonVariableOverridden, "is also set in vars. Remove it from vars")
	}
	return nil
}

func inVars(config v1alpha1.Configuration, name string) bool {
	return slices.ContainsFunc(config.Vars, func(entry v1alpha1.Var) bool { return entry.Name == name })
}

func declared(root *module.Root, field, name string) (module.Variable, error) {
	variable, found := root.Variables[name]
	if found {
		return variable, nil
	}
	fix := "Declare it there, or correct the name"
	if near, found := nearest(root, name); found {
		fix = fmt.Sprintf("Did you mean %q (%s)?", near.Name, near.Position)
	}
	return variable, failure.Permanent(v1alpha1.ReasonVariableUndeclared,
		"%s names variable %q, which the root module does not declare. %s", field, name, fix)
}

func nearest(root *module.Root, name string) (near module.Variable, found bool) {
	limit := max(2, len(name)/3)
	for _, candidate := range slices.Sorted(maps.Keys(root.Variables)) {
		if distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); distance <= limit {
			near, found, limit = root.Variables[candidate], true, distance-1
		}
	}
	return near, found
}

const (
	envPrefix = "TF_VAR_"
	// maxEntry is Linux's limit on NAME=value with its closing NUL.
	maxEntry = 128 << 10
)

// reserved are the names that would defeat a guarantee, and how. A final * stands for any ending.
var reserved = []struct{ name, harm string }{
	{"TF_CLI_ARGS*", "it changes what the engine plans, applies and locks"},
	{"TF_LOG*", "debug logs hold secrets, and can be sent to a file"},
	{"TF_ACC_LOG_PATH", "it sends providers' debug logs, which hold secrets, to a file"},
	{"TF_TEMP_LOG_PATH", "it sends debug logs, which hold secrets, to a file"},
	{"OTEL_TRACES_EXPORTER", "traces carry the engine's errors away unredacted"},
	{"GOTRACEBACK", "a crash could dump memory, secrets included, to the node's disk"},
	{"TF_DATA_DIR", "it moves the engine's modules and backend settings"},
	{"TF_WORKSPACE", "it moves the state; spec.state says where that is"},
	{"TF_ENCRYPTION", "it changes how state is encrypted; spec.state.encryption does that"},
	{"TF_STATE_PERSIST_INTERVAL", "it delays the saving of state during an apply"},
	{"TF_REATTACH_PROVIDERS", "it hands values to a process that the run did not start"},
	{"TMPDIR", "temporary files must stay in memory"},
	{"HOME", "the credentials that tools cache there must stay in memory"},
}

// CheckEnvironment refuses what env and envFrom must not set. It needs no module.
func CheckEnvironment(config v1alpha1.Configuration, env map[string]inputs.Value) error {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if problem := environmentProblem(config, name, env[name]); problem != "" {
			return refuseEnvironment(name, env[name], problem)
		}
	}
	return nil
}

func refuseEnvironment(name string, value inputs.Value, problem string) error {
	return failure.Permanent(v1alpha1.ReasonEnvironmentRefused,
		"the environment variable %s, from %s, is refused: %s", name, value.Origin, problem)
}

func environmentProblem(config v1alpha1.Configuration, name string, value inputs.Value) string {
	for _, rule := range reserved {
		if stem, open := strings.CutSuffix(rule.name, "*"); name == stem || open && strings.HasPrefix(name, stem) {
			return rule.harm + ". Remove it"
		}
	}
	text := value.Text.Reveal()
	switch {
	case name == "GODEBUG" && strings.Contains(text, "http2debug"):
		return "http2debug logs requests, secrets included. Remove that setting"
	case strings.ContainsRune(text, 0):
		return "it holds a NUL byte, which no environment can carry. Store it encoded, as base64 for example"
	case !fitsEnvironment(name, text):
		return "it is over the 128 KiB that an environment variable can hold. Shorten it or leave it out"
	case strings.HasPrefix(name, envPrefix):
		return variableProblem(config, strings.TrimPrefix(name, envPrefix), value)
	}
	return ""
}

func variableProblem(config v1alpha1.Configuration, name string, value inputs.Value) string {
	for _, entry := range config.EphemeralVars {
		if entry.Name == name {
			return "ephemeralVars sets the same variable. Remove it from the environment"
		}
		if entry.VersionVariable != "" && entry.VersionVariable == name {
			return "Silken sets that variable, as the versionVariable of " + entry.Name + ". Remove it from the environment"
		}
	}
	if value.Secret {
		return "a secret passed this way is either stored in state or never delivered when it changes. " +
			"Move it to ephemeralVars, or to vars if it may be stored"
	}
	return ""
}

func fitsEnvironment(name, text string) bool { return len(name)+len("=")+len(text) < maxEntry }
