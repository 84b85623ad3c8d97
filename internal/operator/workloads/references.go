package workloads

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Secrets names those that a pod's containers read.
func Secrets(pod *corev1.PodSpec) (named []string) {
	references(pod, func(name *string) { named = append(named, *name) })
	return named
}

// references calls visit with each place at which a pod names a Secret for its containers to read.
func references(pod *corev1.PodSpec, visit func(name *string)) {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				visit(&from.SecretRef.Name)
			}
		}
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				visit(&variable.ValueFrom.SecretKeyRef.Name)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			visit(&volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				visit(&source.Secret.Name)
			}
		}
	}
}
