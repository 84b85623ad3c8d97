package runner

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/internal/core/names"
)

// Reset clears the pod of all that a Run has left in files. What is in this process's memory is the caller's to clear.
func (r *Runner) Reset() error {
	nothing := func(string) bool { return false }
	return errors.Join(empty(r.MemoryDir, nothing), empty("/dev/shm", nothing), openWorkdir(r.DiskDir).reset())
}

// Next waits for the controller to make a later Run than done the pod's owner, and returns its name.
// It returns "" if the pod is to end. The controller sees to that itself, so this is only for when it is away.
func (r *Runner) Next(ctx context.Context, done string) string {
	ctx, cancel := context.WithTimeout(ctx, r.KeepWarm+5*time.Second)
	defer cancel()
	pod := watchFor(ctx, r.Client, &corev1.PodList{}, client.ObjectKey{Namespace: r.Namespace, Name: r.Pod}, func(pod *corev1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return !pod.DeletionTimestamp.IsZero() || (owner != nil && names.RunNumber(owner.Name) > names.RunNumber(done))
	})
	if pod == nil || !pod.DeletionTimestamp.IsZero() {
		return ""
	}
	return metav1.GetControllerOf(pod).Name
}

// alone reports whether the runner is the first process of its container, so that all others there are its own.
func alone() bool { return os.Getpid() == 1 }

// endOtherProcesses ends what the engine or a provisioner has left running, with the Run's secrets in its environment.
// No command may be running.
func endOtherProcesses() {
	if !alone() {
		return
	}
	_ = syscall.Kill(-1, syscall.SIGKILL) // It fails if there are none.
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
