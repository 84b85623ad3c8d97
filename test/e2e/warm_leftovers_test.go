//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// untidyModule has a provisioner that leaves all it can behind, in every apply and before the sink is written.
const untidyModule = `
variable "password" {
  type      = string
  ephemeral = true
}
resource "terraform_data" "untidy" {
  triggers_replace = timestamp()
  provisioner "local-exec" {
    command = "printenv TF_VAR_password | tee /tmp/litter >/dev/shm/litter; touch litter; setsid sleep 3600 >/dev/null 2>&1 &"
  }
}
resource "probe_secret" "db" {
  name             = "db"
  value_wo         = var.password
  value_wo_version = 1
  depends_on       = [terraform_data.untidy]
}
`

const inRunnerMemory, inEnvironments, inVolumes = "the runner's memory", "environments", "volumes"

// podContents is what the node can see of a runner pod.
type podContents struct {
	*leakSearch
	// commands are the processes' command lines.
	commands []string
	// litter has the paths of the provisioner's files, and rewritten those of the copies of main.tf that are not the author's.
	litter, rewritten []string
}

// lookInto searches a pod for values. It may fail because a process or a file has gone meanwhile.
func lookInto(pod *corev1.Pod, values ...string) (found podContents, err error) {
	if found.leakSearch, err = newLeakSearch(values...); err != nil {
		return found, err
	}
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	processes, err := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if cgroups, _ := os.ReadFile(process + "/cgroup"); !strings.Contains(string(cgroups), container) {
			continue
		}
		command, commandErr := os.ReadFile(process + "/cmdline")
		environment, environmentErr := os.ReadFile(process + "/environ")
		found.commands = append(found.commands, strings.ReplaceAll(string(command), "\x00", " "))
		found.scan(inEnvironments, process, environment)
		err = errors.Join(err, commandErr, environmentErr)
		if strings.HasPrefix(string(command), "silken\x00runner") {
			err = errors.Join(err, found.searchMemory(process), found.searchVolumes(process+"/root"))
		}
	}
	return found, err
}

func (c *podContents) searchMemory(process string) error {
	regions, err := os.ReadFile(process + "/maps")
	if err != nil {
		return err
	}
	memory, err := os.Open(process + "/mem")
	if err != nil {
		return err
	}
	defer memory.Close()
	for region := range strings.Lines(string(regions)) {
		var (
			from, to uint64
			access   string
		)
		if _, err := fmt.Sscanf(region, "%x-%x %s", &from, &to, &access); err != nil {
			return err
		}
		if strings.HasPrefix(access, "rw") {
			data := make([]byte, to-from)
			if _, err := memory.ReadAt(data, int64(from)); err != nil {
				return err
			}
			c.scan(inRunnerMemory, region, data)
		}
	}
	return nil
}

// searchVolumes covers all that can be written, since the pod's root is read-only.
func (c *podContents) searchVolumes(root string) (err error) {
	for _, volume := range []string{"/tmp", "/dev/shm", "/var/lib/silken"} {
		err = errors.Join(err, filepath.WalkDir(root+volume, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			c.scan(inVolumes, path, data)
			if entry.Name() == "litter" {
				c.litter = append(c.litter, path)
			} else if entry.Name() == "main.tf" && string(data) != untidyModule {
				c.rewritten = append(c.rewritten, path)
			}
			return err
		}))
	}
	return err
}

func (c *podContents) runs(command string) bool {
	return slices.ContainsFunc(c.commands, func(line string) bool { return strings.Contains(line, command) })
}

func TestBetweenRunsAPodHoldsNoSecretProcessOrChangedFileAndCanReadNoSecret(t *testing.T) {
	s := newScene(t)
	first := s.newPassword()
	s.create(s.workspace("app", untidyModule, passwordVar()))
	s.ready("app")
	gate := s.probe.Hold(probe.Update, "db")
	second := s.newPassword()
	s.reached(gate)
	_, pod := s.atWork("app")
	runner := s.asPod(client.ObjectKeyFromObject(pod))
	secrets := map[string]string{
		"db": second, "aws": os.Getenv("AWS_SECRET_ACCESS_KEY"), names.FingerprintKey("app"): s.secretData(names.FingerprintKey("app"))[names.FingerprintKeyField],
	}
	look := func(settled string) (found podContents) {
		s.until(func() string {
			var err error
			found, err = lookInto(pod, append(slices.Collect(maps.Values(secrets)), first)...)
			return unmetUnless(err == nil && found.runs(settled), "the pod runs %q, want %q (%v)", found.commands, settled, err)
		})
		return found
	}

	// The control: during the Run, everything that must go can be seen.
	during := look("sleep 3600")
	for name, value := range secrets {
		s.must(runner.Get(t.Context(), s.key(name), &corev1.Secret{}))
		if !during.saw(value, inRunnerMemory) {
			t.Errorf("during the Run, the search does not find the value of Secret %s in the runner's memory", name)
		}
	}
	if !during.saw(second, inEnvironments) || !during.saw(second, inVolumes) || len(during.litter) != 3 || len(during.rewritten) == 0 {
		t.Errorf("during the Run, the search finds only %v, %q and %q", during.found, during.litter, during.rewritten)
	}

	gate.Release()
	s.delivered("app", "var.password", 2)
	s.holds("db", "value_wo", second)
	between := look("--done=app-2")
	s.must(between.verdict(inRunnerMemory, inEnvironments, inVolumes))
	if len(between.commands) != 1 || len(between.litter)+len(between.rewritten) > 0 {
		t.Errorf("between Runs the pod runs %q, and has %q and %q", between.commands, between.litter, between.rewritten)
	}
	for name := range secrets {
		s.until(func() string {
			err := runner.Get(t.Context(), s.key(name), &corev1.Secret{})
			return unmetUnless(apierrors.IsForbidden(err), "between Runs, reading Secret %s gives %v", name, err)
		})
	}
}
