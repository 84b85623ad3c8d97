package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/policy"
	"github.com/silken-operator/silken/internal/core/text"
)

// checkPlan tries every rule of the policies on a plan, whatever their selectors, as an apply of ws would.
func (a *app) checkPlan(ctx context.Context, f *format, planPath string, policyPaths []string, ws *v1alpha1.Workspace) error {
	var policies []v1alpha1.Policy
	for _, path := range policyPaths {
		found, err := a.policiesIn(path)
		if policies = append(policies, found...); err != nil {
			return err
		}
	}
	shown, err := a.readFile(planPath)
	if err != nil {
		return err
	}
	plan, err := planfile.Parse(shown)
	if err != nil || plan.Planned == nil {
		return fmt.Errorf("%s is not a plan as JSON: give what `tofu show -json PLANFILE` prints", planPath)
	}
	subject := policy.Subject{Namespace: ws.Namespace, Workspace: ws.Name, Type: v1alpha1.RunApply, Resources: plan.Resources}
	var report struct {
		Policy []v1alpha1.PolicyResult `json:"policy"`
	}
	report.Policy = append([]v1alpha1.PolicyResult{}, policy.Judge(ctx, policies, subject)...)
	err = a.print(f, report, func(style text.Style) string {
		var out strings.Builder
		for _, result := range report.Policy {
			fmt.Fprintln(&out, view.Verdict(result, style))
		}
		return cmp.Or(out.String(), style.Good("No rule matches the plan.")+"\n")
	})
	switch {
	case err != nil:
	case policy.Describe(report.Policy, v1alpha1.PolicyDeny) != "":
		err = exit(exitFailed, "the plan would be denied")
	case policy.Describe(report.Policy, v1alpha1.PolicyRequireApproval) != "":
		err = exit(exitHeld, "the plan would wait for approval")
	}
	return err
}

// policiesIn does what the API server would: it refuses unknown fields and actions, and fills in the default one.
func (a *app) policiesIn(path string) (policies []v1alpha1.Policy, _ error) {
	documents, err := a.documentsIn(path, "PlanPolicy", "ClusterPlanPolicy")
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s has no PlanPolicy or ClusterPlanPolicy", path)
	}
	for _, document := range documents {
		var found v1alpha1.ClusterPlanPolicy
		unknown, err := kjson.UnmarshalStrict(document, &found)
		if err = errors.Join(append(unknown, err)...); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		name := found.Kind + "/" + found.Name
		if len(found.Spec.Rules) == 0 {
			return nil, fmt.Errorf("%s: %s has no spec.rules", path, name)
		}
		for i := range found.Spec.Rules {
			rule := &found.Spec.Rules[i]
			if rule.Action = cmp.Or(rule.Action, v1alpha1.PolicyDeny); !slices.Contains(policy.Actions, rule.Action) {
				return nil, fmt.Errorf("%s: rule %s of %s has the action %q: write Deny, RequireApproval or Warn", path, rule.Name, name, rule.Action)
			}
		}
		policies = append(policies, v1alpha1.Policy{Name: name, Rules: found.Spec.Rules})
	}
	return policies, err
}
