package v1alpha1

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DefaultKeepWarm applies if neither the Workspace nor the operator sets keepWarm.
const DefaultKeepWarm = 2 * time.Minute

// Runner adjusts the runner pod. Its maps are merged over the operator's defaults,
// and anything else that is set, even to an empty list, replaces the default.
// +kubebuilder:validation:XValidation:rule="!has(self.volumeMounts) || self.volumeMounts.all(m, has(self.volumes) && self.volumes.exists(v, v.name == m.name))",message="each of volumeMounts must name one of volumes"
type Runner struct {
	// Image replaces the operator's runner image. Its PATH must hold git, and silken of the operator's own release.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^\S*$`
	// +optional
	Image string `json:"image,omitempty"`

	// Resources replace the operator's default requests and limits.
	// +optional
	Resources *Resources `json:"resources,omitempty"`

	// KeepWarm is how long a pod waits for the Workspace's next Run, or with a plan that needs approval.
	// After that it ends, and an approval starts a Run that plans again. The default is 2m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('0s'))",message="must be a duration, such as 2m"
	// +optional
	KeepWarm *metav1.Duration `json:"keepWarm,omitempty"`

	// Parallelism limits how many resources the engine works on at once. The engine's default is 10.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// FastStart serves the engine a kept schema that is cut down to the module's types, and providers that were
	// started ahead. With false, the engine starts each provider and reads its whole schema. The default is true.
	// +optional
	FastStart *bool `json:"fastStart,omitempty"`

	// NodeSelector lists labels that the node must have.
	// +kubebuilder:validation:MaxProperties=50
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations are the pod's tolerations.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`

	// Affinity is the pod's affinity.
	// +kubebuilder:validation:XValidation:rule="!has(self.nodeAffinity) || !has(self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="a weight is from 1 to 100"
	// +kubebuilder:validation:XValidation:rule="!has(self.podAffinity) || !has(self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="a weight is from 1 to 100"
	// +kubebuilder:validation:XValidation:rule="!has(self.podAntiAffinity) || !has(self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="a weight is from 1 to 100"
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// PriorityClassName is the pod's PriorityClass.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// ImagePullSecrets are Secrets for pulling the image.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	ImagePullSecrets []LocalReference `json:"imagePullSecrets,omitzero"`

	// Labels are put on the pod, beside Silken's own.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('silken.dev/') && k != 'app.kubernetes.io/managed-by')",message="app.kubernetes.io/managed-by and labels beginning with silken.dev/ are Silken's own"
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the pod.
	// +kubebuilder:validation:MaxProperties=50
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// Volumes are added to the pod. Setting them replaces the default volumeMounts too.
	// Their contents are not inputs: a change starts no run, and nothing in them is redacted.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Volumes []Volume `json:"volumes,omitzero"`

	// VolumeMounts say where the volumes appear.
	// +listType=map
	// +listMapKey=mountPath
	// +kubebuilder:validation:MaxItems=20
	// +optional
	VolumeMounts []VolumeMount `json:"volumeMounts,omitzero"`

	// RunAsUser is the pod's user and group. The default is 65532 or, in a cluster that refuses that, the cluster's choice.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	RunAsUser int64 `json:"runAsUser,omitempty"`
}

// Resources are the runner container's requests and limits.
type Resources struct {
	// Requests are what the scheduler reserves.
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="must be quantities, such as 500m or 1Gi"
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// Limits are what the container may not exceed.
	// +kubebuilder:validation:MaxProperties=8
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int || isQuantity(self[k]))",message="must be quantities, such as 500m or 1Gi"
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Volume is a pod's volume. Only an emptyDir can be written to, so that no run can leave anything for another.
// +kubebuilder:validation:XValidation:rule="[has(self.emptyDir), has(self.configMap), has(self.secret), has(self.projected), has(self.csi), has(self.image), has(self.persistentVolumeClaim)].exists_one(x, x)",message="set exactly one of emptyDir, configMap, secret, projected, csi, image and persistentVolumeClaim"
type Volume struct {
	// Name of the volume.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(disk|memory|tokens|kube-api-access-.*)$')",message="disk, memory, tokens and kube-api-access-* name the runner's own volumes"
	Name string `json:"name"`

	// EmptyDir is scratch space that goes with the pod.
	// +optional
	EmptyDir *EmptyDirVolume `json:"emptyDir,omitempty"`

	// ConfigMap holds a ConfigMap's keys as files.
	// +optional
	ConfigMap *ConfigMapVolume `json:"configMap,omitempty"`

	// Secret holds a Secret's keys as files.
	// +optional
	Secret *SecretVolume `json:"secret,omitempty"`

	// Projected holds tokens of the pod's ServiceAccount as files.
	// +optional
	Projected *ProjectedVolume `json:"projected,omitempty"`

	// CSI is an inline volume of a CSI driver. It is always read-only.
	// +optional
	CSI *corev1.CSIVolumeSource `json:"csi,omitempty"`

	// Image holds the files of a container image.
	// +optional
	Image *corev1.ImageVolumeSource `json:"image,omitempty"`

	// PersistentVolumeClaim is a claim in the same namespace. It is always read-only.
	// +optional
	PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim,omitempty"`
}

