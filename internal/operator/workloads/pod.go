package workloads

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Use is how a pod reads a Secret.
type Use int

const (
	// Unused means that it does not.
	Unused Use = iota
	// Mounted means through files that the kubelet keeps current.
	Mounted
	// Fixed means through its environment or a subPath, which keep the value that a container started with.
	Fixed
)

// UseOf says how a pod reads certain keys of a Secret.
func UseOf(pod *corev1.PodSpec, secret string, keys []string) (use Use) {
	references(pod, func(name *string, key string, how Use) {
		if *name == secret && (key == "" || slices.Contains(keys, key)) {
			use = max(use, how)
		}
	})
	return use
}

// Secrets names those that a pod's containers read.
func Secrets(pod *corev1.PodSpec) (named []string) {
	references(pod, func(name *string, _ string, _ Use) { named = append(named, *name) })
	return named
}

// Redirect has a pod name one Secret wherever it names another, and reports whether it did anywhere.
func Redirect(pod *corev1.PodSpec, from, to string) (named bool) {
	rename := func(name *string, _ string, _ Use) {
		if *name == from {
			*name, named = to, true
		}
	}
	references(pod, rename)
	for i := range pod.ImagePullSecrets {
		rename(&pod.ImagePullSecrets[i].Name, "", Unused)
	}
	return named
}

// references calls visit with each place at which a pod names a Secret for its containers to read. No key means any.
func references(pod *corev1.PodSpec, visit func(name *string, key string, how Use)) {
	volumes := map[string]Use{}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				visit(&from.SecretRef.Name, "", Fixed)
			}
		}
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				visit(&from.SecretKeyRef.Name, from.SecretKeyRef.Key, Fixed)
			}
		}
		for _, mount := range container.VolumeMounts {
			volumes[mount.Name] = max(volumes[mount.Name], Mounted)
			if mount.SubPath+mount.SubPathExpr != "" {
				volumes[mount.Name] = Fixed
			}
		}
	}
	files := func(name *string, items []corev1.KeyToPath, how Use) {
		if len(items) == 0 {
			visit(name, "", how)
		}
		for _, item := range items {
			visit(name, item.Key, how)
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			files(&volume.Secret.SecretName, volume.Secret.Items, volumes[volume.Name])
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				files(&source.Secret.Name, source.Secret.Items, volumes[volume.Name])
			}
		}
	}
}

// RunsSince reports whether a pod may have a container that read its Secrets no later than the second of t.
// One that is being started counts, since its status lags.
func RunsSince(pod *corev1.Pod, t time.Time) bool {
	if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || pod.CreationTimestamp.After(t) {
		return false
	}
	return len(pod.Status.ContainerStatuses) == 0 || slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		switch state := c.State; {
		case state.Running != nil:
			return !state.Running.StartedAt.After(t)
		case state.Terminated != nil:
			// An init container may have left the value in a file.
			return !state.Terminated.StartedAt.After(t)
		}
		return true
	})
}
