package secretrotation

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

// ownSecrets is how many Secrets a SecretRotation can own: its key, and its staged, previous and minted values.
const ownSecrets = 4

// strayError is a Secret that was made for a SecretRotation of this name, and that this one does not own.
type strayError struct{ secret *corev1.Secret }

func (e *strayError) Error() string { return "Secret " + e.secret.Name + " has lost its owner" }

func checkOwner(rotation *v1alpha1.SecretRotation, found *corev1.Secret) error {
	switch {
	case metav1.IsControlledBy(found, rotation):
		return nil
	case !names.Labelled(found, ownMeta(rotation, found.Name).Labels):
		return nameTaken(found.Name)
	case !found.DeletionTimestamp.IsZero():
		return failure.New(v1alpha1.ReasonProgressing, "Waiting for Secret %q of an earlier SecretRotation of this name to go", found.Name)
	}
	return &strayError{found}
}

// reclaimAndObserve first adopts each Secret that has come back from a backup, and so has no owner.
// One that an earlier SecretRotation owns is about to be collected, and goes at once.
func (r *Reconciler) reclaimAndObserve(ctx context.Context, rotation *v1alpha1.SecretRotation) (*observation, error) {
	for left := ownSecrets; ; left-- {
		seen, err := r.observe(ctx, rotation, r.cachedWorkspaces)
		stray, found := errors.AsType[*strayError](err)
		switch {
		case !found || left == 0:
			return seen, err
		case metav1.GetControllerOf(stray.secret) != nil:
			err = r.remove(ctx, stray.secret, "Removed a Secret of an earlier SecretRotation")
		default:
			adopted := stray.secret.DeepCopy()
			adopted.OwnerReferences = append(adopted.OwnerReferences, ownedMeta(rotation, adopted.Name).OwnerReferences...)
			if err = save(ctx, r.Client, stray.secret, adopted); err == nil {
				ctrl.LoggerFrom(ctx).Info("Adopted a restored Secret", "secret", adopted.Name)
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// resumeRestored goes on with a rotation of which only the staged value is left. Its sinks may have that value already.
func (d *decision) resumeRestored() {
	if d.status.Version > 0 || d.status.Generating || d.stagedPrint == "" || d.spec.Generate == nil || len(d.slots) > 0 {
		return
	}
	if d.livePrint != "" {
		d.count(1, d.livePrint)
	}
	d.begin(v1alpha1.RotationRestored, "a backup has brought it back")
	d.status.Generating = true
}
