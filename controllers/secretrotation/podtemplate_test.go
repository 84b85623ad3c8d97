//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestAPodTemplateThatIsMissingOrChecksNothingHoldsARotationBeforeAnyValueIsStaged(t *testing.T) {
	f := started(t)
	pods := func() []corev1.Pod {
		var list corev1.PodList
		f.must(server.Client.List(t.Context(), &list, client.InNamespace(f.namespace)))
		return list.Items
	}
	untouched := func() {
		f.Expect([]string{f.live(), f.staged()}).To(Equal([]string{"old", ""}))
		f.Expect(pods()).To(BeEmpty())
	}
	f.adopt(generated())
	f.patch(f.rotation("db"), `{"metadata": {"annotations": {%q: "1"}}, "spec": {"verify": {"podTemplateRef": {"name": "login"}}}}`, v1alpha1.RequestAnnotation)
	f.await("db", "False VerifyFailed", `PodTemplate "login" does not exist`)
	untouched()

	// Nothing watches a PodTemplate, so this takes the controller's own recheck.
	login := &corev1.PodTemplate{ObjectMeta: f.named("login"), Template: corev1.PodTemplateSpec{Spec: f.podSpec(readsNothing)}}
	f.create(login)
	f.await("db", "False VerifyFailed", `PodTemplate "login" does not read Secret "db"`)
	untouched()

	f.patch(login, `{"template": {"spec": {%s}}}`, readsByEnv)
	f.request("2")
	staged := f.awaitStaged()
	f.Eventually(pods).Should(ConsistOf(WithTransform(func(pod corev1.Pod) string {
		return string(f.secret(pod.Spec.Containers[0].EnvFrom[0].SecretRef.Name).Data["password"])
	}, Equal(staged))))
	f.Expect(f.live()).To(Equal("old"))
	f.finishPod(pods()[0].Name)
	f.awaitVersion(2)
	f.Expect(f.status().History[0].Verified).To(BeTrue())
	f.Eventually(pods).Should(BeEmpty())
}
