package redact_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/silken-operator/silken/internal/core/redact"
	"github.com/silken-operator/silken/internal/core/secret"
)

const mask = secret.Mask

func redactor(values ...string) *redact.Redactor {
	r := redact.New()
	for _, value := range values {
		r.Add(secret.New(value))
	}
	return r
}

// inJSON is text as it appears between the quotes of a JSON string.
func inJSON(text string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	if err := encoder.Encode(text); err != nil {
		panic(err)
	}
	return out.String()[1 : out.Len()-2]
}

func TestEverySpellingOfAValueIsMasked(t *testing.T) {
	const value = "p<a>s \"w\\o&r'd/${x}\x01é?~~~"
	quoted := strings.Trim(strconv.Quote(value), `"`)
	for name, spelling := range map[string]string{
		"plain":                value,
		"JSON":                 inJSON(value, false),
		"JSON for HTML":        inJSON(value, true),
		"JSON twice":           inJSON(inJSON(value, false), false),
		"JSON twice, mixed":    inJSON(inJSON(value, true), false),
		"Go":                   quoted,
		"Go in JSON":           inJSON(quoted, true),
		"Go in ASCII":          `p<a>s \"w\\o&r'd/${x}\x01\u00e9?~~~`,
		"HCL":                  `p<a>s \"w\\o&r'd/$${x}\u0001é?~~~`,
		"shell":                strings.ReplaceAll(value, `'`, `'\''`),
		"URL query":            url.QueryEscape(value),
		"URL query, as in AWS": strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		"URL path":             url.PathEscape(value),
		"URL path in JSON":     inJSON(url.PathEscape(value), true),
		"URL password":         url.User(value).String(),
		"hex":                  hex.EncodeToString([]byte(value)),
		"upper-case hex":       fmt.Sprintf("%X", value),
		"base64":               base64.StdEncoding.EncodeToString([]byte(value)),
		"URL base64":           base64.RawURLEncoding.EncodeToString([]byte(value)),
	} {
		if got := redactor(value).String("before " + spelling + " after"); got != "before "+mask+" after" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestWhatIsMaskedAndWhatIsLeft(t *testing.T) {
	const pem = "-----BEGIN KEY-----\r\n  MIIEvQIBADAN\r\nBgkqhkiG9w0B\r\n-----END KEY-----\r\n"
	for _, test := range []struct {
		name       string
		values     []string
		text, want string
	}{
		{"no secrets", nil, "text", "text"},
		{"trimmed", []string{" hunter2\n"}, "[hunter2]", "[#]"},
		{"without a byte-order mark", []string{"\uFEFFhunter2"}, "[hunter2]", "[#]"},
		{"a whole PEM block", []string{pem}, "[" + pem + "]", "[#]"},
		{"line by line", []string{pem}, "log: MIIEvQIBADAN\nlog: BgkqhkiG9w0B\n", "log: #\nlog: #\n"},
		{"leaves of JSON", []string{`{"user":{"keys":["a\"bcd"]},"port":5432,"pin":123456}`}, `user a"bcd 5432 123456`, "user # 5432 #"},
		{"lines of a leaf", []string{`{"key":"first\nsecond"}`}, "second, first", "#, #"},
		{"the password of a URL", []string{"postgres://app:p%40ssw@db/app"}, "app: bad p@ssw", "app: bad #"},
		{"JSON in ASCII", []string{"🔑<é"}, `\ud83d\udd11<\u00e9 \ud83d\udd11\u003c\u00e9`, "# #"},
		{"overlapping values", []string{"ABCDEF", "DEFGHI"}, "_ABCDEFGHI_", "_#_"},
		{"a value inside another", []string{"ABCDEFGH", "CDEF"}, "ABCDEFGH ABCDEFG", "# AB#G"},
		{"a value that starts another", []string{"ABCD", "ABCDAA", "ABCDEFGH"}, "ABCDEFGH ABCDEFG", "# #EFG"},
		{"a value that overlaps itself", []string{"ABAB"}, "ABABABA", "#A"},
		{"four characters, inside a word too", []string{"x9!q"}, "mysql -px9!q", "mysql -p#"},
		{"settings", []string{"", "1", "yes", "true", "False\n", "us-east-1", "ap-southeast-2", "     "},
			"1 yes true False us-east-1 ap-southeast-2      ", "1 yes true False us-east-1 ap-southeast-2      "},
		{"more than a setting", []string{"true1", "my-secret-1"}, "true1 my-secret-1", "# #"},
	} {
		if got, want := redactor(test.values...).String(test.text), strings.ReplaceAll(test.want, "#", mask); got != want {
			t.Errorf("%s: got %q, want %q", test.name, got, want)
		}
	}
}

func TestWrappedBase64IsMaskedOnEachLine(t *testing.T) {
	value := strings.Repeat("0123456789abcdefghijklmnopqrstuvw", 4)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	for _, width := range []int{64, 76} {
		got := redactor(value).String(encoded[:width] + "\n" + encoded[width:2*width] + "\n" + encoded[2*width:])
		if want := mask + "\n" + mask + "\n" + mask; got != want {
			t.Errorf("at width %d: got %q", width, got)
		}
	}
}

func TestAWriterHoldsBackOnlyWhatCouldBecomeAMatch(t *testing.T) {
	var out strings.Builder
	r := redactor("hunter2")
	w := r.Writer(&out)
	r.Add(secret.New("latecomer"))
	for _, step := range []struct{ write, want string }{
		{"one line\n", "one line\n"},
		{"is hun", "is "},
		{"gry, hunt", "hungry, "},
		{"er2", mask},
		{" latecomer hunter", " " + mask + " "},
	} {
		out.Reset()
		if n, err := io.WriteString(w, step.write); n != len(step.write) || err != nil || out.String() != step.want {
			t.Errorf("writing %q gave %d, %v and %q, want %q", step.write, n, err, out.String(), step.want)
		}
	}
	out.Reset()
	if err := w.Close(); err != nil || out.String() != "hunter" {
		t.Errorf("closing gave %v and %q", err, out.String())
	}
}

func TestAWriterReportsTheErrorsOfItsDestination(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	if _, err := io.WriteString(redactor().Writer(closed), "text"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestValuesCanBeAddedWhileOthersRedact(t *testing.T) {
	r := redact.New()
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			value := fmt.Sprintf("canary-%02d", i)
			r.Add(secret.New(value))
			if got := r.String(value); got != mask {
				t.Errorf("got %q", got)
			}
		})
	}
	group.Wait()
}

func TestPrintingARedactorShowsNoSecret(t *testing.T) {
	if shown := fmt.Sprintf("%+v %#v", redactor("hunter2"), redactor("hunter2")); strings.Contains(shown, "hunter2") {
		t.Errorf("shown as %s", shown)
	}
}

func TestAnAddedValueIsMaskedFromTheMomentThatItIsKnown(t *testing.T) {
	r := redact.New()
	before := r.String("token hunter2")
	r.Add(secret.New("hunter2"))
	if got := before + ", " + r.String("token hunter2") + ", " + r.String("hunter2"); got != "token hunter2, token (redacted), (redacted)" {
		t.Errorf("got %q", got)
	}
}

func TestAPlainWordIsMaskedOnlyWhereItStandsAlone(t *testing.T) {
	r := redact.New(secret.New("postgres"), secret.New("admin"), secret.New("hunter2"))
	for text, want := range map[string]string{
		"postgresql_role.sysadmin, rds_admin, admin_role": "postgresql_role.sysadmin, rds_admin, admin_role",
		`user=postgres\nadmin%40db%3aadmin`:               `user=#\n#%40db%3a#`,
		"myhunter2s":                                      "my#s",
	} {
		if got := strings.ReplaceAll(r.String(text), secret.Mask, "#"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
