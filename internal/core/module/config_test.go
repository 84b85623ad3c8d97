package module

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"
)

func TestFilesAreChosenAndMergedByTheEnginesRules(t *testing.T) {
	const a, b = "var.a probe_secret.s.value_wo value_wo_version", "var.b probe_secret.s.value_wo value_wo_version"
	inJSON := func(expr string) string {
		return `{"//": "c", "resource": [{"probe_secret": {"s": {"//": "${var.b}", "value_wo": "` + expr + `", "value_wo_version": 1}}}]}`
	}
	override := func(text string) string { return "resource \"probe_secret\" \"s\" {\n" + text + "\n}\n" }
	ignoring := func(list string) string {
		return override("value_wo = var.a\nvalue_wo_version = 1\nlifecycle { ignore_changes = " + list + " }")
	}
	for name, tc := range map[string]struct {
		files tree
		want  string
	}{
		"tofu shadows tf":         {tree{"x.tf": "broken {", "x.tofu": secret("s", "var.b")}, b},
		"tofu.json shadows":       {tree{"x.tf.json": "broken", "x.tofu.json": inJSON("${var.a}")}, a},
		"tofu spares tf.json":     {tree{"x.tf.json": inJSON("p${var.a}"), "x.tofu": ""}, a},
		"ignored names":           {tree{"x.tf": secret("s", "var.a"), ".y.tf": "{", "y.tf~": "{", "#y.tf#": "{", "y.json": "{", "y.tftest.hcl": "{", "d.tf/y.tf": "{"}, a},
		"override comes last":     {tree{"x.tf": secret("s", "var.a"), "a_override.tf": override("value_wo = var.b")}, b},
		"last override wins":      {tree{"x.tf": secret("s", `""`), "a_override.tf": override("value_wo = var.b"), "override.tf.json": inJSON("${var.a}")}, a},
		"overridden local":        {tree{"x.tf": secret("s", "local.l") + "locals { l = var.a }", "override.tf.json": `{"locals": [{"l": "${var.b}"}]}`}, b},
		"backend override":        {tree{"x.tf": secret("s", "var.a"), "silken_override.tf": "terraform {\n backend \"s3\" {}\n}"}, a},
		"lifecycle is kept":       {tree{"x.tf": ignoring("[value_wo_version]"), "override.tf": ignoring("[]")}, a + " !"},
		"ignore list is replaced": {tree{"x.tf": ignoring("[value_wo_version]"), "override.tf": ignoring("[label]")}, a},
		"ignore all stays":        {tree{"x.tf": ignoring("all"), "override.tf": ignoring("[label]")}, a + " !"},
		"lifecycle in JSON": {tree{"x.tf": secret("s", "var.a"),
			"override.tf.json": `{"resource": {"probe_secret": {"s": {"lifecycle": {"ignore_changes": ["value_wo_version"]}}}}}`}, a + " !"},
		"blocks are replaced whole": {tree{
			"x.tf":        override("x {\np_wo = var.a\np_wo_version = 1\n}"),
			"override.tf": override("dynamic \"x\" {\nfor_each = [1]\ncontent { p_wo = var.b }\n}"),
		}, "var.b probe_secret.s.x.p_wo !"},
		"dynamic in JSON": {tree{"x.tf.json": `{"resource": {"t": {"n": {"x": [{"dynamic": {"y": {"for_each": ["${var.a}"], "iterator": "i",
			"content": {"p_wo": "${i.value}", "p_wo_version": 1}}}}]}}}}`}, "var.a t.n.x.y.p_wo x.y.p_wo_version"},
		"overridden call and output": {tree{
			"x.tf":          secret("s", "module.m.o") + "module \"m\" {\nsource = \"./m\"\ny = var.a\n}",
			"override.tf":   `module "m" { y = var.b }`,
			"m/x.tf":        ephemeralVariables("y") + `output "o" { value = 1 }`,
			"m/override.tf": `output "o" { value = var.y }`,
		}, b},
		"installed module": {tree{
			"x.tf":                            "module \"m\" {\nsource = \"acme/m/aws\"\ny = var.a\n}",
			".terraform/modules/modules.json": `{"Modules": [{"Key": "", "Dir": "."}, {"Key": "m", "Dir": ".terraform/modules/m"}]}`,
			".terraform/modules/m/x.tf":       ephemeralVariables("y") + "module \"n\" {\nsource = \"./n\"\ny = var.y\n}",
			".terraform/modules/m/n/x.tf":     ephemeralVariables("y") + secret("s", "var.y"),
		}, "var.a module.m.module.n.probe_secret.s.value_wo value_wo_version"},
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"variables.tf": ephemeralVariables("a", "b")}
			maps.Copy(files, tc.files)
			plain, _ := files.load(t)
			if got := strings.Join(describe(plain.Trace(nil)), ", "); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
			windows, _ := files.asSavedOnWindows().load(t)
			if diff := cmp.Diff(plain.Trace(nil), windows.Trace(nil)); diff != "" {
				t.Errorf("CRLF and a byte-order mark changed the trace: %s", diff)
			}
		})
	}
}

