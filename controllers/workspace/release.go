package workspace

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

// noteDestroyNeeds lists in the status what a destroy would read, from the moment that there may be something to destroy,
// and notes the generation at which the Workspace was deleted.
func noteDestroyNeeds(ws *v1alpha1.Workspace, applied, active *v1alpha1.Run) {
	if deleting(ws) && ws.Status.DeletionGeneration == 0 {
		ws.Status.DeletionGeneration = ws.Generation
	}
	if ws.Spec.DeletionPolicy != v1alpha1.DeletionDestroy || (ws.Status.State == nil && active == nil) {
		ws.Status.InUse = nil
		return
	}
	target := v1alpha1.Target{Configuration: ws.Spec.Configuration}
	if applied != nil {
		target = appliedTarget(ws, applied)
	}
	secrets, configMaps := inputs.References(target)
	mountedSecrets, mountedConfigMaps := ws.Spec.Runner.Needs()
	objects := append(referencesTo(kindSecret, append(secrets, mountedSecrets...)...), referencesTo(kindConfigMap, append(configMaps, mountedConfigMaps...)...)...)
	slices.Sort(objects)
	ws.Status.InUse = slices.Compact(objects)
}

// released reports whether a deleted Workspace is no longer Silken's to work on.
func released(ws *v1alpha1.Workspace) bool {
	return deleting(ws) && !controllerutil.ContainsFinalizer(ws, v1alpha1.Finalizer)
}

// release removes what has no owner to be collected with, and lets the Workspace go.
func (r *reconciliation) release(ctx context.Context) error {
	// If the cache is behind, the Workspace has gone already, and what has these names now is a successor's.
	live := &v1alpha1.Workspace{}
	if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(r.ws), live); err != nil || live.UID != r.ws.UID || released(live) {
		return client.IgnoreNotFound(err)
	}
	mine := names.WorkspaceLabels(r.ws.Name)
	if err := errors.Join(
		r.deleteLabelled(ctx, kindSecret, names.FingerprintKey(r.ws.Name), mine, "removed the fingerprint key"),
		r.deleteLabelled(ctx, kindServiceAccount, names.ServiceAccount(r.ws.Name, ""), mine, "removed the runner's ServiceAccount"),
		r.deleteLabelled(ctx, kindServiceAccount, names.PullRequestAccount(r.ws.Name), mine, "removed the ServiceAccount for pull requests"),
		r.deleteLabelled(ctx, kindConfigMap, names.Schemas(r.ws.Name), mine, "removed the kept schemas"),
		r.deleteEmptyRecord(ctx),
	); err != nil {
		return err
	}
	// A destroy's result must be stored before its Run goes, or a crash here would destroy again.
	if err := r.writeStatus(ctx); err != nil {
		return err
	}
	runs, err := r.runs(ctx)
	if err != nil {
		return err
	}
	for i := range runs {
		if err := r.prune(ctx, &runs[i]); err != nil {
			return err
		}
	}
	return client.IgnoreNotFound(logIfDone(ctx, r.editFinalizer(ctx, controllerutil.RemoveFinalizer), "released the Workspace"))
}

// deleteEmptyRecord removes the ConfigMap of a record that was destroyed, moved or never written.
func (r *reconciliation) deleteEmptyRecord(ctx context.Context) error {
	state, unusable := r.resolveState()
	if unusable != nil {
		return nil //nolint:nilerr // No Run can have used a state that does not resolve.
	}
	holder := &corev1.ConfigMap{}
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: names.Record(state.Location(r.ws.Name))}, holder)
	if err == nil && len(holder.Data) == 0 && holder.Labels[names.ManagedByLabel] == names.ManagedBy {
		err = logIfDone(ctx, r.Client.Delete(ctx, holder, client.Preconditions{ResourceVersion: &holder.ResourceVersion}), "removed an empty record", "object", reference(kindConfigMap, holder.Name))
	}
	return client.IgnoreNotFound(err)
}

// deleteLabelled deletes a core object, unless its labels show that it is somebody else's.
func (r *reconciliation) deleteLabelled(ctx context.Context, kind, name string, set labels.Set, logMessage string) error {
	found, err := r.metadata(ctx, kind, name)
	if err != nil || found == nil || !names.Labelled(found, set) {
		return err
	}
	return client.IgnoreNotFound(logIfDone(ctx, r.Client.Delete(ctx, found, client.Preconditions{UID: &found.UID}), logMessage, "object", reference(kind, name)))
}
