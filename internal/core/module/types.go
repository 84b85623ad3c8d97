package module

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

var (
	// An import block is not among them, since its target must be declared.
	typeNamingBlocks = []hcl.BlockHeaderSchema{{Type: "moved"}, {Type: "removed"}, {Type: "check", LabelNames: []string{"name"}}}
	typeNamingBody   = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "from"}, {Name: "to"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "data", LabelNames: []string{"type", "name"}}},
	}
)

// Types lists the types of resource, data source and ephemeral resource that the configuration names.
func (c *Config) Types() []string {
	var types []string
	seen := map[*directory]bool{}
	for _, call := range c.calls {
		if seen[call.dir] {
			continue
		}
		seen[call.dir] = true
		for _, objects := range []map[string]*object{call.dir.resources, call.dir.data, call.dir.ephemerals} {
			for address := range maps.Keys(objects) {
				name, _, _ := strings.Cut(address, ".")
				types = append(types, name)
			}
		}
		for _, f := range call.dir.files {
			types = append(types, f.undeclaredTypes()...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(types)))
}

// undeclaredTypes lists the types in the blocks that the tracer passes over. Their mistakes are for the engine to name.
func (f *file) undeclaredTypes() (types []string) {
	mentioned := func(block hcl.BlockHeaderSchema) bool { return bytes.Contains(f.original, []byte(block.Type)) }
	if !f.isJSON() && !slices.ContainsFunc(typeNamingBlocks, mentioned) {
		return nil
	}
	parsed, _ := f.parseWhole()
	top, _, _ := parsed.Body.PartialContent(&hcl.BodySchema{Blocks: typeNamingBlocks})
	for _, block := range top.Blocks {
		content, _, _ := block.Body.PartialContent(typeNamingBody)
		for _, data := range content.Blocks {
			types = append(types, data.Labels[0])
		}
		for _, end := range content.Attributes {
			address, _ := hcl.AbsTraversalForExpr(end.Expr)
			address = slices.DeleteFunc(address, func(step hcl.Traverser) bool {
				_, isKey := step.(hcl.TraverseIndex)
				return isKey
			})
			if len(address) >= 2 && stepKey(address[len(address)-2]) != "module" {
				types = append(types, stepKey(address[len(address)-2]))
			}
		}
	}
	return types
}
