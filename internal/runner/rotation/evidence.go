package rotation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Effect is what an apply did to a sink's instance.
type Effect int

const (
	// Untouched means that nothing shows the value to have been sent.
	Untouched Effect = iota
	// Created means that the instance was created or replaced, which sends every write-only value.
	Created
	// Bumped means that it was updated and its companion changed.
	Bumped
	// NotCreated means that a planned create or replacement did not complete.
	NotCreated
	// Current means that a provider which detects changes by itself found none.
	Current
	// Dropped means that the instance lost a value, or was never sent one, whatever it held before.
	Dropped
	// Refused means that an update failed, and state has its new companion all the same.
	Refused
	// Skipped means that a clean apply had no new companion for a selective sink.
	Skipped
)

// Instance is one instance of one sink after an apply.
type Instance struct {
	Sink    module.Sink
	Address string
	// Was is its address in state before the apply, or "" if it had none.
	Was    string
	Effect Effect
	// AnyUnset is true if some value could be going out with no companion beside it,
	// and AllUnset if the instance has no companion at all that a bump could change.
	AnyUnset, AllUnset bool
	// Dormant is set by the caller once the engine has shown that the instance is given no value at all.
	Dormant bool
}

// Evidence is what the engine's own output says about one apply.
type Evidence struct {
	// Clean is set by the caller if the apply succeeded, and its plan covered every sink that was due a value.
	Clean bool

	before    map[string]json.RawMessage
	after     *state.State
	changes   map[string]*tofu.Change
	uncreated map[string][]string
}

// NewEvidence puts together the states around an apply and the changes that it planned and completed.
func NewEvidence(before, after *state.State, changes map[string]*tofu.Change) (*Evidence, error) {
	e := &Evidence{before: map[string]json.RawMessage{}, after: after, changes: changes, uncreated: map[string][]string{}}
	for _, instances := range before.Instances {
		for _, instance := range instances {
			e.before[instance.Address] = instance.Attributes
		}
	}
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		if change := changes[address]; creates(change) && !change.Done {
			static, err := module.StaticAddress(address)
			if err != nil {
				return nil, err
			}
			e.uncreated[static] = append(e.uncreated[static], address)
		}
	}
	return e, nil
}

func creates(change *tofu.Change) bool {
	return change.Action == tofu.Create || change.Action == tofu.Replace
}

// Instances lists every live or planned instance of the sinks of a source that has the given count.
func (e *Evidence) Instances(sinks []module.Sink, count int64) []Instance {
	var instances []Instance
	for _, sink := range sinks {
		unfinished := e.uncreated[sink.Address]
		for _, address := range unfinished {
			instances = append(instances, Instance{Sink: sink, Address: address, Effect: NotCreated})
		}
		for _, live := range e.after.Instances[sink.Address] {
			if !slices.Contains(unfinished, live.Address) {
				instances = append(instances, e.instance(sink, live, count))
			}
		}
	}
	return instances
}

func (e *Evidence) instance(sink module.Sink, live state.Instance, count int64) Instance {
	found := Instance{Sink: sink, Address: live.Address, Was: live.Address}
	change := cmp.Or(e.changes[live.Address], &tofu.Change{})
	found.Was = cmp.Or(change.MovedFrom, found.Was)
	earlier, existed := e.before[found.Was]
	if !existed {
		found.Was = ""
	}
	if change.Action == tofu.Update && !change.Done {
		// State does not show the companion that the engine was about to set, unless the provider saved it regardless.
		if differs(sink.Companion, earlier, live.Attributes) {
			found.Effect = Refused
		}
		return found
	}

	companions := state.Values(live.Attributes, sink.Companion)
	// Some providers store null as 0. An author's own 0 can be told from that once it has been bumped.
	set := slices.DeleteFunc(slices.Clone(companions), func(c string) bool { return blank(c) || (c == "0" && (count > 0 || sink.NeedsCompanion)) })
	if len(set) == 0 && sink.DetectsChanges {
		found.Effect = e.detected(change)
		return found
	}
	found.AllUnset = len(set) == 0
	found.AnyUnset = found.AllUnset || len(set) < len(companions)
	if !found.AllUnset {
		found.Sink.Problem = cmp.Or(sink.Problem, hindrance(sink, live.Attributes))
	}
	found.Effect = e.effect(found, change, earlier, live.Attributes)
	return found
}

