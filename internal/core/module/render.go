package module

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

var operators = map[*hclsyntax.Operation]string{
	hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
	hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
	hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=",
	hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
	hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpNegate: "-",
	hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
}

// render writes an expression in native syntax on one line. It serves where the author's bytes
// can't: a JSON value, a heredoc, or a second copy that must add no line to the file.
func render(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return renderValue(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return "(" + render(e.Expression) + ")"
	case *hclsyntax.TemplateWrapExpr:
		return "(" + render(e.Wrapped) + ")"
	case *hclsyntax.TemplateExpr:
		if e.IsStringLiteral() {
			return render(e.Parts[0])
		}
		// The empty part keeps a lone interpolation a string.
		return `"${` + strings.Join(append(each(e.Parts, render), `""`), "}${") + `}"`
	case *hclsyntax.TemplateJoinExpr:
		return `join("", ` + render(e.Tuple) + ")"
	case *hclsyntax.ScopeTraversalExpr:
		return renderTraversal(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return render(e.Source) + renderTraversal(e.Traversal)
	case *hclsyntax.IndexExpr:
		return render(e.Collection) + "[" + render(e.Key) + "]"
	case *hclsyntax.SplatExpr:
		return "[for silken_item in (" + render(e.Source) + ")[*] : " + render(e.Each) + "]"
	case *hclsyntax.AnonSymbolExpr:
		return "silken_item"
	case *hclsyntax.ConditionalExpr:
		return "(" + render(e.Condition) + " ? " + render(e.TrueResult) + " : " + render(e.FalseResult) + ")"
	case *hclsyntax.BinaryOpExpr:
		return "(" + render(e.LHS) + " " + operators[e.Op] + " " + render(e.RHS) + ")"
	case *hclsyntax.UnaryOpExpr:
		return "(" + operators[e.Op] + render(e.Val) + ")"
	case *hclsyntax.TupleConsExpr:
		return "[" + strings.Join(each(e.Exprs, render), ", ") + "]"
	case *hclsyntax.ObjectConsExpr:
		return renderObject(e)
	case *hclsyntax.ForExpr:
		return renderFor(e)
	case *hclsyntax.FunctionCallExpr:
		arguments := strings.Join(each(e.Args, render), ", ")
		if e.ExpandFinal {
			arguments += " ..."
		}
		return e.Name + "(" + arguments + ")"
	}
	return "?" // Syntax newer than this code. It does not parse, so the edit is refused.
}

func renderValue(v cty.Value) string { return string(hclwrite.TokensForValue(v).Bytes()) }

func quote(text string) string { return renderValue(cty.StringVal(text)) }

func renderTraversal(t hcl.Traversal) string {
	// The library's formatter is slow, and only a key needs it.
	var text strings.Builder
	for _, step := range t {
		switch s := step.(type) {
		case hcl.TraverseRoot:
			text.WriteString(s.Name)
		case hcl.TraverseAttr:
			text.WriteString("." + s.Name)
		default:
			return string(hclwrite.TokensForTraversal(t).Bytes())
		}
	}
	return text.String()
}

func renderObject(e *hclsyntax.ObjectConsExpr) string {
	properties := make([]string, len(e.Items))
	for i, property := range e.Items {
		key := property.KeyExpr
		if text, ok := literal(key); ok {
			key = &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text)}
		} else if wrapper, ok := key.(*hclsyntax.ObjectConsKeyExpr); ok {
			key = wrapper.Wrapped
		}
		properties[i] = "(" + render(key) + ") = " + render(property.ValueExpr)
	}
	return "{" + strings.Join(properties, ", ") + "}"
}

func renderFor(e *hclsyntax.ForExpr) string {
	text := "for " + strings.TrimPrefix(e.KeyVar+", "+e.ValVar, ", ") + " in " + render(e.CollExpr) + " : "
	if e.KeyExpr != nil {
		text += render(e.KeyExpr) + " => "
	}
	text += render(e.ValExpr)
	if e.Group {
		text += " ..."
	}
	if e.CondExpr != nil {
		text += " if " + render(e.CondExpr)
	}
	if e.KeyExpr != nil {
		return "{" + text + "}"
	}
	return "[" + text + "]"
}
