package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/text"
	"github.com/silken-operator/silken/internal/core/trail"
)

// Trail is Runs and rotations that have ended, the newest first.
type Trail struct {
	Entries []trail.Entry `json:"entries"`
}

// NewTrail has a rotation once, though the trail of each Workspace that delivered it has it.
func NewTrail(entries []trail.Entry) Trail {
	entries = append([]trail.Entry{}, entries...)
	slices.SortFunc(entries, func(a, b trail.Entry) int {
		return cmp.Or(b.FinishedAt.Compare(a.FinishedAt.Time), b.StartedAt.Compare(a.StartedAt.Time), cmp.Compare(b.Key(), a.Key()))
	})
	return Trail{slices.CompactFunc(entries, func(a, b trail.Entry) bool { return a.Key() == b.Key() })}
}

// Draw is a table with a row for each entry.
func (t Trail) Draw(text.Style) string {
	if len(t.Entries) == 0 {
		return "Nothing yet.\n"
	}
	rows := [][]string{{"ENDED", "WHAT", "CAUSE", "RESULT", "DETAILS", "BY"}}
	for _, e := range t.Entries {
		rows = append(rows, []string{
			e.FinishedAt.UTC().Format(time.RFC3339), cell(e.Kind + " " + e.Name), cell(e.Cause), cell(e.Outcome), cell(details(e)), cell(actor.Describe(e.Actors)),
		})
	}
	return text.Table("", rows)
}

func details(e trail.Entry) string {
	var parts []string
	if run := e.Run; run != nil {
		parts = append(parts, string(run.Type))
		if run.Revision != "" {
			parts = append(parts, "revision "+shortRevision(run.Revision))
		}
		plans := run.OtherPlans
		if run.Plan != nil {
			plans = append(slices.Clone(plans), *run.Plan)
		}
		for _, plan := range plans {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("+%d ~%d -%d %s", plan.Add, plan.Change, plan.Destroy, plan.ID)))
		}
	}
	if rotation := e.Rotation; rotation != nil {
		live := "never live"
		if at := rotation.PublishedAt; at != nil {
			live = "live from " + at.UTC().Format(time.RFC3339)
		}
		parts = append(parts, fmt.Sprint("version ", rotation.Version), live, map[bool]string{true: "verified", false: "not verified"}[rotation.Verified])
	}
	return strings.Join(parts, ", ")
}