func blank(value string) bool { return value == "" || value == "{}" }

// effect judges a change that did not fail, to an instance that is written when its companion changes.
func (e *Evidence) effect(i Instance, change *tofu.Change, before, after json.RawMessage) Effect {
	switch {
	case i.AllUnset && i.Sink.NeedsCompanion:
		return Dropped
	case change.Done && creates(change):
		return Created
	case change.Done && change.Action == tofu.Update && drops(i.Sink, before, after):
		return Dropped
	case change.Done && !i.AllUnset && differs(i.Sink.Companion, before, after):
		// An update alone proves nothing: it may have been for another attribute.
		return Bumped
	case e.Clean && i.Sink.Selective:
		return Skipped
	}
	return Untouched
}

// detected is effect for a provider that compares the value with a digest of its own in each plan.
func (e *Evidence) detected(change *tofu.Change) Effect {
	switch {
	case change.Done && creates(change):
		return Created
	case change.Done && change.Action == tofu.Update:
		return Bumped
	case e.Clean:
		return Current
	}
	return Untouched
}

func differs(path string, before, after json.RawMessage) bool {
	return !slices.Equal(state.Values(before, path), state.Values(after, path))
}

// drops reports whether an update left out the sink's value, or one that is sent together with it.
func drops(sink module.Sink, before, after json.RawMessage) bool {
	if was := state.Values(before, sink.Companion); sink.MustIncrease && !slices.ContainsFunc(was, blank) {
		return lead(state.Values(after, sink.Companion), was) <= 0
	}
	sent := differs(sink.Companion, before, after)
	return slices.ContainsFunc(strings.Fields(sink.Siblings), func(sibling string) bool {
		if differs(sibling, before, after) {
			return !sent
		}
		return sent && inUse(sibling, after)
	})
}

func inUse(path string, attributes json.RawMessage) bool {
	return slices.ContainsFunc(state.Values(attributes, path), func(v string) bool { return !blank(v) && v != "0" })
}

// hindrance is the problem, if any, that an instance's other attributes make for a write.
func hindrance(sink module.Sink, attributes json.RawMessage) string {
	switch {
	case sink.Requires != "" && !slices.Contains(state.Values(attributes, sink.Requires), "true"):
		return sink.Delayed()
	case inUse(sink.Removes, attributes):
		return sink.Destructive()
	}
	return ""
}

// HasNeighbour reports whether one of a source's sinks is sent together with a value that is not that source's.
func HasNeighbour(sinks []module.Sink, current *state.State) bool {
	for _, sink := range sinks {
		for sibling := range strings.FieldsSeq(sink.Siblings) {
			own := slices.ContainsFunc(sinks, func(other module.Sink) bool { return other.Address == sink.Address && other.Companion == sibling })
			if !own && slices.ContainsFunc(current.Instances[sink.Address], func(i state.Instance) bool { return inUse(sibling, i.Attributes) }) {
				return true
			}
		}
	}
	return false
}

// Level reads a plan that was made with a source's count at zero. It returns the count
// at which the sinks' companions would equal the highest that state has, or -1 if all are past it.
func Level(plan *planfile.Plan, sinks []module.Sink) (int64, error) {
	level := int64(-1)
	for _, resource := range plan.Resources {
		static, err := module.StaticAddress(resource.Address)
		if err != nil {
			return 0, err
		}
		for _, sink := range sinks {
			if sink.Address == static {
				level = max(level, lead(state.Values(resource.Change.Before, sink.Companion), state.Values(resource.Change.After, sink.Companion)))
			}
		}
	}
	return level, nil
}

func lead(before, after []string) int64 {
	highest := int64(-1)
	for i := range min(len(before), len(after)) {
		if bumps, ok := module.Lead(before[i], after[i]); ok && before[i] != "" {
			highest = max(highest, bumps)
		}
		var was, now map[string]json.RawMessage
		if json.Unmarshal([]byte(before[i]), &was) == nil && json.Unmarshal([]byte(after[i]), &now) == nil {
			for key := range was {
				from, _ := state.Text(was[key])
				to, _ := state.Text(now[key])
				highest = max(highest, lead([]string{from}, []string{to}))
			}
		}
	}
	return highest
}
