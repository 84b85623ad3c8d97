package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// narrow takes out of a rotation's plan whatever the rotation did not cause, since a gate may be holding that back.
func (d *delivery) narrow(ctx context.Context, plan *gate.Plan) (*gate.Plan, error) {
	if d.backlog == nil {
		if err := d.findBacklog(ctx, len(d.extras(plan)) > 0); err != nil {
			return nil, err
		}
	}
	waiting := func(address string) bool { return d.backlog[address] }
	if !slices.ContainsFunc(d.extras(plan), waiting) {
		return plan, nil
	}
	// Instances, since a resource's address does not reach into a module with count or for_each.
	targets := slices.Concat(slices.DeleteFunc(plan.Beyond(d.delivering), waiting), plan.Of(d.delivering))
	if len(targets) == 0 {
		// No targets would mean everything. The sinks themselves are unchanged.
		for _, sink := range d.delivering {
			targets = append(targets, sink.Address)
		}
	}
	if len(targets) > 0 {
		var err error
		if plan, err = d.savePlan(ctx, tofu.Scope{Targets: targets}); err != nil {
			return nil, err
		}
	}
	// A target drags along what it depends on, and a sink's own changes cannot be told to wait.
	if dragged := slices.DeleteFunc(d.extras(plan), func(address string) bool { return !waiting(address) }); len(dragged) > 0 {
		return nil, hold(v1alpha1.ReasonRotationBlocked,
			"the rotation cannot be applied apart from other changes, to %s: it goes out with the Workspace's next apply", d.listing(dragged))
	}
	return plan, nil
}

// extras lists the instances to which a plan does more than write a new version of a sink.
func (d *delivery) extras(plan *gate.Plan) []string {
	// The environment and variables from Secrets are read as they are now, so they may hold a pending change.
	changed := !d.run.Spec.DriftCheck
	if !changed && d.config.Open() {
		return plan.Beyond(d.delivering)
	}
	return slices.Concat(plan.Beyond(d.delivering), plan.Reshapes(d.delivering, changed))
}

// findBacklog plans as if nothing had been rotated, if there is any need to.
func (d *delivery) findBacklog(ctx context.Context, needed bool) error {
	d.backlog = map[string]bool{}
	if !needed {
		return nil
	}
	d.say("finding the changes that are not the rotation's")
	if err := d.rewriteAt(func(entry record.Source) int64 { return max(0, entry.Delivered-1) }, nil); err != nil {
		return err
	}
	shown, err := d.plan(ctx, tofu.Scope{}, d.trialFile())
	if err != nil {
		return err
	}
	before, err := gate.Read(shown, false)
	if err != nil {
		return err
	}
	for _, address := range d.extras(before) {
		d.backlog[address] = true
	}
	return d.rewrite(nil)
}

// listing joins the first few addresses for a message.
func (j *job) listing(addresses []string) string {
	const most = 10
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	if len(addresses) > most {
		addresses = append(addresses[:most], "…")
	}
	return j.redactKeys(strings.Join(addresses, ", "))
}
