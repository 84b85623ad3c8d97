package secretrotation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// world is a namespace in memory with the SecretRotation "db", its Workspaces and the systems that they write to.
type world struct {
	t          *testing.T
	random     *rand.Rand
	api        client.WithWatch
	clock      *clocktesting.FakeClock
	workspaces []*modelWorkspace
	// wasLive has the values that have been in the live Secret, and reached counts the states that status has shown.
	wasLive map[string]bool
	reached map[string]int
	story   []string
	serial  int
}

func newWorld(t *testing.T, random *rand.Rand, reached map[string]int) *world {
	w := &world{t: t, random: random, reached: reached, clock: clocktesting.NewFakeClock(time.Now()), wasLive: map[string]bool{}}
	scheme := runtime.NewScheme()
	w.must(errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	w.api = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1alpha1.SecretRotation{}).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithInterceptorFuncs(interceptor.Funcs{Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			o.SetUID(types.UID(w.unique("uid")))
			o.SetCreationTimestamp(metav1.NewTime(w.clock.Now()))
			return c.Create(ctx, o, options...)
		}}).Build()
	w.must(w.api.Create(t.Context(), &corev1.Secret{ObjectMeta: inModel("db")}))
	w.writeLive("first")
	for i := range 1 + random.IntN(3) {
		ws := &modelWorkspace{world: w, name: fmt.Sprint("ws", i), logsIn: i > 0 && random.IntN(4) == 0}
		w.workspaces = append(w.workspaces, ws)
		ws.setExists(true)
	}
	w.createRotation(v1alpha1.SecretRotationSpec{SecretKeyRef: &password, Generate: &v1alpha1.Generate{Length: 8}})
	for _, ws := range w.workspaces {
		for ws.step(); ws.run != nil; ws.step() {
		}
		ws.setGated(random.IntN(3) == 0)
	}
	w.settle()
	return w
}

func inModel(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "model", Name: name} }

func (w *world) note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !slices.Contains(w.story[max(0, len(w.story)-8):], line) {
		w.story = append(w.story, line)
	}
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s\n%+v", strings.Join(w.story[max(0, len(w.story)-40):], "\n"), fmt.Sprintf(format, args...), w.rotation().Status)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) unique(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

// fetch leaves an object empty if it does not exist.
func fetch[T client.Object](w *world, name string, into T) T {
	w.must(client.IgnoreNotFound(w.api.Get(w.t.Context(), client.ObjectKey{Namespace: "model", Name: name}, into)))
	return into
}

func (w *world) secret(name string) *corev1.Secret { return fetch(w, name, &corev1.Secret{}) }
func (w *world) rotation() *v1alpha1.SecretRotation {
	return fetch(w, "db", &v1alpha1.SecretRotation{})
}
func (w *world) live() string { return string(w.secret("db").Data["password"]) }
func (w *world) ready() bool  { return readyCondition(w.rotation()).Status == metav1.ConditionTrue }

func (w *world) writers() []*modelWorkspace {
	return slices.DeleteFunc(slices.Clone(w.workspaces), func(ws *modelWorkspace) bool { return ws.logsIn })
}

func (w *world) writeLive(value string) {
	w.note("a person writes %q", value)
	live := w.secret("db")
	live.Data, w.wasLive[value] = map[string][]byte{"password": []byte(value)}, true
	w.must(w.api.Update(w.t.Context(), live))
}

func (w *world) edit(what string, change func(*v1alpha1.SecretRotation)) {
	w.note("%s", what)
	rotation := w.rotation()
	change(rotation)
	rotation.Generation++
	w.must(w.api.Update(w.t.Context(), rotation))
}

func (w *world) createRotation(spec v1alpha1.SecretRotationSpec) {
	w.must(w.api.Create(w.t.Context(), &v1alpha1.SecretRotation{ObjectMeta: inModel("db"), Spec: spec}))
	w.reconcile(&saboteur{})
}

func (w *world) replaceRotation() {
	w.note("the SecretRotation is deleted and made again")
	old := w.rotation()
	var secrets corev1.SecretList
	w.must(errors.Join(w.api.Delete(w.t.Context(), old), w.api.List(w.t.Context(), &secrets)))
	for _, owned := range secrets.Items {
		if metav1.IsControlledBy(&owned, old) {
			w.must(w.api.Delete(w.t.Context(), &owned))
		}
	}
	w.createRotation(old.Spec)
}

// reconcile uses a new Reconciler each time, so nothing is carried over in memory.
func (w *world) reconcile(s *saboteur) {
	r := &Reconciler{Client: interceptor.NewClient(w.api, s.funcs()), Reader: w.api, Events: &events.FakeRecorder{}, Clock: w.clock}
	_, err := r.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "model", Name: "db"}})
	if s.armed && s.struck() {
		w.note("operator: %s, at write %d", s.fault, s.nth)
		return
	}
	if err != nil {
		w.fail("reconciling: %v", err)
	}
	w.note("operator: %s %s", w.rotation().Status.Step, readyCondition(w.rotation()).Message)
	w.checkStatus()
}

// progress changes with anything but a retry that fails again.
func (w *world) progress() string {
	var secrets corev1.SecretList
	w.must(w.api.List(w.t.Context(), &secrets))
	all := []string{w.rotation().ResourceVersion}
	for _, s := range secrets.Items {
		all = append(all, s.Name, s.ResourceVersion)
	}
	for _, ws := range w.workspaces {
		all = append(all, ws.sink)
	}
	return strings.Join(all, " ")
}
