package tofu

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const stream = `{"@message":"a: Plan to replace","type":"planned_change","change":{"resource":{"addr":"t.a"},"action":"replace"}}
{"type":"planned_change","change":{"resource":{"addr":"t.b"},"previous_resource":{"addr":"t.b[0]"},"action":"update"}}
{"type":"planned_change","change":{"resource":{"addr":"t.b"},"action":"delete"}}
{"type":"change_summary","changes":{"add":1,"change":1,"remove":2,"operation":"plan"}}
{"@message":"Outputs: 1","type":"outputs","outputs":{"o":{"value":"hunter2"}}}
{"type":"apply_complete","hook":{"resource":{"addr":"t.a"},"action":"delete"}}
{"type":"apply_complete","hook":{"resource":{"addr":"t.b"},"action":"update"}}
{"type":"diagnostic","diagnostic":{"severity":"error","summary":"No room","detail":"Full.","address":"t.a","range":{"filename":"main.tf","start":{"line":7}},"snippet":{"code":"hunter2"}}}
{"type":"change_summary","changes":{"add":0,"change":1,"remove":1,"operation":"apply"}}
{"@level":"error","@message":"No state."}
plain text
{"type":"outputs","outputs":{"o":{"value":"hunter2`

func TestTheStreamGivesTheSameOutcomeHoweverItIsSplitAndLogsNoValue(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		var log strings.Builder
		w := newEventWriter(&log)
		for rest := []byte(stream); len(rest) > 0; {
			n := 1 + random.IntN(min(len(rest), 300))
			if _, err := w.Write(rest[:n]); err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		w.flush()

		want := &Outcome{
			Plan:    &v1alpha1.Plan{Add: 1, Change: 1, Destroy: 2},
			Changes: map[string]*Change{"t.a": {Action: Replace}, "t.b": {Action: Update, MovedFrom: "t.b[0]", Done: true}},
		}
		if !reflect.DeepEqual(w.outcome, want) || !reflect.DeepEqual(w.diagnostics, []string{"main.tf:7: t.a: No room: Full.", "No state."}) {
			t.Fatalf("got %+v, %+v, %+v and %q", w.outcome.Plan, w.outcome.Changes["t.a"], w.outcome.Changes["t.b"], w.diagnostics)
		}
		if want := "a: Plan to replace\nOutputs: 1\nerror: main.tf:7: t.a: No room: Full.\nNo state.\nplain text\n(an unreadable message from the engine)\n"; log.String() != want {
			t.Fatalf("logged %q", log.String())
		}
	}
}

func TestOnlyTheStartOfAPlannedChangeShowsThatThePlanWasWhole(t *testing.T) {
	const planned = `{"type":"apply_start","hook":{"resource":{"addr":"data.t.d"},"action":"read"}}
{"type":"planned_change","change":{"resource":{"addr":"t.a"},"action":"update"}}
{"type":"change_summary","changes":{"change":1,"operation":"plan"}}
`
	for rest, began := range map[string]bool{
		`{"type":"diagnostic","diagnostic":{"severity":"error","summary":"Login failed"}}`: false,
		`{"type":"apply_start","hook":{"resource":{"addr":"t.a"},"action":"update"}}`:      true,
	} {
		w := newEventWriter(&strings.Builder{})
		if _, err := w.Write([]byte(planned + rest + "\n")); err != nil || w.outcome.Began != began {
			t.Errorf("%s: got %t, %v", rest, w.outcome.Began, err)
		}
	}
}
