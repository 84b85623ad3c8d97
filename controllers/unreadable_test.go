//go:build integration

package controllers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/controllers/run"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

const lowerCaseTime = "2026-01-01t00:00:00z"

// awkward returns values at and beyond the edges of a leaf's type. Any string suits Go, so plain ones get none.
func awkward(leaf apiextensionsv1.JSONSchemaProps) []any {
	isDuration := func(v apiextensionsv1.ValidationRule) bool { return strings.Contains(v.Rule, "duration(self)") }
	switch {
	case leaf.XIntOrString:
		return []any{"1e1.5", "1e99999999999999999999", "1e999999999", "1e-99999", strings.Repeat("9", 5000), "8Ei", math.MaxInt64, 1e19}
	case leaf.Type == "integer":
		return []any{math.MaxInt32 + 1, math.MaxInt64, math.MinInt64, 1e19}
	case leaf.Format == "date-time":
		return []any{lowerCaseTime, "2026-01-01T00:00:00+99:99", "2026-01-01T00:00:00x5Z", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"}
	case slices.ContainsFunc(leaf.XValidations, isDuration):
		return []any{"2562047h", "2562048h", "1d", ""}
	case leaf.XPreserveUnknownFields != nil:
		return []any{1e300, "1e-999999999"}
	}
	return nil
}

// plausible returns a small value for a schema, which sets only what is required.
func plausible(schema apiextensionsv1.JSONSchemaProps) (value any) {
	switch {
	case len(schema.Enum) > 0:
		return strings.Trim(string(schema.Enum[0].Raw), `"`)
	case schema.Type == "object":
		fields := map[string]any{}
		for _, name := range schema.Required {
			fields[name] = plausible(schema.Properties[name])
		}
		return fields
	case schema.Type == "array":
		return []any{plausible(*schema.Items.Schema)}
	case schema.Format == "date-time":
		return "2026-01-01T00:00:00Z"
	}
	return map[string]any{"string": "a", "integer": 1, "boolean": false}[schema.Type]
}

// vary visits copies of base that each have one awkward value, in every place that the schema has for one.
func vary(schema apiextensionsv1.JSONSchemaProps, base any, path string, visit func(path string, varied any)) {
	for _, value := range awkward(schema) {
		visit(path, value)
	}
	if base == nil {
		base = plausible(schema)
	}
	if schema.Items != nil {
		vary(*schema.Items.Schema, base.([]any)[0], path+"[0]", func(path string, item any) { visit(path, []any{item}) })
	}
	properties := schema.Properties
	if schema.AdditionalProperties != nil {
		properties = map[string]apiextensionsv1.JSONSchemaProps{"k": *schema.AdditionalProperties.Schema}
	}
	for name, property := range properties {
		vary(property, base.(map[string]any)[name], path+"."+name, func(path string, field any) {
			fields := maps.Clone(base.(map[string]any))
			fields[name] = field
			visit(path, fields)
		})
	}
}

// soundSpecs are valid, where the CEL rules ask for more than plausible gives.
var soundSpecs = map[string]string{
	"Workspace":      "{" + soundConfiguration + ", suspend: true}",
	"Run":            `{workspace: {name: gone, uid: a, generation: 1}, number: 1, type: Apply, cause: Change, digest: a, targetDigest: a, configuration: {` + soundConfiguration + "}}",
	"SecretRotation": `{secretKeyRef: {name: other, key: k}, generate: {}, suspend: true, slots: [{name: a, secretKeyRef: {name: s, key: a}}, {name: b, secretKeyRef: {name: s, key: b}}]}`,
}

const soundConfiguration = `source: {inline: {main.tf: ""}}, windows: [{kind: Allow, schedule: "* * * * *", duration: 1h}]`

// rawSpace is a namespace that is read and written as JSON, since its objects may not decode.
type rawSpace struct {
	*gomega.WithT
	t         *testing.T
	namespace string
}

func newRawSpace(t *testing.T) rawSpace {
	n := rawSpace{gomega.NewWithT(t), t, server.Namespace(t)}
	n.SetDefaultEventuallyTimeout(time.Minute)
	n.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return n
}

func (n rawSpace) object(kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": kind, "metadata": map[string]any{"namespace": n.namespace, "name": name},
	}}
}

