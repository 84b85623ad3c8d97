package module

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// namingArguments are those by which stores, their parents and their readers say which secret they mean.
var namingArguments = []string{"name", "secret_id", "secret", "arn"}

// scopingArguments tell apart secrets of one name.
var scopingArguments = []string{"namespace", "mount", "region", "project"}

// ThroughStores adds to each source the sinks of the ephemeral blocks that read its value back from one of its sinks.
// The engine opens such a block after the write only if it depends on that sink; if it does not, its sinks have a Problem.
func (c *Config) ThroughStores(sources []Source) []Source {
	direct := map[string][]Sink{}
	for _, source := range sources {
		direct[source.Name] = slices.Clone(source.Sinks)
	}
	relays := c.newRelays(direct)
	for i := range sources {
		relays.extend(&sources[i])
	}
	return sources
}

// relays passes values on from stores to the sinks of their readers.
type relays struct {
	*Config
	// direct has the sinks that each source feeds without a store.
	direct map[string][]Sink
	index  *readerIndex
	// awaited has the blocks that the engine finishes before it opens a reader.
	awaited map[place]map[place]bool
}

func (c *Config) newRelays(direct map[string][]Sink) *relays {
	feeding := map[string]reader{}
	for name := range direct {
		if r, ephemeral := c.readers[name]; ephemeral && len(direct[name]) > 0 {
			feeding[name] = r
		}
	}
	return &relays{Config: c, direct: direct, index: newReaderIndex(feeding), awaited: map[place]map[place]bool{}}
}

// extend gives source the sinks of the readers of its stores.
func (c *relays) extend(source *Source) {
	listed := map[sinkKey]int{}
	for at, sink := range slices.Backward(source.Sinks) {
		listed[sink.key()] = at
	}
	for at := 0; at < len(source.Sinks); at++ { //nolint:intrange // The list grows, so that a chain of stores is followed.
		store := source.Sinks[at]
		for _, name := range c.index.readersOf(store, c.wirings.of(store)[0].place()) {
			if name != source.Name {
				c.relay(source, listed, store, name)
			}
		}
	}
	slices.SortStableFunc(source.Sinks, compareSinks)
}

// Generates reports whether a source is an ephemeral resource that ThroughStores did not find to read a store.
func (c *Config) Generates(source string) bool {
	r, ephemeral := c.readers[source]
	return ephemeral && len(c.stores[r.place]) == 0
}

// StaleStore is the problem of a sink that is fed from a store which has one.
func StaleStore(store string) string {
	return fmt.Sprintf("it is read back from %s, which a new value does not reach: mend that first", store)
}

// relay gives source the sinks of the reader called name. listed has the index of each sink of source.
func (c *relays) relay(source *Source, listed map[sinkKey]int, store Sink, name string) {
	r, written := c.readers[name], c.wirings.first(store)
	if !slices.ContainsFunc(c.stores[r.place], func(w *wiring) bool { return w.attribute.item == written.attribute.item && w.call == written.call }) {
		c.stores[r.place] = append(c.stores[r.place], written)
	}
	var problem string
	unordered := !remember(c.awaited, r.place, func() map[place]bool { return newRoute(nil).expand(r.place) })[written.place()]
	switch {
	case unordered:
		problem = fmt.Sprintf("%s may be opened before %s is written, and pass on the old value: add %s", name, store.Address, dependency(r.call, written.call, store.Address))
	case store.Problem != "":
		problem = StaleStore(store.Address)
	}
	for _, sink := range c.direct[name] {
		at, has := listed[sink.key()]
		switch {
		case sink.Address == store.Address: // It is read in order to be amended.
			continue
		case !has:
			c.wirings.relay(sink, source.Name, name)
			at, source.Sinks = len(source.Sinks), append(source.Sinks, sink)
			listed[sink.key()] = at
		}
		known := &source.Sinks[at]
		known.Store, known.Problem = cmp.Or(known.Store, store.Address), cmp.Or(known.Problem, problem)
		known.Unordered = known.Unordered || unordered
	}
}

