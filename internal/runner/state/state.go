// Package state reads the parts of a state file that Silken needs. Nothing in it may be logged:
// state holds whatever secrets the module stores.
package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/internal/core/module"
)

// State is a state file. The zero State stands for none.
type State struct {
	Lineage string
	Serial  uint64
	// Instances are the live instances of managed resources, by the resource's address with no instance keys.
	Instances map[string][]Instance
	// Dependencies are those of the same addresses on which some instance depends, however indirectly.
	Dependencies []string
	// Types are those of all its resources and data sources, and DataTypes those of the data sources.
	Types, DataTypes []string
	// Outputs are the root module's outputs.
	Outputs map[string]Output
	// Raw is the whole file.
	Raw []byte
}

// Output is a root output.
type Output struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive"`
}

// Instance is one instance of a managed resource.
type Instance struct {
	// Address is written as the engine writes it.
	Address    string
	Attributes json.RawMessage
}

type file struct {
	Version   int               `json:"version"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Outputs   map[string]Output `json:"outputs"`
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			Key          json.RawMessage `json:"index_key"`
			Dependencies []string        `json:"dependencies"`
			Deposed      string          `json:"deposed"`
			Attributes   json.RawMessage `json:"attributes"`
		}
	} `json:"resources"`
}

// Parse reads what `tofu state pull` prints.
func Parse(raw []byte) (*State, error) {
	s := &State{Instances: map[string][]Instance{}}
	if len(bytes.TrimSpace(raw)) == 0 {
		return s, nil
	}
	var f file
	if err := json.Unmarshal(raw, &f); err != nil || f.Version != 4 {
		// The parser's error may quote the input.
		return nil, errors.New("the engine printed a state that is not of format 4")
	}
	s.Lineage, s.Serial, s.Outputs, s.Raw = f.Lineage, f.Serial, f.Outputs, raw
	for _, resource := range f.Resources {
		if s.Types = append(s.Types, resource.Type); resource.Mode != "managed" {
			s.DataTypes = append(s.DataTypes, resource.Type)
			continue
		}
		address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
		static, err := module.StaticAddress(address)
		if err != nil {
			return nil, fmt.Errorf("reading state: %w", err)
		}
		for _, instance := range resource.Instances {
			s.Dependencies = append(s.Dependencies, instance.Dependencies...)
			if instance.Deposed == "" {
				s.Instances[static] = append(s.Instances[static], Instance{address + index(instance.Key), instance.Attributes})
			}
		}
	}
	return s, nil
}

// IDs has an entry for each live instance: its id attribute, or "" if it has none.
func (s *State) IDs() map[string]string {
	ids := map[string]string{}
	for _, instances := range s.Instances {
		for _, instance := range instances {
			ids[instance.Address] = strings.Join(Values(instance.Attributes, "id"), "")
		}
	}
	return ids
}

// Same reports whether two states hold the same resources and outputs, whatever their serials.
func Same(a, b *State) bool {
	var contents [2]struct{ Resources, Outputs json.RawMessage }
	if json.Unmarshal(a.Raw, &contents[0]) != nil || json.Unmarshal(b.Raw, &contents[1]) != nil {
		return false
	}
	// Marshalling compacts them.
	first, _ := json.Marshal(contents[0])
	second, _ := json.Marshal(contents[1])
	return bytes.Equal(first, second)
}

func index(key json.RawMessage) string {
	var text string
	switch {
	case len(key) == 0:
		return ""
	case json.Unmarshal(key, &text) == nil:
		return "[" + string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) + "]"
	}
	return "[" + string(key) + "]"
}

// Text is a JSON value as text: a string as it is, anything else as compact JSON. Null gives false.
func Text(value json.RawMessage) (string, bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil || compact.String() == "null" {
		return "", false
	}
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return compact.String(), true
}

// Values returns, as text, what a dotted path leads to in a resource's attributes: one value for each block
// on the way, and "" for null. An empty path leads nowhere.
func Values(attributes json.RawMessage, path string) []string {
	if path == "" {
		return nil
	}
	return walk(attributes, strings.Split(path, "."))
}

func walk(value json.RawMessage, path []string) []string {
	if len(path) == 0 {
		text, _ := Text(value)
		return []string{text}
	}
	var (
		fields map[string]json.RawMessage
		blocks []json.RawMessage
		found  []string
	)
	if json.Unmarshal(value, &blocks) != nil && json.Unmarshal(value, &fields) == nil {
		if field, ok := fields[path[0]]; ok {
			return walk(field, path[1:])
		}
		// A map of blocks, whose keys are not in the path.
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			var block map[string]json.RawMessage
			if json.Unmarshal(fields[key], &block) == nil && block[path[0]] != nil {
				blocks = append(blocks, fields[key])
			}
		}
	}
	for _, block := range blocks {
		found = append(found, walk(block, path)...)
	}
	return found
}
