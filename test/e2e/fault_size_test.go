//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// statusIsSmall checks a Workspace's status and that of one of its Runs.
func (s *scene) statusIsSmall(ws *v1alpha1.Workspace, run string) {
	s.Helper()
	for kind, status := range map[string]any{"Workspace": ws.Status, "Run": s.runNamed(run).Status} {
		encoded, err := json.Marshal(status)
		s.must(err)
		if len(encoded) > 24<<10 {
			s.Errorf("the %s's status takes %d bytes", kind, len(encoded))
		}
	}
}

func TestAPlanOf3000ResourcesIsApprovedAndAppliedAndStatusStaysSmall(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", `
resource "terraform_data" "one_of_the_three_thousand_resources_whose_plan_is_longer_than_a_report" {
  count = 3000
}`)
	delete(ws.Spec.Source.Inline, "providers.tf")
	ws.Spec.Approval = v1alpha1.ApprovalManual
	s.create(ws)

	plan := s.awaiting("app", "")
	s.statusIsSmall(s.get("app"), "app-1")
	if text := s.reported(plan.Report, v1alpha1.ReportPlan); plan.Add != 3000 || len(plan.Addresses) != 50 || !strings.Contains(text, "[…cut]") {
		t.Errorf("the plan adds %d and lists %d, and its text ends %q", plan.Add, len(plan.Addresses), text[max(0, len(text)-100):])
	}

	s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID)
	ws = s.ready("app")
	s.statusIsSmall(ws, ws.Status.LastRun.Name)
	if instances := strings.Count(s.object(defaultBucket, s.stateKey("app")), `"index_key"`); instances != 3000 {
		t.Errorf("the state has %d instances", instances)
	}
	if stored := s.object(defaultBucket, s.recordKey()); len(stored) > 4<<10 {
		t.Errorf("the record still takes %d bytes", len(stored))
	}
}

func TestAHugeLogErrorAndOutputAreCutOrNamedAndStatusStaysSmall(t *testing.T) {
	s := newScene(t)
	// The engine takes minutes to relay 50 MB from a provisioner, and seconds to print 500 errors of 100 KB.
	s.probe.Fail(probe.Create, "noisy", "the beginning "+strings.Repeat("of a long error ", 102_400/16))
	ws := s.workspace("app", "resource \"probe_secret\" \"noisy\" {\n  count = 500\n  name  = \"noisy\"\n}\n")
	ws.Spec.WriteOutputsToSecret = outputsTo("out")
	// The Workspace is suspended in mid-apply, since a retry would print it all again.
	first := s.probe.Hold(probe.Create, "noisy")
	s.create(ws)
	s.reached(first)
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = true })
	first.Release()

	ws = s.await("app", "past its first Run", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.LastRun != nil })
	s.statusIsSmall(ws, "app-1")
	if last := ws.Status.LastRun; last.Reason != v1alpha1.ReasonApplyFailed || !strings.Contains(last.Message, "the beginning") || !strings.HasSuffix(last.Message, "[…cut]") {
		t.Errorf("the Run ended with %s: %s", last.Reason, last.Message)
	}
	log := s.reported(names.Runner("app-1"), v1alpha1.ReportLog)
	_, mark, _ := strings.Cut(log, "\n[…")
	var cut int
	if _, err := fmt.Sscanf(mark, "%d bytes cut]", &cut); err != nil || cut < 50_000_000 || !strings.Contains(mark, "of a long error") {
		t.Errorf("the stored log takes %d bytes, and lacks the error or a cut of 50 MB: %.100q", len(log), mark)
	}

	s.editMainTF("app", labelled("first")+`
output "small" { value = "fits" }
output "huge" { value = format("%0600000d%0600000d", 0, 0) }
`)
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = false })
	ws = s.failing("app", v1alpha1.ReasonOutputsRefused, `"huge"`, "1200000")
	s.hasKstatus(ws, v1alpha1.StalledCondition)
	s.statusIsSmall(ws, ws.Status.LastRun.Name)
	s.wasCreated(1, "thing")

	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.WriteOutputsToSecret.Keys = []v1alpha1.OutputKey{{Key: "small"}} })
	s.ready("app")
	s.hasData("out", map[string]string{"small": "fits"})
}
