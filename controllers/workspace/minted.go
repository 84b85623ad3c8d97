package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

// minting is what SecretRotations want of a Workspace that has the resources of their slots.
type minting struct {
	// outputs are those that the slots name.
	outputs []v1alpha1.OutputName
	// stale is true if only a Run can bring some slot's outputs, and problem is why those that one has brought cannot be written.
	stale   bool
	problem error
	// renewals are those that are asked for and have not succeeded.
	renewals []v1alpha1.SlotRenewal
}

func (m minting) needsRun() bool { return m.stale || len(m.renewals) > 0 }

func (m minting) wants(renewal v1alpha1.SlotRenewal) bool {
	return slices.ContainsFunc(m.renewals, func(asked v1alpha1.SlotRenewal) bool { return sameRenewal(asked, renewal) })
}

func mints(ws *v1alpha1.Workspace, slot v1alpha1.Slot) bool {
	return slot.Resource != nil && slot.Resource.Workspace == ws.Name
}

// served reports whether a Workspace does what a SecretRotation's slots ask.
func served(rotation *v1alpha1.SecretRotation) bool {
	reason, _, _ := condition.Explanation(rotation.Status.Conditions)
	return reason != v1alpha1.ReasonRotationConflict && rotation.DeletionTimestamp.IsZero()
}

// mintedSlot is one of a Workspace's.
type mintedSlot struct {
	v1alpha1.Slot
	rotation *v1alpha1.SecretRotation
}

func (s mintedSlot) outputs() []v1alpha1.OutputName { return slices.Sorted(maps.Values(s.Outputs)) }

func (s mintedSlot) digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%s %q", s.rotation.UID, s.Outputs)))
}

// handover is what a Run has read of the outputs that it was asked for.
type handover struct {
	run   *v1alpha1.Run
	texts map[v1alpha1.OutputName]secret.Value
}

func (h *handover) covers(slot mintedSlot) bool {
	return h != nil && !slices.ContainsFunc(slot.outputs(), func(name v1alpha1.OutputName) bool { return !slices.Contains(h.run.Spec.MintedOutputs, name) })
}

// syncMinted moves the last Run's outputs into the Secrets of minted slots, and finds what is left for a Run to do.
func (r *reconciliation) syncMinted(ctx context.Context, active *v1alpha1.Run) (m minting, err error) {
	status := &r.ws.Status
	slots, err := r.mintedSlots(ctx, &m)
	if err != nil || len(slots)+len(status.Minted) == 0 {
		return m, err
	}
	applying := active != nil && active.Status.ApplyStarted
	var handed *handover
	if !applying {
		if handed, err = r.lastHandover(ctx); err != nil {
			return m, err
		}
	}
	var entries []v1alpha1.MintedSlot
	for _, slot := range slots {
		entry, err := r.syncSlot(ctx, slot, handed, &m)
		if err != nil {
			return m, err
		}
		if entry.Digest != "" {
			entries = append(entries, entry)
		}
	}
	status.Minted = entries
	noteMintedPending(r.ws, applying)
	// Until the stored status says that they are written, a stale one could still have a use for them.
	if stored := r.stored.Status; handed != nil && m.problem == nil && nextNumber(&stored) == nextNumber(status) && slices.Equal(stored.Minted, entries) {
		return m, r.dropMintedHandover(ctx, handed.run)
	}
	return m, nil
}

