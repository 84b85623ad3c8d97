package runner

import (
	"errors"
	"os"
	"regexp"
	"syscall"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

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

var oomKills = regexp.MustCompile(`(?m)^oom_kill [1-9]`)

// killed explains the death of the engine or a provider. The kernel counts its own kills, in a file for each version of cgroups.
func killed(engine *tofu.Error) error {
	for _, file := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		if counts, _ := os.ReadFile(file); oomKills.Match(counts) {
			return failure.New(v1alpha1.ReasonEngineKilled, "the engine's %s ran out of memory: raise the memory limit in runner.resources", engine.Command)
		}
	}
	return failure.New(v1alpha1.ReasonEngineKilled, "the engine or a provider was killed or crashed in %s (%v): %v", engine.Command, engine.Exit, engine)
}