func TestReadRootDescribesVariablesBeforeInit(t *testing.T) {
	root, err := ReadRoot(tree{
		"main.tf": `variable "untyped" {}
variable "any" { type = any }
variable "legacy" { type = map }
variable "object" { type = object({ x = optional(number, 1) }) }
variable "changed" { ephemeral = true }
module "m" { source = "acme/m/aws" }`,
		"more.tf.json": "{\"variable\": {\n\"json\": {\"type\": \"map(string)\", \"ephemeral\": true, \"description\": \"${\"}}}",
		"override.tf":  `variable "changed" { type = string }`,
	}.writeTo(t, t.TempDir()), "tofu")
	must(t, err)
	at := func(line int) Position { return Position{"main.tf", line} }
	want := map[string]Variable{
		"untyped": {"untyped", false, cty.DynamicPseudoType, false, at(1)},
		"any":     {"any", false, cty.DynamicPseudoType, true, at(2)},
		"legacy":  {"legacy", false, cty.Map(cty.DynamicPseudoType), true, at(3)},
		"object":  {"object", false, cty.ObjectWithOptionalAttrs(map[string]cty.Type{"x": cty.Number}, []string{"x"}), true, at(4)},
		"changed": {"changed", true, cty.String, true, at(5)},
		"json":    {"json", true, cty.Map(cty.String), true, Position{"more.tf.json", 2}},
	}
	if diff := cmp.Diff(want, root.Variables, cmp.Comparer(cty.Type.Equals)); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeReadIsNamedWithItsPlace(t *testing.T) {
	for want, files := range map[string]tree{
		"the root module has no .tf":                      {"README.md": ""},
		"main.tf:2: Invalid expression":                   {"main.tf": "locals {\n a = \n}"},
		"x.tf.json:2: ":                                   {"x.tf.json": "{\n\"a\": }"},
		"x.tf.json:1: a JSON configuration must be":       {"x.tf.json": "3"},
		"empty.tf.json:1: ":                               {"empty.tf.json": ""},
		"main.tf:1: a resource block takes 2 label(s)":    {"main.tf": `resource "t" {}`},
		"main.tf:1: Invalid type specification":           {"main.tf": `variable "v" { type = text }`},
		"main.tf:1: ephemeral must be true or false":      {"main.tf": `variable "v" { ephemeral = var.x }`},
		"reading main.tf: ":                               {"main.tf": "-> gone.txt"},
		"m/x.tf:1: ":                                      {"main.tf": `module "m" { source = "./m" }`, "m/x.tf": "{"},
		"main.tf:1: module.m: the module is not install":  {"main.tf": `module "m" { source = "acme/m/aws" }`},
		"main.tf:1: module.m: the module calls itself":    {"main.tf": `module "m" { source = "./" }`},
		"silken_call.tf: file names that start with":      {"silken_call.tf": ""},
		"main.tf:1: the name silken_call is reserved: re": {"main.tf": `variable "silken_call" {}`},
	} {
		if _, err := Load(files.writeTo(t, t.TempDir()), "", "tofu"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s…", err, want)
		}
	}
	if _, err := ReadRoot(t.TempDir(), "tofu"); err == nil {
		t.Error("an empty directory was read as a module")
	}
}

func TestAConfigurationIsRefusedPastTheLimitOnModuleCalls(t *testing.T) {
	calling := func(source string, times int) string {
		var text strings.Builder
		for i := range times {
			fmt.Fprintf(&text, "module \"%s%d\" { source = %q }\n", filepath.Base(source), i, source)
		}
		return text.String()
	}
	// Each of 100 calls of group makes 99 more.
	full := func(more string) tree {
		return tree{"main.tf": calling("./group", 100) + more, "group/main.tf": calling("../leaf", 99), "leaf/main.tf": ""}
	}
	doubling := tree{"main.tf": calling("./m1", 2), "m60/main.tf": ""}
	for i := 1; i < 60; i++ {
		doubling[fmt.Sprintf("m%d/main.tf", i)] = calling(fmt.Sprint("../m", i+1), 2)
	}
	for name, tc := range map[string]struct {
		files tree
		// at is the place in the message, or "" if there is no refusal.
		at string
	}{
		"at the limit":                 {full(""), ""},
		"one more":                     {full(calling("./leaf", 1)), "main.tf:101"},
		"one more that is remote":      {full(calling("acme/m/zz", 1)), "main.tf:101"},
		"instances are one call":       {tree{"main.tf": "module \"m\" {\nsource = \"./m\"\ncount = 20000\n}", "m/main.tf": ""}, ""},
		"more than could ever be read": {doubling, "/main.tf:"},
	} {
		dir := tc.files.writeTo(t, t.TempDir())
		root, err := ReadRoot(dir, "tofu")
		must(t, err)
		_, afterInit := Load(dir, "", "tofu")
		_, inCheckout := LoadCheckout(dir, "", "tofu", nil)
		for _, err := range []error{root.CheckCalls(), afterInit, inCheckout} {
			const limit, fix = "more than 10000 module calls", "for_each"
			text := fmt.Sprint(err)
			if (err != nil) != (tc.at != "") || err != nil && (!strings.Contains(text, tc.at) || !strings.Contains(text, limit) || !strings.Contains(text, fix)) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestPositionsAreRelativeToTheRootWhereverModulesAreInstalled(t *testing.T) {
	dir := t.TempDir()
	tree{
		"code/main.tf":              ephemeralVariables("a") + "module \"m\" {\nsource = \"acme/m/aws\"\ny = var.a\n}",
		"data/modules/modules.json": `{"Modules": [{"Key": "m", "Dir": "` + dir + `/data/modules/m"}]}`,
		"data/modules/m/x.tf":       ephemeralVariables("y") + secret("s", "var.y"),
	}.writeTo(t, dir)
	config, err := Load(filepath.Join(dir, "code"), filepath.Join(dir, "data"), "tofu")
	must(t, err)
	if got := config.Trace(nil)[0].Sinks[0].Position.String(); got != "../data/modules/m/x.tf:4" {
		t.Errorf("got %s", got)
	}
}

func TestStaticAddressDropsInstanceKeys(t *testing.T) {
	for instance, want := range map[string]string{
		`x.y`:                                "x.y",
		`module.m["a.b"].x.y[0]`:             "module.m.x.y",
		`module.m[1].module.n-2.x.y["]\"é"]`: "module.m.module.n-2.x.y",
		`x.y["$${a}%%{b}"]`:                  "x.y",
		`x.y[`:                               "",
		``:                                   "",
	} {
		if got, err := StaticAddress(instance); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v", instance, got, err)
		}
	}
}
