package delivery

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// An apply is cut off at a random step, with the state and the journal each as they were at some earlier one.
func TestWhereverAnApplyIsKilledNothingIsCreatedTwiceUnasked(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	for range 5000 {
		stored := map[string]string{"t.replaced": "old"}
		j := &journal{existing: maps.Clone(stored), planned: map[string]bool{}, begun: map[string]record.Create{}}
		stages := map[string]tofu.Stage{}
		addresses := []string{"t.replaced", "t.a", "t.b[0]", "t.b[1]"}
		for _, address := range addresses {
			j.note(tofu.Creation{Stage: tofu.Planned, Address: address})
		}
		written, inMemory := j.entry(false), maps.Clone(stored)
		for range random.IntN(12) {
			if address := addresses[random.IntN(len(addresses))]; stages[address] < tofu.Completed {
				stages[address]++
				step := tofu.Creation{Stage: stages[address], Address: address}
				if step.Stage == tofu.Completed {
					step.ID = "new-" + address
					inMemory[address] = step.ID
				}
				j.note(step)
			}
			if random.IntN(2) == 0 {
				written = j.entry(false)
			}
			if random.IntN(4) == 0 {
				stored = maps.Clone(inMemory)
			}
		}
		replanned := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return strings.HasPrefix(stored[address], "new-") })
		twice := slices.ContainsFunc(replanned, func(address string) bool { return stages[address] > tofu.Planned })
		if left := written.Unsaved(stored); twice && !left.Forbids(replanned) {
			t.Fatalf("a killed pod's journal %+v lets %v be created, after %v with state %v", left, replanned, stages, stored)
		}
		if left := j.entry(true).Unsaved(stored); left.Forbids(replanned) != twice {
			t.Fatalf("a killed engine's journal %+v is wrong about %v, after %v with state %v", left, replanned, stages, stored)
		}
	}
}

func TestAnIDStaysTextInItsImportBlock(t *testing.T) {
	const id = "a\"\n}${b}%{c}\\"
	text := (&Unsaved{Creates: []record.Create{{Address: `t.a["x"]`, ID: id}, {Address: "t.unfinished"}}}).ImportBlocks()
	file, problems := hclsyntax.ParseConfig([]byte(text), "imports.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems, text)
	}
	body, _ := file.Body.(*hclsyntax.Body)
	got, problems := body.Blocks[0].Body.Attributes["id"].Expr.Value(nil)
	if problems.HasErrors() || len(body.Blocks) != 1 || got.AsString() != id || !strings.Contains(text, fmt.Sprintf("#   to = %s\n", "t.unfinished")) {
		t.Errorf("got %v from:\n%s", problems, text)
	}
}
