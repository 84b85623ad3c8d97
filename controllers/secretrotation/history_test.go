//go:build integration

package secretrotation

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
)

func (f *fixture) annotateAs(manager, annotation, token string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, annotation, token)
	f.must(server.Client.Patch(f.t.Context(), f.rotation("db"), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(manager)))
}

func TestHistorySaysWhoOrWhatAskedAndHowEachRotationEnded(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.Expect(f.status().History).To(BeEmpty())

	f.annotateAs("alice", v1alpha1.RequestAnnotation, "1")
	f.awaitStaged()
	f.deliver("a")
	f.awaitVersion(2)
	f.setKey("password", "a person's")
	f.deliver("a")
	f.awaitVersion(3)
	f.annotateAs("bob", v1alpha1.RequestAnnotation, "2")
	f.awaitStaged()
	f.annotateAs("carol", v1alpha1.RollbackAnnotation, "1")
	f.Eventually(func() v1alpha1.RotationOutcome { return f.status().History[0].Outcome }).ShouldNot(BeEmpty())

	var told []string
	for _, attempt := range f.status().History {
		told = append(told, fmt.Sprintf("%d %s by %q: %s, published %t. %s", attempt.Version, attempt.Cause, actor.Describe(attempt.Actors), attempt.Outcome, attempt.PublishedAt != nil, attempt.Message))
		f.Expect(attempt.FinishedAt.Time).To(BeTemporally(">=", attempt.StartedAt.Time))
	}
	f.Expect(told).To(Equal([]string{
		`4 Request by "bob (unverified), rolled back by carol (unverified)": RolledBack, published false. Asked for by carol (unverified)`,
		`3 Changed by "": Succeeded, published true. `,
		`2 Request by "alice (unverified)": Succeeded, published true. `,
	}))
	f.Expect(f.status().History[0].Steps).To(HaveExactElements(HaveField("Step", v1alpha1.StepDelivering), HaveField("Step", v1alpha1.StepRollingBack)))
}

func TestHistoryKeepsTheLastTenRotations(t *testing.T) {
	d := &decision{}
	for d.status.Version = 1; d.status.Version < 12; d.status.Version++ {
		d.begin(v1alpha1.RotationScheduled, "its time has come")
	}
	if history := d.status.History; len(history) != 10 || history[0].Version != 12 || history[9].Version != 3 {
		t.Errorf("the history is %+v, want versions 12 to 3", history)
	}
}
