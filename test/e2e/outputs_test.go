//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func outputsTo(name string) *v1alpha1.OutputSecret {
	return &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: name}}
}

func TestTheOutputSecretFollowsTheModuleAndIsNeverSomebodyElses(t *testing.T) {
	s := newScene(t)
	theirs := map[string]string{"text": "mine"}
	s.putSecret("out", theirs)
	ws := s.workspace("app", labelled("first")+`
output "text" { value = "a \"b\"\n" }
output "number" { value = 1.5 }
output "flag" { value = true }
output "object" { value = { list = [1, "x"] } }
output "nothing" { value = null }
output "hidden" {
  value     = "sensitive"
  sensitive = true
}`)
	ws.Spec.WriteOutputsToSecret = outputsTo("out")
	ws.Spec.WriteOutputsToSecret.Labels, ws.Spec.WriteOutputsToSecret.Annotations = map[string]string{"team": "a"}, map[string]string{"reload": "yes"}
	s.create(ws)
	s.failing("app", v1alpha1.ReasonOutputsRefused, `"out"`)
	s.hasData("out", theirs)

	out := &corev1.Secret{ObjectMeta: s.meta("out")}
	s.must(bed.kube.Delete(t.Context(), out))
	s.ready("app")
	s.hasData("out", map[string]string{"text": "a \"b\"\n", "number": "1.5", "flag": "true", "object": `{"list":[1,"x"]}`, "hidden": "sensitive"})

	marks := func() string {
		return s.kubectl("", "get", "secret/out", "--output=jsonpath={.metadata.labels.team},{.metadata.annotations.reload},{.metadata.annotations.theirs}")
	}
	s.kubectl("", "annotate", "secret/out", "theirs=kept")
	before := marks()

	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.WriteOutputsToSecret.Annotations = nil
		ws.Spec.Source.Inline["main.tf"] = labelled("first") + `
output "text" { value = "changed" }
output "number" { value = null }`
	})
	ws = s.ready("app")
	s.hasData("out", map[string]string{"text": "changed"})
	if after := marks(); before != "a,yes,kept" || after != "a,,kept" {
		t.Errorf("the label and annotations were %s, and are %s", before, after)
	}

	// An apply would undo this.
	s.probe.Set("thing", "label", "drifted")
	s.must(bed.kube.Delete(t.Context(), out))
	s.afterRun(ws)
	s.hasData("out", map[string]string{"text": "changed"})
	s.holds("thing", "label", "drifted")
	s.hasHistory("Apply Change Succeeded", "Apply Change Succeeded", "Outputs OutputsMissing Succeeded")
}
