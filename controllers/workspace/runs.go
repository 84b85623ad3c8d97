package workspace

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

func nextNumber(status *v1alpha1.WorkspaceStatus) int64 {
	if status.LastRun == nil {
		return 1
	}
	return status.LastRun.Number + 1
}

// followRuns takes what Runs have found into the status, and returns the active Run, if any.
// Runs are numbered, so the only one that can be active is the one after the last that ended.
func (p *pass) followRuns(ctx context.Context) (*v1alpha1.Run, error) {
	for {
		run, err := p.nextRun(ctx)
		if run == nil || err != nil {
			return nil, err
		}
		p.news = append(p.news, absorb(p.ws, run)...)
		if !run.Status.Phase.Ended() {
			return run, nil
		}
	}
}

func (p *pass) nextRun(ctx context.Context) (*v1alpha1.Run, error) {
	number := nextNumber(&p.ws.Status)
	run, key := &v1alpha1.Run{}, client.ObjectKey{Namespace: p.ws.Namespace, Name: names.Run(p.ws.Name, number)}
	started := p.ws.Status.ActiveRun == key.Name
	err := p.Client.Get(ctx, key, run)
	// A deletion must not overlook a Run that was made just before the status could be written.
	if (err != nil || run.Spec.Workspace.UID != p.ws.UID) && (started || deleting(p.ws)) {
		err = p.Reader.Get(ctx, key, run)
	}
	switch {
	case client.IgnoreNotFound(err) != nil:
		return nil, err
	case err == nil && run.Spec.Workspace.UID == p.ws.UID:
		return run, nil
	case started:
		return p.vanished(key.Name, number), nil
	}
	return nil, nil
}

// vanished stands in for a Run that was deleted before its result was read. It assumes the worst: that it applied.
func (p *pass) vanished(name string, number int64) *v1alpha1.Run {
	run := &v1alpha1.Run{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.RunSpec{Number: number, Type: v1alpha1.RunApply, Digest: unknownDigest},
		Status:     v1alpha1.RunStatus{ApplyStarted: true, Lineage: p.ws.Status.Lineage, Findings: v1alpha1.Findings{Rotations: p.ws.Status.Rotations}},
	}
	if state, err := p.resolveState(); err == nil && p.ws.Status.State == nil {
		run.Spec.Configuration.State, run.Status.StateExists = state, true
	}
	condition.Failed(failure.New(v1alpha1.ReasonRunnerLost, "Run %s was deleted before its result was read", name)).
		End(run, v1alpha1.RunFailed, p.Clock.Now())
	return run
}

// start creates the next Run. It has no owner until it has ended, because
// a foreground deletion of the Workspace would otherwise stop it in mid-apply.
func (p *pass) start(ctx context.Context, seen facts, decided decision) error {
	status, number, from := &p.ws.Status, nextNumber(&p.ws.Status), decided.from
	run := &v1alpha1.Run{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.ws.Namespace, Name: names.Run(p.ws.Name, number),
			Labels: names.WorkspaceLabels(p.ws.Name), Finalizers: []string{v1alpha1.Finalizer},
		},
		Spec: v1alpha1.RunSpec{
			Workspace: v1alpha1.WorkspaceReference{LocalReference: v1alpha1.LocalReference{Name: p.ws.Name}, UID: p.ws.UID, Generation: p.ws.Generation},
			Number:    number, Type: decided.start, Cause: decided.cause,
			Digest: from.digest, TargetDigest: from.targetDigest, Basis: from.basis, Target: from.target,
			DriftCheck: from.basis == status.LastAppliedBasis,
			Lineage:    status.Lineage, ApprovedPlan: approval(p.ws),
			Unlock: unlock(p.ws), Acknowledged: acknowledged(p.ws), FormerRunners: status.FormerRunners, Cluster: p.Cluster,
		},
	}
	switch decided.start {
	case v1alpha1.RunOperate:
		// What a person names, or asks to be recorded or previewed, is not drift. What else a plain replace finds is.
		run.Spec.Operation = seen.operation
		run.Spec.DriftCheck = run.Spec.DriftCheck && len(seen.operation.Replace) > 0 && len(seen.operation.Targets) == 0
	case v1alpha1.RunApply, v1alpha1.RunRotate:
		run.Spec.Request = request(p.ws)
	case v1alpha1.RunDestroy:
		run.Spec.Request, run.Spec.DriftCheck = request(p.ws), false
	}
	for _, rotation := range status.Rotations {
		if reached := max(rotation.Version, rotation.PendingVersion); reached > 0 {
			run.Spec.Versions = append(run.Spec.Versions, v1alpha1.SourceVersion{Source: rotation.Source, Version: reached})
		}
	}
	if was := status.RecordStore; was != nil && !equality.Semantic.DeepEqual(*was, p.ws.Spec.EffectiveRecordStore()) {
		run.Spec.PreviousRecordStore = was
	}
	err := p.create(ctx, run)
	if apierrors.IsAlreadyExists(err) {
		err = p.checkTaken(ctx, client.ObjectKeyFromObject(run))
	}
	if err != nil {
		return err
	}
	status.ActiveRun = run.Name
	p.news = append(p.news, news{corev1.EventTypeNormal, "RunStarted", fmt.Sprintf("started %s Run %s, cause: %s", decided.start, run.Name, decided.cause)})
	return nil
}

// checkTaken accepts a Run that an earlier pass made. One left by an earlier Workspace of this name is cleared away once it has ended.
func (p *pass) checkTaken(ctx context.Context, key client.ObjectKey) error {
	run := &v1alpha1.Run{}
	if err := p.Reader.Get(ctx, key, run); err != nil || run.Spec.Workspace.UID == p.ws.UID {
		return err
	}
	if run.Status.Phase.Ended() && run.Spec.Workspace.Name == p.ws.Name {
		if err := p.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return failure.New(v1alpha1.ReasonNameTaken, "Run %q belongs to an earlier Workspace: waiting for it to go", run.Name)
}

// approve passes an approval on to the runner that is waiting for it.
func (p *pass) approve(ctx context.Context, run *v1alpha1.Run) error {
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	run.Status.ApprovedPlan = approval(p.ws)
	return p.Client.Status().Patch(ctx, run, patch)
}

// cancel ends a Run that has not begun or is waiting. The write is conditional, so it fails if the runner has just gone on.
func (p *pass) cancel(ctx context.Context, run *v1alpha1.Run) error {
	patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
	condition.Verdict{State: condition.Idle, Reason: v1alpha1.ReasonSuperseded, Message: "the Workspace has changed, and no longer wants this Run"}.
		End(run, v1alpha1.RunCancelled, p.Clock.Now())
	return p.Client.Status().Patch(ctx, run, patch)
}
