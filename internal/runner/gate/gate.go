package gate

import (
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/schedule"
)

// Circumstances are what, beside the plan, decides whether it is applied.
type Circumstances struct {
	v1alpha1.Gates
	// RotationOnly is true if the plan has nothing in it but a rotation and what follows from one.
	RotationOnly bool
	// DriftCheck is true if the module and its variables have been applied before.
	DriftCheck bool
	// Replace are the instances that an operation asks to replace, which is no drift.
	Replace []string
	// Sinks are those that the run is delivering a new value to, and AllSinks those of every source.
	Sinks, AllSinks []module.Sink
	// Driven are the instances that a new version changes through a versionVariable, for a value that has no sink.
	Driven []string
}

// Consent returns why the plan needs a person, or "" if it needs none. No approval lifts PlanOnly.
func Consent(plan *Plan, c Circumstances) v1alpha1.Reason {
	destructive := func(change Change) bool { return change.destructive(c) }
	unasked := func(change Change) bool { return change.Resource != "" && !slices.Contains(c.Replace, change.Address) }
	rotates := func(change Change) bool { return change.of(c.Sinks) || slices.Contains(c.Driven, change.Address) }
	reporting := c.DriftCheck && c.Drift == v1alpha1.DriftReport
	switch {
	case len(plan.Changes) == 0:
	case c.RotationOnly:
		// What depends on a replaced sink may be replaced in turn, and that is not the sink's own replacement.
		if c.RotationNeedsApproval() || (c.Approval == v1alpha1.ApprovalNonDestructive && slices.ContainsFunc(plan.Changes, destructive)) {
			return v1alpha1.ReasonAwaitingApproval
		}
	case c.Approval == v1alpha1.ApprovalNever:
		return v1alpha1.ReasonPlanOnly
	case reporting && len(c.Replace) == 0:
		return v1alpha1.ReasonDriftDetected
	case c.Approval == v1alpha1.ApprovalManual,
		reporting && slices.ContainsFunc(plan.Changes, unasked),
		c.Approval == v1alpha1.ApprovalNonDestructive && slices.ContainsFunc(plan.Changes, destructive),
		c.RotationNeedsApproval() && slices.ContainsFunc(plan.Changes, rotates):
		return v1alpha1.ReasonAwaitingApproval
	}
	return ""
}

// Closed reports whether the windows hold the plan back now, and until when. A zero time means no end in sight.
func Closed(plan *Plan, c Circumstances, now time.Time) (closed bool, until time.Time, err error) {
	if len(plan.Changes) == 0 {
		return false, time.Time{}, nil
	}
	return schedule.Closed(c.Windows, c.RotationOnly, now)
}
