package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

const stateFormat = 4

type stateFile struct {
	Version int
	Outputs map[string]struct {
		Value     any
		Sensitive bool
	}
	Resources []stateResource
}

type stateResource struct {
	Module, Mode, Type, Name, Provider string
	Instances                          []stateInstance
}

type stateInstance struct {
	Key        any `json:"index_key"`
	Provider   string
	Attributes map[string]any
	Sensitive  [][]pathStep `json:"sensitive_attributes"`
}

// pathStep has an attribute's name, or an index as {"value": …, "type": …}.
type pathStep struct{ Value any }

// State lists the secrets in the output of `tofu state pull`, sorted. That is empty if there is no state yet.
//
// State marks the sensitive attributes of managed resources, but not those of a data source that was read
// while planning. The schemas supply these. They may be nil, and then only such an attribute's name can give it away.
func State(state []byte, schemas *tfjson.ProviderSchemas) ([]Finding, error) {
	file, err := readState(state)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for name, output := range file.Outputs {
		findings = append(findings, outputFindings(name, node{value: output.Value}, output.Sensitive)...)
	}
	for _, r := range file.Resources {
		if r.Mode != modeManaged && r.Mode != modeData {
			continue
		}
		for _, instance := range r.Instances {
			findings = append(findings, r.findings(instance, schemas)...)
		}
	}
	return sorted(findings), nil
}

// NeedsSchemas reports whether State could find more with schemas than without, as it can if there are data sources.
func NeedsSchemas(state []byte) bool {
	file, err := readState(state)
	return err == nil && slices.ContainsFunc(file.Resources, func(r stateResource) bool { return r.Mode == modeData })
}

func readState(state []byte) (file stateFile, err error) {
	if len(bytes.TrimSpace(state)) == 0 {
		return file, nil
	}
	if !decode(state, &file) || file.Version != stateFormat {
		return file, errors.New("the state cannot be audited: it is not plain JSON of state format 4")
	}
	return file, nil
}

// decode drops the decoder's error, which can quote its input.
func decode(data []byte, into any) bool {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into) == nil
}

func (r stateResource) findings(instance stateInstance, schemas *tfjson.ProviderSchemas) []Finding {
	// The provider is written as module.m.provider["registry.opentofu.org/hashicorp/aws"].alias.
	_, provider, _ := strings.Cut(r.Provider+instance.Provider, `provider["`)
	provider, _, _ = strings.Cut(provider, `"`)
	w := walker{resource: resource{provider, r.Mode, r.Type}}
	mask := schemaMask(w.resource.schema(schemas), instance.Attributes)
	for _, path := range instance.Sensitive {
		mask = mark(mask, path)
	}
	for name, value := range instance.Attributes {
		instance.Attributes[name] = unwrap(value, part(mask, name))
	}
	w.walk(node{value: instance.Attributes, sensitive: mask}, r.address(instance.Key), nil)
	return w.found
}

func (r stateResource) address(key any) string {
	address := r.Type + "." + r.Name
	if r.Mode == modeData {
		address = "data." + address
	}
	if r.Module != "" {
		address = r.Module + "." + address
	}
	switch key := key.(type) {
	case string:
		return address + quotedStep(key)
	case json.Number:
		return address + "[" + key.String() + "]"
	}
	return address
}

// mark adds a path to a mask.
func mark(mask any, path []pathStep) any {
	if mask == true || len(path) == 0 {
		return true
	}
	step := path[0].Value
	if index, wrapped := step.(map[string]any); wrapped {
		step = index["value"]
	}
	switch step.(type) {
	case string, json.Number:
	default:
		return true // A member of a set is its own index, and so has no address.
	}
	parts, started := mask.(map[string]any)
	if !started {
		parts = map[string]any{}
	}
	key := fmt.Sprint(step)
	parts[key] = mark(parts[key], path[1:])
	return parts
}

// unwrap removes the {"value": …, "type": …} that state puts around a value of no fixed type. Paths do not mention it.
func unwrap(value, mask any) any {
	switch tree := value.(type) {
	case []any:
		for i, item := range tree {
			tree[i] = unwrap(item, part(mask, fmt.Sprint(i)))
		}
	case map[string]any:
		if isWrapper(tree, mask) {
			return tree["value"]
		}
		for key, item := range tree {
			tree[key] = unwrap(item, part(mask, key))
		}
	}
	return value
}

func isWrapper(object map[string]any, mask any) bool {
	inner, hasValue := object["value"]
	if len(object) != 2 || !hasValue {
		return false
	}
	// A block can have just these two attributes, with "string" as its type. Then a mark says so.
	if _, scalar := object["type"].(string); scalar && part(mask, "value") != nil && part(inner, "value") == nil {
		return false
	}
	kind, err := json.Marshal(object["type"])
	if err == nil {
		_, err = ctyjson.UnmarshalType(kind)
	}
	return err == nil
}
