package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/gate"
)

// errHeld marks the end of a Run whose plan is sound and may not be applied.
var errHeld = errors.New("held")

func hold(reason v1alpha1.Reason, format string, args ...any) error {
	return errors.Join(failure.New(reason, format, args...), errHeld)
}

func isHeld(err error) bool { return errors.Is(err, errHeld) }

// pass takes a plan through the gates, and reports whether it had to save one for that.
func (d *delivery) pass(ctx context.Context) (saved bool, err error) {
	rotation := d.run.Spec.Type == v1alpha1.RunRotate
	if d.config.Open() && !d.strict() && !rotation && !d.planOnly() && d.ledger.Journal == nil {
		return false, nil
	}
	in := gate.Circumstances{Gates: d.config.Gates, RotationOnly: rotation, DriftCheck: d.run.Spec.DriftCheck}
	in.Replace = d.scope.Replace
	for _, s := range d.sources {
		in.AllSinks = append(in.AllSinks, s.Sinks...)
		if d.ledger.Sources[s.Name].Pending {
			d.delivering, in.Sinks = append(d.delivering, s.Sinks...), append(in.Sinks, s.Live...)
		}
	}
	plan, err := d.savePlan(ctx, d.scope)
	if err == nil && rotation {
		plan, err = d.narrow(ctx, plan)
	}
	if err == nil {
		err = d.checkJournal(ctx, plan)
	}
	if err != nil {
		return false, err
	}
	if err := d.publishPlan(ctx, plan); err != nil {
		return false, err
	}
	if op := d.run.Spec.Operation; op != nil && op.PlanRef != "" {
		return true, nil
	}
	reason := gate.Consent(plan, in)
	if reason != "" {
		if err := d.obtainApproval(ctx, reason); err != nil {
			return false, err
		}
	}
	if closed, until, err := gate.Closed(plan, in, time.Now()); err != nil || closed {
		return false, cmp.Or(err, windowClosed(d.run.Status.Plan, until))
	}
	if reason != "" {
		d.ledger.Approvals++
	}
	return true, nil
}

// preview is all of a Run that only plans.
func (d *delivery) preview(ctx context.Context) error {
	if err := d.rewrite(nil); err != nil {
		return err
	}
	if _, err := d.pass(ctx); err != nil || d.run.Spec.Operation != nil {
		return err
	}
	if slices.ContainsFunc(d.sources, func(s *trackedSource) bool { return s.Exists() && d.ledger.Sources[s.Name].Pending }) {
		return hold(v1alpha1.ReasonPlanOnly, "approval is Never, and nothing shows that every sink holds its current value")
	}
	return d.handOverOutputs(ctx)
}

func windowClosed(plan *v1alpha1.Plan, until time.Time) error {
	if until.IsZero() {
		return hold(v1alpha1.ReasonWindowClosed, "%s is held back by spec.windows, which do not open within a year", changesOf(plan))
	}
	return hold(v1alpha1.ReasonWindowClosed, "%s is held back by spec.windows until %s", changesOf(plan), until.UTC().Format(time.RFC3339))
}

func changesOf(plan *v1alpha1.Plan) string {
	return fmt.Sprintf("plan %s (%d to add, %d to change, %d to destroy)", plan.ID, plan.Add, plan.Change, plan.Destroy)
}

// obtainApproval returns nil once a person has approved the saved plan.
func (d *delivery) obtainApproval(ctx context.Context, reason v1alpha1.Reason) error {
	plan := d.run.Status.Plan
	how := fmt.Sprintf("read it in ConfigMap %s, and approve it with the annotation %s=%s", plan.Report, v1alpha1.ApproveAnnotation, plan.ID)
	switch {
	case reason == v1alpha1.ReasonPlanOnly:
		return hold(reason, "%s is not applied, because approval is Never: read it in ConfigMap %s", changesOf(plan), plan.Report)
	case d.run.Spec.ApprovedPlan == plan.ID:
		return nil
	case reason == v1alpha1.ReasonDriftDetected:
		return hold(reason, "%s drifted; to correct that with %s, %s", strings.Join(plan.Addresses, ", "), changesOf(plan), how)
	}
	waiting := hold(reason, "%s needs approval: %s", changesOf(plan), how)
	keepWarm := cmp.Or(d.settings().KeepWarm, &metav1.Duration{Duration: v1alpha1.DefaultKeepWarm}).Duration
	if keepWarm == 0 {
		return waiting
	}
	approved, err := d.await(ctx, d.verdict(waiting), keepWarm)
	if err != nil || approved {
		return err
	}
	// The pod has had its time.
	d.spent = true
	return waiting
}

// await holds the saved plan, and no lock, until it is approved, the Run is cancelled, or the time is up.
func (d *delivery) await(ctx context.Context, why condition.Verdict, limit time.Duration) (approved bool, err error) {
	d.say("%s", why.Message)
	id := d.run.Status.Plan.ID
	d.run.Status.Phase = v1alpha1.RunWaiting
	why.Set(&d.run.Status.Conditions, d.run.Generation)
	if err := d.send(ctx); err != nil {
		return false, err
	}
	// However the wait ends, what counts is the Run as resume finds it.
	_ = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, limit, false, func(ctx context.Context) (bool, error) {
		run, err := d.current(ctx)
		return err == nil && (run.Status.Phase != v1alpha1.RunWaiting || run.Status.ApprovedPlan == id), nil
	})
	if err := d.resume(context.WithoutCancel(ctx), v1alpha1.RunWaiting, *d.run.Status.StartedAt); err != nil {
		return false, err
	}
	return ctx.Err() == nil && d.run.Status.ApprovedPlan == id, nil
}
