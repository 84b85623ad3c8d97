package credential

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

type templates = map[string]v1alpha1.Text

func renderOne(text string, data map[string][]byte) (string, error) {
	results, err := Render(templates{"out": v1alpha1.Text(text)}, data)
	return string(results["out"]), err
}

var sample = map[string][]byte{"user": []byte("app"), "password": []byte(`a b+/@<"`), "tls.key": []byte("k\n"), "empty": nil}

func TestTemplatesAreRendered(t *testing.T) {
	for text, want := range map[string]string{
		``: ``,
		`db://{{ .user }}:{{ .password | urlEscape }}@db`: `db://app:a%20b%2B%2F%40%3C%22@db`,
		`{"a":{{ json .password }}}`:                      `{"a":"a b+/@<\""}`,
		`{{ index . "tls.key" }}`:                         "k\n",
		`{{ index . "tls.key" | json }}`:                  `"k\n"`,
		`{{ base64 (index . "tls.key") | urlEscape }}`:    `awo%3D`,
		`{{ json (.user | base64) }}`:                     `"YXBw"`,
		`{{ .empty }}{{ .empty | json }}`:                 `""`,
		"a{{/* note */}} \n{{- .user -}}\n b":             `aappb`,
		"\ufeffa\r\n{{\r\n.user }}\r\n":                   "\ufeffa\r\napp\r\n",
	} {
		if got, err := renderOne(text, sample); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAllElseThatATemplateCouldSayIsRefused(t *testing.T) {
	for _, action := range []string{
		`range .user }}{{ end`, `range 9 }}{{ end`, `if .user }}{{ end`, `with .user }}{{ end`, `template "out"`,
		`define "a" }}{{ end`, `block "a" . }}{{ end`, `define "` + treeName + `" }}a{{ end`,
		`$a := .user`, `$`, `$.user`, `.`, `json .`, `. | json`, `"a"`, `1`, `nil`, `true`, `(.user).a`,
		`printf "%s" .user`, `.user | print`, `call .user`, `slice .user 1`, `len .user`, `.user | len`, `eq .user "a"`, `html .user`,
		`index .user 0`, `index . .user`, `index . "user" 0`, `index .`, `index $ "user"`, `"user" | index .`,
		`json`, `json .user .user`, `.user | json .user`, `.user .user`, `.user | .user`, `json (len .user)`, `json ($a := .user)`,
	} {
		t.Run(action, func(t *testing.T) {
			_, err := renderOne("{{ "+action+" }}", sample)
			wantRefusal(t, err, v1alpha1.ReasonTemplateInvalid, `template "out"`, errNotAllowed.Error())
		})
	}
}

func TestAFaultSaysWhereItIsAndWhatToChange(t *testing.T) {
	for text, mentions := range map[string][]string{
		"a\r\n\r\n{{ .user":   {`template "out": line 3: unclosed action`},
		"\n{{ .db-user }}":    {"line 2", `index . "some-key"`},
		"\n\n{{ len .user }}": {"line 3"},
		"{{ .tls.key }}":      {`index . "tls.key"`},
		"{{ .pasword }}":      {`template "out"`, `no key "pasword"`, `["empty" "password" "tls.key" "user"]`},
		`{{ index . "" }}`:    {`no key ""`},
		"{{ .user" + strings.Repeat("|urlEscape", 65) + "}}": {"more than 64 functions"},
	} {
		_, err := renderOne(text, sample)
		wantRefusal(t, err, v1alpha1.ReasonTemplateInvalid, mentions...)
	}
}

func TestATemplateSeesNoTemplatesResult(t *testing.T) {
	data := map[string][]byte{"a": []byte("old"), "user": []byte("app")}
	for _, given := range []templates{{"a": "{{ .a }}"}, {"a": "", "b": "{{ .a }}"}} {
		_, err := Render(given, data)
		wantRefusal(t, err, v1alpha1.ReasonTemplateInvalid, `no key "a"`, `["user"]`)
	}
	got, err := Render(templates{"a": "{{ .user }}"}, data)
	if err != nil || !reflect.DeepEqual(got, map[string][]byte{"a": []byte("app")}) || string(data["a"]) != "old" {
		t.Errorf("got %q, %v, and the data is now %q", got, err, data)
	}
}

func TestTheResultsTogetherAreBounded(t *testing.T) {
	data := map[string][]byte{"half": bytes.Repeat([]byte("a"), 256<<10), "short": []byte("a")}
	if _, err := Render(templates{"a": "{{ .half }}", "b": "{{ .half | urlEscape }}"}, data); err != nil {
		t.Errorf("exactly 512 KiB: %v", err)
	}
	for _, given := range []templates{
		{"a": "{{ .half }}", "b": "{{ .half }}."},
		{"a": "{{ .half }}{{ .half | json }}"},
		{"a": v1alpha1.Text(strings.Repeat("{{.half}}", 1000))},
		{"a": v1alpha1.Text("{{ .short" + strings.Repeat("|base64", 2000) + "}}")},
		{"a": v1alpha1.Text("{{ .short" + strings.Repeat("|json", 2000) + "}}")},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Render(given, data)
		runtime.ReadMemStats(&after)
		wantRefusal(t, err, v1alpha1.ReasonTemplateInvalid, "512 KiB")
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 32<<20 {
			t.Errorf("%.40q allocated %d bytes", given, allocated)
		}
	}
}

func TestEachFunctionsResultDecodesToTheValue(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 0))
	for range 1000 {
		var value string
		for range random.IntN(20) {
			value += string(random.Int32N([]int32{0x80, 0x3000}[random.IntN(2)]))
		}
		got, err := Render(templates{
			"url":    "db://u:{{ urlEscape .v }}@host/{{ urlEscape .v }}?q={{ urlEscape .v }}",
			"base64": "{{ base64 .v }}", "json": "{{ json .v }}",
		}, map[string][]byte{"v": []byte(value)})
		if err != nil {
			t.Fatal(err)
		}
		address, err := url.Parse(string(got["url"]))
		if err != nil {
			t.Fatal(err)
		}
		if word, _ := address.User.Password(); word != value || address.Path != "/"+value || address.Query().Get("q") != value {
			t.Errorf("%q gave %s", value, got["url"])
		}
		if raw, err := base64.StdEncoding.DecodeString(string(got["base64"])); err != nil || string(raw) != value {
			t.Errorf("%q gave %s", value, got["base64"])
		}
		var unquoted string
		if err := json.Unmarshal(got["json"], &unquoted); err != nil || unquoted != value {
			t.Errorf("%q gave %s", value, got["json"])
		}
	}
}

