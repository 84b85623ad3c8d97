//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

func TestAGeneratedValueIsDeliveredEverywhereThenPublishedThenConsumersRestart(t *testing.T) {
	s := newScene(t)
	old, other := canary(), canary()
	s.putSecret("db", map[string]string{"password": old, "other": other})
	rotation := s.passwordRotation("db", &v1alpha1.Generate{})
	rotation.Spec.PreviousKey, rotation.Spec.Restart = "previous", s.startConsumers("Deployment", "StatefulSet", "DaemonSet")
	s.create(rotation)
	s.inEffect("db", 1)
	for _, name := range []string{"east", "west"} {
		s.create(s.workspace(name, ephemeralStrings("password")+probeSink(name, "var.password", "1"), passwordVar()))
	}
	s.ready("east")
	s.ready("west")
	s.inEffect("db", 1)
	s.secretIs("db", map[string]string{"password": old, "other": other})
	s.holds("west", "value_wo", old)

	mend := s.probe.Fail(probe.Update, "west", "the west is down")
	s.requestRotation("db")
	halfway := func(w v1alpha1.WorkspaceDelivery, name string) bool {
		return w.Name == name && w.Delivered == (name == "east")
	}
	s.awaitRotation("db", "stuck halfway", func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Reason == string(v1alpha1.ReasonDeliveryFailed) && strings.Contains(ready.Message, "the west is down") &&
			slices.EqualFunc(status.Workspaces, []string{"east", "west"}, halfway) && status.Version == 1 && status.PendingVersion == 2
	})
	generated := watchFor(s.probe.Value("east", "value_wo"))
	retry := s.probe.Hold(probe.Update, "west")
	s.reached(retry)
	mend()
	s.secretIs("db", map[string]string{"password": old, "other": other})
	s.consumersAreAt(rotation, 1)
	retry.Release()

	s.until(func() string {
		var deployment appsv1.Deployment
		s.must(bed.kube.Get(t.Context(), s.key("api"), &deployment))
		if len(deployment.Spec.Template.Annotations) == 0 {
			return "the Deployment has not been restarted"
		}
		return ""
	})
	s.secretIs("db", map[string]string{"password": generated, "previous": old, "other": other})
	s.inEffect("db", 2)
	s.consumersAreAt(rotation, 2)
	if len(generated) != 32 {
		t.Errorf("the generated value has %d characters, want 32", len(generated))
	}
	for _, name := range []string{"east", "west"} {
		s.delivered(name, "var.password", 2)
		s.wasSent(name, 2, generated)
		s.wasWritten(name, 2)
	}
	s.gone(&corev1.Secret{ObjectMeta: s.meta(names.Staging("db"))})
}

func TestAMissingSecretIsGeneratedOnceAndASecondSecretRotationIsRefused(t *testing.T) {
	s := newScene(t)
	creating := s.probe.Hold(probe.Create, "db")
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.failing("app", v1alpha1.ReasonSecretNotFound)
	s.create(s.passwordRotation("db", &v1alpha1.Generate{Length: 40, Alphabet: "0123456789abcdef"}))
	s.reached(creating)
	s.secretIs("db", nil)
	creating.Release()
	s.inEffect("db", 1)
	generated := watchFor(s.secretData("db")["password"])
	if len(generated) != 40 || strings.Trim(generated, "0123456789abcdef") != "" {
		t.Errorf("generated %q, want 40 hexadecimal digits", generated)
	}

	s.create(s.passwordRotation("another", &v1alpha1.Generate{}))
	s.awaitRotation("another", "refused", func(_ v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Reason == string(v1alpha1.ReasonRotationConflict) && strings.Contains(ready.Message, `"db"`)
	})
	s.requestRotation("another")
	s.requestRun("app")
	s.inEffect("db", 1)
	s.secretIs("db", map[string]string{"password": generated})
	s.wasSent("db", 1, generated)
	s.wasWritten("db", 1)
}

