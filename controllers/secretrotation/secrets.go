package secretrotation

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"math/big"
	"slices"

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

// stage generates a value and puts it where Workspaces find it.
func (r *Reconciler) stage(ctx context.Context, rotation *v1alpha1.SecretRotation, live *corev1.Secret) error {
	value, err := generate(*rotation.Spec.Generate)
	if err != nil {
		return err
	}
	// If a policy or the Secret's type refuses the value, find that out before any sink has it.
	if err := publishValue(ctx, client.NewDryRunClient(r.Client), rotation, live, value); err != nil {
		return err
	}
	return r.createOwn(ctx, rotation, names.Staging(rotation.Name), rotation.Spec.SecretKeyRef.Key, value, "Staged a new value")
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

	if live == nil {
		err = to.Create(ctx, next, fieldOwner)
	} else {
		err = to.Patch(ctx, next, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}), fieldOwner)
	}
	if err == nil || lostRace(err) {
		return err
	}
	return failure.New(v1alpha1.ReasonPublishFailed, "Secret %q cannot be given a new value: %v", ref.Name, err)
}

// unstage deletes the staging Secret, if there is one and it is this SecretRotation's.
func (r *Reconciler) unstage(ctx context.Context, rotation *v1alpha1.SecretRotation) error {
	staging, err := r.readSecret(ctx, rotation.Namespace, names.Staging(rotation.Name))
	if staging == nil || !metav1.IsControlledBy(staging, rotation) {
		return err
	}
	if err = r.Client.Delete(ctx, staging, client.Preconditions{UID: &staging.UID}); err == nil {
		ctrl.LoggerFrom(ctx).Info("Removed the staged value", "secret", staging.Name)
	}
	return client.IgnoreNotFound(err)
}

// fingerprintKey returns the SecretRotation's key, which is made on first use.
func (r *Reconciler) fingerprintKey(ctx context.Context, rotation *v1alpha1.SecretRotation) (secret.Key, error) {
	name := names.RotationKey(rotation.Name)
	stored, err := r.readOwn(ctx, rotation, name, names.FingerprintKeyField)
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
	err := r.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       rotation.Namespace,
			Name:            name,
			Labels:          map[string]string{names.ManagedByLabel: names.ManagedBy, v1alpha1.SecretRotationLabel: names.Label(rotation.Name)},
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Immutable: new(true),
		Data:      map[string][]byte{key: []byte(value.Reveal())},
	}, fieldOwner)
	if err != nil {
		return fmt.Errorf("creating Secret %q: %w", name, err)
	}
	ctrl.LoggerFrom(ctx).Info(done, "secret", name)
	return nil
}

// readOwn returns what createOwn stored, or an empty value if the Secret does not exist.
func (r *Reconciler) readOwn(ctx context.Context, rotation *v1alpha1.SecretRotation, name, key string) (secret.Value, error) {
	own, err := r.readSecret(ctx, rotation.Namespace, name)
	if own == nil {
		return secret.Value{}, err
	}
	if !metav1.IsControlledBy(own, rotation) || len(own.Data[key]) == 0 {
		return secret.Value{}, failure.New(v1alpha1.ReasonNameTaken,
			"Secret %q was not made for this SecretRotation: delete it, or give the SecretRotation another name", name)
	}
	return secret.New(string(own.Data[key])), nil
}

// readSecret returns nil if the Secret does not exist.
func (r *Reconciler) readSecret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	found := &corev1.Secret{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, found); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %q: %w", name, err)
	}
	return found, nil
}

const defaultAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// alphabet returns the distinct characters to draw from, so that repeating one does not make it likelier.
func alphabet(spec v1alpha1.Generate) ([]byte, error) {
	distinct := slices.Compact(slices.Sorted(slices.Values([]byte(cmp.Or(spec.Alphabet, defaultAlphabet)))))
	if len(distinct) < 2 {
		return nil, failure.Permanent(v1alpha1.ReasonValueInvalid, "generate.alphabet has one distinct character, so every value would be the same: add more")
	}
	return distinct, nil
}

func generate(spec v1alpha1.Generate) (secret.Value, error) {
	characters, err := alphabet(spec)
	if err != nil {
		return secret.Value{}, err
	}
	value := make([]byte, spec.Length)
	for i := range value {
		drawn, err := rand.Int(rand.Reader, big.NewInt(int64(len(characters))))
		if err != nil {
			return secret.Value{}, err
		}
		value[i] = characters[drawn.Int64()]
	}
	return secret.New(string(value)), nil
}
