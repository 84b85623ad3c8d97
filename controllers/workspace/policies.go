package workspace

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
)

// +kubebuilder:rbac:groups=silken.dev,resources=planpolicies;clusterplanpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch

const clusterPolicy = "ClusterPlanPolicy/"

// policies returns those that select the Workspace, sorted, since their order is part of the digest.
func (r *reconciliation) policies(ctx context.Context) (found []v1alpha1.Policy, err error) {
	var (
		own  v1alpha1.PlanPolicyList
		wide v1alpha1.ClusterPlanPolicyList
	)
	if err = r.Client.List(ctx, &own, client.InNamespace(r.ws.Namespace)); err == nil && !r.Confined {
		err = r.Client.List(ctx, &wide)
	}
	namespace := metadataOf(kindNamespace)
	if err == nil && len(wide.Items) > 0 {
		err = r.Client.Get(ctx, client.ObjectKey{Name: r.ws.Namespace}, namespace)
	}
	for _, policy := range own.Items {
		if selects(policy.Spec.WorkspaceSelector, r.ws) {
			found = append(found, v1alpha1.Policy{Name: "PlanPolicy/" + policy.Name, Rules: policy.Spec.Rules})
		}
	}
	for _, policy := range wide.Items {
		if selects(policy.Spec.NamespaceSelector, namespace) && selects(policy.Spec.WorkspaceSelector, r.ws) {
			found = append(found, v1alpha1.Policy{Name: clusterPolicy + policy.Name, Rules: policy.Spec.Rules})
		}
	}
	slices.SortFunc(found, func(a, b v1alpha1.Policy) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

// selects is true for a selector that cannot be read, so that a slip lifts no rule. The policy's status names it.
func selects(selector metav1.LabelSelector, object metav1.Object) bool {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return err != nil || parsed.Matches(labels.Set(object.GetLabels()))
}

func policyNames(policies []v1alpha1.Policy) (all []string) {
	for _, policy := range policies {
		all = append(all, policy.Name)
	}
	return all
}

var (
	// programPath matches a mount that could replace the engine, git or a library of theirs.
	programPath = regexp.MustCompile(`^/(s?bin|lib(32|64|exec)?|usr/(local/)?(s?bin|lib(32|64|exec)?)|etc/ld\.so[^/]*)(/|$)|^/(etc|usr|usr/local)?$`)
	programEnv  = regexp.MustCompile(`^(PATH|LD_.*|GIT_EXEC_PATH)$`)
)

// refuseEvasion keeps a Workspace under a ClusterPlanPolicy from bringing its own runner or engine, which could leave the rules out.
func (r *reconciliation) refuseEvasion(target *v1alpha1.Target, env map[string]inputs.Value) error {
	if len(target.Policies) == 0 || !strings.HasPrefix(target.Policies[0].Name, clusterPolicy) {
		return nil
	}
	config, field := &target.Configuration, ""
	runner, engine := cmp.Or(config.Runner, &v1alpha1.Runner{}), cmp.Or(config.Engine, &v1alpha1.Engine{})
	if runner.Image != "" && r.Allowed.Images == nil {
		field = "runner.image (unless the chart's allowed.images lists it)"
	}
	if mirror := engine.Mirror; mirror != nil && mirror.PublicKey != "" && mirror.PublicKey != r.Defaults.EngineMirrors[engine.Name].PublicKey {
		field = "engine.mirror.publicKey"
	}
	for _, mount := range runner.VolumeMounts {
		if programPath.MatchString(path.Clean(mount.MountPath)) {
			field = "a mount at " + mount.MountPath
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if programEnv.MatchString(name) {
			field = "the environment variable " + name
		}
	}
	if field == "" {
		return nil
	}
	return failure.Permanent(v1alpha1.ReasonNotAllowed, "under %s, %s is not allowed, because it could replace the program that applies the rules: remove it", target.Policies[0].Name, field)
}
