//go:build e2e

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/probe"
)

const everyShape = `
variable "settings" {
  type      = map(string)
  ephemeral = true
}
variable "own_version" { type = number }
provider "probe" { token = var.login }
locals {
  credentials = { a = var.a, b = trimspace(var.b) }
  logins      = [for user in ["x", "y"] : { user = user, password = local.credentials.b }]
}
resource "probe_replaced" "replaced" {
  name             = "replaced"
  value_wo         = local.credentials.a
  value_wo_version = 1
}
resource "probe_role" "role" {
  name                = "role"
  password_wo         = var.a
  password_wo_version = "v1"
}
resource "probe_odd" "odd" {
  name     = "odd"
  material = var.a
  epoch    = 1
}
resource "probe_map" "map" {
  name             = "map"
  data_wo          = var.settings
  data_wo_revision = 1
}
resource "probe_nested" "nested" {
  name = "nested"
  login {
    password_wo         = var.a
    password_wo_version = 1
  }
}
resource "probe_nested" "dynamic" {
  name = "dynamic"
  dynamic "login" {
    for_each = [0, 1]
    content {
      password_wo         = local.logins[login.value].password
      password_wo_version = 1
    }
  }
}
resource "probe_shared" "shared" {
  name = "shared"
  config {
    credentials {
      client_id_wo                  = var.a
      client_secret_wo              = var.b
      client_credentials_wo_version = 1
    }
  }
}
module "counted" {
  source   = "./outer"
  count    = 2
  name     = "counted${count.index}"
  password = local.credentials.a
}
module "keyed" {
  source   = "./outer"
  for_each = toset(["x", "y"])
  name     = "keyed-${each.key}"
  password = local.credentials.b
}
module "disabled" {
  source   = "./outer"
  name     = "disabled"
  password = var.a
  lifecycle { enabled = false }
}
module "managed" {
  source   = "./inner"
  name     = "managed"
  password = var.a
  managed  = true
}
module "managed_own" {
  source           = "./inner"
  name             = "managed-own"
  password         = var.own
  password_version = var.own_version
  managed          = true
}
module "remote" {
  source   = "git::GIT_URL//outer?ref=main"
  name     = "remote"
  password = module.keyed["x"].password
  lifecycle { enabled = true }
}
`

// nestedModules are shaped like published ones: the version has a default, and is null where the value is.
func nestedModules() map[string]string {
	common := providerFile + ephemeralStrings("password") + "variable \"name\" {}\n"
	files := map[string]string{
		"outer/main.tf": common + `
module "inner" {
  source   = "../inner"
  name     = var.name
  password = var.password
}
output "password" {
  value     = var.password
  ephemeral = true
}
`,
		"inner/main.tofu": common + `
variable "managed" { default = false }
variable "password_version" { default = null }
resource "probe_secret" "this" {
  name             = var.name
  value_wo         = var.managed ? null : var.password
  value_wo_version = var.managed ? null : coalesce(var.password_version, 1)
}
`,
	}
	for name, text := range files {
		files[name] = savedOnWindows(text)
	}
	return files
}

func savedOnWindows(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }

// shapeSink is an attribute of a probe object, with the input that feeds it.
type shapeSink struct{ input, object, attribute string }

