package condition

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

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
