package delivery

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/state"
)

func TestAnOrderCountsAVersionVariableAndLetsATriggerStandOnlyForAResource(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	code, err := module.Load(dir, dir, "tofu")
	if err != nil {
		t.Fatal(err)
	}
	value, run := inputs.Value{Text: secret.New("one")}, &v1alpha1.Run{}
	run.Spec.Configuration.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "script", VersionVariable: "v"}, {Name: "token"}}
	run.Spec.Triggers = []v1alpha1.SourceValue{{Source: "var.script", Fingerprint: "asked"}, {Source: password, Fingerprint: "asked"}}
	m := Material{
		Module: code, Key: key, Inputs: &inputs.Snapshot{Ephemeral: map[string]inputs.Value{"script": value, "token": value}},
		Traced: []module.Source{{Name: password, Sinks: []module.Sink{{Address: "t.a"}}}, {Name: "var.script"}, {Name: "var.token"}},
	}
	order, err := NewOrder(t.Context(), Tools{Record: &ledger.Ledger{Record: &record.Record{}}}, run, m, &state.State{})
	if err != nil || len(order.Sources) != 2 || len(order.Sinkless) != 1 || order.Sinkless["var.token"] == "" {
		t.Fatalf("got %+v and %v", order, err)
	}
	resource, script := order.Sources[0], order.Sources[1]
	if resource.Fingerprint != "asked" || !script.Untraced() || script.Fingerprint != m.Inputs.Fingerprints(key)["var.script"] {
		t.Errorf("got %+v and %+v", resource, script)
	}
}
