package module

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Route describes how a sink's value is put together: the expressions on its way, and the ordinary root
// variables in them, whose values are given. When the route changes, the sink may be due another value
// although no source has changed, as in `var.use_b ? var.b : var.a`. The text may hold secrets.
//
// Layout does not count. Neither do resources, data sources and
// iterators, whose values only the engine knows.
func (c *Config) Route(sink Sink, given map[string]cty.Value) string {
	r := &route{given: given, seen: map[string]bool{}}
	for _, w := range c.wiringsOf(sink) {
		if w.attribute.expr != nil {
			r.follow(w.call, w.attribute.expr, nil)
		}
	}
	return strings.Join(r.parts, "\n")
}

type route struct {
	given map[string]cty.Value
	seen  map[string]bool
	parts []string
}

// follow adds the part of expr that steps select.
func (r *route) follow(c *call, expr hclsyntax.Expression, steps hcl.Traversal) {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		r.follow(c, e.Expression, steps)
		return
	case *hclsyntax.TemplateWrapExpr:
		r.follow(c, e.Wrapped, steps)
		return
	case *hclsyntax.ScopeTraversalExpr:
		r.reference(c, slices.Concat(e.Traversal, steps))
		return
	case *hclsyntax.ObjectConsExpr:
		if part := selected(e, steps); part != nil {
			r.follow(c, part, steps[1:])
			return
		}
	}
	r.parts = append(r.parts, render(expr)+renderTraversal(steps))
	for _, reference := range expr.Variables() {
		r.reference(c, reference)
	}
}

// selected returns the attribute that the first step names, or nil if that cannot be told.
func selected(object *hclsyntax.ObjectConsExpr, steps hcl.Traversal) (part hclsyntax.Expression) {
	for _, property := range object.Items {
		key, known := literal(property.KeyExpr)
		if !known || len(steps) == 0 {
			return nil
		}
		if key == stepKey(steps[0]) {
			part = property.ValueExpr
		}
	}
	return part
}

func (r *route) reference(c *call, t hcl.Traversal) {
	text := c.prefix + renderTraversal(t)
	// The second test stops a cycle whose path grows with each turn.
	if r.seen[text] || len(t) > 64 {
		return
	}
	r.seen[text] = true
	var name string
	if len(t) > 1 {
		name = stepKey(t[1])
	}
	switch root := t.RootName(); {
	case root == "local" && c.dir.locals[name] != nil:
		r.follow(c, c.dir.locals[name].expr, t[2:])
	case root == "var" && name != "":
		r.variable(c, name, t[2:])
	case root == "module" && c.children[name] != nil:
		r.outputs(c.children[name], t[2:])
	}
}

func (r *route) variable(c *call, name string, steps hcl.Traversal) {
	if c.parent != nil {
		if argument := c.block.arguments.argument(name); argument != nil {
			r.follow(c.parent, argument.expr, steps)
			return
		}
	} else if c.dir.variables[name].Ephemeral {
		r.parts = append(r.parts, "var."+name+renderTraversal(steps))
		return
	} else if value, set := r.given[name]; set {
		if part, diags := steps.TraverseRel(value); !diags.HasErrors() {
			value = part
		}
		r.parts = append(r.parts, renderValue(value))
		return
	}
	if fallback := c.dir.fallback(name); fallback != nil {
		r.follow(c, fallback.expr, steps)
	}
}

// outputs follows the output that steps name, after an instance key if there is one, or else all of them.
func (r *route) outputs(child *call, steps hcl.Traversal) {
	for i, step := range steps[:min(len(steps), 2)] {
		if output := child.dir.outputs[stepKey(step)]; output != nil {
			r.parts = append(r.parts, renderTraversal(steps[:i]))
			r.follow(child, output.expr, steps[i+1:])
			return
		}
	}
	for _, name := range slices.Sorted(maps.Keys(child.dir.outputs)) {
		r.follow(child, child.dir.outputs[name].expr, nil)
	}
}
