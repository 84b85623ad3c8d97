// Package workloads reads the workloads and pods that consume a Secret.
package workloads

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Workload is what the kinds that can be restarted have in common.
type Workload struct {
	Template corev1.PodTemplateSpec
}

// Get reads a workload.
func Get(ctx context.Context, from client.Reader, namespace string, ref v1alpha1.Workload) (*Workload, error) {
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(string(ref.Kind)))
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, found); err != nil {
		return nil, err
	}
	var fields struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &fields)
	return &Workload{fields.Spec.Template}, err
}
