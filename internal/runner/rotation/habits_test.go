package rotation_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// step is what one apply did to one resource. Attributes are JSON members, and "" is no instance.
type step struct {
	before, after string
	failed        bool
}

// settleSteps settles an entry on an apply, which is clean unless a step failed.
func settleSteps(t *testing.T, entry record.Source, of []module.Sink, steps map[string]step) (record.Source, []rotation.Instance) {
	t.Helper()
	before, after := &state.State{Instances: map[string][]state.Instance{}}, &state.State{Instances: map[string][]state.Instance{}}
	changes, clean := map[string]*tofu.Change{}, true
	for address, s := range steps {
		after.Instances[address] = []state.Instance{{Address: address, Attributes: []byte("{" + s.after + "}")}}
		change := &tofu.Change{Action: tofu.Create, Done: !s.failed}
		if s.before != "" {
			before.Instances[address], change.Action = []state.Instance{{Address: address, Attributes: []byte("{" + s.before + "}")}}, tofu.Update
		}
		if clean = clean && !s.failed; s.before != s.after || s.failed {
			changes[address] = change
		}
	}
	evidence, err := rotation.NewEvidence(before, after, changes)
	if err != nil {
		t.Fatal(err)
	}
	evidence.Clean = clean
	source := rotation.Source{Source: module.Source{Name: "var.pw", Sinks: of}, Fingerprint: "f"}
	return rotation.Settle(entry, source, evidence.Instances(of, 1), time.Time{})
}

func sinkAt(address string) module.Sink {
	return module.Sink{Address: address, Attribute: "s", Companion: "v"}
}

func TestAProvidersHabitsDecideWhetherASinkHoldsTheValue(t *testing.T) {
	var (
		together, rising = module.Habits{SentTogether: true}, module.Habits{MustIncrease: true}
		window, detects  = module.Habits{Requires: "now"}, module.Habits{DetectsChanges: true}
	)
	for name, c := range map[string]struct {
		habits      module.Habits
		step        step
		held, holds bool
	}{
		"both siblings sent":        {together, step{before: `"v":1,"w":1`, after: `"v":2,"w":2`}, false, true},
		"a sibling not in use":      {together, step{before: `"v":1,"w":0`, after: `"v":2,"w":0`}, false, true},
		"a sibling left out":        {together, step{before: `"v":1,"w":1`, after: `"v":2,"w":1`}, false, false},
		"only the sibling sent":     {together, step{before: `"v":1,"w":1`, after: `"v":1,"w":2`}, true, false},
		"neither sent":              {together, step{before: `"v":1,"w":1`, after: `"v":1,"w":1,"x":1`}, true, true},
		"a create with no revision": {module.Habits{NeedsCompanion: true}, step{after: `"v":null`}, false, false},
		"an increase":               {rising, step{before: `"v":9`, after: `"v":10`}, false, true},
		"a first revision":          {rising, step{before: `"v":null`, after: `"v":1`}, false, true},
		"a decrease":                {rising, step{before: `"v":5`, after: `"v":2`}, false, false},
		"an update with none":       {rising, step{before: `"v":5`, after: `"v":5,"x":1`}, true, false},
		"a map":                     {detects, step{before: `"v":{"a":"1"}`, after: `"v":{"a":"2"}`}, false, true},
		"a map that stays":          {detects, step{before: `"v":{"a":"1"}`, after: `"v":{"a":"1"}`}, false, false},
		"no change detected":        {detects, step{before: `"v":null`, after: `"v":null`}, false, true},
		"a detected write fails":    {detects, step{before: `"v":null`, after: `"v":null`, failed: true}, false, false},
		"at once":                   {window, step{before: `"v":1`, after: `"v":2,"now":true`}, false, true},
		"in the window":             {window, step{before: `"v":1`, after: `"v":2,"now":false`}, false, false},
		"a create needs no window":  {window, step{after: `"v":1`}, false, true},
		"beside what it removes":    {module.Habits{Removes: "x"}, step{before: `"v":1`, after: `"v":2,"x":{"k":""}`}, false, false},
	} {
		sink, entry := sinkAt("t.r"), record.Source{Pending: !c.held}
		if sink.Habits = c.habits; c.habits.SentTogether {
			sink.Siblings = "w"
		}
		if c.held {
			entry.Holders = []string{rotation.Key(sink)}
		}
		if entry, _ = settleSteps(t, entry, []module.Sink{sink}, map[string]step{"t.r": c.step}); entry.Pending == c.holds {
			t.Errorf("%s: got %+v", name, entry)
		}
	}
}

