package gate

import (
	"reflect"
	"slices"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/state"
)

// Replaces lists the sound instances that the plan replaces. A tainted one is replaced whatever else happens.
func (p *Plan) Replaces() []string {
	return p.where(func(c Change) bool { return c.Creates && c.Destroys && c.shown.Reason != "replace_because_tainted" })
}

// Forgets reports whether the plan drops the object at an address from state, and leaves it in existence.
func (p *Plan) Forgets(address string) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Address == address && slices.Contains(c.shown.Change.Actions, "forget") })
}

// Moves has, for each instance that the plan moves, the address that it has in state.
func (p *Plan) Moves() map[string]string {
	moves := map[string]string{}
	for _, change := range p.Changes {
		if change.shown.Previous != "" {
			moves[change.Address] = change.shown.Previous
		}
	}
	return moves
}

// Writes reports whether the plan sends a value to any of the sinks.
func (p *Plan) Writes(sinks []module.Sink) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return slices.ContainsFunc(sinks, c.writes) })
}

func (c Change) writes(sink module.Sink) bool {
	if sink.Address != c.Resource || (c.Destroys && !c.Creates) {
		return false
	}
	change := c.shown.Change
	updates := slices.Contains(change.Actions, "update")
	if sink.Companion == "" {
		// If it needs none, any update may send the value.
		return c.Creates || (updates && sink.Problem == "")
	}
	if slices.Contains(state.Values(change.Unknown, sink.Companion), "true") {
		return true
	}
	after := state.Values(change.After, sink.Companion)
	// A null companion marks a branch that is switched off.
	set := slices.ContainsFunc(after, func(companion string) bool { return companion != "" })
	return set && (c.Creates || (updates && !slices.Equal(state.Values(change.Before, sink.Companion), after)))
}

// Differences lists the resource instances that two plans of one state treat differently.
func (p *Plan) Differences(other *Plan) []string {
	lacks := func(in *Plan) func(Change) bool {
		return func(c Change) bool {
			return c.Resource != "" && !slices.ContainsFunc(in.Changes, func(twin Change) bool {
				return twin.Address == c.Address && reflect.DeepEqual(twin.shown.Change, c.shown.Change)
			})
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.where(lacks(other)), other.where(lacks(p))))))
}
