//go:build integration

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// runnerOf finds a pod's first process. The bed's node is this machine.
func runnerOf(pod string) (*process, error) {
	for _, found := range processes() {
		if command, _ := os.ReadFile(found.path("cmdline")); bytes.Contains(command, []byte("\x00--pod="+pod+"\x00")) {
			return found, nil
		}
	}
	return nil, fmt.Errorf("pod %s has no runner", pod)
}

func processes() (all []*process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, &process{pid: pid})
		}
	}
	return all
}

func (p *process) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

func (p *process) link(name string) string {
	target, _ := os.Readlink(p.path(name))
	return target
}

// cpu is what the process has used, with all its children that have ended.
func (p *process) cpu() (used time.Duration, _ error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(p.path("stat"))
	if err != nil {
		return 0, err
	}
	// User and system time, of itself and of its children, are the 14th to 17th fields. The second is its name.
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		used += time.Duration(ticks) * tick
	}
	return used, nil
}

// peaks are the most memory that a process of each kind had.
type peaks struct {
	engine, provider mebibytes
	// program is the provider's, as a path in the pod.
	program string
}

// watchPeaks looks at the processes in a runner's pod until ctx ends. That takes a core, so nothing may be timed meanwhile.
func watchPeaks(ctx context.Context, runner *process) (most peaks) {
	for pod := runner.link("ns/pid"); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for _, found := range processes() {
			if found.link("ns/pid") != pod {
				continue
			}
			// One that has just ended counts as nothing.
			_, peak, _ := found.memory()
			if program := found.link("exe"); filepath.Base(program) == "tofu" {
				most.engine = max(most.engine, peak)
			} else if strings.HasPrefix(filepath.Base(program), "terraform-provider-") && peak > most.provider {
				most.provider, most.program = peak, program
			}
		}
	}
	return most
}

// evict drops a file of a process's from the page cache. A file that has just been written is cached in large pieces,
// and whoever runs it is then charged for far more of it than it touches.
func (p *process) evict(path string) error {
	file, err := os.Open(p.path("root") + path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close())
}