func (n rawSpace) parse(text string) (value map[string]any) {
	n.Expect(yaml.Unmarshal([]byte(text), &value)).To(gomega.Succeed())
	return value
}

func (n rawSpace) create(kind, name string, spec any) error {
	object := n.object(kind, name)
	object.Object["spec"] = spec
	return server.Client.Create(n.t.Context(), object)
}

// set merges a value into the spec or the status.
func (n rawSpace) set(kind, name, part string, value any) error {
	data, err := json.Marshal(map[string]any{part: value})
	n.Expect(err).To(gomega.Succeed())
	if part == "status" {
		return server.Client.Status().Patch(n.t.Context(), n.object(kind, name), client.RawPatch(types.MergePatchType, data))
	}
	return server.Client.Patch(n.t.Context(), n.object(kind, name), client.RawPatch(types.MergePatchType, data))
}

func (n rawSpace) get(name string, into client.Object) error {
	return server.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.namespace, Name: name}, into)
}

// expectServed makes a Workspace and a SecretRotation, and waits until all three controllers have worked on them.
func (n rawSpace) expectServed(name string) {
	n.t.Helper()
	n.Expect(n.create("SecretRotation", name, n.parse("{secretKeyRef: {name: "+name+", key: k}, generate: {}}"))).To(gomega.Succeed())
	n.Expect(n.create("Workspace", name, n.parse(`source: {inline: {main.tf: ""}}`))).To(gomega.Succeed())
	n.Eventually(n.get).WithArguments(name, &corev1.Secret{}).Should(gomega.Succeed())
	n.Eventually(n.get).WithArguments(names.Runner(names.Run(name, 1)), &corev1.Pod{}).Should(gomega.Succeed())
}

// warnings returns, by object, what the events say is unreadable.
func (n rawSpace) warnings() map[string]string {
	var list eventsv1.EventList
	n.Expect(server.Client.List(n.t.Context(), &list, client.InNamespace(n.namespace))).To(gomega.Succeed())
	notes := map[string]string{}
	for _, event := range list.Items {
		if event.Type == corev1.EventTypeWarning && event.Reason == string(v1alpha1.ReasonUnreadable) {
			notes[event.Regarding.Name] = event.Note
		}
	}
	return notes
}

func (n rawSpace) reason(kind, name string) v1alpha1.Reason {
	object := n.object(kind, name)
	var found struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	n.Expect(n.get(name, object)).To(gomega.Succeed())
	n.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &found)).To(gomega.Succeed())
	reason, _, _ := condition.Explanation(found.Status.Conditions)
	return reason
}

// operate runs an operator for some namespaces, or else for all, and returns its cache.
func (n rawSpace) operate(namespaces ...string) (cache client.Reader, stop func()) {
	return n.operateThrough(server.Config, namespaces...)
}

func (n rawSpace) operateThrough(api *rest.Config, namespaces ...string) (cache client.Reader, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := controllers.NewManager(ctx, api, controllers.Options{
		Namespaces: namespaces, Scratch: n.t.TempDir(), DefaultState: v1alpha1.S3State{Bucket: "shared"},
		Runner: run.PodDefaults{Runner: v1alpha1.Runner{Image: "silken:test"}},
	})
	n.Expect(err).To(gomega.Succeed())
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		n.Expect(<-ended).To(gomega.Succeed())
	})
	n.t.Cleanup(stop)
	return mgr.GetCache(), stop
}

func (n rawSpace) schema(kind string) (schema apiextensionsv1.JSONSchemaProps) {
	object, crd := &unstructured.Unstructured{}, apiextensionsv1.CustomResourceDefinition{}
	object.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	n.Expect(server.Client.Get(n.t.Context(), client.ObjectKey{Name: strings.ToLower(kind) + "s.silken.dev"}, object)).To(gomega.Succeed())
	n.Expect(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd)).To(gomega.Succeed())
	return *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
}

