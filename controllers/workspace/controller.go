// Package workspace decides when a Workspace needs a Run, and reports what its Runs found.
// It never runs the engine and never waits.
package workspace

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/operator/allowlist"
	"github.com/silken-operator/silken/internal/operator/recent"
)

// refusalRetry is the pause after the API server has refused a Run or a key.
const refusalRetry = 10 * time.Second

// Reconciler reconciles Workspaces.
type Reconciler struct {
	// Client reads from the cache, which has only the metadata of Secrets. Reader reads from the API server.
	Client   client.Client
	Reader   client.Reader
	Recent   *recent.Memory
	Events   events.EventRecorder
	Clock    clock.PassiveClock
	Defaults Defaults
	Allowed  allowlist.Pods
	// Scratch is a memory-backed directory for git's credentials.
	Scratch string
	// Shard selects the Workspaces that are this operator's, and Cluster tells this cluster from others.
	Shard   labels.Selector
	Cluster string
	// Confined is true for an operator that may read only some namespaces, and so no ClusterPlanPolicy.
	Confined bool
	// Signed is true if the API server refuses false signatures on requests.
	Signed bool

	revisions *revisions
}

// +kubebuilder:rbac:groups=silken.dev,resources=workspaces,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=silken.dev,resources=workspaces/status,verbs=patch
// +kubebuilder:rbac:groups=silken.dev,resources=runs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=silken.dev,resources=runs/status,verbs=patch
// +kubebuilder:rbac:groups=silken.dev,resources=secretrotations,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// reconciliation is one call of Reconcile.
type reconciliation struct {
	*Reconciler
	// ws gains status as the phases go by, and stored is the Workspace as the API server has it.
	ws, stored *v1alpha1.Workspace
	// news become events, and logLines are logged, once the status that implies them is written, so that each is told once.
	news     []news
	logLines []func()
	// recalling is true while inputs come from what was read a moment ago.
	recalling bool
}

type news struct{ eventType, reason, note string }

