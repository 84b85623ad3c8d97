package workspace

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/operator/refusal"
)

func nextNumber(status *v1alpha1.WorkspaceStatus) int64 {
	if status.LastRun == nil {
		return 1
	}
	return status.LastRun.Number + 1
}

// absorbRuns takes what Runs have found into the status, and returns the active Run, if any.
// Runs are numbered, so the only one that can be active is the one after the last that ended.
func (r *reconciliation) absorbRuns(ctx context.Context) (*v1alpha1.Run, error) {
	for {
		run, err := r.nextRun(ctx)
		if run == nil || err != nil {
			return nil, err
		}
		r.news = append(r.news, absorb(r.ws, run)...)
		if !run.Status.Phase.Ended() {
			return run, nil
		}
		ended := r.ws.Status.LastRun
		r.logLines = append(r.logLines, func() {
			ctrl.LoggerFrom(ctx).Info("took in a Run's result", "run", ended.Name, "type", ended.Type, "phase", ended.Phase, "reason", ended.Reason)
		})
	}
}

// nextRun returns the Run after the last that ended, or nil.
func (r *reconciliation) nextRun(ctx context.Context) (*v1alpha1.Run, error) {
	number := nextNumber(&r.ws.Status)
	name := names.Run(r.ws.Name, number)
	run, err := r.ownRun(ctx, r.Client, name)
	// A deletion must not overlook a Run that was made just before the status could be written.
	if started := r.ws.Status.ActiveRun == name; run == nil && (started || deleting(r.ws)) {
		if run, err = r.ownRun(ctx, r.Reader, name); run == nil && err == nil && started {
			return r.vanished(name, number), nil
		}
	}
	return run, err
}

// ownRun returns a Run, or nil if there is none of that name or it is an earlier Workspace's.
func (r *reconciliation) ownRun(ctx context.Context, from client.Reader, name string) (*v1alpha1.Run, error) {
	run := &v1alpha1.Run{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: name}, run); err != nil || run.Spec.Workspace.UID != r.ws.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return run, nil
}

// vanished stands in for a Run that was deleted before its result was read. It assumes the worst: that it applied.
func (r *reconciliation) vanished(name string, number int64) *v1alpha1.Run {
	run := &v1alpha1.Run{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.RunSpec{Number: number, Type: v1alpha1.RunApply, Digest: unknownDigest},
		Status:     v1alpha1.RunStatus{ApplyStarted: true, Lineage: r.ws.Status.Lineage, Findings: v1alpha1.Findings{Rotations: r.ws.Status.Rotations}},
	}
	if state, err := r.resolveState(); err == nil && r.ws.Status.State == nil {
		run.Spec.Configuration.State, run.Status.StateExists = state, true
	}
	condition.Failed(failure.New(v1alpha1.ReasonRunnerLost, "Run %s was deleted before its result was read", name)).
		End(run, v1alpha1.RunFailed, r.Clock.Now())
	return run
}

// start creates the next Run. It has no owner until it has ended, because
// a foreground deletion of the Workspace would otherwise stop it in mid-apply.
func (r *reconciliation) start(ctx context.Context, f facts, d decision) (err error) {
	if err := r.confirmRenewal(ctx, d.renewal); err != nil {
		return err
	}
	status, number, from := &r.ws.Status, nextNumber(&r.ws.Status), f.candidateFor(d.start)
	run := &v1alpha1.Run{
		ObjectMeta: runMeta(r.ws, names.Run(r.ws.Name, number)),
		Spec: v1alpha1.RunSpec{
			Workspace: referenceTo(r.ws),
			Number:    number, Type: d.start, Cause: d.cause,
			Digest: from.digest, TargetDigest: from.targetDigest, Basis: from.basis, Target: from.target,
			DriftCheck: from.basis == status.LastAppliedBasis,
			Lineage:    status.Lineage, ApprovedPlan: approval(r.ws),
			Unlock: unlock(r.ws), Acknowledged: acknowledged(r.ws), FormerRunners: status.FormerRunners, Cluster: r.Cluster,
			Renewal: d.renewal, MintedOutputs: f.minted.outputs,
		},
	}
	switch d.start {
	case v1alpha1.RunOperate:
		// What a person names, or asks to be recorded or previewed, is not drift. What else a plain replace finds is.
		run.Spec.Operation = f.operation
		run.Spec.DriftCheck = run.Spec.DriftCheck && len(f.operation.Replace) > 0 && len(f.operation.Targets) == 0
	case v1alpha1.RunApply, v1alpha1.RunRotate, v1alpha1.RunRenew:
		run.Spec.Request = request(r.ws)
	case v1alpha1.RunDestroy:
		run.Spec.Request, run.Spec.DriftCheck = request(r.ws), false
	}
	for _, rotation := range status.Rotations {
		if reached := max(rotation.Version, rotation.PendingVersion); reached > 0 {
			run.Spec.Versions = append(run.Spec.Versions, v1alpha1.SourceVersion{Source: rotation.Source, Version: reached})
		}
	}
	if was := status.RecordStore; was != nil && !equality.Semantic.DeepEqual(*was, r.ws.Spec.EffectiveRecordStore()) {
		run.Spec.PreviousRecordStore = was
	}
	if run.Spec.NamespaceUID, err = r.namespaceUID(ctx, f.appliedRun); err != nil {
		return err
	}
	run.Spec.Actors = r.actors(ctx, &run.Spec)
	err = logIfDone(ctx, refusal.Name(r.Client.Create(ctx, run), "Run "+run.Name), "started a Run", "run", run.Name, "type", d.start, "cause", d.cause)
	if apierrors.IsAlreadyExists(err) {
		err = r.checkTaken(ctx, client.ObjectKeyFromObject(run))
	}
	if err != nil {
		return err
	}
	status.ActiveRun = run.Name
	r.news = append(r.news, news{corev1.EventTypeNormal, "RunStarted", fmt.Sprintf("started %s Run %s, cause: %s", d.start, run.Name, d.cause)})
	return nil
}

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// namespaceUID takes the answer from an earlier Run, which may be nil, if that has it.
func (r *reconciliation) namespaceUID(ctx context.Context, earlier *v1alpha1.Run) (types.UID, error) {
	if earlier != nil && earlier.Spec.NamespaceUID != "" {
		return earlier.Spec.NamespaceUID, nil
	}
	namespace := metadataOf(kindNamespace)
	err := r.Reader.Get(ctx, client.ObjectKey{Name: r.ws.Namespace}, namespace)
	return namespace.UID, err
}

