package variables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/redact"
)

// parsedAsHCL reports whether the engine reads the variable's TF_VAR_* as an expression.
// It does for `type = any`, but takes the text as it is if there is no type or a primitive one.
func parsedAsHCL(variable module.Variable) bool {
	return variable.Typed && !variable.Type.IsPrimitiveType()
}

// encodeHCL writes a decoded value as an expression on one line. It quotes every key itself,
// since hclwrite leaves a key named for bare, and that starts a for expression.
func encodeHCL(value cty.Value) string {
	var items []string
	switch {
	case value.IsNull():
	case value.Type().IsObjectType():
		for key, item := range value.Elements() {
			items = append(items, encodeHCL(key)+"="+encodeHCL(item))
		}
		return "{" + strings.Join(items, ",") + "}"
	case value.Type().IsTupleType():
		for _, item := range value.Elements() {
			items = append(items, encodeHCL(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	return string(hclwrite.TokensForValue(value).Bytes())
}

// File writes values, which must be known, as a .tfvars file.
func File(values map[string]cty.Value) (text []byte) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text = fmt.Appendf(text, "%s = %s\n", name, encodeHCL(values[name]))
	}
	return text
}

// JSON writes a known value for a vars entry or a .tfvars.json file, where strings are never templates.
func JSON(value cty.Value) ([]byte, error) {
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	// The engine scans JSON by grapheme clusters, so a character such as U+0600 would swallow the quote after it.
	return []byte(redact.ASCIIJSON(string(encoded))), err
}
