package module

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// step is the name at a position of a reference, or "".
func (m mention) step(i int) string {
	if i < len(m.Traversal) {
		return stepKey(m.Traversal[i])
	}
	return ""
}

// target is the resource, data or ephemeral block that m names, with its address. The block is nil if there is none.
func (m mention) target() (place, string) {
	blocks, kind, name := m.call.dir.resources, "", m.step(0)+"."+m.step(1)
	switch m.step(0) {
	case "data":
		blocks, kind, name = m.call.dir.data, "data.", m.step(1)+"."+m.step(2)
	case "ephemeral":
		blocks, kind, name = m.call.dir.ephemerals, "ephemeral.", m.step(1)+"."+m.step(2)
	}
	return place{m.call, blocks[name]}, m.call.prefix + kind + name
}

// enterBody follows every argument in b, however deep.
func (r *route) enterBody(at place, b body) {
	for _, it := range b {
		if list, ok := it.expr.(*hclsyntax.TupleConsExpr); ok && (it.name == "depends_on" || it.name == "replace_triggered_by") {
			for _, element := range list.Exprs {
				r.enter(at, unquoted(element))
			}
			continue
		}
		r.enter(at, it.expr)
		r.enterBody(at, it.body)
	}
}

func (r *route) enterMeta(at place, name string) {
	if at.block != nil && at.block.meta.argument(name) != nil {
		r.enterBody(at, body{at.block.meta.argument(name)})
	}
}

// expand goes on from what has been followed to all that the engine finishes first, and returns those blocks.
func (r *route) expand(from ...place) map[place]bool {
	reached, iterated := map[place]bool{}, map[place]bool{}
	visit := func(at place) {
		if at.block == nil || reached[at] {
			return
		}
		reached[at] = true
		r.enterBody(at, slices.Concat(at.block.arguments, at.block.meta))
		for c := at.call; c.parent != nil; c = c.parent {
			r.enterBody(place{c.parent, c.block}, c.block.meta)
		}
	}
	for _, at := range from {
		visit(at)
	}
	for i := 0; i < len(r.mentions); i++ { //nolint:intrange // The list grows.
		m := r.mentions[i]
		switch child := m.call.children[m.step(1)]; {
		case m.step(0) == "each" && !iterated[m.place]:
			iterated[m.place] = true
			r.enterMeta(m.place, "for_each")
		case m.step(0) == "module" && child != nil && !r.seen["after "+m.call.prefix+renderTraversal(m.Traversal)]:
			r.seen["after "+m.call.prefix+renderTraversal(m.Traversal)] = true
			r.awaitModule(m, child, visit)
		default:
			at, _ := m.target()
			visit(at)
		}
	}
	return reached
}

// awaitModule follows the depends_on of the output that m names or, if it names none, visits all of the module.
func (r *route) awaitModule(m mention, child *call, visit func(place)) {
	for _, name := range []string{m.step(2), m.step(3)} {
		if child.dir.outputs[name] != nil {
			if it := child.dir.awaited[name]; it != nil {
				r.enterBody(place{call: child}, body{it})
			}
			return
		}
	}
	child.everyResource(visit)
}

func (c *call) everyResource(visit func(place)) {
	for _, resource := range c.dir.resources {
		visit(place{c, resource})
	}
	for _, child := range c.children {
		child.everyResource(visit)
	}
}

// variables returns the root variables among what the route depends on.
func (r *route) variables() map[string]bool {
	r.expand()
	found := map[string]bool{}
	for _, m := range r.mentions {
		if m.call.parent == nil && m.step(0) == "var" {
			found[m.step(1)] = true
		}
	}
	return found
}

// visit shows see each part of each formula on the route.
func (r *route) visit(see func(at place, node hclsyntax.Node)) {
	for _, f := range r.formulas {
		_ = hclsyntax.VisitAll(f.expr, func(node hclsyntax.Node) hcl.Diagnostics { // The visitor returns none.
			see(f.place, node)
			return nil
		})
	}
}

func calls(node hclsyntax.Node, names ...string) bool {
	call, ok := node.(*hclsyntax.FunctionCallExpr)
	return ok && slices.Contains(names, strings.TrimPrefix(call.Name, "core::"))
}

// Selects reports whether the module gives a sink only some values of a version variable: whether the variable is rounded,
// wrapped around or compared on its way to the companion, or to what replaces the resource.
func (c *Config) Selects(sink Sink, variable string) bool {
	return remember(c.selecting, sink.key(), func() map[string]bool { return mergedVariables(c.wirings.of(sink)) })[variable]
}

// mergedVariables returns the root variables of which a sink is given only some values.
func mergedVariables(wirings []*wiring) map[string]bool {
	r := newRoute(nil)
	for _, w := range wirings {
		for _, companion := range w.companions {
			r.enter(w.place(), companion.expr)
		}
		r.enterMeta(w.place(), "replace_triggered_by")
	}
	r.expand()
	operands := newRoute(nil)
	r.visit(func(at place, node hclsyntax.Node) {
		if mergesNumbers(node) {
			operands.enter(at, node.(hclsyntax.Expression))
		}
	})
	return operands.variables()
}

// TriggeredBy lists the resources whose replace_triggered_by depends on a root variable.
func (c *Config) TriggeredBy(variable string) []string {
	if variable == "" {
		return nil
	}
	if c.triggered == nil {
		c.triggered = map[string][]string{}
		for _, at := range c.resources() {
			r := newRoute(nil)
			r.enterMeta(at, "replace_triggered_by")
			for name := range r.variables() {
				c.triggered[name] = append(c.triggered[name], at.address())
			}
		}
	}
	return distinct(c.triggered[variable])
}

// mergesNumbers reports whether an operation can give one result for two numbers.
func mergesNumbers(node hclsyntax.Node) bool {
	if e, ok := node.(*hclsyntax.BinaryOpExpr); ok {
		return !isNull(e.LHS) && !isNull(e.RHS) && !slices.Contains([]string{"+", "-", "*", "/"}, operators[e.Op]) && e.Op != hclsyntax.OpLogicalAnd && e.Op != hclsyntax.OpLogicalOr
	}
	return calls(node, "floor", "ceil", "element")
}

// hashes reports whether each companion of a sink is made from a hash of a source, and so changes when that does.
func (c *Config) hashes(sink Sink, source string) bool {
	for _, w := range c.wirings.of(sink) {
		for _, companion := range w.companions {
			r, hashed := newRoute(nil), false
			r.enter(w.place(), companion.expr)
			r.visit(func(at place, node hclsyntax.Node) {
				if hashed || !calls(node, "md5", "sha1", "sha256", "sha512", "base64sha256", "base64sha512", "uuidv5") {
					return
				}
				s := companion.scope
				if at != w.place() {
					s = at.call.scopeOf(at.block)
				}
				hashed = slices.Contains(s.eval(node.(hclsyntax.Expression)).all.list(), source)
			})
			if !hashed {
				return false
			}
		}
	}
	return true
}
