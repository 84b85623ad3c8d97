package module

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Doubts has, by source, a clause for each ephemeral block that feeds a sink and may read the source's value back from a store,
// although ThroughStores, which gave all, did not find that it does.
func (e *Evaluation) Doubts(all []Source) map[string][]string {
	untraced := map[string][]suspect{} // by type
	for i, source := range all {
		if r, ephemeral := e.config.readers[source.Name]; ephemeral && len(e.config.stores[r.place]) == 0 && len(source.Sinks) > 0 {
			untraced[r.resourceType] = append(untraced[r.resourceType], suspect{i, source.Sinks, e.constants.describe(r.place)})
		}
	}
	doubts, suspects := map[string][]string{}, map[Sink][]int{}
	for _, source := range all {
		stores := map[int][]string{}
		for _, store := range source.Sinks {
			for _, i := range remember(suspects, store, func() []int { return e.mayRead(store, untraced) }) {
				if all[i].Name != source.Name {
					stores[i] = append(stores[i], store.Address)
				}
			}
		}
		for _, i := range slices.Sorted(maps.Keys(stores)) {
			doubts[source.Name] = append(doubts[source.Name], fmt.Sprintf(
				"cannot tell whether %s reads %s back from %s, and a new value does not reach what that block feeds: "+
					"if it does, take its name from the store's own attribute; if not, make the two names begin or end with different literal text",
				all[i].Name, source.Name, strings.Join(slices.Compact(stores[i]), " or ")))
		}
	}
	return doubts
}

// suspect is a reader that was not found to read a store.
type suspect struct {
	index int // among the sources
	sinks []Sink
	description
}

// mayRead picks the suspects that could pass on what is in a store.
func (e *Evaluation) mayRead(store Sink, untraced map[string][]suspect) (found []int) {
	for _, resourceType := range store.readerTypes() {
		if len(untraced[resourceType]) == 0 {
			continue
		}
		written := e.constants.describe(e.config.wirings.of(store)[0].place())
		for _, s := range untraced[resourceType] {
			if !e.constants.distinct(s.description, written) && slices.ContainsFunc(s.sinks, func(sink Sink) bool { return sink.Address != store.Address }) {
				found = append(found, s.index)
			}
		}
	}
	return found
}

// description is what is worked out once for a block that is compared with many.
type description struct {
	place
	identity
	// scopes has the pattern of each of scopingArguments.
	scopes []*string
}

func (k constants) describe(at place) description {
	d := description{place: at, identity: k.identify(at, 0)}
	for _, name := range scopingArguments {
		d.scopes = append(d.scopes, k.argument(at, name))
	}
	return d
}

// argument returns the pattern of an argument, or nil if that is not set.
func (k constants) argument(at place, name string) *string {
	if it := at.block.identifying(name); it != nil {
		return new(k.pattern(at, it))
	}
	return nil
}

// distinct reports whether a reader is sure to mean another secret than a store does.
func (k constants) distinct(ours, theirs description) bool {
	compatible := func(a, b *string) bool { return a == nil || b == nil || overlap(*a, *b) }
	switch {
	case !slices.EqualFunc(ours.scopes, theirs.scopes, compatible):
		return true
	case len(ours.patterns) == 0:
		// Its type names secrets by some other argument.
		return slices.ContainsFunc(ours.block.arguments, func(it *item) bool {
			return it.expr != nil && !compatible(k.argument(ours.place, it.name), k.argument(theirs.place, it.name))
		})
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
	return remember(k.patterns, formula{at, it.expr}, func() string {
		if text, known := textOf(k.eval(at.call, it.expr)); known {
			return text
		}
		text, _ := spell(at, it.expr, 0)
		return text
	})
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
