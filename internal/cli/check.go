package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/checkout"
	"github.com/silken-operator/silken/internal/core/text"
)

// moduleFlags say how a module on this machine is run.
type moduleFlags struct {
	engine   string
	varFiles []string
}

var engineNames = []string{"tofu", "terraform"}

func addModuleFlags(command *cobra.Command) *moduleFlags {
	m := &moduleFlags{}
	command.Flags().StringVar(&m.engine, "engine", "", "Read the module as this engine does: tofu (the default) or terraform")
	command.Flags().StringArrayVar(&m.varFiles, "var-file", nil, "A variable file, relative to DIR; may be repeated")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(engineNames, cobra.ShellCompDirectiveNoFileComp)))
	command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	return m
}

func (m *moduleFlags) addTo(config *v1alpha1.Configuration) error {
	if m.engine != "" {
		if !slices.Contains(engineNames, m.engine) {
			return exit(exitUsage, "--engine is %q: use tofu or terraform", m.engine)
		}
		config.Engine = &v1alpha1.Engine{Name: m.engine}
	}
	config.VarFiles = append(config.VarFiles, m.varFiles...)
	return nil
}

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [DIR]",
		Short: "List a module's ephemeral sources and sinks, and what would block a rotation, or try policies on a plan",
		Long: "List each ephemeral source of the root module in DIR, with its sinks and their companions, and every problem\n" +
			"that would block a rotation. It needs no cluster and no init, and exits with 3 if there is a problem.\n" +
			"With --plan and --policy in place of DIR, it exits with 3 if the plan would be denied, and 4 if it would need approval.",
		Example: "  kubectl silken check envs/prod\n  kubectl silken check envs/prod --filename workspace.yaml -o json\n" +
			"  tofu show -json tfplan | kubectl silken check --plan - --policy policies.yaml",
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("plan") == (len(args) > 0) {
				return errors.New("give either DIR, or --plan and --policy")
			}
			return takes(command, args)
		},
	}
	f, flags := addFormat(command), addModuleFlags(command)
	manifest := command.Flags().StringP("filename", "f", "", "A manifest, or - for standard input, whose Workspace gives variables, companions and ignoreSinks")
	plan := command.Flags().String("plan", "", "A `file`, or -, with what 'tofu show -json' prints of a saved plan")
	policies := command.Flags().StringArray("policy", nil, "A `manifest` of PlanPolicies or ClusterPlanPolicies; may be repeated")
	command.MarkFlagsRequiredTogether("plan", "policy")
	command.RunE = func(command *cobra.Command, args []string) error {
		ws, err := a.workspaceIn(*manifest)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.checkPlan(command.Context(), f, *plan, *policies, &ws)
		}
		config := ws.Spec.Configuration
		if err := flags.addTo(&config); err != nil {
			return err
		}
		report, err := checkout.Check(args[0], config)
		if err != nil {
			return err
		}
		if err := a.print(f, report, func(style text.Style) string { return drawReport(style, report) }); err != nil || len(report.Problems) == 0 {
			return err
		}
		return exit(exitFailed, "found %d problem(s)", len(report.Problems))
	}
	return command
}

func drawReport(style text.Style, report *checkout.Report) string {
	var parts []string
	for _, source := range report.Sources {
		rows := [][]string{{"SINK", "ATTRIBUTE", "COMPANION"}}
		for _, sink := range source.Sinks {
			if sink.Store != "" {
				sink.Address += " (through " + sink.Store + ")"
			}
			rows = append(rows, []string{text.Line(sink.Address), text.Line(sink.Attribute), text.Line(cmp.Or(sink.Companion, "<none>"))})
		}
		if len(source.Sinks) == 0 {
			rows = [][]string{{style.Faint("no sinks found")}}
		}
		parts = append(parts, style.Bold(text.Line(source.Name))+"\n"+text.Table("  ", rows))
	}
	var findings strings.Builder
	for _, warning := range report.Warnings {
		fmt.Fprintln(&findings, style.Warn("warning:"), text.Line(warning.Message))
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(&findings, style.Bad("problem:"), text.Line(problem.Message))
	}
	switch {
	case len(report.Problems) > 0:
	case len(report.Sources) == 0:
		findings.WriteString("There is no ephemeral variable or resource to rotate.\n")
	default:
		findings.WriteString(style.Good("Nothing found would block a rotation.") + "\n")
	}
	return strings.Join(append(parts, findings.String()), "\n")
}
