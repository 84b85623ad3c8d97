package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretRotationStatus is what Silken has observed of a SecretRotation.
type SecretRotationStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, Diverged and Verified.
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

	// StepStartedAt is the time from which the step's limits count.
	// +optional
	StepStartedAt *metav1.Time `json:"stepStartedAt,omitempty"`

	// ActiveSlot is the slot that the live Secret has.
	// +optional
	ActiveSlot string `json:"activeSlot,omitempty"`

	// Unswitched is true while the live Secret has the credential from before the slots, whose data is neither slot's.
	// +optional
	Unswitched bool `json:"unswitched,omitempty"`

	// Renewal is the slot that is getting a new value, to be switched to or to retire its old one.
	// +optional
	Renewal *Renewal `json:"renewal,omitempty"`

	// Replaced is set for as long as a rollback can return to the value before the current one.
	// +optional
	Replaced *Replaced `json:"replaced,omitempty"`

	// SwitchedAt is when the current value reached the live Secret and its copies. It is kept while pods are followed.
	// +optional
	SwitchedAt *metav1.Time `json:"switchedAt,omitempty"`

	// Rollback is set from when a rotation begins to be undone until the next one starts.
	// +optional
	Rollback *Rollback `json:"rollback,omitempty"`

	// Verification is the latest check.
	// +optional
	Verification *Verification `json:"verification,omitempty"`

	// Generating is true from when Silken decides to bring about the pending version until it has published it.
	// +optional
	Generating bool `json:"generating,omitempty"`

	// PendingRequest is the value of the silken.dev/requested-at annotation that the pending version answers.
	// +optional
	PendingRequest string `json:"pendingRequest,omitempty"`

	// PendingRestarts are the workloads that have yet to be restarted for the current version.
	// +listType=atomic
	// +optional
	PendingRestarts []Workload `json:"pendingRestarts,omitempty"`

	// PendingCopies are the Secrets of copyTo, as namespace/name, that have yet to be written or have their workloads restarted.
	// +listType=set
	// +optional
	PendingCopies []string `json:"pendingCopies,omitempty"`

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

	// LastHandledRollback is the last value of the silken.dev/rollback annotation that has begun a rollback, or found nothing to undo.
	// +optional
	LastHandledRollback string `json:"lastHandledRollback,omitempty"`

	// LastHandledVerify is the last value of the silken.dev/verify annotation whose check has passed or timed out.
	// +optional
	LastHandledVerify string `json:"lastHandledVerify,omitempty"`

	// LastHandledRewrite is the last value of the silken.dev/rewrite annotation that has been passed on to the Workspaces.
	// +optional
	LastHandledRewrite string `json:"lastHandledRewrite,omitempty"`

	// History has the last 10 rotations, the newest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	History []RotationAttempt `json:"history,omitempty"`

	// Workspaces are those that read the value or once wrote it, and whether each has the newest one.
	// +listType=map
	// +listMapKey=name
	// +optional
	Workspaces []WorkspaceDelivery `json:"workspaces,omitempty"`
}

