package secretrotation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

// longestGap is how long a sink may be ahead of the live Secret, with nothing failing or waiting, before that is said.
const longestGap = 2 * time.Minute

// noteDivergence sets Diverged if a sink may hold a value that the live Secret lacks, and the rotation is not moving.
func (p *plan) noteDivergence(f facts) {
	var ahead []string
	for _, r := range f.writers() {
		if r.lacksLive && r.wrote != "" && f.missing == nil && p.action != publish && (f.keptOther || (f.stagedPrint != "" && f.stagedPrint != f.livePrint)) {
			ahead = append(ahead, fmt.Sprintf("Workspace %q", r.name))
		}
	}
	waits := slices.ContainsFunc(f.writers(), func(r recipient) bool { return !r.delivered && r.wait != "" })
	was := meta.FindStatusCondition(p.status.Conditions, v1alpha1.DivergedCondition)
	stuck := was != nil || waits || p.verdict.State != condition.Progressing
	if ready := readyCondition(f.rotation); len(ahead) > 0 && !stuck && ready.Status == metav1.ConditionUnknown {
		left := ready.LastTransitionTime.Add(longestGap).Sub(f.now)
		stuck = left <= 0
		p.wakeWithin(left)
	}
	if len(ahead) == 0 || !stuck {
		meta.RemoveStatusCondition(&p.status.Conditions, v1alpha1.DivergedCondition)
		return
	}
	wayOut := "Mend what the Ready condition names and the rotation goes on, or remove generate to go back"
	if !p.status.Generating {
		wayOut = "Mend what the Ready condition names and the sinks get the live value again, or copy the value that works into the live Secret"
	}
	message := condition.Cut(fmt.Sprintf("The sinks of %s may hold a value that Secret %q does not have, so logins with that Secret may fail. %s. Secret %q has the values",
		strings.Join(ahead, ", "), f.rotation.Spec.SecretKeyRef.Name, wayOut, names.Kept(f.rotation.Name)), 4000)
	if was == nil {
		p.announce(corev1.EventTypeWarning, string(v1alpha1.ReasonSinkAhead), "%s", message)
	}
	meta.SetStatusCondition(&p.status.Conditions, metav1.Condition{
		Type: v1alpha1.DivergedCondition, Status: metav1.ConditionTrue, ObservedGeneration: f.rotation.Generation,
		Reason: string(v1alpha1.ReasonSinkAhead), Message: message,
	})
}
