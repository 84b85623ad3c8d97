package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DeletionPolicy says what becomes of a Workspace's resources when it is deleted.
// +kubebuilder:validation:Enum=Retain;Destroy
type DeletionPolicy string

// The deletion policies.
const (
	DeletionRetain  DeletionPolicy = "Retain"
	DeletionDestroy DeletionPolicy = "Destroy"
)

// WorkspaceSpec is a root module, its inputs and its state.
// +kubebuilder:validation:XValidation:rule="!has(self.pullRequests) || has(self.source.git)",message="pullRequests needs source.git"
// +kubebuilder:validation:XValidation:rule="!(has(self.pullRequests) && has(self.pullRequests.serviceAccountName) && has(self.serviceAccountName) && self.pullRequests.serviceAccountName == self.serviceAccountName)",message="pullRequests.serviceAccountName must differ from serviceAccountName, whose rights a plan would share"
// +kubebuilder:validation:XValidation:rule="!(has(self.trail) && self.trail && has(self.state) && has(self.state.fromModule))",message="trail needs state.s3"
type WorkspaceSpec struct {
	Configuration `json:",inline"`

	// DependsOn lists Workspaces that must be Ready before this one applies, and that are destroyed only after it.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	DependsOn []LocalReference `json:"dependsOn,omitempty"`

	// Interval is how long after a run the resources are checked for drift. Up to a tenth is added
	// so that Workspaces spread out.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 1h"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// DeletionPolicy is Retain, to leave the resources, state and record when the Workspace is deleted,
	// or Destroy, to destroy the resources first.
	// +kubebuilder:default=Retain
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend stops new runs, a destroy included. A run that has begun finishes.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// PullRequests has pull requests planned, and the plans posted on them.
	// +optional
	PullRequests *PullRequests `json:"pullRequests,omitempty"`

	// Trail keeps a JSON object for each Run and each rotation beside the state, under <key>.silken-trail/.
	// +optional
	Trail bool `json:"trail,omitempty"`
}

