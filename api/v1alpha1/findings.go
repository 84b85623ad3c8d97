package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Findings are what a runner learns. A Run reports them and its Workspace keeps the latest.
type Findings struct {
	// Plan counts the changes of the last plan.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// Rotations has an entry for each ephemeral source that has sinks.
	// +listType=map
	// +listMapKey=source
	// +optional
	Rotations []Rotation `json:"rotations,omitempty"`

	// Delivered lists the rotating inputs whose values are known to have arrived everywhere that they go.
	// +listType=map
	// +listMapKey=source
	// +optional
	Delivered []SourceValue `json:"delivered,omitempty"`

	// Audit lists the secrets that state held after the last apply.
	// +optional
	Audit *Audit `json:"audit,omitempty"`

	// Module is what the plans of pull requests must know of a module in git.
	// +optional
	Module *ModuleOutline `json:"module,omitempty"`
}

// ModuleOutline is where a module's code is, and what it needs in order to plan.
type ModuleOutline struct {
	// Paths are the directories, in the repository, of the root module and the local modules that it calls.
	// +listType=atomic
	Paths []string `json:"paths"`

	// Logins are the ephemeral variables that reach a provider's configuration or an ephemeral resource.
	// +listType=atomic
	// +optional
	Logins []string `json:"logins,omitempty"`
}

// Plan counts planned changes. A replacement is one add and one destroy.
type Plan struct {
	// ID is a keyed digest of the plan's changes, code and inputs. Give it to silken.dev/approve to approve the plan.
	// Only a plan that was saved for a check has one.
	// +optional
	ID string `json:"id,omitempty"`

	// Report names the ConfigMap whose key "plan" has the redacted plan.
	// +optional
	Report string `json:"report,omitempty"`

	// Addresses are the first 50 resource instances and outputs that the plan changes, imports, moves or forgets.
	// +listType=atomic
	// +optional
	Addresses []string `json:"addresses,omitempty"`

	// Actions has what is done to each of addresses, in the same order.
	// +listType=atomic
	// +optional
	Actions []PlannedAction `json:"actions,omitempty"`

	// Add is the number of resources to create.
	Add int32 `json:"add"`

	// Change is the number of resources to update in place.
	Change int32 `json:"change"`

	// Destroy is the number of resources to destroy.
	Destroy int32 `json:"destroy"`

	// Policy has the first 50 rules that matched the plan, those that deny it first.
	// +listType=atomic
	// +optional
	Policy []PolicyResult `json:"policy,omitempty"`

	// Destroys are the first 50 instances that a saved plan would destroy or replace.
	// +listType=atomic
	// +optional
	Destroys []string `json:"destroys,omitempty"`

	// Writes are the first 50 sinks to which the plan of another ref would send a secret.
	// +listType=atomic
	// +optional
	Writes []PlannedWrite `json:"writes,omitempty"`

	// Stores are the first 50 secrets that the plan of another ref would add to state.
	// +listType=atomic
	// +optional
	Stores []string `json:"stores,omitempty"`
}

// PlannedWrite is a secret on its way to a sink.
type PlannedWrite struct {
	// Source is var.<name> or the address of an ephemeral resource.
	Source string `json:"source"`

	// Sink is the resource, with its write-only attribute.
	Sink string `json:"sink"`
}

// PlannedAction is what a plan does to a resource instance or an output.
// +kubebuilder:validation:Enum=create;update;replace;delete;forget;import;move
type PlannedAction string

// The actions of a plan.
const (
	ActionCreate  PlannedAction = "create"
	ActionUpdate  PlannedAction = "update"
	ActionReplace PlannedAction = "replace"
	ActionDelete  PlannedAction = "delete"
	ActionForget  PlannedAction = "forget"
	ActionImport  PlannedAction = "import"
	ActionMove    PlannedAction = "move"
)

// Rotation is the standing of one ephemeral source.
type Rotation struct {
	// Source is var.<name> or the address of an ephemeral resource.
	Source string `json:"source"`

	// Version is the last version that every sink accepted: 1 plus the number that Silken added to their companions.
	// +optional
	Version int64 `json:"version,omitempty"`

	// DeliveredAt is when the last sink accepted that version.
	// +optional
	DeliveredAt *metav1.Time `json:"deliveredAt,omitempty"`

	// PendingVersion is the version that some sink has yet to accept, if there is one.
	// +optional
	PendingVersion int64 `json:"pendingVersion,omitempty"`

	// Sinks are the resources with a write-only attribute that the source feeds, the first 50 by address.
	// +listType=atomic
	Sinks []string `json:"sinks"`

	// SinkCount is how many such resources there are.
	SinkCount int32 `json:"sinkCount"`

	// Problem names the sinks that a new value cannot reach, and why.
	// +optional
	Problem string `json:"problem,omitempty"`

	// PassedOver are the first 50 instances that keep an earlier value, because the module takes the version through
	// versionVariable and did not give them this one.
	// +listType=atomic
	// +optional
	PassedOver []string `json:"passedOver,omitempty"`

	// Unwatched are the first 50 things that a sink's value is built from and whose changes Silken cannot notice:
	// resources, data sources, files, and each.value where only the engine knows it. When one changes, bump the companion.
	// +listType=atomic
	// +optional
	Unwatched []string `json:"unwatched,omitempty"`

	// Doubt names the ephemeral blocks that may read the value back from one of its sinks, where Silken cannot tell,
	// and how to settle that. A new value does not reach what they feed.
	// +optional
	Doubt string `json:"doubt,omitempty"`
}

// SourceValue identifies one value of a source without revealing it.
type SourceValue struct {
	// Source is var.<name> or the address of an ephemeral resource.
	Source string `json:"source"`

	// Fingerprint is an HMAC of a variable's value, or the token of an ephemeral resource's rotation.
	Fingerprint string `json:"fingerprint"`
}

// Audit lists the secrets in state by address, never by value.
type Audit struct {
	// Count is how many there are.
	Count int32 `json:"count"`

	// Secrets are the first 50 of them.
	// +listType=atomic
	// +optional
	Secrets []StoredSecret `json:"secrets,omitempty"`
}

// StoredSecretKind says why a value counts as a secret.
// +kubebuilder:validation:Enum=SensitiveAttribute;SensitiveOutput;SecretLookingName
type StoredSecretKind string

// The kinds of stored secret.
const (
	SensitiveAttribute StoredSecretKind = "SensitiveAttribute"
	SensitiveOutput    StoredSecretKind = "SensitiveOutput"
	SecretLookingName  StoredSecretKind = "SecretLookingName"
)

// StoredSecret is one secret in state.
type StoredSecret struct {
	// Address is a resource instance with the attribute, or output.<name>.
	Address string `json:"address"`

	// Kind says why the value counts as a secret.
	Kind StoredSecretKind `json:"kind"`

	// Fix names the provider's write-only twin or ephemeral counterpart, if it has one.
	// +optional
	Fix string `json:"fix,omitempty"`
}

// Counts says how much a plan does, in the engine's words.
func (p *Plan) Counts() string {
	return fmt.Sprintf("%d to add, %d to change, %d to destroy", p.Add, p.Change, p.Destroy)
}
