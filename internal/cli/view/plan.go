package view

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/condition"
)

// commentLimit leaves room, within the 65,536 characters of a comment on GitHub, for the heading.
const commentLimit = 60_000

// changeMark is the symbol before a line that changes. The engine's legend has them too.
var changeMark = regexp.MustCompile(`^( *)(-/\+|\+/-|[-+~]) `)

var heredocStart = regexp.MustCompile(`<<-EOT( #.*)?\n$`)

// remark rewrites the indent and symbol of each line that changes. In a heredoc, symbols have a column of their own,
// and a dash further right belongs to the text.
func remark(body string, rewrite func(indent, mark string) string) string {
	var out strings.Builder
	heredoc := -1
	for line := range strings.Lines(body) {
		m, column := changeMark.FindStringSubmatch(line), len(line)-len(strings.TrimLeft(line, " +-~/"))
		if m != nil && (heredoc < 0 || len(m[1]) <= heredoc+2) {
			out.WriteString(rewrite(m[1], m[2]) + line[len(m[0])-1:])
		} else {
			out.WriteString(line)
		}
		if heredoc < 0 && heredocStart.MatchString(line) {
			heredoc = column
		} else if column <= heredoc && strings.HasPrefix(line[column:], "EOT") {
			heredoc = -1
		}
	}
	return out.String()
}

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
		out = remark(p.body(), func(indent, mark string) string { return indent + paints[mark](mark) })
	}
	rows := [][]string{{"Workspace:", cell(p.Namespace + "/" + p.Workspace)}}
	if p.Revision != "" {
		rows = append(rows, []string{"Revision:", cell(p.Ref + " " + p.Revision)})
	}
	rows = append(rows, []string{"Changes:", counts(&p.Plan)})
	switch {
	case p.AwaitingApproval:
		rows = append(rows, []string{"Plan ID:", style.Bold(cell(p.ID))}, []string{"Approve:", Command("approve", p.Namespace, p.Workspace, p.ID)})
	case p.Ref == "":
		rows = append(rows, []string{"Approve:", "nothing; this is the last plan, and it awaits no approval"})
	}
	return out + "\n" + text.Table("", rows)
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
	out += fmt.Sprintf("\n\n**%s.**\n\n<details open><summary>Changes</summary>\n\n%s\n</details>\n", counts(&p.Plan), fencedDiff(p.body()))
	if p.AwaitingApproval {
		out += "\nTo approve it: " + text.Code(Command("approve", p.Namespace, p.Workspace, p.ID)) + "\n"
	}
	return out
}

// fencedDiff moves each symbol to the first column, where a diff's highlighting looks for it.
// Fences grow with the backticks in the text, so one cut may not be enough.
func fencedDiff(body string) string {
	diff := remark(body, func(indent, mark string) string { return strings.Replace(mark, "~", "!", 1) + indent })
	for limit := commentLimit; ; limit /= 2 {
		if fenced := text.Fenced("diff", condition.Cut(diff, limit)); len(fenced) <= commentLimit+100 {
			return fenced
		}
	}
}