// An error that is the same for two sets of values holds no part of either, in any encoding.
func TestNoErrorDependsOnAValue(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 0))
	words := []string{".a", ".a", ".b", ".c", ".a.b", ".", `index . "b"`, "index", `"a"`, "0", "|", "| json", "| base64", "| urlEscape",
		"json", "(", ")", "(.a)", "len", "slice", "printf", "call", "eq", "if", "range", "template", "end", "$x :=", "}}{{", "\n"}
	refused := 0
	const rounds = 5000
	for range rounds {
		text := "{{"
		for range 1 + random.IntN(4) {
			text += " " + words[random.IntN(len(words))]
		}
		text += " }}"
		canary := fmt.Appendf(nil, "canary-%x", random.Uint64())
		_, err := renderOne(text, map[string][]byte{"a": canary, "b": canary})
		_, other := renderOne(text, map[string][]byte{"a": nil, "b": {0xff, '"'}})
		if fmt.Sprint(err) != fmt.Sprint(other) || strings.Contains(fmt.Sprint(err), "canary") {
			t.Fatalf("%q: got %v with one value and %v with another", text, err, other)
		}
		if err != nil {
			wantRefusal(t, err, v1alpha1.ReasonTemplateInvalid)
			refused++
		}
	}
	if refused < 100 || refused > rounds-100 {
		t.Errorf("%d of %d were refused: the templates are too much alike", refused, rounds)
	}
}
