package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/gate"
)

const (
	idle        = `{"address":"t.a","mode":"managed","change":{"actions":["no-op"]}}`
	opened      = `{"address":"ephemeral.t.a","mode":"ephemeral","change":{"actions":["open"]}},{"address":"data.t.a","mode":"data","change":{"actions":["read"]}}`
	updated     = `{"address":"t.a","mode":"managed","change":{"actions":["update"],"after":{"size":2}}}`
	removed     = `{"address":"t.a","mode":"managed","change":{"actions":["delete"]}}`
	moved       = `{"address":"t.a","previous_address":"t.b","mode":"managed","change":{"actions":["no-op"]}}`
	imported    = `{"address":"t.a","mode":"managed","change":{"actions":["no-op"],"importing":{"id":"x"}}}`
	forgotten   = `{"address":"t.a","mode":"managed","change":{"actions":["forget"]}}`
	sinkBumped  = `{"address":"t.sink[0]","mode":"managed","change":{"actions":["delete","create"],"replace_paths":[["b",0,"v"]]}}`
	sinkRenamed = `{"address":"t.sink[0]","mode":"managed","change":{"actions":["delete","create"],"replace_paths":[["b",0,"v"],["name"]]}}`
	sinkTripped = `{"address":"t.sink[0]","mode":"managed","action_reason":"replace_by_triggers","change":{"actions":["delete","create"]}}`
	sinkRemoved = `{"address":"t.sink[0]","mode":"managed","change":{"actions":["delete"]}}`
)

