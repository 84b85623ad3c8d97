package secretrotation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/redact"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/operator/ownership"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// save creates a Secret or, if it was seen, changes it unless someone else has since.
func save(ctx context.Context, to client.Writer, seen, next *corev1.Secret) error {
	if seen == nil {
		return withoutValues(to.Create(ctx, next, fieldOwner), next)
	}
	return withoutValues(to.Patch(ctx, next, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}), fieldOwner), next, seen)
}

// withoutValues is for an error from writing a Secret, since an admission webhook may quote what it refuses.
func withoutValues(err error, written ...*corev1.Secret) error {
	if err == nil || lostRace(err) {
		return err
	}
	redactor := redact.New()
	for _, holder := range written {
		redactor.Add(slices.Collect(maps.Values(secret.Map(holder.Data)))...)
	}
	cause, named := failure.As(refusal.Name(err, fmt.Sprintf("Secret %q", written[0].Name)))
	if cause.Message = redactor.String(cause.Message); named {
		return cause
	}
	return errors.New(cause.Message)
}

// unstage deletes the staging Secret, if there is one and it is this SecretRotation's.
func (r *Reconciler) unstage(ctx context.Context, rotation *v1alpha1.SecretRotation) error {
	staging, err := readSecret(ctx, r.Reader, rotation.Namespace, names.Staging(rotation.Name))
	if staging == nil || !metav1.IsControlledBy(staging, rotation) {
		return err
	}
	return r.remove(ctx, staging, "Removed the staged value")
}

func (r *Reconciler) remove(ctx context.Context, object client.Object, done string) error {
	err := r.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	if err == nil {
		ctrl.LoggerFrom(ctx).Info(done, "object", object.GetName())
	}
	return client.IgnoreNotFound(err)
}

// fingerprintKey returns the SecretRotation's key, which is made on first use.
func (r *Reconciler) fingerprintKey(ctx context.Context, rotation *v1alpha1.SecretRotation) (secret.Key, error) {
	name := names.RotationKey(rotation.Name)
	stored, err := readOwn(ctx, r.Recent.Reading(r.Reader, r.Client), rotation, name, names.FingerprintKeyField)
	if err != nil {
		return secret.Key{}, err
	}
	if stored != nil {
		return secret.Key{Value: secret.New(string(stored.Data[names.FingerprintKeyField]))}, nil
	}
	key := secret.NewKey()
	return key, r.createOwn(ctx, rotation, name, map[string][]byte{names.FingerprintKeyField: []byte(key.Reveal())}, "Made the fingerprint key")
}

// createOwn makes a Secret that goes with the SecretRotation, and then logs done.
func (r *Reconciler) createOwn(ctx context.Context, rotation *v1alpha1.SecretRotation, name string, data map[string][]byte, done string) error {
	own := &corev1.Secret{ObjectMeta: ownedMeta(rotation, name), Immutable: new(true), Data: data}
	if err := save(ctx, r.Client, nil, own); err != nil {
		return fmt.Errorf("creating Secret %q: %w", name, err)
	}
	ctrl.LoggerFrom(ctx).Info(done, "secret", name)
	return nil
}

// ownedMeta is the metadata of an object that is deleted with the SecretRotation.
func ownedMeta(rotation *v1alpha1.SecretRotation, name string) metav1.ObjectMeta {
	meta := ownMeta(rotation, name)
	meta.OwnerReferences = ownership.By(v1alpha1.GroupVersion, "SecretRotation", rotation)
	return meta
}

func ownMeta(rotation *v1alpha1.SecretRotation, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: rotation.Namespace, Name: name,
		Labels: map[string]string{names.ManagedByLabel: names.ManagedBy, v1alpha1.SecretRotationLabel: names.Label(rotation.Name)},
	}
}

// readOwn returns a Secret that goes with the SecretRotation and has a value under key, or nil if it does not exist.
func readOwn(ctx context.Context, from client.Reader, rotation *v1alpha1.SecretRotation, name, key string) (*corev1.Secret, error) {
	own, err := readSecret(ctx, from, rotation.Namespace, name)
	switch {
	case own == nil:
		return nil, err
	case len(own.Data[key]) == 0:
		return nil, nameTaken(name)
	}
	return own, checkOwner(rotation, own)
}

// readKept returns the Secret of kept values, which an earlier SecretRotation of this name may have left, or nil.
func readKept(ctx context.Context, from client.Reader, rotation *v1alpha1.SecretRotation) (*corev1.Secret, error) {
	want := ownMeta(rotation, names.Kept(rotation.Name))
	kept, err := readSecret(ctx, from, want.Namespace, want.Name)
	if kept != nil && (!names.Labelled(kept, want.Labels) || len(kept.Data[rotation.Spec.SecretKeyRef.Key]) == 0) {
		return nil, nameTaken(want.Name)
	}
	return kept, err
}

func nameTaken(name string) error {
	return failure.New(v1alpha1.ReasonNameTaken, "Secret %q was not made for this SecretRotation: delete it, or give the SecretRotation another name", name)
}

// readSecret returns nil if the Secret does not exist.
func readSecret(ctx context.Context, from client.Reader, namespace, name string) (*corev1.Secret, error) {
	found := &corev1.Secret{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, found); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", name, err)
	}
	return found, nil
}

// secretsOnce reads each Secret of one namespace once, so that all of an observation is of the same values.
type secretsOnce struct {
	client.Reader
	mu   sync.Mutex
	seen map[string]*corev1.Secret
}

func (s *secretsOnce) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) (err error) {
	holder, isSecret := into.(*corev1.Secret)
	if !isSecret {
		return s.Reader.Get(ctx, key, into)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	found, known := s.seen[key.Name]
	if !known {
		if found, err = readSecret(ctx, s.Reader, key.Namespace, key.Name); err != nil {
			return errors.Unwrap(err)
		}
		s.seen[key.Name] = found
	}
	if found == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	found.DeepCopyInto(holder)
	return nil
}
