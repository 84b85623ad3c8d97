package module

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func evaluate(t *testing.T, expr hcl.Expression) cty.Value {
	t.Helper()
	v, diags := expr.Value(&hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{
			"n": cty.NumberIntVal(5), "marked": cty.NumberIntVal(5).Mark("sensitive"), "unknown": cty.UnknownVal(cty.Number),
		})},
		Functions: functions,
	})
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return v
}

func parse(t *testing.T, source string) hclsyntax.Expression {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(source+"\n"), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%s: %v", source, diags)
	}
	return expr
}

func argumentOnDisk(t *testing.T, dir, name string) *item {
	t.Helper()
	d, err := readDirectory(dir, dir, "tofu", false)
	must(t, err)
	return d.resources["t.n"].arguments.argument(name)
}

func TestABumpKeepsTheAuthorsExpressionInForceAndEveryLineInPlace(t *testing.T) {
	native := func(version string) tree {
		return tree{"main.tf": ephemeralVariables("a") + "resource \"t\" \"n\" {\n p_wo = var.a # é\n p_wo_version = " + version + "\n last = 1\n}"}
	}
	inJSON := func(version string) tree {
		return tree{"v.tf": ephemeralVariables("a"), "main.tf.json": `{"resource": {"t": {"n": {"p_wo": "é${var.a}", "p_wo_version": ` + version + ",\n\"last\": 1}}}}"}
	}
	overridden := native("1")
	overridden["override.tf"] = `resource "t" "n" { p_wo_version = 10 }`
	number, text := cty.NumberIntVal, cty.StringVal
	for i, tc := range []struct {
		files tree
		want  cty.Value
	}{
		{native(`1`), number(3)},
		{native(`0 # comment`), number(2)},
		{native(`"1"`), number(3)},
		{native(`"v1"`), text("v1+2")},
		{native(`"12e45678"`), text("12e45678+2")},
		{native(`"1.10"`), text("1.10+2")},
		{native(`{ a = "1", "b.c" = "v1" }`), cty.ObjectVal(map[string]cty.Value{"a": number(3), "b.c": text("v1+2")})},
		{native(`null`), cty.NullVal(cty.DynamicPseudoType)},
		{native(`true ? null : 1`), cty.NullVal(cty.Number)},
		{native(`var.n > 1 ? var.n : (0)`), number(7)},
		{native(`([{ v = 1 }][*].v)[0]`), number(3)},
		{native(`var.marked`), number(7).Mark("sensitive")},
		{native(`var.unknown`), cty.DynamicVal},
		{native("max(\n1, // one\n4 /* four */\n)"), number(6)},
		{native("<<-EOT\n  v${var.n}%{ if true ~}\n  EOT_%{ endif ~}\n  EOT"), text("v5  EOT_+2")},
		{overridden, number(12)},
		{inJSON(`1`), number(3)},
		{inJSON(`"${var.n}"`), number(7)},
		{inJSON(`"\"v\\$${x}${var.n}\n"`), text("\"v\\${x}5\n+2")},
		{inJSON(`null`), cty.NullVal(cty.DynamicPseudoType)},
	} {
		for _, files := range []tree{tc.files, tc.files.asSavedOnWindows()} {
			config, dir := files.load(t)
			line := argumentOnDisk(t, dir, "last").position
			must(t, config.AssertUnset(config.Trace(nil), map[string]int64{"var.a": 2}, nil))
			if got := evaluate(t, argumentOnDisk(t, dir, "p_wo_version").expr); !got.RawEquals(tc.want) {
				t.Errorf("case %d: got %#v, want %#v", i, got, tc.want)
			}
			if got := argumentOnDisk(t, dir, "last").position; got != line {
				t.Errorf("case %d: %s moved to %s", i, line, got)
			}
		}
	}
}

func TestCompanionsThatAreSentTogetherAreBumpedTogetherWhateverFeedsThem(t *testing.T) {
	together := Habits{SentTogether: true}
	for sibling, want := range map[string]int64{`var.b`: 111, `"constant"`: 11, `var.a`: 11} {
		config, dir := tree{"main.tf": ephemeralVariables("a", "b") +
			"resource \"t\" \"n\" {\n x_wo = var.a\n x_wo_version = 1\n y_wo = " + sibling + "\n y_wo_version = 1\n}"}.load(t)
		sources := config.Trace([]Pair{{"t", "x_wo", "", together}, {"t", "y_wo", "", together}})
		must(t, config.AssertUnset(sources, map[string]int64{"var.a": 10, "var.b": 100}, nil))
		for _, companion := range []string{"x_wo_version", "y_wo_version"} {
			if got := evaluate(t, argumentOnDisk(t, dir, companion).expr); !got.RawEquals(cty.NumberIntVal(want)) {
				t.Errorf("beside %s, %s is %#v, want %d", sibling, companion, got, want)
			}
		}
	}
}

func TestASharedCompanionGetsTheCountOfEachSourceOnce(t *testing.T) {
	config, dir := tree{"main.tf": ephemeralVariables("a", "b", "c") + `resource "t" "n" {
  id_wo          = var.a
  key_wo         = "${var.a}${var.b}"
  all_wo_version = 1
}`}.load(t)
	sources, counts := config.Trace(nil), map[string]int64{"var.a": 10, "var.b": 100, "var.c": 1000}
	for _, tc := range []struct {
		sources []Source
		want    int64
	}{{sources, 111}, {sources, 111}, {sources[1:], 101}, {nil, 1}} {
		must(t, config.AssertUnset(tc.sources, counts, nil))
		if got := evaluate(t, argumentOnDisk(t, dir, "all_wo_version").expr); !got.RawEquals(cty.NumberIntVal(tc.want)) {
			t.Errorf("got %#v, want %d", got, tc.want)
		}
	}
}

