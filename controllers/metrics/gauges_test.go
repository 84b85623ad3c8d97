package metrics

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

func conditions(state condition.State, reason v1alpha1.Reason) (all []metav1.Condition) {
	condition.Verdict{State: state, Reason: reason}.Set(&all, 1)
	return all
}

func byKey(runs ...*v1alpha1.Run) map[client.ObjectKey]*v1alpha1.Run {
	all := map[client.ObjectKey]*v1alpha1.Run{}
	for _, run := range runs {
		all[client.ObjectKeyFromObject(run)] = run
	}
	return all
}

func TestTheGaugesShowWhatTheStatusesSay(t *testing.T) {
	db := metav1.ObjectMeta{Namespace: "shop", Name: "db"}
	ws, rotation := v1alpha1.Workspace{ObjectMeta: db}, v1alpha1.SecretRotation{ObjectMeta: db}
	ws.Status.Conditions = append(conditions(condition.Retrying, v1alpha1.ReasonApplyFailed), metav1.Condition{Type: v1alpha1.DriftedCondition, Status: metav1.ConditionTrue})
	ws.Status.Audit, ws.Status.Rotations = &v1alpha1.Audit{Count: 3}, password(1, at(-60))
	ws.Status.Rotations[0].PendingVersion = 2
	rotation.Status = v1alpha1.SecretRotationStatus{
		LastRotationTime: at(-60), NextRotationTime: at(600), Workspaces: []v1alpha1.WorkspaceDelivery{{Name: "db"}, {Name: "api", Delivered: true}},
	}
	run := func(name, pod string, phase v1alpha1.RunPhase, made int) *v1alpha1.Run {
		return &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: *at(made)}, Status: v1alpha1.RunStatus{Phase: phase, Pod: pod}}
	}
	all := objects{runs: byKey(
		run("a", "", v1alpha1.RunPending, -5), run("b", "", v1alpha1.RunPending, 0), run("c", "c", v1alpha1.RunPending, -90),
		run("d", "d", v1alpha1.RunRunning, -90), run("e", "", v1alpha1.RunCancelled, -90),
	)}
	all.workspaces.Items, all.rotations.Items = []v1alpha1.Workspace{ws}, []v1alpha1.SecretRotation{rotation}

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { all.report(out, epoch.Add(2*time.Second)) }))
	if diff := cmp.Diff(map[string]float64{
		"silken_workspace_state shop ApplyFailed Retrying db":                      1,
		"silken_workspace_drifted shop db":                                         1,
		"silken_workspace_stored_secrets shop db":                                  3,
		"silken_workspace_rotation_undelivered shop db":                            1,
		"silken_workspace_secret_delivered_timestamp_seconds shop var.password db": 1_799_999_940,
		"silken_secretrotation_state shop Progressing db Progressing":              1,
		"silken_secretrotation_undelivered_workspaces shop db":                     1,
		"silken_secretrotation_diverged shop db":                                   0,
		"silken_secretrotation_last_rotation_timestamp_seconds shop db":            1_799_999_940,
		"silken_secretrotation_next_rotation_timestamp_seconds shop db":            1_800_000_600,
		"silken_secretrotation_step_seconds shop db None":                          0,
		"silken_secretrotation_verification shop None db":                          1,
		"silken_secretrotation_rolled_back shop db":                                0,
		"silken_secretrotation_rollback_failed shop db":                            0,
		"silken_queue_depth":                2,
		"silken_queue_longest_wait_seconds": 7,
		"silken_active_runs Pending":        1,
		"silken_active_runs Running":        1,
		"silken_active_runs Waiting":        0,
	}, gather(t, registry)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheGaugesShowTheStepTheCheckAndARollback(t *testing.T) {
	type status = v1alpha1.SecretRotationStatus
	verified := func(is metav1.ConditionStatus) []metav1.Condition {
		return []metav1.Condition{{Type: v1alpha1.VerifiedCondition, Status: is}}
	}
	delivering := []v1alpha1.RotationAttempt{{Steps: []v1alpha1.StepTime{{Step: v1alpha1.StepDelivering, StartedAt: *at(-90)}}}}
	for name, c := range map[string]struct {
		status status
		sample string
		want   float64
	}{
		"a step that waited for approval": {status{Step: v1alpha1.StepDelivering, StepStartedAt: at(-5), History: delivering}, "step_seconds shop db Delivering", 90},
		"a step of no rotation":           {status{Step: v1alpha1.StepVerifying, StepStartedAt: at(-5), History: delivering}, "step_seconds shop db Verifying", 5},
		"a step that has ended":           {status{StepStartedAt: at(-5), History: delivering}, "step_seconds shop db None", 0},
		"no check yet":                    {status{}, "verification shop Unknown db", 1},
		"a check that passed":             {status{Conditions: verified(metav1.ConditionTrue)}, "verification shop Passed db", 1},
		"a check that failed":             {status{Conditions: verified(metav1.ConditionFalse)}, "verification shop Failed db", 1},
		"an automatic rollback":           {status{Rollback: &v1alpha1.Rollback{}}, "rolled_back shop db", 1},
		"a rollback on request":           {status{Rollback: &v1alpha1.Rollback{Requested: true}}, "rolled_back shop db", 0},
		"a rollback that fails":           {status{Conditions: conditions(condition.Retrying, v1alpha1.ReasonRollbackFailed)}, "rollback_failed shop db", 1},
	} {
		rotation := &v1alpha1.SecretRotation{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Spec: v1alpha1.SecretRotationSpec{Verify: &v1alpha1.Verify{}}, Status: c.status,
		}
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { reportSteps(out, rotation, epoch) }))
		all := gather(t, registry)
		if got, found := all["silken_secretrotation_"+c.sample]; !found || got != c.want {
			t.Errorf("%s: want %s at %v, got %v", name, c.sample, c.want, all)
		}
	}
}

