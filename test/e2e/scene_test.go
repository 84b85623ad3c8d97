//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// providerFile lets a module use the test provider, which finds its server through the environment.
const providerFile = `terraform {
  required_providers {
    probe = { source = "silken.test/silken/probe" }
  }
}
`

// oneSink is the smallest module that rotates: var.password goes to the probe's object "db".
const oneSink = `
variable "password" {
  type      = string
  ephemeral = true
}
resource "probe_secret" "db" {
  name             = "db"
  value_wo         = var.password
  value_wo_version = 1
}
`

// scene is one test's world: a namespace that enforces the restricted Pod Security level,
// the bed's credentials in Secret "aws", and a probe server.
type scene struct {
	*testing.T
	namespace string
	probe     *probe.Server
}

// newScene makes the test parallel.
func newScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return newSerialScene(t)
}

// newSerialScene is for a test that disturbs the operator, or needs a second namespace.
func newSerialScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{T: t, probe: probe.Start(t, bed.ip)}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "e2e-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	s.must(bed.kube.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	suite.Lock()
	suite.namespaces = append(suite.namespaces, s.namespace)
	suite.Unlock()

	credentials := map[string]string{}
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_STS", "AWS_EC2_METADATA_DISABLED"} {
		credentials[name] = os.Getenv(name)
	}
	watchFor(credentials["AWS_SECRET_ACCESS_KEY"])
	s.putSecret("aws", credentials)
	t.Cleanup(s.end)
	return s
}

// end stops the scene's objects from starting runs against a probe server that is gone.
func (s *scene) end() {
	if s.Failed() {
		s.dump()
	}
	ctx, suspend := context.Background(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))
	var (
		workspaces v1alpha1.WorkspaceList
		rotations  v1alpha1.SecretRotationList
	)
	s.must(bed.kube.List(ctx, &workspaces, client.InNamespace(s.namespace)))
	s.must(bed.kube.List(ctx, &rotations, client.InNamespace(s.namespace)))
	for i := range rotations.Items {
		s.must(client.IgnoreNotFound(bed.kube.Patch(ctx, &rotations.Items[i], suspend)))
	}
	for i := range workspaces.Items {
		s.must(client.IgnoreNotFound(bed.kube.Patch(ctx, &workspaces.Items[i], suspend)))
	}
}

func (s *scene) dump() {
	for _, args := range [][]string{
		{"get", "workspaces,secretrotations,runs,pods", "--output=wide"},
		{"events"},
		{"logs", "--selector=" + v1alpha1.WorkspaceLabel, "--prefix", "--tail=25"},
	} {
		out, _ := exec.CommandContext(context.Background(), "kubectl", append(args, "--namespace="+s.namespace)...).CombinedOutput()
		s.Logf("namespace %s:\n%s", s.namespace, out)
	}
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace, Name: name}
}

func (s *scene) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

// canary returns a new secret value, which the sweep after the suite looks for everywhere.
func canary() string { return watchFor("canary" + rand.Text()) }

// watchFor adds a value that came from elsewhere, such as a generated password, to the sweep.
func watchFor(value string) string {
	suite.Lock()
	defer suite.Unlock()
	suite.canaries = append(suite.canaries, value)
	return value
}

// putSecret creates a Secret, or sets the given keys of one that exists.
func (s *scene) putSecret(name string, data map[string]string) {
	s.Helper()
	secret := &corev1.Secret{ObjectMeta: s.meta(name), StringData: data}
	err := bed.kube.Create(s.Context(), secret)
	if apierrors.IsAlreadyExists(err) {
		err = bed.kube.Patch(s.Context(), secret, client.MergeFrom(&corev1.Secret{ObjectMeta: s.meta(name)}))
	}
	s.must(err)
}

// newPassword puts a new canary in key "password" of Secret "db", which oneSink's Workspace reads.
func (s *scene) newPassword() string {
	s.Helper()
	value := canary()
	s.putSecret("db", map[string]string{"password": value})
	return value
}

// secretData returns a Secret's data, or nil if there is no such Secret.
func (s *scene) secretData(name string) map[string]string {
	s.Helper()
	var secret corev1.Secret
	if err := bed.kube.Get(s.Context(), s.key(name), &secret); err != nil {
		s.must(client.IgnoreNotFound(err))
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// kubectl runs the real program in the scene's namespace.
func (s *scene) kubectl(stdin string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "kubectl", append([]string{"--namespace=" + s.namespace}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("kubectl %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// stateKey is where a Workspace's state is in the default bucket.
func (s *scene) stateKey(workspace string) string { return s.namespace + "/" + workspace + ".tfstate" }

// object reads an object in S3.
func (s *scene) object(bucket, key string) string {
	s.Helper()
	found, err := bed.s3.GetObject(s.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	s.must(err)
	defer func() { s.must(found.Body.Close()) }()
	body, err := io.ReadAll(found.Body)
	s.must(err)
	return string(body)
}
