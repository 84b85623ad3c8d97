package tofu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
)

// Session runs an engine's commands in one root module.
type Session struct {
	Engine Engine
	// Dir is the root module's, and PlanDir takes saved plans.
	Dir, PlanDir string
	// Env is the whole environment but for Secrets. Later entries win.
	Env []string
	// Secrets are added to the environment of the commands that plan or apply.
	Secrets map[string]secret.Value
	// VarFiles go to every command that takes them, since the engine evaluates variables in module sources and backends too.
	VarFiles []string
	// InitArgs go to init alone.
	InitArgs []string
	// Parallelism is the engine's default if it is 0.
	Parallelism int32
	// Grace is how long a command may take to stop after its one signal, before it is killed.
	Grace time.Duration
	// Log receives the engine's messages, line by line. It must redact them.
	Log io.Writer
	// Timings, if set, add up the time that commands take.
	Timings *v1alpha1.Timings
	// Unblock, if set, is given the error of a command that takes the lock. If it returns nil, the command is run once more.
	Unblock func(context.Context, error) error
	// Walks, if set, is told of each plan and apply.
	Walks Walks

	schemas *tfjson.ProviderSchemas
	// changing is true if the last plan has changes.
	changing  bool
	described description
}

// Walks follows the commands that configure providers.
type Walks interface {
	WalkBegins()
	WalkEnded(err error)
}

// Init installs modules and providers and sets up the backend. Downloads pass through tempDir, and env is added for them.
func (s *Session) Init(ctx context.Context, tempDir string, env ...string) error {
	_, err := s.stream(ctx, append(env, "TMPDIR="+tempDir), nil, "init", s.InitArgs...)
	return err
}

// Scope says what a plan is to cover. The zero Scope is the whole module.
type Scope struct {
	Destroy, RefreshOnly bool
	Targets, Replace     []string
	// Unlocked is for a plan that will never be applied, so that it holds up nobody.
	Unlocked bool
}

func (c Scope) args() (args []string) {
	for flag, set := range map[string]bool{"-destroy": c.Destroy, "-refresh-only": c.RefreshOnly, "-lock=false": c.Unlocked} {
		if set {
			args = append(args, flag)
		}
	}
	for _, address := range c.Targets {
		args = append(args, "-target="+address)
	}
	for _, address := range c.Replace {
		args = append(args, "-replace="+address)
	}
	return args
}

// Plan saves a plan under a name.
func (s *Session) Plan(ctx context.Context, scope Scope, name string) error {
	outcome, err := s.walk(ctx, nil, "plan", append(scope.args(), "-out="+filepath.Join(s.PlanDir, name)))
	if s.changing = len(outcome.Changes) > 0; s.described.name == name {
		s.described = description{}
	}
	return err
}

// Apply applies the plan of that name or, with none, plans the scope and applies it in one process.
// follow is told of each step in the creation of a resource, from another goroutine.
func (s *Session) Apply(ctx context.Context, scope Scope, name string, follow func(Creation)) (*Outcome, error) {
	if name != "" {
		return s.walk(ctx, follow, "apply", append(s.Engine.applyArgs(), filepath.Join(s.PlanDir, name)))
	}
	return s.walk(ctx, follow, "apply", slices.Concat(s.Engine.applyArgs(), scope.args(), []string{"-auto-approve"}))
}

// walk runs a command that reaches the providers.
func (s *Session) walk(ctx context.Context, follow func(Creation), command string, args []string) (*Outcome, error) {
	if s.Parallelism > 0 {
		args = append([]string{fmt.Sprintf("-parallelism=%d", s.Parallelism)}, args...)
	}
	once := func() (outcome *Outcome, err error) {
		if s.Walks != nil {
			s.Walks.WalkBegins()
			defer func() { s.Walks.WalkEnded(err) }()
		}
		return s.stream(ctx, s.revealSecrets(), follow, command, args...)
	}
	outcome, err := once()
	if err == nil || s.Unblock == nil {
		return outcome, err
	}
	if err := s.Unblock(ctx, err); err != nil {
		return outcome, err
	}
	return once()
}

