package secretrotation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// recheck covers what no watch reports: a window that opens, and the rehearsals of other SecretRotations.
const recheck = 10 * time.Second

// decision is a plan in the making.
type decision struct {
	facts
	plan
	spec v1alpha1.SecretRotationSpec
	// held says what keeps a rotation that is due from starting.
	held []string
	// awaitedOutputs are the Secrets that a restart waits for.
	awaitedOutputs []string
	// completed is true if this plan counts a version.
	completed bool
}

// decide says what to do next. It reads nothing but its argument.
func decide(f facts) plan {
	d := &decision{facts: f, spec: f.rotation.Spec, plan: plan{status: startingStatus(f.rotation)}}
	if d.rival != "" {
		d.giveWay()
		return d.plan
	}
	d.dropWhatIsMoot()
	switch {
	case d.status.Generating:
		d.advanceGenerated()
	case d.stagedPrint != "":
		// Published or abandoned. It has to be gone before the next rotation, which would take it for its own.
		d.action = unstage
	default:
		d.followValue()
		d.startIfDue()
	}
	// A Run that is under way may have read a value that has since been withdrawn.
	unsure := slices.ContainsFunc(d.writers(), func(r recipient) bool { return r.lacksLive || r.busy })
	if d.kept && !f.rotation.Status.Generating && !d.status.Generating && (!d.keptOther || (d.stagedPrint == "" && !unsure)) {
		d.discard, d.turningPoint = true, d.turningPoint || d.keptOther
	}
	d.chooseRestarts()
	d.conclude()
	return d.plan
}

func (d *decision) giveWay() {
	// An edit to the rival's previousKey can displace a SecretRotation that has a value staged.
	d.action = unstage
	d.status.NextRotationTime, d.status.Step = nil, ""
	d.verdict = condition.Stalled.Because(v1alpha1.ReasonRotationConflict,
		"SecretRotation %q came first and rotates the same key or resource (previousKey counts): delete one of the two", d.rival)
}

func (d *decision) dropWhatIsMoot() {
	// A Secret applied just after its SecretRotation is adopted like one applied just before.
	overtaken := d.status.Version == 0 && d.livePrint != "" && d.livePrint != d.stagedPrint
	if d.status.Generating && (d.spec.Generate == nil || overtaken) {
		d.clearPending()
	}
	if request := d.request(); request != "" && !d.rotates() {
		d.status.LastHandledRequest = request
		d.announce(corev1.EventTypeWarning, eventRequestIgnored, "There is nothing to generate: write the Secret, or set generate")
	}
}

func (d *decision) advanceGenerated() {
	switch {
	case d.stagedPrint != "" && d.stagedPrint == d.livePrint:
		// Published by a process that did not live to record it.
		d.complete(d.stagedPrint)
	case d.immutable:
		// The value can never be published, so the sinks have to return to the live one.
		d.action = unstage
	case d.stagedPrint == "":
		d.prepare()
	case d.allDelivered():
		d.action = publish
		d.complete(d.stagedPrint)
	default:
		d.status.Step = v1alpha1.StepDelivering
	}
}

// prepare stages a value once no Workspace is known to stop short of it. With several, that takes rehearsing those that a gate could hold.
func (d *decision) prepare() {
	writers := d.writers()
	unproven := d.missing == nil && len(writers) > 1 && slices.ContainsFunc(writers, func(r recipient) bool { return r.mustRehearse && !r.rehearsed })
	switch preparing := d.status.Step == v1alpha1.StepPreparing && d.kept; {
	case d.cannotGenerate() != nil || d.hold():
	case preparing && (unproven || d.othersPreparing):
		d.wakeWithin(recheck)
	case preparing:
		d.action, d.turningPoint, d.status.Step = release, true, v1alpha1.StepDelivering
	case unproven:
		d.action, d.turningPoint, d.status.Step = propose, true, v1alpha1.StepPreparing
	default:
		d.action, d.turningPoint, d.status.Step = stage, true, v1alpha1.StepDelivering
	}
	d.forgetDeliveries()
}

// followValue tracks a value that is not staged: one that someone else wrote, or an ephemeral resource's.
func (d *decision) followValue() {
	if d.spec.SecretKeyRef != nil && (d.missing != nil || d.livePrint == d.status.Fingerprint) {
		d.clearPending()
	}
	switch {
	case d.missing != nil:
		return
	case d.status.Version == 0:
		d.count(1, d.livePrint)
		d.announce(corev1.EventTypeNormal, eventAdopted, "Adopted the existing value as version 1")
	case d.livePrint != d.status.Fingerprint && d.status.PendingVersion == 0 && !d.spec.Suspend:
		d.status.PendingVersion = d.status.Version + 1
		d.announce(corev1.EventTypeNormal, eventStarted, "Delivering version %d, because the Secret changed", d.status.PendingVersion)
	case d.status.SourceVersion == 0:
		d.status.SourceVersion = d.sourceVersion
	case d.sourceVersion > d.status.SourceVersion && d.status.PendingVersion == 0:
		d.status.PendingVersion = d.status.Version + 1
		d.announce(corev1.EventTypeNormal, eventStarted, "Delivering version %d, because the Workspace wrote the sinks anew", d.status.PendingVersion)
	}
	if d.status.PendingVersion > 0 {
		d.status.Step = v1alpha1.StepDelivering
	}
	if d.status.PendingVersion > 0 && d.allDelivered() {
		d.complete(d.livePrint)
	}
}

