package workspace

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/schedule"
	"github.com/silken-operator/silken/internal/operator/backoff"
)

// follow starts the next Run of a track if one is due and nothing blocks it, and otherwise says where the last one left things.
// Each track is retried, and waits for approval, by itself.
func follow(f facts, track v1alpha1.RunType) decision {
	from := f.candidateFor(track)
	switch {
	case from.problem != nil:
		return reportProblem(from.problem)
	case from.resolving && f.ws.Status.ObservedGeneration == f.ws.Generation && !from.rotated:
		// The controller has restarted, or a run was asked for. Either way the answer is a moment away.
		return decision{undecided: true}
	case from.resolving:
		return decision{verdict: progressing("looking up the source's revision")}
	}
	d := startIfDue(f, track, *lastOnTrack(&f.ws.Status, track))
	if f.blocked != nil && (d.start == v1alpha1.RunApply || d.start == v1alpha1.RunDestroy) {
		return reportProblem(f.blocked)
	}
	return d
}

// lastOnTrack is where a status keeps the last result of a type of Run. Types with no track have only the last of all.
func lastOnTrack(status *v1alpha1.WorkspaceStatus, runType v1alpha1.RunType) **v1alpha1.RunSummary {
	return cmp.Or(map[v1alpha1.RunType]**v1alpha1.RunSummary{
		v1alpha1.RunApply: &status.LastApply, v1alpha1.RunDestroy: &status.LastApply,
		v1alpha1.RunRotate: &status.LastRotation, v1alpha1.RunOperate: &status.LastOperation,
	}[runType], &status.LastRun)
}

// prompted returns the change or request that calls for a Run, if there is one.
func prompted(f facts, track v1alpha1.RunType, last *v1alpha1.RunSummary) v1alpha1.RunCause {
	from := f.candidateFor(track)
	fresh := last == nil || last.Digest != from.digest || last.Phase == v1alpha1.RunCancelled
	switch {
	case track == v1alpha1.RunDestroy && (last == nil || last.Type != track):
		return v1alpha1.CauseDeletion
	case track == v1alpha1.RunOperate && (fresh || last.Operation != f.operation.Token):
		return v1alpha1.CauseRequest
	case fresh && (track == v1alpha1.RunRenew || (from.rotated && (last != nil || track == v1alpha1.RunRotate))):
		return v1alpha1.CauseRotation
	case fresh:
		return v1alpha1.CauseChange
	case track == v1alpha1.RunOperate:
		return ""
	case track == v1alpha1.RunRotate && last.Phase == v1alpha1.RunSucceeded && f.ws.Status.LastRun.Number != last.Number:
		// The value has been another, and has changed back, since.
		return cmp.Or(asked(f.ws, last), v1alpha1.CauseRotation)
	}
	return asked(f.ws, last)
}

// asked returns what a person has asked for since the last Run, if anything.
func asked(ws *v1alpha1.Workspace, last *v1alpha1.RunSummary) v1alpha1.RunCause {
	switch {
	case request(ws) != "" && request(ws) != ws.Status.LastHandledRequest && (!forRotation(last.Type) || request(ws) != last.Request):
		return v1alpha1.CauseRequest
	case unlock(ws) != "" && unlock(ws) != ws.Status.LastHandledUnlock:
		return v1alpha1.CauseUnlock
	case acknowledged(ws) != "" && acknowledged(ws) != last.Acknowledged && last.Phase == v1alpha1.RunFailed:
		return v1alpha1.CauseApproval
	}
	return ""
}

// startIfDue starts a Run if one is prompted, a gate has opened or the pause has ended. Until then it reports how the last ended.
func startIfDue(f facts, track v1alpha1.RunType, last *v1alpha1.RunSummary) decision {
	if cause := prompted(f, track, last); cause != "" {
		return startRun(f, track, cause)
	}
	d, cause, pause := decision{verdict: upToDate(f.ws)}, v1alpha1.CauseInterval, interval(f.ws)
	switch last.Phase {
	case v1alpha1.RunFailed:
		d.verdict, cause = lastFailure(last), v1alpha1.CauseRetry
		if !last.Stalled {
			pause = min(pause, backoff.After(last.Failures))
		}
	case v1alpha1.RunHeld:
		if d = awaitGate(f, track, last); d.start != "" {
			return d
		}
	}
	if left := last.FinishedAt.Add(pause).Sub(f.now); left > 0 {
		return d.sooner(left)
	}
	return startRun(f, track, cause)
}

// awaitGate starts a Run if a held plan may now go ahead, and otherwise reports what holds it.
func awaitGate(f facts, track v1alpha1.RunType, last *v1alpha1.RunSummary) decision {
	d := decision{verdict: condition.Verdict{State: condition.Idle, Reason: last.Reason, Message: last.Message}}
	switch last.Reason {
	case v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonDriftDetected:
		if last.PlanID != "" && last.PlanID == approval(f.ws) {
			return startRun(f, track, v1alpha1.CauseApproval)
		}
		// The spec is applied, and Drifted tells the rest.
		if last.Reason == v1alpha1.ReasonDriftDetected && !f.candidateFor(track).rotated {
			d.verdict = upToDate(f.ws)
		}
	case v1alpha1.ReasonAwaitingOthers:
		// With its approval gone, the real Run would be held while the others write.
		if last.PlanID != "" && last.PlanID != approval(f.ws) {
			return startRun(f, track, v1alpha1.CauseApproval)
		}
	case v1alpha1.ReasonWindowClosed:
		closed, until, err := schedule.Closed(f.ws.Spec.Windows, track == v1alpha1.RunRotate, f.now)
		if err == nil && !closed {
			return startRun(f, track, v1alpha1.CauseWindow)
		}
		d = d.sooner(until.Sub(f.now))
	}
	return d
}

func lastFailure(last *v1alpha1.RunSummary) condition.Verdict {
	verdict := condition.Verdict{State: condition.Retrying, Reason: last.Reason, Message: last.Message}
	if last.Stalled {
		verdict.State = condition.Stalled
	}
	return verdict
}

func upToDate(ws *v1alpha1.Workspace) condition.Verdict {
	message := "applied " + cmp.Or(ws.Status.LastAppliedRevision, "the module") + " with the current inputs"
	if ws.Spec.Approval == v1alpha1.ApprovalNever {
		message = "the plan has no changes"
	}
	return condition.Verdict{State: condition.Ready, Reason: v1alpha1.ReasonSucceeded, Message: message}
}

// interval adds up to a tenth, the same each time for one Workspace, so that those made together drift apart.
func interval(ws *v1alpha1.Workspace) time.Duration {
	base := time.Hour
	if ws.Spec.Interval != nil {
		base = ws.Spec.Interval.Duration
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(ws.UID))
	return max(base, base+base/10_000*time.Duration(hash.Sum32()%1000)) // The sum can overflow.
}
