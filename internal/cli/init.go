package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/checkout"
	"github.com/silken-operator/silken/internal/core/text"
)

func (a *app) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init DIR",
		Short: "Print a Workspace for an existing module",
		Long: "Print a Workspace for the root module in DIR. It needs no cluster and writes nothing.\n" +
			"What is left for you to do goes to standard error.",
		Example: "  kubectl silken init envs/prod --name db --env-from aws > workspace.yaml",
		Args:    cobra.ExactArgs(1),
	}
	f, flags := addFormat(command), addModuleFlags(command)
	var options checkout.DraftOptions
	command.Flags().StringVar(&options.Name, "name", "", "The Workspace's name; the default is the directory's")
	command.Flags().BoolVar(&options.Inline, "inline", false, "Embed the module even if it is in a git repository")
	command.Flags().StringArrayVar(&options.BackendConfig, "backend-config", nil, "A setting of the module's backend as KEY=VALUE, or a file of them relative to DIR; may be repeated")
	secrets := command.Flags().StringSlice("env-from", nil, "A Secret whose keys become the engine's environment; may be repeated")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := flags.addTo(&options.Base); err != nil {
			return err
		}
		for _, name := range *secrets {
			options.Base.EnvFrom = append(options.Base.EnvFrom,
				v1alpha1.EnvFromSource{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: name}}})
		}
		draft, err := checkout.NewDraft(command.Context(), args[0], options)
		if err != nil {
			return err
		}
		f.name = cmp.Or(f.name, formatYAML)
		if err := a.print(f, &v1alpha1.Workspace{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Workspace"},
			ObjectMeta: metav1.ObjectMeta{Name: draft.Name, Namespace: *a.kube.Namespace},
			Spec:       v1alpha1.WorkspaceSpec{Configuration: draft.Config},
		}, nil); err != nil {
			return err
		}
		return a.advise(args[0], draft)
	}
	return command
}

func (a *app) advise(dir string, draft *checkout.Draft) error {
	report, err := checkout.Check(dir, draft.Config)
	if err != nil {
		return err
	}
	for _, note := range draft.Notes {
		fmt.Fprintln(a.ErrOut, "note:", text.Line(note))
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(a.ErrOut, styleOf(a.ErrOut).Warn("warning:"), text.Line(problem.Message))
	}
	return nil
}
