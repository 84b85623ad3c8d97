//go:build integration

package secretrotation

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// copying starts a controller that sees every namespace, with a shard that keeps it from other tests' SecretRotations.
// Its SecretRotation adopts the value "old", and has Secret "db" of the namespace shop in copyTo.
func copying(t *testing.T, restart ...v1alpha1.Workload) (f, shop *fixture) {
	f, shop = newFixture(t), newFixture(t)
	shard := labels.Set{"shard": f.namespace}
	server.Manage(t, metav1.NamespaceAll, func(ctx context.Context, mgr manager.Manager) error {
		f.reconciler = &Reconciler{Client: mgr.GetClient(), Reader: mgr.GetAPIReader(), Events: &f.events, Clock: f.clock, Shard: shard.AsSelector()}
		return f.reconciler.SetupWithManager(ctx, mgr)
	})
	f.createSecret("old")
	rotation := &v1alpha1.SecretRotation{ObjectMeta: f.named("db"), Spec: withURL(generated())}
	rotation.Labels = shard
	rotation.Spec.CopyTo = []v1alpha1.Copy{{Namespace: shop.namespace, LocalReference: v1alpha1.LocalReference{Name: "db"}, Restart: restart}}
	f.create(rotation)
	return f, shop
}

// acceptFrom makes Secret "db" a copy's target, with a key of its own.
func (f *fixture) acceptFrom(source *fixture) {
	target := &corev1.Secret{ObjectMeta: f.named("db"), StringData: map[string]string{"theirs": "kept"}}
	target.Annotations = map[string]string{v1alpha1.AcceptFromAnnotation: source.namespace + "/db"}
	f.create(target)
}

func TestACopyGetsOnlyTheKeysThatSilkenWritesAndIsRepaired(t *testing.T) {
	t.Parallel()
	f, shop := copying(t)
	shop.acceptFrom(f)
	copyOfLive := func() map[string][]byte {
		return map[string][]byte{"password": []byte(f.live()), "url": []byte("admin:" + f.live() + "@db"), "theirs": []byte("kept")}
	}
	f.awaitVersion(1)
	f.Expect(shop.secret("db").Data).To(Equal(copyOfLive()))
	f.request("1")
	f.awaitVersion(2)
	f.Expect(shop.secret("db").Data).To(Equal(copyOfLive()))

	shop.patch(shop.secret("db"), `{"data": {"url": null}, "stringData": {"password": "edited"}}`)
	f.Eventually(shop.secret).WithArguments("db").Should(HaveField("Data", copyOfLive()))
	f.awaitVersion(2)
	f.Expect(f.live()).NotTo(BeElementOf("old", "edited"))
}

func TestATargetThatIsMissingOrHasNotAgreedGetsOneMessageAndHoldsARotation(t *testing.T) {
	t.Parallel()
	f, shop := copying(t)
	f.await("db", "False CopyRefused", shop.namespace+"/db", v1alpha1.AcceptFromAnnotation+": "+f.namespace+"/db")
	f.request("1")
	f.await("db", "False RotationHeld", shop.namespace+"/db")

	// At rest, the status has not changed by a word.
	shop.create(&corev1.Secret{ObjectMeta: shop.named("db")})
	whileMissing := f.status()
	for _, from := range []string{"", f.namespace + "/other", shop.namespace + "/db", f.namespace + "/*"} {
		if from != "" {
			shop.patch(shop.secret("db"), `{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.AcceptFromAnnotation, from)
		}
		f.expectRest()
		f.Expect(f.status()).To(Equal(whileMissing))
		f.Expect([]string{f.live(), f.staged(), shop.live()}).To(Equal([]string{"old", "", ""}))
	}

	shop.patch(shop.secret("db"), `{"metadata": {"annotations": {%q: "%s/db"}}}`, v1alpha1.AcceptFromAnnotation, f.namespace)
	f.awaitVersion(2)
	f.Expect(shop.live()).To(Equal(f.live()))
}

func TestACopyRestartsOnlyWorkloadsThatUseItAndOnceForEachVersion(t *testing.T) {
	t.Parallel()
	stranger := workload("Deployment", "stranger")
	f, shop := copying(t, workload("Deployment", "absent"), stranger, api)
	shop.createWorkload(stranger)
	shop.createWorkload(api)
	shop.patch(get(shop, api.Name, &appsv1.Deployment{}), `{"spec": {"template": {"spec": {%s}}}}`, readsByEnv)
	shop.acceptFrom(f)
	f.awaitVersion(1)
	before := shop.restarts(api)

	f.request("1")
	f.awaitVersion(2)
	shop.setKey("password", "edited")
	f.Eventually(shop.live).Should(Equal(f.live()))
	f.awaitVersion(2)
	f.Expect([]int{shop.restarts(api) - before, shop.restarts(stranger)}).To(Equal([]int{1, 0}))
	for _, name := range []string{"absent", "stranger"} {
		f.Expect(f.events.all()).To(ContainElement(fmt.Sprintf(`Warning RestartFailed: There is no Deployment %q that uses Secret "%s/db"`, name, shop.namespace)))
	}
}
