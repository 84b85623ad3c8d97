package lease

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/encoding/protowire"
)

// given lists, a quoted one a line, the strings that an ephemeral resource gave. Those that only repeat
// its arguments are left out: they are names, or secrets that are known already.
func given(request, response *message) (lines []byte) {
	arguments := text(request, openConfig)
	for _, encoded := range fields([]byte(text(response, openResult)), valueMsgpack) {
		packed, _ := protowire.ConsumeBytes(encoded)
		for _, value := range packedStrings(packed) {
			if !strings.Contains(arguments, value) {
				lines = append(strconv.AppendQuote(lines, value), '\n')
			}
		}
	}
	return lines
}

// packedStrings returns the strings in a value of any type, but not the names of its attributes.
func packedStrings(packed msgpack.RawMessage) (found []string) {
	var (
		text   string
		parts  []msgpack.RawMessage
		object map[string]msgpack.RawMessage
	)
	if msgpack.Unmarshal(packed, &text) == nil {
		return []string{text}
	}
	if msgpack.Unmarshal(packed, &parts) != nil && msgpack.Unmarshal(packed, &object) == nil {
		parts = slices.Collect(maps.Values(object))
	}
	for _, part := range parts {
		found = append(found, packedStrings(part)...)
	}
	return found
}
