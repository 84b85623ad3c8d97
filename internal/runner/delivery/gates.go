package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/gate"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// savedPlan names the plan that may be applied, and trialPlan one that only answers a question.
const savedPlan, trialPlan = "plan", "trial"

// ErrHeld marks the end of a Run whose plan is sound and may not be applied.
var ErrHeld = errors.New("held")

func hold(reason v1alpha1.Reason, format string, args ...any) error {
	return errors.Join(failure.New(reason, format, args...), ErrHeld)
}

// gatekeeper takes a Run's plans through the gates.
type gatekeeper struct {
	Tools
	order   Order
	backlog backlog
	// versionsOnly refuses a plan that does more than write new versions of sinks.
	versionsOnly bool
}

func newGatekeeper(t Tools, order Order) *gatekeeper { return &gatekeeper{Tools: t, order: order} }

// admit returns the saved plan once it may be applied, or nil if there is no need to save one.
func (g *gatekeeper) admit(ctx context.Context, scope tofu.Scope, current *state.State) (*proposal, error) {
	spec := &g.order.Run.Spec
	if !g.needsPlan(scope) {
		return nil, nil
	}
	plan, err := g.propose(ctx, scope, current)
	if err == nil && (!scope.Unlocked || g.order.rehearsal()) {
		err = refuseUnsaved(g.order.Run.Name, g.Record.Journal, plan.Plan, dueInstances(g.order.Sources, g.Record.Sources, current), scope.Destroy)
	}
	if err != nil {
		return nil, err
	}
	summary := plan.Summary(g.order.Key, covered(g.order, g.Record.Record, current, scope)...)
	summary.Policy, summary.Destroys = g.tryPolicies(ctx, plan.Plan, scope), firstListed(plan.Destroys())
	preview := contract.RightsOf(spec).Preview
	if preview {
		brief(summary, plan.Plan, g.order.Sources, current)
	}
	if err := g.publish(ctx, summary, len(plan.Changes) > 0); err != nil || preview {
		return nil, err
	}
	demand, err := g.heedPolicies(summary)
	if err != nil {
		return nil, err
	}
	in := g.circumstances(scope, plan)
	reason, why := gate.Consent(plan.Plan, in), demand+plan.unaskedReplacements(g.order.Sources, g.Record.Sources, scope.Replace)
	if why != "" {
		reason = cmp.Or(reason, v1alpha1.ReasonAwaitingApproval)
	}
	if err := g.obtainApproval(ctx, reason, why, summary); err != nil {
		return nil, err
	}
	if closed, until, err := gate.Closed(plan.Plan, in, time.Now()); err != nil || closed {
		return nil, cmp.Or(err, windowClosed(summary, until))
	}
	if g.order.rehearsal() {
		return nil, hold(v1alpha1.ReasonAwaitingOthers, "%s has passed the gates, and waits for the other Workspaces of the rotation", changesOf(summary))
	}
	if reason != "" {
		g.Record.Approvals++
	}
	return plan, nil
}

// needsPlan reports whether anything has to see the plan before it is applied.
func (g *gatekeeper) needsPlan(scope tofu.Scope) bool {
	spec := &g.order.Run.Spec
	return !ungated(spec, scope) || spec.Type == v1alpha1.RunRotate || spec.Renewal != nil || scope.Unlocked || g.Record.Journal != nil || g.versionsOnly ||
		slices.ContainsFunc(g.order.Sources, func(s rotation.Source) bool {
			// When it plans and applies in one process, the engine can also open an ephemeral resource twice (opentofu/opentofu#4582).
			entry := g.Record.Sources[s.Name]
			return !sinks.IsVariable(s.Name) || entry.Unasked || (s.Untraced() && entry.Pending)
		})
}

func (g *gatekeeper) circumstances(scope tofu.Scope, plan *proposal) gate.Circumstances {
	spec := &g.order.Run.Spec
	in := gate.Circumstances{
		Gates: spec.Configuration.Gates, RotationOnly: spec.Type == v1alpha1.RunRotate, DriftCheck: spec.DriftCheck, Replace: scope.Replace, Driven: plan.allDriven(),
	}
	if spec.Type == v1alpha1.RunApply && spec.Lineage == "" && spec.Basis != "" && spec.Basis == g.Record.Basis {
		// A restored Workspace has forgotten that it applied this module.
		in.DriftCheck = true
	}
	for _, s := range g.order.Sources {
		in.AllSinks = append(in.AllSinks, s.Sinks...)
		if g.Record.Sources[s.Name].Pending {
			in.Sinks = append(in.Sinks, s.Live...)
		}
	}
	return in
}

// ungated reports whether nothing in the spec could hold a plan back.
func ungated(spec *v1alpha1.RunSpec, scope tofu.Scope) bool {
	return spec.Open() && !strict(spec, scope)
}

