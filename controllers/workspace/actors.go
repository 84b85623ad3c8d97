package workspace

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
)

// actors returns who made the requests that a new Run answers. Annotations stay after they are answered, and those do not count.
func (r *reconciliation) actors(ctx context.Context, spec *v1alpha1.RunSpec) (found []v1alpha1.Actor) {
	status := &r.ws.Status
	add := func(unanswered bool, annotation string, act v1alpha1.Act) {
		if unanswered && r.ws.Annotations[annotation] != "" {
			found = append(found, r.actor(ctx, annotation, act))
		}
	}
	last := *lastOnTrack(status, spec.Type)
	add(spec.Request != "" && spec.Request != status.LastHandledRequest, v1alpha1.RequestAnnotation, v1alpha1.ActRun)
	add(spec.Operation != nil, v1alpha1.OperationAnnotation, v1alpha1.ActOperate)
	add(spec.Unlock != status.LastHandledUnlock, v1alpha1.UnlockAnnotation, v1alpha1.ActUnlock)
	add(last == nil || spec.Acknowledged != last.Acknowledged, v1alpha1.AcknowledgeAnnotation, v1alpha1.ActAcknowledge)
	add(unapplied(status, spec.ApprovedPlan), v1alpha1.ApproveAnnotation, v1alpha1.ActApprove)
	return found
}

// unapplied reports whether a plan has been shown and not applied. One that was held before a restore counts.
func unapplied(status *v1alpha1.WorkspaceStatus, plan string) bool {
	tracks := []*v1alpha1.RunSummary{status.LastApply, status.LastRotation, status.LastOperation}
	for _, renewal := range status.Renewals {
		tracks = append(tracks, renewal.LastRun)
	}
	held := slices.ContainsFunc(tracks, func(last *v1alpha1.RunSummary) bool { return last != nil && last.PlanID == plan })
	return held || status.LastRun == nil || (status.Plan != nil && status.Plan.ID == plan && status.LastRun.Phase != v1alpha1.RunSucceeded)
}

func (r *reconciliation) actor(ctx context.Context, annotation string, act v1alpha1.Act) v1alpha1.Actor {
	found := actor.Of(r.ws, annotation, act, r.Signed)
	// The cache has no managed fields, which are all that there is to go by.
	if live := (&v1alpha1.Workspace{}); found.Name == "" && r.Reader.Get(ctx, client.ObjectKeyFromObject(r.ws), live) == nil &&
		live.Annotations[annotation] == r.ws.Annotations[annotation] {
		return actor.Of(live, annotation, act, r.Signed)
	}
	return found
}
