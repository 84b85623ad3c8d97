package cli

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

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
		f.tail = f.c.tail(run.Name, func(line string) { f.board.Feed(run.Name, f.prefix, line, time.Now()) })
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
		f.board.Forget(f.tail.log.Run)
		f.tail = nil
	}
}
