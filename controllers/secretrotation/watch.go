package secretrotation

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/turns"
)

// subjectIndex files SecretRotations and Workspaces under the objects that concern them, as kind/name.
// A Workspace and a SecretRotation that have to do with each other share an entry.
const subjectIndex = "secretrotation.subjects"

// SetupWithManager adds the controller and its indexes to a manager.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	if err := errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.SecretRotation{}, subjectIndex, rotationSubjects),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Workspace{}, subjectIndex, workspaceSubjects),
	); err != nil {
		return err
	}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, longestRetry)
	// There is no predicate on SecretRotations: the status that one step stores is what starts the next.
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.SecretRotation{}).
		Watches(&v1alpha1.SecretRotation{}, r.wake(rotationSubjects)).
		Watches(&v1alpha1.Workspace{}, r.wake(workspaceSubjects)).
		WatchesMetadata(&corev1.Secret{}, r.wake(secretSubjects)).
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.SecretRotation{}, turns.Unfinished(r.ifUnfinished))).
		WatchesMetadata(&corev1.Secret{}, turns.Unfinished(r.ifChanged)).
		Owns(&corev1.Pod{}).
		WithOptions(controller.Options{NewQueue: turns.NewQueue, RateLimiter: backoff, MaxConcurrentReconciles: 4}).
		Complete(r)
}

// wake queues the SecretRotations that share a subject with a changed object.
func (r *Reconciler) wake(subjects client.IndexerFunc) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		for _, rotation := range r.concerned(ctx, changed, subjects) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&rotation)})
		}
		return requests
	})
}

// concerned returns the SecretRotations that share a subject with an object. They are the cache's own, and must not be changed.
func (r *Reconciler) concerned(ctx context.Context, object client.Object, subjects client.IndexerFunc) (rotations []v1alpha1.SecretRotation) {
	for _, subject := range subjects(object) {
		list, namespace := v1alpha1.SecretRotationList{}, object.GetNamespace()
		if subject == copySubject(namespace, object.GetName()) {
			namespace = corev1.NamespaceAll
		}
		if err := r.Client.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{subjectIndex: subject}, client.UnsafeDisableDeepCopy); err != nil {
			log.FromContext(ctx).Error(err, "Listing SecretRotations", "subject", subject)
		}
		rotations = append(rotations, list.Items...)
	}
	return rotations
}

func secretSubject(name string) string    { return "Secret/" + name }
func workspaceSubject(name string) string { return "Workspace/" + name }

// copySubject is the only kind that is looked up in every namespace.
func copySubject(namespace, name string) string { return "Copy/" + namespace + "/" + name }

// subjects are the objects that hold what a SecretRotation rotates.
func subjects(rotation *v1alpha1.SecretRotation) []string {
	if resource := rotation.Spec.EphemeralResource; resource != nil {
		return []string{workspaceSubject(resource.Workspace)}
	}
	all := []string{secretSubject(rotation.Spec.SecretKeyRef.Name)}
	for _, slot := range rotation.Spec.Slots {
		if slot.Resource != nil {
			all = append(all, workspaceSubject(slot.Resource.Workspace))
		} else {
			all = append(all, secretSubject(slot.SecretKeyRef.Name))
		}
	}
	return slices.Compact(all)
}

func rotationSubjects(o client.Object) []string {
	rotation := o.(*v1alpha1.SecretRotation)
	all := subjects(rotation)
	for _, name := range []func(string) string{names.Staging, names.Kept, names.Minted, names.RotationKey} {
		all = append(all, secretSubject(name(rotation.Name)))
	}
	for _, target := range rotation.Spec.CopyTo {
		all = append(all, copySubject(target.Namespace, target.Name))
	}
	return all
}

func secretSubjects(o client.Object) []string {
	return []string{secretSubject(o.GetName()), copySubject(o.GetNamespace(), o.GetName())}
}

func workspaceSubjects(o client.Object) []string {
	all := []string{workspaceSubject(o.GetName())}
	secrets, _ := inputs.References(v1alpha1.Target{Configuration: o.(*v1alpha1.Workspace).Spec.Configuration})
	for _, name := range secrets {
		all = append(all, secretSubject(name))
	}
	return all
}
