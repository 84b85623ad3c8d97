package tofu

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Action is what the engine does to a resource instance, as its JSON messages name it.
type Action string

// The actions that send write-only values. A replacement is planned as one action and completes as a create and a delete.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
)

// Planned is the API's word for an action, or "" for one that changes nothing.
func (a Action) Planned() v1alpha1.PlannedAction {
	return map[Action]v1alpha1.PlannedAction{
		Create: v1alpha1.ActionCreate, Update: v1alpha1.ActionUpdate, Replace: v1alpha1.ActionReplace, "delete": v1alpha1.ActionDelete,
		"remove": v1alpha1.ActionForget, "forget": v1alpha1.ActionForget, "import": v1alpha1.ActionImport, "move": v1alpha1.ActionMove,
	}[a]
}

// Outcome is what a command's messages showed.
type Outcome struct {
	// Plan is nil unless the command printed a plan, which it also does for one that failed part-way.
	Plan *v1alpha1.Plan
	// Began is true once the engine has started on a change, which shows that its plan was whole.
	Began bool
	// Changes are the planned changes, by instance address.
	Changes map[string]*Change
}

// Change is what was planned for one instance, and whether it was done.
type Change struct {
	Action Action
	// MovedFrom is the address that the instance had in state, if that differs.
	MovedFrom string
	// Done is true once the provider has accepted the create or update.
	Done bool
}

// Stage is how far the creation of a resource instance has come.
type Stage int

// The stages of a creation.
const (
	Planned Stage = iota
	Begun
	Completed
)

// Creation is a step in the creation, or replacement, of a resource instance.
type Creation struct {
	Stage Stage
	// ID is the provider's, if the creation has completed and the engine shows one.
	Address, ID string
}

type resourceAddress struct {
	Address string `json:"addr"`
}

// event holds the fields of the engine's machine-readable messages that Silken reads.
// Those with values in them, such as outputs, are never decoded.
type event struct {
	Type    string `json:"type"`
	Level   string `json:"@level"`
	Message string `json:"@message"`
	Change  struct {
		Resource resourceAddress `json:"resource"`
		Previous resourceAddress `json:"previous_resource"`
		Action   Action          `json:"action"`
	} `json:"change"`
	Hook struct {
		Resource resourceAddress `json:"resource"`
		Action   Action          `json:"action"`
		ID       string          `json:"id_value"`
	} `json:"hook"`
	Changes struct {
		Add, Change, Remove int32
		Operation           string
	} `json:"changes"`
	Diagnostic diagnostic `json:"diagnostic"`
}

type diagnostic struct {
	Severity, Summary, Detail, Address string
	Range                              struct {
		Filename string
		Start    struct{ Line int }
	}
}

func (d diagnostic) String() string {
	var parts []string
	if d.Range.Filename != "" {
		parts = append(parts, fmt.Sprintf("%s:%d", d.Range.Filename, d.Range.Start.Line))
	}
	for _, part := range []string{d.Address, d.Summary, d.Detail} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ": ")
}

// eventWriter turns the engine's JSON lines into an Outcome and a readable log.
type eventWriter struct {
	log         io.Writer
	partial     []byte
	outcome     *Outcome
	diagnostics []string
	kept        int
	summaries   []string
	follow      func(Creation)
}

func newEventWriter(log io.Writer) *eventWriter {
	return &eventWriter{log: log, outcome: &Outcome{Changes: map[string]*Change{}}}
}

