package secretrotation

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// conclude derives the part of status that describes, and when to look again.
func (d *decision) conclude() {
	d.status.Workspaces = nil
	for _, r := range d.recipients {
		// A cache may only have missed it.
		d.turningPoint = d.turningPoint || r.gone
		entry := v1alpha1.WorkspaceDelivery{Name: r.name, Delivered: r.delivered, Wrote: r.wrote, Gone: r.gone}
		if d.status.Step == v1alpha1.StepPreparing && r.mustRehearse && !r.logsIn {
			entry.Rehearsal = map[bool]v1alpha1.Rehearsal{false: v1alpha1.RehearsalDue, true: v1alpha1.RehearsalPassed}[r.rehearsed]
		}
		d.status.Workspaces = append(d.status.Workspaces, entry)
	}
	d.status.NextRotationTime = nil
	if next, _ := d.next(); !next.IsZero() && d.status.Version > 0 && !d.spec.Suspend {
		d.status.NextRotationTime = &metav1.Time{Time: next.Truncate(time.Second)}
		d.wakeWithin(next.Sub(d.now))
	}
	if expiry, set := d.expiry(); set {
		d.wakeWithin(expiry.Sub(d.now))
	}
	d.noteVerified()
	if d.verdict = d.judge(); failed(d.verdict) {
		// Whoever waits for the answer should see the failure now, and not only the success that may follow.
		d.acknowledge()
	}
	d.noteDivergence(d.facts)
}

// judge picks, of all that could be said, what matters most: first of a rotation, and then of the value in effect.
func (d *decision) judge() condition.Verdict {
	pending, step := d.status.PendingVersion, d.status.Step
	switch {
	case d.completed:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Finishing the rotation to version %d", d.status.Version)
	case d.undoing():
		return d.rollingBack()
	case d.refusal != nil:
		// A PodTemplate is not watched.
		if d.spec.Verify != nil {
			d.wakeWithin(recheck)
		}
		return condition.Failed(d.refusal)
	case d.spec.Suspend && pending == 0 && step == "":
		return condition.Idle.Because(v1alpha1.ReasonSuspended, "No rotation starts until suspend is unset")
	case d.action == unstage:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Removing the staged value")
	case d.action == publish:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Giving the Secret the value of slot %s", d.from)
	case d.missing != nil && !d.status.Generating:
		return condition.Failed(d.missing)
	case len(d.held) > 0:
		return condition.Retrying.Because(v1alpha1.ReasonRotationHeld,
			"A rotation is due, but would not reach every sink. %s", strings.Join(d.held, "; "))
	case step == v1alpha1.StepVerifying:
		return d.checking(pending)
	case pending > 0:
		return d.delivery(pending)
	case len(d.copyProblems()) > 0:
		return condition.Retrying.Because(v1alpha1.ReasonCopyRefused, "%s", strings.Join(d.copyProblems(), "; "))
	case step == v1alpha1.StepRestarting:
		return d.restarting()
	case step == v1alpha1.StepRetiring:
		if verdict, has := d.retiring(); has {
			return verdict
		}
	}
	return d.judgeValue()
}

func (d *decision) judgeValue() condition.Verdict {
	_, badSchedule := d.next()
	expiry, expires := d.expiry()
	version, check := d.status.Version, d.status.Verification
	switch rollback := d.status.Rollback; {
	case d.spec.Verify != nil && check != nil && check.Problem != "":
		return d.checking(version)
	case rollback != nil && !rollback.Requested:
		return condition.Stalled.Because(v1alpha1.ReasonRolledBack, "The last rotation was rolled back, and version %d is in effect. %s", version, rollback.Message)
	case badSchedule != nil:
		return condition.Failed(badSchedule)
	case expires && !d.now.Before(expiry):
		return condition.Stalled.Because(v1alpha1.ReasonMaxAgeExceeded, "Version %d is older than maxAge (%s): rotate it", version, d.spec.MaxAge.Duration)
	case !d.allDelivered():
		return d.delivery(version)
	case d.keptOther && !d.discard:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Waiting for the Runs that may have read a withdrawn value")
	case len(d.awaitedOutputs) > 0:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing,
			"Version %d is in effect, and its consumers restart once the outputs are written to %s", version, strings.Join(d.awaitedOutputs, ", "))
	case d.unrendered || len(d.status.PendingCopies) > 0:
		return condition.Progressing.Because(v1alpha1.ReasonProgressing, "Bringing templates and copies up to version %d", version)
	case check != nil && meta.IsStatusConditionPresentAndEqual(d.status.Conditions, v1alpha1.VerifiedCondition, metav1.ConditionUnknown):
		return d.checking(version)
	case d.status.Replaced != nil:
		return condition.Ready.Because(v1alpha1.ReasonSucceeded, "Version %d is in effect, and slot %s works until %s",
			version, d.status.Replaced.Slot, d.stepStart().Add(d.retireAfter()).UTC().Format(time.RFC3339))
	}
	return condition.Ready.Because(v1alpha1.ReasonSucceeded, "Version %d is in effect", version)
}

func (d *decision) delivery(version int64) condition.Verdict {
	var waiting, approvals, failures []string
	preparing := d.status.Step == v1alpha1.StepPreparing
	for _, r := range d.writers() {
		if r.delivered || (preparing && (r.rehearsed || !r.mustRehearse)) {
			continue
		}
		waiting = append(waiting, fmt.Sprintf("Workspace %q%s", r.name, r.wait))
		if r.approval != "" {
			approvals = append(approvals, condition.Cut(r.approval, 1000))
		}
		if r.failure != "" && (!r.changeFails || d.status.PendingVersion == 0) {
			// One long error from the engine must leave room for the other Workspaces.
			failures = append(failures, condition.Cut(r.failure, 1000))
		}
	}
	switch {
	case len(failures) > 0:
		return condition.Retrying.Because(v1alpha1.ReasonDeliveryFailed, "Version %d is not delivered. %s", version, strings.Join(failures, "; "))
	case len(approvals) > 0:
		return condition.Idle.Because(v1alpha1.ReasonAwaitingApproval, "Version %d waits for approval. %s", version, strings.Join(approvals, "; "))
	case preparing:
		return condition.Progressing.Because(v1alpha1.ReasonDelivering,
			"Version %d is written nowhere until every plan for it has passed its gates: waiting for %s", version, cmp.Or(strings.Join(waiting, ", "), "another SecretRotation's"))
	case len(waiting) > 0:
		return condition.Progressing.Because(v1alpha1.ReasonDelivering, "Delivering version %d through %s", version, strings.Join(waiting, ", "))
	}
	return condition.Progressing.Because(v1alpha1.ReasonDelivering, "Delivering version %d", version)
}

func (d *decision) expiry() (at time.Time, set bool) {
	if d.spec.MaxAge == nil || d.status.LastRotationTime == nil {
		return time.Time{}, false
	}
	return d.status.LastRotationTime.Add(d.spec.MaxAge.Duration), true
}
