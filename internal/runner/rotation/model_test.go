package rotation_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// world is a model of everything around the version logic: a Secret, a module, an engine that writes
// a sink only when its companion differs from state's, the sinks themselves, and the stored facts.
type world struct {
	*testing.T
	random *rand.Rand
	source string

	secret, key, literal int
	wanted               []string
	// companions is state, and sinks is what the outside system holds.
	companions map[string]int64
	sinks      map[string]int
	entry      *record.Source
	reached    int64
	// meant remembers each count's value for as long as the record or the status does.
	meant map[int64]int
	story []string
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) volatile() bool { return !sinks.IsVariable(w.source) }

func (w *world) fingerprint() string { return fmt.Sprint(w.key, "/", w.secret) }

// disturb does one thing that people, or accidents, do between runs.
func (w *world) disturb() {
	what := w.random.IntN(9)
	w.story = append(w.story, fmt.Sprint("disturb ", what))
	switch what {
	case 0, 1, 2:
		w.secret = w.random.IntN(3)
	case 3:
		w.literal = 1 + w.random.IntN(3)
	case 4:
		w.entry = nil
	case 5:
		w.key++
	case 6:
		w.key, w.reached = w.key+1, 0
	case 7:
		if !w.volatile() {
			w.wanted = []string{"a.x[0]", "a.x[1]", "b.y"}[:1+w.random.IntN(3)]
		}
	}
	if w.entry == nil && w.reached == 0 {
		clear(w.meant)
	}
}

func (w *world) snapshot() *state.State {
	s := &state.State{Instances: map[string][]state.Instance{}}
	for address, companion := range w.companions {
		s.Instances[address[:3]] = append(s.Instances[address[:3]], state.Instance{Address: address, Attributes: fmt.Appendf(nil, `{"v":%d}`, companion)})
	}
	return s
}

// apply is the engine. With faults, a write may fail, fail and still be saved in state, or land and not be saved.
func (w *world) apply(count int64, faults bool) (changes map[string]*tofu.Change, clean bool) {
	value := w.secret
	if w.volatile() {
		value = w.random.Int()
	} else if was, used := w.meant[count]; used && was != value {
		w.Fatalf("count %d stood for %d and now for %d: %v", count, was, value, w.story)
	}
	w.meant[count] = value
	for address := range w.companions {
		if !slices.Contains(w.wanted, address) {
			delete(w.companions, address)
		}
	}
	changes, clean = map[string]*tofu.Change{}, true
	for _, address := range w.wanted {
		target := int64(w.literal) + count
		have, exists := w.companions[address]
		if exists && have == target {
			continue
		}
		change := &tofu.Change{Action: map[bool]tofu.Action{true: tofu.Update, false: tofu.Create}[exists]}
		changes[address] = change
		switch fault := w.random.IntN(8); {
		case !faults || fault > 2:
			w.companions[address], w.sinks[address], change.Done = target, value, true
		case fault == 0 && exists:
			w.companions[address] = target
		case fault == 1:
			w.sinks[address] = value
		}
		clean = clean && change.Done
	}
	return changes, clean
}

// run follows the runner's order of steps, and reports whether it ended with the value shown as delivered.
func (w *world) run(faults bool) bool {
	w.story = append(w.story, fmt.Sprint("run ", faults))
	sinks := []module.Sink{{Address: "a.x", Attribute: "s", Companion: "v"}, {Address: "b.y", Attribute: "s", Companion: "v"}}
	source := rotation.Source{Source: module.Source{Name: w.source, Sinks: sinks}, Fingerprint: w.fingerprint()}
	if len(w.companions) > 0 {
		source.Live = sinks
	}
	entry := w.choose(source)
	for range 2 {
		w.entry = new(entry)
		if faults && w.chance(10) {
			return false
		}
		w.reached = entry.Version()
		before := w.snapshot()
		changes, clean := w.apply(entry.Count, faults)
		if faults && w.chance(15) {
			return false
		}
		evidence, err := rotation.NewEvidence(before, w.snapshot(), changes)
		if err != nil {
			w.Fatal(err)
		}
		entry, _ = rotation.Settle(entry, source, evidence.Instances(sinks, entry.Count), time.Time{})
		w.entry = new(entry)
		if !clean || !entry.Pending {
			break
		}
		entry = rotation.Raise(entry)
	}
	return !w.entry.Pending
}

func (w *world) choose(source rotation.Source) record.Source {
	if w.entry != nil && rotation.Trusted(*w.entry, true, w.reached) {
		return rotation.Continue(*w.entry, source)
	}
	level := int64(-1)
	for _, companion := range w.companions {
		level = max(level, companion-int64(w.literal))
	}
	return rotation.Adopt(source, level, w.reached)
}

func newWorld(t *testing.T, source string, seed uint64) *world {
	return &world{
		T: t, random: rand.New(rand.NewPCG(seed, 7)), source: source, literal: 1, wanted: []string{"a.x[0]", "a.x[1]", "b.y"},
		companions: map[string]int64{}, sinks: map[string]int{}, meant: map[int64]int{}, story: []string{"seed " + strconv.FormatUint(seed, 10)},
	}
}

func TestThroughAnyChangesCrashesAndLossesDeliveredMeansEverySinkHoldsTheValue(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(t, "var.x", seed)
		for step := range 30 {
			w.disturb()
			faults := step%5 != 4
			delivered := w.run(faults)
			if !delivered && !faults {
				t.Fatalf("a run with no fault did not deliver: %v", w.story)
			}
			for _, address := range w.wanted {
				if delivered && w.sinks[address] != w.secret {
					t.Fatalf("delivered, but %s holds %d and the Secret %d: %v", address, w.sinks[address], w.secret, w.story)
				}
			}
		}
		settled := *w.entry
		if changes, _ := w.apply(w.choose(rotation.Source{Source: module.Source{Name: w.source}, Fingerprint: w.fingerprint()}).Count, false); len(changes) > 0 {
			t.Fatalf("a converged world at %+v was written again: %v", settled, w.story)
		}
	}
}

func TestARotationOfAnEphemeralResourceEndsWithAllSinksEqual(t *testing.T) {
	for seed := range uint64(1500) {
		w := newWorld(t, "ephemeral.random_password.x", seed)
		w.run(false)
		for range 10 {
			old := w.sinks["b.y"]
			w.secret++
			for attempt := 0; !w.run(attempt < 4); attempt++ {
				if attempt == 4 {
					t.Fatalf("a run with no fault did not deliver: %v", w.story)
				}
			}
			if now := w.sinks["b.y"]; now == old || now != w.sinks["a.x[0]"] || now != w.sinks["a.x[1]"] {
				t.Fatalf("the sinks went from %d to %v: %v", old, w.sinks, w.story)
			}
		}
	}
}
