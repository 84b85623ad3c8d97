//go:build e2e

package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/test/probe"
)

func TestARotationIsDeliveredBeforeOtherResourcesAreRefreshedAndThoseAreSettledAfterwards(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	s.create(s.workspace("app", oneSink+labelled("wanted")+`
resource "probe_secret" "follower" {
  name  = "follower"
  label = probe_secret.db.serial
}`, passwordVar()))
	s.ready("app")

	s.probe.Set("thing", "label", "drifted")
	refresh := s.probe.Hold(probe.Read, "thing")
	password := s.newPassword()
	s.reached(refresh)
	s.holds("db", "value_wo", password)
	s.hasKstatus(s.await("app", "showing the delivery", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return rotationOf(ws, "var.password").Version == 2
	}), v1alpha1.ReconcilingCondition)

	refresh.Release()
	s.ready("app")
	s.holds("thing", "label", "wanted")
	s.holds("follower", "label", "2")
	s.hasHistory("Apply Change Succeeded", "Apply Rotation Succeeded")
}

func TestARotationDragsAlongNothingThatIsHeldBack(t *testing.T) {
	t.Parallel()
	// The sink depends on "thing", so a plan that targets the sink would correct its drift.
	module := strings.Replace(oneSink, "value_wo_version = 1", "value_wo_version = 1\n  depends_on = [probe_secret.thing]", 1) +
		labelled("wanted") + `resource "probe_password" "stored" { name = "stored" }`
	for name, test := range map[string]struct {
		hold   func(*v1alpha1.WorkspaceSpec)
		reason v1alpha1.Reason
	}{
		"by a drift report": {func(spec *v1alpha1.WorkspaceSpec) { spec.Drift = v1alpha1.DriftReport }, v1alpha1.ReasonRotationBlocked},
		// Strict mode refuses the whole plan because of "stored", which a targeted plan would not show.
		"by strict mode": {func(spec *v1alpha1.WorkspaceSpec) {
			spec.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse}
		}, v1alpha1.ReasonSecretWouldBeStored},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.newPassword()
			s.create(s.workspace("app", module, passwordVar()))
			s.ready("app")

			// While it is suspended, so that one Run meets both the gate and the new value.
			s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = true })
			s.await("app", "suspended", func(_ *v1alpha1.Workspace, ready metav1.Condition) bool {
				return ready.Reason == string(v1alpha1.ReasonSuspended)
			})
			s.probe.Set("thing", "label", "drifted")
			s.newPassword()
			s.edit("app", func(ws *v1alpha1.Workspace) {
				test.hold(&ws.Spec)
				ws.Spec.Suspend = false
			})
			s.await("app", "past the rotation's Run", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.LastRun.Number >= 2 })

			s.holds("thing", "label", "drifted")
			run := s.runNamed("app-2")
			if reason, message, _ := condition.Explanation(run.Status.Conditions); run.Spec.Cause != v1alpha1.CauseRotation || reason != test.reason {
				t.Errorf("the Run for %s ended with %s, want %s: %s", run.Spec.Cause, reason, test.reason, message)
			}
		})
	}
}
