package delivery

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/record"
)

const password = "ephemeral.t.r"

func changed(w *world) { w.spec.DriftCheck = false }
func loseKey(w *world) { w.keyID += "+" }
func asApply(w *world) { w.spec.Type, w.spec.Operation = v1alpha1.RunApply, nil }

func renew(source string) twist    { return func(w *world) { w.values[source] += "+" } }
func vanish(address string) twist  { return func(w *world) { delete(w.stored, address) } }
func reroute(address string) twist { return func(w *world) { w.routes[address] += "+" } }

func rotations(approval v1alpha1.Approval) twist {
	return func(w *world) { w.spec.Configuration.RotationApproval = approval }
}

// applied makes some changes and applies them.
func applied(twists ...twist) twist {
	return func(w *world) {
		for _, change := range twists {
			change(w)
		}
		if reason := w.run(); reason != "" {
			w.Fatalf("setting up ended in %s: %s", reason, w.report.Message)
		}
	}
}

func versioned(w *world) { w.versioned["var.script"] = true }

var (
	script      = with("t.script", block{source: "var.script", untraced: true, replaced: true})
	provisioner = applied(renew("var.script"), versioned, script)
	randoms     = applied(renew(password), with("t.r1", block{source: password}), with("t.r2", block{source: password}))
	secondLogin = applied(with("t.inner", block{login: "t.a"}))
)

type story struct {
	twists []twist
	// want has the reason, the resources that the last Run wrote, those that are stale, and the source's version.
	want string
	// says is part of the message.
	says string
}

func tell(t *testing.T, source string, stories map[string]story) {
	for name, c := range stories {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, change := range c.twists {
				change(w)
			}
			reason, version, written := w.run(), int64(0), []string{}
			for _, rotation := range w.report.Rotations {
				if rotation.Source == source {
					version = rotation.Version
				}
			}
			for address, times := range w.writes {
				written = append(written, slices.Repeat([]string{address}, times)...)
			}
			slices.Sort(written)
			got := fmt.Sprintf("%s|%s|%s|%d", reason, strings.Join(written, " "), strings.Join(w.stale(), " "), version)
			if got != c.want || !strings.Contains(w.report.Message, c.says) {
				t.Errorf("got  %s\nwant %s\nafter %q: %s", got, c.want, w.commands, w.report.Message)
			}
			w.checkClaims()
		})
	}
}

// checkClaims fails if a source is shown as delivered while something that it feeds lacks its value.
func (w *world) checkClaims() {
	for _, rotation := range w.report.Rotations {
		for _, address := range w.stale() {
			if _, exists := w.stored[address]; exists && rotation.PendingVersion == 0 && w.blocks[address].source == rotation.Source {
				w.Fatalf("%s is delivered, and %s lacks it, after %q", rotation.Source, address, w.commands)
			}
		}
	}
}

func TestOnlyARunThatSucceedsDeliversAValueWithNoSink(t *testing.T) {
	for name, c := range map[string]struct {
		trouble []twist
		reason  v1alpha1.Reason
	}{
		"a plan that fails part-way": {[]twist{secondLogin, func(w *world) { w.held["t.a"] = "changed by hand" }}, v1alpha1.ReasonPlanFailed},
		"an apply that fails":        {[]twist{with("t.other", block{size: 1}), at("t.other", refuses)}, v1alpha1.ReasonApplyFailed},
		"no failure":                 {},
	} {
		w := newWorld(t)
		w.spec.Configuration.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "token"}}
		for _, change := range append(c.trouble, renew("var.token"), renew("var.new"), with("t.new", block{source: "var.new", login: "t.a"})) {
			change(w)
		}
		if reason := w.run(); reason != c.reason || w.delivered("var.token") != (reason == "") || w.delivered("var.new") != (reason != v1alpha1.ReasonPlanFailed) {
			t.Errorf("%s: got %q, and %v delivered", name, reason, w.report.Delivered)
		}
	}
}

