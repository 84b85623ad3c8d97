package secretrotation

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

var modelSeeds = flag.Uint64("model.seeds", 36, "how many worlds the model test makes")

// The real controller runs against a world of Workspaces, systems and pods in which anything may happen between two steps.
func TestReadyMeansThatEverySinkHoldsTheLiveValueAndWithSlotsNoLoginEverFails(t *testing.T) {
	t.Parallel()
	reached := map[string]int{}
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed, reached)
			for range 12 {
				w.disturb()
				for range w.random.IntN(24) {
					w.tick()
				}
				if w.random.IntN(4) == 0 {
					w.settle()
				}
			}
			w.mend()
			w.ask(v1alpha1.RequestAnnotation)
			w.mend()
			w.checkTheEnd()
		})
	}
	for _, state := range []string{
		"Preparing", "Delivering", "Verifying", "Restarting", "Retiring", "RollingBack",
		"Diverged", "RotationHeld", "DeliveryFailed", "AwaitingApproval", "VerifyFailed", "RolledBack", "Succeeded",
	} {
		if reached[state] == 0 && reached["worlds"] == int(*modelSeeds) {
			t.Errorf("no seed reaches %s", state)
		}
	}
}

func (w *world) ask(annotation string) {
	w.edit("a person sets "+annotation, func(r *v1alpha1.SecretRotation) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, annotation, w.unique("token"))
	})
}

// disturb does one of the things that people and systems do.
func (w *world) disturb() {
	ws := w.workspaces[w.random.IntN(len(w.workspaces))]
	switch n := w.random.IntN(22); {
	case n < 6:
		w.ask(v1alpha1.RequestAnnotation)
	case n < 9:
		w.ask([]string{v1alpha1.RollbackAnnotation, v1alpha1.VerifyAnnotation, v1alpha1.RewriteAnnotation}[n-6])
	case n < 11:
		ws.fault = []breakage{sound, refuses, losesTheAnswer}[w.random.IntN(3)]
		w.note("%s %s", ws.name, ws.fault)
	case n < 14:
		ws.approve()
	case n == 14:
		ws.setExists(!ws.exists)
	case n == 15:
		w.checksFail = true
		w.note("checks fail")
	case n == 16:
		w.podsFail = true
		w.note("new pods do not become ready")
	case n < 20:
		w.meddle(n - 17)
	default:
		w.mend()
	}
}

// meddle does what a person should not. With slots, only what must cost no login.
func (w *world) meddle(n int) {
	// A new SecretRotation cannot know of a Workspace that went before it came, or of a slot that is not yet retired.
	forgettable := !slices.ContainsFunc(w.workspaces, func(ws *modelWorkspace) bool { return !ws.exists }) && (w.kind == oneValue || w.rotation().Status.Step == "")
	switch {
	case n == 0 && forgettable:
		w.replaceRotation()
	case w.kind != oneValue:
	case n == 1:
		w.writeLive(w.unique("typed"))
	default:
		w.edit("generate is toggled", func(r *v1alpha1.SecretRotation) {
			if r.Spec.Generate == nil {
				r.Spec = w.spec
			} else {
				r.Spec.Generate, r.Spec.RollbackAfter = nil, nil
			}
		})
	}
}

func (w *world) mend() {
	w.edit("everything is mended", func(r *v1alpha1.SecretRotation) { r.Spec = w.spec })
	w.checksFail, w.podsFail = false, false
	for _, ws := range w.workspaces {
		ws.fault = sound
		ws.setExists(true)
	}
	for approved := true; approved; {
		w.settle()
		approved = false
		for _, ws := range w.workspaces {
			approved = ws.approve() || approved
		}
	}
}

// tick lets one actor take one step. The operator may die at any of its writes.
func (w *world) tick() {
	switch n := w.random.IntN(2*len(w.workspaces) + 3); {
	case n < len(w.workspaces):
		w.workspaces[n].step()
	case n == len(w.workspaces):
		w.runPods()
	default:
		w.reconcile(&saboteur{fault: []fault{died, refused, unanswered}[w.random.IntN(3)], nth: w.random.Int32N(3) + 1, armed: w.random.IntN(4) == 0})
	}
	w.clock.Step(time.Second)
	w.checkValues()
}

