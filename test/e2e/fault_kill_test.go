//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

func TestAKillInPlanApplyOrDestroyIsNamedAndItsLockIsReleasedByID(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kill   killer
		reason v1alpha1.Reason
		cause  string
	}{
		"the engine": {faults.KillEngine, v1alpha1.ReasonEngineKilled, "killed"},
		"the pod":    {faults.KillContainer, v1alpha1.ReasonRunnerLost, "137"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			ws := s.workspace("app", labelled("first"))
			ws.Spec.DeletionPolicy = v1alpha1.DeletionDestroy
			s.create(ws)
			s.ready("app")
			var locks []string
			// The retry must be held at a later gate, so that the failure stays in view.
			killAt := func(gate *probe.Gate) {
				s.reached(gate)
				run, pod := s.atWork("app")
				locks = append(locks, s.lockID())
				s.must(test.kill(t.Context(), pod))
				s.runEndsWith(run, test.reason)
				s.hasKstatus(s.failing("app", test.reason, test.cause), v1alpha1.ReconcilingCondition)
			}

			plan, apply := s.probe.HoldCancellable(probe.Read, "thing"), s.probe.HoldCancellable(probe.Update, "thing")
			retry := s.probe.Hold(probe.Update, "thing")
			s.editMainTF("app", labelled("second"))
			killAt(plan)
			killAt(apply)
			retry.Release()
			s.ready("app")
			s.holds("thing", "label", "second")
			s.isManaged("thing")

			destroy, retry := s.probe.HoldCancellable(probe.Delete, "thing"), s.probe.Hold(probe.Delete, "thing")
			s.must(bed.kube.Delete(t.Context(), ws))
			killAt(destroy)
			retry.Release()
			s.gone(ws)
			if state := s.object(defaultBucket, s.stateKey("app")); s.probe.Exists("thing") || strings.Contains(state, "probe_secret") {
				t.Errorf("the object was not destroyed; the state is %s", state)
			}
			for _, id := range locks {
				s.releasedLock(id)
			}
			s.isUnlocked()
			s.wasCreated(1, "thing")
		})
	}
}

func TestRunningOutOfMemoryIsNamedAndLeavesNoLock(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("first")+`output "hog" { value = length(indent(2000000000, "a\nb")) }`)
	ws.Spec.Runner = &v1alpha1.Runner{Resources: &v1alpha1.Resources{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("300Mi")}}}
	s.create(ws)
	// Under cgroup v1 the kernel kills only the engine. Under v2 it kills the whole container.
	s.await("app", "out of memory", func(_ *v1alpha1.Workspace, ready metav1.Condition) bool {
		killed := []v1alpha1.Reason{v1alpha1.ReasonEngineKilled, v1alpha1.ReasonRunnerLost}
		return slices.Contains(killed, v1alpha1.Reason(ready.Reason)) && strings.Contains(ready.Message, "memory") && strings.Contains(ready.Message, "runner.resources")
	})

	s.editMainTF("app", labelled("first"))
	s.ready("app")
	s.event("app", "LockReleased")
	s.isUnlocked()
	s.isManaged("thing")
}

// loseTwoCreates kills an apply in which "done" has been created, "cut" is in flight and takes effect,
// and "later" has not begun. It returns the module and what the Workspace then says.
func (s *scene) loseTwoCreates(kill killer) (string, *v1alpha1.UnsavedCreates) {
	s.Helper()
	module := plainObject("done", "") + plainObject("cut", "probe_secret.done") + plainObject("later", "probe_secret.cut")
	gate := s.probe.Hold(probe.Create, "cut")
	s.create(s.workspace("app", module))
	s.reached(gate)
	done := s.probe.Value("done", "id")
	s.journalHas(done, "probe_secret.cut")
	_, pod := s.atWork("app")
	s.must(kill(s.Context(), pod))

	ws := s.failing("app", v1alpha1.ReasonCreatesUnsaved, "probe_secret.cut", "probe_secret.done", v1alpha1.AcknowledgeAnnotation)
	s.hasKstatus(ws, v1alpha1.StalledCondition)
	gate.Release()
	s.until(func() string { return unmetUnless(s.probe.Exists("cut"), "the create in flight has had no effect") })
	unsaved := ws.Status.Unsaved
	want := []v1alpha1.UnsavedResource{{Address: "probe_secret.cut"}, {Address: "probe_secret.done", ID: done}}
	if unsaved == nil || unsaved.Count != 2 || !slices.Equal(unsaved.Resources, want) {
		s.Fatalf("status.unsaved is %+v, want %+v", unsaved, want)
	}
	s.wasCreated(1, "done", "cut")
	s.wasCreated(0, "later")
	s.isUnlocked()
	return module, unsaved
}

func (s *scene) journalHas(fragments ...string) {
	s.Helper()
	s.until(func() string {
		stored := s.object(defaultBucket, s.recordKey())
		lacks := func(fragment string) bool { return !strings.Contains(stored, fragment) }
		return unmetUnless(!slices.ContainsFunc(fragments, lacks), "the record lacks one of %q: %s", fragments, stored)
	})
}

