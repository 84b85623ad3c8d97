package module

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"
)

func traceResource(t *testing.T, arguments string, pairs ...Pair) []Source {
	t.Helper()
	config, _ := tree{"main.tf": ephemeralVariables("a", "b") + `
locals { auth = { key_wo = var.a, key_wo_version = 1 } }
resource "t" "n" {
` + strings.ReplaceAll(arguments, ";", "\n") + "\n}"}.load(t)
	return config.Trace(pairs)
}

func TestEachSinkIsPairedWithItsCompanion(t *testing.T) {
	pairs := []Pair{{"t", "material", "epoch", Habits{}}, {"t", "x.key", "y.serial", Habits{}}, {"t", "x.pin", "x.serial", Habits{}}, {"other", "odd", "epoch", Habits{}}}
	for _, tc := range []struct{ name, arguments, want string }{
		{"version", `p_wo = var.a; p_wo_version = 1`, "a p_wo p_wo_version"},
		{"revision of a map", `data_wo = { k = var.a, l_wo = var.b }; data_wo_revision = 1`, "a data_wo data_wo_revision, b data_wo data_wo_revision"},
		{"none", `p_wo = var.a`, "a p_wo !"},
		{"nested block", `x {; p_wo = var.a; p_wo_version = 1; }`, "a x.p_wo x.p_wo_version"},
		{"repeated block", `x {; p_wo = var.a; p_wo_version = 1; }; x { p_wo = var.a }`, "a x.p_wo x.p_wo_version, a x.p_wo !"},
		{"dynamic block", `dynamic "x" {; for_each = [{ p = var.a, q = var.b }]; content {; p_wo = x.value.p; p_wo_version = 1; }; }`, "a x.p_wo x.p_wo_version"},
		{"named iterator", `dynamic "x" {; for_each = { k = var.b }; iterator = i; content {; n = i.key; p_wo = i.value; p_wo_version = 1; }; }`, "b x.p_wo x.p_wo_version"},
		{"each.value", `for_each = { k = var.b }; n = each.key; p_wo = each.value; p_wo_version = 1`, "b p_wo p_wo_version"},
		{"escaping block", `_ {; p_wo = var.a; }; p_wo_version = 1`, "a p_wo p_wo_version"},
		{"shared", `x {; client_id_wo = var.a; client_secret_wo = var.b; client_credentials_wo_version = 1; }`,
			"a x.client_id_wo x.client_credentials_wo_version, b x.client_secret_wo x.client_credentials_wo_version"},
		{"shared from an enclosing block", `all_wo_version = 1; x {; y { p_wo = var.a }; }`, "a x.y.p_wo all_wo_version"},
		{"own in an enclosing block", `p_wo_version = 1; x {; p_wo = var.a; q_wo = var.b; }`, "a x.p_wo p_wo_version, b x.q_wo !"},
		{"named after the object", `auth_wo_version = 1; auth = { key_wo = var.a }`, "a auth.key_wo auth_wo_version"},
		{"another's", `p_wo = var.a; q_wo = "x"; q_wo_version = 1`, "a p_wo !"},
		{"that of a namesake outside", `p_wo = "x"; p_wo_version = 1; x { p_wo = var.a }`, "a x.p_wo !"},
		{"that of an attribute left out", `binary_data_wo = var.a; data_wo_revision = 1`, "a binary_data_wo !"},
		{"two that could be shared", `p_wo = var.a; q_wo_version = 1; r_wo_version = 1`, "a p_wo !"},
		{"object", `auth = { key_wo = var.a, key_wo_version = 1 }`, "a auth.key_wo auth.key_wo_version"},
		{"optional object", `auth = true ? ({ key_wo = var.a, key_wo_version = 1 }) : null`, "a auth.key_wo auth.key_wo_version"},
		{"objects from a loop", `auth = [for p in [var.b] : { key_wo = p, key_wo_version = 1 }]`, "b auth.key_wo auth.key_wo_version"},
		{"objects under computed keys", `auth = { (path.module) = local.auth }`, "a auth.key_wo auth.key_wo_version"},
		{"object in a local", `auth = local.auth`, "a auth.key_wo auth.key_wo_version"},
		{"computed object", `auth = concat([merge(local.auth, {})])`, "a auth.key_wo !"},
		{"mapped", `material = upper(var.a); epoch = 1`, "a material epoch"},
		{"mapped but not set", `material = var.a`, "a material !"},
		{"mapped to another block", `x { key = var.a }; y { serial = 1 }`, "a x.key y.serial"},
		{"mapped within one of two blocks", `x { serial = 1 }; x { pin = var.a }`, "a x.pin !"},
		{"mapped for another type", `odd = "x${var.a}"; epoch = 1`, "a odd !"},
		{"unusual name with a companion", `key = upper(var.a); key_wo_version = 1`, "a key key_wo_version"},
		{"imprecise flow", `engine = { x = var.a, y = "z" }[path.module]; engine_version = 1`, "a engine !?"},
		{"imprecise flow beside the real sink", `p = upper(var.a); p_wo = var.a; p_wo_version = 1`, "a p !?, a p_wo p_wo_version"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := strings.NewReplacer("var.", "", "t.n.", "").Replace(strings.Join(describe(traceResource(t, tc.arguments, pairs...)), ", "))
			if got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestIgnoreChangesOnACompanionIsAProblemThatNamesTheFix(t *testing.T) {
	for ignored, want := range map[string]string{
		`all`:                   "ignore_changes = all hides x.p_wo_version: list the other attributes instead",
		`[tags, x]`:             "ignore_changes hides x.p_wo_version: take x out of it",
		`["x"]`:                 "ignore_changes hides x.p_wo_version: take x out of it",
		`[x[0].p_wo_version]`:   "ignore_changes hides x.p_wo_version: take x.p_wo_version out of it",
		`[x["p_wo_version"]]`:   "ignore_changes hides x.p_wo_version: take x.p_wo_version out of it",
		`[x[0].user, xx, p_wo]`: "",
	} {
		got := traceResource(t, `x {; p_wo = var.a; p_wo_version = 1; }; lifecycle { ignore_changes = `+ignored+` }`)[0].Sinks
		sink := Sink{Address: "t.n", Type: "t", Attribute: "x.p_wo", Companion: "x.p_wo_version", Problem: want, Position: Position{"main.tf", 7}}
		if diff := cmp.Diff([]Sink{sink}, got); diff != "" {
			t.Errorf("%s: %s", ignored, diff)
		}
	}
}

func TestTheSchemaSettlesADoubtfulSink(t *testing.T) {
	var schema tfjson.SchemaBlock
	must(t, json.Unmarshal([]byte(`{
	  "attributes": {
	    "tags": {"type": ["map", "string"]},
	    "headers": {"type": ["map", "string"], "write_only": true},
	    "users": {"nested_type": {"nesting_mode": "map", "attributes": {"name": {"type": "string"}, "pin": {"type": "string", "write_only": true}}}}
	  },
	  "block_types": {"x": {"block": {"attributes": {"name": {"type": "string"}, "pin": {"type": "string", "write_only": true}}}}}
	}`), &schema))
	for attribute, want := range map[string]bool{
		"tags": false, "tags.k": false, "headers": true, "headers.k": true, "x.pin": true, "x.name": false, "absent": false,
		"users": true, "users.pin": true, "users.alice.pin": true, "users.alice.name": false,
	} {
		if got := (Sink{Attribute: attribute}).WriteOnlyIn(&schema); got != want {
			t.Errorf("%s: got %t", attribute, got)
		}
	}
}
