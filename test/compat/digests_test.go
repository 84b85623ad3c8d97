package compat

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// lastApplied reads a Workspace's key, and the inputs of its last applied Run, from a fixture.
func lastApplied(t *testing.T, all []stored, ws *v1alpha1.Workspace) (secret.Key, *v1alpha1.Run, *inputs.Snapshot) {
	t.Helper()
	builder := fake.NewClientBuilder().WithScheme(scheme(t))
	for _, s := range all {
		builder.WithObjects(s.object.DeepCopyObject().(client.Object))
	}
	cluster, run := builder.Build(), byName[*v1alpha1.Run](t, all)[ws.Status.LastAppliedRun]
	key, err := inputs.ReadKey(t.Context(), cluster, ws.Namespace, ws.Name)
	must(t, err)
	snapshot, err := inputs.Read(t.Context(), cluster, ws.Namespace, run.Spec.Target)
	must(t, err)
	return key, run, snapshot
}

// Another digest would start a Run of every Workspace on upgrade, and another basis would apply reported drift.
func TestTheSameInputsStillHaveTheStoredDigests(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		all := r.load(t, converged)
		for name, ws := range byName[*v1alpha1.Workspace](t, all) {
			key, run, snapshot := lastApplied(t, all, ws)
			target, err := inputs.TargetDigest(key, run.Spec.Target)
			must(t, err)
			basis, err := snapshot.Basis(key, run.Spec.Target)
			must(t, err)
			same(t, name+"'s target digest", target, run.Spec.TargetDigest)
			same(t, name+"'s digest", snapshot.Digest(key, target), ws.Status.LastApply.Digest)
			same(t, name+"'s basis", basis, ws.Status.LastAppliedBasis)
		}
	})
}

// Another fingerprint would write every sink on upgrade.
func TestTheSameValuesStillHaveTheStoredFingerprints(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		all := r.load(t, converged)
		ws := byName[*v1alpha1.Workspace](t, all)["db"]
		key, _, snapshot := lastApplied(t, all, ws)
		holder := byName[*corev1.ConfigMap](t, all)[names.Record(*ws.Status.State)]
		if holder == nil {
			t.Fatalf("the record is no longer found as %s", names.Record(*ws.Status.State))
		}
		recorded := openRecord(t, []byte(holder.Data["record.json"]))
		prints := snapshot.Fingerprints(key)
		for _, source := range []string{"var.password", "var.credentials"} {
			same(t, "the fingerprint of "+source, prints[source], recorded.Sources[source].Fingerprint)
			if !slices.Contains(ws.Status.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: prints[source]}) {
				t.Errorf("%s no longer counts as delivered: %v", source, ws.Status.Delivered)
			}
		}
	})
}

// Another fingerprint would look like a new value, and restart every consumer on upgrade.
func TestARotationsKeyStillGivesItsValueTheStoredFingerprint(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, file := range []string{converged, staged} {
			all := r.load(t, file)
			secrets := byName[*corev1.Secret](t, all)
			value := func(name, field string) secret.Value { return secret.New(string(secrets[name].Data[field])) }
			for name, rotation := range byName[*v1alpha1.SecretRotation](t, all) {
				key, ref := secret.Key{Value: value(names.RotationKey(name), names.FingerprintKeyField)}, rotation.Spec.SecretKeyRef
				same(t, "the fingerprint of "+name+" in "+file, key.Fingerprint(ref.Key, value(ref.Name, ref.Key)), rotation.Status.Fingerprint)
			}
		}
	})
}

// A target is digested as JSON, so moving a field, or adding one that is written when empty, changes its digest.
func TestEveryFieldOfATargetIsStillDigestedTheSame(t *testing.T) {
	key := secret.Key{Value: secret.New("the key of target-digests.yaml")}
	eachRelease(t, func(t *testing.T, r release) {
		var want map[string]string
		must(t, yaml.UnmarshalStrict(r.read(t, "target-digests.yaml"), &want))
		all, targets := r.load(t, everyField), map[string]v1alpha1.Target{}
		for name, ws := range byName[*v1alpha1.Workspace](t, all) {
			targets["Workspace/"+name] = v1alpha1.Target{Configuration: ws.Spec.Configuration}
		}
		for name, run := range byName[*v1alpha1.Run](t, all) {
			targets["Run/"+name] = run.Spec.Target
		}
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			got, err := inputs.TargetDigest(key, targets[name])
			must(t, err)
			same(t, "the target digest of "+name, got, want[name])
		}
	})
}

func TestAnEphemeralResourceStillHasTheStoredTrigger(t *testing.T) {
	all := release("0.1").load(t, everyField)
	trigger, _ := byName[*v1alpha1.SecretRotation](t, all)["token"].Trigger()
	if stored := byName[*v1alpha1.Run](t, all)["flux-8"].Spec.Triggers; !slices.Contains(stored, trigger) {
		t.Errorf("the trigger is now %v, and the Run has %v", trigger, stored)
	}
}

func same(t *testing.T, what, now, stored string) {
	t.Helper()
	if now != stored || now == "" {
		t.Errorf("%s is now %q, and was stored as %q", what, now, stored)
	}
}
