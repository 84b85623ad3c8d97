package module

import (
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// WriteOnlyIn settles a doubtful sink, given the schema of its resource type. The configuration
// does not show where an attribute ends and its value begins, so Attribute may lead into a
// write-only value, or stop at an object with one inside. Both count.
func (s Sink) WriteOnlyIn(schema *tfjson.SchemaBlock) bool {
	return writeOnlyAt(schema, strings.Split(s.Attribute, "."))
}

func writeOnlyAt(schema *tfjson.SchemaBlock, path []string) bool {
	if schema == nil {
		return false
	}
	below := path[min(1, len(path)):]
	for name, attribute := range schema.Attributes {
		if len(path) > 0 && name != path[0] {
			continue
		}
		if attribute.WriteOnly {
			return true
		}
		if nested := attribute.AttributeNestedType; nested != nil {
			inner := &tfjson.SchemaBlock{Attributes: nested.Attributes}
			// The path has a map's key only where the configuration spells it out.
			keyed := nested.NestingMode == tfjson.SchemaNestingModeMap && len(below) > 0
			if writeOnlyAt(inner, below) || keyed && writeOnlyAt(inner, below[1:]) {
				return true
			}
		}
	}
	for name, nested := range schema.NestedBlocks {
		if (len(path) == 0 || name == path[0]) && writeOnlyAt(nested.Block, below) {
			return true
		}
	}
	return false
}
