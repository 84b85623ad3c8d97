package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// chooseVersions sets, in the record in memory, the number that each source is delivered under.
func chooseVersions(ctx context.Context, t Tools, order Order) error {
	entries, reached := t.Record.Sources, map[string]int64{}
	for _, v := range order.Run.Spec.Versions {
		reached[v.Source] = v.Version
	}
	for name, entry := range entries {
		if !slices.ContainsFunc(order.Sources, func(s rotation.Source) bool { return s.Name == name }) {
			entries[name] = rotation.Retire(entry)
		}
	}
	var unknown []rotation.Source
	for _, s := range order.Sources {
		if accepted, found := t.Record.Accepted[s.Name]; found && s.Untraced() {
			entries[s.Name] = rotation.Inherit(entries[s.Name], accepted, now())
		}
		if entry, found := entries[s.Name]; rotation.Trusted(entry, found, reached[s.Name]) {
			entries[s.Name] = rotation.Continue(entry, s)
		} else {
			delete(entries, s.Name)
			unknown = append(unknown, s)
		}
	}
	levels, err := findLevels(ctx, t, order, unknown)
	if err != nil {
		return err
	}
	for _, s := range unknown {
		entries[s.Name] = rotation.Adopt(s, levels[s.Name], reached[s.Name])
	}
	for _, s := range order.Sources {
		entries[s.Name] = rotation.Reroute(entries[s.Name], s, order.Sources)
	}
	rotation.Spread(entries, order.Sources)
	return nil
}

// findLevels finds how far state's companions are ahead of the author's. Only the engine can evaluate
// the author's expressions, so this costs a plan, which is never applied.
func findLevels(ctx context.Context, t Tools, order Order, unknown []rotation.Source) (map[string]int64, error) {
	levels := map[string]int64{}
	if !slices.ContainsFunc(unknown, rotation.Source.Exists) {
		return levels, nil
	}
	t.Reporter.Say("the record does not know what some sinks hold: finding the versions that state has")
	if err := t.Engine.Rewrite(order.Sources, counts(t.Record.Sources), nil); err != nil {
		return nil, err
	}
	plan, err := makePlan(ctx, t.Engine, tofu.Scope{Unlocked: order.scope().Unlocked}, trialPlan)
	if err != nil {
		return nil, err
	}
	for _, s := range unknown {
		if levels[s.Name], err = rotation.Level(plan, s.Sinks); err != nil {
			return nil, err
		}
	}
	return levels, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// raiseMissed gives a new number to the sources whose sinks a clean apply left out, and reports whether there are any.
// That happens when state has a companion that the provider never accepted, or the author's change cancelled the bump.
func raiseMissed(t Tools, sources []rotation.Source, lacking map[string][]rotation.Instance) (missed bool) {
	for _, s := range sources {
		if at := slices.IndexFunc(lacking[s.Name], func(i rotation.Instance) bool { return i.Sink.Problem == "" }); at >= 0 {
			t.Reporter.Say("nothing shows that %s holds the value of %s: writing it under a new version", lacking[s.Name][at].Address, s.Name)
			t.Record.Sources[s.Name], missed = rotation.Repeat(t.Record.Sources[s.Name]), true
		}
	}
	if missed {
		rotation.Spread(t.Record.Sources, sources)
	}
	return missed
}

func counts(entries map[string]record.Source) map[string]int64 {
	all := map[string]int64{}
	for name, entry := range entries {
		all[name] = entry.Count
	}
	return all
}

// dueInstances has the addresses of the instances in state that are due a new value.
func dueInstances(sources []rotation.Source, entries map[string]record.Source, current *state.State) map[string]bool {
	addresses := map[string]bool{}
	for _, s := range sources {
		if !entries[s.Name].Pending {
			continue
		}
		for _, sink := range s.Sinks {
			for _, instance := range current.Instances[sink.Address] {
				addresses[instance.Address] = true
			}
		}
	}
	return addresses
}