func plan(t *testing.T, changes ...string) *gate.Plan {
	t.Helper()
	shown, err := planfile.Parse(fmt.Appendf(nil, `{"format_version":"1.2","resource_changes":[%s],"output_changes":{"o":{"actions":["no-op"]}}}`, strings.Join(changes, ",")))
	if err != nil {
		t.Fatal(err)
	}
	p, err := gate.Read(shown, false)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhichPlansNeedAPerson(t *testing.T) {
	sinks := []module.Sink{{Address: "t.sink", Companion: "b.v"}}
	under := func(approval, rotation v1alpha1.Approval) gate.Circumstances {
		return gate.Circumstances{Gates: v1alpha1.Gates{Approval: approval, RotationApproval: rotation}, Sinks: sinks, AllSinks: sinks}
	}
	rotating := func(c gate.Circumstances) gate.Circumstances {
		c.RotationOnly = true
		return c
	}
	var (
		auto, manual, never = v1alpha1.ApprovalAuto, v1alpha1.ApprovalManual, v1alpha1.ApprovalNever
		careful             = under(v1alpha1.ApprovalNonDestructive, "")
		wait                = v1alpha1.ReasonAwaitingApproval
		report              = v1alpha1.Gates{Drift: v1alpha1.DriftReport}
	)
	for name, c := range map[string]struct {
		change string
		in     gate.Circumstances
		want   v1alpha1.Reason
	}{
		"Auto destroys":                       {removed, under(auto, ""), ""},
		"opening and reading are no changes":  {idle + "," + opened, under(manual, ""), ""},
		"a move is one":                       {moved, under(manual, ""), wait},
		"so is an import":                     {imported, under(manual, ""), wait},
		"so is forgetting":                    {forgotten, under(manual, ""), wait},
		"which is not destructive":            {forgotten, careful, ""},
		"nor is an update":                    {updated, careful, ""},
		"nor a sink's own replacement":        {sinkBumped, careful, ""},
		"but its replacement for a new name":  {sinkRenamed, careful, wait},
		"and its removal are":                 {sinkRemoved, careful, wait},
		"also in the wake of a rotation":      {sinkBumped + "," + removed, rotating(careful), wait},
		"a trigger is destructive":            {sinkTripped, careful, wait},
		"unless a rotation alone fired it":    {sinkTripped, rotating(careful), ""},
		"Never only plans":                    {updated, under(never, auto), v1alpha1.ReasonPlanOnly},
		"a rotation follows Manual":           {sinkBumped, rotating(under(manual, "")), wait},
		"unless it has a policy of its own":   {sinkBumped, rotating(under(manual, auto)), ""},
		"a change cannot carry one past it":   {sinkBumped, under(auto, manual), wait},
		"but goes ahead by itself":            {updated, under(auto, manual), ""},
		"drift is reported":                   {updated, gate.Circumstances{Gates: report, DriftCheck: true}, v1alpha1.ReasonDriftDetected},
		"what is asked to be replaced is not": {removed, gate.Circumstances{Gates: report, DriftCheck: true, Replace: []string{"t.a"}}, ""},
		"but what comes with it is":           {removed + "," + sinkRenamed, gate.Circumstances{Gates: report, DriftCheck: true, Replace: []string{"t.a"}}, wait},
		"a change is not drift":               {updated, gate.Circumstances{Gates: report}, ""},
	} {
		if got := gate.Consent(plan(t, c.change), c.in); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAPlansIDFollowsItsChangesAndContextAndNothingElse(t *testing.T) {
	key, context := secret.NewKey(), secret.New("code")
	base := plan(t, updated).Summary(key, context)
	if again := plan(t, opened, updated, strings.ReplaceAll(idle, "t.a", "t.z")).Summary(key, context); again.ID != base.ID || again.Change != 1 {
		t.Errorf("got %+v and %+v", base, again)
	}
	for name, other := range map[string]*v1alpha1.Plan{
		"value":   plan(t, strings.Replace(updated, "2", "3", 1)).Summary(key, context),
		"change":  plan(t, updated, sinkBumped).Summary(key, context),
		"context": plan(t, updated).Summary(key, secret.New("other code")),
		"key":     plan(t, updated).Summary(secret.NewKey(), context),
	} {
		if other.ID == base.ID {
			t.Errorf("another %s gave the same ID", name)
		}
	}
}

func changing(actions, before, after, unknown string) string {
	return fmt.Sprintf(`{"address":"t.sink[0]","mode":"managed","change":{"actions":[%s],"before":%s,"after":%s,"after_unknown":%s}}`, actions, before, after, unknown)
}

func TestAPlansIDIgnoresAttributesThatMoveByThemselves(t *testing.T) {
	key := secret.NewKey()
	for name, c := range map[string]struct {
		actions, before, after, unknown string
		same                            bool
	}{
		"beside an update":        {`"update"`, `{"size":1,"used":%d}`, `{"size":2,"used":%d}`, `{}`, true},
		"in a block":              {`"update"`, `{"b":[{"size":1,"used":%d}]}`, `{"b":[{"size":2,"used":%d}]}`, `{"b":[{}]}`, true},
		"that will be computed":   {`"delete","create"`, `{"id":"a","used":%d}`, `{}`, `{"id":true,"used":true}`, true},
		"of what is deleted":      {`"delete"`, `{"id":"a","used":%d}`, `null`, `{}`, true},
		"but not another object":  {`"delete"`, `{"id":"%d"}`, `null`, `{}`, false},
		"nor other drift":         {`"update"`, `{"size":%d}`, `{"size":0}`, `{}`, false},
		"nor another value":       {`"update"`, `{"b":[{"size":0}]}`, `{"b":[{"size":%d}]}`, `{}`, false},
		"nor another new one":     {`"create"`, `null`, `{"size":%d}`, `{"id":true}`, false},
		"nor a digit past floats": {`"update"`, `{"n":0}`, `{"n":1000000000000000000000%d}`, `{}`, false},
	} {
		id := func(n string) string {
			return plan(t, strings.ReplaceAll(changing(c.actions, c.before, c.after, c.unknown), "%d", n)).Summary(key).ID
		}
		if same := id("7") == id("8"); same != c.same {
			t.Errorf("%s: the same is %t", name, same)
		}
	}
}

func TestOnlyMoreThanANewVersionReshapesASink(t *testing.T) {
	sinks := []module.Sink{{Address: "t.sink", Companion: "b.v"}}
	for name, c := range map[string]struct {
		change         string
		creating, want bool
	}{
		"a bump":                           {changing(`"update"`, `{"b":[{"v":1}],"n":1}`, `{"b":[{"v":2}]}`, `{"n":true}`), true, false},
		"a bump that replaces":             {changing(`"delete","create"`, `{"b":[{"v":1}],"d":"x"}`, `{"b":[{"v":2}],"d":null}`, `{},"replace_paths":[["b",0,"v"]]`), true, false},
		"a replacement for another reason": {sinkRenamed, false, true},
		"or for a taint":                   {changing(`"delete","create"`, `{}`, `{}`, `{}`), false, true},
		"a new label":                      {changing(`"update"`, `{"b":[{"v":1}],"l":"a"}`, `{"b":[{"v":2}],"l":"b"}`, `{}`), false, true},
		"a dropped label":                  {changing(`"update"`, `{"b":[{"v":1}],"l":"a"}`, `{"b":[{"v":2}],"l":null}`, `{}`), false, true},
		"a removal":                        {sinkRemoved, false, true},
		"a replacement that resumes":       {changing(`"create"`, `null`, `{"l":"a"}`, `{}`), false, false},
		"a new instance":                   {changing(`"create"`, `null`, `{"l":"a"}`, `{}`), true, true},
	} {
		if got := plan(t, c.change).Reshapes(sinks, c.creating); (len(got) > 0) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
