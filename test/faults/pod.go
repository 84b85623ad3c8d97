package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"
)

// ErrNotRunning means that there was nothing to strike.
var ErrNotRunning = errors.New("not running")

// apiServerPort is where the bed's API server listens, behind the Service's address.
const apiServerPort = "6443"

// Freeze stops every process of a pod's only container, so that none does any more before it is killed.
func Freeze(ctx context.Context, pod *corev1.Pod) error { return signal(ctx, pod, "", syscall.SIGSTOP) }

// KillContainer kills a pod's only container so that none of its processes sees another die. The kubelet then reports its end.
func KillContainer(ctx context.Context, pod *corev1.Pod) error {
	if err := Freeze(ctx, pod); err != nil {
		return err
	}
	return KillFirstProcess(ctx, pod)
}

// KillFirstProcess kills a container as its runtime does. The other processes end a moment later,
// and on a busy machine that can leave an engine the time to release its lock.
func KillFirstProcess(ctx context.Context, pod *corev1.Pod) error {
	id, err := containerOf(pod)
	if err == nil {
		_, err = inBed(ctx, "ctr", "tasks", "kill", "--signal=SIGKILL", id)
	}
	return err
}

// KillEngine sends SIGKILL to the engine in a runner pod, and leaves the runner alive.
func KillEngine(ctx context.Context, pod *corev1.Pod) error { return KillProcess(ctx, pod, "tofu") }

// KillProcess sends SIGKILL to the processes in a pod's only container whose name begins with the prefix.
// The kernel keeps 15 characters of a name, so any provider is "terraform-provi".
func KillProcess(ctx context.Context, pod *corev1.Pod, prefix string) error {
	return signal(ctx, pod, prefix, syscall.SIGKILL)
}

func signal(ctx context.Context, pod *corev1.Pod, prefix string, sig syscall.Signal) error {
	id, err := containerOf(pod)
	if err != nil {
		return err
	}
	table, err := inBed(ctx, "ctr", "tasks", "ps", id)
	if err != nil {
		return err
	}
	struck := false
	for _, field := range strings.Fields(table) {
		pid, err := strconv.Atoi(field)
		if err != nil {
			continue
		}
		// A process that has ended since the listing has no name.
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
		if len(name) > 0 && strings.HasPrefix(string(name), prefix) && syscall.Kill(pid, sig) == nil {
			struck = true
		}
	}
	if !struck {
		return fmt.Errorf("%s* in pod %s is %w", prefix, pod.Name, ErrNotRunning)
	}
	return nil
}

// CutOffAPI resets every connection, open or new, from one pod to the API server. The caller must call restore,
// since the pod's address will go to another pod. Calling it again does nothing.
func CutOffAPI(ctx context.Context, pod *corev1.Pod) (restore func() error, err error) {
	if pod.Status.PodIP == "" || pod.Spec.HostNetwork {
		return nil, fmt.Errorf("pod %s has no address of its own: it is %w", pod.Name, ErrNotRunning)
	}
	ctx = context.WithoutCancel(ctx)
	change := func(verb string) error {
		_, err := inBed(ctx, "iptables", "--wait", verb, "INPUT", "--source", pod.Status.PodIP,
			"--protocol", "tcp", "--dport", apiServerPort, "--jump", "REJECT", "--reject-with", "tcp-reset")
		return err
	}
	if err := change("--insert"); err != nil {
		return nil, err
	}
	return sync.OnceValue(func() error { return change("--delete") }), nil
}

// Running reports whether the kubelet has shown a pod's container running, which the faults here need.
func Running(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
}

func containerOf(pod *corev1.Pod) (string, error) {
	if !Running(pod) {
		return "", fmt.Errorf("pod %s is %w", pod.Name, ErrNotRunning)
	}
	return strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://"), nil
}

// bedIP fails outside the bed, where the same commands would reach the machine's own containerd and firewall.
func bedIP() (string, error) {
	if ip := os.Getenv("SILKEN_BED_IP"); ip != "" {
		return ip, nil
	}
	return "", errors.New("faults are injected only inside the test bed: run this through hack/with")
}

func inBed(ctx context.Context, program string, args ...string) (string, error) {
	if _, err := bedIP(); err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args, " "), err, out)
	}
	return string(out), nil
}
