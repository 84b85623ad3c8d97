// Package recovery clears what a failure has left in a Run's way: a lock on the state, and a state that the backend refused.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
)

// Locked is the failure of a Run that met a lock which it may not release.
type Locked backend.Lock

func (l *Locked) Error() string { return "the state is locked by " + l.Who }

// Unlocker releases the locks that there are grounds to. It is used only while no engine is running on its host.
type Unlocker struct {
	Spec *v1alpha1.RunSpec
	Host string
	// Unlock releases the state's lock if it has the given ID, and Warn tells of that.
	Unlock func(ctx context.Context, id string) error
	Warn   func(reason, format string, args ...any)
}

// Release releases a lock, or else says who holds it.
func (u Unlocker) Release(ctx context.Context, lock *backend.Lock) error {
	grounds, err := u.grounds(lock, time.Now())
	if err != nil {
		return errors.Join(err, (*Locked)(lock))
	}
	if err := u.Unlock(ctx, lock.ID); err != nil {
		return failure.New(v1alpha1.ReasonStateUnavailable, "lock %s cannot be released: %v", lock.ID, err)
	}
	u.Warn("LockReleased", "released lock %s of %s, because %s", lock.ID, lock.Who, grounds)
	return nil
}

func (u Unlocker) grounds(lock *backend.Lock, now time.Time) (string, error) {
	former := u.Spec.FormerRunners
	at := slices.IndexFunc(former, func(r v1alpha1.FormerRunner) bool { return r.Host == lock.Host() })
	advice := "if that process has ended"
	switch {
	case lock.ID == u.Spec.Unlock:
		return "the annotation " + v1alpha1.UnlockAnnotation + " asked for it", nil
	case lock.Host() == u.Host:
		return "it is this runner's own", nil
	case at >= 0 && former[at].Ended:
		return "Run " + former[at].Run + " is known to have ended", nil
	case at >= 0:
		advice = fmt.Sprintf("that is the pod of Run %s, which went missing, and that is no proof that it has stopped. Once you know that it has", former[at].Run)
	}
	var age string
	if !lock.Created.IsZero() {
		age = fmt.Sprintf(" since %s (%s ago)", lock.Created.UTC().Format(time.RFC3339), duration.HumanDuration(now.Sub(lock.Created)))
	}
	return "", failure.New(v1alpha1.ReasonStateLocked, "the state is locked by %s%s, with lock ID %s: %s, set the annotation %s=%[3]s",
		lock.Who, age, lock.ID, advice, v1alpha1.UnlockAnnotation)
}