// mintedSlots lists the Workspace's slots, and adds their outputs and renewals to m.
func (r *reconciliation) mintedSlots(ctx context.Context, m *minting) (slots []mintedSlot, err error) {
	var list v1alpha1.SecretRotationList
	if err := r.Client.List(ctx, &list, client.InNamespace(r.ws.Namespace), client.MatchingFields{rotationIndex: reference(kindWorkspace, r.ws.Name)}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.SecretRotation) int { return cmp.Compare(a.Name, b.Name) })
	r.ws.Status.Renewals = slices.DeleteFunc(r.ws.Status.Renewals, func(p v1alpha1.RenewalProgress) bool {
		return !slices.ContainsFunc(list.Items, func(rotation v1alpha1.SecretRotation) bool { return rotation.UID == p.UID })
	})
	for i := range list.Items {
		rotation := &list.Items[i]
		for _, slot := range rotation.Spec.Slots {
			if mints(r.ws, slot) && served(rotation) {
				slots, m.outputs = append(slots, mintedSlot{slot, rotation}), slices.AppendSeq(m.outputs, maps.Values(slot.Outputs))
			}
		}
		if asked := renewalAsked(r.ws, rotation); asked != nil && !progressOfRenewal(&r.ws.Status, asked.RenewalRequest).Renewed {
			m.renewals = append(m.renewals, *asked)
		}
	}
	slices.Sort(m.outputs)
	m.outputs = slices.Compact(m.outputs)
	return slots, nil
}

// syncSlot writes a slot's keys if they have been handed over, and returns its entry. That has no digest until there is something to tell.
func (r *reconciliation) syncSlot(ctx context.Context, slot mintedSlot, handed *handover, m *minting) (v1alpha1.MintedSlot, error) {
	entry := v1alpha1.MintedSlot{Rotation: slot.rotation.Name, Slot: slot.Name}
	for _, was := range r.ws.Status.Minted {
		if was.Rotation == entry.Rotation && was.Slot == entry.Slot && (was.Digest == slot.digest() || was.Digest == unknownDigest) {
			entry = was
		}
	}
	if !handed.covers(slot) {
		written, err := r.hasSlot(ctx, slot)
		m.stale = m.stale || entry.Digest != slot.digest() || (entry.Problem == "" && !written)
		return entry, err
	}
	data, lacking := slotData(slot, handed.texts)
	entry.Digest, entry.Problem = slot.digest(), ""
	if err := r.writeSlot(ctx, slot, data); err != nil {
		m.problem, entry.Digest, entry.Problem = err, unknownDigest, condition.Cut(condition.Failed(err).Message, 1000)
	} else if len(lacking) > 0 {
		entry.Problem = fmt.Sprintf("output %s is missing, null, empty or too large: add it to the module, or correct the slot's outputs", strings.Join(lacking, ", "))
	}
	for _, renewal := range r.ws.Status.Renewals {
		if renewal.Renewed && renewal.Rotation == entry.Rotation && renewal.Slot == entry.Slot && entry.Problem == "" {
			entry.Token = renewal.Token
		}
	}
	return entry, nil
}

// slotData has all of a slot's keys or, if some outputs are lacking, none.
func slotData(slot mintedSlot, texts map[v1alpha1.OutputName]secret.Value) (data map[string][]byte, lacking []string) {
	for _, name := range slices.Compact(slot.outputs()) {
		if texts[name].Reveal() == "" {
			lacking = append(lacking, fmt.Sprintf("%q", name))
		}
	}
	if len(lacking) > 0 {
		return nil, lacking
	}
	data = map[string][]byte{}
	for key, name := range slot.Outputs {
		data[slot.MintedKey(key)] = []byte(texts[name].Reveal())
	}
	return data, nil
}

// noteMintedPending keeps outputsPending true until the slots too have what followed from the last apply.
func noteMintedPending(ws *v1alpha1.Workspace, applying bool) {
	status := &ws.Status
	switch {
	case applying || slices.ContainsFunc(status.Minted, func(e v1alpha1.MintedSlot) bool { return e.Digest == unknownDigest && e.Problem == "" }):
		status.OutputsPending = true
	case ws.Spec.WriteOutputsToSecret == nil:
		status.OutputsPending = false
	}
}

