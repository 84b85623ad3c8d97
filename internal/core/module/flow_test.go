package module

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func feeding(sources []Source, address string) string {
	var names []string
	for _, source := range sources {
		if slices.ContainsFunc(source.Sinks, func(s Sink) bool { return s.Address == address }) {
			names = append(names, strings.TrimPrefix(source.Name, "var."))
		}
	}
	return strings.Join(names, " ")
}

func TestAnExpressionCarriesOnlyTheSourcesThatCanChangeIt(t *testing.T) {
	base := ephemeralVariables("a", "b", "c") + `
variable "plain" {}
locals {
  cfg   = { a = var.a, b = var.b, name = "n" }
  deep  = { inner = local.cfg, c = var.c }
  users = [{ name = "x", password = var.a, token = var.c }, { name = "y", password = var.b }]
  which = "b"
  loop1 = [local.loop2, var.a]
  loop2 = [local.loop1]
}
ephemeral "lease" "l" {
  input = var.c
  dynamic "extra" {
    for_each = [var.b]
    content { v = extra.value }
  }
  lifecycle {
    precondition { condition = var.a != "" }
  }
}
module "m" {
  source = "./m"
  in     = local.cfg
  key    = "a"
  back   = module.m.a
  typed  = local.cfg
  set    = [var.a, var.b]
}
module "counted" {
  source = "./m"
  count  = 2
  in     = local.cfg
}
module "keyed" {
  source   = "./m"
  for_each = { x = { a = var.c, b = var.b } }
  in       = each.value
}
module "enabled" {
  source = "./m"
  _ { in = local.cfg }
  lifecycle { enabled = var.plain }
}
`
	child := ephemeralVariables("in", "back") + `
variable "key" { type = string }
variable "typed" { type = object({ a = string, z = optional(string, "z") }) }
variable "set" { type = set(string) }
output "a" { value = var.in.a }
output "b" { value = var.in.b }
output "picked" { value = var.in[var.key] }
output "back" { value = var.back }
output "typed" { value = var.typed }
output "keys" { value = [for k, _ in var.set : k] }
`
	for _, tc := range [][2]string{
		{`var.a`, "a"},
		{`var.plain`, ""},
		{`"${var.a}:${var.b}"`, "a b"},
		{"<<-EOT\n %{ for x in [var.a] }${x}%{ endfor }%{ if var.b == 1 }y%{ endif }\n EOT", "a b"},
		{`local.cfg.a`, "a"},
		{`local.cfg["b"]`, "b"},
		{`local.cfg.name`, ""},
		{`local.cfg[local.which]`, "b"},
		{`local.cfg[var.plain]`, "a b"},
		{`local.cfg[var.plain ? "a" : "b"]`, "a b"},
		{`{ x = 1 }[var.c]`, "c"},
		{`{ (var.c) = 1, x = 2 }.x`, "c"},
		{`{ (var.plain) = var.a, x = var.b }.x`, "a b"},
		{`(local.deep).inner.b`, "b"},
		{`jsonencode(local.deep)`, "a b c"},
		{`jsondecode(jsonencode(local.cfg)).a`, "a b"},
		{`provider::p::f(var.a)`, "a"},
		{`format("%s%s", [var.a, var.b]...)`, "a b"},
		{`-var.a + 1`, "a"},
		{`var.plain ? var.a : var.b`, "a b"},
		{`var.c == "" ? "x" : "y"`, "c"},
		{`local.cfg != null ? local.cfg.a : null`, "a"},
		{`local.cfg == var.plain ? "x" : "y"`, "a b"},
		{`(var.plain ? local.cfg : { a = var.c }).a`, "a c"},
		{`local.users[1].password`, "b"},
		{`local.users["01"].password`, "a b"},
		{`local.users[*].password`, "a b"},
		{`local.users.*.name`, ""},
		{`local.cfg[*].a`, "a"},
		{`[for u in local.users : u.token]`, "c"},
		{`[for u in local.users : u.name if u.token != ""]`, "c"},
		{`[for u in local.users : u if u.name == "y"][0].password`, "a b"},
		{`{ for k, v in local.cfg : k => upper(v) }.a`, "a"},
		{`{ for k, v in local.cfg : v => k }`, "a b"},
		{`{ for k, v in merge(var.plain, local.cfg) : k => var.c }.other`, "c"},
		{`{ for u in local.users : u.name => u... }["x"][0].token`, "c"},
		{`[for k, v in local.cfg : k]`, ""},
		{`[for k, v in toset([var.a]) : k]`, "a"},
		{`[for var in [{ a = 1 }] : var.a]`, ""},
		{`merge(local.cfg, { c = var.c }).a`, "a"},
		{`merge(local.cfg, { a = var.c }).a`, "c"},
		{`merge(local.cfg, var.plain ? { a = var.c } : {}).a`, "a c"},
		{`merge(local.cfg, var.c).name`, "c"},
		{`merge(local.users...).token`, "c"},
		{`lookup(local.cfg, "a", var.c)`, "a c"},
		{`try(local.deep.inner, {}).a`, "a"},
		{`try({ x = tonumber(var.a), y = 1 }, { y = 2 }).y`, "a"},
		{`coalesce(local.cfg, {}).b`, "b"},
		{`sensitive(local.cfg).b`, "b"},
		{`keys(local.cfg)`, ""},
		{`length(var.a)`, "a"},
		{`values(local.cfg)[0]`, "a b"},
		{`concat(var.plain, local.users)[1].password`, "a b"},
		{`reverse(local.users)[0].password`, "a b"},
		{`flatten([[local.users], []])[0].token`, "c"},
		{`element(local.users, 3).token`, "c"},
		{`ephemeralasnull(local.cfg).a`, ""},
		{`probe_secret.other.value_wo`, ""},
		{`ephemeral.lease.l.token`, "ephemeral.lease.l b c"},
		{`module.m.a`, "a"},
		{`module.m.picked`, "a"},
		{`module.m.back`, "a"},
		{`module.m.typed`, "a"},
		{`module.m.keys`, "a b"},
		{`module.counted[0].b`, "b"},
		{`module.counted[*].b`, "b"},
		{`one(module.counted[*].a)`, "a"},
		{`module.keyed["x"].a`, "c"},
		{`module.keyed[var.plain].b`, "b"},
		{`[for m in module.keyed : m.a]`, "c"},
		{`module.enabled.b`, "b"},
		{`local.loop1`, "a"},
	} {
		t.Run(tc[0], func(t *testing.T) {
			config, _ := tree{"main.tf": base + secret("s", tc[0]), "m/main.tf": child}.load(t)
			if got := feeding(config.Trace(nil), "probe_secret.s"); got != tc[1] {
				t.Errorf("fed by %q, want %q", got, tc[1])
			}
		})
	}
}

