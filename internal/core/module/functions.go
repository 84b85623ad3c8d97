package module

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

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
	var result value
	for i, arg := range args {
		if object, ok := exprs[i].(*hclsyntax.ObjectConsExpr); ok {
			result.fields = maps.Clone(result.fields)
			for _, property := range object.Items {
				if key, ok := literal(property.KeyExpr); ok {
					delete(result.fields, key)
				}
			}
		}
		result = either(result.sealed(), arg)
	}
	return result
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
