//go:build integration

package store_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

// transport lets a test stand between a store and its service.
type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

type interceptor func(request *http.Request, next http.RoundTripper) (*http.Response, error)

func direct(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	return next.RoundTrip(request)
}

// place is where one test keeps its record.
type place struct {
	open func(interceptor) store.Store
	// wipe deletes the record as a person would.
	wipe func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fromBed(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Fatalf("%s is not set: run this test with hack/with", name)
	}
	return os.Getenv(name)
}

func newState() v1alpha1.StateLocation {
	return v1alpha1.StateLocation{Bucket: "tofu-state", Key: "store-test/" + rand.Text() + " é+${x}.tfstate"}
}

func awsConfig(t *testing.T, via interceptor) aws.Config {
	loaded := must(config.LoadDefaultConfig(t.Context()))
	loaded.BaseEndpoint = aws.String(fromBed(t, "AWS_ENDPOINT_URL"))
	loaded.HTTPClient = &http.Client{Transport: transport(func(request *http.Request) (*http.Response, error) {
		return via(request, http.DefaultTransport)
	})}
	loaded.Retryer = func() aws.Retryer { return retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond) }
	return loaded
}

func s3Client(t *testing.T, endpointVariable string, via interceptor) *s3.Client {
	return s3.NewFromConfig(awsConfig(t, via), func(options *s3.Options) {
		options.BaseEndpoint = aws.String(fromBed(t, endpointVariable))
		options.DisableLogOutputChecksumValidationSkipped = true
	})
}

func s3Place(t *testing.T) place {
	state := newState()
	return place{
		open: func(via interceptor) store.Store {
			return must(store.Open(inS3("records"), "team", state, store.Clients{S3: s3Client(t, "AWS_ENDPOINT_URL_S3", via)}))
		},
		wipe: func() {
			must(s3Client(t, "AWS_ENDPOINT_URL_S3", direct).DeleteObject(t.Context(),
				&s3.DeleteObjectInput{Bucket: &state.Bucket, Key: aws.String("records/" + state.Key + ".silken.json")}))
		},
	}
}

func ssmPlace(t *testing.T) place {
	state := newState()
	open := func(via interceptor) store.Store {
		return must(store.Open(inSSM(""), "team", state, store.Clients{AWS: awsConfig(t, via)}))
	}
	return place{open: open, wipe: func() {
		for _, name := range parametersOf(t, open(direct)) {
			must(ssm.NewFromConfig(awsConfig(t, direct)).DeleteParameter(t.Context(), &ssm.DeleteParameterInput{Name: &name}))
		}
	}}
}

func parametersOf(t *testing.T, records store.Store) []string {
	directory := strings.TrimPrefix(records.String(), "Parameter Store under ")
	var found []string
	pages := ssm.NewGetParametersByPathPaginator(ssm.NewFromConfig(awsConfig(t, direct)), &ssm.GetParametersByPathInput{Path: &directory})
	for pages.HasMorePages() {
		for _, parameter := range must(pages.NextPage(t.Context())).Parameters {
			// moto enforces none of these.
			if len(*parameter.Value) > 4096 || strings.Contains(*parameter.Value, "{{") || parameter.Version != 1 {
				t.Errorf("%s is too long, has braces or was overwritten", *parameter.Name)
			}
			found = append(found, *parameter.Name)
		}
	}
	return found
}

func kubeConfig(t *testing.T) *rest.Config {
	loaded := must(clientcmd.BuildConfigFromFlags("", fromBed(t, "KUBECONFIG")))
	loaded.QPS = -1
	return loaded
}

// kubernetesPlace gives the store no more than a runner has: get and update on one ConfigMap.
func kubernetesPlace(t *testing.T) place {
	state := newState()
	meta := metav1.ObjectMeta{Namespace: "default", Name: names.Record(state)}
	admin := must(client.New(kubeConfig(t), client.Options{}))
	for _, object := range []client.Object{
		&corev1.ConfigMap{ObjectMeta: meta},
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{meta.Name}, Verbs: []string{"get", "update"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: meta.Name}},
		},
	} {
		check(t, admin.Create(t.Context(), object))
		t.Cleanup(func() { check(t, client.IgnoreNotFound(admin.Delete(context.WithoutCancel(t.Context()), object))) })
	}
	open := func(via interceptor) store.Store {
		runner := kubeConfig(t)
		runner.Impersonate.UserName = meta.Name
		runner.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return transport(func(request *http.Request) (*http.Response, error) { return via(request, next) })
		})
		kube := must(client.New(runner, client.Options{Mapper: admin.RESTMapper()}))
		return must(store.Open(inKubernetes(), meta.Namespace, state, store.Clients{Kube: kube}))
	}
	gomega.NewWithT(t).Eventually(func() error {
		_, _, err := open(direct).Get(t.Context())
		return err
	}, time.Minute).Should(gomega.Succeed())
	return place{open: open, wipe: func() {
		check(t, cmp.Or(admin.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: meta}), admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta})))
	}}
}
