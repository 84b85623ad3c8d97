package inputs

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Readers returns the sources, ephemeral or ordinary, through which a configuration reads certain keys of Secrets.
// These are the variables that see a staged value.
func Readers(config v1alpha1.Configuration, refs ...v1alpha1.KeyReference) []string {
	var sources []string
	for _, v := range config.EphemeralVars {
		whole := func(ref v1alpha1.KeyReference) bool { return v.SecretRef != nil && v.SecretRef.Name == ref.Name }
		if (v.SecretKeyRef != nil && slices.Contains(refs, *v.SecretKeyRef)) || slices.ContainsFunc(refs, whole) {
			sources = append(sources, Source(v.Name))
		}
	}
	for _, v := range config.Vars {
		if v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && slices.Contains(refs, *v.ValueFrom.SecretKeyRef) {
			sources = append(sources, Source(v.Name))
		}
	}
	return sources
}

// Rotating identifies the value of every variable that comes from a Secret, ephemeral or ordinary, by source.
// A Workspace's status.delivered holds these.
func (s *Snapshot) Rotating(key secret.Key) map[string]string {
	prints := map[string]string{}
	for name, value := range s.Vars {
		if value.Secret {
			prints[Source(name)] = value.fingerprint(key, Source(name))
		}
	}
	maps.Copy(prints, s.Fingerprints(key))
	return prints
}

// Writes reports whether a Workspace may send a Secret's key to a sink. One that is known only to log in with it does not.
// State shows where an ordinary variable goes, but Silken does not look.
func Writes(ws *v1alpha1.Workspace, refs ...v1alpha1.KeyReference) bool {
	return slices.ContainsFunc(Readers(ws.Spec.Configuration, refs...), func(source string) bool {
		return ws.Status.LastAppliedRun == "" || ws.Status.SinksUnknown || HasSinks(ws, source) ||
			slices.ContainsFunc(ws.Spec.Vars, func(v v1alpha1.Var) bool { return Source(v.Name) == source })
	})
}

// HasSinks reports whether a Workspace has found sinks for a source.
func HasSinks(ws *v1alpha1.Workspace, source string) bool {
	return slices.ContainsFunc(ws.Status.Rotations, func(r v1alpha1.Rotation) bool { return r.Source == source })
}

// Stage has a Workspace's target read the next value of a SecretRotation, and reports whether it writes one.
// A Workspace that only logs in with a value sees it once it is published, and so after the writers.
func Stage(target *v1alpha1.Target, ws *v1alpha1.Workspace, rotation *v1alpha1.SecretRotation) bool {
	if len(StagedKeys(rotation, false)) == 0 || !Writes(ws, rotation.Spec.Generate.Keys(*rotation.Spec.SecretKeyRef)...) {
		return false
	}
	rehearses := rotation.Status.Step == v1alpha1.StepPreparing && ws.DeletionTimestamp.IsZero() &&
		slices.ContainsFunc(rotation.Status.Workspaces, func(w v1alpha1.WorkspaceDelivery) bool { return w.Name == ws.Name && w.Rehearsal != "" })
	target.Staged, target.Rehearsal = append(target.Staged, StagedKeys(rotation, rehearses)...), target.Rehearsal || rehearses
	return true
}

// StagedKeys says where the next value of a SecretRotation is, if it stages any.
func StagedKeys(rotation *v1alpha1.SecretRotation, rehearsal bool) (staged []v1alpha1.StagedKey) {
	if rotation.Spec.Generate == nil || len(rotation.Spec.Slots) > 0 {
		return nil
	}
	holder := v1alpha1.LocalReference{Name: names.Staging(rotation.Name)}
	if rehearsal {
		holder.Name = names.Kept(rotation.Name)
	}
	for _, ref := range rotation.Spec.Generate.Keys(*rotation.Spec.SecretKeyRef) {
		staged = append(staged, v1alpha1.StagedKey{SecretKeyRef: ref, StagingSecret: holder})
	}
	return staged
}

// Expected returns what a Workspace reports once it has the newest value of a Secret's key through every
// variable that reads it. Staged must hold all the staged keys of that Secret.
func Expected(ctx context.Context, from client.Reader, ws *v1alpha1.Workspace, staged []v1alpha1.StagedKey, refs ...v1alpha1.KeyReference) ([]v1alpha1.SourceValue, error) {
	key, err := ReadKey(ctx, from, ws.Namespace, ws.Name)
	if err != nil {
		return nil, err
	}
	readers := Readers(ws.Spec.Configuration, refs...)
	only := v1alpha1.Configuration{
		EphemeralVars: slices.DeleteFunc(slices.Clone(ws.Spec.EphemeralVars), func(v v1alpha1.EphemeralVar) bool { return !slices.Contains(readers, Source(v.Name)) }),
		Vars:          slices.DeleteFunc(slices.Clone(ws.Spec.Vars), func(v v1alpha1.Var) bool { return !slices.Contains(readers, Source(v.Name)) }),
	}
	snapshot, err := Read(ctx, from, ws.Namespace, v1alpha1.Target{Configuration: only, Staged: staged})
	if err != nil {
		return nil, err
	}
	return Listed(snapshot.Rotating(key)), nil
}

// Listed puts fingerprints in the form and order that status has.
func Listed(prints map[string]string) (values []v1alpha1.SourceValue) {
	for _, source := range slices.Sorted(maps.Keys(prints)) {
		values = append(values, v1alpha1.SourceValue{Source: source, Fingerprint: prints[source]})
	}
	return values
}
