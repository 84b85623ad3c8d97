//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// leased is a resource with a lease of its own, under the same name.
func leased(name, after string) string {
	return fmt.Sprintf(`
ephemeral "probe_lease" %[1]q {
  name          = %[1]q
  renew_seconds = 0.5
}
resource "probe_secret" %[1]q {
  name             = %[1]q
  value_wo         = ephemeral.probe_lease.%[1]s.token
  value_wo_version = 1
  depends_on       = [%[2]s]
}
`, name, after)
}

func TestLeasesAreClosedAndStateIsSavedHoweverAnApplyEndsAndItsRetryDuplicatesNothing(t *testing.T) {
	// When the apply ends, one resource is done, one is cut short, one is in flight and finishes, and one has not begun.
	module := leased("done", "") + leased("cut", "probe_secret.done") + leased("finishing", "probe_secret.done") + leased("queued", "probe_secret.cut")
	tests := map[v1alpha1.Reason]struct {
		timeout time.Duration
		end     func(s *scene, cut *probe.Gate, run string, pod *corev1.Pod)
	}{
		v1alpha1.ReasonSucceeded: {time.Hour, func(_ *scene, cut *probe.Gate, _ string, _ *corev1.Pod) { cut.Release() }},
		v1alpha1.ReasonApplyFailed: {time.Hour, func(s *scene, cut *probe.Gate, run string, _ *corev1.Pod) {
			defer s.probe.Fail(probe.Create, "cut", "out of order")()
			cut.Release()
			s.until(func() string { return unmetUnless(len(s.probe.Failures()) > 0, "Run %s has not met the failure", run) })
		}},
		v1alpha1.ReasonTimedOut: {25 * time.Second, func(s *scene, cut *probe.Gate, _ string, _ *corev1.Pod) { s.givenUp(cut) }},
		v1alpha1.ReasonInterrupted: {time.Hour, func(s *scene, cut *probe.Gate, _ string, pod *corev1.Pod) {
			s.asksDrainsToWait(pod)
			s.must(bed.kube.Delete(s.Context(), pod))
			s.givenUp(cut)
		}},
		v1alpha1.ReasonCancelled: {time.Hour, func(s *scene, cut *probe.Gate, run string, _ *corev1.Pod) {
			s.kubectl("", "annotate", "tofurun", run, v1alpha1.CancelAnnotation+"=now")
			s.givenUp(cut)
		}},
	}
	t.Parallel()
	for reason, test := range tests {
		t.Run(string(reason), func(t *testing.T) {
			s := newScene(t)
			cut, finishing := s.probe.HoldCancellable(probe.Create, "cut"), s.probe.Hold(probe.Create, "finishing")
			ws := s.workspace("app", module)
			ws.Spec.Timeout = &metav1.Duration{Duration: test.timeout}
			s.create(ws)
			s.reached(cut)
			s.reached(finishing)
			// No retry may take the lock or open leases of its own.
			s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = true })
			s.renewed("cut")
			run, pod := s.atWork("app")

			test.end(s, cut, run, pod)
			// A second signal would have killed the engine, which then could not save this one.
			finishing.Release()
			s.runEndsWith(run, reason)
			s.closedEveryLease()
			s.savedAndUnlocked("done", "finishing")

			s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = false })
			if reason == v1alpha1.ReasonCancelled {
				s.hasKstatus(s.failing("app", reason), v1alpha1.StalledCondition)
				s.requestRun("app")
			}
			s.ready("app")
			s.wasCreated(1, "done", "cut", "finishing", "queued")
			s.closedEveryLease()
		})
	}
}

// asksDrainsToWait checks that autoscalers are told to leave a pod alone, and that the eviction API refuses to take it.
func (s *scene) asksDrainsToWait(pod *corev1.Pod) {
	s.Helper()
	if notes := pod.Annotations; notes["cluster-autoscaler.kubernetes.io/safe-to-evict"] != "false" || notes["karpenter.sh/do-not-disrupt"] != "true" {
		s.Errorf("the pod's annotations are %v", notes)
	}
	s.until(func() string {
		err := bed.kube.SubResource("eviction").Create(s.Context(), pod, &policyv1.Eviction{}, client.DryRunAll)
		return unmetUnless(apierrors.IsTooManyRequests(err), "an eviction is answered with %v", err)
	})
}

func (s *scene) givenUp(gate *probe.Gate) {
	s.Helper()
	select {
	case <-gate.Abandoned():
	case <-time.After(patience):
		s.Fatal("the engine was never asked to stop")
	}
}

// renewed waits for a renewal later than now.
func (s *scene) renewed(lease string) {
	s.Helper()
	seen := len(s.probe.Events())
	s.until(func() string {
		if !slices.ContainsFunc(s.probe.Events()[seen:], func(e probe.Event) bool { return e.Op == probe.Renew && e.Name == lease }) {
			return "the lease is not renewed"
		}
		return ""
	})
}

func (s *scene) runEndsWith(name string, reason v1alpha1.Reason) {
	s.Helper()
	var run v1alpha1.Run
	s.until(func() string {
		if s.must(bed.kube.Get(s.Context(), s.key(name), &run)); !run.Status.Phase.Ended() {
			return "the Run has not ended"
		}
		return ""
	})
	if ready := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ReadyCondition); ready.Reason != string(reason) {
		s.Errorf("the Run ended with %s (%s), want %s", ready.Reason, ready.Message, reason)
	}
}

func (s *scene) closedEveryLease() {
	s.Helper()
	closes := map[string]int{}
	events := s.probe.Events()
	for _, event := range events {
		if event.Op == probe.Close {
			closes[event.Token]++
		}
	}
	for _, event := range events {
		if event.Op == probe.Open && closes[watchFor(event.Token)] != 1 {
			s.Errorf("a lease %q was closed %d times, want once", event.Name, closes[event.Token])
		}
	}
}

func (s *scene) savedAndUnlocked(resources ...string) {
	s.Helper()
	state := s.object(defaultBucket, s.stateKey("app"))
	for _, name := range resources {
		if !strings.Contains(state, `"`+name+`"`) {
			s.Errorf("state lacks probe_secret.%s: %s", name, state)
		}
	}
	locks, err := bed.s3.ListObjectsV2(s.Context(), &s3.ListObjectsV2Input{Bucket: aws.String(defaultBucket), Prefix: aws.String(s.stateKey("app") + ".tflock")})
	s.must(err)
	if len(locks.Contents) > 0 {
		s.Error("the state is still locked")
	}
}
