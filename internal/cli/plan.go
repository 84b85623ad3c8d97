package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/text"
)

const (
	formatMarkdown = "markdown"
	formatText     = "text"
)

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan WORKSPACE",
		Short: "Show the plan that awaits approval, or plan a branch for a pull request",
		Long: `Show the redacted plan that awaits approval, or else the last one.
With --ref, plan another git ref, apply nothing, and print Markdown. That runs the ref's providers and
data sources with the Workspace's credentials, so plan only refs that you trust.`,
		Example: `  kubectl silken plan db
  kubectl silken plan db --ref bigger-disk | gh pr comment --body-file -`,
		Args: takes, ValidArgsFunction: a.complete("Workspace"),
	}
	f, ref := addFormat(command, formatMarkdown, formatText), command.Flags().String("ref", "", "Plan this git branch, tag or commit")
	var timeout time.Duration
	addTimeout(command, &timeout)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, otherRef := command.Context(), command.Flags().Changed("ref")
		if otherRef && (*ref == "" || strings.HasPrefix(*ref, "-") || strings.ContainsAny(*ref, " \t\r\n")) {
			return exit(exitUsage, "--ref %q is not a git ref", *ref)
		}
		c, ws, err := a.open(ctx, args[0])
		if err != nil {
			return err
		}
		var plan *view.Plan
		if otherRef {
			plan, err = a.waiter(c, timeout).planRef(ctx, ws, *ref)
		} else {
			plan, err = c.lastPlan(ctx, ws)
		}
		if plan == nil {
			return err
		}
		return errors.Join(err, a.print(f, plan, func(style text.Style) string {
			if f.name == formatMarkdown || (otherRef && f.name == "") {
				return plan.Markdown()
			}
			return plan.Draw(style)
		}))
	}
	return command
}

// lastPlan is the plan in the Workspace's status. It is nil if there is an error.
func (c *cluster) lastPlan(ctx context.Context, ws *v1alpha1.Workspace) (*view.Plan, error) {
	if ws.Status.Plan == nil {
		return nil, fmt.Errorf("workspace %s has no plan yet%s", ws.Name, because(ws))
	}
	runs, err := c.runs(ctx, ws)
	if err != nil {
		return nil, err
	}
	plan := &view.Plan{Namespace: ws.Namespace, Workspace: ws.Name, Plan: *ws.Status.Plan, AwaitingApproval: answer.Awaited(ws) != nil}
	if at := slices.IndexFunc(runs, func(run v1alpha1.Run) bool { return names.Runner(run.Name) == plan.Report }); at >= 0 {
		plan.Revision = runs[at].Spec.Revision
	}
	return c.withText(ctx, plan)
}

func (c *cluster) withText(ctx context.Context, plan *view.Plan) (_ *view.Plan, err error) {
	if plan.Changes = view.Changes(&plan.Plan); plan.Report != "" {
		if plan.Text, err = c.attachment(ctx, plan.Report, v1alpha1.ReportPlan); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// planRef returns a plan that failed together with its error, since that belongs in the pull request too.
func (w *waiter) planRef(ctx context.Context, ws *v1alpha1.Workspace, ref string) (*view.Plan, error) {
	if ws.Spec.Source.Git == nil {
		return nil, fmt.Errorf("--ref needs a git source, and workspace %s has another kind", ws.Name)
	}
	request, err := w.submit(ctx, ws, v1alpha1.Operation{Token: newToken(), PlanRef: ref}, true)
	if err != nil {
		return nil, err
	}
	result, err := w.answered(ctx, ws, request)
	// Left behind, the request would hold up other operations.
	if err := errors.Join(err, w.c.withdraw(ctx, ws, request.Value)); err != nil {
		return nil, err
	}
	plan, run := &view.Plan{Namespace: ws.Namespace, Workspace: ws.Name, Ref: ref}, &v1alpha1.Run{}
	if result.Run != "" {
		if err := w.c.get(ctx, result.Run, run); err != nil {
			return nil, err
		}
	}
	if run.Spec.Operation != nil {
		plan.Revision = run.Spec.Revision
	}
	if result.Outcome != answer.Succeeded || run.Status.Plan == nil {
		plan.Error = fmt.Sprintf("%s: %s", result.Reason, result.Message)
		return plan, badNews(ws.Namespace, result)
	}
	plan.Plan = *run.Status.Plan
	return w.c.withText(ctx, plan)
}
