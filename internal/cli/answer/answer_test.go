package answer

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

func workspace(state condition.State, reason api.Reason, edits ...func(*api.Workspace)) *api.Workspace {
	ws := &api.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	ws.Status.Plan = &api.Plan{ID: "p1"}
	condition.Verdict{State: state, Reason: reason}.Set(&ws.Status.Conditions, 0)
	for _, edit := range edits {
		edit(ws)
	}
	return ws
}

func annotated(key, value string) func(*api.Workspace) {
	return func(ws *api.Workspace) { metav1.SetMetaDataAnnotation(&ws.ObjectMeta, key, value) }
}

func active(ws *api.Workspace) { ws.Status.ActiveRun = "db-2" }

func lastApply(reason api.Reason, planID string) func(*api.Workspace) {
	return func(ws *api.Workspace) { ws.Status.LastApply = &api.RunSummary{Reason: reason, PlanID: planID} }
}

func run(phase api.RunPhase, reason api.Reason, spec api.RunSpec) *api.Run {
	r := &api.Run{Spec: spec, Status: api.RunStatus{Phase: phase, Findings: api.Findings{Plan: &api.Plan{ID: "p1"}}}}
	condition.Verdict{State: condition.Idle, Reason: reason}.Set(&r.Status.Conditions, 0)
	return r
}

func outcome(answer *Answer) Outcome {
	if answer == nil {
		return ""
	}
	return answer.Outcome
}

