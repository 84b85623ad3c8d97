package module

import (
	"slices"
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

// Surroundings finds those of a sink. given has the ordinary root variables that are set.
func (c *Config) Surroundings(sink Sink, given map[string]cty.Value) Surroundings {
	r, k := c.route(sink, given), constants{given: given, memo: map[string]cty.Value{}}
	around, entered := Surroundings{Parts: map[string]string{}}, map[place]bool{}
	r.parts = nil
	for _, w := range c.wiringsOf(sink) {
		if !w.relayed {
			r.enterCollections(w)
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
				r.enter(place{w.call, w.resource}, w.attribute.expr)
			}
		}
	}
	for _, function := range []string{"file", "filebase64", "templatefile"} {
		if r.anyNode(func(_ place, node hclsyntax.Node) bool { return calls(node, function) }) {
			around.Unwatched = append(around.Unwatched, function+"()")
		}
	}
	around.Parts[""], around.Unwatched = strings.Join(r.parts, "\n"), union(around.Unwatched)
	return around
}

// enterCollections follows what the dynamic blocks and loops around an attribute go over, if it uses an iterator of theirs.
func (r *route) enterCollections(w wiring) {
	f := w.attribute
	if f.expr == nil {
		return
	}
	iterates := false
	for _, reference := range f.expr.Variables() {
		root := reference.RootName()
		iterates = iterates || root != "each" && root != "count" && f.scope.binding(root) != nil
	}
	for g := f.group; iterates && g.outer != nil; g = g.outer {
		for _, outer := range g.outer.fields {
			if !slices.Contains(outer.nested, g) {
				continue
			}
			if it := outer.body.argument("for_each"); outer.dynamic && it != nil {
				r.enter(place{w.call, w.resource}, it.expr)
			}
			r.enter(place{w.call, w.resource}, outer.expr)
		}
	}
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

func (p place) address() string {
	for kind, blocks := range map[string]map[string]*object{"": p.call.dir.resources, "module.": p.call.dir.modules, "ephemeral.": p.call.dir.ephemerals} {
		for name, block := range blocks {
			if block == p.block {
				return p.call.prefix + kind + name
			}
		}
	}
	return ""
}
