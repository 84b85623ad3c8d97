package trail

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestEachRunAndRotationIsWrittenOnceHoweverTheBatchesFall(t *testing.T) {
	for seed := range uint64(20) {
		random, written, ended := rand.New(rand.NewPCG(seed, 1)), map[string]int{}, 0
		ws := &v1alpha1.Workspace{Spec: v1alpha1.WorkspaceSpec{Trail: true}, Status: v1alpha1.WorkspaceStatus{Trail: &v1alpha1.TrailStatus{}}}
		seen := history{rotations: []v1alpha1.SecretRotation{{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b", UID: "b"}}}}
		// All end in one second, and some are large enough to fill a batch.
		now := &metav1.Time{Time: time.Unix(1_800_000_000, 0)}
		happen := func() {
			if ended++; random.IntN(2) == 0 {
				run := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(ended))}}
				run.Spec.Number, run.Spec.Revision, run.Status.Phase, run.Status.FinishedAt = int64(ended), strings.Repeat("a", random.IntN(batchSize)), v1alpha1.RunSucceeded, now
				seen.runs = append(seen.runs, run)
				return
			}
			status := &seen.rotations[random.IntN(2)].Status
			status.History = slices.Insert(status.History, 0, v1alpha1.RotationAttempt{Version: int64(ended), FinishedAt: now})
		}
		for happen(); ; {
			_, batch := seen.unwritten(ws)
			if len(batch) == 0 {
				break
			}
			for range min(random.IntN(5), max(0, 15-ended)) {
				happen()
			}
			for key := range batch {
				if written[key]++; written[key] > 1 {
					t.Fatalf("seed %d: %s is written again", seed, key)
				}
			}
			*ws.Status.Trail = seen.advance(*ws.Status.Trail, batch)
		}
		if len(written) != ended {
			t.Errorf("seed %d: %d of %d are written", seed, len(written), ended)
		}
	}
}
