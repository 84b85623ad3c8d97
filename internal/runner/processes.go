package runner

import (
	"errors"
	"os"
	"syscall"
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
