package secretrotation

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/turns"
)

// longRecheck is how long the re-check of a large fleet may take. A rotation that falls due sooner needs its timer set first.
const longRecheck = 5 * time.Minute

// ifUnfinished puts a SecretRotation ahead of a start's re-check if it shows that it has work waiting.
func (r *Reconciler) ifUnfinished(_ context.Context, rotation *v1alpha1.SecretRotation) []reconcile.Request {
	status := &rotation.Status
	underWay := status.PendingVersion > 0 || status.Step != "" || len(status.PendingRestarts)+len(status.PendingCopies) > 0
	due := status.NextRotationTime != nil && status.NextRotationTime.Time.Before(r.Clock.Now().Add(longRecheck))
	if status.ObservedGeneration != rotation.Generation || underWay || due || hasRequest(rotation) {
		return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(rotation)}}
	}
	return nil
}

func hasRequest(rotation *v1alpha1.SecretRotation) bool {
	status := &rotation.Status
	for annotation, handled := range map[string]string{
		v1alpha1.RequestAnnotation: status.LastHandledRequest, v1alpha1.RollbackAnnotation: status.LastHandledRollback,
		v1alpha1.VerifyAnnotation: status.LastHandledVerify, v1alpha1.RewriteAnnotation: status.LastHandledRewrite,
	} {
		if token := rotation.Annotations[annotation]; token != "" && token != handled {
			return true
		}
	}
	return false
}

// ifChanged does the same for the SecretRotations of a Secret that is newer than they are.
func (r *Reconciler) ifChanged(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
	for _, rotation := range r.concerned(ctx, secret, secretSubjects) {
		if turns.WrittenAfter(secret, &rotation) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&rotation)})
		}
	}
	return requests
}
