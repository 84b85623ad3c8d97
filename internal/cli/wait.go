package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/progress"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/condition"
)

const (
	// Polling needs no right but get, and outlasts a restart of the API server with no bookkeeping.
	pollInterval = 300 * time.Millisecond
	// reactionTime is how long the operator gets to notice an annotation. No generation shows that it has.
	reactionTime = 10 * time.Second
)

// waiter waits, within one deadline, and shows progress on standard error meanwhile.
type waiter struct {
	c       *cluster
	board   *progress.Board
	began   time.Time
	timeout time.Duration
	noted   map[string]bool
	// last is the Workspace as it was last read, or nil if it has gone.
	last *v1alpha1.Workspace
}

func (a *app) waiter(c *cluster, timeout time.Duration) *waiter {
	board := &progress.Board{Out: a.ErrOut, Style: styleOf(a.ErrOut), Live: isTerminal(a.ErrOut) && os.Getenv("TERM") != "dumb"}
	return &waiter{c: c, board: board, began: time.Now(), timeout: timeout, noted: map[string]bool{}}
}

// note says a thing once.
func (w *waiter) note(message string) {
	if !w.noted[message] {
		w.noted[message] = true
		w.board.Say(w.board.Style.Faint(text.Line(message)))
	}
}

// poll repeats a look at the cluster until it is done or is refused. An outage does not end the wait.
func (w *waiter) poll(ctx context.Context, look wait.ConditionWithContextFunc) error {
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, w.began.Add(w.timeout))
		defer cancel()
	}
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		w.board.Tick(time.Now())
		done, err := look(ctx)
		if _, coded := errors.AsType[*codedError](err); err == nil || coded || isRefusal(err) {
			return done, err
		}
		if ctx.Err() == nil {
			w.note("trying again: " + err.Error())
		}
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return exit(exitTimeout, "gave up waiting after %s", w.timeout)
	}
	return err
}

func isRefusal(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// judge gives the answer, or nil to wait on. Its Run is nil while there is none.
type judge func(*v1alpha1.Workspace, *v1alpha1.Run) (*answer.Answer, error)

// until shows a Workspace's Runs until there is an answer.
func (w *waiter) until(ctx context.Context, ws *v1alpha1.Workspace, decide judge) (result *answer.Answer, err error) {
	f, busyAt := w.follow(ws, ""), time.Now()
	defer f.stop()
	w.last = ws
	err = w.poll(ctx, func(ctx context.Context) (bool, error) {
		ws, run, err := f.step(ctx)
		if apierrors.IsNotFound(err) && !w.last.DeletionTimestamp.IsZero() {
			w.last, result = nil, &answer.Answer{Outcome: answer.Succeeded, Message: "the Workspace is deleted"}
			return true, nil
		} else if err != nil {
			return false, err
		}
		if w.last = ws; run != nil {
			busyAt = time.Now()
		} else if time.Since(busyAt) > reactionTime {
			w.note("no Run has started" + because(ws))
		}
		result, err = decide(ws, run)
		return result != nil, err
	})
	return result, err
}

// settled waits until a Workspace has nothing under way.
func (w *waiter) settled(ctx context.Context, ws *v1alpha1.Workspace) (*answer.Answer, error) {
	return w.until(ctx, ws, func(ws *v1alpha1.Workspace, _ *v1alpha1.Run) (*answer.Answer, error) { return answer.Settled(ws), nil })
}

// answered waits for the Run that answers a request, which has just been put on this Workspace.
func (w *waiter) answered(ctx context.Context, asked *v1alpha1.Workspace, request answer.Request) (*answer.Answer, error) {
	askedAt := time.Now()
	return w.until(ctx, asked, func(ws *v1alpha1.Workspace, run *v1alpha1.Run) (*answer.Answer, error) {
		if refusal := request.Refusal(ws); refusal != nil {
			return refusal, nil
		}
		if run != nil {
			if result := request.From(ws, run); result != nil {
				return result, nil
			}
		}
		var unchanged bool
		request, unchanged = request.Current(ws)
		switch {
		case run != nil:
			return nil, nil
		case !unchanged:
			return nil, exit(exitError, "the annotation %s was changed before a Run answered it", request.Annotation)
		case because(ws) == because(asked) && time.Since(askedAt) < reactionTime:
			return nil, nil
		}
		return answer.Blocked(ws), nil
	})
}

// because ends a sentence with what keeps a Workspace from being Ready, if anything does.
func because(ws *v1alpha1.Workspace) string {
	if reason, message, unready := condition.Explanation(ws.Status.Conditions); unready {
		return fmt.Sprintf("; Ready says %s: %s", reason, message)
	}
	return ""
}
