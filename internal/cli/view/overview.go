package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/text"
)

// Summary is a Workspace in a list.
type Summary struct {
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Ready     metav1.ConditionStatus `json:"ready"`
	Reason    string                 `json:"reason,omitempty"`
	Suspended bool                   `json:"suspended"`
	// Drifted is empty until a Run has planned the whole module.
	Drifted   metav1.ConditionStatus `json:"drifted,omitempty"`
	Revision  string                 `json:"revision,omitempty"`
	LastRunAt *metav1.Time           `json:"lastRunAt,omitempty"`
	// AwaitingApproval is the plan that may be approved now.
	AwaitingApproval *v1alpha1.Plan `json:"awaitingApproval,omitempty"`
}

// NewSummary is Ready only if that was said of the current generation.
func NewSummary(ws *v1alpha1.Workspace) Summary {
	s := Summary{
		Namespace: ws.Namespace, Name: ws.Name, Ready: metav1.ConditionUnknown, Suspended: ws.Spec.Suspend,
		Revision: ws.Status.LastAppliedRevision, AwaitingApproval: answer.Awaited(ws),
	}
	if ready := meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.ReadyCondition); ready != nil && ws.Status.ObservedGeneration == ws.Generation {
		s.Ready, s.Reason = ready.Status, ready.Reason
	}
	if drift := meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.DriftedCondition); drift != nil {
		s.Drifted = drift.Status
	}
	if last := ws.Status.LastRun; last != nil {
		s.LastRunAt = &last.FinishedAt
	}
	return s
}

func (s Summary) health(style text.Style) string {
	reason := cmp.Or(text.Line(s.Reason), "Not yet observed")
	switch s.Ready {
	case metav1.ConditionTrue:
		return style.Good("Ready")
	case metav1.ConditionFalse:
		return style.Bad(reason)
	}
	return style.Warn(reason)
}

// Overview is several Workspaces.
type Overview struct {
	Workspaces []Summary `json:"workspaces"`
	Totals     Totals    `json:"totals"`
}

// Totals count Workspaces. The first four add up to all, and any may have drifted.
type Totals struct {
	Ready            int `json:"ready"`
	AwaitingApproval int `json:"awaitingApproval"`
	NotReady         int `json:"notReady"`
	Progressing      int `json:"progressing"`
	Drifted          int `json:"drifted"`
}

// NewOverview summarises Workspaces.
func NewOverview(workspaces []v1alpha1.Workspace) Overview {
	o := Overview{Workspaces: []Summary{}}
	for i := range workspaces {
		s := NewSummary(&workspaces[i])
		switch o.Workspaces = append(o.Workspaces, s); {
		case s.Ready == metav1.ConditionTrue:
			o.Totals.Ready++
		case s.AwaitingApproval != nil:
			o.Totals.AwaitingApproval++
		case s.Ready == metav1.ConditionFalse:
			o.Totals.NotReady++
		default:
			o.Totals.Progressing++
		}
		if s.Drifted == metav1.ConditionTrue {
			o.Totals.Drifted++
		}
	}
	return o
}

// Draw is a table with a row for each Workspace, and the totals.
func (o Overview) Draw(style text.Style, now time.Time, namespaces bool) string {
	if len(o.Workspaces) == 0 {
		return ""
	}
	t := o.Totals
	return table(o.Workspaces, style, now, namespaces) + style.Faint(fmt.Sprintf("%s: %d ready, %d awaiting approval, %d not ready, %d in progress; %d drifted",
		plural(len(o.Workspaces), "Workspace"), t.Ready, t.AwaitingApproval, t.NotReady, t.Progressing, t.Drifted)) + "\n"
}

// Row is one more line for the table that Draw gave.
func (o Overview) Row(s Summary, style text.Style, now time.Time, namespaces bool) string {
	return strings.SplitAfterN(table(append([]Summary{s}, o.Workspaces...), style, now, namespaces), "\n", 3)[1]
}

func table(summaries []Summary, style text.Style, now time.Time, namespaces bool) string {
	rows := [][]string{{"NAMESPACE", "NAME", "STATUS", "REVISION", "LAST RUN", "TO APPROVE", "DRIFT"}}
	drift := map[metav1.ConditionStatus]string{metav1.ConditionTrue: style.Warn("yes"), metav1.ConditionFalse: "no"}
	for _, s := range summaries {
		plan := cmp.Or(s.AwaitingApproval, &v1alpha1.Plan{})
		rows = append(rows, []string{
			cell(s.Namespace), cell(s.Name), s.health(style), shortRevision(s.Revision), age(s.LastRunAt, now), cell(plan.ID), cmp.Or(drift[s.Drifted], "-"),
		})
	}
	return text.Table("", withNamespaces(namespaces, rows))
}
