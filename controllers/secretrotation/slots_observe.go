package secretrotation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// observeSlots reads each slot as the keys that it would put in the live Secret. The Workspaces must have been
// read before, so that what one says it has minted is here.
func observeSlots(ctx context.Context, secrets *secretsOnce, seen *observation, key secret.Key, workspaces []v1alpha1.Workspace) error {
	rotation, live := seen.rotation, cmp.Or(seen.live, &corev1.Secret{})
	for _, spec := range rotation.Spec.Slots {
		found, keys := slot{name: spec.Name, hasLiveData: true}, map[string][]byte{}
		for name, text := range spec.Data {
			keys[name] = []byte(text)
		}
		if err := readSlot(ctx, secrets, rotation, spec, keys); err != nil {
			return err
		}
		for name, value := range keys {
			if name != rotation.Spec.SecretKeyRef.Key && !bytes.Equal(live.Data[name], value) {
				found.hasLiveData, found.foreign = false, found.foreign || len(live.Data[name]) > 0
			}
		}
		if value := keys[rotation.Spec.SecretKeyRef.Key]; len(value) > 0 {
			found.print = key.Fingerprint(rotation.Spec.SecretKeyRef.Key, secret.New(string(value)))
		}
		if spec.Resource == nil {
			found.obstacle = unwritten(rotation.Spec, spec, workspaces)
		} else if found.mintedFor = minting(rotation, spec, workspaces).Token; found.print == "" && rotation.Status.ActiveSlot == "" {
			found.obstacle = fmt.Sprintf("Workspace %q has not given the outputs of slot %s, which may be in use", spec.Resource.Workspace, spec.Name)
		}
		seen.slots, seen.credentials[spec.Name] = append(seen.slots, found), keys
	}
	return nil
}

func readSlot(ctx context.Context, secrets client.Reader, rotation *v1alpha1.SecretRotation, spec v1alpha1.Slot, into map[string][]byte) error {
	if ref := spec.SecretKeyRef; ref != nil {
		holder, err := readSecret(ctx, secrets, rotation.Namespace, ref.Name)
		into[rotation.Spec.SecretKeyRef.Key] = cmp.Or(holder, &corev1.Secret{}).Data[ref.Key]
		return err
	}
	holder, err := readSecret(ctx, secrets, rotation.Namespace, names.Minted(rotation.Name))
	if holder == nil {
		return err
	}
	if err := checkOwner(rotation, holder); err != nil {
		return err
	}
	for key := range spec.Outputs {
		into[key] = holder.Data[spec.MintedKey(key)]
	}
	return nil
}

// unwritten says why a new value in a generated slot would reach no sink, or the other slot's too.
func unwritten(rotation v1alpha1.SecretRotationSpec, spec v1alpha1.Slot, workspaces []v1alpha1.Workspace) string {
	written := false
	for i := range workspaces {
		ws := &workspaces[i]
		written = written || inputs.Writes(ws, rotation.Generate.Keys(*spec.SecretKeyRef)...)
		second := inputs.Readers(ws.Spec.Configuration, *rotation.Slots[1].SecretKeyRef)
		for _, source := range inputs.Readers(ws.Spec.Configuration, *rotation.Slots[0].SecretKeyRef) {
			if slices.Contains(second, source) {
				return fmt.Sprintf("Workspace %q reads both slots through %s, so it would write the one in use too: give each an ephemeralVars entry", ws.Name, source)
			}
		}
	}
	if written {
		return ""
	}
	return fmt.Sprintf("No Workspace sends slot %s to a sink: add an ephemeralVars entry for key %q of Secret %q", spec.Name, spec.SecretKeyRef.Key, spec.SecretKeyRef.Name)
}

// minting returns what a slot's Workspace says of it, which may be nothing.
func minting(rotation *v1alpha1.SecretRotation, spec v1alpha1.Slot, workspaces []v1alpha1.Workspace) v1alpha1.MintedSlot {
	for _, ws := range workspaces {
		for _, entry := range ws.Status.Minted {
			if ws.Name == spec.Resource.Workspace && entry.Rotation == rotation.Name && entry.Slot == spec.Name {
				return entry
			}
		}
	}
	return v1alpha1.MintedSlot{}
}

// mintingRecipients are the Workspaces of minted slots. One has delivered once its outputs are those of the resources that it has now.
func mintingRecipients(f facts, workspaces []v1alpha1.Workspace) []recipient {
	byName, renewal := map[string]recipient{}, cmp.Or(f.rotation.Status.Renewal, &v1alpha1.Renewal{})
	for _, spec := range f.rotation.Spec.Slots {
		name := spec.Resource.Workspace
		found, known := byName[name]
		if at := slices.IndexFunc(workspaces, func(ws v1alpha1.Workspace) bool { return ws.Name == name }); at < 0 {
			why := fmt.Sprintf("Workspace %q does not exist or is being deleted: create it", name)
			found = recipient{name: name, gone: true, obstacle: why, failure: why}
		} else if !known {
			found = describe(&workspaces[at], nil, f.now)
			found.delivered = !workspaces[at].Status.OutputsPending
		}
		s, said := f.slot(spec.Name), minting(f.rotation, spec, workspaces)
		due := renewal.Slot == s.name && renewal.Token != ""
		if due && renewal.Token == s.mintedFor && s.print == renewal.Replaces {
			said.Problem = fmt.Sprintf("%s was replaced, and the output is as it was: check the slot's outputs", spec.Resource.Address)
		}
		if said.Problem != "" && (found.failure == "" || found.changeFails) {
			found.failure, found.changeFails = fmt.Sprintf("Workspace %q, slot %s: %s", name, s.name, said.Problem), false
		}
		found.delivered = found.delivered && s.print != "" && said.Problem == "" && (!due || renewal.Token == s.mintedFor)
		byName[name] = found
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b recipient) int { return cmp.Compare(a.name, b.name) })
}