// StepBegan is when the step began. StepStartedAt may be later, since a wait for approval does not count towards a limit.
func (s *SecretRotationStatus) StepBegan() *metav1.Time {
	if len(s.History) > 0 {
		if steps := s.History[0].Steps; len(steps) > 0 && steps[len(steps)-1].Step == s.Step {
			return &steps[len(steps)-1].StartedAt
		}
	}
	return s.StepStartedAt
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
// +kubebuilder:validation:Enum=Preparing;Delivering;Verifying;Restarting;Retiring;RollingBack
type RotationStep string

// The steps of a rotation.
const (
	// StepPreparing gets every approval before any Workspace writes.
	StepPreparing RotationStep = "Preparing"
	// StepDelivering sends the value to the sinks.
	StepDelivering RotationStep = "Delivering"
	// StepVerifying logs in with the value.
	StepVerifying RotationStep = "Verifying"
	// StepRestarting follows the publishing, and lasts until the consumers have rolled out.
	StepRestarting RotationStep = "Restarting"
	// StepRetiring waits until nothing holds the old slot's value, and then renews that slot.
	StepRetiring RotationStep = "Retiring"
	// StepRollingBack brings the earlier value back. If the new one was published, the consumers then restart again.
	StepRollingBack RotationStep = "RollingBack"
)

// Renewal is a slot on its way to a new value.
type Renewal struct {
	// Slot is its name.
	Slot string `json:"slot"`

	// Replaces is the HMAC of the value that it must no longer have. If that is empty, the value that it has will do.
	// +optional
	Replaces string `json:"replaces,omitempty"`

	// Token asks the Workspace of a minted slot to replace its resource, once.
	// +optional
	Token string `json:"token,omitempty"`
}

// Replaced is the value before the current one.
type Replaced struct {
	// Slot has that value, and is not yet retired. With no slots, the Secret silken-previous-<name> has it.
	// +optional
	Slot string `json:"slot,omitempty"`

	// Since is when that value took effect.
	Since metav1.Time `json:"since"`
}

// Rollback says why a rotation is undone.
type Rollback struct {
	// Requested is true if a person asked for it.
	// +optional
	Requested bool `json:"requested,omitempty"`

	// Message says what went wrong, or who asked.
	Message string `json:"message"`

	// Time is when it began. The schedule counts from then.
	Time metav1.Time `json:"time"`
}

// Verification is a check of one value, which may take several pods.
type Verification struct {
	// Fingerprint is the HMAC of that value.
	Fingerprint string `json:"fingerprint"`

	// Request is the value of the silken.dev/verify annotation that the check answers.
	// +optional
	Request string `json:"request,omitempty"`

	// StartedAt is the time from which verify.timeout counts.
	StartedAt metav1.Time `json:"startedAt"`

	// Pod names the latest pod, and the Secret that it reads. One that failed is kept until the next begins.
	// +optional
	Pod string `json:"pod,omitempty"`

	// FinishedAt is when that pod was seen to have ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Passed is true once a pod has logged in.
	// +optional
	Passed bool `json:"passed,omitempty"`

	// Problem says how the last pod failed. It has nothing that the pod wrote.
	// +optional
	Problem string `json:"problem,omitempty"`
}

// RotationAttempt is one rotation, from its cause to its end.
type RotationAttempt struct {
	// Version is the one that it set out to bring.
	Version int64 `json:"version"`

	// Cause is what asked for it.
	Cause RotationCause `json:"cause"`

	// Actors are those who asked for it, and for its rollback.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=4
	// +optional
	Actors []Actor `json:"actors,omitempty"`

	// Slot is the one that it renewed.
	// +optional
	Slot string `json:"slot,omitempty"`

	// Steps are those that it has begun, in order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Steps []StepTime `json:"steps,omitempty"`

	// StartedAt is when it began.
	StartedAt metav1.Time `json:"startedAt"`

	// PublishedAt is when the live Secret had the new value.
	// +optional
	PublishedAt *metav1.Time `json:"publishedAt,omitempty"`

	// Verified is true if a pod logged in with the value before that.
	// +optional
	Verified bool `json:"verified,omitempty"`

	// FinishedAt is when it ended.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// Outcome is how it ended.
	// +optional
	Outcome RotationOutcome `json:"outcome,omitempty"`

	// Message says why it was rolled back.
	// +optional
	Message string `json:"message,omitempty"`
}

// StepTime is the beginning of a step.
type StepTime struct {
	// Step is the one that began.
	Step RotationStep `json:"step"`

	// StartedAt is when.
	StartedAt metav1.Time `json:"startedAt"`
}

// RotationCause is what asked for a rotation.
// +kubebuilder:validation:Enum=Request;Schedule;Missing;Changed;CheckFailed;Restored
type RotationCause string

// The causes of a rotation.
const (
	// RotationRequested is the silken.dev/requested-at annotation.
	RotationRequested RotationCause = "Request"
	// RotationScheduled is the schedule or interval.
	RotationScheduled RotationCause = "Schedule"
	// RotationMissing is a live Secret with no value.
	RotationMissing RotationCause = "Missing"
	// RotationChanged is a value that something else has written, or that a Workspace has made anew.
	RotationChanged RotationCause = "Changed"
	// RotationCheckFailed is a minted credential that no longer logs in.
	RotationCheckFailed RotationCause = "CheckFailed"
	// RotationRestored is a staged value that has come back from a backup.
	RotationRestored RotationCause = "Restored"
)

// RotationOutcome is how a rotation ended. One that was abandoned was given up before its value was published, or overtaken.
// +kubebuilder:validation:Enum=Succeeded;RolledBack;Abandoned
type RotationOutcome string

// The outcomes of a rotation.
const (
	OutcomeSucceeded  RotationOutcome = "Succeeded"
	OutcomeRolledBack RotationOutcome = "RolledBack"
	OutcomeAbandoned  RotationOutcome = "Abandoned"
)