func (w *eventWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		w.partial = append(w.partial, line...)
		if line[len(line)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *eventWriter) flush() {
	line := bytes.TrimSpace(w.partial)
	w.partial = w.partial[:0]
	var e event
	switch err := json.Unmarshal(line, &e); {
	case len(line) == 0:
		return
	case err != nil && line[0] == '{':
		// A message cut short by a crash could be one that holds values.
		e.Message = "(an unreadable message from the engine)"
	case err != nil:
		e.Message = string(line)
	}
	if e.Type == "planned_change" && e.Change.Action == "noop" {
		// No other change is listed so. OpenTofu 1.12 has no word for replacing a resource that has destroy = false.
		e.Change.Action = Replace
	}
	w.tell(&e)
	w.observe(&e)
	if e.Message != "" {
		_, _ = fmt.Fprintln(w.log, e.Message)
	}
}

func (w *eventWriter) tell(e *event) {
	switch {
	case w.follow == nil:
	case e.Type == "planned_change" && (e.Change.Action == Create || e.Change.Action == Replace):
		w.follow(Creation{Stage: Planned, Address: e.Change.Resource.Address})
	case e.Type == "apply_start" && e.Hook.Action == Create:
		w.follow(Creation{Stage: Begun, Address: e.Hook.Resource.Address})
	case e.Type == "apply_complete" && e.Hook.Action == Create:
		w.follow(Creation{Stage: Completed, Address: e.Hook.Resource.Address, ID: e.Hook.ID})
	}
}

func (w *eventWriter) observe(e *event) {
	switch e.Type {
	case "planned_change":
		w.plan(e.Change.Resource.Address, &Change{Action: e.Change.Action, MovedFrom: e.Change.Previous.Address})
	case "apply_start":
		// A plan reads data sources and opens ephemeral resources with the same message.
		w.outcome.Began = w.outcome.Began || w.outcome.Changes[e.Hook.Resource.Address] != nil
	case "apply_complete":
		if change := w.outcome.Changes[e.Hook.Resource.Address]; change != nil && (e.Hook.Action == Create || e.Hook.Action == Update) {
			change.Done = true
		}
	case "change_summary":
		if e.Changes.Operation == "plan" {
			w.outcome.Plan = &v1alpha1.Plan{Add: e.Changes.Add, Change: e.Changes.Change, Destroy: e.Changes.Remove}
		}
	case "diagnostic":
		e.Message = e.Diagnostic.Severity + ": " + e.Diagnostic.String()
		if e.Diagnostic.Severity == "error" {
			w.keep(e.Diagnostic.String())
			w.summaries = append(w.summaries, e.Diagnostic.Summary)
		} else if e.Diagnostic.Summary == "Provider development overrides are in effect" {
			// That is how Override works. The providers are the locked ones.
			e.Message = ""
		}
	default:
		// init reports trouble with the backend as a plain message.
		if e.Level == "error" {
			w.keep(strings.TrimSpace(e.Message))
		}
	}
}

// keep notes an error, unless there is far more already than any message can show. The log has them all.
// None is cut short, since part of a secret would get past the redactor.
func (w *eventWriter) keep(diagnostic string) {
	if w.kept < 1<<20 {
		w.diagnostics, w.kept = append(w.diagnostics, diagnostic), w.kept+len(diagnostic)
	}
}

// plan notes a change. Deleting a deposed object is planned under the live one's address, and must not hide its change.
func (w *eventWriter) plan(address string, change *Change) {
	if w.outcome.Changes[address] == nil || change.Action != "delete" {
		w.outcome.Changes[address] = change
	}
}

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
	exit, exited := errors.AsType[*exec.ExitError](e.Exit)
	return (exited && exit.ExitCode() != 1) || slices.ContainsFunc(e.Summaries, unanswered.MatchString)
}

// unanswered is a call that was cut off. The engine says one or the other, by whether the connection broke or was closed first.
var unanswered = regexp.MustCompile(`^(Plugin did not respond|Request cancelled)$`)

var mistake = regexp.MustCompile(`^(Reference to undeclared .*|No value for required variable|Invalid value for (input )?variable|` +
	`Unsupported (argument|block type)|Missing required argument|Invalid (resource type|data source|reference)|Call to unknown function|` +
	`Duplicate .*|Cycle: .*|Output does not allow ephemeral value|Output refers to sensitive values|Ephemeral value .*|Invalid use of .*ephemeral value.*|` +
	`Unsupported (OpenTofu|Terraform) Core version|Instance cannot be destroyed|Resource instance cannot be destroyed)$`)

// Hopeless reports whether the fault is in the configuration or its variables, so that a retry would meet it again.
func (e *Error) Hopeless() bool { return slices.ContainsFunc(e.Summaries, mistake.MatchString) }