func TestLocalsThatDoubleAtEachStepAreTracedInBoundedTime(t *testing.T) {
	text := ephemeralVariables("a", "b") + "locals {\n l0 = { x = var.a, y = var.b }\n"
	for i := 1; i <= 60; i++ {
		text += fmt.Sprintf("l%d = { x = local.l%d, y = true ? local.l%[2]d : [local.l%[2]d] }\n", i, i-1)
	}
	config, _ := tree{"main.tf": text + "}\n" + secret("s", "local.l60") + `resource "t" "n" { tags = local.l60 }`}.load(t)
	if got := feeding(config.Trace(nil), "probe_secret.s"); got != "a b" {
		t.Errorf("fed by %q", got)
	}
}

func TestEverySourceIsListedAndOnlyArgumentsOfResourcesAreSinks(t *testing.T) {
	config, _ := tree{"m/main.tf": ephemeralVariables("x") + `ephemeral "lease" "l" {}`, "main.tf": ephemeralVariables("b", "a") + `
variable "plain" {}
provider "p" { token = var.a }
module "m" { source = "./m" }
resource "t" "n" {
  connection { password = var.a }
  provisioner "local-exec" { command = var.a }
  lifecycle {
    precondition { condition = var.b != "" }
  }
}`}.load(t)
	if got, want := fmt.Sprint(config.Trace(nil)), "[{module.m.ephemeral.lease.l []} {var.a []} {var.b []}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
