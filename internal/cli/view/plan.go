package view

import (
	"fmt"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/policy"
	"github.com/silken-operator/silken/internal/core/text"
)

// Plan is a plan with its redacted text.
type Plan struct {
	Namespace string `json:"namespace"`
	Workspace string `json:"workspace"`
	Ref       string `json:"ref,omitempty"`
	Revision  string `json:"revision,omitempty"`

	v1alpha1.Plan `json:",inline"`

	// Changes pairs each of the addresses with its action.
	Changes []Change `json:"changes,omitempty"`

	AwaitingApproval bool `json:"awaitingApproval"`
	// Text is empty for a plan that has no changes, or that no gate needed to save.
	Text string `json:"text,omitempty"`
	// Error says why there is no plan.
	Error string `json:"error,omitempty"`
}

// Change is what a plan does to one address. A Run of the first release left the action out.
type Change struct {
	Address string                 `json:"address"`
	Action  v1alpha1.PlannedAction `json:"action,omitempty"`
}

// Changes lists those that a plan's summary names.
func Changes(plan *v1alpha1.Plan) (changes []Change) {
	for i, address := range plan.Addresses {
		if changes = append(changes, Change{Address: address}); i < len(plan.Actions) {
			changes[i].Action = plan.Actions[i]
		}
	}
	return changes
}

func (p Plan) empty() bool {
	return p.Text == "" && len(p.Addresses) == 0 && p.Add+p.Change+p.Destroy == 0
}

func (p Plan) body() string {
	if p.Text != "" {
		return strings.Trim(text.Block(p.Text), "\n") + "\n"
	}
	var out strings.Builder
	out.WriteString("The text of this plan was not kept. It changes:\n")
	for _, change := range Changes(&p.Plan) {
		out.WriteString(strings.TrimRight("  "+cell(change.Address)+"  "+text.Line(string(change.Action)), " ") + "\n")
	}
	return out.String()
}

// Draw is the engine's diff, followed by what a person needs to approve it.
func (p Plan) Draw(style text.Style) string {
	if p.Error != "" {
		return ""
	}
	out := "No changes.\n"
	if !p.empty() {
		paints := map[string]func(string) string{"+": style.Good, "~": style.Warn, "-": style.Bad, "-/+": style.Bad, "+/-": style.Bad}
		out = text.Remark(p.body(), func(indent, mark string) string { return indent + paints[mark](mark) })
	}
	rows := [][]string{{"Workspace:", cell(p.Namespace + "/" + p.Workspace)}}
	if p.Revision != "" {
		rows = append(rows, []string{"Revision:", cell(p.Ref + " " + p.Revision)})
	}
	rows = append(rows, []string{"Changes:", p.Counts()})
	for _, result := range p.Policy {
		rows = append(rows, []string{"Policy:", Verdict(result, style)})
	}
	switch {
	case p.AwaitingApproval:
		rows = append(rows, []string{"Plan ID:", style.Bold(cell(p.ID))}, []string{"Approve:", text.Command("approve", p.Namespace, p.Workspace, p.ID)})
	case p.Ref == "":
		rows = append(rows, []string{"Approve:", "nothing; this is the last plan, and it awaits no approval"})
	}
	return out + "\n" + text.Table("", rows)
}

// Verdict is what one rule says of a plan, on one line.
func Verdict(result v1alpha1.PolicyResult, style text.Style) string {
	paint := style.Warn
	if result.Action == v1alpha1.PolicyDeny {
		paint = style.Bad
	}
	return paint(cell(result.Action)) + " by " + cell(policy.Describe([]v1alpha1.PolicyResult{result}, result.Action))
}

// Markdown is a comment for a pull request. Foreign text is in code spans and blocks only.
func (p Plan) Markdown() string {
	out := "### Plan for " + text.Code(p.Namespace+"/"+p.Workspace)
	if p.Ref != "" {
		out += " at " + text.Code(p.Ref)
	}
	if p.Revision != "" {
		out += " (" + text.Code(shortRevision(p.Revision)) + ")"
	}
	switch {
	case p.Error != "":
		return out + "\n\n**The plan failed.**\n\n" + text.Fenced("", p.Error)
	case p.empty():
		return out + "\n\n**No changes.**\n"
	}
	out += fmt.Sprintf("\n\n**%s.**\n\n<details open><summary>Changes</summary>\n\n%s\n</details>\n", p.Counts(), text.Diff(p.body(), text.CommentLimit))
	if p.AwaitingApproval {
		out += "\nTo approve it: " + text.Code(text.Command("approve", p.Namespace, p.Workspace, p.ID)) + "\n"
	}
	return out
}
