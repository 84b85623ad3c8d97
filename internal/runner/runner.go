// Package runner is the process in a runner pod. It takes a Run, reads its inputs, drives the engine,
// and reports on the Run's status.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/redact"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/lease"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Runner does Runs, one after another.
type Runner struct {
	// Client must not be a cache: a runner may get its own objects by name, and list nothing.
	Client client.WithWatch
	// Pod is the runner's own, and Host its host name.
	Namespace, Pod, Host string
	// DiskDir takes code and providers. MemoryDir takes plans, variables and credentials.
	DiskDir, MemoryDir string
	// TokenDir holds a file for each serviceAccountToken variable.
	TokenDir string
	// APIToken is the runner's own credential, which the engine could read and print.
	APIToken secret.Value
	// Grace is how long the engine may take to stop.
	Grace time.Duration
	// KeepWarm is how long the pod may wait for another Run.
	KeepWarm time.Duration
	Log      io.Writer
}

// job is one Run in progress.
type job struct {
	*Runner
	*reporter
	config   v1alpha1.Configuration
	redactor *redact.Redactor
	log      io.Writer
	work     *workshop
	// memory is this Run's own directory for plans and credentials.
	memory string
	// initialized is true once the engine can reach the backend, and lockingFailed once a command that takes the lock has failed.
	initialized, lockingFailed bool
	// rescued is the first Secret of a rescued state that is still to be pushed, or nil.
	rescued map[string][]byte
	// spent is true if the pod is not to take another Run.
	spent bool

	inputs  *inputs.Snapshot
	key     secret.Key
	session *tofu.Session
	// variables are the ordinary variables, before versions are added to them.
	variables variableFile
	// s3 is nil if the state is in the module's own backend.
	s3     *backend.Backend
	ledger *ledger
	module *module.Config
	traced []module.Source
	// relays is nil unless the module has ephemeral resources.
	relays *lease.Relays
	state  *state.State
}

// Serve does a Run, and reports whether the pod may stay for another. Cancelling ctx stops the engine gracefully,
// and the result is still reported. A Run that fails is no error here.
func (r *Runner) Serve(ctx context.Context, name string) (stay bool, err error) {
	report, err := claim(ctx, r, name)
	if err != nil {
		return false, err
	}
	_, _ = fmt.Fprintln(r.Log, "=== Run", name)
	defer func() { _, _ = fmt.Fprintln(r.Log, "=== End of Run", name) }()
	redactor := redact.New(r.APIToken)
	kept := &excerpt{}
	log := redactor.Writer(io.MultiWriter(r.Log, kept))
	j := &job{
		Runner: r, reporter: report, config: report.run.Spec.Configuration, redactor: redactor, log: log,
		work: openWorkshop(r.DiskDir), memory: filepath.Join(r.MemoryDir, "run"),
	}
	// Nobody has approved another ref's code, so it gets no chance to leave something for a Run that applies.
	j.spent = j.run.Spec.Operation != nil && j.run.Spec.Operation.PlanRef != ""
	defer restoreEnvironment(os.Environ())
	err = j.conclude(ctx, j.execute(ctx))
	verdict := j.verdict(err)
	if j.relays != nil {
		if closed, err := j.relays.Report(); err == nil && closed != "" {
			j.say("%s", closed)
		}
	}
	j.say("%s: %s", verdict.Reason, condition.Cut(verdict.Message, 4000))
	// The log goes first, because the runner's access ends with its Run.
	ended := context.WithoutCancel(ctx)
	problems := errors.Join(log.Close(), j.store(ended, v1alpha1.ReportLog, kept.String()))
	if errors.Is(err, errTaken) {
		return false, problems
	}
	j.run.Status.Warm = r.KeepWarm > 0 && alone() && ctx.Err() == nil && !j.spent && problems == nil
	problems = errors.Join(problems, j.finish(ended, verdict))
	return j.run.Status.Warm && problems == nil, problems
}

