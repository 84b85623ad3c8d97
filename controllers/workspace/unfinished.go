package workspace

import (
	"context"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/turns"
)

// ifUnfinished puts a Workspace ahead of a start's re-check if it shows that it has work waiting.
func ifUnfinished(_ context.Context, ws *v1alpha1.Workspace) []ctrl.Request {
	status := &ws.Status
	undelivered := slices.ContainsFunc(status.Rotations, func(r v1alpha1.Rotation) bool { return r.PendingVersion > 0 })
	if deleting(ws) || status.ObservedGeneration != ws.Generation || status.ActiveRun != "" || status.OutputsPending || undelivered || unanswered(ws) {
		return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(ws)}}
	}
	return nil
}

// unanswered reports whether a person has asked for a Run, or approved a plan, and is still waiting.
func unanswered(ws *v1alpha1.Workspace) bool {
	status := &ws.Status
	operation, _ := parseOperation(ws) // A malformed one waits for its refusal.
	approved := slices.ContainsFunc([]*v1alpha1.RunSummary{status.LastRun, status.LastApply, status.LastRotation}, func(last *v1alpha1.RunSummary) bool {
		return last != nil && last.PlanID != "" && last.PlanID == approval(ws)
	})
	return operation != nil || approved || (request(ws) != "" && request(ws) != status.LastHandledRequest) || (unlock(ws) != "" && unlock(ws) != status.LastHandledUnlock)
}

// ifRotating does the same for the Workspaces of a rotation in progress. One that has yet to begin wakes them when it does.
func (r *Reconciler) ifRotating(ctx context.Context, rotation *v1alpha1.SecretRotation) []ctrl.Request {
	if rotation.Status.PendingVersion == 0 && rotation.Status.Step == "" {
		return nil
	}
	return r.forRotation(ctx, rotation)
}

// ifRotated does the same for the Workspaces whose ephemeral variables read a Secret that is newer than they are.
// Other inputs are left to the re-check, since one that a whole fleet shares would put all of it ahead.
func (r *Reconciler) ifRotated(ctx context.Context, secret client.Object) (requests []ctrl.Request) {
	reads := func(v v1alpha1.EphemeralVar) bool {
		return (v.SecretKeyRef != nil && v.SecretKeyRef.Name == secret.GetName()) || (v.SecretRef != nil && v.SecretRef.Name == secret.GetName())
	}
	for _, request := range r.naming(ctx, secret.GetNamespace(), reference(kindSecret, secret.GetName())) {
		ws := &v1alpha1.Workspace{}
		err := r.Client.Get(ctx, request.NamespacedName, ws, client.UnsafeDisableDeepCopy)
		if err == nil && turns.WrittenAfter(secret, ws) && slices.ContainsFunc(ws.Spec.EphemeralVars, reads) {
			requests = append(requests, request)
		}
	}
	return requests
}
