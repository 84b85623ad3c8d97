package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/text"
)

// The limits that keep a status to one screen. history and tree show the rest.
const (
	statusRuns  = 5
	statusSinks = 3
)

// Status is one Workspace on one screen.
type Status struct {
	Summary            `json:",inline"`
	v1alpha1.Obstacles `json:",inline"`

	Source            string             `json:"source"`
	AttemptedRevision string             `json:"attemptedRevision,omitempty"`
	Conditions        []metav1.Condition `json:"conditions"`
	Secrets           []Secret           `json:"secrets"`
	SecretsInState    int32              `json:"secretsInState"`
	Runs              []Run              `json:"runs"`

	Policies     []string                     `json:"policies,omitempty"`
	PullRequests *v1alpha1.PullRequestsStatus `json:"pullRequests,omitempty"`
	Trail        *v1alpha1.TrailStatus        `json:"trail,omitempty"`
}

// NewStatus gathers a Workspace's status.
func NewStatus(ws *v1alpha1.Workspace, runs []v1alpha1.Run, rotations []v1alpha1.SecretRotation) Status {
	history := NewHistory(runs).Runs
	return Status{
		Summary: NewSummary(ws), Obstacles: ws.Status.Obstacles, Source: origin(ws.Spec.Source), AttemptedRevision: ws.Status.LastAttemptedRevision,
		Conditions: append([]metav1.Condition{}, ws.Status.Conditions...), Secrets: Secrets(ws, rotations),
		SecretsInState: cmp.Or(ws.Status.Audit, &v1alpha1.Audit{}).Count, Runs: history[:min(len(history), statusRuns)],
		Policies: ws.Status.Policies, PullRequests: ws.Status.PullRequests, Trail: ws.Status.Trail,
	}
}

func origin(s v1alpha1.Source) string {
	described := "inline"
	switch {
	case s.Git != nil:
		described = strings.TrimSpace(s.Git.URL + " " + s.Git.Ref)
	case s.OCI != nil:
		described = s.OCI.URL
	case s.ConfigMapRef != nil:
		described = "ConfigMap " + s.ConfigMapRef.Name
	case s.FluxRef != nil:
		described = fmt.Sprintf("%s %s", s.FluxRef.Kind, s.FluxRef.Name)
	}
	if s.Path != "" {
		described += ", in " + s.Path
	}
	return described
}

// Draw is the screen.
func (s Status) Draw(style text.Style, now time.Time) string {
	head := [][]string{
		{"Workspace:", style.Bold(cell(s.Namespace + "/" + s.Name))}, {"Status:", s.health(style)}, {"Source:", cell(s.Source)},
	}
	if s.Revision != "" {
		head = append(head, []string{"Applied:", cell(s.Revision)})
	}
	if s.AttemptedRevision != "" && s.AttemptedRevision != s.Revision {
		head = append(head, []string{"Attempted:", cell(s.AttemptedRevision)})
	}
	if len(s.Policies) > 0 {
		head = append(head, []string{"Policies:", cell(strings.Join(s.Policies, ", "))})
	}
	if requests := s.PullRequests; requests != nil {
		head = append(head, []string{"Pull requests:", cmp.Or(style.Bad(text.Line(requests.Problem)), fmt.Sprintf("%d followed", len(requests.Items)))})
	}
	if trail := s.Trail; trail != nil {
		head = append(head, []string{"Trail:", cmp.Or(style.Bad(text.Line(trail.Problem)), fmt.Sprintf("written up to Run %d", trail.LastRun))})
	}
	return text.Table("", head) + sections(style, [][2]string{
		{"Conditions", s.conditions(style, now)}, {"Secrets", s.secrets(style, now)}, {"Last runs", s.runs(style, now)}, {"Next", drawSteps(s.Next())},
	})
}

// sections puts each text that is not empty under its heading.
func sections(style text.Style, all [][2]string) (out string) {
	for _, section := range all {
		if section[1] != "" {
			out += "\n" + style.Bold(section[0]) + "\n" + section[1]
		}
	}
	return out
}

