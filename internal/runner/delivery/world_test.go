package delivery

import (
	"cmp"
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
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/sinks"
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
	// untraced is true if it is no sink, and is sent the value whenever the source's versionVariable changes it.
	untraced bool
	// login names a resource that must hold its source's current value before this one can be planned.
	login string
	// from is the address in a moved block, and bump what the author has added to the companion.
	from string
	bump int64
	// follows names a resource whose stored companion this one copies, too late for the same plan. A change replaces it.
	follows string
	// triggeredBy names a resource whose replacing by -replace replaces this one too.
	triggeredBy string
	// trigger names a resource whose every change replaces this one, which has no version of its own.
	trigger string
}

type attributes struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
	Size    int    `json:"size"`
	Tainted bool   `json:"-"`
}

// fault is what goes wrong, once, when the engine writes a resource.
type fault int

const (
	refuses fault = iota + 1
	// refusesButSaves is a provider that stores the companion of a write that failed.
	refusesButSaves
	kills
	// taints is a provisioner that fails.
	taints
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
	// versioned has the sources with a versionVariable, and routes each sink's route.
	versioned map[string]bool
	routes    map[string]string
	keyID     string
	// dependencies are the resources that state says something depends on.
	dependencies []string
	// opened counts the values that ephemeral resources have given.
	opened int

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
		versioned: map[string]bool{}, routes: map[string]string{}, keyID: "first",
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
	kept, err := ledger.Open(w.Context(), w, record.Claimant{KeyID: w.keyID})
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
		if source := w.source(name); len(source.Sinks) > 0 || source.OwnVersion {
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
	source := rotation.Source{Source: module.Source{Name: name}, Fingerprint: w.fingerprint(name), OwnVersion: w.versioned[name], Routes: map[string]string{}}
	for _, address := range slices.Sorted(maps.Keys(w.blocks)) {
		if w.blocks[w.blocks[address].trigger].source == name {
			source.Triggered = append(source.Triggered, address)
		}
		if sink := (module.Sink{Address: address, Attribute: "value_wo", Companion: "version"}); w.blocks[address].source == name && !w.blocks[address].untraced {
			source.Routes[rotation.Key(sink)] = w.routes[address]
			source.Sinks = append(source.Sinks, sink)
			if _, live := w.stored[address]; live {
				source.Live = append(source.Live, sink)
			}
		}
	}
	return source
}

func (w *world) fingerprint(source string) string {
	if !sinks.IsVariable(source) {
		return "" // Nobody asks to rotate it.
	}
	return w.keyID + " of " + w.values[source]
}

// delivered reports whether the Run said that a source's current value has arrived.
func (w *world) delivered(source string) bool {
	return slices.Contains(w.report.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: w.fingerprint(source)})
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
	if b.trigger != "" {
		return attributes{ID: "id"}
	}
	if b.follows != "" {
		return attributes{ID: "id", Version: max(1, w.stored[b.follows].Version)}
	}
	return attributes{ID: "id", Version: 1 + b.bump + w.counts[b.source], Size: b.size}
}

func (w *world) targeted(scope tofu.Scope, address string) bool {
	return len(scope.Targets) == 0 || slices.ContainsFunc(scope.Targets, func(t string) bool { return t == address || w.blocks[t].needs == address })
}

// moves has the old address of each resource that is still to be moved.
func (w *world) moves() map[string]string {
	moves := map[string]string{}
	for address, b := range w.blocks {
		if _, there := w.stored[b.from]; there {
			moves[address] = b.from
		}
	}
	return moves
}

// prior is state once the moves are made.
func (w *world) prior() map[string]attributes {
	prior := maps.Clone(w.stored)
	for address, from := range w.moves() {
		prior[address] = prior[from]
		delete(prior, from)
	}
	return prior
}

// logIn fails if a provider that the scope needs is given a password that its server does not have.
func (w *world) logIn(scope tofu.Scope) error {
	for address, b := range w.blocks {
		if _, exists := w.stored[address]; exists && b.login != "" && w.targeted(scope, address) && w.held[b.login] != w.values[w.blocks[b.login].source] {
			return &tofu.Error{Command: "plan", Diagnostics: []string{"the login is refused"}}
		}
	}
	return nil
}

