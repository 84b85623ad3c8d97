package workspace

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

// addRotations adds what SecretRotations want of a candidate: the staging Secrets of the keys
// that its variables read, and the rotations of its ephemeral resources.
func (p *pass) addRotations(ctx context.Context, c *candidate) error {
	target := &c.target
	expect := func(rotation v1alpha1.SecretRotation) {
		if next := rotation.Status.NextRotationTime; next != nil && !rotation.Spec.Suspend && next.After(p.Clock.Now()) &&
			(c.nextRotation.IsZero() || next.Time.Before(c.nextRotation)) {
			c.nextRotation = next.Time
		}
	}
	secrets, _ := inputs.References(v1alpha1.Target{Configuration: target.Configuration})
	for _, name := range secrets {
		rotations, err := p.rotationsOf(ctx, reference(kindSecret, name))
		if err != nil {
			return err
		}
		for _, rotation := range rotations {
			if ref := *rotation.Spec.SecretKeyRef; rotation.Spec.Generate != nil && len(inputs.Readers(target.Configuration, ref)) > 0 {
				target.Staged = append(target.Staged, v1alpha1.StagedKey{SecretKeyRef: ref, StagingSecret: v1alpha1.LocalReference{Name: names.Staging(rotation.Name)}})
				expect(rotation)
			}
		}
	}
	rotations, err := p.rotationsOf(ctx, reference(kindWorkspace, p.ws.Name))
	for _, rotation := range rotations {
		trigger, asked := rotation.Trigger()
		if asked && !slices.ContainsFunc(target.Triggers, func(t v1alpha1.SourceValue) bool { return t.Source == trigger.Source }) {
			target.Triggers = append(target.Triggers, trigger)
		}
		expect(rotation)
	}
	return err
}

// rotationsOf lists, by name, the SecretRotations in force on a Secret or a Workspace.
func (p *pass) rotationsOf(ctx context.Context, subject string) ([]v1alpha1.SecretRotation, error) {
	var list v1alpha1.SecretRotationList
	if err := p.Client.List(ctx, &list, client.InNamespace(p.ws.Namespace), client.MatchingFields{rotationSubjectIndex: subject}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.SecretRotation) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(rotation v1alpha1.SecretRotation) bool {
		reason, _, _ := condition.Explanation(rotation.Status.Conditions)
		return reason == v1alpha1.ReasonRotationConflict
	}), nil
}
