package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RunType says what a Run does.
// +kubebuilder:validation:Enum=Apply;Rotate;Renew;Operate;Destroy;Outputs;Warm;PullRequest;Trail
type RunType string

// The types of Run.
const (
	// RunApply plans and applies.
	RunApply RunType = "Apply"
	// RunRotate delivers new values with the last applied module and variables, and changes nothing else.
	RunRotate RunType = "Rotate"
	// RunRenew replaces the resource of a minted slot, with the last applied module and variables.
	RunRenew RunType = "Renew"
	// RunOperate does a one-off Operation.
	RunOperate RunType = "Operate"
	// RunDestroy destroys everything in state.
	RunDestroy RunType = "Destroy"
	// RunOutputs reads the outputs from state and changes nothing.
	RunOutputs RunType = "Outputs"
	// RunWarm gets a pod ready for a scheduled rotation and changes nothing.
	RunWarm RunType = "Warm"
	// RunPullRequest plans a pull request and changes nothing.
	RunPullRequest RunType = "PullRequest"
	// RunTrail adds entries to the trail.
	RunTrail RunType = "Trail"
)

// Beside reports whether Runs of the type go on beside a Workspace's own. They have no number, and are no part of its history.
func (t RunType) Beside() bool { return t == RunPullRequest || t == RunTrail }

// RunCause says why a Run was started.
// +kubebuilder:validation:Enum=Change;Rotation;Request;Approval;Window;Retry;Interval;OutputsMissing;Deletion;Unlock;Schedule
type RunCause string

// The causes of a Run.
const (
	CauseChange         RunCause = "Change"
	CauseRotation       RunCause = "Rotation"
	CauseRequest        RunCause = "Request"
	CauseApproval       RunCause = "Approval"
	CauseWindow         RunCause = "Window"
	CauseRetry          RunCause = "Retry"
	CauseInterval       RunCause = "Interval"
	CauseOutputsMissing RunCause = "OutputsMissing"
	CauseDeletion       RunCause = "Deletion"
	CauseUnlock         RunCause = "Unlock"
	CauseSchedule       RunCause = "Schedule"
)

// RunPhase is how far a Run has come.
// +kubebuilder:validation:Enum=Pending;Running;Waiting;Succeeded;Held;Failed;Cancelled
type RunPhase string

// The phases of a Run. A Waiting Run has a plan that needs approval, and a Held one ended with a plan that it
// may not apply. Silken itself cancels only a Pending or Waiting Run, so it never interrupts the engine.
const (
	RunPending   RunPhase = "Pending"
	RunRunning   RunPhase = "Running"
	RunWaiting   RunPhase = "Waiting"
	RunHeld      RunPhase = "Held"
	RunSucceeded RunPhase = "Succeeded"
	RunFailed    RunPhase = "Failed"
	RunCancelled RunPhase = "Cancelled"
)

// Ended reports whether the phase is final.
func (p RunPhase) Ended() bool {
	return p == RunSucceeded || p == RunHeld || p == RunFailed || p == RunCancelled
}

// RunSpec is all that a runner is told. It names Secrets and never holds their values.
type RunSpec struct {
	// Workspace is the Workspace that this Run belongs to.
	Workspace WorkspaceReference `json:"workspace"`

	// Number of the Run. Runs of a Workspace count from 1. A PullRequest or Trail Run has 0.
	// +kubebuilder:validation:Minimum=0
	Number int64 `json:"number"`

	// Type says what the Run does.
	Type RunType `json:"type"`

	// Cause says why it was started.
	Cause RunCause `json:"cause"`

	// Request is the value of silken.dev/requested-at that this Run answers.
	// +optional
	Request string `json:"request,omitempty"`

	// Digest is a keyed digest of the inputs as the controller saw them.
	// +kubebuilder:validation:MinLength=1
	Digest string `json:"digest"`

	// TargetDigest is the part of that digest that stands for this spec. The runner adds the values that it reads.
	// +kubebuilder:validation:MinLength=1
	TargetDigest string `json:"targetDigest"`

	// Lineage is that of the state that the Workspace last saw.
	// +optional
	Lineage string `json:"lineage,omitempty"`

	Target `json:",inline"`

	// Basis is a keyed digest of the module and its ordinary inputs.
	// +optional
	Basis string `json:"basis,omitempty"`

	// DriftCheck is true if that basis has been applied before, so that any change planned is drift.
	// +optional
	DriftCheck bool `json:"driftCheck,omitempty"`

	// ApprovedPlan is the value that silken.dev/approve had when the Run was made.
	// +optional
	ApprovedPlan string `json:"approvedPlan,omitempty"`

	// Unlock is the value of silken.dev/unlock that this Run answers.
	// +optional
	Unlock string `json:"unlock,omitempty"`

	// Acknowledged is the value that silken.dev/acknowledge had when the Run was made.
	// +optional
	Acknowledged string `json:"acknowledged,omitempty"`

	// Actors are those whose requests the Run was made to answer.
	// +listType=atomic
	// +optional
	Actors []Actor `json:"actors,omitempty"`

	// FormerRunners are the Workspace's, as in its status.
	// +listType=atomic
	// +optional
	FormerRunners []FormerRunner `json:"formerRunners,omitempty"`

	// Cluster tells this cluster from another that has a Workspace of the same name.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// NamespaceUID shows a cluster to be the same one after its name, or the CA certificate that stands for that, has changed.
	// +optional
	NamespaceUID types.UID `json:"namespaceUID,omitempty"`

	// Operation is what an Operate Run does.
	// +optional
	Operation *Operation `json:"operation,omitempty"`

	// Renewal is what a Renew Run does.
	// +optional
	Renewal *SlotRenewal `json:"renewal,omitempty"`

	// PullRequest is what a PullRequest Run plans.
	// +optional
	PullRequest *PullRequestPlan `json:"pullRequest,omitempty"`

	// Trail is what a Trail Run writes: each entry's JSON, by its name.
	// +optional
	Trail map[string]string `json:"trail,omitempty"`

	// MintedOutputs names the outputs that fill minted slots. They are handed over apart from the others.
	// +listType=set
	// +optional
	MintedOutputs []OutputName `json:"mintedOutputs,omitempty"`

	// Versions are those that the Workspace last reported. They keep numbers from being used again
	// if the record has been lost or rolled back.
	// +listType=map
	// +listMapKey=source
	// +optional
	Versions []SourceVersion `json:"versions,omitempty"`

	// PreviousRecordStore is a store to carry the record over from.
	// +optional
	PreviousRecordStore *RecordStore `json:"previousRecordStore,omitempty"`
}