// offered is an object that the API server accepted with an awkward value at path.
type offered struct{ kind, name, path string }

// offer tries every awkward value of a kind, each on an object of its own.
func (n rawSpace) offer(kind string) (accepted []offered) {
	schema, sound, refused := n.schema(kind), n.parse(soundSpecs[kind]), 0
	next := func() string { return fmt.Sprint(strings.ToLower(kind), len(accepted)) }
	note := func(path string, err error) {
		if err == nil {
			accepted = append(accepted, offered{kind, next(), path})
			return
		}
		refused++
		// The refusal must be of the value or of what holds it, or the case has tested nothing.
		blamed := func(cause metav1.StatusCause) bool {
			return strings.Contains(cause.Message, path[1:]) || strings.Contains(cause.Field, ".") && strings.HasPrefix(path[1:], cause.Field)
		}
		n.Expect(err).To(gomega.HaveField("ErrStatus.Details.Causes", gomega.ContainElement(gomega.Satisfy(blamed))), path)
	}
	vary(schema.Properties["spec"], sound, ".spec", func(path string, spec any) { note(path, n.create(kind, next(), spec)) })
	vary(schema.Properties["status"], nil, ".status", func(path string, status any) {
		n.Expect(client.IgnoreAlreadyExists(n.create(kind, next(), sound))).To(gomega.Succeed())
		note(path, n.set(kind, next(), "status", status))
	})
	n.t.Logf("%s: %d accepted, %d refused", kind, len(accepted), refused)
	return accepted
}

// This is not parallel, since only an operator of every namespace has them all in one list.
func TestEveryAwkwardValueIsRefusedOrStallsOnlyItsOwnObject(t *testing.T) {
	n, other := newRawSpace(t), newRawSpace(t)
	accepted := slices.Concat(n.offer("Workspace"), n.offer("Run"), n.offer("SecretRotation"))
	cache, _ := n.operate()
	other.expectServed("stranger")
	n.expectServed("neighbour")

	stalled := map[string]int{}
	var reports []gomega.OmegaMatcher
	for _, o := range accepted {
		made, err := server.Client.Scheme().New(v1alpha1.GroupVersion.WithKind(o.kind))
		n.Expect(err).To(gomega.Succeed())
		object := made.(client.Object)
		n.Expect(cache.Get(t.Context(), client.ObjectKey{Namespace: n.namespace, Name: o.name}, object)).To(gomega.Succeed(), "%v", o)
		if unreadable.Err(object) != nil {
			stalled[o.kind]++
			reports = append(reports, gomega.HaveKeyWithValue(o.name, gomega.HaveSuffix(o.path)))
		}
	}
	t.Log("unreadable:", stalled)
	n.Expect(stalled).To(gomega.HaveLen(3))
	n.Eventually(n.warnings).Should(gomega.And(reports...))
}

