// Package names derives the names and labels of what Silken makes. Stored objects are found again
// by these names, so the rules may never change.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const (
	// ManagedByLabel marks the pods and other objects that Silken makes.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// ManagedBy is that label's value, and Silken's name as a field manager and in events.
	ManagedBy = "silken"

	// FingerprintKeyField is the key's entry in a fingerprint Secret.
	FingerprintKeyField = "key"

	// CheckPrefix begins the names of a check's pod and Secret.
	CheckPrefix = "silken-verify-"

	workspaceKeyPrefix, rotationKeyPrefix = "silken-fingerprint-", "silken-rotation-"

	// stemLength leaves room, within 63 characters, for a Run's number and a pod's suffix.
	stemLength = 44
	hashLength = 10
)

// Label is an owner's name as a label value.
func Label(owner string) string { return shorten(owner, validation.LabelValueMaxLength) }

// WorkspaceLabels are the labels of everything made for a Workspace.
func WorkspaceLabels(workspace string) map[string]string {
	return map[string]string{ManagedByLabel: ManagedBy, v1alpha1.WorkspaceLabel: Label(workspace)}
}

// Run names a Workspace's nth Run. The fixed name is what stops two Runs from starting at once.
func Run(workspace string, number int64) string {
	return fmt.Sprintf("%s-%d", shorten(workspace, stemLength), number)
}

// RunBeside names a Run that has no number. The letter keeps the name from being that of another Workspace's Run.
func RunBeside(workspace, purpose, occasion string) string {
	return shorten(shorten(workspace, stemLength-hashLength)+"-"+purpose, stemLength) + "-x" + hash(occasion, hashLength-2)
}

// RunNumber is the number in a Run's name, or 0 if it has none.
func RunNumber(run string) int64 {
	number, _ := strconv.ParseInt(run[strings.LastIndex(run, "-")+1:], 10, 64)
	return number
}

// Runner names the ConfigMap with a Run's log and plan, the Secret through which it hands over outputs
// and, unless it takes a warm pod, its pod with that pod's Role and RoleBinding.
func Runner(run string) string { return run + "-runner" }

// Report names the ConfigMap through which a runner pod reports on each of its Runs.
func Report(pod string) string { return strings.TrimSuffix(pod, "-runner") + "-report" }

// MintedHandover names the Secret through which a Run hands over the outputs of minted slots.
func MintedHandover(run string) string { return run + "-minted" }

// Inputs names the Secret through which a PullRequest Run is given its inputs.
func Inputs(run string) string { return run + "-inputs" }

// Host is the host name of a Run's new pod. A state lock names its holder by it,
// so it must differ from that of a pod of the same name in another namespace or cluster.
func Host(run string, uid types.UID) string {
	return shorten(strings.ReplaceAll(Runner(run), ".", "-"), validation.DNS1123LabelMaxLength-hashLength-1) + "-" + hash(string(uid), hashLength)
}

// Rescue names a Secret with one part of a state that the backend refused.
func Rescue(workspace string, part int) string {
	return fmt.Sprintf("silken-rescue-%s-%d", shorten(workspace, stemLength), part)
}

// RescueLabels are the labels of those Secrets.
func RescueLabels(workspace string) labels.Set {
	return labels.Merge(WorkspaceLabels(workspace), labels.Set{"app.kubernetes.io/component": "rescue"})
}

// Labelled reports whether an object has all of the given labels.
func Labelled(object metav1.Object, set labels.Set) bool {
	return labels.SelectorFromSet(set).Matches(labels.Set(object.GetLabels()))
}

// ServiceAccount names the ServiceAccount that runs use: the given one, or else the Workspace's own.
func ServiceAccount(workspace, given string) string {
	if given != "" {
		return given
	}
	return "silken-" + shorten(workspace, stemLength)
}

// PullRequestAccount names the ServiceAccount that Silken makes for the plans of a Workspace's pull requests.
func PullRequestAccount(workspace string) string { return "pr-" + ServiceAccount(workspace, "") }

// FingerprintKey names the Secret with a Workspace's fingerprint key.
func FingerprintKey(workspace string) string {
	return workspaceKeyPrefix + shorten(workspace, stemLength)
}

// IsKey reports whether a Secret has the name of a Workspace's or a SecretRotation's fingerprint key.
func IsKey(secret string) bool {
	return strings.HasPrefix(secret, workspaceKeyPrefix) || strings.HasPrefix(secret, rotationKeyPrefix)
}

// Schemas names the ConfigMap in which a Workspace's runners keep its providers' schemas.
func Schemas(workspace string) string { return "silken-schemas-" + shorten(workspace, stemLength) }

// RotationKey names the Secret with a SecretRotation's fingerprint key.
func RotationKey(rotation string) string { return rotationKeyPrefix + shorten(rotation, stemLength) }

// Staging names the Secret in which a SecretRotation keeps a new value until it is published.
func Staging(rotation string) string { return "silken-staged-" + shorten(rotation, stemLength) }

// Kept names the Secret in which a SecretRotation keeps every value that it has generated, for as long as a sink may hold one that is not live.
func Kept(rotation string) string { return "silken-kept-" + shorten(rotation, stemLength) }

// Previous names the Secret in which a SecretRotation with no slots keeps the value that a rollback returns to.
func Previous(rotation string) string { return "silken-previous-" + shorten(rotation, stemLength) }

// Minted names the Secret in which Workspaces put the outputs of a SecretRotation's minted slots.
func Minted(rotation string) string { return "silken-minted-" + shorten(rotation, stemLength) }

// Check names a pod that logs in with a value, and the Secret from which it reads that. Each occasion has its own,
// or a kubelet could serve the Secret before.
func Check(rotation, occasion string) string {
	return CheckPrefix + shorten(strings.ReplaceAll(rotation, ".", "-"), stemLength-hashLength) + "-" + hash(occasion, hashLength)
}

// Rewrite names the annotation by which a Secret has one of its keys delivered again.
func Rewrite(key string) string {
	if len(validation.IsValidLabelValue(key)) > 0 {
		key = hash(key, hashLength)
	}
	return v1alpha1.RewriteAnnotationPrefix + key
}

// Record names the record of a state in the stores that do not keep it beside that state.
func Record(state v1alpha1.StateLocation) string {
	if state.FromModule != "" {
		return "silken-record-" + hash(state.FromModule, 2*hashLength)
	}
	return "silken-record-" + hash(state.Bucket+"/"+state.Key, 2*hashLength)
}

func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return strings.TrimRight(name[:limit-hashLength-1], "-.") + "-" + hash(name, hashLength)
}

func hash(text string, length int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:length]
}
