package rotation

import (
	"slices"
	"strings"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/record"
)

// Key names a sink in the record. As a holder it stands for all the sink's instances,
// and with an instance's address after it, for that one.
func Key(sink module.Sink) string { return sink.Address + " " + sink.Attribute }

// Reroute forgets the holders that may be due another value although the source has not changed:
// the sinks whose route has, and those that only other sources feed now.
// A sink that has just gone from the module stays, since it may have moved.
func Reroute(entry record.Source, source Source, all []Source) record.Source {
	if source.volatile() || source.Fingerprint == "" {
		return entry
	}
	for key, was := range entry.Routes {
		now, fed := source.Routes[key]
		elsewhere := slices.ContainsFunc(all, func(other Source) bool { return other.Routes[key] != "" })
		if now != was && (fed || elsewhere) {
			entry.Holders = slices.DeleteFunc(slices.Clone(entry.Holders), func(holder string) bool { return holder == key || strings.HasPrefix(holder, key+" ") })
			entry.Pending = entry.Pending || fed
		}
	}
	entry.Routes = source.Routes
	return entry
}

// holders lists a sink if all its instances hold the value, and otherwise those of them that do.
func holders(before []string, instances []Instance) (after []string, lacking []Instance) {
	held := map[string]bool{}
	for _, holder := range before {
		held[holder] = true
	}
	singles, partial := map[string][]string{}, map[string]bool{}
	for _, instance := range instances {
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
	for sink, keys := range singles {
		if !partial[sink] {
			keys = []string{sink}
		}
		after = append(after, keys...)
	}
	slices.Sort(after)
	return slices.Compact(after), lacking
}

func (i Instance) holds(held map[string]bool) bool {
	switch {
	case i.Effect == Created, i.Effect == Bumped && i.Sink.Problem == "":
		return true
	case i.Effect == NotCreated, i.Was == "":
		return false
	}
	static, err := module.StaticAddress(i.Was)
	sink := Key(module.Sink{Address: static, Attribute: i.Sink.Attribute})
	return err == nil && (held[sink] || held[sink+" "+i.Was])
}
