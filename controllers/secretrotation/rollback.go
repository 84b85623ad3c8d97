package secretrotation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/condition"
)

// longestRollbackStep stands in for rollbackAfter where a person has asked for the rollback.
const longestRollbackStep = 10 * time.Minute

// undoing reports whether a rollback has yet to bring sinks and consumers back.
func (d *decision) undoing() bool {
	return d.status.Rollback != nil && d.status.Step != "" && d.status.Step != v1alpha1.StepRetiring
}

func (d *decision) rollbackRequest() string {
	return d.token(v1alpha1.RollbackAnnotation, d.status.LastHandledRollback)
}

// rollBackIfDue only records the intent. The steps that follow are those of any rotation, with the earlier value.
func (d *decision) rollBackIfDue() {
	if d.completed || d.action == publish {
		return
	}
	status, request := &d.status, d.rollbackRequest()
	if status.Rollback != nil || d.livePrint == "" || (!status.Generating && status.Replaced == nil) {
		d.ignore(request, &status.LastHandledRollback, "There is nothing to roll back: no rotation is in progress, and no earlier value is left")
		return
	}
	why := d.overrun()
	if request != "" {
		asker := actor.Of(d.rotation, v1alpha1.RollbackAnnotation, v1alpha1.ActRollBack, d.signed)
		status.LastHandledRollback, why = request, "Asked for by "+actor.Name(asker)
		d.attempt().Actors = append(d.attempt().Actors, asker)
	} else if why == "" {
		return
	}
	d.turningPoint, d.action, d.fills, d.refresh, d.startCheck, d.held = true, wait, nil, nil, false, nil
	d.acknowledge()
	published := !status.Generating
	d.clearPending()
	status.Renewal, status.Verification = nil, nil
	status.Step, status.Rollback = v1alpha1.StepRollingBack, &v1alpha1.Rollback{Requested: request != "", Message: condition.Cut(why, 2000), Time: d.stamp()}
	if published {
		status.PendingVersion, status.Generating = status.Version+1, true
		if status.Replaced.Slot != "" {
			status.Renewal = &v1alpha1.Renewal{Slot: status.Replaced.Slot}
		}
	}
	d.announce(corev1.EventTypeWarning, string(v1alpha1.ReasonRollingBack), "Rolling back. %s", why)
}

// abandons reports whether a value that could be published is about to be rolled back instead.
func (d *decision) abandons() bool {
	return d.status.Rollback == nil && d.livePrint != "" && (d.rollbackRequest() != "" || d.unpublishable())
}

// unpublishable reports whether a Secret still refuses the value once rollbackAfter has passed.
func (d *decision) unpublishable() bool {
	return d.status.Generating && d.spec.RollbackAfter != nil && (d.status.Step == v1alpha1.StepDelivering || d.status.Step == v1alpha1.StepVerifying) &&
		readyCondition(d.rotation).Reason == string(v1alpha1.ReasonPublishFailed) && d.lasted(d.spec.RollbackAfter.Duration)
}

// overrun says how the step has failed or taken too long, if rollbackAfter is set and it has.
func (d *decision) overrun() string {
	if d.spec.RollbackAfter == nil {
		return ""
	}
	late, limit := d.lasted(d.spec.RollbackAfter.Duration), d.spec.RollbackAfter.Duration
	switch step := d.status.Step; {
	case d.unpublishable():
		return fmt.Sprintf("After %s: %s", limit, readyCondition(d.rotation).Message)
	case step == v1alpha1.StepDelivering && d.status.Generating && late && !d.awaitsApproval():
		return fmt.Sprintf("After %s: %s", limit, cmp.Or(strings.Join(d.held, "; "), d.delivery(d.status.PendingVersion).Message))
	case step == v1alpha1.StepVerifying && (late || d.checkFailed()):
		return fmt.Sprintf("Version %d did not log in: %s", d.status.PendingVersion, cmp.Or(d.status.Verification.Problem, fmt.Sprint("no pod passed within ", limit)))
	case step == v1alpha1.StepRestarting:
		if waiting, failed := d.unrolled(); len(waiting) > 0 && (late || failed) {
			return fmt.Sprintf("Version %d did not roll out to %s", d.status.Version, strings.Join(waiting, ", "))
		}
	}
	return ""
}

// awaitsApproval reports whether only a person keeps the delivery from going on, while the live value still works.
func (d *decision) awaitsApproval() bool {
	writers := d.writers()
	ahead := len(d.slots) == 0 && slices.ContainsFunc(writers, func(r recipient) bool { return r.lacksLive && r.approval == "" })
	return !ahead && slices.ContainsFunc(writers, func(r recipient) bool { return !r.delivered && r.approval != "" })
}

// withdrawn reports whether nothing is left of a value that was never published. A slot that is not in use may keep it.
func (d *decision) withdrawn() bool {
	return len(d.slots) > 0 || (d.stagedPrint == "" && !d.unsure())
}

// rollingBack is the verdict while undoing. A step's own failure may be the one that caused this, so only time shows that it has failed.
func (d *decision) rollingBack() condition.Verdict {
	waiting, _ := d.unrolled()
	doing := "waiting for " + cmp.Or(strings.Join(waiting, ", "), "the consumers")
	if d.status.Step != v1alpha1.StepRestarting {
		doing = cmp.Or(strings.Join(d.held, "; "), d.delivery(max(d.status.Version, d.status.PendingVersion)).Message)
	}
	if limit := cmp.Or(d.spec.RollbackAfter, &metav1.Duration{Duration: longestRollbackStep}).Duration; d.lasted(limit) {
		return condition.Retrying.Because(v1alpha1.ReasonRollbackFailed, "The rollback has not ended after %s: %s. Its cause: %s", limit, doing, d.status.Rollback.Message)
	}
	return condition.Progressing.Because(v1alpha1.ReasonRollingBack, "Rolling back: %s", doing)
}