// dependency says which depends_on would put a reader after a store, in the module that holds both.
func dependency(from, to *call, store string) string {
	where := "that block"
	for ; !strings.HasPrefix(to.prefix, from.prefix); from = from.parent {
		where = strings.TrimSuffix(from.prefix, ".")
	}
	steps := strings.Split(strings.TrimPrefix(store, from.prefix), ".")
	return fmt.Sprintf("depends_on = [%s.%s] to %s", steps[0], steps[1], where)
}

// apart reports whether two blocks set an argument to different constants.
func apart(a, b place, argument string) bool {
	var texts []string
	for _, at := range []place{a, b} {
		if it := at.block.identifying(argument); it != nil {
			if text, _ := spell(at, it.expr, 0); !strings.Contains(text, "${") {
				texts = append(texts, text)
			}
		}
	}
	return len(texts) == 2 && texts[0] != texts[1]
}

// identifying returns an argument of the block or of its metadata, or nil.
func (o *object) identifying(argument string) *item {
	return cmp.Or(o.arguments.argument(argument), o.arguments.block("metadata").argument(argument))
}

// name is one way to tell a secret: by text, in which what is not constant is spelled as a reference, or by a parent's address.
type name struct {
	text string
	// instance is the parent's key, if that is constant.
	instance string
}

func (n name) means(stored name) bool {
	if n.text == stored.text {
		return n.instance == stored.instance || n.instance == "" || stored.instance == ""
	}
	// An ARN ends in the name.
	return strings.HasSuffix(n.text, ":parameter/"+strings.TrimPrefix(stored.text, "/")) ||
		strings.HasSuffix(n.text, ":parameter"+stored.text) || strings.HasSuffix(n.text, ":secret:"+stored.text)
}

// namesOf lists the names that a block goes by, and those of the parents that they refer to.
func namesOf(at place, hops int) (names []name) {
	for _, argument := range namingArguments {
		it := at.block.identifying(argument)
		if it == nil {
			continue
		}
		text, parents := spell(at, it.expr, 0)
		names = append(names, name{text: text})
		for _, m := range parents {
			parent, address := m.target()
			found := []name{{text: "${" + address + "}"}}
			if index, keyed := m.Traversal[min(2, len(m.Traversal)-1)].(hcl.TraverseIndex); keyed {
				found[0].instance = stepKey(index)
			} else if hops < maxHops {
				found = append(found, namesOf(parent, hops+1)...)
			}
			names = append(names, found...)
		}
	}
	return names
}

// spell writes an expression as text that is the same wherever in the configuration it is passed to. Unless it is a
// template, in which a resource is just one ingredient, it also returns the blocks that the expression picks from.
func spell(at place, expr hclsyntax.Expression, depth int) (text string, parents []mention) {
	r := newRoute(nil)
	r.enter(at, expr)
	if len(r.formulas) > 0 {
		if constant, ok := literal(r.formulas[0].expr); ok {
			return constant, nil
		}
	}
	if len(r.formulas) > 0 && isTemplate(r.formulas[0].expr) && depth < maxHops {
		for _, part := range r.formulas[0].expr.(*hclsyntax.TemplateExpr).Parts {
			piece, _ := spell(r.formulas[0].place, part, depth+1)
			text += piece
		}
		return text, nil
	}
	if i := slices.IndexFunc(r.mentions, func(m mention) bool { return m.step(0) == "each" && m.step(1) == "value" }); i >= 0 {
		r.enterMeta(r.mentions[i].place, "for_each")
	}
	pieces := slices.Clone(r.parts)
	for _, m := range r.mentions {
		switch parent, _ := m.target(); {
		case parent.block != nil:
			parents, pieces = append(parents, m), append(pieces, m.call.prefix+renderTraversal(m.Traversal))
		case m.step(0) == "each", m.step(0) == "var" && m.call.parent == nil:
			pieces = append(pieces, renderTraversal(m.Traversal))
		}
	}
	return "${" + strings.Join(pieces, " ") + "}", parents
}

func isTemplate(expr hclsyntax.Expression) bool {
	_, is := expr.(*hclsyntax.TemplateExpr)
	return is
}
