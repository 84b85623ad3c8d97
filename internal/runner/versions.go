package runner

import (
	"context"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// chooseVersions sets, in the record in memory, the number that each source is delivered under.
func (d *delivery) chooseVersions(ctx context.Context) error {
	entries := d.ledger.Sources
	for name, entry := range entries {
		if d.source(name) == nil {
			entries[name] = rotation.Retire(entry)
		}
	}
	var unknown []*trackedSource
	for _, s := range d.sources {
		if entry, found := entries[s.Name]; rotation.Trusted(entry, found, d.reached(s.Name)) {
			entries[s.Name] = rotation.Continue(entry, s.Source)
		} else {
			delete(entries, s.Name)
			unknown = append(unknown, s)
		}
	}
	levels, err := d.levels(ctx, unknown)
	if err != nil {
		return err
	}
	for _, s := range unknown {
		entries[s.Name] = rotation.Adopt(s.Source, levels[s.Name], d.reached(s.Name))
	}
	sources := d.plainSources()
	for _, s := range sources {
		entries[s.Name] = rotation.Reroute(entries[s.Name], s, sources)
	}
	rotation.Spread(entries, sources)
	return nil
}

func (d *delivery) plainSources() []rotation.Source {
	sources := make([]rotation.Source, len(d.sources))
	for i, s := range d.sources {
		sources[i] = s.Source
	}
	return sources
}

// levels finds how far state's companions are ahead of the author's. Only the engine can evaluate
// the author's expressions, so this costs a plan, which is never applied.
func (d *delivery) levels(ctx context.Context, unknown []*trackedSource) (map[string]int64, error) {
	levels := map[string]int64{}
	if !slices.ContainsFunc(unknown, func(s *trackedSource) bool { return s.Exists() }) {
		return levels, nil
	}
	d.say("the record does not know what some sinks hold: finding the versions that state has")
	if err := d.rewrite(nil); err != nil {
		return nil, err
	}
	plan, err := d.plan(ctx, tofu.Scope{Unlocked: d.scope.Unlocked}, d.trialFile())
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

func (d *delivery) source(name string) *trackedSource {
	for _, s := range d.sources {
		if s.Name == name {
			return s
		}
	}
	return nil
}

func (d *delivery) reached(source string) int64 {
	at := slices.IndexFunc(d.run.Spec.Versions, func(v v1alpha1.SourceVersion) bool { return v.Source == source })
	if at < 0 {
		return 0
	}
	return d.run.Spec.Versions[at].Version
}

// rewrite puts the record's counts into the working copy and the variables, with checks on the given sinks.
func (d *delivery) rewrite(check []module.Sink) error {
	return d.rewriteAt(func(entry record.Source) int64 { return entry.Count }, check)
}

func (d *delivery) rewriteAt(count func(record.Source) int64, check []module.Sink) error {
	var sources []module.Source
	counts := map[string]int64{}
	for _, s := range d.sources {
		counts[s.Name] = count(d.ledger.Sources[s.Name])
		if !s.ownVersion {
			sources = append(sources, s.Source.Source)
		}
	}
	if err := d.module.AssertUnset(sources, counts, check); err != nil {
		return invalid(err)
	}
	return d.variables.write(d.config, counts)
}
