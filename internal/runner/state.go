package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/recovery"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// remoteState is the Run's state and its lock, in whichever backend. It is the real delivery.State and recovery.State.
type remoteState struct {
	session *tofu.Session
	// s3 is nil if the state is in the module's own backend.
	s3        *backend.Backend
	encrypted bool
	unlocker  recovery.Unlocker
	// settled is true from when open has read the state with no lock on it until that reading has been used,
	// or may be out of date.
	settled bool
	// mayHoldLock is true once a command that takes the lock has failed.
	mayHoldLock bool
}

// open gives the session the S3 backend. It reads the lock first, since a state is not final while somebody holds that.
func (s *remoteState) open(ctx context.Context) error {
	// Prepare has the better message for a store that does not answer.
	soon, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	lock, err := s.s3.Lock(soon)
	s.settled = lock == nil && err == nil
	env, err := s.s3.Prepare(ctx, s.session.Dir)
	s.session.Env = append(s.session.Env, env...)
	return err
}

func (s *remoteState) declaration() string {
	if s.s3 == nil {
		return ""
	}
	return s.s3.Declaration()
}

// lock returns the lock that is in the Run's way, if that can be known without the engine.
func (s *remoteState) lock(ctx context.Context) (*backend.Lock, error) {
	if s.s3 == nil || s.settled {
		return nil, nil
	}
	return s.s3.Lock(ctx)
}

// Pull reads the state. Starting the engine for that takes a second or more, so it is left only what it must decrypt or upgrade.
func (s *remoteState) Pull(ctx context.Context) (_ *state.State, err error) {
	settled := s.settled
	if s.settled = false; s.s3 != nil && !s.encrypted {
		raw := s.s3.Found()
		if !settled {
			if raw, err = s.s3.Pull(ctx); err != nil {
				return nil, err
			}
		}
		if found, err := state.Parse(raw); err == nil {
			return found, nil
		}
	}
	raw, err := s.session.Pull(ctx)
	if err != nil {
		return nil, explain.Engine(v1alpha1.ReasonStateUnavailable, err)
	}
	return state.Parse(raw)
}

func (s *remoteState) Push(ctx context.Context, plain []byte) error {
	file := filepath.Join(s.session.PlanDir, "rescued.tfstate")
	if err := os.WriteFile(file, plain, 0o600); err != nil {
		return err
	}
	err := s.session.Push(ctx, file)
	s.mayHoldLock = s.mayHoldLock || err != nil
	return err
}

func (s *remoteState) Decrypt(ctx context.Context, encrypted []byte) ([]byte, error) {
	dir := filepath.Join(s.session.PlanDir, "rescued")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "terraform.tfstate"), encrypted, 0o600)); err != nil {
		return nil, err
	}
	return s.session.Decrypt(ctx, dir)
}

func (s *remoteState) Tag(ctx context.Context) error {
	if s.session.Engine.Name != tofu.Terraform || s.s3 == nil {
		return nil
	}
	return s.s3.Tag(ctx)
}

// refusedState is where the engine leaves a state that it could not upload, encrypted as that would have been.
func refusedState(session *tofu.Session) string { return filepath.Join(session.Dir, "errored.tfstate") }

func (s *remoteState) Refused() bool {
	_, err := os.Lstat(refusedState(s.session))
	return err == nil
}

// unblock is for a lock that only the engine finds: in another backend, or its own, if the reply to taking it was lost.
func (s *remoteState) unblock(ctx context.Context, err error) error {
	s.mayHoldLock = true
	if engine, ok := errors.AsType[*tofu.Error](err); ok {
		if lock := backend.HeldLock(engine.Error()); lock != nil {
			return s.unlocker.Release(ctx, lock)
		}
	}
	return err
}

// releaseOwnLock does not leave to the next Run what this one can do, since there may be none.
// It reports whether, after the given failure, this runner is known to hold no lock.
func (s *remoteState) releaseOwnLock(ctx context.Context, failed error, report *reporter) bool {
	if _, anothers := errors.AsType[*recovery.Locked](failed); !s.mayHoldLock || s.s3 == nil {
		return !s.mayHoldLock || anothers
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	lock, err := s.s3.Lock(ctx)
	if lock != nil && lock.Host() == s.unlocker.Host {
		err = s.unlocker.Release(ctx, lock)
	}
	if err != nil {
		report.Say("the next Run will see to the lock: %v", err)
	}
	return err == nil
}
