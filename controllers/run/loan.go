package run

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

// A Run in a warm pod has no Role of its own: it lends its rules to the pod's. The first rule of that Role names its holder,
// which is the Run or, between Runs, the pod. Each change is conditional on the holder, so no Run undoes a later one's.

// watchItself is all that a pod may do between Runs.
func watchItself(pod string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: []string{pod}, Verbs: []string{"watch"}}
}

// lend adds a Run's rules to a warm pod's Role. It reports false if that Role is missing, or is some other Run's.
func (r *Reconciler) lend(ctx context.Context, to warmPod, run *v1alpha1.Run, rules []rbacv1.PolicyRule) (bool, error) {
	// The last Run's rules may not have been taken back yet, and an earlier pass may have lent this Run's.
	for _, holder := range []string{to.pod.Name, to.last.Name, run.Name} {
		lent, err := r.replaceRules(ctx, run.Namespace, to.pod.Spec.Hostname, holder, append(slices.Clip(rules), watchItself(to.pod.Name)))
		if err != nil {
			return false, failure.New(v1alpha1.ReasonPodNotStarted, "the runner's Role was refused: %v", err)
		}
		if lent {
			return true, nil
		}
	}
	return false, nil
}

// takeBack removes a Run's rules from every Role that could have them: a pod may have been lent them and never handed the Run.
func (r *Reconciler) takeBack(ctx context.Context, run *v1alpha1.Run) error {
	var pods corev1.PodList
	if err := r.Client.List(ctx, &pods, client.InNamespace(run.Namespace), client.MatchingFields{workspaceIndex: names.Label(run.Spec.Workspace.Name)}); err != nil {
		return err
	}
	podsByHost := map[string]string{run.Status.Host: run.Status.Pod}
	for i := range pods.Items {
		podsByHost[pods.Items[i].Spec.Hostname] = pods.Items[i].Name
	}
	for host, pod := range podsByHost {
		if host == "" || pod == names.Runner(run.Name) {
			continue
		}
		if _, err := r.replaceRules(ctx, run.Namespace, host, run.Name, []rbacv1.PolicyRule{watchItself(pod)}); err != nil {
			return err
		}
	}
	return nil
}

// replaceRules reports false, and changes nothing, unless the Role exists and has that holder.
func (r *Reconciler) replaceRules(ctx context.Context, namespace, role, holder string, rules []rbacv1.PolicyRule) (bool, error) {
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/rules/0/resourceNames/0", "value": holder},
		{"op": "replace", "path": "/rules", "value": rules},
	})
	if err != nil {
		return false, err
	}
	err = r.Client.Patch(ctx, &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role}}, client.RawPatch(types.JSONPatchType, patch))
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return false, nil
	}
	return err == nil, err
}
