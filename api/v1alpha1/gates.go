package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Approval says which plans need a person.
// +kubebuilder:validation:Enum=Auto;NonDestructive;Manual;Never
type Approval string

// The approval policies.
const (
	ApprovalAuto           Approval = "Auto"
	ApprovalNonDestructive Approval = "NonDestructive"
	ApprovalManual         Approval = "Manual"
	ApprovalNever          Approval = "Never"
)

// DriftPolicy says what to do about resources that differ from what was applied.
// +kubebuilder:validation:Enum=Correct;Report
type DriftPolicy string

// The drift policies.
const (
	DriftCorrect DriftPolicy = "Correct"
	DriftReport  DriftPolicy = "Report"
)

// Gates are what a plan must pass before it is applied. They apply to a destroy and to operations too.
type Gates struct {
	// Approval is Auto; NonDestructive, for a person to approve plans that destroy or replace anything but
	// a rotated sink; Manual, for a person to approve every plan with changes; or Never, to plan only.
	// +kubebuilder:default=Auto
	// +optional
	Approval Approval `json:"approval,omitempty"`

	// RotationApproval is Auto or Manual, for plans that deliver a new value.
	// The default is Manual if approval is Manual or Never, and otherwise Auto.
	// +kubebuilder:validation:XValidation:rule="self in ['Auto', 'Manual']",message="must be Auto or Manual"
	// +optional
	RotationApproval Approval `json:"rotationApproval,omitempty"`

	// Drift is Correct, to apply subject to approval, or Report, to apply only a plan that a person approves.
	// +kubebuilder:default=Correct
	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`

	// Windows limit when changes are applied: never in a Deny window and, if there are Allow windows, only in one.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Windows []Window `json:"windows,omitempty"`
}

// RotationNeedsApproval is RotationApproval with its default.
func (g Gates) RotationNeedsApproval() bool {
	if g.RotationApproval != "" {
		return g.RotationApproval == ApprovalManual
	}
	return g.Approval == ApprovalManual || g.Approval == ApprovalNever
}

// Open reports whether no gate could hold any plan back.
func (g Gates) Open() bool {
	return (g.Approval == "" || g.Approval == ApprovalAuto) && !g.RotationNeedsApproval() && g.Drift != DriftReport && len(g.Windows) == 0
}

// WindowKind says whether a window allows or denies.
// +kubebuilder:validation:Enum=Allow;Deny
type WindowKind string

// The kinds of window.
const (
	WindowAllow WindowKind = "Allow"
	WindowDeny  WindowKind = "Deny"
)

// Window is a recurring span of time.
type Window struct {
	// Kind is Allow or Deny.
	Kind WindowKind `json:"kind"`

	// Schedule is when the window begins, as a five-field cron expression.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`

	// Duration is how long it lasts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 8h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone of the schedule, such as Europe/Berlin. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9_+/-]*$`
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// HoldRotations makes the window count for rotations too. By default they go ahead at any time.
	// +optional
	HoldRotations bool `json:"holdRotations,omitempty"`
}

// Operation is a one-off request. Set replace, targets or both; or refreshOnly; or planRef.
type Operation struct {
	// Token is any text that differs from the last operation's.
	Token string `json:"token"`

	// Replace lists resource instances to replace.
	// +listType=atomic
	// +optional
	Replace []string `json:"replace,omitempty"`

	// Targets limits the apply to these addresses and what they depend on.
	// +listType=atomic
	// +optional
	Targets []string `json:"targets,omitempty"`

	// RefreshOnly updates state to match the resources, and changes none of them.
	// +optional
	RefreshOnly bool `json:"refreshOnly,omitempty"`

	// PlanRef plans another git ref and applies nothing.
	// +optional
	PlanRef string `json:"planRef,omitempty"`
}
