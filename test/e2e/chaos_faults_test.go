//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

// chaosFault is a fault that needs no person to recover from.
type chaosFault struct {
	name string
	// strike makes the step's change and injects the fault. It fails unless it sees the fault hit.
	strike func(*chaosTurn)
	// losesCreates is true of a kill, which needs a person if it meets the creation of anything but a rotated sink.
	losesCreates bool
}

var chaosFaults = []chaosFault{
	{name: "pod deleted", strike: (*chaosTurn).deletePod},
	{name: "container killed", losesCreates: true, strike: func(t *chaosTurn) { t.kill(faults.KillFirstProcess, v1alpha1.ReasonRunnerLost) }},
	{name: "engine killed", losesCreates: true, strike: func(t *chaosTurn) { t.kill(faults.KillEngine, v1alpha1.ReasonEngineKilled) }},
	{name: "provider error", strike: (*chaosTurn).failProvider},
	{name: "API server cut off", strike: (*chaosTurn).cutOffAPI},
	{name: "state writes refused", strike: func(t *chaosTurn) { t.breakS3(faults.Writes(".tfstate"), faults.Denied) }},
	{name: "S3 credentials expired", strike: func(t *chaosTurn) { t.breakS3(faults.Everything, faults.Expired) }},
	{name: "lock reply lost", strike: func(t *chaosTurn) { t.loseReply(".tflock") }},
	{name: "record reply lost", strike: func(t *chaosTurn) { t.loseReply(".silken.json") }},
}

var chaosOperatorKilled = chaosFault{name: "operator killed", strike: (*chaosTurn).killOperator}

// chaosTurn is a step being played.
type chaosTurn struct {
	*scene
	m    *chaosMember
	step chaosStep
}

// chaosCatch is a Run whose engine is held at a call.
type chaosCatch struct {
	chaosCall
	gate *probe.Gate
	run  *v1alpha1.Run
	pod  *corev1.Pod
}

// catch makes the step's change, and holds the engine at one of the calls.
func (t *chaosTurn) catch(calls []chaosCall, cancellable bool) chaosCatch {
	c := chaosCatch{chaosCall: calls[t.step.moment%len(calls)]}
	if cancellable {
		c.gate = t.probe.HoldCancellable(c.op, c.object)
	} else {
		c.gate = t.probe.Hold(c.op, c.object)
	}
	t.Cleanup(c.gate.Release)
	t.step.change.make(t.m, t.scene)
	t.closed(c.gate.Reached(), fmt.Sprintf("the engine has not come to %s %s", c.op, c.object))
	run, pod := t.atWork(t.m.name)
	c.run, c.pod = t.runNamed(run), pod
	t.Logf("%s Run %s is held at %s %s", c.run.Spec.Type, c.run.Name, c.op, c.object)
	return c
}

func (t *chaosTurn) anyCall() []chaosCall    { return t.step.change.calls(t.m) }
func (t *chaosTurn) applyCalls() []chaosCall { return t.anyCall()[1:] }

// closed waits for a channel, and otherwise says where the Workspace is stuck.
func (t *chaosTurn) closed(done <-chan struct{}, unmet string) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(patience):
		t.Fatalf("after %s, %s: %+v", patience, unmet, t.get(t.m.name).Status.Conditions)
	}
}

// finish lets the engine go on, and waits for the Run to end.
func (t *chaosTurn) finish(c chaosCatch) (reason v1alpha1.Reason, message string) {
	t.Helper()
	c.gate.Release()
	t.until(func() string {
		*c.run = *t.runNamed(c.run.Name)
		return unmetUnless(c.run.Status.Phase.Ended(), "Run %s is still %s", c.run.Name, c.run.Status.Phase)
	})
	reason, message, _ = condition.Explanation(c.run.Status.Conditions)
	t.Logf("it ended %s: %s", c.run.Status.Phase, reason)
	return reason, message
}

func (t *chaosTurn) failsWith(c chaosCatch, want ...v1alpha1.Reason) {
	t.Helper()
	if reason, message := t.finish(c); !slices.Contains(want, reason) {
		t.Errorf("Run %s ended with %s, want %s: %s", c.run.Name, reason, want, message)
	}
}

func (t *chaosTurn) survives(c chaosCatch) {
	t.Helper()
	if reason, message := t.finish(c); c.run.Status.Phase == v1alpha1.RunFailed {
		t.Errorf("Run %s failed with %s: %s", c.run.Name, reason, message)
	}
}

// deletePod leaves out the plan: while `tofu apply` is still planning it tells no provider to stop, so no hit would show.
func (t *chaosTurn) deletePod() {
	c := t.catch(t.applyCalls(), true)
	t.must(bed.kube.Delete(t.Context(), c.pod))
	t.closed(c.gate.Abandoned(), "the engine has not been asked to stop")
	t.failsWith(c, v1alpha1.ReasonInterrupted)
}

func (t *chaosTurn) kill(kill killer, want v1alpha1.Reason) {
	c := t.catch(t.anyCall(), !t.step.lands)
	t.must(kill(t.Context(), c.pod))
	if !t.step.lands {
		t.closed(c.gate.Abandoned(), "the provider has outlived the kill")
	}
	t.failsWith(c, want)
}

func (t *chaosTurn) failProvider() {
	c := t.catch(t.anyCall(), false)
	defer t.probe.Fail(c.op, c.object, "the provider's service is down")()
	t.failsWith(c, v1alpha1.ReasonPlanFailed, v1alpha1.ReasonApplyFailed)
}

// cutOffAPI lasts until the engine has finished, so that the runner has something that it cannot report.
func (t *chaosTurn) cutOffAPI() {
	c := t.catch(t.applyCalls(), false)
	restore, err := faults.CutOffAPI(t.Context(), c.pod)
	t.must(err)
	t.Cleanup(func() { t.must(restore()) })
	c.gate.Release()
	t.m.unlocked(t.scene)
	if phase := t.runNamed(c.run.Name).Status.Phase; phase != v1alpha1.RunRunning {
		t.Errorf("Run %s became %s while its runner was cut off", c.run.Name, phase)
	}
	t.must(restore())
	t.survives(c)
}

func (t *chaosTurn) breakS3(match faults.Match, outcome faults.Outcome) {
	c := t.catch(t.applyCalls(), false)
	rule := t.m.s3.Break(match, outcome)
	defer rule.Mend()
	if t.failsWith(c, v1alpha1.ReasonStateRescued); rule.Struck() == 0 {
		t.Error("no request met the fault")
	}
}

func (t *chaosTurn) loseReply(suffix string) {
	rule := t.m.s3.Break(faults.Puts(suffix), faults.ReplyLost)
	t.step.change.make(t.m, t.scene)
	t.until(func() string {
		return unmetUnless(rule.Struck() > 0, "no %s has been written", suffix)
	})
}

func (t *chaosTurn) killOperator() {
	c := t.catch(t.anyCall(), false)
	var pods corev1.PodList
	t.until(func() string {
		t.must(bed.kube.List(t.Context(), &pods, client.InNamespace(sweptOperatorNamespace), client.MatchingLabels{"app.kubernetes.io/component": "manager"}))
		return unmetUnless(len(pods.Items) == 1 && faults.Running(&pods.Items[0]), "the operator has %d pods, want one that runs", len(pods.Items))
	})
	t.must(faults.KillContainer(t.Context(), &pods.Items[0]))
	t.survives(c)
}
