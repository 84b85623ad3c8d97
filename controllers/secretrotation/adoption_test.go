//go:build integration

package secretrotation

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestAnExistingValueIsAdoptedEvenWithARequestAtCreation(t *testing.T) {
	f := started(t)
	f.createSecret("old")
	f.createWorkload(api)
	before := f.secret("db").ResourceVersion
	rotation := &v1alpha1.SecretRotation{ObjectMeta: f.named("db"), Spec: generated(api)}
	rotation.Annotations = map[string]string{v1alpha1.RequestAnnotation: "from-git"}
	f.create(rotation)

	f.awaitVersion(1)
	f.expectRest()
	f.Expect(f.status().LastHandledRequest).To(Equal("from-git"))
	f.Expect(f.secret("db").ResourceVersion).To(Equal(before))
	f.Expect(f.restarts(api)).To(BeZero())
	f.Eventually(f.events.all).Should(HaveExactElements(HavePrefix("Normal Adopted")))
}

func TestAMissingSecretIsGeneratedOnceDeliveredAndHasNoOwner(t *testing.T) {
	f := started(t)
	f.createWorkspace("a")
	f.listSource("a", "var.password", "a.b has no companion")
	spec := generated()
	spec.Generate, spec.PreviousKey = &v1alpha1.Generate{Length: 12, Alphabet: "xyz"}, "previous"
	f.createRotation("db", spec)

	f.Expect(f.awaitStaged()).To(MatchRegexp(`^[xyz]{12}$`))
	f.Expect(f.secret("db").UID).To(BeEmpty())
	sink := f.deliver("a")
	f.awaitVersion(1)
	made := f.secret("db")
	f.Expect(made.Data).To(Equal(map[string][]byte{"password": []byte(sink)}))
	f.Expect(made.OwnerReferences).To(BeEmpty())
	f.Expect(made.Labels).To(BeEmpty())
}

func TestASecretAppliedJustAfterItsRotationIsAdopted(t *testing.T) {
	f := started(t)
	f.createWorkspace("a")
	f.createRotation("db", generated())
	f.awaitStaged()
	f.createSecret("theirs")

	f.Eventually(f.staged).Should(BeEmpty())
	f.Expect(f.deliver("a")).To(Equal("theirs"))
	f.awaitVersion(1)
	f.Expect(f.live()).To(Equal("theirs"))
}

func TestTwoKeysOfAMissingSecretReachAWorkspaceThatReadsItWhole(t *testing.T) {
	f := started(t)
	f.createWorkspace("a", v1alpha1.EphemeralVar{Name: "all", SecretRef: &v1alpha1.LocalReference{Name: "db"}})
	other := generated()
	other.SecretKeyRef = &v1alpha1.KeyReference{Name: "db", Key: "token"}
	f.createRotation("db", generated())
	f.createRotation("token", other)
	first := f.awaitStaged()
	f.Eventually(func() []byte { return f.secret(names.Staging("token")).Data["token"] }).ShouldNot(BeEmpty())

	f.deliver("a")
	f.awaitVersion(1)
	f.await("token", "True Succeeded")
	f.Expect(f.secret("db").Data).To(And(HaveLen(2), HaveKeyWithValue("password", []byte(first))))
}

func TestTheLongestNameWorks(t *testing.T) {
	f := started(t)
	f.createWorkload(api)
	name := strings.Repeat("n", 253)
	f.createRotation(name, generated(api))

	f.await(name, "True Succeeded")
	f.Expect(f.live()).To(MatchRegexp(`^[A-Za-z0-9]{32}$`))
	f.Expect(f.restarts(api)).To(Equal(1))
}