// conclude saves what a failed engine has left behind, and returns the error to report.
func (j *job) conclude(ctx context.Context, err error) error {
	// Nothing may outlive the engine: a provider could still be at work when the lock is released.
	endOtherProcesses()
	if err == nil || isHeld(err) || errors.Is(err, errTaken) {
		return err
	}
	if j.initialized && j.stateRefused() {
		// The lock stays too. It keeps others from a state that is out of date.
		j.spent = true
		return j.rescue(ctx, err)
	}
	cause, _ := failure.As(err)
	j.spent = j.spent || cause.Reason == v1alpha1.ReasonEngineKilled
	j.run.Status.MayHoldLock = j.lockingFailed && !j.releaseOwnLock(context.WithoutCancel(ctx))
	if j.rescued != nil && !cause.Permanent && cause.Reason != v1alpha1.ReasonStateLocked {
		return failure.New(v1alpha1.ReasonStateRescued, "the newest state is in Secret %s, and cannot be pushed yet: %v", j.rescueName(0), err)
	}
	return err
}

func (j *job) execute(ctx context.Context) error {
	if timeout := j.config.Timeout; timeout != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout.Duration)
		defer cancel()
	}
	err := j.prepare(ctx)
	if err == nil && j.run.Spec.Type != v1alpha1.RunWarm {
		err = newDelivery(j).do(ctx)
	}
	j.settleArtifact(ctx, err == nil)
	switch {
	case err == nil || ctx.Err() == nil || isHeld(err):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return failure.New(v1alpha1.ReasonTimedOut, "the run was stopped after %s: raise spec.timeout if it needs longer", j.config.Timeout.Duration)
	}
	return failure.New(v1alpha1.ReasonInterrupted, "the run was stopped because it was cancelled, or its pod was evicted or deleted")
}

// verdict is the only way from an error to the Run's status, so every message passes the redactor.
func (j *job) verdict(err error) condition.Verdict {
	if errors.Is(err, errTaken) {
		return condition.Verdict{State: condition.Idle, Reason: v1alpha1.ReasonSuperseded, Message: "the plan is no longer the one wanted"}
	}
	if err != nil {
		verdict := condition.Failed(err)
		if isHeld(err) {
			verdict.State = condition.Idle
		}
		verdict.Message = j.redactor.String(verdict.Message)
		return verdict
	}
	message := map[v1alpha1.RunType]string{
		v1alpha1.RunApply:   "the module is applied",
		v1alpha1.RunRotate:  "the new values are delivered",
		v1alpha1.RunOperate: "the operation is done",
		v1alpha1.RunDestroy: "the resources are destroyed",
		v1alpha1.RunOutputs: "the outputs are read",
		v1alpha1.RunWarm:    "the runner is ready",
	}[j.run.Spec.Type]
	return condition.Verdict{State: condition.Ready, Reason: v1alpha1.ReasonSucceeded, Message: message}
}

func (j *job) say(format string, args ...any) { _, _ = fmt.Fprintf(j.log, format+"\n", args...) }

// warn tells of something that does not stop the Run, in its log and as an event.
func (j *job) warn(reason, format string, args ...any) {
	message := condition.Cut(j.redactor.String(fmt.Sprintf(format, args...)), 1024)
	j.say("%s", message)
	j.run.Status.Warnings = append(j.run.Status.Warnings, v1alpha1.Warning{Reason: reason, Message: message})
}

// named gives an engine's error a reason: the one for a known trouble with state, or else the one given.
func named(reason v1alpha1.Reason, err error) error {
	var engine *tofu.Error
	if !errors.As(err, &engine) {
		return err
	}
	if known := backend.Explain(engine.Error()); known != nil {
		return known
	}
	switch {
	case engine.Killed():
		return killed(engine)
	case engine.Hopeless():
		return failure.Permanent(reason, "%v", engine)
	}
	return failure.New(reason, "%v", engine)
}

// announceApply must reach the API server first, so that a Workspace never takes
// a runner that died in its apply for one that did nothing.
func (j *job) announceApply(ctx context.Context) error {
	j.run.Status.ApplyStarted, j.run.Status.StateExists = true, true
	return j.send(ctx)
}
