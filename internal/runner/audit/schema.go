package audit

import (
	"fmt"

	tfjson "github.com/hashicorp/terraform-json"
)

// Advise fills in the Fix of each finding for which its provider has a write-only twin or an ephemeral counterpart.
func Advise(findings []Finding, schemas *tfjson.ProviderSchemas) {
	for i, finding := range findings {
		findings[i].Fix = fix(finding, schemas)
	}
}

func fix(finding Finding, schemas *tfjson.ProviderSchemas) string {
	r := finding.resource
	block := r.schema(schemas)
	if block == nil {
		return ""
	}
	generated := false
	for _, name := range finding.attribute {
		if twin := block.Attributes[name+twinSuffix]; twin != nil && twin.WriteOnly && finding.twinInUse {
			return fmt.Sprintf("%s%s is in use, and state has %[1]s all the same: remove %[1]s from the block if it is there; otherwise the provider reads it back, so encrypt the state", name, twinSuffix)
		} else if twin != nil && twin.WriteOnly {
			return fmt.Sprintf("use the write-only %s%s in place of %s", name, twinSuffix, name)
		}
		if attribute := block.Attributes[name]; attribute != nil {
			generated = attribute.Computed && !attribute.Optional
		}
		// A name that the schema does not know is the key of a map.
		if inner, _ := nested(block, name); inner != nil {
			block = inner
		}
	}
	// An ephemeral resource can stand in for one that reads or makes a secret, but not for one that is sent it.
	if schemas.Schemas[r.provider].EphemeralResourceSchemas[r.kind] == nil || r.mode == modeManaged && !generated {
		return ""
	}
	keyword := "resource"
	if r.mode == modeData {
		keyword = "data"
	}
	return fmt.Sprintf("use ephemeral %q in place of %s %q", r.kind, keyword, r.kind)
}

func (r resource) schema(schemas *tfjson.ProviderSchemas) *tfjson.SchemaBlock {
	if schemas == nil || schemas.Schemas[r.provider] == nil {
		return nil
	}
	kinds := schemas.Schemas[r.provider].ResourceSchemas
	if r.mode == modeData {
		kinds = schemas.Schemas[r.provider].DataSourceSchemas
	}
	if kinds[r.kind] == nil {
		return nil
	}
	return kinds[r.kind].Block
}

// nested returns the schema of the objects under name, if it has one, and whether there can be several of them.
func nested(block *tfjson.SchemaBlock, name string) (inner *tfjson.SchemaBlock, several bool) {
	var mode tfjson.SchemaNestingMode
	if nested := block.NestedBlocks[name]; nested != nil {
		inner, mode = nested.Block, nested.NestingMode
	} else if attribute := block.Attributes[name]; attribute != nil && attribute.AttributeNestedType != nil {
		inner, mode = &tfjson.SchemaBlock{Attributes: attribute.AttributeNestedType.Attributes}, attribute.AttributeNestedType.NestingMode
	}
	return inner, mode != tfjson.SchemaNestingModeSingle && mode != tfjson.SchemaNestingModeGroup
}

// schemaMask marks what the schema calls sensitive in an object.
func schemaMask(block *tfjson.SchemaBlock, object any) any {
	mask := map[string]any{}
	if block == nil {
		return mask
	}
	for _, name := range (node{value: object}).keys() {
		value := part(object, name)
		inner, several := nested(block, name)
		switch attribute := block.Attributes[name]; {
		case attribute != nil && attribute.Sensitive:
			mask[name] = true
		case inner != nil && several:
			members := map[string]any{}
			for _, key := range (node{value: value}).keys() {
				members[key] = schemaMask(inner, part(value, key))
			}
			mask[name] = members
		case inner != nil:
			mask[name] = schemaMask(inner, value)
		}
	}
	return mask
}
