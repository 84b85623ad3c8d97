// Package pullrequest plans the pull requests that touch a Workspace's module, and keeps a comment and a commit status on each.
package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers/workspace"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/operator/forge"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

// passTimeout bounds one pass, so that a slow forge leaves the workers to others. What was learnt is kept for the next.
const passTimeout = time.Minute

// Reconciler keeps status.pullRequests, and no other part of a Workspace.
type Reconciler struct {
	Workspaces *workspace.Reconciler
	Forges     *forge.Pool
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	matters := predicate.NewPredicateFuncs(func(o client.Object) bool { return concerned(o.(*v1alpha1.Workspace)) })
	matters.UpdateFunc = func(e event.UpdateEvent) bool {
		was, ws := e.ObjectOld.(*v1alpha1.Workspace), e.ObjectNew.(*v1alpha1.Workspace)
		return concerned(ws) && (was.Generation != ws.Generation || !labels.Equals(was.Labels, ws.Labels) || !equality.Semantic.DeepEqual(was.Status.LastApply, ws.Status.LastApply))
	}
	return ctrl.NewControllerManagedBy(mgr).Named("pullrequest").
		For(&v1alpha1.Workspace{}, builder.WithPredicates(matters)).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.Run{}, handler.TypedEnqueueRequestsFromMapFunc(
			func(_ context.Context, run *v1alpha1.Run) []ctrl.Request {
				if run.Spec.Type != v1alpha1.RunPullRequest {
					return nil
				}
				return []ctrl.Request{{NamespacedName: ownership.WorkspaceOf(run)}}
			}))).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Complete(r)
}

func concerned(ws *v1alpha1.Workspace) bool {
	return ws.Spec.PullRequests != nil || ws.Status.PullRequests != nil
}

// Reconcile asks the forge, takes each pull request one step on, and removes the Runs that none needs.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	w, ws := r.Workspaces, &v1alpha1.Workspace{}
	if err := w.Client.Get(ctx, req.NamespacedName, ws); err != nil || !concerned(ws) || !w.Shard.Matches(labels.Set(ws.Labels)) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if w.Recent.Replaced(ws) {
		// It could lack a comment that has just been made.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	runs, err := w.Runs(ctx, ws)
	if err != nil {
		return ctrl.Result{}, err
	}
	before, p := ws.DeepCopy(), &pass{workspaces: w, ws: ws, runs: runs}
	var after time.Duration
	switch {
	case ws.Spec.PullRequests == nil || !ws.DeletionTimestamp.IsZero():
		ws.Status.PullRequests = nil
	case !ws.Spec.Suspend:
		after = r.poll(ctx, p)
	}
	if !equality.Semantic.DeepEqual(before.Status, ws.Status) {
		err = w.Client.Status().Patch(ctx, ws, client.MergeFrom(before))
	}
	if err == nil {
		err = r.prune(ctx, ws, runs)
	}
	return ctrl.Result{RequeueAfter: after}, client.IgnoreNotFound(err)
}

// poll puts what goes wrong in the status, and returns how long to wait before the next.
func (r *Reconciler) poll(ctx context.Context, p *pass) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	w, ws := r.Workspaces, p.ws
	ws.Status.PullRequests = cmp.Or(ws.Status.PullRequests, &v1alpha1.PullRequestsStatus{})
	status, after := ws.Status.PullRequests, interval(ws)
	credentials, err := inputs.Whole(ctx, w.Reader, ws.Namespace, ws.Spec.PullRequests.SecretRef.Name, "pullRequests.secretRef")
	if err == nil {
		p.repository, err = r.Forges.Connect(ctx, ws.Spec.PullRequests, ws.Spec.Source.Git.URL, credentials)
	}
	if err == nil {
		err = p.follow(ctx)
	}
	if limited, is := errors.AsType[forge.Limited](err); is {
		after = max(time.Second, -w.Clock.Since(limited.Until))
	}
	was := status.Problem
	if status.Problem = ""; err != nil {
		status.Problem = condition.Cut(err.Error(), 1000)
	}
	if was == "" && err != nil {
		w.Events.Eventf(ws, nil, corev1.EventTypeWarning, string(v1alpha1.ReasonForgeUnavailable), "PlanPullRequests", "%s", status.Problem)
	}
	return after
}

func interval(ws *v1alpha1.Workspace) time.Duration {
	if every := ws.Spec.Source.Interval; every != nil {
		return every.Duration
	}
	return time.Minute
}

// prune deletes the Runs of commits that have been superseded, and of pull requests that have ended. That stops one at work.
func (r *Reconciler) prune(ctx context.Context, ws *v1alpha1.Workspace, runs []*v1alpha1.Run) error {
	items := cmp.Or(ws.Status.PullRequests, &v1alpha1.PullRequestsStatus{}).Items
	for _, run := range runs {
		needed := slices.ContainsFunc(items, func(item v1alpha1.PullRequestProgress) bool { return item.Run == run.Name })
		if run.Spec.Type != v1alpha1.RunPullRequest || needed || !run.DeletionTimestamp.IsZero() {
			continue
		}
		if err := r.Workspaces.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
		ctrl.LoggerFrom(ctx).Info("removed the Run of a pull request", "run", run.Name)
	}
	return nil
}
