// Package answer decides, from objects alone, whether a request has been answered and how.
package answer

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// Outcome is how a request ended.
type Outcome string

// The outcomes. Requested is that of a request that nobody waited for, and Refused that of one among several
// that could not be made or followed.
const (
	Requested Outcome = "Requested"
	Succeeded Outcome = "Succeeded"
	Held      Outcome = "Held"
	Failed    Outcome = "Failed"
	Refused   Outcome = "Refused"
)

// Answer is an outcome with its explanation.
type Answer struct {
	Outcome Outcome         `json:"outcome"`
	Run     string          `json:"run,omitempty"`
	Reason  v1alpha1.Reason `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`
	// PlanID is set if approving that plan is the way on, and Workspace is where to approve it.
	PlanID    string `json:"planID,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

// OfRun is the answer that a Run gives, or nil if it is at work or another Run will take its place.
func OfRun(ws *v1alpha1.Workspace, run *v1alpha1.Run) *Answer {
	reason, message, _ := condition.Explanation(run.Status.Conditions)
	answer := &Answer{Outcome: Failed, Run: run.Name, Reason: reason, Message: message}
	switch phase, plan := run.Status.Phase, run.Status.Plan; {
	case reason == v1alpha1.ReasonSuperseded:
		return nil
	case plan != nil && (reason == v1alpha1.ReasonAwaitingApproval || reason == v1alpha1.ReasonDriftDetected):
		// Until the Workspace shows the plan, it cannot be approved.
		if awaited := Awaited(ws); plan.ID == ws.Annotations[v1alpha1.ApproveAnnotation] || (!phase.Ended() && (awaited == nil || awaited.ID != plan.ID)) {
			return nil
		}
		answer.Outcome, answer.PlanID, answer.Workspace = Held, plan.ID, ws.Name
	case !phase.Ended():
		return nil
	case phase == v1alpha1.RunSucceeded:
		answer.Outcome = Succeeded
	case phase == v1alpha1.RunHeld:
		answer.Outcome = Held
	}
	return answer
}

// Awaited is the plan that a person may approve now, or nil.
func Awaited(ws *v1alpha1.Workspace) *v1alpha1.Plan {
	plan, last := ws.Status.Plan, ws.Status.LastApply
	if plan == nil || plan.ID == "" {
		return nil
	}
	reason, _, _ := condition.Explanation(ws.Status.Conditions)
	drift := last != nil && last.Reason == v1alpha1.ReasonDriftDetected && last.PlanID == plan.ID && ws.Status.ActiveRun == ""
	if reason == v1alpha1.ReasonAwaitingApproval || drift {
		return plan
	}
	return nil
}

// Settled is the answer of a Workspace that has seen its spec and has nothing under way, or nil.
func Settled(ws *v1alpha1.Workspace) *Answer {
	answer := ofReady(ws.Status.Conditions)
	if answer == nil || ws.Status.ObservedGeneration != ws.Generation {
		return nil
	}
	request := ws.Annotations[v1alpha1.RequestAnnotation]
	asked := (request != "" && request != ws.Status.LastHandledRequest) || OperationPending(ws)
	switch plan := Awaited(ws); {
	case plan != nil && plan.ID == ws.Annotations[v1alpha1.ApproveAnnotation]:
		return nil
	case plan != nil && answer.Outcome == Held:
		answer.PlanID, answer.Workspace = plan.ID, ws.Name
	case ws.Status.ActiveRun != "" || answer.Reason == v1alpha1.ReasonDependencyNotReady || (asked && answer.Outcome == Succeeded):
		return nil
	}
	return answer
}

// Blocked is the answer of a Workspace that cannot start a Run, or nil. What its last Runs found does not count,
// since a request starts another all the same.
func Blocked(ws *v1alpha1.Workspace) *Answer {
	answer, status := Settled(ws), ws.Status
	if answer == nil || answer.Outcome == Succeeded || answer.PlanID != "" || answer.Reason == v1alpha1.ReasonCancelled {
		return nil
	}
	found := func(last *v1alpha1.RunSummary) bool { return last != nil && last.Reason == answer.Reason }
	if slices.ContainsFunc([]*v1alpha1.RunSummary{status.LastRun, status.LastApply, status.LastRotation, status.LastOperation}, found) {
		return nil
	}
	return answer
}

func ofReady(conditions []metav1.Condition) *Answer {
	reason, message, unready := condition.Explanation(conditions)
	answer := &Answer{Outcome: Failed, Reason: reason, Message: message}
	held := []v1alpha1.Reason{
		v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonDriftDetected, v1alpha1.ReasonWindowClosed,
		v1alpha1.ReasonPlanOnly, v1alpha1.ReasonRotationBlocked, v1alpha1.ReasonSuspended,
	}
	switch {
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ReadyCondition):
		answer.Outcome = Succeeded
	case !unready:
		return nil
	case slices.Contains(held, reason):
		answer.Outcome = Held
	}
	return answer
}

// Stopped is the answer to cancelling the named Run, or nil until that has ended.
func Stopped(name string, run *v1alpha1.Run) *Answer {
	if run == nil || run.Name != name || !run.Status.Phase.Ended() {
		return nil
	}
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	if run.Status.Phase == v1alpha1.RunSucceeded {
		return &Answer{Outcome: Failed, Run: name, Reason: reason, Message: "it finished before it could be stopped"}
	}
	return &Answer{Outcome: Succeeded, Run: name, Reason: reason, Message: "Run " + name + " has stopped"}
}

var offered = regexp.MustCompile(regexp.QuoteMeta(v1alpha1.AcknowledgeAnnotation) + `=([\w:/.-]*\w)`)

// Risk is the value of silken.dev/acknowledge that a Workspace is waiting for, or nothing.
func Risk(ws *v1alpha1.Workspace) string {
	reason, message, _ := condition.Explanation(ws.Status.Conditions)
	if match := offered.FindStringSubmatch(message); match != nil && reason == v1alpha1.ReasonStateNotOwned {
		return match[1]
	}
	if unsaved := ws.Status.Unsaved; unsaved != nil {
		return unsaved.ID
	}
	return ""
}