// RenewalRequest identifies what a SecretRotation has asked of a Workspace.
type RenewalRequest struct {
	// Rotation is the name of the SecretRotation.
	Rotation string `json:"rotation"`

	// UID is that SecretRotation's.
	UID types.UID `json:"uid"`

	// Slot is the name of the slot.
	Slot string `json:"slot"`

	// Token is the one in the SecretRotation's status.renewal.
	Token string `json:"token"`
}

// SlotRenewal is the replacement of a minted slot's resource.
type SlotRenewal struct {
	RenewalRequest `json:",inline"`

	// Address is the instance to replace.
	Address string `json:"address"`

	// InUse is the other slot's instance, if this Workspace has it. A plan that would change it is refused.
	// +optional
	InUse string `json:"inUse,omitempty"`

	// Apart leaves out what the plan would change anyway, which may be the undoing of a change that failed half-way.
	// +optional
	Apart bool `json:"apart,omitempty"`
}

// Target is what a Run is to make true.
type Target struct {
	// Configuration is the Workspace's, with the operator's defaults filled in and a ConfigMap's files made inline.
	Configuration Configuration `json:"configuration"`

	// Revision is the git commit, the OCI digest or Flux's revision.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Revision string `json:"revision,omitempty"`

	// Artifact is the archive of a Flux source.
	// +optional
	Artifact *Artifact `json:"artifact,omitempty"`

	// Values are those of the variables that come from ConfigMaps, as text, and from other Workspaces, as JSON.
	// +optional
	Values map[string]string `json:"values,omitempty"`

	// Staged lists where SecretRotations keep new values before they publish them.
	// +listType=atomic
	// +optional
	Staged []StagedKey `json:"staged,omitempty"`

	// Triggers are the rotations of ephemeral resources that SecretRotations have asked for.
	// +listType=map
	// +listMapKey=source
	// +optional
	Triggers []SourceValue `json:"triggers,omitempty"`

	// Rehearsal makes the Run take its plan through the gates and stop before it writes,
	// so that a rotation has every approval before any Workspace changes a value.
	// +optional
	Rehearsal bool `json:"rehearsal,omitempty"`

	// Policies are those that select the Workspace.
	// +listType=atomic
	// +optional
	Policies []Policy `json:"policies,omitempty"`
}

// Open reports whether no gate and no policy could hold any plan back.
func (t *Target) Open() bool { return t.Configuration.Open() && len(t.Policies) == 0 }

// WorkspaceReference identifies a Workspace in the same namespace.
type WorkspaceReference struct {
	LocalReference `json:",inline"`

	// UID of the Workspace.
	UID types.UID `json:"uid"`

	// Generation of the Workspace that the Run was made from.
	Generation int64 `json:"generation"`
}

// StagedKey says that variables read a key from a staging Secret while that exists.
type StagedKey struct {
	// SecretKeyRef is the live key.
	SecretKeyRef KeyReference `json:"secretKeyRef"`

	// StagingSecret holds the next value under the same key.
	StagingSecret LocalReference `json:"stagingSecret"`
}

// SourceVersion is a version that an ephemeral source has reached.
type SourceVersion struct {
	// Source is var.<name> or the address of an ephemeral resource.
	Source string `json:"source"`

	// Version that it has reached.
	// +kubebuilder:validation:Minimum=1
	Version int64 `json:"version"`
}

