package module

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// Backend is where a root module says that its state is kept.
type Backend struct {
	// Type is a backend block's label, "cloud" for a cloud block, or empty if there is neither.
	Type     string
	Position Position
}

var (
	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}}
	backendSchema  = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}}}
)

// Backend returns the last backend or cloud block, since one in an override file replaces either kind.
func (r *Root) Backend() (found Backend, err error) {
	for _, f := range r.files {
		parsed, diags := f.parseWhole()
		if diags.HasErrors() {
			return Backend{}, f.firstError(diags)
		}
		top, _, diags := parsed.Body.PartialContent(settingsSchema)
		for _, settings := range top.Blocks {
			content, _, more := settings.Body.PartialContent(backendSchema)
			diags = diags.Extend(more)
			for _, block := range content.Blocks {
				found = Backend{Type: block.Type, Position: f.position(block.DefRange)}
				if len(block.Labels) > 0 {
					found.Type = block.Labels[0]
				}
			}
		}
		if diags.HasErrors() {
			return Backend{}, f.firstError(diags)
		}
	}
	return found, nil
}

func (f *file) parseWhole() (*hcl.File, hcl.Diagnostics) {
	if f.isJSON() {
		return hcljson.Parse(f.text(), f.name)
	}
	return hclsyntax.ParseConfig(f.text(), f.name, hcl.InitialPos)
}
