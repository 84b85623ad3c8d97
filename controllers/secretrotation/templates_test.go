//go:build integration

package secretrotation

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func withURL(spec v1alpha1.SecretRotationSpec) v1alpha1.SecretRotationSpec {
	spec.Templates = map[string]v1alpha1.Text{"url": "{{ .user }}:{{ .password | urlEscape }}@db"}
	return spec
}

func (f *fixture) url() string { return string(f.secret("db").Data["url"]) }

func TestATemplateFollowsItsKeysAndItsTextWithNoNewVersion(t *testing.T) {
	f := started(t)
	f.createWorkload(api)
	f.adopt(withURL(generated(api)))
	f.Expect(f.url()).To(Equal("admin:old@db"))

	f.setKey("user", "root")
	f.Eventually(f.url).Should(Equal("root:old@db"))
	f.setKey("url", "edited")
	f.Eventually(f.url).Should(Equal("root:old@db"))
	f.patch(f.rotation("db"), `{"spec": {"templates": {"url": "{{ .password | base64 }}"}}}`)
	f.Eventually(f.url).Should(Equal("b2xk"))
	f.awaitVersion(1)
	f.expectRest()
	f.Expect(f.restarts(api)).To(BeZero())
}

func TestATemplateChangesInTheUpdateThatPublishes(t *testing.T) {
	f := started(t)
	f.adopt(withURL(generated()), "a")
	f.request("1")
	next := f.awaitStaged()
	f.Expect(f.url()).To(Equal("admin:old@db"))

	var secrets corev1.SecretList
	f.must(server.Client.List(t.Context(), &secrets, client.InNamespace(f.namespace)))
	since := &client.ListOptions{Namespace: f.namespace, Raw: &metav1.ListOptions{ResourceVersion: secrets.ResourceVersion}}
	updates, err := server.Client.Watch(t.Context(), &secrets, since, client.MatchingFields{"metadata.name": "db"})
	f.must(err)
	defer updates.Stop()
	f.deliver("a")
	f.awaitVersion(2)
	f.Expect((<-updates.ResultChan()).Object).To(HaveField("Data", map[string][]byte{
		"user": []byte("admin"), "password": []byte(next), "url": []byte("admin:" + next + "@db"),
	}))
}

func TestAfterAPersonsEditNothingRestartsUntilTheTemplatesAreWritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var refuse atomic.Bool
	f.intercept.Patch = func(ctx context.Context, to client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
		if _, isSecret := o.(*corev1.Secret); isSecret && refuse.Load() {
			return fmt.Errorf("a policy refuses %s", o.GetName())
		}
		return to.Patch(ctx, o, patch, options...)
	}
	f.start()
	f.createWorkload(api)
	f.adopt(withURL(watched(api)))

	refuse.Store(true)
	f.setKey("password", "a/b c")
	f.await("db", "False PublishFailed", "a policy refuses db")
	f.Expect(f.restarts(api)).To(BeZero())
	refuse.Store(false)
	f.Eventually(f.restarts).WithArguments(api).Should(Equal(1))
	f.Expect(f.url()).To(Equal("admin:a%2Fb%20c@db"))
	f.awaitVersion(2)
}

func TestABadTemplateIsNamedWithNoValueAndHoldsARotationUntilItIsMended(t *testing.T) {
	const value = "hunter2-canary"
	for name, text := range map[string]string{
		"a missing key":  "{{ .password }}{{ .host }}",
		"broken syntax":  "{{ .password }}{{ .user",
		"a key's field":  "{{ .password.length }}",
		"a value as key": "{{ index . .password }}",
		"its own result": "{{ .password }}{{ .url }}",
	} {
		t.Run(name, func(t *testing.T) {
			f := started(t)
			f.createSecret(value)
			f.createRotation("db", generated())
			f.awaitVersion(1)
			f.patch(f.rotation("db"), `{"metadata": {"annotations": {%q: "1"}}, "spec": {"templates": {"url": %q}}}`, v1alpha1.RequestAnnotation, text)
			f.await("db", "False TemplateInvalid", `template "url"`)
			f.Eventually(f.events.all).Should(ContainElement(HavePrefix(`Warning TemplateInvalid: template "url"`)))
			f.Expect(fmt.Sprint(f.status(), f.events.all())).NotTo(ContainSubstring(value))
			f.expectRest()
			f.Expect([]string{f.live(), f.staged(), f.url()}).To(Equal([]string{value, "", ""}))

			f.patch(f.rotation("db"), `{"spec": {"templates": {"url": "{{ .password }}"}}}`)
			f.awaitVersion(2)
			f.Expect(f.url()).To(Equal(f.live()))
		})
	}
}

func TestTwoFieldsThatWriteOneKeyAreRefusedAndWriteNothing(t *testing.T) {
	for key, spec := range map[string]v1alpha1.SecretRotationSpec{
		"password":     generated(),
		"previous":     {SecretKeyRef: &password, Generate: &v1alpha1.Generate{}, PreviousKey: "previous"},
		"password.pub": {SecretKeyRef: &password, Generate: &v1alpha1.Generate{Type: v1alpha1.ValueEd25519}},
		"user":         takingTurns(),
	} {
		t.Run(key, func(t *testing.T) {
			f := started(t)
			f.createSecret("old")
			before := f.secret("db").ResourceVersion
			spec.Templates = map[string]v1alpha1.Text{key: "text"}
			f.createRotation("db", spec)
			f.await("db", "False TemplateInvalid", fmt.Sprintf("Two fields write key %q", key))
			f.Expect(f.secret("db").ResourceVersion).To(Equal(before))
		})
	}
}

func TestAKeysPublicHalfIsStagedDeliveredAndPublishedWithIt(t *testing.T) {
	for _, spec := range []v1alpha1.Generate{{Type: v1alpha1.ValueEd25519}, {Type: v1alpha1.ValueECDSA, Bits: 384}, {Type: v1alpha1.ValueRSA, Bits: 2048}} {
		t.Run(string(spec.Type), func(t *testing.T) {
			f := started(t)
			public := v1alpha1.KeyReference{Name: "db", Key: "password.pub"}
			f.createWorkspace("a", v1alpha1.EphemeralVar{Name: "password", SecretKeyRef: &public})
			f.createRotation("db", v1alpha1.SecretRotationSpec{SecretKeyRef: &password, Generate: &spec})
			for version := 1; version <= 2; version++ {
				before := f.secret("db").Data
				f.awaitStaged()
				staged := f.secret(names.Staging("db")).Data
				f.expectKeyPair(staged["password"], staged[public.Key])
				f.await("db", "Delivering", `Workspace "a"`)
				f.Expect(f.secret("db").Data).To(And(Equal(before), Not(Equal(staged))))

				f.Expect(f.deliver("a")).To(BeEquivalentTo(staged[public.Key]))
				f.awaitVersion(version)
				f.Expect(f.secret("db").Data).To(Equal(staged))
				f.request("1")
			}
		})
	}
}

func (f *fixture) expectKeyPair(private, public []byte) {
	f.t.Helper()
	der := func(text []byte) []byte {
		block, _ := pem.Decode(text)
		f.Expect(block).NotTo(BeNil())
		return block.Bytes
	}
	key, err := x509.ParsePKCS8PrivateKey(der(private))
	f.must(err)
	f.Expect(x509.MarshalPKIXPublicKey(key.(crypto.Signer).Public())).To(Equal(der(public)))
}
