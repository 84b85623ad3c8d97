// Package policy says, on each PlanPolicy and ClusterPlanPolicy, whether it can be used. Runners apply the rules.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/policy"
)

// +kubebuilder:rbac:groups=silken.dev,resources=planpolicies;clusterplanpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=silken.dev,resources=planpolicies/status;clusterplanpolicies/status,verbs=patch

// SetupWithManager registers the controllers. A confined operator can read no ClusterPlanPolicy.
// Every shard writes the same status, so they need not share the policies out.
func SetupWithManager(mgr ctrl.Manager, confined bool) error {
	api, edited := mgr.GetClient(), builder.WithPredicates(predicate.GenerationChangedPredicate{})
	err := ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.PlanPolicy{}, edited).Complete(reconcile.AsReconciler(api, reconciler[*v1alpha1.PlanPolicy]{api,
		func(p *v1alpha1.PlanPolicy) (v1alpha1.ClusterPlanPolicySpec, *v1alpha1.PlanPolicyStatus) {
			return v1alpha1.ClusterPlanPolicySpec{PlanPolicySpec: p.Spec}, &p.Status
		}}))
	if confined {
		return err
	}
	return errors.Join(err, ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.ClusterPlanPolicy{}, edited).Complete(reconcile.AsReconciler(api, reconciler[*v1alpha1.ClusterPlanPolicy]{api,
		func(p *v1alpha1.ClusterPlanPolicy) (v1alpha1.ClusterPlanPolicySpec, *v1alpha1.PlanPolicyStatus) {
			return p.Spec, &p.Status
		}})))
}

type reconciler[T client.Object] struct {
	api   client.Client
	parts func(T) (v1alpha1.ClusterPlanPolicySpec, *v1alpha1.PlanPolicyStatus)
}

func (r reconciler[T]) Reconcile(ctx context.Context, object T) (ctrl.Result, error) {
	before := object.DeepCopyObject().(T)
	spec, status := r.parts(object)
	status.ObservedGeneration = object.GetGeneration()
	judge(spec).Set(&status.Conditions, object.GetGeneration())
	if equality.Semantic.DeepEqual(before, object) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.api.Status().Patch(ctx, object, client.MergeFrom(before)))
}

func judge(spec v1alpha1.ClusterPlanPolicySpec) condition.Verdict {
	var faults []string
	for field, selector := range map[string]*metav1.LabelSelector{"workspaceSelector": &spec.WorkspaceSelector, "namespaceSelector": &spec.NamespaceSelector} {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			faults = append(faults, fmt.Sprintf("%s selects everything until it is corrected: %v", field, err))
		}
	}
	slices.Sort(faults)
	for _, rule := range spec.Rules {
		if err := policy.Check(rule.Expression); err != nil {
			faults = append(faults, fmt.Sprintf("rule %s denies every plan until it is corrected: %v", rule.Name, err))
		}
	}
	if len(faults) > 0 {
		return condition.Stalled.Because(v1alpha1.ReasonPolicyInvalid, "%s", strings.Join(faults, "; "))
	}
	return condition.Ready.Because(v1alpha1.ReasonSucceeded, "every rule compiles")
}
