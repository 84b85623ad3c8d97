package policy

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/planfile"
)

func subject(t *testing.T, changes ...string) Subject {
	t.Helper()
	plan, err := planfile.Parse([]byte(`{"format_version":"1.2","resource_changes":[` + strings.Join(changes, ",") + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return Subject{Namespace: "shop", Workspace: "db", Type: v1alpha1.RunRotate, Resources: plan.Resources}
}

func warn(expression string) []v1alpha1.Policy {
	return []v1alpha1.Policy{{Name: "PlanPolicy/p", Rules: []v1alpha1.PolicyRule{{Name: "r", Expression: expression, Action: v1alpha1.PolicyWarn, Message: "matched"}}}}
}

func TestARuleSeesTheChangesWithSensitiveValuesMaskedAndDeniesIfItCannotBeTried(t *testing.T) {
	plan := subject(t, `{"address":"module.m.a_db.x","module_address":"module.m","mode":"managed","type":"a_db","name":"x","provider_name":"r/n/a",
		"change":{"actions":["update"],"before":{"size":1,"key":"old"},"before_sensitive":{"key":true},
		"after":{"size":2,"key":"new","none":null,"list":[{"k":"new"},"open"]},"after_sensitive":{"key":true,"none":true,"list":[{"k":true},false]},"after_unknown":{"id":true}}}`,
		`{"mode":"managed","type":"still","change":{"actions":["no-op"]}}`, `{"mode":"data","type":"read","change":{"actions":["read"]}}`,
		`{"mode":"managed","type":"found","previous_address":"found.was","change":{"actions":["no-op"],"importing":{"id":"1"}}}`)
	for expression, want := range map[string]string{
		`changes.map(c, c.type) == ['a_db', 'found'] && changes[1].actions == ['import', 'move']`:                                        "Warn matched",
		`changes[0].after.size > changes[0].before.size && changes[0].after.size == 2 && changes[0].afterUnknown.id`:                     "Warn matched",
		`[changes[0].address, changes[0].module, changes[0].name, changes[0].provider] == ['module.m.a_db.x', 'module.m', 'x', 'r/n/a']`: "Warn matched",
		`run.type == 'Rotate' && workspace.namespace + '/' + workspace.name == 'shop/db'`:                                                "Warn matched",
		`[changes[0].before.key, changes[0].after.key, changes[0].after.list[0].k].all(v, v == '(sensitive)')`:                           "Warn matched",
		`changes[0].after.list[1] == 'open' && changes[0].after.none == null`:                                                            "Warn matched",
		`changes.exists(c, 'delete' in c.actions)`:                                                                                       "",
		`changes[0].after.missing == 1`:   "Deny the rule cannot be tried: no such key: missing",
		`changes[0].after.size`:           "Deny the rule cannot be tried: it gives neither",
		`changes.exists(c, c.typo == '')`: "Deny the rule cannot be tried: it does not compile, at line 1, column 20",
		`changes.size()`:                  "Deny the rule cannot be tried: it gives a int",
		strings.Repeat("[1,2,3,4,5,6,7,8,9,0].all(a, ", 7) + "true" + strings.Repeat(")", 7): "Deny the rule cannot be tried: operation cancelled: actual cost limit",
	} {
		got := ""
		for _, result := range Judge(t.Context(), warn(expression), plan) {
			got += fmt.Sprint(result.Action, " ", result.Message)
		}
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gives %q, want %q", expression, got, want)
		}
	}
}

func TestASimpleRuleFitsItsCostLimitOnTenThousandChanges(t *testing.T) {
	plan := subject(t, slices.Repeat([]string{`{"mode":"managed","type":"a_db","change":{"actions":["create"]}}`}, 10_000)...)
	if results := Judge(t.Context(), warn(`changes.exists(c, c.type == 'a_db' && 'delete' in c.actions)`), plan); results != nil {
		t.Error(results)
	}
}

func TestMaskingHidesEveryMarkedValueAndNoOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var grow func(depth int, hidden bool) (value, marks any, open int)
	grow = func(depth int, hidden bool) (value, marks any, open int) {
		marked := random.IntN(4) == 0
		if hidden = hidden || marked; depth == 0 || random.IntN(4) == 0 {
			if hidden {
				return "secret", marked, 0
			}
			return "open", false, 1
		}
		a, marksA, openA := grow(depth-1, hidden)
		b, marksB, openB := grow(depth-1, hidden)
		if value, marks = []any{a, b}, []any{marksA, marksB}; random.IntN(2) == 0 {
			value, marks = object{"a": a, "b": b}, object{"a": marksA, "b": marksB}
		}
		if marked {
			marks = true
		}
		return value, marks, openA + openB
	}
	for range 500 {
		value, marks, open := grow(4, false)
		if shown := fmt.Sprint(masked(value, marks)); strings.Contains(shown, "secret") || strings.Count(shown, "open") != open {
			t.Fatalf("the marks %v leave %s", marks, shown)
		}
	}
}
