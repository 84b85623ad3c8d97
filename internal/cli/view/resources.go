package view

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/text"
)

// Resource is one part of a plan's text.
type Resource struct {
	// Title is the engine's heading, such as "a.b must be replaced".
	Title  string                 `json:"title"`
	Action v1alpha1.PlannedAction `json:"action"`
	// Diff has each line's symbol in its first column.
	Diff string `json:"diff,omitempty"`
}

// The parts of a plan that are no change to a resource.
const (
	actionOutputs v1alpha1.PlannedAction = "outputs"
	actionOther   v1alpha1.PlannedAction = "other"
)

var (
	// blockStart is the line under a heading. A value's own lines are all indented further.
	blockStart = regexp.MustCompile(`(?m)^(...) (?:resource|data|ephemeral) "`)
	symbols    = map[string]v1alpha1.PlannedAction{
		"  -": v1alpha1.ActionDelete, "-/+": v1alpha1.ActionReplace, "+/-": v1alpha1.ActionReplace, "  ~": v1alpha1.ActionUpdate, "  +": v1alpha1.ActionCreate,
	}
	// outsideChange is the heading of what the engine has only noticed.
	outsideChange = regexp.MustCompile(` has (changed|been deleted)$`)
	byHarm        = []v1alpha1.PlannedAction{
		v1alpha1.ActionDelete, v1alpha1.ActionReplace, v1alpha1.ActionForget, v1alpha1.ActionUpdate, v1alpha1.ActionCreate,
		v1alpha1.ActionImport, v1alpha1.ActionMove, actionOutputs, actionOther,
	}
)

// Resources splits a plan by resource, destruction first. If its text was not kept, they have only their addresses.
func (p Plan) Resources() []Resource {
	found := []Resource{}
	var bodies []*strings.Builder
	for line := range strings.Lines(text.Block(p.Text)) {
		title, heads := strings.CutPrefix(strings.TrimRight(line, "\n"), "  # ")
		switch {
		case heads && !strings.HasPrefix(title, "("):
			found, bodies = append(found, Resource{Title: title}), append(bodies, &strings.Builder{})
		case title == "Changes to Outputs:":
			found, bodies = append(found, Resource{Title: "Outputs", Action: actionOutputs}), append(bodies, &strings.Builder{})
		case len(found) > 0 && (strings.HasPrefix(line, " ") || blockStart.MatchString(line)):
			bodies[len(bodies)-1].WriteString(line)
		}
	}
	for i := range found {
		r, body := &found[i], bodies[i].String()
		r.Action, r.Diff = cmp.Or(r.Action, actionOf(r.Title, body)), text.Remark(body, func(indent, mark string) string { return mark + indent })
	}
	if len(found) == 0 {
		for _, change := range Changes(&p.Plan) {
			found = append(found, Resource{Title: text.Line(change.Address), Action: cmp.Or(change.Action, actionOther)})
		}
	}
	for _, address := range p.Destroys {
		// The end of a long plan's text is cut off.
		if address = text.Line(address); !slices.ContainsFunc(found, func(r Resource) bool { return strings.HasPrefix(r.Title+" ", address+" ") }) {
			found = append(found, Resource{Title: address + " will be destroyed or replaced", Action: v1alpha1.ActionDelete})
		}
	}
	slices.SortStableFunc(found, func(a, b Resource) int { return slices.Index(byHarm, a.Action) - slices.Index(byHarm, b.Action) })
	return found
}

func actionOf(title, body string) v1alpha1.PlannedAction {
	start := blockStart.FindStringSubmatch(body)
	switch {
	case outsideChange.MatchString(title):
	case start != nil && symbols[start[1]] != "":
		return symbols[start[1]]
	case strings.HasSuffix(title, " will be imported"):
		return v1alpha1.ActionImport
	case strings.Contains(title, " has moved to "):
		return v1alpha1.ActionMove
	case start != nil && start[1] == "  .":
		return v1alpha1.ActionForget
	}
	return actionOther
}
