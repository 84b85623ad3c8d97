package workspace

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// recheck covers the changes that no watch reports.
const recheck = time.Minute

// decision is at most one action, and what to report.
type decision struct {
	start v1alpha1.RunType
	cause v1alpha1.RunCause
	from  candidate

	cancel, approve, release bool
	// refusal is why the operation ends without a Run.
	refusal error
	// undecided leaves the conditions as they are.
	undecided bool

	verdict condition.Verdict
	after   time.Duration
}

// sooner makes the decision be taken again after at most this long.
func (d decision) sooner(after time.Duration) decision {
	if after > 0 && (d.after == 0 || after < d.after) {
		d.after = after
	}
	return d
}

func decide(f facts) decision {
	d := choose(f)
	d.verdict = withWayOut(f.ws, d.verdict)
	if spec := f.ws.Spec.Source; spec.FluxRef != nil && spec.Interval != nil && !resting(f.ws) {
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

func choose(f facts) decision {
	switch {
	case f.active != nil:
		return whileActive(f)
	case deleting(f.ws) && !owesDestroy(f.ws):
		return decision{release: true}
	case f.ws.Spec.Suspend:
		return decision{verdict: condition.Verdict{State: condition.Idle, Reason: v1alpha1.ReasonSuspended, Message: "spec.suspend is true, so no run starts"}}
	case deleting(f.ws):
		return forDestroy(f)
	}
	return warming(f, whileIdle(f))
}

func whileActive(f facts) decision {
	run := f.active
	if (run.Status.Phase == v1alpha1.RunPending || run.Status.Phase == v1alpha1.RunWaiting) && superseded(f) {
		return decision{cancel: true, verdict: progressing("Run %s is superseded", run.Name)}
	}
	if aside(run.Spec.Type, run.Spec.Operation) {
		return meanwhile(f)
	}
	if plan := run.Status.Plan; run.Status.Phase == v1alpha1.RunWaiting && plan != nil && plan.ID == approval(f.ws) {
		if f.blocked != nil && run.Spec.Type != v1alpha1.RunRotate && run.Status.ApprovedPlan != plan.ID {
			return decision{verdict: condition.Failed(f.blocked), after: recheck}
		}
		return decision{approve: run.Status.ApprovedPlan != plan.ID, verdict: progressing("plan %s is approved", plan.ID)}
	}
	reason, message, unready := condition.Explanation(run.Status.Conditions)
	if reason == v1alpha1.ReasonQueued && run.Spec.Cause != v1alpha1.CauseRetry {
		return decision{verdict: condition.Verdict{State: condition.Progressing, Reason: reason, Message: message}}
	}
	if unready {
		verdict := condition.Verdict{State: condition.Retrying, Reason: reason, Message: message}
		if run.Status.Phase == v1alpha1.RunWaiting {
			verdict.State = condition.Idle
		}
		return decision{verdict: verdict}
	}
	return underWay(f.ws, run.Spec.Type, run.Spec.Cause)
}

// meanwhile is what a Workspace reports during a Run that says nothing about it: what it would without that Run.
func meanwhile(f facts) decision {
	run := f.active.Name
	f.active, f.operation = nil, nil
	d := choose(f)
	if d.release || (d.start != "" && d.start != v1alpha1.RunWarm) {
		return decision{verdict: progressing("waiting for Run %s to end", run)}
	}
	return decision{verdict: d.verdict, undecided: d.undecided, after: d.after}
}

// outranked reports whether a Run that has not begun, or is waiting with a plan, should make way for the next.
func outranked(run *v1alpha1.Run, next decision) bool {
	kind := run.Spec.Type
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	switch {
	case kind == v1alpha1.RunRotate || next.start == "":
		return false
	case next.cause == v1alpha1.CauseRotation && run.Spec.Cause != v1alpha1.CauseRotation && reason == v1alpha1.ReasonQueued:
		// It would deliver the value too, but from too far back in the queue.
		return true
	}
	return kind != v1alpha1.RunWarm && next.start != kind && (next.start == v1alpha1.RunRotate || next.start == v1alpha1.RunOperate)
}

// superseded reports whether a Run that has not begun, or is waiting with a plan, is no longer the one wanted.
// A changed value does not count against one that has not begun: its runner reads the newest.
func superseded(f facts) bool {
	run, kind := f.active, f.active.Spec.Type
	if resting(f.ws) || deleting(f.ws) != (kind == v1alpha1.RunDestroy) ||
		(kind == v1alpha1.RunOperate && !equality.Semantic.DeepEqual(f.operation, run.Spec.Operation)) {
		return true
	}
	f.active = nil
	if outranked(run, choose(f)) {
		return true
	}
	from := map[v1alpha1.RunType]*candidate{
		v1alpha1.RunApply: &f.current, v1alpha1.RunRotate: f.applied, v1alpha1.RunOperate: &f.forOperation,
		v1alpha1.RunDestroy: toDestroy(f), v1alpha1.RunOutputs: cmp.Or(f.applied, &f.current), v1alpha1.RunWarm: cmp.Or(f.applied, &f.current),
	}[kind]
	if from == nil || !from.usable() {
		return from == nil || !from.resolving
	}
	return !equality.Semantic.DeepEqual(from.target, run.Spec.Target) || (run.Status.Phase == v1alpha1.RunWaiting && from.digest != run.Status.Digest)
}

// toDestroy prefers what was last applied, since the source may have gone in the same sync.
// An edit after the deletion is a person's attempt to mend the destroy, and is used if it can be.
func toDestroy(f facts) *candidate {
	if edited := f.ws.Generation > f.ws.Status.DeletionGeneration; f.applied != nil && (!edited || f.current.problem != nil) {
		return f.applied
	}
	return &f.current
}

func forDestroy(f facts) decision {
	last := f.ws.Status.LastApply
	if last != nil && last.Type != v1alpha1.RunDestroy {
		last = nil
	}
	d := follow(f, track{v1alpha1.RunDestroy, *toDestroy(f), last, f.blocked})
	if d.start != "" && last == nil {
		return begin(f, d.start, v1alpha1.CauseDeletion, d.from)
	}
	return d
}

// whileIdle gives rotations the first turn, one-off operations the second, and the spec the last.
// Only one plan at a time waits for a person, so one that waits holds up those after it.
func whileIdle(f facts) decision {
	status := f.ws.Status
	var unmet []decision
	if f.applied != nil && f.applied.rotated && f.applied.problem == nil && rotatesApart(f) && !overtaken(f) {
		d := follow(f, track{v1alpha1.RunRotate, *f.applied, status.LastRotation, nil})
		if d.start != "" || (d.verdict.State == condition.Idle && d.verdict.Reason != v1alpha1.ReasonRotationBlocked) {
			return d
		}
		unmet = append(unmet, d)
	}
	preview := aside(v1alpha1.RunOperate, f.operation) && !invalid(f.forOperation.problem)
	if f.operation != nil && !preview {
		d := follow(f, track{v1alpha1.RunOperate, f.forOperation, status.LastOperation, nil})
		if f.forOperation.problem == nil {
			return d
		}
		unmet = append(unmet, d)
	}
	d := follow(f, track{v1alpha1.RunApply, f.current, status.LastApply, f.blocked})
	if d.start == "" && !d.undecided {
		d = resolved(f, d, unmet)
	}
	if preview && d.cause != v1alpha1.CauseRotation {
		return previewing(f, d)
	}
	return d
}

func invalid(problem error) bool {
	return problem != nil && condition.Failed(problem).Reason == v1alpha1.ReasonOperationInvalid
}

// previewing puts the plan of another ref before what would have been done, and leaves what is reported as it is.
func previewing(f facts, otherwise decision) decision {
	d := decision{verdict: otherwise.verdict, undecided: otherwise.undecided, after: otherwise.after}
	switch from := f.forOperation; {
	case from.resolving:
		return otherwise
	case from.problem != nil:
		d.refusal = from.problem
	default:
		d.start, d.cause, d.from = v1alpha1.RunOperate, v1alpha1.CauseRequest, from
	}
	return d
}

// resolved completes a decision to start no apply with what else is unmet, the outputs included.
func resolved(f facts, d decision, unmet []decision) decision {
	if settled := d.verdict.State == condition.Ready || (d.verdict.State == condition.Idle && f.ws.Status.State != nil); settled {
		if outputs, lacking := forOutputs(f); outputs.start != "" {
			return outputs
		} else if lacking {
			unmet = append(unmet, outputs)
		}
	}
	for _, other := range unmet {
		if d = d.sooner(other.after); d.verdict.State == condition.Ready {
			d.verdict = other.verdict
		}
	}
	if f.applied != nil && f.applied.basis != f.current.basis {
		// It may read a Secret that the spec no longer names, and so no watch covers.
		d = d.sooner(recheck)
	}
	return d
}

func forOutputs(f facts) (d decision, lacking bool) {
	last, from := f.ws.Status.LastRun, *cmp.Or(f.applied, &f.current)
	switch {
	case f.outputsProblem != nil:
		return decision{verdict: condition.Failed(f.outputsProblem), after: recheck}, true
	case !f.outputsMissing || !from.usable():
		return decision{}, false
	case last != nil && last.Type == v1alpha1.RunOutputs && last.Phase == v1alpha1.RunFailed && last.Digest == from.digest:
		if left := last.FinishedAt.Add(backoff(last.Failures)).Sub(f.now); left > 0 {
			return decision{verdict: lastFailure(last), after: left}, true
		}
	}
	return begin(f, v1alpha1.RunOutputs, v1alpha1.CauseOutputsMissing, from), true
}

func begin(f facts, kind v1alpha1.RunType, cause v1alpha1.RunCause, from candidate) decision {
	d := underWay(f.ws, kind, cause)
	d.start, d.cause, d.from = kind, cause, from
	return d
}

// underWay keeps a failure in view while it is retried, so that Ready does not flap.
func underWay(ws *v1alpha1.Workspace, kind v1alpha1.RunType, cause v1alpha1.RunCause) decision {
	if last := ws.Status.LastRun; cause == v1alpha1.CauseRetry && last != nil && last.Phase == v1alpha1.RunFailed {
		return decision{verdict: lastFailure(last)}
	}
	return decision{verdict: progressing("%s Run in progress, cause: %s", kind, cause)}
}

func progressing(format string, args ...any) condition.Verdict {
	return condition.Verdict{State: condition.Progressing, Reason: v1alpha1.ReasonProgressing, Message: fmt.Sprintf(format, args...)}
}
