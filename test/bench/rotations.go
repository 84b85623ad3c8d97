//go:build integration

package main

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// gates are the settings under which a rotation's plan is looked at before it is applied. None of them holds one back.
var gates = map[string]func(*v1alpha1.Configuration){
	"NonDestructive": func(c *v1alpha1.Configuration) { c.Approval = v1alpha1.ApprovalNonDestructive },
	"drift: Report":  func(c *v1alpha1.Configuration) { c.Drift = v1alpha1.DriftReport },
	"strict mode":    func(c *v1alpha1.Configuration) { c.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse} },
	underPolicy:      func(*v1alpha1.Configuration) {},
	"a window": func(c *v1alpha1.Configuration) {
		c.Windows = []v1alpha1.Window{{Kind: v1alpha1.WindowAllow, Schedule: "0 0 * * *", Duration: metav1.Duration{Duration: 48 * time.Hour}}}
	},
}

// underPolicy is the gate that is an object of its own.
const underPolicy = "a policy"

func smallModule(ctx context.Context, size sizes, results *table) error {
	c := &contest{}
	turns := []turn{c.byHand, c.checkDrift, c.withNoPod, c.withWarmPod}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		turns = append(turns, c.under(name))
	}
	if err := c.hold(ctx, threeResources(), size.repetitions, turns...); err != nil || size.repetitions == 0 {
		return err
	}
	cached, most, err := c.peakMemory(ctx)
	if err != nil {
		return err
	}
	results.heading("AWS provider, 3 resources; medians of %d", size.repetitions)
	baseline := c.reportPerson(results)
	results.ratio("Silken, warm runner", each(c.warm, delivery), baseline, 0.15)
	breakDown(results, c.warm)
	results.ratio("Silken, warm runner, until Ready", each(c.warm, func(t timeline) time.Duration { return t.ready }), baseline, 0.3)
	results.ratio("Silken, no runner pod yet", each(c.cold, delivery), baseline, 0.35)
	breakDown(results, c.cold)
	c.reportGates(results)
	own, byHand := each(c.warm, ownShare), each(c.baselines, func(steps []step) time.Duration { return steps[0].cpu + steps[1].cpu })
	results.judge("Silken's own share of a warm rotation", own, "<= 150ms", own.median() <= 150*time.Millisecond)
	results.note("CPU time of init and plan by hand", byHand)
	results.ratio("CPU time of a drift check's new pod", c.driftChecks, byHand, 0.35)
	results.judge("Peak memory of the engine", most.engine, "<= 120 MiB", most.engine <= 120)
	results.judge("Peak memory of the largest provider", most.provider, "<= 380 MiB", most.provider <= 380)
	results.note("  with the page cache as it was", cached.provider)
	return nil
}

func largeModule(ctx context.Context, size sizes, results *table) error {
	c := &contest{}
	if err := c.hold(ctx, oneSinkAmong(size.resources), size.repetitions, c.byHand, c.withWarmPod, c.under("NonDestructive")); err != nil || size.repetitions == 0 {
		return err
	}
	_, most, err := c.peakMemory(ctx)
	if err != nil {
		return err
	}
	results.heading("One sink among %d AWS resources; medians of %d", size.resources, size.repetitions)
	results.ratio("Silken, warm runner", each(c.warm, delivery), c.reportPerson(results), 0.08)
	breakDown(results, c.warm)
	c.reportGates(results)
	results.note("Peak memory of the engine", most.engine)
	return nil
}

func (c *contest) reportPerson(results *table) (baseline samples) {
	baseline = each(c.baselines, sum)
	results.note("Baseline", baseline)
	for i, command := range []string{"init", "plan -out", "apply"} {
		results.note("  tofu "+command, each(c.baselines, func(steps []step) time.Duration { return steps[i].took }))
	}
	return baseline
}

func (c *contest) reportGates(results *table) {
	for _, name := range slices.Sorted(maps.Keys(c.gated)) {
		results.ratio("Warm, under "+name+", against none", each(c.gated[name], delivery), each(c.warm, delivery), 1.5)
	}
}

func delivery(t timeline) time.Duration { return t.delivered }

func ownShare(t timeline) time.Duration { return t.delivered - t.engine() }

func breakDown(results *table, rotations []timeline) {
	part := func(what string, pick func(timeline) time.Duration) { results.note("  "+what, each(rotations, pick)) }
	part("until there is a Run", func(t timeline) time.Duration { return t.created })
	part("until a runner has claimed it", func(t timeline) time.Duration { return t.claimed - t.created })
	part("the engine's init", func(t timeline) time.Duration { return time.Duration(t.timings.Init) * time.Millisecond })
	part("the engine's apply", func(t timeline) time.Duration { return time.Duration(t.timings.Apply) * time.Millisecond })
	part("the runner's own work", func(t timeline) time.Duration { return t.reported - t.claimed - t.engine() })
	part("until the Workspace shows it", func(t timeline) time.Duration { return t.delivered - t.reported })
	part("afterwards, until Ready", func(t timeline) time.Duration { return t.ready - t.delivered })
}
