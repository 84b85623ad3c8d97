//go:build integration

package compat

import (
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestAValueThatWasStagedAndDeliveredIsPublishedAsItsReleaseWouldHave(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		g, after := gomega.NewWithT(t), r.load(t, published)
		g.SetDefaultEventuallyTimeout(2 * time.Minute)
		g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
		namespace := store(t, r.load(t, staged))
		read := func(name string, into client.Object) error {
			return server.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, into)
		}
		startOperator(t, namespace)

		var rotation v1alpha1.SecretRotation
		g.Eventually(func(g gomega.Gomega) {
			g.Expect(read("db", &rotation)).To(gomega.Succeed())
			g.Expect(meta.IsStatusConditionTrue(rotation.Status.Conditions, v1alpha1.ReadyCondition)).To(gomega.BeTrue(), "%+v", rotation.Status)
			g.Expect(read("silken-staged-db", &corev1.Secret{})).To(gomega.MatchError(apierrors.IsNotFound, "IsNotFound"))
		}).Should(gomega.Succeed())
		want := byName[*v1alpha1.SecretRotation](t, after)["db"].Status
		g.Expect(rotation.Status.Version).To(gomega.Equal(want.Version))
		same(t, "the fingerprint", rotation.Status.Fingerprint, want.Fingerprint)
		same(t, "the last request", rotation.Status.LastHandledRequest, want.LastHandledRequest)
		var live corev1.Secret
		must(t, read("db", &live))
		g.Expect(live.Data).To(gomega.Equal(byName[*corev1.Secret](t, after)["db"].Data))
	})
}
