package workspace

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

// StartBeside makes a Run that is not one of the Workspace's own, unless it exists. The spec has its type, its cause
// and a target with a revision or inline files. It gets the defaults, outputs, policies and checks that any Run does.
func (r *Reconciler) StartBeside(ctx context.Context, ws *v1alpha1.Workspace, name string, spec v1alpha1.RunSpec) (err error) {
	rec, f, c := &reconciliation{Reconciler: r, ws: ws}, facts{now: r.Clock.Now(), ws: ws}, candidate{target: spec.Target}
	c.target.Values = map[string]string{}
	if f.siblings, err = rec.siblings(ctx); err != nil {
		return err
	}
	if f.policies, err = rec.policies(ctx); err != nil {
		return err
	}
	if spec.NamespaceUID, err = rec.namespaceUID(ctx, nil); err != nil {
		return err
	}
	if err := rec.complete(ctx, &f, &c); err != nil {
		return err
	}
	// It takes no part in a rotation, and reads only what is published.
	c.target.Staged, c.target.Triggers, c.target.Rehearsal = nil, nil, false
	c.target.Configuration.Runner = cmp.Or(c.target.Configuration.Runner, &v1alpha1.Runner{})
	c.target.Configuration.Runner.KeepWarm = &metav1.Duration{}
	spec.Target, spec.Digest, spec.TargetDigest = c.target, c.digest, c.targetDigest
	spec.Workspace, spec.Cluster = referenceTo(ws), r.Cluster
	if err = r.Client.Create(ctx, &v1alpha1.Run{ObjectMeta: runMeta(ws, name), Spec: spec}); err == nil {
		ctrl.LoggerFrom(ctx).Info("started a Run", "run", name, "type", spec.Type)
	}
	return refusal.Name(client.IgnoreAlreadyExists(err), "Run "+name)
}

// Runs lists those of a Workspace's Runs that are in the cache, and so none that is archived.
func (r *Reconciler) Runs(ctx context.Context, ws *v1alpha1.Workspace) (found []*v1alpha1.Run, _ error) {
	runs, err := (&reconciliation{Reconciler: r, ws: ws}).runs(ctx)
	for i := range runs {
		if run := &runs[i]; run.Spec.Workspace.UID == ws.UID {
			found = append(found, run)
		}
	}
	return found, err
}

func runMeta(ws *v1alpha1.Workspace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: ws.Namespace, Name: name, Labels: names.WorkspaceLabels(ws.Name), Finalizers: []string{v1alpha1.Finalizer}}
}

func referenceTo(ws *v1alpha1.Workspace) v1alpha1.WorkspaceReference {
	return v1alpha1.WorkspaceReference{LocalReference: v1alpha1.LocalReference{Name: ws.Name}, UID: ws.UID, Generation: ws.Generation}
}

// Policies returns those that select a Workspace.
func (r *Reconciler) Policies(ctx context.Context, ws *v1alpha1.Workspace) ([]v1alpha1.Policy, error) {
	return (&reconciliation{Reconciler: r, ws: ws}).policies(ctx)
}
