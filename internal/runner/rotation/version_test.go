package rotation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

func TestAnUnknownHistoryIsAdoptedWithAtMostOneWrite(t *testing.T) {
	variable, resource := module.Source{Name: "var.x"}, module.Source{Name: "ephemeral.random_password.x"}
	for name, c := range map[string]struct {
		source                rotation.Source
		level, reached, count int64
		pending               bool
	}{
		"a new Workspace leaves the module as it is":  {rotation.Source{Source: variable, Fingerprint: "f"}, 0, 0, 0, true},
		"state at 7 over a literal 1 goes to 8":       {rotation.Source{Source: variable, Fingerprint: "f", Live: make([]module.Sink, 1)}, 6, 0, 7, true},
		"state that equals the literal goes one up":   {rotation.Source{Source: variable, Fingerprint: "f", Live: make([]module.Sink, 1)}, 0, 0, 1, true},
		"the author's own bump is write enough":       {rotation.Source{Source: variable, Fingerprint: "f", Live: make([]module.Sink, 1)}, -1, 0, 0, true},
		"a version that status reported is not used":  {rotation.Source{Source: variable, Fingerprint: "f", Live: make([]module.Sink, 1)}, 1, 5, 5, true},
		"a resource nobody rotates keeps its version": {rotation.Source{Source: resource, Live: make([]module.Sink, 1)}, 6, 0, 6, false},
	} {
		if got := rotation.Adopt(c.source, c.level, c.reached); got.Count != c.count || got.Pending != c.pending {
			t.Errorf("%s: got %+v, want count %d and pending %v", name, got, c.count, c.pending)
		}
	}
}

func TestOnlyTheEnginesOwnWordCountsAsAWrite(t *testing.T) {
	sink := module.Sink{Address: "a.x", Attribute: "s", Companion: "v"}
	at := func(address, attributes string) *state.State {
		return &state.State{Instances: map[string][]state.Instance{"a.x": {{Address: address, Attributes: []byte(attributes)}}}}
	}
	one, two, none := at("a.x", `{"v":1}`), at("a.x", `{"v":2}`), &state.State{}
	source := rotation.Source{Source: module.Source{Name: "var.x"}, Fingerprint: "f"}
	settle := func(entry record.Source, before, after *state.State, change *tofu.Change) record.Source {
		evidence, err := rotation.NewEvidence(before, after, map[string]*tofu.Change{"a.x": change})
		if err != nil {
			t.Fatal(err)
		}
		entry, _ = rotation.Settle(entry, source, evidence.Instances([]module.Sink{sink}, 1), time.Time{})
		return entry
	}
	fresh := record.Source{Pending: true}
	indexed, _ := rotation.Settle(fresh, source, []rotation.Instance{{Sink: sink, Address: "a.x[0]", Effect: rotation.Created}}, time.Time{})

	for name, c := range map[string]struct {
		got       record.Source
		delivered bool
	}{
		"a completed bump":                   {settle(fresh, one, two, &tofu.Change{Action: tofu.Update, Done: true}), true},
		"a completed replacement":            {settle(fresh, one, one, &tofu.Change{Action: tofu.Replace, Done: true}), true},
		"an update of another attribute":     {settle(fresh, one, one, &tofu.Change{Action: tofu.Update, Done: true}), false},
		"a failed update that state kept":    {settle(fresh, one, two, &tofu.Change{Action: tofu.Update}), false},
		"a create that never completed":      {settle(fresh, none, none, &tofu.Change{Action: tofu.Create}), false},
		"a companion that became null":       {settle(fresh, one, at("a.x", `{"v":null}`), &tofu.Change{Action: tofu.Update, Done: true}), false},
		"a holder that moved from its count": {settle(indexed, at("a.x[0]", `{"v":1}`), one, &tofu.Change{Action: "move", MovedFrom: "a.x[0]"}), true},
		"an import into a delivered sink":    {settle(indexed, none, one, &tofu.Change{Action: "import"}), false},
	} {
		if c.got.Pending == c.delivered {
			t.Errorf("%s: got %+v, want delivered to be %v", name, c.got, c.delivered)
		}
	}
}

