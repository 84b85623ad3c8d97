package delivery

import (
	"context"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// backlog tells a rotation's changes from those that a plan would have anyway, which a gate may be holding back.
type backlog struct {
	// delivering are the sinks that have been due a value during this Run.
	delivering []module.Sink
	// driven are the instances through which a versionVariable has been delivering a value.
	driven []string
	// clean are the instances that an earlier plan of this Run showed to have no backlog.
	clean []string
	// addresses is nil until it is known.
	addresses map[string]bool
}

// follow takes over the sinks that an earlier plan was delivering to.
func (b *backlog) follow(earlier backlog) { b.delivering = append(b.delivering, earlier.delivering...) }

// leaveOut replaces the saved plan of a rotation with one that has none of the backlog, if it has any.
func (b *backlog) leaveOut(ctx context.Context, t Tools, order Order, scope tofu.Scope, plan *gate.Plan) (_ *gate.Plan, err error) {
	spec := &order.Run.Spec
	if b.addresses == nil {
		if b.addresses, err = b.find(ctx, t, order, scope, plan); err != nil {
			return nil, err
		}
	}
	creates := plan.Creates()
	waiting := func(address string) bool {
		// What a failed attempt has left tainted, or missing, is the rotation's to make again.
		return b.addresses[address] && (!spec.DriftCheck || !slices.Contains(b.driven, address) || !slices.Contains(creates, address))
	}
	if !slices.ContainsFunc(b.extras(spec, plan), waiting) {
		return plan, nil
	}
	// Instances, since a resource's address does not reach into a module with count or for_each.
	targets := slices.Concat(slices.DeleteFunc(plan.Beyond(b.delivering), waiting), plan.Of(b.delivering), b.driven)
	targets = slices.Compact(slices.Sorted(slices.Values(targets)))
	if len(targets) == 0 {
		// No targets would mean everything. The sinks themselves are unchanged.
		sinks := b.delivering
		if len(sinks) == 0 {
			// A Workspace that is back from a backup has this Run only to learn what they hold.
			for _, source := range order.Sources {
				sinks = append(sinks, source.Live...)
			}
		}
		for _, sink := range sinks {
			targets = append(targets, sink.Address)
		}
	}
	if len(targets) > 0 {
		if plan, err = savePlan(ctx, t.Engine, spec, tofu.Scope{Targets: targets, Unlocked: scope.Unlocked}); err != nil {
			return nil, err
		}
	}
	// A target drags along what it depends on, and a sink's own changes cannot be told to wait.
	if dragged := slices.DeleteFunc(b.extras(spec, plan), func(address string) bool { return !waiting(address) }); len(dragged) > 0 {
		return nil, hold(v1alpha1.ReasonRotationBlocked,
			"the rotation cannot be applied apart from other changes, to %s: it goes out with the Workspace's next apply", listing(dragged))
	}
	return plan, nil
}

// extras lists the instances to which a plan does more than write a new version of a sink.
func (b *backlog) extras(spec *v1alpha1.RunSpec, plan *gate.Plan) []string {
	// The environment and variables from Secrets are read as they are now, so they may hold a pending change.
	changed := !spec.DriftCheck
	if !changed && spec.Open() {
		return plan.Beyond(b.delivering)
	}
	return slices.Concat(plan.Beyond(b.delivering), plan.Reshapes(b.delivering, changed))
}

// find plans as if nothing had been rotated, if the rotation's plan gives any cause to.
func (b *backlog) find(ctx context.Context, t Tools, order Order, scope tofu.Scope, plan *gate.Plan) (map[string]bool, error) {
	addresses, delivered := map[string]bool{}, map[string]int64{}
	if len(b.extras(&order.Run.Spec, plan)) == 0 {
		return addresses, nil
	}
	t.Reporter.Say("finding the changes that are not the rotation's")
	for name, entry := range t.Record.Sources {
		delivered[name] = max(0, entry.Delivered-1)
	}
	unrotated, err := planWith(ctx, t, order, scope, delivered)
	if err != nil {
		return nil, err
	}
	for _, address := range b.extras(&order.Run.Spec, unrotated) {
		addresses[address] = !slices.Contains(b.clean, address)
	}
	return addresses, nil
}
