//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/probe"
)

// operationEnded waits until "app" has acknowledged a token, and checks the reason that the operation ended with.
func (s *scene) operationEnded(token string, reason v1alpha1.Reason) *v1alpha1.RunSummary {
	s.Helper()
	last := s.await("app", "past operation "+token, func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastHandledOperation == token
	}).Status.LastOperation
	if last == nil || last.Reason != reason {
		s.Fatalf("operation %s ended as %+v, want %s", token, last, reason)
	}
	return last
}

func TestOneOffOperationsGoThroughTheGatesAndAreAcknowledged(t *testing.T) {
	s := newScene(t)
	repo := gitserver.Start(t, bed.ip)
	const other = `
resource "probe_secret" "other" {
  name  = "other"
  label = "other"
}`
	repo.Commit("main", map[string]string{"main.tf": providerFile + labelled("main") + other})
	repo.Commit("proposal", map[string]string{"main.tf": providerFile + labelled("proposed") + other})
	ws := s.workspace("app", "")
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, Ref: "main"}}
	ws.Spec.Approval, ws.Spec.Drift = v1alpha1.ApprovalNonDestructive, v1alpha1.DriftReport
	s.create(ws)
	s.ready("app")
	done := func(token string) *v1alpha1.RunSummary { return s.operationEnded(token, v1alpha1.ReasonSucceeded) }

	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "0", "replace": ["-lock=false"]}`)
	s.failing("app", v1alpha1.ReasonOperationInvalid, "-lock=false")

	state := s.object(defaultBucket, s.stateKey("app"))
	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "typo", "planRef": "propsal"}`)
	if last := s.operationEnded("typo", v1alpha1.ReasonRefNotFound); last.Phase != v1alpha1.RunFailed || !strings.Contains(last.Message, "propsal") {
		t.Errorf("the plan of a ref that does not exist ended as %+v", last)
	}
	s.ready("app")

	reading := s.probe.Hold(probe.Read, "thing")
	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "1", "planRef": "proposal"}`)
	s.reached(reading)
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Interval = &metav1.Duration{Duration: 2 * time.Hour} })
	s.hasKstatus(s.ready("app"), v1alpha1.ReadyCondition)
	s.cannotPassForAnApply()
	reading.Release()
	if text := s.reported(names.Runner(done("1").Name), v1alpha1.ReportPlan); !strings.Contains(text, `"main" -> "proposed"`) {
		t.Errorf("the plan of the other ref is:\n%s", text)
	}
	if s.object(defaultBucket, s.stateKey("app")) != state {
		t.Error("a plan of another ref changed the state")
	}

	s.probe.Set("thing", "label", "edited")
	s.probe.Set("other", "label", "edited")
	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "2", "refreshOnly": true}`)
	done("2")
	if got := strings.Count(s.object(defaultBucket, s.stateKey("app")), `"edited"`); got != 2 {
		t.Errorf("state has %d of the 2 edits", got)
	}

	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "3", "targets": ["probe_secret.thing"], "replace": ["probe_secret.thing"]}`)
	s.annotate("app", v1alpha1.ApproveAnnotation, s.awaiting("app", "").ID)
	done("3")
	s.holds("thing", "label", "main")
	s.holds("other", "label", "edited")
	deletes := 0
	for _, event := range s.probe.Events() {
		if event.Op == probe.Delete {
			deletes++
		}
	}
	if deletes != 1 {
		t.Errorf("%d objects were replaced, want 1", deletes)
	}
}

// cannotPassForAnApply reports, with the token of the pod that is planning another ref, all that an apply could.
func (s *scene) cannotPassForAnApply() {
	s.Helper()
	before := s.get("app").Status
	run := s.runNamed(before.ActiveRun)
	forged, err := contract.Report{
		Host: run.Status.Host, Phase: v1alpha1.RunRunning, EngineVersion: "forged", ApplyStarted: true, Applied: true, OutputsReady: true, RescueParts: 1,
		Findings: v1alpha1.Findings{Delivered: []v1alpha1.SourceValue{{Source: "var.password", Fingerprint: "forged"}}},
	}.Encode()
	s.must(err)
	empty := corev1.ConfigMap{ObjectMeta: s.meta(names.Report(run.Status.Pod))}
	filled := corev1.ConfigMap{ObjectMeta: empty.ObjectMeta, Data: map[string]string{contract.ReportKey(run.Name): forged}}
	s.must(s.asPod(s.key(run.Status.Pod)).Patch(s.Context(), &filled, client.MergeFrom(&empty)))
	s.until(func() string {
		run = s.runNamed(run.Name)
		return unmetUnless(run.Status.EngineVersion == "forged", "the report has not been taken")
	})
	if got := run.Status; got.ApplyStarted || got.Applied || got.OutputsReady || got.RescueParts > 0 || got.Delivered != nil {
		s.Errorf("a plan of another ref was believed: %+v", got)
	}
}
