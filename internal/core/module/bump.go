package module

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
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
			wirings := c.wirings.from(source.Name, sink)
			if len(wirings) == 0 {
				return nil, fmt.Errorf("%s.%s was not traced as a sink of %s", sink.Address, sink.Attribute, source.Name)
			}
			if sink.Problem != "" || counts[source.Name] == 0 {
				continue
			}
			for _, w := range wirings {
				for _, companion := range slices.Concat(w.companions, w.siblings) {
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
		for _, source := range distinct(sources) {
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

// numeric matches the versions that a bump adds to. The engine would also read "12e45678" (a commit)
// and "Inf" as numbers, which adding 1 does not change, and "1.10" as the same one as "1.1".
var numeric = regexp.MustCompile(`^-?[0-9]{1,100}(?:[.][0-9]*[1-9])?$`)

// bumped wraps a companion so that count, an expression, is added to it. Null fails both attempts
// and stays null; so does any version if count itself fails. In a map, each entry is bumped.
func bumped(count string) wrapper {
	attempts := fmt.Sprintf(`regex(%s, v) + %s, "${v}+${%[2]s}"`, quote(numeric.String()), count)
	return wrapper{
		count:  count,
		before: "[for v in [",
		after:  fmt.Sprintf(`] : try(%s, {for k in keys(v) : k => [for v in [v[k]] : try(%[1]s, v)][0]}, v)][0]`, attempts),
	}
}

// Lead says how many bumps the companion value before is ahead of after; it is negative if before
// is behind. Numbers are given in decimal. It reports false if no number of bumps turns one into
// the other.
func Lead(before, after string) (int64, bool) {
	if numeric.MatchString(before) && numeric.MatchString(after) {
		return numericLead(before, after)
	}
	beforeBase, beforeCount := splitSuffix(before)
	afterBase, afterCount := splitSuffix(after)
	// The author's own text may end in what looks like a suffix.
	switch {
	case beforeBase == afterBase:
		return beforeCount - afterCount, true
	case beforeBase == after:
		return beforeCount, true
	case before == afterBase:
		return -afterCount, true
	}
	return 0, false
}

// numericLead allows for the engine's binary arithmetic, which does not add to a fraction exactly.
func numericLead(before, after string) (int64, bool) {
	b, _ := new(big.Rat).SetString(before)
	a, _ := new(big.Rat).SetString(after)
	whole, exact := strings.CutSuffix(b.Sub(b, a).FloatString(9), ".000000000")
	lead, err := strconv.ParseInt(whole, 10, 64)
	if !exact || err != nil {
		return 0, false
	}
	return lead, true
}

func splitSuffix(version string) (base string, count int64) {
	cut := strings.LastIndexByte(version, '+')
	digits := version[cut+1:]
	count, err := strconv.ParseInt(digits, 10, 64)
	if cut < 0 || err != nil || count <= 0 || digits[0] == '0' || numeric.MatchString(version[:cut]) {
		return version, 0
	}
	return version[:cut], count
}
