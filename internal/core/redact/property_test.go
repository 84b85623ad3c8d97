package redact

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/core/secret"
)

// plainly masks text by trying every form at every place.
func plainly(values []string, text string) string {
	var patterns, words []string
	for _, value := range values {
		for _, part := range parts(value) {
			if patterns = append(patterns, forms(part)...); word.MatchString(part) {
				words = append(words, part)
			}
		}
	}
	var out strings.Builder
	end := 0
	for at := range len(text) {
		before := end
		for _, pattern := range patterns {
			if len(pattern) >= shortest && strings.HasPrefix(text[at:], pattern) && (!slices.Contains(words, pattern) || !insideName(text[:at], text[at+len(pattern):])) {
				end = max(end, at+len(pattern))
			}
		}
		if end <= at {
			out.WriteByte(text[at])
		} else if before <= at {
			out.WriteString(secret.Mask)
		}
	}
	return out.String()
}

func checkSplits(t *testing.T, random *rand.Rand, values []string, text string) {
	t.Helper()
	r := New()
	for _, value := range values {
		r.Add(secret.New(value))
	}
	var streamed strings.Builder
	w := r.Writer(&streamed)
	for rest := text; rest != ""; {
		length := min(random.IntN(7), len(rest))
		if _, err := io.WriteString(w, rest[:length]); err != nil {
			t.Fatal(err)
		}
		rest = rest[length:]
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if want := plainly(values, text); r.String(text) != want || streamed.String() != want {
		t.Fatalf("values %q in %q:\nwhole    %q\nstreamed %q\nwant     %q", values, text, r.String(text), streamed.String(), want)
	}
}

func draw(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func TestTheResultIsThatOfAPlainSearchHoweverWritesAreSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// So few letters make values overlap and start one another all the time.
	const alphabet = "aaaaaabbbbbb\n\""
	for range 1000 {
		values := make([]string, 1+random.IntN(8))
		for i := range values {
			values[i] = draw(random, alphabet, 3+random.IntN(8))
		}
		checkSplits(t, random, values, draw(random, alphabet, 40)+values[0]+draw(random, alphabet, random.IntN(40)))
	}
}

func TestAValueIsMaskedAtAnyPlaceInALongerBase64Encoding(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	const alphabet = "abcXYZ019~?>\xff\xfe"
	for range 300 {
		before, value, after := draw(random, alphabet, random.IntN(7)), draw(random, alphabet, 4+random.IntN(90)), draw(random, alphabet, random.IntN(7))
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			got := New(secret.New(value)).String(encoding.EncodeToString([]byte(before + value + after)))
			// What is left encodes the neighbours, with at most one shared character at each end.
			if left := strings.ReplaceAll(got, secret.Mask, ""); len(left) > encoding.EncodedLen(len(before))+encoding.EncodedLen(len(after))+1 {
				t.Fatalf("%q between %q and %q: got %s", value, before, after, got)
			}
		}
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add("hunter2", "ter2go", "a hunter2go aHVudGVyMg== 68756e74657232", uint64(1))
	f.Add("line one\r\nline two\n", `{"k":["leaf\n\"x"]}`, `line two leaf\\n\\\"x`, uint64(2))
	f.Add("aaaa", "aaaaab", "aaaaaaaaab", uint64(3))
	f.Add("\xff\x00${x}", "https://u:p%40ss@h", "p@ss \xff\x00${x", uint64(4))
	f.Fuzz(func(t *testing.T, first, second, text string, seed uint64) {
		checkSplits(t, rand.New(rand.NewPCG(seed, seed)), []string{first, second}, text+first+text+second)
		// A value of letters that the mask lacks cannot come about again by masking.
		value := "Q" + strings.Map(func(r rune) rune { return 'A' + r%26 }, first) + "XYZ"
		if got := New(secret.New(value), secret.New(second)).String(text + value + text); strings.Contains(got, value) {
			t.Fatalf("%q is still in %q", value, got)
		}
	})
}

func BenchmarkFiftyMegabytesOfLogWithAHundredSecrets(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 3))
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/"
	values := make([]secret.Value, 100)
	for i := range values {
		text := draw(random, alphabet+`"\<&`, 32)
		for line := 0; i%10 == 0 && line < 50; line++ {
			text += "\n" + draw(random, alphabet, 64)
		}
		values[i] = secret.New(text)
	}
	var log []byte
	for i := 0; len(log) < 50e6; i++ {
		log = fmt.Appendf(log, `{"@level":"info","@message":"aws_ssm_parameter.p[%d]: Creating... [id=%s]","type":"apply_start"}`+"\n", i, draw(random, alphabet, 20))
		if i%100 == 0 {
			log = append(log, values[random.IntN(len(values))].Reveal()...)
		}
	}
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		w := New(values...).Writer(io.Discard)
		for at := 0; at < len(log); at += 32 << 10 {
			if _, err := w.Write(log[at:min(at+32<<10, len(log))]); err != nil {
				b.Fatal(err)
			}
		}
	}
}
