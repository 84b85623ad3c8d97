package workspace

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

// history is how many ended Runs a Workspace keeps.
const history = 10

// runs lists those in the cache, and so none that is archived.
func (p *pass) runs(ctx context.Context) ([]v1alpha1.Run, error) {
	var list v1alpha1.RunList
	err := p.Client.List(ctx, &list, client.InNamespace(p.ws.Namespace), client.MatchingFields{runWorkspaceIndex: p.ws.Name})
	return list.Items, err
}

// tidy adopts the Runs whose results are safely in the status, archives those that it has no more use for, and prunes the oldest.
func (p *pass) tidy(ctx context.Context) error {
	runs, err := p.runs(ctx)
	if err != nil {
		return err
	}
	next := nextNumber(&p.stored.Status)
	for i := range runs {
		run := &runs[i]
		reason, _, _ := condition.Explanation(run.Status.Conditions)
		spare := run.Spec.Number < next-1 && !p.needs(run.Name) && len(run.Finalizers) == 0
		switch {
		case !run.Status.Phase.Ended() || !run.DeletionTimestamp.IsZero():
		case run.Spec.Workspace.UID != p.ws.UID:
			err = p.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID})
		case spare && run.Spec.Number < next-history:
			err = p.retire(ctx, run, false)
		case run.Spec.Number < next && (len(run.OwnerReferences) > 0) != p.owns(run) && !deleting(p.ws):
			err = p.setOwner(ctx, run)
		// A lost runner's pod is kept for its log, which takes a Run that the Run controller can see.
		case spare && len(run.OwnerReferences) > 0 && reason != v1alpha1.ReasonRunnerLost:
			err = p.retire(ctx, run, true)
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// retire archives a Run or deletes it. Archived Runs cannot be listed from here, so each Run that leaves the cache takes the oldest along.
func (p *pass) retire(ctx context.Context, run *v1alpha1.Run, keep bool) error {
	if number := run.Spec.Number - history + 1; number > 0 && !p.needs(names.Run(p.ws.Name, number)) {
		oldest := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Run(p.ws.Name, number)}}
		if err := p.Client.Delete(ctx, oldest); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if !keep {
		return p.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID})
	}
	patch := client.MergeFrom(run.DeepCopy())
	metav1.SetMetaDataLabel(&run.ObjectMeta, v1alpha1.ArchivedLabel, "true")
	return p.Client.Patch(ctx, run, patch)
}

// needs reports whether an ended Run holds something that the Workspace still uses.
func (p *pass) needs(run string) bool {
	return run == p.ws.Status.LastAppliedRun || run == p.ws.Status.OutputsRun
}

// owns is false for the Run that a destroy would repeat, since a foreground deletion would sweep it first.
func (p *pass) owns(run *v1alpha1.Run) bool {
	return run.Name != p.ws.Status.LastAppliedRun || p.ws.Spec.DeletionPolicy != v1alpha1.DeletionDestroy
}

func (p *pass) setOwner(ctx context.Context, run *v1alpha1.Run) error {
	// Outputs that could not be published wait in the Run's Secret, but an empty one has no use.
	if !run.Status.OutputsReady && run.Spec.Configuration.WriteOutputsToSecret != nil {
		if err := p.deleteLabelled(ctx, kindSecret, names.Runner(run.Name), names.WorkspaceLabels(p.ws.Name)); err != nil {
			return err
		}
	}
	patch := client.MergeFrom(run.DeepCopy())
	run.OwnerReferences = nil
	if p.owns(run) {
		run.OwnerReferences = []metav1.OwnerReference{p.owner()}
	}
	return p.Client.Patch(ctx, run, patch)
}
