//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

func TestALaptopsLockIsLeftAloneReportedAndWaitedOut(t *testing.T) {
	s := newScene(t)
	const id = "0b1c52f6-6a3e-4a47-9d0c-1f7e0c2b9a11"
	since := time.Now().UTC().Add(-3*time.Hour - 10*time.Minute).Truncate(time.Second)
	lock := fmt.Sprintf(`{"ID":%q,"Operation":"OperationTypeApply","Info":"","Who":"alice@laptop","Version":"1.11.5","Created":%q,"Path":%q}`,
		id, since.Format(time.RFC3339), defaultBucket+"/"+s.stateKey("app"))
	s.upload(s.lockKey(), lock)
	s.create(s.workspace("app", labelled("first")))

	ws := s.failing("app", v1alpha1.ReasonStateLocked, "alice@laptop", "3h", id)
	s.hasKstatus(ws, v1alpha1.ReconcilingCondition)
	if got := ws.Status.Lock; got == nil || got.ID != id || got.Who != "alice@laptop" || !got.Since.Equal(&metav1.Time{Time: since}) {
		t.Errorf("status.lock is %+v, want that of %s", got, lock)
	}
	s.await("app", "retried", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.LastRun.Failures > 1 })
	if now := s.object(defaultBucket, s.lockKey()); now != lock || s.probe.Exists("thing") {
		t.Fatalf("the module was applied, or the lock is now %s", now)
	}

	s.removeObject(s.lockKey())
	if left := s.ready("app").Status.Lock; left != nil {
		t.Errorf("status.lock is still %+v", left)
	}
	s.isManaged("thing")
}

func TestTheLockOfAPodThatMerelyVanishedStaysUntilSomeoneGivesItsID(t *testing.T) {
	s := newScene(t)
	s.create(s.workspace("app", labelled("first")))
	s.ready("app")
	gate := s.probe.Hold(probe.Update, "thing")
	s.editMainTF("app", labelled("second"))
	s.reached(gate)
	run, pod := s.atWork("app")
	id := s.lockID()

	// This is what becomes of a pod whose node is lost: its object goes, and no kubelet has said that it ended.
	s.must(faults.Freeze(t.Context(), pod))
	s.must(bed.kube.Delete(t.Context(), pod, client.GracePeriodSeconds(0)))
	s.runEndsWith(run, v1alpha1.ReasonRunnerLost)
	lock := s.failing("app", v1alpha1.ReasonStateLocked, "no proof", v1alpha1.UnlockAnnotation, id).Status.Lock
	if host := s.runNamed(run).Status.Host; lock == nil || lock.ID != id || !strings.HasSuffix(lock.Who, "@"+host) {
		t.Errorf("status.lock is %+v, want %s, held by %s", lock, id, host)
	}

	unlock := func(id string) {
		s.annotate("app", v1alpha1.UnlockAnnotation, id)
		s.await("app", "past the unlock", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.LastHandledUnlock == id })
	}
	unlock("00000000-0000-4000-8000-000000000000")
	if now := s.lockID(); now != id {
		t.Fatalf("the lock is %s, want %s still", now, id)
	}
	s.holds("thing", "label", "first")

	unlock(id)
	s.ready("app")
	s.releasedLock(id)
	s.isUnlocked()
	s.holds("thing", "label", "second")
	s.isManaged("thing")
}

func TestALockWhoseReplyWasLostIsRecognisedAndCleared(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("first"))
	lost := s.throughS3Proxy(ws).Break(faults.Puts(".tflock"), faults.ReplyLost)
	s.create(ws)

	s.ready("app")
	if lost.Struck() != 1 {
		t.Fatalf("%d replies were lost, want 1", lost.Struck())
	}
	if note := s.event("app", "LockReleased"); !strings.Contains(note, s.runNamed("app-1").Status.Host) {
		t.Errorf("the event does not name the runner's own lock: %s", note)
	}
	s.isUnlocked()
	s.wasCreated(1, "thing")
	s.isManaged("thing")
}
