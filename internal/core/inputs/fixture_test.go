package inputs_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/secret"
)

const namespace = "shop"

var (
	key     = secret.Key{Value: secret.New("a key of thirty-two bytes or more")}
	errDown = errors.New("the API server is down")
)

// objects holds the data of Secrets and ConfigMaps, under names such as "Secret/db".
type objects map[string]map[string]string

// cluster is an API server with one namespace, which notes what it is asked for.
type cluster struct {
	client.Reader
	objects objects
	// labels are those of every Secret.
	labels      map[string]string
	annotations objects
	// broken is an object that cannot be read.
	broken    string
	afterRead func()

	mu    sync.Mutex
	asked []string
}

func (c *cluster) Get(_ context.Context, at client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	name := "ConfigMap/" + at.Name
	if _, isSecret := into.(*corev1.Secret); isSecret {
		name = "Secret/" + at.Name
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked = append(c.asked, name)
	if c.afterRead != nil {
		defer c.afterRead()
	}
	data, exists := c.objects[name]
	if name == c.broken {
		return errDown
	}
	if !exists || at.Namespace != namespace {
		return apierrors.NewNotFound(schema.GroupResource{}, at.Name)
	}
	binary := map[string][]byte{}
	for field, text := range data {
		binary[field] = []byte(text)
	}
	switch into := into.(type) {
	case *corev1.Secret:
		into.Labels, into.Annotations, into.Data = c.labels, c.annotations[name], binary
	case *corev1.ConfigMap:
		// Keys that end in .bin are in binaryData, and the others in data.
		into.Data, into.BinaryData = maps.Clone(data), binary
		maps.DeleteFunc(into.Data, func(field, _ string) bool { return strings.HasSuffix(field, ".bin") })
		maps.DeleteFunc(into.BinaryData, func(field string, _ []byte) bool { return !strings.HasSuffix(field, ".bin") })
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configured returns the target of a Workspace's spec in YAML.
func configured(t *testing.T, spec string, staged ...v1alpha1.StagedKey) v1alpha1.Target {
	t.Helper()
	target := v1alpha1.Target{Staged: staged}
	must(t, yaml.UnmarshalStrict([]byte(spec), &target.Configuration))
	return target
}

// stagedIn says that the next value of a key of Secret "db" is in another Secret.
func stagedIn(staging, field string) v1alpha1.StagedKey {
	return v1alpha1.StagedKey{SecretKeyRef: v1alpha1.KeyReference{Name: "db", Key: field}, StagingSecret: v1alpha1.LocalReference{Name: staging}}
}

func read(t *testing.T, from objects, target v1alpha1.Target) *inputs.Snapshot {
	t.Helper()
	snapshot, err := inputs.Read(t.Context(), &cluster{objects: from}, namespace, target)
	must(t, err)
	return snapshot
}

// shown lists all that a snapshot holds, sorted.
func shown(s *inputs.Snapshot) string {
	var all []string
	add := func(name string, text secret.Value, whole map[string]secret.Value) {
		if !text.Empty() {
			all = append(all, name+"="+text.Reveal())
		}
		for field, value := range whole {
			all = append(all, name+"."+field+"="+value.Reveal())
		}
	}
	for group, values := range map[string]map[string]inputs.Value{"var.": s.Vars, "ephemeral.": s.Ephemeral, "env.": s.Env} {
		for name, value := range values {
			add(group+name, value.Text, value.Map)
		}
	}
	add("source", secret.Value{}, s.SourceAuth)
	add("state", secret.Value{}, s.StateAuth)
	add("stateKey", s.StateKey, nil)
	add("earlierKey", s.EarlierKey, nil)
	slices.Sort(all)
	return strings.Join(all, " ")
}

// refusal is a failure, and a part of its message.
type refusal struct {
	reason    v1alpha1.Reason
	says      string
	permanent bool
}

func (want refusal) check(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		t.Fatalf("succeeded, want %+v", want)
	}
	if got, _ := failure.As(err); got.Reason != want.reason || got.Permanent != want.permanent || !strings.Contains(got.Message, want.says) {
		t.Errorf("got %+v, want %+v", *got, want)
	}
}
