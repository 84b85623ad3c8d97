package workspace

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	clocks "k8s.io/utils/clock/testing"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/recent"
	"github.com/silken-operator/silken/internal/operator/refs"
)

const password = "not-for-the-log"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "team", Name: name} }

// newReconciler has a new Workspace that reads one Secret and writes its outputs to another.
func newReconciler(t *testing.T) (*Reconciler, *v1alpha1.Workspace) {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, corev1.AddToScheme(scheme))
	must(t, v1alpha1.AddToScheme(scheme))
	ws := &v1alpha1.Workspace{ObjectMeta: named("app")}
	ws.UID, ws.Spec.Source.Inline = "uid", map[string]string{"main.tf": ""}
	ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "password"}}}
	ws.Spec.WriteOutputsToSecret = &v1alpha1.OutputSecret{}
	ws.Spec.WriteOutputsToSecret.Name = "out"
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(ws, &v1alpha1.Run{}).
		WithObjects(ws, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ws.Namespace}}, &corev1.Secret{ObjectMeta: named("db"), Data: map[string][]byte{"password": []byte(password)}}).
		WithIndex(&v1alpha1.SecretRotation{}, rotationIndex, func(o client.Object) []string { return rotationKeys(o.(*v1alpha1.SecretRotation)) }).
		WithIndex(&v1alpha1.Run{}, runWorkspaceIndex, func(run client.Object) []string {
			if run.GetLabels()[v1alpha1.ArchivedLabel] != "" {
				// The operator's cache leaves these out.
				return nil
			}
			return []string{ws.Name}
		}).Build()
	return &Reconciler{
		Client: cluster, Reader: cluster, Events: &events.FakeRecorder{}, Clock: clock.RealClock{}, Shard: labels.Everything(),
		Defaults:  Defaults{State: v1alpha1.S3State{Bucket: "shared"}},
		revisions: &revisions{poller: refs.NewPoller(t.TempDir(), nil), asked: map[types.NamespacedName]question{}},
	}, ws
}

// onlyReads panics at a write, having no writer.
type onlyReads struct {
	client.Client
	reader client.Reader
}

func (c onlyReads) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return c.reader.Get(ctx, key, into, options...)
}

func (c onlyReads) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return c.reader.List(ctx, into, options...)
}

func TestObservingChangesNothingAndTheKeyThatItUsedIsStoredLater(t *testing.T) {
	r, ws := newReconciler(t)
	before, readOnly := ws.DeepCopy(), *r
	readOnly.Client = onlyReads{reader: r.Reader}
	f, err := (&reconciliation{Reconciler: &readOnly, ws: ws}).observe(t.Context(), facts{now: noon, ws: ws})
	must(t, err)
	must(t, f.current.problem)
	if diff := cmp.Diff(before, ws); diff != "" {
		t.Errorf("the Workspace was edited:\n%s", diff)
	}
	must(t, (&reconciliation{Reconciler: r, ws: ws}).act(t.Context(), f, decide(f)))
	key, err := inputs.ReadKey(t.Context(), r.Reader, ws.Namespace, ws.Name)
	must(t, err)
	if digest, err := inputs.TargetDigest(key, f.current.target); err != nil || digest != f.current.targetDigest {
		t.Errorf("the stored key gives %q and %v, want %q", digest, err, f.current.targetDigest)
	}
}

// countsReads notes the names that are read.
type countsReads struct {
	client.Reader
	mu    sync.Mutex
	names []string
}

func (c *countsReads) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.names = append(c.names, key.Name)
	return c.Reader.Get(ctx, key, into, options...)
}

