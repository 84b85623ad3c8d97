//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// hack/bed/release gives the last release's image this name.
const (
	releasedRepository, releasedTag = "localhost/silken-release", "test"
	releasedImage                   = releasedRepository + ":" + releasedTag
)

// An unfinishedWork begins something under the last release, in a Workspace "app" whose sink is "db".
// It returns once that can go no further. Then resume lets it go on, and check waits for its end.
type unfinishedWork func(s *scene) (resume, check func())

func TestAnUpgradeFinishesWhatTheLastReleaseBeganAndRepeatsNothing(t *testing.T) {
	upgrade := newSerialScene(t).installLastRelease()

	works := map[string]unfinishedWork{
		"an apply in flight":              applyInFlight,
		"a plan waiting in its pod":       planWaitingInItsPod,
		"a plan held with no pod":         planHeldWithNoPod,
		"a rotation staged with no pod":   rotationStagedWithNoPod,
		"a Workspace at rest, still warm": warmWorkspaceAtRest,
	}
	// Subtests that call Parallel are limited in number, and these must all be under way at once.
	var begun, ended sync.WaitGroup
	upgraded := make(chan struct{})
	begun.Add(len(works))
	for name, begin := range works {
		ended.Go(func() {
			hasBegun := sync.OnceFunc(begun.Done)
			defer hasBegun()
			t.Run(name, func(t *testing.T) {
				s := newSerialScene(t)
				resume, check := begin(s)
				before := s.get("app").Status
				hasBegun()
				<-upgraded
				s.isLeftAsItWas(before)
				resume()
				check()
			})
		})
	}
	defer ended.Wait()
	func() {
		defer close(upgraded)
		begun.Wait()
		upgrade()
	}()
}

// applyInFlight is delivering a generated value, so the new operator has only the old runner's word to publish on.
func applyInFlight(s *scene) (resume, check func()) {
	gate := s.probe.HoldCancellable(probe.Create, "last")
	ws := s.workspace("app", oneSink+plainObject("last", "probe_secret.db")+`output "id" { value = probe_secret.last.id }`, passwordVar())
	ws.Spec.WriteOutputsToSecret = &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: "outputs"}}
	s.create(ws)
	s.failing("app", v1alpha1.ReasonSecretNotFound)
	s.create(s.passwordRotation("db", &v1alpha1.Generate{}))
	s.reached(gate)
	s.atWork("app")
	s.ranOn("app-1", releasedImage)
	staged := watchFor(s.secretData(names.Staging("db"))["password"])
	s.secretIs("db", nil)

	return gate.Release, func() {
		s.inEffect("db", 1)
		s.secretIs("db", map[string]string{"password": staged})
		s.delivered("app", "var.password", 1)
		s.wasSent("db", 1, staged)
		s.wasCreated(1, "db", "last")
		s.secretIs("outputs", map[string]string{"id": s.probe.Value("last", "id")})
		s.isManaged("db", "last")
		s.isUnlocked()

		s.requestRotation("db")
		s.inEffect("db", 2)
		s.rotatedOnTheNewImage("app-2", watchFor(s.secretData("db")["password"]))
		s.hasHistory("Apply Change Succeeded", "Apply Rotation Succeeded")
	}
}

func planWaitingInItsPod(s *scene) (resume, check func()) {
	password, plan := s.planForApproval(keptWarm(time.Hour))
	s.hasHistory("Apply Change Waiting")
	s.ranOn("app-1", releasedImage)

	return func() { s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID) }, func() {
		s.delivered("app", "var.password", 1)
		s.wasSent("db", 1, password)
		s.wasWritten("db", 1)
		s.isManaged("db")
		s.hasHistory("Apply Change Succeeded")
	}
}

// planHeldWithNoPod is planned again by the new image, which must give it the same ID.
func planHeldWithNoPod(s *scene) (resume, check func()) {
	password, plan := s.planForApproval(noWaiting())
	s.await("app", "waiting with no pod", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.ActiveRun == "" })
	s.hasHistory("Apply Change Held")

	return func() { s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID) }, func() {
		s.delivered("app", "var.password", 1)
		s.wasSent("db", 1, password)
		s.wasWritten("db", 1)
		s.isManaged("db")
		s.hasHistory("Apply Change Held", "Apply Approval Succeeded")
	}
}

// rotationStagedWithNoPod has its Run, and that Run's Role, from the old operator and its pod from the new one.
func rotationStagedWithNoPod(s *scene) (resume, check func()) {
	old := s.newPassword()
	s.create(s.passwordRotation("db", &v1alpha1.Generate{}))
	s.inEffect("db", 1)
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Runner = noWaiting()
	s.create(ws)
	s.ready("app")
	lift := s.refuseWrites(names.Runner("app-2"))
	s.requestRotation("db")
	s.await("app", "refused a pod", func(_ *v1alpha1.Workspace, ready metav1.Condition) bool {
		return strings.Contains(ready.Message, refusedByPolicy)
	})
	s.must(bed.kube.Get(s.Context(), s.key(names.Runner("app-2")), &rbacv1.Role{}))
	staged := watchFor(s.secretData(names.Staging("db"))["password"])
	s.secretIs("db", map[string]string{"password": old})

	return lift, func() {
		s.inEffect("db", 2)
		s.secretIs("db", map[string]string{"password": staged})
		s.gone(&corev1.Secret{ObjectMeta: s.meta(names.Staging("db"))})
		s.delivered("app", "var.password", 2)
		s.wasSent("db", 2, staged)
		s.wasWritten("db", 2)
		s.hasHistory("Apply Change Succeeded", "Apply Rotation Succeeded")
	}
}

