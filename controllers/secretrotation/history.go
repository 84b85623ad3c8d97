package secretrotation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
)

// The API's limits on status.history.
const keptAttempts, keptSteps = 10, 16

// begin opens the next version, and ends the rotation that it overtakes.
func (d *decision) begin(cause v1alpha1.RotationCause, because string) {
	d.endAttempt()
	status := &d.status
	status.PendingVersion, status.Rollback, status.StepStartedAt = status.Version+1, nil, nil
	attempt := v1alpha1.RotationAttempt{Version: status.PendingVersion, Cause: cause, StartedAt: d.stamp()}
	if cause == v1alpha1.RotationRequested {
		attempt.Actors = []v1alpha1.Actor{actor.Of(d.rotation, v1alpha1.RequestAnnotation, v1alpha1.ActRotate, d.signed)}
	}
	status.History = slices.Insert(status.History[:min(len(status.History), keptAttempts-1)], 0, attempt)
	d.announce(corev1.EventTypeNormal, eventStarted, "Delivering version %d, because %s", status.PendingVersion, because)
}

// attempt returns the rotation in progress. One that the first release began has no entry, and gets one that is thrown away.
func (d *decision) attempt() *v1alpha1.RotationAttempt {
	if history := d.status.History; len(history) > 0 && history[0].Outcome == "" {
		return &history[0]
	}
	return &v1alpha1.RotationAttempt{}
}

func (d *decision) endAttempt() {
	attempt := d.attempt()
	attempt.FinishedAt = new(d.stamp())
	switch rollback := d.status.Rollback; {
	case rollback != nil:
		attempt.Outcome, attempt.Message = v1alpha1.OutcomeRolledBack, rollback.Message
	case attempt.PublishedAt != nil:
		attempt.Outcome = v1alpha1.OutcomeSucceeded
	default:
		attempt.Outcome = v1alpha1.OutcomeAbandoned
	}
}

// record notes the step that the decision has come to.
func (d *decision) record() {
	status, attempt := &d.status, d.attempt()
	if status.Step == "" {
		if status.StepStartedAt, status.SwitchedAt = nil, nil; status.PendingVersion == 0 {
			d.endAttempt()
		}
		return
	}
	status.StepStartedAt = &metav1.Time{Time: d.stepStart()}
	if steps := attempt.Steps; len(steps) < keptSteps && (len(steps) == 0 || steps[len(steps)-1].Step != status.Step) {
		attempt.Steps = append(attempt.Steps, v1alpha1.StepTime{Step: status.Step, StartedAt: d.stamp()})
	}
}

// stepStart is when the step began or, if that is later, when a person gave the approval that it waited for.
func (d *decision) stepStart() time.Time {
	approved := readyCondition(d.rotation).Reason == string(v1alpha1.ReasonAwaitingApproval) && d.status.Step == v1alpha1.StepDelivering &&
		!slices.ContainsFunc(d.writers(), func(r recipient) bool { return r.approval != "" })
	if d.status.Step != d.rotation.Status.Step || d.status.StepStartedAt == nil || approved {
		return d.stamp().Time
	}
	return d.status.StepStartedAt.Time
}

// lasted reports whether the step has taken this long. Its start is stored to the second, so any limit but none gets one more.
func (d *decision) lasted(limit time.Duration) bool {
	return limit == 0 || d.reached(d.stepStart().Add(limit+time.Second))
}

// reached reports whether a time has come, and otherwise has the controller wake for it.
func (d *decision) reached(at time.Time) bool {
	d.wakeWithin(at.Sub(d.now))
	return !d.now.Before(at)
}

func (d *decision) stamp() metav1.Time { return metav1.Time{Time: d.now.Truncate(time.Second)} }
