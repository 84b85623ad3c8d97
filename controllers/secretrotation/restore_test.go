//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// remake makes the SecretRotation again while the controller is away. Its Secrets keep their old owner, or have none as after a restore.
func (f *fixture) remake(restored bool) {
	f.stop()
	spec := f.rotation("db").Spec
	f.delete(f.rotation("db"))
	for _, name := range []string{names.RotationKey("db"), names.Staging("db")} {
		if restored {
			f.patch(f.secret(name), `{"metadata": {"ownerReferences": null}}`)
		}
	}
	f.createRotation("db", spec)
	f.start()
}

func TestARestoredRotationGoesOnWithTheValueThatItHadStaged(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.request("1")
	staged := f.awaitStaged()
	f.remake(true)

	f.await("db", "Delivering version 2")
	f.deliver("a")
	f.awaitVersion(2)
	f.Expect(f.live()).To(Equal(staged))
	f.Expect(f.status().History[0].Cause).To(Equal(v1alpha1.RotationRestored))
	f.Expect(f.events.all()).NotTo(ContainElement(HavePrefix("Warning")))
}

func TestARotationThatIsMadeAgainStartsAfreshWithNoWarning(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.request("1")
	f.awaitStaged()
	f.remake(false)

	f.awaitVersion(1)
	f.Expect([]string{f.live(), f.staged()}).To(Equal([]string{"old", ""}))
	f.Expect(f.events.all()).NotTo(ContainElement(HavePrefix("Warning")))
}

func TestAMistypedKeyIsNotGeneratedBesideTheOneInUse(t *testing.T) {
	f := started(t)
	f.createSecret("old")
	spec := generated()
	spec.SecretKeyRef = &v1alpha1.KeyReference{Name: "db", Key: "pasword"}
	f.createRotation("db", spec)
	f.await("db", "False KeyNotFound", `and has "password"`)
	f.Expect(f.secret("db").Data).NotTo(HaveKey("pasword"))

	f.patch(f.rotation("db"), `{"spec": {"workspaces": []}}`)
	f.awaitVersion(1)
	f.Expect(f.secret("db").Data).To(HaveKey("pasword"))
}

func TestAStagingSecretThatAQuotaRefusesIsNamed(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	// Until a controller has counted what a quota covers, it admits nothing.
	quota := &corev1.ResourceQuota{ObjectMeta: f.named("few")}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourceSecrets: {}}
	f.create(quota)
	quota.Status.Hard = quota.Spec.Hard
	f.must(server.Client.Status().Update(t.Context(), quota))
	f.Eventually(func() error {
		return server.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: f.named("trial")}, client.DryRunAll)
	}).ShouldNot(Succeed())
	f.request("1")
	f.await("db", "False WriteRefused", `Secret "silken-`, "few")
}
