package run

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

func rescueParts(run *v1alpha1.Run) (parts []string) {
	for i := range int(run.Status.RescueParts) {
		parts = append(parts, names.Rescue(run.Spec.Workspace.Name, i))
	}
	return parts
}

// provideRescue makes the Secrets that a runner has asked for. They have no owner: they may come to hold the only copy of a state.
func (r *Reconciler) provideRescue(ctx context.Context, run *v1alpha1.Run) error {
	parts := rescueParts(run)
	// A runner that is in trouble may have found one of them gone.
	if _, _, troubled := condition.Explanation(run.Status.Conditions); len(parts) == 0 || (len(parts) == r.notes.on(run).rescueParts && !troubled) {
		return nil
	}
	var objects []client.Object
	for _, name := range parts {
		objects = append(objects, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: name, Labels: names.RescueLabels(run.Spec.Workspace.Name)}})
	}
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: parts, Verbs: []string{"get", "patch"}}
	for _, object := range objects {
		if err := r.create(ctx, object); err != nil {
			return err
		}
	}
	if _, err := r.grant(ctx, run, run.Name+"-rescue", []rbacv1.PolicyRule{rule}); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("gave the runner the Secrets of a rescued state", "count", len(parts))
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.rescueParts = len(parts) })
	return nil
}

// clearRescue removes the Secrets of a state that has been pushed, or was never saved whole. Either way the first is empty.
func (r *Reconciler) clearRescue(ctx context.Context, run *v1alpha1.Run) error {
	var parts []*corev1.Secret
	for i, name := range rescueParts(run) {
		part := &corev1.Secret{}
		if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, part); client.IgnoreNotFound(err) != nil {
			return err
		}
		if i == 0 && len(part.Data) > 0 {
			return nil
		}
		if names.Labelled(part, names.RescueLabels(run.Spec.Workspace.Name)) {
			parts = append(parts, part)
		}
	}
	for _, part := range parts {
		if err := r.Client.Delete(ctx, part, client.Preconditions{ResourceVersion: &part.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