func warmWorkspaceAtRest(s *scene) (resume, check func()) {
	s.newPassword()
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Runner = keptWarm(time.Hour)
	s.create(ws)
	s.ready("app")
	s.ranOn("app-1", releasedImage)
	if !s.runNamed("app-1").Status.Warm {
		s.Error("the old pod did not stay")
	}

	// A whole apply by the new image must find that the sink holds its value.
	return func() { s.requestRun("app") }, func() {
		s.delivered("app", "var.password", 1)
		s.wasWritten("db", 1)
		s.gone(&corev1.Pod{ObjectMeta: s.meta(names.Runner("app-1"))})
		s.rotatedOnTheNewImage("app-3", s.newPassword())
		s.hasHistory("Apply Change Succeeded", "Apply Request Succeeded", "Apply Rotation Succeeded")
	}
}

func (s *scene) planForApproval(runner *v1alpha1.Runner) (password string, plan *v1alpha1.Plan) {
	s.Helper()
	password = s.newPassword()
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.Approval, ws.Spec.Runner = v1alpha1.ApprovalManual, runner
	s.create(ws)
	return password, s.awaiting("app", "")
}

// isLeftAsItWas waits until the new operator has looked at the Workspace, and checks that it has started and ended no Run.
func (s *scene) isLeftAsItWas(before v1alpha1.WorkspaceStatus) {
	s.Helper()
	// This edit needs no Run, and shows in the observed generation.
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Interval = &metav1.Duration{Duration: 2 * time.Hour} })
	now := s.await("app", "seen by the new operator", func(*v1alpha1.Workspace, metav1.Condition) bool { return true }).Status
	if now.ActiveRun != before.ActiveRun || !equality.Semantic.DeepEqual(now.LastRun, before.LastRun) {
		s.Errorf("Run %q was active after %+v, and now %q is after %+v", before.ActiveRun, before.LastRun, now.ActiveRun, now.LastRun)
	}
}

// rotatedOnTheNewImage checks that a Run made the sink's second and last write.
func (s *scene) rotatedOnTheNewImage(run, value string) {
	s.Helper()
	s.delivered("app", "var.password", 2)
	s.wasSent("db", 2, value)
	s.wasWritten("db", 2)
	s.ranOn(run, s.leadingOperator("").Spec.Containers[0].Image)
}

// ranOn checks the image of a Run's pod, which must still be there.
func (s *scene) ranOn(run, image string) {
	s.Helper()
	var pod corev1.Pod
	s.must(bed.kube.Get(s.Context(), s.key(s.runNamed(run).Status.Pod), &pod))
	if got := pod.Spec.Containers[0].Image; got != image {
		s.Errorf("Run %s has a pod of %s, want %s", run, got, image)
	}
}

// installLastRelease replaces the bed's chart, CRDs and image with those of the last release. The upgrade
// back to the present ones happens when the test ends, if not before.
func (s *scene) installLastRelease() (upgrade func()) {
	s.Helper()
	output := func(program string, args ...string) []byte {
		cmd := exec.CommandContext(s.Context(), program, args...)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		s.must(err)
		return out
	}
	checkout := strings.TrimSpace(string(output("../../hack/bed/release")))
	values := filepath.Join(s.TempDir(), "values.json")
	s.must(os.WriteFile(values, output("helm", "get", "values", "silken", "--namespace=silken-system", "--output=json"), 0o600))
	install := func(chart string, args ...string) {
		s.mustExec("helm", append([]string{"upgrade", "silken", chart, "--namespace=silken-system", "--force-conflicts"}, args...)...)
	}

	present := s.leadingOperator("").Spec.Containers[0].Image
	upgraded := false
	upgrade = func() {
		if !upgraded {
			install("../../charts/silken", "--values="+values)
			s.operatorRuns(present)
			upgraded = true
		}
	}
	s.Cleanup(upgrade)
	install(filepath.Join(checkout, "charts/silken"), "--values="+filepath.Join(checkout, "hack/bed/values.yaml"),
		"--set=image.repository="+releasedRepository+",image.tag="+releasedTag)
	s.operatorRuns(releasedImage)
	return upgrade
}

func (s *scene) operatorRuns(image string) {
	s.Helper()
	s.until(func() string {
		got := s.leadingOperator("").Spec.Containers[0].Image
		return unmetUnless(got == image, "the operator runs %s, want %s", got, image)
	})
}
