package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// State says where state is kept and how it is protected.
// +kubebuilder:validation:XValidation:rule="!(has(self.s3) && has(self.fromModule))",message="set s3 or fromModule, not both"
// +kubebuilder:validation:XValidation:rule="!(has(self.movedFrom) && has(self.fromModule))",message="movedFrom moves state within S3"
type State struct {
	// S3 keeps state in a bucket, locked with a lock file. It replaces any backend that the module declares.
	// +optional
	S3 *S3State `json:"s3,omitempty"`

	// FromModule uses the module's own backend block, which must be a remote one.
	// +optional
	FromModule *ModuleState `json:"fromModule,omitempty"`

	// MovedFrom moves the state here from where it was, on the same store and with the same credentials.
	// Without it, a change of bucket or key is refused. Remove it once the Workspace is Ready.
	// +optional
	MovedFrom *StateOrigin `json:"movedFrom,omitempty"`

	// Encryption encrypts state and plans with OpenTofu's own mechanism.
	// +optional
	Encryption *Encryption `json:"encryption,omitempty"`
}

// ModuleState is the module's own backend.
type ModuleState struct {
	// Config completes the backend block, as -backend-config does. It is stored in the working directory
	// and in plans, so give credentials through env.
	// +kubebuilder:validation:MaxProperties=50
	// +optional
	Config map[string]apiextensionsv1.JSON `json:"config,omitempty"`
}

// StateOrigin is where a state object was.
type StateOrigin struct {
	// Bucket that held the state. The default is the one that holds it now.
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// Key that the state object had.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=700
	Key string `json:"key"`
}

// S3State is a state object in S3 or a compatible store.
// +kubebuilder:validation:XValidation:rule="!(has(self.skipObjectTags) && self.skipObjectTags && (has(self.stateTags) || has(self.lockTags)))",message="skipObjectTags leaves out stateTags and lockTags: remove one or the other"
// +kubebuilder:validation:XValidation:rule="!(has(self.encrypt) && !self.encrypt && has(self.kmsKeyID))",message="kmsKeyID encrypts, so encrypt cannot be false"
type S3State struct {
	// Bucket holds the state. If it is left out or is the operator's default bucket,
	// the operator's settings for that bucket fill in for those left out here.
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// Key of the state object. The default is <namespace>/<name>.tfstate.
	// In the operator's default bucket it must begin with <namespace>/.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=700
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.]{0,2}(/|$)')",message="must have no empty, . or .. segment"
	// +kubebuilder:validation:XValidation:rule="!self.endsWith('.tflock') && !self.endsWith('.silken.json') && !self.endsWith('.silken.tar.gz')",message="must not end in .tflock or .silken.json or .silken.tar.gz, which name what is kept beside a state"
	// +optional
	Key string `json:"key,omitempty"`

	// Region of the bucket. The default is AWS_REGION in the run's environment.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +optional
	Region string `json:"region,omitempty"`

	// Endpoint is the URL of an S3-compatible store.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/@\s]+(/\S*)?$`
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// UsePathStyle puts the bucket in the URL's path, as most compatible stores need.
	// +optional
	UsePathStyle *bool `json:"usePathStyle,omitempty"`

	// StateTags are put on the state object, beside silken.dev/namespace and silken.dev/workspace.
	// +optional
	StateTags ObjectTags `json:"stateTags,omitempty"`

	// LockTags are put on the lock object, beside the same two.
	// +optional
	LockTags ObjectTags `json:"lockTags,omitempty"`

	// KMSKeyID makes S3 encrypt the state, lock and record objects with this KMS key (SSE-KMS).
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`

	// SecretRef names a Secret with credentials for state and the record alone: AWS_ACCESS_KEY_ID,
	// AWS_SECRET_ACCESS_KEY and optionally AWS_SESSION_TOKEN. The default is the run's environment.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// AssumeRole is a role to assume for state and the record.
	// +optional
	AssumeRole *AssumeRole `json:"assumeRole,omitempty"`

	// Encrypt asks the store to encrypt each object with its own key (SSE-S3), as some bucket policies require.
	// +optional
	Encrypt *bool `json:"encrypt,omitempty"`

	// SkipObjectTags writes no tags and reads none, for a store that refuses them, such as Cloudflare R2.
	// Only the record then says whose the state is.
	// +optional
	SkipObjectTags *bool `json:"skipObjectTags,omitempty"`

	// SkipS3Checksum sends no checksum headers, for a store that refuses them.
	// +optional
	SkipS3Checksum *bool `json:"skipS3Checksum,omitempty"`
}

// ObjectTags are S3 object tags. S3 allows ten, and Silken uses two.
// +kubebuilder:validation:MaxProperties=8
// +kubebuilder:validation:XValidation:rule="self.all(k, size(k) >= 1 && size(k) <= 128)",message="a tag key has 1 to 128 characters"
// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('silken.dev/') && !k.startsWith('aws:'))",message="tag keys beginning with silken.dev/ or aws: are reserved"
// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches(r'^[\\pL\\pZ\\pN_.:/=+@-]*$') && self[k].matches(r'^[\\pL\\pZ\\pN_.:/=+@-]*$'))",message="in a tag, S3 allows only letters, digits, spaces and _ . : / = + - @"
type ObjectTags map[string]TagValue

// TagValue is the value of an S3 object tag.
// +kubebuilder:validation:MaxLength=256
type TagValue string

// AssumeRole is an IAM role to assume.
type AssumeRole struct {
	// RoleARN is the role's ARN.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^arn:[a-z-]+:iam::[0-9]{12}:role/\S+$`
	RoleARN string `json:"roleARN"`

	// ExternalID is passed to STS if the role's trust policy asks for one.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=1224
	// +kubebuilder:validation:Pattern=`^[\w+=,.@:/-]+$`
	// +optional
	ExternalID string `json:"externalID,omitempty"`
}

