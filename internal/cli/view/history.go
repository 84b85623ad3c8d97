package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/text"
)

// History is a Workspace's Runs, the newest first.
type History struct {
	Runs []Run `json:"runs"`
}

// Run is what a person wants to know of one.
type Run struct {
	Name       string              `json:"name"`
	Number     int64               `json:"number"`
	Type       v1alpha1.RunType    `json:"type"`
	Cause      v1alpha1.RunCause   `json:"cause"`
	Actors     []v1alpha1.Actor    `json:"actors,omitempty"`
	Operation  *v1alpha1.Operation `json:"operation,omitempty"`
	Phase      v1alpha1.RunPhase   `json:"phase"`
	Reason     v1alpha1.Reason     `json:"reason,omitempty"`
	Message    string              `json:"message,omitempty"`
	Revision   string              `json:"revision,omitempty"`
	Plan       *v1alpha1.Plan      `json:"plan,omitempty"`
	CreatedAt  metav1.Time         `json:"createdAt"`
	StartedAt  *metav1.Time        `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time        `json:"finishedAt,omitempty"`
}

// NewHistory summarises Runs.
func NewHistory(runs []v1alpha1.Run) History {
	history := History{Runs: []Run{}}
	for _, run := range runs {
		reason, message, _ := condition.Explanation(run.Status.Conditions)
		history.Runs = append(history.Runs, Run{
			Name: run.Name, Number: run.Spec.Number, Type: run.Spec.Type, Cause: run.Spec.Cause, Actors: actor.OfRun(&run), Operation: run.Spec.Operation,
			Phase: run.Status.Phase, Reason: reason, Message: message, Revision: run.Spec.Revision, Plan: run.Status.Plan,
			CreatedAt: run.CreationTimestamp, StartedAt: run.Status.StartedAt, FinishedAt: run.Status.FinishedAt,
		})
	}
	slices.SortFunc(history.Runs, func(a, b Run) int { return cmp.Compare(b.Number, a.Number) })
	return history
}

// Draw is a table with a row for each Run.
func (h History) Draw(style text.Style, now time.Time) string {
	if len(h.Runs) == 0 {
		return "No Runs yet.\n"
	}
	return text.Table("", runRows(h.Runs, style, now))
}

func runRows(runs []Run, style text.Style, now time.Time) [][]string {
	rows := [][]string{{"RUN", "TYPE", "CAUSE", "RESULT", "CHANGES", "REVISION", "TOOK", "AGE", "BY"}}
	for _, run := range runs {
		changes, took := "-", age(run.StartedAt, cmp.Or(run.FinishedAt, &metav1.Time{Time: now}).Time)
		if plan := run.Plan; plan != nil {
			changes = fmt.Sprintf("+%d ~%d -%d", plan.Add, plan.Change, plan.Destroy)
		}
		rows = append(rows, []string{
			cell(run.Name), cell(run.Type), run.cause(), run.result(style), changes, shortRevision(run.Revision), took, age(&run.CreatedAt, now),
			cell(actor.Describe(run.Actors)),
		})
	}
	return rows
}

// cause tells the operations apart, which all have the cause Request.
func (r Run) cause() string {
	switch op := r.Operation; {
	case op == nil:
		return cell(r.Cause)
	case op.PlanRef != "":
		return "plan --ref " + shortRevision(op.PlanRef)
	case op.RefreshOnly:
		return "run --refresh-only"
	case len(op.Replace) > 0:
		return "run --replace"
	}
	return "run --target"
}

func (r Run) result(style text.Style) string {
	result := cell(r.Phase)
	if r.Reason != "" && r.Reason != v1alpha1.ReasonProgressing && string(r.Reason) != string(r.Phase) {
		result += " (" + cell(r.Reason) + ")"
	}
	switch r.Phase {
	case v1alpha1.RunSucceeded:
		return style.Good(result)
	case v1alpha1.RunFailed:
		return style.Bad(result)
	}
	return style.Warn(result)
}
