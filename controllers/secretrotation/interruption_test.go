//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/internal/core/names"
)

// halfway leaves a generated value with Workspace "a" and not with "b".
func halfway(t *testing.T) (f *fixture, value string) {
	f = started(t)
	f.adopt(generated(), "a", "b")
	f.request("1")
	f.awaitStaged()
	return f, f.deliver("a")
}

func TestDeletingARotationHalfwayReturnsTheSinksToTheLiveValue(t *testing.T) {
	f, value := halfway(t)
	// With no finalizer to wait for, the garbage collector does the same by this reference.
	f.Expect(metav1.IsControlledBy(f.secret(names.Staging("db")), f.rotation("db"))).To(BeTrue())
	f.must(server.Client.Delete(t.Context(), f.rotation("db"), client.PropagationPolicy(metav1.DeletePropagationForeground)))

	f.Eventually(f.staged).Should(BeEmpty())
	f.expectRest()
	f.Expect([]string{f.deliver("a"), f.live()}).To(HaveEach("old"))
	kept := f.secret(names.Kept("db"))
	f.Expect(string(kept.Data["password"])).To(Equal(value))
	f.Expect(kept.OwnerReferences).To(BeEmpty())
}

func TestRemovingGenerateHalfwayAbandonsTheValue(t *testing.T) {
	f, value := halfway(t)
	f.patch(f.rotation("db"), `{"spec": {"generate": null, "previousKey": "previous"}}`)

	f.Eventually(f.staged).Should(BeEmpty())
	f.fail("a", "cannot log in")
	f.Eventually(f.events.all).Should(ContainElement(And(HavePrefix("Warning SinkAhead"), ContainSubstring(names.Kept("db")))))
	f.Expect(string(f.secret(names.Kept("db")).Data["password"])).To(Equal(value))

	f.Expect([]string{f.deliver("a"), f.live()}).To(HaveEach("old"))
	f.awaitVersion(1)
	f.Expect(f.secret(names.Kept("db")).Data).To(BeEmpty())
	f.Expect(f.status().Conditions).To(HaveLen(1))
}

func TestASecretMadeImmutableHalfwayReturnsTheSinksToItsValue(t *testing.T) {
	f, _ := halfway(t)
	f.patch(f.secret("db"), `{"immutable": true}`)

	f.await("db", "False PublishFailed", "immutable")
	f.Expect([]string{f.deliver("a"), f.live()}).To(HaveEach("old"))
}

func TestAStagedValueThatIsDeletedIsReplacedUnderTheSameVersion(t *testing.T) {
	f, lost := halfway(t)
	f.delete(f.secret(names.Staging("db")))

	value := f.awaitStaged()
	f.Expect(value).NotTo(Equal(lost))
	f.Expect(f.secret(names.Kept("db")).Data).To(ConsistOf([]byte(value), []byte(lost)))
	f.Expect([]string{f.deliver("b"), f.live(), f.deliver("a")}).To(Equal([]string{value, "old", value}))
	f.awaitVersion(2)
	f.Expect(f.live()).To(Equal(value))
}

func TestSuspendLetsARotationFinishAndStartsNoOther(t *testing.T) {
	f, value := halfway(t)
	f.patch(f.rotation("db"), `{"spec": {"suspend": true}}`)
	f.request("2")
	f.deliver("b")

	f.Eventually(f.staged).Should(BeEmpty())
	f.await("db", "False Suspended")
	f.expectRest()
	f.Expect(f.live()).To(Equal(value))
	f.Expect(f.status().LastHandledRequest).To(Equal("1"))

	f.patch(f.rotation("db"), `{"spec": {"suspend": false}}`)
	f.Expect(f.awaitStaged()).NotTo(Equal(value))
}
