package module

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Forecast is what is certain of a sink before any plan.
type Forecast struct {
	// Dormant is true if the sink has no instance, or its value is null.
	Dormant bool
	// NullCompanion is true if its companion is written, and is null.
	NullCompanion bool
	// Delayed is true if what it Requires is not set, or is false.
	Delayed bool
}

// Forecast evaluates a traced sink as far as variables and locals allow.
func (e *Evaluation) Forecast(sink Sink) Forecast {
	return remember(e.forecasts, sink, func() Forecast { return e.constants.forecast(sink, e.config.wirings.of(sink)) })
}

func (k constants) forecast(sink Sink, wirings []*wiring) Forecast {
	forecast := Forecast{Dormant: true}
	for _, w := range wirings {
		if k.disabled(w.call, w.resource) || k.unrepeated(w.call, w.attribute.group) || k.null(w.call, w.attribute.expr) {
			continue
		}
		forecast.Dormant = false
		if it := w.resource.arguments.argument(sink.Requires); sink.Requires != "" && (it == nil || k.none(w.call, it) || k.null(w.call, it.expr)) {
			forecast.Delayed = true
		}
		if slices.ContainsFunc(w.companions, func(f *field) bool { return k.null(w.call, f.expr) }) {
			forecast.NullCompanion = true
		}
	}
	return forecast
}

// constants evaluates expressions. Whatever needs the engine, or fails, is unknown.
type constants struct {
	given    map[string]cty.Value
	memo     map[string]cty.Value
	patterns map[formula]string
}

func (k constants) null(c *call, expr hclsyntax.Expression) bool {
	return expr != nil && k.eval(c, expr).IsNull()
}

// disabled reports whether o, which is in c, or a call around it has no instance.
func (k constants) disabled(c *call, o *object) bool {
	if k.none(c, o.meta.argument("count")) || k.none(c, o.meta.argument("for_each")) || k.none(c, o.meta.argument("enabled")) {
		return true
	}
	return c.parent != nil && k.disabled(c.parent, c.block)
}

// unrepeated reports whether g is in a dynamic block that makes no block.
func (k constants) unrepeated(c *call, g *group) bool {
	f := g.holder
	return f != nil && (k.unrepeated(c, f.group) || f.dynamic && k.none(c, f.body.argument("for_each")))
}

func (k constants) none(c *call, it *item) bool {
	if it == nil {
		return false
	}
	v := k.eval(c, it.expr)
	text, _ := textOf(v)
	return text == "0" || text == "false" || empty(v)
}

func empty(v cty.Value) bool {
	return v.IsKnown() && !v.IsNull() && v.CanIterateElements() && v.LengthInt() == 0
}

func (k constants) eval(c *call, expr hclsyntax.Expression) cty.Value {
	context := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: functionsIn(expr)}
	named := map[string]map[string]cty.Value{"var": {}, "local": {}}
	for _, reference := range expr.Variables() {
		root := reference.RootName()
		context.Variables[root] = cty.DynamicVal
		if named[root] != nil && len(reference) > 1 {
			named[root][stepKey(reference[1])] = k.named(c, root, stepKey(reference[1]))
		}
	}
	for root, values := range named {
		context.Variables[root] = cty.ObjectVal(values)
	}
	v, diags := expr.Value(context)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return v
}

func (k constants) named(c *call, root, name string) cty.Value {
	key := c.prefix + root + "." + name
	if _, seen := k.memo[key]; !seen {
		k.memo[key] = cty.DynamicVal // This ends a cycle.
		if root == "var" {
			k.memo[key] = k.variable(c, name)
		} else if it := c.dir.locals[name]; it != nil {
			k.memo[key] = k.eval(c, it.expr)
		}
	}
	return k.memo[key]
}

func (k constants) variable(c *call, name string) cty.Value {
	declared, found := c.dir.variables[name]
	v, set := k.given[name]
	if c.parent != nil {
		argument := c.block.argument(name)
		if set = argument != nil; set {
			v = k.eval(c.parent, argument.expr)
		}
	}
	fallback := c.dir.fallback(name)
	switch {
	case !found, c.parent == nil && declared.Ephemeral, !set && fallback == nil:
		return cty.DynamicVal
	case fallback != nil && (!set || v.IsNull() && c.dir.settings[name].text("nullable") == "false"):
		v = k.eval(c, fallback.expr)
	}
	converted, err := convert.Convert(v, declared.Type)
	// The defaults of optional attributes are not applied here.
	hasOptional := !declared.Type.Equals(declared.Type.WithoutOptionalAttributesDeep())
	if err != nil || hasOptional && !converted.IsNull() && !empty(converted) {
		return cty.DynamicVal
	}
	return converted
}

var unknownFunction = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

// collectionFunctions are those that a for_each is usually made with, and that the engine takes from cty as they are.
var collectionFunctions = map[string]function.Function{
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc, "flatten": stdlib.FlattenFunc,
	"format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "jsondecode": stdlib.JSONDecodeFunc, "keys": stdlib.KeysFunc,
	"lower": stdlib.LowerFunc, "merge": stdlib.MergeFunc, "split": stdlib.SplitFunc, "upper": stdlib.UpperFunc,
	"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
	"tomap":  stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	"toset":  stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
}

// functionsIn defines every function that expr calls, since try would take a missing one for a failure.
func functionsIn(expr hclsyntax.Expression) map[string]function.Function {
	functions := map[string]function.Function{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics { // The visitor returns none.
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			known, found := collectionFunctions[call.Name]
			if functions[call.Name] = known; !found {
				functions[call.Name] = unknownFunction
			}
		}
		return nil
	})
	functions["try"] = tryfunc.TryFunc
	return functions
}
