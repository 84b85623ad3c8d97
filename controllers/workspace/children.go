package workspace

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func (p *pass) owner() metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: v1alpha1.GroupVersion.String(), Kind: kindWorkspace, Name: p.ws.Name, UID: p.ws.UID, Controller: new(true)}
}

// release removes what has no owner to be collected with, and lets the Workspace go.
func (p *pass) release(ctx context.Context) error {
	// If the cache is behind, the Workspace has gone already, and what has these names now is a successor's.
	live := &v1alpha1.Workspace{}
	err := p.Reader.Get(ctx, client.ObjectKeyFromObject(p.ws), live)
	if err != nil || live.UID != p.ws.UID || !controllerutil.ContainsFinalizer(live, v1alpha1.Finalizer) {
		return client.IgnoreNotFound(err)
	}
	runs, err := p.runs(ctx)
	if err != nil {
		return err
	}
	mine := names.WorkspaceLabels(p.ws.Name)
	if err := p.deleteLabelled(ctx, kindSecret, names.FingerprintKey(p.ws.Name), mine); err != nil {
		return err
	}
	if err := p.deleteLabelled(ctx, kindServiceAccount, names.ServiceAccount(p.ws.Name, ""), mine); err != nil {
		return err
	}
	if err := p.deleteEmptyRecord(ctx); err != nil {
		return err
	}
	// A destroy's result must be stored before its Run goes, or a crash here would destroy again.
	if err := p.write(ctx); err != nil {
		return err
	}
	for i := range runs {
		if err := p.Client.Delete(ctx, &runs[i], client.Preconditions{UID: &runs[i].UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	p.revisions.forget(client.ObjectKeyFromObject(p.ws))
	patch := client.MergeFromWithOptions(p.ws.DeepCopy(), client.MergeFromWithOptimisticLock{})
	controllerutil.RemoveFinalizer(p.ws, v1alpha1.Finalizer)
	return client.IgnoreNotFound(p.Client.Patch(ctx, p.ws, patch))
}

// deleteEmptyRecord removes the ConfigMap of a record that was destroyed, moved or never written.
func (p *pass) deleteEmptyRecord(ctx context.Context) error {
	state, unusable := p.resolveState()
	if unusable != nil {
		return nil //nolint:nilerr // No Run can have used a state that does not resolve.
	}
	holder := &corev1.ConfigMap{}
	err := p.Reader.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: names.Record(state.Location(p.ws.Name))}, holder)
	if err == nil && len(holder.Data) == 0 && holder.Labels[names.ManagedByLabel] == names.ManagedBy {
		err = p.Client.Delete(ctx, holder, client.Preconditions{ResourceVersion: &holder.ResourceVersion})
	}
	return client.IgnoreNotFound(err)
}

// deleteLabelled deletes a core object, unless its labels show that it is somebody else's.
func (p *pass) deleteLabelled(ctx context.Context, kind, name string, set labels.Set) error {
	found, err := p.metadata(ctx, kind, name)
	if err != nil || found == nil || !names.Labelled(found, set) {
		return err
	}
	return client.IgnoreNotFound(p.Client.Delete(ctx, found, client.Preconditions{UID: &found.UID}))
}
