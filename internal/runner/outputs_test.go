package runner

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/state"
)

func TestMintedOutputsAreHandedOverAsTextAndNeverShared(t *testing.T) {
	current := &state.State{Outputs: map[string]state.Output{}}
	for name, value := range map[string]string{
		"id": `"a"`, "port": `5432`, "empty": `""`, "null": `null`, "huge": `"` + strings.Repeat("x", 1<<20) + `"`, "other": `"b"`,
	} {
		current.Outputs[name] = state.Output{Value: json.RawMessage(value)}
	}
	named := []v1alpha1.OutputName{"empty", "huge", "id", "missing", "null", "port"}
	if got, want := mintedOutputs(current, named), (map[v1alpha1.OutputName]string{"id": "a", "port": "5432"}); !maps.Equal(got, want) {
		t.Errorf("handed over %.20q, want %q", got, want)
	}
	if got := slices.Collect(maps.Keys(sharedOutputs(current, named, func(text string) string { return text }))); !slices.Equal(got, []string{"other"}) {
		t.Errorf("shared %q", got)
	}
}
