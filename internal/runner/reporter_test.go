package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/delivery"
)

// scriptedAPI shows the Run as the test says, and notes the names of what is patched.
type scriptedAPI struct {
	client.WithWatch
	run     *watch.RaceFreeFakeWatcher
	patched []string
}

func (a *scriptedAPI) Watch(context.Context, client.ObjectList, ...client.ListOption) (watch.Interface, error) {
	return a.run, nil
}

func (a *scriptedAPI) Patch(_ context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	a.patched = append(a.patched, object.GetName())
	return nil
}

func (a *scriptedAPI) show(phase v1alpha1.RunPhase, host string) {
	a.run.Modify(&v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply}, Status: v1alpha1.RunStatus{Phase: phase, Host: host}})
}

// claimed returns the reporter of a Run that is still Pending.
func claimed(t *testing.T) (*reporter, *scriptedAPI) {
	t.Helper()
	api := &scriptedAPI{run: watch.NewRaceFreeFake()}
	api.show(v1alpha1.RunPending, "")
	report := newReporter(operator{api, "team", "app-1", "app-1-runner"}, "here", secret.Value{}, io.Discard)
	if _, err := report.claim(t.Context()); err != nil {
		t.Fatal(err)
	}
	return report, api
}

func TestARunnerThatIsNotGrantedItsRunWritesNothingButItsClaim(t *testing.T) {
	for phase, host := range map[v1alpha1.RunPhase]string{v1alpha1.RunCancelled: "", v1alpha1.RunRunning: "elsewhere"} {
		report, api := claimed(t)
		api.show(phase, host)
		applying := report.Applying(t.Context(), delivery.Progress{})
		stay, finishing := report.finish(t.Context(), errors.New("an input is missing"), true)
		if !errors.Is(applying, errTaken) || !errors.Is(finishing, errTaken) || stay || !slices.Equal(api.patched, []string{"app-1-report"}) {
			t.Errorf("%s: got %v and %v, stay %t, and wrote %q", phase, applying, finishing, stay, api.patched)
		}
	}
}

func TestWhatIsReadDuringTheClaimIsReadAgainOnlyIfItFailedOrMayBeOld(t *testing.T) {
	for name, c := range map[string]struct {
		first func() error
		reads int
	}{
		"quick":  {func() error { return nil }, 1},
		"failed": {func() error { return errors.New("the API server is away") }, 2},
		"slow":   {func() error { time.Sleep(2 * time.Second); return nil }, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			report, api := claimed(t)
			api.show(v1alpha1.RunRunning, "here")
			reads := 0
			err := report.whileClaiming(func() error {
				if reads++; reads == 1 {
					return c.first()
				}
				return nil
			})
			if err != nil || reads != c.reads {
				t.Errorf("%s: got %v after %d reads, want %d", name, err, reads, c.reads)
			}
		})
	}
}

func TestAReportOfAnApplyIsSentOnlyIfItSaysMoreThanNewTimings(t *testing.T) {
	report, api := claimed(t)
	api.show(v1alpha1.RunRunning, "here")
	ctx, delivered := t.Context(), delivery.Progress{Delivered: []v1alpha1.SourceValue{{Source: "var.password", Fingerprint: "1"}}}
	for i, step := range []struct {
		report func() error
		sent   int
	}{
		{func() error { return report.Applying(ctx, delivery.Progress{}) }, 2},
		{func() error { return report.Applied(ctx, delivered, false) }, 3},
		{func() error { return report.Applying(ctx, delivered) }, 3},
		{func() error { return report.Applied(ctx, delivered, true) }, 4},
	} {
		report.Timings.Apply++
		if err := step.report(); err != nil || len(api.patched) != step.sent {
			t.Errorf("step %d: %v, and %d reports in all, want %d", i, err, len(api.patched), step.sent)
		}
	}
}

func TestAWarmPodTakesOnlyALaterRunHoweverOldItsFirstSightOfItself(t *testing.T) {
	api := &scriptedAPI{run: watch.NewRaceFreeFake()}
	for _, owner := range []string{"app-2-8", "app-2-9", "app-2-10"} {
		api.run.Modify(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Name: owner, Controller: new(true)}}}})
	}
	if next := (&Runner{Client: api}).Next(t.Context(), "app-2-9"); next != "app-2-10" {
		t.Errorf("got %q", next)
	}
}

func TestEachAppliedPlanWithChangesIsShownOrSetAside(t *testing.T) {
	// A capital is a plan that was saved with its text, "-" one with no changes, and "!" an apply.
	for steps, want := range map[string]string{
		"!a": "a", "!a!b": "a b", "!a!-": "a", "!-!a": "- a",
		"A!": "A", "AB!": "B", "A!B": "B A", "A!B!C": "C A B", "A!b": "A b", "A!-": "A",
	} {
		report, api := claimed(t)
		api.show(v1alpha1.RunRunning, "here")
		if err := report.awaitGrant(); err != nil {
			t.Fatal(err)
		}
		for _, step := range strings.Split(steps, "") {
			var err error
			switch plan := (&v1alpha1.Plan{ID: step, Addresses: []string{step}}); step {
			case "!":
				err = report.Applying(t.Context(), delivery.Progress{})
			case "-":
				err = report.Planned(t.Context(), &v1alpha1.Plan{ID: step}, "")
			case strings.ToUpper(step):
				err = report.Planned(t.Context(), plan, "its text")
			default:
				err = report.Planned(t.Context(), plan, "")
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		got := report.Plan.ID
		for _, other := range report.OtherPlans {
			got += " " + other.ID
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}
