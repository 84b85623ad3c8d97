package run

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

const (
	containerName = "runner"

	diskDir = "/var/lib/silken"
	// memoryDir is /tmp so that whatever a provider writes to the usual place stays off the disk too.
	memoryDir = "/tmp"
	tokenDir  = "/var/run/silken/tokens"

	// engineGrace is how long the engine has to save state after its signal, and reportGrace
	// how long the runner then has to record that.
	engineGrace = 9 * time.Minute
	reportGrace = time.Minute

	// stateLabel says whether a pod has a Run, and hostLabel is its host name.
	stateLabel, busy, idle = "silken.dev/runner", "busy", "idle"
	hostLabel              = "silken.dev/host"
	// specAnnotation is a digest of all of a pod that another Run could want otherwise.
	specAnnotation = "silken.dev/spec"
	// assignedAnnotation is when a warm pod was handed its Run.
	assignedAnnotation = "silken.dev/assigned-at"
	evictAnnotation    = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	disruptAnnotation  = "karpenter.sh/do-not-disrupt"

	// defaultUser is the image's. It is named all the same, for an image built on that one which has gone back to root.
	defaultUser int64 = 65532
)

// childMeta is the metadata of an object that a Run owns.
func childMeta(run *v1alpha1.Run) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: run.Namespace, Name: names.Runner(run.Name), Labels: names.WorkspaceLabels(run.Spec.Workspace.Name),
		OwnerReferences: ownership.By(v1alpha1.GroupVersion, "Run", run),
	}
}

func serviceAccountOf(run *v1alpha1.Run) string {
	if run.Spec.PullRequest != nil {
		// With the Workspace's own, it would have the Role of any Run that is at work meanwhile.
		return cmp.Or(run.Spec.Configuration.ServiceAccountName, names.PullRequestAccount(run.Spec.Workspace.Name))
	}
	return names.ServiceAccount(run.Spec.Workspace.Name, run.Spec.Configuration.ServiceAccountName)
}

// podFor builds a Run's pod, which then waits for another as long as stay.
func podFor(run *v1alpha1.Run, defaults PodDefaults, stay time.Duration) *corev1.Pod {
	pod := template(run, defaults, stay)
	encoded, _ := json.Marshal(corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec})
	pod.Annotations[specAnnotation] = fmt.Sprintf("%.16x", sha256.Sum256(encoded))
	pod.Spec.Hostname = names.Host(run.Name, run.UID)
	pod.Labels[stateLabel], pod.Labels[hostLabel] = busy, pod.Spec.Hostname
	pod.Spec.Containers[0].Args = append(pod.Spec.Containers[0].Args, "--pod="+pod.Name, run.Name)
	return pod
}

// template is what the pods of two Runs have in common if one can serve both.
// It names no input: whatever a pod's spec puts in the environment ends up on the node's disk.
func template(run *v1alpha1.Run, defaults PodDefaults, stay time.Duration) *corev1.Pod {
	config := run.Spec.Configuration
	settings := defaults.under(config.Runner)
	if plan := run.Spec.PullRequest; plan != nil && plan.OwnCredentials {
		settings.DropVolumes(v1alpha1.Volume.MayBeSecret)
	}
	resources := cmp.Or(settings.Resources, &v1alpha1.Resources{})
	timeout := cmp.Or(config.Timeout, &metav1.Duration{Duration: time.Hour})
	lifetime := startDeadline + timeout.Duration + settings.Wait() + engineGrace
	user := cmp.Or(settings.RunAsUser, defaultUser)
	if stay > 0 {
		lifetime += longestService
	}

	pod := &corev1.Pod{ObjectMeta: childMeta(run), Spec: corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            serviceAccountOf(run),
		AutomountServiceAccountToken:  new(true),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64((engineGrace + reportGrace).Seconds())),
		ActiveDeadlineSeconds:         new(int64(lifetime.Seconds())),
		OS:                            &corev1.PodOS{Name: corev1.Linux},
		NodeSelector:                  settings.NodeSelector,
		Tolerations:                   settings.Tolerations,
		Affinity:                      settings.Affinity,
		PriorityClassName:             settings.PriorityClassName,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(user), RunAsGroup: new(user), FSGroup: new(user),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{
			Name:            containerName,
			Image:           settings.Image,
			ImagePullPolicy: defaults.PullPolicy,
			Command:         []string{"silken", "runner"},
			Args: []string{
				"--contract=" + contract.Version, "--namespace=" + run.Namespace, "--disk-dir=" + diskDir, "--memory-dir=" + memoryDir,
				"--token-dir=" + tokenDir, "--grace=" + engineGrace.String(), "--keep-warm=" + stay.String(),
			},
			Resources: corev1.ResourceRequirements{Requests: resources.Requests, Limits: resources.Limits},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}}
	pod.Labels = merged(settings.Labels, pod.Labels)
	pod.Annotations = merged(map[string]string{evictAnnotation: "false", disruptAnnotation: "true"}, settings.Annotations)
	for _, secret := range settings.ImagePullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret.Name})
	}
	mount(pod, "disk", diskDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	mount(pod, "memory", memoryDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if tokens := tokensFor(config.EphemeralVars, lifetime); len(tokens) > 0 {
		mount(pod, "tokens", tokenDir, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: tokens}})
	}
	addVolumes(pod, settings)
	return pod
}

// leaveUserToCluster takes the default user out of a pod, and reports whether it had that. OpenShift, for one, assigns its own.
func leaveUserToCluster(pod *corev1.Pod) bool {
	security := pod.Spec.SecurityContext
	if ptr.Deref(security.RunAsUser, 0) != defaultUser {
		return false
	}
	security.RunAsUser, security.RunAsGroup, security.FSGroup = nil, nil, nil
	return true
}

func mount(pod *corev1.Pod, name, path string, source corev1.VolumeSource) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// tokensFor has the kubelet mint the tokens, in memory and bound to the pod, so that a runner needs no right to mint any.
func tokensFor(vars []v1alpha1.EphemeralVar, lifetime time.Duration) []corev1.VolumeProjection {
	var tokens []corev1.VolumeProjection
	for _, v := range vars {
		if v.ServiceAccountToken != nil {
			tokens = append(tokens, corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Path: v.Name, Audience: v.ServiceAccountToken.Audience, ExpirationSeconds: new(int64(lifetime.Seconds())),
			}})
		}
	}
	return tokens
}

// addVolumes adds the volumes of the settings. Whatever another pod could see too is read-only.
func addVolumes(pod *corev1.Pod, settings *v1alpha1.Runner) {
	writable := map[string]bool{}
	for _, v := range settings.Volumes {
		writable[v.Name] = v.EmptyDir != nil
		pod.Spec.Volumes = append(pod.Spec.Volumes, volumeOf(v))
	}
	container := &pod.Spec.Containers[0]
	for _, m := range settings.VolumeMounts {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{
			Name: m.Name, MountPath: m.MountPath, SubPath: m.SubPath, ReadOnly: m.ReadOnly || !writable[m.Name],
		})
	}
}

// volumeOf relies on a Volume being a part of the core one, field for field.
func volumeOf(v v1alpha1.Volume) (volume corev1.Volume) {
	encoded, _ := json.Marshal(v)
	_ = json.Unmarshal(encoded, &volume)
	if volume.CSI != nil {
		volume.CSI.ReadOnly = new(true)
	}
	if volume.PersistentVolumeClaim != nil {
		volume.PersistentVolumeClaim.ReadOnly = true
	}
	return volume
}
