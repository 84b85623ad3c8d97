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
	"github.com/silken-operator/silken/internal/runner/record"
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
	// unplanned is true if nothing was applied because the plan failed, and another plan might not.
	unplanned bool
}

// account is what is known of an apply that has ended.
type account struct {
	// changes is nil if the engine failed before it began any.
	changes map[string]*tofu.Change
	// complete is true if it succeeded and had no targets, and whole if it also was of all the Run's module and variables.
	complete, whole bool
	// driven is the proposal's.
	driven map[string][]string
}

// apply records the versions, applies, and records what arrived.
func (a applier) apply(ctx context.Context, scope tofu.Scope, before *state.State) (round, error) {
	if err := a.Engine.Rewrite(a.order.Sources, counts(a.Record.Sources), nil); err != nil {
		return round{}, err
	}
	plan, err := a.gates.admit(ctx, scope, before)
	if err != nil {
		return round{unplanned: unplanned(ctx, err)}, err
	}
	maps.DeleteFunc(a.Record.Accepted, func(source, fingerprint string) bool { return a.order.Sinkless[source] != fingerprint })
	if err := a.Record.Save(ctx); err != nil {
		return round{}, err
	}
	if err := a.Reporter.Applying(ctx, progressOf(a.Record.Record, a.order.Sources)); err != nil {
		return round{}, err
	}
	outcome, applyErr := launch(ctx, a.Tools, a.order, scope, plan, before)
	reason, ended := v1alpha1.ReasonApplyFailed, account{changes: outcome.Changes}
	if plan != nil {
		ended.driven = plan.driven
	}
	switch {
	case applyErr == nil:
		ended.complete, ended.whole = len(scope.Targets) == 0 && !scope.RefreshOnly, coversModule(&a.order.Run.Spec, scope)
		if renewal := a.order.Run.Spec.Renewal; renewal != nil {
			ended.complete = !renewal.Apart
			a.reportRenewed(ctx)
		}
	case !outcome.Began:
		// What a plan lists before it fails is not all that it would have.
		ended.changes = nil
		if plan == nil {
			reason = v1alpha1.ReasonPlanFailed
		}
	}
	if stateLags(a.State, applyErr) {
		// State is no evidence of what arrived, so the sources stay pending.
		return round{}, explain.Engine(reason, applyErr)
	}
	done, err := a.conclude(ctx, before, ended)
	if applyErr != nil && err != nil {
		a.Reporter.Say("recording the outcome: %v", err)
	}
	applyErr = explain.Engine(reason, applyErr)
	done.unplanned = unplanned(ctx, applyErr)
	return done, cmp.Or(applyErr, err)
}

// coversModule reports whether an apply is of all of the Run's module and variables.
func coversModule(spec *v1alpha1.RunSpec, scope tofu.Scope) bool {
	return scope.Destroy || (contract.RightsOf(spec).Whole && len(scope.Targets) == 0)
}

// launch applies the saved plan or, if none was needed, plans and applies in one process.
func launch(ctx context.Context, t Tools, order Order, scope tofu.Scope, plan *proposal, before *state.State) (*tofu.Outcome, error) {
	earlier := t.Record.Journal
	follow, stop := keepJournal(ctx, t, order.Run, before.IDs(), dueInstances(order.Sources, t.Record.Sources, before))
	var name string
	if plan != nil {
		name = savedPlan
	}
	outcome, err := t.Engine.Apply(ctx, scope, name, follow)
	switch stop(died(err)); {
	case err == nil && coversModule(&order.Run.Spec, scope):
		// Nothing that an earlier journal named has been created again, which ends that matter too.
		t.Record.Journal = nil
	case !died(err):
		// State has it all, or the rescued state has, and the record is saved next.
		t.Record.Journal = earlier
	}
	if plan != nil {
		// Of a saved plan, the engine does not list the instances that only move.
		for address, previous := range plan.Moves() {
			outcome.Changes[address] = cmp.Or(outcome.Changes[address], &tofu.Change{})
			outcome.Changes[address].MovedFrom = previous
		}
	}
	if plan != nil || outcome.Plan == nil || (err != nil && !outcome.Began) {
		return outcome, err
	}
	for _, address := range slices.Sorted(maps.Keys(outcome.Changes)) {
		if action := outcome.Changes[address].Action.Planned(); action != "" && len(outcome.Plan.Addresses) < contract.Listed {
			outcome.Plan.Addresses, outcome.Plan.Actions = append(outcome.Plan.Addresses, address), append(outcome.Plan.Actions, action)
		}
	}
	return outcome, cmp.Or(err, t.Reporter.Planned(ctx, outcome.Plan, ""))
}

