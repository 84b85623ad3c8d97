package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
)

// consent is a command that accepts a risk by its ID. The ID that it sends is the one that the person named or was
// shown, and is never read again, so whatever has come up since is not covered.
type consent struct {
	annotation string
	// noun is what has the ID, and done what becomes of it.
	noun, done, question string
	// pending returns the ID that the Workspace is waiting for, if any.
	pending  func(*v1alpha1.Workspace) string
	describe func(context.Context, *cluster, *v1alpha1.Workspace, text.Style) (string, error)
}

func (a *app) approveCommand() *cobra.Command {
	return a.consentCommand(&cobra.Command{
		Use:   "approve WORKSPACE [PLAN_ID]",
		Short: "Approve the plan that is waiting",
		Long:  "Approve the plan with this ID, if it is the one that is waiting. With no ID, show the plan and ask.",
	}, consent{
		annotation: v1alpha1.ApproveAnnotation, noun: "plan", done: "approved", question: "Apply this plan?",
		pending: func(ws *v1alpha1.Workspace) string {
			if plan := answer.Awaited(ws); plan != nil {
				return plan.ID
			}
			return ""
		},
		describe: func(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, style text.Style) (string, error) {
			plan, err := c.lastPlan(ctx, ws)
			if err != nil {
				return "", err
			}
			return plan.Draw(style), nil
		},
	})
}

func (a *app) unlockCommand() *cobra.Command {
	return a.consentCommand(&cobra.Command{
		Use:   "unlock WORKSPACE [LOCK_ID]",
		Short: "Release a lock on the state whose holder has gone",
		Long: `Release the state lock with this ID, and run. With no ID, show the lock and ask.
If its holder is still at work, two processes will write one state.`,
	}, consent{
		annotation: v1alpha1.UnlockAnnotation, noun: "lock", done: "to be released", question: "Are you sure that its holder has stopped?",
		pending: func(ws *v1alpha1.Workspace) string {
			if ws.Status.Lock == nil {
				return ""
			}
			return ws.Status.Lock.ID
		},
		describe: describeObstacle,
	})
}

func (a *app) acknowledgeCommand() *cobra.Command {
	return a.consentCommand(&cobra.Command{
		Use:   "acknowledge WORKSPACE [ID]",
		Short: "Accept the risk that has stalled a Workspace",
		Long: `Accept the risk with this ID: creating resources again after a killed apply (CreatesUnsaved),
or taking a state over from another cluster (StateNotOwned). With no ID, show the risk and ask.`,
	}, consent{
		annotation: v1alpha1.AcknowledgeAnnotation, noun: "risk", done: "acknowledged", question: "Go on all the same?",
		pending: answer.Risk, describe: describeObstacle,
	})
}

func describeObstacle(_ context.Context, _ *cluster, ws *v1alpha1.Workspace, style text.Style) (string, error) {
	return view.Obstacle(ws, style), nil
}

func (a *app) consentCommand(command *cobra.Command, to consent) *cobra.Command {
	command.Args, command.ValidArgsFunction = takes, a.complete("Workspace")
	o := addOptions(command, waitForRun)
	command.RunE = a.onWorkspace(func(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, args []string) error {
		id := to.pending(ws)
		switch {
		case id == "":
			return fmt.Errorf("workspace %s has no %s to %s%s", ws.Name, to.noun, command.Name(), because(ws))
		case len(args) == 1:
			var err error
			if ws, err = a.confirm(ctx, c, ws, to); err != nil {
				return err
			}
		default:
			id = args[1]
		}
		if now := to.pending(ws); now != id {
			return fmt.Errorf("%s %s is not the one that workspace %s is waiting with, so nothing was done. Look again:\n  %s",
				to.noun, id, ws.Name, text.Command(command.Name(), ws.Namespace, ws.Name))
		}
		return a.ask(ctx, c, o, ws, answer.Request{Annotation: to.annotation, Value: id}, fmt.Sprintf("%s %s %s", to.noun, id, to.done))
	})
	return command
}

// confirm shows what is at stake and asks. It returns the Workspace as it is after the person has answered.
func (a *app) confirm(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, to consent) (*v1alpha1.Workspace, error) {
	shown, err := to.describe(ctx, c, ws, styleOf(a.ErrOut))
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(a.ErrOut, shown)
	if !isTerminal(a.In) || !isTerminal(a.ErrOut) {
		return nil, exit(exitUsage, "there is no terminal to ask on, so give the %s's ID after the Workspace's name: %s", to.noun, to.pending(ws))
	}
	fmt.Fprint(a.ErrOut, to.question+" Type yes: ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		typed <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case line := <-typed:
		if line != "yes" {
			return nil, errors.New("the answer was not yes, so nothing was done")
		}
	}
	return c.workspace(ctx, ws.Name)
}
