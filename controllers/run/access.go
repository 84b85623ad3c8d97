package run

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

// accessFor builds the objects that a Run needs in any pod, and the rules that let the given one reach its inputs and do what its rights allow.
func accessFor(run *v1alpha1.Run, pod string) (objects []client.Object, rules []rbacv1.PolicyRule) {
	config, workspace, rights := run.Spec.Configuration, run.Spec.Workspace.Name, contract.RightsOf(&run.Spec)
	attachments := &corev1.ConfigMap{ObjectMeta: childMeta(run)}
	objects = []client.Object{attachments}
	allow := func(group, resource string, named []string, verbs ...string) {
		// A rule with no names would cover every object.
		if len(named) > 0 {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: named, Verbs: verbs})
		}
	}
	secrets, configMaps := inputs.References(run.Spec.Target)
	if run.Spec.PullRequest != nil {
		secrets, configMaps = []string{names.Inputs(run.Name)}, nil
	} else {
		secrets = append(secrets, names.FingerprintKey(workspace))
	}
	allow(v1alpha1.GroupVersion.Group, "runs", []string{run.Name}, "watch")
	allow("", "secrets", append(secrets, names.Rescue(workspace, 0)), "get")
	allow("", "configmaps", configMaps, "get")
	allow("", "configmaps", []string{attachments.Name, names.Report(pod)}, "patch")

	if schemas := []string{names.Schemas(workspace)}; rights.KeepSchemas {
		allow("", "configmaps", schemas, "get", "patch")
	} else if rights.Plan {
		allow("", "configmaps", schemas, "get")
	}

	if config.ServiceAccountName == "" {
		// It has no owner, or a foreground deletion of the Workspace would void the token of a runner at work.
		objects = append(objects, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: serviceAccountOf(run), Labels: names.WorkspaceLabels(workspace),
		}})
	}
	if config.WriteOutputsToSecret != nil && rights.Outputs {
		objects = append(objects, &corev1.Secret{ObjectMeta: childMeta(run)})
		allow("", "secrets", []string{names.Runner(run.Name)}, "patch")
	}
	if len(run.Spec.MintedOutputs) > 0 && rights.Outputs {
		minted := &corev1.Secret{ObjectMeta: childMeta(run)}
		minted.Name, objects = names.MintedHandover(run.Name), append(objects, minted)
		allow("", "secrets", []string{minted.Name}, "patch")
	}
	records := recordConfigMaps(run)
	for _, name := range records {
		// It has no owner because, like the state, it outlives the Workspace.
		objects = append(objects, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: run.Namespace, Name: name, Labels: map[string]string{names.ManagedByLabel: names.ManagedBy},
		}})
	}
	if rights.Write {
		allow("", "configmaps", records, "get", "update")
	} else {
		allow("", "configmaps", records, "get")
	}
	return objects, rules
}

// schemasFor builds the ConfigMap for the providers' schemas. Like the ServiceAccount, it goes when the Workspace is released.
func schemasFor(run *v1alpha1.Run) *corev1.ConfigMap {
	workspace := run.Spec.Workspace.Name
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Schemas(workspace), Labels: names.WorkspaceLabels(workspace)}}
}

// recordConfigMaps names the ConfigMaps that a Run's record is in, or is carried over from.
func recordConfigMaps(run *v1alpha1.Run) []string {
	config, previous := run.Spec.Configuration, run.Spec.PreviousRecordStore
	if used := config.EffectiveRecordStore().Kubernetes != nil || (previous != nil && previous.Kubernetes != nil); !used || config.State == nil {
		return nil
	}
	location := config.State.Location(run.Spec.Workspace.Name)
	records := []string{names.Record(location)}
	if origin := config.State.MovedFrom; origin != nil {
		records = append(records, names.Record(v1alpha1.StateLocation{Bucket: cmp.Or(origin.Bucket, location.Bucket), Key: origin.Key}))
	}
	return slices.Compact(records)
}
