// Package notice finds what there is to tell of Workspaces and SecretRotations, and puts it in the form that a receiver takes.
// It is pure, and reads nothing but statuses, which are redacted.
package notice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/text"
)

// Recovered is the event that ends a failure. Whoever is told of Failed is told of it.
const Recovered v1alpha1.NotifierEvent = "Recovered"

// Notice is one message.
type Notice struct {
	Event     v1alpha1.NotifierEvent `json:"event"`
	Kind      string                 `json:"kind"`
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Reason    string                 `json:"reason"`
	Message   string                 `json:"message"`
	// Command is the one to run next.
	Command string `json:"command"`
	// Occasion tells it from others of its event and object. Two with the same ID are one message.
	Occasion string    `json:"-"`
	Time     time.Time `json:"-"`
}

// ID identifies a notice for as long as it holds.
func (n Notice) ID() string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%s/%s/%s", n.Kind, n.Name, n.Event, n.Occasion), "/")
}

// Ends reports whether an ID is that of a failure of the same object, which its recovery ends.
func (n Notice) Ends(id string) bool {
	return Failed(id) == n.Kind+"/"+n.Name
}

// Title is the notice in one line.
func (n Notice) Title() string {
	return fmt.Sprintf("%s %s/%s %s", n.Kind, n.Namespace, n.Name, map[v1alpha1.NotifierEvent]string{
		v1alpha1.EventFailed: "has failed", Recovered: "has recovered", v1alpha1.EventAwaitingApproval: "awaits approval",
		v1alpha1.EventDrifted: "has drifted", v1alpha1.EventRotated: "has rotated", v1alpha1.EventRolledBack: "was rolled back",
	}[n.Event])
}

// health has a notice of failure for an object that has one, or of recovery for one that is Ready. Between the two it has none.
func health(about Notice, conditions []metav1.Condition) []Notice {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition)
	if ready == nil {
		return nil
	}
	switch {
	case ready.Status == metav1.ConditionTrue:
		return []Notice{about.of(Recovered, ready)}
	case condition.Failing(conditions):
		about.Occasion = ready.Reason
		return []Notice{about.of(v1alpha1.EventFailed, ready)}
	}
	return nil
}

func (n Notice) of(event v1alpha1.NotifierEvent, c *metav1.Condition) Notice {
	n.Event, n.Reason, n.Message, n.Time = event, c.Reason, c.Message, c.LastTransitionTime.Time
	return n
}

// OfWorkspace lists what holds for a Workspace now.
func OfWorkspace(ws *v1alpha1.Workspace) []Notice {
	about, status := Notice{Kind: "Workspace", Namespace: ws.Namespace, Name: ws.Name, Command: text.Command("status", ws.Namespace, ws.Name)}, &ws.Status
	notices := health(about, status.Conditions)
	if reason, _, _ := condition.Explanation(status.Conditions); reason == v1alpha1.ReasonAwaitingApproval && status.Plan != nil {
		n := about.of(v1alpha1.EventAwaitingApproval, meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition))
		n.Occasion, n.Command = status.Plan.ID, text.Command("approve", ws.Namespace, ws.Name)
		notices = append(notices, n)
	}
	if drifted := meta.FindStatusCondition(status.Conditions, v1alpha1.DriftedCondition); drifted != nil && drifted.Status == metav1.ConditionTrue {
		about.Command = text.Command("plan", ws.Namespace, ws.Name)
		notices = append(notices, about.of(v1alpha1.EventDrifted, drifted))
	}
	return notices
}

// Awaited is the ID of the notice that a Workspace's last plan would have. A plan that is made again at each interval is the same plan.
func Awaited(ws *v1alpha1.Workspace) string {
	return Notice{Kind: "Workspace", Name: ws.Name, Event: v1alpha1.EventAwaitingApproval, Occasion: cmp.Or(ws.Status.Plan, &v1alpha1.Plan{}).ID}.ID()
}

// Failed returns the kind and name, as kind/name, in the ID of a failure, and "" for any other ID.
func Failed(id string) string {
	if parts := strings.Split(id, "/"); len(parts) > 2 && parts[2] == string(v1alpha1.EventFailed) {
		return parts[0] + "/" + parts[1]
	}
	return ""
}

// OfRotation lists what holds for a SecretRotation now, and what it has done since a time, the oldest first.
func OfRotation(rotation *v1alpha1.SecretRotation, since time.Time) (notices []Notice) {
	about := Notice{Kind: "SecretRotation", Namespace: rotation.Namespace, Name: rotation.Name, Command: text.Command("status", rotation.Namespace, "rotation/"+rotation.Name)}
	for _, attempt := range slices.Backward(rotation.Status.History) {
		n := about
		n.Reason, n.Occasion = string(attempt.Cause), fmt.Sprint(attempt.Version, "-", attempt.StartedAt.Unix())
		if at := attempt.PublishedAt; at != nil && !at.Time.Before(since) {
			n.Event, n.Time, n.Message = v1alpha1.EventRotated, at.Time, fmt.Sprintf("Version %d is live", attempt.Version)
			if attempt.Verified {
				n.Message += ", and a login with it has passed"
			}
			if len(attempt.Actors) > 0 && attempt.Actors[0].Act == v1alpha1.ActRotate {
				n.Message += ". Asked for by " + actor.Name(attempt.Actors[0])
			}
			notices = append(notices, n)
		}
		if at := attempt.FinishedAt; attempt.Outcome == v1alpha1.OutcomeRolledBack && at != nil && !at.Time.Before(since) {
			n.Event, n.Time, n.Message = v1alpha1.EventRolledBack, at.Time, fmt.Sprintf("Version %d is undone. %s", attempt.Version, attempt.Message)
			notices = append(notices, n)
		}
	}
	return append(notices, health(about, rotation.Status.Conditions)...)
}
