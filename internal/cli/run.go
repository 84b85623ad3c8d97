package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/text"
)

// withdrawTimeout bounds the tidying up after Ctrl-C.
const withdrawTimeout = 10 * time.Second

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run WORKSPACE",
		Short: "Plan and apply now",
		Long:  "Plan and apply now. The Run passes the Workspace's gates like any other.",
		Example: `  kubectl silken run db --wait
  kubectl silken run db --replace 'aws_instance.web["a"]'`,
		Args: takes, ValidArgsFunction: a.complete("Workspace"),
	}
	o, operation := addOptions(command, waitForRun), v1alpha1.Operation{Token: newToken()}
	command.Flags().StringArrayVar(&operation.Replace, "replace", nil, "Replace the resource instance with this `address`; may be repeated")
	command.Flags().StringArrayVar(&operation.Targets, "target", nil, "Apply only this `address` and what it depends on; may be repeated")
	command.Flags().BoolVar(&operation.RefreshOnly, "refresh-only", false, "Update state to match the resources, and change none of them")
	command.MarkFlagsMutuallyExclusive("refresh-only", "replace")
	command.MarkFlagsMutuallyExclusive("refresh-only", "target")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, addresses := command.Context(), append(append([]string{}, operation.Replace...), operation.Targets...)
		for _, address := range addresses {
			if _, err := module.StaticAddress(address); err != nil {
				return exit(exitUsage, "%w", err)
			}
		}
		c, ws, err := a.open(ctx, args[0])
		if err != nil {
			return err
		}
		if len(addresses) == 0 && !operation.RefreshOnly {
			return a.ask(ctx, c, o, ws, answer.Request{Annotation: v1alpha1.RequestAnnotation, Value: operation.Token}, "run requested")
		}
		w := a.waiter(c, o.timeout)
		request, err := w.submit(ctx, ws, operation, o.wait)
		if err != nil {
			return err
		}
		return a.conclude(o, kindWorkspace, ws, "run requested", func() (*answer.Answer, error) { return w.answered(ctx, ws, request) })
	}
	return command
}

var errOperationPending = errors.New("another operation has not ended")

// submit asks for an operation, and leaves ws as it then is. A Workspace has room for one, which is never overwritten.
func (w *waiter) submit(ctx context.Context, ws *v1alpha1.Workspace, operation v1alpha1.Operation, queue bool) (answer.Request, error) {
	encoded, err := json.Marshal(operation)
	if err != nil {
		return answer.Request{}, err
	}
	request := answer.Request{Annotation: v1alpha1.OperationAnnotation, Value: string(encoded)}
	try := func(ctx context.Context) error {
		return w.c.update(ctx, ws, func() error {
			switch err := refuseSuspended(ws); {
			case err != nil || ws.Annotations[request.Annotation] == request.Value:
				return err
			case answer.OperationPending(ws):
				return fmt.Errorf("%w: %s. To withdraw it: %s", errOperationPending, ws.Annotations[request.Annotation], text.Command("cancel", ws.Namespace, ws.Name))
			}
			return w.c.annotate(ctx, ws, request.Annotation, request.Value, client.MergeFromWithOptimisticLock{})
		})
	}
	if !queue {
		return request, try(ctx)
	}
	return request, w.poll(ctx, func(ctx context.Context) (bool, error) {
		err := try(ctx)
		if errors.Is(err, errOperationPending) {
			w.note("waiting, because " + err.Error())
			return false, nil
		}
		return err == nil, err
	})
}

// withdraw takes an operation back, unless it has ended or another has taken its place.
func (c *cluster) withdraw(ctx context.Context, ws *v1alpha1.Workspace, operation string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	return c.update(ctx, ws, func() error {
		if ws.Annotations[v1alpha1.OperationAnnotation] != operation || !answer.OperationPending(ws) {
			return nil
		}
		patch := client.MergeFromWithOptions(ws.DeepCopy(), client.MergeFromWithOptimisticLock{})
		delete(ws.Annotations, v1alpha1.OperationAnnotation)
		delete(ws.Annotations, v1alpha1.SignaturePrefix+v1alpha1.OperationAnnotation)
		return c.Patch(ctx, ws, patch)
	})
}

// update reads ws anew before each attempt at a conditional write.
func (c *cluster) update(ctx context.Context, ws *v1alpha1.Workspace, write func() error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		latest, err := c.workspace(ctx, ws.Name)
		if err != nil {
			return err
		}
		*ws = *latest
		return write()
	})
}
