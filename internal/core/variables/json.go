package variables

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/internal/core/module"
)

var (
	errNotJSON      = errors.New("it is not valid JSON, which a variable of a list, set, map, tuple or object type takes. Store it as JSON")
	errDuplicateKey = errors.New("an object in its JSON has the same key twice. Remove one")
	errSurrogate    = errors.New(`its JSON has a \u escape for half of a surrogate pair, which is no character. Complete or remove it`)
)

// jsonEscapes matches each escape in JSON, and captures a surrogate that has no partner.
var jsonEscapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// decodeJSON refuses what other decoders mend in silence: duplicate keys, broken characters and rounded numbers.
func decodeJSON(variable module.Variable, text string) (cty.Value, error) {
	text = strings.TrimPrefix(text, byteOrderMark)
	if !utf8.ValidString(text) {
		return cty.NilVal, errNotUTF8
	}
	if !json.Valid([]byte(text)) {
		return cty.NilVal, errNotJSON
	}
	for _, escape := range jsonEscapes.FindAllStringSubmatch(text, -1) {
		if escape[1] != "" {
			return cty.NilVal, errSurrogate
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	value, err := readValue(decoder)
	if err != nil {
		return cty.NilVal, err
	}
	return value, checkType(variable, value)
}

func readValue(decoder *json.Decoder) (cty.Value, error) {
	token, err := decoder.Token()
	if err != nil {
		return cty.NilVal, errNotJSON
	}
	switch token := token.(type) {
	case string:
		return cty.StringVal(token), checkText(token)
	case json.Number:
		return parseNumber(token.String())
	case bool:
		return cty.BoolVal(token), nil
	case json.Delim:
		items, err := readItems(decoder)
		if err != nil || token == '[' {
			return cty.TupleVal(items), err
		}
		return pairUp(items)
	}
	return cty.NullVal(cty.DynamicPseudoType), nil
}

// readItems reads to the end of an array or an object. An object's keys and values alternate.
func readItems(decoder *json.Decoder) ([]cty.Value, error) {
	var items []cty.Value
	for decoder.More() {
		item, err := readValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, errNotJSON
	}
	return items, nil
}

func pairUp(items []cty.Value) (cty.Value, error) {
	entries := make(map[string]cty.Value, len(items)/2)
	for i := 0; i < len(items); i += 2 {
		key := items[i].AsString()
		if _, taken := entries[key]; taken {
			return cty.NilVal, errDuplicateKey
		}
		entries[key] = items[i+1]
	}
	return cty.ObjectVal(entries), nil
}
