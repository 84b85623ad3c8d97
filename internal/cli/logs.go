package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/progress"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/text"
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

const (
	runnerContainer = "runner"
	// logLag is how long after a Run's end its pod's log may take to arrive.
	logLag = 2 * time.Second
)

// tail follows the log of one Run.
type tail struct {
	c   *cluster
	log progress.Log
	// done and cancel are set while the pod's log is being read. Only that reader touches log until then.
	done   chan error
	cancel context.CancelFunc
	// refused is set once the pod's log turns out to be forbidden.
	refused error
}

func (c *cluster) tail(run string, emit func(line string)) *tail {
	return &tail{c: c, log: progress.Log{Run: run, Emit: emit}}
}

// keepUp makes sure that the pod's log is being read, if the Run has begun.
func (t *tail) keepUp(ctx context.Context, run *v1alpha1.Run) {
	select {
	case err := <-t.done:
		t.cancel()
		if t.done = nil; apierrors.IsForbidden(err) {
			t.refused = err
		}
	default:
	}
	if t.done != nil || t.refused != nil || run.Status.StartedAt == nil {
		return
	}
	ctx, t.cancel = context.WithCancel(ctx)
	t.done = make(chan error, 1)
	go func(done chan<- error) { done <- t.readPod(ctx, run, true) }(t.done)
}

func (t *tail) readPod(ctx context.Context, run *v1alpha1.Run, follow bool) error {
	stream, err := t.c.core.Pods(run.Namespace).GetLogs(run.Status.Pod, &corev1.PodLogOptions{Container: runnerContainer, Follow: follow}).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	return t.log.ReadPod(stream)
}

// finish shows what is left of an ended Run's log. A runner that died left no attachment, but its pod is kept.
func (t *tail) finish(ctx context.Context, run *v1alpha1.Run) error {
	if t.done != nil {
		defer time.AfterFunc(logLag, t.cancel).Stop()
		<-t.done
		t.cancel()
		t.done = nil
	}
	attached, err := t.c.attachment(ctx, names.Runner(run.Name), v1alpha1.ReportLog)
	if err == nil && attached == "" && run.Status.StartedAt != nil {
		return client.IgnoreNotFound(t.readPod(ctx, run, false))
	}
	t.log.ReadAttachment(attached)
	return err
}

// stop ends the reading, so that nothing is emitted afterwards.
func (t *tail) stop() {
	if t.done != nil {
		t.cancel()
		<-t.done
		t.done = nil
	}
}
