package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/runner/audit"
)

func addresses(findings []audit.Finding) []string {
	var found []string
	for _, finding := range findings {
		found = append(found, finding.Address)
	}
	return found
}

func at(addresses ...string) []audit.Finding {
	findings := make([]audit.Finding, len(addresses))
	for i, address := range addresses {
		findings[i].Address = address
	}
	return findings
}

func inState(t *testing.T, instances string) []string {
	t.Helper()
	findings, err := audit.State([]byte(`{"version": 4, "resources": [{"mode": "managed", "type": "t", "name": "n", "instances": [`+instances+`]}]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	return addresses(findings)
}

func TestNamesThatLookSecretAreFoundAndTheirRelativesAreNot(t *testing.T) {
	for names, want := range map[string]int{
		`password master_password PGPASSWORD dbPassword client_secret auth-token API_KEY private_key_pem
		secret_string secret_access_key connection_string db.password`: 1,
		`secret_id secret_arn secret_name password_wo_version password_length kms_key_id key public_key access_key_id
		token_type client_token creation_token imagePullSecret encrypted_password secretary`: 0,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := inState(t, fmt.Sprintf(`{"attributes": {%q: "text"}}`, name)); len(got) != want {
				t.Errorf("%s gave %v", name, got)
			}
		}
	}
	for _, value := range []string{`""`, `null`, `true`, `12`, `"false"`, `"arn:aws:secretsmanager:::s"`, `"projects/p/secrets/s"`, `[]`} {
		if got := inState(t, `{"attributes": {"secret": `+value+`}}`); got != nil {
			t.Errorf("a secret of %s gave %v", value, got)
		}
	}
}

func TestMarksInStateBecomeAddresses(t *testing.T) {
	const a, value = `{"type": "get_attr", "value": "a"}`, `{"type": "get_attr", "value": "value"}`
	instance := func(content, path string) string {
		return `{"attributes": {"a": ` + content + `}, "sensitive_attributes": [[` + path + `]]}`
	}
	for name, test := range map[string]struct{ instances, want string }{
		"empty":                     {instance(`{"k": "", "l": [null, {}]}`, a), ""},
		"empty, of no fixed type":   {instance(`{"value": "", "type": "string"}`, a), ""},
		"a map keeps its keys":      {instance(`{"canary_password": "x"}`, a), "t.n.a"},
		"a set keeps its members":   {instance(`[{"k": "canary"}]`, a+`, {"type": "index", "value": {"value": {"k": "canary"}}}`), "t.n.a"},
		"a block of type and value": {instance(`{"value": "x", "type": "string"}`, a+","+value), "t.n.a.value"},
		"deposed, and its heir":     {instance(`"old"`, a) + "," + instance(`"new"`, a), "t.n.a"},
		"a large index":             {`{"index_key": 1000000, "attributes": {"token": "x"}}`, "t.n[1000000].token"},
	} {
		if got := strings.Join(inState(t, test.instances), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAComputedAttributeCountsUnlessItsWriteOnlyTwinIsUsed(t *testing.T) {
	// This is how the AWS provider plans aws_ssm_parameter.
	const plan = `{"format_version": "1.2",
		"resource_changes": [{"address": "module.m[\"k\"].t.n[0]", "mode": "managed", "change": {"actions": ["create"],
			"after": {"value_wo": null, "value_wo_version": %s}, "after_unknown": {"value": true}, "after_sensitive": {"value": true, "value_wo": true}}}],
		"configuration": {"root_module": {"module_calls": {"m": {"module": {"resources": [{"address": "t.n", "expressions": {%s}}]}}}}}}`
	for _, test := range []struct {
		version, written string
		want             int
	}{
		{"1", `"value_wo": {}`, 0},
		{"null", `"value_wo": {}`, 0},
		{"1", `"value": {}`, 1},
		{"null", `"insecure_value": {}`, 0},
		{"null", ``, 1},
		{"1", `"value": {}, "value_wo": {}`, 0},
		{"null", `"value": {}, "value_wo": {}`, 1},
	} {
		if got, err := auditPlan(fmt.Appendf(nil, plan, test.version, test.written)); err != nil || len(got) != test.want {
			t.Errorf("%+v: got %v, %v", test, addresses(got), err)
		}
	}
}

func TestThePlanThatMovesToATwinIsNotBlamedForTheOldValue(t *testing.T) {
	const plan = `{"format_version": "1.2", "resource_changes": [{"address": "t.n", "mode": "managed", "change": {"actions": ["update"],
		"before": {"value": "old", "value_wo": null, "value_wo_version": %s},
		"after": {"value": %q, "value_wo": null, "value_wo_version": %s}, "after_sensitive": {"value": true}}}]}`
	for _, test := range []struct {
		before, value, after string
		want                 int
	}{{"null", "old", "1", 0}, {"null", "new", "1", 1}, {"null", "old", "null", 1}, {"1", "old", "2", 1}} {
		if got, err := auditPlan(fmt.Appendf(nil, plan, test.before, test.value, test.after)); err != nil || len(got) != test.want {
			t.Errorf("%+v: got %v, %v", test, addresses(got), err)
		}
	}
}

func TestInputThatCannotBeAuditedIsAnErrorThatQuotesNothing(t *testing.T) {
	for _, input := range []string{`canary`, `{"version": "canary"}`, `{"version": 3}`, `{"encrypted_data": "canary"}`, `{"format_version": "2.0"}`} {
		_, stateErr := audit.State([]byte(input), nil)
		_, planErr := auditPlan([]byte(input))
		if stateErr == nil || planErr == nil || strings.Contains(stateErr.Error()+planErr.Error(), "canary") {
			t.Errorf("%s gave %v and %v", input, stateErr, planErr)
		}
	}
	if got, err := audit.State([]byte("\n"), nil); len(got) > 0 || err != nil {
		t.Errorf("no state gave %v, %v", got, err)
	}
}

func TestTheAllowListMatchesWholeSegments(t *testing.T) {
	const deep = `module.db["a.b"].module.user[0].random_password.this["x"].result`
	for _, test := range []struct {
		address         string
		allowed, denied []string
	}{
		{
			deep,
			[]string{deep, "module.db", `module.db["a.b"]`, "module.db.module.user[0]", "module.db.module.user.random_password.this.result"},
			[]string{"module", "module.d", `module.db["a"]`, "module.db.module", `module.db.module.user["0"]`, "module.db.module.user.random_password", "random_password.this", deep + ".more"},
		},
		{"data.t.n.value", []string{"data.t.n"}, []string{"t.n", "data.t", "data.t.n[0]", "data.t.n.val", "data.t.*"}},
		{"output.password", []string{"output.password"}, []string{"output", "output.pass", ""}},
	} {
		for _, entry := range append(test.allowed, test.denied...) {
			if err := audit.Refuse(at(test.address), []string{entry}); (err == nil) != slices.Contains(test.allowed, entry) {
				t.Errorf("%s under %q gave %v", test.address, entry, err)
			}
		}
	}
}

func many(count int) []audit.Finding {
	var findings []audit.Finding
	for i := count; i > 0; i-- {
		findings = append(findings, at(fmt.Sprintf("t.n%02d.key", i))...)
	}
	return findings
}

func TestARefusalNamesTenAddressesWithTheirFixes(t *testing.T) {
	findings := many(14)
	findings[12].Fix = "use key_wo"
	err := audit.Refuse(findings, []string{"t.n01", "t.*"})
	if err == nil {
		t.Fatal("nothing was refused")
	}
	if got, _ := failure.As(err); got.Reason != v1alpha1.ReasonSecretWouldBeStored || !got.Permanent {
		t.Errorf("got %+v", *got)
	}
	for _, want := range []string{": t.n02.key (use key_wo), t.n03.key", "t.n11.key, and 3 more", "strict.allow", `"t.*" is not an address`} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}

func TestASummaryCountsAllAndListsTheFirstFifty(t *testing.T) {
	got := audit.Summary(many(60))
	if got.Count != 60 || len(got.Secrets) != 50 || got.Secrets[0].Address != "t.n01.key" || got.Secrets[49].Address != "t.n50.key" {
		t.Errorf("got %+v", got)
	}
	if got := audit.Summary(nil); got.Count != 0 || got.Secrets != nil {
		t.Errorf("no findings gave %+v", got)
	}
}

func auditPlan(shown []byte) ([]audit.Finding, error) {
	plan, err := planfile.Parse(shown)
	if err != nil {
		return nil, err
	}
	return audit.Plan(plan), nil
}
