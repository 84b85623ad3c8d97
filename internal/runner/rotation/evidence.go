package rotation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/silken-operator/silken/internal/core/module"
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
		// State does not show the companion that the engine was about to set.
		return found
	}

	companions := state.Values(live.Attributes, sink.Companion)
	// Some providers store null as 0. An author's own 0 can be told from that once it has been bumped.
	set := slices.DeleteFunc(slices.Clone(companions), func(c string) bool { return c == "" || (c == "0" && count > 0) })
	found.AllUnset = len(set) == 0
	found.AnyUnset = found.AllUnset || len(set) < len(companions)
	switch {
	case !change.Done:
	case creates(change):
		found.Effect = Created
	case !found.AllUnset && !slices.Equal(companions, state.Values(earlier, sink.Companion)):
		// An update alone proves nothing: it may have been for another attribute.
		found.Effect = Bumped
	}
	return found
}

// Level reads a plan that was made with a source's count at zero. It returns the count
// at which the sinks' companions would equal the highest that state has, or -1 if all are past it.
func Level(plan *tofu.Plan, sinks []module.Sink) (int64, error) {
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
	}
	return highest
}
