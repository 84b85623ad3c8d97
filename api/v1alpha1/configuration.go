package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Configuration is the part of a Workspace that says what a run does. Each Run holds a copy.
// +kubebuilder:validation:XValidation:rule="!(has(self.engine) && has(self.engine.name) && self.engine.name == 'terraform' && has(self.state) && (has(self.state.encryption) || (has(self.state.s3) && has(self.state.s3.lockTags))))",message="state.encryption and state.s3.lockTags need OpenTofu"
// +kubebuilder:validation:XValidation:rule="!(has(self.state) && has(self.state.fromModule) && has(self.recordStore) && has(self.recordStore.s3))",message="recordStore.s3 needs state.s3"
type Configuration struct {
	// Source is where the module comes from.
	Source Source `json:"source"`

	// Vars are ordinary input variables. Their values can reach state: use ephemeralVars for secrets.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=500
	// +optional
	Vars []Var `json:"vars,omitempty"`

	// VarFiles are variable files in the source, relative to source.path.
	// Later files win over earlier ones, and vars win over all of them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	VarFiles []string `json:"varFiles,omitempty"`

	// EphemeralVars are given to the engine as TF_VAR_<name> and stored nowhere. The module must declare
	// each with `ephemeral = true`. A changed value is delivered to every write-only attribute that it feeds.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +optional
	EphemeralVars []EphemeralVar `json:"ephemeralVars,omitempty"`

	// Companions describe write-only attributes that follow no usual pattern. They add to what Silken knows of providers.
	// +listType=map
	// +listMapKey=resourceType
	// +listMapKey=attribute
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Companions []Companion `json:"companions,omitempty"`

	// IgnoreSinks are resources whose write-only attributes are meant to be set once. They are never bumped
	// and keep their old value after a rotation. Listing one that has been bumped sets its companion back, which
	// writes it one last time. Addresses have no instance keys: module.db.aws_db_instance.this.
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:Pattern=`^[^.\[\]\s]+(\.[^.\[\]\s]+)+$`
	// +optional
	IgnoreSinks []string `json:"ignoreSinks,omitempty"`

	// Env sets environment variables for the engine, its providers and the state backend.
	// It wins over envFrom. Values are taken as written: $(NAME) is not expanded.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Env []EnvVar `json:"env,omitempty"`

	// EnvFrom sets environment variables from whole Secrets and ConfigMaps. Later entries win.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +optional
	EnvFrom []EnvFromSource `json:"envFrom,omitempty"`

	// State says where state is kept. It may be left out if the operator has a default bucket.
	// +optional
	State *State `json:"state,omitempty"`

	// RecordStore says where the record of versions is kept. The default is s3 beside S3 state, and kubernetes otherwise.
	// A change carries the record over.
	// +optional
	RecordStore *RecordStore `json:"recordStore,omitempty"`

	// Strict says what to do about secrets that the module would put in state.
	// +optional
	Strict *Strict `json:"strict,omitempty"`

	// WriteOutputsToSecret names a Secret that Silken makes and fills with the root module's outputs:
	// strings as they are, other values as JSON. Null outputs are left out.
	// +optional
	WriteOutputsToSecret *OutputSecret `json:"writeOutputsToSecret,omitempty"`

	Gates `json:",inline"`

	// Providers says where providers are installed from. The default is the operator's.
	// +optional
	Providers *Providers `json:"providers,omitempty"`

	// Engine states which engine the module needs.
	// +optional
	Engine *Engine `json:"engine,omitempty"`

	// ServiceAccountName is the identity of the runner pod, for IRSA and the like.
	// The default is a ServiceAccount that Silken makes for this Workspace, silken-<name>.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Runner adjusts the runner pod.
	// +optional
	Runner *Runner `json:"runner,omitempty"`

	// Timeout bounds a run. When it passes, the engine is asked to stop and given time to save state.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 30m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// Companion says what makes a provider send a write-only attribute.
// +kubebuilder:validation:XValidation:rule="has(self.companion) || (has(self.detectsChanges) && self.detectsChanges)",message="set companion or detectsChanges"
type Companion struct {
	// ResourceType is the type of the resource, such as azapi_resource.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_-]*$`
	ResourceType string `json:"resourceType"`

	// Attribute is the write-only attribute. Nested blocks are joined with dots.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z_][A-Za-z0-9_-]*)*$`
	Attribute string `json:"attribute"`

	// Companion is the number, string or map of them to bump, named in the same way. The module must set it,
	// unless the provider detects changes.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_-]*(\.[A-Za-z_][A-Za-z0-9_-]*)*$`
	// +optional
	Companion string `json:"companion,omitempty"`

	// DetectsChanges says that the provider sends each new value by itself, where the module sets no companion.
	// +optional
	DetectsChanges bool `json:"detectsChanges,omitempty"`

	// NeedsCompanion says that not even a create sends the value while the companion is unset.
	// +optional
	NeedsCompanion bool `json:"needsCompanion,omitempty"`

	// MustIncrease says that an update leaves the value out unless it raises the companion.
	// After any other update, the value is written again.
	// +optional
	MustIncrease bool `json:"mustIncrease,omitempty"`

	// SentTogether marks attributes of one block of which a write removes those that it does not send.
	// Their companions are all bumped at once.
	// +optional
	SentTogether bool `json:"sentTogether,omitempty"`

	// Requires names an attribute of the resource, such as apply_immediately, that must be true for a new value to take effect.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_-]*$`
	// +optional
	Requires string `json:"requires,omitempty"`

	// ReadBy is a type of ephemeral resource that reads the value back. One of the resource's own type needs no mention.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_-]*$`
	// +optional
	ReadBy string `json:"readBy,omitempty"`
}

// SecretsPolicy says whether a plan may put secrets in state.
// +kubebuilder:validation:Enum=Store;Refuse
type SecretsPolicy string

// The policies for secrets in state.
const (
	SecretsStore  SecretsPolicy = "Store"
	SecretsRefuse SecretsPolicy = "Refuse"
)

// Strict guards against secrets in state.
type Strict struct {
	// Secrets is Store, to apply and list stored secrets in status.audit, or Refuse,
	// to apply no plan that would store one.
	// +kubebuilder:default=Store
	// +optional
	Secrets SecretsPolicy `json:"secrets,omitempty"`

	// Allow lists what Refuse lets through: a module, resource or instance address,
	// such an address with an attribute, or output.<name>.
	// +listType=set
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MinLength=3
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Allow []string `json:"allow,omitempty"`
}

// OutputSecret is the Secret that receives a module's outputs.
type OutputSecret struct {
	LocalReference `json:",inline"`

	// Keys selects and renames outputs. The default is every output, under its own name.
	// +listType=map
	// +listMapKey=key
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Keys []OutputKey `json:"keys,omitempty"`

	// Labels are put on the Secret, beside Silken's own.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('silken.dev/') && !(k in ['app.kubernetes.io/managed-by', 'app.kubernetes.io/component']))",message="app.kubernetes.io/managed-by, app.kubernetes.io/component and labels beginning with silken.dev/ are Silken's own"
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the Secret, for a reloader or a replicator.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('silken.dev/'))",message="annotations beginning with silken.dev/ are Silken's own"
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// OutputKey puts one output under one key.
type OutputKey struct {
	// Key in the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`

	// Output to put there. The default is the one with the key's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Output string `json:"output,omitempty"`
}

// EffectiveRecordStore is RecordStore, or the default if that is left out.
func (c *Configuration) EffectiveRecordStore() RecordStore {
	switch {
	case c.RecordStore != nil:
		return *c.RecordStore
	case c.State != nil && c.State.FromModule != nil:
		return RecordStore{Kubernetes: &KubernetesRecordStore{}}
	}
	return RecordStore{S3: &S3RecordStore{}}
}
