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
		"silken_queue_depth":                2,
		"silken_queue_longest_wait_seconds": 7,
		"silken_active_runs Pending":        1,
		"silken_active_runs Running":        1,
		"silken_active_runs Waiting":        0,
	}, gather(t, registry)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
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
