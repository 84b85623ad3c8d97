package secretrotation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
)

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
