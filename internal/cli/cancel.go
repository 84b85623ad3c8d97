package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
)

func (a *app) cancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cancel WORKSPACE [RUN]",
		Short: "Stop the active Run, or withdraw an operation that is waiting",
		Long: `Stop the active Run, or withdraw an operation that is waiting.
The engine finishes the calls that it has begun and saves state. A cancelled Run is not retried.
With the name of a Run, it does nothing unless that is the active one.`,
		Args: takes, ValidArgsFunction: a.complete("Workspace"),
	}
	o := addOptions(command, "Show progress until the Run has stopped")
	command.RunE = a.onWorkspace(func(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, args []string) error {
		runs, err := c.runs(ctx, ws)
		if err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run v1alpha1.Run) bool { return run.Status.Phase.Ended() })
		if len(args) > 1 && (len(runs) == 0 || runs[0].Name != args[1]) {
			return fmt.Errorf("the active Run of workspace %s is not %s, so nothing was done", ws.Name, args[1])
		}
		if len(runs) == 0 {
			if !answer.OperationPending(ws) {
				return fmt.Errorf("workspace %s has no active Run and no operation waiting", ws.Name)
			}
			if err := c.withdraw(ctx, ws, ws.Annotations[v1alpha1.OperationAnnotation]); err != nil {
				return err
			}
			return a.conclude(o, kindWorkspace, ws, "operation withdrawn", func() (*answer.Answer, error) {
				return &answer.Answer{Outcome: answer.Succeeded, Message: "no Run was active"}, nil
			})
		}
		active := &runs[0]
		if err := c.annotate(ctx, active, v1alpha1.CancelAnnotation, cmp.Or(active.Annotations[v1alpha1.CancelAnnotation], newToken())); err != nil {
			return err
		}
		if active.Spec.Operation != nil {
			if err := c.withdraw(ctx, ws.DeepCopy(), ws.Annotations[v1alpha1.OperationAnnotation]); err != nil {
				return err
			}
		}
		return a.conclude(o, kindWorkspace, ws, "cancelling Run "+active.Name, func() (*answer.Answer, error) {
			return a.waiter(c, o.timeout).until(ctx, ws, func(_ *v1alpha1.Workspace, run *v1alpha1.Run) (*answer.Answer, error) {
				return answer.Stopped(active.Name, run), nil
			})
		})
	})
	return command
}
