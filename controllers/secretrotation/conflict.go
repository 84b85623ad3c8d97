package secretrotation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/unreadable"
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

// claims are the keys and resources that a SecretRotation takes charge of.
func claims(rotation *v1alpha1.SecretRotation) (claimed []string) {
	spec := rotation.Spec
	if resource := spec.EphemeralResource; resource != nil {
		return []string{workspaceSubject(resource.Workspace) + "/" + resource.Address}
	}
	for _, key := range managedKeys(spec) {
		claimed = append(claimed, secretSubject(spec.SecretKeyRef.Name)+"/"+key)
	}
	for _, slot := range spec.Slots {
		if resource := slot.Resource; resource != nil {
			claimed = append(claimed, workspaceSubject(resource.Workspace)+"/"+resource.Address)
		} else {
			claimed = append(claimed, secretSubject(slot.SecretKeyRef.Name)+"/"+slot.SecretKeyRef.Key)
		}
	}
	return claimed
}

// siblings returns the other SecretRotations that have to do with one of the same Secrets or Workspaces.
func (r *Reconciler) siblings(ctx context.Context, rotation *v1alpha1.SecretRotation) (siblings []*v1alpha1.SecretRotation, _ error) {
	cached, err := r.cachedSiblings(ctx, rotation)
	if err != nil {
		return nil, err
	}
	// One that is not at work loses nothing by giving way on the cache's word, and is woken when that changes.
	// Otherwise each of many rivals would read all the others whenever one of them changed.
	if !atWork(rotation) && rival(rotation, cached) != "" {
		return cached, nil
	}
	for _, sibling := range cached {
		// Its status can decide which of the two gives way, and may have been written a moment ago.
		// An unreadable one keeps its claim.
		other := &v1alpha1.SecretRotation{}
		if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(sibling), other); apierrors.IsNotFound(err) {
			continue
		} else if err != nil && unreadable.Err(other) == nil {
			return nil, fmt.Errorf("reading SecretRotation %q: %w", sibling.Name, err)
		}
		shared := func(subject string) bool { return slices.Contains(subjects(other), subject) }
		if other.DeletionTimestamp.IsZero() && slices.ContainsFunc(subjects(rotation), shared) {
			siblings = append(siblings, other)
		}
	}
	return siblings, nil
}

func (r *Reconciler) cachedSiblings(ctx context.Context, rotation *v1alpha1.SecretRotation) (siblings []*v1alpha1.SecretRotation, _ error) {
	found := map[string]bool{rotation.Name: true}
	for _, subject := range subjects(rotation) {
		var list v1alpha1.SecretRotationList
		if err := r.Client.List(ctx, &list, client.InNamespace(rotation.Namespace), client.MatchingFields{subjectIndex: subject}); err != nil {
			return nil, fmt.Errorf("listing SecretRotations: %w", err)
		}
		for i := range list.Items {
			if other := &list.Items[i]; !found[other.Name] && other.DeletionTimestamp.IsZero() {
				siblings, found[other.Name] = append(siblings, other), true
			}
		}
	}
	return siblings, nil
}

// atWork reports whether a SecretRotation has been reconciled, and has not given way.
func atWork(rotation *v1alpha1.SecretRotation) bool {
	reason := readyCondition(rotation).Reason
	return reason != "" && reason != string(v1alpha1.ReasonRotationConflict)
}

// bySeniority orders by creation. That is known only to the second, within which one already at work comes first.
func bySeniority(a, b *v1alpha1.SecretRotation) int {
	rank := func(rotation *v1alpha1.SecretRotation) int {
		if atWork(rotation) {
			return 0
		}
		return 1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(rank(a), rank(b)), strings.Compare(a.Name, b.Name))
}
