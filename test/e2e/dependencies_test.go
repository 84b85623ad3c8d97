//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

func TestOutputsOrderAppliesAndDestroysAndRerunDependants(t *testing.T) {
	s := newScene(t)
	network := func(zone string) string {
		return labelled("network") + `
output "zones" { value = ["` + zone + `", 12345678901234567890] }
output "hidden" {
  value     = "x"
  sensitive = true
}`
	}
	below := s.workspace("network", network("a"))
	above := s.workspace("app", `
variable "zones" {}
resource "probe_secret" "app" {
  name  = "app"
  label = join(",", var.zones)
}`)
	reading := func(output string) []v1alpha1.Var {
		from := &v1alpha1.WorkspaceOutput{LocalReference: v1alpha1.LocalReference{Name: "network"}, Output: output}
		return []v1alpha1.Var{{Name: "zones", ValueFrom: &v1alpha1.VarSource{WorkspaceOutput: from}}}
	}
	above.Spec.Vars, below.Spec.DependsOn = reading("hidden"), []v1alpha1.LocalReference{{Name: "app"}}
	above.Spec.DeletionPolicy, below.Spec.DeletionPolicy = v1alpha1.DeletionDestroy, v1alpha1.DeletionDestroy
	s.create(above)
	s.failing("app", v1alpha1.ReasonDependencyNotReady, `"network"`)
	s.create(below)
	s.failing("network", v1alpha1.ReasonDependencyCycle, "network → app → network")

	s.edit("network", func(ws *v1alpha1.Workspace) { ws.Spec.DependsOn = nil })
	s.failing("app", v1alpha1.ReasonOutputNotFound, `"hidden"`)
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Vars = reading("zones") })
	applied := s.ready("app")
	s.holds("app", "label", "a,12345678901234567890")
	s.editMainTF("network", network("b"))
	s.afterRun(applied)
	s.holds("app", "label", "b,12345678901234567890")

	s.must(bed.kube.Delete(t.Context(), below))
	s.failing("network", v1alpha1.ReasonDependantsRemain, "app")
	s.must(bed.kube.Delete(t.Context(), above))
	s.gone(below)
	deleted := slices.DeleteFunc(s.probe.Events(), func(event probe.Event) bool { return event.Op != probe.Delete })
	if len(deleted) != 2 || deleted[0].Name != "app" {
		t.Errorf("the deletes were %+v", deleted)
	}
}

func TestADestroyUsesWhatWasAppliedAlthoughItsConfigMapsAreGone(t *testing.T) {
	s := newScene(t)
	code := &corev1.ConfigMap{ObjectMeta: s.meta("code"), Data: map[string]string{"label": "x", "main.tf": providerFile + `
variable "label" {}
resource "probe_secret" "thing" {
  name  = "thing"
  label = var.label
}
output "label" { value = var.label }
output "left" { value = "out" }`}}
	ws := s.workspace("app", "")
	ws.Spec.Source = v1alpha1.Source{ConfigMapRef: &v1alpha1.LocalReference{Name: "code"}}
	ws.Spec.Vars = []v1alpha1.Var{{Name: "label", ValueFrom: &v1alpha1.VarSource{ConfigMapKeyRef: &v1alpha1.KeyReference{Name: "code", Key: "label"}}}}
	ws.Spec.DeletionPolicy, ws.Spec.WriteOutputsToSecret = v1alpha1.DeletionDestroy, outputsTo("out")
	ws.Spec.WriteOutputsToSecret.Keys = []v1alpha1.OutputKey{{Key: "LABEL", Output: "label"}}
	s.create(code, ws)
	s.ready("app")
	s.hasData("out", map[string]string{"LABEL": "x"})

	s.kubectl("", "delete", "configmap/code", "workspace/app", "--cascade=foreground", "--wait=false")
	s.gone(ws)
	if s.probe.Exists("thing") {
		t.Error("the resource was not destroyed")
	}
	s.onlyLeft()
}

func TestADestroyInATerminatingNamespaceSaysWhyItCannotRun(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("kept"))
	ws.Spec.DeletionPolicy = v1alpha1.DeletionDestroy
	s.create(ws)
	s.ready("app")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	s.must(bed.kube.Delete(t.Context(), namespace))
	s.failing("app", v1alpha1.ReasonNamespaceTerminating, "is being deleted", "Retain")
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.DeletionPolicy = v1alpha1.DeletionRetain })
	s.gone(namespace)
}

// checkProductionExample needs no provider: the example's modules use the engine's own terraform_data.
func checkProductionExample(s *scene, manifest string) {
	// The example's window would make the result depend on the day of the week.
	s.kubectl(strings.Replace(manifest, `"0 16 * * 5"`, `"0 0 29 2 *"`, 1), "apply", "--filename=-")
	plan := s.awaiting("service", "")

	// The approval comes while the dependency is not Ready, and waits for it.
	s.edit("base", func(ws *v1alpha1.Workspace) { ws.Spec.ServiceAccountName = "missing" })
	s.failing("base", v1alpha1.ReasonServiceAccountNotFound)
	s.kubectl("", "annotate", "workspace/service", v1alpha1.ApproveAnnotation+"="+plan.ID)
	s.failing("service", v1alpha1.ReasonDependencyNotReady, `"base"`)
	if s.inBucket(s.stateKey("service")) {
		s.Error("the plan was applied while its dependency was not Ready")
	}
	s.edit("base", func(ws *v1alpha1.Workspace) { ws.Spec.ServiceAccountName = "" })
	s.ready("service")
	s.hasData("service", map[string]string{"NETWORK": "net-1"})
}
