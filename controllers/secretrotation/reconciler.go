// Package secretrotation rotates a Secret's key or an ephemeral resource: stage, deliver, verify, publish, restart.
// With two slots it renews the idle one in place of staging, and ends by retiring the other.
//
// Each step follows from the stored status and can be repeated, and the status that allows a step is
// stored before that step is taken. So the process may die between any two writes.
package secretrotation

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/recent"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// +kubebuilder:rbac:groups=silken.dev,resources=secretrotations,verbs=get;list;watch
// +kubebuilder:rbac:groups=silken.dev,resources=secretrotations/status,verbs=update
// +kubebuilder:rbac:groups=silken.dev,resources=workspaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=podtemplates,verbs=get
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;list;patch
// +kubebuilder:rbac:groups=argoproj.io,resources=rollouts,verbs=get;list;patch
// +kubebuilder:rbac:groups=batch,resources=cronjobs;jobs,verbs=get;list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const fieldOwner = client.FieldOwner("silken")

// Reconciler is the SecretRotation controller.
type Reconciler struct {
	// Client reads from the manager's cache.
	Client client.Client
	// Reader reads from the API server.
	Reader client.Reader
	Recent *recent.Memory
	Events events.EventRecorder
	Clock  clock.PassiveClock
	// Shard selects the SecretRotations that are this operator's. Nil means all.
	Shard labels.Selector
	// Signed is true if the API server refuses false signatures on requests.
	Signed bool
}

// Reconcile takes a SecretRotation one step further.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// A cached copy could still ask for a value that has since been published.
	rotation := &v1alpha1.SecretRotation{}
	if err := r.Reader.Get(ctx, request.NamespacedName, rotation); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if r.Shard != nil && !r.Shard.Matches(labels.Set(rotation.Labels)) {
		return reconcile.Result{}, nil
	}
	if !rotation.DeletionTimestamp.IsZero() {
		return reconcile.Result{}, r.unstage(ctx, rotation)
	}

	p, err := r.step(ctx, rotation)
	if !lostRace(err) {
		err = errors.Join(err, r.report(ctx, rotation, p))
	}
	switch {
	case lostRace(err):
		return reconcile.Result{RequeueAfter: shortestRetry}, nil
	case refusal.Ending(err):
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.wakeAfter}, nil
}

// step observes, decides and acts. After an error, the plan only reports it.
func (r *Reconciler) step(ctx context.Context, rotation *v1alpha1.SecretRotation) (plan, error) {
	seen, err := r.reclaimAndObserve(ctx, rotation)
	if err != nil {
		return failedPlan(rotation, err), err
	}
	p := decide(seen.facts)
	if p.turningPoint && !r.cacheSuffices(ctx, seen) {
		if seen, err = r.observe(ctx, rotation, r.liveWorkspaces); err != nil {
			return failedPlan(rotation, err), err
		}
		p = decide(seen.facts)
	}
	r.restart(ctx, rotation, &p)
	r.copyOut(ctx, seen, &p)
	if err = r.act(ctx, seen, &p); err != nil {
		p = failedPlan(rotation, err)
		p.noteDivergence(seen.facts)
	}
	return p, err
}

// act does the plan's writes that a later step rests on.
func (r *Reconciler) act(ctx context.Context, seen *observation, p *plan) (err error) {
	rotation := seen.rotation
	switch p.action {
	case propose, stage:
		var value []byte
		if value, err = r.propose(ctx, seen); err == nil && p.action == stage {
			err = r.stage(ctx, rotation, value)
		}
	case release:
		err = r.stage(ctx, rotation, seen.keptIn.Data[rotation.Spec.SecretKeyRef.Key])
	case publish:
		if err = r.publish(ctx, seen, p.from); err == nil {
			r.noteSwitch(p)
		}
	case render:
		if err = writeLive(ctx, r.Client, seen, nil); err == nil {
			ctrl.LoggerFrom(ctx).Info("Brought the keys that follow from others up to date", "secret", seen.live.Name)
		}
	case unstage:
		err = r.unstage(ctx, rotation)
	case wait:
	}
	if err == nil && p.startCheck {
		err = r.check(ctx, seen, p.status)
	}
	if err != nil {
		return err
	}
	return errors.Join(r.fill(ctx, seen, p.fills), r.rewrite(ctx, seen, p), r.refresh(ctx, rotation, p.refresh), r.tidy(ctx, seen, p))
}

// noteSwitch takes the time after a write, since a pod that started before then may have the old value.
func (r *Reconciler) noteSwitch(p *plan) {
	if p.status.SwitchedAt != nil {
		p.status.SwitchedAt = &metav1.Time{Time: r.Clock.Now().Truncate(time.Second)}
	}
}

// tidy removes the values and pods that nothing needs any more.
func (r *Reconciler) tidy(ctx context.Context, seen *observation, p *plan) (err error) {
	if p.discard {
		err = r.remove(ctx, seen.keptIn, "Removed the kept values")
	}
	if stored := seen.rotation.Status; seen.previous != nil && stored.Replaced == nil && !stored.Generating {
		err = errors.Join(err, r.remove(ctx, seen.previous, "Removed the previous value"))
	}
	for _, leftover := range seen.leftovers {
		err = errors.Join(err, r.remove(ctx, leftover, "Removed a part of a check"))
	}
	return err
}

// report stores the plan's status if it is new, and then tells of what happened.
func (r *Reconciler) report(ctx context.Context, rotation *v1alpha1.SecretRotation, p plan) error {
	if p.verdict.Set(&p.status.Conditions, rotation.Generation) && failed(p.verdict) {
		eventType, note := p.verdict.Event()
		p.announce(eventType, string(p.verdict.Reason), "%s", note)
	}
	if equality.Semantic.DeepEqual(rotation.Status, p.status) {
		return nil
	}
	rotation.Status = p.status
	if err := r.Client.Status().Update(ctx, rotation, fieldOwner); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, e := range p.events {
		r.Events.Eventf(rotation, nil, e.eventType, e.reason, "Rotate", "%s", e.note)
	}
	return nil
}

const (
	shortestRetry = time.Second
	longestRetry  = time.Minute
)

// lostRace reports whether someone else wrote first, which calls for another look and not for a failure.
func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

func failed(v condition.Verdict) bool {
	return v.State == condition.Retrying || v.State == condition.Stalled
}
