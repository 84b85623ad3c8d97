package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PolicyAction is what becomes of a plan that a rule matches.
// +kubebuilder:validation:Enum=Deny;RequireApproval;Warn
type PolicyAction string

// The actions of a rule.
const (
	PolicyDeny            PolicyAction = "Deny"
	PolicyRequireApproval PolicyAction = "RequireApproval"
	PolicyWarn            PolicyAction = "Warn"
)

// PolicyRule is one thing to look for in a plan.
type PolicyRule struct {
	// Name of the rule, for messages.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?$`
	Name string `json:"name"`

	// Expression is CEL over changes, run and workspace. The action is taken if it is true.
	// If it does not compile, fails or passes its cost limit, the plan is denied.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression"`

	// Action is Deny, which no approval lifts; RequireApproval, whatever the Workspace's approval is; or Warn.
	// +kubebuilder:default=Deny
	// +optional
	Action PolicyAction `json:"action,omitempty"`

	// Message tells the plan's author what to do.
	// +kubebuilder:validation:MaxLength=500
	// +optional
	Message string `json:"message,omitempty"`
}

// PlanPolicySpec is a list of rules, and the Workspaces that they are for.
type PlanPolicySpec struct {
	// WorkspaceSelector chooses Workspaces by their labels. The default is all. Whoever may edit a Workspace may change those.
	// +optional
	WorkspaceSelector metav1.LabelSelector `json:"workspaceSelector,omitzero"`

	// Rules are all tried on each plan that has changes.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Rules []PolicyRule `json:"rules"`
}

// ClusterPlanPolicySpec adds the namespaces that the rules are for.
type ClusterPlanPolicySpec struct {
	PlanPolicySpec `json:",inline"`

	// NamespaceSelector chooses namespaces by their labels. The default is all.
	// +optional
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector,omitzero"`
}

// PlanPolicyStatus says whether a policy can be used.
type PlanPolicyStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready and Stalled, which name any rule that does not compile.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Policy is a PlanPolicy or a ClusterPlanPolicy, as a Run is given it.
type Policy struct {
	// Name is PlanPolicy/<name> or ClusterPlanPolicy/<name>.
	Name string `json:"name"`

	// Rules are the policy's.
	// +listType=atomic
	Rules []PolicyRule `json:"rules"`
}

// PolicyResult is a rule that has matched a plan, or could not be tried on it.
type PolicyResult struct {
	// Policy is PlanPolicy/<name> or ClusterPlanPolicy/<name>.
	Policy string `json:"policy"`

	// Rule is the rule's name.
	Rule string `json:"rule"`

	// Action is the rule's, or Deny if it could not be tried.
	Action PolicyAction `json:"action"`

	// Message is the rule's, or says why it could not be tried.
	// +optional
	Message string `json:"message,omitempty"`
}

// PlanPolicy holds the plans of its namespace's Workspaces to rules.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=silken
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PlanPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the rules.
	Spec PlanPolicySpec `json:"spec"`

	// Status says whether they compile.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PlanPolicyStatus `json:"status,omitzero"`
}

// PlanPolicyList is a list of PlanPolicies.
// +kubebuilder:object:root=true
type PlanPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PlanPolicy `json:"items"`
}

// ClusterPlanPolicy holds the plans of Workspaces in any namespace to rules.
// It is in no category, since `kubectl get silken` would then fail for those who may see only a namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterPlanPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the rules.
	Spec ClusterPlanPolicySpec `json:"spec"`

	// Status says whether they compile.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PlanPolicyStatus `json:"status,omitzero"`
}

// ClusterPlanPolicyList is a list of ClusterPlanPolicies.
// +kubebuilder:object:root=true
type ClusterPlanPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterPlanPolicy `json:"items"`
}
