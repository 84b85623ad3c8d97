package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
)

// takeReport puts the runner's newest report, if it passes the checks, into an active Run's status. pod is nil if there is none.
func (r *Reconciler) takeReport(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) error {
	if run.Status.Phase == v1alpha1.RunPending && (pod == nil || !pod.DeletionTimestamp.IsZero() || stopped(run)) {
		return nil
	}
	holder, err := r.newReport(ctx, run, pod)
	if holder == nil {
		return err
	}
	before := run.DeepCopy()
	report, problem := contract.Parse(holder.Data[contract.ReportKey(run.Name)], &run.Spec)
	if problem == nil {
		absorb(run, pod, report, r.Clock.Now())
		if _, err = r.writeStatus(ctx, before, run); apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) {
			// The API server's answer would quote it.
			problem = errors.New("it does not fit a Run's status")
		}
	}
	if problem != nil {
		if before.DeepCopyInto(run); mayHaveWritten(run) && pod != nil && !exited(pod) {
			// The engine is stopped as by a cancelling, and keeps its access until it has saved what it did.
			ctrl.LoggerFrom(ctx).Info("refused the runner's report", "problem", problem.Error())
			return r.dismiss(ctx, pod)
		}
		refuse(run, problem, r.Clock.Now())
		_, err = r.writeStatus(ctx, before, run)
	}
	if err == nil {
		r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.report = holder.ResourceVersion })
	}
	return err
}

// absorb gives a Pending Run to the pod whose report it is, and takes that pod's reports from then on.
func absorb(run *v1alpha1.Run, pod *corev1.Pod, report *contract.Report, now time.Time) {
	status := &run.Status
	if status.Phase == v1alpha1.RunPending && report.Host == pod.Spec.Hostname {
		status.Pod, status.Host, status.StartedAt = pod.Name, report.Host, &metav1.Time{Time: now}
		status.AdmittedAt = cmp.Or(status.AdmittedAt, status.StartedAt)
	}
	if status.StartedAt == nil || report.Host != status.Host {
		return
	}
	report.Fill(status)
	verdict := condition.Verdict{State: condition.Retrying, Reason: report.Reason, Message: report.Message}
	status.Phase = report.Phase
	switch {
	case report.Phase == v1alpha1.RunWaiting && report.Plan.ID == status.ApprovedPlan, report.Reason == "":
		status.Phase = v1alpha1.RunRunning
		verdict, _ = working(run, now)
	case report.Reason == v1alpha1.ReasonInterrupted && run.Annotations[v1alpha1.CancelAnnotation] != "":
		// The runner cannot tell a cancelling from an eviction.
		verdict.Reason, verdict.Message = v1alpha1.ReasonCancelled, "the Run was cancelled, and the engine has stopped"
	case report.Phase == v1alpha1.RunWaiting, report.Phase == v1alpha1.RunHeld:
		verdict.State = condition.Idle
	case report.Phase == v1alpha1.RunSucceeded:
		verdict.State = condition.Ready
	case report.Permanent:
		verdict.State = condition.Stalled
	}
	if status.EngineEnded = status.Phase.Ended(); status.EngineEnded {
		verdict.End(run, status.Phase, now)
	} else {
		verdict.Set(&status.Conditions, run.Generation)
	}
}

func mayHaveWritten(run *v1alpha1.Run) bool {
	return run.Status.StartedAt != nil && contract.RightsOf(&run.Spec).Write
}

// refuse ends a Run whose report is no use, and assumes the worst of it.
func refuse(run *v1alpha1.Run, problem error, now time.Time) {
	if status := &run.Status; mayHaveWritten(run) {
		status.ApplyStarted, status.StateExists, status.MayHoldLock = true, true, true
		status.Lineage, status.Delivered = cmp.Or(status.Lineage, run.Spec.Lineage), nil
	}
	condition.Verdict{
		State: condition.Retrying, Reason: v1alpha1.ReasonReportInvalid,
		Message: fmt.Sprintf("the Run is stopped, because the runner's report is refused: %v. Check that the module leaves ConfigMap %s alone", problem, names.Report(cmp.Or(run.Status.Pod, names.Runner(run.Name)))),
	}.End(run, v1alpha1.RunFailed, now)
}
