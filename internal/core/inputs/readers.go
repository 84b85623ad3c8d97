package inputs

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Readers returns the sources, ephemeral or ordinary, through which a configuration reads a Secret's key.
// These are the variables that see a staged value.
func Readers(config v1alpha1.Configuration, ref v1alpha1.KeyReference) []string {
	var sources []string
	for _, v := range config.EphemeralVars {
		if (v.SecretKeyRef != nil && *v.SecretKeyRef == ref) || (v.SecretRef != nil && v.SecretRef.Name == ref.Name) {
			sources = append(sources, Source(v.Name))
		}
	}
	for _, v := range config.Vars {
		if v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && *v.ValueFrom.SecretKeyRef == ref {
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

// Delivered reports whether a Workspace has delivered the newest value of a Secret's key through every
// variable that reads it. Staged must hold all the staged keys of that Secret.
func Delivered(ctx context.Context, from client.Reader, ws *v1alpha1.Workspace, ref v1alpha1.KeyReference, staged []v1alpha1.StagedKey) (bool, error) {
	key, err := ReadKey(ctx, from, ws.Namespace, ws.Name)
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	readers := Readers(ws.Spec.Configuration, ref)
	unrelated := func(variable string) bool { return !slices.Contains(readers, Source(variable)) }
	only := v1alpha1.Configuration{
		EphemeralVars: slices.DeleteFunc(slices.Clone(ws.Spec.EphemeralVars), func(v v1alpha1.EphemeralVar) bool { return unrelated(v.Name) }),
		Vars:          slices.DeleteFunc(slices.Clone(ws.Spec.Vars), func(v v1alpha1.Var) bool { return unrelated(v.Name) }),
	}
	snapshot, err := Read(ctx, from, ws.Namespace, v1alpha1.Target{Configuration: only, Staged: staged})
	if err != nil {
		return false, err
	}
	missing := snapshot.Rotating(key)
	for _, delivered := range ws.Status.Delivered {
		if missing[delivered.Source] == delivered.Fingerprint {
			delete(missing, delivered.Source)
		}
	}
	return len(missing) == 0, nil
}
