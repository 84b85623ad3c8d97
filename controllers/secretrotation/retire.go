package secretrotation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

const (
	// A pod that mounts the Secret is annotated at the switch, and again after secondRefresh, in case its kubelet heard of
	// the pod before the Secret. The kubelet and the application then have rereadTime.
	secondRefresh, rereadTime = 3 * time.Second, 8 * time.Second
	// longestWait is how long a rollout or a pod may hold a rotation up before Ready turns False.
	longestWait = 10 * time.Minute
	// longestUnready is the longest retireAfter during which Ready stays Unknown.
	longestUnready = time.Minute
)

// follows reports whether a rotation lasts until its consumers have the new value.
func (d *decision) follows() bool {
	return len(d.slots) > 0 || d.spec.RollbackAfter != nil || d.spec.RefreshMounts
}

// followConsumers takes the steps after the publishing, and ends a rollback that has nothing to publish.
func (d *decision) followConsumers() {
	status := &d.status
	if d.completed || status.PendingVersion > 0 {
		return
	}
	switch {
	case status.Step == v1alpha1.StepRollingBack && d.withdrawn():
		d.turningPoint, status.Step = true, ""
	case status.Step == "" && status.Replaced != nil:
		// An edit to the Secret came in between, and was undone.
		status.Step = v1alpha1.StepRestarting
	case status.Step == "" && status.Renewal != nil:
		status.Step = v1alpha1.StepRetiring
	case d.rollbackRequest() != "":
		// The steps below give up the value that it asks for.
	case status.Step == v1alpha1.StepRestarting:
		d.awaitRollout()
	case status.Step == v1alpha1.StepRetiring:
		d.retire()
	}
}

func (d *decision) awaitRollout() {
	waiting, _ := d.unrolled()
	switch mounting := d.refreshMounts(); {
	case len(waiting) > 0 || mounting || !d.following:
		d.poll()
	case len(d.slots) > 0 && (d.status.Replaced != nil || d.status.Renewal != nil):
		d.status.Step = v1alpha1.StepRetiring
	default:
		d.status.Step, d.status.Replaced = "", nil
	}
}

// unrolled names the workloads and copies that do not have the current version yet. One that does not exist has no pods.
func (d *decision) unrolled() (waiting []string, failed bool) {
	note := func(consumers map[v1alpha1.Workload]consumer, due func(v1alpha1.Workload) bool, where string) {
		for _, workload := range slices.SortedFunc(maps.Keys(consumers), byKindAndName) {
			if c := consumers[workload]; !c.absent && (c.Rolling || c.unread || due(workload)) {
				waiting, failed = append(waiting, fmt.Sprintf("%s %q%s", workload.Kind, workload.Name, where)), failed || (c.Failed && !due(workload))
			}
		}
	}
	note(d.consumers, func(w v1alpha1.Workload) bool { return slices.Contains(d.rotation.Status.PendingRestarts, w) }, "")
	for _, c := range d.copies {
		if c.problem != "" || d.unwritten(c) {
			waiting = append(waiting, fmt.Sprintf("Secret %q", c.id()))
		} else {
			note(c.consumers, func(v1alpha1.Workload) bool { return false }, " in "+c.Namespace)
		}
	}
	return waiting, failed
}

func byKindAndName(a, b v1alpha1.Workload) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// refreshMounts chooses the pods to annotate, and reports whether any may still have the old files.
func (d *decision) refreshMounts() (waiting bool) {
	if d.status.SwitchedAt == nil || (len(d.slots) == 0 && !d.spec.RefreshMounts) {
		return false
	}
	switched := d.status.SwitchedAt.Time
	again := switched.Add(secondRefresh)
	for _, pod := range d.oldPods {
		if !pod.mounts {
			continue
		}
		if pod.refreshed.Before(switched) || (pod.refreshed.Before(again) && d.reached(again)) {
			d.refresh = append(d.refresh, pod.ObjectKey)
		}
		waiting = pod.refreshed.Before(again) || !d.reached(pod.refreshed.Add(rereadTime)) || waiting
	}
	return waiting
}

