package v1alpha1

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RestartAnnotationPrefix begins the pod template annotation that restarts a workload. The SecretRotation's name
// follows, as in SecretRotationLabel, and the value is its UID and version.
const RestartAnnotationPrefix = "restart.silken.dev/"

// SecretRotationSpec says what is rotated, when, and what follows.
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) != has(self.ephemeralResource)",message="set exactly one of secretKeyRef and ephemeralResource"
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) == has(oldSelf.secretKeyRef)",message="what is rotated cannot change: make another SecretRotation"
// +kubebuilder:validation:XValidation:rule="!has(self.generate) || has(self.secretKeyRef)",message="generate needs secretKeyRef"
// +kubebuilder:validation:XValidation:rule="!(has(self.schedule) && has(self.interval))",message="set schedule or interval, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.timeZone) || has(self.schedule)",message="timeZone needs schedule"
// +kubebuilder:validation:XValidation:rule="!(has(self.schedule) || has(self.interval)) || has(self.generate) || has(self.ephemeralResource)",message="a schedule or interval needs generate or ephemeralResource; for a Secret that something else writes, use maxAge"
// +kubebuilder:validation:XValidation:rule="!has(self.previousKey) || (has(self.secretKeyRef) && self.previousKey != self.secretKeyRef.key)",message="previousKey needs secretKeyRef, and must differ from its key"
// +kubebuilder:validation:XValidation:rule="!has(self.workspaces) || has(self.secretKeyRef)",message="workspaces needs secretKeyRef"
type SecretRotationSpec struct {
	// SecretKeyRef is the key to rotate.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="what is rotated cannot change: make another SecretRotation"
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// EphemeralResource is an ephemeral block whose sinks are written anew on each rotation.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="what is rotated cannot change: make another SecretRotation"
	// +optional
	EphemeralResource *EphemeralResource `json:"ephemeralResource,omitempty"`

	// Generate makes Silken generate each value. Leave it out if something else writes the Secret.
	// +optional
	Generate *Generate `json:"generate,omitempty"`

	// PreviousKey is another key of the Secret that keeps the value last replaced by a generated one.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	// +optional
	PreviousKey string `json:"previousKey,omitempty"`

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

	// Interval is the time from one rotation to the next, such as 720h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 720h"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// MaxAge flags a value that has gone unchanged for longer than this.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 2160h"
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

	// Restart lists workloads to restart once a new value is delivered and published.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Restart []Workload `json:"restart,omitempty"`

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

// Generate describes generated values.
type Generate struct {
	// Length in characters.
	// +kubebuilder:default=32
	// +kubebuilder:validation:Minimum=8
	// +kubebuilder:validation:Maximum=1024
	// +optional
	Length int32 `json:"length,omitempty"`

	// Alphabet lists the printable ASCII characters to draw from. The default is letters and digits,
	// which RDS and connection URLs accept as they are.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +optional
	Alphabet string `json:"alphabet,omitempty"`
}

// WorkloadKind is a kind that can be restarted.
// +kubebuilder:validation:Enum=Deployment;StatefulSet;DaemonSet
type WorkloadKind string

// Workload is a consumer of the Secret in the same namespace.
type Workload struct {
	// Kind of the workload.
	Kind WorkloadKind `json:"kind"`

	LocalReference `json:",inline"`
}

// SecretRotationStatus is what Silken has observed of a SecretRotation.
type SecretRotationStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling, Stalled and Diverged.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Version counts the values that have been delivered. The adopted or first generated value is 1.
	// +optional
	Version int64 `json:"version,omitempty"`

	// PendingVersion is the version being delivered, if any.
	// +optional
	PendingVersion int64 `json:"pendingVersion,omitempty"`

	// Step is where the rotation in progress stands.
	// +optional
	Step RotationStep `json:"step,omitempty"`

	// Generating is true from when Silken decides to generate the pending version until it has published it.
	// +optional
	Generating bool `json:"generating,omitempty"`

	// PendingRequest is the value of the silken.dev/requested-at annotation that the pending version answers.
	// +optional
	PendingRequest string `json:"pendingRequest,omitempty"`

	// PendingRestarts are the workloads that have yet to be restarted for the current version.
	// +listType=atomic
	// +optional
	PendingRestarts []Workload `json:"pendingRestarts,omitempty"`

	// Fingerprint is an HMAC of the current version's value, by which a change to the Secret is noticed.
	// +optional
	Fingerprint string `json:"fingerprint,omitempty"`

	// Triggered is the last version that an ephemeral resource was asked for.
	// +optional
	Triggered int64 `json:"triggered,omitempty"`

	// SourceVersion is the Workspace's version of an ephemeral resource that the current version stands for.
	// +optional
	SourceVersion int64 `json:"sourceVersion,omitempty"`

	// LastRotationTime is when the current value took effect.
	// +optional
	LastRotationTime *metav1.Time `json:"lastRotationTime,omitempty"`

	// NextRotationTime is when the schedule or interval next falls due.
	// +optional
	NextRotationTime *metav1.Time `json:"nextRotationTime,omitempty"`

	// LastHandledRequest is the last value of the silken.dev/requested-at annotation that a rotation answered,
	// by ending or by meeting a failure.
	// +optional
	LastHandledRequest string `json:"lastHandledRequest,omitempty"`

	// Workspaces are those that read the value or once wrote it, and whether each has the newest one.
	// +listType=map
	// +listMapKey=name
	// +optional
	Workspaces []WorkspaceDelivery `json:"workspaces,omitempty"`
}

// WorkspaceDelivery says whether a Workspace has the newest value.
type WorkspaceDelivery struct {
	// Name of the Workspace.
	Name string `json:"name"`

	// Delivered is true once all of its sinks have accepted the value.
	Delivered bool `json:"delivered"`

	// Wrote is set once it has sent a value to a sink: to the HMAC of the last one that it delivered, or to "unknown".
	// +optional
	Wrote string `json:"wrote,omitempty"`

	// Gone is true if it must deliver the value, but does not exist or no longer sends the value to a sink.
	// +optional
	Gone bool `json:"gone,omitempty"`

	// Rehearsal is set while it must show, or has shown, that its plan for the new value passes its gates.
	// +optional
	Rehearsal Rehearsal `json:"rehearsal,omitempty"`
}

// Rehearsal is how far a Workspace's rehearsal has come.
// +kubebuilder:validation:Enum=Due;Passed
type Rehearsal string

// The states of a rehearsal.
const (
	RehearsalDue    Rehearsal = "Due"
	RehearsalPassed Rehearsal = "Passed"
)

// RotationStep is a step of a rotation.
// +kubebuilder:validation:Enum=Preparing;Delivering
type RotationStep string

// The steps of a rotation.
const (
	// StepPreparing gets every approval before any Workspace writes.
	StepPreparing RotationStep = "Preparing"
	// StepDelivering sends the value to the sinks.
	StepDelivering RotationStep = "Delivering"
)

// SecretRotation rotates a key of a Secret, or an ephemeral resource, in a safe order: stage the new value,
// deliver it through every Workspace that reads it, publish it, and restart its consumers.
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