// Reconcile takes a Workspace one step on.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	ws := &v1alpha1.Workspace{}
	err := r.Client.Get(ctx, req.NamespacedName, ws)
	if err != nil || !r.Shard.Matches(labels.Set(ws.Labels)) || released(ws) {
		r.revisions.forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if r.Recent.Replaced(ws) {
		// Every write would conflict. The newer version wakes it again.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	after, err := (&reconciliation{Reconciler: r, ws: ws}).runPhases(ctx)
	if apierrors.IsConflict(err) {
		// Something has changed since it was read. That is no failure, and needs no backoff.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

// runPhases catches up with what has happened, observes, decides, acts and reports.
func (r *reconciliation) runPhases(ctx context.Context) (time.Duration, error) {
	if err := r.editFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return 0, err
	}
	r.stored = r.ws.DeepCopy()
	f, err := r.catchUp(ctx)
	if err == nil {
		f, err = r.observeThriftily(ctx, f)
	}
	if err != nil {
		return 0, errors.Join(err, r.report(ctx, condition.Failed(err)))
	}
	d := decide(f)
	if d.release {
		return 0, r.release(ctx)
	}
	if err := r.act(ctx, f, d); err != nil {
		return r.reportUndone(ctx, err)
	}
	if d.undecided {
		return d.after, r.writeStatus(ctx)
	}
	r.ws.Status.Rehearsed, r.ws.Status.Policies = rehearsed(f, d), policyNames(f.policies)
	return d.after, errors.Join(r.report(ctx, d.verdict), r.tidyRuns(ctx))
}

// reportUndone says why a decision was not carried out. Only what no person can mend is the operator's own error.
func (r *reconciliation) reportUndone(ctx context.Context, err error) (time.Duration, error) {
	if apierrors.IsConflict(err) {
		return 0, err
	}
	verdict := withWayOut(r.ws, condition.Failed(err))
	unreported := r.report(ctx, verdict)
	switch _, named := failure.As(err); {
	case !named:
		return 0, errors.Join(err, unreported)
	case verdict.State == condition.Progressing:
		return time.Second, unreported
	}
	return refusalRetry, unreported
}

// observeThriftily goes by the inputs that were read a moment ago, unless they call for something to be done.
func (r *reconciliation) observeThriftily(ctx context.Context, f facts) (facts, error) {
	if r.Recent != nil {
		recalled, err := (&reconciliation{Reconciler: r.Reconciler, ws: r.ws, recalling: true}).observe(ctx, f)
		if err == nil && recalled.newKey == nil && !decide(recalled).acts() {
			return recalled, nil
		}
	}
	return r.observe(ctx, f)
}

// editFinalizer patches the Workspace if the edit changes it.
func (r *reconciliation) editFinalizer(ctx context.Context, edit func(client.Object, string) bool) error {
	if patch := client.MergeFromWithOptions(r.ws.DeepCopy(), client.MergeFromWithOptimisticLock{}); edit(r.ws, v1alpha1.Finalizer) {
		return r.Client.Patch(ctx, r.ws, patch)
	}
	return nil
}

// catchUp makes the changes that need no decision, and returns the facts that it has learnt on the way.
func (r *reconciliation) catchUp(ctx context.Context) (f facts, err error) {
	f = facts{now: r.Clock.Now(), ws: r.ws}
	if err := r.noteRestore(ctx); err != nil {
		return f, err
	}
	if f.active, err = r.absorbRuns(ctx); err != nil {
		return f, err
	}
	if f.appliedRun, err = r.ownRun(ctx, r.Client, r.ws.Status.LastAppliedRun); err != nil {
		return f, err
	}
	noteDestroyNeeds(r.ws, f.appliedRun, f.active)
	if !deleting(r.ws) {
		f.outputsMissing, f.outputsProblem = r.syncOutputs(ctx)
		f.minted, err = r.syncMinted(ctx, f.active)
	}
	r.revisions.forgetUnused(r.ws)
	return f, err
}

func (r *reconciliation) act(ctx context.Context, f facts, d decision) error {
	if f.newKey != nil {
		if err := r.storeKey(ctx, *f.newKey); err != nil {
			return err
		}
	}
	switch {
	case d.refusal != nil:
		r.refuseOperation(ctx, f, d.refusal)
	case d.cancel:
		return r.cancel(ctx, f.active)
	case d.approve:
		return r.approve(ctx, f.active)
	case d.start != "":
		return r.start(ctx, f, d)
	}
	return nil
}

func (r *reconciliation) report(ctx context.Context, verdict condition.Verdict) error {
	status := &r.ws.Status
	status.ObservedGeneration = r.ws.Generation
	if verdict.Set(&status.Conditions, r.ws.Generation) && verdict.State != condition.Progressing {
		eventType, note := verdict.Event()
		r.news = append(r.news, news{eventType, string(verdict.Reason), note})
	}
	setRotatable(status, r.ws.Generation)
	return r.writeStatus(ctx)
}

// writeStatus stores the status if it has changed. The write is conditional, so a stale Workspace leaves no trace.
func (r *reconciliation) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.stored.Status, r.ws.Status) {
		return nil
	}
	if err := r.Client.Status().Patch(ctx, r.ws, client.MergeFromWithOptions(r.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, item := range r.news {
		r.Events.Eventf(r.ws, nil, item.eventType, item.reason, "Reconcile", "%s", condition.Cut(item.note, 1024))
	}
	for _, logLine := range r.logLines {
		logLine()
	}
	return nil
}

// logIfDone logs a change unless the request for it has failed, and returns that request's error.
func logIfDone(ctx context.Context, err error, message string, keysAndValues ...any) error {
	if err == nil {
		ctrl.LoggerFrom(ctx).Info(message, keysAndValues...)
	}
	return err
}
