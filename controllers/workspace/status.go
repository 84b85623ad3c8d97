package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
)

// unknownDigest matches no inputs, so a Run is due.
const unknownDigest = "unknown"

// formerRunners bounds the list of that name.
const formerRunners = 10

// absorb copies into a Workspace's status what its newest Run has found so far, and returns what is news.
func absorb(ws *v1alpha1.Workspace, run *v1alpha1.Run) (told []news) {
	status, found, rights := &ws.Status, run.Status, contract.RightsOf(&run.Spec)
	status.ActiveRun = run.Name
	if run.Spec.Type == v1alpha1.RunApply {
		status.LastAttemptedRevision = run.Spec.Revision
	}
	if found.RecordOpened {
		status.RecordStore = new(run.Spec.Configuration.EffectiveRecordStore())
	}
	if rights.AffectsStatus {
		status.Plan, told = cmp.Or(found.Plan, status.Plan), noteDrift(ws, run)
	}
	// Until its apply starts a Run changes nothing, so what the last one found still holds.
	if found.ApplyStarted && rights.Deliver {
		told = append(deliveries(status.Rotations, found.Rotations), told...)
		// The versions keep numbers from being used again, so they outlive a Run that could not tell its own.
		if reason, _, _ := condition.Explanation(found.Conditions); reason != v1alpha1.ReasonReportInvalid || found.Rotations != nil {
			status.Rotations = found.Rotations
		}
		status.Delivered, status.OutputsPending = found.Delivered, run.Spec.Configuration.WriteOutputsToSecret != nil || len(run.Spec.MintedOutputs) > 0
		for i := range status.Minted {
			status.Minted[i].Digest = unknownDigest
		}
	}
	if found.Renewed && run.Spec.Renewal != nil {
		trackRenewal(status, run.Spec.Renewal.RenewalRequest).Renewed = true
	}
	if !found.Phase.Ended() {
		return told
	}
	status.ActiveRun = ""
	noteResults(ws, run)
	for _, warning := range found.Warnings {
		told = append(told, news{corev1.EventTypeWarning, warning.Reason, warning.Message})
	}
	return append(told, noteEnd(status, run)...)
}

// noteResults keeps where an ended Run left the state and the outputs.
func noteResults(ws *v1alpha1.Workspace, run *v1alpha1.Run) {
	status, found := &ws.Status, run.Status
	status.Audit, status.Module = cmp.Or(found.Audit, status.Audit), cmp.Or(found.Module, status.Module)
	moved := found.RecordOpened && status.State != nil
	if state := run.Spec.Configuration.State; state != nil && (moved || (found.ApplyStarted && found.StateExists)) {
		status.State = new(state.Location(ws.Name))
	}
	if found.ApplyStarted {
		status.Lineage = found.Lineage
	}
	// Only a module that has been applied can drift. A Workspace that is back from a backup learns of that in this way.
	reason, _, _ := condition.Explanation(found.Conditions)
	restored := status.LastAppliedRun == "" && run.Spec.Type == v1alpha1.RunApply && reason == v1alpha1.ReasonDriftDetected
	if status.SinksUnknown = (status.SinksUnknown || restored) && !found.ApplyStarted; found.Applied || restored {
		status.LastAppliedRun, status.LastAppliedRevision, status.LastAppliedBasis = run.Name, run.Spec.Revision, run.Spec.Basis
	}
	if found.OutputsReady {
		status.OutputsRun, status.OutputsPending = run.Name, false
	}
}

