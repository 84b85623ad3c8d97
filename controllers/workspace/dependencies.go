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

// sibling returns a Workspace in the same namespace, or nil.
func (p *pass) sibling(ctx context.Context, name string) (*v1alpha1.Workspace, error) {
	ws := &v1alpha1.Workspace{}
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: name}, ws); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return ws, nil
}

// blocked returns why other Workspaces hold this one back, and any error in finding out.
func (p *pass) blocked(ctx context.Context) (why, err error) {
	cycle, err := p.cycle(ctx, p.ws, []string{p.ws.Name}, map[string]bool{})
	switch {
	case err != nil || (cycle != nil && deleting(p.ws)):
		// A cycle has no order to be destroyed in.
		return nil, err
	case cycle != nil:
		return failure.Permanent(v1alpha1.ReasonDependencyCycle, "Workspaces depend on each other, %s: remove one of these dependencies", strings.Join(cycle, " → ")), nil
	case deleting(p.ws):
		return p.dependantsRemain(ctx)
	}
	for _, name := range dependencies(p.ws) {
		other, err := p.sibling(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case other == nil:
			return failure.New(v1alpha1.ReasonDependencyNotReady, "Workspace %q, which this one depends on, does not exist", name), nil
		case deleting(other) || other.Status.ObservedGeneration != other.Generation || !meta.IsStatusConditionTrue(other.Status.Conditions, v1alpha1.ReadyCondition):
			return failure.New(v1alpha1.ReasonDependencyNotReady, "waiting for Workspace %q to be Ready", name), nil
		}
	}
	return nil, nil
}

// cycle returns a way from ws back to the first Workspace on the path, if there is one.
func (p *pass) cycle(ctx context.Context, ws *v1alpha1.Workspace, path []string, seen map[string]bool) ([]string, error) {
	for _, name := range dependencies(ws) {
		onward := slices.Concat(path, []string{name})
		if name == path[0] {
			return onward, nil
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		next, err := p.sibling(ctx, name)
		if err != nil {
			return nil, err
		}
		if next != nil {
			if found, err := p.cycle(ctx, next, onward, seen); found != nil || err != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

func (p *pass) dependantsRemain(ctx context.Context) (why, err error) {
	var list v1alpha1.WorkspaceList
	if err := p.Client.List(ctx, &list, client.InNamespace(p.ws.Namespace), client.MatchingFields{referenceIndex: reference(kindDependency, p.ws.Name)}); err != nil {
		return nil, err
	}
	var remaining []string
	for _, other := range list.Items {
		if other.Status.State != nil || other.Status.ActiveRun != "" {
			remaining = append(remaining, other.Name)
		}
	}
	if len(remaining) == 0 {
		return nil, nil
	}
	slices.Sort(remaining)
	return failure.New(v1alpha1.ReasonDependantsRemain, "the destroy waits until the Workspaces that depend on this one have gone: %s", strings.Join(remaining, ", ")), nil
}

// pinOutputs copies into the target the outputs of other Workspaces that its variables read.
func (p *pass) pinOutputs(ctx context.Context, target *v1alpha1.Target) error {
	for _, v := range target.Configuration.Vars {
		if v.ValueFrom == nil || v.ValueFrom.WorkspaceOutput == nil {
			continue
		}
		ref := v.ValueFrom.WorkspaceOutput
		outputs, err := p.outputsOf(ctx, ref.Name)
		if err != nil {
			return err
		}
		if outputs[ref.Output] == nil {
			if why, err := p.blocked(ctx); why != nil || err != nil {
				return cmp.Or(err, why)
			}
			return failure.New(v1alpha1.ReasonOutputNotFound,
				"Workspace %q has no output %q to share: it is missing, null or too large, or it is secret and must go through writeOutputsToSecret", ref.Name, ref.Output)
		}
		if target.Values == nil {
			target.Values = map[string]string{}
		}
		target.Values[v.Name] = string(outputs[ref.Output])
	}
	return nil
}

func (p *pass) outputsOf(ctx context.Context, name string) (outputs map[string]json.RawMessage, err error) {
	other, err := p.sibling(ctx, name)
	if err != nil || other == nil || other.Status.OutputsRun == "" {
		return nil, err
	}
	var report corev1.ConfigMap
	if err := p.Reader.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: names.Runner(other.Status.OutputsRun)}, &report); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	err = json.Unmarshal([]byte(cmp.Or(report.Data[v1alpha1.ReportOutputs], "{}")), &outputs)
	return outputs, err
}
