package delivery

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// recordingTime is how long the outcome of an apply may take to record, even if the pod has been told to stop.
const recordingTime = 5 * time.Minute

// applier does a Run's applies. Between them it keeps only the answers that cost a plan to get.
type applier struct {
	Tools
	order    Order
	gates    *gatekeeper
	dormancy dormancy
}

func newApplier(t Tools, order Order) applier {
	return applier{t, order, newGatekeeper(t, order), dormancy{}}
}

// round is what one apply left.
type round struct {
	state *state.State
	// rotated is true if an existing sink was written.
	rotated bool
	// lacking has, by source, the instances that are not known to hold its value.
	lacking map[string][]rotation.Instance
}

// apply records the versions, applies, and records what arrived.
func (a applier) apply(ctx context.Context, scope tofu.Scope, before *state.State) (round, error) {
	if err := a.Engine.Rewrite(a.order.Sources, counts(a.Record.Sources), nil); err != nil {
		return round{}, err
	}
	plan, err := a.gates.admit(ctx, scope, before)
	if err != nil {
		return round{}, err
	}
	maps.DeleteFunc(a.Record.Accepted, func(source, fingerprint string) bool { return a.order.Sinkless[source] != fingerprint })
	if err := a.Record.Save(ctx); err != nil {
		return round{}, err
	}
	if err := a.Reporter.Applying(ctx, progressOf(a.Record.Record, a.order.Sources)); err != nil {
		return round{}, err
	}
	outcome, applyErr := launch(ctx, a.Tools, a.order, scope, plan, before)
	reason, changes := v1alpha1.ReasonApplyFailed, outcome.Changes
	if plan == "" && outcome.Plan == nil {
		reason, changes = v1alpha1.ReasonPlanFailed, nil
	}
	if stateLags(a.State, applyErr) {
		// State is no evidence of what arrived, so the sources stay pending.
		return round{}, explain.Engine(reason, applyErr)
	}
	done, err := a.conclude(ctx, scope, before, changes, applyErr == nil && coversModule(&a.order.Run.Spec, scope))
	if applyErr != nil && err != nil {
		a.Reporter.Say("recording the outcome: %v", err)
	}
	return done, cmp.Or(explain.Engine(reason, applyErr), err)
}

// coversModule reports whether an apply is of all of the Run's module and variables.
func coversModule(spec *v1alpha1.RunSpec, scope tofu.Scope) bool {
	return scope.Destroy || (contract.RightsOf(spec).Whole && len(scope.Targets) == 0)
}

// launch applies the named plan or, if no gate needed one, plans and applies in one process.
func launch(ctx context.Context, t Tools, order Order, scope tofu.Scope, plan string, before *state.State) (*tofu.Outcome, error) {
	earlier := t.Record.Journal
	follow, stop := keepJournal(ctx, t, order.Run, before.IDs(), dueInstances(order.Sources, t.Record.Sources, before))
	outcome, err := t.Engine.Apply(ctx, scope, plan, follow)
	switch stop(died(err)); {
	case err == nil && coversModule(&order.Run.Spec, scope):
		// Nothing that an earlier journal named has been created again, which ends that matter too.
		t.Record.Journal = nil
	case !died(err):
		// State has it all, or the rescued state has, and the record is saved next.
		t.Record.Journal = earlier
	}
	if plan != "" || outcome.Plan == nil {
		return outcome, err
	}
	for _, address := range slices.Sorted(maps.Keys(outcome.Changes)) {
		if action := outcome.Changes[address].Action; action != "read" && action != "open" && len(outcome.Plan.Addresses) < contract.Listed {
			outcome.Plan.Addresses = append(outcome.Plan.Addresses, address)
		}
	}
	return outcome, cmp.Or(err, t.Reporter.Planned(ctx, outcome.Plan, ""))
}

// conclude judges an apply by its changes, which are nil if it had no plan, and saves the record. Only a further plan
// is cut short by ctx. whole is true if all of the module was applied.
func (a applier) conclude(ctx context.Context, scope tofu.Scope, before *state.State, changes map[string]*tofu.Change, whole bool) (done round, err error) {
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordingTime)
	defer cancel()
	if done.state, err = ReadState(after, a.Tools, &a.order.Run.Spec); err != nil {
		return done, err
	}
	var doubt error
	if changes != nil {
		evidence, err := rotation.NewEvidence(before, done.state, changes)
		if err != nil {
			return done, err
		}
		evidence.Clean = whole
		done.lacking, done.rotated, doubt = a.judge(ctx, evidence)
		accepted := maps.Clone(a.order.Sinkless)
		maps.DeleteFunc(accepted, func(source, fingerprint string) bool {
			// An ephemeral variable with no sinks has done its work once the providers have planned with it.
			used := whole || (sinks.Entry(&a.order.Run.Spec.Configuration, source).Name != "" && len(scope.Targets) == 0)
			return !used && a.Record.Accepted[source] != fingerprint
		})
		a.Record.Accepted = accepted
	}
	if whole {
		a.Record.Revision = a.order.Run.Spec.Revision
	}
	if err := a.Record.Save(after); err != nil {
		return done, err
	}
	if err := a.Reporter.Applied(after, progressOf(a.Record.Record, a.order.Sources), whole); err != nil {
		return done, err
	}
	return done, cmp.Or(doubt, a.State.Tag(after))
}

// judge settles each source's entry on the evidence. An error means that some null companion stays in doubt.
func (a applier) judge(ctx context.Context, evidence *rotation.Evidence) (lacking map[string][]rotation.Instance, rotated bool, doubt error) {
	entries, instances := a.Record.Sources, map[string][]rotation.Instance{}
	for _, s := range a.order.Sources {
		instances[s.Name] = evidence.Instances(s.Sinks, entries[s.Name].Count)
	}
	doubt = a.dormancy.ask(ctx, a.Tools, a.order.Sources, instances)
	lacking, now := map[string][]rotation.Instance{}, time.Now().UTC().Truncate(time.Second)
	for _, s := range a.order.Sources {
		found := a.dormancy.mark(instances[s.Name])
		entry, lacks := rotation.Settle(entries[s.Name], s, found, now)
		entry.Problem = condition.Cut(a.Reporter.Redact(describe(unreachable(found))), 1000)
		entries[s.Name], lacking[s.Name] = entry, lacks
		rotated = rotated || slices.ContainsFunc(found, func(i rotation.Instance) bool {
			return i.Was != "" && (i.Effect == rotation.Bumped || i.Effect == rotation.Created)
		})
	}
	return lacking, rotated, doubt
}