// Encryption names the key that state and plans are written with.
// Set it over unencrypted state and the next run encrypts that state.
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) || has(self.awsKMS) || has(self.previous)",message="set secretKeyRef, awsKMS or previous"
type Encryption struct {
	EncryptionKey `json:",inline"`

	// Previous is a key that state may still be encrypted with. Beside a new key it changes the key;
	// alone it turns encryption off. Remove it once the Workspace is Ready.
	// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) || has(self.awsKMS)",message="set secretKeyRef or awsKMS"
	// +optional
	Previous *EncryptionKey `json:"previous,omitempty"`
}

// EncryptionKey is a key for state encryption.
// +kubebuilder:validation:XValidation:rule="!(has(self.secretKeyRef) && has(self.awsKMS))",message="set secretKeyRef or awsKMS, not both"
type EncryptionKey struct {
	// SecretKeyRef holds a passphrase of at least 16 characters or, for speed,
	// a random key such as `openssl rand -hex 32` prints.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// AWSKMS is a KMS key that wraps the data key.
	// +optional
	AWSKMS *AWSKMSKey `json:"awsKMS,omitempty"`
}

// AWSKMSKey is a key in AWS KMS.
type AWSKMSKey struct {
	// KeyID is the key's ID, ARN or alias.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	KeyID string `json:"keyID"`

	// Region of the key. The default is the state's region.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +optional
	Region string `json:"region,omitempty"`
}

// RecordStore says where the record is kept.
// +kubebuilder:validation:XValidation:rule="[has(self.s3), has(self.ssm), has(self.kubernetes)].exists_one(x, x)",message="set exactly one of s3, ssm and kubernetes"
type RecordStore struct {
	// S3 keeps the record in the state's bucket, at [<keyPrefix>/]<state key>.silken.json.
	// +optional
	S3 *S3RecordStore `json:"s3,omitempty"`

	// SSM keeps the record in Parameter Store, under /<keyPrefix>/<namespace>/.
	// +optional
	SSM *SSMRecordStore `json:"ssm,omitempty"`

	// Kubernetes keeps the record in a ConfigMap in the Workspace's namespace.
	// +optional
	Kubernetes *KubernetesRecordStore `json:"kubernetes,omitempty"`
}

// KeyPrefix is a slash-separated path. Slashes at either end are ignored.
// +kubebuilder:validation:MaxLength=200
// +kubebuilder:validation:Pattern=`^/?[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*){0,7}/?$`
// +kubebuilder:validation:XValidation:rule="!self.matches('^/?tofu-receipts(/|$)')",message="the first segment tofu-receipts is kept for your own receipts of effects: choose another prefix"
type KeyPrefix string

// S3RecordStore keeps the record in the state's bucket.
type S3RecordStore struct {
	// KeyPrefix is put before the record's key. Its first segment may not be tofu-receipts.
	// +optional
	KeyPrefix KeyPrefix `json:"keyPrefix,omitempty"`
}

// SSMRecordStore keeps the record in AWS Systems Manager Parameter Store.
type SSMRecordStore struct {
	// KeyPrefix begins the parameters' names. The default is silken. Its first segment may not be tofu-receipts.
	// +optional
	KeyPrefix KeyPrefix `json:"keyPrefix,omitempty"`

	// Region of the parameters. The default is the state's region.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]+$`
	// +optional
	Region string `json:"region,omitempty"`
}

// KubernetesRecordStore keeps the record in a ConfigMap. It has no settings.
type KubernetesRecordStore struct{}

// Location identifies a resolved state. A module's own backend is known only by the Workspace that uses it.
func (s *State) Location(workspace string) StateLocation {
	if s.S3 == nil {
		return StateLocation{FromModule: workspace}
	}
	return s.S3.Location()
}

// Location identifies the state object.
func (s *S3State) Location() StateLocation { return StateLocation{Bucket: s.Bucket, Key: s.Key} }

// Tagged reports whether objects get tags.
func (s *S3State) Tagged() bool { return s.SkipObjectTags == nil || !*s.SkipObjectTags }
