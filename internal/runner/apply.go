package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// delivery is a Run's work with the engine, once it is prepared.
type delivery struct {
	*job
	scope   tofu.Scope
	sources []*trackedSource
	schemas *tfjson.ProviderSchemas
	// dormant remembers, by sink, whether the engine found it to be given no value where it has no companion.
	dormant map[module.Sink]bool
	// rotated is true once an existing sink has been written.
	rotated bool
	// delivering are the sinks that have been due a value during this Run.
	delivering []module.Sink
	// backlog is what a plan would change even with no rotation. It is nil until that is known.
	backlog map[string]bool
	// settled is a killed apply's journal that this Run has closed.
	settled *record.Journal
}

func newDelivery(j *job) *delivery {
	d := &delivery{job: j, dormant: map[module.Sink]bool{}, scope: tofu.Scope{Destroy: j.run.Spec.Type == v1alpha1.RunDestroy}}
	if op := j.run.Spec.Operation; op != nil {
		d.scope = tofu.Scope{Targets: op.Targets, Replace: op.Replace, RefreshOnly: op.RefreshOnly}
	}
	d.scope.Unlocked = j.planOnly()
	return d
}

// planOnly reports whether the Run may write nothing.
func (j *job) planOnly() bool {
	if op := j.run.Spec.Operation; op != nil && op.PlanRef != "" {
		return true
	}
	kind := j.run.Spec.Type
	return kind == v1alpha1.RunWarm || (j.config.Approval == v1alpha1.ApprovalNever && kind != v1alpha1.RunRotate && kind != v1alpha1.RunOutputs)
}

// whole reports whether the Run applies all of its module and variables.
func (d *delivery) whole() bool {
	return d.run.Spec.Type != v1alpha1.RunRotate && len(d.scope.Targets) == 0 && !d.scope.RefreshOnly
}

