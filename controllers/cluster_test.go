//go:build integration

package controllers_test

import (
	"testing"

	"github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
)

func suspended(spec *v1alpha1.WorkspaceSpec) { spec.Suspend = true }

func (f *fixture) message() string {
	_, message, _ := condition.Explanation(f.workspace().Status.Conditions)
	return message
}

// ownUsersOnly refuses what OpenShift's restricted constraints do.
const ownUsersOnly = `
matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
validations: [{expression: "!has(object.spec.securityContext.runAsUser) && !has(object.spec.securityContext.fsGroup)", reason: Forbidden}]`

func TestWhereTheClusterAssignsUsersThePodNamesNone(t *testing.T) {
	f := newFixture(t, suspended)
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}
	f.must(yaml.UnmarshalStrict([]byte(ownUsersOnly), &policy.Spec))
	f.must(server.Client.Create(t.Context(), policy))
	f.must(server.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		MatchResources: &admissionv1.MatchResources{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: f.namespace}}},
	}}))
	f.Eventually(func() error {
		return server.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: f.meta("trial"), Spec: corev1.PodSpec{
			SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(1))}, Containers: []corev1.Container{{Name: "a", Image: "a"}},
		}}, client.DryRunAll)
	}).ShouldNot(gomega.Succeed())

	f.patch(f.workspace(), `{"spec":{"suspend":false}}`)
	pod := &corev1.Pod{}
	f.Eventually(f.reading("app-1-runner", pod)).Should(gomega.Succeed())
	f.Expect(pod.Spec.SecurityContext.RunAsNonRoot).To(gomega.HaveValue(gomega.BeTrue()))
}

func TestALimitRangeThatRefusesThePodIsNamed(t *testing.T) {
	f := newFixture(t, suspended)
	f.must(server.Client.Create(t.Context(), &corev1.LimitRange{ObjectMeta: f.meta("small"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
		{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}},
	}}}))
	f.patch(f.workspace(), `{"spec":{"suspend":false,"runner":{"resources":{"requests":{"memory":"128Mi"}}}}}`)
	f.Eventually(f.message).Should(gomega.ContainSubstring(`LimitRange "small"`))
}

func TestAPodWithASidecarGoesOnceItsRunnerHasDied(t *testing.T) {
	f := newFixture(t, plain)
	first, pod := f.run(1), &corev1.Pod{}
	f.begin(first)
	f.must(f.reading("app-1-runner", pod)())
	// It is made again as a webhook would have left it.
	f.stop()
	f.must(server.Client.Delete(t.Context(), pod))
	pod.ResourceVersion, pod.Spec.Containers = "", append(pod.Spec.Containers, corev1.Container{Name: "mesh", Image: "mesh"})
	f.must(server.Client.Create(t.Context(), pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
		{Name: "mesh", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		{Name: "runner", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}},
	}}
	f.must(server.Client.Status().Update(t.Context(), pod))
	f.startManager()
	f.expectReason(v1alpha1.ReasonRunnerLost)
	f.Eventually(f.reading(pod.Name, pod)).Should(notFound)
}

func TestARunPastItsTimeoutSaysSoAndACancelledOneSaysThat(t *testing.T) {
	f := newFixture(t, func(spec *v1alpha1.WorkspaceSpec) { spec.Timeout = &metav1.Duration{Duration: 1e9} })
	first := f.run(1)
	f.begin(first)
	f.expectReason(v1alpha1.ReasonTimedOut)
	f.Expect(f.phase(first)()).To(gomega.Equal(v1alpha1.RunRunning))

	// The finalizer stands in for the grace period.
	f.patch(&corev1.Pod{ObjectMeta: f.meta("app-1-runner")}, `{"metadata":{"finalizers":["example.com/grace"]}}`)
	f.patch(first, `{"metadata":{"annotations":{"silken.dev/cancel":"now"}}}`)
	f.report(first, func(report *contract.Report) {
		report.Phase, report.Reason = v1alpha1.RunFailed, v1alpha1.ReasonInterrupted
	})
	f.Eventually(f.phase(first)).Should(gomega.Equal(v1alpha1.RunFailed))
	f.Expect(first.Status.Conditions).To(gomega.HaveEach(gomega.HaveField("Reason", "Cancelled")))
}

// No garbage collector runs here, so all that the first Workspace owned is still there.
func TestAWorkspaceThatIsMadeAgainTakesItsPredecessorsPlaceWithNoWarning(t *testing.T) {
	f := newFixture(t, plain)
	for number := range int64(3) {
		f.settle(number + 1)
		f.patch(&corev1.Secret{ObjectMeta: f.meta("db")}, `{"stringData":{"password":"`+string(rune('a'+number))+`"}}`)
	}
	f.settle(4)
	first := f.workspace()
	f.must(server.Client.Delete(t.Context(), first))
	f.Eventually(f.reading("app", &v1alpha1.Workspace{})).Should(notFound)

	again := &v1alpha1.Workspace{ObjectMeta: f.meta("app"), Spec: first.Spec}
	f.must(server.Client.Create(t.Context(), again))
	run := &v1alpha1.Run{}
	f.Eventually(func() bool {
		return f.reading("app-1", run)() == nil && run.Spec.Workspace.UID == again.UID && run.Status.Pod != ""
	}).Should(gomega.BeTrue())
	f.settle(1)
	f.expectReason(v1alpha1.ReasonSucceeded)
	var events eventsv1.EventList
	f.must(server.Client.List(t.Context(), &events, client.InNamespace(f.namespace)))
	f.Expect(events.Items).To(gomega.HaveEach(gomega.HaveField("Type", corev1.EventTypeNormal)))
}
