package workspace

import (
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/backoff"
)

// longestLead is how long before a scheduled rotation a pod is made ready, if it would stay for twice that.
const longestLead = time.Minute

// check is one thing that a Workspace may need.
type check struct {
	// decide is given the decision so far, and returns it as it is if it has nothing to add. A final one ends the list.
	decide       func(f facts, soFar decision) (d decision, final bool)
	forOperation bool
}

// checks give rotations the first turn, one-off operations the second, renewals the third, and the spec the last.
// Only one plan at a time waits for a person, so one that waits holds up those after it.
var checks = []check{
	{decide: checkRelease},
	{decide: checkSuspend},
	{decide: checkDestroy},
	{decide: checkMinted},
	{decide: checkRotation},
	{decide: checkOperation, forOperation: true},
	{decide: checkRenewals},
	{decide: checkApply},
	{decide: checkOutputs},
	{decide: checkPlanRef, forOperation: true},
	{decide: checkWarm},
}

var checksWithoutOperations = slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return c.forOperation })

// want returns what a Workspace would do if it had no active Run.
func want(f facts, checks []check) (d decision) {
	for _, c := range checks {
		var final bool
		if d, final = c.decide(f, d); final {
			break
		}
	}
	return d
}

func checkRelease(f facts, soFar decision) (decision, bool) {
	if !deleting(f.ws) || owesDestroy(f.ws) {
		return soFar, false
	}
	if awaitsTrail(f.ws) {
		return decision{verdict: progressing("waiting for the trail to be written")}, true
	}
	return decision{release: true}, true
}

func checkSuspend(f facts, soFar decision) (decision, bool) {
	if !f.ws.Spec.Suspend {
		return soFar, false
	}
	return decision{verdict: condition.Verdict{State: condition.Idle, Reason: v1alpha1.ReasonSuspended, Message: "spec.suspend is true, so no run starts"}}, true
}

func checkDestroy(f facts, soFar decision) (decision, bool) {
	if !deleting(f.ws) {
		return soFar, false
	}
	return follow(f, v1alpha1.RunDestroy), true
}

// checkMinted reads the outputs of minted slots from state. That needs no approval, so it goes before all that may wait for one.
func checkMinted(f facts, d decision) (decision, bool) {
	from, last := f.candidateFor(v1alpha1.RunOutputs), f.ws.Status.LastRun
	if f.minted.problem != nil {
		d = reportProblem(f.minted.problem)
	}
	switch {
	case !f.minted.stale || !from.usable() || applyGoesFirst(f):
		return d, false
	case last == nil || last.Type != v1alpha1.RunOutputs || last.Phase != v1alpha1.RunFailed || last.Digest != from.digest:
		return startRun(f, v1alpha1.RunOutputs, v1alpha1.CauseOutputsMissing), true
	}
	if left := last.FinishedAt.Add(backoff.After(last.Failures)).Sub(f.now); left > 0 {
		return decision{verdict: lastFailure(last), after: left}, false
	}
	return startRun(f, v1alpha1.RunOutputs, v1alpha1.CauseRetry), true
}

// checkRotation delivers new values with the last applied module. A rotation that fails lets the rest go on, since that may mend it.
func checkRotation(f facts, soFar decision) (decision, bool) {
	if f.applied == nil || !f.applied.rotated || f.applied.problem != nil || !needsRotateRun(f) || deliveredByFailedApply(f) {
		return soFar, false
	}
	d := follow(f, v1alpha1.RunRotate)
	return d, d.start != "" || (d.verdict.State == condition.Idle && holdsUpApply(v1alpha1.RunRotate, d.verdict.Reason))
}

// checkOperation answers any operation but the plan of another ref. One that cannot run holds nothing up.
func checkOperation(f facts, soFar decision) (decision, bool) {
	if f.operation == nil || f.asksForPlanRef() {
		return soFar, false
	}
	d := follow(f, v1alpha1.RunOperate)
	if f.forOperation.problem != nil {
		return soFar.and(d), false
	}
	// One that is held for drift leaves the Workspace Ready, and so with a use for a warm pod.
	return checkWarm(f, d)
}

