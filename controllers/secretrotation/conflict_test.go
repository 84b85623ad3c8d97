package secretrotation

import (
	"context"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestTheLaterClaimGivesWay(t *testing.T) {
	type entrant struct {
		name                  string
		second                int64
		key, previous, reason string
		rival                 string
	}
	for name, entrants := range map[string][]entrant{
		"different keys coexist":             {{"a", 1, "x", "", "", ""}, {"b", 2, "y", "", "", ""}},
		"age comes before all else":          {{"b", 1, "x", "", "RotationConflict", ""}, {"a", 2, "x", "", "Succeeded", "b"}},
		"the active keeps its place":         {{"b", 1, "x", "", "Succeeded", ""}, {"a", 1, "x", "", "", "b"}},
		"the refused is not active":          {{"b", 1, "x", "", "Succeeded", ""}, {"a", 1, "x", "", "RotationConflict", "b"}},
		"the name breaks a tie":              {{"a", 1, "x", "", "", ""}, {"b", 1, "x", "", "", "a"}},
		"a previousKey is another's key":     {{"a", 1, "x", "", "", ""}, {"b", 2, "y", "x", "", "a"}},
		"a key is another's previousKey":     {{"a", 1, "x", "y", "", ""}, {"b", 2, "y", "", "", "a"}},
		"a previousKey is shared":            {{"a", 1, "x", "p", "", ""}, {"b", 2, "y", "p", "", "a"}},
		"the refused stands in no one's way": {{"a", 1, "x", "", "", ""}, {"b", 2, "x", "y", "", "a"}, {"c", 3, "y", "", "", ""}},
	} {
		var all []*v1alpha1.SecretRotation
		for _, e := range entrants {
			all = append(all, &v1alpha1.SecretRotation{
				ObjectMeta: metav1.ObjectMeta{Name: e.name, CreationTimestamp: metav1.Unix(e.second, 0)},
				Spec:       v1alpha1.SecretRotationSpec{SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: e.key}, PreviousKey: e.previous},
				Status:     v1alpha1.SecretRotationStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ReadyCondition, Reason: e.reason}}},
			})
		}
		for i, e := range entrants {
			if got := rival(all[i], slices.Concat(all[:i], all[i+1:])); got != e.rival {
				t.Errorf("%s: %s gives way to %q, want %q", name, e.name, got, e.rival)
			}
		}
	}
}

// listed is a cache that has the same SecretRotations under every subject, and an API server that has none.
type listed struct {
	client.Client
	rotations []v1alpha1.SecretRotation
	reads     int
}

func (l *listed) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	into.(*v1alpha1.SecretRotationList).Items = l.rotations
	return nil
}

func (l *listed) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	l.reads++
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func TestOnlyOneThatHasNothingToLoseGivesWayOnTheCachesWord(t *testing.T) {
	made := func(name string, second int64, key, reason string) v1alpha1.SecretRotation {
		return v1alpha1.SecretRotation{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0)},
			Spec:       v1alpha1.SecretRotationSpec{SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: key}},
			Status:     v1alpha1.SecretRotationStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ReadyCondition, Reason: reason}}},
		}
	}
	for name, c := range map[string]struct {
		key, reason, rival string
		reads              int
	}{
		"a new one":              {"x", "", "gone", 0},
		"one that has given way": {"x", "RotationConflict", "gone", 0},
		"one at work":            {"x", "Succeeded", "", 1},
		"one that is to start":   {"y", "", "", 1},
	} {
		rotation := made("later", 2, c.key, c.reason)
		api := &listed{rotations: []v1alpha1.SecretRotation{made("gone", 1, "x", "Succeeded"), rotation}}
		siblings, err := (&Reconciler{Client: api, Reader: api}).siblings(t.Context(), &rotation)
		if got := rival(&rotation, siblings); err != nil || got != c.rival || api.reads != c.reads {
			t.Errorf("%s gives way to %q after %d reads (%v), want %q after %d", name, got, api.reads, err, c.rival, c.reads)
		}
	}
}
