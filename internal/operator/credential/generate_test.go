package credential

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/cryptotest"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const symbols = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

type classes = []v1alpha1.CharacterClass

var (
	allClasses = classes{v1alpha1.ClassDigit, v1alpha1.ClassUpper, v1alpha1.ClassLower, v1alpha1.ClassSymbol}
	members    = map[v1alpha1.CharacterClass]string{
		v1alpha1.ClassDigit: "0123456789", v1alpha1.ClassUpper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		v1alpha1.ClassLower: "abcdefghijklmnopqrstuvwxyz", v1alpha1.ClassSymbol: symbols,
	}
)

func generated(t *testing.T, spec v1alpha1.Generate) string {
	t.Helper()
	value, err := Generate(spec)
	if err != nil {
		t.Fatalf("%+v: %v", spec, err)
	}
	return value.Reveal()
}

func wantRefusal(t *testing.T, err error, reason v1alpha1.Reason, mentions ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", mentions)
	}
	if found, _ := failure.As(err); found.Reason != reason || !found.Permanent {
		t.Errorf("got %+v, want a permanent %s", *found, reason)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
}

func hasAll(text string, required classes) bool {
	for _, class := range required {
		if !strings.ContainsAny(text, members[class]) {
			return false
		}
	}
	return true
}

func TestValuesAreUniformOverTheDistinctCharacters(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	const each = 2000
	for distinct, spec := range map[string]v1alpha1.Generate{
		defaultAlphabet:          {},
		"ab$":                    {Alphabet: "aaaaaaab$"},
		defaultAlphabet + "-._~": {Require: allClasses},
	} {
		spec.Length = int32(each * len(distinct))
		text := generated(t, spec)
		if len(text) != each*len(distinct) || strings.Trim(text, distinct) != "" {
			t.Errorf("%+v: wrong length, or a character from outside the alphabet", spec)
		}
		for _, character := range distinct {
			// Five standard deviations. Taking a byte modulo 62 would be out by nine.
			if count := strings.Count(text, string(character)); math.Abs(float64(count-each)) > 5*math.Sqrt(each) {
				t.Errorf("%+v: %c came %d times, want about %d", spec, character, count, each)
			}
		}
	}
}

func TestEveryPasswordWithTheRequiredClassesIsEquallyLikely(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 2)
	const each, possible = 1000, 3*3*3 - 2*2*2
	counts := map[string]int{}
	for range each * possible {
		counts[generated(t, v1alpha1.Generate{Length: 3, Alphabet: "ab1", Require: classes{v1alpha1.ClassDigit}})]++
	}
	if len(counts) != possible {
		t.Errorf("got %d values, want %d", len(counts), possible)
	}
	for value, count := range counts {
		if !strings.Contains(value, "1") || math.Abs(float64(count-each)) > 5*math.Sqrt(each) {
			t.Errorf("%s came %d times", value, count)
		}
	}
}

func TestTheHardestSpecIsMet(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 3)
	for range 200 {
		if text := generated(t, v1alpha1.Generate{Length: 8, Alphabet: "1Aa" + symbols, Require: allClasses}); !hasAll(text, allClasses) {
			t.Fatalf("%q lacks a class", text)
		}
	}
}

func TestAnySpecIsMetOrRefused(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 4)
	random := rand.New(rand.NewPCG(4, 0))
	for range 2000 {
		spec := v1alpha1.Generate{Length: 8 + random.Int32N(20)}
		for range 2 + random.IntN(20) {
			spec.Alphabet += string('!' + random.Int32N(94))
		}
		for _, i := range random.Perm(4)[:random.IntN(5)] {
			spec.Require = append(spec.Require, allClasses[i])
		}
		if !hasAll(spec.Alphabet, spec.Require) || strings.Trim(spec.Alphabet, spec.Alphabet[:1]) == "" {
			wantRefusal(t, Check(spec), v1alpha1.ReasonValueInvalid, "generate.alphabet")
			continue
		}
		if text := generated(t, spec); len(text) != int(spec.Length) || strings.Trim(text, spec.Alphabet) != "" || !hasAll(text, spec.Require) {
			t.Fatalf("%+v gave %q", spec, text)
		}
	}
}

func TestASpecThatCannotWorkIsRefused(t *testing.T) {
	for mention, spec := range map[string]v1alpha1.Generate{
		"one distinct character": {Alphabet: "aaa"},
		"require has Symbol":     {Alphabet: "aA1", Require: allClasses},
		"require has Digit":      {Type: v1alpha1.ValuePassword, Alphabet: "ab", Require: classes{v1alpha1.ClassDigit}},
		"too short":              {Length: 3, Require: allClasses},
	} {
		wantRefusal(t, Check(spec), v1alpha1.ReasonValueInvalid, mention)
		_, err := Generate(spec)
		wantRefusal(t, err, v1alpha1.ReasonValueInvalid, mention)
	}
	for mention, spec := range map[string]v1alpha1.Generate{"generate.type": {Type: "DSA"}, "generate.bits": {Type: v1alpha1.ValueECDSA, Bits: 2048}} {
		_, err := Generate(spec)
		wantRefusal(t, err, v1alpha1.ReasonValueInvalid, mention)
	}
}

func TestLengthCountsTheBytesThatAreEncoded(t *testing.T) {
	for kind, decode := range map[v1alpha1.ValueType]func(string) ([]byte, error){
		v1alpha1.ValueHex: hex.DecodeString, v1alpha1.ValueBase64: base64.StdEncoding.Strict().DecodeString,
	} {
		for given, want := range map[int32]int{0: 32, 8: 8, 1024: 1024} {
			spec := v1alpha1.Generate{Type: kind, Length: given}
			text := generated(t, spec)
			if raw, err := decode(text); err != nil || len(raw) != want || text == generated(t, spec) {
				t.Errorf("%+v: %d bytes, %v; want %d that differ each time", spec, len(raw), err, want)
			}
		}
	}
}
