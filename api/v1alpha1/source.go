package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Source is where a module comes from.
// +kubebuilder:validation:XValidation:rule="[has(self.git), has(self.oci), has(self.inline), has(self.configMapRef), has(self.fluxRef)].exists_one(x, x)",message="set exactly one of git, oci, inline, configMapRef and fluxRef"
type Source struct {
	// Git is a repository that holds the module.
	// +optional
	Git *GitSource `json:"git,omitempty"`

	// OCI is an artifact that holds the module.
	// +optional
	OCI *OCISource `json:"oci,omitempty"`

	// ConfigMapRef is a ConfigMap whose keys are the module's files.
	// +optional
	ConfigMapRef *LocalReference `json:"configMapRef,omitempty"`

	// FluxRef is a Flux source whose artifact holds the module.
	// +optional
	FluxRef *FluxReference `json:"fluxRef,omitempty"`

	// Inline holds the module's files, by relative path.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=200
	// +optional
	Inline map[string]string `json:"inline,omitempty"`

	// Path is the root module's directory within the source. The default is the top.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('/') && !self.matches('(^|/)[.][.](/|$)')",message="must be a relative path with no .."
	// +optional
	Path string `json:"path,omitempty"`

	// Interval is how often a branch, a tag or a Flux source is looked up.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]{0,3}d([0-9]{1,2}h)?([0-9]{1,2}m)?([0-9]{1,2}s)?$') || (self.matches('^[-+]?(0|([0-9.]+([nuµμm]?s|m|h))+)$') && duration(self) >= duration('1s'))",message="must be a duration of at least 1s, such as 1m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
}

// GitSource is a git repository.
type GitSource struct {
	// URL of the repository: https://, http://, ssh://, git:// or user@host:path.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^((https?|ssh|git)://[^-/]|[A-Za-z0-9_][A-Za-z0-9._-]*@[A-Za-z0-9][A-Za-z0-9.-]*:)')",message="must be an https://, http://, ssh://, git:// or user@host:path URL"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[a-z]+://[^/@]*:[^/@]*@')",message="must not hold a password: use secretRef"
	URL string `json:"url"`

	// Ref is a branch, a tag or a full commit hash. The default is the repository's default branch.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^([^-\s]\S*)?$`
	// +optional
	Ref string `json:"ref,omitempty"`

	// SecretRef names a Secret with credentials: username and password, or bearerToken, and optionally ca.crt
	// for HTTPS; identity and known_hosts for SSH; githubAppID, githubAppPrivateKey, githubAppInstallationID or
	// githubAppInstallationOwner, and optionally githubAppBaseURL for a GitHub App.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// RecurseSubmodules fetches submodules too, each at the commit that is recorded for it.
	// Those on the repository's host are reached as it is, with its credentials.
	// +optional
	RecurseSubmodules bool `json:"recurseSubmodules,omitempty"`

	// LFS fetches the files that are kept in Git LFS. Without it, the module sees their pointers.
	// +optional
	LFS bool `json:"lfs,omitempty"`
}

// OCISource is an artifact in an OCI registry, with the module as a tar.gz or zip layer.
type OCISource struct {
	// URL of the repository, with no tag: oci://host/path.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^oci://[A-Za-z0-9][A-Za-z0-9.:\[\]-]*(/[a-z0-9][a-z0-9._-]*)+$`
	URL string `json:"url"`

	// Ref is a tag or a sha256: digest. The default is latest.
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_][A-Za-z0-9._-]{0,127}|sha256:[0-9a-f]{64})$`
	// +optional
	Ref string `json:"ref,omitempty"`

	// SecretRef names a Secret with .dockerconfigjson, or username and password, and optionally ca.crt.
	// +optional
	SecretRef *LocalReference `json:"secretRef,omitempty"`

	// Insecure uses plain HTTP.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
}

// FluxReference names a source of Flux's source.toolkit.fluxcd.io/v1 API in the same namespace.
type FluxReference struct {
	// Kind of the source.
	// +kubebuilder:validation:Enum=GitRepository;OCIRepository;Bucket
	Kind string `json:"kind"`

	LocalReference `json:",inline"`
}

// Artifact is an archive that Flux serves.
type Artifact struct {
	// URL of the archive.
	URL string `json:"url"`

	// Digest that the archive must have, as algorithm:hex.
	Digest string `json:"digest"`
}

// SecretRef names the Secret with the source's credentials, if it has one.
func (s *Source) SecretRef() *LocalReference {
	switch {
	case s.Git != nil:
		return s.Git.SecretRef
	case s.OCI != nil:
		return s.OCI.SecretRef
	}
	return nil
}
