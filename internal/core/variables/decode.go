package variables

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"golang.org/x/text/unicode/norm"

	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
)

const byteOrderMark = "\uFEFF"

// The errors of parsers and of type conversion quote their input, so these stand in for them.
var (
	errNUL     = errors.New("it holds a NUL byte. Store it encoded, as base64 for example")
	errNotUTF8 = errors.New("it is not UTF-8 text. Store it as UTF-8, or encoded, as base64 for example")
	errNotNFC  = errors.New("it is not in Unicode normal form C (NFC), so the engine would change its bytes. " +
		"Store it in that form, or encoded, as base64 for example")
	errTooLong     = errors.New("once encoded, it is over the 128 KiB that an environment variable can hold. Split it among several variables")
	errInexact     = errors.New("it holds a number that the engine cannot keep exactly. Pass that as a string")
	errWholeSecret = errors.New("a whole Secret is a map. Declare the variable with `type = map(string)`, or pick one key with secretKeyRef")
)

// hugeExponent matches a number that would take unbounded time and memory to write out.
var hugeExponent = regexp.MustCompile(`[eEpP][-+]?0*[1-9][0-9]{3}`)

// takesJSON reports whether text for the variable is read as JSON.
func takesJSON(variable module.Variable) bool {
	return !variable.Type.IsPrimitiveType() && variable.Type != cty.DynamicPseudoType
}

// decode returns the value that an input stands for, if that can arrive unchanged and fits the variable.
// It is not converted: the engine does that, after filling in the defaults of optional attributes.
func decode(variable module.Variable, input inputs.Value) (cty.Value, error) {
	text := input.Text.Reveal()
	switch {
	case input.Map != nil:
		return decodeSecret(variable, input)
	case input.JSON || takesJSON(variable):
		return decodeJSON(variable, text)
	case variable.Type == cty.Number:
		if _, err := parseNumber(text); errors.Is(err, errInexact) {
			return cty.NilVal, err
		}
	}
	if err := checkText(text); err != nil {
		return cty.NilVal, err
	}
	value := cty.StringVal(text)
	if checkType(variable, value) != nil && checkType(variable, cty.StringVal(strings.TrimSpace(text))) == nil {
		return cty.NilVal, fmt.Errorf("a %s cannot have a space or a newline around it. Store it without", variable.Type.FriendlyName())
	}
	return value, checkType(variable, value)
}

func decodeSecret(variable module.Variable, input inputs.Value) (cty.Value, error) {
	if !parsedAsHCL(variable) {
		return cty.NilVal, errWholeSecret
	}
	entries := make(map[string]cty.Value, len(input.Map))
	for _, key := range slices.Sorted(maps.Keys(input.Map)) {
		text := input.Map[key].Reveal()
		for _, part := range []string{key, text} {
			if err := checkText(part); err != nil {
				return cty.NilVal, fmt.Errorf("in key %q, %w", key, err)
			}
		}
		entries[key] = cty.StringVal(text)
	}
	value := cty.ObjectVal(entries)
	return value, checkType(variable, value)
}

func checkText(text string) error {
	switch {
	case !utf8.ValidString(text):
		return errNotUTF8
	case strings.ContainsRune(text, 0):
		return errNUL
	case norm.NFC.String(text) != text:
		return errNotNFC
	}
	return nil
}

func parseNumber(text string) (cty.Value, error) {
	if hugeExponent.MatchString(text) {
		return cty.NilVal, errInexact
	}
	value, err := cty.ParseNumberVal(text)
	if err != nil {
		return cty.NilVal, errNotJSON
	}
	given, finite := new(big.Rat).SetString(text)
	kept, _ := new(big.Rat).SetString(value.AsBigFloat().Text('f', -1))
	if !finite || given.Cmp(kept) != 0 {
		return cty.NilVal, errInexact
	}
	return value, nil
}

// checkType says what does not fit only in words that the module itself holds.
func checkType(variable module.Variable, value cty.Value) error {
	if _, err := convert.Convert(value, variable.Type); err == nil {
		return nil
	}
	return fmt.Errorf("it does not fit the type %s%s. Correct the value or the type",
		typeexpr.TypeString(variable.Type), misfit(variable.Type, value))
}

func misfit(want cty.Type, value cty.Value) string {
	if !want.IsObjectType() || !value.Type().IsObjectType() {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(want.AttributeTypes())) {
		if value.Type().HasAttribute(name) {
			if _, err := convert.Convert(value.GetAttr(name), want.AttributeType(name)); err != nil {
				return fmt.Sprintf(", in its attribute %q", name)
			}
		} else if !want.AttributeOptional(name) {
			return fmt.Sprintf(", since it lacks the attribute %q", name)
		}
	}
	return ""
}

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
