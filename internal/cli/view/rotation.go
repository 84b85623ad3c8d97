package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/text"
)

// RotationStatus is one SecretRotation on one screen.
type RotationStatus struct {
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Ready     metav1.ConditionStatus `json:"ready"`
	Reason    string                 `json:"reason,omitempty"`
	// Message says what is in effect, what is waited for, or what has failed.
	Message   string `json:"message,omitempty"`
	Suspended bool   `json:"suspended"`
	Rotates   string `json:"rotates"`
	// InState is true if the values are minted, and so are in a Workspace's state.
	InState        bool  `json:"inState"`
	Version        int64 `json:"version"`
	PendingVersion int64 `json:"pendingVersion,omitempty"`
	// Delivered is true if no Workspace lacks the newest value.
	Delivered bool `json:"delivered"`
	// Verified says whether a pod has logged in with the live value. It is left out if there is no check.
	Verified         metav1.ConditionStatus `json:"verified,omitempty"`
	Step             v1alpha1.RotationStep  `json:"step,omitempty"`
	StepStartedAt    *metav1.Time           `json:"stepStartedAt,omitempty"`
	ActiveSlot       string                 `json:"activeSlot,omitempty"`
	CanRollBack      bool                   `json:"canRollBack"`
	LastRotationTime *metav1.Time           `json:"lastRotationTime,omitempty"`
	NextRotationTime *metav1.Time           `json:"nextRotationTime,omitempty"`

	Slots      []Slot                     `json:"slots"`
	Workspaces []Delivery                 `json:"workspaces"`
	Conditions []metav1.Condition         `json:"conditions"`
	History    []v1alpha1.RotationAttempt `json:"history"`
}

// Slot is one of two credentials.
type Slot struct {
	Name  string    `json:"name"`
	State SlotState `json:"state"`
	From  string    `json:"from"`
}

// SlotState is what a slot is used for.
type SlotState string

// The states of a slot. One that is Replaced still logs in, until it is retired.
const (
	SlotActive   SlotState = "Active"
	SlotRenewing SlotState = "Renewing"
	SlotReplaced SlotState = "Replaced"
	SlotIdle     SlotState = "Idle"
)

// Delivery says whether a Workspace has the newest value.
type Delivery struct {
	Name      string `json:"name"`
	Delivered bool   `json:"delivered"`
	Gone      bool   `json:"gone,omitempty"`
}

// NewRotationStatus is Ready only if that was said of the current generation.
func NewRotationStatus(rotation *v1alpha1.SecretRotation) RotationStatus {
	spec, status := rotation.Spec, rotation.Status
	s := RotationStatus{
		Namespace: rotation.Namespace, Name: rotation.Name, Ready: metav1.ConditionUnknown, Suspended: spec.Suspend, InState: answer.Minted(rotation),
		Version: status.Version, PendingVersion: status.PendingVersion, Delivered: status.Version > 0 && len(answer.Undelivered(rotation)) == 0,
		Step: status.Step, StepStartedAt: status.StepBegan(), ActiveSlot: status.ActiveSlot, CanRollBack: answer.CanRollBack(rotation),
		LastRotationTime: status.LastRotationTime, NextRotationTime: status.NextRotationTime, Slots: []Slot{}, Workspaces: []Delivery{},
		Conditions: append([]metav1.Condition{}, status.Conditions...), History: append([]v1alpha1.RotationAttempt{}, status.History...),
		Rotates: place(spec.SecretKeyRef, (*v1alpha1.MintingResource)(spec.EphemeralResource)),
	}
	if ready := s.condition(v1alpha1.ReadyCondition); status.ObservedGeneration == rotation.Generation {
		s.Ready, s.Reason, s.Message = ready.Status, ready.Reason, ready.Message
	}
	if spec.Verify != nil {
		s.Verified = s.condition(v1alpha1.VerifiedCondition).Status
	}
	for _, slot := range spec.Slots {
		s.Slots = append(s.Slots, Slot{Name: slot.Name, State: slotState(status, slot.Name), From: place(slot.SecretKeyRef, slot.Resource)})
	}
	for _, ws := range status.Workspaces {
		s.Workspaces = append(s.Workspaces, Delivery{Name: ws.Name, Delivered: ws.Delivered, Gone: ws.Gone})
	}
	return s
}

func place(key *v1alpha1.KeyReference, resource *v1alpha1.MintingResource) string {
	switch {
	case key != nil:
		return "Secret " + key.Name + "/" + key.Key
	case resource != nil:
		return resource.Address + " of Workspace " + resource.Workspace
	}
	return ""
}

