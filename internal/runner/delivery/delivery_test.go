package delivery

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

type twist func(*world)

func rotate(w *world)      { w.values["var.pw"] += "+"; w.spec.Cause = v1alpha1.CauseRotation }
func apart(w *world)       { w.spec.Type = v1alpha1.RunRotate }
func destroy(w *world)     { w.spec.Type, w.spec.DriftCheck = v1alpha1.RunDestroy, false }
func rehearse(w *world)    { w.spec.Rehearsal = true }
func inEarnest(w *world)   { w.spec.Rehearsal = false }
func approves(w *world)    { w.approves = true }
func loseRecord(w *world)  { w.record = nil }
func loseState(w *world)   { w.stored, w.serial = map[string]attributes{}, 0 }
func followed(w *world)    { w.dependencies = []string{"t.a"} }
func firstTry(w *world)    { w.run() }
func reportDrift(w *world) { w.spec.Configuration.Drift = v1alpha1.DriftReport }

func under(approval v1alpha1.Approval) twist {
	return func(w *world) { w.spec.Configuration.Approval = approval }
}

func with(address string, b block) twist { return func(w *world) { w.blocks[address] = b } }
func without(address string) twist       { return func(w *world) { delete(w.blocks, address) } }
func at(address string, f fault) twist   { return func(w *world) { w.faults[address] = f } }

func operate(op v1alpha1.Operation) twist {
	return func(w *world) { w.spec.Type, w.spec.Operation, w.spec.DriftCheck = v1alpha1.RunOperate, &op, false }
}

func approveLast(w *world) { w.spec.ApprovedPlan = w.report.Plan.ID }

func closedWindow(w *world) {
	w.spec.Configuration.Windows = []v1alpha1.Window{{Kind: v1alpha1.WindowDeny, Schedule: "* * * * *", Duration: metav1.Duration{Duration: time.Hour}}}
}

