package workspace

import (
	"cmp"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/trail"
)

// facts are all that a decision rests on.
type facts struct {
	now time.Time
	// ws has the results of all ended Runs in its status.
	ws *v1alpha1.Workspace
	// active is the Run that has not ended, and appliedRun the last that applied the module in full. Either may be nil.
	active, appliedRun *v1alpha1.Run

	// current is the spec as it stands. applied is the last applied module and variables with today's secrets,
	// and is nil unless there is one and a Run may need it.
	current candidate
	applied *candidate
	// operation is the one-off request still to be answered, and forOperation what it would run on.
	operation    *v1alpha1.Operation
	forOperation candidate
	// policies are those that select the Workspace.
	policies []v1alpha1.Policy
	// newKey made the digests, if the Workspace has no fingerprint key. It must be stored before a Run starts.
	newKey *secret.Key

	// blocked is why its siblings keep this Workspace from applying, or from being destroyed.
	blocked  error
	siblings map[string]*v1alpha1.Workspace

	outputsMissing bool
	outputsProblem error
	minted         minting
}

// candidate is what a Run started now would be given.
type candidate struct {
	// problem is why there can be no such Run, and resolving is true while its revision is being looked up.
	problem   error
	resolving bool

	target                      v1alpha1.Target
	digest, targetDigest, basis string
	// values identifies those of its variables that come from Secrets.
	values []v1alpha1.SourceValue
	// rotated is true if a source that has sinks has a value that they have not all accepted.
	rotated bool
	// nextRotation is the earliest that a SecretRotation has scheduled for one of its inputs, or zero.
	nextRotation time.Time
}

func (c candidate) usable() bool { return c.problem == nil && !c.resolving }

// candidateFor returns what a Run of a type would be given. It is nil for a rotation or a renewal with nothing applied.
func (f facts) candidateFor(runType v1alpha1.RunType) *candidate {
	switch {
	case runType == v1alpha1.RunApply:
		return &f.current
	case runType == v1alpha1.RunRotate, runType == v1alpha1.RunRenew:
		return f.applied
	case runType == v1alpha1.RunOperate:
		return &f.forOperation
	case runType == v1alpha1.RunDestroy && f.ws.Generation > f.ws.Status.DeletionGeneration && f.current.problem == nil:
		// An edit after the deletion is a person's attempt to mend the destroy.
		return &f.current
	}
	// A destroy too prefers what was last applied, since the module's origin may have gone in the same sync.
	return cmp.Or(f.applied, &f.current)
}

// asksForPlanRef reports whether the operation is a well-formed request for the plan of another ref.
func (f facts) asksForPlanRef() bool {
	problem := f.forOperation.problem
	return f.operation != nil && f.operation.PlanRef != "" && (problem == nil || condition.Failed(problem).Reason != v1alpha1.ReasonOperationInvalid)
}

func deleting(ws *v1alpha1.Workspace) bool { return !ws.DeletionTimestamp.IsZero() }

// owesDestroy reports whether a deleted Workspace has resources that must go first.
func owesDestroy(ws *v1alpha1.Workspace) bool {
	last := ws.Status.LastApply
	destroyed := last != nil && last.Type == v1alpha1.RunDestroy && last.Phase == v1alpha1.RunSucceeded
	return deleting(ws) && ws.Spec.DeletionPolicy == v1alpha1.DeletionDestroy && ws.Status.State != nil && !destroyed
}

// awaitsTrail reports whether the Workspace's last Run is about to be written to the trail.
func awaitsTrail(ws *v1alpha1.Workspace) bool {
	failed := ws.Status.Trail != nil && ws.Status.Trail.Problem != ""
	return !ws.Spec.Suspend && !failed && trail.Owed(ws, nextNumber(&ws.Status)-1)
}

// allowsNoRun reports whether the Workspace is suspended, or is going and needs no destroy.
func allowsNoRun(ws *v1alpha1.Workspace) bool {
	return ws.Spec.Suspend || (deleting(ws) && !owesDestroy(ws))
}

func request(ws *v1alpha1.Workspace) string  { return ws.Annotations[v1alpha1.RequestAnnotation] }
func approval(ws *v1alpha1.Workspace) string { return ws.Annotations[v1alpha1.ApproveAnnotation] }

func unlock(ws *v1alpha1.Workspace) string { return ws.Annotations[v1alpha1.UnlockAnnotation] }

func acknowledged(ws *v1alpha1.Workspace) string {
	return ws.Annotations[v1alpha1.AcknowledgeAnnotation]
}

// needsRotateRun reports whether a rotation could be held up by, or carry along, something else.
// If it could not, an ordinary apply delivers it with the fewest engine processes.
func needsRotateRun(f facts) bool {
	status := f.ws.Status
	changeFailed := f.current.basis != status.LastAppliedBasis && status.LastApply != nil && status.LastApply.Phase == v1alpha1.RunFailed &&
		status.LastApply.Basis == f.current.basis
	return !f.ws.Spec.Open() || len(f.policies) > 0 || f.current.problem != nil || f.blocked != nil || changeFailed
}

// applyGoesFirst reports whether an apply that nothing holds back is about to bring a change, and with it new outputs.
func applyGoesFirst(f facts) bool {
	cause := follow(f, v1alpha1.RunApply).cause
	return !needsRotateRun(f) && (f.current.resolving || cause == v1alpha1.CauseChange || cause == v1alpha1.CauseRotation)
}

// deliveredByFailedApply reports whether a failed apply has already delivered the current spec's values.
// The last applied spec may read other Secrets, whose values must not be written back.
func deliveredByFailedApply(f facts) bool {
	last := f.ws.Status.LastApply
	return last != nil && last.Phase == v1alpha1.RunFailed && f.current.usable() && !f.current.rotated
}
