package secretrotation

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
)

// action is a write to a Secret.
type action int

const (
	wait action = iota
	// propose generates a value for rehearsals, and release stages that value. stage generates one and stages it at once.
	propose
	release
	stage
	publish
	unstage
	// render brings the keys that follow from others up to date.
	render
)

const noSlot = ""

// Reasons of events. A failure's event has the reason of its condition.
const (
	eventAdopted        = "Adopted"
	eventStarted        = "RotationStarted"
	eventRotated        = "Rotated"
	eventRestarted      = "Restarted"
	eventRestored       = "Restored"
	eventRetired        = "Retired"
	eventRewriting      = "Rewriting"
	eventRequestIgnored = "RequestIgnored"
)

type event struct{ eventType, reason, note string }

// plan is what to do now, and what to report once that is done.
type plan struct {
	action action
	// from is the slot that is published, or noSlot for the staged value.
	from  string
	fills []fill
	// rewrite is a token that has the Workspaces deliver the live value again.
	rewrite string
	// startCheck is true if the pod that status names is to be made.
	startCheck bool
	// discard is true if no sink can hold a kept value that is not live.
	discard bool
	restart []restart
	copy    []copied
	refresh []client.ObjectKey
	// turningPoint is true if the plan starts or completes a rotation, and so must not rest on a cache that is behind.
	turningPoint bool

	status  v1alpha1.SecretRotationStatus
	verdict condition.Verdict
	events  []event
	// wakeAfter is when to look again even if nothing changes. Zero is never.
	wakeAfter time.Duration
}

func (p *plan) announce(eventType, reason, format string, args ...any) {
	_, note := condition.Verdict{Message: fmt.Sprintf(format, args...)}.Event()
	p.events = append(p.events, event{eventType, reason, note})
}

func (p *plan) acknowledge() {
	if p.status.PendingRequest != "" {
		p.status.LastHandledRequest = p.status.PendingRequest
	}
}

func (p *plan) wakeWithin(delay time.Duration) {
	if delay > 0 && (p.wakeAfter == 0 || delay < p.wakeAfter) {
		p.wakeAfter = delay
	}
}

// failedPlan reports an error and records no progress.
func failedPlan(rotation *v1alpha1.SecretRotation, err error) plan {
	p := plan{status: startingStatus(rotation), verdict: condition.Failed(err)}
	if _, named := failure.As(err); named {
		p.acknowledge()
	} else if ready := readyCondition(rotation); ready.Reason == string(v1alpha1.ReasonRotationConflict) {
		// Any other reason would make it count as active.
		p.verdict = condition.Verdict{State: condition.Stalled, Reason: v1alpha1.ReasonRotationConflict, Message: ready.Message}
	}
	return p
}

// readyCondition is empty until the SecretRotation has been reconciled.
func readyCondition(rotation *v1alpha1.SecretRotation) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(rotation.Status.Conditions, v1alpha1.ReadyCondition), metav1.Condition{})
}

// startingStatus is the stored status, for a plan to change.
func startingStatus(rotation *v1alpha1.SecretRotation) v1alpha1.SecretRotationStatus {
	status := *rotation.Status.DeepCopy()
	status.ObservedGeneration = rotation.Generation
	if rotation.Spec.EphemeralResource != nil && status.Triggered == 0 {
		status.Triggered = max(1, status.Version, status.PendingVersion)
	}
	if len(status.Conditions) == 0 {
		// A request that comes with a new object was answered before, in a backup or another cluster.
		status.LastHandledRequest, status.LastHandledRollback = rotation.Annotations[v1alpha1.RequestAnnotation], rotation.Annotations[v1alpha1.RollbackAnnotation]
		status.LastHandledVerify, status.LastHandledRewrite = rotation.Annotations[v1alpha1.VerifyAnnotation], rotation.Annotations[v1alpha1.RewriteAnnotation]
	}
	return status
}
