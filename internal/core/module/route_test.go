package module

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func TestARouteChangesOnlyWithWhatDecidesTheSinksValue(t *testing.T) {
	const root = `
variable "use" {}
variable "size" {}
locals {
  settings = { size = var.size, password = var.use.b ? var.b : var.a }
}
module "m" {
  source   = "./m"
  settings = local.settings
  label    = "one"
}
`
	const child = `
variable "settings" {}
variable "label" {}
variable "suffix" { default = "x" }
resource "t" "r" {
  label            = var.label
  value_wo         = "${var.settings.password}${var.suffix}"
  value_wo_version = 1
}
`
	route := func(old, now string, useB bool, other int64) string {
		files := tree{"main.tf": ephemeralVariables("a", "b") + strings.ReplaceAll(root, old, now), "m/main.tf": strings.ReplaceAll(child, old, now)}
		config, _ := files.load(t)
		sink := config.Trace(nil)[0].Sinks[0]
		return config.Given(map[string]cty.Value{
			"use": cty.ObjectVal(map[string]cty.Value{"b": cty.BoolVal(useB), "c": cty.NumberIntVal(other)}), "size": cty.NumberIntVal(other),
		}).Route(sink)
	}
	base := route("", "", false, 1)
	for name, c := range map[string]struct {
		route   string
		differs bool
	}{
		"the selecting variable":    {route("", "", true, 1), true},
		"the branches":              {route("var.b : var.a", "var.a : var.b", false, 1), true},
		"a default on the way":      {route(`"x"`, `"y"`, false, 1), true},
		"unrelated values":          {route("", "", false, 2), false},
		"another argument":          {route(`"one"`, `"two"`, false, 1), false},
		"a neighbour in the object": {route("size = var.size", "size = 3", false, 1), false},
		"the companion":             {route("version = 1", "version = 2", false, 1), false},
		"layout and line ends":      {route("\n", " # note\r\n\r\n", false, 1), false},
	} {
		if differs := c.route != base; differs != c.differs {
			t.Errorf("%s: the route went from\n%s\nto\n%s", name, base, c.route)
		}
	}
}

func TestAnOrdinaryVariableIsFollowedToWriteOnlyAttributesAloneAndStaysOrdinary(t *testing.T) {
	config, _ := tree{"main.tf": `
variable "x" {}
locals { x = var.x }
resource "t" "r" {
  label            = local.x
  value_wo         = local.x
  value_wo_version = 1
}`}.load(t)
	if sinks := config.WriteOnlyFedBy([]string{"x"}, nil)["x"]; len(sinks) != 1 || sinks[0].Attribute != "value_wo" {
		t.Errorf("got %+v", sinks)
	}
	if sources := config.Trace(nil); len(sources) != 0 {
		t.Errorf("afterwards the sources are %+v", sources)
	}
}

func TestARouteRepeatsItsExpressionForEachSourceAsRecordsExpect(t *testing.T) {
	config, _ := tree{"main.tf": ephemeralVariables("a", "b", "c") + secret("s", `upper(local.m["k"])`) + `locals { m = { k = max(var.a, var.b, var.c) } }`}.load(t)
	sink := config.Trace(nil)[0].Sinks[0]
	const want = "upper(local.m[\"k\"])\nmax(var.a, var.b, var.c)\nvar.a\nvar.b\nvar.c\nupper(local.m[\"k\"])\nupper(local.m[\"k\"])"
	if got := config.Given(nil).Route(sink); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOrdinaryVariablesThatAreAskedAboutTogetherGetOnlyTheirOwnSinks(t *testing.T) {
	config, _ := tree{"main.tf": `variable "x" {}
variable "y" {}
variable "idle" {}
ephemeral "probe_secret" "r" { name = probe_secret.x.name }
` + secret("x", "var.x") + secret("y", "var.y") + secret("after", "ephemeral.probe_secret.r.value")}.load(t)
	var got []Source
	fed := config.WriteOnlyFedBy([]string{"x", "y", "idle", "undeclared"}, nil)
	for _, name := range slices.Sorted(maps.Keys(fed)) {
		got = append(got, Source{name, fed[name]})
	}
	want := []string{"x probe_secret.after.value_wo value_wo_version", "x probe_secret.x.value_wo value_wo_version", "y probe_secret.y.value_wo value_wo_version"}
	if !slices.Equal(describe(got), want) {
		t.Errorf("got %q", describe(got))
	}
}