func TestAVersionVariableDeliversAValueWithNoSink(t *testing.T) {
	next, manual, auto := renew("var.script"), under(v1alpha1.ApprovalManual), rotations(v1alpha1.ApprovalAuto)
	resize := with("t.other", block{size: 1})
	// Before its versions were counted, such a value was only accepted.
	uncounted := applied(next, script)
	tell(t, "var.script", map[string]story{
		"the first value":                 {twists: []twist{next, versioned, script}, want: "|t.script||1"},
		"the same value":                  {twists: []twist{provisioner}, want: "|||1"},
		"a new value":                     {twists: []twist{provisioner, next}, want: "|t.script||2"},
		"a failed provisioner":            {twists: []twist{provisioner, next, at("t.script", taints)}, want: "ApplyFailed||t.script|1"},
		"is run again":                    {twists: []twist{provisioner, next, at("t.script", taints), firstTry}, want: "|t.script||2"},
		"another failure holds it":        {twists: []twist{provisioner, next, resize, at("t.other", refuses)}, want: "ApplyFailed|t.script||1"},
		"and does not repeat it":          {twists: []twist{provisioner, next, resize, at("t.other", refuses), firstTry}, want: "|||2"},
		"a saved version is no proof":     {twists: []twist{provisioner, next, at("t.script", refusesButSaves), firstTry}, want: "|t.script||3"},
		"nor are other targets":           {twists: []twist{provisioner, next, operate(v1alpha1.Operation{Targets: []string{"t.a"}})}, want: "||t.script|1"},
		"it goes past a backlog":          {twists: []twist{provisioner, manual, auto, resize, next, apart}, want: "|t.script||2"},
		"also after a failure":            {twists: []twist{provisioner, manual, auto, resize, next, apart, at("t.script", taints), firstTry}, want: "|t.script||2"},
		"unless it needs the backlog":     {twists: []twist{provisioner, manual, auto, resize, with("t.script", block{source: "var.script", untraced: true, needs: "t.other"}), next, apart}, want: "RotationBlocked||t.script|0"},
		"it waits for approval":           {twists: []twist{provisioner, rotations(v1alpha1.ApprovalManual), next}, want: "AwaitingApproval||t.script|0"},
		"a version that drives nothing":   {twists: []twist{applied(next, versioned), next, resize}, want: "SinkNotRotatable|||1", says: "versionVariable changes nothing"},
		"an upgrade runs nothing":         {twists: []twist{uncounted, versioned}, want: "|||1"},
		"but for a value that is new":     {twists: []twist{uncounted, versioned, next}, want: "|t.script||2"},
		"a lost record takes an approval": {twists: []twist{provisioner, loseRecord}, want: "AwaitingApproval|t.a t.b||0", says: "replaces t.script"},
		"beside sinks it needs a success": {
			twists: []twist{provisioner, applied(with("t.sink", block{source: "var.script"})), next, at("t.script", taints)}, want: "ApplyFailed|t.sink|t.script|1",
		},
	})
}

func TestARotationLeavesOutNoProvisionerThatItsVersionDrives(t *testing.T) {
	next, gated := renew("var.script"), applied(under(v1alpha1.ApprovalManual), rotations(v1alpha1.ApprovalAuto))
	beside := applied(provisioner, with("t.sink", block{source: "var.script"}))
	triggered := func(by string) twist {
		return applied(with("t.then", block{source: "var.script", untraced: true, trigger: by}))
	}
	fails := func(address string) twist {
		return func(w *world) { next(w); apart(w); at(address, taints)(w); firstTry(w) }
	}
	taintOther := func(w *world) { w.stored["t.other"] = attributes{ID: "id", Version: 1, Tainted: true} }
	tell(t, "var.script", map[string]story{
		"beside a sink":             {twists: []twist{beside, gated, fails("t.script")}, want: "|t.script||2"},
		"with a newer value":        {twists: []twist{beside, gated, fails("t.script"), next}, want: "|t.script t.sink||3"},
		"one that has gone":         {twists: []twist{beside, gated, fails("t.script"), vanish("t.script")}, want: "|t.script||2"},
		"one that a sink triggers":  {twists: []twist{beside, triggered("t.sink"), gated, fails("t.then")}, want: "|t.then||2"},
		"a trigger with no sink":    {twists: []twist{provisioner, triggered("t.script"), gated, fails("t.then")}, want: "|t.then||2"},
		"but what else is tainted":  {twists: []twist{beside, gated, taintOther, fails("t.script")}, want: "|t.script||2"},
		"it waits if inputs differ": {twists: []twist{beside, gated, fails("t.script"), changed}, want: "RotationBlocked||t.script|0", says: "t.script"},
	})
}