func TestRotatingOneInputWritesAllOfItsSinksAndNoOthers(t *testing.T) {
	s := newScene(t)
	repository := gitserver.Start(t, bed.ip)
	repository.Commit("main", nestedModules())
	module := ephemeralStrings("a", "b", "own", "login") + strings.Replace(everyShape, "GIT_URL", repository.URL, 1) +
		probeSink("own", "var.own", "var.own_version * 10")
	sinks := []shapeSink{
		{"a", "replaced", "value_wo"}, {"a", "role", "password_wo"}, {"a", "odd", "material"}, {"a", "nested", "login.0.password_wo"},
		{"a", "counted0", "value_wo"}, {"a", "counted1", "value_wo"}, {"a", "shared", "config.credentials.client_id_wo"},
		{"b", "shared", "config.credentials.client_secret_wo"}, {"b", "dynamic", "login.0.password_wo"}, {"b", "dynamic", "login.1.password_wo"},
		{"b", "keyed-x", "value_wo"}, {"b", "keyed-y", "value_wo"}, {"b", "remote", "value_wo"},
		{"settings", "map", "data_wo.value"}, {"own", "own", "value_wo"},
	}
	own := fromKey("own", "own", "value")
	own.VersionVariable = "own_version"
	ws := s.workspace("app", savedOnWindows(module), fromKey("a", "a", "value"), fromKey("b", "b", "value"), fromKey("login", "login", "value"), own,
		v1alpha1.EphemeralVar{Name: "settings", SecretRef: &v1alpha1.LocalReference{Name: "settings"}})
	maps.Copy(ws.Spec.Source.Inline, nestedModules())
	ws.Spec.Companions = []v1alpha1.Companion{{ResourceType: "probe_odd", Attribute: "material", Companion: "epoch"}}

	values, writes := map[string]string{}, map[string]int{}
	change := func(inputs ...string) {
		written := map[string]bool{}
		for _, input := range inputs {
			values[input] = canary()
			s.putSecret(input, map[string]string{"value": values[input]})
		}
		for _, sink := range sinks {
			if slices.Contains(inputs, sink.input) && !written[sink.object] {
				written[sink.object] = true
				writes[sink.object]++
			}
		}
		s.probe.RequireToken(values["login"])
	}
	check := func(ws *v1alpha1.Workspace) {
		for _, sink := range sinks {
			s.holds(sink.object, sink.attribute, values[sink.input])
			s.wasWritten(sink.object, writes[sink.object])
		}
		s.rotatable(ws, metav1.ConditionTrue)
	}
	change("a", "b", "settings", "own", "login")
	s.create(ws)
	ws = s.ready("app")
	check(ws)
	for _, inputs := range [][]string{{"a"}, {"b", "own"}, {"login", "settings"}} {
		s.inOneRun("app", func() { change(inputs...) })
		ws = s.afterRun(ws)
		check(ws)
	}

	s.holds("role", "password_wo_version", "v1+1")
	s.holds("map", "data_wo_revision", "2")
	s.holds("shared", "config.credentials.client_credentials_wo_version", "3")
	s.holds("own", "value_wo_version", "20")
	s.holds("managed", "value_wo_version", "")
	s.wasWritten("managed", 0)
	s.wasWritten("managed-own", 0)
	if !s.probe.Exists("managed") || s.probe.Exists("disabled") {
		t.Error("want the object with no password to exist, and that of the disabled module not to")
	}
	if last := s.probe.Writes("replaced"); last[len(last)-1].Op != probe.Create {
		t.Errorf("the sink that a bump replaces was written by %v", last)
	}
	if !slices.Contains(s.probe.Events(), probe.Event{Op: probe.Update, Name: "map", Bearer: values["login"]}) || len(s.probe.Failures()) > 0 {
		t.Errorf("the provider did not use the new token: %+v, refused %+v", s.probe.Events(), s.probe.Failures())
	}
	if got := rotationOf(ws, "var.login"); got.Source != "" {
		t.Errorf("an input that only configures the provider has a version: %+v", got)
	}
}

func TestSinksThatNoBumpCanReachAreNamedAndHoldBackNoOthers(t *testing.T) {
	s := newScene(t)
	module := oneSink + probeSink("unversioned", "var.password", "var.absent") + `
variable "absent" { default = null }
resource "probe_bare" "bare" {
  name   = "bare"
  key_wo = var.password
}
resource "probe_secret" "ignoring" {
  name             = "ignoring"
  value_wo         = var.password
  value_wo_version = 1
  lifecycle { ignore_changes = [value_wo_version] }
}
`
	first := s.newPassword()
	s.create(s.workspace("app", module, passwordVar()))
	named := []string{"probe_bare.bare", "probe_secret.ignoring", "ignore_changes", "probe_secret.unversioned", "null", "main.tf:"}
	s.rotatable(s.ready("app"), metav1.ConditionFalse, named...)

	second := s.newPassword()
	ws := s.failing("app", v1alpha1.ReasonSinkNotRotatable, append(named, "ignoreSinks")...)
	if got := rotationOf(ws, "var.password"); got.Version != 1 || got.PendingVersion != 2 {
		t.Errorf("got version %d with %d pending, want 1 and 2", got.Version, got.PendingVersion)
	}
	s.holds("db", "value_wo", second)
	s.holds("ignoring", "value_wo", first)
	s.holds("unversioned", "value_wo", first)

	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.IgnoreSinks = []string{"probe_bare.bare"}
		ws.Spec.Source.Inline["main.tf"] = strings.NewReplacer("[value_wo_version]", "[]", "default = null", "default = 1").Replace(module)
	})
	s.rotatable(s.delivered("app", "var.password", 2), metav1.ConditionTrue)
	s.holds("ignoring", "value_wo", second)
	s.holds("unversioned", "value_wo", second)
	s.holds("bare", "key_wo", first)
	s.wasWritten("db", 2)
}

func (s *scene) rotatable(ws *v1alpha1.Workspace, want metav1.ConditionStatus, fragments ...string) {
	s.Helper()
	got := meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.RotatableCondition)
	if got == nil || got.Status != want || slices.ContainsFunc(fragments, func(f string) bool { return !strings.Contains(got.Message, f) }) {
		s.Errorf("got %+v, want Rotatable=%s with %q", got, want, fragments)
	}
}