// RunStatus is a Run's progress and result. Only the operator writes it, from the runner's report and its pod.
type RunStatus struct {
	// Phase is how far the Run has come.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ApprovedPlan is set by the controller when the plan that the Run is waiting with is approved.
	// +optional
	ApprovedPlan string `json:"approvedPlan,omitempty"`

	// OtherPlans are those with changes that the Run has applied beside the one in plan, as when one settles what another wrote.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +optional
	OtherPlans []Plan `json:"otherPlans,omitempty"`

	// Approvers are those who approved the plans that the Run waited with.
	// +listType=atomic
	// +optional
	Approvers []Actor `json:"approvers,omitempty"`

	// Applied is true once an apply of the whole module has succeeded.
	// +optional
	Applied bool `json:"applied,omitempty"`

	// Renewed is true once a Renew Run's apply has succeeded, however the Run ends.
	// +optional
	Renewed bool `json:"renewed,omitempty"`

	// Pod names the runner pod, once the Run has left the queue. A warm pod has the name of the first Run that it did.
	// +optional
	Pod string `json:"pod,omitempty"`

	// Host is that pod's host name, which the state lock shows.
	// +optional
	Host string `json:"host,omitempty"`

	// EngineEnded is true once it is certain that this Run has no engine process left.
	// +optional
	EngineEnded bool `json:"engineEnded,omitempty"`

	// MayHoldLock is true if the runner could not make sure that it left no lock on the state.
	// +optional
	MayHoldLock bool `json:"mayHoldLock,omitempty"`

	// Warm is true if the pod stays for the Workspace's next Run.
	// +optional
	Warm bool `json:"warm,omitempty"`

	// RescueParts is how many Secrets the runner needs for a state that the backend refused.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=200
	// +optional
	RescueParts int32 `json:"rescueParts,omitempty"`

	// Timings say where the runner's time has gone so far.
	// +optional
	Timings *Timings `json:"timings,omitempty"`

	// AdmittedAt is when the Run left the queue.
	// +optional
	AdmittedAt *metav1.Time `json:"admittedAt,omitempty"`

	// StartedAt is when the runner took the Run.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// FinishedAt is when the Run ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Permanent is true if the Run failed and the same inputs would fail in the same way again.
	// +optional
	Permanent bool `json:"permanent,omitempty"`

	// Digest is a keyed digest of the inputs as the runner read them.
	// +optional
	Digest string `json:"digest,omitempty"`

	// EngineVersion is the version of the engine that ran.
	// +optional
	EngineVersion string `json:"engineVersion,omitempty"`

	// RecordOpened is true once the record is in the configuration's store.
	// +optional
	RecordOpened bool `json:"recordOpened,omitempty"`

	// ApplyStarted is true once the engine may have changed something.
	// +optional
	ApplyStarted bool `json:"applyStarted,omitempty"`

	// StateExists is true if there is a state object, or an apply under way may have written one.
	// +optional
	StateExists bool `json:"stateExists,omitempty"`

	// Lineage is that of the state, if there is one.
	// +optional
	Lineage string `json:"lineage,omitempty"`

	// OutputsReady is true once the runner has handed over the outputs.
	// +optional
	OutputsReady bool `json:"outputsReady,omitempty"`

	// Warnings are things that did not stop the Run. Each becomes an event on the Workspace.
	// +listType=atomic
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`

	Obstacles `json:",inline"`
	Findings  `json:",inline"`
}

// Timings add up, in milliseconds, the time that a Run spent on each kind of work.
type Timings struct {
	// Fetch is for getting the engine and the source.
	// +optional
	Fetch int64 `json:"fetchMillis,omitempty"`

	// Init is for the engine's init.
	// +optional
	Init int64 `json:"initMillis,omitempty"`

	// Plan is for the engine's plans that were not part of an apply.
	// +optional
	Plan int64 `json:"planMillis,omitempty"`

	// Apply is for the engine's applies.
	// +optional
	Apply int64 `json:"applyMillis,omitempty"`

	// Inspect is for the engine's other commands, such as show and state pull.
	// +optional
	Inspect int64 `json:"inspectMillis,omitempty"`
}

// Warning is something that a person should look at.
type Warning struct {
	// Reason is the event's reason.
	Reason string `json:"reason"`

	// Message is the event's message.
	Message string `json:"message"`
}

// Run is one execution of the engine for a Workspace, in one pod. Silken makes Runs; people read them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tofurun,categories=silken
// +kubebuilder:printcolumn:name="Workspace",type=string,JSONPath=`.spec.workspace.name`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Cause",type=string,JSONPath=`.spec.cause`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Run struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the runner is told. It never changes.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Run's spec is immutable"
	Spec RunSpec `json:"spec"`

	// Status is the Run's progress and result.
	// +kubebuilder:default={phase: Pending}
	// +optional
	Status RunStatus `json:"status,omitzero"`
}

// RunList is a list of Runs.
// +kubebuilder:object:root=true
type RunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Run `json:"items"`
}
