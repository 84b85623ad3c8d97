package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/checkout"
	"github.com/silken-operator/silken/internal/core/text"
)

func (a *app) exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export NAME DIR",
		Short: "Write a Workspace's backend, variables and versions into a checkout, for plain tofu",
		Long: "Add files to the checkout in DIR with which plain `tofu plan` shows no changes. It changes none of your files,\n" +
			"and reads no Secret. For an inline or ConfigMap source, DIR may be new.",
		Example: "  kubectl silken suspend db\n  kubectl silken export db ./infrastructure",
		Args:    cobra.ExactArgs(2),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.complete("Workspace")(command, args, typed)
			}
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}
	f := addFormat(command)
	command.RunE = a.onWorkspace(func(ctx context.Context, c *cluster, workspace *v1alpha1.Workspace, args []string) error {
		run, err := c.runToExport(ctx, workspace)
		if err != nil {
			return err
		}
		result, err := checkout.Export(ctx, args[1], workspace, run.Spec.Target)
		if err != nil {
			return err
		}
		return a.print(f, result, func(style text.Style) string { return drawExport(style, result) })
	})
	return command
}

// runToExport reads the Run that state reflects. Unlike the spec, it has the operator's defaults and the values of ConfigMaps.
func (c *cluster) runToExport(ctx context.Context, workspace *v1alpha1.Workspace) (*v1alpha1.Run, error) {
	name := workspace.Status.LastAppliedRun
	if last := workspace.Status.LastApply; name == "" && last != nil {
		name = last.Name
	}
	if name == "" {
		return nil, fmt.Errorf("there is nothing to export yet: Workspace %s has not tried to apply", workspace.Name)
	}
	run := &v1alpha1.Run{}
	return run, c.get(ctx, name, run)
}

func drawExport(style text.Style, result *checkout.Exported) string {
	var out strings.Builder
	fmt.Fprintln(&out, style.Bold("Exported to "+text.Line(result.Directory)+":"))
	for _, file := range result.Files {
		fmt.Fprintln(&out, " ", text.Line(file))
	}
	var rows [][]string
	for _, need := range result.Environment {
		rows = append(rows, []string{text.Line(need.Name), text.Line(need.From)})
	}
	if len(rows) > 0 {
		fmt.Fprint(&out, "\n", style.Bold("Set these in your environment:"), "\n", text.Table("  ", rows))
	}
	fmt.Fprintf(&out, "\n%s\n  %s\n  %s plan\n", style.Bold("Then run there:"), strings.Join(result.Init, " "), result.Init[0])
	if len(result.Warnings) > 0 {
		out.WriteString("\n")
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(&out, style.Warn("warning:"), text.Line(warning))
	}
	return out.String()
}
