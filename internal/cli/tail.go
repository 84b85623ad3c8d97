package cli

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/progress"
	"github.com/silken-operator/silken/internal/core/names"
)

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
