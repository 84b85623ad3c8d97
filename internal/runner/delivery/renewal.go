package delivery

import (
	"context"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// renewalPlan returns the saved plan of a renewal, once that is sure to replace the slot's resource and to spare the one in use.
// A refusal is retried, since an apply may mend its cause.
func renewalPlan(ctx context.Context, engine Engine, spec *v1alpha1.RunSpec, scope tofu.Scope, plan *gate.Plan) (_ *gate.Plan, err error) {
	renewal := spec.Renewal
	refuse := func(problem, address, fix string) error {
		return failure.New(v1alpha1.ReasonRenewalRefused, "slot %s of SecretRotation %s is not renewed, because %s %s: %s", renewal.Slot, renewal.Rotation, problem, address, fix)
	}
	const lacks, correct = "the applied module has no instance", "correct the slot's resource.address, or apply a module that has it"
	switch {
	case !slices.Contains(plan.Creates(), renewal.Address):
		return nil, refuse(lacks, renewal.Address, correct)
	case renewal.InUse != "" && !plan.Covers(renewal.InUse):
		// An address that matches nothing would guard nothing.
		return nil, refuse(lacks, renewal.InUse, correct)
	case plan.Forgets(renewal.Address):
		return nil, refuse("the old credential would go on working after the replacement of", renewal.Address, "remove destroy = false from its lifecycle")
	case renewal.Apart:
		if plan, err = renewalApart(ctx, engine, spec, scope, plan); err != nil {
			return nil, err
		}
	}
	if plan.Disturbs(renewal.InUse) {
		return nil, refuse("the plan would change, replace or destroy the credential in use,", renewal.InUse, "make that resource independent of "+renewal.Address+", and correct any drift of it")
	}
	return plan, nil
}

// renewalApart replaces the saved plan with one that has none of what a plan would change with no renewal, if it has any.
func renewalApart(ctx context.Context, engine Engine, spec *v1alpha1.RunSpec, scope tofu.Scope, plan *gate.Plan) (*gate.Plan, error) {
	if len(plan.Beyond(nil)) == 1 {
		return plan, nil
	}
	shown, err := makePlan(ctx, engine, tofu.Scope{Unlocked: scope.Unlocked}, trialPlan)
	if err != nil {
		return nil, err
	}
	unrenewed, err := gate.Read(shown, false)
	if err != nil {
		return nil, err
	}
	anyway := unrenewed.Beyond(nil)
	waiting := func(address string) bool { return address != spec.Renewal.Address && slices.Contains(anyway, address) }
	if !slices.ContainsFunc(plan.Beyond(nil), waiting) {
		return plan, nil
	}
	scope.Targets = slices.DeleteFunc(plan.Beyond(nil), waiting)
	if plan, err = savePlan(ctx, engine, spec, scope); err != nil {
		return nil, err
	}
	// A target drags along what it depends on.
	if dragged := slices.DeleteFunc(plan.Beyond(nil), func(address string) bool { return !waiting(address) }); len(dragged) > 0 {
		return nil, failure.New(v1alpha1.ReasonRotationBlocked, "slot %s of SecretRotation %s cannot be renewed apart from other changes, to %s: let the Workspace's next apply through",
			spec.Renewal.Slot, spec.Renewal.Rotation, listing(dragged))
	}
	return plan, nil
}

// reportRenewed tells of a replacement at once, so that no later failure has it repeated.
func (a applier) reportRenewed(ctx context.Context) {
	progress := progressOf(a.Record.Record, a.order.Sources)
	progress.Renewed = true
	if err := a.Reporter.Applied(context.WithoutCancel(ctx), progress, false); err != nil {
		// Each later report has it too.
		a.Reporter.Say("reporting the renewal: %v", err)
	}
}
