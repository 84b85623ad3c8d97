package metrics

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/unreadable"
	"github.com/silken-operator/silken/internal/operator/ownership"
)

const listTimeout = 5 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	workspaceState = describe("silken_workspace_state",
		"1 for a Workspace's present state and the reason of its Ready condition.", "namespace", "workspace", "state", "reason")
	drifted = describe("silken_workspace_drifted",
		"1 if a Workspace has drift that is not corrected.", "namespace", "workspace")
	storedSecrets = describe("silken_workspace_stored_secrets",
		"Secrets that a Workspace's state held after its last apply.", "namespace", "workspace")
	undelivered = describe("silken_workspace_rotation_undelivered",
		"1 if a Workspace has a new value that some sink has yet to accept.", "namespace", "workspace")
	deliveredAt = describe("silken_workspace_secret_delivered_timestamp_seconds",
		"When the last sink accepted a source's present value.", "namespace", "workspace", "source")

	rotationState = describe("silken_secretrotation_state",
		"1 for a SecretRotation's present state and the reason of its Ready condition.", "namespace", "secretrotation", "state", "reason")
	awaited = describe("silken_secretrotation_undelivered_workspaces",
		"Workspaces that lack a SecretRotation's newest value.", "namespace", "secretrotation")
	diverged = describe("silken_secretrotation_diverged",
		"1 if a sink may be ahead of the live Secret, and the rotation is not moving.", "namespace", "secretrotation")
	lastRotation = describe("silken_secretrotation_last_rotation_timestamp_seconds",
		"When a SecretRotation's present value took effect.", "namespace", "secretrotation")
	nextRotation = describe("silken_secretrotation_next_rotation_timestamp_seconds",
		"When a SecretRotation next falls due.", "namespace", "secretrotation")
	stepLasted = describe("silken_secretrotation_step_seconds",
		"How long a SecretRotation has been in its present step, or 0 for the step None.", "namespace", "secretrotation", "step")
	verification = describe("silken_secretrotation_verification",
		"1 for the result of the last login with a SecretRotation's live value.", "namespace", "secretrotation", "result")
	rolledBack = describe("silken_secretrotation_rolled_back",
		"1 from when Silken itself begins to undo a rotation until the next one starts.", "namespace", "secretrotation")
	rollbackFailed = describe("silken_secretrotation_rollback_failed",
		"1 if undoing a rotation has failed or overrun.", "namespace", "secretrotation")

	activeRuns  = describe("silken_active_runs", "Runs that have left the queue and not ended.", "phase")
	queueDepth  = describe("silken_queue_depth", "Runs in the queue.")
	longestWait = describe("silken_queue_longest_wait_seconds", "Age of the oldest Run in the queue, or 0.")
)

// gauges reads the cache on each scrape and remembers nothing, so a series goes when its object does.
type gauges struct {
	shard shard
	clock clock.PassiveClock
}

// Describe implements prometheus.Collector.
func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		workspaceState, drifted, storedSecrets, undelivered, deliveredAt,
		rotationState, awaited, diverged, lastRotation, nextRotation, stepLasted, verification, rolledBack, rollbackFailed,
		activeRuns, queueDepth, longestWait,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (g gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	all, err := g.shard.list(ctx)
	if err != nil {
		// A failed scrape is better than one that says that there are no Workspaces.
		out <- prometheus.NewInvalidMetric(workspaceState, err)
		return
	}
	all.report(out, g.clock.Now())
}

type samples chan<- prometheus.Metric

func (s samples) set(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s samples) flag(desc *prometheus.Desc, on bool, labels ...string) {
	if on {
		s.set(desc, 1, labels...)
	} else {
		s.set(desc, 0, labels...)
	}
}

func (s samples) timestamp(desc *prometheus.Desc, at *metav1.Time, labels ...string) {
	if at != nil {
		s.set(desc, float64(at.Unix()), labels...)
	}
}

