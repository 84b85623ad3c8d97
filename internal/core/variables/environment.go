package variables

import (
	"maps"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
)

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