// WalkEnv is the whole environment of a plan or an apply.
func (s *Session) WalkEnv() []string { return slices.Concat(s.Env, s.revealSecrets()) }

// Pull returns the state, decrypted.
func (s *Session) Pull(ctx context.Context) ([]byte, error) { return s.capture(ctx, "state pull") }

// Push replaces the state with the plain one in file. The engine refuses another lineage or a lower serial.
func (s *Session) Push(ctx context.Context, file string) error {
	_, err := s.capture(ctx, "state push", file)
	return err
}

// Decrypt returns the state in dir's terraform.tfstate, decrypted with the session's keys.
func (s *Session) Decrypt(ctx context.Context, dir string) ([]byte, error) {
	local := *s
	local.Dir, local.VarFiles = dir, nil
	local.Env = slices.Concat(s.Env, []string{"TF_DATA_DIR=.terraform", "TF_WORKSPACE=default"})
	return local.Pull(ctx)
}

// Unlock releases the state's lock if it has the given ID.
func (s *Session) Unlock(ctx context.Context, id string) error {
	_, err := s.capture(ctx, "force-unlock", "-force", "--", id)
	return err
}

// Schemas returns the schemas of the module's providers. It asks the engine only once, since that costs as much as a plan.
func (s *Session) Schemas(ctx context.Context) (*tfjson.ProviderSchemas, error) {
	if s.schemas != nil {
		return s.schemas, nil
	}
	out, err := s.capture(ctx, "providers schema", "-json")
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(out, &s.schemas); err != nil {
		return nil, fmt.Errorf("reading the providers' schemas: %w", err)
	}
	return s.schemas, nil
}

func (s *Session) revealSecrets() []string {
	env := make([]string, 0, len(s.Secrets))
	for name, value := range s.Secrets {
		env = append(env, name+"="+value.Reveal())
	}
	return env
}

// stream runs a command that reports in JSON lines. The outcome is valid even if there is an error.
func (s *Session) stream(ctx context.Context, env []string, follow func(Creation), command string, args ...string) (*Outcome, error) {
	events := newEventWriter(s.Log)
	events.follow = follow
	err := s.run(ctx, events, env, command, append([]string{"-json", "-input=false"}, args...))
	events.flush()
	if failed, ok := errors.AsType[*Error](err); ok && len(events.diagnostics) > 0 {
		failed.Diagnostics, failed.Summaries = events.diagnostics, events.summaries
	}
	return events.outcome, err
}

// capture runs a command whose output must never be logged.
func (s *Session) capture(ctx context.Context, command string, args ...string) ([]byte, error) {
	var out bytes.Buffer
	if err := s.run(ctx, &out, nil, command, args); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func (s *Session) run(ctx context.Context, stdout io.Writer, env []string, command string, args []string) error {
	all := append(strings.Fields(command), "-no-color")
	if s.Engine.TakesVariables(command) {
		for _, file := range s.VarFiles {
			all = append(all, "-var-file="+file)
		}
	}
	_, _ = fmt.Fprintf(s.Log, "$ %s %s\n", s.Engine.Name, command)

	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, s.Engine.Path, append(all, args...)...)
	cmd.Dir, cmd.Env = s.Dir, slices.Concat(s.Env, env)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	// One signal makes the engine finish what is in flight, save state and unlock. A second would kill it.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = s.Grace
	began := time.Now()
	err := cmd.Run()
	if t := s.Timings; t != nil {
		*cmp.Or(map[string]*int64{"init": &t.Init, "plan": &t.Plan, "apply": &t.Apply}[command], &t.Inspect) += time.Since(began).Milliseconds()
	}

	complaint := strings.TrimSpace(stderr.String())
	if complaint != "" {
		_, _ = fmt.Fprintln(s.Log, complaint)
	}
	if err == nil {
		return nil
	}
	failed := &Error{Command: command, Exit: err}
	if complaint != "" {
		failed.Diagnostics = []string{complaint}
	}
	return failed
}
