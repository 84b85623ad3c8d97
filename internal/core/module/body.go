package module

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// item is an argument or a nested block, in either syntax. Without a schema a JSON block can't be
// told from an object, so it is an argument unless it is dynamic.
type item struct {
	name     string
	file     *file
	position Position
	expr     hclsyntax.Expression // nil for a block
	body     body
	dynamic  bool      // body holds for_each, iterator and content
	span     hcl.Range // of a block in native syntax
}

type body []*item

func (f *file) nativeBody(native *hclsyntax.Body) body {
	var b body
	for name, attr := range native.Attributes {
		b = append(b, &item{name: name, file: f, position: f.position(attr.NameRange), expr: attr.Expr})
	}
	slices.SortFunc(b, func(x, y *item) int { return x.expr.Range().Start.Byte - y.expr.Range().Start.Byte })
	for _, block := range native.Blocks {
		it := &item{name: block.Type, file: f, position: f.position(block.TypeRange), body: f.nativeBody(block.Body), span: block.Range()}
		if block.Type == "dynamic" && len(block.Labels) == 1 {
			it.name, it.dynamic = block.Labels[0], true
		}
		b = append(b, it)
	}
	return b
}

// argument returns nil if the body does not set name.
func (b body) argument(name string) *item {
	for _, it := range b {
		if it.name == name && it.expr != nil {
			return it
		}
	}
	return nil
}

// text returns an argument that needs no context, or else "".
func (b body) text(name string) (text string) {
	if it := b.argument(name); it != nil {
		text, _ = literal(it.expr)
	}
	return text
}

// block returns the content of the blocks of a type that the language itself defines.
func (b body) block(name string) body {
	var content body
	for _, it := range b {
		if it.name != name {
			continue
		}
		content = append(content, it.body...)
		for _, object := range jsonObjects(it.expr) {
			content = append(content, it.file.jsonBody(object)...)
		}
	}
	return content
}

func (b body) without(names ...string) body {
	return slices.DeleteFunc(slices.Clone(b), func(it *item) bool {
		return !it.dynamic && slices.Contains(names, it.name)
	})
}

// overriddenBy merges as the engine does: an argument replaces its namesake, and a nested block
// replaces every block of its type.
func (b body) overriddenBy(override body) body {
	kept := slices.DeleteFunc(slices.Clone(b), func(it *item) bool {
		return slices.ContainsFunc(override, func(o *item) bool { return o.name == it.name })
	})
	return append(kept, override...)
}

// literal returns the text of an expression that needs no context.
func literal(expr hclsyntax.Expression) (string, bool) {
	v, diags := expr.Value(nil)
	if diags.HasErrors() {
		return "", false
	}
	return textOf(v)
}

func textOf(v cty.Value) (string, bool) {
	v, err := convert.Convert(v, cty.String)
	if err != nil || v.IsNull() || !v.IsKnown() {
		return "", false
	}
	return v.AsString(), true
}

// unquoted reads the places where a string stands for syntax: types, keywords and references.
func unquoted(expr hclsyntax.Expression) hclsyntax.Expression {
	if text, ok := literal(expr); ok {
		at := expr.Range()
		if parsed, diags := hclsyntax.ParseExpression([]byte(text), at.Filename, at.Start); !diags.HasErrors() {
			return parsed
		}
	}
	return expr
}