// lastHandover returns what the last Run handed over, or nil if it handed over nothing or that has been put away.
func (r *reconciliation) lastHandover(ctx context.Context) (*handover, error) {
	run, err := r.ownRun(ctx, r.Client, cmp.Or(r.ws.Status.LastRun, &v1alpha1.RunSummary{}).Name)
	if run == nil || len(run.Spec.MintedOutputs) == 0 {
		return nil, err
	}
	holder := &corev1.Secret{}
	err = r.Reader.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: names.MintedHandover(run.Name)}, holder)
	if err != nil || !metav1.IsControlledBy(holder, run) || len(holder.Data) == 0 {
		return nil, client.IgnoreNotFound(err)
	}
	var texts map[v1alpha1.OutputName]string
	// What cannot be read has no outputs, and the slots say so.
	_ = json.Unmarshal(holder.Data[contract.MintedKey], &texts)
	handed := &handover{run, map[v1alpha1.OutputName]secret.Value{}}
	for name, text := range texts {
		handed.texts[name] = secret.New(text)
	}
	return handed, nil
}

func (r *reconciliation) dropMintedHandover(ctx context.Context, run *v1alpha1.Run) error {
	return r.deleteLabelled(ctx, kindSecret, names.MintedHandover(run.Name), names.WorkspaceLabels(r.ws.Name), "removed a Run's minted outputs")
}

// mintedSecret reads a SecretRotation's Secret, or returns an empty one that is yet to be created.
func (r *reconciliation) mintedSecret(ctx context.Context, rotation *v1alpha1.SecretRotation) (*corev1.Secret, error) {
	mark := labels.Set{names.ManagedByLabel: names.ManagedBy, v1alpha1.SecretRotationLabel: names.Label(rotation.Name)}
	holder, key := &corev1.Secret{}, client.ObjectKey{Namespace: rotation.Namespace, Name: names.Minted(rotation.Name)}
	switch err := r.Reader.Get(ctx, key, holder); {
	case apierrors.IsNotFound(err):
		holder.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: mark, OwnerReferences: ownership.By(v1alpha1.GroupVersion, "SecretRotation", rotation)}
	case err != nil:
		return nil, err
	case !names.Labelled(holder, mark):
		return nil, failure.New(v1alpha1.ReasonNameTaken, "Secret %q was not made by Silken for SecretRotation %q, so it is left alone: delete it", key.Name, rotation.Name)
	}
	return holder, nil
}

// hasSlot reports whether the Secret has all of a slot's keys.
func (r *reconciliation) hasSlot(ctx context.Context, slot mintedSlot) (bool, error) {
	holder, err := r.mintedSecret(ctx, slot.rotation)
	if errors.As(err, new(*failure.Error)) {
		return false, nil
	}
	return err == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(slot.Outputs)), func(key string) bool { return len(holder.Data[slot.MintedKey(key)]) == 0 }), err
}

// writeSlot replaces all of a slot's keys in one update. Another Workspace may be writing the other slot's.
func (r *reconciliation) writeSlot(ctx context.Context, slot mintedSlot, data map[string][]byte) error {
	name := names.Minted(slot.rotation.Name)
	err := retry.OnError(retry.DefaultRetry, func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }, func() error {
		holder, err := r.mintedSecret(ctx, slot.rotation)
		if err != nil {
			return err
		}
		before := holder.DeepCopy()
		holder.Data = map[string][]byte{}
		maps.Copy(holder.Data, before.Data)
		maps.DeleteFunc(holder.Data, func(key string, _ []byte) bool { return strings.HasPrefix(key, slot.MintedKey("")) })
		switch maps.Copy(holder.Data, data); {
		case maps.EqualFunc(before.Data, holder.Data, bytes.Equal):
			return nil
		case holder.ResourceVersion == "":
			err = r.Client.Create(ctx, holder)
		default:
			err = r.Client.Patch(ctx, holder, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
		}
		return logIfDone(ctx, err, "wrote a minted slot", "slot", slot.Name, "object", reference(kindSecret, name))
	})
	if err != nil && !errors.As(err, new(*failure.Error)) {
		return failure.New(v1alpha1.ReasonOutputsRefused, "Secret %q cannot be written: %v", name, err)
	}
	return err
}
