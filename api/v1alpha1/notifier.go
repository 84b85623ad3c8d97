package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NotifierType is the form of a Notifier's messages.
// +kubebuilder:validation:Enum=Slack;Teams;Webhook
type NotifierType string

// The types of Notifier.
const (
	NotifierSlack   NotifierType = "Slack"
	NotifierTeams   NotifierType = "Teams"
	NotifierWebhook NotifierType = "Webhook"
)

// NotifierEvent is something that a Notifier tells of.
// +kubebuilder:validation:Enum=Failed;AwaitingApproval;Drifted;Rotated;RolledBack
type NotifierEvent string

// The events of a Notifier.
const (
	EventFailed           NotifierEvent = "Failed"
	EventAwaitingApproval NotifierEvent = "AwaitingApproval"
	EventDrifted          NotifierEvent = "Drifted"
	EventRotated          NotifierEvent = "Rotated"
	EventRolledBack       NotifierEvent = "RolledBack"
)

// NotifierSpec says what to tell, and where.
type NotifierSpec struct {
	// Type is Slack, for an incoming webhook; Teams, for a workflow's webhook; or Webhook, for CloudEvents.
	Type NotifierType `json:"type"`

	// SecretRef names a Secret with the key address and, optionally, ca.crt. With signingKey too, a Webhook's requests are signed.
	SecretRef LocalReference `json:"secretRef"`

	// Events are those to tell of. With Failed comes a message when the failure ends. The default is all.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +optional
	Events []NotifierEvent `json:"events,omitempty"`

	// Selector chooses the namespace's Workspaces and SecretRotations by their labels. The default is all.
	// +optional
	Selector metav1.LabelSelector `json:"selector,omitzero"`
}

// NotifierStatus says how the messages have fared.
type NotifierStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// LastSentAt is when the endpoint last took a message.
	// +optional
	LastSentAt *metav1.Time `json:"lastSentAt,omitempty"`

	// Told identifies what has been told and still holds, so that it is not told again.
	// +listType=set
	// +optional
	Told []string `json:"told,omitempty"`

	// Failures counts the attempts in a row that have failed. Retries slow down as it grows.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// RetryAt is when the next attempt is made.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
}

// Notifier tells a chat channel or a webhook what happens to its namespace's Workspaces and SecretRotations.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=silken
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last sent",type=date,JSONPath=`.status.lastSentAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Notifier struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to tell, and where.
	Spec NotifierSpec `json:"spec"`

	// Status says how the messages have fared.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status NotifierStatus `json:"status,omitzero"`
}

// NotifierList is a list of Notifiers.
// +kubebuilder:object:root=true
type NotifierList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Notifier `json:"items"`
}
