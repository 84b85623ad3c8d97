package run

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// PodDefaults are the operator's settings for runner pods.
type PodDefaults struct {
	v1alpha1.Runner
	PullPolicy corev1.PullPolicy
}

// under lays a Workspace's settings, which may be nil, over the defaults. The result shares no memory with either.
func (d PodDefaults) under(own *v1alpha1.Runner) *v1alpha1.Runner {
	s := *cmp.Or(own, &v1alpha1.Runner{})
	s.Image = cmp.Or(s.Image, d.Image)
	s.KeepWarm = cmp.Or(s.KeepWarm, d.KeepWarm)
	s.RunAsUser = cmp.Or(s.RunAsUser, d.RunAsUser)
	s.Affinity = cmp.Or(s.Affinity, d.Affinity)
	s.PriorityClassName = cmp.Or(s.PriorityClassName, d.PriorityClassName)
	s.NodeSelector = merged(d.NodeSelector, s.NodeSelector)
	s.Labels = merged(d.Labels, s.Labels)
	s.Annotations = merged(d.Annotations, s.Annotations)
	if s.Resources == nil || len(s.Resources.Requests)+len(s.Resources.Limits) == 0 {
		s.Resources = d.Resources
	}
	if s.Tolerations == nil {
		s.Tolerations = d.Tolerations
	}
	if s.ImagePullSecrets == nil {
		s.ImagePullSecrets = d.ImagePullSecrets
	}
	if s.Volumes == nil {
		// Mounts make sense only with the volumes that they were written for.
		s.Volumes, s.VolumeMounts = d.Volumes, d.VolumeMounts
	}
	return s.DeepCopy()
}

func (d PodDefaults) stay(config v1alpha1.Configuration) time.Duration {
	config.Runner = d.under(config.Runner)
	return config.Stay()
}

func (d PodDefaults) mintsTokens(config v1alpha1.Configuration) bool {
	return len(tokensFor(config.EphemeralVars, 0)) > 0 ||
		slices.ContainsFunc(d.under(config.Runner).Volumes, func(v v1alpha1.Volume) bool { return v.Projected != nil })
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// ownPaths are what a mount may not hide or lie in. In the image, /var/run is a link to /run.
var ownPaths = []string{
	memoryDir, diskDir, "/usr/local/bin/silken",
	"/var/run/silken", "/run/silken", "/var/run/secrets/kubernetes.io", "/run/secrets/kubernetes.io",
}

// Check refuses defaults that clash with the runner's own labels, volumes and paths, as the CRD does for a Workspace.
func (d PodDefaults) Check() error {
	var faults []error
	for key := range d.Labels {
		if key == names.ManagedByLabel || strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			faults = append(faults, fmt.Errorf("label %s is Silken's own", key))
		}
	}
	declared := map[string]bool{}
	for _, v := range d.Volumes {
		if declared[v.Name] || slices.Contains([]string{"disk", "memory", "tokens"}, v.Name) || strings.HasPrefix(v.Name, "kube-api-access-") {
			faults = append(faults, fmt.Errorf("the volume name %q is taken: choose another", v.Name))
		}
		declared[v.Name] = true
	}
	for _, m := range d.VolumeMounts {
		if !declared[m.Name] {
			faults = append(faults, fmt.Errorf("volumeMounts names %q, which is not one of volumes", m.Name))
		}
		at := strings.TrimSuffix(path.Join("/", m.MountPath), "/") + "/"
		if i := slices.IndexFunc(ownPaths, func(own string) bool { return strings.HasPrefix(at, own+"/") || strings.HasPrefix(own, at) }); i >= 0 {
			faults = append(faults, fmt.Errorf("mountPath %q clashes with the runner's own %s: choose another, such as one under /mnt", m.MountPath, ownPaths[i]))
		}
	}
	return errors.Join(faults...)
}
