//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestWhatWouldLoseOrStoreASecretIsRefusedBeforeAnyProviderIsCalled(t *testing.T) {
	tests := map[string]struct {
		spoil  func(*scene, *v1alpha1.WorkspaceSpec)
		reason v1alpha1.Reason
		says   []string
	}{
		"a variable that is only sensitive": {
			func(_ *scene, spec *v1alpha1.WorkspaceSpec) {
				spec.Source.Inline["main.tf"] = strings.Replace(oneSink, "ephemeral", "sensitive", 1)
			},
			v1alpha1.ReasonVariableNotEphemeral, []string{`"password"`, "main.tf:2", "ephemeral = true"},
		},
		"a Secret in vars that feeds a write-only attribute": {
			func(_ *scene, spec *v1alpha1.WorkspaceSpec) {
				spec.Source.Inline["main.tf"] = strings.Replace(oneSink, "ephemeral", "sensitive", 1)
				spec.Vars = []v1alpha1.Var{{Name: "password", ValueFrom: &v1alpha1.VarSource{SecretKeyRef: spec.EphemeralVars[0].SecretKeyRef}}}
				spec.EphemeralVars = nil
			},
			v1alpha1.ReasonVariableNotEphemeral, []string{`"password"`, "probe_secret.db.value_wo (main.tf:", "ephemeralVars"},
		},
		"an empty value": {
			func(s *scene, _ *v1alpha1.WorkspaceSpec) { s.putSecret("db", map[string]string{"password": ""}) },
			v1alpha1.ReasonValueInvalid, []string{`"password"`, "empty", "probe_secret.db.value_wo", "main.tf:"},
		},
		"TF_LOG in env": {
			func(_ *scene, spec *v1alpha1.WorkspaceSpec) {
				spec.Env = append(spec.Env, v1alpha1.EnvVar{Name: "TF_LOG", Value: "trace"})
			},
			v1alpha1.ReasonEnvironmentRefused, []string{"TF_LOG", "Remove it"},
		},
		"TF_CLI_ARGS in envFrom": {
			func(s *scene, _ *v1alpha1.WorkspaceSpec) {
				s.putSecret("aws", map[string]string{"TF_CLI_ARGS_apply": "-lock=false"})
			},
			v1alpha1.ReasonEnvironmentRefused, []string{"TF_CLI_ARGS_apply", `"aws"`},
		},
		"TF_VAR in envFrom": {
			func(s *scene, _ *v1alpha1.WorkspaceSpec) {
				s.putSecret("aws", map[string]string{"TF_VAR_password": canary()})
			},
			v1alpha1.ReasonEnvironmentRefused, []string{"TF_VAR_password", "ephemeralVars"},
		},
		"an old engine": {
			func(_ *scene, spec *v1alpha1.WorkspaceSpec) {
				spec.Runner = &v1alpha1.Runner{Image: "localhost/silken-old-engine:test"}
			},
			v1alpha1.ReasonEngineUnsuitable, []string{"OpenTofu 1.9.1", "1.11", "runner.image"},
		},
		"an ephemeral value in a root output": {
			func(_ *scene, spec *v1alpha1.WorkspaceSpec) {
				spec.Source.Inline["outputs.tf"] = "\noutput \"leak\" { value = var.password }\n"
			},
			v1alpha1.ReasonPlanFailed, []string{"outputs.tf:2", "Output does not allow ephemeral value"},
		},
	}
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.newPassword()
			ws := s.workspace("app", oneSink, passwordVar())
			test.spoil(s, &ws.Spec)
			s.create(ws)
			s.failing("app", test.reason, test.says...)
			if events := s.probe.Events(); len(events) > 0 {
				t.Errorf("the provider sent %+v", events)
			}
		})
	}
}

func TestAwkwardTextArrivesByteForByte(t *testing.T) {
	s := newScene(t)
	const awkward = `"q" 'q' \ \\ \n ${x} $${x} %{x} %%{x} $(X) $X <é> 🔑` + "\t`\r\n"
	pem := "-----BEGIN KEY-----\n" + canary() + "\n-----END KEY-----\n"
	text, inMap, inJSON, plain := awkward+pem, canary()+awkward+".", canary()+awkward, "plain"+awkward
	typed, err := json.Marshal(map[string]any{"port": 5432, "keys": []string{inJSON, pem}})
	s.must(err)
	literal, err := json.Marshal(plain)
	s.must(err)
	s.putSecret("db", map[string]string{"password": text, "typed": string(typed)})
	s.putSecret("whole", map[string]string{"awkward": inMap, "tls.key": strings.TrimSpace(pem)})
	ws := s.workspace("app", oneSink+`
variable "whole" {
  type      = map(string)
  ephemeral = true
}
variable "typed" {
  type      = object({ port = number, keys = list(string) })
  ephemeral = true
}
variable "plain" { type = string }
resource "probe_map" "whole" {
  name             = "whole"
  label            = var.plain
  data_wo          = var.whole
  data_wo_revision = 1
}
resource "probe_map" "typed" {
  name             = "typed"
  data_wo          = { next_port = var.typed.port + 1, awkward = var.typed.keys[0], pem = var.typed.keys[1] }
  data_wo_revision = 1
}
`, passwordVar(), fromKey("typed", "db", "typed"), v1alpha1.EphemeralVar{Name: "whole", SecretRef: &v1alpha1.LocalReference{Name: "whole"}})
	ws.Spec.Vars = []v1alpha1.Var{{Name: "plain", Value: &apiextensionsv1.JSON{Raw: literal}}}
	s.create(ws)

	s.ready("app")
	s.holds("db", "value_wo", text)
	s.holds("whole", "data_wo.awkward", inMap)
	s.holds("whole", "data_wo.tls.key", strings.TrimSpace(pem))
	s.holds("whole", "label", plain)
	s.holds("typed", "data_wo.next_port", "5433")
	s.holds("typed", "data_wo.awkward", inJSON)
	s.holds("typed", "data_wo.pem", pem)
	if note := s.event("app", "TrailingNewline"); !strings.Contains(note, `variable "password"`) {
		t.Errorf("the warning does not name the variable: %s", note)
	}
}
