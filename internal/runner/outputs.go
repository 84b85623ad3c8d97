package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/state"
)

// handOverOutputs fills the Run's own Secret, from which the controller moves the outputs to the user's.
// RBAC cannot limit a create by name or type, so a runner is never allowed to make a Secret itself.
func handOverOutputs(ctx context.Context, report *reporter, current *state.State, to *v1alpha1.OutputSecret) error {
	// The minted ones go first, so that nothing wrong with the others holds up a rotation.
	if err := handOverMinted(ctx, report, current); err != nil {
		return err
	}
	shared, err := json.Marshal(sharedOutputs(current, report.spec.MintedOutputs, report.Redact))
	if err == nil {
		err = report.attach(ctx, v1alpha1.ReportOutputs, string(shared))
	}
	if err == nil && to != nil {
		var data map[string][]byte
		if data, err = outputData(current, to.Keys); err == nil {
			err = report.FillSecret(ctx, names.Runner(report.run), data)
		}
	}
	report.OutputsReady = err == nil
	return err
}

// handOverMinted fills the Secret from which the controller moves the outputs of minted slots to their SecretRotations'.
func handOverMinted(ctx context.Context, report *reporter, current *state.State) error {
	if len(report.spec.MintedOutputs) == 0 {
		return nil
	}
	maskMinted(report, current)
	encoded, err := json.Marshal(mintedOutputs(current, report.spec.MintedOutputs))
	if err != nil {
		return err
	}
	return report.FillSecret(ctx, names.MintedHandover(report.run), map[string][]byte{contract.MintedKey: encoded})
}

// maskMinted has the outputs of minted slots redacted, whether or not the module calls them sensitive.
func maskMinted(report *reporter, current *state.State) {
	for _, text := range mintedOutputs(current, report.spec.MintedOutputs) {
		report.redactor.Add(secret.New(text))
	}
}

// mintedOutputs has the texts of the named outputs that are not empty, and that fit in a Secret.
func mintedOutputs(current *state.State, named []v1alpha1.OutputName) map[v1alpha1.OutputName]string {
	texts, room := map[v1alpha1.OutputName]string{}, corev1.MaxSecretSize-len(contract.MintedKey)
	for _, name := range named {
		text, _ := state.Text(current.Outputs[string(name)].Value)
		entry, _ := json.Marshal(map[v1alpha1.OutputName]string{name: text}) // Strings always encode.
		if text != "" && len(entry) < room {
			texts[name], room = text, room-len(entry)
		}
	}
	return texts
}

// sharedOutputs are those for other Workspaces: the ones that hold no secret and that fit.
func sharedOutputs(current *state.State, minted []v1alpha1.OutputName, redact func(string) string) map[string]json.RawMessage {
	shared, room := map[string]json.RawMessage{}, reportedOutputs
	for _, name := range slices.Sorted(maps.Keys(current.Outputs)) {
		output := current.Outputs[name]
		private := output.Sensitive || slices.Contains(minted, v1alpha1.OutputName(name))
		if text := string(output.Value); !private && len(name)+len(text) < room && redact(text) == text {
			shared[name], room = output.Value, room-len(name)-len(text)
		}
	}
	return shared
}

func outputData(s *state.State, keys []v1alpha1.OutputKey) (map[string][]byte, error) {
	if len(keys) == 0 {
		for _, name := range slices.Sorted(maps.Keys(s.Outputs)) {
			keys = append(keys, v1alpha1.OutputKey{Key: name})
		}
	}
	data := map[string][]byte{}
	var size int
	var largest string
	for _, entry := range keys {
		// State has no trace of a null output, so a key whose output is missing is left out like one.
		name := entry.Key
		text, set := state.Text(s.Outputs[cmp.Or(entry.Output, name)].Value)
		if !set {
			continue
		}
		if len(validation.IsConfigMapKey(name)) > 0 {
			return nil, failure.Permanent(v1alpha1.ReasonOutputsRefused, "output %q cannot be a Secret's key: rename it with letters, digits, - and _ only", name)
		}
		data[name] = []byte(text)
		size += len(text)
		if len(text) > len(data[largest]) {
			largest = name
		}
	}
	if size > corev1.MaxSecretSize {
		return nil, failure.Permanent(v1alpha1.ReasonOutputsRefused,
			"the outputs take %d bytes and a Secret holds %d: shorten or remove output %q, which takes %d", size, corev1.MaxSecretSize, largest, len(data[largest]))
	}
	return data, nil
}
