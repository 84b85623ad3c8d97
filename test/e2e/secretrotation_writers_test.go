//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// twoWriters has the Workspaces east and west write the live value to objects of those names.
func (s *scene) twoWriters(rotation *v1alpha1.SecretRotation) (live string) {
	s.Helper()
	live = s.newPassword()
	for _, name := range []string{"east", "west"} {
		s.create(s.workspace(name, ephemeralStrings("password")+probeSink(name, "var.password", "1"), passwordVar()))
	}
	s.ready("east")
	s.ready("west")
	s.create(rotation)
	s.inEffect(rotation.Name, 1)
	return live
}

// liveValueIsIn returns the live value, after checking that it is the one that these objects hold.
func (s *scene) liveValueIsIn(objects ...string) string {
	s.Helper()
	live := watchFor(s.secretData("db")["password"])
	for _, object := range objects {
		s.holds(object, "value_wo", live)
	}
	return live
}

func (s *scene) rotationSays(name string, reason v1alpha1.Reason, fragment string) v1alpha1.SecretRotationStatus {
	s.Helper()
	return s.awaitRotation(name, string(reason)+" with "+fragment, func(_ v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Reason == string(reason) && strings.Contains(ready.Message, fragment)
	})
}

func TestAWriterThatIsFailingOrGoneHoldsTheRotationBeforeAnySinkChanges(t *testing.T) {
	s := newScene(t)
	first := s.twoWriters(s.passwordRotation("db", &v1alpha1.Generate{}))

	mend := s.probe.Fail(probe.Read, "west", "the west is down")
	s.requestRun("west")
	s.requestRotation("db")
	s.rotationSays("db", v1alpha1.ReasonRotationHeld, "the west is down")
	if s.liveValueIsIn("east", "west") != first {
		t.Error("the value changed while a Workspace was failing")
	}
	mend()
	s.requestRun("west")
	s.inEffect("db", 2)
	second := s.liveValueIsIn("east", "west")

	west := s.get("west")
	s.must(bed.kube.Delete(t.Context(), west))
	s.gone(west)
	s.requestRotation("db")
	s.rotationSays("db", v1alpha1.ReasonRotationHeld, `Workspace "west" must deliver`)
	if s.liveValueIsIn("east", "west") != second {
		t.Error("the value changed with a Workspace gone")
	}
	s.patchRotation("db", `{"spec":{"workspaces":["east"]}}`)
	s.inEffect("db", 3)
	if third := s.liveValueIsIn("east"); first == second || second == third {
		t.Error("a rotation left the value as it was")
	}
}

func TestAnAbandonedRotationKeepsTheOnlyPasswordThatWorksAndSaysSo(t *testing.T) {
	s := newScene(t)
	rotation := s.passwordRotation("db", &v1alpha1.Generate{})
	rotation.Spec.PreviousKey = "previous"
	old := s.twoWriters(rotation)

	mendWest := s.probe.Fail(probe.Update, "west", "the west is down")
	s.requestRotation("db")
	diverged := func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		said := meta.FindStatusCondition(status.Conditions, v1alpha1.DivergedCondition)
		return said != nil && strings.Contains(said.Message, `"east"`) && strings.Contains(said.Message, names.Kept("db"))
	}
	s.awaitRotation("db", "diverged", diverged)
	s.event("db", string(v1alpha1.ReasonSinkAhead))
	s.delivered("east", "var.password", 2)
	accepted := watchFor(s.probe.Value("east", "value_wo"))

	// As with an administrator's password, the live value no longer gets in to set itself again.
	mendEast := s.probe.Fail(probe.Update, "east", "password authentication failed")
	s.patchRotation("db", `{"spec":{"generate":null}}`)
	s.failing("east", v1alpha1.ReasonApplyFailed)
	s.awaitRotation("db", "still diverged", diverged)
	s.must(bed.kube.Delete(t.Context(), rotation))
	s.gone(rotation)
	s.secretIs("db", map[string]string{"password": old})
	s.secretIs(names.Kept("db"), map[string]string{"password": accepted})

	s.putSecret("db", map[string]string{"password": accepted})
	mendEast()
	mendWest()
	s.create(s.passwordRotation("db", nil))
	s.inEffect("db", 1)
	s.liveValueIsIn("east", "west")
	s.gone(&corev1.Secret{ObjectMeta: s.meta(names.Kept("db"))})
}

func TestEveryApprovalComesBeforeTheFirstWriteAndAWorkspaceThatOnlyLogsInFollowsThePublishing(t *testing.T) {
	s := newScene(t)
	old := s.twoWriters(s.passwordRotation("db", &v1alpha1.Generate{}))
	s.create(s.workspace("reader", ephemeralStrings("password")+`
provider "probe" { token = var.password }
resource "probe_secret" "table" { name = "table" }
`, passwordVar()))
	s.ready("reader")
	s.edit("reader", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = true })
	for _, name := range []string{"east", "west"} {
		s.edit(name, func(ws *v1alpha1.Workspace) { ws.Spec.Approval = v1alpha1.ApprovalManual })
		s.ready(name)
	}

	s.requestRotation("db")
	east, west := s.awaiting("east", ""), s.awaiting("west", "")
	s.annotate("east", v1alpha1.ApproveAnnotation, east.ID)
	s.failing("east", v1alpha1.ReasonAwaitingOthers)
	s.rotationSays("db", v1alpha1.ReasonAwaitingApproval, west.ID)
	if s.liveValueIsIn("east", "west") != old {
		t.Error("the value changed before every plan was approved")
	}
	s.annotate("west", v1alpha1.ApproveAnnotation, west.ID)
	s.inEffect("db", 2)
	live := s.liveValueIsIn("east", "west")
	s.wasWritten("east", 2)

	s.edit("reader", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = false })
	s.until(func() string {
		if live == old || !slices.ContainsFunc(s.probe.Events(), func(e probe.Event) bool { return e.Name == "table" && e.Bearer == live }) {
			return "the reader has not logged in with a new value"
		}
		return ""
	})
}

func TestConsumersRestartAfterTheOutputsAndAgainWhenDriftGivesAnEphemeralResourceANewValue(t *testing.T) {
	s := newScene(t)
	const source = "ephemeral.probe_password.db"
	ws := s.workspace("app", `ephemeral "probe_password" "db" {}`+"\n"+probeSink("db", source+".result", "1")+probeSink("vault", source+".result", "1")+
		`output "version" { value = probe_secret.db.value_wo_version }`)
	ws.Spec.WriteOutputsToSecret = outputsTo("outputs")
	rotation := s.resourceRotation("db", "app", source)
	rotation.Spec.Restart = s.startConsumers("Deployment")
	s.create(ws, rotation)
	s.ready("app")
	s.inEffect("db", 1)
	s.kubectl("", "set", "env", "deployment/api", "--from=secret/outputs")

	s.requestRotation("db")
	s.kubectl("", "wait", "deployment/api", "--timeout="+patience.String(), "--for=jsonpath={.spec.template.metadata.annotations}")
	s.hasData("outputs", map[string]string{"version": "2"})
	s.inEffect("db", 2)
	before := watchFor(s.probe.Value("db", "value_wo"))

	s.probe.Remove("vault")
	s.requestRun("app")
	s.inEffect("db", 3)
	s.consumersAreAt(rotation, 3)
	after := watchFor(s.probe.Value("vault", "value_wo"))
	if s.holds("db", "value_wo", after); after == before {
		t.Error("the new sink has the old value, which nothing stores")
	}
}
