package secretrotation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

// recipient is a Workspace that has to deliver the value.
type recipient struct {
	name string
	// delivered is true if it has the newest value.
	delivered bool
	// failure says what is wrong with it, if anything.
	failure string
	// approval describes the plan of its that needs a person, and wait anything else that it waits for.
	approval, wait string
	// obstacle says why a new value could not reach all of its sinks, if that is known beforehand.
	obstacle string
}

// workspaceLister returns at least the Workspaces that have to do with a SecretRotation.
type workspaceLister func(context.Context, *v1alpha1.SecretRotation) ([]v1alpha1.Workspace, error)

func (r *Reconciler) cachedWorkspaces(ctx context.Context, rotation *v1alpha1.SecretRotation) ([]v1alpha1.Workspace, error) {
	return listWorkspaces(ctx, r.Client, client.InNamespace(rotation.Namespace), client.MatchingFields{subjectIndex: subject(rotation)})
}

func (r *Reconciler) liveWorkspaces(ctx context.Context, rotation *v1alpha1.SecretRotation) ([]v1alpha1.Workspace, error) {
	return listWorkspaces(ctx, r.Reader, client.InNamespace(rotation.Namespace))
}

// listWorkspaces sorts by name, to keep status stable, and leaves out those being deleted, which deliver nothing.
func listWorkspaces(ctx context.Context, from client.Reader, options ...client.ListOption) ([]v1alpha1.Workspace, error) {
	var list v1alpha1.WorkspaceList
	if err := from.List(ctx, &list, options...); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.Workspace) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(ws v1alpha1.Workspace) bool { return !ws.DeletionTimestamp.IsZero() }), nil
}

func (r *Reconciler) keyRecipients(ctx context.Context, ref v1alpha1.KeyReference, staged []v1alpha1.StagedKey, workspaces []v1alpha1.Workspace) ([]recipient, error) {
	var recipients []recipient
	for _, ws := range workspaces {
		sources := inputs.Readers(ws.Spec.Configuration, ref)
		if len(sources) == 0 {
			continue
		}
		delivered, err := inputs.Delivered(ctx, r.Reader, &ws, ref, staged)
		if err != nil {
			// A named failure, such as a missing input, is one that the Workspace reports by itself.
			if _, named := failure.As(err); !named {
				return nil, fmt.Errorf("checking Workspace %q: %w", ws.Name, err)
			}
		}
		recipients = append(recipients, describe(&ws, sources, delivered))
	}
	return recipients, nil
}

// resourceRecipients returns the Workspace of an ephemeral resource, or says what is missing.
func resourceRecipients(rotation *v1alpha1.SecretRotation, workspaces []v1alpha1.Workspace) ([]recipient, error) {
	resource := rotation.Spec.EphemeralResource
	at := slices.IndexFunc(workspaces, func(ws v1alpha1.Workspace) bool { return ws.Name == resource.Workspace })
	if at < 0 {
		return nil, failure.New(v1alpha1.ReasonWorkspaceNotFound, "Workspace %q does not exist or is being deleted: create it", resource.Workspace)
	}
	ws := &workspaces[at]
	if !slices.ContainsFunc(ws.Status.Rotations, func(entry v1alpha1.Rotation) bool { return entry.Source == resource.Address }) {
		return nil, failure.New(v1alpha1.ReasonSourceNotFound,
			"Workspace %q does not list %s in status.rotations: let it finish a run, and check that the block feeds a write-only attribute",
			ws.Name, resource.Address)
	}
	trigger, triggered := rotation.Trigger()
	return []recipient{describe(ws, []string{resource.Address}, !triggered || slices.Contains(ws.Status.Delivered, trigger))}, nil
}

func describe(ws *v1alpha1.Workspace, sources []string, delivered bool) recipient {
	found := recipient{name: ws.Name, delivered: delivered}
	ready := meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.ReadyCondition)
	if ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == ws.Generation {
		switch reason := v1alpha1.Reason(ready.Reason); {
		case reason == v1alpha1.ReasonAwaitingApproval, reason == v1alpha1.ReasonDriftDetected:
			found.approval = fmt.Sprintf("Workspace %q: %s", ws.Name, ready.Message)
		case waitEndsByItself(reason, ws.Status):
			found.wait = fmt.Sprintf(" (%s)", reason)
		default:
			found.failure = fmt.Sprintf("Workspace %q: %s: %s", ws.Name, reason, ready.Message)
		}
	}
	for _, entry := range ws.Status.Rotations {
		if entry.Problem != "" && slices.Contains(sources, entry.Source) {
			found.obstacle = fmt.Sprintf("Workspace %q cannot deliver %s: %s", ws.Name, entry.Source, entry.Problem)
		}
	}
	if ws.Spec.Suspend {
		found.obstacle = fmt.Sprintf("Workspace %q is suspended: resume it", ws.Name)
		found.failure = found.obstacle
	}
	if err := unreadable.Err(ws); err != nil {
		found.obstacle, found.failure = err.Error(), err.Error()
	}
	return found
}

func waitEndsByItself(reason v1alpha1.Reason, status v1alpha1.WorkspaceStatus) bool {
	if reason == v1alpha1.ReasonPodNotStarted {
		// An autoscaler may yet bring a node. If none comes, the Run fails.
		return status.ActiveRun != "" && (status.LastRun == nil || status.LastRun.Reason != reason)
	}
	return reason == v1alpha1.ReasonQueued || reason == v1alpha1.ReasonDependencyNotReady || reason == v1alpha1.ReasonWindowClosed
}