func (w *world) changes(scope tofu.Scope) map[string]tofu.Action {
	changes, prior := map[string]tofu.Action{}, w.prior()
	for address := range prior {
		if _, wanted := w.blocks[address]; (!wanted || scope.Destroy) && w.targeted(scope, address) {
			changes[address] = "delete"
		}
	}
	for address, b := range w.blocks {
		switch was, exists := prior[address]; {
		case scope.Destroy || !w.targeted(scope, address):
		case !exists:
			changes[address] = tofu.Create
		case was.Tainted || slices.Contains(scope.Replace, address) || slices.Contains(scope.Replace, b.triggeredBy),
			b.trigger != "" && prior[b.trigger] != w.wanted(b.trigger):
			changes[address] = tofu.Replace
		case was == w.wanted(address):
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
	return w.logIn(scope)
}

func (w *world) Show(_ context.Context, name string) (*planfile.Plan, error) {
	plan, changes := &planfile.Plan{}, w.changes(w.plans[name])
	for _, address := range slices.Sorted(maps.Keys(w.blocks)) {
		if _, changed := changes[address]; !changed {
			changes[address] = "no-op"
		}
	}
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		change := planfile.Change{Actions: []string{string(changes[address])}, Before: []byte("null"), After: []byte("null")}
		if was, exists := w.prior()[address]; exists {
			change.Before, _ = json.Marshal(was)
		}
		if changes[address] != "delete" {
			change.After, _ = json.Marshal(w.wanted(address))
		}
		resource := planfile.Resource{Address: address, Mode: "managed", Previous: w.moves()[address]}
		if w.stored[address].Tainted {
			resource.Reason = "replace_because_tainted"
		}
		if changes[address] == tofu.Replace {
			change.Actions, change.ReplacePaths = []string{"delete", "create"}, [][]json.RawMessage{{[]byte(`"version"`)}}
		}
		resource.Change = change
		plan.Resources = append(plan.Resources, resource)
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
	if err := w.logIn(scope); err != nil {
		// The plan has failed part-way, and its summary has been printed.
		return outcome, err
	}
	for address, from := range w.moves() {
		// As in the engine, a saved plan lists no instance that only moves.
		if changes[address] != "" || name == "" {
			outcome.Changes[address] = &tofu.Change{Action: "move", MovedFrom: from}
		}
		w.held[address] = w.held[from]
	}
	w.stored, outcome.Began = w.prior(), len(changes) > 0
	wanted, opened := map[string]attributes{}, map[string]bool{}
	for address, action := range changes {
		wanted[address], outcome.Changes[address] = w.wanted(address), cmp.Or(outcome.Changes[address], &tofu.Change{})
		outcome.Changes[address].Action = action
	}
	var failed error
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		change, trouble := outcome.Changes[address], w.faults[address]
		delete(w.faults, address)
		if change.Action == tofu.Create {
			follow(tofu.Creation{Stage: tofu.Begun, Address: address})
		}
		sent := change.Action != tofu.Update || w.stored[address].Version != wanted[address].Version
		if sent && (trouble == 0 || trouble == kills) && change.Action != "delete" {
			w.send(address, opened, name != "")
		}
		if trouble == kills {
			return outcome, &tofu.Error{Command: "apply", Summaries: []string{"Plugin did not respond"}}
		}
		if change.Done = trouble == 0; !change.Done {
			failed = &tofu.Error{Command: "apply", Diagnostics: []string{address + " is refused"}}
		}
		w.save(address, change, wanted[address], trouble)
	}
	return outcome, failed
}

// send gives a resource its source's value. An ephemeral resource has a new one in each apply or, with no saved plan, for each sink.
func (w *world) send(address string, opened map[string]bool, saved bool) {
	source := w.blocks[address].source
	if strings.HasPrefix(source, "ephemeral.") && (!opened[source] || !saved) {
		w.opened++
		w.values[source], opened[source] = fmt.Sprint("random ", w.opened), true
	}
	w.held[address] = w.values[source]
	w.writes[address]++
}

func (w *world) save(address string, change *tofu.Change, wanted attributes, trouble fault) {
	switch w.serial++; {
	case change.Action == "delete" && change.Done:
		delete(w.stored, address)
	case trouble != refuses:
		wanted.Tainted = trouble == taints
		w.stored[address] = wanted
	}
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

func (w *world) Review(ctx context.Context, name string) (*planfile.Plan, error) {
	return w.Show(ctx, name)
}

func (w *world) Describe(context.Context, string) ([]byte, error) { return []byte("the plan"), nil }

func (w *world) Schemas(context.Context) (*tfjson.ProviderSchemas, error) {
	return &tfjson.ProviderSchemas{}, nil
}

func (w *world) Pull(context.Context) (*state.State, error) {
	current := &state.State{Serial: uint64(w.serial), Instances: map[string][]state.Instance{}, Dependencies: w.dependencies}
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
	w.report.Renewed = w.report.Renewed || progress.Renewed
	return nil
}
