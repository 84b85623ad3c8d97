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
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/state"
)

// handOverOutputs fills the Run's own Secret, from which the controller moves the outputs to the user's.
// RBAC cannot limit a create by name or type, so a runner is never allowed to make a Secret itself.
func handOverOutputs(ctx context.Context, report *reporter, current *state.State, to *v1alpha1.OutputSecret) error {
	shared, err := json.Marshal(sharedOutputs(current, report.Redact))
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

// sharedOutputs are those for other Workspaces: the ones that hold no secret and that fit.
func sharedOutputs(current *state.State, redact func(string) string) map[string]json.RawMessage {
	shared, room := map[string]json.RawMessage{}, reportedOutputs
	for _, name := range slices.Sorted(maps.Keys(current.Outputs)) {
		output := current.Outputs[name]
		if text := string(output.Value); !output.Sensitive && len(name)+len(text) < room && redact(text) == text {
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