func TestAPasswordThatAProviderLogsInWithIsWrittenFirst(t *testing.T) {
	manual, auto := under(v1alpha1.ApprovalManual), rotations(v1alpha1.ApprovalAuto)
	strictly := func(w *world) { w.spec.Configuration.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse} }
	dragging := with("t.a", block{source: "var.pw", needs: "t.other"})
	inner := applied(renew("var.inner"), with("t.inner", block{source: "var.inner", login: "t.a"}))
	resize := with("t.other", block{size: 1})
	tell(t, "var.pw", map[string]story{
		"under a gate":                 {twists: []twist{secondLogin, closedWindow, rotate, apart}, want: "|t.a t.b||2"},
		"in strict mode":               {twists: []twist{secondLogin, strictly, rotate}, want: "|t.a t.b||2"},
		"in a retry":                   {twists: []twist{secondLogin, renew("var.pw")}, want: "|t.a t.b||2"},
		"after a saved companion":      {twists: []twist{secondLogin, renew("var.pw"), at("t.a", refusesButSaves), firstTry}, want: "|t.a t.b||3"},
		"not without approval":         {twists: []twist{secondLogin, manual, rotate, apart}, want: "AwaitingApproval||t.a t.b|0"},
		"which a rehearsal can get":    {twists: []twist{secondLogin, manual, rotate, apart, rehearse, firstTry, approveLast, inEarnest}, want: "|t.a t.b||2"},
		"past a backlog":               {twists: []twist{secondLogin, manual, auto, resize, rotate, apart}, want: "|t.a t.b||2"},
		"which it does not drag along": {twists: []twist{secondLogin, manual, auto, resize, dragging, rotate, apart}, want: "RotationBlocked||t.a t.b|0"},
		"with a change":                {twists: []twist{secondLogin, resize, changed, rotate}, want: "|t.a t.b||2"},
		"but with no part of it":       {twists: []twist{secondLogin, resize, dragging, changed, rotate}, want: "PlanFailed||t.a t.b|1", says: "login is refused"},
		"before a sink behind it":      {twists: []twist{inner, rotate, renew("var.inner")}, want: "|t.a t.b t.inner||2"},
		"never for half of a source":   {twists: []twist{applied(with("t.b", block{source: "var.pw", login: "t.a"})), rotate}, want: "PlanFailed||t.a t.b|1"},
	})
}

func TestAllTheSinksOfAnEphemeralResourceAreWrittenTogether(t *testing.T) {
	both := "|t.r1 t.r2||2"
	tell(t, password, map[string]story{
		"when they are made":           {twists: []twist{renew(password), with("t.r1", block{source: password}), with("t.r2", block{source: password})}, want: "|t.r1 t.r2||1"},
		"when one has gone":            {twists: []twist{randoms, vanish("t.r1")}, want: both},
		"when one is added":            {twists: []twist{randoms, with("t.r3", block{source: password})}, want: "|t.r1 t.r2 t.r3||2"},
		"when the author bumps one":    {twists: []twist{randoms, with("t.r1", block{source: password, bump: 1})}, want: both},
		"when one is replaced":         {twists: []twist{randoms, operate(v1alpha1.Operation{Replace: []string{"t.r1"}})}, want: both},
		"even if it alone is aimed at": {twists: []twist{randoms, vanish("t.r1"), operate(v1alpha1.Operation{Targets: []string{"t.r1"}})}, want: both},
		"or aimed at and replaced":     {twists: []twist{randoms, operate(v1alpha1.Operation{Targets: []string{"t.r1"}, Replace: []string{"t.r1"}})}, want: both},
		"again after a failure":        {twists: []twist{randoms, vanish("t.r1"), at("t.r2", refuses), firstTry}, want: "|t.r1 t.r2||3"},
		"not past a gate":              {twists: []twist{randoms, rotations(v1alpha1.ApprovalManual), vanish("t.r1")}, want: "AwaitingApproval|||0", says: "1 to add, 1 to change"},
		"but with one approval":        {twists: []twist{randoms, reportDrift, vanish("t.r1"), firstTry, approveLast}, want: both},
		"not for another attribute":    {twists: []twist{randoms, with("t.r1", block{source: password, size: 1})}, want: "|||1"},
		"nor when one is removed":      {twists: []twist{randoms, without("t.r1")}, want: "|||1"},
		"nor for another's rotation":   {twists: []twist{randoms, reportDrift, vanish("t.r1"), rotate, apart}, want: "|t.a t.b||1"},
	})
}

