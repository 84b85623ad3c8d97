//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestOfTwoSecretRotationsThatClaimASlotsKeyTheLaterWritesNothingUntilTheFirstIsGone(t *testing.T) {
	alsoSlots, liveKey := takingTurns(), generated()
	alsoSlots.SecretKeyRef, alsoSlots.Slots[0].SecretKeyRef.Key = &v1alpha1.KeyReference{Name: "other", Key: "password"}, "c"
	liveKey.SecretKeyRef = alsoSlots.Slots[1].SecretKeyRef
	for name, spec := range map[string]v1alpha1.SecretRotationSpec{"as a slot": alsoSlots, "as its live key": liveKey} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			f.adopt(takingTurns())
			before := f.secret("db-slots").Data
			f.Expect(before).To(HaveLen(2))

			f.createRotation("later", spec)
			f.await("later", "False RotationConflict", `"db"`)
			f.expectRest()
			f.awaitVersion(1)
			f.Expect(f.secret("db-slots").Data).To(Equal(before))
			f.Expect(f.secret("other").Data).To(BeEmpty())

			f.delete(f.rotation("db"))
			f.Eventually(f.rotation).WithArguments("later").Should(HaveField("Status.Version", int64(1)))
		})
	}
}
