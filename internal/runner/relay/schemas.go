package relay

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"io"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/silken-operator/silken/internal/runner/tofu"
)

// schemaCall is a call whose answer depends only on the provider and on how it was started.
type schemaCall struct {
	diagnostics protowire.Number
	// byType are the answer's maps from a type's name. What is not listed, such as functions, is never cut.
	byType []protowire.Number
}

const (
	schemaMethod5, schemaMethod6 = "/tfplugin5.Provider/GetSchema", "/tfplugin6.Provider/GetProviderSchema"

	serverCapabilities protowire.Number = 6
	schemaIsOptional   protowire.Number = 2
	mapKey             protowire.Number = 1

	// largestKept bounds what the kept copy may unpack to.
	largestKept = 64 << 20
)

var (
	// Resources, data sources, ephemeral resources and lists.
	wholeSchema     = schemaCall{4, []protowire.Number{2, 3, 8, 9}}
	identitySchemas = schemaCall{2, []protowire.Number{1}}
	schemaCalls     = map[string]schemaCall{
		schemaMethod5: wholeSchema, "/tfplugin5.Provider/GetResourceIdentitySchemas": identitySchemas,
		schemaMethod6: wholeSchema, "/tfplugin6.Provider/GetResourceIdentitySchemas": identitySchemas,
	}
	schemaMethods = map[int]string{5: schemaMethod5, 6: schemaMethod6}
)

// cut leaves out the types that are not among the sorted ones.
func (c schemaCall) cut(answer []byte, types []string) (rest []byte) {
	for number, f := range eachField(answer) {
		if slices.Contains(c.byType, number) {
			entry, _ := protowire.ConsumeBytes(f.value)
			if _, used := slices.BinarySearch(types, string(bytesAt(entry, mapKey))); !used {
				continue
			}
		}
		rest = append(rest, f.whole...)
	}
	return rest
}

// kept is what passes from one Run to the next.
type kept struct {
	Scope string
	Types []string
	// Answers are by the provider's checksum, and then by method.
	Answers map[string]map[string][]byte
}

// Schemas are the providers' answers about their schemas. One is served whole until a plan or an apply has succeeded
// with it, which shows that the module's types exist. So the engine never explains a mistyped one from a part.
// A nil Schemas knows and learns nothing.
type Schemas struct {
	mu sync.Mutex
	kept
	// unproven is true while some answer is whole, and changed once one has been cut.
	unproven, changed bool
}

// OpenSchemas reads what Encode gave in an earlier Run. scope stands for all but the provider that a schema may depend on,
// and types are those of the module and its state. A copy that is damaged, is of another scope or lacks a type is dropped,
// and so are the answers of any provider but the given ones.
func OpenSchemas(encoded []byte, scope string, providers map[string]tofu.Provider, types []string) *Schemas {
	s := &Schemas{kept: kept{scope, slices.Compact(slices.Sorted(slices.Values(types))), map[string]map[string][]byte{}}}
	old, err := decode(encoded)
	if err != nil || old.Scope != scope || slices.ContainsFunc(s.Types, func(name string) bool { return !slices.Contains(old.Types, name) }) {
		return s
	}
	for _, provider := range providers {
		if answers := old.Answers[provider.Checksum]; answers != nil {
			s.Answers[provider.Checksum] = answers
		}
	}
	return s
}

func decode(encoded []byte) (old kept, err error) {
	packed, err := gzip.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return old, err
	}
	// Reading to the end is what checks the archive's sum.
	plain, err := io.ReadAll(io.LimitReader(packed, largestKept))
	if err != nil {
		return old, err
	}
	return old, gob.NewDecoder(bytes.NewReader(plain)).Decode(&old)
}

// Encode returns the copy to keep, or nil if there is no better one than was opened.
func (s *Schemas) Encode() []byte {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.changed || s.unproven {
		return nil
	}
	var encoded bytes.Buffer
	packed := gzip.NewWriter(&encoded)
	// Neither can fail with these types and a buffer.
	_ = gob.NewEncoder(packed).Encode(s.kept)
	_ = packed.Close()
	return encoded.Bytes()
}

func (s *Schemas) answer(checksum, method string) (answer []byte, known bool) {
	if s == nil {
		return nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	answer, known = s.Answers[checksum][method]
	return answer, known
}

// protocol returns the version that a provider speaks, or 0 if only the provider can tell.
// mustAsk is true if each of its processes has to be asked for the schema before anything else.
func (s *Schemas) protocol(checksum string) (version int, mustAsk bool) {
	for version, method := range schemaMethods {
		if answer, known := s.answer(checksum, method); known {
			return version, numberAt(bytesAt(answer, serverCapabilities), schemaIsOptional) == 0
		}
	}
	return 0, false
}

// size is that of the schema which a provider is answered for with, or 0 if there is none.
func (s *Schemas) size(checksum string) int {
	version, _ := s.protocol(checksum)
	answer, _ := s.answer(checksum, schemaMethods[version])
	return len(answer)
}

func (s *Schemas) learn(checksum, method string, response *message) {
	call, about := schemaCalls[method]
	if s == nil || !about || checksum == "" || failed(response, call.diagnostics) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Answers[checksum] == nil {
		s.Answers[checksum] = map[string][]byte{}
	}
	s.Answers[checksum][method], s.unproven = wireOf(response), true
}

// prove cuts the answers down, now that the engine has found all that it needs in them.
func (s *Schemas) prove() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unproven {
		return
	}
	for _, answers := range s.Answers {
		for method, answer := range answers {
			answers[method] = schemaCalls[method].cut(answer, s.Types)
		}
	}
	s.unproven, s.changed = false, true
}
