package run

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

func TestAPodsTroubleIsNamedOnItsRun(t *testing.T) {
	container := func(phase corev1.PodPhase, state corev1.ContainerState) *corev1.Pod {
		return &corev1.Pod{Status: corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: containerName, Image: "img:1", State: state}}}}
	}
	var (
		pending, running, failed = v1alpha1.RunPending, v1alpha1.RunRunning, v1alpha1.RunFailed

		starting      = container(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}})
		noImage       = container(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}})
		killed        = container(corev1.PodFailed, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}})
		evicted       = &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "disk is low"}}
		unschedulable = &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu"},
		}}}
	)
	for _, c := range []struct {
		phase   v1alpha1.RunPhase
		pod     *corev1.Pod
		refusal error
		age     time.Duration
		want    v1alpha1.RunPhase
		says    string
	}{
		{pending, starting, nil, 0, pending, "Progressing"},
		{pending, starting, nil, startDeadline, failed, "PodNotStarted the runner pod cannot start: it is still not running"},
		{pending, noImage, nil, 0, pending, `ImagePullFailed the runner image "img:1"`},
		{pending, noImage, nil, startDeadline, failed, "ImagePullFailed"},
		{pending, unschedulable, nil, 0, pending, "Insufficient cpu"},
		{pending, nil, failure.New(v1alpha1.ReasonPodNotStarted, "exceeded quota"), 0, pending, "exceeded quota"},
		{running, starting, nil, 5 * time.Hour, running, ""},
		{v1alpha1.RunWaiting, starting, nil, 5 * time.Hour, running, ""},
		{v1alpha1.RunWaiting, nil, nil, 0, failed, "RunnerLost"},
		{running, killed, nil, 0, failed, "OOMKilled, exit code 137: raise the memory limit"},
		{running, evicted, nil, 0, failed, "Evicted: disk is low"},
		{running, nil, nil, 0, failed, "RunnerLost"},
	} {
		made := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		run := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(made)}, Status: v1alpha1.RunStatus{Phase: c.phase, AdmittedAt: &metav1.Time{Time: made}}}
		got := diagnose(run, c.pod, c.refusal, made.Add(c.age))
		if said := string(got.verdict.Reason) + " " + got.verdict.Message; got.phase != c.want || !strings.Contains(said, c.says) {
			t.Errorf("got %s, %q; want %s, %q", got.phase, said, c.want, c.says)
		}
		if got.phase == pending && got.after <= 0 {
			t.Errorf("a Run that says %q would wait for ever", c.says)
		}
	}
}

func TestASilentNodeFailsItsRunWithNoProofThatThePodHasEnded(t *testing.T) {
	since := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	run := &v1alpha1.Run{Status: v1alpha1.RunStatus{Phase: v1alpha1.RunRunning}}
	pod := &corev1.Pod{Status: corev1.PodStatus{
		Phase:             corev1.PodRunning,
		Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(since)}},
		ContainerStatuses: []corev1.ContainerStatus{{Name: containerName, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
	}}
	if got := diagnose(run, pod, nil, since.Add(time.Minute)); got.phase != v1alpha1.RunRunning || got.after != silenceLimit-time.Minute {
		t.Errorf("after a minute: got %+v", got)
	}
	if got := diagnose(run, pod, nil, since.Add(silenceLimit)); got.phase != v1alpha1.RunFailed || !strings.Contains(got.verdict.Message, "no proof") {
		t.Errorf("at the limit: got %+v", got)
	}
	// The garbage collector of pods does this when the node is deleted.
	if pod.Status.Phase = corev1.PodFailed; terminated(pod) {
		t.Error("a phase that the kubelet did not set was taken for proof")
	}
}
