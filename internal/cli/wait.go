package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/progress"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/text"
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

// in shares the deadline and the board with a wait in another namespace.
func (w *waiter) in(namespace string) *waiter {
	other := *w
	other.c = w.c.in(namespace)
	return &other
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

// follower shows the progress of a Workspace's Runs, one after another. They are numbered, so it misses none.
type follower struct {
	*waiter
	workspace, prefix string
	number            int64
	tail              *tail
}

// follow starts at the Run that is active, or else the next.
func (w *waiter) follow(ws *v1alpha1.Workspace, prefix string) *follower {
	return &follower{waiter: w, workspace: ws.Name, prefix: prefix, number: lastNumber(ws) + 1}
}

func lastNumber(ws *v1alpha1.Workspace) int64 {
	if ws.Status.LastRun == nil {
		return 0
	}
	return ws.Status.LastRun.Number
}

// step returns the Workspace and the Run being followed, if that exists. It returns an ended Run once, and only when
// the Workspace has taken its result in, so that the person's next command sees that result.
func (f *follower) step(ctx context.Context) (*v1alpha1.Workspace, *v1alpha1.Run, error) {
	ws, err := f.c.workspace(ctx, f.workspace)
	if err != nil {
		return nil, nil, err
	}
	run, absorbed := &v1alpha1.Run{}, lastNumber(ws) >= f.number
	if err := f.c.get(ctx, names.Run(ws.Name, f.number), run); client.IgnoreNotFound(err) != nil {
		return nil, nil, err
	}
	if run.Spec.Workspace.UID != ws.UID {
		run = nil
	} else {
		f.show(ctx, run, absorbed)
	}
	switch {
	case absorbed:
		f.stop()
		f.number++
	case run != nil && run.Status.Phase.Ended():
		run.Status.Phase, run.Status.Conditions = v1alpha1.RunRunning, nil
	}
	return ws, run, nil
}

func (f *follower) show(ctx context.Context, run *v1alpha1.Run, over bool) {
	if f.tail == nil {
		f.board.Say(f.board.Style.Bold(text.Line(fmt.Sprintf("Run %s: %s, cause %s", run.Name, run.Spec.Type, run.Spec.Cause))))
		f.tail = f.c.tail(run.Name, func(line string) { f.board.Feed(f.prefix+run.Name, f.prefix, line, time.Now()) })
	}
	if reason, message, _ := condition.Explanation(run.Status.Conditions); run.Status.Phase == v1alpha1.RunPending && reason != "" && reason != v1alpha1.ReasonProgressing {
		f.note(fmt.Sprintf("%s: %s", reason, message))
	}
	// The result does not depend on the log, so a person who may not read that can still wait.
	problem := f.tail.refused
	if over {
		problem = f.tail.finish(ctx, run)
	} else if !run.Status.Phase.Ended() {
		f.tail.keepUp(ctx, run)
	}
	if problem != nil && ctx.Err() == nil {
		f.note("live progress is not shown: " + problem.Error())
	}
}

func (f *follower) stop() {
	if f.tail != nil {
		f.tail.stop()
		f.board.Forget(f.prefix + f.tail.log.Run)
		f.tail = nil
	}
}
