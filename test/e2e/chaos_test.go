//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
)

// The defaults are the short run, which has each fault of a Run once. `make chaos` is the soak.
var (
	chaosSeed       = flag.Uint64("chaos.seed", 1, "the seed of the chaos test's script")
	chaosWorkspaces = flag.Uint("chaos.workspaces", 4, "how many Workspaces the chaos test has")
	chaosSlotted    = flag.Uint("chaos.slots", 0, "how many of those have two slots and a check")
	chaosFaultCount = flag.Uint("chaos.faults", uint(len(chaosFaults)), "how many faults the chaos test injects")
	chaosTime       = flag.Duration("chaos.time", 10*time.Minute, "after how long the chaos test injects no more faults")
)

const (
	// chaosLanes is how many faults are under way at once.
	chaosLanes = 4
	// chaosOperatorEvery keeps kills of the operator rare, since each holds up every lane for a leader election.
	chaosOperatorEvery = 50
)

// chaosStep is a change to one Workspace, and the fault that meets the Run which applies it.
type chaosStep struct {
	number, member int
	change         chaosChange
	fault          chaosFault
	// moment picks one of the calls that the change causes.
	moment int
	// lands is true if a call that is under way takes effect although its caller is killed.
	lands bool
	// settle lets the Workspace recover, and checks it. Otherwise its next fault may meet the recovery.
	settle bool
	// fromRest lets it do so first, for a step that must know which slot is in use.
	fromRest bool
}

// chaosScript depends only on its arguments. How the lanes interleave does not, so a seed repeats the faults and not their timing.
func chaosScript(seed uint64, fleet []*chaosMember, length int) (script []chaosStep) {
	random := rand.New(rand.NewPCG(seed, 0))
	nextMember, nextFault, nextSlotFault := chaosDeck(random, len(fleet)), chaosDeck(random, len(chaosFaults)), chaosDeck(random, len(chaosSlotFaults))
	for number := 1; number <= length; number++ {
		step := chaosStep{
			number: number, member: nextMember(), fault: chaosOperatorKilled,
			moment: random.IntN(60), lands: random.IntN(2) == 0, settle: random.IntN(2) == 0,
		}
		slotted := fleet[step.member].slotted
		if number%chaosOperatorEvery != 0 {
			if slotted && random.IntN(2) == 0 {
				own := chaosSlotFaults[nextSlotFault()]
				step.change, step.fault, step.fromRest = own.change, own.fault, true
				script = append(script, step)
				continue
			}
			step.fault = chaosFaults[nextFault()]
		}
		switch roll := random.IntN(10); {
		case roll < 2 && slotted:
			step.change, step.fromRest = chaosRewrite, true
		case roll < 6:
			step.change = chaosRotate
		case roll < 8 || step.fault.losesCreates:
			step.change = chaosRelabel
		default:
			// The next fault might be one that loses a create, which needs a person.
			step.change, step.settle = chaosResize, true
		}
		script = append(script, step)
	}
	return script
}

// chaosDeck deals each number below size once, in a random order, before it deals any again.
func chaosDeck(random *rand.Rand, size int) func() int {
	var cards []int
	return func() (card int) {
		if len(cards) == 0 {
			cards = random.Perm(size)
		}
		card, cards = cards[0], cards[1:]
		return card
	}
}

func TestChaosLeavesEverySinkEqualToItsSecretAndNothingBehind(t *testing.T) {
	if *chaosWorkspaces == 0 || *chaosFaultCount == 0 || *chaosSlotted > *chaosWorkspaces {
		t.Fatal("-chaos.workspaces and -chaos.faults must be at least 1, and -chaos.slots at most -chaos.workspaces")
	}
	s, began := newScene(t), time.Now()
	t.Logf("seed %d, %d Workspaces in namespace %s", *chaosSeed, *chaosWorkspaces, s.namespace)
	s.approveEveryPlan()
	fleet := make([]*chaosMember, *chaosWorkspaces)
	for i := range fleet {
		fleet[i] = s.newChaosMember(i, i >= len(fleet)-int(*chaosSlotted))
	}
	for _, m := range fleet {
		m.settle(s)
	}

	stopSampling := s.sampleLogins(fleet)
	hits := s.playChaos(fleet, chaosScript(*chaosSeed, fleet, int(*chaosFaultCount)))
	total, table := 0, ""
	for _, name := range slices.Sorted(maps.Keys(hits)) {
		total, table = total+hits[name], table+fmt.Sprintf("\n%4d %s", hits[name], name)
	}
	t.Logf("%d faults hit:%s", total, table)
	if t.Failed() {
		return
	}
	if total == 0 {
		t.Fatal("the time was up before the first fault: raise -chaos.time")
	}

	var runs int64
	for _, m := range fleet {
		runs += m.settle(s).Status.LastRun.Number
	}
	stopSampling()
	s.destroyFleet(fleet)
	t.Logf("%d Runs before the destroys; %s in all", runs, time.Since(began).Round(time.Second))
}

// playChaos plays the script until it ends, the time is up or a step fails, and counts the faults that hit.
func (s *scene) playChaos(fleet []*chaosMember, script []chaosStep) map[string]int {
	var (
		lanes    sync.WaitGroup
		counting sync.Mutex
		hits     = map[string]int{}
		deadline = time.Now().Add(*chaosTime)
	)
	for lane := range chaosLanes {
		lanes.Go(func() {
			for _, step := range script {
				if step.member%chaosLanes != lane || s.Failed() || time.Now().After(deadline) {
					continue
				}
				m := fleet[step.member]
				s.Run(fmt.Sprintf("%d %s %s %s", step.number, m.name, step.change.name, step.fault.name), func(t *testing.T) {
					own := &scene{T: t, namespace: s.namespace, probe: s.probe}
					if step.fromRest {
						m.settle(own)
					}
					step.fault.strike(&chaosTurn{scene: own, m: m, step: step})
					if t.Failed() {
						return
					}
					counting.Lock()
					hits[step.fault.name]++
					counting.Unlock()
					if step.settle {
						m.settle(own)
					}
				})
			}
		})
	}
	lanes.Wait()
	return hits
}
