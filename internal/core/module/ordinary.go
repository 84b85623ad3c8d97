package module

import (
	"maps"
	"slices"
	"strings"
)

// WriteOnlyFedBy returns, for each of some ordinary root variables, the attributes, write-only by their names or
// a pair, that it feeds and that a new value of it would not reach.
func (c *Config) WriteOnlyFedBy(variables []string, pairs []Pair) map[string][]Sink {
	if len(variables) == 0 {
		return nil
	}
	// Traced together, variables can blur each other. So that only tells which resources to look at for each.
	var together map[string][]Sink
	var wirings junctions
	c.asIfEphemeral(variables, func(trial *Config) { together, wirings = trial.trace(c.resources(), pairs), trial.wirings })
	readers := newReaderIndex(c.readers)
	fed := map[string][]Sink{}
	for _, variable := range variables {
		source := "var." + variable
		reached := slices.Clone(together[source])
		if slices.ContainsFunc(reached, readers.canRead) {
			for name := range c.readers {
				reached = append(reached, together[name]...)
			}
		}
		resources := map[place]bool{}
		for _, sink := range reached {
			resources[wirings.of(sink)[0].place()] = true
		}
		if len(resources) > 0 {
			c.asIfEphemeral([]string{variable}, func(trial *Config) {
				fed[variable] = trial.unreached(source, trial.trace(slices.Collect(maps.Keys(resources)), pairs))
			})
		}
	}
	return fed
}

// asIfEphemeral hands use an untraced Config in which some root variables are ephemeral.
func (c *Config) asIfEphemeral(names []string, use func(trial *Config)) {
	variables, declared := c.calls[0].dir.variables, map[string]Variable{}
	for _, name := range names {
		if v, found := variables[name]; found {
			declared[name] = v
		}
	}
	for name, v := range declared {
		variables[name] = Variable{Name: name, Ephemeral: true, Type: v.Type}
	}
	c.forgetValues()
	use(newConfig(c.calls, c.readers))
	maps.Copy(variables, declared)
	c.forgetValues()
}

func (c *Config) forgetValues() {
	for _, call := range c.calls {
		clear(call.values)
	}
}

// unreached returns the write-only sinks of a source that no change of their companions follows.
func (c *Config) unreached(source string, traced map[string][]Sink) []Sink {
	own := Source{source, slices.Clone(traced[source])}
	c.newRelays(traced).extend(&own)
	return slices.DeleteFunc(own.Sinks, func(s Sink) bool {
		if s.Companion == "" {
			return s.DetectsChanges || !strings.HasSuffix(s.Attribute, "_wo")
		}
		// A new hash is as likely to be lower, and changes no sibling.
		return s.Problem == "" && !s.MustIncrease && s.Siblings == "" && c.hashes(s, source)
	})
}