func (o objects) report(out samples, now time.Time) {
	for i := range o.workspaces.Items {
		o.reportWorkspace(out, &o.workspaces.Items[i])
	}
	for i := range o.rotations.Items {
		reportRotation(out, &o.rotations.Items[i])
		reportSteps(out, &o.rotations.Items[i], now)
	}
	var queued, longest float64
	active := map[v1alpha1.RunPhase]float64{v1alpha1.RunPending: 0, v1alpha1.RunRunning: 0, v1alpha1.RunWaiting: 0}
	for _, run := range o.runs {
		switch phase := cmp.Or(run.Status.Phase, v1alpha1.RunPending); {
		case phase == v1alpha1.RunPending && run.Status.Pod == "":
			queued, longest = queued+1, max(longest, now.Sub(run.CreationTimestamp.Time).Seconds())
		case !phase.Ended():
			active[phase]++
		}
	}
	out.set(queueDepth, queued)
	out.set(longestWait, longest)
	for phase, count := range active {
		out.set(activeRuns, count, string(phase))
	}
}

func (o objects) reportWorkspace(out samples, ws *v1alpha1.Workspace) {
	state, reason := standing(ws, ws.Status.Conditions)
	out.set(workspaceState, 1, ws.Namespace, ws.Name, state, reason)
	out.flag(drifted, meta.IsStatusConditionTrue(ws.Status.Conditions, v1alpha1.DriftedCondition), ws.Namespace, ws.Name)
	out.flag(undelivered, state != "Ready" && o.owesRotation(ws), ws.Namespace, ws.Name)
	if audit := ws.Status.Audit; audit != nil {
		out.set(storedSecrets, float64(audit.Count), ws.Namespace, ws.Name)
	}
	for _, rotation := range ws.Status.Rotations {
		out.timestamp(deliveredAt, rotation.DeliveredAt, ws.Namespace, ws.Name, rotation.Source)
	}
}

// owesRotation also looks at Runs, because a value gets its pending version only when an apply begins.
func (o objects) owesRotation(ws *v1alpha1.Workspace) bool {
	status := &ws.Status
	if slices.ContainsFunc(status.Rotations, func(r v1alpha1.Rotation) bool { return r.PendingVersion > 1 }) {
		return true
	}
	newest := status.ActiveRun
	if newest == "" && status.LastRun != nil {
		newest = status.LastRun.Name
	}
	if run := o.runs[client.ObjectKey{Namespace: ws.Namespace, Name: newest}]; run != nil && rotates(run) {
		delivered := slices.ContainsFunc(run.Status.Rotations, func(r v1alpha1.Rotation) bool { return deliveredBy(run, r) })
		return run.Status.Phase != v1alpha1.RunSucceeded && !delivered
	}
	rotation, apply := status.LastRotation, status.LastApply
	if rotation == nil || rotation.Phase == v1alpha1.RunSucceeded {
		return false
	}
	// The value may have gone out with a later apply.
	deliveredSince := func(r v1alpha1.Rotation) bool { return rotation.FinishedAt.Before(r.DeliveredAt) }
	appliedSince := apply != nil && apply.Number > rotation.Number && apply.Phase == v1alpha1.RunSucceeded
	return !appliedSince && !slices.ContainsFunc(status.Rotations, deliveredSince)
}

func reportRotation(out samples, rotation *v1alpha1.SecretRotation) {
	state, reason := standing(rotation, rotation.Status.Conditions)
	out.set(rotationState, 1, rotation.Namespace, rotation.Name, state, reason)
	var lacking float64
	for _, ws := range rotation.Status.Workspaces {
		if !ws.Delivered {
			lacking++
		}
	}
	out.set(awaited, lacking, rotation.Namespace, rotation.Name)
	out.flag(diverged, meta.IsStatusConditionTrue(rotation.Status.Conditions, v1alpha1.DivergedCondition), rotation.Namespace, rotation.Name)
	out.timestamp(lastRotation, rotation.Status.LastRotationTime, rotation.Namespace, rotation.Name)
	out.timestamp(nextRotation, rotation.Status.NextRotationTime, rotation.Namespace, rotation.Name)
}

