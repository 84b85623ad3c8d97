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
	"github.com/silken-operator/silken/internal/operator/allowlist"
)

// Reconciler reconciles Workspaces.
type Reconciler struct {
	// Client reads from the cache, which has only the metadata of Secrets. Reader reads from the API server.
	Client   client.Client
	Reader   client.Reader
	Events   events.EventRecorder
	Clock    clock.PassiveClock
	Defaults Defaults
	Allowed  allowlist.Pods
	// Scratch is a memory-backed directory for git's credentials.
	Scratch string
	// Shard selects the Workspaces that are this operator's, and Cluster tells this cluster from others.
	Shard   labels.Selector
	Cluster string

	revisions *revisions
}

// +kubebuilder:rbac:groups=silken.dev,resources=workspaces,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=silken.dev,resources=workspaces/status,verbs=patch
// +kubebuilder:rbac:groups=silken.dev,resources=runs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=silken.dev,resources=runs/status,verbs=patch
// +kubebuilder:rbac:groups=silken.dev,resources=secretrotations,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// pass is one reconciliation of one Workspace.
type pass struct {
	*Reconciler
	ws *v1alpha1.Workspace
	// stored is the Workspace as the API server had it at the start.
	stored *v1alpha1.Workspace
	// news become events once the status that implies them is written, so that each is told once.
	news []news
}

type news struct{ eventType, reason, note string }

// Reconcile observes, decides, acts and reports.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	ws := &v1alpha1.Workspace{}
	if err := r.Client.Get(ctx, req.NamespacedName, ws); err != nil || !r.Shard.Matches(labels.Set(ws.Labels)) {
		r.revisions.forget(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	after, err := (&pass{Reconciler: r, ws: ws}).reconcile(ctx)
	if apierrors.IsConflict(err) {
		// Something has changed under this pass. That is no failure, and needs no backoff.
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (p *pass) reconcile(ctx context.Context) (time.Duration, error) {
	if held, err := p.hold(ctx); !held || err != nil {
		return 0, err
	}
	p.stored = p.ws.DeepCopy()
	seen, err := p.observe(ctx)
	if err != nil {
		return 0, errors.Join(err, p.report(ctx, condition.Failed(err)))
	}
	decided := decide(seen)
	if decided.release {
		return 0, p.release(ctx)
	}
	if err := p.act(ctx, seen, decided); apierrors.IsConflict(err) {
		return 0, err
	} else if err != nil {
		return 0, errors.Join(err, p.report(ctx, withWayOut(p.ws, condition.Failed(err))))
	}
	if decided.undecided {
		return decided.after, p.write(ctx)
	}
	return decided.after, errors.Join(p.report(ctx, decided.verdict), p.tidy(ctx))
}

// hold adds the finalizer, and reports whether the Workspace is still Silken's to work on.
func (p *pass) hold(ctx context.Context) (bool, error) {
	held := controllerutil.ContainsFinalizer(p.ws, v1alpha1.Finalizer)
	if held || !p.ws.DeletionTimestamp.IsZero() {
		return held, nil
	}
	patch := client.MergeFromWithOptions(p.ws.DeepCopy(), client.MergeFromWithOptimisticLock{})
	controllerutil.AddFinalizer(p.ws, v1alpha1.Finalizer)
	return true, p.Client.Patch(ctx, p.ws, patch)
}

func (p *pass) act(ctx context.Context, seen facts, decided decision) error {
	switch {
	case decided.refusal != nil:
		p.news = append(p.news, refuseOperation(&p.ws.Status, seen.operation, decided.refusal, seen.now))
	case decided.cancel:
		return p.cancel(ctx, seen.active)
	case decided.approve:
		return p.approve(ctx, seen.active)
	case decided.start != "":
		return p.start(ctx, seen, decided)
	}
	return nil
}

func (p *pass) report(ctx context.Context, verdict condition.Verdict) error {
	status := &p.ws.Status
	status.ObservedGeneration = p.ws.Generation
	if verdict.Set(&status.Conditions, p.ws.Generation) && verdict.State != condition.Progressing {
		eventType, note := verdict.Event()
		p.news = append(p.news, news{eventType, string(verdict.Reason), note})
	}
	setRotatable(status, p.ws.Generation)
	return p.write(ctx)
}

// write stores the status if it has changed. The write is conditional, so a pass over a stale Workspace leaves no trace.
func (p *pass) write(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.stored.Status, p.ws.Status) {
		return nil
	}
	if err := p.Client.Status().Patch(ctx, p.ws, client.MergeFromWithOptions(p.stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, item := range p.news {
		p.Events.Eventf(p.ws, nil, item.eventType, item.reason, "Reconcile", "%s", condition.Cut(item.note, 1024))
	}
	return nil
}
