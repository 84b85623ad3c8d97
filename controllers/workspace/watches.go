package workspace

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlbuilder "sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/index"
	"github.com/silken-operator/silken/internal/operator/ownership"
	"github.com/silken-operator/silken/internal/operator/refs"
	"github.com/silken-operator/silken/internal/operator/turns"
)

const (
	// referenceIndex finds Workspaces by the objects that they name.
	referenceIndex = "workspace.references"
	// rotationIndex finds SecretRotations by their subjects, and by the bare names of their staging and minted Secrets.
	rotationIndex = "workspace.rotations"
	// runWorkspaceIndex finds Runs by their Workspace's name.
	runWorkspaceIndex = "workspace.runs"

	kindWorkspace      = "Workspace"
	kindDependency     = "Dependency"
	kindNamespace      = "Namespace"
	kindSecret         = "Secret"
	kindConfigMap      = "ConfigMap"
	kindServiceAccount = "ServiceAccount"
)

func reference(kind, name string) string { return kind + "/" + name }

func referencesTo(kind string, named ...string) (keys []string) {
	for _, name := range named {
		keys = append(keys, reference(kind, name))
	}
	return keys
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.Version, Kind: kind}}
}

// SetupWithManager registers the controller, its indexes and the git poller.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	// The queue is set before any reconciliation can subscribe to the poller.
	var queue workqueue.TypedRateLimitingInterface[ctrl.Request]
	poller := refs.NewPoller(r.Scratch, func(ws types.NamespacedName) { queue.Add(ctrl.Request{NamespacedName: workspaceOf(ws)}) })
	r.revisions = &revisions{poller: poller, asked: map[types.NamespacedName]question{}}

	indexer := mgr.GetFieldIndexer()
	if err := errors.Join(
		mgr.Add(manager.RunnableFunc(poller.Start)),
		index.Add(ctx, indexer, &v1alpha1.Workspace{}, referenceIndex, references),
		index.Add(ctx, indexer, &v1alpha1.SecretRotation{}, rotationIndex, rotationKeys),
		index.Add(ctx, indexer, &v1alpha1.Run{}, runWorkspaceIndex, func(run *v1alpha1.Run) []string { return []string{run.Spec.Workspace.Name} }),
	); err != nil {
		return err
	}

	builder := ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Workspace{}).
		WithOptions(controller.Options{NewQueue: turns.NewQueue, MaxConcurrentReconciles: 4}).
		WatchesRawSource(ctrlsource.Func(func(_ context.Context, q workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue = q
			return nil
		})).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.Run{}, handler.TypedEnqueueRequestsFromMapFunc(
			func(_ context.Context, run *v1alpha1.Run) []ctrl.Request {
				return []ctrl.Request{{NamespacedName: ownership.WorkspaceOf(run)}}
			}))).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.Workspace{}, handler.TypedEnqueueRequestsFromMapFunc(r.forNeighbours))).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.SecretRotation{}, handler.TypedEnqueueRequestsFromMapFunc(r.forRotation))).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.Workspace{}, turns.Unfinished(ifUnfinished))).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.SecretRotation{}, turns.Unfinished(r.ifRotating))).
		WatchesMetadata(metadataOf(kindSecret), turns.Unfinished(r.ifRotated))
	for _, kind := range []string{kindSecret, kindConfigMap, kindServiceAccount} {
		builder = builder.WatchesMetadata(metadataOf(kind), handler.EnqueueRequestsFromMapFunc(r.forObject(kind)))
	}
	builder = builder.Watches(&v1alpha1.PlanPolicy{}, handler.EnqueueRequestsFromMapFunc(r.forPolicy), ctrlbuilder.WithPredicates(predicate.GenerationChangedPredicate{}))
	if !r.Confined {
		builder = builder.Watches(&v1alpha1.ClusterPlanPolicy{}, handler.EnqueueRequestsFromMapFunc(r.forPolicy), ctrlbuilder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesMetadata(metadataOf(kindNamespace), handler.EnqueueRequestsFromMapFunc(r.forNamespace), ctrlbuilder.WithPredicates(predicate.LabelChangedPredicate{}))
	}
	return builder.Complete(r)
}

