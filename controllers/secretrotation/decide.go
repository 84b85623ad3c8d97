package secretrotation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/workloads"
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
	d.resumeRestored()
	d.dropWhatIsMoot()
	switch {
	case d.stagedPrint != "" && (!d.status.Generating || len(d.slots) > 0):
		// Published or abandoned. It has to be gone before the next rotation, which would take it for its own.
		d.action = unstage
	case len(d.slots) > 0:
		d.advanceSlots()
	case d.status.Generating:
		d.advanceGenerated()
	default:
		d.followValue()
	}
	if d.unrendered && d.action == wait {
		d.action = render
	}
	d.followConsumers()
	d.rollBackIfDue()
	d.checkLive()
	d.rewriteIfDue()
	d.startIfDue()
	if d.kept && !f.rotation.Status.Generating && !d.status.Generating && (!d.keptOther || (d.stagedPrint == "" && !d.unsure())) {
		d.discard, d.turningPoint = true, d.turningPoint || d.keptOther
	}
	d.chooseRestarts()
	d.chooseCopies()
	d.record()
	d.conclude()
	return d.plan
}

// unsure reports whether a sink may hold a value other than the live one. A Run that is under way may have read one that has since been withdrawn.
func (d *decision) unsure() bool {
	return slices.ContainsFunc(d.writers(), func(r recipient) bool { return r.lacksLive || r.busy })
}

func (d *decision) giveWay() {
	// An edit to the rival's previousKey can displace a SecretRotation that has a value staged.
	d.action = unstage
	d.status.NextRotationTime, d.status.Step = nil, ""
	d.verdict = condition.Stalled.Because(v1alpha1.ReasonRotationConflict,
		"SecretRotation %q came first and rotates the same key or resource (previousKey, templates and slots count): delete one of the two", d.rival)
}

func (d *decision) dropWhatIsMoot() {
	d.forgetSlots()
	// A Secret applied just after its SecretRotation is adopted like one applied just before.
	overtaken := d.status.Version == 0 && d.livePrint != "" && d.livePrint != d.stagedPrint &&
		!slices.ContainsFunc(d.slots, func(s slot) bool { return s.print == d.livePrint })
	if d.status.Generating && (!d.rotates() || overtaken) {
		d.status.Renewal = nil
		d.clearPending()
	}
	if v := d.status.Verification; v != nil && ((d.spec.Verify == nil && v.Pod == "" && !d.checkLeftovers) || (!d.status.Generating && v.Fingerprint != d.livePrint && d.spec.Verify != nil)) {
		d.status.Verification = nil
	} else if v != nil && d.spec.Verify == nil {
		// It stays until its pod has gone.
		d.status.Verification = &v1alpha1.Verification{Fingerprint: v.Fingerprint, StartedAt: v.StartedAt}
	}
	if !d.rotates() {
		d.ignore(d.request(), &d.status.LastHandledRequest, "There is nothing to generate: write the Secret, or set generate")
	}
}

// ignore answers a request, if there is one, by saying why nothing comes of it.
func (d *decision) ignore(request string, handled *string, why string) {
	if request != "" {
		*handled = request
		d.announce(corev1.EventTypeWarning, eventRequestIgnored, "%s", why)
	}
}

func (d *decision) advanceGenerated() {
	switch {
	case d.stagedPrint != "" && d.stagedPrint == d.livePrint:
		// Published by a process that did not live to record it.
		d.completeStaged()
	case d.immutable:
		// The value can never be published, so the sinks have to return to the live one.
		d.action = unstage
	case d.stagedPrint == "":
		d.prepare()
	case !d.allDelivered():
		d.status.Step = v1alpha1.StepDelivering
	case !d.abandons() && d.verified(d.stagedPrint):
		d.action = publish
		d.completeStaged()
	}
}

func (d *decision) completeStaged() {
	var replaced *v1alpha1.Replaced
	if keepsPrevious(d.rotation) && d.status.LastRotationTime != nil {
		replaced = &v1alpha1.Replaced{Since: *d.status.LastRotationTime}
	}
	d.complete(d.stagedPrint)
	d.status.Replaced = replaced
}

// keepsPrevious reports whether the value that a staged one replaces is kept until the rollout has ended.
func keepsPrevious(rotation *v1alpha1.SecretRotation) bool {
	return rotation.Spec.RollbackAfter != nil && len(rotation.Spec.Slots) == 0 && rotation.Status.Rollback == nil
}

