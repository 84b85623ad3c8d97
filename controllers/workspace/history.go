package workspace

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/trail"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

// history is how many ended Runs a Workspace keeps.
const history = 10

// runs lists those in the cache, and so none that is archived.
func (r *reconciliation) runs(ctx context.Context) ([]v1alpha1.Run, error) {
	var list v1alpha1.RunList
	err := r.Client.List(ctx, &list, client.InNamespace(r.ws.Namespace), client.MatchingFields{runWorkspaceIndex: r.ws.Name})
	return list.Items, err
}

// tidyRuns archives the Runs that the Workspace has no more use for, prunes the oldest, and keeps the owners of the rest right.
func (r *reconciliation) tidyRuns(ctx context.Context) error {
	runs, err := r.runs(ctx)
	if err != nil {
		return err
	}
	next := nextNumber(&r.stored.Status)
	for i := range runs {
		run := &runs[i]
		reason, _, _ := condition.Explanation(run.Status.Conditions)
		spare := run.Spec.Number < next-1 && !r.needs(run.Name) && len(run.Finalizers) == 0
		switch {
		case !run.Status.Phase.Ended() || !run.DeletionTimestamp.IsZero() || r.Recent.Replaced(run):
		case run.Spec.Workspace.UID != r.ws.UID:
			err = r.prune(ctx, run)
		case run.Spec.Type.Beside() || (spare && r.awaitedByTrail(run)):
		case spare && run.Spec.Number < next-history:
			err = r.retire(ctx, run, false)
		// A lost runner's pod is kept for its log, which takes a Run that the Run controller can see.
		case spare && (len(run.OwnerReferences) > 0 || !deleting(r.ws)) && reason != v1alpha1.ReasonRunnerLost:
			err = r.retire(ctx, run, true)
		// The Run controller sets the first owner, in the write that removes its finalizer.
		case !controllerutil.ContainsFinalizer(run, v1alpha1.Finalizer):
			err = r.correctOwner(ctx, run)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func (r *reconciliation) awaitedByTrail(run *v1alpha1.Run) bool {
	return trail.Owed(r.ws, run.Spec.Number) && run.Spec.Number >= nextNumber(&r.stored.Status)-trail.Backlog
}

// retire archives a Run or prunes it. Archived Runs cannot be listed from here, so each Run that leaves the cache takes the oldest along.
func (r *reconciliation) retire(ctx context.Context, run *v1alpha1.Run, archive bool) error {
	if number := run.Spec.Number - history + 1; number > 0 && !r.needs(names.Run(r.ws.Name, number)) {
		oldest := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Run(r.ws.Name, number)}}
		if err := logIfDone(ctx, r.Client.Delete(ctx, oldest), "pruned a Run", "run", oldest.Name); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if len(run.Spec.MintedOutputs) > 0 {
		if err := r.dropMintedHandover(ctx, run); err != nil {
			return err
		}
	}
	if !archive {
		return r.prune(ctx, run)
	}
	patch := client.MergeFrom(run.DeepCopy())
	metav1.SetMetaDataLabel(&run.ObjectMeta, v1alpha1.ArchivedLabel, "true")
	ownership.Adopt(r.stored, run)
	return logIfDone(ctx, r.Client.Patch(ctx, run, patch), "archived a Run", "run", run.Name)
}

func (r *reconciliation) prune(ctx context.Context, run *v1alpha1.Run) error {
	return client.IgnoreNotFound(logIfDone(ctx, r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID}), "pruned a Run", "run", run.Name))
}

// needs reports whether an ended Run holds something that the Workspace still uses, by its stored status or by its next.
func (r *reconciliation) needs(run string) bool {
	return slices.Contains([]string{r.ws.Status.LastAppliedRun, r.ws.Status.OutputsRun, r.stored.Status.LastAppliedRun, r.stored.Status.OutputsRun}, run)
}

func (r *reconciliation) correctOwner(ctx context.Context, run *v1alpha1.Run) error {
	if patch := client.MergeFrom(run.DeepCopy()); ownership.Adopt(r.stored, run) {
		return r.Client.Patch(ctx, run, patch)
	}
	return nil
}
