package metrics

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/silken-operator/silken/api/v1alpha1"
)

var (
	runTypes = []v1alpha1.RunType{
		v1alpha1.RunApply, v1alpha1.RunRotate, v1alpha1.RunRenew, v1alpha1.RunOperate, v1alpha1.RunDestroy, v1alpha1.RunOutputs, v1alpha1.RunWarm,
		v1alpha1.RunPullRequest, v1alpha1.RunTrail,
	}
	results = []v1alpha1.RunPhase{v1alpha1.RunSucceeded, v1alpha1.RunHeld, v1alpha1.RunFailed, v1alpha1.RunCancelled}
	// seconds span a rotation in a warm pod and an apply that creates a database.
	seconds = []float64{0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 1800, 3600}
)

// tally counts the changes of Runs and SecretRotations. No label comes from a name, so nothing has to be removed with an object.
// Only the informer of Runs touches born, so it needs no lock.
type tally struct {
	clock clock.PassiveClock
	// born is when each unfinished Run was made, more exactly than its timestamp says.
	born map[toolscache.ObjectName]time.Time

	runs, driftChecks, rollbacks *prometheus.CounterVec
	durations, phases            *prometheus.HistogramVec
	queueWait, latency           prometheus.Histogram
}

func newTally(clock clock.PassiveClock) *tally {
	histogram := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}
	}
	t := &tally{
		clock: clock, born: map[toolscache.ObjectName]time.Time{},
		runs: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "silken_runs_total", Help: "Runs that have ended."}, []string{"type", "result"}),
		driftChecks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "silken_drift_checks_total", Help: "Plans of a module that was applied before, by whether they found drift."}, []string{"result"}),
		rollbacks: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "silken_rollbacks_total", Help: "Rotations that have begun to be undone, by whether a person asked."}, []string{"cause"}),
		durations: prometheus.NewHistogramVec(histogram("silken_run_duration_seconds",
			"Time from a runner taking a Run until its end."), []string{"type"}),
		phases: prometheus.NewHistogramVec(histogram("silken_run_phase_duration_seconds",
			"Time that a Run spent on one kind of work."), []string{"phase"}),
		queueWait: prometheus.NewHistogram(histogram("silken_queue_wait_seconds",
			"Time from the making of a Run until it left the queue.")),
		latency: prometheus.NewHistogram(histogram("silken_rotation_latency_seconds",
			"Time from the making of the Run that delivered a new value until the last sink accepted it.")),
	}
	// Prometheus sees no increase in a series that begins at 1.
	for _, kind := range runTypes {
		t.durations.WithLabelValues(string(kind))
		for _, result := range results {
			t.runs.WithLabelValues(string(kind), string(result))
		}
	}
	for phase := range phasesOf(v1alpha1.Timings{}) {
		t.phases.WithLabelValues(phase)
	}
	t.driftChecks.WithLabelValues("Clean")
	t.driftChecks.WithLabelValues("Drifted")
	t.rollbacks.WithLabelValues("Automatic")
	t.rollbacks.WithLabelValues("Requested")
	return t
}

func phasesOf(t v1alpha1.Timings) map[string]int64 {
	return map[string]int64{"Fetch": t.Fetch, "Init": t.Init, "Plan": t.Plan, "Apply": t.Apply, "Inspect": t.Inspect}
}

func (t *tally) collectors() []prometheus.Collector {
	return []prometheus.Collector{t.runs, t.driftChecks, t.rollbacks, t.durations, t.phases, t.queueWait, t.latency}
}

// appeared counts nothing: after a restart every Run appears, and an earlier leader has counted what it shows.
func (t *tally) appeared(run *v1alpha1.Run) {
	if !run.Status.Phase.Ended() {
		t.born[toolscache.MetaObjectToName(run)] = t.refine(run.CreationTimestamp)
	}
}

// refine uses the fact that a change is seen as it happens to recover the fraction of a second that a timestamp has lost.
func (t *tally) refine(stamp metav1.Time) time.Time {
	if late := t.clock.Since(stamp.Time); late > 0 {
		return stamp.Add(min(late, time.Second))
	}
	return stamp.Time
}

func (t *tally) changed(before, run *v1alpha1.Run) {
	if before.UID != run.UID {
		// The watch has missed the deletion of an earlier Run of this name.
		t.appeared(run)
		return
	}
	name := toolscache.MetaObjectToName(run)
	born, unfinished := t.born[name]
	if !unfinished {
		return
	}
	since := func(stamp metav1.Time) float64 { return max(0, t.refine(stamp).Sub(born).Seconds()) }
	if at := run.Status.AdmittedAt; at != nil && before.Status.AdmittedAt == nil {
		t.queueWait.Observe(since(*at))
	}
	for _, rotation := range run.Status.Rotations {
		shown := func(was v1alpha1.Rotation) bool { return was.Source == rotation.Source && deliveredBy(before, was) }
		if deliveredBy(run, rotation) && !slices.ContainsFunc(before.Status.Rotations, shown) {
			t.latency.Observe(since(*rotation.DeliveredAt))
		}
	}
	if run.Status.Phase.Ended() {
		delete(t.born, name)
		t.ended(run)
	}
}

func (t *tally) rotationChanged(before, rotation *v1alpha1.SecretRotation) {
	switch was, rollback := before.Status.Rollback, rotation.Status.Rollback; {
	case rollback == nil || (was != nil && was.Time.Equal(&rollback.Time)):
	case rollback.Requested:
		t.rollbacks.WithLabelValues("Requested").Inc()
	default:
		t.rollbacks.WithLabelValues("Automatic").Inc()
	}
}

// deliveredBy reports whether this Run delivered a value that replaced another. Runs also report earlier deliveries.
func deliveredBy(run *v1alpha1.Run, rotation v1alpha1.Rotation) bool {
	at := rotation.DeliveredAt
	if at == nil || rotation.Version < 2 || at.Before(&run.CreationTimestamp) {
		return false
	}
	// Within the second in which the Run was made, only the version can tell.
	return at.After(run.CreationTimestamp.Time) || !slices.Contains(run.Spec.Versions, v1alpha1.SourceVersion{Source: rotation.Source, Version: rotation.Version})
}

func (t *tally) ended(run *v1alpha1.Run) {
	status, kind := run.Status, string(run.Spec.Type)
	t.runs.WithLabelValues(kind, string(status.Phase)).Inc()
	if status.StartedAt != nil && status.FinishedAt != nil {
		t.durations.WithLabelValues(kind).Observe(max(0, status.FinishedAt.Sub(status.StartedAt.Time).Seconds()))
	}
	if status.Timings != nil {
		for phase, millis := range phasesOf(*status.Timings) {
			if millis > 0 {
				t.phases.WithLabelValues(phase).Observe(float64(millis) / 1000)
			}
		}
	}
	checked := status.Phase == v1alpha1.RunSucceeded || status.Phase == v1alpha1.RunHeld
	if checked && run.Spec.DriftCheck && status.Plan != nil && !rotates(run) {
		result := "Clean"
		if len(status.Plan.Addresses) > 0 {
			result = "Drifted"
		}
		t.driftChecks.WithLabelValues(result).Inc()
	}
}

// rotates reports whether a Run was started for a new value, or has delivered one.
func rotates(run *v1alpha1.Run) bool {
	return run.Spec.Cause == v1alpha1.CauseRotation || run.Spec.Type == v1alpha1.RunRotate || run.Spec.Type == v1alpha1.RunRenew ||
		slices.ContainsFunc(run.Status.Rotations, func(rotation v1alpha1.Rotation) bool { return deliveredBy(run, rotation) })
}
