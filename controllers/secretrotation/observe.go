package secretrotation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
	recipients             []recipient
}

// observation adds to the facts what acting on them takes.
type observation struct {
	facts
	// live is nil if the Secret does not exist.
	live   *corev1.Secret
	staged secret.Value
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
	if rotation.Spec.EphemeralResource != nil {
		seen.recipients, seen.missing = resourceRecipients(rotation, workspaces)
		return seen, nil
	}
	if err := r.observeSecrets(ctx, seen); err != nil {
		return nil, err
	}
	seen.recipients, err = r.keyRecipients(ctx, *rotation.Spec.SecretKeyRef, stagedKeys(append(siblings, rotation)), workspaces)
	return seen, err
}

func (r *Reconciler) observeSecrets(ctx context.Context, seen *observation) error {
	rotation, ref := seen.rotation, seen.rotation.Spec.SecretKeyRef
	key, err := r.fingerprintKey(ctx, rotation)
	if err != nil {
		return err
	}
	if seen.staged, err = r.readOwn(ctx, rotation, names.Staging(rotation.Name), ref.Key); err != nil {
		return err
	}
	if !seen.staged.Empty() {
		seen.stagedPrint = key.Fingerprint(ref.Key, seen.staged)
	}
	if seen.live, err = r.readSecret(ctx, rotation.Namespace, ref.Name); err != nil {
		return err
	}
	if seen.live == nil {
		seen.missing = failure.New(v1alpha1.ReasonSecretNotFound, "Secret %q does not exist: create it, or set generate", ref.Name)
		return nil
	}
	seen.immutable = ptr.Deref(seen.live.Immutable, false)
	if value := secret.New(string(seen.live.Data[ref.Key])); value.Empty() {
		seen.missing = failure.New(v1alpha1.ReasonKeyNotFound, "Secret %q has no value for key %q: add one, or set generate", ref.Name, ref.Key)
	} else {
		seen.livePrint = key.Fingerprint(ref.Key, value)
	}
	return nil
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
		if rotation.Spec.Generate != nil {
			staged = append(staged, v1alpha1.StagedKey{
				SecretKeyRef:  *rotation.Spec.SecretKeyRef,
				StagingSecret: v1alpha1.LocalReference{Name: names.Staging(rotation.Name)},
			})
		}
	}
	return staged
}

// rival names the sibling that a SecretRotation must give way to, if any.
// One that has itself given way claims nothing.
func rival(rotation *v1alpha1.SecretRotation, siblings []*v1alpha1.SecretRotation) string {
	holders := map[string]string{}
	holder := func(of *v1alpha1.SecretRotation) string {
		for _, claim := range claims(of) {
			if name, held := holders[claim]; held {
				return name
			}
		}
		return ""
	}
	for _, other := range slices.SortedFunc(slices.Values(siblings), bySeniority) {
		if bySeniority(other, rotation) < 0 && holder(other) == "" {
			for _, claim := range claims(other) {
				holders[claim] = other.Name
			}
		}
	}
	return holder(rotation)
}

// claims are what a SecretRotation takes charge of within its Secret or Workspace.
func claims(rotation *v1alpha1.SecretRotation) []string {
	switch spec := rotation.Spec; {
	case spec.EphemeralResource != nil:
		return []string{spec.EphemeralResource.Address}
	case spec.PreviousKey != "":
		return []string{spec.SecretKeyRef.Key, spec.PreviousKey}
	default:
		return []string{spec.SecretKeyRef.Key}
	}
}

// bySeniority orders by creation. That is known only to the second, within which one already at work comes first.
func bySeniority(a, b *v1alpha1.SecretRotation) int {
	rank := func(rotation *v1alpha1.SecretRotation) int {
		if reason := readyCondition(rotation).Reason; reason != "" && reason != string(v1alpha1.ReasonRotationConflict) {
			return 0
		}
		return 1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(rank(a), rank(b)), strings.Compare(a.Name, b.Name))
}
