package rotation

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/record"
)

// Key names a sink in the record. As a holder it stands for all the sink's instances,
// and with an instance's address after it, for that one.
func Key(sink module.Sink) string { return sink.Address + " " + sink.Attribute }

// detail separates a sink's Key from the name of one part of its surroundings.
const detail = " #"

// Router digests how the values of sinks are put together. It reads a sink once, however many sources feed it.
type Router struct {
	code    *module.Evaluation
	key     secret.Key
	digests map[link]string
}

// link is one text of a sink, by its name in Source.Routes, and the digest that it is added to.
type link struct {
	sink         module.Sink
	name, before string
}

// NewRouter makes a Router for one Run.
func NewRouter(code *module.Evaluation, key secret.Key) *Router {
	return &Router{code: code, key: key, digests: map[link]string{}}
}

// Routes digests those of a source's sinks, for Source.Routes.
func (r *Router) Routes(of []module.Sink) (routes map[string]string, unwatched []string) {
	routes = map[string]string{}
	for _, sink := range of {
		// Blocks that are written out twice share a key.
		add := func(name string, text func() string) {
			at := link{sink, name, routes[name]}
			if r.digests[at] == "" {
				r.digests[at] = r.key.Fingerprint("route", secret.New(at.before), secret.New(text()))
			}
			routes[name] = r.digests[at]
		}
		add(Key(sink), func() string { return r.code.Route(sink) })
		around := r.code.Surroundings(sink)
		for name, text := range around.Parts {
			if name != "" {
				// It has the key of an instance, which could be long.
				name = r.key.Fingerprint("route", secret.New(name))[:12]
			}
			add(Key(sink)+detail+name, func() string { return text })
		}
		unwatched = append(unwatched, around.Unwatched...)
	}
	slices.Sort(unwatched)
	return routes, slices.Compact(unwatched)
}

// Reroute forgets the holders that may be due another value although the source has not changed:
// the sinks whose route has, and those that only other sources feed now.
// A sink that has just gone from the module stays, since it may have moved.
func Reroute(entry record.Source, source Source, all []Source) record.Source {
	if !source.volatile() && source.Fingerprint == "" {
		return entry
	}
	entry = upgrade(entry, source)
	for name, was := range entry.Routes {
		key, _, isDetail := strings.Cut(name, detail)
		now, fed := source.Routes[name]
		elsewhere := !isDetail && slices.ContainsFunc(all, func(other Source) bool { return other.Routes[key] != "" })
		if now != was && (fed || elsewhere) && !source.volatile() {
			entry.Holders = slices.DeleteFunc(slices.Clone(entry.Holders), func(holder string) bool { return holder == key || strings.HasPrefix(holder, key+" ") })
			entry.Pending = entry.Pending || fed
		}
	}
	entry.Routes = source.Routes
	return entry
}

// upgrade continues an entry of release 0.1, which knew no stores, siblings or surroundings.
func upgrade(entry record.Source, source Source) record.Source {
	detailed := slices.ContainsFunc(slices.Collect(maps.Keys(entry.Routes)), func(name string) bool { return strings.Contains(name, detail) })
	switch {
	case detailed || entry.Delivered == 0:
	case entry.Count > 0 && source.HasNeighbour:
		// Its bumps removed the neighbour's value. Adding them to the sibling alone would now remove its own.
		return Repeat(entry)
	case entry.Count == 0 && !entry.Pending:
		// There has only been one value for a store to pass on.
		for _, sink := range source.Live {
			if sink.Store != "" {
				entry.Holders = append(slices.Clone(entry.Holders), Key(sink))
			}
		}
	}
	return entry
}

// Among the holders are notes on the instances of selective sinks, which so last as long as the version does.
const (
	passedNote  = "passed: "
	refusedNote = "refused: "
)

// PassedOver lists the instances that the module's own version logic has left with an earlier value.
func PassedOver(entry record.Source) (addresses []string) {
	for _, holder := range entry.Holders {
		if address, noted := strings.CutPrefix(holder, passedNote); noted {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// holders lists a sink if all its instances hold the value, and otherwise those of them that do.
func holders(before []string, instances []Instance) (after []string, lacking []Instance) {
	held := map[string]bool{}
	for _, holder := range before {
		held[holder] = true
	}
	singles, partial := map[string][]string{}, map[string]bool{}
	for _, instance := range behindStores(instances, held) {
		sink := Key(instance.Sink)
		switch {
		case instance.Dormant:
			partial[sink] = true
		case instance.holds(held):
			singles[sink] = append(singles[sink], sink+" "+instance.Address)
		default:
			partial[sink] = true
			lacking = append(lacking, instance)
		}
	}
	if slices.ContainsFunc(instances, func(i Instance) bool { return i.Sink.Selective }) {
		after, lacking = passOver(lacking, held, len(singles) > 0)
	}
	for sink, keys := range singles {
		if !partial[sink] {
			keys = []string{sink}
		}
		after = append(after, keys...)
	}
	slices.Sort(after)
	return slices.Compact(after), lacking
}

// behindStores disbelieves the writes of what was read back from a store that lacks the value, or may have at the time.
func behindStores(instances []Instance, held map[string]bool) []Instance {
	stale, written := map[string]module.Sink{}, map[string]bool{}
	for _, i := range instances {
		written[i.Sink.Address] = written[i.Sink.Address] || i.Effect == Created || i.Effect == Bumped
		if !i.Dormant && !i.Sink.Selective && !i.holds(held) {
			stale[i.Sink.Address] = i.Sink
		}
	}
	instances = slices.Clone(instances)
	for at, i := range instances {
		store, lacks := stale[i.Sink.Store]
		if (lacks || i.Sink.Unordered && written[i.Sink.Store]) && (i.Effect == Created || i.Effect == Bumped) {
			if instances[at].Effect = Dropped; store.Problem != "" {
				instances[at].Sink.Problem = cmp.Or(i.Sink.Problem, module.StaleStore(store.Address))
			}
		}
	}
	return instances
}

// passOver excuses the instances that the module chose not to give this version, if it has reached any sink. The rest
// get a problem, so that no new version is tried: that would write to the instances that are meant to keep their value.
func passOver(lacking []Instance, held map[string]bool, reached bool) (notes []string, rest []Instance) {
	for _, i := range lacking {
		problem := "the module picks sinks by version, so Silken tries no other: check what its companion is set from, and supply a new value"
		switch {
		case i.Effect == Refused, held[refusedNote+i.Address]:
			notes = append(notes, refusedNote+i.Address)
			problem = "its write failed, and the module picks sinks by version, so Silken tries no other: supply a new value"
		case reached && i.Sink.Problem == "" && (i.Effect == Skipped || i.Effect == Untouched && held[passedNote+i.Address]):
			notes = append(notes, passedNote+i.Address)
			continue
		}
		i.Sink.Problem = cmp.Or(i.Sink.Problem, problem)
		rest = append(rest, i)
	}
	return notes, rest
}

func (i Instance) holds(held map[string]bool) bool {
	switch {
	case i.Effect == Created, (i.Effect == Bumped || i.Effect == Current) && i.Sink.Problem == "":
		return true
	case i.Effect == NotCreated, i.Effect == Dropped, i.Was == "":
		return false
	}
	static, err := module.StaticAddress(i.Was)
	sink := Key(module.Sink{Address: static, Attribute: i.Sink.Attribute})
	return err == nil && (held[sink] || held[sink+" "+i.Was])
}
