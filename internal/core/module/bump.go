package module

import (
	"fmt"
	"slices"
	"strings"
)

// Bump rewrites the working copy so that each companion is its author's value plus the counts of
// the sources that feed it. sources is what Trace returned, or a part of it; sinks with a Problem
// are left alone. Every call starts from the original files, and needs no init after it.
func (c *Config) Bump(sources []Source, counts map[string]int64) error {
	return c.AssertUnset(sources, counts, nil)
}

// feeds says which sources feed a companion in each call of its module.
type feeds map[*call]map[string]bool

func (c *Config) planBumps(r *rewrite, sources []Source, counts map[string]int64) error {
	companions := map[site]feeds{}
	for _, source := range sources {
		if counts[source.Name] < 0 {
			return fmt.Errorf("the bump count of %s is negative", source.Name)
		}
		for _, sink := range source.Sinks {
			wirings, traced := c.wirings[sink.key(source.Name)]
			if !traced {
				return fmt.Errorf("%s.%s was not traced as a sink of %s", sink.Address, sink.Attribute, source.Name)
			}
			if sink.Problem != "" || counts[source.Name] == 0 {
				continue
			}
			for _, w := range wirings {
				for _, companion := range w.companions {
					companions[companion.site()] = companions[companion.site()].with(w.call, source.Name)
				}
			}
		}
	}
	for at, fed := range companions {
		r.wrap(at, bumped(r.count(fed, counts)))
	}
	return nil
}

func (f feeds) with(c *call, source string) feeds {
	if f == nil {
		f = feeds{}
	}
	if f[c] == nil {
		f[c] = map[string]bool{}
	}
	f[c][source] = true
	return f
}

// count is an expression for what to add to a companion. It fails in a call with nothing to add.
func (r *rewrite) count(fed feeds, counts map[string]int64) string {
	var entries []string
	for c, sources := range fed {
		var sum int64
		for source := range sources {
			sum += counts[source]
		}
		if !r.distinguish(c) {
			return fmt.Sprint(sum)
		}
		entries = append(entries, fmt.Sprintf("%s = %d", quote(c.prefix), sum))
	}
	slices.Sort(entries)
	return fmt.Sprintf("{%s}[var.%s]", strings.Join(entries, ", "), callVariable)
}
