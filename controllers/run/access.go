package run

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// provision makes what a runner needs, and its pod last. It returns no pod if a warm one was handed the Run.
func (r *Reconciler) provision(ctx context.Context, run *v1alpha1.Run) (*corev1.Pod, error) {
	if err := r.Allowed.Check(run.Namespace, &run.Spec.Configuration); err != nil {
		return nil, err
	}
	objects, rules := accessFor(run)
	if run.Spec.PullRequest != nil {
		packed, err := r.packInputs(ctx, run)
		if err != nil {
			return nil, err
		}
		objects = append(objects, packed)
	}
	if err := r.ensureTogether(ctx, run, objects); err != nil {
		return nil, err
	}
	// Access comes after those, so that it is never given to, or over, an object that turns out to be somebody else's.
	access := grant(childMeta(run), serviceAccountOf(run), rules...)
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.access = nil })
	if err := r.ensure(ctx, access...); err != nil {
		return nil, err
	}
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.access = access })
	pod := podFor(run, r.Defaults)
	if taken, err := r.takeWarm(ctx, run, pod); taken || err != nil {
		return nil, err
	}
	// The Run can do without this ConfigMap, but must get no access to somebody else's.
	if err := r.create(ctx, schemasFor(run)); err != nil {
		if cause, _ := failure.As(err); cause.Reason == v1alpha1.ReasonNameTaken || refusal.Ending(err) {
			return nil, err
		}
		ctrl.LoggerFrom(ctx).Error(err, "making the ConfigMap for the providers' schemas")
	}
	if err := r.ensure(ctx, pod); err != nil {
		return nil, err
	}
	ctrl.LoggerFrom(ctx).Info("made a runner pod", "pod", pod.Name)
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.equipped = false })
	if err := r.makeRoom(ctx); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "dismissing idle runner pods")
	}
	return pod, nil
}

// equip gives a new pod its equipment, once. The Run can do without them, so a failure holds nothing up.
func (r *Reconciler) equip(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) {
	if r.notes.on(run).equipped || !claimBy(pod).IsZero() || !pod.DeletionTimestamp.IsZero() {
		return
	}
	if err := r.ensure(ctx, equipmentOf(pod, r.Defaults.stay(run.Spec.Configuration) > 0)...); err != nil {
		if !refusal.Ending(err) {
			ctrl.LoggerFrom(ctx).Error(err, "making a runner pod's Role and disruption budget", "pod", pod.Name)
		}
		return
	}
	r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.equipped = true })
}

func grant(meta metav1.ObjectMeta, serviceAccount string, rules ...rbacv1.PolicyRule) []client.Object {
	return []client.Object{&rbacv1.Role{ObjectMeta: *meta.DeepCopy(), Rules: rules}, &rbacv1.RoleBinding{
		ObjectMeta: *meta.DeepCopy(),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: meta.Namespace, Name: serviceAccount}},
	}}
}

// equipmentOf builds what lives and dies with a pod: the budget that makes a drain wait while it is busy
// and, for one that stays, the right to watch itself for its next Run.
func equipmentOf(pod *corev1.Pod, stays bool) (objects []client.Object) {
	meta := metav1.ObjectMeta{
		Namespace: pod.Namespace, Name: pod.Spec.Hostname,
		Labels:          map[string]string{names.ManagedByLabel: names.ManagedBy, v1alpha1.WorkspaceLabel: pod.Labels[v1alpha1.WorkspaceLabel]},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}},
	}
	if stays {
		objects = grant(meta, pod.Spec.ServiceAccountName,
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: []string{pod.Name}, Verbs: []string{"watch"}})
	}
	return append(objects, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		MinAvailable:               new(intstr.FromInt32(1)),
		Selector:                   &metav1.LabelSelector{MatchLabels: map[string]string{hostLabel: pod.Spec.Hostname, stateLabel: busy}},
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}})
}

// accessFor builds the objects that a runner needs, and the rules that let it reach its own inputs and do what its rights allow.
func accessFor(run *v1alpha1.Run) (objects []client.Object, rules []rbacv1.PolicyRule) {
	config, workspace, rights := run.Spec.Configuration, run.Spec.Workspace.Name, contract.RightsOf(&run.Spec)
	attachments, report := &corev1.ConfigMap{ObjectMeta: childMeta(run)}, &corev1.ConfigMap{ObjectMeta: childMeta(run)}
	// With no Workspace's label it is in the cache, so that a change to it is seen.
	report.Name, report.Labels = names.Report(run.Name), map[string]string{names.ManagedByLabel: names.ManagedBy}
	objects = []client.Object{attachments, report}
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
	allow("", "configmaps", []string{attachments.Name, report.Name}, "patch")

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
