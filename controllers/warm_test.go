//go:build integration

package controllers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/internal/core/contract"
)

// warmTenant has Workspace "app", whose first Run has left its pod idle.
type warmTenant struct {
	tenant
	options controllers.Options
	host    string
}

const warmPod = "app-1-runner"

func newWarmTenant(t *testing.T) *warmTenant {
	t.Parallel()
	w := &warmTenant{tenant: newTenant(t)}
	w.options.Runner.KeepWarm = &metav1.Duration{Duration: time.Hour}
	w.stop = w.operate(w.options)
	w.add("app", nil)
	w.admitted("app-1")
	w.host = w.pod().Spec.Hostname
	w.end("app-1")
	w.Eventually(func() map[string]string { return w.pod().Labels }).Should(gomega.HaveKeyWithValue("silken.dev/runner", "idle"))
	return w
}

func (w *warmTenant) pod() *corev1.Pod {
	pod := &corev1.Pod{}
	w.must(w.reading(warmPod, pod)())
	return pod
}

func (w *warmTenant) rules(name string) (rules []string, _ error) {
	role := &rbacv1.Role{}
	err := w.reading(name, role)()
	for _, rule := range role.Rules {
		rules = append(rules, fmt.Sprint(rule.Resources[0], " ", rule.Verbs, " ", rule.ResourceNames))
	}
	return rules, err
}

func (w *warmTenant) rotate(password string) {
	w.patch(&corev1.Secret{ObjectMeta: w.meta("app")}, fmt.Sprintf(`{"stringData":{"password":%q}}`, password))
}

// isHanded waits for the pod to have a Run, by when it must have that Run's rules too.
func (w *warmTenant) isHanded(run string) {
	w.t.Helper()
	w.Eventually(func() string { return w.pod().OwnerReferences[0].Name }).Should(gomega.Equal(run))
	w.Expect(w.rules(run + "-runner")).To(gomega.ContainElements("runs [watch] ["+run+"]", gomega.HavePrefix("secrets [get] [app ")))
	// Whoever may bind the pod's own Role must gain nothing by it later.
	w.Expect(w.rules(w.host)).To(gomega.ConsistOf("pods [watch] [" + warmPod + "]"))
}

func (w *warmTenant) end(name string) {
	run := &v1alpha1.Run{}
	w.must(w.reading(name, run)())
	w.report(run, func(report *contract.Report) {
		succeeded(report)
		report.Host, report.Warm = w.host, true
	})
}

func (w *warmTenant) isLetGo(name string) {
	w.t.Helper()
	w.Eventually(func() (*v1alpha1.Run, error) { run := &v1alpha1.Run{}; return run, w.reading(name, run)() }).
		Should(gomega.And(gomega.HaveField("Finalizers", gomega.BeEmpty()), gomega.HaveField("OwnerReferences", gomega.HaveLen(1))))
	w.Expect(w.reading(name+"-runner", &rbacv1.Role{})()).To(notFound)
	w.Expect(w.reading(name+"-runner", &rbacv1.RoleBinding{})()).To(notFound)
}

func TestAWarmPodHasARunsRulesOnlyUntilItEndsEvenAcrossARestart(t *testing.T) {
	w := newWarmTenant(t)
	w.rotate("two")
	w.isHanded("app-2")

	w.stop()
	w.end("app-2")
	w.operate(w.options)
	w.isLetGo("app-2")
	w.Expect(w.reading("app-2-report", &corev1.ConfigMap{})()).To(notFound)
}

func TestCleaningUpAfterARunLeavesTheNextOnesRules(t *testing.T) {
	w := newWarmTenant(t)
	w.rotate("two")
	w.isHanded("app-2")
	w.rotate("three")
	w.end("app-2")
	w.isHanded("app-3")
	w.isLetGo("app-2")

	// As if the operator had died before it had cleaned up.
	w.stop()
	w.patch(&v1alpha1.Run{ObjectMeta: w.meta("app-2")}, fmt.Sprintf(`{"metadata":{"finalizers":[%q]}}`, v1alpha1.Finalizer))
	w.operate(w.options)
	w.isLetGo("app-2")
	w.isHanded("app-3")
}

func TestTheRulesOfARunThatThePodWasNeverHandedAreTakenBack(t *testing.T) {
	w := newWarmTenant(t)
	w.rotate("two")
	w.isHanded("app-2")

	// As if the operator had died between the two writes.
	w.stop()
	first := &v1alpha1.Run{}
	w.must(w.reading("app-1", first)())
	w.patch(w.pod(), fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":"Run","name":"app-1","uid":%q,"controller":true}]}}`, v1alpha1.GroupVersion, first.UID))
	w.patch(&v1alpha1.Run{ObjectMeta: w.meta("app-2")}, fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, v1alpha1.CancelAnnotation))
	w.operate(w.options)
	w.isLetGo("app-2")
}
