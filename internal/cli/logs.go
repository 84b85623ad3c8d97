package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/condition"
)

func (a *app) logsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "logs WORKSPACE [RUN]",
		Short: "Print the redacted log of a Run",
		Long:  "Print the redacted log of the newest Run, or of the one with the given name or number.",
		Example: `  kubectl silken logs db -f
  kubectl silken logs db 12`,
		Args: takes, ValidArgsFunction: a.complete("Workspace"),
	}
	follow := command.Flags().BoolP("follow", "f", false, "Keep printing until the Run ends")
	command.RunE = a.onWorkspace(func(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, args []string) error {
		runs, err := c.runs(ctx, ws)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(runs, func(run v1alpha1.Run) bool {
			if len(args) > 1 {
				return args[1] == run.Name || args[1] == fmt.Sprint(run.Spec.Number)
			}
			return run.Spec.Type != v1alpha1.RunWarm
		})
		switch {
		case at >= 0:
			return a.printLog(ctx, c, &runs[at], *follow)
		case len(args) > 1:
			return fmt.Errorf("workspace %s has no Run %s; `kubectl silken history` lists those that are kept", ws.Name, args[1])
		}
		return fmt.Errorf("workspace %s has no Run yet%s", ws.Name, because(ws))
	})
	return command
}

func (a *app) printLog(ctx context.Context, c *cluster, run *v1alpha1.Run, follow bool) (err error) {
	t := c.tail(run.Name, func(line string) { fmt.Fprintln(a.Out, text.Block(line)) })
	defer t.stop()
	if follow {
		err = a.waiter(c, 0).poll(ctx, func(ctx context.Context) (bool, error) {
			latest := &v1alpha1.Run{}
			if err := c.get(ctx, run.Name, latest); err != nil {
				return false, err
			}
			if run = latest; !run.Status.Phase.Ended() {
				t.keepUp(ctx, run)
			}
			return run.Status.Phase.Ended(), t.refused
		})
	}
	switch {
	case err != nil:
	case run.Status.Phase.Ended():
		err = t.finish(ctx, run)
	case run.Status.StartedAt != nil:
		err = t.readPod(ctx, run, false)
	}
	if err == nil && t.log.Empty() {
		_, message, _ := condition.Explanation(run.Status.Conditions)
		fmt.Fprintln(a.ErrOut, text.Line(fmt.Sprintf("Run %s is %s and has no log. %s", run.Name, run.Status.Phase, message)))
	}
	return err
}
