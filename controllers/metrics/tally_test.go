package metrics

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// watched is a tally that follows one Run.
type watched struct {
	*tally
	now *clocktesting.FakePassiveClock
	run *v1alpha1.Run
}

func watch(run *v1alpha1.Run, after time.Duration) *watched {
	now := clocktesting.NewFakePassiveClock(epoch.Add(after))
	w := &watched{newTally(now), now, run}
	w.appeared(run)
	return w
}

func (w *watched) update(after time.Duration, change func(*v1alpha1.RunStatus)) {
	w.now.SetTime(epoch.Add(after))
	before := w.run.DeepCopy()
	change(&w.run.Status)
	w.changed(before, w.run)
}

// expect compares all the samples that are not zero.
func (w *watched) expect(t *testing.T, want map[string]float64) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(w.collectors()...)
	got := gather(t, registry)
	maps.DeleteFunc(got, func(_ string, value float64) bool { return value == 0 })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachStepOfARotationIsCountedOnceAndToAFractionOfASecond(t *testing.T) {
	run := newRun(v1alpha1.RunApply, v1alpha1.CauseRotation)
	run.Spec.DriftCheck = true
	w := watch(run, 250*time.Millisecond)
	for _, step := range []struct {
		after  time.Duration
		change func(*v1alpha1.RunStatus)
	}{
		{500 * time.Millisecond, func(s *v1alpha1.RunStatus) { s.AdmittedAt = at(0) }},
		{1000 * time.Millisecond, func(s *v1alpha1.RunStatus) {
			s.Phase, s.StartedAt, s.Rotations = v1alpha1.RunRunning, at(1), password(1, at(-60))
		}},
		{2750 * time.Millisecond, func(s *v1alpha1.RunStatus) { s.Rotations = password(2, at(2)) }},
		{4000 * time.Millisecond, func(s *v1alpha1.RunStatus) {
			s.Phase, s.FinishedAt, s.Timings = v1alpha1.RunSucceeded, at(4), &v1alpha1.Timings{Init: 500, Apply: 1250}
			s.Plan = &v1alpha1.Plan{Addresses: []string{"probe_secret.db"}}
		}},
	} {
		w.update(step.after, step.change)
		w.update(step.after, step.change)
	}
	w.expect(t, map[string]float64{
		"silken_runs_total Succeeded Apply":             1,
		"silken_queue_wait_seconds_count":               1,
		"silken_queue_wait_seconds_sum":                 0.25,
		"silken_rotation_latency_seconds_count":         1,
		"silken_rotation_latency_seconds_sum":           2.5,
		"silken_run_duration_seconds_count Apply":       1,
		"silken_run_duration_seconds_sum Apply":         3,
		"silken_run_phase_duration_seconds_count Init":  1,
		"silken_run_phase_duration_seconds_sum Init":    0.5,
		"silken_run_phase_duration_seconds_count Apply": 1,
		"silken_run_phase_duration_seconds_sum Apply":   1.25,
	})
	if len(w.born) > 0 {
		t.Errorf("the tally still remembers %v", w.born)
	}
}

func TestANewLeaderCountsOnlyWhatHappensAfterItBegan(t *testing.T) {
	run := newRun(v1alpha1.RunRotate, v1alpha1.CauseRotation)
	run.Status.Phase, run.Status.AdmittedAt, run.Status.Rotations = v1alpha1.RunRunning, at(1), password(2, at(3))
	w := watch(run, time.Minute)
	w.update(time.Minute, func(s *v1alpha1.RunStatus) { s.Phase = v1alpha1.RunFailed })
	w.expect(t, map[string]float64{"silken_runs_total Failed Rotate": 1})

	w = watch(run, time.Hour)
	w.update(time.Hour, func(s *v1alpha1.RunStatus) { s.EngineEnded = true })
	w.expect(t, map[string]float64{})
}

func TestEachRollbackIsCountedOnceByItsCause(t *testing.T) {
	w, before := watch(newRun(v1alpha1.RunApply, v1alpha1.CauseChange), 0), &v1alpha1.SecretRotation{}
	for _, rollback := range []*v1alpha1.Rollback{nil, {Time: *at(1)}, {Time: *at(1)}, nil, {Time: *at(5), Requested: true}, {Time: *at(9)}, nil} {
		now := &v1alpha1.SecretRotation{Status: v1alpha1.SecretRotationStatus{Rollback: rollback}}
		w.rotationChanged(before, now)
		before = now
	}
	w.expect(t, map[string]float64{"silken_rollbacks_total Automatic": 2, "silken_rollbacks_total Requested": 1})
}

func TestOnlyAValueThatThisRunDeliveredInPlaceOfAnotherIsARotation(t *testing.T) {
	for name, c := range map[string]struct {
		reached, version int64
		second           int
		want             bool
	}{
		"the next version, in the Run's first second": {2, 3, 0, true},
		"a version that an earlier Run left pending":  {3, 3, 5, true},
		"the first value": {0, 1, 5, false},
		"an old delivery that only the record knew of":  {0, 3, -1, false},
		"the last Run's delivery, in the same second":   {3, 3, 0, false},
		"the last Run's delivery, in an earlier second": {3, 3, -1, false},
	} {
		run := newRun(v1alpha1.RunApply, v1alpha1.CauseChange)
		run.Spec.Versions[0].Version = c.reached
		if got := deliveredBy(run, password(c.version, at(c.second))[0]); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestADriftCheckIsCountedByWhatItsPlanFound(t *testing.T) {
	for _, c := range []struct {
		phase     v1alpha1.RunPhase
		addresses []string
		want      map[string]float64
	}{
		{v1alpha1.RunSucceeded, nil, map[string]float64{"silken_runs_total Succeeded Apply": 1, "silken_drift_checks_total Clean": 1}},
		{v1alpha1.RunHeld, []string{"a.b"}, map[string]float64{"silken_runs_total Held Apply": 1, "silken_drift_checks_total Drifted": 1}},
		{v1alpha1.RunFailed, nil, map[string]float64{"silken_runs_total Failed Apply": 1}},
	} {
		run := newRun(v1alpha1.RunApply, v1alpha1.CauseInterval)
		run.Spec.DriftCheck = true
		w := watch(run, 0)
		w.update(time.Second, func(s *v1alpha1.RunStatus) { s.Phase, s.Plan = c.phase, &v1alpha1.Plan{Addresses: c.addresses} })
		w.expect(t, c.want)
	}
}
