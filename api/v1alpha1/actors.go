package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SignaturePrefix and the name of a request's annotation make the annotation that says who asked: by.silken.dev/approve is for
// silken.dev/approve. Its value is the request's, a space, and the user's name. The chart's admission policy refuses a false one.
const SignaturePrefix = "by."

// Act is what a person asked for.
// +kubebuilder:validation:Enum=Approve;Run;Operate;Unlock;Acknowledge;Rotate;RollBack
type Act string

// The acts that are recorded.
const (
	ActApprove     Act = "Approve"
	ActRun         Act = "Run"
	ActOperate     Act = "Operate"
	ActUnlock      Act = "Unlock"
	ActAcknowledge Act = "Acknowledge"
	ActRotate      Act = "Rotate"
	ActRollBack    Act = "RollBack"
)

// Actor is who asked for something.
type Actor struct {
	// Act is what was asked for.
	Act Act `json:"act"`

	// Subject is the ID of the plan, lock or risk, for an act that names one.
	// +optional
	Subject string `json:"subject,omitempty"`

	// Name is the user's or, for a request that was not signed, that of the program which made it.
	// +optional
	Name string `json:"name,omitempty"`

	// Verified is true if the API server has checked the name. Otherwise it is only what the client claimed.
	Verified bool `json:"verified"`
}

// TrailStatus says how much of the trail is written.
type TrailStatus struct {
	// LastRun is the number of the newest Run in the trail.
	// +optional
	LastRun int64 `json:"lastRun,omitempty"`

	// Rotations names the newest entry of each SecretRotation.
	// +listType=set
	// +optional
	Rotations []string `json:"rotations,omitempty"`

	// Problem says why the last attempt to write failed.
	// +optional
	Problem string `json:"problem,omitempty"`

	// Failures counts the attempts in a row that have failed. Retries slow down as it grows.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// RetryAt is when the next attempt is made.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
}
