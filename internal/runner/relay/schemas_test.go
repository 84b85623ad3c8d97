package relay

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

func withBytes(wire []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(wire, number, protowire.BytesType), value)
}

func entry(number protowire.Number, name string) []byte {
	return withBytes(nil, number, withBytes(withBytes(nil, mapKey, []byte(name)), 2, []byte("schema of "+name)))
}

func TestACutKeepsTheTypesInUseAndAllThatIsNotATypeInItsOrder(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var whole, want []byte
		types := []string{"t1", "t3", "t4"}[:random.IntN(4)]
		for range random.IntN(30) {
			number, name := protowire.Number(1+random.IntN(14)), fmt.Sprint("t", random.IntN(6))
			whole = append(whole, entry(number, name)...)
			if slices.Contains(types, name) || !slices.Contains([]protowire.Number{2, 3, 8, 9}, number) {
				want = append(want, entry(number, name)...)
			}
		}
		if got := wholeSchema.cut(whole, types); !bytes.Equal(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}

func installed(checksum string) map[string]tofu.Provider {
	return map[string]tofu.Provider{"p": {Checksum: checksum}}
}

func learned(checksum string, answer []byte) *Schemas {
	s := OpenSchemas(nil, "scope", installed(checksum), []string{"b", "a"})
	s.learn(checksum, schemaMethod5, messageOf(answer))
	return s
}

func TestAKeptSchemaServesOnlyTheSameProviderScopeAndTypes(t *testing.T) {
	s := learned("sum", slices.Concat(entry(2, "a"), entry(2, "c")))
	if s.Encode() != nil {
		t.Error("a schema was kept before a command had succeeded with it")
	}
	s.prove()
	encoded := s.Encode()
	for name, tc := range map[string]struct {
		scope, checksum string
		types           []string
		served          bool
	}{
		"the same":         {"scope", "sum", []string{"a", "b", "a"}, true},
		"fewer types":      {"scope", "sum", []string{"a"}, true},
		"another type":     {"scope", "sum", []string{"a", "c"}, false},
		"another scope":    {"other", "sum", []string{"a"}, false},
		"another provider": {"scope", "other", []string{"a"}, false},
	} {
		next := OpenSchemas(encoded, tc.scope, installed(tc.checksum), tc.types)
		next.prove()
		if answer, served := next.answer(tc.checksum, schemaMethod5); served != tc.served || (served && !bytes.Equal(answer, entry(2, "a"))) || next.Encode() != nil {
			t.Errorf("%s: got %q, %v", name, answer, served)
		}
	}
}

func TestADamagedCopyIsDroppedOrReadsAsItWasWritten(t *testing.T) {
	s := learned("sum", entry(2, "a"))
	s.prove()
	encoded := s.Encode()
	for at := range encoded {
		flipped := slices.Clone(encoded)
		flipped[at] ^= 1 << (at % 8)
		for _, damaged := range [][]byte{flipped, encoded[:at]} {
			if answer, served := OpenSchemas(damaged, "scope", installed("sum"), []string{"a"}).answer("sum", schemaMethod5); served && !bytes.Equal(answer, entry(2, "a")) {
				t.Fatalf("damage at byte %d gave %q", at, answer)
			}
		}
	}
}

func TestNothingIsLearnedFromAnErrorOrOfAProviderWithNoChecksum(t *testing.T) {
	anError := withBytes(nil, wholeSchema.diagnostics, protowire.AppendVarint(protowire.AppendTag(nil, diagnosticSeverity, protowire.VarintType), severityError))
	for checksum, answer := range map[string][]byte{"sum": anError, "": entry(2, "a")} {
		if _, known := learned(checksum, answer).answer(checksum, schemaMethod5); known {
			t.Errorf("learned %q for %q", answer, checksum)
		}
	}
}
