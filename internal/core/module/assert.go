package module

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

const trippedMarker = "silken-unversioned"

var trippedPattern = regexp.MustCompile(trippedMarker + `:([^\s:"]+):([^\s"]+)`)

// Tripped says which sink made a plan fail after AssertUnset, given the text of a diagnostic.
func Tripped(text string) (address, attribute string, ok bool) {
	match := trippedPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// AssertUnset rewrites the working copy so that each companion is its author's value plus the counts of
// the sources that feed it. sources is what Trace returned, or a part of it; sinks with a Problem
// are left alone. Every call starts from the original files, and needs no init after it.
//
// It also makes the engine fail if an instance of one of sinks is given a
// value while its companion is null, missing or ignored. No bump can reach such an instance, and state
// can't tell it from one that has no value either. The diagnostic does not show the value; Tripped
// reads it. A value that is unknown in the plan is checked in the apply.
func (c *Config) AssertUnset(sources []Source, counts map[string]int64, sinks []Sink) error {
	r, err := c.planBumps(sources, counts)
	if err != nil {
		return err
	}
	if err := c.planAssertions(r, sinks); err != nil {
		return err
	}
	files, err := r.files()
	if err != nil {
		return err
	}
	return c.write(files)
}

func (c *Config) planAssertions(r *rewrite, sinks []Sink) error {
	checks := map[site][]string{}
	for _, sink := range sinks {
		wirings := c.wirings.of(sink)
		if len(wirings) == 0 {
			return fmt.Errorf("%s.%s was not traced as a sink", sink.Address, sink.Attribute)
		}
		for _, w := range wirings {
			check, err := r.check(sink, w)
			if err != nil {
				return err
			}
			checks[w.attribute.site()] = append(checks[w.attribute.site()], check)
		}
	}
	for at, list := range checks {
		r.wrap(at, wrapper{before: "[for silken_value in [", after: "] : [silken_value, " + strings.Join(distinct(list), ", ") + "][0]][0]"})
	}
	return nil
}

// check is an expression that fails on a constant, since the engine prints the values that a
// failing expression refers to. The marker is split so that a quoted source line is not taken for it.
func (r *rewrite) check(sink Sink, w *wiring) (string, error) {
	conditions := []string{"silken_value != null"}
	if r.distinguish(w.call) {
		conditions = append(conditions, fmt.Sprintf("var.%s == %s", callVariable, quote(w.call.prefix)))
	}
	var unset []string
	for _, companion := range w.companions {
		if sink.Problem != "" {
			// Whatever the companion is set to, a bump does not reach the provider.
			break
		}
		if !companion.readableFrom(w.attribute.scope) {
			return "", fmt.Errorf("%s: %s may be null, and can't be checked from where %s is set: give it a value",
				companion.position, sink.Companion, sink.Attribute)
		}
		unset = append(unset, "("+render(companion.expr)+") == null")
	}
	if len(unset) > 0 {
		conditions = append(conditions, "("+strings.Join(unset, " || ")+")")
	}
	name := quote(":" + sink.Address + ":" + sink.Attribute)
	return fmt.Sprintf(`%s ? tobool("%s${%s}") : null`, strings.Join(conditions, " && "), trippedMarker, name), nil
}

// readableFrom says whether each iterator that f uses means the same in s.
func (f *field) readableFrom(s *scope) bool {
	return !slices.ContainsFunc(f.expr.Variables(), func(t hcl.Traversal) bool {
		return f.scope.binding(t.RootName()) != s.binding(t.RootName())
	})
}
