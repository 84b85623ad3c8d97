package ui

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/text"
)

// state is the one word by which the page files an object. The first five need a person.
type state string

const (
	stateStuck     state = "stuck"
	stateFailed    state = "failed"
	stateOverdue   state = "overdue"
	stateApproval  state = "approval"
	stateDrift     state = "drift"
	stateWorking   state = "working"
	stateWaiting   state = "waiting"
	stateSuspended state = "suspended"
	stateReady     state = "ready"
)

// row is what the lists show of either kind.
type row struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Seen changes whenever the object does.
	Seen      string          `json:"seen"`
	State     state           `json:"state"`
	Reason    v1alpha1.Reason `json:"reason"`
	Message   string          `json:"message"`
	Since     metav1.Time     `json:"since"`
	Suspended bool            `json:"suspended"`
}

func newRow(object metav1.Object, conditions []metav1.Condition, suspended bool) row {
	r := row{
		Namespace: object.GetNamespace(), Name: object.GetName(), Labels: object.GetLabels(), Seen: object.GetResourceVersion(),
		State: stateWorking, Message: "The operator has not looked at it yet.", Since: object.GetCreationTimestamp(), Suspended: suspended,
	}
	ready := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition)
	if ready == nil || ready.ObservedGeneration != object.GetGeneration() {
		return r
	}
	r.explain(ready)
	switch {
	case r.Reason == v1alpha1.ReasonAwaitingApproval:
		r.State = stateApproval
	case condition.Failing(conditions):
		r.State = stateFailed
	case suspended:
		r.State = stateSuspended
	case ready.Status == metav1.ConditionTrue:
		r.State = stateReady
	case ready.Status == metav1.ConditionFalse:
		r.State = stateWaiting
	}
	return r
}

func (r *row) explain(c *metav1.Condition) {
	r.Reason, r.Message, r.Since = v1alpha1.Reason(c.Reason), condition.Cut(text.Line(c.Message), 400), c.LastTransitionTime
}

type workspaceRow struct {
	row
	Revision  string       `json:"revision,omitempty"`
	LastRunAt *metav1.Time `json:"lastRunAt,omitempty"`
	// Awaited is the ID of the plan that may be approved now.
	Awaited string `json:"awaited,omitempty"`
	Secrets int    `json:"secrets"`
}

func newWorkspaceRow(ws *v1alpha1.Workspace) *workspaceRow {
	if ws == nil {
		return nil
	}
	summary := view.NewSummary(ws)
	r := &workspaceRow{row: newRow(ws, ws.Status.Conditions, ws.Spec.Suspend), Revision: summary.Revision, LastRunAt: summary.LastRunAt, Secrets: len(ws.Status.Rotations)}
	if plan := summary.AwaitingApproval; plan != nil {
		r.Awaited = plan.ID
	}
	if summary.Drifted == metav1.ConditionTrue && (r.State == stateReady || r.State == stateWaiting) {
		r.State = stateDrift
		r.explain(meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.DriftedCondition))
	}
	return r
}

type credentialRow struct {
	row
	Rotates   string                 `json:"rotates"`
	Version   int64                  `json:"version"`
	Step      v1alpha1.RotationStep  `json:"step,omitempty"`
	Slot      string                 `json:"slot,omitempty"`
	RotatedAt *metav1.Time           `json:"rotatedAt,omitempty"`
	NextAt    *metav1.Time           `json:"nextAt,omitempty"`
	Verified  metav1.ConditionStatus `json:"verified,omitempty"`
	// MaxAge is in seconds.
	MaxAge float64 `json:"maxAge,omitempty"`
}

func newCredentialRow(rotation *v1alpha1.SecretRotation) *credentialRow {
	if rotation == nil {
		return nil
	}
	s, conditions := view.NewRotationStatus(rotation), rotation.Status.Conditions
	r := &credentialRow{
		row: newRow(rotation, conditions, s.Suspended), Rotates: s.Rotates, Version: s.Version, Step: s.Step, Slot: s.ActiveSlot,
		RotatedAt: s.LastRotationTime, NextAt: s.NextRotationTime, Verified: s.Verified,
	}
	if limit := rotation.Spec.MaxAge; limit != nil {
		r.MaxAge = limit.Seconds()
	}
	switch {
	case meta.IsStatusConditionTrue(conditions, v1alpha1.DivergedCondition):
		r.State = stateStuck
		r.explain(meta.FindStatusCondition(conditions, v1alpha1.DivergedCondition))
	case r.Reason == v1alpha1.ReasonMaxAgeExceeded:
		r.State = stateOverdue
	case r.Reason == v1alpha1.ReasonRolledBack:
		r.State = stateFailed
	case r.Reason == v1alpha1.ReasonRotationHeld || r.Reason == v1alpha1.ReasonRetirementBlocked || (r.State == stateFailed && r.Step != ""):
		r.State = stateStuck
	}
	return r
}
