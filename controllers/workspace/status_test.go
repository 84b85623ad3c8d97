package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

type runEdit = func(*v1alpha1.Run)

// secondRun follows the apply that appliedOnce records.
func secondRun(runType v1alpha1.RunType, edits ...runEdit) *v1alpha1.Run {
	run := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Name: "app-2"}, Spec: v1alpha1.RunSpec{Number: 2, Type: runType, Digest: "d2", Basis: "b2"}}
	run.Spec.Revision, run.Status.Phase = "r2", v1alpha1.RunRunning
	for _, edit := range edits {
		edit(run)
	}
	return run
}

func appliedOnce() *v1alpha1.Workspace {
	last := &v1alpha1.RunSummary{Name: "app-1", Number: 1, Type: v1alpha1.RunApply, Phase: v1alpha1.RunSucceeded, Digest: "d1"}
	ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Status: v1alpha1.WorkspaceStatus{
		LastRun: last, LastApply: last.DeepCopy(), LastAppliedRun: "app-1", LastAppliedBasis: "b1", LastAppliedRevision: "r1", LastAttemptedRevision: "r1", Lineage: "l1",
	}}
	ws.Status.Plan, ws.Status.Lock = &v1alpha1.Plan{ID: "p1"}, &v1alpha1.StateLock{ID: "lock"}
	ws.Status.Rotations = []v1alpha1.Rotation{{Source: "var.password", Version: 1}}
	return ws
}

func endedAs(phase v1alpha1.RunPhase, reason v1alpha1.Reason) runEdit {
	return func(run *v1alpha1.Run) {
		state := condition.Idle
		if phase == v1alpha1.RunSucceeded {
			state = condition.Ready
		}
		condition.Verdict{State: state, Reason: reason, Message: "why"}.End(run, phase, noon)
	}
}

var (
	succeeds = endedAs(v1alpha1.RunSucceeded, v1alpha1.ReasonSucceeded)
	fails    = endedAs(v1alpha1.RunFailed, v1alpha1.ReasonApplyFailed)
	isHeld   = endedAs(v1alpha1.RunHeld, v1alpha1.ReasonAwaitingApproval)
	cancels  = endedAs(v1alpha1.RunCancelled, v1alpha1.ReasonSuperseded)
)

func began(run *v1alpha1.Run) { run.Status.StartedAt = &metav1.Time{Time: noon} }
func plans(run *v1alpha1.Run) { run.Status.Plan = &v1alpha1.Plan{ID: "p2", Addresses: []string{"a.b"}} }

func applies(run *v1alpha1.Run) {
	run.Status.ApplyStarted, run.Status.Lineage = true, "l2"
	run.Status.Rotations = []v1alpha1.Rotation{{Source: "var.password", Version: 2}}
}

func appliesAll(run *v1alpha1.Run)     { run.Status.Applied = true }
func answersRequest(run *v1alpha1.Run) { run.Spec.Request = "t" }
func checksDrift(run *v1alpha1.Run)    { run.Spec.DriftCheck = true }
func refreshes(run *v1alpha1.Run) {
	run.Spec.Operation = &v1alpha1.Operation{Token: "o", RefreshOnly: true}
}
func plansRef(run *v1alpha1.Run) { run.Spec.Operation = &v1alpha1.Operation{Token: "o", PlanRef: "pr"} }

func inState(run *v1alpha1.Run) {
	run.Spec.Configuration.State, run.Status.StateExists = &v1alpha1.State{S3: &v1alpha1.S3State{Bucket: "b", Key: "k"}}, true
}