// references lists every object whose change may matter to a Workspace, itself included.
func references(ws *v1alpha1.Workspace) []string {
	secrets, configMaps := inputs.References(v1alpha1.Target{Configuration: ws.Spec.Configuration})
	secrets = append(secrets, names.FingerprintKey(ws.Name))
	if outputs := ws.Spec.WriteOutputsToSecret; outputs != nil {
		secrets = append(secrets, outputs.Name)
	}
	return slices.Concat(referencesTo(kindSecret, secrets...), referencesTo(kindConfigMap, configMaps...), referencesTo(kindDependency, dependencies(ws)...),
		[]string{reference(kindWorkspace, ws.Name), reference(kindServiceAccount, ws.Spec.ServiceAccountName)})
}

func rotationKeys(rotation *v1alpha1.SecretRotation) []string {
	return append(subjects(rotation), names.Staging(rotation.Name), names.Minted(rotation.Name))
}

// subjects are the Secret or Workspace that a SecretRotation rotates, and those of its slots.
func subjects(rotation *v1alpha1.SecretRotation) []string {
	if resource := rotation.Spec.EphemeralResource; resource != nil {
		return []string{reference(kindWorkspace, resource.Workspace)}
	}
	found := []string{reference(kindSecret, rotation.Spec.SecretKeyRef.Name)}
	for _, slot := range rotation.Spec.Slots {
		if slot.Resource != nil {
			found = append(found, reference(kindWorkspace, slot.Resource.Workspace))
		} else if slot.SecretKeyRef != nil {
			found = append(found, reference(kindSecret, slot.SecretKeyRef.Name))
		}
	}
	return slices.Compact(found)
}

// forNeighbours wakes a Workspace's dependants, which wait for it, and its dependencies, whose destroy may.
func (r *Reconciler) forNeighbours(ctx context.Context, ws *v1alpha1.Workspace) []ctrl.Request {
	requests := r.naming(ctx, ws.Namespace, reference(kindDependency, ws.Name))
	for _, name := range dependencies(ws) {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: ws.Namespace, Name: name}})
	}
	return requests
}

func (r *Reconciler) forRotation(ctx context.Context, rotation *v1alpha1.SecretRotation) (requests []ctrl.Request) {
	for _, subject := range subjects(rotation) {
		requests = append(requests, r.naming(ctx, rotation.Namespace, subject)...)
	}
	return requests
}

func (r *Reconciler) forObject(kind string) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []ctrl.Request {
		requests := r.naming(ctx, object.GetNamespace(), reference(kind, object.GetName()))
		if object.GetLabels()[v1alpha1.SecretRotationLabel] == "" {
			return requests
		}
		var rotations v1alpha1.SecretRotationList
		if err := r.Client.List(ctx, &rotations, client.InNamespace(object.GetNamespace()), client.MatchingFields{rotationIndex: object.GetName()}); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "finding the SecretRotation of a Secret")
		}
		for i := range rotations.Items {
			requests = append(requests, r.forRotation(ctx, &rotations.Items[i])...)
		}
		return requests
	}
}

// forPolicy wakes every Workspace that the policy may select, or may have selected.
func (r *Reconciler) forPolicy(ctx context.Context, policy client.Object) []ctrl.Request {
	return r.listed(ctx, client.InNamespace(policy.GetNamespace()))
}

func (r *Reconciler) forNamespace(ctx context.Context, namespace client.Object) []ctrl.Request {
	return r.listed(ctx, client.InNamespace(namespace.GetName()))
}

func (r *Reconciler) naming(ctx context.Context, namespace, object string) []ctrl.Request {
	return r.listed(ctx, client.InNamespace(namespace), client.MatchingFields{referenceIndex: object})
}

func (r *Reconciler) listed(ctx context.Context, which ...client.ListOption) []ctrl.Request {
	var list v1alpha1.WorkspaceList
	if err := r.Client.List(ctx, &list, append(which, client.UnsafeDisableDeepCopy)...); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "finding the Workspaces that an object concerns")
	}
	requests := make([]ctrl.Request, len(list.Items))
	for i := range list.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return requests
}
