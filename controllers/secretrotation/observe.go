package secretrotation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// facts are all that a decision rests on. They hold no secret value.
type facts struct {
	rotation *v1alpha1.SecretRotation
	now      time.Time
	// signed is true if the API server refuses false signatures on requests.
	signed bool
	// rival names an earlier SecretRotation of the same thing. If there is one, nothing below is observed.
	rival string
	// missing says why there is nothing to adopt: no Secret, key, Workspace or source.
	missing error
	// livePrint and stagedPrint are fingerprints of the key's values, empty where there is none.
	livePrint, stagedPrint string
	immutable              bool
	// refusal says why no new value could be made, checked or published.
	refusal error
	// unrendered is true if a key that follows from others is out of date, and hasPrevious if the value before the live one is kept.
	unrendered, hasPrevious bool
	// rewritten is the last token by which the live value was delivered again.
	rewritten string
	slots     []slot
	// kept is true if there is a Secret of kept values, and keptOther if it has one that is not the live value.
	kept, keptOther bool
	recipients      []recipient
	// sourceVersion is the Workspace's version of an ephemeral resource.
	sourceVersion int64
	// othersPreparing is true if another SecretRotation's rehearsals keep one of the recipients from applying.
	othersPreparing bool
	// otherDelivering names a SecretRotation that a rehearsal would stop half-way.
	otherDelivering string

	checkPod       checkPod
	checkLeftovers bool

	// listed are the workloads of restart and restartSelector, and consumers what is known of them.
	listed    []v1alpha1.Workload
	consumers map[v1alpha1.Workload]consumer
	copies    []copied
	// following is true if consumers and pods have been looked at. oldPods and oldWorkspaces may have the value before the live one.
	following     bool
	oldPods       []oldPod
	oldWorkspaces []string
}

// observation adds to the facts what acting on them takes.
type observation struct {
	facts
	secrets *secretsOnce
	// workspaces are those that the facts rest on.
	workspaces []v1alpha1.Workspace
	// live, keptIn and previous are nil if the Secret does not exist.
	live, keptIn, previous *corev1.Secret
	// credentials are the keys that each slot, or the staged value, would put in the live Secret.
	credentials map[string]map[string][]byte
	// targets are the Secrets of the copies.
	targets   map[string]*corev1.Secret
	template  corev1.PodTemplate
	leftovers []client.Object
}

func (r *Reconciler) observe(ctx context.Context, rotation *v1alpha1.SecretRotation, list workspaceLister) (*observation, error) {
	siblings, err := r.siblings(ctx, rotation)
	if err != nil {
		return nil, err
	}
	seen := &observation{
		facts:   facts{rotation: rotation, now: r.Clock.Now(), signed: r.Signed, rival: rival(rotation, siblings)},
		secrets: &secretsOnce{Reader: r.Recent.Reading(r.Reader, r.Client), seen: map[string]*corev1.Secret{}}, credentials: map[string]map[string][]byte{}, targets: map[string]*corev1.Secret{},
	}
	if seen.rival != "" {
		return seen, nil
	}
	workspaces, err := list(ctx, rotation)
	if err != nil {
		return nil, fmt.Errorf("listing Workspaces: %w", err)
	}
	if seen.workspaces = workspaces; rotation.Spec.EphemeralResource != nil {
		seen.recipients, seen.sourceVersion, seen.missing = resourceRecipients(rotation, workspaces)
	} else if err := r.observeKey(ctx, seen, siblings, workspaces); err != nil {
		return nil, err
	}
	return seen, r.observeConsumers(ctx, seen, workspaces)
}

func (r *Reconciler) observeKey(ctx context.Context, seen *observation, siblings []*v1alpha1.SecretRotation, workspaces []v1alpha1.Workspace) error {
	key, err := r.fingerprintKey(ctx, seen.rotation)
	if err != nil {
		return err
	}
	if err := observeSecrets(ctx, seen.secrets, seen, key, siblings); err != nil {
		return err
	}
	if err := observeSlots(ctx, seen.secrets, seen, key, workspaces); err != nil {
		return err
	}
	judgeLive(seen)
	if seen.minted() {
		seen.recipients = mintingRecipients(seen.facts, workspaces)
	} else if seen.recipients, err = keyRecipients(ctx, seen.secrets, seen.facts, siblings, workspaces); err != nil {
		return err
	}
	seen.refusal = cmp.Or(seen.refusal, refuseTypo(seen, siblings))
	if err := r.observeOthers(ctx, &seen.facts); err != nil {
		return err
	}
	return r.observeCheck(ctx, seen)
}

