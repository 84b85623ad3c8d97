package secretrotation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

// facts are all that a decision rests on. They hold no secret value.
type facts struct {
	rotation *v1alpha1.SecretRotation
	now      time.Time
	// rival names an earlier SecretRotation of the same thing. If there is one, nothing below is observed.
	rival string
	// missing says why there is nothing to adopt: no Secret, key, Workspace or source.
	missing error
	// livePrint and stagedPrint are fingerprints of the key's values, empty where there is none.
	livePrint, stagedPrint string
	immutable              bool
	// kept is true if there is a Secret of kept values, and keptOther if it has one that is not the live value.
	kept, keptOther bool
	recipients      []recipient
	// sourceVersion is the Workspace's version of an ephemeral resource.
	sourceVersion int64
	// othersPreparing is true if another SecretRotation's rehearsals keep one of the recipients from applying.
	othersPreparing bool
	// consumers are the workloads that are due a restart.
	consumers map[v1alpha1.Workload]consumer
}

// observation adds to the facts what acting on them takes.
type observation struct {
	facts
	// live and keptIn are nil if the Secret does not exist.
	live, keptIn *corev1.Secret
	staged       secret.Value
}

func (r *Reconciler) observe(ctx context.Context, rotation *v1alpha1.SecretRotation, list workspaceLister) (*observation, error) {
	siblings, err := r.siblings(ctx, rotation)
	if err != nil {
		return nil, err
	}
	seen := &observation{facts: facts{rotation: rotation, now: r.Clock.Now(), rival: rival(rotation, siblings)}}
	if seen.rival != "" {
		return seen, nil
	}
	workspaces, err := list(ctx, rotation)
	if err != nil {
		return nil, fmt.Errorf("listing Workspaces: %w", err)
	}
	if seen.consumers, err = r.observeConsumers(ctx, rotation); err != nil {
		return nil, err
	}
	if rotation.Spec.EphemeralResource != nil {
		seen.recipients, seen.sourceVersion, seen.missing = resourceRecipients(rotation, workspaces)
		return seen, nil
	}
	secrets := &secretsOnce{Reader: r.Reader, seen: map[string]*corev1.Secret{}}
	if err := r.observeSecrets(ctx, secrets, seen, siblings); err != nil {
		return nil, err
	}
	if seen.recipients, err = keyRecipients(ctx, secrets, seen.facts, siblings, workspaces); err != nil {
		return nil, err
	}
	seen.othersPreparing, err = r.othersPreparing(ctx, rotation)
	return seen, err
}

// observeSecrets reads the staged values before the live one. A value is published before its staging Secret goes,
// so in this order none is missed.
func (r *Reconciler) observeSecrets(ctx context.Context, secrets *secretsOnce, seen *observation, siblings []*v1alpha1.SecretRotation) error {
	rotation, ref := seen.rotation, seen.rotation.Spec.SecretKeyRef
	key, err := r.fingerprintKey(ctx, rotation)
	if err != nil {
		return err
	}
	for _, staged := range stagedKeys(siblings) {
		if _, err := readSecret(ctx, secrets, rotation.Namespace, staged.StagingSecret.Name); err != nil {
			return err
		}
	}
	if seen.staged, err = readOwn(ctx, secrets, rotation, names.Staging(rotation.Name), ref.Key); err != nil {
		return err
	}
	if !seen.staged.Empty() {
		seen.stagedPrint = key.Fingerprint(ref.Key, seen.staged)
	}
	if seen.keptIn, err = readKept(ctx, secrets, rotation); err != nil {
		return err
	}
	if seen.live, err = readSecret(ctx, secrets, rotation.Namespace, ref.Name); err != nil {
		return err
	}
	live := cmp.Or(seen.live, &corev1.Secret{})
	if seen.kept = seen.keptIn != nil; seen.kept {
		seen.keptOther = len(seen.keptIn.Data) != 1 || !bytes.Equal(seen.keptIn.Data[ref.Key], live.Data[ref.Key])
	}
	seen.immutable = ptr.Deref(live.Immutable, false)
	switch value := secret.New(string(live.Data[ref.Key])); {
	case seen.live == nil:
		seen.missing = failure.New(v1alpha1.ReasonSecretNotFound, "Secret %q does not exist: create it, or set generate", ref.Name)
	case value.Empty():
		seen.missing = failure.New(v1alpha1.ReasonKeyNotFound, "Secret %q has no value for key %q: add one, or set generate", ref.Name, ref.Key)
	default:
		seen.livePrint = key.Fingerprint(ref.Key, value)
	}
	return nil
}

// othersPreparing looks for a rehearsal of another SecretRotation that is still due, and that one of this one's Workspaces waits for.
func (r *Reconciler) othersPreparing(ctx context.Context, rotation *v1alpha1.SecretRotation) (bool, error) {
	if rotation.Status.Step != v1alpha1.StepPreparing {
		return false, nil
	}
	var list v1alpha1.SecretRotationList
	err := r.Reader.List(ctx, &list, client.InNamespace(rotation.Namespace))
	shared := func(theirs v1alpha1.WorkspaceDelivery) bool {
		return theirs.Rehearsal != "" && slices.ContainsFunc(rotation.Status.Workspaces, func(ours v1alpha1.WorkspaceDelivery) bool { return ours.Name == theirs.Name })
	}
	return slices.ContainsFunc(list.Items, func(other v1alpha1.SecretRotation) bool {
		return other.Name != rotation.Name && slices.ContainsFunc(other.Status.Workspaces, shared) &&
			slices.ContainsFunc(other.Status.Workspaces, func(w v1alpha1.WorkspaceDelivery) bool { return w.Rehearsal == v1alpha1.RehearsalDue })
	}), err
}

// siblings returns the other SecretRotations of the same Secret or Workspace.
func (r *Reconciler) siblings(ctx context.Context, rotation *v1alpha1.SecretRotation) ([]*v1alpha1.SecretRotation, error) {
	var list v1alpha1.SecretRotationList
	if err := r.Client.List(ctx, &list, client.InNamespace(rotation.Namespace), client.MatchingFields{subjectIndex: subject(rotation)}); err != nil {
		return nil, fmt.Errorf("listing SecretRotations: %w", err)
	}
	var siblings []*v1alpha1.SecretRotation
	for _, cached := range list.Items {
		if cached.Name == rotation.Name {
			continue
		}
		// Its status can decide which of the two gives way, and may have been written a moment ago.
		// An unreadable one keeps its claim.
		other := &v1alpha1.SecretRotation{}
		if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(&cached), other); apierrors.IsNotFound(err) {
			continue
		} else if err != nil && unreadable.Err(other) == nil {
			return nil, fmt.Errorf("reading SecretRotation %q: %w", cached.Name, err)
		}
		if other.DeletionTimestamp.IsZero() && subject(other) == subject(rotation) {
			siblings = append(siblings, other)
		}
	}
	return siblings, nil
}

// stagedKeys lists where Workspaces look for the next values of one Secret.
func stagedKeys(rotations []*v1alpha1.SecretRotation) (staged []v1alpha1.StagedKey) {
	for _, rotation := range rotations {
		holder := names.Staging(rotation.Name)
		if rotation.Status.Step == v1alpha1.StepPreparing {
			holder = names.Kept(rotation.Name)
		}
		if rotation.Spec.Generate != nil {
			staged = append(staged, v1alpha1.StagedKey{SecretKeyRef: *rotation.Spec.SecretKeyRef, StagingSecret: v1alpha1.LocalReference{Name: holder}})
		}
	}
	return staged
}
