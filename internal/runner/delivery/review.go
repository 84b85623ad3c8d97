package delivery

import (
	"context"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/policy"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// tryPolicies returns what the Run's policies say of a plan. One that changes nothing is not put to them.
func (g *gatekeeper) tryPolicies(ctx context.Context, plan *gate.Plan, scope tofu.Scope) []v1alpha1.PolicyResult {
	run := g.order.Run
	if len(plan.Changes) == 0 {
		return nil
	}
	subject := policy.Subject{Namespace: run.Namespace, Workspace: run.Spec.Workspace.Name, Type: run.Spec.Type}
	if contract.RightsOf(&run.Spec).Preview {
		// A reviewer wants to know how the apply will fare.
		subject.Type = v1alpha1.RunApply
	}
	if !scope.RefreshOnly {
		subject.Resources = plan.Shown.Resources
	}
	results := policy.Judge(ctx, run.Spec.Policies, subject)
	for i := range results {
		// The error of a rule may quote a value.
		results[i].Message = condition.Cut(g.Reporter.Redact(results[i].Message), 600)
	}
	return firstListed(results)
}

// heedPolicies fails for a plan that is denied. Otherwise it returns, as a clause, why a person must approve it, or "".
func (g *gatekeeper) heedPolicies(plan *v1alpha1.Plan) (demand string, _ error) {
	if denials := policy.Describe(plan.Policy, v1alpha1.PolicyDeny); denials != "" {
		return "", failure.Permanent(v1alpha1.ReasonPolicyDenied, "%s is denied by %s", changesOf(plan), denials)
	}
	if warnings := policy.Describe(plan.Policy, v1alpha1.PolicyWarn); warnings != "" {
		g.Reporter.Warn("PolicyWarning", "%s matches %s", changesOf(plan), warnings)
	}
	if demands := policy.Describe(plan.Policy, v1alpha1.PolicyRequireApproval); demands != "" {
		return ", under " + demands, nil
	}
	return "", nil
}

// brief adds to a plan's summary what its reviewer needs first.
func brief(summary *v1alpha1.Plan, plan *gate.Plan, sources []rotation.Source, current *state.State) {
	for _, s := range sources {
		for _, sink := range s.Sinks {
			if plan.Writes([]module.Sink{sink}) {
				summary.Writes = append(summary.Writes, v1alpha1.PlannedWrite{Source: s.Name, Sink: sink.Address + "." + sink.Attribute})
			}
		}
	}
	stored, _ := audit.State(current.Raw, nil) // A state that cannot be read makes each secret count as new.
	for _, found := range audit.Plan(plan.Shown) {
		if !slices.ContainsFunc(stored, func(was audit.Finding) bool { return was.Address == found.Address }) {
			summary.Stores = append(summary.Stores, found.Address)
		}
	}
	summary.Writes, summary.Stores = firstListed(slices.Compact(summary.Writes)), firstListed(summary.Stores)
}

func firstListed[T any](all []T) []T { return all[:min(len(all), contract.Listed)] }
