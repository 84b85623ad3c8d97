package v1alpha1

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RestartAnnotationPrefix begins the pod template annotation that restarts a workload. The SecretRotation's name
// follows, as in SecretRotationLabel, and the value is its UID and version.
const RestartAnnotationPrefix = "restart.silken.dev/"

// RefreshAnnotationPrefix begins the annotation that makes a pod's kubelet read a mounted Secret again. Its value is the time.
const RefreshAnnotationPrefix = "refresh.silken.dev/"

// SecretRotationSpec says what is rotated, when, and what follows.
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) != has(self.ephemeralResource)",message="set exactly one of secretKeyRef and ephemeralResource"
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) == has(oldSelf.secretKeyRef)",message="what is rotated cannot change: make another SecretRotation"
// +kubebuilder:validation:XValidation:rule="!has(self.generate) || has(self.secretKeyRef)",message="generate needs secretKeyRef"
// +kubebuilder:validation:XValidation:rule="!(has(self.schedule) && has(self.interval))",message="set schedule or interval, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.schedule)",message="timeZone needs schedule"
// +kubebuilder:validation:XValidation:rule="!(has(self.schedule) || has(self.interval)) || has(self.generate) || has(self.ephemeralResource) || has(self.slots)",message="a schedule or interval needs generate or ephemeralResource, or slots; for a Secret that something else writes, use maxAge"
// +kubebuilder:validation:XValidation:rule="!has(self.previousKey) || (has(self.secretKeyRef) && self.previousKey != self.secretKeyRef.key)",message="previousKey needs secretKeyRef, and must differ from its key"
// +kubebuilder:validation:XValidation:rule="!has(self.workspaces) || has(self.secretKeyRef)",message="workspaces needs secretKeyRef"
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) || !(has(self.slots) || has(self.templates) || has(self.verify) || has(self.copyTo) || has(self.refreshMounts))",message="slots, templates, verify, copyTo and refreshMounts need secretKeyRef"
// +kubebuilder:validation:XValidation:rule="!has(self.slots) || self.slots.all(s, has(s.secretKeyRef) == has(self.generate))",message="give both slots a secretKeyRef and set generate, or give both a resource and leave generate out"
// +kubebuilder:validation:XValidation:rule="!has(self.slots) || !has(self.secretKeyRef) || self.slots.all(s, !has(s.secretKeyRef) || s.secretKeyRef.name != self.secretKeyRef.name)",message="a slot's secretKeyRef must name another Secret than the one that consumers read"
// +kubebuilder:validation:XValidation:rule="!has(self.slots) || !has(self.secretKeyRef) || self.slots.all(s, !has(s.outputs) || self.secretKeyRef.key in s.outputs)",message="a slot's outputs must have an entry for the key of secretKeyRef"
// +kubebuilder:validation:XValidation:rule="!has(self.retireAfter) || has(self.slots)",message="retireAfter needs slots"
// +kubebuilder:validation:XValidation:rule="!has(self.rollbackAfter) || has(self.generate) || has(self.slots)",message="rollbackAfter needs generate or slots"
type SecretRotationSpec struct {
	// SecretKeyRef is the key to rotate. With slots, it has the active slot's value.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="what is rotated cannot change: make another SecretRotation"
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// EphemeralResource is an ephemeral block whose sinks are written anew on each rotation.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="what is rotated cannot change: make another SecretRotation"
	// +optional
	EphemeralResource *EphemeralResource `json:"ephemeralResource,omitempty"`

	// Slots are two credentials that take turns, so that the one in use is never changed.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="size(self) != 2 || !has(self[0].secretKeyRef) || !has(self[1].secretKeyRef) || self[0].secretKeyRef != self[1].secretKeyRef",message="each slot needs a key of its own"
	// +kubebuilder:validation:XValidation:rule="size(self) != 2 || !has(self[0].resource) || !has(self[1].resource) || self[0].resource != self[1].resource",message="each slot needs a resource of its own"
	// +optional
	Slots []Slot `json:"slots,omitempty"`

	// Generate makes Silken generate each value. Leave it out if something else writes the Secret.
	// +optional
	Generate *Generate `json:"generate,omitempty"`

	// PreviousKey is another key of the Secret that keeps the value last replaced by a generated one.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	PreviousKey string `json:"previousKey,omitempty"`

	// Templates are further keys of the Secret, made from its other keys: postgres://{{ .username }}:{{ .password | urlEscape }}@db.
	// The functions are urlEscape, base64 and json.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.matches('^[-._a-zA-Z0-9]{1,253}$'))",message="each name must be valid as a key of a Secret"
	// +optional
	Templates map[string]Text `json:"templates,omitempty"`

	// Schedule is a five-field cron expression, or a name such as @monthly. Missed times collapse into one rotation.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// TimeZone of the schedule, such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9_+/-]*$`
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Interval is the time from one rotation to the next, such as 30d.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 30d"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// MaxAge flags a value that has gone unchanged for longer than this.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 90d"
	// +optional
	MaxAge *metav1.Duration `json:"maxAge,omitempty"`

	// Workspaces must each deliver a value before it is published, beside any others that write it. Left out, they are
	// those that ever have. One that is gone holds the rotation until it is taken off this list, which may be empty.
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Workspaces []string `json:"workspaces,omitzero"`

	// Verify logs in with a value before it is published, and with the live one on request.
	// +optional
	Verify *Verify `json:"verify,omitempty"`

	// Restart lists workloads to restart once a new value is delivered and published. Jobs and CronJobs are waited for instead.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Restart []Workload `json:"restart,omitempty"`

	// RestartSelector adds the workloads of the namespace that have these labels.
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="an empty selector would restart every workload: name a label"
	// +optional
	RestartSelector *metav1.LabelSelector `json:"restartSelector,omitempty"`

	// RefreshMounts annotates the pods that mount the Secret, so that their files change at once and not within
	// the kubelet's minute. With slots this is always done.
	// +optional
	RefreshMounts bool `json:"refreshMounts,omitempty"`

	// CopyTo lists Secrets of other namespaces that get the keys which Silken writes.
	// +listType=map
	// +listMapKey=namespace
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=20
	// +optional
	CopyTo []Copy `json:"copyTo,omitempty"`

	// RetireAfter is how long the old slot goes on working after the rollout has ended. The default is no longer than pods hold it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('0s'))",message="must be a duration of at least 0s, such as 10m"
	// +optional
	RetireAfter *metav1.Duration `json:"retireAfter,omitempty"`

	// RollbackAfter is how long delivery, the check or the rollout may each take. A rotation that overruns it, or whose check or
	// rollout fails, is undone. Left out, it keeps trying. Waiting for approval does not count.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 15m"
	// +optional
	RollbackAfter *metav1.Duration `json:"rollbackAfter,omitempty"`

	// Suspend stops new rotations. One that has begun finishes, so that the Secret and its sinks end equal.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// EphemeralResource names an ephemeral block of a Workspace.
type EphemeralResource struct {
	// Workspace is the name of a Workspace in the same namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Workspace string `json:"workspace"`

	// Address of the block, with no instance keys: ephemeral.random_password.db or module.db.ephemeral.random_password.this.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^(module\.[^.\[\]\s]+\.)*ephemeral\.[^.\[\]\s]+\.[^.\[\]\s]+$`
	Address string `json:"address"`
}

// Verify says how to log in with a value.
type Verify struct {
	// PodTemplateRef names a PodTemplate that is written as the application is: wherever it names the live Secret,
	// it gets the value to check. Exit status 0 passes.
	PodTemplateRef LocalReference `json:"podTemplateRef"`

	// Timeout is how long a failing check is repeated before it counts as failed.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 2m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Interval is the time between checks of the live value. One that fails is written to its sinks again.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 1h"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
}

// Copy is a Secret that follows the live one. It must exist, and have the annotation
// silken.dev/accept-from: <namespace>/<SecretRotation>.
type Copy struct {
	// Namespace of the Secret.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	LocalReference `json:",inline"`

	// Restart lists workloads of that namespace to restart. Each must use the Secret.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Restart []Workload `json:"restart,omitempty"`
}

// WorkloadKind is a kind of consumer. A Rollout is Argo's.
// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet;Rollout;CronJob;Job
type WorkloadKind string

// Workload is a consumer of a Secret, in that Secret's namespace.
type Workload struct {
	// Kind of the workload.
	Kind WorkloadKind `json:"kind"`

	LocalReference `json:",inline"`
}

// SecretRotation rotates a key of a Secret, or an ephemeral resource, in a safe order: stage the new value,
// deliver it through every Workspace that writes it, verify it, publish it, and restart its consumers.
// With two slots, the old credential works until no consumer holds it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rotation,categories=silken
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Version",type=integer,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Rotated",type=date,JSONPath=`.status.lastRotationTime`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextRotationTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Slot",type=string,JSONPath=`.status.activeSlot`,priority=1
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.status.step`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type SecretRotation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what is rotated, when, and what follows.
	Spec SecretRotationSpec `json:"spec"`

	// Status is what Silken has observed.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status SecretRotationStatus `json:"status,omitzero"`
}

// Trigger is what the Workspace must deliver for a SecretRotation of an ephemeral resource.
// There is none before the first rotation, since the value that the sinks already hold is adopted.
func (r *SecretRotation) Trigger() (SourceValue, bool) {
	// A status of the first release has no Triggered.
	version := cmp.Or(r.Status.Triggered, max(r.Status.Version, r.Status.PendingVersion))
	if r.Spec.EphemeralResource == nil || version < 2 {
		return SourceValue{}, false
	}
	return SourceValue{Source: r.Spec.EphemeralResource.Address, Fingerprint: fmt.Sprintf("%s/%d", r.UID, version)}, true
}

// SecretRotationList is a list of SecretRotations.
// +kubebuilder:object:root=true
type SecretRotationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretRotation `json:"items"`
}
