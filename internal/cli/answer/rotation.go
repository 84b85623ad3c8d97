package answer

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// RotationRequest is an annotation that was put on a SecretRotation. With no annotation, it asks only that it come to rest.
type RotationRequest struct {
	Annotation string
	// Asked is the SecretRotation as it was once it had the annotation.
	Asked *v1alpha1.SecretRotation
}

// Outstanding is the request for a rotation that a SecretRotation will act on and has yet to answer, or else the request with no annotation.
func Outstanding(rotation *v1alpha1.SecretRotation) RotationRequest {
	request := RotationRequest{Annotation: v1alpha1.RequestAnnotation, Asked: rotation}
	if rotation.Annotations[request.Annotation] == "" || request.handled(rotation) || rotation.Spec.Suspend || Objection(rotation, request.Annotation) != "" {
		request.Annotation = ""
	}
	return request
}

// From is the answer that the SecretRotation now gives, or nil if it has yet to give one.
func (r RotationRequest) From(now *v1alpha1.SecretRotation) *Answer {
	if now.Status.ObservedGeneration != now.Generation || !r.handled(now) {
		return nil
	}
	if r.Annotation == v1alpha1.VerifyAnnotation {
		return ofCheck(now)
	}
	answer, rollback := ofReady(now.Status.Conditions), now.Status.Rollback
	switch {
	case answer == nil || (answer.Outcome == Failed && mayBeUndone(now)):
		return nil
	case r.Annotation == v1alpha1.RequestAnnotation && answer.Outcome == Succeeded && rollback != nil:
		return &Answer{Outcome: Failed, Reason: v1alpha1.ReasonRolledBack, Message: rollback.Message}
	case r.Annotation == v1alpha1.RollbackAnnotation && !r.undone(now):
		return &Answer{Outcome: Failed, Reason: answer.Reason, Message: "there was nothing left to undo. " + answer.Message}
	case r.Annotation == v1alpha1.RollbackAnnotation:
		return ofRepair(now, answer)
	case r.Annotation == v1alpha1.RewriteAnnotation:
		// A failed check is the usual cause of a rewrite, and stands until the next check passes.
		return ofRepair(now, answer, v1alpha1.ReasonVerifyFailed)
	}
	return answer
}

// Awaits reports whether a Run's failure leaves the answer open, because a rollback is under way or may follow.
func Awaits(rotation *v1alpha1.SecretRotation) bool {
	return rollingBack(rotation) || mayBeUndone(rotation)
}

// handled also accepts a later request that has taken the place of this one.
func (r RotationRequest) handled(now *v1alpha1.SecretRotation) bool {
	if r.Annotation == "" {
		return true
	}
	last := r.lastHandled(now)
	return last == r.Asked.Annotations[r.Annotation] || (last == now.Annotations[r.Annotation] && last != r.lastHandled(r.Asked))
}

func (r RotationRequest) lastHandled(rotation *v1alpha1.SecretRotation) string {
	return map[string]string{
		v1alpha1.RequestAnnotation:  rotation.Status.LastHandledRequest,
		v1alpha1.RollbackAnnotation: rotation.Status.LastHandledRollback,
		v1alpha1.VerifyAnnotation:   rotation.Status.LastHandledVerify,
		v1alpha1.RewriteAnnotation:  rotation.Status.LastHandledRewrite,
	}[r.Annotation]
}

// undone also looks at the history, because the next rotation clears status.rollback.
func (r RotationRequest) undone(now *v1alpha1.SecretRotation) bool {
	before := r.Asked.Status.History
	return now.Status.Rollback != nil || slices.ContainsFunc(now.Status.History, func(attempt v1alpha1.RotationAttempt) bool {
		return attempt.Outcome == v1alpha1.OutcomeRolledBack && len(before) > 0 && attempt.Version >= before[0].Version
	})
}

