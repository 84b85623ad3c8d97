//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

func TestWriteOnlySecretsPassStrictModeAndOnlyAChangeOfValueGetsTheNextVersion(t *testing.T) {
	s := newScene(t)
	a, b := s.newPassword(), canary()
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse}
	s.create(ws)
	for i, value := range []string{a, b} {
		s.putSecret("db", map[string]string{"password": value})
		s.delivered("app", "var.password", int64(i+1))
		s.holds("db", "value_wo", value)
		s.holds("db", "value_wo_version", strconv.Itoa(i+1))
	}
	if audit := s.get("app").Status.Audit; audit == nil || audit.Count != 0 {
		t.Errorf("the audit is %+v, want a count of 0", audit)
	}

	before := s.get("app").Status.LastRun.Number
	s.putSecret("db", map[string]string{"password": b, "other": "key"})
	ws = s.requestRun("app")
	if got := ws.Status.LastRun.Number; got != before+1 {
		t.Errorf("the last run is %d, want only the requested one after %d", got, before)
	}
	if version, writes := rotationOf(ws, "var.password").Version, len(s.probe.Writes("db")); version != 2 || writes != 2 {
		t.Errorf("got version %d after %d writes, want 2 and 2", version, writes)
	}
}

func TestTheLastValueWinsWhenTheSecretChangesDuringRuns(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.delivered("app", "var.password", 1)

	planning := s.probe.Hold(probe.Read, "db")
	read := s.newPassword()
	s.reached(planning)
	duringPlan := s.newPassword()
	planning.Release()
	s.ready("app")
	s.wasSent("db", 2, read)
	s.wasSent("db", 3, duringPlan)

	// Going back to the delivered value is the hard case, since the Secret then looks unchanged.
	applying := s.probe.Hold(probe.Update, "db")
	read = s.newPassword()
	s.reached(applying)
	s.putSecret("db", map[string]string{"password": duringPlan})
	applying.Release()
	s.ready("app")
	s.wasSent("db", 4, read)
	s.wasSent("db", 5, duringPlan)

	var last string
	pace := time.Tick(250 * time.Millisecond)
	for range 20 {
		<-pace
		last = s.newPassword()
	}
	ws := s.await("app", "ready with the last value", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && rotationOf(ws, "var.password").Version > 5 && s.probe.Value("db", "value_wo") == last
	})
	s.wasSent("db", int(rotationOf(ws, "var.password").Version), last)
	s.oneValuePerCompanion("db")
}

func TestAFailedDeliveryIsRetriedAndItsDependantsAreSettled(t *testing.T) {
	s := newScene(t)
	s.putSecret("db", map[string]string{"password": canary(), "token": canary()})
	s.create(s.workspace("app", oneSink+ephemeralStrings("token")+`
resource "probe_secret" "dependant" {
  name  = "dependant"
  label = "write ${probe_secret.db.serial}"
}
resource "probe_sloppy" "api" {
  name             = "api"
  value_wo         = var.token
  value_wo_version = 1
}
`, passwordVar(), fromKey("token", "db", "token")))
	s.ready("app")
	s.holds("dependant", "label", "write 1")

	mendDB, mendAPI := s.probe.Fail(probe.Update, "db", "the database is down"), s.probe.Fail(probe.Update, "api", "the API is down")
	password, token := canary(), canary()
	s.putSecret("db", map[string]string{"password": password, "token": token})
	ws := s.failing("app", v1alpha1.ReasonApplyFailed, "the database is down")
	mendDB()
	mendAPI()
	for _, source := range []string{"var.password", "var.token"} {
		if got := rotationOf(ws, source); got.Version != 1 || got.PendingVersion != 2 {
			t.Errorf("after the failure %s is at version %d with %d pending, want 1 and 2", source, got.Version, got.PendingVersion)
		}
	}

	s.delivered("app", "var.password", 2)
	s.wasSent("db", 2, password)
	s.wasWritten("db", 2)
	s.holds("dependant", "label", "write 2")
	// State took version 2 although the API did not, so only a new number makes the provider send the value.
	s.delivered("app", "var.token", 3)
	s.wasSent("api", 3, token)
}

func ephemeralStrings(variables ...string) (declarations string) {
	for _, name := range variables {
		declarations += "variable " + strconv.Quote(name) + " {\n  type      = string\n  ephemeral = true\n}\n"
	}
	return declarations
}

// probeSink is a probe_secret whose object has the resource's name.
func probeSink(name, value, version string) string {
	return fmt.Sprintf("resource \"probe_secret\" %q {\n  name = %[1]q\n  value_wo = %s\n  value_wo_version = %s\n}\n", name, value, version)
}

func (s *scene) setModule(name, mainTF string) {
	s.Helper()
	s.edit(name, func(ws *v1alpha1.Workspace) { ws.Spec.Source.Inline["main.tf"] = mainTF })
}

// inOneRun makes changes while a Workspace is suspended, so that the next run meets them all.
func (s *scene) inOneRun(name string, changes ...func()) {
	s.Helper()
	s.edit(name, func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = true })
	s.await(name, "suspended", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.ActiveRun == "" })
	for _, change := range changes {
		change()
	}
	s.edit(name, func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = false })
}

// wasSent checks that an object's last write under a value_wo_version carried the value.
func (s *scene) wasSent(object string, version int, want string) {
	s.Helper()
	sent := map[string]string{}
	for _, write := range s.probe.Writes(object) {
		sent[write.Values["value_wo_version"]] = write.Values["value_wo"]
	}
	if sent[strconv.Itoa(version)] != want {
		s.Errorf("%s was sent %v, want %q under version %d", object, sent, want, version)
	}
}

func (s *scene) wasWritten(object string, times int) {
	s.Helper()
	if writes := s.probe.Writes(object); len(writes) != times {
		s.Errorf("%s was written %d times, want %d: %v", object, len(writes), times, writes)
	}
}

func (s *scene) oneValuePerCompanion(object string) {
	s.Helper()
	sent := map[string]string{}
	for _, write := range s.probe.Writes(object) {
		version, value := write.Values["value_wo_version"], write.Values["value_wo"]
		if earlier, used := sent[version]; used && earlier != value {
			s.Errorf("%s was sent both %q and %q under version %s", object, earlier, value, version)
		}
		sent[version] = value
	}
}
