package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

// A pod has one Role, of its own name. While the pod has a Run, that Run owns the Role and the Role has its rules.
// Between Runs it is the pod's, with the idle rules alone. The binding belongs to the Role.

// roleAnnotation has the UID of a pod's Role, so that rules are never given to another of that name.
const roleAnnotation = "silken.dev/role"

// idleRules let a pod learn of its next Run. The second names no possible Run, and so allows nothing. It is there because a Role
// can be bound only by someone who holds all of it, and whoever bound this one would gain the rules of later Runs.
func idleRules(pod string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: []string{pod}, Verbs: []string{"watch"}},
		{APIGroups: []string{v1alpha1.GroupVersion.Group}, Resources: []string{"runs/status"}, ResourceNames: []string{"NoSuchRun"}, Verbs: []string{"patch"}},
	}
}

// grant makes a Role of a Run's, and binds it to the Run's ServiceAccount.
func (r *Reconciler) grant(ctx context.Context, run *v1alpha1.Run, name string, rules []rbacv1.PolicyRule) (*rbacv1.Role, error) {
	role := &rbacv1.Role{ObjectMeta: childMeta(run), Rules: rules}
	role.Name = name
	if err := r.writeRole(run, role, func() error { return r.create(ctx, role) }); err != nil {
		return nil, err
	}
	return role, r.create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: name, Labels: role.Labels, OwnerReferences: ownership.By(rbacv1.SchemeGroupVersion, "Role", role)},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: run.Namespace, Name: serviceAccountOf(run)}},
	})
}

// lendRole gives a Run the Role of a warm pod, whether or not the Run before has given it back.
func (r *Reconciler) lendRole(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod, rules []rbacv1.PolicyRule) error {
	role := &rbacv1.Role{ObjectMeta: childMeta(run), Rules: rules}
	// The API server refuses to change a UID.
	role.Name, role.UID = pod.Name, types.UID(cmp.Or(pod.Annotations[roleAnnotation], "unknown"))
	patch, err := json.Marshal(role)
	if err != nil {
		return err
	}
	return r.writeRole(run, role, func() error { return r.Client.Patch(ctx, role, client.RawPatch(types.MergePatchType, patch)) })
}

// writeRole remembers a Run's Role for as long as there is known to be no other. Even a write that fails may land.
func (r *Reconciler) writeRole(run *v1alpha1.Run, role *rbacv1.Role, write func() error) error {
	err := write()
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) {
		if n.role = nil; n.roleless && err == nil {
			n.role = role
		}
		n.roleless = false
	})
	return err
}

// withdraw takes a Run's rules back. Of its Roles, it leaves only that of the pod which waits, if there is one.
// Each write is conditional, since the next Run may have been lent that Role.
func (r *Reconciler) withdraw(ctx context.Context, run *v1alpha1.Run, waiting *corev1.Pod) error {
	found, err := r.accessOf(ctx, run)
	if err != nil {
		return err
	}
	// If one has changed since, the next try must look.
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.role = nil })
	for _, object := range found {
		if role, isRole := object.(*rbacv1.Role); isRole && waiting != nil && role.Name == waiting.Name && metav1.IsControlledBy(role, run) {
			patch := client.MergeFromWithOptions(role.DeepCopy(), client.MergeFromWithOptimisticLock{})
			role.OwnerReferences, role.Rules = ownership.By(corev1.SchemeGroupVersion, "Pod", waiting), idleRules(waiting.Name)
			err = client.IgnoreNotFound(r.Client.Patch(ctx, role, patch))
		} else {
			err = r.deleteIfOwned(ctx, run, object, new(object.GetResourceVersion()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// accessOf returns at least the Roles and bindings that are a Run's. Unless this process knows the only one, those are all of its Workspace's.
func (r *Reconciler) accessOf(ctx context.Context, run *v1alpha1.Run) (found []client.Object, _ error) {
	if role := r.notes.on(run).role; role != nil && metav1.IsControlledBy(role, run) {
		return []client.Object{role}, nil
	}
	var roles rbacv1.RoleList
	var bindings rbacv1.RoleBindingList
	ours := []client.ListOption{client.InNamespace(run.Namespace), client.MatchingLabels(names.WorkspaceLabels(run.Spec.Workspace.Name))}
	err := errors.Join(r.Reader.List(ctx, &roles, ours...), r.Reader.List(ctx, &bindings, ours...))
	for i := range roles.Items {
		found = append(found, &roles.Items[i])
	}
	for i := range bindings.Items {
		found = append(found, &bindings.Items[i])
	}
	return found, err
}
