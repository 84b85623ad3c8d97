package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

const (
	// startDeadline is how long a pod may take to start. After it the Workspace tries with a new one.
	startDeadline = 10 * time.Minute
	// provisionRetry is the pause after the API server has refused a pod or its access.
	provisionRetry = 5 * time.Second
	// overdue is how long after its timeout a Run is said to be past it.
	overdue = 3 * time.Second
	// silenceLimit is how long a pod's node may be out of touch. It is also how long Kubernetes waits before it evicts.
	silenceLimit = 5 * time.Minute
)

// waiting is the verdict on a Run whose pod is on its way.
var waiting = condition.Verdict{State: condition.Progressing, Reason: v1alpha1.ReasonProgressing, Message: "waiting for the runner pod"}

// diagnosis is the phase that a Run's pod implies. Running means that the runner, at work or waiting, speaks for itself.
type diagnosis struct {
	phase   v1alpha1.RunPhase
	verdict condition.Verdict
	after   time.Duration
}

// diagnose judges an active Run by its pod, which is nil if there is none. refusal says why none could be made.
func diagnose(run *v1alpha1.Run, pod *corev1.Pod, refusal error, now time.Time) diagnosis {
	pending := run.Status.Phase == v1alpha1.RunPending
	switch {
	case run.Annotations[v1alpha1.CancelAnnotation] != "" && run.Status.Phase != v1alpha1.RunRunning:
		return cancelled(v1alpha1.ReasonCancelled, "the Run was cancelled")
	case pending && stopped(run):
		return cancelled(v1alpha1.ReasonSuperseded, "the Run was deleted before it began")
	case pod != nil && exited(pod):
		return lost("the runner pod ended without a result: %s", ending(pod))
	case !pending && pod == nil:
		return lost("the runner pod was removed before it reported a result, which is no proof that it has stopped")
	case !pending:
		return inTouch(pod, now)
	}

	// Time in the queue does not count.
	since := cmp.Or(run.Status.AdmittedAt, &metav1.Time{Time: now})
	found := diagnosis{phase: v1alpha1.RunPending, verdict: waiting, after: since.Add(startDeadline).Sub(now)}
	if refusal != nil {
		found.verdict = condition.Failed(refusal)
	} else if pod != nil {
		found.verdict = obstacle(pod)
	}
	if found.after <= 0 {
		if found.verdict == waiting {
			found.verdict = notStarted("it is still not running after %s: see its events", startDeadline)
		}
		return diagnosis{phase: v1alpha1.RunFailed, verdict: found.verdict}
	}
	if refusal != nil {
		found.after = provisionRetry
	}
	return found
}

// working is the verdict on a Run whose runner reports no trouble, and how long that holds. Zero is for good.
func working(run *v1alpha1.Run, now time.Time) (condition.Verdict, time.Duration) {
	timeout, started := run.Spec.Configuration.Timeout, run.Status.StartedAt
	if timeout == nil || started == nil {
		return condition.Working, 0
	}
	// The runner's own clock starts a moment later, and most Runs stop at once.
	if left := started.Add(timeout.Duration + overdue).Sub(now); left > 0 {
		return condition.Working, left
	}
	return condition.Retrying.Because(v1alpha1.ReasonTimedOut,
		"the run is past spec.timeout (%s), so the engine has been asked to stop, and has %s to finish what is in flight and save state", timeout.Duration, engineGrace), 0
}

// stopped reports whether a person wants a Run to end.
func stopped(run *v1alpha1.Run) bool {
	return !run.DeletionTimestamp.IsZero() || run.Annotations[v1alpha1.CancelAnnotation] != ""
}

func cancelled(reason v1alpha1.Reason, message string) diagnosis {
	return diagnosis{phase: v1alpha1.RunCancelled, verdict: condition.Verdict{State: condition.Idle, Reason: reason, Message: message}}
}

// inTouch gives up on a pod at work whose node has stopped speaking for it. A runner has no probe, so only that makes it unready.
func inTouch(pod *corev1.Pod, now time.Time) diagnosis {
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodReady || c.Status == corev1.ConditionTrue || pod.Status.Phase == corev1.PodPending {
			continue
		}
		if left := c.LastTransitionTime.Add(silenceLimit).Sub(now); left > 0 {
			return diagnosis{phase: v1alpha1.RunRunning, after: left}
		}
		return lost("node %s has been silent about the runner pod for %s, which is no proof that the pod has stopped", pod.Spec.NodeName, silenceLimit)
	}
	return diagnosis{phase: v1alpha1.RunRunning}
}

// terminated reports whether the kubelet has seen the runner end. A pod's phase is no proof: others set it when a node is lost.
func terminated(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == containerName && c.State.Terminated != nil })
}

func exited(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded || terminated(pod)
}

func lost(format string, args ...any) diagnosis {
	return diagnosis{phase: v1alpha1.RunFailed, verdict: condition.Retrying.Because(v1alpha1.ReasonRunnerLost, format, args...)}
}

func notStarted(format string, args ...any) condition.Verdict {
	return condition.Retrying.Because(v1alpha1.ReasonPodNotStarted, "the runner pod cannot start: "+format, args...)
}

// obstacle names what keeps a pod from starting.
func obstacle(pod *corev1.Pod) condition.Verdict {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return notStarted("%s", c.Message)
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting == nil {
			continue
		}
		switch container.State.Waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
			// The kubelet's own message changes with each attempt.
			return condition.Retrying.Because(v1alpha1.ReasonImagePullFailed,
				"the runner image %q cannot be pulled: check its name and the pull secrets (the pod's events have the registry's answer)", container.Image)
		case "CreateContainerConfigError", "CreateContainerError":
			return notStarted("%s", container.State.Waiting.Message)
		}
	}
	return waiting
}

// ending says how a pod ended.
func ending(pod *corev1.Pod) string {
	if pod.Status.Reason != "" {
		return strings.TrimSuffix(pod.Status.Reason+": "+pod.Status.Message, ": ")
	}
	for _, container := range pod.Status.ContainerStatuses {
		if ended := container.State.Terminated; ended != nil && container.Name == containerName {
			hint := cmp.Or(ended.Message, "see its log")
			if ended.Reason == "OOMKilled" {
				hint = "raise the memory limit in runner.resources, or in the LimitRange that sets it"
			}
			return fmt.Sprintf("%s, exit code %d: %s", ended.Reason, ended.ExitCode, hint)
		}
	}
	return "see its events"
}
