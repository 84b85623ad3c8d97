//go:build integration

package secretrotation

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/apiserver"
)

var server apiserver.Server

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// fixture is a namespace with a controller of its own. Unless a test says otherwise, SecretRotation "db"
// rotates key "password" of Secret "db".
type fixture struct {
	*WithT
	t         *testing.T
	namespace string
	clock     clock.PassiveClock
	// intercept stands between the controller and its cached client, and interceptLive before the API server.
	intercept, interceptLive interceptor.Funcs

	reconciler *Reconciler
	stop       func()
	events     eventLog
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{WithT: NewWithT(t), t: t, namespace: server.Namespace(t), clock: clock.RealClock{}}
	f.SetDefaultEventuallyTimeout(30 * time.Second)
	f.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return f
}

// started is the fixture of a parallel test, with the controller running.
func started(t *testing.T) *fixture {
	t.Parallel()
	f := newFixture(t)
	f.start()
	return f
}

func (f *fixture) start() {
	f.stop = server.Manage(f.t, f.namespace, func(ctx context.Context, mgr manager.Manager) error {
		cached := interceptor.NewClient(cacheGuard{Client: mgr.GetClient(), t: f.t}, f.intercept)
		f.reconciler = &Reconciler{Client: cached, Reader: interceptor.NewClient(server.Client, f.interceptLive), Events: &f.events, Clock: f.clock}
		return f.reconciler.SetupWithManager(ctx, mgr)
	})
}

// cacheGuard fails the test on any read that would put Secrets or workloads in the manager's cache.
type cacheGuard struct {
	client.Client
	t *testing.T
}

func (c cacheGuard) Get(ctx context.Context, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
	if _, watched := o.(*v1alpha1.Workspace); !watched {
		c.t.Errorf("read a %T from the cache", o)
	}
	return c.Client.Get(ctx, key, o, options...)
}

func (c cacheGuard) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if (&client.ListOptions{}).ApplyOptions(options).FieldSelector == nil {
		c.t.Errorf("scanned the cache for a %T", list)
	}
	return c.Client.List(ctx, list, options...)
}

func (cacheGuard) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	return server.Client.Watch(ctx, list, options...)
}

type eventLog struct {
	mutex sync.Mutex
	lines []string
}

func (l *eventLog) Eventf(_, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lines = append(l.lines, eventType+" "+reason+": "+fmt.Sprintf(note, args...))
}

func (l *eventLog) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.lines)
}

func (f *fixture) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) create(o client.Object) {
	f.t.Helper()
	f.must(server.Client.Create(f.t.Context(), o))
}

func (f *fixture) delete(o client.Object) {
	f.t.Helper()
	f.must(server.Client.Delete(f.t.Context(), o))
}

// get fills in an object, and leaves it as it is if it does not exist.
func get[T client.Object](f *fixture, name string, into T) T {
	f.t.Helper()
	f.must(client.IgnoreNotFound(server.Client.Get(f.t.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, into)))
	return into
}

func (f *fixture) patch(o client.Object, format string, args ...any) {
	f.t.Helper()
	f.must(server.Client.Patch(f.t.Context(), o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (f *fixture) secret(name string) *corev1.Secret { return get(f, name, &corev1.Secret{}) }
func (f *fixture) live() string                      { return string(f.secret("db").Data["password"]) }
func (f *fixture) staged() string                    { return string(f.secret(names.Staging("db")).Data["password"]) }

func (f *fixture) createSecret(value string) {
	f.create(&corev1.Secret{ObjectMeta: f.named("db"), StringData: map[string]string{"password": value, "user": "admin"}})
}

func (f *fixture) setKey(key, value string) {
	f.patch(f.secret("db"), `{"stringData": {%q: %q}}`, key, value)
}

func (f *fixture) rotation(name string) *v1alpha1.SecretRotation {
	return get(f, name, &v1alpha1.SecretRotation{})
}

func (f *fixture) status() v1alpha1.SecretRotationStatus { return f.rotation("db").Status }

func (f *fixture) createRotation(name string, spec v1alpha1.SecretRotationSpec) {
	f.t.Helper()
	f.create(&v1alpha1.SecretRotation{ObjectMeta: f.named(name), Spec: spec})
}

// adopt sets up Secret "db" with the value "old", Workspaces that have delivered it, and a Ready SecretRotation.
func (f *fixture) adopt(spec v1alpha1.SecretRotationSpec, workspaces ...string) {
	f.t.Helper()
	f.createSecret("old")
	for _, name := range workspaces {
		f.createWorkspace(name)
		f.deliver(name)
	}
	f.createRotation("db", spec)
	f.awaitVersion(1)
}

func (f *fixture) request(token string) {
	f.patch(f.rotation("db"), `{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.RequestAnnotation, token)
}

// await waits until a SecretRotation's Ready condition, written as "status reason: message", holds all the parts.
func (f *fixture) await(name string, parts ...string) {
	f.t.Helper()
	var matchers []OmegaMatcher
	for _, part := range parts {
		matchers = append(matchers, ContainSubstring(part))
	}
	f.Eventually(func() string {
		rotation := f.rotation(name)
		if ready := readyCondition(rotation); ready.ObservedGeneration == rotation.Generation {
			return fmt.Sprintf("%s %s: %s", ready.Status, ready.Reason, ready.Message)
		}
		return "not observed"
	}).Should(And(matchers...))
}

func (f *fixture) awaitVersion(version int) {
	f.t.Helper()
	f.await("db", fmt.Sprintf("True Succeeded: Version %d ", version))
}

func (f *fixture) awaitStaged() string {
	f.t.Helper()
	f.Eventually(f.staged).ShouldNot(BeEmpty())
	return f.staged()
}

// expectRest proves without waiting that nothing more is coming: one more reconcile writes nothing.
func (f *fixture) expectRest() reconcile.Result {
	f.t.Helper()
	versions := func() string {
		return strings.Join([]string{f.rotation("db").ResourceVersion, f.secret("db").ResourceVersion, f.secret(names.Staging("db")).ResourceVersion}, " ")
	}
	before := versions()
	result, err := f.reconciler.Reconcile(f.t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rotation("db"))})
	f.must(err)
	f.Expect(versions()).To(Equal(before))
	return result
}