// prepare stages a value once no Workspace is known to stop short of it. With several, that takes rehearsing those that a gate could hold.
func (d *decision) prepare() {
	writers := d.writers()
	unproven := d.missing == nil && len(writers) > 1 && slices.ContainsFunc(writers, func(r recipient) bool { return r.mustRehearse && !r.rehearsed })
	switch preparing := d.status.Step == v1alpha1.StepPreparing && d.kept; {
	case d.refusal != nil || d.hold():
	case preparing && (unproven || d.othersPreparing):
		d.wakeWithin(recheck)
	case preparing:
		d.action, d.turningPoint, d.status.Step = release, true, v1alpha1.StepDelivering
	case unproven && d.otherDelivering != "":
		d.held = append(d.held, fmt.Sprintf("SecretRotation %q must first finish delivering through the same Workspaces", d.otherDelivering))
		d.wakeWithin(recheck)
	case unproven:
		d.action, d.turningPoint, d.status.Step = propose, true, v1alpha1.StepPreparing
	default:
		d.action, d.turningPoint, d.status.Step = stage, true, v1alpha1.StepDelivering
	}
	d.forgetDeliveries()
}

// followValue tracks a value that is not staged: one that someone else wrote, or an ephemeral resource's.
func (d *decision) followValue() {
	if d.spec.SecretKeyRef != nil && d.status.PendingVersion > 0 && (d.missing != nil || d.livePrint == d.status.Fingerprint) {
		d.clearPending()
	}
	switch {
	case d.missing != nil:
		return
	case d.status.Version == 0:
		d.count(1, d.livePrint)
		d.announce(corev1.EventTypeNormal, eventAdopted, "Adopted the existing value as version 1")
	case d.livePrint != d.status.Fingerprint && d.status.PendingVersion == 0 && !d.spec.Suspend:
		if d.begin(v1alpha1.RotationChanged, "the Secret changed"); len(d.slots) == 0 {
			d.status.Replaced = nil
		}
	case d.status.SourceVersion == 0:
		d.status.SourceVersion = d.sourceVersion
	case d.sourceVersion > d.status.SourceVersion && d.status.PendingVersion == 0:
		d.begin(v1alpha1.RotationChanged, "the Workspace wrote the sinks anew")
	}
	if d.status.PendingVersion > 0 {
		d.status.Step = v1alpha1.StepDelivering
	}
	if d.status.PendingVersion > 0 && d.allDelivered() {
		d.complete(d.livePrint)
	}
}

func (d *decision) complete(fingerprint string) {
	d.turningPoint, d.completed = true, true
	d.count(d.status.PendingVersion, fingerprint)
	if d.status.Rollback != nil && d.status.Replaced != nil {
		// The value is as old as it was.
		d.status.LastRotationTime = new(d.status.Replaced.Since)
	}
	d.attempt().PublishedAt = cmp.Or(d.attempt().PublishedAt, new(d.stamp()))
	d.acknowledge()
	d.clearPending()
	if d.follows() {
		d.status.Step, d.status.StepStartedAt, d.status.SwitchedAt = v1alpha1.StepRestarting, nil, new(d.stamp())
	}
	d.status.PendingRestarts = slices.DeleteFunc(slices.Clone(d.listed), func(w v1alpha1.Workload) bool { return !workloads.Restartable(w) })
	d.announce(corev1.EventTypeNormal, eventRotated, "Version %d is delivered and in effect", d.status.Version)
}

func (d *decision) count(version int64, fingerprint string) {
	d.status.Version, d.status.Fingerprint, d.status.SourceVersion = version, fingerprint, d.sourceVersion
	d.status.LastRotationTime = new(d.stamp())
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
func (d *decision) rotates() bool {
	return d.spec.Generate != nil || d.spec.EphemeralResource != nil || len(d.slots) > 0
}

// token returns an annotation's value, unless that has been answered.
func (d *decision) token(annotation, handled string) string {
	if token := d.rotation.Annotations[annotation]; token != handled {
		return token
	}
	return ""
}

func (d *decision) request() string {
	return d.token(v1alpha1.RequestAnnotation, d.status.LastHandledRequest)
}
