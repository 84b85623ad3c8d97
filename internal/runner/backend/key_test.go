package backend

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/silken-operator/silken/internal/core/secret"
)

func TestRandomKeysAreRecognized(t *testing.T) {
	const tries = 20_000
	random := rand.NewChaCha8([32]byte{})
	for name, test := range map[string]struct {
		encode func([]byte) string
		misses int
	}{
		"hex":        {hex.EncodeToString, 0},
		"upper hex":  {func(raw []byte) string { return strings.ToUpper(hex.EncodeToString(raw)) }, 0},
		"base64":     {base64.StdEncoding.EncodeToString, tries / 1000},
		"URL base64": {base64.RawURLEncoding.EncodeToString, tries / 1000},
	} {
		misses := 0
		for i := range tries {
			raw := make([]byte, 32)
			_, _ = random.Read(raw)
			if !generated(secret.New(test.encode(raw) + []string{"", "\n", "\r\n"}[i%3])) {
				misses++
			}
			if generated(secret.New(test.encode(raw[:16+i%16]))) {
				t.Fatalf("%s of %d bytes counts as generated", name, 16+i%16)
			}
		}
		t.Logf("%s: %d of %d were taken for passphrases", name, misses, tries)
		if misses > test.misses {
			t.Errorf("%s: more than %d", name, test.misses)
		}
	}
}

func TestWhatAPersonWouldTypeIsNeverTakenForARandomKey(t *testing.T) {
	sentence := "the quick brown fox jumps over the lazy dog, twice"
	typed := []string{
		sentence,
		hex.EncodeToString([]byte(sentence)),
		base64.StdEncoding.EncodeToString([]byte(sentence)),
		strings.Repeat("deadbeef", 8),
		strings.Repeat("0123456789abcdef", 4),
		strings.Repeat("aB3x", 11),
		"000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
		"3141592653589793238462643383279502884197169399375105820974944592",
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
		"ThisIsMyVeryLongPassphraseForTheProdState2026",
		"MyS3cretPassphraseForTerraformStateInProd123",
	}
	vocabulary := strings.Fields("correct horse battery staple my is a of the state key prod tofu winter rhythm cloud secret 2026 42 to long")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		separator, style := []string{"", "-", "_", "/", "+"}[random.IntN(5)], random.IntN(3)
		var chosen []string
		for length := 43 + random.IntN(30); len(strings.Join(chosen, separator)) < length; {
			word := vocabulary[random.IntN(len(vocabulary))]
			chosen = append(chosen, []string{word, strings.ToUpper(word), strings.ToUpper(word[:1]) + word[1:]}[style])
		}
		typed = append(typed, strings.Join(chosen, separator))
	}
	for _, text := range typed {
		if generated(secret.New(text)) {
			t.Errorf("%q counts as generated", text)
		}
	}
}
