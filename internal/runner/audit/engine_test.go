//go:build integration

package audit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/test/probe"
)

const providers = `
terraform {
  required_providers {
    probe = { source = "silken.test/silken/probe", version = "1.0.0" }
  }
}
`

type engine struct {
	t             *testing.T
	dir, endpoint string
}

func newEngine(t *testing.T, files map[string]string) engine {
	e := engine{t, t.TempDir(), probe.Start(t, "127.0.0.1").URL}
	for name, code := range files {
		e.write(name, code)
	}
	e.run("init")
	return e
}

func (e engine) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e engine) write(name, code string) {
	path := filepath.Join(e.dir, name)
	e.must(os.MkdirAll(filepath.Dir(path), 0o700))
	e.must(os.WriteFile(path, []byte(providers+code), 0o600))
}

func (e engine) run(args ...string) []byte {
	e.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(e.t.Context(), "tofu", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = e.dir, append(os.Environ(), "PROBE_ENDPOINT="+e.endpoint), &stderr
	out, err := cmd.Output()
	if err != nil {
		e.t.Fatalf("tofu %v: %v\n%s", args, err, &stderr)
	}
	return out
}

// apply checks that the plan foretells the wanted findings, and that state then has them.
func (e engine) apply(schemas *tfjson.ProviderSchemas, want ...string) {
	e.t.Helper()
	e.run("plan", "-out=plan")
	planned, err := auditPlan(e.run("show", "-json", "plan"))
	e.must(err)
	e.run("apply", "plan")
	state := e.run("state", "pull")
	if audit.NeedsSchemas(state) != strings.Contains(strings.Join(want, " "), "data.tls") {
		e.t.Errorf("NeedsSchemas is %v", audit.NeedsSchemas(state))
	}
	stored, err := audit.State(state, schemas)
	e.must(err)
	for name, findings := range map[string][]audit.Finding{"plan": planned, "state": stored} {
		audit.Advise(findings, schemas)
		var got []string
		for _, f := range findings {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Address, f.Kind, f.Fix)))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			e.t.Errorf("findings in the %s (-want +got):\n%s", name, diff)
		}
		if err := audit.Refuse(findings, addresses(findings)); err != nil {
			e.t.Errorf("the addresses in the %s do not allow themselves: %v", name, err)
		}
	}
}

func TestPlanAndStateAgreeOnTheSecretsStored(t *testing.T) {
	t.Parallel()
	e := newEngine(t, map[string]string{
		"main.tf": `
			resource "random_password" "it" { length = 12 }
			module "keys" {
			  source   = "./keys"
			  for_each = toset(["a.\"b\" $${c}"])
			}
			resource "probe_secret" "known" {
			  name  = "known"
			  value = "canary"
			}
			resource "probe_secret" "unknown" {
			  name  = "unknown"
			  value = random_password.it.result
			}
			resource "probe_nested" "it" {
			  name = "nested"
			  login { user = "open" }
			  login { user = sensitive("canary") }
			}
			resource "random_id" "it" {
			  byte_length = 2
			  keepers     = { "db.password" = "canary", secret_id = "open", marked = sensitive("canary") }
			}
			resource "terraform_data" "it" {
			  triggers_replace = { list = [1, sensitive({ canary_token = "canary" })] }
			}
			output "marked" {
			  value     = random_password.it.result
			  sensitive = true
			}
			output "empty" {
			  value     = ""
			  sensitive = true
			}
			output "api_token" { value = "canary" }
			output "open" { value = random_id.it.hex }`,
		"keys/main.tf": `
			resource "tls_private_key" "it" {
			  count     = 1
			  algorithm = "ED25519"
			}
			data "tls_public_key" "it" { private_key_pem = nonsensitive(tls_private_key.it[0].private_key_pem) }`,
	})
	var schemas tfjson.ProviderSchemas
	e.must(json.Unmarshal(e.run("providers", "schema", "-json"), &schemas))
	const (
		keys     = `module.keys["a.\"b\" $${c}"].`
		key      = ` SensitiveAttribute use ephemeral "tls_private_key" in place of resource "tls_private_key"`
		password = ` SensitiveAttribute use ephemeral "random_password" in place of resource "random_password"`
		twin     = " SensitiveAttribute use the write-only value_wo in place of value"
	)
	want := []string{
		keys + `data.tls_public_key.it.private_key_pem SensitiveAttribute use ephemeral "tls_public_key" in place of data "tls_public_key"`,
		keys + "tls_private_key.it[0].private_key_openssh" + key,
		keys + "tls_private_key.it[0].private_key_pem" + key,
		keys + "tls_private_key.it[0].private_key_pem_pkcs8" + key,
		"output.api_token SecretLookingName",
		"output.marked SensitiveOutput",
		"probe_nested.it.login[1].user SensitiveAttribute",
		"probe_secret.known.value" + twin,
		"probe_secret.unknown.value" + twin,
		"random_id.it.keepers.marked SensitiveAttribute",
		`random_id.it.keepers["db.password"] SecretLookingName`,
		"random_password.it.bcrypt_hash" + password,
		"random_password.it.result" + password,
		"terraform_data.it.triggers_replace.list[1] SensitiveAttribute",
	}
	e.apply(&schemas, want...)
	// Now nothing changes, and the data source is read while planning, which leaves it unmarked in state.
	e.apply(&schemas, want...)

	e.write("main.tf", `
		resource "probe_secret" "known" {
		  name             = "known"
		  value_wo         = "canary"
		  value_wo_version = 1
		}
		output "marked" { value = "no longer" }`)
	e.apply(&schemas)
}

func TestEphemeralValuesAndWriteOnlyAttributesAreNoFindings(t *testing.T) {
	t.Parallel()
	e := newEngine(t, map[string]string{"main.tf": `
		ephemeral "random_password" "it" { length = 12 }
		locals { password = ephemeral.random_password.it.result }
		resource "probe_secret" "it" {
		  name             = "secret"
		  value_wo         = local.password
		  value_wo_version = 1
		}
		resource "probe_map" "it" {
		  name             = "map"
		  data_wo          = { password = local.password }
		  data_wo_revision = 1
		}
		resource "probe_nested" "it" {
		  name = "nested"
		  login {
		    password_wo         = local.password
		    password_wo_version = 1
		  }
		}`})
	e.apply(nil)
}
