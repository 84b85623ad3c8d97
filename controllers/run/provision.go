package run

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/ownership"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// provision makes what a runner needs, and its pod last. It returns no pod if a warm one was handed the Run.
// Rules come after what they name, so that none is ever given to, or over, an object that turns out to be somebody else's.
func (r *Reconciler) provision(ctx context.Context, run *v1alpha1.Run) (*corev1.Pod, error) {
	if err := r.Allowed.Check(run.Namespace, &run.Spec.Configuration); err != nil {
		return nil, err
	}
	pod := podFor(run, r.Defaults, r.Defaults.stay(run.Spec.Configuration))
	switch warm, handed, err := r.findWarm(ctx, run, pod); {
	case handed || err != nil:
		return nil, err
	case warm != nil:
		return nil, r.handOver(ctx, run, warm, pod)
	case r.slots.crowded() && run.Spec.Type != v1alpha1.RunWarm:
		// It would have to give way as soon as it was idle.
		pod = podFor(run, r.Defaults, 0)
	}
	if err := r.launch(ctx, run, pod); err != nil {
		return nil, err
	}
	ctrl.LoggerFrom(ctx).Info("made a runner pod", "pod", pod.Name)
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.equipped = false })
	if err := r.makeRoom(ctx); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "dismissing idle runner pods")
	}
	return pod, nil
}

// furnish gives a Run its objects and, beside that, the ConfigMap for its reports. It returns the rules for the pod's Role.
func (r *Reconciler) furnish(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod, reports func() error) ([]rbacv1.PolicyRule, error) {
	objects, rules := accessFor(run, pod.Name)
	if run.Spec.PullRequest != nil {
		packed, err := r.packInputs(ctx, run)
		if err != nil {
			return nil, err
		}
		objects = append(objects, packed)
	}
	var beside errgroup.Group
	beside.Go(func() error { return failure.Contain(reports) })
	err := r.ensure(ctx, objects)
	// The attachments are the first thing that any Run gets.
	if objects[0].GetResourceVersion() != "" {
		r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.roleless = true })
	}
	return slices.Concat(rules, idleRules(pod.Name)), cmp.Or(err, beside.Wait())
}

// launch makes a new pod, with its Role.
func (r *Reconciler) launch(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) error {
	rules, err := r.furnish(ctx, run, pod, func() error { return r.makeReport(ctx, run, pod) })
	if err != nil {
		return err
	}
	// The Run can do without this ConfigMap, but must get no access to somebody else's.
	if err := r.create(ctx, schemasFor(run)); err != nil {
		if cause, _ := failure.As(err); cause.Reason == v1alpha1.ReasonNameTaken || refusal.Ending(err) {
			return err
		}
		ctrl.LoggerFrom(ctx).Error(err, "making the ConfigMap for the providers' schemas")
	}
	role, err := r.grant(ctx, run, pod.Name, rules)
	if err != nil {
		return err
	}
	pod.Annotations[roleAnnotation] = string(role.UID)
	return r.create(ctx, pod)
}

// equip gives a new pod its disruption budget, once. The Run can do without that, so a failure holds nothing up.
func (r *Reconciler) equip(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) {
	if r.notes.on(run).equipped || !claimBy(pod).IsZero() || !pod.DeletionTimestamp.IsZero() {
		return
	}
	if err := r.create(ctx, budgetOf(pod)); err != nil {
		if !refusal.Ending(err) {
			ctrl.LoggerFrom(ctx).Error(err, "making a runner pod's disruption budget", "pod", pod.Name)
		}
		return
	}
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.equipped = true })
}

// budgetOf builds what makes a drain wait while a pod is busy.
func budgetOf(pod *corev1.Pod) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Spec.Hostname, OwnerReferences: ownership.By(corev1.SchemeGroupVersion, "Pod", pod),
			Labels: map[string]string{names.ManagedByLabel: names.ManagedBy, v1alpha1.WorkspaceLabel: pod.Labels[v1alpha1.WorkspaceLabel]},
		},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable:               new(intstr.FromInt32(1)),
			Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{hostLabel: pod.Spec.Hostname, stateLabel: busy}},
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
