package secretrotation

import (
	"bytes"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/operator/credential"
)

// compose returns the live Secret with a credential's keys, if there is one, and all that follows from its keys.
// A Secret made here has no owner, since it must outlive the SecretRotation.
func compose(rotation *v1alpha1.SecretRotation, live *corev1.Secret, keys map[string][]byte) (*corev1.Secret, error) {
	spec, ref := rotation.Spec, *rotation.Spec.SecretKeyRef
	next := editable(live, metav1.ObjectMeta{Namespace: rotation.Namespace, Name: ref.Name})
	if keys != nil {
		if old := next.Data[ref.Key]; len(old) > 0 && spec.PreviousKey != "" && !bytes.Equal(old, keys[ref.Key]) {
			next.Data[spec.PreviousKey] = old
		}
		for _, key := range slotKeys(spec) {
			delete(next.Data, key)
		}
		maps.Copy(next.Data, keys)
	}
	maps.Copy(next.Data, valueKeys(spec.Generate, ref, next.Data[ref.Key]))
	rendered, err := credential.Render(spec.Templates, next.Data)
	maps.Copy(next.Data, rendered)
	return next, err
}

// editable returns a copy of a Secret, or a new one if there is none.
func editable(found *corev1.Secret, otherwise metav1.ObjectMeta) *corev1.Secret {
	next := &corev1.Secret{ObjectMeta: otherwise}
	if found != nil {
		next = found.DeepCopy()
	}
	if next.Data == nil {
		next.Data = map[string][]byte{}
	}
	return next
}

// valueKeys are the keys that a value fills. An adopted one that is no private key has no public half until it is rotated.
func valueKeys(spec *v1alpha1.Generate, ref v1alpha1.KeyReference, value []byte) map[string][]byte {
	keys := map[string][]byte{ref.Key: value}
	for _, half := range spec.Keys(ref)[1:] {
		if public, err := credential.Public(secret.New(string(value))); err == nil {
			keys[half.Key] = public
		}
	}
	return keys
}

// slotKeys are the keys of the live Secret, beside the value, that either slot fills.
func slotKeys(spec v1alpha1.SecretRotationSpec) (keys []string) {
	for _, slot := range spec.Slots {
		keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(slot.Data)), maps.Keys(slot.Outputs))
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// managedKeys are the keys of the live Secret that Silken writes, once for each field that does.
func managedKeys(spec v1alpha1.SecretRotationSpec) []string {
	keys := slices.AppendSeq(slotKeys(spec), maps.Keys(spec.Templates))
	for _, ref := range spec.Generate.Keys(*spec.SecretKeyRef) {
		if len(spec.Slots) == 0 || spec.Slots[0].Resource == nil {
			keys = append(keys, ref.Key)
		}
	}
	if spec.PreviousKey != "" {
		keys = append(keys, spec.PreviousKey)
	}
	slices.Sort(keys)
	return keys
}

// cannotCompose says why no value could be published, while there is still time to mend that.
func cannotCompose(spec v1alpha1.SecretRotationSpec, live *corev1.Secret) error {
	keys := managedKeys(spec)
	for i, key := range keys {
		both := slices.ContainsFunc(spec.Slots, func(s v1alpha1.Slot) bool { _, given := s.Data[key]; return given && s.Outputs[key] != "" })
		if both || slices.Contains(keys[:i], key) {
			return failure.Permanent(v1alpha1.ReasonTemplateInvalid, "Two fields write key %q of Secret %q: give one of them another key", key, spec.SecretKeyRef.Name)
		}
	}
	for i := range max(1, len(spec.Slots)) {
		data := editable(live, metav1.ObjectMeta{}).Data
		for _, key := range keys {
			data[key] = []byte(key)
			if len(spec.Slots) > 0 && slices.Contains(slotKeys(spec), key) && !slices.Contains(slotKeys(v1alpha1.SecretRotationSpec{Slots: spec.Slots[i : i+1]}), key) {
				delete(data, key)
			}
		}
		if _, err := credential.Render(spec.Templates, data); err != nil {
			return err
		}
	}
	if spec.Generate == nil {
		return nil
	}
	return credential.Check(*spec.Generate)
}