func calling(name, source, argument string) string {
	return fmt.Sprintf("module %q {\n  source = %q\n  x = %s\n}\n", name, source, argument)
}

func TestLinksAreNotWrittenThroughAndEverythingIsPutBack(t *testing.T) {
	code := ephemeralVariables("x") + secret("s", "var.x")
	files := tree{
		"main.tf": ephemeralVariables("a", "b", "c") + calling("real", "./real", "var.a") + calling("link", "./link", "var.b") +
			calling("one", "./twice", "var.c") + calling("two", "./alias", `""`),
		"real/main.tf": code, "link/main.tf": "-> ../real/main.tf", "twice/main.tf": "\uFEFF" + code, "alias": "-> twice",
	}
	config, dir := files.load(t)
	sources := config.Trace(nil)
	for source, pair := range map[string][2]string{"var.a": {"real", "link"}, "var.b": {"link", "real"}} {
		must(t, config.AssertUnset(sources, map[string]int64{source: 1, "var.c": 1}, nil))
		now := readTree(t, dir)
		if !strings.Contains(now[pair[0]+"/main.tf"], "+ 1") || now[pair[1]+"/main.tf"] != code {
			t.Errorf("bumping %s left %v", source, now)
		}
		must(t, config.AssertUnset(sources, map[string]int64{source: 0}, nil))
		if diff := cmp.Diff(files, readTree(t, dir)); diff != "" {
			t.Errorf("after zero counts: %s", diff)
		}
	}
	must(t, config.AssertUnset(sources, map[string]int64{"var.b": 1}, sources[2].Sinks))
	must(t, config.Restore())
	if diff := cmp.Diff(files, readTree(t, dir)); diff != "" {
		t.Errorf("after Restore: %s", diff)
	}
}

func TestARequestThatCannotBeMetChangesNoFile(t *testing.T) {
	files := tree{"main.tf": ephemeralVariables("a") + `resource "t" "n" {
  x { key = var.a }
  dynamic "y" {
    for_each = [1]
    content { serial = y.value }
  }
}`}
	config, dir := files.load(t)
	sources, counts := config.Trace([]Pair{{"t", "x.key", "y.serial", Habits{}}}), map[string]int64{"var.a": 1}
	for want, err := range map[string]error{
		"is negative":              config.AssertUnset(sources, map[string]int64{"var.a": -1}, nil),
		"not traced as a sink of":  config.AssertUnset([]Source{{"var.a", []Sink{{Address: "t.other"}}}}, counts, nil),
		"not traced as a sink":     config.AssertUnset(sources, counts, []Sink{{Address: "t.other"}}),
		"can't be checked from wh": config.AssertUnset(sources, counts, sources[0].Sinks),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want …%s…", err, want)
		}
	}
	if diff := cmp.Diff(files, readTree(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestARenderedExpressionIsOneLineAndMeansTheSame(t *testing.T) {
	for _, source := range []string{
		`-(1 + 2) * 3 - -4 / 2 % 5`, `!(1 < 2) || 1 >= 2 && 1 <= 2 || 1 != 2 && 2 > 1 == true`, `true ? false ? 1 : 2 : 3`,
		`"$${a} %%{b} $ ${"$"}{c} \"\\\n"`, `"${var.n}"`, `"%{ if true }${1}%{ endif }"`, `""`,
		"<<-EOT\n  a\\n\"\n    %{ for k, v in { x = 1 } ~}\n  ${k}=${v}\n  %{ endfor }\n  EOT",
		"{\n a = 1 # one\n \"b c\" : [2,\n3]\n (var.n) = null\n for = 1\n \"k${var.n}\" = 2\n}",
		`{ for i, v in ["a", "a", "b"] : v => i... if i < 2 }`, `max([1, 2]...)`, `{ a = [7] }["a"][var.n - 5]`,
		`[{ a = [{ b = 1 }] }][*].a[*].b`, `[{ a = [1] }, { a = [2] }].*.a[0]`, `[{ a = [1] }][*].a[0]`, `{ a = 1 }[*].a`,
	} {
		text := render(parse(t, source))
		if got, want := evaluate(t, parse(t, text)), evaluate(t, parse(t, source)); !got.RawEquals(want) || strings.Contains(text, "\n") {
			t.Errorf("%s became %s: got %#v, want %#v", source, text, got, want)
		}
	}
}

func TestLeadRecoversTheDifferenceOfTwoCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var author string
		for range random.IntN(5) {
			author += []string{"0", "1", "7", "v", "+", "-", ".", "e", "+2", "99999999999999999999"}[random.IntN(10)]
		}
		version := func(count int64) string {
			if count == 0 {
				return author
			}
			w := bumped(fmt.Sprint(count))
			text, _ := textOf(evaluate(t, parse(t, w.before+quote(author)+w.after)))
			return text
		}
		m, n := random.Int64N(12), random.Int64N(12)
		if lead, ok := Lead(version(m), version(n)); !ok || lead != m-n {
			t.Fatalf("%q bumped %d and %d times: Lead(%q, %q) = %d, %t", author, m, n, version(m), version(n), lead, ok)
		}
	}
}

func TestLeadRefusesVersionsThatNoBumpConnects(t *testing.T) {
	for _, pair := range [][2]string{{"v1+3", "v2+1"}, {"v1", "1"}, {"1.5", "1"}, {"1+2", "1"}, {"v+02", "v"}, {"", "1"}, {"99999999999999999999", "1"}} {
		if lead, ok := Lead(pair[0], pair[1]); ok {
			t.Errorf("Lead(%q, %q) = %d", pair[0], pair[1], lead)
		}
	}
}
