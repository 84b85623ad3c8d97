package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/record/store"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// block is a resource of the imagined module. Its companion is 1 plus its source's count.
type block struct {
	source string
	// size is an ordinary attribute, and needs names a resource that a target drags along.
	size  int
	needs string
	// replaced is true if a new companion replaces it.
	replaced bool
}

type attributes struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	Size    int    `json:"size"`
}

// fault is what goes wrong, once, when the engine writes a resource.
type fault int

const (
	refuses fault = iota + 1
	// refusesButSaves is a provider that stores the companion of a write that failed.
	refusesButSaves
	kills
)

// world is an engine, a provider, a backend, a record store and an operator, all in memory.
type world struct {
	*testing.T
	spec   v1alpha1.RunSpec
	blocks map[string]block
	// values are the sources' current ones, and held what each resource was last sent.
	values, held map[string]string
	faults       map[string]fault
	approves     bool

	stored   map[string]attributes
	serial   int
	record   []byte
	counts   map[string]int64
	plans    map[string]tofu.Scope
	commands []string
	writes   map[string]int
	report   contract.Report
}

// newWorld has applied a module in which var.pw feeds t.a and t.b.
func newWorld(t *testing.T) *world {
	w := &world{
		T: t, spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply}, values: map[string]string{"var.pw": "one"},
		blocks: map[string]block{"t.a": {source: "var.pw"}, "t.b": {source: "var.pw"}, "t.other": {}},
		held:   map[string]string{}, faults: map[string]fault{}, stored: map[string]attributes{}, plans: map[string]tofu.Scope{},
	}
	if reason := w.run(); reason != "" {
		t.Fatalf("the first Run ended in %s", reason)
	}
	w.spec.DriftCheck = true
	return w
}

var key = secret.NewKey()

// run does a Run, and returns the reason of its failure.
func (w *world) run() v1alpha1.Reason {
	if err := w.attempt(); err != nil {
		cause, named := failure.As(err)
		if !named {
			w.Fatal(err)
		}
		w.report.Message = cause.Message
		return cause.Reason
	}
	return ""
}

func (w *world) attempt() error {
	w.commands, w.writes, w.report = nil, map[string]int{}, contract.Report{}
	kept, err := ledger.Open(w.Context(), w, record.Claimant{})
	if err != nil {
		return err
	}
	tools, run := Tools{w, w, kept, w}, &v1alpha1.Run{Spec: w.spec}
	run.Name, run.UID = "app-1", "journal1"
	current, err := ReadState(w.Context(), tools, &w.spec)
	if err != nil {
		return err
	}
	order := Order{Run: run, Key: key, Sinkless: map[string]string{}}
	if w.spec.Type == v1alpha1.RunDestroy {
		return Destroy(w.Context(), tools, order, current)
	}
	for _, name := range slices.Sorted(maps.Keys(w.values)) {
		if source := w.source(name); len(source.Sinks) > 0 {
			order.Sources = append(order.Sources, source)
		} else {
			order.Sinkless[name] = source.Fingerprint
		}
	}
	if !contract.RightsOf(&w.spec).Deliver && !order.rehearsal() {
		return Preview(w.Context(), tools, order, current)
	}
	result, err := Deliver(w.Context(), tools, order, current)
	return errors.Join(err, result.Unreached)
}

func (w *world) source(name string) rotation.Source {
	source := rotation.Source{Source: module.Source{Name: name}, Fingerprint: "of " + w.values[name]}
	for _, address := range slices.Sorted(maps.Keys(w.blocks)) {
		if sink := (module.Sink{Address: address, Attribute: "value_wo", Companion: "version"}); w.blocks[address].source == name {
			source.Sinks = append(source.Sinks, sink)
			if _, live := w.stored[address]; live {
				source.Live = append(source.Live, sink)
			}
		}
	}
	return source
}

// delivered reports whether the Run said that a source's current value has arrived.
func (w *world) delivered(source string) bool {
	return slices.Contains(w.report.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: "of " + w.values[source]})
}

