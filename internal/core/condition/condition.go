// Package condition keeps Ready, Reconciling and Stalled consistent with each other, as kstatus reads them.
package condition

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// State is where an object stands.
type State int

const (
	// Ready means that everything is as the spec asks.
	Ready State = iota
	// Progressing means that work is under way and nothing has failed.
	Progressing
	// Retrying means that something failed and Silken will try again.
	Retrying
	// Stalled means that something failed and only a person can mend it.
	Stalled
	// Idle means not ready, with nothing under way and nothing to mend.
	Idle
)

// messageLimit keeps status small however much the engine has to say.
const messageLimit = 4000

// Verdict is a state with its explanation.
type Verdict struct {
	State   State
	Reason  v1alpha1.Reason
	Message string
}

// Because is the verdict of a state, with a formatted message.
func (s State) Because(reason v1alpha1.Reason, format string, args ...any) Verdict {
	return Verdict{s, reason, fmt.Sprintf(format, args...)}
}

// Failed is the verdict on an error. One with the reason Progressing only says what is being waited for.
func Failed(err error) Verdict {
	cause, _ := failure.As(err)
	switch {
	case cause.Permanent:
		return Verdict{Stalled, cause.Reason, cause.Message}
	case cause.Reason == v1alpha1.ReasonProgressing:
		return Verdict{Progressing, cause.Reason, cause.Message}
	}
	return Verdict{Retrying, cause.Reason, cause.Message}
}

// Set writes the verdict as the three conditions, and reports whether Ready's status, reason or message changed.
func (v Verdict) Set(conditions *[]metav1.Condition, generation int64) bool {
	of := func(kind string, status metav1.ConditionStatus) metav1.Condition {
		return metav1.Condition{Type: kind, Status: status, ObservedGeneration: generation, Reason: string(v.Reason), Message: Cut(v.Message, messageLimit)}
	}
	ready := of(v1alpha1.ReadyCondition, metav1.ConditionFalse)
	switch v.State {
	case Ready:
		ready.Status = metav1.ConditionTrue
	case Progressing:
		ready.Status = metav1.ConditionUnknown
	case Retrying, Stalled, Idle:
	}
	was := meta.FindStatusCondition(*conditions, v1alpha1.ReadyCondition)
	changed := was == nil || was.Status != ready.Status || was.Reason != ready.Reason || was.Message != ready.Message
	meta.SetStatusCondition(conditions, ready)

	keep := func(kind string, present bool) {
		if present {
			meta.SetStatusCondition(conditions, of(kind, metav1.ConditionTrue))
		} else {
			meta.RemoveStatusCondition(conditions, kind)
		}
	}
	keep(v1alpha1.ReconcilingCondition, v.State == Progressing || v.State == Retrying)
	keep(v1alpha1.StalledCondition, v.State == Stalled)
	return changed
}

// Event returns the type and note of an event for the verdict.
func (v Verdict) Event() (eventType, note string) {
	eventType = "Normal"
	if v.State == Retrying || v.State == Stalled {
		eventType = "Warning"
	}
	// The API server refuses a longer note.
	return eventType, Cut(v.Message, 1024)
}

// Cut shortens text to at most limit bytes, and marks the cut.
func Cut(text string, limit int) string {
	const mark = " […cut]"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// Working is the verdict on a Run whose runner is at work.
var Working = Verdict{State: Progressing, Reason: v1alpha1.ReasonProgressing, Message: "the runner is working"}

// End gives a Run its final phase, with the verdict as the explanation.
func (v Verdict) End(run *v1alpha1.Run, phase v1alpha1.RunPhase, now time.Time) {
	run.Status.Phase, run.Status.FinishedAt = phase, &metav1.Time{Time: now}
	if phase == v1alpha1.RunFailed {
		// Its Workspace may start another Run, but this one is over: to kstatus, that is Stalled.
		run.Status.Permanent, v.State = v.State == Stalled, Stalled
	}
	v.Set(&run.Status.Conditions, run.Generation)
}

// Explanation returns the reason and message of the Ready condition, and whether it is false.
func Explanation(conditions []metav1.Condition) (reason v1alpha1.Reason, message string, unready bool) {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition)
	if ready == nil {
		return "", "", false
	}
	return v1alpha1.Reason(ready.Reason), ready.Message, ready.Status == metav1.ConditionFalse
}

// waits are the reasons of a retry that is no failure of the object's own.
var waits = []v1alpha1.Reason{v1alpha1.ReasonDependencyNotReady, v1alpha1.ReasonDependantsRemain, v1alpha1.ReasonNamespaceTerminating}

// Failing reports whether an object has a failure of its own, as opposed to being held or waiting for another.
func Failing(conditions []metav1.Condition) bool {
	reason, _, unready := Explanation(conditions)
	troubled := meta.IsStatusConditionTrue(conditions, v1alpha1.ReconcilingCondition) || meta.IsStatusConditionTrue(conditions, v1alpha1.StalledCondition)
	return unready && troubled && !slices.Contains(waits, reason)
}
