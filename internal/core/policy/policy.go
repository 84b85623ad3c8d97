// Package policy tries the rules of plan policies on a plan. It is pure.
package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/planfile"
)

const (
	// costLimit is the one that Kubernetes gives a CEL rule. A simple test of each change costs about 10.
	costLimit = 1_000_000
	// timeLimit covers what the cost does not measure.
	timeLimit = 10 * time.Second
)

// Subject is a plan, and whose it is.
type Subject struct {
	Namespace, Workspace string
	Type                 v1alpha1.RunType
	Resources            []planfile.Resource
}

// Check says why an expression cannot be a rule.
func Check(expression string) error {
	_, err := compile(expression)
	return err
}

func compile(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("it does not compile, at line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("it gives a %s, and must give true or false", result)
	}
	return env.Program(checked, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100))
}

// Judge returns the rules that match, the strictest first. One that cannot be tried denies, whatever its action.
func Judge(ctx context.Context, policies []v1alpha1.Policy, subject Subject) (results []v1alpha1.PolicyResult) {
	if len(policies) == 0 {
		return nil
	}
	variables := subject.variables()
	for _, policy := range policies {
		for _, rule := range policy.Rules {
			result := v1alpha1.PolicyResult{Policy: policy.Name, Rule: rule.Name, Action: rule.Action, Message: rule.Message}
			matched, err := try(ctx, rule.Expression, variables)
			if err != nil {
				result.Message = "the rule cannot be tried: " + err.Error()
			}
			if err != nil || !slices.Contains(Actions, rule.Action) {
				result.Action = v1alpha1.PolicyDeny
			}
			if matched || err != nil {
				results = append(results, result)
			}
		}
	}
	slices.SortStableFunc(results, func(a, b v1alpha1.PolicyResult) int {
		return slices.Index(Actions, a.Action) - slices.Index(Actions, b.Action)
	})
	return results
}

// Actions are those of a rule, the strictest first.
var Actions = []v1alpha1.PolicyAction{v1alpha1.PolicyDeny, v1alpha1.PolicyRequireApproval, v1alpha1.PolicyWarn}

func try(ctx context.Context, expression string, variables object) (bool, error) {
	program, err := compile(expression)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	result, _, err := program.ContextEval(ctx, variables)
	if err != nil {
		return false, err
	}
	matched, isBool := result.Value().(bool)
	if !isBool {
		return false, errors.New("it gives neither true nor false")
	}
	return matched, nil
}

// Describe names the results that have an action, for a message. It is "" if there is none.
func Describe(results []v1alpha1.PolicyResult, action v1alpha1.PolicyAction) string {
	var named []string
	for _, result := range results {
		if result.Action == action {
			named = append(named, strings.TrimSuffix(fmt.Sprintf("rule %s of %s (%s)", result.Rule, result.Policy, result.Message), " ()"))
		}
	}
	return strings.Join(named, " and ")
}
