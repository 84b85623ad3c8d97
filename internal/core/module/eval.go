package module

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

var listIndex = regexp.MustCompile(`^(0|[1-9][0-9]*)$`)

// splatItem names the element of the innermost splat. No identifier can shadow it.
const splatItem = "*"

// scope is where an expression is evaluated: a module call and the names bound around it.
type scope struct {
	call  *call
	outer *scope
	name  string
	value value
}

func (s *scope) with(name string, v value) *scope {
	return &scope{call: s.call, outer: s, name: name, value: v}
}

// binding returns nil if name is not bound.
func (s *scope) binding(name string) *scope {
	for s != nil && s.name != name {
		s = s.outer
	}
	return s
}

// iterating binds name to a key and value of collection, as for_each does.
func (s *scope) iterating(name string, collection value) *scope {
	fields := map[string]value{"key": collection.key(), "value": collection.element()}
	return s.with(name, value{object: true, fields: fields}.sealed())
}

func (s *scope) eval(expr hclsyntax.Expression) value {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if text, ok := textOf(e.Val); ok {
			return value{text: &text}
		}
		return value{}
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.template(e)
	case *hclsyntax.TemplateJoinExpr:
		return mix(s.eval(e.Tuple))
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.eval(e.Collection).index(s.eval(e.Key))
	case *hclsyntax.SplatExpr:
		return s.splat(e)
	case *hclsyntax.AnonSymbolExpr:
		return s.binding(splatItem).value
	case *hclsyntax.ConditionalExpr:
		return either(s.eval(e.TrueResult), s.eval(e.FalseResult)).decidedBy(s.eval(e.Condition)).blurred()
	case *hclsyntax.BinaryOpExpr:
		return s.binary(e)
	case *hclsyntax.UnaryOpExpr:
		return mix(s.eval(e.Val))
	case *hclsyntax.TupleConsExpr:
		return s.tuple(e)
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.FunctionCallExpr:
		return s.function(e)
	}
	var v value
	for _, traversal := range expr.Variables() {
		v = v.decidedBy(s.reference(traversal))
	}
	return v.blurred()
}

// each converts every expression.
func each[T any](exprs []hclsyntax.Expression, convert func(hclsyntax.Expression) T) []T {
	results := make([]T, len(exprs))
	for i, expr := range exprs {
		results[i] = convert(expr)
	}
	return results
}

func (s *scope) template(e *hclsyntax.TemplateExpr) value {
	if e.IsStringLiteral() {
		return s.eval(e.Parts[0])
	}
	return mix(each(e.Parts, s.eval)...)
}

func traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps {
		v = v.index(value{text: new(stepKey(step))})
	}
	return v
}

func (s *scope) splat(e *hclsyntax.SplatExpr) value {
	source := s.eval(e.Source)
	item := source.shape()
	if source.list {
		item = source.element()
	}
	if source.object { // A splat wraps what is not a list in one.
		item = either(item, source)
	}
	return listOf(s.with(splatItem, item).eval(e.Each)).decidedBy(source.shape())
}

func (s *scope) binary(e *hclsyntax.BinaryOpExpr) value {
	left, right := s.eval(e.LHS), s.eval(e.RHS)
	if isNull(e.LHS) || isNull(e.RHS) {
		left, right = left.shape(), right.shape()
	}
	return mix(left, right).blurred()
}

func isNull(expr hclsyntax.Expression) bool {
	e, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && e.Val.IsNull()
}

func (s *scope) tuple(e *hclsyntax.TupleConsExpr) value {
	b := builder{whole: value{list: true}}
	for i, element := range e.Exprs {
		b.put(value{text: new(strconv.Itoa(i))}, s.eval(element))
	}
	return b.build()
}

func (s *scope) object(e *hclsyntax.ObjectConsExpr) value {
	b := builder{whole: value{object: true}}
	for _, property := range e.Items {
		b.put(s.key(property.KeyExpr), s.eval(property.ValueExpr))
	}
	return b.build()
}

func (s *scope) key(expr hclsyntax.Expression) value {
	if text, ok := literal(expr); ok {
		return value{text: &text}
	}
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
	}
	return s.eval(expr)
}

