package tofu

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// Error is a command's failure in the engine's own words, which may hold secrets.
type Error struct {
	Command string
	// Diagnostics are the engine's errors, each with its file and line.
	Diagnostics []string
	// Summaries are the headings of those errors that came as JSON.
	Summaries []string
	Exit      error
}

func (e *Error) Error() string {
	if len(e.Diagnostics) == 0 {
		return fmt.Sprintf("the engine's %s failed: %v", e.Command, e.Exit)
	}
	return strings.Join(e.Diagnostics, "\n")
}

// Killed reports whether the engine or a provider died, rather than failed, so that state may lack what it did.
func (e *Error) Killed() bool {
	var exit *exec.ExitError
	return (errors.As(e.Exit, &exit) && exit.ExitCode() != 1) || slices.Contains(e.Summaries, "Plugin did not respond")
}

var mistake = regexp.MustCompile(`^(Reference to undeclared .*|No value for required variable|Invalid value for (input )?variable|` +
	`Unsupported (argument|block type)|Missing required argument|Invalid (resource type|data source|reference)|Call to unknown function|` +
	`Duplicate .*|Cycle: .*|Output does not allow ephemeral value|Output refers to sensitive values|Ephemeral value .*|Invalid use of .*ephemeral value.*|` +
	`Unsupported (OpenTofu|Terraform) Core version|Instance cannot be destroyed|Resource instance cannot be destroyed)$`)

// Hopeless reports whether the fault is in the configuration or its variables, so that a retry would meet it again.
func (e *Error) Hopeless() bool { return slices.ContainsFunc(e.Summaries, mistake.MatchString) }