func TestWhatARunDoesAndWhatItLeaves(t *testing.T) {
	manual, careful, never := under(v1alpha1.ApprovalManual), under(v1alpha1.ApprovalNonDestructive), under(v1alpha1.ApprovalNever)
	resize, add := with("t.other", block{size: 1}), with("t.new", block{})
	autoRotate := func(w *world) { w.spec.Configuration.RotationApproval = v1alpha1.ApprovalAuto }
	for name, c := range map[string]struct {
		twists   []twist
		reason   v1alpha1.Reason
		commands string
		// writes counts those of t.a and t.b, and stale names the sinks that lack the value.
		writes, stale string
		version       int64
	}{
		"nothing has changed":         {nil, "", "apply", "0 0", "", 1},
		"a rotation goes sinks first": {[]twist{rotate}, "", "apply t.a t.b, apply", "1 1", "", 2},
		"with a change it is settled": {[]twist{rotate, resize, func(w *world) { w.spec.DriftCheck = false }}, "", "apply, apply", "1 1", "", 2},
		"a refused write is pending":  {[]twist{rotate, at("t.b", refuses)}, "ApplyFailed", "apply t.a t.b", "1 0", "t.b", 1},
		"strict mode sees their plan": {
			[]twist{rotate, func(w *world) { w.spec.Configuration.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse} }},
			"", "plan t.a t.b, apply t.a t.b, plan, apply", "1 1", "", 2,
		},
		"and retried as that version": {[]twist{rotate, at("t.b", refuses), firstTry}, "", "apply t.a t.b, apply", "0 1", "", 2},
		"a saved companion takes a new version": {
			[]twist{rotate, at("t.b", refusesButSaves), firstTry}, "", "apply t.a t.b, apply, apply, apply", "1 1", "", 3,
		},
		"a killed engine proves nothing":     {[]twist{rotate, at("t.b", kills)}, "EngineKilled", "apply t.a t.b", "1 1", "", 1},
		"a lost record costs one write":      {[]twist{rotate, firstTry, loseRecord}, "", "trial, plan t.a t.b, apply t.a t.b, plan, apply", "1 1", "", 3},
		"a lost state stops the Run":         {[]twist{loseState}, "StateLost", "", "0 0", "", 0},
		"even with the record gone":          {[]twist{loseState, loseRecord, func(w *world) { w.spec.Lineage = "lineage" }}, "StateLost", "", "0 0", "", 0},
		"Manual waits for a change":          {[]twist{manual, resize}, "AwaitingApproval", "plan, wait", "0 0", "", 0},
		"and applies the plan when told":     {[]twist{manual, resize, approves}, "", "plan, wait, apply", "0 0", "", 1},
		"or when it is approved later":       {[]twist{manual, resize, firstTry, approveLast}, "", "plan, apply", "0 0", "", 1},
		"but not another plan":               {[]twist{manual, resize, firstTry, approveLast, add}, "AwaitingApproval", "plan, wait", "0 0", "", 0},
		"nor the same one with a new value":  {[]twist{manual, rotate, firstTry, approveLast, rotate}, "AwaitingApproval", "plan, wait", "0 0", "t.a t.b", 0},
		"nor the same one twice":             {[]twist{manual, resize, firstTry, approveLast, at("t.other", refuses), firstTry}, "AwaitingApproval", "plan, wait", "0 0", "", 0},
		"NonDestructive holds a deletion":    {[]twist{careful, without("t.other")}, "AwaitingApproval", "plan, wait", "0 0", "", 0},
		"but not a rotated sink's replacing": {[]twist{careful, with("t.a", block{source: "var.pw", replaced: true}), followed, rotate, apart}, "", "plan, apply, plan, apply", "1 1", "", 2},
		"drift is only reported":             {[]twist{reportDrift, resize}, "DriftDetected", "plan", "0 0", "", 0},
		"a window holds a change":            {[]twist{closedWindow, resize}, "WindowClosed", "plan", "0 0", "", 0},
		"but no rotation":                    {[]twist{closedWindow, followed, rotate, apart}, "", "plan, apply, plan, apply", "1 1", "", 2},
		"a rotation leaves the backlog out": {
			[]twist{manual, autoRotate, resize, followed, rotate, apart}, "", "plan, trial, plan t.a t.b, apply t.a t.b, plan, plan t.a t.b, apply t.a t.b", "1 1", "", 2,
		},
		"unless a sink needs it": {
			[]twist{manual, autoRotate, resize, with("t.a", block{source: "var.pw", needs: "t.other"}), followed, rotate, apart},
			"RotationBlocked", "plan, trial, plan t.a t.b", "0 0", "t.a t.b", 0,
		},
		"also behind a window": {
			[]twist{closedWindow, resize, with("t.a", block{source: "var.pw", needs: "t.other"}), followed, rotate, apart},
			"RotationBlocked", "plan, trial, plan t.a t.b", "0 0", "t.a t.b", 0,
		},
		"lone sinks go first past a gate": {[]twist{careful, rotate, apart}, "", "plan t.a t.b, apply t.a t.b, plan, apply", "1 1", "", 2},
		"unless one of them is missing": {
			[]twist{careful, func(w *world) { delete(w.stored, "t.b") }, rotate, apart}, "", "plan, apply, plan, apply", "1 1", "", 2,
		},
		"and still leave the backlog out": {
			[]twist{careful, resize, rotate, apart}, "", "plan t.a t.b, apply t.a t.b, plan, trial, plan t.a t.b, apply t.a t.b", "1 1", "", 2,
		},
		"and drag none of it along": {
			[]twist{careful, resize, with("t.a", block{source: "var.pw", needs: "t.other"}), rotate, apart},
			"RotationBlocked", "plan t.a t.b, trial t.a t.b, plan t.a t.b", "0 0", "t.a t.b", 0,
		},
		"a rehearsal writes nothing":  {[]twist{rotate, rehearse}, "AwaitingOthers", "plan t.a t.b", "0 0", "t.a t.b", 0},
		"is held with no changes too": {[]twist{manual, rehearse}, "AwaitingOthers", "plan", "0 0", "", 0},
		"does not wait for a person":  {[]twist{manual, rotate, rehearse, approves}, "AwaitingApproval", "plan", "0 0", "t.a t.b", 0},
		"meets the windows":           {[]twist{closedWindow, resize, rehearse}, "WindowClosed", "plan", "0 0", "", 0},
		"and the journal":             {[]twist{add, at("t.new", kills), firstTry, rehearse}, "CreatesUnsaved", "plan", "0 0", "", 0},
		"takes an approval":           {[]twist{manual, rotate, apart, rehearse, firstTry, approveLast}, "AwaitingOthers", "plan", "0 0", "t.a t.b", 0},
		"leaves the backlog out":      {[]twist{manual, autoRotate, resize, followed, rotate, apart, rehearse}, "AwaitingOthers", "plan, trial, plan t.a t.b", "0 0", "t.a t.b", 0},
		"and keeps the approval for the real Run": {
			[]twist{manual, rotate, apart, rehearse, firstTry, approveLast, firstTry, inEarnest}, "", "plan, apply, plan, apply", "1 1", "", 2,
		},
		"Never only plans":                    {[]twist{never, rotate}, "PlanOnly", "plan", "0 0", "t.a t.b", 0},
		"and destroys nothing":                {[]twist{never, destroy}, "PlanOnly", "plan", "0 0", "", 0},
		"another ref passes no gate":          {[]twist{manual, rotate, operate(v1alpha1.Operation{PlanRef: "pr"})}, "", "plan", "0 0", "t.a t.b", 0},
		"an operation applies once":           {[]twist{rotate, operate(v1alpha1.Operation{Targets: []string{"t.a"}})}, "", "apply t.a", "1 0", "t.b", 1},
		"a killed create is not repeated":     {[]twist{add, at("t.new", kills), firstTry}, "CreatesUnsaved", "plan", "0 0", "", 0},
		"until a person says so":              {[]twist{add, at("t.new", kills), firstTry, func(w *world) { w.spec.Acknowledged = "journal1" }}, "", "apply", "0 0", "", 1},
		"it does not hold a rotation":         {[]twist{add, at("t.new", kills), firstTry, followed, rotate, apart}, "", "plan, trial, plan t.a t.b, apply t.a t.b, plan, plan t.a t.b, apply t.a t.b", "1 1", "", 2},
		"but a destroy would leave it behind": {[]twist{add, at("t.new", kills), firstTry, destroy}, "CreatesUnsaved", "plan", "0 0", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, change := range c.twists {
				change(w)
			}
			reason, version := w.run(), int64(0)
			for _, rotation := range w.report.Rotations {
				version = rotation.Version
			}
			got := fmt.Sprintf("%s | %s | %d %d | %s | %d", reason, strings.Join(w.commands, ", "), w.writes["t.a"], w.writes["t.b"], strings.Join(w.stale(), " "), version)
			if want := fmt.Sprintf("%s | %s | %s | %s | %d", c.reason, c.commands, c.writes, c.stale, c.version); got != want {
				t.Errorf("got  %s\nwant %s\n%s", got, want, w.report.Message)
			}
		})
	}
}

