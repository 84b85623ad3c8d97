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
// Layout does not count. Records keep digests of this text, so it must never change: Surroundings has what it leaves out.
func (e *Evaluation) Route(sink Sink) string {
	r, entered, repeats := newRoute(e.constants.given), map[*wiring]int{}, map[*wiring][]string{}
	for _, w := range e.config.wirings.perSource(sink) {
		// From its second time on, a wiring follows no reference, and so always adds the same.
		if entered[w]++; entered[w] > 2 {
			r.parts = append(r.parts, repeats[w]...)
			continue
		}
		before := len(r.parts)
		r.enter(w.place(), w.attribute.expr)
		repeats[w] = r.parts[before:]
	}
	return strings.Join(r.parts, "\n")
}

// route walks from an expression through locals, variables and outputs.
type route struct {
	given map[string]cty.Value
	seen  map[string]bool
	parts []string
	// owner is the block whose argument is being followed, which gives `each` its meaning.
	owner *object
	// mentions are all the references met, and formulas all the expressions that are more than a reference.
	mentions []mention
	formulas []formula
}

// place is a block in a call.
type place struct {
	call  *call
	block *object
}

func (p place) address() string { return p.call.prefix + p.block.name }

type mention struct {
	place
	hcl.Traversal
}

type formula struct {
	place
	expr hclsyntax.Expression
}

// reading is what a route needs of a formula.
type reading struct {
	text       string
	references []hcl.Traversal
}

func newRoute(given map[string]cty.Value) *route {
	return &route{given: given, seen: map[string]bool{}}
}

// enter follows an argument of a block.
func (r *route) enter(at place, expr hclsyntax.Expression, steps ...hcl.Traverser) {
	if expr != nil {
		outer := r.owner
		r.owner = at.block
		r.follow(at.call, expr, steps)
		r.owner = outer
	}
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
		if part := c.dir.selected(e, steps); part != nil {
			r.follow(c, part, steps[1:])
			return
		}
	}
	read := remember(c.dir.readings, expr, func() reading { return reading{render(expr), expr.Variables()} })
	r.parts = append(r.parts, read.text+renderTraversal(steps))
	r.formulas = append(r.formulas, formula{place{c, r.owner}, expr})
	for _, reference := range read.references {
		r.reference(c, reference)
	}
}

// selected returns the attribute that the first step names, or nil if that cannot be told.
func (d *directory) selected(object *hclsyntax.ObjectConsExpr, steps hcl.Traversal) hclsyntax.Expression {
	if len(steps) == 0 {
		return nil
	}
	return remember(d.members, object, func() map[string]hclsyntax.Expression {
		members := map[string]hclsyntax.Expression{}
		for _, property := range object.Items {
			key, known := literal(property.KeyExpr)
			if !known {
				return nil
			}
			members[key] = property.ValueExpr
		}
		return members
	})[stepKey(steps[0])]
}

func (r *route) reference(c *call, t hcl.Traversal) {
	r.mentions = append(r.mentions, mention{place{c, r.owner}, t})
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
		if argument := c.block.argument(name); argument != nil {
			r.enter(place{c.parent, c.block}, argument.expr, steps...)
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
