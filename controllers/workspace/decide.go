package workspace

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
)

// recheck covers the changes that no watch reports.
const recheck = time.Minute

// decision is at most one action, and what to report.
type decision struct {
	start v1alpha1.RunType
	cause v1alpha1.RunCause
	// renewal is what a Renew Run is to do.
	renewal *v1alpha1.SlotRenewal

	cancel, approve, release bool
	// refusal is why the operation ends without a Run.
	refusal error
	// undecided leaves the conditions as they are.
	undecided bool

	verdict condition.Verdict
	after   time.Duration
}

func (d decision) ready() bool { return !d.undecided && d.verdict.State == condition.Ready }

func (d decision) acts() bool {
	return d.start != "" || d.cancel || d.approve || d.release || d.refusal != nil
}

// sooner makes the decision be taken again after at most this long.
func (d decision) sooner(after time.Duration) decision {
	if after > 0 && (d.after == 0 || after < d.after) {
		d.after = after
	}
	return d
}

// and joins two decisions to start nothing. The first that is not Ready is reported.
func (d decision) and(other decision) decision {
	if d.verdict.State == condition.Ready && other.verdict.State != condition.Ready {
		d.verdict = other.verdict
	}
	return d.sooner(other.after)
}

// decide finds what the Workspace wants, and then compares that with the Run that it has.
func decide(f facts) decision {
	d := want(f, checks)
	if f.active != nil {
		d = compareWithActive(f, d)
	}
	d.verdict = withWayOut(f.ws, d.verdict)
	if spec := f.ws.Spec.Source; spec.FluxRef != nil && spec.Interval != nil && !allowsNoRun(f.ws) {
		// Flux is optional, so its kinds cannot be watched.
		d = d.sooner(spec.Interval.Duration)
	}
	return d
}

func withWayOut(ws *v1alpha1.Workspace, verdict condition.Verdict) condition.Verdict {
	if verdict.State != condition.Ready && verdict.State != condition.Progressing && owesDestroy(ws) {
		verdict.Message += " (to delete the Workspace and keep its resources, set deletionPolicy to Retain)"
	}
	return verdict
}

// compareWithActive cancels the active Run, approves its plan or leaves it be. It starts none.
func compareWithActive(f facts, wanted decision) decision {
	run, waiting := f.active, f.active.Status.Phase == v1alpha1.RunWaiting
	approved := waiting && run.Status.Plan != nil && run.Status.Plan.ID == approval(f.ws)
	passedOn := run.Status.ApprovedPlan == approval(f.ws)
	switch {
	case (waiting || run.Status.Phase == v1alpha1.RunPending) && (outranked(run, wanted) || outdated(f)):
		return decision{cancel: true, verdict: progressing("Run %s is superseded", run.Name)}
	case !contract.RightsOf(&run.Spec).AffectsStatus:
		// The Workspace reports what it would without this Run, and without the operation that it may be answering.
		own := want(f, checksWithoutOperations)
		if own.release || (own.start != "" && own.start != v1alpha1.RunWarm) {
			return decision{verdict: progressing("waiting for Run %s to end", run.Name)}
		}
		return decision{verdict: own.verdict, undecided: own.undecided, after: own.after}
	case approved && !passedOn && f.blocked != nil && !forRotation(run.Spec.Type):
		return reportProblem(f.blocked)
	case approved:
		return decision{approve: !passedOn, verdict: progressing("plan %s is approved", run.Status.Plan.ID)}
	}
	return decision{verdict: progressOf(f.ws, run)}
}

// outranked reports whether a Run that has not begun, or is waiting with a plan, should make way for the wanted one.
func outranked(run *v1alpha1.Run, wanted decision) bool {
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	waiting := run.Status.Phase == v1alpha1.RunWaiting && wanted.cause != v1alpha1.CauseRetry
	switch {
	case waiting && wanted.start == v1alpha1.RunOutputs:
		// A minted slot's outputs wait for no approval, and the plan will have the same ID again.
		return true
	case run.Spec.Type == v1alpha1.RunRotate:
		return false
	case waiting && wanted.start == v1alpha1.RunRenew && run.Spec.Type != v1alpha1.RunRenew:
		return true
	case wanted.cause == v1alpha1.CauseRotation && run.Spec.Cause != v1alpha1.CauseRotation && reason == v1alpha1.ReasonQueued:
		// It would deliver the value too, but from too far back in the queue.
		return true
	}
	return run.Spec.Type != v1alpha1.RunWarm && wanted.start != run.Spec.Type && (wanted.start == v1alpha1.RunRotate || wanted.start == v1alpha1.RunOperate)
}

// forRotation reports whether a type of Run does a rotation's work with the last applied module, in place of an apply.
func forRotation(runType v1alpha1.RunType) bool {
	return runType == v1alpha1.RunRotate || runType == v1alpha1.RunRenew
}

// outdated reports whether the active Run differs from one of its type that was started now.
// A changed value does not count against one that has not begun: its runner reads the newest.
func outdated(f facts) bool {
	run, from := f.active, f.candidateFor(f.active.Spec.Type)
	switch {
	case allowsNoRun(f.ws) || deleting(f.ws) != (run.Spec.Type == v1alpha1.RunDestroy) || from == nil:
		return true
	case run.Spec.Type == v1alpha1.RunOperate && !equality.Semantic.DeepEqual(f.operation, run.Spec.Operation):
		return true
	case run.Spec.Renewal != nil && !f.minted.wants(*run.Spec.Renewal):
		return true
	case !from.usable():
		return !from.resolving
	}
	return !equality.Semantic.DeepEqual(from.target, run.Spec.Target) || (run.Status.Phase == v1alpha1.RunWaiting && from.digest != run.Status.Digest)
}

// progressOf is what a Workspace reports of its active Run.
func progressOf(ws *v1alpha1.Workspace, run *v1alpha1.Run) condition.Verdict {
	reason, message, unready := condition.Explanation(run.Status.Conditions)
	switch {
	case reason == v1alpha1.ReasonQueued && run.Spec.Cause != v1alpha1.CauseRetry:
		return condition.Verdict{State: condition.Progressing, Reason: reason, Message: message}
	case unready && run.Status.Phase == v1alpha1.RunWaiting:
		return condition.Verdict{State: condition.Idle, Reason: reason, Message: message}
	case unready:
		return condition.Verdict{State: condition.Retrying, Reason: reason, Message: message}
	}
	return underWay(ws, run.Spec.Type, run.Spec.Cause)
}

func startRun(f facts, runType v1alpha1.RunType, cause v1alpha1.RunCause) decision {
	return decision{start: runType, cause: cause, verdict: underWay(f.ws, runType, cause)}
}

// underWay keeps a failure in view while it is retried, so that Ready does not flap.
func underWay(ws *v1alpha1.Workspace, runType v1alpha1.RunType, cause v1alpha1.RunCause) condition.Verdict {
	if last := ws.Status.LastRun; cause == v1alpha1.CauseRetry && last != nil && last.Phase == v1alpha1.RunFailed {
		return lastFailure(last)
	}
	return progressing("%s Run in progress, cause: %s", runType, cause)
}

func reportProblem(problem error) decision {
	return decision{verdict: condition.Failed(problem), after: recheck}
}

func progressing(format string, args ...any) condition.Verdict {
	return condition.Progressing.Because(v1alpha1.ReasonProgressing, format, args...)
}
