package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// proposal is the saved plan, as it goes to the gates.
type proposal struct {
	*gate.Plan
	// driven has, for each untraced source that is pending, the instances that depend on its version.
	// A plan of part of the module has none.
	driven map[string][]string
}

// propose saves a plan that writes all the sinks of each ephemeral resource, or none. That may raise counts in the
// record in memory, and add targets.
func (g *gatekeeper) propose(ctx context.Context, scope tofu.Scope, current *state.State) (*proposal, error) {
	for {
		plan, err := g.draft(ctx, scope)
		if err != nil || scope.RefreshOnly {
			return plan, err
		}
		entries, targets, raised := g.Record.Sources, slices.Clone(scope.Targets), false
		for _, s := range g.order.Sources {
			if sinks.IsVariable(s.Name) || !plan.Writes(s.Sinks) {
				continue
			}
			renewed := rotation.Renew(entries[s.Name])
			entries[s.Name], raised = renewed, raised || renewed.Count != entries[s.Name].Count
			for _, address := range slices.Sorted(maps.Keys(dueInstances([]rotation.Source{s}, entries, current))) {
				if len(targets) > 0 && !slices.Contains(targets, address) {
					targets = append(targets, address)
				}
			}
		}
		if !raised && len(targets) == len(scope.Targets) {
			return plan, nil
		}
		g.Reporter.Say("the plan gives a sink a new value of an ephemeral resource: planning to write all its sinks")
		scope.Targets = targets
		if err := g.Engine.Rewrite(g.order.Sources, counts(entries), nil); err != nil {
			return nil, err
		}
	}
}

