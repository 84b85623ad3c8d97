//go:build integration

package variables_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/silken-operator/silken/internal/core/inputs"
)

// arrivals is a module that writes down what the engine takes its variables to be.
type arrivals struct {
	*workspace
	code strings.Builder
	want map[string]any
}

func newArrivals(t *testing.T) *arrivals {
	return &arrivals{workspace: newWorkspace(t, ""), want: map[string]any{}}
}

func (a *arrivals) declare(kind string, ephemeral bool, want any) string {
	name := fmt.Sprintf("v%d", len(a.want))
	a.code.WriteString(declare(name, kind, ephemeral))
	a.want[name] = want
	return name
}

// expect sends a value as an ephemeral variable and, unless it is a whole Secret, as an ordinary one.
func (a *arrivals) expect(kind string, value inputs.Value, want any) {
	a.ephemeral(a.declare(kind, true, want), value)
	if value.Map == nil {
		a.valueFrom(a.declare(kind, false, want), value)
	}
}

func (a *arrivals) json(value any) string {
	encoded, err := json.Marshal(value)
	a.must(err)
	return string(encoded)
}

func (a *arrivals) check() {
	a.t.Helper()
	a.code.WriteString("resource \"terraform_data\" \"it\" {\nprovisioner \"local-exec\" {\ncommand = \"mkdir got")
	environment := ""
	for name := range a.want {
		fmt.Fprintf(&a.code, "; printenv %s >got/%[1]s", name)
		environment += fmt.Sprintf("%s = jsonencode(var.%[1]s)\n", name)
	}
	a.write("main.tf", a.code.String()+"\"\nenvironment = {\n"+environment+"}\n}\n}\n")
	a.apply()
	for name, want := range a.want {
		text, err := os.ReadFile(filepath.Join(a.dir, "got", name))
		a.must(err)
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		decoder.UseNumber()
		var got any
		a.must(decoder.Decode(&got))
		if !reflect.DeepEqual(got, want) {
			a.t.Errorf("%s arrived as %+q, want %+q", name, got, want)
		}
	}
}

func (a *arrivals) apply() {
	a.t.Helper()
	prepared, err := a.prepare()
	a.must(err)
	a.write("values.tfvars.json", a.json(prepared.Values))
	cmd := exec.CommandContext(a.t.Context(), "tofu", "apply", "-auto-approve", "-input=false", "-no-color")
	for _, file := range append(prepared.VarFiles, "values.tfvars.json") {
		cmd.Args = append(cmd.Args, "-var-file="+file)
	}
	cmd.Dir, cmd.Env = a.dir, os.Environ()
	for name, value := range prepared.Env {
		cmd.Env = append(cmd.Env, name+"="+value.Reveal())
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		a.t.Fatalf("%v: %.3000s", err, out)
	}
}

var awkward = []string{
	"", `"`, `'`, `\`, `\n`, `\u0041`, "${x}", "$${x}", "$$${x}", "%{x}", "%%{x}", "%{ if x }", "${~", "$(X)", "$", "%", "{", "}", "~",
	"\r\n", "\n", "\t", " ", "for", "null", "//", "#", "<<EOT", "<&>", "=", "é", "🔑", "👩‍👩‍👧", "\x01", "\x7f", "\u2028", "\uFEFF", "\uFFFD",
	"\u0600", "\u200d", "\U000E0001", "\U000110BD", "-----BEGIN KEY-----\r\nMIIE+/==\r\n-----END KEY-----\r\n",
}

func TestAwkwardTextArrivesByteForByte(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	texts := append([]string{}, awkward...)
	for range 400 {
		text := ""
		for range 2 + random.IntN(5) {
			text += awkward[random.IntN(len(awkward))]
		}
		texts = append(texts, norm.NFC.String(text))
	}
	a := newArrivals(t)
	for _, text := range append(texts[len(texts)-8:], strings.Join(awkward, "")) {
		for _, kind := range []string{"", "string", "any"} {
			a.expect(kind, key(text), text)
		}
	}
	data, wantData, keyed := map[string]string{}, map[string]any{}, map[string]any{}
	for i, text := range texts {
		name := fmt.Sprintf("key-%d.pem", i)
		data[name], wantData[name], keyed[text] = text, text, []any{text}
	}
	data["for"], wantData["for"] = "first", "first"
	a.expect("map(string)", whole(data), wantData)
	a.expect("any", whole(data), wantData)
	a.expect("map(list(string))", key(a.json(keyed)), keyed)
	a.literal(a.declare("", false, keyed), a.json(keyed))
	a.check()
}

func TestTypedValuesArriveExactly(t *testing.T) {
	const big, fraction = "123456789012345678901234567890123456789", "-0.1000000000000000000000001"
	a := newArrivals(t)
	a.expect("number", key(big), json.Number(big))
	a.expect("bool", key("true"), true)
	a.expect("any", key(`{"text": 1}`), `{"text": 1}`)
	a.expect("list(number)", key("\uFEFF["+big+",\r\n"+fraction+", 1e3]\r\n"), []any{json.Number(big), json.Number(fraction), json.Number("1000")})
	a.expect("set(string)", key(`["\ud83d\udd11", "\\ud83d"]`), []any{`\ud83d`, "🔑"})
	a.expect("tuple([bool, any, map(string), list(string)])", key("[false, null, {}, []]"), []any{false, nil, map[string]any{}, []any{}})
	a.expect("map(string)", whole(nil), map[string]any{})
	const object = `object({user = string, port = optional(number, 5432), note = optional(string)})`
	a.expect(object, key(`{"user": "u"}`), map[string]any{"user": "u", "port": json.Number("5432"), "note": nil})
	a.expect(object, whole(map[string]string{"user": "u", "port": "1"}), map[string]any{"user": "u", "port": json.Number("1"), "note": nil})
	a.literal(a.declare("number", false, json.Number(big)), big)
	a.literal(a.declare("string", false, nil), "")
	a.varFile("../windows.tfvars.json", "\uFEFF{\r\n\""+a.declare("string", false, "from a file")+"\": \"from a file\"}\r\n")
	a.check()
}

func TestTheLongestAcceptedValueArrives(t *testing.T) {
	a := newArrivals(t)
	text := strings.Repeat("x", 128<<10-len("TF_VAR_v0=")-1)
	a.ephemeral(a.declare("string", true, text), key(text))
	a.check()
}
