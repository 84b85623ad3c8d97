package secretrotation

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

// twoSlots has the live value A in slot a, and X in slot b.
func twoSlots(f *facts) {
	f.rotation.Spec.Slots, f.rotation.Status.ActiveSlot = []v1alpha1.Slot{{Name: "a"}, {Name: "b"}}, "a"
	f.slots = []slot{{name: "a", print: "A", hasLiveData: true}, {name: "b", print: "X", foreign: true}}
}

func inStep(step v1alpha1.RotationStep, since time.Duration) change {
	return func(f *facts) {
		f.rotation.Status.Step, f.rotation.Status.StepStartedAt = step, &metav1.Time{Time: f.now.Add(-since)}
	}
}

func renewing(f *facts) {
	begun(f)
	inStep(v1alpha1.StepDelivering, time.Hour)(f)
	f.rotation.Status.Renewal = &v1alpha1.Renewal{Slot: "b", Replaces: "X"}
}

// switched has slot b, with X, still to be retired, an hour into a step.
func switched(step v1alpha1.RotationStep) change {
	return func(f *facts) {
		inStep(step, time.Hour)(f)
		f.following, f.rotation.Status.Replaced, f.rotation.Status.SwitchedAt = true, &v1alpha1.Replaced{Slot: "b"}, &metav1.Time{Time: f.now.Add(-time.Hour)}
	}
}

func checked(pod corev1.PodPhase, since time.Duration) change {
	return func(f *facts) {
		f.rotation.Spec.Verify, f.checkPod = &v1alpha1.Verify{}, checkPod{phase: pod, created: f.now}
		f.rotation.Status.Verification = &v1alpha1.Verification{Fingerprint: "A", Pod: "pod", StartedAt: metav1.Time{Time: f.now.Add(-since)}}
		if f.rotation.Status.Generating {
			inStep(v1alpha1.StepVerifying, 0)(f)
			f.rotation.Status.Verification.Fingerprint = "B"
		}
	}
}

func slotRenewed(f *facts)  { f.slots[1].print = "B" }
func byResource(f *facts)   { f.rotation.Spec.Generate = nil }
func unadopted(f *facts)    { f.rotation.Status.ActiveSlot = "" }
func emptySlots(f *facts)   { f.slots[0].print, f.slots[1].print = "", "" }
func userChanged(f *facts)  { f.slots[0].hasLiveData, f.slots[0].foreign = false, true }
func userOfB(f *facts)      { userChanged(f); f.slots[1].hasLiveData, f.slots[1].foreign = true, false }
func givesUp(f *facts)      { f.rotation.Spec.RollbackAfter = &metav1.Duration{Duration: time.Minute} }
func lingers(f *facts)      { f.rotation.Spec.RetireAfter = &metav1.Duration{Duration: 2 * time.Hour} }
func unapproved(f *facts)   { behind(f); f.recipients[0].approval = "plan" }
func heldByPod(f *facts)    { f.oldPods = []oldPod{{holds: true}} }
func mountedInPod(f *facts) { f.oldPods = []oldPod{{mounts: true}} }
func undoAsked(f *facts) {
	f.rotation.Annotations = map[string]string{v1alpha1.RollbackAnnotation: "1"}
}
func undone(f *facts) {
	f.rotation.Status.Rollback = &v1alpha1.Rollback{Time: metav1.Time{Time: f.now}}
}
func rolling(f *facts) {
	f.consumers = map[v1alpha1.Workload]consumer{api: {Workload: workloads.Workload{Rolling: true}}}
}

// putBack has the live Secret return to slot b.
func putBack(f *facts) { f.livePrint = "X"; userOfB(f) }

func staleCopy(f *facts) { f.copies = []copied{{stale: true}} }

func publishRefused(f *facts) {
	condition.Retrying.Because(v1alpha1.ReasonPublishFailed, "").Set(&f.rotation.Status.Conditions, 0)
}

func renamed(f *facts) { f.slots[0].name, f.slots[1].name = "blue", "green" }

func justApproved(f *facts) {
	condition.Idle.Because(v1alpha1.ReasonAwaitingApproval, "").Set(&f.rotation.Status.Conditions, 0)
}

