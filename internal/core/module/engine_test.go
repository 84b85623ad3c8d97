//go:build integration

package module

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/core/module/exported"
	"github.com/silken-operator/silken/test/probe"
)

const requireProbe = `terraform {
  required_providers {
    probe = { source = "silken.test/silken/probe", version = "1.0.0" }
  }
}
`

// workspace is an initialised configuration with local state, and the system that it manages.
type workspace struct {
	*Config
	t      *testing.T
	dir    string
	env    []string
	server *probe.Server
	values map[string]string
}

func initialise(t *testing.T, files tree, env ...string) *workspace {
	t.Helper()
	dataDir := t.TempDir()
	w := &workspace{t: t, dir: files.writeTo(t, t.TempDir()), server: probe.Start(t, "127.0.0.1"), values: map[string]string{}}
	w.env = slices.Concat(os.Environ(), env, []string{"TF_DATA_DIR=" + dataDir, "PROBE_ENDPOINT=" + w.server.URL})
	w.succeed("init")
	w.env = append(w.env, quickStart(t, dataDir)...)
	var err error
	w.Config, err = Load(w.dir, dataDir, "tofu")
	must(t, err)
	return w
}

// quickStart returns settings that spare every command after init the work that no test here is about: hashing the
// provider, making keys for each of its starts, and reading its log.
func quickStart(t *testing.T, dataDir string) []string {
	t.Helper()
	installed := filepath.Join(dataDir, "providers/silken.test/silken/probe/1.0.0", runtime.GOOS+"_"+runtime.GOARCH)
	rc := fmt.Sprintf("provider_installation {\n dev_overrides { \"silken.test/silken/probe\" = %q }\n}\n", installed)
	return []string{
		"TF_CLI_CONFIG_FILE=" + filepath.Join(tree{"rc": rc}.writeTo(t, t.TempDir()), "rc"),
		"TF_DISABLE_PLUGIN_TLS=1", "TF_LOG_SDK=off", "TF_LOG_SDK_PROTO=off", "TF_LOG_SDK_FRAMEWORK=off",
	}
}

