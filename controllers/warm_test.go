//go:build integration

package controllers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

const warmPod, warmReport = "app-1-runner", "app-1-report"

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
	w.isIdle()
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

var idleRules = []string{"pods [watch] [" + warmPod + "]", "runs/status [patch] [NoSuchRun]"}

// isHanded waits for the pod to have a Run, by when it must have that Run's rules too.
func (w *warmTenant) isHanded(run string) {
	w.t.Helper()
	w.Eventually(func() string { return w.pod().OwnerReferences[0].Name }).Should(gomega.Equal(run))
	w.Expect(w.rules(warmPod)).To(gomega.ContainElements("runs [watch] ["+run+"]", gomega.HavePrefix("secrets [get] [app ")))
	report := &corev1.ConfigMap{}
	w.must(w.reading(warmReport, report)())
	w.Expect(report).To(gomega.And(gomega.HaveField("Data", gomega.BeEmpty()), gomega.HaveField("OwnerReferences", gomega.ConsistOf(gomega.HaveField("Name", run)))))
}

func (w *warmTenant) end(name string) {
	run := &v1alpha1.Run{}
	w.must(w.reading(name, run)())
	run.Status.Pod = warmPod
	w.report(run, func(report *contract.Report) {
		succeeded(report)
		report.Host, report.Warm = w.host, true
	})
}

func (w *warmTenant) isLetGo(name string) {
	w.t.Helper()
	w.Eventually(func() (*v1alpha1.Run, error) { run := &v1alpha1.Run{}; return run, w.reading(name, run)() }).
		Should(gomega.And(gomega.HaveField("Finalizers", gomega.BeEmpty()), gomega.HaveField("OwnerReferences", gomega.HaveLen(1))))
	var roles rbacv1.RoleList
	w.must(server.Client.List(w.t.Context(), &roles, client.InNamespace(w.namespace)))
	for _, role := range roles.Items {
		w.Expect(w.rules(role.Name)).NotTo(gomega.ContainElement("runs [watch] [" + name + "]"))
	}
}

// isIdle checks that the pod's Role allows no more than it must, and goes with the pod.
func (w *warmTenant) isIdle() {
	w.t.Helper()
	role := &rbacv1.Role{}
	w.must(w.reading(warmPod, role)())
	w.Expect(w.rules(warmPod)).To(gomega.Equal(idleRules))
	w.Expect(metav1.IsControlledBy(role, w.pod())).To(gomega.BeTrue())
}

func TestAWarmPodHasARunsRulesOnlyUntilItEndsEvenAcrossARestart(t *testing.T) {
	w := newWarmTenant(t)
	w.rotate("two")
	w.isHanded("app-2")

	w.stop()
	w.end("app-2")
	w.operate(w.options)
	w.isLetGo("app-2")
	w.isIdle()

	w.must(server.Client.Delete(t.Context(), w.pod()))
	w.Eventually(w.reading(warmReport, &corev1.ConfigMap{})).Should(notFound)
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

func TestAPodWhoseRoleWasReplacedGetsNoRunAndThatRoleNoRules(t *testing.T) {
	w := newWarmTenant(t)
	w.must(server.Client.Delete(t.Context(), &rbacv1.Role{ObjectMeta: w.meta(warmPod)}))
	w.must(server.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: w.meta(warmPod)}))
	w.rotate("two")
	w.Expect(w.admitted("app-2").Status.Pod).To(gomega.Equal("app-2-runner"))
	w.Expect(w.rules(warmPod)).To(gomega.BeEmpty())
	w.Expect(w.reading(warmPod, &corev1.Pod{})()).To(notFound)
	w.finish("app-2")
	w.isLetGo("app-2")
}

func TestAPodWhoseReportCannotBeEmptiedGetsNoRun(t *testing.T) {
	w := newWarmTenant(t)
	w.patch(&corev1.ConfigMap{ObjectMeta: w.meta(warmReport)}, `{"immutable":true}`)
	w.rotate("two")
	w.Expect(w.admitted("app-2").Status.Pod).To(gomega.Equal("app-2-runner"))
	w.Eventually(w.reading(warmReport, &corev1.ConfigMap{})).Should(notFound)
}

func TestALastReportThatIsRepeatedLateIsNotTakenForTheNextRuns(t *testing.T) {
	w := newWarmTenant(t)
	w.rotate("two")
	w.isHanded("app-2")
	w.stop()
	w.end("app-1")
	w.patch(w.pod(), `{"metadata":{"annotations":{"silken.dev/assigned-at":"2026-01-01T00:00:00Z"}}}`)
	w.operate(w.options)
	// The claim is overdue, so a pass that finds no report gives the Run a new pod.
	w.Expect(w.admitted("app-2").Status).To(gomega.And(gomega.HaveField("Pod", "app-2-runner"), gomega.HaveField("Phase", v1alpha1.RunPending)))
}

func TestAPodThatAnotherRunHasBegunToTakeGetsNoRun(t *testing.T) {
	w := newWarmTenant(t)
	w.stop()
	w.patch(&corev1.ConfigMap{ObjectMeta: w.meta(warmReport)},
		fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":%q,"kind":"Run","name":"app-9","uid":"other","controller":true}]}}`, v1alpha1.GroupVersion))
	w.rotate("two")
	w.operate(w.options)
	w.Expect(w.admitted("app-2").Status.Pod).To(gomega.Equal("app-2-runner"))
	w.Expect(w.rules(warmPod)).To(gomega.Equal(idleRules))
}

func TestAnIdlePodWhoseRunHasGoneIsRemovedWithItsReport(t *testing.T) {
	w := newWarmTenant(t)
	w.isLetGo("app-1")
	w.must(w.reading(warmReport, &corev1.ConfigMap{})())
	// This API server collects no garbage, as none is collected while an archived Run exists.
	w.must(server.Client.Delete(t.Context(), &v1alpha1.Run{ObjectMeta: w.meta("app-1")}))
	w.Eventually(w.reading(warmPod, &corev1.Pod{})).Should(notFound)
	w.Expect(w.reading(warmReport, &corev1.ConfigMap{})()).To(notFound)
}

func TestWhoeverMayWatchPodsAndBindRolesCannotBindAnIdlePodsRole(t *testing.T) {
	w := newWarmTenant(t)
	binding := func(name, role string) *rbacv1.RoleBinding {
		return &rbacv1.RoleBinding{ObjectMeta: w.meta(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "binder"}}}
	}
	w.must(server.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: w.meta("binder"), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"watch"}},
		{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"rolebindings"}, Verbs: []string{"create"}},
	}}))
	w.must(server.Client.Create(t.Context(), binding("binder", "binder")))
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = "binder"
	binder, err := client.New(config, client.Options{})
	w.must(err)
	w.Eventually(func() error { return binder.Create(t.Context(), binding("allowed", "binder")) }).Should(gomega.Succeed())
	w.Expect(binder.Create(t.Context(), binding("refused", warmPod))).To(gomega.MatchError(apierrors.IsForbidden, "Forbidden"))
}
