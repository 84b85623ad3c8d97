package workspace

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// observe gathers the facts. What a person must mend is one of them; an error is the API server's.
func (p *pass) observe(ctx context.Context) (f facts, err error) {
	f = facts{now: p.Clock.Now(), ws: p.ws}
	if f.active, err = p.followRuns(ctx); err != nil {
		return f, err
	}
	applied, err := p.appliedRun(ctx)
	if err != nil {
		return f, err
	}
	p.ws.Status.InUse = inUse(p.ws, applied, f.active)
	if !deleting(p.ws) {
		f.outputsMissing, f.outputsProblem = p.syncOutputs(ctx)
	} else if p.ws.Status.DeletionGeneration == 0 {
		p.ws.Status.DeletionGeneration = p.ws.Generation
	}
	if resting(p.ws) {
		p.revisions.forget(client.ObjectKeyFromObject(p.ws))
		return f, nil
	}
	if f.active != nil && f.active.Status.Phase == v1alpha1.RunRunning && !aside(f.active.Spec.Type, f.active.Spec.Operation) {
		return f, nil
	}
	if f.blocked, err = p.blocked(ctx); err != nil {
		return f, err
	}
	if f.current, err = p.current(ctx, f.now, ""); err != nil {
		return f, err
	}
	if applied != nil && (deleting(p.ws) || f.outputsMissing || rotatesApart(f)) {
		again, err := p.again(ctx, applied)
		if err != nil {
			return f, err
		}
		f.applied = &again
	}
	return f, p.observeOperation(ctx, &f)
}

// appliedRun returns the Run that was last applied in full, or nil.
func (p *pass) appliedRun(ctx context.Context) (*v1alpha1.Run, error) {
	run, name := &v1alpha1.Run{}, p.ws.Status.LastAppliedRun
	if name == "" {
		return nil, nil
	}
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: name}, run); err != nil || run.Spec.Workspace.UID != p.ws.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return run, nil
}

// inUse lists what a destroy would read, from the moment that there may be something to destroy.
func inUse(ws *v1alpha1.Workspace, applied, active *v1alpha1.Run) (objects []string) {
	if ws.Spec.DeletionPolicy != v1alpha1.DeletionDestroy || (ws.Status.State == nil && active == nil) {
		return nil
	}
	target := v1alpha1.Target{Configuration: ws.Spec.Configuration}
	if applied != nil {
		target = withModuleOf(applied, ws.Spec.Configuration)
	}
	secrets, configMaps := inputs.References(target)
	mountedSecrets, mountedConfigMaps := ws.Spec.Runner.Needs()
	for kind, named := range map[string][]string{kindSecret: append(secrets, mountedSecrets...), kindConfigMap: append(configMaps, mountedConfigMaps...)} {
		for _, name := range named {
			objects = append(objects, reference(kind, name))
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

func (p *pass) checkServiceAccount(ctx context.Context) error {
	name := p.ws.Spec.ServiceAccountName
	if name == "" {
		return nil
	}
	found, err := p.metadata(ctx, kindServiceAccount, name)
	if err == nil && found == nil {
		return failure.New(v1alpha1.ReasonServiceAccountNotFound, "ServiceAccount %q does not exist: create it, or change serviceAccountName", name)
	}
	return err
}

// metadata returns a core object's metadata, or nil. The cache is not trusted to say that there is none.
func (p *pass) metadata(ctx context.Context, kind, name string) (*metav1.PartialObjectMetadata, error) {
	found, key := metadataOf(kind), client.ObjectKey{Namespace: p.ws.Namespace, Name: name}
	err := p.Client.Get(ctx, key, found)
	if apierrors.IsNotFound(err) {
		err = p.Reader.Get(ctx, key, found)
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return found, nil
}

// fingerprintKey returns the Workspace's key, and makes one if there is none. The Secret has no owner,
// because a destroy still needs it after a foreground deletion has swept the Workspace's dependents.
func (p *pass) fingerprintKey(ctx context.Context) (secret.Key, error) {
	key, err := inputs.ReadKey(ctx, p.Reader, p.ws.Namespace, p.ws.Name)
	if !apierrors.IsNotFound(err) {
		return key, err
	}
	key = secret.NewKey()
	return key, p.create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.ws.Namespace, Name: names.FingerprintKey(p.ws.Name), Labels: names.WorkspaceLabels(p.ws.Name)},
		Immutable:  new(true),
		StringData: map[string]string{names.FingerprintKeyField: key.Reveal()},
	})
}

func (p *pass) create(ctx context.Context, object client.Object) error {
	err := p.Client.Create(ctx, object)
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return failure.Permanent(v1alpha1.ReasonNamespaceTerminating,
			"namespace %s is being deleted, so no pod can start in it: destroy the resources with plain tofu, "+
				"and next time delete Workspaces before their namespace", p.ws.Namespace)
	}
	return err
}
