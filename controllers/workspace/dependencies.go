package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
)

// dependencies names, sorted, the Workspaces that one depends on.
func dependencies(ws *v1alpha1.Workspace) (named []string) {
	for _, ref := range ws.Spec.DependsOn {
		named = append(named, ref.Name)
	}
	for _, v := range ws.Spec.Vars {
		if v.ValueFrom != nil && v.ValueFrom.WorkspaceOutput != nil {
			named = append(named, v.ValueFrom.WorkspaceOutput.Name)
		}
	}
	slices.Sort(named)
	return slices.Compact(named)
}

// siblings returns the Workspaces of the namespace by name, if any can matter to this one. They are the cache's own, and must not be edited.
func (r *reconciliation) siblings(ctx context.Context) (map[string]*v1alpha1.Workspace, error) {
	if len(dependencies(r.ws)) == 0 && !deleting(r.ws) {
		return nil, nil
	}
	list, byName := &v1alpha1.WorkspaceList{}, map[string]*v1alpha1.Workspace{}
	err := r.Client.List(ctx, list, client.InNamespace(r.ws.Namespace), client.UnsafeDisableDeepCopy)
	for i := range list.Items {
		byName[list.Items[i].Name] = &list.Items[i]
	}
	return byName, err
}

// blockedBy returns why other Workspaces keep one from applying or from being destroyed, or nil.
func blockedBy(ws *v1alpha1.Workspace, siblings map[string]*v1alpha1.Workspace) error {
	switch cycle := findCycle(ws, siblings, []string{ws.Name}, map[string]bool{}); {
	case cycle != nil && deleting(ws):
		// A cycle has no order to be destroyed in.
		return nil
	case cycle != nil:
		return failure.Permanent(v1alpha1.ReasonDependencyCycle, "Workspaces depend on each other, %s: remove one of these dependencies", strings.Join(cycle, " → "))
	case deleting(ws):
		return dependantsRemain(ws, siblings)
	}
	for _, name := range dependencies(ws) {
		switch other := siblings[name]; {
		case other == nil:
			return failure.New(v1alpha1.ReasonDependencyNotReady, "Workspace %q, which this one depends on, does not exist", name)
		case deleting(other) || other.Status.ObservedGeneration != other.Generation || !meta.IsStatusConditionTrue(other.Status.Conditions, v1alpha1.ReadyCondition):
			return failure.New(v1alpha1.ReasonDependencyNotReady, "waiting for Workspace %q to be Ready", name)
		}
	}
	return nil
}

// findCycle returns a way from ws back to the first Workspace on the path, if there is one.
func findCycle(ws *v1alpha1.Workspace, siblings map[string]*v1alpha1.Workspace, path []string, seen map[string]bool) []string {
	for _, name := range dependencies(ws) {
		onward := slices.Concat(path, []string{name})
		if name == path[0] {
			return onward
		}
		if next := siblings[name]; next != nil && !seen[name] {
			seen[name] = true
			if found := findCycle(next, siblings, onward, seen); found != nil {
				return found
			}
		}
	}
	return nil
}

func dependantsRemain(ws *v1alpha1.Workspace, siblings map[string]*v1alpha1.Workspace) error {
	var remaining []string
	for name, other := range siblings {
		if slices.Contains(dependencies(other), ws.Name) && (other.Status.State != nil || other.Status.ActiveRun != "") {
			remaining = append(remaining, name)
		}
	}
	if len(remaining) == 0 {
		return nil
	}
	slices.Sort(remaining)
	return failure.New(v1alpha1.ReasonDependantsRemain, "the destroy waits until the Workspaces that depend on this one have gone: %s", strings.Join(remaining, ", "))
}

// pinOutputs copies into the target the outputs of other Workspaces that its variables read.
// Whatever blocks this Workspace is the better explanation of a missing one.
func (r *reconciliation) pinOutputs(ctx context.Context, f *facts, target *v1alpha1.Target) error {
	for _, v := range target.Configuration.Vars {
		if v.ValueFrom == nil || v.ValueFrom.WorkspaceOutput == nil || target.Values[v.Name] != "" {
			continue
		}
		ref := v.ValueFrom.WorkspaceOutput
		outputs, err := r.outputsOf(ctx, f.siblings[ref.Name])
		if err != nil || outputs[ref.Output] == nil {
			return cmp.Or(err, f.blocked, failure.New(v1alpha1.ReasonOutputNotFound,
				"Workspace %q has no output %q to share: it is missing, null or too large, or it is secret and must go through writeOutputsToSecret", ref.Name, ref.Output))
		}
		target.Values[v.Name] = string(outputs[ref.Output])
	}
	return nil
}

func (r *reconciliation) outputsOf(ctx context.Context, other *v1alpha1.Workspace) (outputs map[string]json.RawMessage, err error) {
	if other == nil || other.Status.OutputsRun == "" {
		return nil, nil
	}
	var attachments corev1.ConfigMap
	if err := r.inputReader().Get(ctx, client.ObjectKey{Namespace: r.ws.Namespace, Name: names.Runner(other.Status.OutputsRun)}, &attachments); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	err = json.Unmarshal([]byte(cmp.Or(attachments.Data[v1alpha1.ReportOutputs], "{}")), &outputs)
	return outputs, err
}