// loop runs the body once for each known key, which keeps {for k, v in m : k => f(v)} exact, and
// once more for all the others.
func (s *scope) loop(e *hclsyntax.ForExpr) value {
	collection := s.eval(e.CollExpr)
	b := builder{whole: value{list: e.KeyExpr == nil, object: e.KeyExpr != nil}}
	b.decide(collection.shape())
	run := func(key, element value) {
		inner := s.with(e.KeyVar, key).with(e.ValVar, element)
		if e.CondExpr != nil {
			b.decide(inner.eval(e.CondExpr).blurred())
		}
		var resultKey value
		if e.KeyExpr != nil {
			resultKey = inner.eval(e.KeyExpr)
		}
		result := inner.eval(e.ValExpr).blurred()
		if e.Group {
			result = listOf(result)
		}
		b.put(resultKey, result)
	}
	for name := range collection.fields {
		key := collection.key()
		if !key.fed() {
			key.text = &name
		}
		run(key, collection.get(name))
	}
	run(collection.key(), collection.unlisted())
	return b.build()
}

// function keeps parts apart through the functions that only move them around. The result of any
// other may depend on all of its arguments.
func (s *scope) function(e *hclsyntax.FunctionCallExpr) value {
	args := each(e.Args, s.eval)
	if len(args) == 0 {
		return value{}
	}
	name := strings.TrimPrefix(e.Name, "core::")
	if e.ExpandFinal {
		if name != "merge" && name != "concat" && name != "coalesce" {
			return mix(args...).blurred()
		}
		args[len(args)-1] = args[len(args)-1].element()
	}
	switch name {
	case "merge":
		return merged(e.Args, args).blurred()
	case "try":
		return tried(e.Args, args).blurred()
	}
	return apply(name, args).blurred()
}

func apply(name string, args []value) value {
	first := args[0]
	switch name {
	case "ephemeralasnull":
		return value{}
	case "sensitive", "nonsensitive", "tomap", "coalesce", "coalescelist":
		return either(args...)
	case "keys", "length":
		return first.shape()
	case "lookup":
		if len(args) > 1 {
			return either(append(args[2:], first.index(args[1]))...)
		}
	case "element", "one":
		return first.element().decidedBy(mix(args[1:]...))
	case "tolist", "values", "reverse", "slice":
		return listOf(first.element()).decidedBy(mix(args[1:]...)).decidedBy(first.shape())
	case "concat":
		all := either(args...)
		return listOf(all.element()).decidedBy(all.shape())
	case "flatten":
		return flattened(first)
	}
	return mix(args...)
}

// merged forgets a part when a later argument spells out its key, and so is sure to replace it.
func merged(exprs []hclsyntax.Expression, args []value) value {
	// The arguments are put together only when a part has to go, or when they may have too many.
	var pending []value
	held, size := map[string]bool{}, 0
	for i, arg := range args {
		replaced := slices.DeleteFunc(spelledKeys(exprs[i]), func(key string) bool { return !held[key] })
		if len(replaced) > 0 || size > maxParts {
			result := either(pending...)
			result.fields = maps.Clone(result.fields)
			for _, key := range replaced {
				delete(result.fields, key)
			}
			result = result.sealed()
			pending, size = []value{result}, result.size
		}
		pending, size = append(pending, arg), size+arg.size
		for key := range arg.fields {
			held[key] = true
		}
	}
	return either(pending...)
}

func spelledKeys(expr hclsyntax.Expression) (keys []string) {
	if object, ok := expr.(*hclsyntax.ObjectConsExpr); ok {
		for _, property := range object.Items {
			if key, ok := literal(property.KeyExpr); ok {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// tried allows for a source that makes an argument fail. A reference fails only for its shape.
func tried(exprs []hclsyntax.Expression, args []value) value {
	result := either(args...)
	for i, expr := range exprs[:len(exprs)-1] {
		switch expr.(type) {
		case *hclsyntax.ScopeTraversalExpr, *hclsyntax.RelativeTraversalExpr, *hclsyntax.IndexExpr:
		default:
			result = result.decidedBy(args[i])
		}
	}
	return result
}

func flattened(v value) value {
	if !v.list {
		return listOf(v).decidedBy(v.shape())
	}
	inner := flattened(v.element())
	if v.object {
		return either(inner, listOf(v))
	}
	return inner
}