// The next types bound what Kubernetes' own leave open, so that a number that Go cannot decode is refused at once.

// EmptyDirVolume is scratch space.
// +kubebuilder:validation:XValidation:rule="!has(self.sizeLimit) || type(self.sizeLimit) == int || isQuantity(self.sizeLimit)",message="sizeLimit must be a quantity, such as 1Gi"
type EmptyDirVolume struct {
	// Medium is Memory, or left out for the node's disk.
	// +kubebuilder:validation:Enum="";Memory
	// +optional
	Medium corev1.StorageMedium `json:"medium,omitempty"`

	// SizeLimit is how much it may hold.
	// +optional
	SizeLimit *resource.Quantity `json:"sizeLimit,omitempty"`
}

// ConfigMapVolume is a ConfigMap's keys as files.
type ConfigMapVolume struct {
	LocalReference `json:",inline"`
	VolumeFiles    `json:",inline"`
}

// SecretVolume is a Secret's keys as files.
type SecretVolume struct {
	// SecretName names the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`

	VolumeFiles `json:",inline"`
}

// VolumeFiles says how keys become files.
type VolumeFiles struct {
	// Items selects keys and gives them paths. The default is every key, under its own name.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Items []KeyToPath `json:"items,omitempty"`

	// DefaultMode is the files' permissions. The default is 0644.
	// +optional
	DefaultMode *FileMode `json:"defaultMode,omitempty"`

	// Optional lets the pod start if the object or a key is missing.
	// +optional
	Optional *bool `json:"optional,omitempty"`
}

// KeyToPath puts one key in one file.
type KeyToPath struct {
	// Key of the object.
	Key string `json:"key"`

	// Path of the file within the volume.
	Path string `json:"path"`

	// Mode is the file's permissions, in place of defaultMode.
	// +optional
	Mode *FileMode `json:"mode,omitempty"`
}

// FileMode is permission bits, from 0 to 0777.
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=511
type FileMode int32

// ProjectedVolume is a projected volume of tokens, for providers that read one from a file.
type ProjectedVolume struct {
	// Sources are the tokens.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10
	Sources []Projection `json:"sources"`
}

// Projection is one file of a projected volume.
type Projection struct {
	// ServiceAccountToken is a token that is void once the pod is gone.
	ServiceAccountToken corev1.ServiceAccountTokenProjection `json:"serviceAccountToken"`
}

// VolumeMount puts a volume at a path.
type VolumeMount struct {
	// Name of one of volumes.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// MountPath is an absolute path. It may not be at, in or above /tmp, /var/lib/silken, /var/run/silken,
	// /var/run/secrets/kubernetes.io or /usr/local/bin/silken.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[^/]+)+$') && !self.matches('/[.][.]?(/|$)')",message="must be an absolute path with no empty, . or .. segment"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/(tmp|var/lib/silken|(var/)?run/(silken|secrets/kubernetes[.]io)|usr/local/bin/silken)(/|$)|^/(var(/lib)?|(var/)?run(/secrets)?|usr(/local(/bin)?)?)$')",message="clashes with a path of the runner's own: choose another, such as one under /mnt"
	MountPath string `json:"mountPath"`

	// SubPath is the part of the volume to mount. The default is all of it.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	SubPath string `json:"subPath,omitempty"`

	// ReadOnly makes an emptyDir read-only, as every other volume is.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Needs names the Secrets and ConfigMaps that the pod is given by these settings, which may be nil.
func (r *Runner) Needs() (secrets, configMaps []string) {
	if r == nil {
		return nil, nil
	}
	for _, secret := range r.ImagePullSecrets {
		secrets = append(secrets, secret.Name)
	}
	for _, volume := range r.Volumes {
		switch {
		case volume.Secret != nil:
			secrets = append(secrets, volume.Secret.SecretName)
		case volume.ConfigMap != nil:
			configMaps = append(configMaps, volume.ConfigMap.Name)
		case volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil:
			secrets = append(secrets, volume.CSI.NodePublishSecretRef.Name)
		}
	}
	return secrets, configMaps
}

// Stay is how long a pod waits for the next Run. It does not wait if it has a token that was minted for one Run,
// or a volume that could hold a secret, go stale or carry files over.
func (c *Configuration) Stay() time.Duration {
	settings := cmp.Or(c.Runner, &Runner{})
	if slices.ContainsFunc(c.EphemeralVars, func(v EphemeralVar) bool { return v.ServiceAccountToken != nil }) ||
		slices.ContainsFunc(settings.Volumes, func(v Volume) bool { return v.Image == nil && v.PersistentVolumeClaim == nil }) {
		return 0
	}
	return settings.Wait()
}

// Wait is KeepWarm with its default. The settings may be nil.
func (r *Runner) Wait() time.Duration {
	if r == nil || r.KeepWarm == nil {
		return DefaultKeepWarm
	}
	return r.KeepWarm.Duration
}

// StartsFast is FastStart or its default. The Runner may be nil.
func (r *Runner) StartsFast() bool { return r == nil || r.FastStart == nil || *r.FastStart }