// noteEnd files an ended Run under its track, and acknowledges what it answered.
func noteEnd(status *v1alpha1.WorkspaceStatus, run *v1alpha1.Run) []news {
	last := lastOnTrack(status, run.Spec.Type)
	if renewal := run.Spec.Renewal; renewal != nil {
		last = &trackRenewal(status, renewal.RenewalRequest).LastRun
	}
	summary := summarize(run, *last)
	status.LastRun = summary.DeepCopy()
	noteRecovery(status, run, summary.Reason)
	if was := status.LastApply; was != nil && last != &status.LastApply && run.Status.ApplyStarted && was.Phase != v1alpha1.RunFailed {
		// What the last apply found, or planned and held, is no longer known to be so.
		was.Digest = unknownDigest
	}
	if summary.Phase == v1alpha1.RunCancelled {
		// One that never began leaves its track where it was.
		if run.Status.StartedAt != nil {
			*last = summary
		}
		return nil
	}
	*last = summary
	// A request is for an apply. A rotation answers it only if it is held, since no apply goes ahead of one that is.
	if !forRotation(run.Spec.Type) || (summary.Phase == v1alpha1.RunHeld && holdsUpApply(run.Spec.Type, summary.Reason)) {
		status.LastHandledRequest = cmp.Or(run.Spec.Request, status.LastHandledRequest)
	}
	if summary.Operation == "" || (summary.Phase == v1alpha1.RunHeld && summary.Reason != v1alpha1.ReasonPlanOnly) {
		return nil
	}
	status.LastHandledOperation = summary.Operation
	note := fmt.Sprintf("operation %s ended in Run %s: %s", summary.Operation, run.Name, summary.Message)
	if summary.Phase == v1alpha1.RunFailed {
		return []news{{corev1.EventTypeWarning, "OperationFailed", note}}
	}
	return []news{{corev1.EventTypeNormal, "OperationDone", note}}
}

// noteRecovery keeps what the next Run must know of one that has ended, and what that one found in its way.
func noteRecovery(status *v1alpha1.WorkspaceStatus, run *v1alpha1.Run, reason v1alpha1.Reason) {
	found := run.Status
	switch {
	case run.Spec.Digest == unknownDigest:
		// The Run has vanished, and any warm pod may have been doing it.
		for i := range status.FormerRunners {
			status.FormerRunners[i].Ended = false
		}
	case found.Phase == v1alpha1.RunSucceeded && found.ApplyStarted:
		status.FormerRunners = nil
	case found.Host != "" && (found.MayHoldLock || reason == v1alpha1.ReasonRunnerLost):
		others := slices.DeleteFunc(status.FormerRunners, func(r v1alpha1.FormerRunner) bool { return r.Host == found.Host })
		others = append(others, v1alpha1.FormerRunner{Host: found.Host, Run: run.Name, Ended: found.EngineEnded})
		status.FormerRunners = others[max(0, len(others)-formerRunners):]
	}
	if found.Phase == v1alpha1.RunCancelled || !contract.RightsOf(&run.Spec).AffectsStatus {
		return
	}
	status.Lock = found.Lock
	if found.Unsaved != nil || found.Applied {
		status.Unsaved = found.Unsaved
	}
	if run.Spec.Unlock != "" {
		status.LastHandledUnlock = run.Spec.Unlock
	}
}

func summarize(run *v1alpha1.Run, before *v1alpha1.RunSummary) *v1alpha1.RunSummary {
	reason, message, _ := condition.Explanation(run.Status.Conditions)
	summary := &v1alpha1.RunSummary{
		Name: run.Name, Number: run.Spec.Number, Type: run.Spec.Type, Phase: run.Status.Phase, Stalled: run.Status.Permanent,
		Reason: cmp.Or(reason, v1alpha1.ReasonInternalError), Message: message, Basis: run.Spec.Basis,
		Digest: cmp.Or(run.Status.Digest, run.Spec.Digest), FinishedAt: *cmp.Or(run.Status.FinishedAt, &run.CreationTimestamp),
	}
	summary.Request, summary.Acknowledged = run.Spec.Request, run.Spec.Acknowledged
	stoppedBy := []v1alpha1.Reason{v1alpha1.ReasonCancelled, v1alpha1.ReasonInterrupted}
	if run.Annotations[v1alpha1.CancelAnnotation] != "" && slices.Contains(stoppedBy, reason) {
		// It stands as a failure that is not retried, or it would start again at once.
		summary.Phase, summary.Stalled, summary.Reason = v1alpha1.RunFailed, true, v1alpha1.ReasonCancelled
		summary.Message = fmt.Sprintf("Run %s was cancelled: request a run, or change an input, to go on", run.Name)
	}
	if run.Spec.Operation != nil {
		summary.Operation = run.Spec.Operation.Token
	}
	// A rehearsal that passed with no approval has no plan that a person could approve, or take the approval back from.
	if plan := run.Status.Plan; plan != nil && summary.Phase == v1alpha1.RunHeld && (reason != v1alpha1.ReasonAwaitingOthers || plan.ID == run.Spec.ApprovedPlan) {
		summary.PlanID = plan.ID
	}
	if summary.Phase == v1alpha1.RunFailed {
		summary.Failures = 1
		if before != nil && before.Digest == summary.Digest {
			summary.Failures += before.Failures
		}
	}
	return summary
}