var (
	written, left = step{before: `"v":1`, after: `"v":2`}, step{before: `"v":1`, after: `"v":1`}
	savedAnyway   = step{before: `"v":1`, after: `"v":2`, failed: true}
)

func TestWhatIsReadBackFromAStaleStoreDoesNotCount(t *testing.T) {
	last := sinkAt("t.last")
	last.Store = "t.store"
	entry, _ := settleSteps(t, record.Source{Pending: true}, []module.Sink{last, sinkAt("t.store")}, map[string]step{"t.store": left, "t.last": written})
	if len(entry.Holders) > 0 {
		t.Errorf("got %+v", entry)
	}
	last.Unordered = true
	entry, _ = settleSteps(t, record.Source{Pending: true}, []module.Sink{last, sinkAt("t.store")}, map[string]step{"t.store": written, "t.last": {after: `"v":1`}})
	if !entry.Pending {
		t.Errorf("a sink that was created while its store was being written counts: %+v", entry)
	}
}

func TestAModuleThatPicksSinksByVersionIsNeverGivenAFurtherOne(t *testing.T) {
	a, b := sinkAt("t.a"), sinkAt("t.b")
	a.Selective, b.Selective = true, true
	for name, c := range map[string]struct {
		applies []map[string]step
		// passed is "" for a version that is not delivered.
		passed string
	}{
		"one takes it":               {[]map[string]step{{"t.a": written, "t.b": left}, {"t.a": left, "t.b": left}}, "t.b"},
		"a later apply fails":        {[]map[string]step{{"t.a": written, "t.b": left}, {"t.a": left, "t.b": left, "t.x": savedAnyway}}, "t.b"},
		"none takes it":              {[]map[string]step{{"t.a": left, "t.b": left}}, ""},
		"a refusal looks like a gap": {[]map[string]step{{"t.a": written, "t.b": savedAnyway}, {"t.a": left, "t.b": left}}, ""},
	} {
		entry, lacking := record.Source{Pending: true}, []rotation.Instance(nil)
		for _, steps := range c.applies {
			entry, lacking = settleSteps(t, entry, []module.Sink{a, b}, steps)
		}
		raises := slices.ContainsFunc(lacking, func(i rotation.Instance) bool { return i.Sink.Problem == "" })
		if raises || entry.Pending != (c.passed == "") || strings.Join(rotation.PassedOver(entry), " ") != c.passed {
			t.Errorf("%s: got %+v, lacking %+v", name, entry, lacking)
		}
	}
	if entry, _ := settleSteps(t, record.Source{Pending: true}, []module.Sink{a, sinkAt("t.b")}, map[string]step{"t.a": written, "t.b": left}); !entry.Pending {
		t.Error("a sink that the version does not steer was excused")
	}
}

func TestTheLevelOfAMapOfCompanionsIsThatOfItsHighestEntry(t *testing.T) {
	change := planfile.Change{Before: []byte(`{"v":{"a":"3","b":"v1+4"}}`), After: []byte(`{"v":{"a":"1","b":"v1"}}`)}
	level, err := rotation.Level(&planfile.Plan{Resources: []planfile.Resource{{Address: "t.r", Change: change}}}, []module.Sink{sinkAt("t.r")})
	if level != 4 || err != nil {
		t.Errorf("got %d, %v", level, err)
	}
}

var routeKey = secret.NewKey()

