package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/state"
)

func renewSlot(address, inUse string) twist {
	return func(w *world) {
		w.spec.Type, w.spec.Renewal = v1alpha1.RunRenew, &v1alpha1.SlotRenewal{Address: address, InUse: inUse}
	}
}

func TestARenewalReplacesItsResourceAndSparesTheOneInUse(t *testing.T) {
	a, alone := renewSlot("t.a", "t.b"), func(w *world) { w.spec.Renewal.Apart = true }
	halfApplied := func(w *world) { w.stored["t.new"] = attributes{ID: "of a change that failed"} }
	gone := func(address string) twist { return func(w *world) { delete(w.stored, address) } }
	for name, c := range map[string]struct {
		twists            []twist
		reason            v1alpha1.Reason
		commands, written string
	}{
		"it applies once":                     {[]twist{a}, "", "plan, apply", "t.a"},
		"with what follows from it":           {[]twist{a, with("t.other", block{triggeredBy: "t.a"})}, "", "plan, apply", "t.a t.other"},
		"the other slot may be elsewhere":     {[]twist{renewSlot("t.a", "")}, "", "plan, apply", "t.a"},
		"an interrupted one goes on":          {[]twist{a, gone("t.a")}, "", "plan, apply", "t.a"},
		"a lost credential is made again":     {[]twist{a, gone("t.b")}, "", "plan, apply", "t.a t.b"},
		"an unknown address fails":            {[]twist{renewSlot("t.typo", "t.b")}, "RenewalRefused", "plan", ""},
		"and so does the other slot's":        {[]twist{renewSlot("t.a", "t.typo")}, "RenewalRefused", "plan", ""},
		"and one that has left the module":    {[]twist{a, without("t.a")}, "RenewalRefused", "plan", ""},
		"the one in use is not replaced":      {[]twist{a, with("t.b", block{source: "var.pw", triggeredBy: "t.a"})}, "RenewalRefused", "plan", ""},
		"nor changed":                         {[]twist{a, with("t.b", block{source: "var.pw", size: 1})}, "RenewalRefused", "plan", ""},
		"nor destroyed":                       {[]twist{a, without("t.b")}, "RenewalRefused", "plan", ""},
		"NonDestructive asks":                 {[]twist{a, under(v1alpha1.ApprovalNonDestructive), with("t.a", block{}), func(w *world) { w.values = nil }}, "AwaitingApproval", "plan, wait", ""},
		"Manual applies once it is approved":  {[]twist{a, under(v1alpha1.ApprovalManual), approves}, "", "plan, wait, apply", "t.a"},
		"Never only plans":                    {[]twist{a, under(v1alpha1.ApprovalNever)}, "PlanOnly", "plan", ""},
		"a window holds it":                   {[]twist{a, closedWindow}, "WindowClosed", "plan", ""},
		"a failed apply is no renewal":        {[]twist{a, at("t.a", refuses)}, "ApplyFailed", "plan, apply", ""},
		"apart costs nothing with no others":  {[]twist{a, alone}, "", "plan, apply", "t.a"},
		"a half-applied change is not undone": {[]twist{a, alone, halfApplied, with("t.other", block{triggeredBy: "t.a"})}, "", "plan, trial, plan t.a t.other, apply t.a t.other", "t.a t.other"},
		"nor dragged along":                   {[]twist{a, alone, with("t.other", block{size: 1}), with("t.a", block{source: "var.pw", needs: "t.other"})}, "RotationBlocked", "plan, trial, plan t.a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, change := range c.twists {
				change(w)
			}
			reason := w.run()
			got := fmt.Sprintf("%s | %s | %s | %t", reason, strings.Join(w.commands, ", "), strings.Join(slices.Sorted(maps.Keys(w.writes)), " "), w.report.Renewed)
			if want := fmt.Sprintf("%s | %s | %s | %t", c.reason, c.commands, c.written, c.reason == ""); got != want {
				t.Errorf("got  %s\nwant %s\n%s", got, want, w.report.Message)
			}
		})
	}
}

var errUnreadable = errors.New("the backend is down")

type unreadable struct{ *world }

func (unreadable) Pull(context.Context) (*state.State, error) { return nil, errUnreadable }

func TestARenewalIsReportedEvenIfItsStateCannotBeReadAfterwards(t *testing.T) {
	w := newWorld(t)
	renewSlot("t.other", "t.b")(w)
	kept, err := ledger.Open(t.Context(), w, record.Claimant{KeyID: w.keyID})
	if err != nil {
		t.Fatal(err)
	}
	before, _ := w.Pull(t.Context())
	order := Order{Run: &v1alpha1.Run{Spec: w.spec}, Key: key}
	order.Sources = append(order.Sources, w.source("var.pw"))
	if _, err := Deliver(t.Context(), Tools{w, unreadable{w}, kept, w}, order, before); !errors.Is(err, errUnreadable) || !w.report.Renewed {
		t.Errorf("got %v, and renewed is %t", err, w.report.Renewed)
	}
}
