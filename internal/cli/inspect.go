package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show a Workspace's revision, conditions, secrets and last runs, or a SecretRotation's steps and history, or list Workspaces",
		Example: `  kubectl silken status -A -l team=shop --watch
  kubectl silken status rotation/db-password
  kubectl apply -f db.yaml && kubectl silken status db --wait`,
		Args: takes, ValidArgsFunction: a.completeEither,
	}
	o, among := addOptions(command, "Show progress until it has settled, and exit with its result"), addFleet(command)
	watching := command.Flags().BoolP("watch", "w", false, "After the list, print each Workspace whose row changes")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		if o.wait && len(args) == 0 {
			return exit(exitUsage, "--wait needs the name of a Workspace, or rotation/NAME")
		}
		if *watching && len(args) > 0 {
			return exit(exitUsage, "--watch follows a list, and takes no name: use --wait or --selector")
		}
		if len(args) > 0 && *among == (fleet{}) {
			if of, name, _ := parseName(args[0], kindWorkspace, kindRotation); of == kindRotation {
				return a.rotationStatus(ctx, name, o)
			}
		}
		c, workspaces, err := a.survey(ctx, args, among)
		switch {
		case err != nil:
			return err
		case len(args) == 0:
			overview := view.NewOverview(workspaces)
			if err := a.print(o.format, overview, func(style text.Style) string { return overview.Draw(style, time.Now(), among.everywhere) }); err != nil || !*watching {
				return err
			}
			return a.watch(ctx, c, overview, o.format)
		case !o.wait:
			return a.printStatus(ctx, c, &workspaces[0], o.format)
		}
		w := a.waiter(c, o.timeout)
		result, err := w.settled(ctx, &workspaces[0])
		if err != nil {
			return err
		}
		if w.last != nil {
			err = a.printStatus(ctx, c, w.last, o.format)
		}
		return errors.Join(err, badNews(c.namespace, result))
	}
	return command
}

func (a *app) printStatus(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, f *format) error {
	runs, err := c.runs(ctx, ws)
	if err != nil {
		return err
	}
	rotations, err := c.rotations(ctx)
	if err != nil {
		return err
	}
	status := view.NewStatus(ws, runs, rotations)
	return a.print(f, status, func(style text.Style) string { return status.Draw(style, time.Now()) })
}

func (a *app) rotationStatus(ctx context.Context, name string, o *options) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	rotation, result := &v1alpha1.SecretRotation{}, &answer.Answer{}
	if err := c.get(ctx, name, rotation); err != nil {
		return err
	}
	if o.wait {
		if result, err = a.waiter(c, o.timeout).rotated(ctx, answer.Outstanding(rotation)); err != nil {
			return err
		}
		rotation = &v1alpha1.SecretRotation{}
		if err := c.get(ctx, name, rotation); err != nil {
			return err
		}
	}
	status := view.NewRotationStatus(rotation)
	err = a.print(o.format, status, func(style text.Style) string { return status.Draw(style, time.Now()) })
	return errors.Join(err, badNews(c.namespace, result))
}

func (a *app) treeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tree [WORKSPACE]",
		Short: "Show each Secret's way to its sinks, and the dependencies between Workspaces",
		Args:  takes, ValidArgsFunction: a.complete("Workspace"),
	}
	f, among := addFormat(command), addFleet(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, only := command.Context(), ""
		c, workspaces, err := a.survey(ctx, args, among)
		if err == nil && len(args) > 0 {
			// Any other Workspace may depend on this one.
			only = workspaces[0].Name
			workspaces, err = c.workspaces(ctx)
		}
		if err != nil {
			return err
		}
		rotations, err := c.rotations(ctx)
		if err != nil {
			return err
		}
		tree := view.NewTree(only, workspaces, rotations)
		return a.print(f, tree, tree.Draw)
	}
	return command
}

func (a *app) auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit [WORKSPACE]", Short: "List the secrets that are still in state, with the fix for each",
		Example: "  kubectl silken audit -A --exit-code",
		Args:    takes, ValidArgsFunction: a.complete("Workspace"),
	}
	f, among := addFormat(command), addFleet(command)
	strict := command.Flags().Bool("exit-code", false, "Exit with 3 if a state holds a secret, or has not been audited")
	command.RunE = func(command *cobra.Command, args []string) error {
		_, workspaces, err := a.survey(command.Context(), args, among)
		if err != nil {
			return err
		}
		audit := view.NewAudit(workspaces)
		err = a.print(f, audit, func(style text.Style) string { return audit.Draw(style, among.everywhere) })
		if err == nil && *strict && audit.Count > 0 {
			return exit(exitFailed, "state holds secrets")
		}
		if err == nil && *strict && slices.ContainsFunc(audit.Workspaces, func(ws view.WorkspaceAudit) bool { return !ws.Audited }) {
			return exit(exitFailed, "not every Workspace has been audited")
		}
		return err
	}
	return command
}
