package runner

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/recovery"
)

// clearObstacles releases a lock if there are grounds to, and then pushes the rescued state if there is one.
func clearObstacles(ctx context.Context, spec *v1alpha1.RunSpec, work *prepared, report *reporter, rescue recovery.Rescue, rescued recovery.Rescued) error {
	rights := contract.RightsOf(spec)
	work.state.settled = work.state.settled && rescued == nil
	lock, err := work.state.lock(ctx)
	if lock != nil && (rights.Write || (rights.AffectsStatus && lock.ID == spec.Unlock)) {
		err = work.state.unlocker.Release(ctx, lock)
	}
	switch {
	case err != nil && (rights.Write || lock != nil):
		return err
	case rescued == nil:
		return nil
	case !rights.Write:
		return errors.New("this Run may write nothing")
	}
	pushed, journal, err := rescue.Push(ctx, rescued, work.state)
	if err != nil {
		return err
	}
	// Pushed onto no state, it gets a new lineage.
	work.record.Journal, work.record.Lineage, work.record.Serial = journal, "", 0
	if err := errors.Join(work.record.Save(ctx), work.state.Tag(ctx)); err != nil {
		return err
	}
	report.Warn("StatePushed", "pushed the rescued state of serial %d", pushed.Serial)
	return rescue.Clear(ctx)
}

// rescueState saves the refused state in Secrets. The pod has the only copy, so it goes on trying until it is told to stop.
func rescueState(ctx context.Context, work *prepared, report *reporter, rescue recovery.Rescue, cause error) error {
	report.mustNotBeReused = true
	after, file := context.WithoutCancel(ctx), refusedState(work.session)
	soon, cancel := context.WithTimeout(after, 15*time.Second)
	defer cancel()
	stored, _ := work.state.Pull(soon) // The backend may refuse that too.
	for {
		refused, err := os.ReadFile(file)
		if err == nil {
			err = rescue.Save(after, refused, stored, work.record.Journal)
		}
		if err == nil {
			// Only now may the next Run release the lock. If the state is lost, that takes a person.
			report.MayHoldLock = true
			return failure.New(v1alpha1.ReasonStateRescued,
				"the backend refused the state, so it is kept in Secret %s and any that follow, and is pushed before anything else runs: %v", rescue.Name(0), cause)
		}
		report.enter(v1alpha1.RunRunning, failure.New(v1alpha1.ReasonStateUnavailable,
			"the backend refused the state, and it cannot be kept in Secrets either: the only copy is %s in this Run's pod: %v", file, err))
		report.Say("%s", report.Message)
		_ = report.send(after) // The next attempt meets the same trouble.
		if !sleep(ctx, 10*time.Second) {
			return failure.Permanent(v1alpha1.ReasonStateLost,
				"the backend refused the state, and the pod was stopped before it could be kept in Secrets: import what this Run's log shows as created, then release any lock")
		}
	}
}
