//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const storesSecrets = `
resource "random_password" "db" { length = 24 }
resource "tls_private_key" "ca" { algorithm = "ED25519" }
resource "probe_secret" "db" {
  name  = "db"
  value = random_password.db.result
}
output "password" {
  value     = random_password.db.result
  sensitive = true
}
`

func TestStrictModeRefusesStoredSecretsUntilEachIsAllowedAndTheAuditThenListsThem(t *testing.T) {
	s, began := newScene(t), time.Now()
	ws := s.workspace("app", storesSecrets)
	ws.Spec.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse, Allow: []string{"output.password"}}
	ws.Spec.WriteOutputsToSecret = &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: "outputs"}}
	s.create(ws)
	refused := s.failing("app", v1alpha1.ReasonSecretWouldBeStored,
		"random_password.db.result", "tls_private_key.ca.private_key_pem", "probe_secret.db.value", "value_wo", "strict.allow")
	if message := refused.Status.LastRun.Message; strings.Contains(message, "output.password") {
		t.Errorf("an allowed address is refused: %s", message)
	}
	if events := s.probe.Events(); len(events) > 0 {
		t.Errorf("the provider sent %+v", events)
	}

	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.Strict.Allow = append(ws.Spec.Strict.Allow, "random_password.db", "tls_private_key.ca", "probe_secret.db.value")
	})
	audit := s.ready("app").Status.Audit
	if audit == nil || int(audit.Count) != len(audit.Secrets) {
		t.Fatalf("the audit is %+v", audit)
	}
	for _, want := range []v1alpha1.StoredSecret{
		{Address: "random_password.db.result", Kind: v1alpha1.SensitiveAttribute, Fix: `ephemeral "random_password"`},
		{Address: "tls_private_key.ca.private_key_pem", Kind: v1alpha1.SensitiveAttribute, Fix: `ephemeral "tls_private_key"`},
		{Address: "probe_secret.db.value", Kind: v1alpha1.SensitiveAttribute, Fix: "value_wo"},
		{Address: "output.password", Kind: v1alpha1.SensitiveOutput},
	} {
		if !slices.ContainsFunc(audit.Secrets, func(got v1alpha1.StoredSecret) bool {
			return got.Address == want.Address && got.Kind == want.Kind && strings.Contains(got.Fix, want.Fix)
		}) {
			t.Errorf("the audit lacks %+v: %+v", want, audit.Secrets)
		}
	}

	// State holds this value by the module's choice, so it is no canary. Beyond that it belongs in the output Secret alone.
	password := s.probe.Value("db", "value")
	if got := s.secretData("outputs")["password"]; got != password {
		t.Errorf("the output is %q, want %q", got, password)
	}
	s.masks("the log", s.wholeLogOf("app-2"), []string{password}, "Apply complete")
	search, err := sweepEverywhere(s.Context(), began, password)
	s.must(err)
	for found := range search.found {
		inState := found.place == inS3Objects && strings.Contains(found.item, s.stateKey("app")+" ")
		inOutputs := found.place == inSecrets && (strings.Contains(found.item, "/outputs ") || strings.Contains(found.item, "/app-2-runner "))
		if !inState && !inOutputs {
			t.Errorf("the sensitive output is in %s", found.item)
		}
	}
}
