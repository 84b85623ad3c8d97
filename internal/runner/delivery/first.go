package delivery

import (
	"context"
	"maps"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// sinksFirst returns the targets with which a rotation need not wait for other resources to be refreshed. A target drags
// along what it depends on, so there are some only for a module that has been applied as it is.
func sinksFirst(order Order, entries map[string]record.Source, current *state.State) []string {
	spec := &order.Run.Spec
	switch {
	case !spec.DriftCheck, spec.Cause != v1alpha1.CauseRotation, strict(spec, tofu.Scope{}) && mayBeRefused(current, spec.Configuration.Strict):
		return nil
	case spec.Type == v1alpha1.RunApply && spec.Open():
	case spec.Type == v1alpha1.RunRotate && !spec.Configuration.RotationNeedsApproval() && standAlone(order.Sources, entries, current):
		// A gate must see all that follows from a write before it is made, and a person is not asked twice.
	default:
		return nil
	}
	return slices.Sorted(maps.Keys(dueInstances(order.Sources, entries, current)))
}

// mayBeRefused reports whether strict mode could object to a plan that leaves the state's other resources as they are.
func mayBeRefused(current *state.State, rules *v1alpha1.Strict) bool {
	findings, err := audit.State(current.Raw, nil)
	return err != nil || audit.NeedsSchemas(current.Raw) || audit.Refuse(findings, rules.Allow) != nil
}

// standAlone reports whether the sinks that are due all exist, and writing them can change nothing else in state.
func standAlone(sources []rotation.Source, entries map[string]record.Source, current *state.State) bool {
	for _, s := range sources {
		entry := entries[s.Name]
		if !entry.Pending {
			continue
		}
		// A data source may read a sink by its name, with no reference to it.
		entangled := func(sink module.Sink) bool {
			return len(current.Instances[sink.Address]) == 0 || slices.Contains(current.Dependencies, sink.Address) || slices.Contains(current.DataTypes, sink.Type)
		}
		if s.OwnVersion || !sinks.IsVariable(s.Name) || slices.ContainsFunc(s.Sinks, entangled) {
			return false
		}
	}
	return true
}

// begin applies the Run's scope once, with the sinks ahead of it where that is quicker or is the only way.
func (a applier) begin(ctx context.Context, before *state.State) (round, error) {
	scope, first := a.order.scope(), round{state: before}
	if targets := sinksFirst(a.order, a.Record.Sources, before); len(targets) > 0 {
		// The apply of the whole module, which comes next, settles the dependants.
		ahead := a.withOwnGates()
		done, err := ahead.apply(ctx, tofu.Scope{Targets: targets, Unlocked: scope.Unlocked}, before)
		switch a.gates.backlog.follow(ahead.gates.backlog); {
		case err == nil:
			first, a.gates.backlog.clean = done, targets
		case !done.unplanned:
			return done, err
		}
	}
	whole, err := a.apply(ctx, scope, first.state)
	if !whole.unplanned || a.order.once() {
		return whole, err
	}
	// A provider may log in with a new value, and so cannot plan until that value's sinks have it.
	for _, sources := range newValues(a.order.Sources, a.Record.Sources) {
		switch done, sinksErr := a.applySinks(ctx, sources, first.state); {
		case sinksErr == nil:
			return a.apply(ctx, scope, done.state)
		case !done.unplanned:
			return done, sinksErr
		}
	}
	return whole, err
}

// newValues lists the sets of sources to try ahead of the module: all that have a new value, and then each alone,
// since the sinks of one may be reached through a login with another. No source's sinks are split.
func newValues(sources []rotation.Source, entries map[string]record.Source) (sets [][]rotation.Source) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s rotation.Source) bool {
		entry := entries[s.Name]
		return !s.Exists() || !entry.Pending || entry.Delivered == entry.Version()
	})
	if len(sources) > 1 {
		sets = append(sets, sources)
	}
	return slices.AppendSeq(sets, slices.Chunk(sources, 1))
}

// applySinks applies only the sinks of some sources, through the gates.
func (a applier) applySinks(ctx context.Context, sources []rotation.Source, before *state.State) (round, error) {
	a.Reporter.Say("the module cannot be planned: trying the sinks first, in case a provider logs in with a new value")
	scope := tofu.Scope{Targets: slices.Sorted(maps.Keys(dueInstances(sources, a.Record.Sources, before))), Unlocked: a.order.scope().Unlocked}
	ahead := a.withOwnGates()
	ahead.gates.versionsOnly = a.order.Run.Spec.Type == v1alpha1.RunApply && !a.order.Run.Spec.DriftCheck
	done, err := ahead.apply(ctx, scope, before)
	if err == nil && raiseMissed(a.Tools, sources, done.lacking) {
		done, err = ahead.apply(ctx, scope, done.state)
		done.unplanned = false // The state has moved on, so no other set may be tried from the old one.
	}
	a.gates.backlog.follow(ahead.gates.backlog)
	return done, err
}

// withOwnGates is for plans of the sinks alone. What is held back among those says nothing of the rest, so they have a backlog of their own.
func (a applier) withOwnGates() applier {
	a.gates = newGatekeeper(a.Tools, a.order)
	return a
}

// unplanned reports whether an error is that of a plan which other circumstances could let through.
func unplanned(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil {
		return false
	}
	cause, _ := failure.As(err)
	return cause.Reason == v1alpha1.ReasonPlanFailed && !cause.Permanent
}