// conditions gives a message only where it says more than that all is well, and only once.
func (s Status) conditions(style text.Style, now time.Time) string {
	var rows [][]string
	var messages []string
	told := map[string]bool{}
	for _, c := range s.Conditions {
		message := ""
		if c.Reason != string(v1alpha1.ReasonSucceeded) && !told[c.Message] {
			message, told[c.Message] = indented("    ", c.Message), true
		}
		rows = append(rows, []string{cell(c.Type), cell(c.Status), cell(c.Reason), style.Faint("for " + age(&c.LastTransitionTime, now))})
		messages = append(messages, message)
	}
	var out strings.Builder
	for i, row := range strings.SplitAfter(text.Table("  ", rows), "\n")[:len(rows)] {
		out.WriteString(row + messages[i])
	}
	return out.String()
}

func (s Status) secrets(style text.Style, now time.Time) string {
	if len(s.Secrets) == 0 {
		return ""
	}
	rows := [][]string{{"SOURCE", "FROM", "VERSION", "AGE", "NEXT", "SINKS"}}
	for _, secret := range s.Secrets {
		next := "-"
		for _, schedule := range secret.RotatedBy {
			if at := schedule.NextRotationTime; at != nil {
				next = "in " + between(now, at.Time)
			}
		}
		sinks := secret.sinkLines(style, statusSinks)
		rows = append(rows, []string{cell(secret.Source), cell(secret.from()), secret.version(style), age(secret.DeliveredAt, now), next, sinks[0]})
		for _, sink := range sinks[1:] {
			rows = append(rows, []string{"", "", "", "", "", sink})
		}
	}
	return text.Table("  ", rows)
}

func (s Status) runs(style text.Style, now time.Time) string {
	if len(s.Runs) == 0 {
		return ""
	}
	return text.Table("  ", runRows(s.Runs, style, now))
}

// Step is a command that a status calls for, and why.
type Step struct {
	Command string `json:"command"`
	Why     string `json:"why"`
}

func drawSteps(steps []Step) string {
	var rows [][]string
	for _, step := range steps {
		rows = append(rows, []string{step.Command, "# " + step.Why})
	}
	return text.Table("  ", rows)
}

// Next lists the commands that the Workspace's status calls for.
func (s Status) Next() (steps []Step) {
	suggest := func(when bool, why, verb string) {
		if when {
			steps = append(steps, Step{text.Command(verb, s.Namespace, s.Name), why})
		}
	}
	suggest(s.Suspended, "it is suspended", "resume")
	if plan := s.AwaitingApproval; plan != nil {
		suggest(true, plan.Counts(), "approve")
	}
	suggest(s.Lock != nil, "the state is locked", "unlock")
	suggest(s.Unsaved != nil, "state may lack resources that were created", "acknowledge")
	suggest(len(s.Runs) > 0 && s.Runs[0].Phase == v1alpha1.RunFailed, "the last Run failed", "logs")
	suggest(s.SecretsInState > 0, "state holds "+plural(int(s.SecretsInState), "secret"), "audit")
	return steps
}

// Obstacle is what a person should read before releasing a lock or accepting a risk.
func Obstacle(ws *v1alpha1.Workspace, style text.Style) string {
	reason, message, _ := condition.Explanation(ws.Status.Conditions)
	rows := [][]string{{"Workspace:", cell(ws.Namespace + "/" + ws.Name)}}
	if lock := ws.Status.Lock; lock != nil {
		rows = append(rows, []string{"Lock ID:", cell(lock.ID)}, []string{"Holder:", cell(lock.Who)})
		if lock.Since != nil {
			rows = append(rows, []string{"Since:", lock.Since.UTC().Format(time.RFC3339)})
		}
	}
	if unsaved := ws.Status.Unsaved; unsaved != nil {
		for _, resource := range unsaved.Resources {
			rows = append(rows, []string{"May exist:", cell(resource.Address + " " + resource.ID)})
		}
		if more := int(unsaved.Count) - len(unsaved.Resources); more > 0 {
			rows = append(rows, []string{"", fmt.Sprintf("and %d more", more)})
		}
	}
	return style.Bad(cell(reason)) + "\n" + indented("  ", message) + "\n" + text.Table("", rows)
}