func TestDeletingASecretRotationInMidDeliveryLeavesSecretAndSinkEqual(t *testing.T) {
	s := newScene(t)
	live := s.newPassword()
	rotation := s.passwordRotation("db", &v1alpha1.Generate{})
	s.create(rotation)
	s.inEffect("db", 1)
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.ready("app")

	applying := s.probe.Hold(probe.Update, "db")
	s.requestRotation("db")
	s.reached(applying)
	staged := watchFor(s.secretData(names.Staging("db"))["password"])
	s.must(bed.kube.Delete(t.Context(), rotation))
	s.gone(rotation)
	applying.Release()

	s.delivered("app", "var.password", 3)
	s.wasSent("db", 2, staged)
	s.wasSent("db", 3, live)
	s.secretIs("db", map[string]string{"password": live})
	s.gone(&corev1.Secret{ObjectMeta: s.meta(names.Staging("db"))})
}

func TestAValueThatSomethingElseWritesRestartsConsumersOnlyOnceDeliveredAndIsFlaggedWhenOld(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	rotation := s.passwordRotation("db", nil)
	rotation.Spec.Restart = s.startConsumers("Deployment")
	s.create(s.workspace("app", oneSink, passwordVar()), rotation)
	s.ready("app")
	s.inEffect("db", 1)

	applying := s.probe.Hold(probe.Update, "db")
	value := s.newPassword()
	s.reached(applying)
	s.awaitRotation("db", "delivering", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool { return status.PendingVersion == 2 })
	s.consumersAreAt(rotation, 1)
	applying.Release()
	s.inEffect("db", 2)
	s.wasSent("db", 2, value)
	s.consumersAreAt(rotation, 2)

	// A moment ahead, so that the controller has to wake by itself.
	maxAge := time.Since(s.inEffect("db", 2).LastRotationTime.Time) + 3*time.Second
	s.patchRotation("db", `{"spec":{"maxAge":%q}}`, maxAge)
	s.awaitRotation("db", "too old", func(_ v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionFalse && ready.Reason == string(v1alpha1.ReasonMaxAgeExceeded)
	})
	s.event("db", string(v1alpha1.ReasonMaxAgeExceeded))
}

func TestAValueIsRotatedWhenItsTimeComesWithNobodyAsking(t *testing.T) {
	s := newScene(t)
	old := s.newPassword()
	rotation := s.passwordRotation("db", &v1alpha1.Generate{})
	rotation.Spec.Schedule, rotation.Spec.TimeZone = "0 3 1 1 *", "Asia/Kolkata"
	s.create(rotation)
	if next := s.inEffect("db", 1).NextRotationTime.UTC().Format("Jan 2 15:04"); next != "Dec 31 21:30" {
		t.Errorf("the next rotation is on %s UTC, want 03:00 on New Year's Day in India", next)
	}
	s.secretIs("db", map[string]string{"password": old})

	s.patchRotation("db", `{"spec":{"schedule":null,"timeZone":null,"interval":"3s"}}`)
	s.awaitRotation("db", "rotated twice", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool { return status.Version >= 3 })
	if value := watchFor(s.secretData("db")["password"]); value == old || len(value) != 32 {
		t.Errorf("the Secret holds %q, want a generated value", value)
	}
}

// passwordRotation builds, and does not create, a SecretRotation of the key that passwordVar reads.
func (s *scene) passwordRotation(name string, generate *v1alpha1.Generate) *v1alpha1.SecretRotation {
	return &v1alpha1.SecretRotation{ObjectMeta: s.meta(name), Spec: v1alpha1.SecretRotationSpec{SecretKeyRef: passwordVar().SecretKeyRef, Generate: generate}}
}