func strict(spec *v1alpha1.RunSpec, scope tofu.Scope) bool {
	return spec.Configuration.Strict != nil && spec.Configuration.Strict.Secrets == v1alpha1.SecretsRefuse && !scope.Destroy
}

// makePlan saves a plan under a name, and reads it.
func makePlan(ctx context.Context, engine Engine, scope tofu.Scope, name string) (plan *planfile.Plan, err error) {
	read := engine.Show
	if name == savedPlan {
		read = engine.Review
	}
	if err = engine.Plan(ctx, scope, name); err == nil {
		plan, err = read(ctx, name)
	}
	return plan, explain.Engine(v1alpha1.ReasonPlanFailed, err)
}

// savePlan saves the plan to apply, unless it would store a secret against the spec's wish.
func savePlan(ctx context.Context, engine Engine, spec *v1alpha1.RunSpec, scope tofu.Scope) (*gate.Plan, error) {
	plan, err := makePlan(ctx, engine, scope, savedPlan)
	if err != nil {
		return nil, err
	}
	if !strict(spec, scope) {
		return gate.Read(plan, scope.RefreshOnly)
	}
	findings, allowed := audit.Plan(plan), spec.Configuration.Strict.Allow
	if audit.Refuse(findings, allowed) == nil {
		return gate.Read(plan, scope.RefreshOnly)
	}
	schemas, err := engine.Schemas(ctx)
	if err != nil {
		return nil, explain.Engine(v1alpha1.ReasonPlanFailed, err)
	}
	audit.Advise(findings, schemas)
	return nil, audit.Refuse(findings, allowed)
}

// covered is all that an approval covers beside the changes: the code, the variables, the secrets' versions
// and the state. It has no commit, so that committing an approval beside the module does not void it.
func covered(order Order, kept *record.Record, current *state.State, scope tofu.Scope) []secret.Value {
	parts := slices.Concat([]secret.Value{
		secret.New(order.Code), secret.New(fmt.Sprint(current.Lineage, current.Serial, kept.Approvals, scope.Destroy, scope.RefreshOnly)),
	}, order.Variables)
	for _, s := range order.Sources {
		parts = append(parts, secret.New(fmt.Sprint(s.Name, s.Fingerprint, kept.Sources[s.Name].Count)))
	}
	return parts
}

// publish puts the saved plan where a reviewer can read it.
func (g *gatekeeper) publish(ctx context.Context, summary *v1alpha1.Plan, changes bool) error {
	if !changes {
		return g.Reporter.Planned(ctx, summary, "")
	}
	text, err := g.Engine.Describe(ctx, savedPlan)
	if err != nil {
		return explain.Engine(v1alpha1.ReasonPlanFailed, err)
	}
	summary.Report = names.Runner(g.order.Run.Name)
	return g.Reporter.Planned(ctx, summary, string(text))
}

// obtainApproval returns nil once a person has approved the plan, or if there is no reason why one must.
// why is a clause for the message, or "".
func (g *gatekeeper) obtainApproval(ctx context.Context, reason v1alpha1.Reason, why string, plan *v1alpha1.Plan) error {
	how := fmt.Sprintf("read it in ConfigMap %s, and approve it with the annotation %s=%s", plan.Report, v1alpha1.ApproveAnnotation, plan.ID)
	if g.order.Notice != "" {
		how += ". But " + g.order.Notice
	}
	switch {
	case reason == v1alpha1.ReasonPlanOnly:
		return hold(reason, "%s is not applied, because approval is Never: read it in ConfigMap %s", changesOf(plan), plan.Report)
	case reason == "" || g.order.Run.Spec.ApprovedPlan == plan.ID:
		return nil
	case reason == v1alpha1.ReasonDriftDetected:
		return hold(reason, "%s drifted; to correct that with %s, %s", strings.Join(plan.Addresses, ", "), changesOf(plan), how)
	}
	held := hold(reason, "%s needs approval%s: %s", changesOf(plan), why, how)
	if g.order.rehearsal() {
		return held
	}
	if approved, err := g.Reporter.AwaitApproval(ctx, held); err != nil || approved {
		return err
	}
	return held
}

func windowClosed(plan *v1alpha1.Plan, until time.Time) error {
	if until.IsZero() {
		return hold(v1alpha1.ReasonWindowClosed, "%s is held back by spec.windows, which do not open within a year", changesOf(plan))
	}
	return hold(v1alpha1.ReasonWindowClosed, "%s is held back by spec.windows until %s", changesOf(plan), until.UTC().Format(time.RFC3339))
}

func changesOf(plan *v1alpha1.Plan) string {
	return fmt.Sprintf("plan %s (%s)", plan.ID, plan.Counts())
}
