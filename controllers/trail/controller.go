// Package trail has a Workspace's Runs and rotations written to its state bucket. The operator holds no credentials
// for that, so it composes the entries and a Trail Run writes them.
package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers/workspace"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/trail"
	"github.com/silken-operator/silken/internal/operator/backoff"
	"github.com/silken-operator/silken/internal/operator/index"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

const (
	// involvedIndex finds SecretRotations by the Workspaces that deliver them.
	involvedIndex = "trail.workspaces"
	writeTimeout  = 2 * time.Minute
)

// Reconciler keeps status.trail, and no other part of a Workspace.
type Reconciler struct{ Workspaces *workspace.Reconciler }

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	return errors.Join(index.Add(ctx, mgr.GetFieldIndexer(), &v1alpha1.SecretRotation{}, involvedIndex, involved),
		ctrl.NewControllerManagedBy(mgr).Named("trail").
			For(&v1alpha1.Workspace{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return concerned(o.(*v1alpha1.Workspace)) }))).
			WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.Run{}, handler.TypedEnqueueRequestsFromMapFunc(
				func(_ context.Context, run *v1alpha1.Run) []ctrl.Request {
					return []ctrl.Request{{NamespacedName: ownership.WorkspaceOf(run)}}
				}))).
			WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.SecretRotation{}, handler.TypedEnqueueRequestsFromMapFunc(
				func(_ context.Context, rotation *v1alpha1.SecretRotation) (requests []ctrl.Request) {
					for _, name := range involved(rotation) {
						requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: rotation.Namespace, Name: name}})
					}
					return requests
				}))).
			WithOptions(controller.Options{MaxConcurrentReconciles: 2}).
			Complete(r))
}

func concerned(ws *v1alpha1.Workspace) bool { return ws.Spec.Trail || ws.Status.Trail != nil }

func involved(rotation *v1alpha1.SecretRotation) (workspaces []string) {
	for _, delivery := range rotation.Status.Workspaces {
		workspaces = append(workspaces, delivery.Name)
	}
	return workspaces
}

// Reconcile takes in the result of a Trail Run, or starts one.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w, ws := r.Workspaces, &v1alpha1.Workspace{}
	if err := w.Client.Get(ctx, req.NamespacedName, ws); err != nil || !concerned(ws) || !w.Shard.Matches(labels.Set(ws.Labels)) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if w.Recent.Replaced(ws) {
		// The cache's next version wakes it again.
		return ctrl.Result{}, nil
	}
	var rotations v1alpha1.SecretRotationList
	runs, err := w.Runs(ctx, ws)
	if err = errors.Join(err, w.Client.List(ctx, &rotations, client.InNamespace(ws.Namespace), client.MatchingFields{involvedIndex: ws.Name})); err != nil {
		return ctrl.Result{}, err
	}
	before, seen := ws.DeepCopy(), history{runs, rotations.Items}
	ws.Status.Trail = cmp.Or(ws.Status.Trail, &v1alpha1.TrailStatus{})
	var (
		writer *v1alpha1.Run
		after  time.Duration
	)
	switch at := slices.IndexFunc(runs, func(run *v1alpha1.Run) bool { return run.Spec.Type == v1alpha1.RunTrail }); {
	case at >= 0 && (!runs[at].Status.Phase.Ended() || !runs[at].DeletionTimestamp.IsZero() || w.Recent.Replaced(runs[at])):
		return ctrl.Result{}, nil
	case at >= 0:
		writer = runs[at]
		r.takeResult(ws, seen, writer)
	case !ws.Spec.Trail:
		ws.Status.Trail = nil
	case !ws.Spec.Suspend:
		if after, err = r.startIfDue(ctx, ws, seen); err != nil {
			return ctrl.Result{}, err
		}
	}
	if !equality.Semantic.DeepEqual(before.Status, ws.Status) {
		err = w.Client.Status().Patch(ctx, ws, client.MergeFrom(before))
	}
	if err == nil && writer != nil {
		err = w.Client.Delete(ctx, writer, client.Preconditions{UID: &writer.UID})
	}
	return ctrl.Result{RequeueAfter: after}, client.IgnoreNotFound(err)
}

func (r *Reconciler) takeResult(ws *v1alpha1.Workspace, seen history, writer *v1alpha1.Run) {
	if writer.Status.Phase == v1alpha1.RunSucceeded {
		*ws.Status.Trail = seen.advance(*ws.Status.Trail, writer.Spec.Trail)
		return
	}
	reason, message, _ := condition.Explanation(writer.Status.Conditions)
	r.fail(ws, reason, message)
}

func (r *Reconciler) fail(ws *v1alpha1.Workspace, reason v1alpha1.Reason, message string) time.Duration {
	status := ws.Status.Trail
	if status.Failures++; status.Failures == 1 {
		r.Workspaces.Events.Eventf(ws, nil, corev1.EventTypeWarning, "TrailNotWritten", "WriteTrail", "%s", condition.Cut(message, 1024))
	}
	pause := backoff.After(status.Failures)
	status.Problem, status.RetryAt = condition.Cut(fmt.Sprintf("%s: %s", reason, message), 2000), &metav1.Time{Time: r.Workspaces.Clock.Now().Add(pause)}
	return pause
}

func (r *Reconciler) startIfDue(ctx context.Context, ws *v1alpha1.Workspace, seen history) (time.Duration, error) {
	status := ws.Status.Trail
	if status.RetryAt != nil {
		if left := -r.Workspaces.Clock.Since(status.RetryAt.Time); left > 0 {
			return left, nil
		}
	}
	first, entries := seen.unwritten(ws)
	if last := ws.Status.LastRun; len(entries) == 0 {
		// A Workspace that is being deleted waits until its last Run is written, or cannot be.
		if !ws.DeletionTimestamp.IsZero() && last != nil && trail.Owed(ws, last.Number) && !slices.ContainsFunc(seen.runs, func(run *v1alpha1.Run) bool { return run.Name == last.Name }) {
			return r.fail(ws, v1alpha1.ReasonSuperseded, "Run "+last.Name+" was deleted before it was written to the trail"), nil
		}
		return 0, nil
	}
	own := ws.Spec.Configuration.DeepCopy()
	err := r.Workspaces.StartBeside(ctx, ws, names.RunBeside(ws.Name, "trail", fmt.Sprint(ws.UID, first, status.Failures)), v1alpha1.RunSpec{
		Type: v1alpha1.RunTrail, Cause: v1alpha1.CauseChange, Trail: entries,
		Target: v1alpha1.Target{Configuration: v1alpha1.Configuration{
			// A Run must have a source, and this one reads none.
			Source: v1alpha1.Source{Inline: map[string]string{"main.tf": ""}}, Timeout: &metav1.Duration{Duration: writeTimeout},
			State: own.State, Env: own.Env, EnvFrom: own.EnvFrom, ServiceAccountName: own.ServiceAccountName, Runner: own.Runner,
		}},
	})
	if cause, named := errors.AsType[*failure.Error](err); named {
		return r.fail(ws, cause.Reason, cause.Message), nil
	}
	return 0, err
}