func (s *scene) patchRotation(name, format string, args ...any) {
	s.Helper()
	s.must(bed.kube.Patch(s.Context(), &v1alpha1.SecretRotation{ObjectMeta: s.meta(name)}, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (s *scene) requestRotation(name string) {
	s.Helper()
	s.patchRotation(name, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RequestAnnotation, rand.Text())
}

func (s *scene) awaitRotation(name, what string, test func(v1alpha1.SecretRotationStatus, metav1.Condition) bool) (status v1alpha1.SecretRotationStatus) {
	s.Helper()
	s.until(func() string {
		var rotation v1alpha1.SecretRotation
		s.must(bed.kube.Get(s.Context(), s.key(name), &rotation))
		status = rotation.Status
		ready := *cmp.Or(meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition), &metav1.Condition{})
		if status.ObservedGeneration == rotation.Generation && test(status, ready) {
			return ""
		}
		return fmt.Sprintf("SecretRotation %s is not %s: %+v", name, what, status)
	})
	return status
}

func (s *scene) inEffect(name string, version int64) v1alpha1.SecretRotationStatus {
	s.Helper()
	return s.awaitRotation(name, fmt.Sprintf("ready at version %d", version), func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && status.Version == version
	})
}

func (s *scene) secretIs(name string, want map[string]string) {
	s.Helper()
	if got := s.secretData(name); !maps.Equal(got, want) {
		s.Errorf("Secret %s has %v, want %v", name, got, want)
	}
}

// startConsumers makes a workload named "api" of each kind, with one pod that sleeps.
func (s *scene) startConsumers(kinds ...v1alpha1.WorkloadKind) (workloads []v1alpha1.Workload) {
	s.Helper()
	for _, kind := range kinds {
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"consumer": string(kind)}}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{Name: "pause", Image: "localhost/pause:1", SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), AllowPrivilegeEscalation: new(false),
				Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}},
		}}
		s.create(map[v1alpha1.WorkloadKind]client.Object{
			"Deployment":  &appsv1.Deployment{ObjectMeta: s.meta("api"), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
			"StatefulSet": &appsv1.StatefulSet{ObjectMeta: s.meta("api"), Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}},
			"DaemonSet":   &appsv1.DaemonSet{ObjectMeta: s.meta("api"), Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
		}[kind])
		workloads = append(workloads, v1alpha1.Workload{Kind: kind, LocalReference: v1alpha1.LocalReference{Name: "api"}})
	}
	return workloads
}

// restartMark is the annotation by which a SecretRotation has restarted a consumer, or "".
func (s *scene) restartMark(rotation *v1alpha1.SecretRotation, kind v1alpha1.WorkloadKind) string {
	s.Helper()
	annotation := strings.ReplaceAll(v1alpha1.RestartAnnotationPrefix+rotation.Name, ".", `\.`)
	return s.kubectl("", "get", string(kind), "api", "--output=jsonpath={.spec.template.metadata.annotations."+annotation+"}")
}

// consumersAreAt checks which version each consumer was last restarted for, and waits for such a pod to run.
// Version 1 is adopted, so it restarts nothing.
func (s *scene) consumersAreAt(rotation *v1alpha1.SecretRotation, version int) {
	s.Helper()
	want := ""
	if version > 1 {
		want = fmt.Sprintf("%s/%d", rotation.UID, version)
	}
	for _, workload := range rotation.Spec.Restart {
		if got := s.restartMark(rotation, workload.Kind); got != want {
			s.Fatalf("the %s was restarted for %q, want %q", workload.Kind, got, want)
		}
		s.until(func() string {
			var pods corev1.PodList
			s.must(bed.kube.List(s.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels{"consumer": string(workload.Kind)}))
			for _, pod := range pods.Items {
				if pod.Status.Phase == corev1.PodRunning && pod.Annotations[v1alpha1.RestartAnnotationPrefix+rotation.Name] == want {
					return ""
				}
			}
			return fmt.Sprintf("no pod of the %s runs for version %d", workload.Kind, version)
		})
	}
}
