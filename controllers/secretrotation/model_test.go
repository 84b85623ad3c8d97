package secretrotation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// The real controller runs against a world of Workspaces and systems in which anything may happen between two steps.
func TestReadyMeansThatEverySinkHoldsTheLiveValueAndStatusSaysWhenOneDoesNot(t *testing.T) {
	t.Parallel()
	reached := map[string]int{}
	for seed := range uint64(80) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, rand.New(rand.NewPCG(seed, 0)), reached)
			for range 12 {
				w.disturb()
				for range w.random.IntN(12) {
					w.tick()
				}
				if w.random.IntN(3) == 0 {
					w.settle()
				}
			}
			w.mend()
			if w.settle(); !w.ready() {
				w.fail("with everything mended, it is not Ready")
			}
		})
	}
	for _, state := range []string{"Preparing", "Delivering", "Diverged", "RotationHeld", "DeliveryFailed", "AwaitingApproval", "Succeeded"} {
		if reached[state] == 0 {
			t.Errorf("no seed reaches %s", state)
		}
	}
}

// disturb does one of the things that people and systems do.
func (w *world) disturb() {
	ws := w.workspaces[w.random.IntN(len(w.workspaces))]
	switch n := w.random.IntN(16); {
	case n < 5:
		w.edit("a rotation is requested", func(r *v1alpha1.SecretRotation) {
			metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.RequestAnnotation, w.unique("request"))
		})
	case n < 8:
		ws.fault = []breakage{sound, refuses, losesTheAnswer}[w.random.IntN(3)]
		w.note("%s %s", ws.name, ws.fault)
	case n < 11:
		ws.approve()
	case n == 11:
		ws.setExists(!ws.exists)
	case n == 12:
		w.edit("generate is toggled", func(r *v1alpha1.SecretRotation) {
			r.Spec.Generate = map[bool]*v1alpha1.Generate{true: {Length: 8}}[r.Spec.Generate == nil]
		})
	case n == 13:
		w.writeLive(w.unique("typed"))
	case n == 14 && !slices.ContainsFunc(w.workspaces, func(ws *modelWorkspace) bool { return !ws.exists }):
		// A new SecretRotation cannot know of a Workspace that went before it came.
		w.replaceRotation()
	default:
		w.mend()
	}
}

func (w *world) mend() {
	w.edit("everything is mended", func(r *v1alpha1.SecretRotation) { r.Spec.Generate = &v1alpha1.Generate{Length: 8} })
	for _, ws := range w.workspaces {
		ws.fault = sound
		ws.setExists(true)
	}
	for range 4 {
		w.settle()
		for _, ws := range w.workspaces {
			ws.approve()
		}
	}
}

// tick lets one actor take one step. The operator may die at any of its writes.
func (w *world) tick() {
	if n := w.random.IntN(2 * len(w.workspaces)); n < len(w.workspaces) {
		w.workspaces[n].step()
	} else {
		w.reconcile(&saboteur{fault: []fault{died, refused, unanswered}[n%3], nth: w.random.Int32N(4) + 1, armed: w.random.IntN(4) == 0})
	}
	w.checkNothingIsLost()
}

// settle runs until nothing moves but retries, and then checks that status tells of any sink that is ahead.
func (w *world) settle() {
	for quiet, rounds := 0, 0; quiet < 2; rounds++ {
		if rounds > 100 {
			w.fail("it never comes to rest")
		}
		before := w.progress()
		for _, ws := range w.workspaces {
			for ws.step(); ws.run != nil; ws.step() {
			}
		}
		w.reconcile(&saboteur{})
		w.checkNothingIsLost()
		w.clock.Step(time.Minute)
		if quiet++; w.progress() != before {
			quiet = 0
		}
	}
	diverged := meta.IsStatusConditionTrue(w.rotation().Status.Conditions, v1alpha1.DivergedCondition)
	for _, ws := range w.writers() {
		if ws.sink != w.live() && !w.wasLive[ws.sink] && !diverged {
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
	for _, ws := range w.writers() {
		if w.ready() && ws.sink != w.live() {
			w.fail("Ready, but the sink of %s holds %q and the live Secret %q", ws.name, ws.sink, w.live())
		}
	}
}

func (w *world) checkNothingIsLost() {
	var stored []string
	for _, name := range []string{names.Staging("db"), names.Kept("db")} {
		for _, value := range w.secret(name).Data {
			stored = append(stored, string(value))
		}
	}
	if live := w.live(); !w.wasLive[live] {
		for _, ws := range w.writers() {
			if !slices.Contains(ws.accepted, live) {
				w.fail("%q is published, and the sink of %s has never accepted it", live, ws.name)
			}
		}
		w.wasLive[live] = true
	}
	for _, ws := range w.writers() {
		if !w.wasLive[ws.sink] && !slices.Contains(stored, ws.sink) {
			w.fail("the sink of %s holds %q, which no Secret has", ws.name, ws.sink)
		}
	}
}
