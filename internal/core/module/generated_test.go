//go:build integration

package module

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
)

// sinks names each object after its address, so that the server's view can be matched to a trace.
func (g *generator) sinks(count int) {
	for i := range count {
		g.text += fmt.Sprintf("resource \"probe_secret\" \"s%d\" {\nname = \"${var.prefix}probe_secret.s%[1]d\"\nvalue_wo = %s\nvalue_wo_version = var.epoch\n}\n",
			i, g.expression('S', 1+i%2))
	}
}

func (g *generator) call(name, source string) {
	meta, instance := "", "module."+name
	switch g.IntN(4) {
	case 0:
		meta, instance = "count = 1", []string{instance + "[0]", "one(" + instance + "[*])"}[g.IntN(2)]
	case 1:
		meta, instance = `for_each = toset(["p"])`, instance+[]string{`["p"]`, "[var.key]"}[g.IntN(2)]
	case 2:
		meta = "lifecycle { enabled = var.yes }"
	}
	g.text += fmt.Sprintf("module %q {\nsource = %q\n%s\nprefix = \"${var.prefix}module.%[1]s.\"\nepoch = var.epoch\ns = %[4]s\no = %s\n}\n",
		name, source, meta, g.expression('S', 1), g.expression('O', 1))
	g.names['S'] = append(g.names['S'], instance+".s")
	g.names['O'] = append(g.names['O'], instance+".o")
}

func generate(seed uint64, inputs []string) tree {
	const common = requireProbe + `variable "yes" { default = true }
variable "key" { default = "p" }
variable "prefix" { default = "" }
variable "epoch" { type = number }
`
	random := rand.New(rand.NewPCG(seed, 0))
	child := func(calls string) string {
		g := generator{random, map[rune][]string{'S': {"var.s", `"fixed"`}, 'O': {"var.o"}}, common + ephemeralVariables("s")}
		g.text += "variable \"o\" {\nephemeral = true\ntype = " + []string{"any", "map(string)", "object({ p = string, q = string })"}[g.IntN(3)] + "\n}\n"
		g.locals("l")
		if calls != "" {
			g.call("inner", calls)
		}
		g.sinks(3)
		for name, kind := range []rune("SO") {
			g.text += fmt.Sprintf("output \"%c\" {\nephemeral = true\nvalue = %s\n}\n", "so"[name], g.expression(kind, 1))
		}
		return g.text
	}
	g := generator{random, map[rune][]string{'S': {`"fixed"`}}, common + ephemeralVariables(inputs...)}
	for _, input := range inputs {
		g.names['S'] = append(g.names['S'], "var."+input)
	}
	g.locals("early")
	g.call("one", "./middle")
	g.call("two", "./middle")
	g.call("three", "./leaf")
	g.locals("late")
	g.sinks(25)
	return tree{"main.tf": g.text, "middle/main.tf": child("../leaf"), "leaf/main.tf": child("")}
}

func TestGeneratedModulesAreNeverLeftStale(t *testing.T) {
	t.Parallel()
	inputs := []string{"a", "b", "c", "d"}
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			files := generate(seed, inputs)
			// The oracle is never bumped: a new epoch makes the engine send every value afresh.
			subject, oracle := initialise(t, files), initialise(t, files)
			subject.values = map[string]string{"epoch": "1", "a": "a0", "b": "b0", "c": "c0", "d": "d0"}
			oracle.values = maps.Clone(subject.values)
			all := subject.apply()
			sources, counts := subject.Trace(nil), map[string]int64{}
			var traced, changed int
			for i, input := range inputs {
				subject.values[input], oracle.values[input], oracle.values["epoch"] = input+"1", input+"1", fmt.Sprint(i+2)
				oracle.expectWritten(all...)
				for _, name := range all {
					if subject.server.Value(name, "value_wo") != oracle.server.Value(name, "value_wo") {
						changed++
					}
				}
				counts["var."+input]++
				must(t, subject.AssertUnset(sources, counts, nil))
				var sinks []string
				for _, sink := range sources[i].Sinks {
					sinks = append(sinks, sink.Address)
				}
				traced += len(sinks)
				subject.expectWritten(sinks...)
				for _, name := range all {
					subject.expect(name, "value_wo", oracle.server.Value(name, "value_wo"))
				}
			}
			t.Logf("of %d pairs of input and sink, %d were traced and %d changed", len(all)*len(inputs), traced, changed)
			if changed == 0 || traced == len(all)*len(inputs) {
				t.Error("the module can't tell a right trace from a wrong one")
			}
		})
	}
}
