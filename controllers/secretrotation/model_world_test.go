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

	appsv1 "k8s.io/api/apps/v1"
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

// modelLimit is every limit of a modelled SecretRotation, and onlyUser the name of the one with no slots.
const (
	modelLimit = 90 * time.Second
	onlyUser   = "a"
)

type worldKind int

const (
	oneValue worldKind = iota
	generatedSlots
	mintedSlots
)

// world is a namespace in memory with the SecretRotation "db", its Workspaces, the systems that they write to, and a consumer.
type world struct {
	t          *testing.T
	random     *rand.Rand
	api        client.WithWatch
	clock      *clocktesting.FakeClock
	kind       worldKind
	spec       v1alpha1.SecretRotationSpec
	workspaces []*modelWorkspace
	// pods are what each of the consumer's pods started with.
	pods                 map[string]login
	podsFail, checksFail bool
	// wasLive has the values that have been in the live Secret, passed those that a check has logged in with,
	// and reached counts the states that status has shown.
	wasLive map[string]bool
	passed  map[login]bool
	reached map[string]int
	story   []string
	serial  int
}

func newWorld(t *testing.T, seed uint64, reached map[string]int) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), clock: clocktesting.NewFakeClock(date("2030-01-01T00:00:00Z")),
		kind: []worldKind{oneValue, generatedSlots, oneValue, mintedSlots}[seed%4],
		pods: map[string]login{}, wasLive: map[string]bool{}, passed: map[login]bool{}, reached: reached,
	}
	reached["worlds"]++
	w.connect()
	for _, object := range []client.Object{
		&corev1.Secret{ObjectMeta: inModel("db")}, &corev1.PodTemplate{ObjectMeta: inModel("login"), Template: readsTheSecret},
		&appsv1.Deployment{ObjectMeta: inModel("api"), Spec: appsv1.DeploymentSpec{Template: readsTheSecret}},
	} {
		w.must(w.api.Create(t.Context(), object))
	}
	w.writeLive("first")
	w.chooseSpec()
	for i := range map[bool]int{false: 1 + w.random.IntN(3), true: 1}[w.kind == mintedSlots] {
		ws := &modelWorkspace{world: w, name: fmt.Sprint("ws", i), onlyLogsIn: i > 0 && w.random.IntN(4) == 0, sinks: map[string]string{onlyUser: "first"}}
		w.workspaces = append(w.workspaces, ws)
		ws.setExists(true)
	}
	w.createRotation(w.spec)
	w.settle()
	for _, ws := range w.workspaces {
		ws.setGated(w.random.IntN(3) == 0)
	}
	return w
}

func (w *world) chooseSpec() {
	w.spec = generated(api)
	w.spec.Generate.Length = 8
	limit := &metav1.Duration{Duration: modelLimit}
	if w.random.IntN(2) == 0 {
		w.spec.Verify = &v1alpha1.Verify{PodTemplateRef: v1alpha1.LocalReference{Name: "login"}, Timeout: limit}
	}
	if w.random.IntN(2) == 0 {
		w.spec.RollbackAfter = limit
	}
	if w.kind == oneValue {
		return
	}
	if w.random.IntN(2) == 0 {
		w.spec.RetireAfter = limit
	}
	for _, name := range []string{"a", "b"} {
		slot := v1alpha1.Slot{Name: name, Data: map[string]v1alpha1.Text{"username": v1alpha1.Text(name)}}
		if w.kind == mintedSlots {
			w.spec.Generate, slot.Outputs = nil, map[string]v1alpha1.OutputName{"password": v1alpha1.OutputName(name)}
			slot.Resource = &v1alpha1.MintingResource{Workspace: "ws0", Address: "key." + name}
		} else {
			slot.SecretKeyRef = &v1alpha1.KeyReference{Name: "slots", Key: name}
		}
		w.spec.Slots = append(w.spec.Slots, slot)
	}
}

// connect makes the API server, which lacks what a real one does for UIDs, times and generations.
func (w *world) connect() {
	scheme := runtime.NewScheme()
	w.must(errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	w.api = fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&v1alpha1.SecretRotation{}).
		WithObjectTracker(clienttesting.NewObjectTracker(scheme, serializer.NewCodecFactory(scheme).UniversalDecoder())).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
				o.SetUID(types.UID(w.unique("uid")))
				o.SetCreationTimestamp(metav1.NewTime(w.clock.Now()))
				return c.Create(ctx, o, options...)
			},
			Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
				if _, partial := o.(*metav1.PartialObjectMetadata); !partial {
					return c.Patch(ctx, o, patch, options...)
				}
				data, err := patch.Data(o)
				w.must(err)
				if o.GetName() != "api" {
					return c.Patch(ctx, w.secret(o.GetName()), client.RawPatch(patch.Type(), data))
				}
				deployment := fetch(w, "api", &appsv1.Deployment{})
				w.must(c.Patch(ctx, deployment, client.RawPatch(patch.Type(), data)))
				deployment.Generation++
				return c.Update(ctx, deployment)
			},
		}).Build()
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
func (w *world) live() login { return loginIn(w.secret("db")) }

func (w *world) secrets() []corev1.Secret {
	var list corev1.SecretList
	w.must(w.api.List(w.t.Context(), &list))
	return list.Items
}

func (w *world) writers() []*modelWorkspace {
	return slices.DeleteFunc(slices.Clone(w.workspaces), func(ws *modelWorkspace) bool { return ws.onlyLogsIn })
}

func (w *world) writeLive(value string) {
	w.note("a person writes %q", value)
	live := w.secret("db")
	live.Data, w.wasLive[value] = map[string][]byte{"username": []byte(onlyUser), "password": []byte(value)}, true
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
	var pods corev1.PodList
	w.must(errors.Join(w.api.Delete(w.t.Context(), old), w.api.List(w.t.Context(), &pods)))
	collect := func(object client.Object) {
		if metav1.IsControlledBy(object, old) {
			w.must(w.api.Delete(w.t.Context(), object))
		}
	}
	for _, found := range w.secrets() {
		collect(&found)
	}
	for _, found := range pods.Items {
		collect(&found)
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
	rotation := w.rotation()
	all := fmt.Sprint(rotation.Status.Version, rotation.Status.PendingVersion, rotation.Status.Step, readyCondition(rotation).Reason, w.pods)
	for _, s := range w.secrets() {
		if s.Labels[componentLabel] == "" {
			all += fmt.Sprint(s.Name, s.Data, s.Annotations)
		}
	}
	for _, ws := range w.workspaces {
		if ws.fault == sound {
			all += fmt.Sprint(ws.sinks, ws.asked)
		}
	}
	return all
}
