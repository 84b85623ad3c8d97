package checkout

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestCheckFollowsLocalCallsWithNoInitAndKeepsItsJSONShape(t *testing.T) {
	dir := tree{
		"main.tf":   lines(`variable "x" { ephemeral = true };variable "y" { ephemeral = true };module "m" {;source = "./m";v = var.x;}`),
		"m/main.tf": lines(`variable "v" { ephemeral = true };resource "aws_ssm_parameter" "p" {;value_wo = var.v;value_wo_version = 1;}`),
		// An init from before the source was changed.
		".terraform/modules/modules.json": `{"Modules": [{"Key": "m", "Dir": "old"}]}`,
	}.in(t, t.TempDir())
	report, err := Check(dir, v1alpha1.Configuration{})
	must(t, err)
	got, err := json.Marshal(report)
	must(t, err)
	want := `{"sources":[{"name":"var.x","sinks":[{"address":"module.m.aws_ssm_parameter.p","attribute":"value_wo","companion":"value_wo_version"}]},` +
		`{"name":"var.y","sinks":[]}],"problems":[]}`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCheckReportsEveryProblemAndNoOther(t *testing.T) {
	sound := resource(`v_wo = var.password;v_wo_version = 1`)
	child := func(arguments, code string) tree {
		return tree{
			"main.tf":   password + lines(`module "m" {;source = "./m";password = var.password;`+arguments+`;}`),
			"m/main.tf": password + lines(code) + resource(`v_wo = var.password;v_wo_version = var.n`),
		}
	}
	main := func(code string) tree { return tree{"main.tf": password + code} }
	for name, c := range map[string]struct {
		files  tree
		config string
		// Each finding is its reason and a part of its message.
		problems, warnings []string
	}{
		"no companion":       {files: main(resource(`v_wo = var.password`)), problems: []string{"SinkNotRotatable main.tf:3: a new value of var.password would not reach t.r.v_wo"}},
		"ignored companion":  {files: main(resource(`v_wo = var.password;v_wo_version = 1;lifecycle { ignore_changes = all }`)), problems: []string{"SinkNotRotatable ignore_changes"}},
		"null companion":     {files: main(resource(`v_wo = var.password;v_wo_version = null`)), problems: []string{"SinkNotRotatable is null"}},
		"null by default":    {files: child("", `variable "n" { default = null }`), problems: []string{"SinkNotRotatable m/main.tf:4"}},
		"given by a caller":  {files: child("n = 1", `variable "n" { default = null }`)},
		"not nullable":       {files: child("n = null", `variable "n" {;default = 1;nullable = false;}`)},
		"no instance":        {files: child("count = 0", `variable "n" { default = null }`)},
		"disabled branch":    {files: main(resource(`v_wo = false ? var.password : null;v_wo_version = false ? 1 : null`))},
		"optional attribute": {files: main(lines(`variable "o" {;type = object({n = optional(number, 1)});default = {};}`) + resource(`v_wo = var.password;v_wo_version = var.o.n`))},
		"function in a try":  {files: main(resource(`v_wo = var.password;v_wo_version = try(max(1, 2), null)`))},
		"empty dynamic": {
			files:    main(resource(`dynamic "b" {;for_each = [];content {;v_wo = var.password;};}`)),
			warnings: []string{"SinkNotRotatable came into use"},
		},
		"unusual names":         {files: main(resource(`material = var.password;epoch = 1`)), problems: []string{"SinkNotRotatable spec.companions"}},
		"an ordinary attribute": {files: main(resource(`password = var.password`)), problems: []string{"SinkNotRotatable use password_wo"}},
		"Terraform's store": {
			files: main(lines(`resource "terraform_data" "d" {;store {;input = var.password;};}`)), problems: []string{"SecretWouldBeStored terraform_data.d.store.input"},
		},
		"mapped names":    {files: main(resource(`material = var.password;epoch = 1`)), config: `companions: [{resourceType: t, attribute: material, companion: epoch}]`},
		"ignored sink":    {files: main(resource(`v_wo = var.password`)), config: `ignoreSinks: [t.r]`},
		"detected change": {files: main(resource(`key = var.password`)), config: `companions: [{resourceType: t, attribute: key, detectsChanges: true}]`},
		"delayed change": {
			files: main(sound), config: `companions: [{resourceType: t, attribute: v_wo, companion: v_wo_version, requires: now}]`,
			problems: []string{"SinkNotRotatable set now = true"},
		},
		"built from a resource": {
			files:    main(lines(`resource "db" "x" {}`) + resource(`v_wo = "${db.x.host}${var.password}";v_wo_version = 1`)),
			warnings: []string{"ValueUnwatched t.r.v_wo is also built from db.x"},
		},
		"read before it is stored": {
			files: main(lines(`resource "s" "w" {;name = "n";v_wo = var.password;v_wo_version = 1;};ephemeral "s" "r" { name = "n" }`) +
				resource(`v_wo = ephemeral.s.r.v;v_wo_version = 1`)),
			problems: []string{"SinkNotRotatable would not reach t.r.v_wo: ephemeral.s.r may be opened before s.w is written"},
		},
		"a store that may be read back": {
			files: main(lines(`resource "s" "w" {;name = "n";v_wo = var.password;v_wo_version = 1;};ephemeral "s" "r" { name = lower("N") }`) +
				resource(`v_wo = ephemeral.s.r.v;v_wo_version = 1`)),
			warnings: []string{"ReaderUntraced cannot tell whether ephemeral.s.r reads var.password back from s.w"},
		},
		"version variable": {
			files:  main(lines(`variable "n" { default = null }`) + resource(`v_wo = var.password;v_wo_version = var.n`)),
			config: `ephemeralVars: [{name: password, versionVariable: "n"}]`,
		},
		"variable files": {
			files: tree{
				"main.tf": password + sound, "terraform.tfvars": "\npassword = \"hunter2\"", "a.auto.tfvars.json": `{"password": "hunter2"}`,
				"broken.auto.tfvars": `password = "hunter2`, "prod.tfvars": `password = "hunter2"`, "unused.tfvars": `password = "hunter2"`,
			},
			config: `varFiles: [prod.tfvars, gone.tfvars]`,
			problems: []string{
				"ConfigurationInvalid broken.auto.tfvars:1", "SourceInvalid gone.tfvars", "VariableOverridden terraform.tfvars:2",
				"VariableOverridden a.auto.tfvars.json:1", "VariableOverridden prod.tfvars:1",
			},
		},
		"only sensitive": {
			files:    tree{"main.tf": lines(`variable "pw" { sensitive = true }`) + resource(`v_wo = var.pw;v_wo_version = 1`)},
			problems: []string{"VariableNotEphemeral ephemeral = true"},
		},
		"ordinary beside ephemeral": {files: main(lines(`variable "pw" { sensitive = true }`) + resource(`v_wo = "${var.pw}${var.password}";v_wo_version = 1`))},
		"a manifest's mistakes": {
			files: main(sound), config: `{ephemeralVars: [{name: pasword}], vars: [{name: size, value: 1}], env: [{name: TF_LOG, value: debug}]}`,
			problems: []string{"EnvironmentRefused TF_LOG", `VariableUndeclared Did you mean "password"`, "VariableUndeclared size"},
		},
		"ordinary variable in a module": {
			files: child("n = var.password", `variable "n" {}`), problems: []string{"VariableNotEphemeral module.m.var.n is given var.password"},
		},
		"remote modules": {
			files:    main(lines(`module "fed" {;source = "acme/db/aws";p = var.password;};module "other" { source = "acme/vpc/aws" }`)),
			problems: []string{"ModuleNotFollowed module.fed is not installed, so what it does with var.password"},
			warnings: []string{"ModuleNotFollowed module.other"},
		},
		"a source built from a variable": {
			files: tree{
				"main.tf":   password + lines(`variable "env" { default = "gone" };locals { dir = "./${var.env}" };module "m" {;source = local.dir;password = var.password;}`),
				"m/main.tf": password + resource(`v_wo = var.password`),
			},
			config: `vars: [{name: env, value: m}]`, problems: []string{"SinkNotRotatable would not reach module.m.t.r.v_wo"},
		},
		"missing local module": {files: main(`module "m" { source = "./gone" }`), problems: []string{"ConfigurationInvalid no directory ./gone"}},
		"bad syntax":           {files: main("resource {"), problems: []string{"ConfigurationInvalid main.tf:2"}},
		"no module":            {files: tree{}, problems: []string{"ConfigurationInvalid has no .tf"}},
	} {
		t.Run(name, func(t *testing.T) {
			windows := tree{}
			for name, text := range c.files {
				windows[name] = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
			}
			for _, files := range []tree{c.files, windows} {
				dir := files.in(t, t.TempDir())
				report, err := Check(dir, configuration(t, c.config))
				must(t, err)
				expectFindings(t, report.Problems, c.problems)
				expectFindings(t, report.Warnings, c.warnings)
				if !maps.Equal(read(t, dir), files) {
					t.Error("the directory was changed")
				}
			}
		})
	}
}

func expectFindings(t *testing.T, got []Finding, want []string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for i, finding := range got {
		reason, part, _ := strings.Cut(want[i], " ")
		if string(finding.Reason) != reason || !strings.Contains(finding.Message, part) || strings.Contains(finding.Message, "hunter2") {
			t.Errorf("got %q, want %q and no value", finding, want[i])
		}
	}
}
