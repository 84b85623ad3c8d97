package runner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// planFile is the plan that may be applied, and trialFile one that only answers a question.
func (d *delivery) planFile() string  { return filepath.Join(d.memory, "plan") }
func (d *delivery) trialFile() string { return filepath.Join(d.memory, "trial") }

// plan saves a plan and returns it as JSON.
func (d *delivery) plan(ctx context.Context, scope tofu.Scope, file string) ([]byte, error) {
	if _, err := d.session.Plan(ctx, scope, file); err != nil {
		return nil, named(v1alpha1.ReasonPlanFailed, err)
	}
	shown, err := d.session.Show(ctx, file)
	return shown, named(v1alpha1.ReasonPlanFailed, err)
}

// savePlan saves the plan to apply, unless it would store a secret against the spec's wish.
func (d *delivery) savePlan(ctx context.Context, scope tofu.Scope) (*gate.Plan, error) {
	shown, err := d.plan(ctx, scope, d.planFile())
	if err != nil {
		return nil, err
	}
	if err := d.refuseStoring(ctx, shown); err != nil {
		return nil, err
	}
	return gate.Read(shown, scope.RefreshOnly)
}

func (d *delivery) strict() bool {
	return d.config.Strict != nil && d.config.Strict.Secrets == v1alpha1.SecretsRefuse && !d.scope.Destroy
}

func (d *delivery) refuseStoring(ctx context.Context, shown []byte) error {
	if !d.strict() {
		return nil
	}
	findings, err := audit.Plan(shown)
	if err != nil || audit.Refuse(findings, d.config.Strict.Allow) == nil {
		return err
	}
	schemas, err := d.providerSchemas(ctx)
	if err != nil {
		return named(v1alpha1.ReasonPlanFailed, err)
	}
	audit.Advise(findings, schemas)
	return audit.Refuse(findings, d.config.Strict.Allow)
}

// publishPlan gives the saved plan its ID, and puts it where a reviewer can read it.
func (d *delivery) publishPlan(ctx context.Context, plan *gate.Plan) error {
	if len(plan.Changes) == 0 && d.run.Status.Plan != nil {
		return nil
	}
	summary := plan.Summary(d.key, d.planContext()...)
	for i, address := range summary.Addresses {
		summary.Addresses[i] = d.redactKeys(address)
	}
	d.run.Status.Plan = summary
	if len(plan.Changes) == 0 {
		return nil
	}
	text, err := d.session.Describe(ctx, d.planFile())
	if err != nil {
		return named(v1alpha1.ReasonPlanFailed, err)
	}
	summary.Report = names.Runner(d.run.Name)
	return d.store(ctx, v1alpha1.ReportPlan, condition.Cut(d.redactor.String(string(text)), reportedPlan))
}

// planContext is all that an approval covers beside the changes: the code, the variables, the secrets' versions
// and the state. It has no commit, so that committing an approval beside the module does not void it.
func (d *delivery) planContext() []secret.Value {
	parts := []string{d.module.Code(), fmt.Sprint(d.state.Lineage, d.state.Serial, d.ledger.Approvals, d.scope.Destroy, d.scope.RefreshOnly)}
	for _, name := range slices.Sorted(maps.Keys(d.variables.given)) {
		parts = append(parts, name, d.variables.given[name].GoString())
	}
	for _, s := range d.sources {
		parts = append(parts, fmt.Sprint(s.Name, s.Fingerprint, d.ledger.Sources[s.Name].Count))
	}
	values := make([]secret.Value, len(parts))
	for i, part := range parts {
		values[i] = secret.New(part)
	}
	return values
}