// draft saves a plan at the counts as they stand, with nothing in it that the Run must leave out.
func (g *gatekeeper) draft(ctx context.Context, scope tofu.Scope) (_ *proposal, err error) {
	spec, plan := &g.order.Run.Spec, &proposal{driven: map[string][]string{}}
	if plan.Plan, err = savePlan(ctx, g.Engine, spec, scope); err != nil {
		return nil, err
	}
	for _, s := range g.order.Sources {
		if !g.Record.Sources[s.Name].Pending {
			continue
		}
		g.backlog.delivering = append(g.backlog.delivering, s.Sinks...)
		if s.OwnVersion && !scope.RefreshOnly && len(scope.Targets) == 0 {
			if err := g.noteDriven(ctx, scope, s, plan); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case spec.Type == v1alpha1.RunRotate:
		plan.Plan, err = g.backlog.leaveOut(ctx, g.Tools, g.order, scope, plan.Plan)
	case spec.Renewal != nil:
		plan.Plan, err = renewalPlan(ctx, g.Engine, spec, scope, plan.Plan)
	case g.versionsOnly && len(g.backlog.extras(spec, plan.Plan)) > 0:
		err = failure.New(v1alpha1.ReasonPlanFailed, "the sinks cannot be written apart from a change that cannot be planned")
	}
	return plan, err
}

// noteDriven keeps what a source's versionVariable drives out of the backlog.
func (g *gatekeeper) noteDriven(ctx context.Context, scope tofu.Scope, source rotation.Source, plan *proposal) error {
	// Beside sinks, only a provisioner can take the value, and that runs at creation. Only a rotation could leave it out.
	creates := plan.Creates()
	if !source.Untraced() && (g.order.Run.Spec.Type != v1alpha1.RunRotate || len(creates) == 0) {
		return nil
	}
	driven, err := g.findDriven(ctx, scope, source, plan.Plan)
	if err != nil {
		return err
	}
	if source.Untraced() {
		plan.driven[source.Name] = driven
	} else {
		driven = slices.DeleteFunc(driven, func(address string) bool { return !slices.Contains(creates, address) })
	}
	g.backlog.driven = append(g.backlog.driven, driven...)
	return nil
}

// findDriven compares the plan with one at a neighbouring version, since only the engine knows what a variable reaches.
func (g *gatekeeper) findDriven(ctx context.Context, scope tofu.Scope, source rotation.Source, plan *gate.Plan) ([]string, error) {
	g.Reporter.Say("finding what the version of %s drives", source.Name)
	other := counts(g.Record.Sources)
	if other[source.Name]--; other[source.Name] < 0 {
		other[source.Name] = 1
	}
	neighbour, err := planWith(ctx, g.Tools, g.order, scope, other)
	if err != nil {
		return nil, err
	}
	driven := plan.Differences(neighbour)
	for _, change := range plan.Changes {
		// One that is tainted or missing is made at any version, and no attribute of it shows what triggers it.
		if change.Creates && slices.Contains(source.Triggered, change.Resource) && !slices.Contains(driven, change.Address) {
			driven = append(driven, change.Address)
		}
	}
	return driven, nil
}

// planWith makes a trial plan at other counts, and puts the record's back.
func planWith(ctx context.Context, t Tools, order Order, scope tofu.Scope, other map[string]int64) (*gate.Plan, error) {
	if err := t.Engine.Rewrite(order.Sources, other, nil); err != nil {
		return nil, err
	}
	shown, err := makePlan(ctx, t.Engine, scope, trialPlan)
	if err != nil {
		return nil, err
	}
	if err := t.Engine.Rewrite(order.Sources, counts(t.Record.Sources), nil); err != nil {
		return nil, err
	}
	return gate.Read(shown, false)
}

func (p *proposal) allDriven() []string {
	return slices.Concat(slices.Collect(maps.Values(p.driven))...)
}

// drivenInstances says what an apply did to the instances that stand in for an untraced source's sinks.
func drivenInstances(driven []string, changes map[string]*tofu.Change, count int64) (instances []rotation.Instance) {
	// A first value that goes nowhere leaves nothing stale, like one whose sinks have no instances.
	if len(driven) == 0 && count > 0 {
		return []rotation.Instance{{Address: "any resource", Sink: module.Sink{
			Problem: "it has no sink, and its versionVariable changes nothing: use that in a triggers_replace, or remove it from the entry",
		}}}
	}
	for _, address := range driven {
		resource, _ := module.StaticAddress(address) // The plan was read with it.
		instance, change := rotation.Instance{Sink: module.Sink{Address: resource}, Address: address, Was: address}, cmp.Or(changes[address], &tofu.Change{})
		if change.Action == tofu.Create {
			instance.Was = ""
		}
		if change.Done {
			instance.Effect = rotation.Created
		}
		if change.Action != "delete" {
			instances = append(instances, instance)
		}
	}
	return instances
}

// unaskedReplacements returns, as a clause, what the plan may be replacing for a write that no new value caused, or "".
// asked are the instances that an operation replaces.
func (p *proposal) unaskedReplacements(sources []rotation.Source, entries map[string]record.Source, asked []string) string {
	var rotated, names, replaced []string
	for _, s := range sources {
		if entry := entries[s.Name]; entry.Pending && !entry.Unasked {
			rotated = slices.Concat(rotated, p.Of(s.Sinks), p.driven[s.Name])
		}
	}
	for _, s := range sources {
		if !entries[s.Name].Unasked {
			continue
		}
		// A plan does not say what replaces a sink's dependants, so any replacement may be this write's doing.
		own := slices.Concat(p.Of(s.Sinks), p.driven[s.Name])
		for _, address := range p.Replaces() {
			if !slices.Contains(asked, address) && (slices.Contains(own, address) || (!s.Untraced() && !slices.Contains(rotated, address))) {
				names, replaced = append(names, s.Name), append(replaced, address)
			}
		}
	}
	if len(replaced) == 0 {
		return ""
	}
	return fmt.Sprintf(", because it replaces %s while %s is written again with no sign of a new value "+
		"(state was adopted, the record or the fingerprint key was lost, or the way to a sink changed)", listing(replaced), listing(names))
}
