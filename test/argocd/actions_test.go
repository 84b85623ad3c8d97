//go:build integration

package argocd_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/silken-operator/silken/api/v1alpha1"
)

const (
	hasPlan = "status: {plan: {id: abc123}}"
	drifted = `status: {plan: {id: abc123}, conditions: [{type: Ready, status: "True", reason: Succeeded},
		{type: Drifted, status: "True", reason: DriftDetected, lastTransitionTime: "2030-01-01T00:00:00Z"}]}`
	// annotated has the empty map and list that Lua cannot tell apart.
	annotated = `metadata: {annotations: {team: data}}, spec: {state: {fromModule: {}}, vars: [{name: tags, value: {}}, {name: zones, value: []}]}`
)

func TestAnActionIsOfferedOnlyWhereItCanWork(t *testing.T) {
	t.Parallel()
	for what, c := range map[string]struct {
		object client.Object
		// disabled lists each action, and whether it is disabled.
		disabled string
	}{
		"a waiting plan":           {workspace(t, idle, api.ReasonAwaitingApproval, hasPlan), "approve false run false"},
		"reported drift":           {workspace(t, ready, api.ReasonSucceeded, drifted), "approve false run false"},
		"an applied plan":          {workspace(t, ready, api.ReasonSucceeded, hasPlan), "approve true run false"},
		"a suspended Workspace":    {workspace(t, idle, api.ReasonSuspended, "spec: {suspend: true}"), "approve true run true"},
		"a generated value":        {rotation(t, ready, api.ReasonSucceeded, "spec: {generate: {}}"), "rewrite false rollback true rotate false verify true"},
		"an ephemeral resource":    {rotation(t, ready, api.ReasonSucceeded, "spec: {ephemeralResource: {}}"), "rewrite true rollback true rotate false verify true"},
		"a value that others make": {rotation(t, ready, api.ReasonSucceeded, "spec: {verify: {}}"), "rewrite false rollback true rotate true verify false"},
		"a suspended rotation":     {rotation(t, idle, api.ReasonSuspended, "spec: {generate: {}, suspend: true}"), "rewrite false rollback true rotate true verify true"},
		"a rotation in progress":   {rotation(t, progressing, api.ReasonDelivering, "spec: {generate: {}}, status: {generating: true}"), "rewrite false rollback false rotate false verify true"},
		"a minted slot to retire":  {rotation(t, ready, api.ReasonSucceeded, "spec: {slots: [{name: a}]}, status: {replaced: {slot: a}}"), "rewrite true rollback false rotate false verify true"},
		"a rollback under way":     {rotation(t, progressing, api.ReasonRollingBack, "status: {replaced: {slot: a}, step: RollingBack, rollback: {}}"), "rewrite false rollback true rotate true verify true"},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			out, err := override(t, "list-actions", c.object)
			must(t, err)
			if got := strings.Join(strings.Fields(out), " "); got != "NAME DISABLED "+c.disabled {
				t.Errorf("got %q, want %q", got, c.disabled)
			}
		})
	}
}

// annotationSet runs an action, checks that it changes nothing but one annotation, and returns that one's value.
func annotationSet(t *testing.T, object client.Object, key string, action ...string) string {
	t.Helper()
	out, err := override(t, "run-action", object, action...)
	must(t, err)
	only := regexp.MustCompile(`^Following fields have been changed:\n\n\d+a[\d,]+\n(?:>   annotations:\n)?>     ` + regexp.QuoteMeta(key) + `: "?([^"\n]+)"?\n$`)
	found := only.FindStringSubmatch(out)
	if found == nil {
		t.Fatalf("%v did not set %s alone:\n%s", action, key, out)
	}
	return found[1]
}

func TestApproveNamesThePlanThatIsWaiting(t *testing.T) {
	t.Parallel()
	for _, got := range []string{
		annotationSet(t, workspace(t, idle, api.ReasonAwaitingApproval, hasPlan), api.ApproveAnnotation, "approve"),
		annotationSet(t, workspace(t, ready, api.ReasonSucceeded, drifted+", "+annotated), api.ApproveAnnotation, "approve", "--param=plan=abc123"),
	} {
		if got != "abc123" {
			t.Errorf("approved %q, want abc123", got)
		}
	}
}

func TestApproveRefusesAPlanThatIsNotTheOneWaiting(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		object        client.Object
		plan, refusal string
	}{
		{workspace(t, idle, api.ReasonAwaitingApproval, hasPlan), "older", "plan older is not the one that is waiting: review plan abc123"},
		{workspace(t, idle, api.ReasonAwaitingApproval, hasPlan+", metadata: {generation: 3}"), "abc123", "no plan is waiting for approval"},
		{workspace(t, ready, api.ReasonSucceeded, hasPlan), "abc123", "no plan is waiting for approval"},
	} {
		if out, err := override(t, "run-action", c.object, "approve", "--param=plan="+c.plan); err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("got %v and %q, want %q", err, out, c.refusal)
		}
	}
}

func TestEachRequestHasThePresentTimeAsItsToken(t *testing.T) {
	t.Parallel()
	began := time.Now().Truncate(time.Second)
	generated := rotation(t, ready, api.ReasonSucceeded, "spec: {generate: {}}")
	for action, c := range map[string]struct {
		object     client.Object
		annotation string
	}{
		"run":      {workspace(t, ready, api.ReasonSucceeded, annotated), api.RequestAnnotation},
		"rotate":   {generated, api.RequestAnnotation},
		"rollback": {generated, api.RollbackAnnotation},
		"verify":   {generated, api.VerifyAnnotation},
		"rewrite":  {generated, api.RewriteAnnotation},
	} {
		token := annotationSet(t, c.object, c.annotation, action)
		if at, err := time.Parse(time.RFC3339, token); err != nil || at.Before(began) || at.After(time.Now()) {
			t.Errorf("%s set the token %q (%v), want a time since %s", action, token, err, began)
		}
	}
}
