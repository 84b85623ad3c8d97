//go:build integration

package controllers_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// mostWorkers is the most that a controller has. Each can make its request late, and so out of the queue's order.
const mostWorkers = 8

var objectPath = regexp.MustCompile(`/namespaces/([^/]+)/([^/]+)/([^/]+)`)

// tap notes the objects that an operator's requests name, in order.
type tap struct {
	mu sync.Mutex
	// named is by resource.
	named map[string][]client.ObjectKey
	// A request whose path matches held waits for a value from its resource's channel, if there is one.
	held *regexp.Regexp
	pass map[string]chan struct{}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (t *tap) config() *rest.Config {
	t.named = map[string][]client.ObjectKey{}
	api := rest.CopyConfig(server.Config)
	api.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if path := objectPath.FindStringSubmatch(request.URL.Path); path != nil {
				t.mu.Lock()
				t.named[path[2]] = append(t.named[path[2]], client.ObjectKey{Namespace: path[1], Name: path[3]})
				t.mu.Unlock()
				if t.held != nil && t.held.MatchString(request.URL.Path) {
					select {
					case <-t.pass[path[2]]:
					case <-request.Context().Done():
					}
				}
			}
			return next.RoundTrip(request)
		})
	})
	return api
}

// first returns the objects of a resource whose names match, in the order of the first request for each.
func (t *tap) first(resource, pattern string) (objects []client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wanted := regexp.MustCompile(pattern)
	for _, object := range t.named[resource] {
		if wanted.MatchString(object.Name) && !slices.Contains(objects, object) {
			objects = append(objects, object)
		}
	}
	return objects
}

func TestEveryControllerServesNamespacesInTurn(t *testing.T) {
	t.Parallel()
	const each = 3 * mostWorkers
	one, other := newRawSpace(t), newRawSpace(t)
	for _, n := range []rawSpace{one, other} {
		for i := range each {
			name := fmt.Sprint("waiting-", i)
			n.Expect(n.create("Workspace", name, n.parse(soundSpecs["Workspace"]))).To(gomega.Succeed())
			n.Expect(n.create("Run", name, n.parse(soundSpecs["Run"]))).To(gomega.Succeed())
			n.Expect(n.create("SecretRotation", name, n.parse(fmt.Sprintf("secretKeyRef: {name: absent-%d, key: k}", i)))).To(gomega.Succeed())
			unused := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name, Finalizers: []string{v1alpha1.InUseFinalizer}}}
			n.Expect(server.Client.Create(t.Context(), unused)).To(gomega.Succeed())
		}
	}
	requests := &tap{}
	one.operateThrough(requests.config(), one.namespace, other.namespace)

	for _, resource := range []string{"workspaces", "runs", "secretrotations", "secrets"} {
		one.Eventually(requests.first).WithArguments(resource, "^waiting-").Should(gomega.HaveLen(2*each), resource)
		served, lead := map[string]int{}, 0
		for _, object := range requests.first(resource, "^waiting-") {
			served[object.Namespace]++
			lead = max(lead, served[one.namespace]-served[other.namespace], served[other.namespace]-served[one.namespace])
		}
		if lead > mostWorkers+1 {
			t.Errorf("one namespace had %d more of its %s served than the other", lead, resource)
		}
	}
}

