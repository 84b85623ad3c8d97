package module

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// group is a set of arguments written side by side: a resource, a nested block or an object.
type group struct {
	// holder is the field that it is nested in, or nil for a resource.
	holder *field
	path   []string
	fields []*field
	byName map[string][]*field
	// unclaimed returns the companions in it that are named after no attribute.
	unclaimed func() []*field
	// names returns those of its fields, and of the fields of the groups in it.
	names func() map[string]bool
}

// field is an argument or a block in a group.
type field struct {
	*item
	group  *group
	scope  *scope
	nested []*group
	// loose is what reaches the field other than through the fields of nested.
	loose value
}

// maxHops bounds how many locals are followed in search of an object's text, and so ends cycles.
const maxHops = 3

func (f *field) path() []string { return append(slices.Clone(f.group.path), f.name) }

func (f *field) dotted() string { return strings.Join(f.path(), ".") }

// layOut finds the groups in a body.
func layOut(holder *field, b body, s *scope, hops int) *group {
	g := &group{holder: holder, byName: map[string][]*field{}}
	g.unclaimed, g.names = sync.OnceValue(g.findUnclaimed), sync.OnceValue(g.findNames)
	if holder != nil {
		g.path = holder.path()
	}
	for _, it := range b {
		f := &field{item: it, group: g, scope: s}
		g.fields, g.byName[f.name] = append(g.fields, f), append(g.byName[f.name], f)
		switch {
		case it.dynamic:
			f.nest(it.body.block("content"), dynamicScope(it, s), hops)
		case it.expr == nil:
			f.nest(it.body, s, hops)
		default:
			f.unfold(it.file, it.expr, s, hops)
		}
	}
	return g
}

func dynamicScope(block *item, s *scope) *scope {
	name := block.name
	if it := block.body.argument("iterator"); it != nil {
		name = hcl.ExprAsKeyword(unquoted(it.expr))
	}
	var collection value
	if it := block.body.argument("for_each"); it != nil {
		collection = s.eval(it.expr)
	}
	return s.iterating(name, collection)
}

func (f *field) nest(b body, s *scope, hops int) {
	f.nested = append(f.nested, layOut(f, b, s, hops))
}

// unfold finds the objects that expr spells out, since their members can be edited one by one.
func (f *field) unfold(in *file, expr hclsyntax.Expression, s *scope, hops int) {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		f.unfold(in, e.Expression, s, hops)
	case *hclsyntax.ConditionalExpr:
		f.loose = f.loose.decidedBy(s.eval(e.Condition).blurred())
		f.unfold(in, e.TrueResult, s, hops)
		f.unfold(in, e.FalseResult, s, hops)
	case *hclsyntax.TupleConsExpr:
		for _, element := range e.Exprs {
			f.unfold(in, element, s, hops)
		}
	case *hclsyntax.ForExpr:
		collection := s.eval(e.CollExpr)
		f.loose = f.loose.decidedBy(s.eval(e).shape().blurred())
		f.unfold(in, e.ValExpr, s.with(e.KeyVar, collection.key()).with(e.ValVar, collection.element()), hops)
	case *hclsyntax.ObjectConsExpr:
		f.unfoldObject(in, e, s, hops)
	default:
		v := s.eval(expr)
		if local := s.local(expr); local != nil && v.fed() && hops < maxHops {
			f.unfold(local.file, local.expr, &scope{call: s.call}, hops+1)
			return
		}
		f.loose = either(f.loose, v)
	}
}

func (f *field) unfoldObject(in *file, e *hclsyntax.ObjectConsExpr, s *scope, hops int) {
	members := in.objectBody(e)
	f.loose = f.loose.decidedBy(s.eval(e).shape())
	for _, it := range members {
		if it.name == "" { // A computed key makes it a map, whose keys are no part of a path.
			f.unfold(in, it.expr, s, hops)
		}
	}
	f.nest(members.without("", "//"), s, hops)
}

// local returns the definition that expr names, if it is no more than local.x.
func (s *scope) local(expr hclsyntax.Expression) *item {
	e, ok := expr.(*hclsyntax.ScopeTraversalExpr)
	if !ok || len(e.Traversal) != 2 || e.Traversal.RootName() != "local" || s.binding("local") != nil {
		return nil
	}
	return s.call.dir.locals[stepKey(e.Traversal[1])]
}

// find returns the arguments at a path below g.
func (g *group) find(path []string) []*field {
	var found []*field
	for _, f := range g.byName[path[0]] {
		switch {
		case len(path) > 1:
			for _, nested := range f.nested {
				found = append(found, nested.find(path[1:])...)
			}
		case f.expr != nil:
			found = append(found, f)
		}
	}
	return found
}

// mentions says whether g, or a group in it, has a field of that name.
func (g *group) mentions(name string) bool { return g.names()[name] }

func (g *group) findNames() map[string]bool {
	names := map[string]bool{}
	for _, f := range g.fields {
		names[f.name] = true
		for _, nested := range f.nested {
			maps.Copy(names, nested.names())
		}
	}
	return names
}

// outer is the group around g, or nil.
func (g *group) outer() *group {
	if g.holder == nil {
		return nil
	}
	return g.holder.group
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}
