package answer

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	api "github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

const (
	ready, progressing, retrying, stalled, idle = condition.Ready, condition.Progressing, condition.Retrying, condition.Stalled, condition.Idle

	handledAll = "lastHandledRequest: t, lastHandledRollback: t, lastHandledVerify: t, lastHandledRewrite: t, "
)

// rotation has the token t in every request's annotation, and its spec and status as YAML.
func rotation(t *testing.T, state condition.State, reason api.Reason, spec, status string) *api.SecretRotation {
	t.Helper()
	r := &api.SecretRotation{}
	if err := yaml.UnmarshalStrict([]byte("{spec: {"+spec+"}, status: {"+status+"}}"), r); err != nil {
		t.Fatal(err)
	}
	r.Annotations = map[string]string{api.RequestAnnotation: "t", api.RollbackAnnotation: "t", api.VerifyAnnotation: "t", api.RewriteAnnotation: "t"}
	condition.Verdict{State: state, Reason: reason}.Set(&r.Status.Conditions, 0)
	return r
}

func TestARequestOfASecretRotationIsAnsweredOnlyOnceItsEndIsKnown(t *testing.T) {
	const rotate, rollback, verify, rewrite, undoes = api.RequestAnnotation, api.RollbackAnnotation, api.VerifyAnnotation, api.RewriteAnnotation, "rollbackAfter: 1m"
	asked := rotation(t, ready, api.ReasonSucceeded, "", "history: [{version: 2}]")
	for name, c := range map[string]struct {
		annotation   string
		state        condition.State
		reason       api.Reason
		spec, status string
		want         Outcome
	}{
		"published, and restarting":         {rotate, progressing, api.ReasonRestarting, "", "step: Restarting", ""},
		"waiting out retireAfter":           {rotate, ready, api.ReasonSucceeded, undoes, "step: Retiring, replaced: {}", Succeeded},
		"a failure that nothing undoes":     {rotate, retrying, api.ReasonVerifyFailed, "", "step: Verifying, generating: true", Failed},
		"a failure that will be undone":     {rotate, retrying, api.ReasonDeliveryFailed, undoes, "step: Delivering, generating: true", ""},
		"a rollout that will be undone":     {rotate, retrying, api.ReasonRolloutFailed, undoes, "step: Restarting, replaced: {}", ""},
		"an approval, which is not undone":  {rotate, idle, api.ReasonAwaitingApproval, undoes, "step: Delivering, generating: true", Held},
		"a retirement, which is not undone": {rotate, retrying, api.ReasonRetirementBlocked, undoes, "step: Retiring, replaced: {}", Failed},
		"a rehearsal, which is not undone":  {rotate, retrying, api.ReasonDeliveryFailed, undoes, "step: Preparing, generating: true", Failed},
		"a rotation that cannot start":      {rotate, retrying, api.ReasonRotationHeld, undoes, "replaced: {}", Failed},
		"being undone":                      {rotate, progressing, api.ReasonRollingBack, undoes, "step: RollingBack, rollback: {}", ""},
		"undone":                            {rotate, stalled, api.ReasonRolledBack, undoes, "rollback: {}", Failed},
		"undone by a person":                {rotate, ready, api.ReasonSucceeded, "", "rollback: {requested: true}", Failed},
		"not undone after all":              {rotate, retrying, api.ReasonRollbackFailed, undoes, "step: RollingBack, generating: true, rollback: {}", Failed},
		"a rollback under way":              {rollback, progressing, api.ReasonRestarting, "", "step: Restarting, rollback: {}", ""},
		"a rollback that has ended":         {rollback, ready, api.ReasonSucceeded, "", "rollback: {}", Succeeded},
		"a rollback while suspended":        {rollback, idle, api.ReasonSuspended, "", "rollback: {}", Succeeded},
		"the same, under way":               {rollback, idle, api.ReasonSuspended, "", "step: RollingBack, rollback: {}", ""},
		"a rollback, and a rotation since":  {rollback, ready, api.ReasonSucceeded, "", "history: [{version: 4}, {version: 2, outcome: RolledBack}]", Succeeded},
		"a rollback that came too late":     {rollback, ready, api.ReasonSucceeded, "", "history: [{version: 2}, {version: 1, outcome: RolledBack}]", Failed},
		"a rollback that fails":             {rollback, retrying, api.ReasonRollbackFailed, "", "step: RollingBack, rollback: {}", Failed},
		"a check that passed":               {verify, stalled, api.ReasonMaxAgeExceeded, "", `conditions: [{type: Verified, status: "True"}]`, Succeeded},
		"a check that failed":               {verify, ready, api.ReasonSucceeded, "", `conditions: [{type: Verified, status: "False"}]`, Failed},
		"a rewrite under way":               {rewrite, stalled, api.ReasonRolledBack, "", "rollback: {}, workspaces: [{name: db}]", ""},
		"a rewrite after a rollback":        {rewrite, stalled, api.ReasonRolledBack, "", "rollback: {}, workspaces: [{name: db, delivered: true}]", Succeeded},
		"the same, with a slot to retire":   {rewrite, stalled, api.ReasonRolledBack, "", "step: Retiring, rollback: {}", Succeeded},
		"a rewrite after a failed check":    {rewrite, retrying, api.ReasonVerifyFailed, "", "workspaces: [{name: db, delivered: true}]", Succeeded},
		"a rewrite that fails":              {rewrite, retrying, api.ReasonDeliveryFailed, "", "workspaces: [{name: db}]", Failed},
	} {
		request := RotationRequest{c.annotation, asked}
		if got := outcome(request.From(rotation(t, c.state, c.reason, c.spec, handledAll+c.status))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := request.From(rotation(t, c.state, c.reason, c.spec, c.status)); got != nil {
			t.Errorf("%s: got %+v before the request was handled", name, got)
		}
	}
}

func TestALaterRequestOfASecretRotationStandsInButAnEarlierOneDoesNot(t *testing.T) {
	request := RotationRequest{api.RequestAnnotation, rotation(t, ready, api.ReasonSucceeded, "", "lastHandledRequest: earlier")}
	for token, want := range map[string]Outcome{"later": Succeeded, "earlier": ""} {
		now := rotation(t, ready, api.ReasonSucceeded, "", "lastHandledRequest: "+token)
		now.Annotations[api.RequestAnnotation] = token
		if got := outcome(request.From(now)); got != want {
			t.Errorf("%s: got %q", token, got)
		}
	}
}

func TestARequestIsOutstandingOnlyIfItWillBeAnswered(t *testing.T) {
	for _, c := range []struct{ spec, status, want string }{
		{"generate: {}", "", api.RequestAnnotation}, {"generate: {}", handledAll, ""}, {"generate: {}, suspend: true", "", ""}, {"secretKeyRef: {}", "", ""},
	} {
		if got := Outstanding(rotation(t, ready, api.ReasonSucceeded, c.spec, c.status)).Annotation; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARequestThatASecretRotationWouldIgnoreMeetsAnObjection(t *testing.T) {
	const minted = "secretKeyRef: {}, slots: [{resource: {}}]"
	for _, c := range []struct{ annotation, spec, status, want string }{
		{api.RequestAnnotation, "secretKeyRef: {}", "", "generates nothing"},
		{api.RequestAnnotation, minted, "", ""},
		{api.RollbackAnnotation, minted, "", "nothing to undo"},
		{api.RollbackAnnotation, minted, "generating: true", ""},
		{api.RollbackAnnotation, minted, "replaced: {}", ""},
		{api.RollbackAnnotation, minted, "replaced: {}, step: RollingBack, rollback: {}", "already had a rollback"},
		{api.VerifyAnnotation, minted, "", "set spec.verify"},
		{api.VerifyAnnotation, "verify: {}", "", ""},
		{api.RewriteAnnotation, minted, "", "rotate it instead"},
		{api.RewriteAnnotation, "ephemeralResource: {}", "", "rotate it instead"},
		{api.RewriteAnnotation, "secretKeyRef: {}", "", ""},
	} {
		if got := Objection(rotation(t, ready, api.ReasonSucceeded, c.spec, c.status), c.annotation); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
