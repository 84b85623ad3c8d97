package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// checkLock comes before the journal is held against the state, since neither is final while somebody holds the lock.
func (j *job) checkLock(ctx context.Context) error {
	if j.s3 == nil {
		return nil
	}
	lock, err := j.s3.Lock(ctx)
	if needed := !j.planOnly() && j.run.Spec.Type != v1alpha1.RunOutputs; !needed && (lock == nil || lock.ID != j.run.Spec.Unlock) {
		return nil
	}
	if lock == nil {
		return err
	}
	return j.release(ctx, lock)
}

// unblock is for a lock that only the engine finds: in another backend, or its own, if the reply to taking it was lost.
func (j *job) unblock(ctx context.Context, err error) error {
	j.lockingFailed = true
	var engine *tofu.Error
	if errors.As(err, &engine) {
		if lock := backend.HeldLock(engine.Error()); lock != nil {
			return j.release(ctx, lock)
		}
	}
	return err
}

// releaseOwnLock does not leave to the next Run what this one can do, since there may be none.
// It reports whether this runner is known to hold no lock.
func (j *job) releaseOwnLock(ctx context.Context) bool {
	if j.s3 == nil {
		return j.run.Status.Lock != nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	lock, err := j.s3.Lock(ctx)
	if lock != nil && lock.Host() == j.Host {
		err = j.release(ctx, lock)
	}
	if err != nil {
		j.say("the next Run will see to the lock: %v", err)
	}
	return err == nil
}

// release releases a lock if there are grounds to, and otherwise says who holds it.
func (j *job) release(ctx context.Context, lock *backend.Lock) error {
	grounds, err := groundsToRelease(lock, j.run.Spec, j.Host, time.Now())
	if err != nil {
		j.run.Status.Lock = &v1alpha1.StateLock{ID: condition.Cut(lock.ID, 256), Who: condition.Cut(lock.Who, 256)}
		if !lock.Created.IsZero() {
			j.run.Status.Lock.Since = &metav1.Time{Time: lock.Created}
		}
		return err
	}
	if err := j.session.Unlock(ctx, lock.ID); err != nil {
		return failure.New(v1alpha1.ReasonStateUnavailable, "lock %s cannot be released: %v", lock.ID, err)
	}
	j.warn("LockReleased", "released lock %s of %s, because %s", lock.ID, lock.Who, grounds)
	return nil
}

// groundsToRelease is asked only while no engine is running on this host.
func groundsToRelease(lock *backend.Lock, spec v1alpha1.RunSpec, host string, now time.Time) (string, error) {
	at := slices.IndexFunc(spec.FormerRunners, func(r v1alpha1.FormerRunner) bool { return r.Host == lock.Host() })
	advice := "if that process has ended"
	switch {
	case lock.ID == spec.Unlock:
		return "the annotation " + v1alpha1.UnlockAnnotation + " asked for it", nil
	case lock.Host() == host:
		return "it is this runner's own", nil
	case at >= 0 && spec.FormerRunners[at].Ended:
		return "Run " + spec.FormerRunners[at].Run + " is known to have ended", nil
	case at >= 0:
		advice = fmt.Sprintf("that is the pod of Run %s, which went missing, and that is no proof that it has stopped. Once you know that it has", spec.FormerRunners[at].Run)
	}
	var age string
	if !lock.Created.IsZero() {
		age = fmt.Sprintf(" since %s (%s ago)", lock.Created.UTC().Format(time.RFC3339), duration.HumanDuration(now.Sub(lock.Created)))
	}
	return "", failure.New(v1alpha1.ReasonStateLocked, "the state is locked by %s%s, with lock ID %s: %s, set the annotation %s=%[3]s",
		lock.Who, age, lock.ID, advice, v1alpha1.UnlockAnnotation)
}
