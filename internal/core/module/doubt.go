package module

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Doubts has a clause for each ephemeral block that feeds a sink and may read a source's value back from a store,
// although ThroughStores, which gave all, did not find that it does. given has the ordinary root variables that are set.
func (c *Config) Doubts(source Source, all []Source, given map[string]cty.Value) (doubts []string) {
	readers, k := c.readers(), constants{given: given, memo: map[string]cty.Value{}}
	for _, other := range all {
		r, ephemeral := readers[other.Name]
		if !ephemeral || other.Name == source.Name || len(c.stores[r.place]) > 0 {
			continue
		}
		var stores []string
		for _, store := range source.Sinks {
			w := c.wiringsOf(store)[0]
			passesOn := slices.ContainsFunc(other.Sinks, func(sink Sink) bool { return sink.Address != store.Address })
			if passesOn && r.canRead(store) && !k.distinct(r.place, place{w.call, w.resource}) {
				stores = append(stores, store.Address)
			}
		}
		if len(stores) > 0 {
			doubts = append(doubts, fmt.Sprintf("cannot tell whether %s reads %s back from %s, and a new value does not reach what that block feeds: "+
				"if it does, take its name from the store's own attribute; if not, make the two names begin or end with different literal text",
				other.Name, source.Name, strings.Join(slices.Compact(stores), " or ")))
		}
	}
	return doubts
}

// distinct reports whether a reader is sure to mean another secret than a store does.
func (k constants) distinct(read, written place) bool {
	differs := func(argument string) bool {
		a, b := read.block.identifying(argument), written.block.identifying(argument)
		return a != nil && b != nil && !overlap(k.pattern(read, a), k.pattern(written, b))
	}
	ours, theirs := k.identify(read, 0), k.identify(written, 0)
	switch {
	case slices.ContainsFunc(scopingArguments, differs):
		return true
	case len(ours.patterns) == 0:
		// Its type names secrets by some other argument.
		return slices.ContainsFunc(read.block.arguments, func(it *item) bool { return it.expr != nil && differs(it.name) })
	case ours.parentType != "" && ours.parentType == theirs.parentType:
		// Had they an instance in common, the reader would have been traced.
		return true
	}
	return len(theirs.patterns) > 0 && !slices.ContainsFunc(ours.patterns, func(a string) bool {
		return slices.ContainsFunc(theirs.patterns, func(b string) bool { return overlap(a, b) })
	})
}

// identity is what tells the secret that a block means.
type identity struct {
	// patterns are its names, with ${…} for what only the engine knows.
	patterns []string
	// parentType is the type of the resource that it takes a name from, or "".
	parentType string
}

func (k constants) identify(at place, hops int) (found identity) {
	for _, argument := range namingArguments {
		it := at.block.identifying(argument)
		if it == nil {
			continue
		}
		var above identity
		if _, parents := spell(at, it.expr, 0); len(parents) == 1 && isReference(at, it) && hops < maxHops {
			parent, _ := parents[0].target()
			above = k.identify(parent, hops+1)
			if kind := parents[0].step(0); kind != "data" && kind != "ephemeral" {
				found.parentType = kind
			}
		}
		if found.patterns = append(found.patterns, above.patterns...); len(above.patterns) == 0 {
			found.patterns = append(found.patterns, k.pattern(at, it))
		}
	}
	return found
}

// isReference reports whether an argument is passed on as it is, with nothing computed from it.
func isReference(at place, it *item) bool {
	r := newRoute(nil)
	r.enter(at, it.expr)
	return len(r.formulas) == 0
}

// pattern is an argument's value or, if only the engine knows that, its spelling.
func (k constants) pattern(at place, it *item) string {
	if text, known := textOf(k.eval(at.call, it.expr)); known {
		return text
	}
	text, _ := spell(at, it.expr, 0)
	return text
}

// overlap reports whether two patterns can name one secret.
func overlap(a, b string) bool {
	openA, openB := strings.Contains(a, "${"), strings.Contains(b, "${")
	if isPath(a) != isPath(b) {
		// The longer form has the name somewhere in it.
		return openA || openB || strings.Contains(a, strings.TrimPrefix(b, "/")) || strings.Contains(b, strings.TrimPrefix(a, "/"))
	}
	if !openA && !openB {
		return a == b
	}
	startA, _, _ := strings.Cut(a, "${")
	startB, _, _ := strings.Cut(b, "${")
	endA, endB := a[strings.LastIndex(a, "}")+1:], b[strings.LastIndex(b, "}")+1:]
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) && (strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

// isPath reports whether a name is in the long form of AWS or Google Cloud.
func isPath(name string) bool {
	return strings.HasPrefix(name, "arn:") || strings.HasPrefix(name, "projects/")
}
