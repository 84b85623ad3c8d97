// Package rotation decides which number a value is delivered under, and whether it has arrived.
// It is pure: the runner gathers the facts and stores the results.
package rotation

import (
	"slices"
	"time"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/record"
)

// Source is an ephemeral source as one run sees it.
type Source struct {
	module.Source
	// Fingerprint identifies a variable's value, or the rotation asked of an ephemeral resource.
	// It is empty for a variable that is no longer set, and a resource that nobody has asked to rotate.
	Fingerprint string
	// Routes has a keyed digest of each sink's route, by Key.
	Routes map[string]string
	// Unwatched names what the sinks' values are built from and no route covers.
	Unwatched []string
	// Doubts are those of module.Config.Doubts.
	Doubts []string
	// HasNeighbour is what the function of that name says.
	HasNeighbour bool
	// Live are the sinks that have an instance in state.
	Live []module.Sink
	// OwnVersion is true if the module takes the version through a variable, so that nothing is rewritten.
	OwnVersion bool
	// Triggered are the resources whose replace_triggered_by depends on that variable.
	Triggered []string
}

// Exists reports whether state has an instance of any of the sinks.
func (s Source) Exists() bool { return len(s.Live) > 0 }

// Untraced reports whether the value has no sink, and reaches its target through what its versionVariable drives.
func (s Source) Untraced() bool { return s.OwnVersion && len(s.Sinks) == 0 }

// volatile reports whether the value may differ each time that the engine runs.
func (s Source) volatile() bool { return !sinks.IsVariable(s.Name) }

// Trusted reports whether a record's entry can be continued. reached is the highest version that the
// Workspace has reported, which a lost or rolled-back record is behind.
func Trusted(entry record.Source, found bool, reached int64) bool {
	return found && entry.Version() >= reached
}

// Continue returns the entry under which a run delivers a source that the record knows.
func Continue(entry record.Source, source Source) record.Source {
	switch {
	case source.Fingerprint != "" && source.Fingerprint != entry.Fingerprint:
		entry.Fingerprint, entry.Unasked = source.Fingerprint, entry.Fingerprint == record.OtherKey
		return Raise(entry)
	case source.volatile() && entry.Pending && source.Exists() && !stuck(entry, source):
		// Some sinks may hold a value that no later run can produce again.
		return Raise(entry)
	case !source.volatile() && source.Fingerprint == "":
		// Whatever is written from now on gets the variable's default.
		return Retire(entry)
	}
	return entry
}

// stuck reports whether only sinks that no bump can reach keep a source pending.
func stuck(entry record.Source, source Source) bool {
	return entry.Problem != "" && !slices.ContainsFunc(source.Live, func(sink module.Sink) bool {
		return sink.Problem == "" && !slices.Contains(entry.Holders, Key(sink))
	})
}

// Spread raises each ephemeral resource that shares a resource with a source about to be written.
// That write hands out a new value of the ephemeral resource, which its other sinks must get too.
func Spread(entries map[string]record.Source, sources []Source) {
	written := func(address string) bool {
		return slices.ContainsFunc(sources, func(other Source) bool {
			entry := entries[other.Name]
			return entry.Pending && slices.ContainsFunc(other.Live, func(sink module.Sink) bool {
				return sink.Address == address && sink.Problem == "" && !slices.Contains(entry.Holders, Key(sink))
			})
		})
	}
	for _, s := range sources {
		left := slices.DeleteFunc(slices.Clone(s.Sinks), func(sink module.Sink) bool { return written(sink.Address) })
		if s.volatile() && !entries[s.Name].Pending && len(left) > 0 && len(left) < len(s.Sinks) {
			entries[s.Name] = Raise(entries[s.Name])
			Spread(entries, sources)
			return
		}
	}
}

// Adopt returns the entry for a source whose history is unknown. level is the count at which the companions
// equal the highest in state, and is negative if they are past it already.
func Adopt(source Source, level, reached int64) record.Source {
	entry := record.Source{Fingerprint: source.Fingerprint, Pending: true}
	if source.Fingerprint == "" {
		// A bump would give the sinks a new value that nobody asked for.
		entry.Count, entry.Pending = max(0, level, reached-1), source.volatile() && !source.Exists()
		return entry
	}
	// What the sinks hold is unknown, so write once, under a number that none of them has seen.
	entry.Count, entry.Unasked = reached, source.Exists() || source.Untraced()
	if source.Exists() {
		entry.Count = max(0, level+1, reached)
	}
	return entry
}

// Raise moves to the next number, which makes the engine write every sink.
func Raise(entry record.Source) record.Source {
	entry.Count++
	entry.Pending, entry.Holders = true, nil
	return entry
}

// Repeat raises an entry whose value some sink is not known to hold. Unless that value is a new one, nobody asked for the write.
func Repeat(entry record.Source) record.Source {
	entry.Unasked = entry.Unasked || entry.Delivered == 0 || entry.Delivered == entry.Version()
	return Raise(entry)
}

// Renew returns the entry for an ephemeral resource of which a plan writes some sink. That sink gets a new value,
// so all must, under a number that no apply has used.
func Renew(entry record.Source) record.Source {
	if entry.Pending && len(entry.Holders) == 0 {
		return entry
	}
	// With no history, it may be only the adopted count that writes the sink.
	entry.Unasked = entry.Unasked || entry.Delivered == 0
	return Raise(entry)
}

// Inherit returns the entry for an untraced source whose value was accepted while nothing counted its versions.
func Inherit(entry record.Source, accepted string, now time.Time) record.Source {
	return record.Source{Count: entry.Count, Fingerprint: accepted, Delivered: entry.Version(), DeliveredAt: now}
}

// Retire forgets the holders of a source that is not set, or feeds nothing. The count stays, in case that changes.
func Retire(entry record.Source) record.Source {
	entry.Pending, entry.Unasked, entry.Holders, entry.Routes = false, false, nil, nil
	return entry
}

// Settle updates an entry with what an apply did, and returns the instances that lack the value.
// instances must be all the live and planned instances of the source's sinks.
func Settle(entry record.Source, source Source, instances []Instance, now time.Time) (record.Source, []Instance) {
	var lacking []Instance
	// An ephemeral resource that is not pending has had no sink written: Renew sees to that.
	dropped := slices.ContainsFunc(instances, func(i Instance) bool { return i.Effect == Dropped && !i.Dormant })
	if entry.Pending || dropped && source.volatile() || (!source.volatile() && source.Fingerprint != "") {
		entry.Holders, lacking = holders(entry.Holders, instances)
		entry.Pending = len(lacking) > 0
	}
	if !entry.Pending && entry.Delivered != entry.Version() {
		entry.Delivered, entry.DeliveredAt = entry.Version(), now
	}
	return entry, lacking
}