func TestAWriteThatNoNewValueCausedReplacesNothingWithoutApproval(t *testing.T) {
	fragile := with("t.a", block{source: "var.pw", replaced: true})
	follower := applied(with("t.follower", block{follows: "t.a", replaced: true}))
	move := func(w *world) { without("t.a")(w); with("t.moved", block{source: "var.pw", from: "t.a"})(w) }
	const why = "replaces t.a while var.pw is written again"
	tell(t, "var.pw", map[string]story{
		"a move writes nothing":         {twists: []twist{move}, want: "|||1"},
		"nor does one under a gate":     {twists: []twist{under(v1alpha1.ApprovalNonDestructive), move}, want: "|||1"},
		"a lost record":                 {twists: []twist{fragile, loseRecord}, want: "AwaitingApproval|||0", says: why},
		"under NonDestructive":          {twists: []twist{fragile, under(v1alpha1.ApprovalNonDestructive), loseRecord, apart}, want: "AwaitingApproval|||0", says: why},
		"a lost key":                    {twists: []twist{fragile, loseKey}, want: "AwaitingApproval|||0", says: why},
		"a changed route":               {twists: []twist{fragile, reroute("t.b")}, want: "AwaitingApproval|||1", says: why},
		"asking again changes nothing":  {twists: []twist{fragile, reroute("t.b"), firstTry}, want: "AwaitingApproval|||1", says: why},
		"an approval lets it through":   {twists: []twist{fragile, loseRecord, firstTry, approveLast}, want: "|t.a t.b||2"},
		"also for a route":              {twists: []twist{fragile, reroute("t.b"), firstTry, approveLast}, want: "|t.a t.b||2"},
		"so does a new value":           {twists: []twist{fragile, reroute("t.b"), firstTry, rotate}, want: "|t.a t.b||2"},
		"a write in place goes ahead":   {twists: []twist{loseKey}, want: "|t.a t.b||2"},
		"but not what it then replaces": {twists: []twist{follower, loseKey, firstTry}, want: "AwaitingApproval|||0", says: "replaces t.follower"},
		"later rotations are free":      {twists: []twist{applied(loseKey), fragile, rotate}, want: "|t.a t.b||3"},
		"and so are later replacements": {twists: []twist{applied(loseKey), with("t.other", block{replaced: true, bump: 1})}, want: "|t.other||2"},
	})
}

func TestWhateverHappensToEveryKindOfSourceNoneIsCalledDeliveredThatSomethingLacks(t *testing.T) {
	dice := rand.New(rand.NewPCG(13, 14))
	twists := []twist{
		rotate, renew("var.script"), renew("var.script"), loseKey, apart, asApply, approves, reroute("t.b"), vanish("t.r1"),
		under(v1alpha1.ApprovalAuto), under(v1alpha1.ApprovalManual), under(v1alpha1.ApprovalNonDestructive), rotations(v1alpha1.ApprovalAuto),
		operate(v1alpha1.Operation{Targets: []string{"t.r2"}, Replace: []string{"t.r2"}}), with("t.other", block{size: 2}),
		at("t.a", refuses), at("t.a", refusesButSaves), at("t.r2", refusesButSaves), at("t.script", taints), at("t.script", refusesButSaves), at("t.other", refuses),
	}
	for range 150 {
		w := newWorld(t)
		applied(provisioner, randoms, secondLogin)(w)
		for range 12 {
			twists[dice.IntN(len(twists))](w)
			if w.spec.Type != v1alpha1.RunOperate {
				w.spec.Operation = nil
			}
			w.run()
			w.checkClaims()
		}
		clear(w.faults)
		if applied(asApply, approves)(w); len(w.stale()) > 0 || !w.delivered("var.script") {
			t.Fatalf("with no fault left, %v lack their values after %q", w.stale(), w.commands)
		}
		kept, err := record.Decode(w.record, record.Owner{}, "memory")
		for name, entry := range kept.Sources {
			if entry.Pending || entry.Unasked || err != nil {
				t.Fatalf("%s is left at %+v (%v)", name, entry, err)
			}
		}
	}
}