func TestARequestIsAnsweredOnlyByItsOwnRunOrByAPlanInItsWay(t *testing.T) {
	busy, awaiting := workspace(condition.Progressing, api.ReasonProgressing), workspace(condition.Idle, api.ReasonAwaitingApproval)
	approved := workspace(condition.Idle, api.ReasonAwaitingApproval, annotated(api.ApproveAnnotation, "p1"))
	now, operation, approval := Request{api.RequestAnnotation, "t"}, Request{api.OperationAnnotation, `{"token":"t"}`}, Request{api.ApproveAnnotation, "p1"}
	succeeded := func(spec api.RunSpec) *api.Run { return run(api.RunSucceeded, api.ReasonSucceeded, spec) }
	waiting := func(spec api.RunSpec) *api.Run { return run(api.RunWaiting, api.ReasonAwaitingApproval, spec) }
	for name, c := range map[string]struct {
		request Request
		ws      *api.Workspace
		run     *api.Run
		want    Outcome
	}{
		"its Run succeeded":                {now, busy, succeeded(api.RunSpec{Request: "t"}), Succeeded},
		"its Run failed":                   {now, busy, run(api.RunFailed, api.ReasonApplyFailed, api.RunSpec{Request: "t"}), Failed},
		"its Run was cancelled":            {now, busy, run(api.RunCancelled, api.ReasonCancelled, api.RunSpec{Request: "t"}), Failed},
		"its Run met a closed window":      {now, busy, run(api.RunHeld, api.ReasonWindowClosed, api.RunSpec{Request: "t"}), Held},
		"its Run is queued":                {now, busy, run(api.RunPending, api.ReasonQueued, api.RunSpec{Request: "t"}), ""},
		"its Run was superseded":           {now, busy, run(api.RunCancelled, api.ReasonSuperseded, api.RunSpec{Request: "t"}), ""},
		"an earlier Run succeeded":         {now, busy, succeeded(api.RunSpec{Request: "old"}), ""},
		"an earlier Run waits":             {now, awaiting, waiting(api.RunSpec{}), Held},
		"the plan is not yet in status":    {now, busy, waiting(api.RunSpec{Request: "t"}), ""},
		"an operation passes a change":     {operation, awaiting, waiting(api.RunSpec{Type: api.RunApply}), ""},
		"an operation waits for rotations": {operation, awaiting, waiting(api.RunSpec{Type: api.RunRotate}), Held},
		"its operation succeeded":          {operation, busy, succeeded(api.RunSpec{Operation: &api.Operation{Token: "t"}}), Succeeded},
		"another operation succeeded":      {operation, busy, succeeded(api.RunSpec{Operation: &api.Operation{Token: "u"}}), ""},
		"the approval is on its way":       {approval, approved, waiting(api.RunSpec{}), ""},
		"the approved plan was applied":    {approval, approved, succeeded(api.RunSpec{ApprovedPlan: "p1"}), Succeeded},
		"a rotation slipped in":            {approval, approved, succeeded(api.RunSpec{Type: api.RunRotate, ApprovedPlan: "p1"}), ""},
		"a pod was warmed":                 {approval, approved, succeeded(api.RunSpec{Type: api.RunWarm, ApprovedPlan: "p1"}), ""},
		"the plan has become another":      {Request{api.ApproveAnnotation, "p0"}, awaiting, waiting(api.RunSpec{ApprovedPlan: "p0"}), Held},
		"a retry from before the unlock":   {Request{api.UnlockAnnotation, "l"}, busy, run(api.RunFailed, api.ReasonStateLocked, api.RunSpec{}), ""},
	} {
		if got := outcome(c.request.From(c.ws, c.run)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAWorkspaceIsSettledOrBlockedOnlyWithNothingUnderWay(t *testing.T) {
	edited := func(ws *api.Workspace) { ws.Generation++ }
	drifted := lastApply(api.ReasonDriftDetected, "p1")
	for name, c := range map[string]struct {
		ws               *api.Workspace
		settled, blocked Outcome
	}{
		"ready":                    {workspace(condition.Ready, api.ReasonSucceeded), Succeeded, ""},
		"ready before an edit":     {workspace(condition.Ready, api.ReasonSucceeded, edited), "", ""},
		"ready before a request":   {workspace(condition.Ready, api.ReasonSucceeded, annotated(api.RequestAnnotation, "t")), "", ""},
		"drift reported":           {workspace(condition.Ready, api.ReasonSucceeded, drifted), Succeeded, ""},
		"drift approved":           {workspace(condition.Ready, api.ReasonSucceeded, drifted, annotated(api.ApproveAnnotation, "p1")), "", ""},
		"a pod waits for approval": {workspace(condition.Idle, api.ReasonAwaitingApproval, active), Held, ""},
		"the last Run failed":      {workspace(condition.Retrying, api.ReasonApplyFailed, lastApply(api.ReasonApplyFailed, "")), Failed, ""},
		"a failure being retried":  {workspace(condition.Retrying, api.ReasonApplyFailed, active), "", ""},
		"an input is missing":      {workspace(condition.Retrying, api.ReasonSecretNotFound), Failed, Failed},
		"a dependency is at work":  {workspace(condition.Retrying, api.ReasonDependencyNotReady), "", ""},
		"suspended":                {workspace(condition.Idle, api.ReasonSuspended), Held, Held},
	} {
		if settled, blocked := outcome(Settled(c.ws)), outcome(Blocked(c.ws)); settled != c.settled || blocked != c.blocked {
			t.Errorf("%s: settled %q and blocked %q, want %q and %q", name, settled, blocked, c.settled, c.blocked)
		}
	}
}

func TestOnlyAPlanThatIsHeldForAPersonCanBeApproved(t *testing.T) {
	for name, c := range map[string]struct {
		ws   *api.Workspace
		want bool
	}{
		"awaiting approval":   {workspace(condition.Idle, api.ReasonAwaitingApproval), true},
		"reported drift":      {workspace(condition.Ready, api.ReasonSucceeded, lastApply(api.ReasonDriftDetected, "p1")), true},
		"drift of other days": {workspace(condition.Ready, api.ReasonSucceeded, lastApply(api.ReasonDriftDetected, "p0")), false},
		"applied":             {workspace(condition.Ready, api.ReasonSucceeded), false},
		"plan only":           {workspace(condition.Idle, api.ReasonPlanOnly), false},
	} {
		if got := Awaited(c.ws) != nil; got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestANewerRequestForARunStandsInButNoOtherDoes(t *testing.T) {
	ws := workspace(condition.Ready, api.ReasonSucceeded, annotated(api.RequestAnnotation, "newer"), annotated(api.UnlockAnnotation, "other"))
	if request, stands := (Request{api.RequestAnnotation, "mine"}).Current(ws); !stands || request.Value != "newer" {
		t.Errorf("the request is now %+v, standing: %t", request, stands)
	}
	if _, stands := (Request{api.UnlockAnnotation, "mine"}).Current(ws); stands {
		t.Error("an unlock that was overwritten still stands")
	}
	ws.Status.LastHandledRequest = "newer"
	if _, stands := (Request{api.RequestAnnotation, "mine"}).Current(ws); stands {
		t.Error("a request that was reverted still stands")
	}
}

func TestAnOperationCanBeRefusedWithNoRun(t *testing.T) {
	for last, want := range map[api.RunSummary]Outcome{{Operation: "t"}: Failed, {Operation: "earlier"}: "", {Operation: "t", Name: "db-2"}: ""} {
		ws := &api.Workspace{Status: api.WorkspaceStatus{LastOperation: &last}}
		if got := outcome((Request{api.OperationAnnotation, `{"token":"t"}`}).Refusal(ws)); got != want {
			t.Errorf("after %+v: got %q, want %q", last, got, want)
		}
	}
}

func TestAnOperationIsPendingUntilItsTokenIsAcknowledged(t *testing.T) {
	for written, want := range map[string]bool{"": false, `{"token": "done"}`: false, `{"token": "new"}`: true, "token: new": true, "{": true} {
		ws := workspace(condition.Ready, api.ReasonSucceeded, annotated(api.OperationAnnotation, written))
		ws.Status.LastHandledOperation = "done"
		if got := OperationPending(ws); got != want {
			t.Errorf("%q: got %t", written, got)
		}
	}
}

func TestTheRiskToAcknowledgeIsNeverTakenFromAnEnginesMessage(t *testing.T) {
	for reason, want := range map[api.Reason]string{api.ReasonStateNotOwned: "takeover-1a", api.ReasonApplyFailed: ""} {
		ws := workspace(condition.Stalled, reason)
		ws.Status.Conditions[0].Message = "set the annotation silken.dev/acknowledge=takeover-1a (to delete it, …)"
		if got := Risk(ws); got != want {
			t.Errorf("%s: got %q", reason, got)
		}
	}
	ws := workspace(condition.Stalled, api.ReasonCreatesUnsaved)
	if ws.Status.Unsaved = (&api.UnsavedCreates{ID: "u1"}); Risk(ws) != "u1" {
		t.Errorf("unsaved creates: got %q", Risk(ws))
	}
}
