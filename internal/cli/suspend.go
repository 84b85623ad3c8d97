package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
)

func (a *app) suspendCommand() *cobra.Command {
	return a.switchCommand(true, "suspended", "Wait until what has begun has finished", &cobra.Command{
		Use:   "suspend NAME",
		Short: "Keep a Workspace from starting Runs, or a SecretRotation from rotating",
		Example: `  kubectl silken suspend db
  kubectl silken suspend rotation/db-password`,
	})
}

func (a *app) resumeCommand() *cobra.Command {
	return a.switchCommand(false, "resumed", "Show progress until it has caught up, and exit with its result", &cobra.Command{
		Use:   "resume NAME",
		Short: "Undo suspend",
		Example: `  kubectl silken resume db --wait
  kubectl silken resume rotation/db-password`,
	})
}

func (a *app) switchCommand(suspend bool, action, waitUsage string, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = takes, a.completeEither
	o := addOptions(command, waitUsage)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		of, name, err := parseName(args[0], kindWorkspace, kindRotation)
		if err != nil {
			return err
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		object := map[kind]client.Object{kindWorkspace: &v1alpha1.Workspace{}, kindRotation: &v1alpha1.SecretRotation{}}[of]
		object.SetNamespace(c.namespace)
		object.SetName(name)
		if err := c.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"suspend":%t}}`, suspend))); err != nil {
			return c.explain(err)
		}
		return a.conclude(o, of, object, action, func() (*answer.Answer, error) {
			result, err := a.waiter(c, o.timeout).switched(ctx, object)
			if err == nil && suspend && result.Reason == v1alpha1.ReasonSuspended {
				result.Outcome = answer.Succeeded
			}
			return result, err
		})
	}
	return command
}

func (w *waiter) switched(ctx context.Context, object client.Object) (*answer.Answer, error) {
	if rotation, ok := object.(*v1alpha1.SecretRotation); ok {
		return w.rotated(ctx, answer.RotationRequest{Asked: rotation})
	}
	return w.settled(ctx, object.(*v1alpha1.Workspace))
}
