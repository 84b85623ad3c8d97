//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestARotationIsHeldUntilEverySinkCanBeReached(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a", "b")
	f.patch(f.workspace("a"), `{"spec": {"suspend": true}}`)
	f.listSource("b", "var.password", "a.b has no companion")
	f.request("1")
	f.await("db", "False RotationHeld", `"a" is suspended`, "a.b has no companion")
	f.expectRest()
	f.Expect(f.staged()).To(BeEmpty())

	f.patch(f.workspace("a"), `{"spec": {"suspend": false}}`)
	f.listSource("b", "var.other", "c.d has no companion")
	f.deliver("b")
	f.awaitStaged()
}

func TestAnImmutableSecretIsRefusedBeforeStaging(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.patch(f.secret("db"), `{"immutable": true}`)
	f.request("1")

	f.await("db", "False PublishFailed", `Secret "db" is immutable`)
	f.expectRest()
	f.Expect(f.staged()).To(BeEmpty())
}

func TestAValueThatTheSecretWouldNotTakeIsNeverStaged(t *testing.T) {
	f := started(t)
	f.createWorkspace("a")
	// The type allows only JSON under this key.
	f.create(&corev1.Secret{ObjectMeta: f.named("registry"), Type: corev1.SecretTypeDockerConfigJson, StringData: map[string]string{corev1.DockerConfigJsonKey: "{}"}})
	spec := generated()
	spec.SecretKeyRef = &v1alpha1.KeyReference{Name: "registry", Key: corev1.DockerConfigJsonKey}
	spec.Generate.Alphabet = "XZ"
	f.createRotation("db", spec)
	f.awaitVersion(1)
	f.request("1")

	f.await("db", "False PublishFailed", `Secret "registry"`)
	f.Expect(f.secret(names.Staging("db")).UID).To(BeEmpty())
	f.Expect(readyCondition(f.rotation("db")).Message).NotTo(MatchRegexp(`[XZ]{2}`))
}

func TestASecretWithOneOfSilkensNamesIsNotTakenOver(t *testing.T) {
	t.Parallel()
	for _, name := range []string{names.Staging("db"), names.RotationKey("db")} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			theirs := &corev1.Secret{ObjectMeta: f.named(name), StringData: map[string]string{"password": "theirs", "key": "theirs"}}
			f.create(theirs)
			f.createRotation("db", generated())

			f.await("db", "False NameTaken", name)
			f.Expect(f.secret(name).ResourceVersion).To(Equal(theirs.ResourceVersion))
			f.Expect(f.live()).To(BeEmpty())

			f.delete(theirs)
			f.awaitVersion(1)
		})
	}
}

func TestTheLaterOfTwoRotationsWaitsAndThenTakesOver(t *testing.T) {
	f := started(t)
	f.createSecret("old")
	f.createRotation("z-first", generated())
	f.await("z-first", "True Succeeded")
	f.createRotation("db", generated())
	f.await("db", "False RotationConflict", `"z-first"`)
	f.request("1")
	f.expectRest()
	f.Expect(f.status().Conditions).To(ContainElement(HaveField("Type", v1alpha1.StalledCondition)))
	f.Expect(f.secret(names.RotationKey("db")).UID).To(BeEmpty())
	f.Expect(f.live()).To(Equal("old"))
	f.await("z-first", "True Succeeded")

	f.delete(f.rotation("z-first"))
	f.awaitVersion(2)
	f.Expect(f.live()).NotTo(Equal("old"))
}
