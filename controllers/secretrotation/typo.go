package secretrotation

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// refuseTypo keeps Silken from generating a key that nothing is known to want, beside one that looks like what was meant.
// It would rotate happily, and the key in use never.
func refuseTypo(seen *observation, siblings []*v1alpha1.SecretRotation) error {
	spec := seen.rotation.Spec
	read := len(spec.Slots) == 0 && len(seen.recipients) > 0
	if seen.live == nil || seen.livePrint != "" || read || spec.Workspaces != nil || seen.rotation.Status.Version > 0 || (spec.Generate == nil && len(spec.Slots) == 0) {
		return nil
	}
	claimed, ref := claims(seen.rotation), spec.SecretKeyRef
	for _, sibling := range siblings {
		claimed = append(claimed, claims(sibling)...)
	}
	for _, key := range slices.Sorted(maps.Keys(seen.live.Data)) {
		if resembles(ref.Key, key) && !slices.Contains(claimed, secretSubject(ref.Name)+"/"+key) {
			return failure.Permanent(v1alpha1.ReasonKeyNotFound,
				"Secret %q has no key %q, and has %q: correct secretKeyRef.key or, if a new key is meant, set workspaces: []", ref.Name, ref.Key, key)
		}
	}
	return nil
}

var (
	separators = strings.NewReplacer("-", "", "_", "", ".", "")
	// seriesMark tells token-a from token-b, and key1 from key2.
	seriesMark = regexp.MustCompile(`([-_.][A-Za-z]|[-_.]?[0-9]+)$`)
)

// resembles reports whether one key may be a slip for another.
func resembles(a, b string) bool {
	if seriesMark.ReplaceAllString(a, "") == seriesMark.ReplaceAllString(b, "") {
		return false
	}
	a, b = separators.Replace(strings.ToLower(a)), separators.Replace(strings.ToLower(b))
	distance := levenshtein.Distance(a, b, nil)
	swapped := distance == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
	return distance == 0 || (len(b) > 3 && (distance == 1 || swapped))
}
