package module

import "slices"

// origins is a set of sources, and nil is the empty one. A union only points at its operands, so that a value
// costs the same to pass on however many sources it has. They are listed where they are needed, at a sink.
type origins struct {
	// names is sorted. In a union it is nil until list is called.
	names    []string
	operands []*origins
}

func origin(source string) *origins { return &origins{names: []string{source}} }

func (o *origins) and(other *origins) *origins {
	switch {
	case o == nil:
		return other
	case other == nil || other == o || slices.Contains(o.operands, other):
		return o
	}
	return &origins{operands: []*origins{o, other}}
}

// list returns the sources in order. The caller must not change the result.
func (o *origins) list() []string {
	if o == nil {
		return nil
	}
	if o.names == nil {
		var found []string
		seen := map[*origins]bool{}
		for queue := []*origins{o}; len(queue) > 0; queue = queue[1:] {
			next := queue[0]
			switch {
			case seen[next]:
			case next.names != nil:
				found = append(found, next.names...)
			default:
				queue = append(queue, next.operands...)
			}
			seen[next] = true
		}
		o.names = distinct(found)
	}
	return o.names
}

// distinct returns a sorted copy of texts with no repeats.
func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
