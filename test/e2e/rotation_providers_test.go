//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// hclBlock takes arguments with semicolons for line breaks.
func hclBlock(header, arguments string) string {
	return header + " {\n" + strings.ReplaceAll(arguments, ";", "\n") + "\n}\n"
}

func probeObject(kind, name, arguments string) string {
	return hclBlock(fmt.Sprintf(`resource "probe_%s" %q`, kind, name), fmt.Sprintf("name = %q;%s", name, arguments))
}

const throughAWS = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
provider "postgresql" {
  sslmode = "disable"
}
resource "aws_secretsmanager_secret" "db" {
  name = "NAMESPACE"
}
resource "aws_secretsmanager_secret_version" "db" {
  secret_id                = aws_secretsmanager_secret.db.id
  secret_string_wo         = var.password
  secret_string_wo_version = 1
}
ephemeral "aws_secretsmanager_secret_version" "db" {
  secret_id = aws_secretsmanager_secret_version.db.secret_id
}
resource "aws_ssm_parameter" "db" {
  name             = "/NAMESPACE/db"
  type             = "SecureString"
  value_wo         = ephemeral.aws_secretsmanager_secret_version.db.secret_string
  value_wo_version = 1
}
ephemeral "aws_ssm_parameter" "db" {
  arn = aws_ssm_parameter.db.arn
}
resource "postgresql_role" "app" {
  name                = "NAMESPACE"
  login               = true
  password_wo         = ephemeral.aws_ssm_parameter.db.value
  password_wo_version = "1"
}
`

func TestAPasswordThatGoesThroughSecretsManagerAndSSMLogsInToPostgreSQL(t *testing.T) {
	s := newScene(t)
	s.putSecret("aws", map[string]string{
		"PGHOST": os.Getenv("PGHOST"), "PGPORT": os.Getenv("PGPORT"), "PGUSER": os.Getenv("PGUSER"), "PGPASSWORD": os.Getenv("PGPASSWORD"),
	})
	t.Cleanup(func() {
		if out, err := exec.CommandContext(context.Background(), "psql", "postgres", "-c", `DROP ROLE IF EXISTS "`+s.namespace+`"`).CombinedOutput(); err != nil {
			t.Errorf("dropping the role: %v\n%s", err, out)
		}
	})
	logsIn := func(password string) bool {
		cmd := exec.CommandContext(t.Context(), "psql", "postgres", s.namespace, "-c", "SELECT 1")
		cmd.Env = append(os.Environ(), "PGPASSWORD="+password)
		return cmd.Run() == nil
	}
	ws := s.workspace("app", "", passwordVar())
	ws.Spec.Source.Inline = map[string]string{"main.tf": ephemeralStrings("password") + strings.ReplaceAll(throughAWS, "NAMESPACE", s.namespace)}
	old := s.newPassword()
	s.create(ws)
	s.ready("app")

	current := s.newPassword()
	ws = s.delivered("app", "var.password", 2)
	if now, before := logsIn(current), logsIn(old); !now || before {
		t.Errorf("the new password logs in: %t; the old one does: %t", now, before)
	}
	if got := rotationOf(ws, "var.password").Sinks; !slices.Contains(got, "postgresql_role.app") {
		t.Errorf("the sinks are %v", got)
	}
}

func TestAReaderThatDoesNotWaitForItsStoreIsRefusedUntilItDoes(t *testing.T) {
	s := newScene(t)
	module := func(order string) string {
		return oneSink + hclBlock(`module "app"`, `source = "./app";store = "db";`+order)
	}
	ws := s.workspace("app", module("depends_on = [probe_secret.db]"), passwordVar())
	ws.Spec.Source.Inline["app/main.tf"] = providerFile + "variable \"store\" {}\n" +
		hclBlock(`ephemeral "probe_secret" "db"`, "name = var.store") + probeSink("last", "ephemeral.probe_secret.db.value", "1")
	s.newPassword()
	s.create(ws)
	s.ready("app")

	s.setModule("app", module(""))
	const fix = "add depends_on = [probe_secret.db] to module.app"
	s.rotatable(s.ready("app"), metav1.ConditionFalse, fix)
	value := s.newPassword()
	s.failing("app", v1alpha1.ReasonSinkNotRotatable, fix)
	s.wasWritten("last", 1)

	s.setModule("app", module("depends_on = [probe_secret.db]"))
	s.delivered("app", "var.password", 2)
	s.holds("last", "value_wo", value)
}

func TestAKubernetesSecretKeepsBothOfItsWriteOnlyMaps(t *testing.T) {
	s := newScene(t)
	object := func(name, arguments string) string {
		return hclBlock(fmt.Sprintf(`resource "kubernetes_secret_v1" %q`, name),
			hclBlock("metadata", fmt.Sprintf("name = %q;namespace = %q", name, s.namespace))+"data_wo = { a = var.a };"+arguments)
	}
	module := func(revision string) string {
		return ephemeralStrings("a", "b") + object("late", revision) +
			object("both", "data_wo_revision = 1;binary_data_wo = { b = base64encode(var.b) };binary_data_wo_revision = 1") +
			object("constant", `data_wo_revision = 1;binary_data_wo = { b = base64encode("fixed") };binary_data_wo_revision = 1`)
	}
	a, b := canary(), canary()
	check := func() {
		t.Helper()
		for name, want := range map[string]map[string]string{"both": {"a": a, "b": b}, "constant": {"a": a, "b": "fixed"}, "late": {"a": a}} {
			if diff := cmp.Diff(want, s.secretData(name)); diff != "" {
				t.Errorf("Secret %s: %s", name, diff)
			}
		}
	}
	s.putSecret("db", map[string]string{"a": a, "b": b})
	ws := s.workspace("app", "", fromKey("a", "db", "a"), fromKey("b", "db", "b"))
	ws.Spec.Source.Inline = map[string]string{"main.tf": module("")}
	s.create(
		&rbacv1.Role{ObjectMeta: s.meta("secrets"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get", "create", "patch", "update"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: s.meta("secrets"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "secrets"},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: names.ServiceAccount("app", "")}},
		},
		ws,
	)
	s.failing("app", v1alpha1.ReasonSinkNotRotatable, "kubernetes_secret_v1.late", "data_wo_revision")
	s.setModule("app", module("data_wo_revision = 1"))
	s.delivered("app", "var.a", 1)
	check()

	a = canary()
	s.putSecret("db", map[string]string{"a": a})
	s.delivered("app", "var.a", 2)
	check()
}

func TestTwoUsersThatTakeTurnsEachKeepTheirPassword(t *testing.T) {
	s := newScene(t)
	password := passwordVar()
	password.VersionVariable = "v"
	values := map[string]string{"odd": s.newPassword()}
	values["even"] = values["odd"]
	s.create(s.workspace("app", ephemeralStrings("password")+"variable \"v\" { type = number }\n"+
		probeSink("odd", "var.password", "floor((var.v + 1) / 2)")+probeSink("even", "var.password", "floor(var.v / 2)"), password))
	s.ready("app")
	for i, turn := range [][2]string{{"even", "odd"}, {"odd", "even"}} {
		values[turn[0]] = s.newPassword()
		ws := s.delivered("app", "var.password", int64(i+2))
		s.holds("odd", "value_wo", values["odd"])
		s.holds("even", "value_wo", values["even"])
		if got := rotationOf(ws, "var.password").PassedOver; !slices.Equal(got, []string{"probe_secret." + turn[1]}) {
			t.Errorf("passed over: %v, want %s", got, turn[1])
		}
	}
}

func TestAChangeInEachValueIsDeliveredAndOneInAResourceIsSaidToGoUnnoticed(t *testing.T) {
	s := newScene(t)
	module := func(hosts string) string {
		return ephemeralStrings("password") + "locals { hosts = " + hosts + " }\n" + probeObject("password", "server", "") +
			probeSink("blind", `"${probe_password.server.id}:${var.password}"`, "1") +
			hclBlock(`resource "probe_secret" "url"`, `for_each = local.hosts;name = each.key;value_wo = "${each.value}:${var.password}";value_wo_version = 1`)
	}
	value := s.newPassword()
	s.create(s.workspace("app", module(`{ a = "one" }`), passwordVar()))
	if got := rotationOf(s.ready("app"), "var.password").Unwatched; !slices.Equal(got, []string{"probe_password.server"}) {
		t.Errorf("unwatched: %v", got)
	}
	s.setModule("app", module(`{ a = "two" }`))
	s.ready("app")
	s.holds("a", "value_wo", "two:"+value)
}

func TestAWorkspaceTellsSilkenOfAProvidersHabits(t *testing.T) {
	s := newScene(t)
	module := func(revision, immediately string) string {
		return ephemeralStrings("password") + "variable \"plain\" { sensitive = true }\n" +
			probeObject("paths", "paths", `body = { k = var.password };body_version = { k = "v1" }`) +
			probeObject("digest", "digest", "key = var.password") +
			probeObject("rising", "rising", "value_wo = var.password;value_wo_version = "+revision) +
			probeObject("window", "window", "value_wo = var.password;value_wo_version = 1;apply_immediately = "+immediately) +
			probeObject("role", "hashed", "password_wo = var.plain;password_wo_version = sha256(var.plain)")
	}
	ws := s.workspace("app", module("9", "false"), passwordVar())
	ws.Spec.Vars = []v1alpha1.Var{{Name: "plain", ValueFrom: &v1alpha1.VarSource{SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "plain"}}}}
	ws.Spec.Companions = []v1alpha1.Companion{
		{ResourceType: "probe_paths", Attribute: "body", Companion: "body_version"},
		{ResourceType: "probe_digest", Attribute: "key", DetectsChanges: true},
		{ResourceType: "probe_rising", Attribute: "value_wo", Companion: "value_wo_version", MustIncrease: true},
		{ResourceType: "probe_window", Attribute: "value_wo", Companion: "value_wo_version", Requires: "apply_immediately"},
	}
	s.putSecret("db", map[string]string{"password": canary(), "plain": "hashed-first"})
	s.create(ws)
	s.rotatable(s.ready("app"), metav1.ConditionFalse, "apply_immediately = true")

	value := canary()
	s.inOneRun("app", func() {
		s.putSecret("db", map[string]string{"password": value, "plain": "hashed-second"})
		s.setModule("app", module("1", "false"))
	})
	s.failing("app", v1alpha1.ReasonSinkNotRotatable, "probe_window.window", "apply_immediately = true")
	s.holds("rising", "value_wo", value)
	s.holds("paths", "body.k", value)
	s.holds("hashed", "password_wo", "hashed-second")

	s.setModule("app", module("1", "true"))
	s.rotatable(s.ready("app"), metav1.ConditionTrue)
	s.holds("window", "value_wo", value)
	s.holds("digest", "key", value)
	s.wasWritten("digest", 2)
}
