//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// failedAtLeast waits until a Workspace's last apply was at least the nth failure in a row.
func (s *scene) failedAtLeast(name string, n int32) *v1alpha1.RunSummary {
	s.Helper()
	return s.await(name, fmt.Sprintf("past failure %d", n), func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastApply != nil && ws.Status.LastApply.Failures >= n
	}).Status.LastApply
}

// backdateFailures makes a failing Workspace's status say what it would after hours of that, and returns its last Run's number.
func (s *scene) backdateFailures(name string, failures int32, last time.Time) (number int64) {
	s.Helper()
	s.inOneRun(name, func() {
		ws := s.get(name)
		number = ws.Status.LastRun.Number
		patch := fmt.Appendf(nil, `{"status":{"lastApply":{"failures":%d,"finishedAt":%q}}}`, failures, last.UTC().Format(time.RFC3339))
		s.must(bed.kube.Status().Patch(s.Context(), ws, client.RawPatch(types.MergePatchType, patch)))
	})
	return number
}

func TestAModuleThatAlwaysFailsIsRetriedEverMoreSlowlyUntilAnInputChanges(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	mend := s.probe.Fail(probe.Create, "db", "out of order")
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.failedAtLeast("app", 3)
	s.hasKstatus(s.failing("app", v1alpha1.ReasonApplyFailed, "out of order"), v1alpha1.ReconcilingCondition)
	waitedFrom := func(since time.Time, number int64, want time.Duration) {
		t.Helper()
		if got := s.runNamed(names.Run("app", number)).CreationTimestamp.Sub(since); got < want {
			t.Errorf("Run %d began after %s, want %s", number, got, want)
		}
	}
	waitedFrom(s.runNamed("app-1").Status.FinishedAt.Time, 2, 2*time.Second)
	waitedFrom(s.runNamed("app-2").Status.FinishedAt.Time, 3, 4*time.Second)

	// With no cap this retry would be years away.
	const longest = 5 * time.Minute
	last := time.Now().Add(4*time.Second - longest).Truncate(time.Second)
	number := s.backdateFailures("app", 30, last)
	s.failedAtLeast("app", 31)
	waitedFrom(last, number+1, longest)

	// The next retry is further away than a test's patience, so only the new value can bring these Runs.
	password := s.newPassword()
	s.await("app", "counting failures afresh", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.LastApply.Failures < 30 })
	mend()
	s.ready("app")
	s.holds("db", "value_wo", password)
}

func TestAnErrorThatNoRetryCanMendIsStalledAtOnce(t *testing.T) {
	s := newScene(t)
	s.create(s.workspace("app", "# Nothing yet.\n"+`output "typo" { value = probe_secret.absent.id }`))
	stalled := func(fragments ...string) {
		t.Helper()
		ws := s.await("app", "failing", func(_ *v1alpha1.Workspace, ready metav1.Condition) bool {
			return ready.Status == metav1.ConditionFalse
		})
		s.hasKstatus(s.failing("app", ws.Status.LastRun.Reason, fragments...), v1alpha1.StalledCondition)
	}
	stalled("main.tf:2", "undeclared resource")
	s.editMainTF("app", `variable "size" {}`)
	stalled("size")
	s.editMainTF("app", "resource \"probe_secret\" \"thing\" {\n  name   = \"thing\"\n  colour = \"red\"\n}\n")
	stalled("main.tf:3", "colour")
	s.hasHistory("Apply Change Failed", "Apply Change Failed", "Apply Change Failed")
}

func TestAPodThatCannotStartSaysWhyWithinSecondsAndGivesUpItsSlot(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cause  string
		hasPod bool
		spoil  func(*scene, *v1alpha1.Workspace) (mend func())
	}{
		"unschedulable": {"node affinity/selector", true, func(s *scene, ws *v1alpha1.Workspace) func() {
			ws.Spec.Runner = &v1alpha1.Runner{NodeSelector: map[string]string{"silken.test/pool": "absent"}}
			return func() { s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Runner = nil }) }
		}},
		"over quota": {"exceeded quota", false, func(s *scene, _ *v1alpha1.Workspace) func() {
			quota := &corev1.ResourceQuota{ObjectMeta: s.meta("no-pods"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}}}
			s.create(quota)
			s.until(func() string {
				s.must(bed.kube.Get(s.Context(), s.key(quota.Name), quota))
				return unmetUnless(len(quota.Status.Used) > 0, "the quota is not in force")
			})
			return func() { s.must(bed.kube.Delete(s.Context(), quota)) }
		}},
		"refused by admission": {refusedByPolicy, false, func(s *scene, _ *v1alpha1.Workspace) func() { return s.refuseWrites("app-") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			ws := s.workspace("app", labelled("first"))
			mend := test.spoil(s, ws)
			s.create(ws)
			s.hasKstatus(s.failing("app", v1alpha1.ReasonPodNotStarted, test.cause), v1alpha1.ReconcilingCondition)
			run := s.runNamed("app-1")
			if took := time.Since(cmp.Or(run.Status.AdmittedAt, &run.CreationTimestamp).Time); took > 30*time.Second {
				t.Errorf("the cause was in status after %s", took)
			}
			if admitted := run.Status.Pod != ""; admitted != test.hasPod {
				t.Fatalf("the Run names a pod: %t, want %t", admitted, test.hasPod)
			}

			if test.hasPod {
				patch := fmt.Appendf(nil, `{"status":{"admittedAt":%q}}`, time.Now().Add(-10*time.Minute).UTC().Format(time.RFC3339))
				s.must(bed.kube.Status().Patch(t.Context(), run, client.RawPatch(types.MergePatchType, patch)))
				s.runEndsWith(run.Name, v1alpha1.ReasonPodNotStarted)
				s.gone(&corev1.Pod{ObjectMeta: s.meta(run.Status.Pod)})
			}

			mend()
			s.ready("app")
			s.isManaged("thing")
		})
	}
}
