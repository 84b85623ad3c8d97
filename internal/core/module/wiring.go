package module

import (
	"maps"
	"slices"
)

// wiring is where a sink and its companion are written. All the sources that feed the sink share it.
type wiring struct {
	call       *call
	attribute  *field
	companions []*field
	siblings   []*field
	resource   *object
}

func (w *wiring) place() place { return place{w.call, w.resource} }

// sinkKey tells a sink from the others, whatever feeds it.
type sinkKey struct {
	address, attribute, companion string
	position                      Position
}

func (s Sink) key() sinkKey { return sinkKey{s.Address, s.Attribute, s.Companion, s.Position} }

// junction is the wirings of one sink: more than one if a line spells it out several times.
type junction struct {
	// all has each of them once.
	all []*wiring
	// direct and relayed have them by source. A relayed source comes through a store.
	direct, relayed map[string][]*wiring
}

// junctions has every sink that was traced.
type junctions map[sinkKey]*junction

func (js junctions) add(sink Sink, w *wiring, sources []string) {
	j := remember(js, sink.key(), func() *junction { return &junction{direct: map[string][]*wiring{}} })
	j.all = append(j.all, w)
	for _, source := range sources {
		j.direct[source] = append(j.direct[source], w)
	}
}

// relay has source feed a sink wherever a reader of its store does.
func (js junctions) relay(sink Sink, source, reader string) {
	j := js[sink.key()]
	if j.relayed == nil {
		j.relayed = map[string][]*wiring{}
	}
	j.relayed[source] = j.direct[reader]
}

// of returns the wirings of a sink, each once.
func (js junctions) of(sink Sink) []*wiring {
	if j := js[sink.key()]; j != nil {
		return j.all
	}
	return nil
}

// from returns the wirings by which a source feeds a sink.
func (js junctions) from(source string, sink Sink) []*wiring {
	if j := js[sink.key()]; j != nil {
		return slices.Concat(j.direct[source], j.relayed[source])
	}
	return nil
}

// perSource repeats the wirings of a sink for each source that feeds it directly, as the digests in records do.
func (js junctions) perSource(sink Sink) (found []*wiring) {
	if j := js[sink.key()]; j != nil {
		for _, source := range slices.Sorted(maps.Keys(j.direct)) {
			found = append(found, j.direct[source]...)
		}
	}
	return found
}

// first is the wiring of a traced sink that stands for it as a store. The order is that of the sources' names.
func (js junctions) first(sink Sink) *wiring {
	if all := js.of(sink); len(all) == 1 {
		return all[0]
	}
	return js.perSource(sink)[0]
}
