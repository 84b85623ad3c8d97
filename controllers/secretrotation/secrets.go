package secretrotation

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// propose generates a value and keeps it, with those before it that a sink may still hold. That Secret has no owner,
// since it may come to hold the only password that works.
func (r *Reconciler) propose(ctx context.Context, seen *observation) (secret.Value, error) {
	rotation, key := seen.rotation, seen.rotation.Spec.SecretKeyRef.Key
	value, err := generate(*rotation.Spec.Generate)
	if err != nil {
		return value, err
	}
	// If a policy or the Secret's type refuses the value, find that out before any sink has it.
	if err := publishValue(ctx, client.NewDryRunClient(r.Client), rotation, seen.live, value); err != nil {
		return value, err
	}
	kept := &corev1.Secret{ObjectMeta: ownMeta(rotation, names.Kept(rotation.Name)), Data: map[string][]byte{}}
	if seen.keptIn != nil {
		kept = seen.keptIn.DeepCopy()
		kept.Data[fmt.Sprint("earlier-", len(kept.Data))] = kept.Data[key]
	}
	kept.Data[key] = []byte(value.Reveal())
	if err := save(ctx, r.Client, seen.keptIn, kept); err != nil {
		return value, fmt.Errorf("writing Secret %q: %w", kept.Name, err)
	}
	ctrl.LoggerFrom(ctx).Info("Generated a new value", "secret", kept.Name)
	return value, nil
}

// stage puts a value where the Workspaces that write it find it.
func (r *Reconciler) stage(ctx context.Context, rotation *v1alpha1.SecretRotation, value secret.Value) error {
	return r.createOwn(ctx, rotation, names.Staging(rotation.Name), rotation.Spec.SecretKeyRef.Key, value, "Staged a new value")
}

// save creates a Secret or, if it was seen, changes it unless someone else has since.
func save(ctx context.Context, to client.Writer, seen, next *corev1.Secret) error {
	if seen == nil {
		return to.Create(ctx, next, fieldOwner)
	}
	return to.Patch(ctx, next, client.MergeFromWithOptions(seen, client.MergeFromWithOptimisticLock{}), fieldOwner)
}

// publishValue writes the key into the live Secret as it was observed. A Secret made here has no owner,
// since it must outlive the SecretRotation.
func publishValue(ctx context.Context, to client.Writer, rotation *v1alpha1.SecretRotation, live *corev1.Secret, value secret.Value) (err error) {
	ref := rotation.Spec.SecretKeyRef
	next := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: rotation.Namespace, Name: ref.Name}}
	if live != nil {
		next = live.DeepCopy()
	}
	if next.Data == nil {
		next.Data = map[string][]byte{}
	}
	if old := next.Data[ref.Key]; len(old) > 0 && rotation.Spec.PreviousKey != "" {
		next.Data[rotation.Spec.PreviousKey] = old
	}
	next.Data[ref.Key] = []byte(value.Reveal())

	if err = save(ctx, to, live, next); err == nil || lostRace(err) {
		return err
	}
	return failure.New(v1alpha1.ReasonPublishFailed, "Secret %q cannot be given a new value: %v", ref.Name, err)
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
	stored, err := readOwn(ctx, r.Reader, rotation, name, names.FingerprintKeyField)
	if err != nil || !stored.Empty() {
		return secret.Key{Value: stored}, err
	}
	key := secret.NewKey()
	return key, r.createOwn(ctx, rotation, name, names.FingerprintKeyField, key.Value, "Made the fingerprint key")
}

// createOwn makes a Secret that goes with the SecretRotation, and then logs done.
func (r *Reconciler) createOwn(ctx context.Context, rotation *v1alpha1.SecretRotation, name, key string, value secret.Value, done string) error {
	owner := metav1.NewControllerRef(rotation, v1alpha1.GroupVersion.WithKind("SecretRotation"))
	// Blocking the owner's deletion would take a right to its finalizers.
	owner.BlockOwnerDeletion = nil
	own := &corev1.Secret{ObjectMeta: ownMeta(rotation, name), Immutable: new(true), Data: map[string][]byte{key: []byte(value.Reveal())}}
	own.OwnerReferences = []metav1.OwnerReference{*owner}
	if err := r.Client.Create(ctx, own, fieldOwner); err != nil {
		return fmt.Errorf("creating Secret %q: %w", name, err)
	}
	ctrl.LoggerFrom(ctx).Info(done, "secret", name)
	return nil
}

func ownMeta(rotation *v1alpha1.SecretRotation, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: rotation.Namespace, Name: name,
		Labels: map[string]string{names.ManagedByLabel: names.ManagedBy, v1alpha1.SecretRotationLabel: names.Label(rotation.Name)},
	}
}

// readOwn returns what createOwn stored, or an empty value if the Secret does not exist.
func readOwn(ctx context.Context, from client.Reader, rotation *v1alpha1.SecretRotation, name, key string) (secret.Value, error) {
	own, err := readSecret(ctx, from, rotation.Namespace, name)
	if own == nil {
		return secret.Value{}, err
	}
	if !metav1.IsControlledBy(own, rotation) || len(own.Data[key]) == 0 {
		return secret.Value{}, nameTaken(name)
	}
	return secret.New(string(own.Data[key])), nil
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
	seen map[string]*corev1.Secret
}

func (s *secretsOnce) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) (err error) {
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
	found.DeepCopyInto(into.(*corev1.Secret))
	return nil
}