func ofCheck(rotation *v1alpha1.SecretRotation) *Answer {
	verified := cmp.Or(meta.FindStatusCondition(rotation.Status.Conditions, v1alpha1.VerifiedCondition), &metav1.Condition{})
	if verified.Status == metav1.ConditionTrue {
		return &Answer{Outcome: Succeeded, Reason: v1alpha1.ReasonSucceeded, Message: verified.Message}
	}
	return &Answer{Outcome: Failed, Reason: v1alpha1.ReasonVerifyFailed, Message: verified.Message}
}

// ofRepair looks past the reasons that outlast a rollback or a rewrite, since only a person or a rotation ends them.
func ofRepair(rotation *v1alpha1.SecretRotation, ready *Answer, further ...v1alpha1.Reason) *Answer {
	lasting := append([]v1alpha1.Reason{v1alpha1.ReasonSuspended, v1alpha1.ReasonMaxAgeExceeded, v1alpha1.ReasonRolledBack}, further...)
	switch {
	case !slices.Contains(lasting, ready.Reason):
		return ready
	case rollingBack(rotation) || len(Undelivered(rotation)) > 0:
		return nil
	}
	return &Answer{Outcome: Succeeded, Reason: v1alpha1.ReasonSucceeded, Message: fmt.Sprintf("Version %d is delivered", rotation.Status.Version)}
}

// Undelivered names the Workspaces that lack the newest value.
func Undelivered(rotation *v1alpha1.SecretRotation) (names []string) {
	for _, ws := range rotation.Status.Workspaces {
		if !ws.Delivered {
			names = append(names, ws.Name)
		}
	}
	return names
}

// rollingBack reports whether a rollback has yet to bring sinks and consumers back.
func rollingBack(rotation *v1alpha1.SecretRotation) bool {
	return rotation.Status.Rollback != nil && rotation.Status.Step != "" && rotation.Status.Step != v1alpha1.StepRetiring
}

// CanRollBack reports whether a request for a rollback would begin one.
func CanRollBack(rotation *v1alpha1.SecretRotation) bool {
	return (rotation.Status.Generating || rotation.Status.Replaced != nil) && rotation.Status.Rollback == nil
}

// mayBeUndone reports whether the step is one that rollbackAfter limits.
func mayBeUndone(rotation *v1alpha1.SecretRotation) bool {
	step := rotation.Status.Step
	limited := (step == v1alpha1.StepDelivering && rotation.Status.Generating) || step == v1alpha1.StepVerifying || step == v1alpha1.StepRestarting
	return limited && rotation.Spec.RollbackAfter != nil && CanRollBack(rotation)
}

// Minted reports whether the target makes the values, which state therefore holds.
func Minted(rotation *v1alpha1.SecretRotation) bool {
	return slices.ContainsFunc(rotation.Spec.Slots, func(slot v1alpha1.Slot) bool { return slot.Resource != nil })
}

// Objection says why a SecretRotation would not act on an annotation, as the rest of a sentence that names it. It is empty if it would.
func Objection(rotation *v1alpha1.SecretRotation, annotation string) string {
	spec := rotation.Spec
	if reason, message, _ := condition.Explanation(rotation.Status.Conditions); reason == v1alpha1.ReasonRotationConflict {
		return "cannot rotate: " + message
	}
	switch annotation {
	case v1alpha1.RequestAnnotation:
		if spec.Generate == nil && spec.SecretKeyRef != nil && len(spec.Slots) == 0 {
			return fmt.Sprintf("generates nothing: write the new value to Secret %s, or set spec.generate", spec.SecretKeyRef.Name)
		}
	case v1alpha1.RollbackAnnotation:
		if rollback := rotation.Status.Rollback; rollback != nil {
			return "has already had a rollback of its last rotation: " + rollback.Message
		}
		if !CanRollBack(rotation) {
			return "has nothing to undo: no rotation is in progress, and the value before the current one is no longer kept"
		}
	case v1alpha1.VerifyAnnotation:
		if spec.Verify == nil {
			return "has no check: set spec.verify"
		}
	case v1alpha1.RewriteAnnotation:
		if spec.EphemeralResource != nil || Minted(rotation) {
			return "cannot write its value again, because a Workspace makes that: rotate it instead"
		}
	}
	return ""
}