func TestCreatesThatAKilledPodDidNotSaveAreImportedWithTheBlocksOffered(t *testing.T) {
	s := newScene(t)
	module, unsaved := s.loseTwoCreates(faults.KillContainer)
	imports := s.reported(unsaved.Report, v1alpha1.ReportImports)

	// The blocks as they are cover only the create whose ID is known.
	s.editMainTF("app", module+imports)
	left := s.failing("app", v1alpha1.ReasonCreatesUnsaved, "probe_secret.cut").Status.Unsaved
	if want := []v1alpha1.UnsavedResource{{Address: "probe_secret.cut"}}; !slices.Equal(left.Resources, want) {
		t.Errorf("status.unsaved has %+v, want %+v", left.Resources, want)
	}

	s.editMainTF("app", module+imports+fmt.Sprintf("\nimport {\n  to = probe_secret.cut\n  id = %q\n}\n", s.probe.Value("cut", "id")))
	left = s.ready("app").Status.Unsaved
	if stored := s.object(defaultBucket, s.recordKey()); left != nil || strings.Contains(stored, `"journal"`) {
		t.Errorf("status.unsaved is %+v and the record %s, want no trace of the kill", left, stored)
	}
	s.wasCreated(1, "done", "cut", "later")
	s.isManaged("done", "cut", "later")
}

func TestCreatesThatAKilledEngineDidNotSaveAreRepeatedOnlyOnceAcknowledged(t *testing.T) {
	s := newScene(t)
	_, unsaved := s.loseTwoCreates(faults.KillEngine)

	// Neither a new Workspace, nor a request, nor the acknowledgement of something else will do.
	s.remake(func() {})
	s.failing("app", v1alpha1.ReasonCreatesUnsaved, unsaved.ID)
	s.annotate("app", v1alpha1.AcknowledgeAnnotation, "yes")
	s.requestRun("app")
	s.failing("app", v1alpha1.ReasonCreatesUnsaved, unsaved.ID)
	s.wasCreated(1, "done", "cut")

	s.annotate("app", v1alpha1.AcknowledgeAnnotation, unsaved.ID)
	s.ready("app")
	s.wasCreated(2, "done", "cut")
	s.wasCreated(1, "later")
	s.isManaged("done", "cut", "later")
}

func TestACreateInWhichTheProviderCrashedIsAbandonedAloudOrBlocksTheDestroy(t *testing.T) {
	s := newScene(t)
	crashIn := func(gate *probe.Gate, address string) {
		s.reached(gate)
		s.journalHas(address)
		run, pod := s.atWork("app")
		s.must(faults.KillProcess(t.Context(), pod, "terraform-provi"))
		s.runEndsWith(run, v1alpha1.ReasonEngineKilled)
		s.failing("app", v1alpha1.ReasonCreatesUnsaved, address)
		gate.Release()
	}
	first, second := s.probe.Hold(probe.Create, "first"), s.probe.Hold(probe.Create, "second")
	ws := s.workspace("app", plainObject("kept", "")+plainObject("first", "probe_secret.kept"))
	ws.Spec.DeletionPolicy = v1alpha1.DeletionDestroy
	s.create(ws)
	crashIn(first, "probe_secret.first")
	s.editMainTF("app", plainObject("kept", ""))
	if note := s.event("app", "CreatesAbandoned"); !strings.Contains(note, "probe_secret.first") {
		t.Errorf("the event says %q", note)
	}
	s.ready("app")

	s.editMainTF("app", plainObject("kept", "")+plainObject("second", ""))
	crashIn(second, "probe_secret.second")
	s.must(bed.kube.Delete(t.Context(), ws))
	unsaved := s.failing("app", v1alpha1.ReasonCreatesUnsaved, "probe_secret.second", "Retain")
	unsaved = s.await(unsaved.Name, "past a refused destroy", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastRun.Type == v1alpha1.RunDestroy
	})
	if !s.probe.Exists("kept") {
		t.Fatal("the destroy went ahead")
	}
	s.annotate("app", v1alpha1.AcknowledgeAnnotation, unsaved.Status.Unsaved.ID)
	s.gone(ws)
	if s.wasCreated(1, "kept", "first", "second"); s.probe.Exists("kept") {
		t.Error("the acknowledged destroy left the object")
	}
}

func TestARotationThatIsKilledWhileReplacingItsSinkIsRetriedWithTheSameValue(t *testing.T) {
	s := newScene(t)
	old := s.newPassword()
	s.create(s.passwordRotation("db", &v1alpha1.Generate{}), s.workspace("app", strings.Replace(oneSink, "probe_secret", "probe_replaced", 1), passwordVar()))
	s.ready("app")
	s.inEffect("db", 1)

	gate, retry := s.probe.Hold(probe.Create, "db"), s.probe.Hold(probe.Create, "db")
	s.requestRotation("db")
	s.reached(gate)
	run, pod := s.atWork("app")
	s.must(faults.KillContainer(t.Context(), pod))
	s.runEndsWith(run, v1alpha1.ReasonRunnerLost)
	s.reached(retry)
	// The dead runner's request takes effect after all.
	gate.Release()
	s.until(func() string { return unmetUnless(s.probe.Exists("db"), "the create in flight has had no effect") })
	generated := watchFor(s.probe.Value("db", "value_wo"))
	s.secretIs("db", map[string]string{"password": old})

	retry.Release()
	s.inEffect("db", 2)
	s.delivered("app", "var.password", 2)
	s.secretIs("db", map[string]string{"password": generated})
	s.holds("db", "value_wo", generated)
	s.oneValuePerCompanion("db")
	s.isManaged("db")
	s.isUnlocked()
}
