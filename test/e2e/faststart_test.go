//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestAKeptSchemaServesTheNextPodIsReplacedIfDamagedAndCanBeTurnedOff(t *testing.T) {
	s := newScene(t)
	first := s.newPassword()
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Runner = noWaiting()
	s.create(ws)
	s.ready("app")
	kept := func() *corev1.ConfigMap {
		found := &corev1.ConfigMap{}
		s.must(bed.kube.Get(t.Context(), s.key(names.Schemas("app")), found))
		return found
	}
	checkKept := func() {
		packed, err := gzip.NewReader(bytes.NewReader(kept().BinaryData["schemas.gz"]))
		s.must(err)
		plain, err := io.ReadAll(packed)
		s.must(err)
		for text, want := range map[string]bool{"probe_secret": true, "probe_role": false, first: false, os.Getenv("AWS_SECRET_ACCESS_KEY"): false} {
			if bytes.Contains(plain, []byte(text)) != want {
				t.Errorf("the kept schemas have %q: %v, want %v", text, !want, want)
			}
		}
	}
	version := int64(1)
	// rotate reports whether the Run wrote the ConfigMap, which it does when it has had to ask the provider.
	rotate := func(replace []byte) (wrote bool) {
		before := kept()
		before.BinaryData["schemas.gz"] = replace
		s.must(bed.kube.Update(t.Context(), before))
		password := s.newPassword()
		version++
		s.delivered("app", "var.password", version)
		s.holds("db", "value_wo", password)
		s.ready("app")
		return kept().ResourceVersion != before.ResourceVersion
	}
	checkKept()

	// The archive reads the same with another time in its header, and would not keep that if it were written again.
	whole := kept().BinaryData["schemas.gz"]
	whole[4]++
	if rotate(whole) {
		t.Error("a new pod asked for the schema again")
	}
	if !rotate(whole[:len(whole)/2]) {
		t.Error("a damaged copy was not replaced")
	}
	checkKept()

	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Runner.FastStart = new(false) })
	s.ready("app")
	if rotate([]byte("damaged")) {
		t.Error("a schema was kept with fastStart off")
	}
}

func TestTheEngineCollectsRarelyOnlyInAModuleThatHasBeenAppliedAsItIs(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	module := func(edition string) string {
		return oneSink + `
resource "terraform_data" "tell" {
  triggers_replace = ["` + edition + `", probe_secret.db.serial]
  provisioner "local-exec" { command = "echo the setting is $${GOGC-unset}" }
}`
	}
	ws := s.workspace("app", module("first"), passwordVar())
	ws.Spec.Env = slices.DeleteFunc(ws.Spec.Env, func(e v1alpha1.EnvVar) bool { return e.Name == "GOGC" })
	// A pod for each Run, so that its log is of that Run alone.
	ws.Spec.Runner = noWaiting()
	s.create(ws)
	ws = s.ready("app")
	engineHad := func(want string) {
		t.Helper()
		ws = s.afterRun(ws)
		if log := s.wholeLogOf(ws.Status.LastRun.Name); !strings.Contains(log, "the setting is "+want) {
			t.Errorf("GOGC was not %s in Run %s:\n%s", want, ws.Status.LastRun.Name, log)
		}
	}

	s.setModule("app", module("second"))
	engineHad("unset")
	s.newPassword()
	engineHad("400")
}
