package redact

import (
	"slices"
	"strings"
)

const (
	// shortest is the length of the shortest text that is masked, and of the heads that patterns are filed under.
	shortest   = 4
	filterBits = 20
)

// index finds patterns by their first bytes. Unlike an automaton, it takes no more memory than
// the patterns do, which matters for a Secret of a megabyte, and it grows without being rebuilt.
type index struct {
	// byHead holds the patterns, sorted, under their first bytes.
	byHead map[string][]string
	// stubs are the proper prefixes of the heads.
	stubs map[string]bool
	// filter has a bit for each head, and spares most places in a text the map lookup.
	filter [1 << filterBits / 64]uint64
}

func newIndex() *index {
	return &index{byHead: map[string][]string{}, stubs: map[string]bool{}}
}

func (x *index) add(pattern string) {
	if len(pattern) < shortest {
		return
	}
	head := pattern[:shortest]
	at, known := slices.BinarySearch(x.byHead[head], pattern)
	if known {
		return
	}
	x.byHead[head] = slices.Insert(x.byHead[head], at, pattern)
	for length := 1; length < shortest; length++ {
		x.stubs[head[:length]] = true
	}
	bit := hash(head)
	x.filter[bit/64] |= 1 << (bit % 64)
}

// skip returns the first place from at where a pattern might start, or the end of the text.
func (x *index) skip(text string, at int) int {
	for ; at+shortest <= len(text); at++ {
		if bit := hash(text[at:]); x.filter[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
	}
	return at
}

// match returns the length of the longest pattern that text starts with,
// and whether text is the start of a longer one.
func (x *index) match(text string) (length int, undecided bool) {
	if len(text) < shortest {
		return 0, x.stubs[text]
	}
	patterns := x.byHead[text[:shortest]]
	above, equal := slices.BinarySearch(patterns, text)
	if equal {
		above++
	}
	undecided = above < len(patterns) && strings.HasPrefix(patterns[above], text)
	// A pattern that text starts with sorts before it, and starts whatever sorts between the two.
	for above > 0 {
		nearest := patterns[above-1]
		if strings.HasPrefix(text, nearest) {
			return len(nearest), undecided
		}
		text = text[:commonLength(text, nearest)]
		if above, equal = slices.BinarySearch(patterns[:above-1], text); equal {
			above++
		}
	}
	return 0, undecided
}

func commonLength(a, b string) int {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func hash(text string) uint32 {
	_ = text[3]
	head := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return head * 2654435761 >> (32 - filterBits)
}