func TestEachVerdictHasOneState(t *testing.T) {
	for _, c := range []struct {
		state  condition.State
		reason v1alpha1.Reason
		want   string
	}{
		{condition.Ready, v1alpha1.ReasonSucceeded, "Ready"},
		{condition.Progressing, v1alpha1.ReasonProgressing, "Progressing"},
		{condition.Retrying, v1alpha1.ReasonQueued, "Progressing"},
		{condition.Retrying, v1alpha1.ReasonStateLocked, "Retrying"},
		{condition.Stalled, v1alpha1.ReasonStateLost, "Stalled"},
		{condition.Idle, v1alpha1.ReasonSuspended, "Suspended"},
		{condition.Idle, v1alpha1.ReasonAwaitingApproval, "Waiting"},
	} {
		if state, reason := standing(&v1alpha1.Workspace{}, conditions(c.state, c.reason)); state != c.want || reason != string(c.reason) {
			t.Errorf("%s: got %s with reason %s, want %s", c.reason, state, reason, c.want)
		}
	}
}

func TestARotationIsUndeliveredFromItsFirstRunUntilItsSinksHaveIt(t *testing.T) {
	summary := func(number int64, phase v1alpha1.RunPhase) *v1alpha1.RunSummary {
		return &v1alpha1.RunSummary{Name: "db-2", Number: number, Phase: phase, FinishedAt: *at(int(number))}
	}
	run := func(cause v1alpha1.RunCause, phase v1alpha1.RunPhase, rotations []v1alpha1.Rotation) *v1alpha1.Run {
		run := newRun(v1alpha1.RunApply, cause)
		run.Status.Phase, run.Status.Rotations = phase, rotations
		return run
	}
	type status = v1alpha1.WorkspaceStatus
	change, held := run(v1alpha1.CauseChange, v1alpha1.RunFailed, nil), summary(1, v1alpha1.RunHeld)
	for name, c := range map[string]struct {
		status status
		run    *v1alpha1.Run
		want   bool
	}{
		"queued":                        {status{ActiveRun: "db-2"}, run(v1alpha1.CauseRotation, v1alpha1.RunPending, nil), true},
		"failed before its apply":       {status{LastRun: summary(2, v1alpha1.RunFailed)}, run(v1alpha1.CauseRotation, v1alpha1.RunFailed, nil), true},
		"delivered by a Run that fails": {status{LastRun: summary(2, v1alpha1.RunFailed)}, run(v1alpha1.CauseRotation, v1alpha1.RunFailed, password(2, at(1))), false},
		"an ordinary change that fails": {status{LastRun: summary(2, v1alpha1.RunFailed)}, change, false},
		"held, and another Run since":   {status{ActiveRun: "db-2", LastRotation: held}, change, true},
		"held, and then applied":        {status{LastRotation: held, LastApply: summary(2, v1alpha1.RunSucceeded)}, change, false},
		"held, and then delivered":      {status{LastRotation: held, Findings: v1alpha1.Findings{Rotations: password(2, at(9))}}, change, false},
	} {
		ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}, Status: c.status}
		if got := (objects{runs: byKey(c.run)}).owesRotation(ws); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