// The re-check is held at its first requests, so that what does not go ahead of it is never served.
func TestRotationsGoAheadOfTheRecheckAfterARestart(t *testing.T) {
	t.Parallel()
	const workers = 4
	n := newRawSpace(t)
	secret := func(name string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}, StringData: map[string]string{"k": "one"}}
	}
	patch := func(object client.Object, text string) {
		n.Expect(server.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text)))).To(gomega.Succeed())
	}
	var idle []string
	for i := range 10 * workers {
		idle = append(idle, fmt.Sprint("idle-", i))
	}
	workspaces, rotations := append([]string{"requested", "rotated", "staged"}, idle...), append([]string{"requested", "rotated"}, idle...)
	n.Expect(server.Client.Create(t.Context(), secret("shared"))).To(gomega.Succeed())
	// Each look at one of these Workspaces asks for its missing ServiceAccount, and starts no Run.
	for _, name := range workspaces {
		n.Expect(server.Client.Create(t.Context(), secret(name))).To(gomega.Succeed())
		n.Expect(n.create("Workspace", name, n.parse(fmt.Sprintf(`{source: {inline: {main.tf: ""}}, serviceAccountName: %[1]s,
			envFrom: [{secretRef: {name: shared}}], ephemeralVars: [{name: p, secretKeyRef: {name: %[1]s, key: k}}]}`, name)))).To(gomega.Succeed())
	}
	for _, name := range rotations {
		n.Expect(n.create("SecretRotation", name, n.parse("secretKeyRef: {name: live-"+name+", key: k}"))).To(gomega.Succeed())
	}
	_, stop := n.operate(n.namespace)
	for _, name := range workspaces {
		n.Eventually(n.reason).WithArguments("Workspace", name).Should(gomega.Equal(v1alpha1.ReasonServiceAccountNotFound))
	}
	for _, name := range rotations {
		n.Eventually(n.reason).WithArguments("SecretRotation", name).Should(gomega.Equal(v1alpha1.ReasonSecretNotFound))
	}
	stop()

	const newValue, request = `{"stringData":{"k":"two"}}`, `{"metadata":{"annotations":{"` + v1alpha1.RequestAnnotation + `":"now"}}}`
	patch(secret("shared"), newValue)
	patch(secret("rotated"), newValue)
	patch(n.object("Workspace", "requested"), request)
	patch(n.object("SecretRotation", "requested"), request)
	n.Expect(server.Client.Create(t.Context(), secret("live-rotated"))).To(gomega.Succeed())
	// This one is held too, or its next step would wake its Workspace.
	n.Expect(n.create("SecretRotation", "staged", n.parse("{secretKeyRef: {name: staged, key: k}, generate: {}}"))).To(gomega.Succeed())
	n.Expect(n.set("SecretRotation", "staged", "status", map[string]any{"step": v1alpha1.StepDelivering})).To(gomega.Succeed())

	pass := make(chan struct{})
	requests := &tap{held: regexp.MustCompile(`/serviceaccounts/idle-|/secretrotations/(idle-|staged)`), pass: map[string]chan struct{}{"serviceaccounts": pass}}
	cache, _ := n.operateThrough(requests.config(), n.namespace)
	n.Eventually(requests.first).WithArguments("serviceaccounts", "requested|rotated|staged").Should(gomega.HaveLen(3))
	n.Eventually(requests.first).WithArguments("secretrotations", "requested|rotated|staged").Should(gomega.HaveLen(3))
	n.Eventually(requests.first).WithArguments("serviceaccounts", "idle-").Should(gomega.HaveLen(workers))

	// Now a Secret changes whose Workspace the re-check has yet to reach.
	late := secret(slices.MaxFunc(slices.DeleteFunc(idle, func(name string) bool {
		return len(requests.first("serviceaccounts", "^"+name+"$")) > 0
	}), strings.Compare))
	patch(late, newValue)
	n.Eventually(func() (string, error) {
		cached := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		err := cache.Get(t.Context(), client.ObjectKeyFromObject(late), cached)
		return cached.ResourceVersion, err
	}).Should(gomega.Equal(late.ResourceVersion))
	for served := workers; len(requests.first("serviceaccounts", "^"+late.Name+"$")) == 0; served++ {
		n.Expect(served).To(gomega.BeNumerically("<", 2*workers), "the re-check went ahead of the changed Secret")
		pass <- struct{}{}
		n.Eventually(requests.first).WithArguments("serviceaccounts", "idle-").Should(gomega.HaveLen(served + 1))
	}
}