func (d *decision) retire() {
	switch replaced := d.status.Replaced; {
	case replaced == nil && d.status.Renewal == nil:
		if was := d.rotation.Status.Renewal; was != nil {
			d.announce(corev1.EventTypeNormal, eventRetired, "The old value of slot %s is retired", was.Slot)
		}
		d.status.Step = ""
	case replaced == nil || !d.lasted(d.retireAfter()):
	case len(d.holders()) > 0 || !d.following:
		d.poll()
	default:
		d.status.Replaced = nil
		d.renew(d.slot(replaced.Slot))
		d.forgetDeliveries()
	}
}

func (d *decision) retireAfter() time.Duration {
	return cmp.Or(d.spec.RetireAfter, &metav1.Duration{}).Duration
}

// holders names what may still log in with the old slot's value.
func (d *decision) holders() (named []string) {
	if d.livePrint != d.status.Fingerprint {
		// The pods were judged by a switch that the Secret no longer shows.
		named = append(named, "a change to the Secret that has not rolled out")
	}
	for _, pod := range d.oldPods {
		if pod.holds {
			named = append(named, fmt.Sprintf("pod %q", pod.ObjectKey))
		}
	}
	for _, c := range d.copies {
		if d.unwritten(c) {
			named = append(named, fmt.Sprintf("Secret %q", c.id()))
		}
	}
	named = append(named, d.oldWorkspaces...)
	if len(named) > 10 {
		return append(named[:10], fmt.Sprintf("%d more", len(named)-10))
	}
	return named
}

// poll is for workloads and pods, which are not watched. The longer they take, the less often it looks.
func (d *decision) poll() {
	d.wakeWithin(min(max(d.now.Sub(d.stepStart())/20, 500*time.Millisecond), 30*time.Second))
}

func (d *decision) restarting() condition.Verdict {
	waiting, failed := d.unrolled()
	what := cmp.Or(strings.Join(waiting, ", "), "the pods that read the Secret")
	if failed || d.lasted(longestWait) {
		return condition.Retrying.Because(v1alpha1.ReasonRolloutFailed, "Version %d is published, and has not rolled out to %s: mend that, or roll back", d.status.Version, what)
	}
	return condition.Progressing.Because(v1alpha1.ReasonRestarting, "Version %d is published, and is rolling out to %s", d.status.Version, what)
}

// retiring has no verdict while nothing but a long retireAfter is left.
func (d *decision) retiring() (verdict condition.Verdict, has bool) {
	replaced, holders := d.status.Replaced, strings.Join(d.holders(), ", ")
	switch {
	case replaced == nil:
		if verdict = d.delivery(d.status.Version); verdict.State == condition.Progressing {
			verdict.Reason, verdict.Message = v1alpha1.ReasonRetiring, "Renewing it"
		}
		verdict.Message = fmt.Sprintf("Slot %s still has its old value. %s", d.idle().name, verdict.Message)
		return verdict, true
	case !d.lasted(d.retireAfter()):
		return condition.Progressing.Because(v1alpha1.ReasonRetiring, "Slot %s works until %s, and no rotation starts before then", replaced.Slot,
			d.stepStart().Add(d.retireAfter()).UTC().Format(time.RFC3339)), d.retireAfter() <= longestUnready || d.request() != ""
	case d.lasted(d.retireAfter() + longestWait):
		return condition.Retrying.Because(v1alpha1.ReasonRetirementBlocked,
			"Slot %s is not retired, because its value may be held by %s: restart each, and list its workload in restart", replaced.Slot, holders), true
	}
	return condition.Progressing.Because(v1alpha1.ReasonRetiring, "Slot %s is retired once nothing holds its value: waiting for %s", replaced.Slot, cmp.Or(holders, "a look at the pods")), true
}
