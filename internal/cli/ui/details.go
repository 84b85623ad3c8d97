package ui

import (
	"cmp"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
)

type workspaceDetail struct {
	view.Status
	Next      []view.Step         `json:"next"`
	DependsOn []view.Link         `json:"dependsOn"`
	NeededBy  []view.Link         `json:"neededBy"`
	Audit     view.WorkspaceAudit `json:"audit"`
	// PlanSeen changes with the plan, and is empty if there is none.
	PlanSeen string `json:"planSeen"`
	// RunsProblem says why the Runs cannot be listed.
	RunsProblem string `json:"runsProblem,omitempty"`
}

func (s *server) workspace(r *http.Request) (*workspaceDetail, error) {
	object, err := s.board.get(kindWorkspaces, named(r))
	if err != nil {
		return nil, err
	}
	ws, d := object.(*v1alpha1.Workspace), &workspaceDetail{}
	runs, err := s.cluster.Runs(r.Context(), ws)
	if err != nil {
		d.RunsProblem = err.Error()
	}
	d.Status = view.NewStatus(ws, runs, inNamespace[v1alpha1.SecretRotation](s.board, kindCredentials, ws.Namespace))
	d.Runs, d.Next, d.Audit = view.NewHistory(runs).Runs, d.Status.Next(), view.NewAudit([]v1alpha1.Workspace{*ws}).Workspaces[0]
	for _, branch := range view.NewTree(ws.Name, inNamespace[v1alpha1.Workspace](s.board, kindWorkspaces, ws.Namespace), nil).Workspaces {
		d.DependsOn, d.NeededBy = branch.DependsOn, branch.NeededBy
	}
	slices.SortFunc(d.NeededBy, func(a, b view.Link) int { return cmp.Compare(a.Name, b.Name) })
	if plan := ws.Status.Plan; plan != nil {
		d.PlanSeen = plan.ID + "/" + cmp.Or(plan.Report, cmp.Or(ws.Status.LastRun, &v1alpha1.RunSummary{}).Name)
	}
	return d, nil
}

type planDetail struct {
	*view.Plan
	Resources []view.Resource `json:"resources"`
}

func (s *server) plan(r *http.Request) (*planDetail, error) {
	ws, err := s.board.get(kindWorkspaces, named(r))
	if err != nil {
		return nil, err
	}
	plan, err := s.cluster.Plan(r.Context(), ws.(*v1alpha1.Workspace))
	if err != nil {
		return nil, err
	}
	plan.Text = text.Block(plan.Text)
	return &planDetail{plan, plan.Resources()}, nil
}

type credentialDetail struct {
	view.RotationStatus
	Next []view.Step `json:"next"`
	// Objections say, by command, why it would do nothing.
	Objections map[string]string `json:"objections"`
	Routes     []route           `json:"routes"`
	Consumers  []consumer        `json:"consumers"`
}

// route is one way from a Secret to a sink. It ends early at a Workspace that only logs in with the value.
type route struct {
	Slot      string `json:"slot,omitempty"`
	Secret    string `json:"secret,omitempty"`
	Workspace string `json:"workspace"`
	Source    string `json:"source,omitempty"`
	Sink      string `json:"sink,omitempty"`
}

type consumer struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Pending bool   `json:"pending"`
}

func (s *server) credential(r *http.Request) (*credentialDetail, error) {
	object, err := s.board.get(kindCredentials, named(r))
	if err != nil {
		return nil, err
	}
	rotation := object.(*v1alpha1.SecretRotation)
	d := &credentialDetail{
		RotationStatus: view.NewRotationStatus(rotation), Consumers: consumers(rotation),
		Routes: routes(rotation, inNamespace[v1alpha1.Workspace](s.board, kindWorkspaces, rotation.Namespace)),
		Objections: map[string]string{
			"rotate": answer.Objection(rotation, v1alpha1.RequestAnnotation), "rollback": answer.Objection(rotation, v1alpha1.RollbackAnnotation),
		},
	}
	d.Next = d.RotationStatus.Next()
	for i := range d.History {
		d.History[i].Steps = view.Timeline(d.History[i])
	}
	return d, nil
}

func routes(rotation *v1alpha1.SecretRotation, workspaces []v1alpha1.Workspace) []route {
	found, slots := []route{}, map[string]string{}
	for _, slot := range rotation.Spec.Slots {
		if key := slot.SecretKeyRef; key != nil {
			slots[key.Name+"/"+key.Key] = slot.Name
		} else if minted := slot.Resource; minted != nil {
			found = append(found, route{Slot: slot.Name, Workspace: minted.Workspace, Sink: minted.Address})
		}
	}
	for i := range workspaces {
		for _, secret := range view.Secrets(&workspaces[i], []v1alpha1.SecretRotation{*rotation}) {
			if len(secret.RotatedBy) == 0 {
				continue
			}
			way := route{Workspace: workspaces[i].Name, Source: secret.Source, Secret: secret.Secret}
			if secret.Key != "" {
				way.Secret += "/" + secret.Key
			}
			if way.Slot = slots[way.Secret]; len(secret.Sinks) == 0 {
				found = append(found, way)
			}
			for _, way.Sink = range secret.Sinks {
				found = append(found, way)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b route) int {
		return cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Workspace, b.Workspace))
	})
	return found
}

func consumers(rotation *v1alpha1.SecretRotation) []consumer {
	found, spec, status := []consumer{}, rotation.Spec, rotation.Status
	for _, workload := range spec.Restart {
		found = append(found, consumer{string(workload.Kind), workload.Name, slices.Contains(status.PendingRestarts, workload)})
	}
	if spec.RestartSelector != nil {
		found = append(found, consumer{Kind: "Workloads with", Name: metav1.FormatLabelSelector(spec.RestartSelector)})
	}
	for _, to := range spec.CopyTo {
		name := to.Namespace + "/" + to.Name
		found = append(found, consumer{"Copy in Secret", name, slices.Contains(status.PendingCopies, name)})
	}
	return found
}
