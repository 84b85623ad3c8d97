package workspace

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

// outputLabels mark a Secret as this Workspace's outputs, even after an orphaning deletion has removed its owner.
func outputLabels(ws *v1alpha1.Workspace) labels.Set {
	return labels.Merge(names.WorkspaceLabels(ws.Name), labels.Set{"app.kubernetes.io/component": "outputs"})
}

// syncOutputs moves the last Run's outputs into the user's Secret, and reports whether that Secret is missing.
// A problem here holds up no run, since a rotation must not wait for it.
func (r *reconciliation) syncOutputs(ctx context.Context) (missing bool, problem error) {
	name := cmp.Or(r.ws.Spec.WriteOutputsToSecret, &v1alpha1.OutputSecret{}).Name
	if old := r.ws.Status.OutputSecret; old != "" && old != name {
		if err := r.deleteLabelled(ctx, kindSecret, old, outputLabels(r.ws), "removed the outputs"); err != nil {
			return false, err
		}
		r.ws.Status.OutputSecret = ""
	}
	if name == "" {
		return false, nil
	}
	published, err := r.publishOutputs(ctx, name)
	if err != nil {
		return false, err
	}
	if !published {
		found, err := r.metadata(ctx, kindSecret, name)
		if err != nil || found == nil {
			return err == nil, err
		}
		if !names.Labelled(found, outputLabels(r.ws)) {
			return false, foreign(name)
		}
	}
	r.ws.Status.OutputSecret = name
	return false, nil
}

func foreign(name string) error {
	return failure.Permanent(v1alpha1.ReasonOutputsRefused,
		"Secret %q was not made by Silken for this Workspace, so it is left alone: delete it, or change writeOutputsToSecret.name", name)
}

// publishOutputs empties the Secret through which a Run last handed over outputs, if that is still there.
func (r *reconciliation) publishOutputs(ctx context.Context, name string) (bool, error) {
	run, err := r.ownRun(ctx, r.Client, r.ws.Status.OutputsRun)
	if run == nil {
		return false, err
	}
	handed := &corev1.Secret{}
	if err := r.Reader.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: names.Runner(run.Name)}, handed); err != nil || !metav1.IsControlledBy(handed, run) {
		return false, client.IgnoreNotFound(err)
	}
	if err := logIfDone(ctx, r.writeOutputs(ctx, name, handed.Data), "published the outputs", "run", run.Name, "object", reference(kindSecret, name)); err != nil {
		return false, err
	}
	return true, client.IgnoreNotFound(r.Client.Delete(ctx, handed))
}

func (r *reconciliation) writeOutputs(ctx context.Context, name string, data map[string][]byte) error {
	out := &corev1.Secret{}
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: name}, out)
	patch := client.MergeFromWithOptions(out.DeepCopy(), client.MergeFromWithOptimisticLock{})
	out.Data, out.OwnerReferences = data, []metav1.OwnerReference{ownership.Reference(r.ws)}
	switch {
	case apierrors.IsNotFound(err):
		out.Namespace, out.Name, out.Labels = r.ws.Namespace, name, outputLabels(r.ws)
		err = r.Client.Create(ctx, out)
	case err == nil && !names.Labelled(out, outputLabels(r.ws)):
		return foreign(name)
	case err == nil:
		err = r.Client.Patch(ctx, out, patch)
	}
	if err == nil {
		err = r.labelOutputs(ctx, out)
	}
	if err != nil {
		return failure.New(v1alpha1.ReasonOutputsRefused, "Secret %q cannot be written: %v", name, err)
	}
	return nil
}

// metadataManager owns the labels and annotations that the spec gives the outputs, so that the API server removes those that it no longer does.
const metadataManager = "silken-outputs"

func (r *reconciliation) labelOutputs(ctx context.Context, out *corev1.Secret) error {
	spec := r.ws.Spec.WriteOutputsToSecret
	had := slices.ContainsFunc(out.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == metadataManager })
	if !had && len(spec.Labels)+len(spec.Annotations) == 0 {
		return nil
	}
	wanted := applycorev1.Secret(out.Name, out.Namespace).WithUID(out.UID).WithLabels(spec.Labels).WithAnnotations(spec.Annotations)
	return r.Client.Apply(ctx, wanted, client.FieldOwner(metadataManager), client.ForceOwnership)
}
