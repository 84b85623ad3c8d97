package workspace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

// outputLabels mark a Secret as this Workspace's outputs, even after an orphaning deletion has removed its owner.
func outputLabels(ws *v1alpha1.Workspace) labels.Set {
	return labels.Merge(names.WorkspaceLabels(ws.Name), labels.Set{"app.kubernetes.io/component": "outputs"})
}

// syncOutputs moves the last Run's outputs into the user's Secret, and reports whether that Secret is missing.
// A problem here holds up no run, since a rotation must not wait for it.
func (p *pass) syncOutputs(ctx context.Context) (missing bool, problem error) {
	var name string
	if spec := p.ws.Spec.WriteOutputsToSecret; spec != nil {
		name = spec.Name
	}
	if old := p.ws.Status.OutputSecret; old != "" && old != name {
		if err := p.deleteLabelled(ctx, kindSecret, old, outputLabels(p.ws)); err != nil {
			return false, err
		}
		p.ws.Status.OutputSecret = ""
	}
	if name == "" {
		return false, nil
	}
	published, err := p.publishOutputs(ctx, name)
	if err != nil {
		return false, err
	}
	if !published {
		found, err := p.metadata(ctx, kindSecret, name)
		if err != nil || found == nil {
			return err == nil, err
		}
		if !names.Labelled(found, outputLabels(p.ws)) {
			return false, foreign(name)
		}
	}
	p.ws.Status.OutputSecret = name
	return false, nil
}

func foreign(name string) error {
	return failure.Permanent(v1alpha1.ReasonOutputsRefused,
		"Secret %q was not made by Silken for this Workspace, so it is left alone: delete it, or change writeOutputsToSecret.name", name)
}

// publishOutputs empties the Secret through which a Run last handed over outputs, if that is still there.
func (p *pass) publishOutputs(ctx context.Context, name string) (bool, error) {
	last := p.ws.Status.OutputsRun
	if last == "" {
		return false, nil
	}
	run, handed := &v1alpha1.Run{}, &corev1.Secret{}
	key := client.ObjectKey{Namespace: p.ws.Namespace, Name: names.Runner(last)}
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: last}, run); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if err := p.Reader.Get(ctx, key, handed); err != nil || !metav1.IsControlledBy(handed, run) {
		return false, client.IgnoreNotFound(err)
	}
	if err := p.writeOutputs(ctx, name, handed.Data); err != nil {
		return false, err
	}
	return true, client.IgnoreNotFound(p.Client.Delete(ctx, handed))
}

func (p *pass) writeOutputs(ctx context.Context, name string, data map[string][]byte) error {
	out := &corev1.Secret{}
	err := p.Reader.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: name}, out)
	switch {
	case apierrors.IsNotFound(err):
		err = p.Client.Create(ctx, &corev1.Secret{Data: data, ObjectMeta: metav1.ObjectMeta{
			Namespace: p.ws.Namespace, Name: name, Labels: outputLabels(p.ws), OwnerReferences: []metav1.OwnerReference{p.owner()},
		}})
	case err == nil && !names.Labelled(out, outputLabels(p.ws)):
		return foreign(name)
	case err == nil:
		patch := client.MergeFromWithOptions(out.DeepCopy(), client.MergeFromWithOptimisticLock{})
		out.Data, out.OwnerReferences = data, []metav1.OwnerReference{p.owner()}
		err = p.Client.Patch(ctx, out, patch)
	}
	if err != nil {
		return failure.New(v1alpha1.ReasonOutputsRefused, "Secret %q cannot be written: %v", name, err)
	}
	return nil
}
