package module

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// A form is a valid expression of its type. S, O and L stand for a string, an object with the
// strings p and q, and a list of at least two such objects.
var forms = map[rune][]string{
	'S': {
		`"${S}-${S}"`, `upper(S)`, `jsonencode(O)`, `(O).p`, `(O)["q"]`, `(O)[var.key]`, `(var.yes ? S : S)`, `(!var.yes ? S : S)`,
		`(can(regex("0", S)) ? "zero" : "one")`, `(O != null ? S : "")`, `lookup(O, "p", S)`, `lookup(O, "absent", S)`, `try((O).absent, S)`,
		`coalesce(S, S, "none")`, `join(",", (L)[*].p)`, `join(",", (O)[*].q)`, `join(",", keys(O))`, `values(O)[1]`, `join(",", [for k, v in O : v if k == "q"])`,
		`join(",", [for k, v in toset([S, S]) : k])`, `"%{for o in L}${o.q}%{endfor}"`, `format("%s%s", [S, S]...)`,
		`join(",", keys({ (S) = 1 }))`, `tostring(length([for o in L : o if can(regex("0", o.p))]))`,
	},
	'O': {
		`{ p = S, q = S }`, `{ p = S, q = "fixed" }`, `{ (var.key) = S, q = S }`, `merge(O, { p = S })`, `merge({ q = S }, O)`, `merge(O, var.yes ? {} : { p = S })`,
		`merge(L...)`, `(var.yes ? O : O)`, `{ for k, v in O : k => "${v}!" }`, `{ for k, v in O : (k == "p" ? "q" : "p") => v }`, `(L)[0]`, `(L)[1]`,
		`element(L, 3)`, `try((L)[9], O)`, `tomap(O)`, `jsondecode(jsonencode(O))`, `zipmap(["q", "p"], [S, S])`, `{ for o in L : "k" => o... }.k[1]`,
	},
	'L': {`[O, O]`, `concat([O], L)`, `reverse(L)`, `flatten([[O], L])`, `[for o in L : { p = o.q, q = S }]`, `values({ y = O, x = O })`, `slice(L, 0, 2)`},
}

// generator writes one module. names holds what can be referred to so far, by type.
type generator struct {
	*rand.Rand
	names map[rune][]string
	text  string
}

func (g *generator) expression(kind rune, depth int) string {
	if names := g.names[kind]; len(names) > 0 && (depth <= 0 || g.IntN(4) == 0) {
		return names[g.IntN(len(names))]
	}
	form := forms[kind][0]
	if depth > 0 {
		form = forms[kind][g.IntN(len(forms[kind]))]
	}
	var text strings.Builder
	for _, r := range form {
		if forms[r] == nil {
			text.WriteRune(r)
		} else {
			text.WriteString("(" + g.expression(r, depth-1) + ")")
		}
	}
	return text.String()
}

func (g *generator) locals(prefix string) {
	for i, kind := range "SOLO" {
		name := fmt.Sprint(prefix, i)
		g.text += fmt.Sprintf("locals { %s = %s }\n", name, g.expression(kind, 2))
		g.names[kind] = append(g.names[kind], "local."+name)
	}
}

// The engine takes these from the same libraries, or wraps them.
var functions = map[string]function.Function{
	"can": tryfunc.CanFunc, "coalesce": stdlib.CoalesceFunc, "concat": stdlib.ConcatFunc, "element": stdlib.ElementFunc,
	"flatten": stdlib.FlattenFunc, "format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "jsondecode": stdlib.JSONDecodeFunc,
	"jsonencode": stdlib.JSONEncodeFunc, "keys": stdlib.KeysFunc, "length": stdlib.LengthFunc, "lookup": stdlib.LookupFunc,
	"max": stdlib.MaxFunc, "merge": stdlib.MergeFunc, "regex": stdlib.RegexFunc, "reverse": stdlib.ReverseListFunc,
	"slice": stdlib.SliceFunc, "tomap": stdlib.MakeToFunc(cty.Map(cty.String)), "toset": stdlib.MakeToFunc(cty.Set(cty.String)),
	"tostring": stdlib.MakeToFunc(cty.String), "try": tryfunc.TryFunc, "upper": stdlib.UpperFunc, "values": stdlib.ValuesFunc,
	"zipmap": stdlib.ZipmapFunc,
}

func TestAnInputThatChangesAGeneratedExpressionIsAlwaysTraced(t *testing.T) {
	inputs := []string{"a", "b", "c", "d", "e"}
	config, _ := tree{"main.tf": ephemeralVariables(inputs...)}.load(t)
	g := generator{Rand: rand.New(rand.NewPCG(1, 0)), names: map[rune][]string{'S': {`"fixed"`, "var.a", "var.b", "var.c", "var.d", "var.e"}}}
	valueWith := func(expr hcl.Expression, changed string) cty.Value {
		variables := map[string]cty.Value{"yes": cty.True, "key": cty.StringVal("p")}
		for _, input := range inputs {
			variables[input] = cty.StringVal(input + "0")
		}
		variables[changed] = cty.StringVal("z" + changed)
		v, diags := expr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{"var": cty.ObjectVal(variables)}, Functions: functions})
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		return v
	}
	for range 600 {
		source := g.expression('S', 3)
		expr := parse(t, source)
		traced, before := (&scope{call: config.calls[0]}).eval(expr).all.list(), valueWith(expr, "")
		for _, input := range inputs {
			if !slices.Contains(traced, "var."+input) && !valueWith(expr, input).RawEquals(before) {
				t.Fatalf("var.%s changes %s, but only %v were traced", input, source, traced)
			}
		}
		if !valueWith(parse(t, render(expr)), "").RawEquals(before) {
			t.Fatalf("%s was rendered as %s", source, render(expr))
		}
	}
}