// conclude judges an apply and saves the record. Only a further plan is cut short by ctx.
func (a applier) conclude(ctx context.Context, before *state.State, ended account) (done round, err error) {
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordingTime)
	defer cancel()
	if done.state, err = ReadState(after, a.Tools, &a.order.Run.Spec); err != nil {
		return done, err
	}
	var doubt error
	if ended.changes != nil {
		evidence, err := rotation.NewEvidence(before, done.state, ended.changes)
		if err != nil {
			return done, err
		}
		evidence.Clean = ended.complete
		done.lacking, done.rotated, doubt = a.judge(ctx, evidence, ended)
		accepted := maps.Clone(a.order.Sinkless)
		maps.DeleteFunc(accepted, func(source, fingerprint string) bool {
			// An ephemeral variable with no sinks has done its work once a Run has succeeded with it.
			used := ended.whole || (ended.complete && sinks.Entry(&a.order.Run.Spec.Configuration, source).Name != "")
			return !used && a.Record.Accepted[source] != fingerprint
		})
		a.Record.Accepted = accepted
	}
	if ended.whole {
		a.Record.Revision, a.Record.Basis = a.order.Run.Spec.Revision, a.order.Run.Spec.Basis
	}
	if err := a.Record.Save(after); err != nil {
		return done, err
	}
	if err := a.Reporter.Applied(after, progressOf(a.Record.Record, a.order.Sources), ended.whole); err != nil {
		return done, err
	}
	return done, cmp.Or(doubt, a.State.Tag(after))
}

// judge settles each source's entry on the evidence. An error means that some null companion stays in doubt.
func (a applier) judge(ctx context.Context, evidence *rotation.Evidence, ended account) (lacking map[string][]rotation.Instance, rotated bool, doubt error) {
	entries, instances := a.Record.Sources, map[string][]rotation.Instance{}
	for _, s := range a.order.Sources {
		instances[s.Name] = evidence.Instances(s.Sinks, entries[s.Name].Count)
	}
	doubt = a.dormancy.ask(ctx, a.Tools, a.order.Sources, instances)
	lacking = map[string][]rotation.Instance{}
	for _, s := range a.order.Sources {
		found, was := a.dormancy.mark(instances[s.Name]), entries[s.Name]
		if driven, known := ended.driven[s.Name]; known {
			found = drivenInstances(driven, ended.changes, was.Count)
		} else if s.Untraced() && was.Pending {
			continue
		}
		entry, lacks, written := ended.settle(was, s, found)
		entry.Problem = condition.Cut(a.Reporter.Redact(describe(unreachable(found))), 1000)
		entries[s.Name], lacking[s.Name], rotated = entry, lacks, rotated || written
	}
	return lacking, rotated, doubt
}

// settle returns a source's entry after the apply, the instances that lack its value, and whether an existing one was written.
func (ended account) settle(was record.Source, s rotation.Source, found []rotation.Instance) (entry record.Source, lacking []rotation.Instance, written bool) {
	entry, lacking = rotation.Settle(was, s, found, now())
	if s.OwnVersion && was.Pending && !ended.complete {
		// The version may drive more than is known, such as a provisioner beside the sinks.
		entry.Pending, entry.Delivered, entry.DeliveredAt = true, was.Delivered, was.DeliveredAt
	}
	written = slices.ContainsFunc(found, func(i rotation.Instance) bool {
		return i.Was != "" && (i.Effect == rotation.Bumped || i.Effect == rotation.Created)
	})
	// What depends on a written sink may still be replaced by the apply that settles it.
	entry.Unasked = entry.Unasked && (entry.Pending || written || !ended.complete)
	return entry, lacking, written
}