func TestOnlyAPassThatDoesNoMoreThanReportGoesWithoutReadingTheInputs(t *testing.T) {
	r, ws := newReconciler(t)
	live := &countsReads{Reader: r.Reader}
	r.Reader, r.Recent = live, recent.New(clocks.NewFakeClock(noon))
	readsInput := func() bool {
		live.names = nil
		_, err := r.Reconcile(t.Context(), ctrl.Request{NamespacedName: client.ObjectKeyFromObject(ws)})
		must(t, err)
		return slices.Contains(live.names, "db")
	}
	patch := func(object client.Object, text string) func() {
		return func() {
			must(t, r.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(text))))
		}
	}
	for _, step := range []struct {
		what string
		do   func()
	}{
		{"the Workspace is new", func() {}},
		{"the input has changed", patch(&corev1.Secret{ObjectMeta: named("db")}, `{"data":{"password":"dHdv"}}`)},
		{"a Run is due with the same input", func() {
			ended := &v1alpha1.Run{ObjectMeta: named("app-1")}
			must(t, r.Client.Status().Patch(t.Context(), ended, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Cancelled","finishedAt":"2026-01-01T00:00:00Z"}}`))))
		}},
	} {
		if step.do(); !readsInput() {
			t.Errorf("the input is not read though %s", step.what)
		}
		// This pass takes in the key and the Run that the first may have made.
		readsInput()
		if readsInput() {
			t.Errorf("the input is still read long after %s", step.what)
		}
	}
	patch(ws, `{"metadata":{"generation":7}}`)()
	read := readsInput()
	if must(t, r.Client.Get(t.Context(), client.ObjectKeyFromObject(ws), ws)); read || ws.Status.ObservedGeneration != 7 {
		t.Errorf("to report generation %d, the input is read: %t", ws.Status.ObservedGeneration, read)
	}
}

func TestEachThingDoneIsLoggedOnceAndNothingElse(t *testing.T) {
	r, ws := newReconciler(t)
	var lines []string
	ctx := logr.NewContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	expect := func(want ...string) {
		t.Helper()
		lines = nil
		for range 3 {
			_, err := r.Reconcile(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(ws)})
			must(t, err)
		}
		if !slices.EqualFunc(lines, want, strings.Contains) || strings.Contains(strings.Join(lines, ""), password) {
			t.Fatalf("logged\n%s\nwant %q", strings.Join(lines, "\n"), want)
		}
	}
	patch := func(text string) {
		t.Helper()
		must(t, r.Client.Patch(ctx, ws, client.RawPatch(types.MergePatchType, []byte(text))))
	}
	report := func(number int64, edits ...runEdit) *v1alpha1.Run {
		t.Helper()
		run := &v1alpha1.Run{ObjectMeta: named(names.Run(ws.Name, number))}
		must(t, r.Client.Get(ctx, client.ObjectKeyFromObject(run), run))
		run.Finalizers = nil
		must(t, r.Client.Update(ctx, run))
		for _, edit := range edits {
			edit(run)
		}
		must(t, r.Client.Status().Update(ctx, run))
		return run
	}
	expect("made a fingerprint key", "started a Run")
	expect()

	report(1, func(run *v1alpha1.Run) { run.Status.Phase = v1alpha1.RunPending })
	patch(`{"spec": {"source": {"inline": {"main.tf": "# edited"}}}}`)
	expect("cancelled a Run", "started a Run", "took in a Run's result")

	report(2, plans, func(run *v1alpha1.Run) { run.Status.Phase, run.Status.Digest = v1alpha1.RunWaiting, run.Spec.Digest })
	patch(`{"metadata": {"annotations": {"` + v1alpha1.ApproveAnnotation + `": "p2"}}}`)
	expect("approved a Run's plan")

	run := report(2, succeeds, func(run *v1alpha1.Run) { run.Status.OutputsReady, run.Status.FinishedAt = true, new(metav1.Now()) })
	handed := &corev1.Secret{ObjectMeta: named(names.Runner(run.Name)), Data: map[string][]byte{"password": []byte(password)}}
	handed.OwnerReferences = []metav1.OwnerReference{{Name: run.Name, UID: run.UID, Controller: new(true)}}
	must(t, r.Client.Create(ctx, handed))
	expect("published the outputs", "took in a Run's result", "archived a Run")

	patch(`{"spec": {"suspend": true, "writeOutputsToSecret": null}}`)
	expect("removed the outputs")

	must(t, r.Client.Delete(ctx, ws))
	expect("removed the fingerprint key", "pruned a Run", "released the Workspace")
}
