package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/text"
)

// published stands among the steps for the moment at which the live Secret changed.
const published v1alpha1.RotationStep = "Published"

// Timeline is a rotation's steps with its publishing in place. Times are whole seconds, so they cannot give the order.
func Timeline(attempt v1alpha1.RotationAttempt) []v1alpha1.StepTime {
	if attempt.PublishedAt == nil {
		return attempt.Steps
	}
	before, at := []v1alpha1.RotationStep{v1alpha1.StepPreparing, v1alpha1.StepDelivering, v1alpha1.StepVerifying}, 0
	for at < len(attempt.Steps) && slices.Contains(before, attempt.Steps[at].Step) {
		at++
	}
	return slices.Insert(slices.Clone(attempt.Steps), at, v1alpha1.StepTime{Step: published, StartedAt: *attempt.PublishedAt})
}

// Milestone is a line of progress. Its text has yet to be made safe to show.
type Milestone struct{ ID, Text string }

// Milestones are the steps that a SecretRotation's history has, the oldest first.
func Milestones(rotation *v1alpha1.SecretRotation) (all []Milestone) {
	for _, attempt := range slices.Backward(rotation.Status.History) {
		subject := fmt.Sprintf("Version %d", attempt.Version)
		if attempt.Slot != "" {
			subject += ", slot " + attempt.Slot
		}
		for i, step := range Timeline(attempt) {
			all = append(all, Milestone{ID: fmt.Sprint(attempt.Version, attempt.StartedAt.Unix(), i, step.Step), Text: subject + ": " + string(step.Step)})
		}
	}
	return all
}

// drawAttempts is a table, with the reason for a rollback under its row.
func drawAttempts(attempts []v1alpha1.RotationAttempt, style text.Style, now time.Time) string {
	if len(attempts) == 0 {
		return ""
	}
	rows := [][]string{{"VERSION", "SLOT", "CAUSE", "BY", "OUTCOME", "AGE", "STEPS"}}
	for _, attempt := range attempts {
		rows = append(rows, []string{
			fmt.Sprint(attempt.Version), cell(attempt.Slot), cell(attempt.Cause), cell(actor.Describe(attempt.Actors)), outcome(attempt, style), age(&attempt.StartedAt, now), stepTimes(attempt, now),
		})
	}
	lines := strings.SplitAfter(text.Table("  ", rows), "\n")
	for i, attempt := range attempts {
		if attempt.Message != "" {
			lines[i+1] += indented("    ", attempt.Message)
		}
	}
	return strings.Join(lines, "")
}

func outcome(attempt v1alpha1.RotationAttempt, style text.Style) string {
	switch {
	case attempt.Outcome == v1alpha1.OutcomeSucceeded && attempt.Verified:
		return style.Good("Succeeded, verified")
	case attempt.Outcome == v1alpha1.OutcomeSucceeded:
		return style.Good("Succeeded")
	case attempt.Outcome == v1alpha1.OutcomeRolledBack:
		return style.Bad("RolledBack")
	}
	return style.Warn(cmp.Or(text.Line(string(attempt.Outcome)), "In progress"))
}

// stepTimes gives each step the time until whatever came next.
func stepTimes(attempt v1alpha1.RotationAttempt, now time.Time) string {
	steps, end := Timeline(attempt), cmp.Or(attempt.FinishedAt, &metav1.Time{Time: now}).Time
	words := make([]string, len(steps))
	for i, step := range slices.Backward(steps) {
		if words[i] = cell(step.Step); step.Step != published {
			words[i] += " " + between(step.StartedAt.Time, end)
		}
		end = step.StartedAt.Time
	}
	return cell(strings.Join(words, " → "))
}