// checkRenewals replaces the resources of minted slots. Each renewal is a track of its own, and one that fails lets the rest go on.
func checkRenewals(f facts, soFar decision) (decision, bool) {
	// A rehearsal's target reads values that must not be written yet.
	if len(f.minted.renewals) == 0 || f.applied == nil || f.applied.target.Rehearsal || applyGoesFirst(f) {
		return soFar, false
	}
	if f.applied.problem != nil {
		return reportProblem(f.applied.problem).and(soFar), false
	}
	for _, renewal := range f.minted.renewals {
		d := startIfDue(f, v1alpha1.RunRenew, progressOfRenewal(&f.ws.Status, renewal.RenewalRequest).LastRun)
		if d.start != "" {
			renewal.Apart, d.renewal = f.current.basis != f.ws.Status.LastAppliedBasis, &renewal
		}
		if d.start != "" || (d.verdict.State == condition.Idle && holdsUpApply(v1alpha1.RunRenew, d.verdict.Reason)) {
			return d, true
		}
		soFar = d.and(soFar)
	}
	return soFar, false
}

// holdsUpApply reports whether no apply goes ahead of a rotation or a renewal that is held for this reason.
func holdsUpApply(track v1alpha1.RunType, reason v1alpha1.Reason) bool {
	return reason != v1alpha1.ReasonRotationBlocked && (track != v1alpha1.RunRenew || reason != v1alpha1.ReasonPlanOnly)
}

// checkApply applies the spec. Only an apply that delivers a rotation goes before the plan of another ref.
func checkApply(f facts, soFar decision) (decision, bool) {
	d := follow(f, v1alpha1.RunApply)
	if d.start != "" || d.undecided {
		return d, d.cause == v1alpha1.CauseRotation
	}
	if f.applied != nil && f.applied.basis != f.current.basis {
		// It may read a Secret that the spec no longer names, and so no watch covers.
		d = d.sooner(recheck)
	}
	return d.and(soFar), false
}

// checkOutputs reads missing outputs from state, if no apply is about to.
func checkOutputs(f facts, soFar decision) (decision, bool) {
	apply, last, from := follow(f, v1alpha1.RunApply), f.ws.Status.LastRun, f.candidateFor(v1alpha1.RunOutputs)
	switch {
	case !apply.ready() && (apply.verdict.State != condition.Idle || f.ws.Status.State == nil):
		return soFar, false
	case f.outputsProblem != nil:
		return soFar.and(reportProblem(f.outputsProblem)), false
	case !f.outputsMissing || !from.usable():
		return soFar, false
	case last != nil && last.Type == v1alpha1.RunOutputs && last.Phase == v1alpha1.RunFailed && last.Digest == from.digest:
		if left := last.FinishedAt.Add(backoff.After(last.Failures)).Sub(f.now); left > 0 {
			return soFar.and(decision{verdict: lastFailure(last), after: left}), false
		}
	}
	return startRun(f, v1alpha1.RunOutputs, v1alpha1.CauseOutputsMissing), false
}

// checkPlanRef puts the plan of another ref before the Run that was to start, and leaves what is reported as it is.
func checkPlanRef(f facts, soFar decision) (decision, bool) {
	if !f.asksForPlanRef() || f.forOperation.resolving {
		return soFar, false
	}
	d := decision{refusal: f.forOperation.problem, verdict: soFar.verdict, undecided: soFar.undecided, after: soFar.after}
	if d.refusal == nil {
		d.start, d.cause = v1alpha1.RunOperate, v1alpha1.CauseRequest
	}
	return d, true
}

// checkWarm has a pod ready when the next scheduled rotation of a Ready Workspace comes, and leaves it Ready.
func checkWarm(f facts, d decision) (decision, bool) {
	from, last := f.candidateFor(v1alpha1.RunWarm), f.ws.Status.LastRun
	stay := from.target.Configuration.Stay()
	lead := min(longestLead, stay/2).Truncate(time.Second)
	if !d.ready() || !from.usable() || lead == 0 || !from.nextRotation.After(f.now) {
		return d, true
	}
	if left := from.nextRotation.Add(-lead).Sub(f.now); left > 0 {
		return d.sooner(left), true
	}
	if last != nil && last.Type != v1alpha1.RunWarm && !last.FinishedAt.Add(stay).After(from.nextRotation.Add(lead/2)) {
		d.start, d.cause = v1alpha1.RunWarm, v1alpha1.CauseSchedule
	}
	return d, true
}