// storeKey makes the Secret of a new fingerprint key. It has no owner, because
// a destroy still needs it after a foreground deletion has swept the Workspace's dependents.
func (r *reconciliation) storeKey(ctx context.Context, key secret.Key) error {
	stored := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.ws.Namespace, Name: names.FingerprintKey(r.ws.Name), Labels: names.WorkspaceLabels(r.ws.Name)},
		Immutable:  new(true),
		Data:       map[string][]byte{names.FingerprintKeyField: []byte(key.Reveal())},
	}
	stored.Labels[v1alpha1.WorkspaceUIDLabel] = string(r.ws.UID)
	return logIfDone(ctx, refusal.Name(r.Client.Create(ctx, stored), "Secret "+stored.Name), "made a fingerprint key", "object", reference(kindSecret, stored.Name))
}

// refuseOperation ends an operation that can have no Run.
func (r *reconciliation) refuseOperation(ctx context.Context, f facts, why error) {
	verdict, token := condition.Failed(why), f.operation.Token
	r.ws.Status.LastHandledOperation, r.ws.Status.LastOperation = token, &v1alpha1.RunSummary{
		Type: v1alpha1.RunOperate, Phase: v1alpha1.RunFailed, Reason: verdict.Reason, Message: condition.Cut(verdict.Message, 4000),
		Operation: token, Digest: unknownDigest, FinishedAt: metav1.NewTime(f.now),
	}
	r.news = append(r.news, news{corev1.EventTypeWarning, "OperationFailed", fmt.Sprintf("operation %s had no Run: %s", token, verdict.Message)})
	r.logLines = append(r.logLines, func() {
		ctrl.LoggerFrom(ctx).Info("refused an operation", "operation", token, "reason", verdict.Reason)
	})
}

// approve lets the runner that is waiting for it go on. From then on the Run is not cancelled.
func (r *reconciliation) approve(ctx context.Context, run *v1alpha1.Run) error {
	if err := r.confirmRenewal(ctx, run.Spec.Renewal); err != nil {
		return err
	}
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	run.Status.Phase, run.Status.ApprovedPlan = v1alpha1.RunRunning, approval(r.ws)
	run.Status.Approvers = append(run.Status.Approvers, r.actor(ctx, v1alpha1.ApproveAnnotation, v1alpha1.ActApprove))
	condition.Working.Set(&run.Status.Conditions, run.Generation)
	return logIfDone(ctx, r.Client.Status().Patch(ctx, run, patch), "approved a Run's plan", "run", run.Name, "plan", approval(r.ws))
}

// cancel ends a Run that has not begun or is waiting. The write is conditional, so it fails if the runner has just gone on.
func (r *reconciliation) cancel(ctx context.Context, run *v1alpha1.Run) error {
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	condition.Verdict{State: condition.Idle, Reason: v1alpha1.ReasonSuperseded, Message: "the Workspace has changed, and no longer wants this Run"}.
		End(run, v1alpha1.RunCancelled, r.Clock.Now())
	return logIfDone(ctx, r.Client.Status().Patch(ctx, run, patch), "cancelled a Run", "run", run.Name)
}