// noteDrift sets Drifted from a Run that has planned the whole module.
func noteDrift(ws *v1alpha1.Workspace, run *v1alpha1.Run) []news {
	found, plan := run.Status, run.Status.Plan
	drift := run.Spec.Type == v1alpha1.RunApply && run.Spec.DriftCheck && run.Spec.Cause != v1alpha1.CauseRotation && plan != nil && len(plan.Addresses) > 0
	drifted := metav1.Condition{
		Type: v1alpha1.DriftedCondition, Status: metav1.ConditionFalse, ObservedGeneration: run.Spec.Workspace.Generation,
		Reason: string(v1alpha1.ReasonSucceeded), Message: "the resources were as the module has them after the last apply",
	}
	reason, message, _ := condition.Explanation(found.Conditions)
	switch {
	case found.Phase == v1alpha1.RunSucceeded && (found.Applied || run.Spec.Type == v1alpha1.RunApply):
		meta.SetStatusCondition(&ws.Status.Conditions, drifted)
		if drift {
			return []news{{corev1.EventTypeNormal, "DriftCorrected", "corrected " + strings.Join(plan.Addresses, ", ")}}
		}
	case reason == v1alpha1.ReasonDriftDetected || (drift && (found.Phase == v1alpha1.RunWaiting || found.Phase == v1alpha1.RunHeld)):
		if reason != v1alpha1.ReasonDriftDetected {
			message = strings.Join(plan.Addresses, ", ") + " drifted"
		}
		drifted.Status, drifted.Reason, drifted.Message = metav1.ConditionTrue, string(v1alpha1.ReasonDriftDetected), condition.Cut(message, 4000)
		if meta.SetStatusCondition(&ws.Status.Conditions, drifted) {
			return []news{{corev1.EventTypeWarning, drifted.Reason, message}}
		}
	}
	return nil
}

func deliveries(before, after []v1alpha1.Rotation) []news {
	var told []news
	for _, now := range after {
		same := func(was v1alpha1.Rotation) bool { return was.Source == now.Source && was.Version == now.Version }
		if now.Version > 0 && !slices.ContainsFunc(before, same) {
			told = append(told, news{corev1.EventTypeNormal, "Delivered",
				fmt.Sprintf("version %d of %s has reached %s", now.Version, now.Source, cmp.Or(strings.Join(now.Sinks, ", "), "what its version variable drives"))})
		}
	}
	return told
}

// rehearsed returns the values of a Workspace that has nothing left to wait for but the others.
func rehearsed(f facts, d decision) []v1alpha1.SourceValue {
	switch {
	case d.verdict.Reason != v1alpha1.ReasonAwaitingOthers:
		return nil
	case f.applied != nil && f.applied.rotated:
		return f.applied.values
	}
	return f.current.values
}

// setRotatable warns of a sink that the next value could not reach, before there is a next value.
func setRotatable(status *v1alpha1.WorkspaceStatus, generation int64) {
	if len(status.Rotations) == 0 {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.RotatableCondition)
		return
	}
	rotatable := metav1.Condition{
		Type: v1alpha1.RotatableCondition, Status: metav1.ConditionTrue, ObservedGeneration: generation,
		Reason: string(v1alpha1.ReasonSucceeded), Message: "no sink is known that a new value could not reach",
	}
	var problems, doubts []string
	for _, rotation := range status.Rotations {
		if rotation.Problem != "" {
			problems = append(problems, fmt.Sprintf("a new value of %s cannot reach %s", rotation.Source, rotation.Problem))
		}
		if rotation.Doubt != "" {
			doubts = append(doubts, rotation.Doubt)
		}
	}
	if len(doubts) > 0 {
		rotatable.Status, rotatable.Reason = metav1.ConditionUnknown, string(v1alpha1.ReasonSinkNotRotatable)
		rotatable.Message = condition.Cut(strings.Join(doubts, "; "), 4000)
	}
	if len(problems) > 0 {
		rotatable.Status, rotatable.Reason = metav1.ConditionFalse, string(v1alpha1.ReasonSinkNotRotatable)
		rotatable.Message = condition.Cut(strings.Join(problems, "; "), 4000)
	}
	meta.SetStatusCondition(&status.Conditions, rotatable)
}
