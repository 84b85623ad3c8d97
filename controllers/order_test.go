//go:build integration

package controllers_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
