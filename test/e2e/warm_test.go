//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/gitserver"
)

// groundwork is which pod did a Run, and what it had to do before it could plan.
type groundwork struct {
	pod                  string
	fetched, initialised bool
}

func (s *scene) hadGroundwork(run string, want groundwork) {
	s.Helper()
	log := s.reported(names.Runner(run), v1alpha1.ReportLog)
	got := groundwork{s.runNamed(run).Status.Pod, strings.Contains(log, "fetching "), strings.Contains(log, "$ tofu init")}
	if got != want {
		s.Errorf("Run %s: got %+v, want %+v:\n%s", run, got, want, log)
	}
}

func keptWarm(span time.Duration) *v1alpha1.Runner {
	return &v1alpha1.Runner{KeepWarm: &metav1.Duration{Duration: span}}
}

func TestAWarmPodRepeatsOnlyTheWorkWhoseInputsChangedAndGoesWhenItNoLongerFits(t *testing.T) {
	s := newScene(t)
	module := func(name string) map[string]string {
		return map[string]string{"main.tf": providerFile + oneSink + fmt.Sprintf(`
variable "label" { default = "unset" }
resource "probe_secret" %[1]q {
  name  = %[1]q
  label = var.label
}`, name)}
	}
	repo := gitserver.Start(t, bed.ip)
	repo.Commit("main", module("first"))
	s.newPassword()
	ws := s.workspace("app", "", passwordVar())
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, Ref: "main"}, Interval: &metav1.Duration{Duration: time.Second}}
	ws.Spec.Runner = keptWarm(time.Hour)
	s.create(ws)
	s.ready("app")
	warm := names.Runner("app-1")
	s.hadGroundwork("app-1", groundwork{pod: warm, fetched: true, initialised: true})

	password := s.newPassword()
	ws = s.delivered("app", "var.password", 2)
	s.holds("db", "value_wo", password)
	s.hadGroundwork("app-2", groundwork{pod: warm})

	// Init reads variables, in module sources and backends.
	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.Vars = []v1alpha1.Var{{Name: "label", Value: &apiextensionsv1.JSON{Raw: []byte(`"set"`)}}}
	})
	ws = s.afterRun(ws)
	s.holds("first", "label", "set")
	s.hadGroundwork("app-3", groundwork{pod: warm, initialised: true})

	repo.Commit("main", module("second"))
	ws = s.afterRun(ws)
	s.holds("second", "label", "set")
	s.hadGroundwork("app-4", groundwork{pod: warm, fetched: true, initialised: true})
	// A bump that had stayed in the working copy would have been added to again.
	s.holds("db", "value_wo_version", "2")

	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Runner = keptWarm(time.Second) })
	s.afterRun(ws)
	s.hadGroundwork("app-5", groundwork{pod: names.Runner("app-5"), fetched: true, initialised: true})
	if !s.runNamed("app-5").Status.Warm {
		t.Error("the new pod did not stay at all")
	}
	s.gone(&corev1.Pod{ObjectMeta: s.meta(warm)})
	s.gone(&corev1.Pod{ObjectMeta: s.meta(names.Runner("app-5"))})
}

func TestAScheduledRotationFindsAPodThatWasWarmedForIt(t *testing.T) {
	s := newScene(t)
	const keepWarm = 30 * time.Second
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Runner = keptWarm(keepWarm)
	s.create(ws, &v1alpha1.SecretRotation{ObjectMeta: s.meta("db"), Spec: v1alpha1.SecretRotationSpec{
		SecretKeyRef: passwordVar().SecretKeyRef, Generate: &v1alpha1.Generate{},
	}})
	s.ready("app")
	rotation, last := s.rotated("db", 1), s.ready("app").Status.LastRun
	watchFor(s.secretData("db")["password"])
	s.must(client.IgnoreNotFound(bed.kube.Delete(t.Context(), &corev1.Pod{ObjectMeta: s.meta(s.runNamed(last.Name).Status.Pod)})))

	// The rotation comes too late for the last Run's pod to be counted on.
	patch := client.MergeFrom(rotation.DeepCopy())
	rotation.Spec.Interval = &metav1.Duration{Duration: time.Since(rotation.Status.LastRotationTime.Time).Round(time.Second) + keepWarm*4/5}
	s.must(bed.kube.Patch(t.Context(), rotation, patch))
	s.rotated("db", 2)
	// On a slow machine the next rotation may be under way already.
	s.until(func() string {
		return unmetUnless(s.probe.Value("db", "value_wo") == s.secretData("db")["password"], "the sink does not hold the Secret's value")
	})
	watchFor(s.secretData("db")["password"])

	warming, rotating := s.runNamed(names.Run("app", last.Number+1)), names.Run("app", last.Number+2)
	if warming.Spec.Type != v1alpha1.RunWarm || warming.Status.ApplyStarted {
		t.Errorf("the Run before the rotation is %s: %+v", warming.Spec.Type, warming.Status)
	}
	s.await("app", "past the rotation's Run", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastRun.Number >= last.Number+2
	})
	s.hadGroundwork(rotating, groundwork{pod: names.Runner(warming.Name)})
}
