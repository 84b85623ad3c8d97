//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

func TestAPlanThatFailsPartWayDeliversNothing(t *testing.T) {
	s := newScene(t)
	// The other provider's resource is planned, so the engine prints a summary before the error.
	module := ephemeralStrings("password") + `provider "probe" { token = var.password }` + "\n" + labelled("one")
	s.probe.RequireToken(s.newPassword())
	s.create(s.workspace("app", module, passwordVar()))
	s.ready("app")

	var password string
	s.inOneRun("app", func() { password = s.newPassword() }, func() { s.setModule("app", module+`resource "terraform_data" "new" {}`) })
	if ws := s.failing("app", v1alpha1.ReasonPlanFailed, "bearer token"); len(ws.Status.Delivered) > 0 {
		t.Errorf("a password that does not work is shown as delivered: %v", ws.Status.Delivered)
	}
	s.probe.RequireToken(password)
	if ws := s.ready("app"); len(ws.Status.Delivered) != 1 {
		t.Errorf("the password works, and %v is delivered", ws.Status.Delivered)
	}
}

func TestAVersionVariableRunsAProvisionerForEachNewValuePastAGateAndAFailure(t *testing.T) {
	s := newScene(t)
	// The provisioner stands for a script that sets the password. It succeeds only if it is given the one that "accepted" names.
	module := ephemeralStrings("password") + `
variable "password_version" { type = number }
resource "terraform_data" "set" {
  triggers_replace = var.password_version
  provisioner "local-exec" {
    command     = "test \"$NEW\" = \"$ACCEPTED\""
    environment = { NEW = var.password }
  }
}
resource "probe_secret" "ran" {
  name  = "ran"
  label = terraform_data.set.triggers_replace
}
`
	accept := func(password string) { s.putSecret("aws", map[string]string{"ACCEPTED": password}) }
	accept(s.newPassword())
	input := passwordVar()
	input.VersionVariable = "password_version"
	s.create(s.workspace("app", module+labelled("one"), input))
	s.delivered("app", "var.password", 1)

	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.Approval, ws.Spec.RotationApproval, ws.Spec.Runner = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto, noWaiting()
	})
	s.ready("app")
	s.probe.Set("thing", "label", "drifted")
	password := s.newPassword()
	ws := s.rotationEnded("app", v1alpha1.ReasonApplyFailed)
	if got := rotationOf(ws, "var.password"); got.Version != 1 || got.PendingVersion != 2 || len(ws.Status.Delivered) > 0 {
		t.Errorf("the provisioner has failed, and status has %+v and %v", got, ws.Status.Delivered)
	}

	accept(password)
	if got := rotationOf(s.rotationEnded("app", v1alpha1.ReasonSucceeded), "var.password"); got.Version != 2 || got.SinkCount != 0 {
		t.Errorf("the provisioner has succeeded, and status has %+v", got)
	}
	s.holds("ran", "label", "2")
	s.holds("thing", "label", "drifted")
}