func TestADestroyRemovesTheRecordOnlyIfItSucceeds(t *testing.T) {
	w := newWorld(t)
	destroy(w)
	w.faults["t.b"] = refuses
	if reason := w.run(); reason != v1alpha1.ReasonDestroyFailed || w.record == nil {
		t.Fatalf("got %q, with the record %s", reason, w.record)
	}
	if reason := w.run(); reason != "" || w.record != nil || len(w.stored) > 0 {
		t.Errorf("got %q, with the record %s and the state %v", reason, w.record, w.stored)
	}
}

func TestACreateThatLeftTheModuleAfterAKillIsNamedOnce(t *testing.T) {
	w := newWorld(t)
	w.blocks["t.new"], w.faults["t.new"] = block{}, kills
	w.run()
	delete(w.blocks, "t.new")
	for _, want := range []int{1, 0} {
		if reason := w.run(); reason != "" || strings.Count(fmt.Sprint(w.report.Warnings), "may have created t.new") != want {
			t.Errorf("got %q and %v, want %d warnings", reason, w.report.Warnings, want)
		}
	}
}

func TestWhateverGoesWrongNoValueIsCalledDeliveredThatASinkLacks(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	twists := []twist{
		rotate, rotate, loseRecord, apart, approves, under(v1alpha1.ApprovalAuto), under(v1alpha1.ApprovalManual), under(v1alpha1.ApprovalNonDestructive),
		func(w *world) { w.spec.Type = v1alpha1.RunApply }, with("t.c", block{source: "var.pw", replaced: true}), with("t.other", block{size: 2}),
		at("t.a", refuses), at("t.b", refusesButSaves), at("t.b", kills), at("t.other", refuses),
	}
	for range 500 {
		w := newWorld(t)
		for range 12 {
			twists[random.IntN(len(twists))](w)
			if w.run(); w.delivered("var.pw") && w.report.Applied && len(w.stale()) > 0 {
				t.Fatalf("delivered, and %v lack the value, after %v", w.stale(), w.commands)
			}
		}
		clear(w.faults)
		w.spec.Type, w.approves, w.spec.Acknowledged = v1alpha1.RunApply, true, "journal1"
		if reason := w.run(); reason != "" || !w.delivered("var.pw") || len(w.stale()) > 0 {
			t.Fatalf("with no fault left, got %q, and %v lack the value: %s", reason, w.stale(), w.report.Message)
		}
	}
}
