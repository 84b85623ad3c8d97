package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/text"
)

func (a *app) rollbackCommand() *cobra.Command {
	return a.steerCommand(v1alpha1.RollbackAnnotation, "rollback requested", "Show progress until the earlier value is in effect, and exit with the result", &cobra.Command{
		Use: "rollback SECRETROTATION", Short: "Undo the rotation in progress, or go back to the slot not yet retired",
		Example: "  kubectl silken rollback db-password --wait",
	})
}

func (a *app) verifyCommand() *cobra.Command {
	return a.steerCommand(v1alpha1.VerifyAnnotation, "check requested", "Wait until the check has passed or timed out, and exit with the result", &cobra.Command{
		Use: "verify SECRETROTATION", Short: "Log in with the current value, as spec.verify says",
		Example: "  kubectl silken verify db-password --wait",
	})
}

func (a *app) rewriteCommand() *cobra.Command {
	return a.steerCommand(v1alpha1.RewriteAnnotation, "rewrite requested", "Show progress until every sink has the value, and exit with the result", &cobra.Command{
		Use: "rewrite SECRETROTATION", Short: "Write the current value to its sinks again",
		Example: "  kubectl silken rewrite db-password --wait",
	})
}

// steerCommand completes a command that puts one annotation on one SecretRotation.
func (a *app) steerCommand(annotation, action, waitUsage string, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = takes, a.complete("SecretRotation")
	o := addOptions(command, waitUsage)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.steer(command.Context(), o, args[0], annotation, action)
	}
	return command
}

// steer puts a request on the SecretRotation that an argument names, and reports on it.
func (a *app) steer(ctx context.Context, o *options, arg, annotation, action string) error {
	_, name, err := parseName(arg, kindRotation)
	if err != nil {
		return err
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	request, err := c.request(ctx, name, annotation)
	if err != nil {
		return err
	}
	a.warnOfDelay(request)
	return a.conclude(o, kindRotation, request.Asked, action, func() (*answer.Answer, error) { return a.waiter(c, o.timeout).rotated(ctx, request) })
}

// request annotates a SecretRotation, unless that would not act on it.
func (c *cluster) request(ctx context.Context, name, annotation string) (answer.RotationRequest, error) {
	request := answer.RotationRequest{Annotation: annotation, Asked: &v1alpha1.SecretRotation{}}
	rotation := request.Asked
	// A request that is there before the operator first looks counts as part of the manifest, and rotates nothing.
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		err := c.get(ctx, name, rotation)
		return len(rotation.Status.Conditions) > 0, err
	})
	switch objection := answer.Objection(rotation, annotation); {
	case wait.Interrupted(err) && ctx.Err() == nil:
		err = fmt.Errorf("no operator has looked at secretrotation %s yet: check that one is running, and try again", name)
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("%w. This command takes a SecretRotation, not a Workspace; to see which one feeds which:\n  %s", err, text.Command("tree", c.namespace))
	case err != nil:
	case rotation.Spec.Suspend && annotation == v1alpha1.RequestAnnotation:
		err = fmt.Errorf("secretrotation %s is suspended. Resume it first:\n  %s", name, text.Command("resume", c.namespace, "rotation/"+name))
	case objection != "":
		err = fmt.Errorf("secretrotation %s %s", name, objection)
	default:
		err = c.annotate(ctx, rotation, annotation, newToken())
	}
	return request, err
}
