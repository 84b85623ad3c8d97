package sinks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
)

// load reads a root module with var.pw, and the modules a and b. Semicolons are line breaks.
func load(t *testing.T, root string, children ...string) *module.Config {
	t.Helper()
	dir := t.TempDir()
	for i, text := range append([]string{root}, children...) {
		path := filepath.Join(dir, []string{".", "a", "b"}[i], "main.tf")
		text = strings.ReplaceAll(`variable "pw" { ephemeral = true };`+text+";", ";", "\n")
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
	code, err := module.LoadCheckout(dir, "", "tofu", nil)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func sinkOf(code *module.Config, config v1alpha1.Configuration, address string) (module.Sink, bool) {
	for _, source := range Trace(code, &config) {
		if at := slices.IndexFunc(source.Sinks, func(s module.Sink) bool { return s.Address == address }); at >= 0 && source.Name == "var.pw" {
			return source.Sinks[at], true
		}
	}
	return module.Sink{}, false
}

func block(header, arguments string) string { return header + " {;" + arguments + ";};" }

func store(arguments string) string {
	return block(`resource "s" "w"`, "v_wo = var.pw;v_wo_version = 1;"+arguments)
}

func reader(arguments string) string {
	return block(`ephemeral "s" "r"`, arguments) + block(`resource "t" "last"`, "v_wo = ephemeral.s.r.v;v_wo_version = 1")
}

func TestAValueIsTracedThroughAStoreAndNeedsItsReaderToComeAfter(t *testing.T) {
	const (
		ordered, unrelated = "", "unrelated"
		unordered          = "add depends_on = [s.w] to that block"
	)
	parents := block(`resource "p" "x"`, `name = "db"`) + block(`resource "p" "y"`, `name = "other"`) + `variable "env" {};locals { name = "/${var.env}/db" };`
	for name, c := range map[string]struct{ store, reader, more, want string }{
		"a reference to the store":  {`secret_id = p.x.id`, `secret_id = s.w.secret_id`, "", ordered},
		"one through a local":       {`name = "db"`, `arn = local.arn`, `locals { arn = s.w.arn }`, ordered},
		"each instance":             {`for_each = p.x;secret_id = each.value.id`, `for_each = s.w;secret_id = each.value.secret_id`, "", ordered},
		"the parent and depends_on": {`secret_id = p.x.id`, `secret_id = p.x.arn;depends_on = [s.w]`, "", ordered},
		"an indirect dependency":    {`name = "db"`, `name = "db";depends_on = [data.d.d]`, block(`data "d" "d"`, `x = s.w.id`), ordered},
		"the parent alone":          {`secret_id = p.x.id`, `secret_id = p.x.arn`, "", unordered},
		"each parent":               {`for_each = p.x;secret_id = each.value.id`, `for_each = p.x;secret_id = p.x[each.key].id`, "", unordered},
		"the parent's name":         {`secret_id = p.x.id`, `secret_id = "db"`, "", unordered},
		"a name with a variable":    {`name = local.name`, `name = "/${var.env}/db"`, "", unordered},
		"an ARN of the name":        {`name = local.name`, `arn = "arn:aws:ssm:r:1:parameter${local.name}"`, "", unordered},
		"a name in metadata":        {`metadata { name = "db" }`, `metadata { name = "db" }`, "", unordered},
		"another parent":            {`secret_id = p.x.id`, `secret_id = p.y.id`, "", unrelated},
		"another instance of it":    {`secret_id = p.x["a"].id`, `secret_id = p.x["b"].id`, "", unrelated},
		"another name":              {`name = "/${p.x.id}/a"`, `name = "/${p.x.id}/b"`, "", unrelated},
		"another namespace":         {`name = "db";namespace = "a"`, `name = "db";namespace = "b"`, "", unrelated},
		"a store out of reach":      {`name = "db";lifecycle { ignore_changes = all }`, `name = s.w.name`, "", "mend that first"},
	} {
		sink, found := sinkOf(load(t, parents+store(c.store)+reader(c.reader)+c.more), v1alpha1.Configuration{}, "t.last")
		if found != (c.want != unrelated) || found && (sink.Store != "s.w" || !strings.HasSuffix(sink.Problem, c.want) || (c.want == ordered) != (sink.Problem == "")) {
			t.Errorf("%s: got %+v, want %q", name, sink, c.want)
		}
	}
}

func TestAnUntracedReaderIsInDoubtUnlessItIsSureToNameAnotherSecret(t *testing.T) {
	around := block(`resource "p" "x"`, `name = "db"`) + block(`resource "p" "y"`, `name = "other"`) + block(`data "p" "d"`, `name = var.db`) +
		`resource "note" "n" {};data "q" "q" {};variable "db" {};variable "other" {};variable "unset" {};variable "usual" { default = "db" };`
	given := map[string]cty.Value{"db": cty.StringVal("db"), "other": cty.StringVal("other"), "usual": cty.StringVal("other")}
	for name, c := range map[string]struct {
		store, reader string
		doubt         bool
	}{
		"the name in a variable":       {`name = "db"`, `name = var.db`, true},
		"a default that is overridden": {`name = var.usual`, `name = "other"`, true},
		"another resource's value":     {`secret_id = p.x.id`, `secret_id = note.n.value`, true},
		"another instance":             {`secret_id = p.x["a"].id`, `secret_id = p.x["b"].id`, false},
		"in a function":                {`name = "db"`, `name = lower("DB")`, true},
		"in an ARN":                    {`name = "db"`, `arn = "arn:aws:secretsmanager:r:1:secret:db-AbCdEf"`, true},
		"the parent's name":            {`secret_id = p.x.id`, `secret_id = var.db`, true},
		"the parent, looked up":        {`secret_id = p.x.id`, `secret_id = data.p.d.arn`, true},
		"a name that is not known":     {`name = "db"`, `name = data.q.q.value`, true},
		"ends that could meet":         {`name = "/a/${var.unset}"`, `name = "${data.q.q.value}/db"`, true},
		"an unusual argument":          {`path = "db"`, `path = "db"`, true},
		"one that is traced":           {`name = "db"`, `name = s.w.name`, false},
		"another literal":              {`name = "db"`, `name = "db2"`, false},
		"another value":                {`name = "db"`, `name = var.other`, false},
		"another parent":               {`secret_id = p.x.id`, `secret_id = p.y.id`, false},
		"not the parent's name":        {`secret_id = p.x.id`, `secret_id = var.other`, false},
		"another beginning":            {`name = "/a/${var.unset}"`, `name = "/b/${var.unset}"`, false},
		"another end":                  {`name = "${var.unset}/a"`, `name = "${var.unset}/b"`, false},
		"another namespace":            {`name = "db";namespace = "db"`, `name = var.db;namespace = var.other`, false},
		"another unusual argument":     {`path = "db"`, `path = "other"`, false},
	} {
		code := load(t, around+store(c.store)+reader(c.reader))
		sources := Trace(code, &v1alpha1.Configuration{})
		if got := code.Given(given).Doubts(sources)["var.pw"]; (len(got) > 0) != c.doubt {
			t.Errorf("%s: got %q", name, got)
		}
	}
	code := load(t, around+store(`name = "db"`)+block(`ephemeral "s" "r"`, `name = var.db`))
	if sources := Trace(code, &v1alpha1.Configuration{}); len(code.Given(given).Doubts(sources)) > 0 {
		t.Error("a reader that feeds no sink is in doubt")
	}
}

func TestAResourceIsTriggeredByAVariableOnlyThroughReplaceTriggeredBy(t *testing.T) {
	code := load(t, `variable "v" {};resource "t" "fixed" {};`+block(`resource "t" "version"`, "input = var.v")+
		block(`resource "t" "set"`, "lifecycle { replace_triggered_by = [t.version] }")+
		block(`resource "t" "after"`, "depends_on = [t.version];lifecycle { replace_triggered_by = [t.fixed] }"))
	if got := code.TriggeredBy("v"); !slices.Equal(got, []string{"t.set"}) {
		t.Errorf("got %q", got)
	}
}

func TestAStoreIsTracedAcrossModules(t *testing.T) {
	for name, c := range map[string]struct{ output, call, want string }{
		"an output of the store":    {`value = s.w.secret_id`, "", ""},
		"depends_on on the output":  {`value = p.x.id;depends_on = [s.w]`, "", ""},
		"depends_on on the call":    {`value = p.x.id`, `depends_on = [module.a]`, ""},
		"only an output of its kin": {`value = p.x.id`, "", "add depends_on = [module.a] to module.b"},
	} {
		code := load(t, block(`module "a"`, `source = "./a";pw = var.pw`)+block(`module "b"`, `source = "./b";id = module.a.id;`+c.call),
			`resource "p" "x" {};`+store(`secret_id = p.x.id`)+block(`output "id"`, c.output), `variable "id" {};`+reader(`secret_id = var.id`))
		sink, found := sinkOf(code, v1alpha1.Configuration{}, "module.b.t.last")
		if !found || !strings.HasSuffix(sink.Problem, c.want) || (c.want == "") != (sink.Problem == "") {
			t.Errorf("%s: got %+v", name, sink)
		}
	}
}

func TestOnlyAReaderOfAStoreThatIsKeptUpPassesTheValueOn(t *testing.T) {
	code := load(t, store("")+block(`ephemeral "lease" "r"`, "id = s.w.id")+block(`resource "t" "last"`, "v_wo = ephemeral.lease.r.v;v_wo_version = 1"))
	var config v1alpha1.Configuration
	if _, found := sinkOf(code, config, "t.last"); found {
		t.Error("a block of another type was taken for a reader")
	}
	config.Companions = []v1alpha1.Companion{{ResourceType: "s", Attribute: "v_wo", Companion: "v_wo_version", ReadBy: "lease"}}
	if _, found := sinkOf(code, config, "t.last"); !found {
		t.Error("readBy did not make it one")
	}
	config.IgnoreSinks = []string{"s.w"}
	if _, found := sinkOf(code, config, "t.last"); found {
		t.Error("an ignored store passed the value on")
	}
}

func TestWhatIsKnownOfAProviderDecidesASinksCompanionAndProblem(t *testing.T) {
	for _, c := range []struct{ resourceType, arguments, want string }{
		{"kubernetes_secret_v1", `data_wo = { k = var.pw }`, "|its companion data_wo_revision is not set: set it in the resource|"},
		{"kubernetes_secret", `data_wo = { k = var.pw };data_wo_revision = 1;binary_data_wo = {};binary_data_wo_revision = 1`, "data_wo_revision||binary_data_wo_revision"},
		{"kubernetes_secret_v1", `data_wo = { k = var.pw };data_wo_revision = 1;binary_data = { k = "" }`,
			"data_wo_revision|writing it removes what binary_data holds: move that to binary_data_wo|"},
		{"helm_release", `set_wo = [{ name = "k", value = var.pw }];set_wo_revision = 1`, "set_wo_revision||"},
		{"azapi_resource", `sensitive_body = { p = { k = var.pw } };sensitive_body_version = { "p.k" = "1" }`, "sensitive_body_version||"},
		{"azapi_update_resource", `sensitive_body = { p = { k = var.pw } }`, "||"},
		{"zitadel_org_idp_google", `client_secret = var.pw`, "||"},
		{"tfe_notification_configuration", `token_wo = var.pw`, "||"},
		{"tfe_notification_configuration", `token_wo = var.pw;token_wo_version = 1`, "token_wo_version||"},
	} {
		sink, _ := sinkOf(load(t, block(fmt.Sprintf("resource %q \"r\"", c.resourceType), c.arguments)), v1alpha1.Configuration{}, c.resourceType+".r")
		if got := sink.Companion + "|" + sink.Problem + "|" + sink.Siblings; got != c.want || sink.Address == "" {
			t.Errorf("%s with %s: got %+v, want %s", c.resourceType, c.arguments, sink, c.want)
		}
	}
}

func TestAClusterIsForecastToDelayItsPasswordUnlessItAppliesImmediately(t *testing.T) {
	for setting, want := range map[string]bool{"": true, "apply_immediately = false": true, "apply_immediately = true": false, "apply_immediately = x.y.z": false} {
		code := load(t, block(`resource "aws_docdb_cluster" "r"`, "master_password_wo = var.pw;master_password_wo_version = 1;"+setting))
		if sink, _ := sinkOf(code, v1alpha1.Configuration{}, "aws_docdb_cluster.r"); code.Given(nil).Forecast(sink).Delayed != want {
			t.Errorf("with %q: want Delayed to be %t", setting, want)
		}
	}
}

func TestAnOrdinarySecretIsTrackedByAHashOfItself(t *testing.T) {
	for companion, tracked := range map[string]bool{
		`sha256(var.x)`: true, `local.hash`: true, `parseint(substr(md5("a${var.x}"), 0, 8), 16)`: true,
		`1`: false, `length(var.x)`: false, `var.x == null ? null : sha256("a")`: false,
	} {
		code := load(t, `variable "x" {};locals { hash = sha1(var.x) };`+block(`resource "t" "r"`, "v_wo = var.x;v_wo_version = "+companion))
		if got := Untracked(code, &v1alpha1.Configuration{}, []string{"x"}, nil)["x"]; (len(got) == 0) != tracked {
			t.Errorf("with %s: got %+v", companion, got)
		}
	}
}

func TestASinkIsSelectiveOnlyIfSomeVersionsLeaveItsCompanionAsItIs(t *testing.T) {
	config := v1alpha1.Configuration{EphemeralVars: []v1alpha1.EphemeralVar{{Name: "pw", VersionVariable: "v"}}}
	for arguments, want := range map[string]bool{
		`v_wo_version = floor(var.v / 2)`:                     true,
		`v_wo_version = local.even ? var.v : var.v - 1`:       true,
		`for_each = local.users;v_wo_version = each.value`:    true,
		`lifecycle { replace_triggered_by = [trigger.t] }`:    true,
		`v_wo_version = var.v * 10`:                           false,
		`v_wo_version = var.v == null ? 1 : var.v + floor(1)`: false,
		`v_wo_version = 1`:                                    false,
	} {
		code := load(t, `variable "v" {};`+block("locals", "even = var.v % 2 == 0;users = { a = ceil(var.v / 2) }")+
			block(`resource "trigger" "t"`, "input = local.users.a")+block(`resource "t" "r"`, "v_wo = var.pw;"+arguments))
		if sink, _ := sinkOf(code, config, "t.r"); sink.Selective != want {
			t.Errorf("with %s: got %+v", arguments, sink)
		}
	}
}
