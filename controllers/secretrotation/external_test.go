//go:build integration

package secretrotation

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestAValueWrittenBySomeoneElseRestartsConsumersOnlyAfterDelivery(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]v1alpha1.SecretRotationSpec{"without generate": watched(api), "with generate": generated(api)} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			f.createWorkload(api)
			f.adopt(spec, "a")
			for i, value := range []string{"new", "old"} {
				f.setKey("password", value)
				f.await("db", fmt.Sprintf("Unknown Delivering: Delivering version %d", i+2))
				f.Expect(f.restarts(api)).To(Equal(i))

				f.Expect(f.deliver("a")).To(Equal(value))
				f.awaitVersion(i + 2)
				f.Expect(f.restarts(api)).To(Equal(i + 1))
				f.Expect(f.live()).To(Equal(value))
			}
		})
	}
}

func TestALabelOrAnotherKeyIsNoRotation(t *testing.T) {
	f := started(t)
	f.adopt(watched(), "a")
	before := f.rotation("db").ResourceVersion
	f.patch(f.secret("db"), `{"metadata": {"labels": {"l": "1"}}}`)
	f.setKey("user", "root")

	f.Expect(f.expectRest()).To(BeZero())
	f.Expect(f.rotation("db").ResourceVersion).To(Equal(before))
}

func TestAChangeIsNoticedThoughTheFingerprintKeyWasLost(t *testing.T) {
	f := started(t)
	f.createWorkload(api)
	f.adopt(watched(api))
	adopted := f.status().Fingerprint
	f.stop()
	f.delete(f.secret(names.RotationKey("db")))
	f.setKey("password", "new")
	f.start()
	f.awaitVersion(2)
	f.Expect(f.restarts(api)).To(Equal(1))

	f.setKey("password", "old")
	f.awaitVersion(3)
	f.Expect(f.status().Fingerprint).NotTo(Equal(adopted), "a fingerprint must depend on the key")
}

func TestWithoutGenerateAMissingValueIsNamedAndAdoptedWhenItComes(t *testing.T) {
	f := started(t)
	f.createRotation("db", watched())
	f.await("db", "False SecretNotFound", `"db"`)
	f.create(&corev1.Secret{ObjectMeta: f.named("db")})
	f.await("db", "False KeyNotFound", `"password"`)
	f.setKey("password", "old")
	f.awaitVersion(1)
}

func TestWithoutGenerateARequestIsAnsweredWithAWarning(t *testing.T) {
	f := started(t)
	f.adopt(watched())
	f.request("1")

	f.Eventually(f.events.all).Should(ContainElement(HavePrefix("Warning RequestIgnored: There is nothing to generate")))
	f.expectRest()
	f.Expect(f.status()).To(And(HaveField("LastHandledRequest", "1"), HaveField("Version", int64(1))))
}
