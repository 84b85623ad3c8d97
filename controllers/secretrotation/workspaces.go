package secretrotation

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// workspaceLister returns at least the Workspaces that have to do with a SecretRotation.
type workspaceLister func(context.Context, *v1alpha1.SecretRotation) ([]v1alpha1.Workspace, error)

func (r *Reconciler) cachedWorkspaces(ctx context.Context, rotation *v1alpha1.SecretRotation) (all []v1alpha1.Workspace, err error) {
	for _, subject := range subjects(rotation) {
		var list v1alpha1.WorkspaceList
		if err := r.Client.List(ctx, &list, client.InNamespace(rotation.Namespace), client.MatchingFields{subjectIndex: subject}); err != nil {
			return nil, err
		}
		all = append(all, list.Items...)
	}
	return slices.CompactFunc(delivering(all), func(a, b v1alpha1.Workspace) bool { return a.Name == b.Name }), nil
}

// cacheSuffices reports whether a turning point may rest on the cached Workspaces. Those must be current, and one of them
// must write the value. Then nothing is published before its delivery is in the cache, and with that every Workspace
// that is older. One that is newer has not run, unless another operator has it.
//
// To list a namespace's Workspaces at each turning point would cost the square of their number when all rotate at once.
func (r *Reconciler) cacheSuffices(ctx context.Context, seen *observation) bool {
	writers := seen.writers()
	if (r.Shard != nil && !r.Shard.Empty()) || len(writers) == 0 || slices.ContainsFunc(writers, func(w recipient) bool { return w.gone }) {
		return false
	}
	return !slices.ContainsFunc(seen.workspaces, func(ws v1alpha1.Workspace) bool {
		live := &metav1.PartialObjectMetadata{}
		live.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Workspace"))
		return r.Reader.Get(ctx, client.ObjectKeyFromObject(&ws), live) != nil || live.ResourceVersion != ws.ResourceVersion
	})
}

// liveWorkspaces lists only metadata, and reads a Workspace whole where the cache is behind in a way that could matter.
// Otherwise each SecretRotation would read every Workspace of its namespace, several times in a rotation.
func (r *Reconciler) liveWorkspaces(ctx context.Context, rotation *v1alpha1.SecretRotation) (all []v1alpha1.Workspace, _ error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("WorkspaceList"))
	if err := r.Reader.List(ctx, list, client.InNamespace(rotation.Namespace)); err != nil {
		return nil, err
	}
	ours := subjects(rotation)
	for i := range list.Items {
		live, ws := &list.Items[i], &v1alpha1.Workspace{}
		key := client.ObjectKeyFromObject(live)
		sameSpec := r.Client.Get(ctx, key, ws) == nil && ws.UID == live.UID && ws.Generation == live.Generation
		if sameSpec && !slices.ContainsFunc(workspaceSubjects(ws), func(subject string) bool { return slices.Contains(ours, subject) }) {
			continue
		}
		if !sameSpec || ws.ResourceVersion != live.ResourceVersion {
			ws = &v1alpha1.Workspace{}
			if err := r.Reader.Get(ctx, key, ws); apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		all = append(all, *ws)
	}
	return delivering(all), nil
}

// delivering sorts by name, to keep status stable, and leaves out those being deleted, which deliver nothing.
func delivering(all []v1alpha1.Workspace) []v1alpha1.Workspace {
	slices.SortFunc(all, func(a, b v1alpha1.Workspace) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all, func(ws v1alpha1.Workspace) bool { return !ws.DeletionTimestamp.IsZero() })
}