// fieldsOf lists what the table below compares, in a form that is short to write.
func fieldsOf(status v1alpha1.WorkspaceStatus, told []news) map[string]string {
	summary := func(s *v1alpha1.RunSummary) string {
		if s == nil {
			return ""
		}
		return fmt.Sprint(s.Name, " ", s.Phase, " ", s.Digest)
	}
	fields := map[string]string{
		"active": status.ActiveRun, "last": summary(status.LastRun), "apply": summary(status.LastApply),
		"rotation": summary(status.LastRotation), "operation": summary(status.LastOperation),
		"attempted": status.LastAttemptedRevision, "applied": status.LastAppliedRun + " " + status.LastAppliedRevision + " " + status.LastAppliedBasis,
		"handled": status.LastHandledRequest + status.LastHandledOperation + status.LastHandledUnlock, "outputs": status.OutputsRun,
		"plan": status.Plan.ID, "lineage": status.Lineage, "version": fmt.Sprint(status.Rotations[0].Version),
		"locked": fmt.Sprint(status.Lock != nil), "state": fmt.Sprint(status.State), "drifted": "", "events": "",
	}
	if drifted := meta.FindStatusCondition(status.Conditions, v1alpha1.DriftedCondition); drifted != nil {
		fields["drifted"] = string(drifted.Status)
	}
	for _, item := range told {
		fields["events"] = strings.TrimSpace(fields["events"] + " " + item.reason)
	}
	return fields
}

