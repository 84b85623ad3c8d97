// Package trail is the format of the entries that a Workspace keeps beside its state. They are never rewritten,
// so a field may be added and none may change.
package trail

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

const (
	// Suffix follows the state's key in those of the entries.
	Suffix = ".silken-trail/"
	// Format is the version of an entry.
	Format = 1
	// Backlog is how many ended Runs a Workspace holds on to while they cannot be written.
	Backlog = 100
)

// The kinds of entry.
const (
	KindRun      = "Run"
	KindRotation = "SecretRotation"
)

// Entry is one Run, or one rotation, that has ended.
type Entry struct {
	Format    int       `json:"format"`
	Kind      string    `json:"kind"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`

	Cause      string           `json:"cause"`
	Actors     []v1alpha1.Actor `json:"actors,omitempty"`
	StartedAt  metav1.Time      `json:"startedAt"`
	FinishedAt metav1.Time      `json:"finishedAt"`
	Outcome    string           `json:"outcome"`
	Message    string           `json:"message,omitempty"`

	Run      *Run      `json:"run,omitempty"`
	Rotation *Rotation `json:"rotation,omitempty"`
}

// Run is what is particular to a Run's entry.
type Run struct {
	Workspace string              `json:"workspace"`
	Number    int64               `json:"number"`
	Type      v1alpha1.RunType    `json:"type"`
	Reason    v1alpha1.Reason     `json:"reason"`
	Revision  string              `json:"revision,omitempty"`
	Operation *v1alpha1.Operation `json:"operation,omitempty"`
	Plan      *v1alpha1.Plan      `json:"plan,omitempty"`
	// OtherPlans were applied too.
	OtherPlans []v1alpha1.Plan `json:"otherPlans,omitempty"`
	// ApplyStarted is true if it may have changed something.
	ApplyStarted bool      `json:"applyStarted"`
	Versions     []Version `json:"versions,omitempty"`
}

// Version is the last value of a source that all its sinks had accepted when a Run ended.
type Version struct {
	Source      string       `json:"source"`
	Version     int64        `json:"version"`
	DeliveredAt *metav1.Time `json:"deliveredAt,omitempty"`
}

// Rotation is what is particular to a rotation's entry.
type Rotation struct {
	Secret  *v1alpha1.KeyReference `json:"secret,omitempty"`
	Version int64                  `json:"version"`
	Slot    string                 `json:"slot,omitempty"`
	// PublishedAt is when the live Secret changed, and Verified whether a pod had logged in with the value by then.
	PublishedAt *metav1.Time `json:"publishedAt,omitempty"`
	Verified    bool         `json:"verified"`
}

// OfRun is the entry of a Run that has ended.
func OfRun(run *v1alpha1.Run) Entry {
	spec, status := run.Spec, run.Status
	reason, message, _ := condition.Explanation(status.Conditions)
	details := &Run{
		Workspace: spec.Workspace.Name, Number: spec.Number, Type: spec.Type, Reason: reason, Revision: spec.Revision,
		Operation: spec.Operation, Plan: status.Plan, OtherPlans: status.OtherPlans, ApplyStarted: status.ApplyStarted,
	}
	for _, source := range status.Rotations {
		details.Versions = append(details.Versions, Version{source.Source, source.Version, source.DeliveredAt})
	}
	return Entry{
		Format: Format, Kind: KindRun, Namespace: run.Namespace, Name: run.Name, UID: run.UID, Cause: string(spec.Cause), Actors: actor.OfRun(run),
		StartedAt: run.CreationTimestamp, FinishedAt: *cmp.Or(status.FinishedAt, &run.CreationTimestamp), Outcome: string(status.Phase), Message: message, Run: details,
	}
}

// OfRotation has the entries of the rotations that have ended and are in a SecretRotation's history, the newest first.
func OfRotation(rotation *v1alpha1.SecretRotation) (entries []Entry) {
	for _, attempt := range rotation.Status.History {
		if attempt.FinishedAt != nil {
			entries = append(entries, Entry{
				Format: Format, Kind: KindRotation, Namespace: rotation.Namespace, Name: rotation.Name, UID: rotation.UID, Cause: string(attempt.Cause),
				Actors: attempt.Actors, StartedAt: attempt.StartedAt, FinishedAt: *attempt.FinishedAt, Outcome: string(attempt.Outcome), Message: attempt.Message,
				Rotation: &Rotation{rotation.Spec.SecretKeyRef, attempt.Version, attempt.Slot, attempt.PublishedAt, attempt.Verified},
			})
		}
	}
	return entries
}

// Key is the entry's name in the trail. Keys sort by time.
func (e Entry) Key() string {
	identity := fmt.Sprint(e.UID, e.StartedAt.Unix())
	if e.Rotation != nil {
		identity += fmt.Sprint(" ", e.Rotation.Version)
	}
	return fmt.Sprintf("%s-%s-%s-%.4x.json", e.FinishedAt.UTC().Format("20060102T150405Z"), e.Kind, names.Label(e.Name), sha256.Sum256([]byte(identity)))
}

// Owed reports whether the trail is still to get one of a Workspace's Runs, by its number.
func Owed(ws *v1alpha1.Workspace, number int64) bool {
	return ws.Spec.Trail && number > cmp.Or(ws.Status.Trail, &v1alpha1.TrailStatus{}).LastRun
}
