// Package runner is the process in a runner pod. It takes a Run, reads its inputs, drives the engine,
// and hands the operator a report.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/runner/delivery"
	"github.com/silken-operator/silken/internal/runner/recovery"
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

// Serve does a Run, and reports whether the pod may stay for another. Cancelling ctx stops the engine gracefully,
// and the result is still reported. A Run that fails is no error here.
func (r *Runner) Serve(ctx context.Context, name string) (stay bool, err error) {
	report := newReporter(operator{r.Client, r.Namespace, name, r.Pod}, r.Host, r.APIToken, r.Log)
	run, err := report.claim(ctx)
	if err != nil {
		return false, err
	}
	_, _ = fmt.Fprintln(r.Log, "=== Run", name)
	defer func() { _, _ = fmt.Fprintln(r.Log, "=== End of Run", name) }()
	defer restoreEnvironment(os.Environ())
	if run.Spec.Type == v1alpha1.RunTrail {
		err = r.writeTrail(ctx, run, report)
	} else {
		err = r.execute(ctx, run, report)
	}
	return report.finish(context.WithoutCancel(ctx), err, r.KeepWarm > 0 && alone() && ctx.Err() == nil)
}

// execute does a Run from its inputs to what a failure has left behind, and returns the error to report.
func (r *Runner) execute(podCtx context.Context, run *v1alpha1.Run, report *reporter) error {
	config, workspace := &run.Spec.Configuration, run.Spec.Workspace.Name
	if config.State == nil || (config.State.S3 == nil && config.State.FromModule == nil) {
		return failure.Permanent(v1alpha1.ReasonStateInvalid, "the Run names no state")
	}
	rescue := recovery.Rescue{Secrets: report, Workspace: workspace, Location: config.State.Location(workspace)}
	var rescued recovery.Rescued
	var given *runInputs
	err := report.whileClaiming(func() (err error) {
		var finding errgroup.Group
		finding.Go(func() (err error) {
			rescued, err = rescue.Find(podCtx)
			return err
		})
		given, err = readInputs(podCtx, r.Client, run, r.TokenDir)
		return cmp.Or(finding.Wait(), err)
	})
	if err != nil && rescued == nil {
		return whyStopped(podCtx, err, config)
	}
	ctx := podCtx
	if config.Timeout != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, config.Timeout.Duration)
		defer cancel()
	}
	var work *prepared
	if err == nil {
		work, err = r.prepare(ctx, run, given, report)
	}
	if err == nil && contract.KindOf(&run.Spec) != contract.Warm {
		if err = clearObstacles(ctx, &run.Spec, work, report, rescue, rescued); err == nil {
			rescued, err = nil, perform(ctx, run, work, report)
			settleArtifact(ctx, &run.Spec, work, report, err == nil)
		}
	}
	err = whyStopped(ctx, source.ExplainLink(err), config)
	// Nothing may outlive the engine: a provider could still be at work when the lock is released.
	endOtherProcesses()
	if err == nil || errors.Is(err, delivery.ErrHeld) || errors.Is(err, errTaken) {
		return err
	}
	return secureState(podCtx, work, report, rescue, rescued != nil, err)
}

// secureState leaves the state of a failed Run safe, and returns the error to report. work is nil if the Run failed before it had any.
func secureState(ctx context.Context, work *prepared, report *reporter, rescue recovery.Rescue, unpushed bool, err error) error {
	if work != nil && work.state.Refused() {
		// The lock stays too. It keeps others from a state that is out of date.
		return rescueState(ctx, work, report, rescue, err)
	}
	report.MayHoldLock = work != nil && !work.state.releaseOwnLock(context.WithoutCancel(ctx), err, report)
	if cause, _ := failure.As(err); unpushed && !cause.Permanent && cause.Reason != v1alpha1.ReasonStateLocked {
		return failure.New(v1alpha1.ReasonStateRescued, "the newest state is in Secret %s, and cannot be pushed yet: %v", rescue.Name(0), err)
	}
	return err
}

// perform does what the Run's rights allow with a module that is ready.
func perform(ctx context.Context, run *v1alpha1.Run, work *prepared, report *reporter) error {
	rights := contract.RightsOf(&run.Spec)
	material, err := loadModule(work, &run.Spec.Configuration)
	if err != nil {
		return err
	}
	if run.Spec.Configuration.Source.Git != nil {
		report.Module = outline(material.Module, work.disk.source())
	}
	tools := delivery.Tools{Engine: engine{work.session, material.Module, work.variables}, State: work.state, Record: work.record, Reporter: report}
	current, err := delivery.ReadState(ctx, tools, &run.Spec)
	if err != nil {
		return err
	}
	maskMinted(report, current)
	release, err := connectProviders(ctx, run, work, material, current, report)
	if err != nil {
		return err
	}
	defer release()
	result := delivery.Result{State: current}
	if rights.Plan {
		order, err := delivery.NewOrder(ctx, tools, run, material, current)
		switch {
		case err != nil:
		case run.Spec.Type == v1alpha1.RunDestroy:
			err = delivery.Destroy(ctx, tools, order, current)
		case rights.Deliver, contract.KindOf(&run.Spec) == contract.Rehearsal:
			result, err = delivery.Deliver(ctx, tools, order, current)
		default:
			err = delivery.Preview(ctx, tools, order, current)
		}
		if err != nil {
			// An apply that failed may still have changed a slot's resource. Should this fail too, an Outputs Run follows.
			if rights.Outputs && report.ApplyStarted && result.State != nil {
				_ = handOverMinted(ctx, report, result.State)
			}
			return err
		}
	}
	if rights.Outputs {
		if err := handOverOutputs(ctx, report, result.State, run.Spec.Configuration.WriteOutputsToSecret); err != nil {
			return err
		}
	}
	if rights.Deliver {
		if report.Audit, err = delivery.Audit(ctx, tools.Engine, result.State); err != nil {
			return err
		}
	}
	return result.Unreached
}

// whyStopped puts the cause of a stop in place of the error that the stop led to.
func whyStopped(ctx context.Context, err error, config *v1alpha1.Configuration) error {
	switch {
	case err == nil || ctx.Err() == nil || errors.Is(err, delivery.ErrHeld):
		return err
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return failure.New(v1alpha1.ReasonTimedOut, "the run was stopped after %s: raise spec.timeout if it needs longer", config.Timeout.Duration)
	}
	return failure.New(v1alpha1.ReasonInterrupted, "the run was stopped because it was cancelled or deleted, or its pod was deleted or evicted")
}
