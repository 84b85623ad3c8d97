package module

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

func (f *file) parseJSON() ([]declaration, error) {
	parsed, diags := hcljson.ParseExpression(f.text(), f.name)
	if diags.HasErrors() {
		return nil, f.firstError(diags)
	}
	if parsed.Range().Empty() || !slices.Contains([]byte("{["), f.text()[parsed.Range().Start.Byte]) {
		return nil, fmt.Errorf("%s: a JSON configuration must be an object", f.position(parsed.Range()))
	}
	var declarations []declaration
	for _, object := range jsonObjects(fromJSON(parsed)) {
		for _, it := range f.jsonBody(object) {
			if labels, known := labelCounts[it.name]; known {
				declarations = append(declarations, f.jsonBlocks(declaration{kind: it.name}, it.expr, labels)...)
			}
		}
	}
	return declarations, nil
}

// fromJSON turns a JSON value into the native expression that means the same, so that one tracer
// serves both. Objects, arrays and their direct members keep their range in the file.
func fromJSON(expr hcl.Expression) hclsyntax.Expression {
	at := expr.Range()
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: fromJSON(pair.Key), ValueExpr: fromJSON(pair.Value)})
		}
		return object
	}
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, fromJSON(element))
		}
		return tuple
	}
	v, _ := expr.Value(nil) // Without a context, a JSON scalar is a literal and can't fail.
	if v.Type() == cty.String {
		// Text that is no template is fine in a description; elsewhere the engine reports it.
		if template, diags := hclsyntax.ParseTemplate([]byte(v.AsString()), at.Filename, at.Start); !diags.HasErrors() {
			return &hclsyntax.TemplateWrapExpr{Wrapped: template, SrcRange: at}
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
}

// jsonObjects reads a place that takes an object or an array of them.
func jsonObjects(expr hclsyntax.Expression) []*hclsyntax.ObjectConsExpr {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		return []*hclsyntax.ObjectConsExpr{e}
	case *hclsyntax.TupleConsExpr:
		var objects []*hclsyntax.ObjectConsExpr
		for _, element := range e.Exprs {
			objects = append(objects, jsonObjects(element)...)
		}
		return objects
	}
	return nil
}

// jsonBlocks peels one level of objects for each label.
func (f *file) jsonBlocks(d declaration, expr hclsyntax.Expression, labels int) []declaration {
	var blocks []declaration
	for _, object := range jsonObjects(expr) {
		if labels == 0 {
			blocks = append(blocks, declaration{d.kind, d.labels, f.jsonBody(object), f.position(object.SrcRange)})
			continue
		}
		for _, property := range object.Items {
			label, _ := literal(property.KeyExpr)
			inner := declaration{kind: d.kind, labels: append(slices.Clone(d.labels), label)}
			blocks = append(blocks, f.jsonBlocks(inner, property.ValueExpr, labels-1)...)
		}
	}
	return blocks
}

func (f *file) jsonBody(object *hclsyntax.ObjectConsExpr) body {
	return f.objectBody(object).without("//")
}

// objectBody reads an object as if it were a block. A computed key gives an item with no name.
func (f *file) objectBody(object *hclsyntax.ObjectConsExpr) body {
	var b body
	for _, property := range object.Items {
		name, _ := literal(property.KeyExpr)
		if name == "dynamic" && f.isJSON() {
			if blocks := f.jsonDynamicBlocks(property.ValueExpr); len(blocks) > 0 {
				b = append(b, blocks...)
				continue
			}
		}
		b = append(b, &item{name: name, file: f, position: f.position(property.KeyExpr.Range()), expr: property.ValueExpr})
	}
	return b
}

func (f *file) jsonDynamicBlocks(expr hclsyntax.Expression) body {
	var b body
	for _, block := range f.jsonBlocks(declaration{}, expr, 1) {
		if block.body.argument("for_each") == nil {
			return nil
		}
		b = append(b, &item{name: block.labels[0], file: f, position: block.position, body: block.body, dynamic: true})
	}
	return b
}