// stale lists the sinks that lack their source's current value.
func (w *world) stale() (addresses []string) {
	for _, address := range slices.Sorted(maps.Keys(w.blocks)) {
		if w.held[address] != w.values[w.blocks[address].source] {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (w *world) wanted(address string) attributes {
	b := w.blocks[address]
	return attributes{ID: "id-" + address, Version: 1 + w.counts[b.source], Size: b.size}
}

func (w *world) changes(scope tofu.Scope) map[string]tofu.Action {
	targeted := func(address string) bool {
		return len(scope.Targets) == 0 || slices.ContainsFunc(scope.Targets, func(t string) bool { return t == address || w.blocks[t].needs == address })
	}
	changes := map[string]tofu.Action{}
	for address := range w.stored {
		if _, wanted := w.blocks[address]; (!wanted || scope.Destroy) && targeted(address) {
			changes[address] = "delete"
		}
	}
	for address, b := range w.blocks {
		switch was, exists := w.stored[address]; {
		case scope.Destroy || !targeted(address) || was == w.wanted(address):
		case !exists:
			changes[address] = tofu.Create
		case b.replaced && was.Version != w.wanted(address).Version:
			changes[address] = tofu.Replace
		default:
			changes[address] = tofu.Update
		}
	}
	return changes
}

func (w *world) Rewrite(_ []rotation.Source, counts map[string]int64, _ []module.Sink) error {
	w.counts = counts
	return nil
}

func (w *world) command(name string, scope tofu.Scope) {
	w.commands = append(w.commands, strings.Join(append([]string{name}, scope.Targets...), " "))
}

func (w *world) Plan(_ context.Context, scope tofu.Scope, name string) error {
	w.command(name, scope)
	if scope.Unlocked == contract.RightsOf(&w.spec).Write {
		w.Errorf("a plan of a %s Run has Unlocked %t", contract.KindOf(&w.spec), scope.Unlocked)
	}
	w.plans[name] = scope
	return nil
}

func (w *world) Show(_ context.Context, name string) (*tofu.Plan, error) {
	plan, changes := &tofu.Plan{}, w.changes(w.plans[name])
	for _, address := range slices.Sorted(maps.Keys(w.blocks)) {
		if _, changed := changes[address]; !changed {
			changes[address] = "no-op"
		}
	}
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		change := tofu.PlannedChange{Actions: []string{string(changes[address])}, Before: []byte("null"), After: []byte("null")}
		if was, exists := w.stored[address]; exists {
			change.Before, _ = json.Marshal(was)
		}
		if changes[address] != "delete" {
			change.After, _ = json.Marshal(w.wanted(address))
		}
		if changes[address] == tofu.Replace {
			change.Actions, change.ReplacePaths = []string{"delete", "create"}, [][]json.RawMessage{{[]byte(`"version"`)}}
		}
		plan.Resources = append(plan.Resources, tofu.PlannedResource{Address: address, Mode: "managed", Change: change})
	}
	return plan, nil
}

func (w *world) Apply(_ context.Context, scope tofu.Scope, name string, follow func(tofu.Creation)) (*tofu.Outcome, error) {
	if name != "" {
		scope = w.plans[name]
	}
	w.command("apply", scope)
	w.checkReadyToApply()
	changes, outcome := w.changes(scope), &tofu.Outcome{Plan: &v1alpha1.Plan{}, Changes: map[string]*tofu.Change{}}
	var failed error
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		change, trouble := &tofu.Change{Action: changes[address]}, w.faults[address]
		outcome.Changes[address] = change
		delete(w.faults, address)
		if change.Action == tofu.Create {
			follow(tofu.Creation{Stage: tofu.Begun, Address: address})
		}
		sent := change.Action != tofu.Update || w.stored[address].Version != w.wanted(address).Version
		if sent && trouble != refuses && trouble != refusesButSaves {
			w.held[address] = w.values[w.blocks[address].source]
			w.writes[address]++
		}
		switch change.Done = trouble == 0; {
		case trouble == kills:
			return outcome, &tofu.Error{Command: "apply", Summaries: []string{"Plugin did not respond"}}
		case change.Action == "delete" && change.Done:
			delete(w.stored, address)
		case trouble != refuses:
			w.stored[address] = w.wanted(address)
		}
		if w.serial++; !change.Done {
			failed = &tofu.Error{Command: "apply", Diagnostics: []string{address + " is refused"}}
		}
	}
	return outcome, failed
}

// checkReadyToApply holds every apply of every test to the promises about what comes before one.
func (w *world) checkReadyToApply() {
	kept, err := record.Decode(w.record, record.Owner{}, "memory")
	if err != nil || !w.report.ApplyStarted || !contract.RightsOf(&w.spec).Write {
		w.Fatalf("an apply began unannounced, or with no right to (%v)", err)
	}
	if w.spec.Type != v1alpha1.RunDestroy && !maps.Equal(counts(kept.Sources), w.counts) {
		w.Errorf("an apply uses the counts %v, and the stored record has %v", w.counts, counts(kept.Sources))
	}
}

func (w *world) Describe(context.Context, string) ([]byte, error) { return []byte("the plan"), nil }

func (w *world) Schemas(context.Context) (*tfjson.ProviderSchemas, error) {
	return &tfjson.ProviderSchemas{}, nil
}

func (w *world) Pull(context.Context) (*state.State, error) {
	current := &state.State{Serial: uint64(w.serial), Instances: map[string][]state.Instance{}}
	if w.serial > 0 {
		current.Lineage = "lineage"
	}
	for address, stored := range w.stored {
		encoded, _ := json.Marshal(stored)
		current.Instances[address] = []state.Instance{{Address: address, Attributes: encoded}}
	}
	return current, nil
}

func (w *world) Refused() bool             { return false }
func (w *world) Tag(context.Context) error { return nil }

func (w *world) Get(context.Context) ([]byte, store.Revision, error) { return w.record, "", nil }
func (w *world) String() string                                      { return "memory" }

func (w *world) Put(_ context.Context, data []byte, _ store.Revision) (store.Revision, error) {
	if !contract.RightsOf(&w.spec).Write {
		w.Errorf("a %s Run wrote the record", contract.KindOf(&w.spec))
	}
	w.record = data
	return "", nil
}

func (w *world) Delete(ctx context.Context, at store.Revision) error {
	_, err := w.Put(ctx, nil, at)
	return err
}

func (w *world) Say(string, ...any)        {}
func (w *world) Redact(text string) string { return text }
func (w *world) SawState(lineage string)   { w.report.Lineage = lineage }

func (w *world) Warn(reason, format string, args ...any) {
	w.report.Warnings = append(w.report.Warnings, v1alpha1.Warning{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (w *world) Planned(_ context.Context, plan *v1alpha1.Plan, _ string) error {
	w.report.Plan = plan
	return nil
}

func (w *world) AwaitApproval(context.Context, error) (bool, error) {
	w.commands = append(w.commands, "wait")
	return w.approves, nil
}

func (w *world) Applying(ctx context.Context, progress Progress) error {
	w.report.ApplyStarted = true
	return w.Applied(ctx, progress, false)
}

func (w *world) Applied(_ context.Context, progress Progress, whole bool) error {
	w.report.Rotations, w.report.Delivered, w.report.Applied = progress.Rotations, progress.Delivered, w.report.Applied || whole
	return nil
}
