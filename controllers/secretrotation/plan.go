package secretrotation

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
)

// action is a write to a Secret.
type action int

const (
	wait action = iota
	stage
	publish
	unstage
)

// Reasons of events. A failure's event has the reason of its condition.
const (
	eventAdopted        = "Adopted"
	eventStarted        = "RotationStarted"
	eventRotated        = "Rotated"
	eventRestarted      = "Restarted"
	eventRequestIgnored = "RequestIgnored"
)

type event struct{ eventType, reason, note string }

// plan is what to do now, and what to report once that is done.
type plan struct {
	action  action
	restart []v1alpha1.Workload
	// turningPoint is true if the plan starts or completes a rotation, and so must not rest on a cache.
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
	if len(status.Conditions) == 0 {
		// A request that comes with a new object was answered before, in a backup or another cluster.
		status.LastHandledRequest = rotation.Annotations[v1alpha1.RequestAnnotation]
	}
	return status
}

// conclude derives the part of status that describes, and when to look again.
func (d *decision) conclude() {
	d.status.Workspaces = nil
	for _, r := range d.recipients {
		d.status.Workspaces = append(d.status.Workspaces, v1alpha1.WorkspaceDelivery{Name: r.name, Delivered: r.delivered})
	}
	d.status.NextRotationTime = nil
	if next, _ := d.next(); !next.IsZero() && d.status.Version > 0 && !d.spec.Suspend {
		d.status.NextRotationTime = &metav1.Time{Time: next.Truncate(time.Second)}
		d.wakeWithin(next.Sub(d.now))
	}
	if expiry, set := d.expiry(); set {
		d.wakeWithin(expiry.Sub(d.now))
	}
	if d.verdict = d.judge(); failed(d.verdict) {
		// Whoever waits for the answer should see the failure now, and not only the success that may follow.
		d.acknowledge()
	}
}

// judge picks, of all that could be said, what matters most.
func (d *decision) judge() condition.Verdict {
	pending, refusal := d.status.PendingVersion > 0, d.cannotGenerate()
	_, badSchedule := d.next()
	expiry, expires := d.expiry()
	switch {
	case d.completed:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Finishing the rotation to version %d", d.status.Version)
	case refusal != nil:
		return condition.Failed(refusal)
	case d.spec.Suspend && !pending:
		return condition.Idle.Because(v1alpha1.ReasonSuspended, "No rotation starts until suspend is unset")
	case d.action == unstage:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Removing the staged value")
	case d.missing != nil && !d.status.Generating:
		return condition.Failed(d.missing)
	case len(d.held) > 0:
		return condition.Retrying.Because(v1alpha1.ReasonRotationHeld,
			"A rotation is due, but would not reach every sink. %s", strings.Join(d.held, "; "))
	case pending:
		return d.delivery(d.status.PendingVersion)
	case badSchedule != nil:
		return condition.Failed(badSchedule)
	case expires && !d.now.Before(expiry):
		return condition.Stalled.Because(v1alpha1.ReasonMaxAgeExceeded,
			"Version %d is older than maxAge (%s): rotate it", d.status.Version, d.spec.MaxAge.Duration)
	case !d.allDelivered():
		return d.delivery(d.status.Version)
	}
	return condition.Ready.Because(v1alpha1.ReasonSucceeded, "Version %d is in effect", d.status.Version)
}

func (d *decision) delivery(version int64) condition.Verdict {
	var waiting, approvals, failures []string
	for _, r := range d.recipients {
		if r.delivered {
			continue
		}
		waiting = append(waiting, fmt.Sprintf("Workspace %q%s", r.name, r.wait))
		if r.approval != "" {
			approvals = append(approvals, condition.Cut(r.approval, 1000))
		}
		if r.failure != "" {
			// One long error from the engine must leave room for the other Workspaces.
			failures = append(failures, condition.Cut(r.failure, 1000))
		}
	}
	switch {
	case len(failures) > 0:
		return condition.Retrying.Because(v1alpha1.ReasonDeliveryFailed, "Version %d is not delivered. %s", version, strings.Join(failures, "; "))
	case len(approvals) > 0:
		return condition.Idle.Because(v1alpha1.ReasonAwaitingApproval, "Version %d waits for approval. %s", version, strings.Join(approvals, "; "))
	case len(waiting) > 0:
		return condition.Progressing.Because(v1alpha1.ReasonDelivering, "Delivering version %d through %s", version, strings.Join(waiting, ", "))
	}
	return condition.Progressing.Because(v1alpha1.ReasonDelivering, "Delivering version %d", version)
}

// cannotGenerate says why generate cannot work. It is reported before a rotation falls due, while there is time.
func (d *decision) cannotGenerate() error {
	if d.spec.Generate == nil {
		return nil
	}
	if d.immutable {
		return failure.Permanent(v1alpha1.ReasonPublishFailed,
			"Secret %q is immutable: replace it with one that is not", d.spec.SecretKeyRef.Name)
	}
	_, err := alphabet(*d.spec.Generate)
	return err
}

func (d *decision) expiry() (at time.Time, set bool) {
	if d.spec.MaxAge == nil || d.status.LastRotationTime == nil {
		return time.Time{}, false
	}
	return d.status.LastRotationTime.Add(d.spec.MaxAge.Duration), true
}
