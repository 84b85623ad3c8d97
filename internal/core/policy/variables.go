package policy

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
)

// Mask stands in for a value that the engine calls sensitive.
const Mask = "(sensitive)"

// object is JSON, as CEL takes it.
type object = map[string]any

// fields declares the variables' types, so that a mistyped name is found before any plan is.
var fields = map[string]map[string]*cel.Type{
	"silken.Change": {
		"address": cel.StringType, "module": cel.StringType, "type": cel.StringType, "name": cel.StringType, "provider": cel.StringType,
		"actions": cel.ListType(cel.StringType), "before": cel.DynType, "after": cel.DynType, "afterUnknown": cel.DynType,
	},
	"silken.Run":       {"type": cel.StringType},
	"silken.Workspace": {"namespace": cel.StringType, "name": cel.StringType},
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	base, err := cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets())
	if err != nil {
		return nil, err
	}
	return base.Extend(cel.CustomTypeProvider(declared{base.CELTypeProvider()}),
		cel.Variable("changes", cel.ListType(cel.ObjectType("silken.Change"))),
		cel.Variable("run", cel.ObjectType("silken.Run")), cel.Variable("workspace", cel.ObjectType("silken.Workspace")))
})

// declared gives the checker those types. Their values are plain maps.
type declared struct{ types.Provider }

func (d declared) FindStructType(name string) (*types.Type, bool) {
	if fields[name] == nil {
		return d.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
}

func (d declared) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if kind := fields[name][field]; kind != nil {
		return &types.FieldType{Type: kind}, true
	}
	return d.Provider.FindStructFieldType(name, field)
}

func (s Subject) variables() object {
	changes := []object{}
	for _, r := range s.Resources {
		actions := slices.DeleteFunc(slices.Clone(r.Change.Actions), func(action string) bool { return action == "no-op" })
		if len(r.Change.Importing) > 0 {
			actions = append(actions, "import")
		}
		if r.Previous != "" {
			actions = append(actions, "move")
		}
		if r.Mode == "managed" && len(actions) > 0 {
			changes = append(changes, object{
				"address": r.Address, "module": r.Module, "type": r.Type, "name": r.Name, "provider": r.Provider, "actions": actions,
				"before": masked(tree(r.Change.Before), tree(r.Change.WasSensitive)), "after": masked(tree(r.Change.After), tree(r.Change.Sensitive)),
				"afterUnknown": tree(r.Change.Unknown),
			})
		}
	}
	return object{"changes": changes, "run": object{"type": string(s.Type)}, "workspace": object{"namespace": s.Namespace, "name": s.Workspace}}
}

func tree(raw json.RawMessage) (value any) {
	_ = json.Unmarshal(raw, &value) // It was part of a plan's JSON, or is absent.
	return value
}

// masked replaces each part of a value whose counterpart in marks is true. A null stays, since it hides nothing.
func masked(value, marks any) any {
	if marks == true && value != nil {
		return Mask
	}
	switch parts := value.(type) {
	case object:
		inner, _ := marks.(object)
		for name, mark := range inner {
			if part, present := parts[name]; present {
				parts[name] = masked(part, mark)
			}
		}
	case []any:
		inner, _ := marks.([]any)
		for i := range min(len(parts), len(inner)) {
			parts[i] = masked(parts[i], inner[i])
		}
	}
	return value
}
