package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/condition"
)

func (a *app) rotateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rotate SECRETROTATION", Short: "Make a new value and deliver it now",
		Example: "  kubectl silken rotate db-password --wait",
		Args:    takes, ValidArgsFunction: a.complete("SecretRotation"),
	}
	o := addOptions(command, "Show progress until the value is in effect, and exit with the result")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		_, name, err := parseName(args[0], kindRotation)
		if err != nil {
			return err
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		rotation, err := c.rotatable(ctx, name)
		if err != nil {
			return err
		}
		token := newToken()
		if err := c.annotate(ctx, rotation, v1alpha1.RequestAnnotation, token); err != nil {
			return err
		}
		return a.conclude(o, kindRotation, rotation, "rotation requested", func() (*answer.Answer, error) {
			return a.waiter(c, o.timeout).rotated(ctx, rotation, func(now *v1alpha1.SecretRotation) bool {
				// A later request may have taken the place of this one.
				handled := now.Status.LastHandledRequest
				return handled == token || (handled == now.Annotations[v1alpha1.RequestAnnotation] && handled != rotation.Status.LastHandledRequest)
			})
		})
	}
	return command
}

// rotatable reads a SecretRotation that would act on a request.
func (c *cluster) rotatable(ctx context.Context, name string) (*v1alpha1.SecretRotation, error) {
	rotation := &v1alpha1.SecretRotation{}
	// A request that is there before the operator first looks counts as part of the manifest, and rotates nothing.
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		err := c.get(ctx, name, rotation)
		return len(rotation.Status.Conditions) > 0, err
	})
	switch {
	case wait.Interrupted(err) && ctx.Err() == nil:
		return nil, fmt.Errorf("no operator has looked at secretrotation %s yet: check that one is running, and try again", name)
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w. rotate takes a SecretRotation, not a Workspace; to see which one feeds which:\n  %s", err, view.Command("tree", c.namespace))
	case err != nil:
		return nil, err
	case rotation.Spec.Suspend:
		return nil, fmt.Errorf("secretrotation %s is suspended. Resume it first:\n  %s", name, view.Command("resume", c.namespace, "rotation/"+name))
	case rotation.Spec.Generate == nil && rotation.Spec.SecretKeyRef != nil:
		return nil, fmt.Errorf("secretrotation %s generates nothing: write the new value to Secret %s, or set spec.generate", name, rotation.Spec.SecretKeyRef.Name)
	}
	if reason, message, _ := condition.Explanation(rotation.Status.Conditions); reason == v1alpha1.ReasonRotationConflict {
		return nil, fmt.Errorf("secretrotation %s cannot rotate: %s", name, message)
	}
	return rotation, nil
}

// rotated shows the Runs of every Workspace that delivers a value, until the SecretRotation has an answer.
func (w *waiter) rotated(ctx context.Context, asked *v1alpha1.SecretRotation, handled func(*v1alpha1.SecretRotation) bool) (result *answer.Answer, err error) {
	d := &deliveries{waiter: w, followers: map[string]*follower{}, busyAt: time.Now()}
	defer d.stop()
	err = w.poll(ctx, func(ctx context.Context) (bool, error) {
		rotation := &v1alpha1.SecretRotation{}
		if err := w.c.get(ctx, asked.Name, rotation); err != nil {
			return false, err
		}
		busy, err := d.step(ctx, rotation)
		if result = d.setback; err != nil || result != nil {
			return result != nil, err
		}
		if result = answer.OfRotation(rotation); result == nil || !handled(rotation) || busy {
			return false, nil
		}
		// DeliveryFailed may only repeat what a Workspace said before it saw the new value.
		return result.Reason != v1alpha1.ReasonDeliveryFailed || time.Since(d.busyAt) > reactionTime, nil
	})
	return result, err
}

// deliveries follows the Workspaces of a SecretRotation.
type deliveries struct {
	*waiter
	followers map[string]*follower
	busyAt    time.Time
	// setback is the answer of a Run that was to deliver the value, and failed or is held.
	setback *answer.Answer
}

// step reports whether a Run that delivers the value is at work.
func (d *deliveries) step(ctx context.Context, rotation *v1alpha1.SecretRotation) (busy bool, err error) {
	for _, recipient := range rotation.Status.Workspaces {
		f, err := d.followerOf(ctx, recipient.Name, len(rotation.Status.Workspaces) > 1)
		if err != nil {
			return false, err
		}
		ws, run, err := f.step(ctx)
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if run == nil || (run.Spec.Cause != v1alpha1.CauseRotation && run.Spec.Type != v1alpha1.RunRotate) {
			continue
		}
		result := answer.OfRun(ws, run)
		if busy, d.busyAt = busy || result == nil, time.Now(); result != nil && result.Outcome != answer.Succeeded && !recipient.Delivered {
			d.setback = result
		}
	}
	return busy, nil
}

func (d *deliveries) followerOf(ctx context.Context, workspace string, several bool) (*follower, error) {
	if f := d.followers[workspace]; f != nil {
		return f, nil
	}
	ws, err := d.c.workspace(ctx, workspace)
	if err != nil {
		return nil, err
	}
	prefix := ""
	if several {
		prefix = ws.Name + ": "
	}
	d.followers[workspace] = d.follow(ws, prefix)
	return d.followers[workspace], nil
}

func (d *deliveries) stop() {
	for _, f := range d.followers {
		f.stop()
	}
}