func TestWhatARunChangesInItsWorkspacesStatus(t *testing.T) {
	type changes = map[string]string
	// ends is what every Run that affects the status changes by ending, on top of the rest.
	ends := func(track, summary string, rest changes) changes {
		all := changes{"last": summary, track: summary, "locked": "false"}
		if track == "apply" {
			all["attempted"] = "r2"
		}
		maps.Copy(all, rest)
		return all
	}
	const succeeded, failed, held, inDoubt = "app-2 Succeeded d2", "app-2 Failed d2", "app-2 Held d2", "app-1 Succeeded unknown"
	for name, c := range map[string]struct {
		run  *v1alpha1.Run
		want changes
	}{
		"a plan shows while the Run goes on": {secondRun(v1alpha1.RunApply, plans), changes{"active": "app-2", "attempted": "r2", "plan": "p2"}},
		"so does a delivery":                 {secondRun(v1alpha1.RunRotate, applies), changes{"active": "app-2", "version": "2", "events": "Delivered"}},
		"but not before the apply has started": {
			secondRun(v1alpha1.RunRotate, applies, func(run *v1alpha1.Run) { run.Status.ApplyStarted = false }), changes{"active": "app-2"}},
		"a whole apply is the new baseline": {
			secondRun(v1alpha1.RunApply, applies, appliesAll, inState, answersRequest, succeeds),
			ends("apply", succeeded, changes{"applied": "app-2 r2 b2", "lineage": "l2", "version": "2", "state": "&{b k }", "handled": "t", "drifted": "False", "events": "Delivered"})},
		"a failed one is not, but may have written state": {
			secondRun(v1alpha1.RunApply, applies, inState, fails), ends("apply", failed, changes{"lineage": "l2", "version": "2", "state": "&{b k }", "events": "Delivered"})},
		"one that failed before applying has not": {secondRun(v1alpha1.RunApply, inState, fails), ends("apply", failed, nil)},
		"the digest is of what the runner read": {
			secondRun(v1alpha1.RunApply, fails, func(run *v1alpha1.Run) { run.Status.Digest = "read" }), ends("apply", "app-2 Failed read", nil)},
		"a destroy delivers nothing": {secondRun(v1alpha1.RunDestroy, applies, succeeds), ends("apply", succeeded, changes{"attempted": "r1", "lineage": "l2"})},
		"a rotation puts the last apply in doubt, and leaves a request to the next": {
			secondRun(v1alpha1.RunRotate, applies, answersRequest, succeeds),
			ends("rotation", succeeded, changes{"apply": inDoubt, "lineage": "l2", "version": "2", "events": "Delivered"})},
		"a held rotation answers the request": {secondRun(v1alpha1.RunRotate, answersRequest, isHeld), ends("rotation", held, changes{"handled": "t"})},
		"a blocked one does not": {
			secondRun(v1alpha1.RunRotate, answersRequest, endedAs(v1alpha1.RunHeld, v1alpha1.ReasonRotationBlocked)), ends("rotation", held, nil)},
		"an operation is answered":         {secondRun(v1alpha1.RunOperate, refreshes, succeeds), ends("operation", succeeded, changes{"handled": "o", "events": "OperationDone"})},
		"even by a failure":                {secondRun(v1alpha1.RunOperate, refreshes, fails), ends("operation", failed, changes{"handled": "o", "events": "OperationFailed"})},
		"but not while it awaits approval": {secondRun(v1alpha1.RunOperate, refreshes, isHeld), ends("operation", held, nil)},
		"the plan of another ref leaves the plan and the lock on show": {
			secondRun(v1alpha1.RunOperate, plansRef, plans, endedAs(v1alpha1.RunHeld, v1alpha1.ReasonPlanOnly)),
			changes{"last": held, "operation": held, "handled": "o", "events": "OperationDone"}},
		"a warm Run only counts": {secondRun(v1alpha1.RunWarm, succeeds), changes{"last": succeeded}},
		"outputs are on no track": {
			secondRun(v1alpha1.RunOutputs, succeeds, func(run *v1alpha1.Run) { run.Status.OutputsReady = true }), ends("last", succeeded, changes{"outputs": "app-2"})},
		"a Run cancelled in the queue leaves its track as it was": {
			secondRun(v1alpha1.RunApply, answersRequest, cancels), changes{"last": "app-2 Cancelled d2", "attempted": "r2"}},
		"one cancelled later is due again": {
			secondRun(v1alpha1.RunApply, answersRequest, began, cancels), changes{"last": "app-2 Cancelled d2", "apply": "app-2 Cancelled d2", "attempted": "r2"}},
		"an unlock is answered": {secondRun(v1alpha1.RunApply, fails, func(run *v1alpha1.Run) { run.Spec.Unlock = "u" }), ends("apply", failed, changes{"handled": "u"})},
		"held drift is told":    {secondRun(v1alpha1.RunApply, checksDrift, plans, isHeld), ends("apply", held, changes{"plan": "p2", "drifted": "True", "events": "DriftDetected"})},
		"so is its correction": {
			secondRun(v1alpha1.RunApply, checksDrift, plans, succeeds), ends("apply", succeeded, changes{"plan": "p2", "drifted": "False", "events": "DriftCorrected"})},
		"a held change is no drift": {secondRun(v1alpha1.RunApply, plans, isHeld), ends("apply", held, changes{"plan": "p2"})},
		"warnings become events": {
			secondRun(v1alpha1.RunApply, fails, func(run *v1alpha1.Run) { run.Status.Warnings = []v1alpha1.Warning{{Reason: "Odd"}} }), ends("apply", failed, changes{"events": "Odd"})},
	} {
		ws := appliedOnce()
		want := fieldsOf(ws.Status, nil)
		maps.Copy(want, c.want)
		told := absorb(ws, c.run)
		if diff := cmp.Diff(want, fieldsOf(ws.Status, told)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhatAnActiveRunHasFoundIsToldOnce(t *testing.T) {
	ws, run := appliedOnce(), secondRun(v1alpha1.RunApply, checksDrift, plans, applies)
	run.Status.Phase = v1alpha1.RunWaiting
	if first, second := absorb(ws, run), absorb(ws, run); len(first) != 2 || len(second) != 0 {
		t.Errorf("told %v and then %v, want a delivery and drift and then nothing", first, second)
	}
}

func TestFailuresAreCountedByTrackAndWhileTheInputsStayTheSame(t *testing.T) {
	ws := appliedOnce()
	for i, step := range []struct {
		run  *v1alpha1.Run
		want int32
	}{
		{secondRun(v1alpha1.RunApply, fails), 1},
		{secondRun(v1alpha1.RunApply, fails), 2},
		{secondRun(v1alpha1.RunRotate, applies, fails), 1},
		{secondRun(v1alpha1.RunApply, fails), 3},
		{secondRun(v1alpha1.RunApply, fails, func(run *v1alpha1.Run) { run.Spec.Digest = "other" }), 1},
		{secondRun(v1alpha1.RunApply, succeeds), 0},
	} {
		if absorb(ws, step.run); ws.Status.LastRun.Failures != step.want {
			t.Errorf("Run %d: got %d failures, want %d", i, ws.Status.LastRun.Failures, step.want)
		}
	}
}

func TestARunThatAPersonCancelledIsNotRetried(t *testing.T) {
	ws, run := appliedOnce(), secondRun(v1alpha1.RunApply, endedAs(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled))
	metav1.SetMetaDataAnnotation(&run.ObjectMeta, v1alpha1.CancelAnnotation, "now")
	absorb(ws, run)
	if last := ws.Status.LastApply; last.Phase != v1alpha1.RunFailed || !last.Stalled || last.Reason != v1alpha1.ReasonCancelled {
		t.Errorf("got %+v", last)
	}
}

func TestARunnerThatMayHoldTheLockIsRememberedUntilAnApplySucceeds(t *testing.T) {
	status := &v1alpha1.WorkspaceStatus{}
	end := func(reason v1alpha1.Reason, digest string, found v1alpha1.RunStatus, want ...v1alpha1.FormerRunner) {
		t.Helper()
		noteRecovery(status, &v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply, Digest: digest}, Status: found}, reason)
		if !slices.Equal(status.FormerRunners, want) {
			t.Fatalf("after %s: got %+v, want %+v", reason, status.FormerRunners, want)
		}
	}
	ended, inDoubt := v1alpha1.FormerRunner{Host: "a", Ended: true}, v1alpha1.FormerRunner{Host: "a"}
	rescued := v1alpha1.RunStatus{Phase: v1alpha1.RunFailed, Host: "a", EngineEnded: true, MayHoldLock: true}
	end(v1alpha1.ReasonStateRescued, "d", rescued, ended)
	// However long an outage lasts, the retries that took no lock do not crowd the holder out.
	for i := range 3 * formerRunners {
		end(v1alpha1.ReasonStateUnavailable, "d", v1alpha1.RunStatus{Phase: v1alpha1.RunFailed, Host: fmt.Sprint(i), EngineEnded: true}, ended)
	}
	// The same host, being warm, may go on to a Run that is lost, or of which nothing is known.
	end(v1alpha1.ReasonRunnerLost, "d", v1alpha1.RunStatus{Phase: v1alpha1.RunFailed, Host: "a"}, inDoubt)
	end(v1alpha1.ReasonStateRescued, "d", rescued, ended)
	end(v1alpha1.ReasonRunnerLost, unknownDigest, v1alpha1.RunStatus{Phase: v1alpha1.RunFailed}, inDoubt)
	end(v1alpha1.ReasonSucceeded, "d", v1alpha1.RunStatus{Phase: v1alpha1.RunSucceeded, Host: "b"}, inDoubt)
	end(v1alpha1.ReasonSucceeded, "d", v1alpha1.RunStatus{Phase: v1alpha1.RunSucceeded, Host: "b", ApplyStarted: true})
}

func TestRotatableIsUnknownWhileAReaderOfAStoreIsInDoubt(t *testing.T) {
	for want, rotation := range map[metav1.ConditionStatus]v1alpha1.Rotation{
		metav1.ConditionTrue: {}, metav1.ConditionUnknown: {Doubt: "cannot tell"}, metav1.ConditionFalse: {Doubt: "cannot tell", Problem: "t.r"},
	} {
		status := v1alpha1.WorkspaceStatus{Findings: v1alpha1.Findings{Rotations: []v1alpha1.Rotation{rotation}}}
		setRotatable(&status, 1)
		if got := status.Conditions[0]; got.Status != want || (got.Message == rotation.Doubt) != (want == metav1.ConditionUnknown) {
			t.Errorf("with %+v: got %+v", rotation, got)
		}
	}
}

func TestARehearsalStandsOnlyWhileTheApprovalThatItTookDoes(t *testing.T) {
	for name, c := range map[string]struct {
		// given is the approval when the rehearsal began, and now the present one. Its plan is p2.
		given, now string
		stands     bool
	}{
		"it needed none":           {"", "", true},
		"an old one is removed":    {"p1", "", true},
		"it is still approved":     {"p2", "p2", true},
		"the approval is removed":  {"p2", "", false},
		"another plan is approved": {"p2", "p3", false},
	} {
		run := secondRun(v1alpha1.RunApply, plans, endedAs(v1alpha1.RunHeld, v1alpha1.ReasonAwaitingOthers))
		run.Spec.ApprovedPlan, run.Spec.Rehearsal = c.given, true
		f := converged()
		f.current.digest, f.current.values = run.Spec.Digest, []v1alpha1.SourceValue{{Source: "var.password", Fingerprint: "f"}}
		f.ws.Annotations = map[string]string{v1alpha1.ApproveAnnotation: c.now}
		absorb(f.ws, run)
		if d := decide(f); (d.start == "") != c.stands || (len(rehearsed(f, d)) > 0) != c.stands {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}
