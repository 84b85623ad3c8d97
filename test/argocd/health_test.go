//go:build integration

package argocd_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

const (
	ready, progressing, retrying, stalled, idle = condition.Ready, condition.Progressing, condition.Retrying, condition.Stalled, condition.Idle

	unseen       = "Waiting for Silken to see this generation"
	wantsOutputs = "spec: {writeOutputsToSecret: {name: out}}"
)

type healthCase struct {
	what            string
	object          client.Object
	health, message string
}

func checkHealth(t *testing.T, cases []healthCase) {
	for _, c := range cases {
		t.Run(c.what, func(t *testing.T) {
			t.Parallel()
			got, err := override(t, "health", c.object)
			must(t, err)
			if want := fmt.Sprintf("STATUS: %s\nMESSAGE: %s\n", c.health, c.message); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

// because is the case of a Workspace whose message is its reason and cause.
func because(t *testing.T, state condition.State, reason api.Reason, health string) healthCase {
	return healthCase{string(reason), workspace(t, state, reason, ""), health, string(reason) + ": the cause"}
}

func TestAWorkspaceIsHealthyOnlyWithItsGenerationAppliedAndItsOutputsWritten(t *testing.T) {
	t.Parallel()
	checkHealth(t, []healthCase{
		{"new", complete(t, &api.Workspace{}, "Workspace", "status: {observedGeneration: -1}"), "Progressing", unseen},
		{"ready", workspace(t, ready, api.ReasonSucceeded, ""), "Healthy", "the cause"},
		{"edited since it was ready", workspace(t, ready, api.ReasonSucceeded, "metadata: {generation: 3}"), "Progressing", unseen},
		{"edited since it failed", workspace(t, stalled, api.ReasonPlanFailed, "metadata: {generation: 3}"), "Progressing", unseen},
		{"without its outputs", workspace(t, ready, api.ReasonSucceeded, wantsOutputs), "Progressing", "Waiting for the outputs in Secret out"},
		{"with its outputs", workspace(t, ready, api.ReasonSucceeded, wantsOutputs+", status: {outputSecret: out}"), "Healthy", "the cause"},
	})
}

func TestAWorkspaceIsSuspendedForAPersonProgressingInAWaitAndDegradedWithItsCause(t *testing.T) {
	t.Parallel()
	const unscheduled = "PodNotStarted: the cause"
	checkHealth(t, []healthCase{
		because(t, idle, api.ReasonSuspended, "Suspended"),
		because(t, idle, api.ReasonAwaitingApproval, "Suspended"),
		because(t, idle, api.ReasonPlanOnly, "Suspended"),
		because(t, idle, api.ReasonDriftDetected, "Suspended"),
		because(t, progressing, api.ReasonProgressing, "Progressing"),
		because(t, retrying, api.ReasonQueued, "Progressing"),
		because(t, retrying, api.ReasonDependencyNotReady, "Progressing"),
		because(t, idle, api.ReasonWindowClosed, "Progressing"),
		because(t, retrying, api.ReasonApplyFailed, "Degraded"),
		because(t, stalled, api.ReasonStateLost, "Degraded"),
		{"waiting for a node", workspace(t, retrying, api.ReasonPodNotStarted, "status: {activeRun: db-1}"), "Progressing", unscheduled},
		{"waiting for a node again", workspace(t, retrying, api.ReasonPodNotStarted, "status: {activeRun: db-2, lastRun: {reason: PodNotStarted}}"), "Degraded", unscheduled},
	})
}

func TestASecretRotationIsHealthyOnlyWithItsValueInEffect(t *testing.T) {
	t.Parallel()
	checkHealth(t, []healthCase{
		{"in effect", rotation(t, ready, api.ReasonSucceeded, ""), "Healthy", "the cause"},
		{"edited", rotation(t, ready, api.ReasonSucceeded, "metadata: {generation: 3}"), "Progressing", unseen},
		{"delivering", rotation(t, progressing, api.ReasonDelivering, ""), "Progressing", "Delivering: the cause"},
		{"suspended", rotation(t, idle, api.ReasonSuspended, ""), "Suspended", "Suspended: the cause"},
		{"awaiting approval", rotation(t, idle, api.ReasonAwaitingApproval, ""), "Suspended", "AwaitingApproval: the cause"},
		{"failing", rotation(t, retrying, api.ReasonDeliveryFailed, ""), "Degraded", "DeliveryFailed: the cause"},
	})
}

func TestASecretRotationIsProgressingInItsStepsAndDegradedByAFailureOrARollback(t *testing.T) {
	t.Parallel()
	const diverged = `status: {conditions: [{type: Ready, status: "False", reason: AwaitingApproval},
		{type: Diverged, status: "True", reason: AwaitingApproval, message: a sink is ahead, lastTransitionTime: "2030-01-01T00:00:00Z"}]}`
	of := func(state condition.State, reason api.Reason, health string) healthCase {
		return healthCase{string(reason), rotation(t, state, reason, ""), health, string(reason) + ": the cause"}
	}
	checkHealth(t, []healthCase{
		of(progressing, api.ReasonVerifying, "Progressing"),
		of(progressing, api.ReasonRestarting, "Progressing"),
		of(progressing, api.ReasonRetiring, "Progressing"),
		of(progressing, api.ReasonRollingBack, "Progressing"),
		of(retrying, api.ReasonVerifyFailed, "Degraded"),
		of(retrying, api.ReasonRolloutFailed, "Degraded"),
		of(retrying, api.ReasonRetirementBlocked, "Degraded"),
		of(stalled, api.ReasonRolledBack, "Degraded"),
		of(retrying, api.ReasonRollbackFailed, "Degraded"),
		{"waiting out retireAfter", rotation(t, ready, api.ReasonSucceeded, "status: {step: Retiring}"), "Healthy", "the cause"},
		{"diverged while it awaits approval", rotation(t, idle, api.ReasonAwaitingApproval, diverged), "Degraded", "Diverged: a sink is ahead"},
	})
}

func TestARunsHealthFollowsItsPhase(t *testing.T) {
	t.Parallel()
	checkHealth(t, []healthCase{
		{"new", complete(t, &api.Run{}, "Run", ""), "Progressing", "Pending"},
		{"queued", run(t, api.RunPending, retrying, api.ReasonQueued), "Progressing", "Queued: the cause"},
		{"without its image", run(t, api.RunPending, retrying, api.ReasonImagePullFailed), "Degraded", "ImagePullFailed: the cause"},
		{"running", run(t, api.RunRunning, progressing, api.ReasonProgressing), "Progressing", "Progressing: the cause"},
		{"waiting", run(t, api.RunWaiting, idle, api.ReasonAwaitingApproval), "Suspended", "AwaitingApproval: the cause"},
		{"held", run(t, api.RunHeld, idle, api.ReasonWindowClosed), "Suspended", "WindowClosed: the cause"},
		{"cancelled", run(t, api.RunCancelled, idle, api.ReasonSuperseded), "Suspended", "Superseded: the cause"},
		{"succeeded", run(t, api.RunSucceeded, ready, api.ReasonSucceeded), "Healthy", "Succeeded: the cause"},
		{"failed", run(t, api.RunFailed, stalled, api.ReasonApplyFailed), "Degraded", "ApplyFailed: the cause"},
	})
}