// startIfDue only records the intent. Staging waits until that is stored, so no crash can stage twice for one cause.
func (d *decision) startIfDue() {
	cause := d.due()
	if cause == "" || !d.mayStart() || d.hold() {
		return
	}
	d.turningPoint = true
	d.status.PendingVersion, d.status.PendingRequest = d.status.Version+1, d.request()
	d.status.Generating, d.status.Step = d.spec.Generate != nil, ""
	if d.spec.EphemeralResource != nil {
		d.status.Triggered = d.status.PendingVersion
	}
	d.forgetDeliveries()
	d.announce(corev1.EventTypeNormal, eventStarted, "Delivering version %d, because %s", d.status.PendingVersion, cause)
}

// due returns the cause for a rotation, or nothing.
func (d *decision) due() string {
	switch next, _ := d.next(); {
	case d.missing != nil:
		return "there is no value"
	case d.request() != "":
		return "it was requested"
	case !next.IsZero() && !d.now.Before(next):
		return "its time has come"
	}
	return ""
}

func (d *decision) mayStart() bool {
	switch {
	case d.spec.Suspend || d.completed:
		return false
	case d.spec.EphemeralResource != nil:
		return d.missing == nil && d.status.PendingVersion == 0
	}
	// A generated value may supersede a person's that is still pending, since that one may be what sinks refuse.
	return d.spec.Generate != nil && d.cannotGenerate() == nil
}

// hold reports whether a new value would reach only some sinks, which is an outage, and notes why.
// Where there is no value yet, there is nothing to break.
func (d *decision) hold() bool {
	writers := d.writers()
	// Where no sink has the live value, a new one may be the cure for a failure, and can break nothing more.
	works := slices.ContainsFunc(writers, func(r recipient) bool { return !r.lacksLive })
	for _, r := range writers {
		switch {
		case d.missing != nil:
		case r.obstacle != "":
			d.held = append(d.held, r.obstacle)
		case r.failure != "" && !r.changeFails && works:
			d.held = append(d.held, condition.Cut(r.failure, 1000))
		case r.windowClosed && len(writers) > 1:
			d.held = append(d.held, fmt.Sprintf("A window of Workspace %q holds rotations back", r.name))
			d.wakeWithin(recheck)
		}
	}
	return len(d.held) > 0
}

func (d *decision) complete(fingerprint string) {
	d.turningPoint, d.completed = true, true
	d.count(d.status.PendingVersion, fingerprint)
	d.acknowledge()
	d.clearPending()
	d.status.PendingRestarts = slices.Clone(d.spec.Restart)
	d.announce(corev1.EventTypeNormal, eventRotated, "Version %d is delivered and in effect", d.status.Version)
}

func (d *decision) count(version int64, fingerprint string) {
	d.status.Version, d.status.Fingerprint, d.status.SourceVersion = version, fingerprint, d.sourceVersion
	d.status.LastRotationTime = &metav1.Time{Time: d.now.Truncate(time.Second)}
}

func (d *decision) clearPending() {
	d.status.PendingVersion, d.status.PendingRequest, d.status.Generating, d.status.Step = 0, "", false, ""
}

// forgetDeliveries is for when the value that the recipients were asked about is no longer the newest.
func (d *decision) forgetDeliveries() {
	d.recipients = slices.Clone(d.recipients)
	for i := range d.recipients {
		d.recipients[i].delivered = false
	}
}

// writers are the recipients that a value waits for. The others only log in with it.
func (f facts) writers() []recipient {
	return slices.DeleteFunc(slices.Clone(f.recipients), func(r recipient) bool { return r.logsIn })
}

func (f facts) allDelivered() bool {
	return !slices.ContainsFunc(f.writers(), func(r recipient) bool { return !r.delivered })
}

// rotates reports whether Silken is what brings about new values.
func (d *decision) rotates() bool { return d.spec.Generate != nil || d.spec.EphemeralResource != nil }

// request returns the token of a request that has not been answered.
func (d *decision) request() string {
	if token := d.rotation.Annotations[v1alpha1.RequestAnnotation]; token != d.status.LastHandledRequest {
		return token
	}
	return ""
}

func (d *decision) next() (time.Time, error) {
	if d.status.LastRotationTime == nil {
		return nextRotation(d.spec, d.now)
	}
	return nextRotation(d.spec, d.status.LastRotationTime.Time)
}