func TestTheNextStepOfTwoSlotsFollowsFromTheFacts(t *testing.T) {
	restarting, retiring := switched(v1alpha1.StepRestarting), switched(v1alpha1.StepRetiring)
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"nothing is due":                           {nil, "Succeeded on a"},
		"a live value becomes the first slot":      {[]change{unadopted, emptySlots}, "Delivering on a, fills [{a true} {b false}]"},
		"or the one that has its user":             {[]change{unadopted, emptySlots, userOfB}, "Delivering on b, fills [{a false} {b true}]"},
		"a user that is no slot's is left alone":   {[]change{unadopted, userChanged}, "Succeeded on a"},
		"a user that was changed is put back":      {[]change{userChanged}, "Progressing on a, publishes a"},
		"a lost Secret is made again":              {[]change{deleted}, "Progressing on a, publishes a"},
		"an edit to the live value is undone":      {[]change{edited}, "Progressing on a, publishes a"},
		"and so is one to the active slot":         {[]change{func(f *facts) { f.slots[0].print = "B" }}, "Delivering on a, fills [{a true}]"},
		"intent is stored before a renewal":        {[]change{requested}, "Delivering on a, Delivering, renewing b"},
		"stored intent renews the idle slot":       {[]change{renewing}, "Delivering on a, Delivering, renewing b, fills [{b false}]"},
		"a delivered slot is switched to":          {[]change{renewing, slotRenewed}, "Progressing on b, Restarting, publishes b"},
		"and not twice":                            {[]change{renewing, slotRenewed, edited}, "Progressing on b, Restarting"},
		"a check comes first":                      {[]change{renewing, slotRenewed, checked("", 0)}, "Verifying on a, Verifying, renewing b, checks"},
		"and lets it go on":                        {[]change{renewing, slotRenewed, checked(corev1.PodSucceeded, 0)}, "Progressing on b, Restarting, publishes b"},
		"a failed pod is not yet a failed check":   {[]change{renewing, slotRenewed, givesUp, checked(corev1.PodFailed, 0)}, "Verifying on a, Verifying, renewing b"},
		"a failed check keeps trying":              {[]change{renewing, slotRenewed, checked(corev1.PodFailed, time.Hour)}, "VerifyFailed on a, Verifying, renewing b"},
		"or rolls back":                            {[]change{renewing, slotRenewed, givesUp, checked(corev1.PodFailed, time.Hour)}, "RollingBack on a, RollingBack"},
		"so does a slow delivery":                  {[]change{renewing, slotRenewed, givesUp, behind}, "RollingBack on a, RollingBack"},
		"but not a wait for approval":              {[]change{renewing, slotRenewed, givesUp, unapproved}, "AwaitingApproval on a, Delivering, renewing b"},
		"whose time does not count afterwards":     {[]change{renewing, slotRenewed, givesUp, behind, justApproved}, "Delivering on a, Delivering, renewing b"},
		"a rollout is waited for":                  {[]change{restarting, rolling}, "RolloutFailed on a, Restarting"},
		"or rolled back":                           {[]change{restarting, rolling, givesUp}, "RollingBack on a, RollingBack, renewing b"},
		"a rollback that overruns is loud":         {[]change{restarting, rolling, givesUp, undone}, "RollbackFailed on a, Restarting"},
		"a mount is refreshed and not rolled back": {[]change{restarting, mountedInPod, givesUp}, "RolloutFailed on a, Restarting, refreshes"},
		"a pod holds the retirement":               {[]change{retiring, heldByPod}, "RetirementBlocked on a, Retiring"},
		"so does retireAfter, under Ready":         {[]change{retiring, lingers}, "Succeeded on a, Retiring"},
		"and it holds the next rotation":           {[]change{retiring, lingers, requested}, "Retiring on a, Retiring"},
		"but not a rollback":                       {[]change{retiring, lingers, undoAsked}, "RollingBack on a, RollingBack, renewing b"},
		"the old slot is retired":                  {[]change{retiring}, "Retiring on a, Retiring, renewing b"},
		"a retired slot is no way back":            {[]change{undoAsked}, "Succeeded on a"},
		"a rollback defers the schedule":           {[]change{undone, every(time.Minute)}, "RolledBack on a"},
		"a live value that fails is written again": {[]change{checked(corev1.PodFailed, 0)}, "VerifyFailed on a, rewrites"},
		"unless suspended":                         {[]change{checked(corev1.PodFailed, 0), suspended}, "Suspended on a"},
		"a minted one is rotated":                  {[]change{byResource, checked(corev1.PodFailed, time.Hour)}, "Delivering on a, Delivering, renewing b"},
		"a Secret put back retires nothing yet":    {[]change{retiring, putBack, suspended}, "RetirementBlocked on b, Retiring"},
		"nor does a copy that was put back":        {[]change{retiring, staleCopy}, "RetirementBlocked on a, Retiring"},
		"a rollback comes before a retirement":     {[]change{retiring, undoAsked}, "RollingBack on a, RollingBack, renewing b"},
		"and before a switch":                      {[]change{renewing, slotRenewed, undoAsked}, "RollingBack on a, RollingBack"},
		"a refused switch is tried again":          {[]change{renewing, slotRenewed, publishRefused}, "Progressing on b, Restarting, publishes b"},
		"until rollbackAfter":                      {[]change{renewing, slotRenewed, publishRefused, givesUp}, "RollingBack on a, RollingBack"},
		"a rollback rests on no refresh":           {[]change{restarting, rolling, mountedInPod, givesUp}, "RollingBack on a, RollingBack, renewing b"},
		"a lost slot that pods hold stays empty":   {[]change{retiring, heldByPod, emptySlots}, "RetirementBlocked on a, Retiring, fills [{a true}]"},
		"a renamed slot is still waited for":       {[]change{retiring, heldByPod, renamed, requested}, "RetirementBlocked on blue, Retiring"},
		"a minted slot overrules an edit":          {[]change{byResource, edited}, "Progressing on a, publishes a"},
	} {
		f := atRest()
		twoSlots(&f)
		for _, apply := range c.changes {
			apply(&f)
		}
		if got := summary(decide(f)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func summary(p plan) string {
	text := fmt.Sprintf("%s on %s", p.verdict.Reason, p.status.ActiveSlot)
	add := func(is bool, part string) {
		if is {
			text += ", " + part
		}
	}
	add(p.status.Step != "", string(p.status.Step))
	if p.status.Renewal != nil {
		text += ", renewing " + p.status.Renewal.Slot
	}
	add(len(p.fills) > 0, fmt.Sprint("fills ", p.fills))
	add(p.action == publish, "publishes "+p.from)
	add(p.startCheck, "checks")
	add(p.rewrite != "", "rewrites")
	add(len(p.refresh) > 0, "refreshes")
	return text
}
