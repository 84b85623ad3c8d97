package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Forge is the product that hosts a repository.
// +kubebuilder:validation:Enum=GitHub;GitLab;Gitea
type Forge string

// The forges.
const (
	ForgeGitHub Forge = "GitHub"
	ForgeGitLab Forge = "GitLab"
	ForgeGitea  Forge = "Gitea"
)

// ForkPolicy says which pull requests from other repositories are planned.
// +kubebuilder:validation:Enum=Never;Labelled
type ForkPolicy string

// The policies for forks.
const (
	ForksNever    ForkPolicy = "Never"
	ForksLabelled ForkPolicy = "Labelled"
)

// PlanLabel allows a plan of the one commit of a fork's pull request that it was put on.
const PlanLabel = "silken-plan"

// PullRequests has open pull requests planned, if they are for source.git.ref and touch the module. The forge is asked every source.interval.
type PullRequests struct {
	// Forge is GitHub, GitLab or Gitea.
	Forge Forge `json:"forge"`

	// SecretRef names a Secret with the key token, or the keys of a GitHub App, and optionally ca.crt. No plan is given it.
	SecretRef LocalReference `json:"secretRef"`

	// APIURL is the forge's API, such as https://example.com/gitlab/api/v4. The default is the usual place on the host of source.git.url.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/@\s?#]+(/[^\s?#]*)?$`
	// +optional
	APIURL string `json:"apiURL,omitempty"`

	// EnvFrom takes the place of the Workspace's credentials: the Secrets of env, envFrom, state.s3.secretRef and runner.volumes.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +optional
	EnvFrom []EnvFromSource `json:"envFrom,omitempty"`

	// ServiceAccountName is the identity of the plans' pods, which no Workspace's own Runs and no other's plans may have.
	// The default is a ServiceAccount that Silken makes, pr-silken-<name>.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Forks is Never, or Labelled to plan the commit that the label silken-plan was put on.
	// +kubebuilder:default=Never
	// +optional
	Forks ForkPolicy `json:"forks,omitempty"`
}

// PullRequestsStatus is how the pull requests stand.
type PullRequestsStatus struct {
	// Problem says why the forge could not be asked or told.
	// +optional
	Problem string `json:"problem,omitempty"`

	// Items are those that are open and touch the module, and those that are merged and not yet applied.
	// +listType=map
	// +listMapKey=number
	// +optional
	Items []PullRequestProgress `json:"items,omitempty"`
}

// PullRequestProgress is how far one pull request has come.
type PullRequestProgress struct {
	// Number is the pull request's.
	Number int64 `json:"number"`

	// Commit is its head.
	Commit string `json:"commit"`

	// AwaitingLabel is true while that commit is a fork's, and is not yet allowed.
	// +optional
	AwaitingLabel bool `json:"awaitingLabel,omitempty"`

	// EarlierLabel is the forge's ID for the last labelling before that commit was seen. Only a later one allows it.
	// +optional
	EarlierLabel int64 `json:"earlierLabel,omitempty"`

	// Run names the Run that plans the commit.
	// +optional
	Run string `json:"run,omitempty"`

	// Retries counts the Runs before that one which failed in a way that might pass.
	// +optional
	Retries int32 `json:"retries,omitempty"`

	// Comment is the forge's ID for Silken's comment.
	// +optional
	Comment int64 `json:"comment,omitempty"`

	// Told is a digest of that comment and the commit's status.
	// +optional
	Told string `json:"told,omitempty"`

	// MergeCommit is the commit that the merge made.
	// +optional
	MergeCommit string `json:"mergeCommit,omitempty"`

	// MergedAt is when the merge was seen.
	// +optional
	MergedAt *metav1.Time `json:"mergedAt,omitempty"`
}

// PullRequestPlan is what a PullRequest Run plans.
type PullRequestPlan struct {
	// Number is the pull request's.
	Number int64 `json:"number"`

	// ForgeSecret is the Secret whose values the Run must not be given.
	ForgeSecret LocalReference `json:"forgeSecret"`

	// OwnCredentials is true if it has pullRequests.envFrom, and so gets no Secret or CSI volume, not even the operator's default ones.
	// +optional
	OwnCredentials bool `json:"ownCredentials,omitempty"`

	// Logins are the ephemeral variables that have their real values. The others get stand-ins.
	// +listType=set
	// +optional
	Logins []string `json:"logins,omitempty"`
}

// DropVolumes removes some volumes, with their mounts.
func (r *Runner) DropVolumes(unwanted func(Volume) bool) {
	r.Volumes = slices.DeleteFunc(r.Volumes, unwanted)
	r.VolumeMounts = slices.DeleteFunc(r.VolumeMounts, func(m VolumeMount) bool {
		return !slices.ContainsFunc(r.Volumes, func(v Volume) bool { return v.Name == m.Name })
	})
}

// MayBeSecret reports whether a volume is of a type that credentials come in.
func (v Volume) MayBeSecret() bool { return v.Secret != nil || v.CSI != nil }
