//go:build integration

package secretrotation

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// createWorkspace makes a Workspace that reads the password, or else the given variables.
func (f *fixture) createWorkspace(name string, vars ...v1alpha1.EphemeralVar) {
	if vars == nil {
		vars = []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &password}}
	}
	key := &corev1.Secret{ObjectMeta: f.named(names.FingerprintKey(name)), StringData: map[string]string{names.FingerprintKeyField: secret.NewKey().Reveal()}}
	key.Labels = names.WorkspaceLabels(name)
	f.create(key)
	f.create(&v1alpha1.Workspace{ObjectMeta: f.named(name), Spec: v1alpha1.WorkspaceSpec{Configuration: v1alpha1.Configuration{
		Source: v1alpha1.Source{Inline: map[string]string{"main.tf": ""}}, EphemeralVars: vars,
	}}})
}

func (f *fixture) workspace(name string) *v1alpha1.Workspace {
	return get(f, name, &v1alpha1.Workspace{})
}

func (f *fixture) setWorkspaceStatus(name string, change func(*v1alpha1.Workspace)) {
	f.t.Helper()
	ws := f.workspace(name)
	change(ws)
	f.must(server.Client.Status().Update(f.t.Context(), ws))
}

// deliver plays a successful run, and returns the password that its sinks would now hold.
func (f *fixture) deliver(name string) (sink string) {
	f.t.Helper()
	f.setWorkspaceStatus(name, func(ws *v1alpha1.Workspace) {
		var list v1alpha1.SecretRotationList
		f.must(server.Client.List(f.t.Context(), &list, client.InNamespace(f.namespace)))
		target := v1alpha1.Target{Configuration: ws.Spec.Configuration}
		ws.Status.Delivered = nil
		for _, rotation := range list.Items {
			target.Staged = append(target.Staged, stagedKeys([]*v1alpha1.SecretRotation{&rotation})...)
			if trigger, ok := rotation.Trigger(); ok {
				ws.Status.Delivered = append(ws.Status.Delivered, trigger)
			}
		}
		snapshot, err := inputs.Read(f.t.Context(), server.Client, f.namespace, target)
		f.must(err)
		key, err := inputs.ReadKey(f.t.Context(), server.Client, f.namespace, name)
		f.must(err)
		for source, fingerprint := range snapshot.Rotating(key) {
			ws.Status.Delivered = append(ws.Status.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: fingerprint})
		}
		ws.Status.LastAppliedRun = name + "-1"
		for _, v := range ws.Spec.EphemeralVars {
			if !slices.ContainsFunc(ws.Status.Rotations, func(r v1alpha1.Rotation) bool { return r.Source == inputs.Source(v.Name) }) {
				ws.Status.Rotations = append(ws.Status.Rotations, v1alpha1.Rotation{Source: inputs.Source(v.Name), Sinks: []string{"a.b"}})
			}
		}
		condition.Verdict{State: condition.Ready, Reason: v1alpha1.ReasonSucceeded}.Set(&ws.Status.Conditions, ws.Generation)
		sink = snapshot.Ephemeral["password"].Text.Reveal()
	})
	return sink
}

// fail plays a run that ends in an error, and leaves what has been delivered as it is.
func (f *fixture) fail(name, message string) {
	f.setWorkspaceStatus(name, func(ws *v1alpha1.Workspace) {
		condition.Verdict{State: condition.Retrying, Reason: v1alpha1.ReasonApplyFailed, Message: message}.Set(&ws.Status.Conditions, ws.Generation)
	})
}

func (f *fixture) listSource(workspace, source, problem string) {
	f.setWorkspaceStatus(workspace, func(ws *v1alpha1.Workspace) {
		ws.Status.Rotations = []v1alpha1.Rotation{{Source: source, Version: 1, Sinks: []string{"a.b"}, SinkCount: 1, Problem: problem}}
	})
}

func (f *fixture) createWorkload(workload v1alpha1.Workload) {
	labels := map[string]string{"app": workload.Name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"theirs": "kept"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
	f.create(map[v1alpha1.WorkloadKind]client.Object{
		"Deployment":  &appsv1.Deployment{ObjectMeta: f.named(workload.Name), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
		"StatefulSet": &appsv1.StatefulSet{ObjectMeta: f.named(workload.Name), Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}},
		"DaemonSet":   &appsv1.DaemonSet{ObjectMeta: f.named(workload.Name), Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
	}[workload.Kind])
}

// restarts counts the changes to a workload's spec.
func (f *fixture) restarts(workload v1alpha1.Workload) int {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(string(workload.Kind)))
	return int(get(f, workload.Name, found).Generation) - 1
}
