package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Surroundings are what a sink's value is built from beside its Route.
type Surroundings struct {
	// Parts describe what can be known before a plan, and may hold secrets. The one named "" is always there: it has the
	// collections of dynamic blocks, and the way into ephemeral blocks and stores. The others have each.value, one an
	// instance, so that adding an instance changes none.
	Parts map[string]string
	// Unwatched names the rest, which can change unnoticed.
	Unwatched []string
}

// Surroundings finds those of a sink.
func (e *Evaluation) Surroundings(sink Sink) Surroundings {
	return remember(e.surroundings, sink.key(), func() Surroundings { return e.config.surroundings(sink, e.constants) })
}

func (c *Config) surroundings(sink Sink, k constants) Surroundings {
	r, wirings, collections := newRoute(k.given), c.wirings.perSource(sink), map[*wiring][]hclsyntax.Expression{}
	for _, w := range wirings {
		if _, followed := collections[w]; !followed {
			collections[w] = w.attribute.collections()
			r.enter(w.place(), w.attribute.expr)
		}
	}
	around, entered := Surroundings{Parts: map[string]string{}}, map[place]bool{}
	r.parts = nil
	for _, w := range wirings {
		for _, collection := range collections[w] {
			r.enter(w.place(), collection)
		}
	}
	for i := 0; i < len(r.mentions); i++ { //nolint:intrange // The list grows.
		m := r.mentions[i]
		switch at, address := m.target(); {
		case m.step(0) == "each" && m.step(1) != "key":
			around.addEach(m, k)
		case at.block == nil || entered[at]:
		case m.step(0) != "ephemeral":
			around.Unwatched = append(around.Unwatched, address)
		case len(c.stores[at]) == 0:
			entered[at] = true
			r.enterBody(at, at.block.arguments)
		default:
			entered[at] = true
			for _, w := range c.stores[at] {
				r.enter(w.place(), w.attribute.expr)
			}
		}
	}
	r.visit(func(_ place, node hclsyntax.Node) {
		if calls(node, "file", "filebase64", "templatefile") {
			around.Unwatched = append(around.Unwatched, strings.TrimPrefix(node.(*hclsyntax.FunctionCallExpr).Name, "core::")+"()")
		}
	})
	around.Parts[""], around.Unwatched = strings.Join(r.parts, "\n"), distinct(around.Unwatched)
	return around
}

// collections returns what the dynamic blocks and loops around f go over, if it uses an iterator of theirs.
func (f *field) collections() (found []hclsyntax.Expression) {
	if f.expr == nil {
		return nil
	}
	iterates := false
	for _, reference := range f.expr.Variables() {
		root := reference.RootName()
		iterates = iterates || root != "each" && root != "count" && f.scope.binding(root) != nil
	}
	for outer := f.group.holder; iterates && outer != nil; outer = outer.group.holder {
		if it := outer.body.argument("for_each"); outer.dynamic && it != nil {
			found = append(found, it.expr)
		}
		found = append(found, outer.expr)
	}
	return found
}

// addEach adds the part of each.value that m selects, for every instance of its block.
func (s *Surroundings) addEach(m mention, k constants) {
	if m.block == nil || m.block.meta.argument("for_each") == nil {
		return
	}
	owner, reference := m.address(), renderTraversal(m.Traversal)
	collection := k.eval(m.call, m.block.meta.argument("for_each").expr)
	known := collection.IsKnown() && !collection.IsNull() && collection.CanIterateElements()
	if known && collection.Type().IsSetType() {
		return // Each value is its own key.
	}
	if known {
		for key, element := range collection.Elements() {
			part, diags := m.Traversal[1:].TraverseRel(cty.ObjectVal(map[string]cty.Value{"key": key, "value": element}))
			if diags.HasErrors() {
				part = cty.NullVal(cty.String) // The attribute is optional, and read with try.
			}
			if !part.IsWhollyKnown() {
				known = false
				continue
			}
			s.Parts[owner+"["+renderValue(key)+"] "+reference] = renderValue(part)
		}
	}
	if !known {
		s.Unwatched = append(s.Unwatched, reference+" of "+owner)
	}
}
