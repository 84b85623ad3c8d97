// Package v1alpha1 holds the silken.dev/v1alpha1 API: Workspace, Run, SecretRotation, the plan policies and Notifier.
//
// +kubebuilder:object:generate=true
// +groupName=silken.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "silken.dev", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Workspace{}, &WorkspaceList{},
		&Run{}, &RunList{},
		&SecretRotation{}, &SecretRotationList{},
		&PlanPolicy{}, &PlanPolicyList{},
		&ClusterPlanPolicy{}, &ClusterPlanPolicyList{},
		&Notifier{}, &NotifierList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