func (d *delivery) do(ctx context.Context) error {
	type steps = []func(context.Context) error
	todo := steps{d.trace, d.chooseVersions, d.sinksFirst, d.applyOnce, d.retryMissed, d.settleDependants, d.tellAbandoned, d.handOverOutputs, d.auditState, d.unreached}
	switch kind := d.run.Spec.Type; {
	case kind == v1alpha1.RunOutputs:
		todo = steps{d.handOverOutputs}
	case kind == v1alpha1.RunDestroy:
		todo = steps{d.destroy}
	case d.planOnly():
		todo = steps{d.trace, d.chooseVersions, d.preview}
	case kind == v1alpha1.RunOperate:
		todo = steps{d.trace, d.chooseVersions, d.applyOnce, d.handOverOutputs, d.auditState}
	}
	for _, step := range todo {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) destroy(ctx context.Context) error {
	saved, err := d.pass(ctx)
	if err != nil || d.planOnly() {
		return err
	}
	if err := d.ledger.save(ctx); err != nil {
		return err
	}
	_, err = d.launch(ctx, saved)
	if d.unsound(err) {
		return named(v1alpha1.ReasonDestroyFailed, err)
	}
	after := context.WithoutCancel(ctx)
	if err := cmp.Or(named(v1alpha1.ReasonDestroyFailed, err), d.afterApply(after)); err != nil {
		return err
	}
	return d.ledger.remove(after)
}

// launch applies the saved plan or, if no gate needed one, plans and applies in one process.
func (d *delivery) launch(ctx context.Context, saved bool) (outcome *tofu.Outcome, err error) {
	if err := d.announceApply(ctx); err != nil {
		return nil, err
	}
	finish := d.keepJournal(ctx)
	defer func() { finish(err) }()
	if saved {
		return d.session.ApplySaved(ctx, d.planFile())
	}
	outcome, err = d.session.Apply(ctx, d.scope)
	if d.run.Status.Plan == nil && outcome.Plan != nil {
		for _, address := range slices.Sorted(maps.Keys(outcome.Changes)) {
			if action := outcome.Changes[address].Action; action != "read" && action != "open" && len(outcome.Plan.Addresses) < listed {
				outcome.Plan.Addresses = append(outcome.Plan.Addresses, d.redactKeys(address))
			}
		}
		d.run.Status.Plan = outcome.Plan
	}
	return outcome, err
}

// sinksFirst delivers a rotation without waiting for other resources to be refreshed. A target drags along what it
// depends on, so this is only for a module that has been applied as it is, and from which no gate holds anything back.
func (d *delivery) sinksFirst(ctx context.Context) error {
	if spec := d.run.Spec; spec.Type != v1alpha1.RunApply || spec.Cause != v1alpha1.CauseRotation || !spec.DriftCheck || !d.config.Open() || d.strict() {
		return nil
	}
	targets := d.rotating()
	if len(targets) == 0 {
		return nil
	}
	d.scope.Targets = slices.Sorted(maps.Keys(targets))
	err := d.applyOnce(ctx)
	// The apply of the whole module, which comes next, settles the dependants.
	d.scope.Targets, d.rotated = nil, false
	return err
}

// rotating has the addresses of the instances in state that are due a new value.
func (d *delivery) rotating() map[string]bool {
	addresses := map[string]bool{}
	for _, s := range d.sources {
		if !d.ledger.Sources[s.Name].Pending {
			continue
		}
		for _, sink := range s.Sinks {
			for _, instance := range d.state.Instances[sink.Address] {
				addresses[instance.Address] = true
			}
		}
	}
	return addresses
}

// retryMissed writes, under a new number, the sinks that a clean apply left out. That happens when state
// has a companion that the provider never accepted, or the author's change cancelled the bump.
func (d *delivery) retryMissed(ctx context.Context) error {
	missed := false
	for _, s := range d.sources {
		if at := slices.IndexFunc(s.lacking, func(i rotation.Instance) bool { return i.Sink.Problem == "" }); at >= 0 {
			d.say("nothing shows that %s holds the value of %s: writing it under a new version", s.lacking[at].Address, s.Name)
			d.ledger.Sources[s.Name], missed = rotation.Raise(d.ledger.Sources[s.Name]), true
		}
	}
	if !missed {
		return nil
	}
	rotation.Spread(d.ledger.Sources, d.plainSources())
	return d.applyOnce(ctx)
}

// settleDependants applies once more after a rotation, because a bump does not always plan
// the computed attributes that it changes.
func (d *delivery) settleDependants(ctx context.Context) error {
	if !d.rotated {
		return nil
	}
	d.say("settling what depends on the rotated sinks")
	return d.applyOnce(ctx)
}

// applyOnce records the versions, applies, and records what arrived.
func (d *delivery) applyOnce(ctx context.Context) error {
	if err := d.rewrite(nil); err != nil {
		return err
	}
	saved, err := d.pass(ctx)
	if err != nil {
		return err
	}
	d.accept(func(source, fingerprint string) bool { return d.ledger.Accepted[source] == fingerprint })
	if err := d.ledger.save(ctx); err != nil {
		return err
	}
	d.publishStanding()
	outcome, applyErr := d.launch(ctx, saved)
	if outcome == nil {
		return applyErr
	}
	reason := v1alpha1.ReasonApplyFailed
	planned := saved || outcome.Plan != nil
	if !planned {
		reason = v1alpha1.ReasonPlanFailed
	}
	if d.unsound(applyErr) {
		// State is no evidence of what arrived, so the sources stay pending.
		return named(reason, applyErr)
	}
	// What the engine did must be recorded even if the pod has been told to stop.
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	err = d.recordOutcome(ctx, after, outcome, planned, applyErr == nil && d.whole())
	if applyErr != nil {
		if err != nil {
			d.say("recording the outcome: %v", err)
		}
		return named(reason, applyErr)
	}
	return err
}

// recordOutcome works under after, which outlives a stop. Only a further plan is cut short by ctx.
// succeeded is true if the whole module was applied.
func (d *delivery) recordOutcome(ctx, after context.Context, outcome *tofu.Outcome, planned, succeeded bool) error {
	before := d.state
	if err := d.readState(after); err != nil {
		return err
	}
	var doubt error
	if planned {
		evidence, err := rotation.NewEvidence(before, d.state, outcome.Changes)
		if err != nil {
			return err
		}
		doubt = d.settle(ctx, evidence)
		// An ephemeral variable with no sinks has done its work once the providers have planned with it.
		d.accept(func(source, fingerprint string) bool {
			return succeeded || (d.specOf(source).Name != "" && len(d.scope.Targets) == 0) || d.ledger.Accepted[source] == fingerprint
		})
	}
	if succeeded {
		d.ledger.Revision, d.run.Status.Applied = d.run.Spec.Revision, true
	}
	if err := d.ledger.save(after); err != nil {
		return err
	}
	d.publishStanding()
	if err := d.send(after); err != nil {
		return err
	}
	return cmp.Or(doubt, d.afterApply(after))
}

// settle judges each source on the evidence. An error means that some null companion stays in doubt.
func (d *delivery) settle(ctx context.Context, evidence *rotation.Evidence) error {
	for _, s := range d.sources {
		s.instances = evidence.Instances(s.Sinks, d.ledger.Sources[s.Name].Count)
	}
	doubt := d.resolveUnset(ctx)
	now := time.Now().UTC().Truncate(time.Second)
	for _, s := range d.sources {
		entry, lacking := rotation.Settle(d.ledger.Sources[s.Name], s.Source, s.instances, now)
		entry.Problem = condition.Cut(d.redactor.String(describe(unreachable(s.instances))), 1000)
		d.ledger.Sources[s.Name], s.lacking = entry, lacking
		d.rotated = d.rotated || slices.ContainsFunc(s.instances, func(i rotation.Instance) bool {
			return i.Was != "" && (i.Effect == rotation.Bumped || i.Effect == rotation.Created)
		})
	}
	return doubt
}

// accept keeps, of the variables from Secrets that have no sinks, those that pass the test.
func (d *delivery) accept(test func(source, fingerprint string) bool) {
	prints := d.inputs.Rotating(d.key)
	maps.DeleteFunc(prints, func(source, fingerprint string) bool { return d.source(source) != nil || !test(source, fingerprint) })
	d.ledger.Accepted = prints
}

func (d *delivery) auditState(ctx context.Context) error {
	findings, err := audit.State(d.state.Raw, nil)
	if err != nil {
		return err
	}
	if len(findings) > 0 || audit.NeedsSchemas(d.state.Raw) {
		schemas, err := d.providerSchemas(ctx)
		if err != nil {
			return err
		}
		if findings, err = audit.State(d.state.Raw, schemas); err != nil {
			return err
		}
		audit.Advise(findings, schemas)
	}
	summary := audit.Summary(findings)
	for i := range summary.Secrets {
		summary.Secrets[i].Address = d.redactKeys(summary.Secrets[i].Address)
	}
	d.run.Status.Audit = summary
	return nil
}
