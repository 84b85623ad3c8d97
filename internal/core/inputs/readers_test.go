package inputs_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

// manyReaders reads the password through three variables, and other things in other ways.
const manyReaders = `
ephemeralVars:
  - {name: key, secretKeyRef: {name: db, key: password}}
  - {name: whole, secretRef: {name: db}}
  - {name: user, secretKeyRef: {name: db, key: user}}
  - {name: other, secretRef: {name: other}}
vars:
  - {name: ordinary, valueFrom: {secretKeyRef: {name: db, key: password}}}
  - {name: setting, valueFrom: {configMapKeyRef: {name: db, key: password}}}
  - {name: literal, value: 1}
env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}]`

var password = v1alpha1.KeyReference{Name: "db", Key: "password"}

func TestTheReadersOfAKeyAreTheVariablesThatSeeIt(t *testing.T) {
	got := inputs.Readers(configured(t, manyReaders).Configuration, password)
	if want := []string{"var.key", "var.whole", "var.ordinary"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAValueIsDeliveredOnceEveryReaderHasItsNewestForm(t *testing.T) {
	keySecret := "Secret/" + names.FingerprintKey("app")
	for name, c := range map[string]struct {
		// since is what has happened after the staged value "next" was delivered to every variable.
		since func(from *cluster, delivered map[string]string)
		want  bool
		err   error
	}{
		"nothing": {since: func(*cluster, map[string]string) {}, want: true},
		"it was published": {want: true, since: func(from *cluster, _ map[string]string) {
			from.objects["Secret/db"]["password"] = "next"
			delete(from.objects, "Secret/staging")
		}},
		"an unrelated input went": {want: true, since: func(from *cluster, delivered map[string]string) {
			delete(from.objects, "Secret/other")
			delete(delivered, "var.user")
		}},
		"it was abandoned":           {since: func(from *cluster, _ map[string]string) { delete(from.objects, "Secret/staging") }},
		"another was staged":         {since: func(from *cluster, _ map[string]string) { from.objects["Secret/staging"]["password"] = "later" }},
		"the whole Secret changed":   {since: func(from *cluster, _ map[string]string) { from.objects["Secret/db"]["user"] = "another" }},
		"an ephemeral reader failed": {since: func(_ *cluster, delivered map[string]string) { delete(delivered, "var.key") }},
		"an ordinary reader failed":  {since: func(_ *cluster, delivered map[string]string) { delete(delivered, "var.ordinary") }},
		"one reader took another's":  {since: func(_ *cluster, delivered map[string]string) { delivered["var.key"] = delivered["var.ordinary"] }},
		"the key was lost":           {since: func(from *cluster, _ map[string]string) { delete(from.objects, keySecret) }},
		"the key was replaced":       {since: func(from *cluster, _ map[string]string) { from.objects[keySecret]["key"] += "!" }},
		"the key cannot be read":     {err: errDown, since: func(from *cluster, _ map[string]string) { from.broken = keySecret }},
		"the staging cannot be read": {err: errDown, since: func(from *cluster, _ map[string]string) { from.broken = "Secret/staging" }},
	} {
		t.Run(name, func(t *testing.T) {
			from := &cluster{labels: names.WorkspaceLabels("app"), objects: objects{
				"Secret/db": {"password": "live", "user": "app"}, "Secret/staging": {"password": "next"},
				"Secret/other": {}, "ConfigMap/db": {"password": "namesake"}, keySecret: {"key": key.Reveal()},
			}}
			target := configured(t, manyReaders, stagedIn("staging", "password"))
			delivered := read(t, from.objects, target).Rotating(key)
			if got, want := slices.Sorted(maps.Keys(delivered)), []string{"var.key", "var.ordinary", "var.other", "var.user", "var.whole"}; !slices.Equal(got, want) {
				t.Fatalf("the rotating sources are %v, want %v", got, want)
			}
			c.since(from, delivered)

			ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"}, Spec: v1alpha1.WorkspaceSpec{Configuration: target.Configuration}}
			for source, fingerprint := range delivered {
				ws.Status.Delivered = append(ws.Status.Delivered, v1alpha1.SourceValue{Source: source, Fingerprint: fingerprint})
			}
			expected, err := inputs.Expected(t.Context(), from, ws, target.Staged, password)
			got := err == nil && !slices.ContainsFunc(expected, func(v v1alpha1.SourceValue) bool { return !slices.Contains(ws.Status.Delivered, v) })
			if got != c.want || !errors.Is(client.IgnoreNotFound(err), c.err) {
				t.Errorf("got %v, %v; want %v, %v", got, err, c.want, c.err)
			}
		})
	}
}
