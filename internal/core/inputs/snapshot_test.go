package inputs_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/secret"
)

// everyInput reads each of everyObject through a field of its own.
const everyInput = `
source: {git: {url: u, secretRef: {name: git}}}
vars:
  - {name: a, valueFrom: {secretKeyRef: {name: var, key: k}}}
  - {name: b, valueFrom: {configMapKeyRef: {name: var, key: k}}}
ephemeralVars: [{name: c, secretKeyRef: {name: ephemeral, key: k}}, {name: d, secretRef: {name: whole}}]
env:
  - {name: E, valueFrom: {secretKeyRef: {name: env, key: k}}}
  - {name: F, valueFrom: {configMapKeyRef: {name: env, key: k}}}
  - {name: G, value: literal}
envFrom: [{secretRef: {name: envfrom}}, {prefix: C_, configMapRef: {name: envfrom}}]
state:
  s3: {secretRef: {name: s3}}
  encryption: {secretKeyRef: {name: key, key: k}, previous: {secretKeyRef: {name: earlier, key: k}}}`

// everyObject has Secrets whose key "k" holds their name.
func everyObject() objects {
	all := objects{}
	for _, name := range []string{"git", "var", "ephemeral", "whole", "env", "envfrom", "s3", "key", "earlier"} {
		all["Secret/"+name] = map[string]string{"k": name}
	}
	for _, name := range []string{"var", "env", "envfrom"} {
		all["ConfigMap/"+name] = map[string]string{"k": "setting"}
	}
	return all
}

// changes says which of the two hashes differ.
type changes struct{ digest, basis bool }

var (
	neither    = changes{}
	digestOnly = changes{digest: true}
	both       = changes{digest: true, basis: true}
)

// changesFromEveryInput compares with everyInput and everyObject as they are.
func changesFromEveryInput(t *testing.T, newKey secret.Key, from objects, target v1alpha1.Target) changes {
	t.Helper()
	hashes := func(key secret.Key, from objects, target v1alpha1.Target) (digest, basis string) {
		snapshot := read(t, from, target)
		basis, err := snapshot.Basis(key, target)
		must(t, err)
		targetDigest, err := inputs.TargetDigest(key, target)
		must(t, err)
		return snapshot.Digest(key, targetDigest), basis
	}
	oldDigest, oldBasis := hashes(key, everyObject(), configured(t, everyInput))
	digest, basis := hashes(newKey, from, target)
	return changes{digest != oldDigest, basis != oldBasis}
}

func TestEveryValueChangesTheDigestAndOnlyAnOrdinaryOneTheBasis(t *testing.T) {
	for _, c := range []struct {
		object, field string
		want          changes
	}{
		{"Secret/var", "k", both},
		{"ConfigMap/var", "k", both},
		{"ConfigMap/env", "k", both},
		{"ConfigMap/envfrom", "k", both},
		{"ConfigMap/envfrom", "added", both},
		{"Secret/ephemeral", "k", digestOnly},
		{"Secret/whole", "k", digestOnly},
		{"Secret/whole", "added", digestOnly},
		{"Secret/env", "k", digestOnly},
		{"Secret/envfrom", "k", digestOnly},
		{"Secret/git", "k", digestOnly},
		{"Secret/s3", "k", digestOnly},
		{"Secret/key", "k", digestOnly},
		{"Secret/earlier", "k", digestOnly},
		{"Secret/ephemeral", "unread", neither},
		{"ConfigMap/var", "unread", neither},
	} {
		from := everyObject()
		from[c.object][c.field] = "changed"
		if got := changesFromEveryInput(t, key, from, configured(t, everyInput)); got != c.want {
			t.Errorf("key %s of %s changes %+v, want %+v", c.field, c.object, got, c.want)
		}
	}
}

func TestTheBasisIgnoresHowRunsAreDoneAndBothIgnorePollingAndStaging(t *testing.T) {
	for edit, want := range map[string]changes{
		`revision: abc`:                            both,
		`values: {b: pinned}`:                      both,
		`configuration: {source: {path: other}}`:   both,
		`configuration: {varFiles: [a.tfvars]}`:    both,
		`configuration: {state: {s3: {key: new}}}`: both,

		`triggers: [{}]`:                                   digestOnly,
		`configuration: {approval: Manual}`:                digestOnly,
		`configuration: {runner: {image: other}}`:          digestOnly,
		`configuration: {timeout: 5m}`:                     digestOnly,
		`configuration: {providers: {}}`:                   digestOnly,
		`configuration: {engine: {}}`:                      digestOnly,
		`configuration: {serviceAccountName: other}`:       digestOnly,
		`configuration: {strict: {secrets: Refuse}}`:       digestOnly,
		`configuration: {recordStore: {kubernetes: {}}}`:   digestOnly,
		`configuration: {writeOutputsToSecret: {name: o}}`: digestOnly,

		`configuration: {source: {interval: 5m}}`:                                            neither,
		`staged: [{secretKeyRef: {name: ephemeral, key: k}, stagingSecret: {name: absent}}]`: neither,
	} {
		target := configured(t, everyInput)
		must(t, yaml.UnmarshalStrict([]byte(edit), &target))
		if got := changesFromEveryInput(t, key, everyObject(), target); got != want {
			t.Errorf("%s changes %+v, want %+v", edit, got, want)
		}
	}
}

func TestAnotherKeyGivesOtherHashes(t *testing.T) {
	if got := changesFromEveryInput(t, secret.NewKey(), everyObject(), configured(t, everyInput)); got != both {
		t.Errorf("it changes %+v", got)
	}
}

func TestPublishingAStagedValueMakesNoRunDue(t *testing.T) {
	target := configured(t, passwordVar, stagedIn("staging", "password"))
	digest := func(from objects) string { return read(t, from, target).Digest(key, "target") }
	before := digest(objects{"Secret/db": {"password": "old"}})
	staged := digest(objects{"Secret/db": {"password": "old"}, "Secret/staging": {"password": "new"}})
	published := digest(objects{"Secret/db": {"password": "new", "previous": "old"}})
	if staged == before || published != staged {
		t.Errorf("the digest went from %s to %s when staged, and to %s when published", before, staged, published)
	}
}

func TestFingerprintsTellApartSourcesAndTheLayoutsOfASecret(t *testing.T) {
	target := configured(t, `ephemeralVars: [{name: one, secretRef: {name: db}}, {name: two, secretRef: {name: db}}]`)
	seen := map[string]bool{}
	for _, data := range []map[string]string{{}, {"a": "bc"}, {"ab": "c"}, {"a": "b", "c": ""}, {"b": "bc"}} {
		prints := read(t, objects{"Secret/db": data}, target).Fingerprints(key)
		for _, source := range []string{"var.one", "var.two"} {
			if prints[source] == "" || seen[prints[source]] {
				t.Errorf("%s of %v has the fingerprint %q, which is not its own", source, data, prints[source])
			}
			seen[prints[source]] = true
		}
	}
}
