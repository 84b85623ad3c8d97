package v1alpha1

const (
	// RequestAnnotation asks a Workspace to run, or a SecretRotation to rotate, once for each new value.
	// The value is acknowledged in status.lastHandledRequest.
	RequestAnnotation = "silken.dev/requested-at"

	// ApproveAnnotation approves the plan whose ID is its value, once.
	ApproveAnnotation = "silken.dev/approve"

	// OperationAnnotation asks a Workspace for a one-off Operation, written as JSON.
	// Its token is acknowledged in status.lastHandledOperation.
	OperationAnnotation = "silken.dev/operation"

	// UnlockAnnotation asks a Workspace to release the state lock whose ID is its value, whoever holds it.
	// The value is acknowledged in status.lastHandledUnlock.
	UnlockAnnotation = "silken.dev/unlock"

	// AcknowledgeAnnotation accepts a risk that a Workspace's Ready condition names together with this value:
	// creating resources again after a killed apply, or taking a state over from another owner.
	AcknowledgeAnnotation = "silken.dev/acknowledge"

	// CancelAnnotation stops the Run that it is on, whatever its value. Its Workspace does not retry it.
	CancelAnnotation = "silken.dev/cancel"

	// RollbackAnnotation has a SecretRotation undo the rotation in progress, or go back to the slot not yet retired, once for each new value.
	RollbackAnnotation = "silken.dev/rollback"

	// VerifyAnnotation has a SecretRotation check its live value, once for each new value.
	VerifyAnnotation = "silken.dev/verify"

	// RewriteAnnotation has a SecretRotation's Workspaces write the live value to its sinks again, once for each new value.
	RewriteAnnotation = "silken.dev/rewrite"

	// RewriteAnnotationPrefix and a key's name make an annotation of a Secret. When it changes, Workspaces deliver that key again.
	RewriteAnnotationPrefix = "rewrite.silken.dev/"

	// AcceptFromAnnotation lets the SecretRotation that it names, as namespace/name, write to the Secret that it is on.
	AcceptFromAnnotation = "silken.dev/accept-from"

	// InUseFinalizer holds a Secret or ConfigMap that a Workspace needs for its destroy.
	InUseFinalizer = "silken.dev/in-use"

	// WorkspaceLabel is on everything made for a Workspace. Its value is the Workspace's name,
	// shortened with a hash if that is longer than 63 characters.
	WorkspaceLabel = "silken.dev/workspace"

	// SecretRotationLabel is on everything made for a SecretRotation, with its name shortened likewise.
	SecretRotationLabel = "silken.dev/secret-rotation"

	// WorkspaceUIDLabel is on a fingerprint key, with the UID of the Workspace that it was made for. After a restore they differ.
	WorkspaceUIDLabel = "silken.dev/workspace-uid"

	// ArchivedLabel is on the Runs that are kept only for people to read. The operator does not cache them.
	ArchivedLabel = "silken.dev/archived"

	// Finalizer holds an object until Silken has finished with what it started for it.
	Finalizer = "silken.dev/finalizer"
)

// Condition types. Ready, Reconciling and Stalled follow kstatus: the last two are present only while true.
const (
	// ReadyCondition is true when the observed generation and the current inputs are applied.
	ReadyCondition = "Ready"
	// ReconcilingCondition is true while Silken is working, or will retry by itself.
	ReconcilingCondition = "Reconciling"
	// StalledCondition is true when no retry can help until something is changed.
	StalledCondition = "Stalled"
	// DriftedCondition is true on a Workspace whose resources differ from what was applied.
	DriftedCondition = "Drifted"
	// DivergedCondition is present, and true, on a SecretRotation that is not moving while a sink may be ahead of the live Secret.
	DivergedCondition = "Diverged"
	// VerifiedCondition says, on a SecretRotation with verify, whether a pod has logged in with the live value.
	VerifiedCondition = "Verified"
	// RotatableCondition is false on a Workspace with a sink that a new value could not reach.
	RotatableCondition = "Rotatable"
)

// The keys of a Run's attachments, in the ConfigMap <run>-runner.
const (
	// ReportLog is the redacted log.
	ReportLog = "log"
	// ReportPlan is the redacted plan, for a Run that saved one.
	ReportPlan = "plan"
	// ReportImports has import blocks for the resources in status.unsaved.
	ReportImports = "imports.tf"
	// ReportOutputs is a JSON object with the outputs that are not sensitive.
	ReportOutputs = "outputs.json"
)

// LocalReference names an object in the same namespace.
type LocalReference struct {
	// Name of the object.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// KeyReference names one key of a Secret or ConfigMap in the same namespace.
type KeyReference struct {
	// Name of the object.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// Key within the object's data.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}