// settle runs until nothing moves but retries, however long it waits, and then checks that status tells of any sink that is ahead.
func (w *world) settle() {
	for quiet, rounds := 0, 0; quiet < 5; rounds++ {
		if rounds > 300 {
			w.fail("it never comes to rest")
		}
		before := w.progress()
		for _, ws := range w.workspaces {
			for ws.step(); ws.run != nil; {
				ws.step()
			}
		}
		w.runPods()
		w.reconcile(&saboteur{})
		w.checkValues()
		if quiet++; w.progress() != before {
			quiet = 0
		}
		w.clock.Step(map[bool]time.Duration{false: time.Second, true: modelLimit + 2*time.Second}[quiet >= 2])
	}
	diverged := meta.IsStatusConditionTrue(w.rotation().Status.Conditions, v1alpha1.DivergedCondition)
	for _, ws := range w.writers() {
		if sink := ws.sinks[onlyUser]; w.kind == oneValue && sink != w.live().password && !w.wasLive[sink] && !diverged {
			w.fail("the sink of %s is ahead, nothing moves, and Diverged is not set", ws.name)
		}
	}
}

// checkStatus is for the moment at which the controller has looked at the world and reported.
func (w *world) checkStatus() {
	rotation := w.rotation()
	w.reached[string(rotation.Status.Step)]++
	w.reached[readyCondition(rotation).Reason]++
	for _, c := range rotation.Status.Conditions {
		w.reached[c.Type]++
	}
	if readyCondition(rotation).Status == metav1.ConditionTrue && !w.logsIn(w.live()) {
		w.fail("Ready, but %v does not log in", w.live())
	}
}

// checkValues is for every moment.
func (w *world) checkValues() {
	live := w.live()
	if !w.wasLive[live.password] {
		for _, ws := range w.writers() {
			if !slices.Contains(ws.accepted, live.password) {
				w.fail("%v is published, and the sink of %s has never accepted it", live, ws.name)
			}
		}
		if w.spec.Verify != nil && !w.passed[live] {
			w.fail("%v is published, and has passed no check", live)
		}
		w.wasLive[live.password] = true
	}
	if w.kind != oneValue {
		for _, held := range append(slices.Collect(maps.Values(w.pods)), live) {
			if !w.logsIn(held) {
				w.fail("%v is in use, and does not log in", held)
			}
		}
		return
	}
	stored := slices.Concat(slices.Collect(maps.Values(w.secret(names.Staging("db")).Data)), slices.Collect(maps.Values(w.secret(names.Kept("db")).Data)))
	for _, ws := range w.writers() {
		if sink := ws.sinks[onlyUser]; !w.wasLive[sink] && !slices.ContainsFunc(stored, func(value []byte) bool { return string(value) == sink }) {
			w.fail("the sink of %s holds %q, which no Secret has", ws.name, sink)
		}
	}
}

func (w *world) checkTheEnd() {
	status, live := w.rotation().Status, w.live()
	if readyCondition(w.rotation()).Status != metav1.ConditionTrue || status.Step != "" || status.History[0].Outcome != v1alpha1.OutcomeSucceeded {
		w.fail("with everything mended, a rotation does not succeed")
	}
	for _, ws := range w.writers() {
		for _, sink := range ws.sinks {
			if sink != live.password && w.wasLive[sink] {
				w.fail("%q is retired, and still logs in", sink)
			}
		}
	}
	for name, held := range w.pods {
		if held != live {
			w.fail("pod %s has %v, and the Secret %v", name, held, live)
		}
	}
	for _, left := range w.secrets() {
		if slices.ContainsFunc([]string{names.Staging(""), names.Kept(""), names.Previous(""), "silken-verify-"}, func(prefix string) bool { return strings.HasPrefix(left.Name, prefix) }) {
			w.fail("Secret %s is left", left.Name)
		}
	}
}