func slotState(status v1alpha1.SecretRotationStatus, name string) SlotState {
	switch {
	case status.ActiveSlot == name:
		return SlotActive
	case status.Renewal != nil && status.Renewal.Slot == name:
		return SlotRenewing
	case status.Step == v1alpha1.StepRestarting || status.Step == v1alpha1.StepRetiring:
		return SlotReplaced
	}
	return SlotIdle
}

func (s RotationStatus) condition(kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(s.Conditions, kind), &metav1.Condition{Status: metav1.ConditionUnknown})
}

// Draw is the screen.
func (s RotationStatus) Draw(style text.Style, now time.Time) string {
	head := [][]string{
		{"SecretRotation:", style.Bold(cell(s.Namespace + "/" + s.Name))}, {"Status:", Summary{Ready: s.Ready, Reason: s.Reason}.health(style)},
	}
	row := func(when bool, name, value string) {
		if when {
			head = append(head, []string{name, value})
		}
	}
	row(s.Message != "", "", cell(s.Message))
	diverged := s.condition(v1alpha1.DivergedCondition)
	row(diverged.Status == metav1.ConditionTrue, "Diverged:", style.Bad(cell(diverged.Message)))
	row(s.Step != "", "Step:", cell(s.Step)+" "+style.Faint("for "+age(s.StepStartedAt, now)))
	row(true, "Rotates:", cell(s.Rotates))
	row(s.InState, "In state:", style.Warn("yes: a minted value is kept in its Workspace's state, so encrypt that"))
	row(true, "Version:", Secret{Rotation: v1alpha1.Rotation{Version: s.Version, PendingVersion: s.PendingVersion}}.version(style))
	row(true, "Delivered:", s.delivered(style))
	row(true, "Verified:", s.verified(style))
	row(s.LastRotationTime != nil, "Rotated:", age(s.LastRotationTime, now)+" ago")
	if at := s.NextRotationTime; at != nil {
		row(true, "Falls due:", "in "+between(now, at.Time))
	}
	return text.Table("", head) + sections(style, [][2]string{{"Slots", s.slots(style)}, {"History", drawAttempts(s.History, style, now)}, {"Next", drawSteps(s.Next())}})
}

func (s RotationStatus) delivered(style text.Style) string {
	var have, lack []string
	for _, ws := range s.Workspaces {
		switch {
		case ws.Delivered:
			have = append(have, ws.Name)
		case ws.Gone:
			lack = append(lack, ws.Name+" (gone)")
		default:
			lack = append(lack, ws.Name)
		}
	}
	switch {
	case len(lack) > 0:
		return style.Warn(cell(fmt.Sprintf("by %d of %s: waiting for %s", len(have), plural(len(s.Workspaces), "Workspace"), strings.Join(lack, ", "))))
	case len(have) > 0:
		return style.Good("yes") + ", by " + cell(strings.Join(have, ", "))
	}
	return "no Workspace reads it"
}

func (s RotationStatus) verified(style text.Style) string {
	message := text.Line(s.condition(v1alpha1.VerifiedCondition).Message)
	if message != "" {
		message = ": " + message
	}
	switch s.Verified {
	case metav1.ConditionTrue:
		return style.Good("yes") + message
	case metav1.ConditionFalse:
		return style.Bad("no") + message
	case metav1.ConditionUnknown:
		return style.Warn("not yet") + message
	}
	return "no: without spec.verify, nothing logs in with it"
}

func (s RotationStatus) slots(style text.Style) string {
	var rows [][]string
	for _, slot := range s.Slots {
		state := map[SlotState]string{
			SlotActive: style.Good("active"), SlotRenewing: style.Warn("being renewed"), SlotReplaced: style.Warn("not yet retired"), SlotIdle: "idle",
		}[slot.State]
		rows = append(rows, []string{cell(slot.Name), state, cell(slot.From)})
	}
	return text.Table("  ", rows)
}

// Next lists the commands that the SecretRotation's status calls for.
func (s RotationStatus) Next() (steps []Step) {
	suggest := func(when bool, why, verb, name string) {
		if when {
			steps = append(steps, Step{text.Command(verb, s.Namespace, name), why})
		}
	}
	suggest(s.Suspended, "it is suspended", "resume", "rotation/"+s.Name)
	for _, ws := range s.Workspaces {
		suggest(s.Ready == metav1.ConditionFalse && !ws.Delivered && !ws.Gone, "it has not delivered", "status", ws.Name)
	}
	suggest(s.CanRollBack, "to go back to the earlier value", "rollback", s.Name)
	suggest(s.Reason == string(v1alpha1.ReasonRolledBack), "once the cause is mended", "rotate", s.Name)
	return steps
}
