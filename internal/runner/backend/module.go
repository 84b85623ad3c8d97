package backend

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// LocalOperations keeps the remote and cloud backends from running a plan on their own servers,
// which would be sent the ephemeral values.
const LocalOperations = "TF_FORCE_LOCAL_BACKEND=1"

// FromModule checks the type of a module's own backend, declared at position, and returns the arguments
// that give init the rest of its settings. They are in a file in scratch, and so on no command line.
func FromModule(spec v1alpha1.ModuleState, kind, position, scratch string) (initArgs []string, err error) {
	switch {
	case kind == "":
		return nil, invalid("state.fromModule is set and the module declares no backend, so its state would vanish with the pod: " +
			"add a remote backend block, or use state.s3")
	case kind == "local" || kind == "inmem":
		return nil, invalid("%s: the state of backend %q would vanish with the pod: declare a remote backend, or use state.s3", position, kind)
	case len(spec.Config) == 0:
		return nil, nil
	case kind == "cloud":
		return nil, invalid("%s: a cloud block takes no state.fromModule.config: set its TF_CLOUD_* variables in env", position)
	}
	file := hclwrite.NewFile()
	for _, name := range slices.Sorted(maps.Keys(spec.Config)) {
		if !hclsyntax.ValidIdentifier(name) {
			return nil, invalid("%q in state.fromModule.config is not the name of a backend's argument", name)
		}
		// A null is decoded as no bytes.
		value := ctyjson.SimpleJSONValue{Value: cty.NullVal(cty.DynamicPseudoType)}
		if raw := spec.Config[name].Raw; len(raw) > 0 {
			if err := value.UnmarshalJSON(raw); err != nil {
				return nil, invalid("state.fromModule.config.%s cannot be read: %v", name, err)
			}
		}
		file.Body().SetAttributeRaw(name, tokensFor(value.Value))
	}
	// Not JSON, whose strings are templates to OpenTofu and text to Terraform.
	path := filepath.Join(scratch, "silken.tfbackend")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		return nil, fmt.Errorf("writing the backend's configuration: %w", err)
	}
	return []string{"-backend-config=" + path}, nil
}

// tokensFor quotes every key. hclwrite would leave the key "for" bare, where it begins an expression.
func tokensFor(value cty.Value) hclwrite.Tokens {
	switch {
	case value.Type().IsObjectType():
		var pairs []hclwrite.ObjectAttrTokens
		for key, item := range value.Elements() {
			pairs = append(pairs, hclwrite.ObjectAttrTokens{Name: tokensFor(key), Value: tokensFor(item)})
		}
		return hclwrite.TokensForObject(pairs)
	case value.Type().IsTupleType():
		var items []hclwrite.Tokens
		for _, item := range value.Elements() {
			items = append(items, tokensFor(item))
		}
		return hclwrite.TokensForTuple(items)
	}
	return hclwrite.TokensForValue(value)
}

func invalid(format string, args ...any) error {
	return failure.Permanent(v1alpha1.ReasonStateInvalid, format, args...)
}