func (w *workspace) tofu(args ...string) (string, error) {
	cmd := exec.CommandContext(w.t.Context(), "tofu", append(args, "-no-color", "-input=false")...)
	cmd.Dir, cmd.Env = w.dir, slices.Clone(w.env)
	for name, value := range w.values {
		cmd.Env = append(cmd.Env, "TF_VAR_"+name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (w *workspace) succeed(args ...string) {
	w.t.Helper()
	if out, err := w.tofu(args...); err != nil {
		w.t.Fatalf("tofu %s: %v\n%s", args[0], err, out)
	}
}

// apply returns the names of the objects that were sent a write-only value.
func (w *workspace) apply() []string {
	w.t.Helper()
	before := map[string]int{}
	for _, event := range w.server.Events() {
		before[event.Name] = len(w.server.Writes(event.Name))
	}
	w.succeed("apply", "-auto-approve", "-refresh=false")
	written := map[string]bool{}
	for _, event := range w.server.Events() {
		if len(w.server.Writes(event.Name)) > before[event.Name] {
			written[event.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(written))
}

func (w *workspace) expectWritten(want ...string) {
	w.t.Helper()
	if got := w.apply(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Errorf("written: %v, want %v", got, want)
	}
}

func (w *workspace) expect(name, attribute, want string) {
	w.t.Helper()
	if got := w.server.Value(name, attribute); got != want {
		w.t.Errorf("%s.%s is %q, want %q", name, attribute, got, want)
	}
}

func probeResource(kind, name, arguments string) string {
	return fmt.Sprintf("resource \"probe_%s\" %q {\nname = %[2]q\n%s\n}\n", kind, name, strings.ReplaceAll(arguments, ";", "\n"))
}

func TestABumpDeliversThroughEveryShapeOfCompanion(t *testing.T) {
	t.Parallel()
	shapes := []struct{ name, kind, arguments, attribute, companion, version string }{
		{"number", "secret", `value_wo = var.a; value_wo_version = 1`, "value_wo", "value_wo_version", "3"},
		{"replaced", "replaced", `value_wo = var.a; value_wo_version = coalesce(null, 1)`, "value_wo", "value_wo_version", "3"},
		{"sensitive", "secret", `value_wo = var.a; value_wo_version = sensitive(1)`, "value_wo", "value_wo_version", "3"},
		{"unknown", "secret", `value_wo = var.a; value_wo_version = terraform_data.n.output`, "value_wo", "value_wo_version", "6"},
		{"string", "role", `password_wo = var.a; password_wo_version = "v1"`, "password_wo", "password_wo_version", "v1+2"},
		{"digits", "role", `password_wo = var.a; password_wo_version = "1"`, "password_wo", "password_wo_version", "3"},
		{"heredoc", "role", `password_wo = var.a; password_wo_version = <<-EOT; v${1~}; EOT`, "password_wo", "password_wo_version", "v1+2"},
		{"revision", "map", `data_wo = { k = var.a }; data_wo_revision = 1`, "data_wo.k", "data_wo_revision", "3"},
		{"nested", "nested", `login {; password_wo = var.b; password_wo_version = 1; }; login {; password_wo = var.a; password_wo_version = 5; }`,
			"login.1.password_wo", "login.1.password_wo_version", "7"},
		{"dynamic", "nested", `dynamic "login" {; for_each = [4, 5]; content {; password_wo = var.a; password_wo_version = login.value; }; }`,
			"login.1.password_wo", "login.1.password_wo_version", "7"},
		{"shared", "shared", `config {; credentials {; client_id_wo = var.b; client_secret_wo = var.a; client_credentials_wo_version = 1; }; }`,
			"config.credentials.client_secret_wo", "config.credentials.client_credentials_wo_version", "3"},
		{"mapped", "odd", `material = var.a; epoch = 1`, "material", "epoch", "3"},
		{"lease", "secret", `value_wo = ephemeral.probe_lease.l.echo; value_wo_version = 1`, "value_wo", "value_wo_version", "3"},
		{"overridden", "secret", `value_wo = var.a; value_wo_version = 1`, "value_wo", "value_wo_version", "12"},
		{"ignoredvalue", "secret", `value_wo = var.a; value_wo_version = 1; lifecycle { ignore_changes = [value_wo] }`, "value_wo", "value_wo_version", "3"},
	}
	main := requireProbe + ephemeralVariables("a", "b") + secret("other", "var.b") +
		probeResource("secret", "unset", `value_wo = false ? var.a : null; value_wo_version = false ? 1 : null`) +
		probeResource("secret", "ignored", `value_wo = var.a; value_wo_version = 1; lifecycle { ignore_changes = [value_wo_version] }`) + `
variable "n" { default = 1 }
resource "terraform_data" "n" { input = var.n }
ephemeral "probe_lease" "l" {
  name  = "l"
  input = var.a
}
`
	written := []string{"json"}
	for _, shape := range shapes {
		main += probeResource(shape.kind, shape.name, shape.arguments)
		written = append(written, shape.name)
	}
	files := tree{"main.tf": main, "x_override.tofu": `resource "probe_secret" "overridden" { value_wo_version = 10 }`}.asSavedOnWindows()
	files["more.tf.json"] = `{"resource": {"probe_nested": {"json": {"name": "json", "dynamic": {"login": {"for_each": [1],
	  "content": {"password_wo": "${var.a}", "password_wo_version": "${login.value}"}}}}}}}`
	w := initialise(t, files)
	w.values = map[string]string{"a": "old", "b": "b"}
	w.apply()
	w.values["a"] = "new"
	w.expectWritten()

	w.values["n"] = "4"
	must(t, w.AssertUnset(w.Trace([]Pair{{"probe_odd", "material", "epoch", Habits{}}}), map[string]int64{"var.a": 2}, nil))
	w.expectWritten(written...)
	for _, shape := range shapes {
		w.expect(shape.name, shape.attribute, "new")
		w.expect(shape.name, shape.companion, shape.version)
	}
	w.expect("json", "login.0.password_wo", "new")
	w.expect("nested", "login.0.password_wo_version", "1")
	w.expect("unset", "value_wo_version", "")
	w.succeed("plan", "-detailed-exitcode")
	w.expectOverridesToMatch(w.Trace([]Pair{{"probe_odd", "material", "epoch", Habits{}}}), map[string]int64{"var.a": 2})
}

// expectOverridesToMatch replaces an applied bump with override files, which must leave nothing to change.
func (w *workspace) expectOverridesToMatch(sources []Source, counts map[string]int64) {
	w.t.Helper()
	must(w.t, w.Restore())
	files, err := w.Overrides(sources, counts)
	must(w.t, err)
	for path, text := range files {
		must(w.t, os.WriteFile(path, exported.Mark(path, "shop/db", text), 0o644))
	}
	w.succeed("plan", "-detailed-exitcode")
}

// published is laid out like the modules on the registry: the resource is one more call down.
var published = tree{
	"main.tf": ephemeralVariables("x") + `variable "name" {}
variable "x_version" { default = null }
module "inner" {
  source    = "./modules/inner"
  name      = var.name
  x         = var.x
  x_version = var.x_version
}`,
	"modules/inner/main.tf": requireProbe + ephemeralVariables("x") + `variable "name" {}
variable "x_version" {}
resource "probe_secret" "this" {
  count            = 1
  name             = var.name
  label            = path.module
  value_wo         = var.x
  value_wo_version = coalesce(var.x_version, 1)
}`,
}

func gitRepository(t *testing.T, files tree) string {
	t.Helper()
	dir := files.writeTo(t, t.TempDir())
	for _, args := range []string{"init", "add .", "-c user.name=t -c user.email=t@example.com commit -m module"} {
		if out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	return "git::file://" + dir
}

// registry serves one module as registry.test/acme/secret/probe, and returns the setting that finds it.
func registry(t *testing.T, location string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/versions") {
			fmt.Fprint(w, `{"modules": [{"versions": [{"version": "1.0.0"}]}]}`)
			return
		}
		w.Header().Set("X-Terraform-Get", location)
		w.WriteHeader(http.StatusNoContent)
	}))
	t.Cleanup(server.Close)
	settings, err := os.ReadFile(os.Getenv("TF_CLI_CONFIG_FILE"))
	must(t, err)
	rc := fmt.Sprintf("%s\nhost \"registry.test\" {\n services = { \"modules.v1\" = %q }\n}\n", settings, server.URL+"/")
	return "TF_CLI_CONFIG_FILE=" + filepath.Join(tree{"rc": rc}.writeTo(t, t.TempDir()), "rc")
}

func TestCallsOfLocalGitAndRegistryModulesBumpIndependently(t *testing.T) {
	t.Parallel()
	repository := gitRepository(t, published)
	call := func(name, source, x, more string) string {
		return fmt.Sprintf("module %q {\nsource = %q\nx = %s\n%s\n}\n", name, source, x, strings.ReplaceAll(more, ";", "\n"))
	}
	files := tree{
		"main.tf": requireProbe + ephemeralVariables("a", "b") +
			call("one", "./local", "var.a", `name = "one"; lifecycle { enabled = true }`) +
			call("two", "./local", "var.b", `name = "two"; count = 1; x_version = 7`) +
			call("many", "./local", "var.a", `for_each = toset(["k", "l"]); name = each.key`) +
			call("fixed", "./local/modules/inner", `"fixed"`, `name = "fixed"; x_version = 1`) +
			call("git", repository, "var.a", `name = "git"`) +
			call("wrapped_a", "./wrapper", "var.a", `name = "a"`),
		"more.tf.json": `{"module": {"wrapped_b": {"source": "./wrapper", "x": "${var.b}", "name": "b"}}}`,
		"wrapper/main.tf": ephemeralVariables("x") + "variable \"name\" {}\n" +
			call("registry", "registry.test/acme/secret/probe", "var.x", `version = "1.0.0"; name = "registry-${var.name}"`) +
			call("local", "../local", "var.x", `name = "local-${var.name}"`),
	}
	for name, text := range published {
		files["local/"+name] = text
	}
	w := initialise(t, files, registry(t, repository))
	w.values = map[string]string{"a": "a0", "b": "b0"}
	w.apply()
	sources := w.Trace(nil)

	w.values["a"] = "a1"
	must(t, w.AssertUnset(sources, map[string]int64{"var.a": 1}, nil))
	fedByA := []string{"one", "k", "l", "git", "registry-a", "local-a"}
	w.expectWritten(fedByA...)

	w.values["b"] = "b1"
	must(t, w.AssertUnset(sources, map[string]int64{"var.a": 1, "var.b": 3}, nil))
	w.expectWritten("two", "registry-b", "local-b")
	for _, name := range fedByA {
		w.expect(name, "value_wo", "a1")
		w.expect(name, "value_wo_version", "2")
	}
	w.expect("registry-b", "value_wo", "b1")
	w.expect("two", "value_wo_version", "10")
	w.expect("two", "label", "local/modules/inner")
	w.expectOverridesToMatch(sources, map[string]int64{"var.a": 1, "var.b": 3})
}

func TestAssertUnsetFailsThePlanOnlyForAValueWithoutAVersion(t *testing.T) {
	t.Parallel()
	w := initialise(t, tree{
		"main.tf": requireProbe + ephemeralVariables("a") + `variable "case" {}
module "checked" {
  source = "./m"
  x      = var.case == "module" || var.case == "versioned" ? var.a : null
  n      = var.case == "versioned" ? 1 : null
}
module "unchecked" {
  source = "./m"
  x      = var.a
  n      = null
}
resource "probe_nested" "n" {
  name = "n"
  dynamic "login" {
    for_each = ["fine", "block"]
    content {
      password_wo = <<-EOT
        ${var.a}
      EOT
      password_wo_version = (
        var.case == login.value # A comment.
        ? null : 1
      )
    }
  }
}`,
		"j.tf.json": `{"resource": {"probe_bare": {"j": {"name": "j", "key_wo": "${var.case == \"bare\" ? var.a : null}"}}}}`,
		"m/main.tf": requireProbe + ephemeralVariables("x") + "variable \"n\" {}\n" +
			probeResource("secret", "s", `value_wo = var.x; value_wo_version = var.n`),
	})
	sources := w.Trace(nil)
	sinks := slices.DeleteFunc(slices.Clone(sources[0].Sinks), func(s Sink) bool { return strings.Contains(s.Address, "unchecked") })
	must(t, w.AssertUnset(sources, map[string]int64{"var.a": 1}, sinks))
	for name, want := range map[string]string{
		"module": "module.checked.probe_secret.s value_wo", "block": "probe_nested.n login.password_wo", "bare": "probe_bare.j key_wo",
		"neither": "", "versioned": "",
	} {
		w.values = map[string]string{"a": "canary", "case": name}
		out, err := w.tofu("plan", "-json")
		if got := trippedIn(t, out); got != want || (err != nil) != (want != "") || strings.Contains(out, "canary") {
			t.Errorf("%s: tripped %q, want %q: %v\n%s", name, got, want, err, out)
		}
	}
	w.values["case"] = "neither"
	w.apply()
	w.expect("n", "login.1.password_wo", "canary\n")
	w.expect("n", "login.1.password_wo_version", "2")
}

func trippedIn(t *testing.T, out string) string {
	t.Helper()
	var tripped []string
	for line := range bytes.Lines([]byte(out)) {
		var message struct {
			Diagnostic struct {
				Summary, Detail string
				Snippet         struct{ Code string }
			}
		}
		must(t, json.Unmarshal(line, &message))
		d := message.Diagnostic
		if address, attribute, ok := Tripped(d.Summary + "\n" + d.Snippet.Code + "\n" + d.Detail); ok {
			tripped = append(tripped, address+" "+attribute)
		}
	}
	return strings.Join(distinct(tripped), ", ")
}
