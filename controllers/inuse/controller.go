// Package inuse keeps a finalizer on exactly the Secrets and ConfigMaps that Workspaces list in status.inUse,
// so that a destroy still has its inputs when they are deleted together with the Workspace.
package inuse

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/index"
	"github.com/silken-operator/silken/internal/operator/turns"
)

const (
	// inUseIndex finds Workspaces by the entries of status.inUse.
	inUseIndex = "inuse.objects"
	// patience is how long a deleted object waits for the deletion of a Workspace that uses it. A sync
	// deletes the two in any order, but someone who is replacing the object must not wait for ever.
	patience = time.Minute
	// releasedEvent is the reason of the warning that an object went while it was still in use.
	releasedEvent = "DeletedInUse"
)

// Reconciler adds and removes the in-use finalizer.
type Reconciler struct {
	// Client reads from the cache.
	Client client.Client
	Events events.EventRecorder
	Clock  clock.PassiveClock
}

// +kubebuilder:rbac:groups="",resources=secrets;configmaps,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=silken.dev,resources=workspaces,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// SetupWithManager registers the index, and a controller for each kind.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	err := index.Add(ctx, mgr.GetFieldIndexer(), &v1alpha1.Workspace{}, inUseIndex, func(ws *v1alpha1.Workspace) []string { return ws.Status.InUse })
	return errors.Join(err, keeper{r, "Secret"}.setUp(ctx, mgr), keeper{r, "ConfigMap"}.setUp(ctx, mgr))
}

// keeper reconciles the objects of one kind.
type keeper struct {
	*Reconciler
	kind string
}

func (k keeper) setUp(ctx context.Context, mgr ctrl.Manager) error {
	// Most Secrets have nothing to do with Silken, and cost one look in the index.
	relevant := predicate.NewPredicateFuncs(func(object client.Object) bool {
		if controllerutil.ContainsFinalizer(object, v1alpha1.InUseFinalizer) {
			return true
		}
		users, err := k.users(ctx, object)
		return err != nil || len(users) > 0
	})
	changed := predicate.TypedFuncs[*v1alpha1.Workspace]{UpdateFunc: func(e event.TypedUpdateEvent[*v1alpha1.Workspace]) bool {
		return deleting(e.ObjectOld) != deleting(e.ObjectNew) || !slices.Equal(e.ObjectOld.Status.InUse, e.ObjectNew.Status.InUse)
	}}
	return ctrl.NewControllerManagedBy(mgr).
		Named("inuse-"+strings.ToLower(k.kind)).
		For(k.metadata(), builder.OnlyMetadata, builder.WithPredicates(relevant)).
		// An update is mapped both as it was and as it is, which covers the entries that it drops.
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.Workspace{}, handler.TypedEnqueueRequestsFromMapFunc(k.listedBy), changed)).
		WithOptions(controller.Options{NewQueue: turns.NewQueue}).
		Complete(k)
}

func (k keeper) metadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.Version, Kind: k.kind}}
}

func (k keeper) listedBy(_ context.Context, ws *v1alpha1.Workspace) (requests []ctrl.Request) {
	for _, entry := range ws.Status.InUse {
		if name, ok := strings.CutPrefix(entry, k.kind+"/"); ok {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: ws.Namespace, Name: name}})
		}
	}
	return requests
}

// users returns the Workspaces that list an object. They are the cache's own, and must not be changed.
func (k keeper) users(ctx context.Context, object client.Object) ([]v1alpha1.Workspace, error) {
	var list v1alpha1.WorkspaceList
	err := k.Client.List(ctx, &list, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{inUseIndex: k.kind + "/" + object.GetName()}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// Reconcile gives one object the finalizer, or takes it away.
func (k keeper) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object := k.metadata()
	if err := k.Client.Get(ctx, req.NamespacedName, object); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	users, err := k.users(ctx, object)
	if err != nil {
		return ctrl.Result{}, err
	}
	hold, after := decide(object, users, k.Clock.Now())

	// A merge patch replaces the whole list, so without the lock it could undo a change to another finalizer.
	before, change, done := object.DeepCopy(), controllerutil.RemoveFinalizer, "Removed the in-use finalizer"
	if hold {
		change, done = controllerutil.AddFinalizer, "Added the in-use finalizer"
	}
	if !change(object, v1alpha1.InUseFinalizer) {
		return ctrl.Result{RequeueAfter: after}, nil
	}
	err = k.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The object has changed, and that change brings it back here.
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	ctrl.LoggerFrom(ctx).Info(done)
	if !hold {
		for i := range users {
			k.Events.Eventf(&users[i], before, corev1.EventTypeWarning, releasedEvent, "Release",
				"%s %q was deleted and this Workspace was not: create it again, since a destroy needs it", k.kind, req.Name)
		}
	}
	return ctrl.Result{}, nil
}

// decide says whether an object should have the finalizer, and after how long time alone changes that.
func decide(object client.Object, users []v1alpha1.Workspace, now time.Time) (hold bool, after time.Duration) {
	switch {
	case len(users) == 0:
		return false, 0
	case !deleting(object):
		return true, 0
	case !controllerutil.ContainsFinalizer(object, v1alpha1.InUseFinalizer):
		// The API server allows no new finalizer on an object that is being deleted.
		return false, 0
	case slices.ContainsFunc(users, func(ws v1alpha1.Workspace) bool { return deleting(&ws) }):
		return true, 0
	}
	left := max(0, object.GetDeletionTimestamp().Add(patience).Sub(now))
	return left > 0, left
}

func deleting(object client.Object) bool { return !object.GetDeletionTimestamp().IsZero() }