const masterRole = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
provider "postgresql" {
  sslmode = "disable"
}
provider "postgresql" {
  alias    = "master"
  sslmode  = "disable"
  username = postgresql_role.master.name
  password = var.password
}
resource "postgresql_role" "master" {
  name                = "NAMESPACE"
  login               = true
  superuser           = true
  password_wo         = var.password
  password_wo_version = "v1"
}
resource "postgresql_role" "app" {
  provider = postgresql.master
  name     = "NAMESPACE-app"
}
`

func TestAMasterPasswordThatASecondProviderLogsInWithRotatesUnderApproval(t *testing.T) {
	s := newScene(t)
	s.putSecret("aws", map[string]string{
		"PGHOST": os.Getenv("PGHOST"), "PGPORT": os.Getenv("PGPORT"), "PGUSER": os.Getenv("PGUSER"), "PGPASSWORD": os.Getenv("PGPASSWORD"),
	})
	t.Cleanup(func() {
		drop := fmt.Sprintf(`DROP ROLE IF EXISTS "%s-app", "%[1]s"`, s.namespace)
		if out, err := exec.CommandContext(context.Background(), "psql", "postgres", "-c", drop).CombinedOutput(); err != nil {
			t.Errorf("dropping the roles: %v\n%s", err, out)
		}
	})
	onlyLogsInWith := func(right, wrong string) {
		t.Helper()
		for password, want := range map[string]bool{right: true, wrong: false} {
			cmd := exec.CommandContext(t.Context(), "psql", "postgres", s.namespace, "-c", "SELECT 1")
			cmd.Env = append(os.Environ(), "PGPASSWORD="+password)
			if err := cmd.Run(); (err == nil) != want {
				t.Errorf("a login that should succeed (%t) gave %v", want, err)
			}
		}
	}
	old, ws := s.newPassword(), s.workspace("app", "", passwordVar())
	ws.Spec.Source.Inline = map[string]string{"main.tf": ephemeralStrings("password") + strings.ReplaceAll(masterRole, "NAMESPACE", s.namespace)}
	ws.Spec.RotationApproval, ws.Spec.Runner = v1alpha1.ApprovalManual, noWaiting()
	s.create(ws)
	s.ready("app")

	password := s.newPassword()
	plan := s.awaiting("app", "")
	onlyLogsInWith(old, password)
	s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID)
	s.delivered("app", "var.password", 2)
	onlyLogsInWith(password, old)
}

func TestTheSinksOfAChildModulesEphemeralResourceStayEqualWhenOneIsMadeAgain(t *testing.T) {
	s := newScene(t)
	const source, value = "module.random.ephemeral.probe_password.db", "module.random.value"
	call := `module "random" { source = "./random" }` + "\n"
	ws := s.workspace("app", call+probeSink("db", value, "1")+probeSink("vault", value, "1"))
	ws.Spec.Source.Inline["random/main.tf"] = providerFile + `ephemeral "probe_password" "db" {}
output "value" {
  value     = ephemeral.probe_password.db.result
  ephemeral = true
}`
	s.create(ws)
	var last string
	equalAt := func(version int64, others ...string) {
		t.Helper()
		s.delivered("app", source, version)
		now := s.probe.Value("db", "value_wo")
		if now == last || now == "" {
			t.Fatalf("version %d brought no new value", version)
		}
		last = watchFor(now)
		for _, object := range others {
			s.holds(object, "value_wo", now)
		}
	}
	equalAt(1, "vault")

	s.probe.Remove("vault")
	s.requestRun("app")
	equalAt(2, "vault")
	s.wasWritten("db", 2)
}

func TestAMoveUnderAGateWritesNothingAndALostKeyReplacesNothingUntilApproved(t *testing.T) {
	s := newScene(t)
	module := strings.Replace(oneSink, "probe_secret", "probe_replaced", 1)
	password, ws := s.newPassword(), s.workspace("app", module, passwordVar())
	ws.Spec.Approval = v1alpha1.ApprovalNonDestructive
	s.create(ws)
	before := rotationOf(s.ready("app"), "var.password")

	s.setModule("app", strings.Replace(module, `"probe_replaced" "db"`, `"probe_replaced" "renamed"`, 1)+
		"moved {\n  from = probe_replaced.db\n  to = probe_replaced.renamed\n}\n")
	if after := rotationOf(s.ready("app"), "var.password"); after.Version != 1 || !after.DeliveredAt.Equal(before.DeliveredAt) {
		t.Errorf("the move turned %+v into %+v", before, after)
	}
	s.wasWritten("db", 1)

	s.inOneRun("app", func() {
		s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Approval = v1alpha1.ApprovalAuto })
		s.must(bed.kube.Delete(t.Context(), &corev1.Secret{ObjectMeta: s.meta(names.FingerprintKey("app"))}))
	})
	plan := s.failing("app", v1alpha1.ReasonAwaitingApproval, "replaces probe_replaced.renamed", "no sign of a new value").Status.Plan
	for _, event := range s.probe.Events() {
		if event.Op == probe.Delete {
			t.Errorf("%s was deleted with no approval", event.Name)
		}
	}
	s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID)
	s.delivered("app", "var.password", 2)
	s.wasSent("db", 2, password)
}
