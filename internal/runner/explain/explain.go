// Package explain turns the engine's errors into failures with a reason and a fix.
package explain

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Engine gives an engine's error a reason: the one for a known trouble, or else the one given. Other errors stay as they are.
func Engine(reason v1alpha1.Reason, err error) error {
	var engine *tofu.Error
	if !errors.As(err, &engine) {
		return err
	}
	if known := backend.Explain(engine.Error()); known != nil {
		return known
	}
	switch header := refusedHeader.FindStringSubmatch(engine.Error()); {
	case header != nil && strings.EqualFold(header[1], "tagging"):
		return failure.Permanent(v1alpha1.ReasonStateInvalid, "the state's store refuses object tags, so set state.s3.skipObjectTags: %v", engine)
	case header != nil:
		return failure.Permanent(v1alpha1.ReasonStateInvalid, "the state's store refuses checksums, so set state.s3.skipS3Checksum: %v", engine)
	case engine.Killed():
		return killed(engine)
	case engine.Hopeless():
		return failure.Permanent(reason, "%v", engine)
	}
	return failure.New(reason, "%v", engine)
}

// refusedHeader is how R2 and B2 turn down a header, at the first write of a Run, which is of the lock.
var refusedHeader = regexp.MustCompile(`(?is)^Error acquiring the state lock.*(?:NotImplemented|Unsupported).*x-amz-(tagging|(?:sdk-)?checksum)`)

var oomKills = regexp.MustCompile(`(?m)^oom_kill [1-9]`)

// killed explains the death of the engine or a provider. The kernel counts its own kills, in a file for each version of cgroups.
func killed(engine *tofu.Error) error {
	for _, file := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		if counts, _ := os.ReadFile(file); oomKills.Match(counts) {
			return failure.New(v1alpha1.ReasonEngineKilled, "the engine's %s ran out of memory: raise the memory limit in runner.resources, or in the LimitRange that sets it", engine.Command)
		}
	}
	return failure.New(v1alpha1.ReasonEngineKilled, "the engine or a provider was killed or crashed in %s (%v): %v", engine.Command, engine.Exit, engine)
}