// WorkspaceStatus is what Silken has observed of a Workspace.
type WorkspaceStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, Drifted and Rotatable.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// LastHandledRequest is the last value of the silken.dev/requested-at annotation that a run answered.
	// +optional
	LastHandledRequest string `json:"lastHandledRequest,omitempty"`

	// LastHandledOperation is the token of the last silken.dev/operation that has ended.
	// +optional
	LastHandledOperation string `json:"lastHandledOperation,omitempty"`

	// LastHandledUnlock is the last value of the silken.dev/unlock annotation that a run answered.
	// +optional
	LastHandledUnlock string `json:"lastHandledUnlock,omitempty"`

	// LastAttemptedRevision is the revision that the newest Apply Run was given.
	// +optional
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`

	// LastAppliedRun names the Run whose module and variables were last applied in full.
	// Rotations and the destroy use them, so it is kept.
	// +optional
	LastAppliedRun string `json:"lastAppliedRun,omitempty"`

	// LastAppliedBasis is a keyed digest of that Run's module and ordinary inputs.
	// +optional
	LastAppliedBasis string `json:"lastAppliedBasis,omitempty"`

	// LastAppliedRevision is the revision that was last applied in full.
	// +optional
	LastAppliedRevision string `json:"lastAppliedRevision,omitempty"`

	// ActiveRun names the Run in progress.
	// +optional
	ActiveRun string `json:"activeRun,omitempty"`

	// LastRun is the last Run that ended.
	// +optional
	LastRun *RunSummary `json:"lastRun,omitempty"`

	// LastApply is the last Apply or Destroy Run that ended.
	// +optional
	LastApply *RunSummary `json:"lastApply,omitempty"`

	// LastRotation is the last Rotate Run that ended.
	// +optional
	LastRotation *RunSummary `json:"lastRotation,omitempty"`

	// LastOperation is the last Operate Run that ended.
	// +optional
	LastOperation *RunSummary `json:"lastOperation,omitempty"`

	// State is where the state is, once a run has applied to it.
	// +optional
	State *StateLocation `json:"state,omitempty"`

	// Lineage is that of the state that a run last applied to.
	// +optional
	Lineage string `json:"lineage,omitempty"`

	// RecordStore is where the record is.
	// +optional
	RecordStore *RecordStore `json:"recordStore,omitempty"`

	// InUse lists, as Kind/name, the Secrets and ConfigMaps that are held for a destroy.
	// +listType=set
	// +optional
	InUse []string `json:"inUse,omitempty"`

	// DeletionGeneration is the generation at which the Workspace was deleted.
	// A destroy uses the current module and variables only if the spec has been edited since.
	// +optional
	DeletionGeneration int64 `json:"deletionGeneration,omitempty"`

	// OutputsRun names the Run that last read the outputs.
	// +optional
	OutputsRun string `json:"outputsRun,omitempty"`

	// OutputSecret names the Secret that Silken has filled with outputs.
	// +optional
	OutputSecret string `json:"outputSecret,omitempty"`

	// OutputsPending is true from when an apply begins until that Secret, and those of minted slots, have the outputs that follow from it.
	// +optional
	OutputsPending bool `json:"outputsPending,omitempty"`

	// Minted lists the slots of SecretRotations whose outputs the Workspace has written, or has found that it cannot.
	// +listType=map
	// +listMapKey=rotation
	// +listMapKey=slot
	// +optional
	Minted []MintedSlot `json:"minted,omitempty"`

	// Renewals has the last renewal of each of those slots that has had a Run.
	// +listType=map
	// +listMapKey=rotation
	// +listMapKey=slot
	// +optional
	Renewals []RenewalProgress `json:"renewals,omitempty"`

	// Rehearsed lists the values whose plan has passed the gates, while it waits for other Workspaces' approvals.
	// +listType=map
	// +listMapKey=source
	// +optional
	Rehearsed []SourceValue `json:"rehearsed,omitempty"`

	// SinksUnknown is true for a Workspace that is back from a backup and has found only drift, until a Run has told what its sinks hold.
	// +optional
	SinksUnknown bool `json:"sinksUnknown,omitempty"`

	// Policies names the PlanPolicies and ClusterPlanPolicies that select the Workspace.
	// +listType=set
	// +optional
	Policies []string `json:"policies,omitempty"`

	// PullRequests is how the pull requests stand.
	// +optional
	PullRequests *PullRequestsStatus `json:"pullRequests,omitempty"`

	// Trail says how much of the trail is written.
	// +optional
	Trail *TrailStatus `json:"trail,omitempty"`

	// FormerRunners are the last 10 that may have left a lock, since the state was last known to have none.
	// +listType=atomic
	// +optional
	FormerRunners []FormerRunner `json:"formerRunners,omitempty"`

	Obstacles `json:",inline"`
	Findings  `json:",inline"`
}

// MintedSlot is a slot whose credential one of the Workspace's resources mints. That credential is in state.
type MintedSlot struct {
	// Rotation is the name of the SecretRotation.
	Rotation string `json:"rotation"`

	// Slot is the slot's name.
	Slot string `json:"slot"`

	// Token is that of the last renewal that has replaced the resource, and whose outputs are in the Secret silken-minted-<rotation>.
	// +optional
	Token string `json:"token,omitempty"`

	// Problem says why that Secret does not have the slot's outputs.
	// +optional
	Problem string `json:"problem,omitempty"`

	// Digest identifies the outputs that the slot names. It is "unknown" from when an apply begins until they are written again.
	// +optional
	Digest string `json:"digest,omitempty"`
}

// RenewalProgress is how far the replacement of a minted slot's resource has come.
type RenewalProgress struct {
	RenewalRequest `json:",inline"`

	// Renewed is true once the resource has been replaced. It is not replaced again for this token.
	// +optional
	Renewed bool `json:"renewed,omitempty"`

	// LastRun is the last Renew Run for this token that ended.
	// +optional
	LastRun *RunSummary `json:"lastRun,omitempty"`
}

// StateLocation identifies a state object.
type StateLocation struct {
	// Bucket that holds the state.
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// Key of the state object.
	// +optional
	Key string `json:"key,omitempty"`

	// FromModule is the Workspace's name, if the state is in the module's own backend.
	// +optional
	FromModule string `json:"fromModule,omitempty"`
}

// RunSummary is what a Workspace remembers of a Run that ended.
type RunSummary struct {
	// Name of the Run. It is empty for an operation that was refused without one.
	Name string `json:"name"`

	// Number of the Run. Runs of a Workspace count from 1.
	Number int64 `json:"number"`

	// Type of the Run.
	Type RunType `json:"type"`

	// Phase that the Run ended in.
	Phase RunPhase `json:"phase"`

	// Reason for that phase.
	Reason Reason `json:"reason"`

	// Message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// Stalled is true if the same inputs would fail in the same way again.
	// +optional
	Stalled bool `json:"stalled,omitempty"`

	// Failures counts the Runs in a row that failed on the same inputs. Retries slow down as it grows.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// Operation is the token of an Operate Run's operation.
	// +optional
	Operation string `json:"operation,omitempty"`

	// Request is the value of silken.dev/requested-at that the Run was made under.
	// +optional
	Request string `json:"request,omitempty"`

	// Acknowledged is the value of silken.dev/acknowledge that the Run was made under.
	// +optional
	Acknowledged string `json:"acknowledged,omitempty"`

	// Basis is a keyed digest of the Run's module and ordinary inputs.
	// +optional
	Basis string `json:"basis,omitempty"`

	// PlanID is the ID of the plan that a Held Run did not apply.
	// +optional
	PlanID string `json:"planID,omitempty"`

	// Digest is a keyed digest of all that the Run read. A run is due when it no longer matches.
	Digest string `json:"digest"`

	// FinishedAt is when the Run ended.
	FinishedAt metav1.Time `json:"finishedAt"`
}

// Workspace applies an OpenTofu root module and keeps it applied. When a Secret that it reads changes,
// it delivers the new value to every write-only attribute that the Secret feeds.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tofuws,categories=silken
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last run",type=date,JSONPath=`.status.lastRun.finishedAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.lastAppliedRevision`,priority=1
// +kubebuilder:printcolumn:name="Stored secrets",type=integer,JSONPath=`.status.audit.count`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Workspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the module, its inputs and its state.
	Spec WorkspaceSpec `json:"spec"`

	// Status is what Silken has observed.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WorkspaceStatus `json:"status,omitzero"`
}

// WorkspaceList is a list of Workspaces.
// +kubebuilder:object:root=true
type WorkspaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Workspace `json:"items"`
}
