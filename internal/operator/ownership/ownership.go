// Package ownership says when a Workspace owns its Runs. A foreground deletion sweeps an object's dependents
// before its finalizer runs, so a Run has no owner while the Workspace could not do without it.
package ownership

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/trail"
)

// By makes owner the controller of an object. It does not block the owner's deletion, which would take a right to its finalizers.
func By(group schema.GroupVersion, kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: group.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

// Reference makes a Workspace the controller of an object.
func Reference(ws *v1alpha1.Workspace) metav1.OwnerReference {
	return By(v1alpha1.GroupVersion, "Workspace", ws)[0]
}

// Awaits reports whether a Run is a Workspace's, and its result is not yet in that Workspace's status.
func Awaits(ws *v1alpha1.Workspace, run *v1alpha1.Run) bool {
	if run.Spec.Type.Beside() {
		return ws.UID == run.Spec.Workspace.UID && !run.Status.Phase.Ended()
	}
	return ws.UID == run.Spec.Workspace.UID && (ws.Status.LastRun == nil || ws.Status.LastRun.Number < run.Spec.Number)
}

// Adopt gives a Run whose result is stored the owner that it should have, and reports whether that changed it.
// The Run that a destroy would repeat should have none, and nor should one that the trail has yet to get.
func Adopt(stored *v1alpha1.Workspace, run *v1alpha1.Run) bool {
	owned := (run.Name != stored.Status.LastAppliedRun || stored.Spec.DeletionPolicy != v1alpha1.DeletionDestroy) && !trail.Owed(stored, run.Spec.Number)
	if stored.UID != run.Spec.Workspace.UID || Awaits(stored, run) || !stored.DeletionTimestamp.IsZero() || owned == (len(run.OwnerReferences) > 0) {
		return false
	}
	run.OwnerReferences = nil
	if owned {
		run.OwnerReferences = []metav1.OwnerReference{Reference(stored)}
	}
	return true
}

// WorkspaceOf names a Run's Workspace, whether or not that owns it yet.
func WorkspaceOf(run *v1alpha1.Run) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Spec.Workspace.Name}
}