func TestAnUnreadableWorkspaceKeepsItsSecretsAndHoldsItsRotationUntilItIsMended(t *testing.T) {
	t.Parallel()
	n := newRawSpace(t)
	live := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: "db"}, StringData: map[string]string{"k": "one"}}
	n.Expect(server.Client.Create(t.Context(), live)).To(gomega.Succeed())
	n.Expect(n.create("Workspace", "app", n.parse(`{source: {inline: {main.tf: ""}}, deletionPolicy: Destroy, ephemeralVars: [{name: p, secretKeyRef: {name: db, key: k}}]}`))).To(gomega.Succeed())
	_, stop := n.operate(n.namespace)
	secret := func() *corev1.Secret {
		found := &corev1.Secret{}
		n.Expect(n.get("db", found)).To(gomega.Succeed())
		return found
	}
	held := gomega.And(gomega.HaveField("Finalizers", gomega.ConsistOf(v1alpha1.InUseFinalizer)), gomega.HaveField("Data", gomega.HaveKeyWithValue("k", []byte("one"))))
	n.Eventually(secret).Should(held)

	n.Expect(n.set("Workspace", "app", "spec", n.parse(`runner: {resources: {limits: {cpu: "1e999999999"}}}`))).To(gomega.Succeed())
	n.Eventually(n.warnings).Should(gomega.HaveKeyWithValue("app", gomega.HaveSuffix(".spec.runner.resources.limits.cpu")))
	n.expectServed("watched")
	stop()
	n.operate(n.namespace)
	n.Expect(n.create("SecretRotation", "db", n.parse(`{secretKeyRef: {name: db, key: k}, generate: {}, interval: 1s}`))).To(gomega.Succeed())
	n.Eventually(n.reason).WithArguments("SecretRotation", "db").Should(gomega.Equal(v1alpha1.ReasonRotationHeld))
	n.Expect(secret()).To(held)
	n.Expect(n.get(names.Staging("db"), &corev1.Secret{})).To(gomega.Satisfy(apierrors.IsNotFound))

	n.Expect(n.set("Workspace", "app", "spec", n.parse(`{runner: null, deletionPolicy: Retain}`))).To(gomega.Succeed())
	n.Eventually(n.get).WithArguments(names.Staging("db"), &corev1.Secret{}).Should(gomega.Succeed())
	n.Eventually(secret).Should(gomega.HaveField("Finalizers", gomega.BeEmpty()))
}

func TestAnUnreadableRunKeepsItsPodAndStallsItsWorkspaceUntilItIsMended(t *testing.T) {
	t.Parallel()
	n := newRawSpace(t)
	n.operate(n.namespace)
	n.expectServed("app")
	name, pod := names.Run("app", 1), &corev1.Pod{}
	n.Expect(n.set("Run", name, "status", map[string]any{"admittedAt": lowerCaseTime})).To(gomega.Succeed())
	n.Eventually(n.warnings).Should(gomega.HaveKeyWithValue(name, gomega.HaveSuffix(".status.admittedAt")))
	n.Eventually(n.reason).WithArguments("Workspace", "app").Should(gomega.Equal(v1alpha1.ReasonUnreadable))
	n.expectServed("neighbour")
	n.Expect(n.get(names.Runner(name), pod)).To(gomega.Succeed())
	n.Expect(pod.DeletionTimestamp).To(gomega.BeNil())

	n.Expect(server.Client.Delete(t.Context(), n.object("Workspace", "app"))).To(gomega.Succeed())
	n.Expect(n.set("Run", name, "status", map[string]any{"admittedAt": nil})).To(gomega.Succeed())
	n.Eventually(n.get).WithArguments("app", n.object("Workspace", "app")).Should(gomega.Satisfy(apierrors.IsNotFound))
}

func TestAnUnreadableSecretRotationKeepsItsClaimAndStallsNoOtherOfItsSecret(t *testing.T) {
	t.Parallel()
	n := newRawSpace(t)
	spec := func(key string) any { return n.parse("{secretKeyRef: {name: db, key: " + key + "}, generate: {}}") }
	n.Expect(n.create("SecretRotation", "first", spec("a"))).To(gomega.Succeed())
	n.Expect(n.set("SecretRotation", "first", "status", map[string]any{"nextRotationTime": lowerCaseTime})).To(gomega.Succeed())
	n.Expect(n.create("SecretRotation", "rival", spec("a"))).To(gomega.Succeed())
	n.Expect(n.create("SecretRotation", "sibling", spec("b"))).To(gomega.Succeed())
	n.operate(n.namespace)
	n.Eventually(n.reason).WithArguments("SecretRotation", "rival").Should(gomega.Equal(v1alpha1.ReasonRotationConflict))
	n.Eventually(n.reason).WithArguments("SecretRotation", "sibling").Should(gomega.Equal(v1alpha1.ReasonSucceeded))
	n.Expect(n.reason("SecretRotation", "first")).To(gomega.BeEmpty())

	n.Expect(n.set("SecretRotation", "first", "status", map[string]any{"nextRotationTime": nil})).To(gomega.Succeed())
	n.Eventually(n.reason).WithArguments("SecretRotation", "first").Should(gomega.Equal(v1alpha1.ReasonSucceeded))
}
