package run

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
)

func TestWhatASeriesOfReportsMakesOfARun(t *testing.T) {
	type report = contract.Report
	waitingWith := func(id string) report {
		return report{Host: "h", Phase: v1alpha1.RunWaiting, Reason: "AwaitingApproval", Findings: v1alpha1.Findings{Plan: &v1alpha1.Plan{ID: id}}}
	}
	claim := report{Host: "h", Phase: v1alpha1.RunRunning}
	for name, c := range map[string]struct {
		reports []report
		want    string
	}{
		"the pod's first report claims it":  {[]report{claim}, "Running Progressing started"},
		"a dismissed pod's does not":        {[]report{{Host: "earlier", Phase: v1alpha1.RunRunning}}, "Pending "},
		"nor does it count later":           {[]report{claim, {Host: "earlier", Phase: v1alpha1.RunSucceeded, Reason: "Succeeded"}}, "Running Progressing started"},
		"trouble shows while it runs":       {[]report{{Host: "h", Phase: v1alpha1.RunRunning, Reason: "StateUnavailable"}}, "Running StateUnavailable unready started"},
		"a plan waits":                      {[]report{claim, waitingWith("p")}, "Waiting AwaitingApproval unready started"},
		"but not again once it is approved": {[]report{claim, waitingWith("approved")}, "Running Progressing started"},
		"a success ends it":                 {[]report{claim, {Host: "h", Phase: v1alpha1.RunSucceeded, Reason: "Succeeded"}}, "Succeeded Succeeded started ended"},
		"a failure may be permanent":        {[]report{{Host: "h", Phase: v1alpha1.RunFailed, Reason: "PlanFailed", Permanent: true}}, "Failed PlanFailed unready started ended permanent"},
		"an apply that began stays begun":   {[]report{{Host: "h", Phase: v1alpha1.RunRunning, ApplyStarted: true}, claim}, "Running Progressing started applying"},
	} {
		run := &v1alpha1.Run{Status: v1alpha1.RunStatus{Phase: v1alpha1.RunPending, ApprovedPlan: "approved"}}
		for _, report := range c.reports {
			absorb(run, &corev1.Pod{Spec: corev1.PodSpec{Hostname: "h"}}, &report, time.Now())
		}
		status := run.Status
		reason, _, unready := condition.Explanation(status.Conditions)
		got := fmt.Sprint(status.Phase, " ", reason)
		for i, set := range []bool{unready, status.StartedAt != nil, status.EngineEnded && status.FinishedAt != nil, status.Permanent, status.ApplyStarted} {
			if set {
				got += []string{" unready", " started", " ended", " permanent", " applying"}[i]
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARefusedReportLeavesNothingDeliveredAndNoProofThatTheEngineEnded(t *testing.T) {
	run := &v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply, Lineage: "l"}, Status: v1alpha1.RunStatus{Phase: v1alpha1.RunPending}}
	absorb(run, &corev1.Pod{}, &contract.Report{Phase: v1alpha1.RunRunning, Findings: v1alpha1.Findings{Delivered: []v1alpha1.SourceValue{{}}}}, time.Now())
	refuse(run, errors.New("no"), time.Now())
	if s := run.Status; s.Phase != v1alpha1.RunFailed || !s.ApplyStarted || !s.MayHoldLock || s.EngineEnded || s.Delivered != nil || s.Lineage != "l" {
		t.Errorf("got %+v", s)
	}
}
