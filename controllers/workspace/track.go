package workspace

import (
	"cmp"
	"hash/fnv"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/schedule"
)

const (
	firstRetry   = 2 * time.Second
	longestRetry = 5 * time.Minute
)

// track is one kind of Run. Each kind is retried, and waits for approval, by itself.
type track struct {
	kind v1alpha1.RunType
	from candidate
	last *v1alpha1.RunSummary
	// blocked keeps a Run that is due from starting.
	blocked error
}

// follow starts the track's next Run if one is due, and otherwise says where the last one left things.
func follow(f facts, t track) decision {
	switch {
	case t.from.problem != nil:
		return decision{verdict: condition.Failed(t.from.problem), after: recheck}
	case t.from.resolving && f.ws.Status.ObservedGeneration == f.ws.Generation && !t.from.rotated:
		// The controller has restarted, or a run was asked for. Either way the answer is a moment away.
		return decision{undecided: true}
	case t.from.resolving:
		return decision{verdict: progressing("looking up the source's revision")}
	}
	cause, rest := due(f, t)
	switch {
	case cause == "":
		return rest
	case t.blocked != nil:
		return decision{verdict: condition.Failed(t.blocked), after: recheck}
	}
	return begin(f, t.kind, cause, t.from)
}

// prompted returns the change or request that calls for a Run, if there is one.
func prompted(f facts, t track) v1alpha1.RunCause {
	last := t.last
	fresh := last == nil || last.Digest != t.from.digest || last.Phase == v1alpha1.RunCancelled
	switch {
	case t.kind == v1alpha1.RunOperate && (fresh || last.Operation != f.operation.Token):
		return v1alpha1.CauseRequest
	case fresh && t.from.rotated && (last != nil || t.kind == v1alpha1.RunRotate):
		return v1alpha1.CauseRotation
	case fresh:
		return v1alpha1.CauseChange
	case t.kind == v1alpha1.RunOperate:
		return ""
	case asked(f.ws, last) != "":
		return asked(f.ws, last)
	case t.kind == v1alpha1.RunRotate && last.Phase == v1alpha1.RunSucceeded && f.ws.Status.LastRun.Number != last.Number:
		// The value has been another, and has changed back, since.
		return v1alpha1.CauseRotation
	}
	return ""
}

// asked returns what a person has asked for since the last Run, if anything.
func asked(ws *v1alpha1.Workspace, last *v1alpha1.RunSummary) v1alpha1.RunCause {
	switch {
	case request(ws) != "" && request(ws) != ws.Status.LastHandledRequest && (last.Type != v1alpha1.RunRotate || request(ws) != last.Request):
		return v1alpha1.CauseRequest
	case unlock(ws) != "" && unlock(ws) != ws.Status.LastHandledUnlock:
		return v1alpha1.CauseUnlock
	case acknowledged(ws) != "" && acknowledged(ws) != last.Acknowledged && last.Phase == v1alpha1.RunFailed:
		return v1alpha1.CauseApproval
	}
	return ""
}

// due returns why a Run is due now, or else what to report until one is.
func due(f facts, t track) (v1alpha1.RunCause, decision) {
	if cause := prompted(f, t); cause != "" {
		return cause, decision{}
	}
	last := t.last
	rest, cause, pause := decision{verdict: applied(f.ws)}, v1alpha1.CauseInterval, interval(f.ws)
	switch last.Phase {
	case v1alpha1.RunFailed:
		rest.verdict, cause = lastFailure(last), v1alpha1.CauseRetry
		if !last.Stalled {
			pause = min(pause, backoff(last.Failures))
		}
	case v1alpha1.RunHeld:
		var released v1alpha1.RunCause
		if released, rest = held(f, t); released != "" {
			return released, decision{}
		}
	}
	left := last.FinishedAt.Add(pause).Sub(f.now)
	if left <= 0 {
		return cause, decision{}
	}
	return "", rest.sooner(left)
}

// held returns what has released a held plan, or else what to report while it is held.
func held(f facts, t track) (v1alpha1.RunCause, decision) {
	last := t.last
	rest := decision{verdict: condition.Verdict{State: condition.Idle, Reason: last.Reason, Message: last.Message}}
	switch last.Reason {
	case v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonDriftDetected:
		if last.PlanID != "" && last.PlanID == approval(f.ws) {
			return v1alpha1.CauseApproval, decision{}
		}
		// The spec is applied, and Drifted tells the rest.
		if last.Reason == v1alpha1.ReasonDriftDetected && !t.from.rotated {
			rest.verdict = applied(f.ws)
		}
	case v1alpha1.ReasonWindowClosed:
		closed, until, err := schedule.Closed(f.ws.Spec.Windows, t.kind == v1alpha1.RunRotate, f.now)
		if err == nil && !closed {
			return v1alpha1.CauseWindow, decision{}
		}
		rest = rest.sooner(until.Sub(f.now))
	}
	return "", rest
}

func lastFailure(last *v1alpha1.RunSummary) condition.Verdict {
	verdict := condition.Verdict{State: condition.Retrying, Reason: last.Reason, Message: last.Message}
	if last.Stalled {
		verdict.State = condition.Stalled
	}
	return verdict
}

func applied(ws *v1alpha1.Workspace) condition.Verdict {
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
	return base + base/10_000*time.Duration(hash.Sum32()%1000)
}

func backoff(failures int32) time.Duration {
	return min(longestRetry, firstRetry<<min(max(failures-1, 0), 16))
}