func reportSteps(out samples, rotation *v1alpha1.SecretRotation, now time.Time) {
	status := &rotation.Status
	var lasted float64
	if began := status.StepBegan(); began != nil && status.Step != "" {
		lasted = max(0, now.Sub(began.Time).Seconds())
	}
	out.set(stepLasted, lasted, rotation.Namespace, rotation.Name, string(cmp.Or(status.Step, "None")))
	out.set(verification, 1, rotation.Namespace, rotation.Name, checkResult(rotation))
	out.flag(rolledBack, status.Rollback != nil && !status.Rollback.Requested, rotation.Namespace, rotation.Name)
	reason, _, _ := condition.Explanation(status.Conditions)
	out.flag(rollbackFailed, reason == v1alpha1.ReasonRollbackFailed, rotation.Namespace, rotation.Name)
}

func checkResult(rotation *v1alpha1.SecretRotation) string {
	switch conditions := rotation.Status.Conditions; {
	case rotation.Spec.Verify == nil:
		return "None"
	case meta.IsStatusConditionTrue(conditions, v1alpha1.VerifiedCondition):
		return "Passed"
	case meta.IsStatusConditionFalse(conditions, v1alpha1.VerifiedCondition):
		return "Failed"
	}
	return "Unknown"
}

// standing folds the kstatus conditions into one word, so that an object has one series and not one for each.
func standing(object metav1.Object, conditions []metav1.Condition) (state, reason string) {
	why, _, unready := condition.Explanation(conditions)
	switch {
	case unreadable.Err(object) != nil:
		state, why = "Stalled", v1alpha1.ReasonUnreadable
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ReadyCondition):
		state = "Ready"
	case !unready || why == v1alpha1.ReasonQueued:
		state = "Progressing"
	case why == v1alpha1.ReasonSuspended:
		state = "Suspended"
	case meta.IsStatusConditionTrue(conditions, v1alpha1.StalledCondition):
		state = "Stalled"
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ReconcilingCondition):
		state = "Retrying"
	default:
		state = "Waiting"
	}
	return state, string(cmp.Or(why, v1alpha1.ReasonProgressing))
}

// shard reads this operator's share of the cache. What it returns is the cache's own, and must not be changed.
type shard struct {
	cache    client.Reader
	selector labels.Selector
}

// has goes by the Run's Workspace, since a Run has none of the user's labels.
func (s shard) has(ctx context.Context, run *v1alpha1.Run) bool {
	if s.selector.Empty() {
		return true
	}
	var ws v1alpha1.Workspace
	err := s.cache.Get(ctx, ownership.WorkspaceOf(run), &ws, client.UnsafeDisableDeepCopy)
	return err == nil && s.selector.Matches(labels.Set(ws.Labels))
}

type objects struct {
	workspaces v1alpha1.WorkspaceList
	rotations  v1alpha1.SecretRotationList
	runs       map[client.ObjectKey]*v1alpha1.Run
}

func (s shard) list(ctx context.Context) (objects, error) {
	var runs v1alpha1.RunList
	all, matching := objects{runs: map[client.ObjectKey]*v1alpha1.Run{}}, client.MatchingLabelsSelector{Selector: s.selector}
	err := errors.Join(
		s.cache.List(ctx, &all.workspaces, matching, client.UnsafeDisableDeepCopy),
		s.cache.List(ctx, &all.rotations, matching, client.UnsafeDisableDeepCopy),
		s.cache.List(ctx, &runs, client.UnsafeDisableDeepCopy),
	)
	for i := range runs.Items {
		if run := &runs.Items[i]; s.has(ctx, run) {
			all.runs[client.ObjectKeyFromObject(run)] = run
		}
	}
	return all, err
}
