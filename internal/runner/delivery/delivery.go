// Package delivery takes a prepared Run through the engine: it chooses the versions, passes the gates, applies,
// and judges what arrived. It reaches the engine, the state and the operator only through Tools.
package delivery

import (
	"cmp"
	"context"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Engine works on the module's working copy. But for Rewrite, its methods are a tofu.Session's.
type Engine interface {
	// Rewrite gives each source its count, and makes a plan fail if one of the sinks to check has a value and no companion.
	Rewrite(sources []rotation.Source, counts map[string]int64, check []module.Sink) error
	Plan(ctx context.Context, scope tofu.Scope, name string) error
	Show(ctx context.Context, name string) (*planfile.Plan, error)
	Review(ctx context.Context, name string) (*planfile.Plan, error)
	Describe(ctx context.Context, name string) ([]byte, error)
	Apply(ctx context.Context, scope tofu.Scope, name string, follow func(tofu.Creation)) (*tofu.Outcome, error)
	Schemas(ctx context.Context) (*tfjson.ProviderSchemas, error)
}

// State is the backend's state.
type State interface {
	Pull(ctx context.Context) (*state.State, error)
	// Refused reports whether the engine has a newer one that it could not upload.
	Refused() bool
	// Tag does, after an apply, what the engine's own backend cannot.
	Tag(ctx context.Context) error
}

// Reporter is told what the steps find, as they find it. It redacts all that it passes on.
type Reporter interface {
	Say(format string, args ...any)
	Warn(reason, format string, args ...any)
	Redact(text string) string
	SawState(lineage string)
	// Planned takes a plan's counts and, if it was saved and has changes, its text.
	Planned(ctx context.Context, plan *v1alpha1.Plan, text string) error
	// AwaitApproval shows why the last plan is held, and waits a while for a person.
	AwaitApproval(ctx context.Context, why error) (approved bool, err error)
	// Applying and Applied return once the API server has the news. whole is true if all of the module was applied.
	Applying(ctx context.Context, progress Progress) error
	Applied(ctx context.Context, progress Progress, whole bool) error
}

// Tools are all that delivery acts through.
type Tools struct {
	Engine   Engine
	State    State
	Record   *ledger.Ledger
	Reporter Reporter
}

// Order is what a Run is to deliver. No step changes it.
type Order struct {
	Run     *v1alpha1.Run
	Sources []rotation.Source
	// Sinkless has, by source, the fingerprints of the variables from Secrets that have no sinks and no versionVariable.
	Sinkless map[string]string
	Key      secret.Key
	// Code and Variables are what an approval covers beside the changes.
	Code      string
	Variables []secret.Value
	// Notice is what whoever approves a plan should know first, if anything.
	Notice string
}

// scope is what the Run was asked to cover.
func (o Order) scope() tofu.Scope {
	scope := tofu.Scope{Destroy: o.Run.Spec.Type == v1alpha1.RunDestroy, Unlocked: !contract.RightsOf(&o.Run.Spec).Write}
	if op := o.Run.Spec.Operation; op != nil {
		scope.Targets, scope.Replace, scope.RefreshOnly = op.Targets, op.Replace, op.RefreshOnly
	}
	if renewal := o.Run.Spec.Renewal; renewal != nil {
		scope.Replace = []string{renewal.Address}
	}
	return scope
}

// once reports whether the Run has one apply and no more, since another would repeat what it was asked to do.
func (o Order) once() bool { return o.Run.Spec.Operation != nil || o.Run.Spec.Renewal != nil }

// rehearsal reports whether the Run is to stop where it would first write.
func (o Order) rehearsal() bool { return contract.KindOf(&o.Run.Spec) == contract.Rehearsal }

// Result is where a delivery that the engine saw through has left things.
type Result struct {
	State *state.State
	// Unreached is the failure of a Run whose sinks do not all have their values, or nil.
	Unreached error
}

// Deliver applies the module until every sink that can be reached holds its source's value.
// A rehearsal goes the same way, and is held before the first apply.
func Deliver(ctx context.Context, t Tools, order Order, before *state.State) (Result, error) {
	killed := openJournal(t, order.Run.Spec.Acknowledged, before)
	if err := chooseVersions(ctx, t, order); err != nil {
		return Result{}, err
	}
	engine, scope := newApplier(t, order), order.scope()
	last, err := engine.begin(ctx, before)
	if err != nil || order.once() {
		return Result{State: last.state}, err
	}
	rotated := last.rotated
	if raiseMissed(t, order.Sources, last.lacking) {
		last, err = engine.apply(ctx, scope, last.state)
	}
	if err == nil && (rotated || last.rotated) {
		// A bump does not always plan the computed attributes that it changes.
		t.Reporter.Say("settling what depends on the rotated sinks")
		last, err = engine.apply(ctx, scope, last.state)
	}
	if err != nil {
		return Result{}, err
	}
	if t.Record.Journal == nil {
		warnOfAbandoned(t.Reporter, killed, last.state)
	}
	return Result{last.state, unreached(order.Sources, last.lacking)}, nil
}

// Preview is all of a Run that only plans.
func Preview(ctx context.Context, t Tools, order Order, current *state.State) error {
	if err := chooseVersions(ctx, t, order); err != nil {
		return err
	}
	if err := t.Engine.Rewrite(order.Sources, counts(t.Record.Sources), nil); err != nil {
		return err
	}
	if _, err := newGatekeeper(t, order).admit(ctx, order.scope(), current); err != nil || order.Run.Spec.Type != v1alpha1.RunApply {
		return err
	}
	if slices.ContainsFunc(order.Sources, func(s rotation.Source) bool { return s.Exists() && t.Record.Sources[s.Name].Pending }) {
		return hold(v1alpha1.ReasonPlanOnly, "approval is Never, and nothing shows that every sink holds its current value")
	}
	return nil
}

// Destroy destroys everything in state, and then removes the record.
func Destroy(ctx context.Context, t Tools, order Order, current *state.State) error {
	openJournal(t, order.Run.Spec.Acknowledged, current)
	scope := order.scope()
	plan, err := newGatekeeper(t, order).admit(ctx, scope, current)
	if err != nil || scope.Unlocked {
		return err
	}
	if err := t.Record.Save(ctx); err != nil {
		return err
	}
	if err := t.Reporter.Applying(ctx, Progress{}); err != nil {
		return err
	}
	_, err = launch(ctx, t, order, scope, plan, current)
	if stateLags(t.State, err) {
		return explain.Engine(v1alpha1.ReasonDestroyFailed, err)
	}
	after := context.WithoutCancel(ctx)
	if err := cmp.Or(explain.Engine(v1alpha1.ReasonDestroyFailed, err), t.State.Tag(after)); err != nil {
		return err
	}
	return t.Record.Remove(after)
}
