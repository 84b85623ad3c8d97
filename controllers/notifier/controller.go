// Package notifier tells each Notifier's endpoint what holds now and has not been told. It keeps no queue:
// what was told is in the Notifier's status, so a restart repeats nothing and a dead endpoint piles nothing up.
package notifier

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/operator/backoff"
)

const (
	// gathering lets the changes of one moment share a pass.
	gathering = time.Second
	// burst is how many messages one pass sends. Slack takes about one a second.
	burst = 5
)

// +kubebuilder:rbac:groups=silken.dev,resources=notifiers,verbs=get;list;watch
// +kubebuilder:rbac:groups=silken.dev,resources=notifiers/status,verbs=patch

// Reconciler reconciles Notifiers.
type Reconciler struct {
	// Client reads from the cache, and Reader from the API server.
	Client client.Client
	Reader client.Reader
	Clock  clock.PassiveClock
	// Shard selects the Notifiers that are this operator's.
	Shard labels.Selector
}

// SetupWithManager registers the controller.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]
	wake := func(ctx context.Context, changed client.Object, q queue) {
		var list v1alpha1.NotifierList
		if err := r.Client.List(ctx, &list, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "finding the Notifiers of a namespace")
		}
		for i := range list.Items {
			q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])}, gathering)
		}
	}
	changes := handler.Funcs{
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { wake(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { wake(ctx, e.Object, q) },
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Notifier{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		Watches(&v1alpha1.Workspace{}, changes).Watches(&v1alpha1.SecretRotation{}, changes).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
		Complete(r)
}

// Reconcile sends what is due.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// A cached copy could lack what has just been told.
	n := &v1alpha1.Notifier{}
	if err := r.Reader.Get(ctx, req.NamespacedName, n); err != nil || !r.Shard.Matches(labels.Set(n.Labels)) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before, status := n.DeepCopy(), &n.Status
	if status.RetryAt != nil && status.ObservedGeneration == n.Generation {
		if left := -r.Clock.Since(status.RetryAt.Time); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
	}
	after, err := r.tell(ctx, n)
	verdict := condition.Ready.Because(v1alpha1.ReasonSucceeded, "no message has failed")
	switch cause, named := errors.AsType[*failure.Error](err); {
	case named:
		status.Failures++
		after = max(after, backoff.After(status.Failures))
		verdict, status.RetryAt = condition.Failed(cause), &metav1.Time{Time: r.Clock.Now().Add(after)}
	case err != nil:
		return ctrl.Result{}, err
	case status.Failures > 0 && unproven(before, n):
		return ctrl.Result{}, r.store(ctx, before, n)
	default:
		status.Failures, status.RetryAt = 0, nil
	}
	status.ObservedGeneration = n.Generation
	verdict.Set(&status.Conditions, n.Generation)
	return ctrl.Result{RequeueAfter: after}, r.store(ctx, before, n)
}

// unproven reports whether the endpoint's last answer was a failure, and nothing has been sent to it since.
func unproven(before, n *v1alpha1.Notifier) bool {
	reason, _, _ := condition.Explanation(n.Status.Conditions)
	return reason == v1alpha1.ReasonNotificationFailed && n.Status.ObservedGeneration == n.Generation && before.Status.LastSentAt.Equal(n.Status.LastSentAt)
}

func (r *Reconciler) store(ctx context.Context, before, n *v1alpha1.Notifier) error {
	if equality.Semantic.DeepEqual(before.Status, n.Status) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Status().Patch(ctx, n, client.MergeFrom(before)))
}

// tell sends a burst of what is due, notes that in the status, and returns how long to wait before it sends more.
func (r *Reconciler) tell(ctx context.Context, n *v1alpha1.Notifier) (time.Duration, error) {
	selector, err := metav1.LabelSelectorAsSelector(&n.Spec.Selector)
	if err != nil {
		return 0, failure.Permanent(v1alpha1.ReasonNotifierInvalid, "selector: %v", err)
	}
	var (
		workspaces v1alpha1.WorkspaceList
		rotations  v1alpha1.SecretRotationList
	)
	selected := []client.ListOption{client.InNamespace(n.Namespace), client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy}
	if err := errors.Join(r.Client.List(ctx, &workspaces, selected...), r.Client.List(ctx, &rotations, selected...)); err != nil {
		return 0, err
	}
	due, told := survey(n, workspaces.Items, rotations.Items, r.Clock.Now())
	n.Status.Told = told
	if len(due) == 0 && n.Status.Failures == 0 && n.Status.ObservedGeneration == n.Generation {
		return 0, nil
	}
	to, err := r.endpoint(ctx, n)
	if err != nil {
		return 0, err
	}
	for _, message := range due[:min(len(due), burst)] {
		answer := to.post(ctx, message, r.Clock.Now())
		if answer.settled {
			n.Status.Told = note(n.Status.Told, message)
		}
		if answer.err != nil {
			return answer.retryAfter, answer.err
		}
		n.Status.LastSentAt = &metav1.Time{Time: r.Clock.Now()}
		ctrl.LoggerFrom(ctx).Info("sent a notification", "about", message.ID())
	}
	if len(due) > burst {
		return burst * time.Second, nil
	}
	return 0, nil
}
