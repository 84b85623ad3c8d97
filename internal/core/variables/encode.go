package variables

import (
	"encoding/json"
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

// encodeJSON writes a decoded value for a .tfvars.json file, where strings are never templates.
func encodeJSON(value cty.Value) (json.RawMessage, error) {
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	// The engine scans JSON by grapheme clusters, so a character such as U+0600 would swallow the quote after it.
	return json.RawMessage(redact.ASCIIJSON(string(encoded))), err
}
