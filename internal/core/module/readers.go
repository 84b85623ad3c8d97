package module

import (
	"slices"
	"strings"
)

// reader is an ephemeral block.
type reader struct {
	place
	resourceType string
}

// readerTypes are the types of ephemeral block that can read s back.
func (s Sink) readerTypes() []string {
	switch {
	case s.Doubtful:
		return nil
	case s.ReadBy == "" || s.ReadBy == s.Type:
		return []string{s.Type}
	}
	return []string{s.Type, s.ReadBy}
}

// readerIndex finds the readers of a store without trying each.
type readerIndex struct {
	readers map[string]reader
	byType  map[string][]string
	clues   map[string]clues // by type
	answers map[Sink][]string
}

// clues lead to the readers of one type.
type clues struct {
	// byBlock has those that refer to a block.
	byBlock map[place][]string
	// byName has each name that one goes by, under every text that it could mean.
	byName map[string][]alias
}

type alias struct {
	name
	reader string
}

func newReaderIndex(readers map[string]reader) *readerIndex {
	x := &readerIndex{readers: readers, byType: map[string][]string{}, clues: map[string]clues{}, answers: map[Sink][]string{}}
	for name, r := range readers {
		x.byType[r.resourceType] = append(x.byType[r.resourceType], name)
	}
	return x
}

// canRead reports whether any reader is of a type that can read a store.
func (x *readerIndex) canRead(store Sink) bool {
	return slices.ContainsFunc(store.readerTypes(), func(resourceType string) bool { return len(x.byType[resourceType]) > 0 })
}

// readersOf lists, in order, the readers of a type that can read a store which refer to it or name the same secret.
func (x *readerIndex) readersOf(store Sink, written place) []string {
	if !x.canRead(store) {
		return nil
	}
	return remember(x.answers, store, func() (found []string) {
		for _, resourceType := range store.readerTypes() {
			known := remember(x.clues, resourceType, func() clues { return x.gather(resourceType) })
			found = append(found, known.byBlock[written]...)
			for _, stored := range namesOf(written, 0) {
				for _, read := range known.byName[strings.TrimLeft(stored.text, "/")] {
					elsewhere := func(argument string) bool { return apart(x.readers[read.reader].place, written, argument) }
					if read.means(stored) && !slices.ContainsFunc(scopingArguments, elsewhere) {
						found = append(found, read.reader)
					}
				}
			}
		}
		return distinct(found)
	})
}

func (x *readerIndex) gather(resourceType string) clues {
	found := clues{byBlock: map[place][]string{}, byName: map[string][]alias{}}
	for _, source := range x.byType[resourceType] {
		at, direct := x.readers[source].place, newRoute(nil)
		direct.enterBody(at, slices.Concat(at.block.arguments, at.block.meta))
		for _, m := range direct.mentions {
			if block, _ := m.target(); block.block != nil {
				found.byBlock[block] = append(found.byBlock[block], source)
			}
		}
		for _, read := range namesOf(at, 0) {
			for _, text := range read.meanings() {
				found.byName[text] = append(found.byName[text], alias{read, source})
			}
		}
	}
	return found
}

// meanings has the text of every name that n means, and may have more. None begins with a slash.
func (n name) meanings() []string {
	texts := []string{strings.TrimLeft(n.text, "/")}
	for i := range len(n.text) {
		for _, marker := range []string{":parameter", ":secret:"} {
			if rest, found := strings.CutPrefix(n.text[i:], marker); found {
				texts = append(texts, strings.TrimLeft(rest, "/"))
			}
		}
	}
	return texts
}
