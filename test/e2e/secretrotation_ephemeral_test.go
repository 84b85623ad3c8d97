//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

func (s *scene) resourceRotation(name, workspace, address string) *v1alpha1.SecretRotation {
	return &v1alpha1.SecretRotation{ObjectMeta: s.meta(name), Spec: v1alpha1.SecretRotationSpec{
		EphemeralResource: &v1alpha1.EphemeralResource{Workspace: workspace, Address: address},
	}}
}

func TestAHalfDeliveredEphemeralResourceIsRetriedUnderANewNumberAndItsSinksEndEqual(t *testing.T) {
	s := newScene(t)
	const source = "ephemeral.probe_password.db"
	module := `ephemeral "probe_password" "db" {}` + "\n" + probeSink("db", source+".result", "1") + probeSink("vault", source+".result", "1")
	s.create(s.workspace("app", module), s.resourceRotation("db", "app", source))
	s.delivered("app", source, 1)
	s.inEffect("db", 1)
	first := watchFor(s.probe.Value("db", "value_wo"))
	s.holds("vault", "value_wo", first)

	mend := s.probe.Fail(probe.Update, "vault", "the vault is sealed")
	s.requestRotation("db")
	s.awaitRotation("db", "failing", func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return status.Version == 1 && ready.Reason == string(v1alpha1.ReasonDeliveryFailed) && strings.Contains(ready.Message, "the vault is sealed")
	})
	half := watchFor(s.probe.Value("db", "value_wo"))
	s.holds("vault", "value_wo", first)
	mend()

	s.inEffect("db", 2)
	version := int(rotationOf(s.ready("app"), source).Version)
	last := watchFor(s.probe.Value("db", "value_wo"))
	if version < 3 || half == first || last == half || last == first {
		t.Errorf("got version %d after %q, %q and %q, want three values and at least version 3", version, first, half, last)
	}
	s.requestRun("app")
	s.delivered("app", source, int64(version))
	for _, object := range []string{"db", "vault"} {
		s.wasSent(object, version, last)
		s.holds(object, "value_wo", last)
		s.oneValuePerCompanion(object)
	}
}

const randomRole = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
provider "postgresql" {
  sslmode = "disable"
}
ephemeral "random_password" "db" {
  length  = 32
  special = false
}
resource "postgresql_role" "app" {
  name                = "NAMESPACE"
  login               = true
  password_wo         = ephemeral.random_password.db.result
  password_wo_version = "v1"
}
resource "kubernetes_secret_v1" "app" {
  metadata {
    name      = "app-login"
    namespace = "NAMESPACE"
  }
  data_wo          = { password = ephemeral.random_password.db.result }
  data_wo_revision = 1
}
`

func TestARandomPasswordRotatesInPostgreSQLAndAKubernetesSecretTogether(t *testing.T) {
	s := newScene(t)
	s.putSecret("admin", map[string]string{
		"PGHOST": os.Getenv("PGHOST"), "PGPORT": os.Getenv("PGPORT"), "PGUSER": os.Getenv("PGUSER"), "PGPASSWORD": os.Getenv("PGPASSWORD"),
	})
	t.Cleanup(func() {
		if out, err := exec.CommandContext(context.Background(), "psql", "postgres", "-c", `DROP ROLE IF EXISTS "`+s.namespace+`"`).CombinedOutput(); err != nil {
			t.Errorf("dropping the role: %v\n%s", err, out)
		}
	})
	ws := s.workspace("app", "")
	ws.Spec.Source.Inline = map[string]string{"main.tf": strings.ReplaceAll(randomRole, "NAMESPACE", s.namespace)}
	ws.Spec.EnvFrom = append(ws.Spec.EnvFrom, v1alpha1.EnvFromSource{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: "admin"}}})
	s.create(
		&rbacv1.Role{ObjectMeta: s.meta("secrets"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "create", "patch", "update"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: s.meta("secrets"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "secrets"},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: names.ServiceAccount("app", "")}},
		},
		ws, s.resourceRotation("db", "app", "ephemeral.random_password.db"),
	)
	logsIn := func(password string) bool {
		cmd := exec.CommandContext(t.Context(), "psql", "postgres", s.namespace, "-c", "SELECT 1")
		cmd.Env = append(os.Environ(), "PGPASSWORD="+password)
		return cmd.Run() == nil
	}
	s.ready("app")
	s.inEffect("db", 1)
	old := watchFor(s.secretData("app-login")["password"])
	if !logsIn(old) {
		t.Error("the first password in the Secret does not log in")
	}

	s.requestRotation("db")
	s.inEffect("db", 2)
	s.delivered("app", "ephemeral.random_password.db", 2)
	if current, before := logsIn(watchFor(s.secretData("app-login")["password"])), logsIn(old); !current || before {
		t.Errorf("the password in the Secret logs in: %t; the old one does: %t", current, before)
	}
}
