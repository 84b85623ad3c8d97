package module

import (
	"fmt"
	"slices"
	"strings"
)

// feeds lists the sources that feed a companion in each call of its module.
type feeds map[*call][]string

func (c *Config) planBumps(sources []Source, counts map[string]int64) (*rewrite, error) {
	companions := map[site]feeds{}
	for _, source := range sources {
		if counts[source.Name] < 0 {
			return nil, fmt.Errorf("the bump count of %s is negative", source.Name)
		}
		for _, sink := range source.Sinks {
			wirings, traced := c.wirings[sink.key(source.Name)]
			if !traced {
				return nil, fmt.Errorf("%s.%s was not traced as a sink of %s", sink.Address, sink.Attribute, source.Name)
			}
			if sink.Problem != "" || counts[source.Name] == 0 {
				continue
			}
			for _, w := range wirings {
				for _, companion := range w.companions {
					at := companion.site()
					if companions[at] == nil {
						companions[at] = feeds{}
					}
					companions[at][w.call] = append(companions[at][w.call], source.Name)
				}
			}
		}
	}
	r := newRewrite(c.calls)
	for at, fed := range companions {
		r.wrap(at, bumped(r.count(fed, counts)))
	}
	return r, nil
}

// count is an expression for what to add to a companion. It fails in a call with nothing to add.
func (r *rewrite) count(fed feeds, counts map[string]int64) string {
	var entries []string
	for c, sources := range fed {
		var sum int64
		for _, source := range union(sources) {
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