// routed traces var.pw in a module, in which semicolons are line breaks.
func routed(t *testing.T, text string) rotation.Source {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(strings.ReplaceAll(`variable "pw" { ephemeral = true };`+text+";", ";", "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	code, err := module.Load(dir, "", "tofu")
	if err != nil {
		t.Fatal(err)
	}
	traced := sinks.Trace(code, &v1alpha1.Configuration{})
	source := rotation.Source{Source: traced[len(traced)-1], Fingerprint: "f"}
	source.Live = source.Sinks
	source.Routes, source.Unwatched = rotation.NewRouter(code.Given(nil), routeKey).Routes(source.Sinks)
	return source
}

const (
	eachUser = `locals { users = { a = { host = "one", size = 1 } } };resource "t" "r" {;for_each = merge(local.users, {});` +
		`v_wo = "${each.value.host}:${var.pw}";v_wo_version = 1;}`
	eachBlock = `resource "t" "r" {;dynamic "b" {;for_each = ["one"];content {;v_wo = "${b.value}:${var.pw}";v_wo_version = 1;};};}`
	readBack  = `resource "s" "w" {;v_wo = "one:${var.pw}";v_wo_version = 1;};ephemeral "s" "r" { id = s.w.id };` +
		`resource "t" "r" {;v_wo = ephemeral.s.r.v;v_wo_version = 1;}`
)

func TestAChangeInWhatASinkIteratesOverOrReadsBackIsNoticed(t *testing.T) {
	for _, c := range []struct {
		text, old, now string
		noticed        bool
	}{
		{eachUser, `"one"`, `"two"`, true},
		{eachUser, "size = 1", "size = 2", false},
		{eachUser, "{ a =", `{ b = { host = "new" }, a =`, false},
		{eachBlock, `"one"`, `"two"`, true},
		{readBack, `one:`, `two:`, true},
	} {
		was, now := routed(t, c.text), routed(t, strings.Replace(c.text, c.old, c.now, 1))
		key := rotation.Key(was.Sinks[len(was.Sinks)-1])
		entry := rotation.Reroute(record.Source{Delivered: 1, Holders: []string{key}, Routes: was.Routes}, now, nil)
		if entry.Pending != c.noticed || slices.Contains(entry.Holders, key) == c.noticed || len(now.Unwatched) > 0 {
			t.Errorf("%s to %s in %s: got %+v, with %v unwatched", c.old, c.now, c.text, entry, now.Unwatched)
		}
	}
}

func TestWhatOnlyTheEngineKnowsIsNamedAsUnwatched(t *testing.T) {
	source := routed(t, `data "d" "x" {};resource "db" "x" {};locals { host = db.x.address };resource "t" "r" {;for_each = data.d.x.all;`+
		`v_wo = join(each.key, [local.host, data.d.x.port, each.value.user, file("f"), var.pw]);v_wo_version = 1;}`)
	if got, want := fmt.Sprint(source.Unwatched), "[data.d.x db.x each.value.user of t.r file()]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnEntryOfTheReleaseIsWrittenAgainOnlyIfItsSinksMayBeWrong(t *testing.T) {
	for name, c := range map[string]struct {
		text             string
		count            int64
		neighbour, write bool
	}{
		"each.value":                    {eachUser, 3, false, false},
		"a store that never rotated":    {readBack, 0, false, false},
		"a store that did":              {readBack, 1, false, true},
		"siblings that never rotated":   {eachUser, 0, true, false},
		"siblings of which one has had": {eachUser, 1, true, true},
	} {
		source := routed(t, c.text)
		source.HasNeighbour = c.neighbour
		first := rotation.Key(source.Sinks[0])
		entry := record.Source{Count: c.count, Delivered: c.count + 1, Holders: []string{first}, Routes: map[string]string{first: source.Routes[first]}}
		entry = rotation.Reroute(entry, source, nil)
		if write := slices.ContainsFunc(source.Sinks, func(s module.Sink) bool { return !slices.Contains(entry.Holders, rotation.Key(s)) }); write != c.write {
			t.Errorf("%s: got %+v", name, entry)
		}
		if again := rotation.Reroute(entry, source, nil); again.Count != entry.Count || !maps.Equal(again.Routes, source.Routes) {
			t.Errorf("%s: the next run went from %+v to %+v", name, entry, again)
		}
	}
}
