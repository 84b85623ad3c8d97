//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/test/probe"
)

// wholeLogOf waits for a Run's part of its pod's log to end, and returns the log.
func (s *scene) wholeLogOf(name string) (log string) {
	s.Helper()
	var run v1alpha1.Run
	s.must(bed.kube.Get(s.Context(), s.key(name), &run))
	s.until(func() string {
		witness.Lock()
		defer witness.Unlock()
		if log = string(witness.evidence[exhibit{inPodLogs, s.namespace + "/" + run.Status.Pod}]); !strings.Contains(log, "=== End of Run "+name+"\n") {
			return "the log of Run " + name + " has not ended"
		}
		return ""
	})
	return log
}

func (s *scene) masks(what, text string, hidden []string, shown ...string) {
	s.Helper()
	search, err := newLeakSearch(hidden...)
	s.must(err)
	search.scan(what, "it", []byte(text))
	if err := search.verdict(what); err != nil {
		s.Error(err)
	}
	for _, fragment := range shown {
		if !strings.Contains(text, fragment) {
			s.Errorf("%s lacks %q:\n%s", what, fragment, text)
		}
	}
}

func TestValuesThatAProviderOrProvisionerEchoesAreMasked(t *testing.T) {
	s := newScene(t)
	firstLine, secondLine, token := canary(), canary(), canary()
	s.putSecret("db", map[string]string{"password": firstLine + "\"&\n" + secondLine, "token": token})
	s.probe.FailEchoing(probe.Create, "db", "the request was rejected")
	s.create(s.workspace("app", `
variable "password" { ephemeral = true }
variable "token" { ephemeral = true }
provider "probe" { token = var.token }
resource "terraform_data" "careless" {
  provisioner "local-exec" {
    command = "env; printf 'encoded=%s\\n' $(printf %s \"$TF_VAR_token\" | base64)"
  }
}
resource "probe_map" "db" {
  name             = "db"
  data_wo          = { plain = var.password, json = jsonencode(var.password), url = urlencode(var.password) }
  data_wo_revision = 1
  depends_on       = [terraform_data.careless]
}
`, passwordVar(), fromKey("token", "db", "token")))

	ws := s.failing("app", v1alpha1.ReasonApplyFailed, "the request was rejected")
	hidden := []string{firstLine, secondLine, token, s.secretData("aws")["AWS_SECRET_ACCESS_KEY"]}
	echoed := []string{"bearer=" + secret.Mask, "data_wo.plain=" + secret.Mask, "data_wo.url=" + secret.Mask}
	s.masks("the status", meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.ReadyCondition).Message, hidden, echoed...)
	s.masks("the event", s.event("app", string(v1alpha1.ReasonApplyFailed)), hidden, echoed...)
	s.masks("the log", s.wholeLogOf("app-1"), hidden,
		append(echoed, "TF_VAR_password="+secret.Mask, "AWS_SECRET_ACCESS_KEY="+secret.Mask, "encoded="+secret.Mask)...)
}

func TestAnEphemeralResourcesValueThatAProviderEchoesIsMasked(t *testing.T) {
	s := newScene(t)
	s.probe.FailEchoing(probe.Create, "db", "the request was rejected")
	s.create(s.workspace("app", `
ephemeral "probe_password" "db" { name = "generated" }
resource "probe_secret" "db" {
  name             = "db"
  value_wo         = ephemeral.probe_password.db.result
  value_wo_version = 1
}
`))
	s.failing("app", v1alpha1.ReasonApplyFailed, "the request was rejected")
	var generated []string
	for _, event := range s.probe.Events() {
		if event.Op == probe.Open {
			generated = append(generated, watchFor(event.Token))
		}
	}
	s.masks("the log", s.wholeLogOf("app-1"), generated, "value_wo="+secret.Mask)
}
