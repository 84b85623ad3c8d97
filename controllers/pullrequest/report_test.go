package pullrequest

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/silken-operator/silken/api/v1alpha1"
)

var fence = regexp.MustCompile("`+")

// prose is what Markdown would render outside code, which ends at the next run of as many backticks as began it.
func prose(markdown string) (out string) {
	open, from := "", 0
	for _, at := range fence.FindAllStringIndex(markdown, -1) {
		if run := markdown[at[0]:at[1]]; open == "" {
			out, open = out+markdown[from:at[0]], run
		} else if run == open {
			open, from = "", at[1]
		}
	}
	return out + markdown[from:]
}

func TestAModulesTextStaysInCodeAndTheCommentWithinItsLimit(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{"@team ", "`", "```", "\n", "\n\n", "\r", "</details>", "<img>", "  + é", "~~~"}
	hostile := func(most int) (text string) {
		var out strings.Builder
		for range random.IntN(most) {
			out.WriteString(parts[random.IntN(len(parts))])
		}
		return out.String()
	}
	for round := range 40 {
		plan := &v1alpha1.Plan{Destroy: 1}
		for range random.IntN(51) {
			plan.Destroys, plan.Stores = append(plan.Destroys, hostile(100)), append(plan.Stores, hostile(100))
			plan.Writes = append(plan.Writes, v1alpha1.PlannedWrite{Source: hostile(50), Sink: hostile(50)})
			plan.Policy = append(plan.Policy, v1alpha1.PolicyResult{Action: v1alpha1.PolicyWarn, Message: hostile(100)})
		}
		run := &v1alpha1.Run{}
		run.Status.Phase, run.Status.Plan = v1alpha1.RunSucceeded, plan
		comment := report{ws: &v1alpha1.Workspace{}, run: run}.comment("x" + hostile(40_000) + strings.Repeat("`", round%2*50_000))
		if open := prose(comment); strings.ContainsAny(open, "@é") || strings.Contains(open, "<img") || strings.Count(open, "</details>") != 1 || utf8.RuneCountInString(comment) > 65_000 {
			t.Fatalf("round %d gives %d characters, of which these are not code:\n%.2000s", round, len(comment), open)
		}
	}
}
