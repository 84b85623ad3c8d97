package cli

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/silken-operator/silken/internal/cli/answer"
)

func TestRotatingManyNamesEachThatDidNotRotateAndExitsWithTheLowestCode(t *testing.T) {
	ends := map[string]rotationFollower{
		"done":      {result: &answer.Answer{Outcome: answer.Succeeded}},
		"asked":     {},
		"suspended": {err: errors.New("it is suspended")},
		"failed":    {result: &answer.Answer{Outcome: answer.Failed}},
		"held":      {result: &answer.Answer{Outcome: answer.Held}},
		"slow":      {err: exit(exitTimeout, "gave up")},
	}
	for _, c := range []struct {
		names, summary string
		code           int
		outcomes       string
	}{
		{"done asked", "", 0, "Succeeded Requested"},
		{"done slow", "1 of 2 did not rotate: slow", exitTimeout, "Succeeded Requested"},
		{"slow held", "2 of 2 did not rotate: slow, held", exitHeld, "Requested Held"},
		{"held done failed", "2 of 3 did not rotate: held, failed", exitFailed, "Held Succeeded Failed"},
		{"suspended failed", "2 of 2 did not rotate: suspended, failed", exitError, "Refused Failed"},
	} {
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		a, code := &app{IOStreams: streams}, 0
		var all []*rotationFollower
		for name := range strings.FieldsSeq(c.names) {
			f := ends[name]
			f.label = name
			all = append(all, &f)
		}
		if err := a.concludeAll(&options{format: &format{name: formatYAML}}, all); err != nil {
			code = a.report(err)
		}
		var outcomes []string
		for line := range strings.Lines(out.String()) {
			if outcome, found := strings.CutPrefix(strings.TrimSpace(line), "outcome: "); found {
				outcomes = append(outcomes, outcome)
			}
		}
		if code != c.code || strings.Join(outcomes, " ") != c.outcomes || !strings.Contains(errOut.String(), c.summary) {
			t.Errorf("%s: exits with %d, and prints %q and %q", c.names, code, out, errOut)
		}
	}
}