// observeSecrets reads the staged values before the live one. A value is published before its staging Secret goes,
// so in this order none is missed.
func observeSecrets(ctx context.Context, secrets *secretsOnce, seen *observation, key secret.Key, siblings []*v1alpha1.SecretRotation) error {
	rotation, ref := seen.rotation, seen.rotation.Spec.SecretKeyRef
	for _, staged := range stagedKeys(siblings) {
		if _, err := readSecret(ctx, secrets, rotation.Namespace, staged.StagingSecret.Name); err != nil {
			return err
		}
	}
	staging, err := readOwn(ctx, secrets, rotation, names.Staging(rotation.Name), ref.Key)
	if err != nil {
		return err
	}
	if staging != nil {
		seen.credentials[noSlot], seen.stagedPrint = staging.Data, key.Fingerprint(ref.Key, secret.New(string(staging.Data[ref.Key])))
	}
	if rotation.Spec.RollbackAfter != nil || rotation.Status.Replaced != nil || rotation.Status.Step != "" {
		if seen.previous, err = readOwn(ctx, secrets, rotation, names.Previous(rotation.Name), ref.Key); err != nil {
			return err
		}
	}
	if seen.keptIn, err = readKept(ctx, secrets, rotation); err != nil {
		return err
	}
	if seen.live, err = readSecret(ctx, secrets, rotation.Namespace, ref.Name); err != nil {
		return err
	}
	live := cmp.Or(seen.live, &corev1.Secret{})
	if seen.kept, seen.hasPrevious = seen.keptIn != nil, seen.previous != nil; seen.kept {
		seen.keptOther = !maps.EqualFunc(seen.keptIn.Data, valueKeys(rotation.Spec.Generate, *ref, live.Data[ref.Key]), bytes.Equal)
	}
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

// judgeLive finds what is wrong with the live Secret, or would be with the next value.
func judgeLive(seen *observation) {
	rotation, live := seen.rotation, cmp.Or(seen.live, &corev1.Secret{})
	seen.immutable = ptr.Deref(live.Immutable, false)
	if seen.refusal = cannotCompose(rotation.Spec, seen.live); seen.immutable && (rotation.Spec.Generate != nil || len(seen.slots) > 0) {
		seen.refusal = failure.Permanent(v1alpha1.ReasonPublishFailed, "Secret %q is immutable: replace it with one that is not", live.Name)
	}
	if seen.livePrint == "" || seen.refusal != nil {
		return
	}
	// A template may need a key that only the first switch brings.
	next, err := compose(rotation, seen.live, nil)
	seen.unrendered = err == nil && !maps.EqualFunc(next.Data, live.Data, bytes.Equal)
	ref := slotRef(rotation, rotation.Status.ActiveSlot)
	seen.rewritten = cmp.Or(seen.secrets.seen[ref.Name], live).Annotations[names.Rewrite(ref.Key)]
}

// observeOthers looks for SecretRotations that are at work in one of this one's Workspaces, since a rehearsal stops all of a Workspace's writes.
func (r *Reconciler) observeOthers(ctx context.Context, f *facts) error {
	rotation := f.rotation
	if !rotation.Status.Generating || f.stagedPrint != "" || len(f.slots) > 0 || len(f.writers()) < 2 {
		return nil
	}
	var list v1alpha1.SecretRotationList
	err := r.Reader.List(ctx, &list, client.InNamespace(rotation.Namespace))
	for _, other := range list.Items {
		due := slices.ContainsFunc(other.Status.Workspaces, func(w v1alpha1.WorkspaceDelivery) bool { return w.Rehearsal == v1alpha1.RehearsalDue })
		for _, theirs := range other.Status.Workspaces {
			if other.Name == rotation.Name || !slices.ContainsFunc(f.writers(), func(ours recipient) bool { return ours.name == theirs.Name }) {
				continue
			}
			f.othersPreparing = f.othersPreparing || (due && theirs.Rehearsal != "")
			if other.Status.Step == v1alpha1.StepDelivering && !theirs.Delivered && len(other.Status.Workspaces) > 1 {
				f.otherDelivering = other.Name
			}
		}
	}
	return err
}
