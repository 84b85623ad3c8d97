package cli

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/text"
)

// rotated shows a SecretRotation's steps, and the Runs that deliver its values, until it has answered the request.
func (w *waiter) rotated(ctx context.Context, request answer.RotationRequest) (*answer.Answer, error) {
	f := w.followRotation(request, "")
	w.awaitAll(ctx, []*rotationFollower{f})
	return f.result, f.err
}

// awaitAll leaves each follower with a result or an error. It skips those that have one.
func (w *waiter) awaitAll(ctx context.Context, all []*rotationFollower) {
	err := w.poll(ctx, func(ctx context.Context) (bool, error) {
		done := true
		for _, f := range all {
			if f.over() {
				continue
			}
			if err := f.look(ctx); isRefusal(err) {
				f.err = err
			} else if err != nil && ctx.Err() == nil {
				w.note("trying again: " + err.Error())
			}
			if f.over() {
				f.stop()
			}
			done = done && f.over()
		}
		return done, nil
	})
	for _, f := range all {
		if !f.over() {
			f.err = err
			f.stop()
		}
	}
}

// rotationFollower follows one SecretRotation and its Workspaces.
type rotationFollower struct {
	*waiter
	request answer.RotationRequest
	key     client.ObjectKey
	// label tells apart SecretRotations that are shown together, and is otherwise empty.
	label      string
	shown      map[string]bool
	workspaces map[string]*follower
	busyAt     time.Time

	result *answer.Answer
	err    error
}

func (w *waiter) followRotation(request answer.RotationRequest, label string) *rotationFollower {
	f := &rotationFollower{
		waiter: w, request: request, key: client.ObjectKeyFromObject(request.Asked), label: label,
		shown: map[string]bool{}, workspaces: map[string]*follower{}, busyAt: time.Now(),
	}
	past := view.Milestones(request.Asked)
	if request.Asked.Status.Step != "" && len(past) > 0 {
		past = past[:len(past)-1]
	}
	for _, milestone := range past {
		f.shown[milestone.ID] = true
	}
	return f
}

func (f *rotationFollower) over() bool { return f.result != nil || f.err != nil }

// outcome is Requested if the wait was left out, or ended first.
func (f *rotationFollower) outcome() answer.Answer {
	coded, _ := errors.AsType[*codedError](f.err)
	switch {
	case f.result != nil:
		return *f.result
	case f.err == nil:
		return answer.Answer{Outcome: answer.Requested}
	case coded != nil && coded.code == exitTimeout:
		return answer.Answer{Outcome: answer.Requested, Message: f.err.Error()}
	}
	return answer.Answer{Outcome: answer.Refused, Message: f.err.Error()}
}

func (f *rotationFollower) prefix() string {
	if f.label == "" {
		return ""
	}
	return f.label + ": "
}

// look shows what is new, and sets the result once there is one.
func (f *rotationFollower) look(ctx context.Context) error {
	rotation := &v1alpha1.SecretRotation{}
	if err := f.c.get(ctx, f.key.Name, rotation); err != nil {
		return err
	}
	for _, milestone := range view.Milestones(rotation) {
		if !f.shown[milestone.ID] {
			f.shown[milestone.ID] = true
			f.board.Say(f.board.Style.Bold(text.Line(f.prefix() + milestone.Text)))
		}
	}
	busy, setback, err := f.lookAtRuns(ctx, rotation)
	result := f.request.From(rotation)
	switch reason, message, _ := condition.Explanation(rotation.Status.Conditions); {
	case err != nil:
	case setback != nil:
		f.result = setback
	case result == nil:
		// The Runs tell of a delivery, and a condition from before the request tells nothing.
		if rotation.Status.Step != "" && reason != v1alpha1.ReasonDelivering && reason != v1alpha1.ReasonProgressing && reason != v1alpha1.ReasonSucceeded {
			f.note(f.prefix() + string(reason) + ": " + message)
		}
	case busy:
	// DeliveryFailed may only repeat what a Workspace said before it saw the new value.
	case result.Reason != v1alpha1.ReasonDeliveryFailed || time.Since(f.busyAt) > reactionTime:
		f.result = result
	}
	return err
}

// lookAtRuns reports whether a Run that delivers the value is at work, and the answer of one that ends the wait by failing or being held.
func (f *rotationFollower) lookAtRuns(ctx context.Context, rotation *v1alpha1.SecretRotation) (busy bool, setback *answer.Answer, err error) {
	if f.request.Annotation == v1alpha1.VerifyAnnotation {
		return false, nil, nil
	}
	for _, recipient := range rotation.Status.Workspaces {
		ws, run, err := f.lookAtWorkspace(ctx, recipient.Name, len(rotation.Status.Workspaces) > 1)
		if err != nil && !apierrors.IsNotFound(err) {
			return false, nil, err
		}
		if run == nil || (run.Spec.Cause != v1alpha1.CauseRotation && run.Spec.Type != v1alpha1.RunRotate && run.Spec.Type != v1alpha1.RunRenew) {
			continue
		}
		f.busyAt = time.Now()
		switch result := answer.OfRun(ws, run); {
		case result == nil:
			busy = true
		case result.Outcome == answer.Succeeded || recipient.Delivered:
		case result.Outcome == answer.Held || !answer.Awaits(rotation):
			setback = result
		}
	}
	return busy, setback, nil
}

func (f *rotationFollower) lookAtWorkspace(ctx context.Context, name string, several bool) (*v1alpha1.Workspace, *v1alpha1.Run, error) {
	if f.workspaces[name] == nil {
		ws, err := f.c.workspace(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		prefix := f.prefix()
		if several {
			prefix += name + ": "
		}
		f.workspaces[name] = f.follow(ws, prefix)
	}
	return f.workspaces[name].step(ctx)
}

func (f *rotationFollower) stop() {
	for _, workspace := range f.workspaces {
		workspace.stop()
	}
}
