package pullrequest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/text"
	"github.com/silken-operator/silken/internal/operator/forge"
)

// listRoom bounds each of a comment's lists, in bytes, so that the plan always has most of the room.
const listRoom = 5000

// report is what there is to say on a pull request. Whatever may come from its code is put in a code span or block.
type report struct {
	ws     *v1alpha1.Workspace
	commit string
	// run may be nil, and problem is why none could be made.
	run     *v1alpha1.Run
	problem *failure.Error

	awaitingLabel, unfollowed, merged bool
	// apply is the last apply, once that has the merge in it.
	apply *v1alpha1.RunSummary
}

// planned returns the plan, or nil if there is none yet.
func (r report) planned() *v1alpha1.Plan {
	if r.run == nil || r.run.Status.Phase != v1alpha1.RunSucceeded {
		return nil
	}
	return r.run.Status.Plan
}

// failure says why there is no plan, or is "" while one may yet come.
func (r report) failure() string {
	if r.problem != nil {
		return fmt.Sprintf("%s: %s", r.problem.Reason, r.problem.Message)
	}
	if r.run == nil {
		return ""
	}
	reason, message, unready := condition.Explanation(r.run.Status.Conditions)
	if !unready || (!r.run.Status.Phase.Ended() && reason != v1alpha1.ReasonNotAllowed) {
		return ""
	}
	return fmt.Sprintf("%s: %s", reason, message)
}

func (r report) status() forge.Status {
	status, plan := forge.Status{Name: condition.Cut("silken/"+r.ws.Namespace+"/"+r.ws.Name, 255)}, r.planned()
	switch {
	case r.unfollowed:
		status.State, status.Description = forge.Success, "Not planned for this Workspace"
	case r.awaitingLabel:
		status.State, status.Description = forge.Pending, "Waiting for the label "+v1alpha1.PlanLabel
	case r.failure() != "":
		status.State, status.Description = forge.Failure, "The plan failed"
	case plan == nil:
		status.State, status.Description = forge.Pending, "Planning"
	case slices.ContainsFunc(plan.Policy, func(result v1alpha1.PolicyResult) bool { return result.Action == v1alpha1.PolicyDeny }):
		status.State, status.Description = forge.Failure, "Denied by policy: "+plan.Counts()
	case len(plan.Addresses) == 0 && plan.Add+plan.Change+plan.Destroy == 0:
		status.State, status.Description = forge.Success, "No changes"
	default:
		status.State, status.Description = forge.Success, plan.Counts()
	}
	return status
}

// comment is the Markdown, given the plan's redacted text.
func (r report) comment(planText string) string {
	out := fmt.Sprintf("### Silken: %s at %s\n\n", text.Code(r.ws.Namespace+"/"+r.ws.Name), text.Code(r.commit[:min(len(r.commit), 12)])) + r.outcome()
	plan := r.planned()
	switch {
	case r.unfollowed:
		return out + "This pull request is no longer planned for this Workspace.\n"
	case r.awaitingLabel:
		return out + "This commit comes from a fork, and a plan runs its code. To allow that, put the label " + text.Code(v1alpha1.PlanLabel) +
			" on now, or take it off and put it on again. It allows this commit only.\n"
	case r.failure() != "":
		return out + "**The plan failed.**\n\n" + text.Fenced("", r.failure())
	case plan == nil && r.merged:
		return out
	case plan == nil:
		return out + "Planning.\n"
	}
	out += "**" + r.status().Description + ".**\n" + brief(plan)
	if planText == "" {
		return out
	}
	return out + "\n<details><summary>The plan</summary>\n\n" + text.Diff(planText, max(text.CommentLimit-len(out), 1000)) + "\n</details>\n"
}

// outcome says how the apply went, once the pull request is merged.
func (r report) outcome() string {
	switch apply := r.apply; {
	case !r.merged:
		return ""
	case apply == nil:
		return "**Merged.** The Workspace has not applied it yet.\n\n"
	case apply.Phase == v1alpha1.RunSucceeded:
		return "**Merged and applied**, by Run " + text.Code(apply.Name) + ".\n\n"
	case apply.Phase == v1alpha1.RunFailed:
		// Its message is redacted, but this is the Workspace's own Run, with credentials that a pull request's readers may not have.
		return fmt.Sprintf("**Merged, but the apply failed** with %s. See %s.\n\n", text.Code(string(apply.Reason)), text.Code(text.Command("logs", r.ws.Namespace, r.ws.Name)))
	}
	return fmt.Sprintf("**Merged, and held** with %s. See %s.\n\n", text.Code(string(r.apply.Reason)), text.Code(text.Command("plan", r.ws.Namespace, r.ws.Name)))
}

// brief is what a reviewer needs before the plan itself.
func brief(plan *v1alpha1.Plan) string {
	verdicts := map[v1alpha1.PolicyAction]string{v1alpha1.PolicyDeny: "**Denied**", v1alpha1.PolicyRequireApproval: "**Needs approval**", v1alpha1.PolicyWarn: "Warning"}
	return section("Destroyed or replaced", plan.Destroys, text.Code) +
		section("Secrets written", plan.Writes, func(w v1alpha1.PlannedWrite) string { return text.Code(w.Source) + " to " + text.Code(w.Sink) }) +
		section("Secrets newly stored in state", plan.Stores, text.Code) +
		section("Policy", plan.Policy, func(result v1alpha1.PolicyResult) string {
			return verdicts[result.Action] + ": " + text.Code(strings.TrimSuffix(result.Policy+", rule "+result.Rule+": "+result.Message, ": "))
		})
}

func section[T any](title string, items []T, line func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	out := "\n**" + title + "**\n\n"
	for i, item := range items {
		next := "- " + line(item) + "\n"
		if len(out)+len(next) > listRoom || i == contract.Listed-1 {
			return out + "- and more: see the plan\n"
		}
		out += next
	}
	return out
}
