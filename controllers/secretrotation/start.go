package secretrotation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/schedule"
)

// startIfDue only records the intent. Staging waits until that is stored, so no crash can stage twice for one cause.
func (d *decision) startIfDue() {
	cause, because := d.due()
	if cause == "" || !d.mayStart(cause) || d.hold() {
		return
	}
	d.turningPoint = true
	d.begin(cause, because)
	d.status.PendingRequest, d.status.Generating, d.status.Step, d.status.Replaced = d.request(), d.spec.EphemeralResource == nil, "", nil
	if len(d.slots) > 0 {
		d.startSwitch()
	} else if d.spec.EphemeralResource != nil {
		d.status.Triggered = d.status.PendingVersion
	}
	d.forgetDeliveries()
}

// due returns the cause for a rotation, or nothing.
func (d *decision) due() (cause v1alpha1.RotationCause, because string) {
	switch next, _ := d.next(); {
	case d.missing != nil:
		return v1alpha1.RotationMissing, "there is no value"
	case d.request() != "":
		return v1alpha1.RotationRequested, "it was requested"
	case !next.IsZero() && !d.now.Before(next):
		return v1alpha1.RotationScheduled, "its time has come"
	case d.minted() && d.status.Rollback == nil && d.checkFailed():
		return v1alpha1.RotationCheckFailed, "the live value does not log in"
	}
	return "", ""
}

func (d *decision) mayStart(cause v1alpha1.RotationCause) bool {
	status := d.status
	switch {
	case d.spec.Suspend || d.completed || status.Generating || !d.rotates() || d.refusal != nil || (d.action != wait && d.action != render):
		return false
	case d.spec.EphemeralResource != nil:
		return d.missing == nil && status.PendingVersion == 0
	case len(d.slots) > 0:
		// The idle slot must be retired first, unless its sinks refuse the value that would do that.
		refused := !d.minted() && d.renewed() && slices.ContainsFunc(d.writers(), func(r recipient) bool { return r.failure != "" })
		return status.Step == "" || (status.Step == v1alpha1.StepRetiring && refused && cause == v1alpha1.RotationRequested)
	}
	// A generated value may supersede a person's that is still pending, or a rollback's, since that one may be what sinks refuse.
	return d.stagedPrint == "" && (status.Step == "" || status.Step == v1alpha1.StepDelivering || cause != v1alpha1.RotationScheduled)
}

// hold reports whether a new value would reach only some sinks or copies, which is an outage, and notes why.
// Where there is no value yet, there is nothing to break.
func (d *decision) hold() bool {
	if d.missing != nil {
		return false
	}
	writers := d.writers()
	// Where no sink has the live value, a new one may be the cure for a failure, and can break nothing more.
	works := slices.ContainsFunc(writers, func(r recipient) bool { return !r.lacksLive })
	for _, r := range writers {
		switch {
		case r.obstacle != "":
			d.held = append(d.held, r.obstacle)
		case r.failure != "" && !r.changeFails && works:
			d.held = append(d.held, condition.Cut(r.failure, 1000))
		case r.windowClosed && len(writers) > 1 && len(d.slots) == 0:
			d.held = append(d.held, fmt.Sprintf("A window of Workspace %q holds rotations back", r.name))
			d.wakeWithin(recheck)
		}
	}
	if !d.undoing() {
		d.held = append(d.held, d.copyProblems()...)
	}
	return d.holdSwitch()
}

// next counts from a rollback too, or a rotation that fails would start again at once.
func (d *decision) next() (time.Time, error) {
	last := d.now
	if d.status.LastRotationTime != nil {
		last = d.status.LastRotationTime.Time
	}
	if rollback := d.status.Rollback; rollback != nil && rollback.Time.After(last) {
		last = rollback.Time.Time
	}
	return nextRotation(d.spec, last)
}

// nextRotation is the first time after last that the spec asks for a rotation, or zero if it asks for none.
// Counting from the last rotation is what makes missed times collapse into one.
func nextRotation(spec v1alpha1.SecretRotationSpec, last time.Time) (time.Time, error) {
	switch {
	case spec.Interval != nil:
		return last.Add(spec.Interval.Duration), nil
	case spec.Schedule == "":
		return time.Time{}, nil
	case strings.HasPrefix(spec.Schedule, "@every"):
		return time.Time{}, failure.Permanent(v1alpha1.ReasonScheduleInvalid, "schedule %q is an interval: use interval", spec.Schedule)
	}
	times, err := schedule.Parse(spec.Schedule, spec.TimeZone)
	if err != nil {
		return time.Time{}, err
	}
	return times.Next(last), nil
}
