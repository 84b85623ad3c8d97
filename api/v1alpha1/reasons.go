package v1alpha1

// Reason says in one word why a condition has its status. Each has a row in docs/troubleshooting.md.
type Reason string

// Reasons for ordinary progress.
const (
	ReasonSucceeded   Reason = "Succeeded"
	ReasonProgressing Reason = "Progressing"
	ReasonQueued      Reason = "Queued"
	ReasonCancelled   Reason = "Cancelled"
	ReasonSuspended   Reason = "Suspended"
	ReasonSuperseded  Reason = "Superseded"
)

// Reasons why a plan is not applied.
const (
	ReasonAwaitingApproval Reason = "AwaitingApproval"
	ReasonAwaitingOthers   Reason = "AwaitingOthers"
	ReasonPlanOnly         Reason = "PlanOnly"
	ReasonDriftDetected    Reason = "DriftDetected"
	ReasonWindowClosed     Reason = "WindowClosed"
	ReasonRotationBlocked  Reason = "RotationBlocked"
	ReasonRenewalRefused   Reason = "RenewalRefused"
	ReasonOperationInvalid Reason = "OperationInvalid"
	ReasonPolicyDenied     Reason = "PolicyDenied"
)

// Reasons about other Workspaces.
const (
	ReasonDependencyNotReady Reason = "DependencyNotReady"
	ReasonDependencyCycle    Reason = "DependencyCycle"
	ReasonOutputNotFound     Reason = "OutputNotFound"
	ReasonDependantsRemain   Reason = "DependantsRemain"
)

// Reasons about a Workspace's inputs.
const (
	ReasonSecretNotFound         Reason = "SecretNotFound"
	ReasonConfigMapNotFound      Reason = "ConfigMapNotFound"
	ReasonKeyNotFound            Reason = "KeyNotFound"
	ReasonServiceAccountNotFound Reason = "ServiceAccountNotFound"
	ReasonVariableUndeclared     Reason = "VariableUndeclared"
	ReasonVariableNotEphemeral   Reason = "VariableNotEphemeral"
	ReasonVariableNotSet         Reason = "VariableNotSet"
	ReasonVariableOverridden     Reason = "VariableOverridden"
	ReasonNotAllowed             Reason = "NotAllowed"
	ReasonValueInvalid           Reason = "ValueInvalid"
	ReasonEnvironmentRefused     Reason = "EnvironmentRefused"
)

// Reasons about the module and the engine.
const (
	ReasonSourceUnavailable    Reason = "SourceUnavailable"
	ReasonRefNotFound          Reason = "RefNotFound"
	ReasonSourceInvalid        Reason = "SourceInvalid"
	ReasonConfigurationInvalid Reason = "ConfigurationInvalid"
	ReasonEngineUnsuitable     Reason = "EngineUnsuitable"
	ReasonInitFailed           Reason = "InitFailed"
	ReasonPlanFailed           Reason = "PlanFailed"
	ReasonApplyFailed          Reason = "ApplyFailed"
	ReasonDestroyFailed        Reason = "DestroyFailed"
	ReasonSinkNotRotatable     Reason = "SinkNotRotatable"
	ReasonSecretWouldBeStored  Reason = "SecretWouldBeStored"
	ReasonOutputsRefused       Reason = "OutputsRefused"
)

// Reasons about state and the record.
const (
	ReasonStateInvalid         Reason = "StateInvalid"
	ReasonBucketNotFound       Reason = "BucketNotFound"
	ReasonStateUnavailable     Reason = "StateUnavailable"
	ReasonStateLocked          Reason = "StateLocked"
	ReasonStateLost            Reason = "StateLost"
	ReasonStateRescued         Reason = "StateRescued"
	ReasonRescueConflict       Reason = "RescueConflict"
	ReasonCreatesUnsaved       Reason = "CreatesUnsaved"
	ReasonStateNotOwned        Reason = "StateNotOwned"
	ReasonStateLocationChanged Reason = "StateLocationChanged"
	ReasonEncryptionKeyWrong   Reason = "EncryptionKeyWrong"
	ReasonRecordConflict       Reason = "RecordConflict"
	ReasonRecordUnavailable    Reason = "RecordUnavailable"
	ReasonRecordInvalid        Reason = "RecordInvalid"
)

// Reasons about the runner pod and Silken's own objects.
const (
	ReasonImagePullFailed      Reason = "ImagePullFailed"
	ReasonPodNotStarted        Reason = "PodNotStarted"
	ReasonRunnerLost           Reason = "RunnerLost"
	ReasonReportInvalid        Reason = "ReportInvalid"
	ReasonEngineKilled         Reason = "EngineKilled"
	ReasonInterrupted          Reason = "Interrupted"
	ReasonTimedOut             Reason = "TimedOut"
	ReasonNamespaceTerminating Reason = "NamespaceTerminating"
	ReasonNameTaken            Reason = "NameTaken"
	ReasonWriteRefused         Reason = "WriteRefused"
	ReasonUnreadable           Reason = "Unreadable"
	ReasonInternalError        Reason = "InternalError"
)

// Reasons on a SecretRotation.
const (
	ReasonDelivering        Reason = "Delivering"
	ReasonDeliveryFailed    Reason = "DeliveryFailed"
	ReasonRotationHeld      Reason = "RotationHeld"
	ReasonSinkAhead         Reason = "SinkAhead"
	ReasonRotationConflict  Reason = "RotationConflict"
	ReasonScheduleInvalid   Reason = "ScheduleInvalid"
	ReasonWorkspaceNotFound Reason = "WorkspaceNotFound"
	ReasonSourceNotFound    Reason = "SourceNotFound"
	ReasonPublishFailed     Reason = "PublishFailed"
	ReasonRestartFailed     Reason = "RestartFailed"
	ReasonVerifying         Reason = "Verifying"
	ReasonVerifyFailed      Reason = "VerifyFailed"
	ReasonRestarting        Reason = "Restarting"
	ReasonRolloutFailed     Reason = "RolloutFailed"
	ReasonRetiring          Reason = "Retiring"
	ReasonRetirementBlocked Reason = "RetirementBlocked"
	ReasonRollingBack       Reason = "RollingBack"
	ReasonRolledBack        Reason = "RolledBack"
	ReasonRollbackFailed    Reason = "RollbackFailed"
	ReasonTemplateInvalid   Reason = "TemplateInvalid"
	ReasonCopyRefused       Reason = "CopyRefused"
	ReasonMaxAgeExceeded    Reason = "MaxAgeExceeded"
)

// Reasons about policies, forges and Notifiers.
const (
	ReasonPolicyInvalid      Reason = "PolicyInvalid"
	ReasonForgeUnavailable   Reason = "ForgeUnavailable"
	ReasonNotifierInvalid    Reason = "NotifierInvalid"
	ReasonNotificationFailed Reason = "NotificationFailed"
)
