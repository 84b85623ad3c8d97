package module

import "github.com/hashicorp/hcl/v2"

// reference resolves a name. Resources and data sources carry no source: the engine keeps
// ephemeral values out of them, and a write-only attribute reads as null.
func (s *scope) reference(t hcl.Traversal) value {
	root := t.RootName()
	if bound := s.binding(root); bound != nil {
		return traverse(bound.value, t[1:])
	}
	if len(t) < 2 {
		return value{}
	}
	name, steps := stepKey(t[1]), t[2:]
	switch {
	case root == "var":
		return traverse(s.call.variable(name), steps)
	case root == "local":
		return traverse(s.call.named("local."+name, s.call.dir.locals[name]), steps)
	case root == "module":
		return s.call.module(name, steps)
	case root == "ephemeral" && len(steps) > 0:
		return s.call.ephemeral(name + "." + stepKey(steps[0]))
	}
	return value{}
}

// once memoises. A cycle sees a value with no source, which loses nothing: these references are as
// fine as the engine's graph, so the engine rejects the same cycle.
func (c *call) once(reference string, compute func() value) value {
	if _, seen := c.values[reference]; !seen {
		c.values[reference] = value{}
		c.values[reference] = compute()
	}
	return c.values[reference]
}

// named is the value of a local or an output.
func (c *call) named(reference string, it *item) value {
	if it == nil {
		return value{}
	}
	return c.once(reference, func() value { return (&scope{call: c}).eval(it.expr) })
}

// scopeOf is where the arguments of o are evaluated.
func (c *call) scopeOf(o *object) *scope {
	s := &scope{call: c}
	if o == nil {
		return s
	}
	if it := o.meta.argument("for_each"); it != nil {
		return s.iterating("each", s.eval(it.expr))
	}
	return s.with("count", value{})
}

func (c *call) variable(name string) value {
	declared, ok := c.dir.variables[name]
	if !ok {
		return value{}
	}
	if c.parent == nil {
		if declared.Ephemeral {
			return c.once("var."+name, func() value { return fedBy(origin("var." + name)) })
		}
		return value{}
	}
	return c.once("var."+name, func() value {
		it := c.block.argument(name)
		if it == nil {
			return value{}
		}
		return c.parent.scopeOf(c.block).eval(it.expr).as(declared.Type)
	})
}

// module reads only the output that steps name, since one output of a call may feed its inputs.
func (c *call) module(name string, steps hcl.Traversal) value {
	child, ok := c.children[name]
	if !ok {
		return value{}
	}
	meta := child.block.meta
	counted, keyed := meta.argument("count") != nil, meta.argument("for_each") != nil
	if !counted && !keyed {
		return child.selected(steps)
	}
	if len(steps) == 0 {
		return value{list: counted, object: keyed, rest: new(child.selected(nil))}.sealed()
	}
	return child.selected(steps[1:]).blurred()
}

func (c *call) output(name string) value { return c.named("output."+name, c.dir.outputs[name]) }

// selected is the part of one instance's outputs that steps name.
func (c *call) selected(steps hcl.Traversal) value {
	if len(steps) > 0 {
		return traverse(c.output(stepKey(steps[0])), steps[1:])
	}
	b := builder{whole: value{object: true}}
	for name := range c.dir.outputs {
		b.put(value{text: &name}, c.output(name))
	}
	return b.build()
}

// ephemeral is a source itself, and passes on whatever feeds its arguments.
func (c *call) ephemeral(name string) value {
	block, ok := c.dir.ephemerals[name]
	if !ok {
		return value{}
	}
	return c.once("ephemeral."+name, func() value {
		return fedBy(c.scopeOf(block).sources(block.arguments).and(origin(c.prefix + "ephemeral." + name)))
	})
}

// sources needs no iterators: for_each is among the arguments of a dynamic block.
func (s *scope) sources(b body) *origins {
	var all *origins
	for _, it := range b {
		if it.expr != nil {
			all = all.and(s.eval(it.expr).all)
		}
		all = all.and(s.sources(it.body))
	}
	return all
}