func TestTheLevelIsTheLargestLeadOfStateOverThePlan(t *testing.T) {
	plan, err := planfile.Parse([]byte(`{"format_version":"1.2","resource_changes":[
		{"address":"module.m[\"k\"].a.x[0]","change":{"before":{"b":[{"v":3},{"v":7}]},"after":{"b":[{"v":1},{"v":1}]}}},
		{"address":"module.m[\"k\"].a.x[1]","change":{"before":null,"after":{"b":[{"v":1}]}}},
		{"address":"a.text","change":{"before":{"v":"v1+2"},"after":{"v":"v1"}}},
		{"address":"a.other","change":{"before":{"v":99},"after":{"v":1}}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for want, sink := range map[int64]module.Sink{
		6: {Address: "module.m.a.x", Companion: "b.v"}, 2: {Address: "a.text", Companion: "v"}, -1: {Address: "a.absent", Companion: "v"},
	} {
		if got, err := rotation.Level(plan, []module.Sink{sink}); got != want || err != nil {
			t.Errorf("%s: got %d, %v, want %d", sink.Address, got, err, want)
		}
	}
}

func TestAWriteThatHandsOutANewRandomValueReachesItsOtherSinksToo(t *testing.T) {
	feeding := func(name string, addresses ...string) rotation.Source {
		source := rotation.Source{Source: module.Source{Name: name}}
		for _, address := range addresses {
			source.Sinks = append(source.Sinks, module.Sink{Address: address, Attribute: "s"})
		}
		source.Live = slices.DeleteFunc(slices.Clone(source.Sinks), func(sink module.Sink) bool { return sink.Address == "a.off" })
		return source
	}
	entries := map[string]record.Source{"var.user": {Pending: true}}
	rotation.Spread(entries, []rotation.Source{
		feeding("ephemeral.p.chained", "a.db", "a.far"), feeding("ephemeral.p.shared", "a.json", "a.db"),
		feeding("ephemeral.p.apart", "a.other", "a.off"), feeding("ephemeral.p.within", "a.json"), feeding("var.user", "a.json", "a.off"),
	})
	for name, want := range map[string]int64{"ephemeral.p.shared": 1, "ephemeral.p.chained": 1, "ephemeral.p.apart": 0, "ephemeral.p.within": 0} {
		if got := entries[name].Count; got != want {
			t.Errorf("%s has count %d, want %d", name, got, want)
		}
	}
}

func TestOnlyASinkThatWasReroutedOrTakenOverStopsBeingAHolder(t *testing.T) {
	entry := record.Source{
		Holders: []string{"a.moved s", "a.rerouted s a.rerouted[0]", "a.same s", "a.taken s"},
		Routes:  map[string]string{"a.moved s": "1", "a.rerouted s": "1", "a.same s": "1", "a.taken s": "1"},
	}
	source := rotation.Source{Source: module.Source{Name: "var.x"}, Fingerprint: "f", Routes: map[string]string{"a.rerouted s": "2", "a.same s": "1"}}
	got := rotation.Reroute(entry, source, []rotation.Source{source, {Routes: map[string]string{"a.taken s": "3"}}})
	if !slices.Equal(got.Holders, []string{"a.moved s", "a.same s"}) || !got.Pending {
		t.Errorf("got %+v", got)
	}
}

func TestAnEphemeralResourceThatIsStuckOnOneSinkIsNotRotatedOnEveryRun(t *testing.T) {
	source := rotation.Source{Source: module.Source{Name: "ephemeral.p.x"}, Live: []module.Sink{
		{Address: "a.good", Attribute: "s"}, {Address: "a.bare", Attribute: "s", Problem: "no companion"},
	}}
	half := record.Source{Count: 1, Pending: true, Problem: "a.bare"}
	stuck := half
	stuck.Holders = []string{"a.good s"}
	if retried, left := rotation.Continue(half, source).Count, rotation.Continue(stuck, source).Count; retried != 2 || left != 1 {
		t.Errorf("got counts %d and %d, want 2 and 1", retried, left)
	}
}
