package delivery

import (
	"context"
	"errors"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// dormancy tells apart two kinds of sink that have no companion in state: true for those that are given
// no value either, as in a module's disabled branch, and false for those that no bump could ever reach.
type dormancy map[module.Sink]bool

// ask plans with a check on each sink still in doubt, which fails if a value goes out beside a null companion.
// A failed check can hide those that depend on it, so it plans until none fails.
func (d dormancy) ask(ctx context.Context, t Tools, sources []rotation.Source, instances map[string][]rotation.Instance) error {
	var unasked []module.Sink
	for _, s := range sources {
		for _, instance := range instances[s.Name] {
			if _, asked := d[instance.Sink]; !asked && instance.AnyUnset && !slices.Contains(unasked, instance.Sink) {
				unasked = append(unasked, instance.Sink)
			}
		}
	}
	for len(unasked) > 0 {
		t.Reporter.Say("checking sinks that have no companion in state")
		if err := t.Engine.Rewrite(sources, counts(t.Record.Sources), unasked); err != nil {
			return err
		}
		err, asked := t.Engine.Plan(ctx, tofu.Scope{}, trialPlan), len(unasked)
		unasked = slices.DeleteFunc(unasked, func(sink module.Sink) bool {
			answered := err == nil || tripped(err, sink)
			if answered {
				d[sink] = err == nil
			}
			return answered
		})
		if len(unasked) == asked {
			return explain.Engine(v1alpha1.ReasonPlanFailed, err)
		}
	}
	return nil
}

// mark returns the instances with the answers put in.
func (d dormancy) mark(instances []rotation.Instance) (marked []rotation.Instance) {
	for _, instance := range instances {
		switch dormant, asked := d[instance.Sink]; {
		case asked && !dormant && instance.AnyUnset:
			if instance.Sink.Problem == "" && instance.Sink.Companion != "" {
				instance.Sink.Problem = sinks.NullCompanion(instance.Sink)
			}
		case instance.AllUnset:
			instance.Dormant = dormant
		}
		marked = append(marked, instance)
	}
	return marked
}

func tripped(err error, sink module.Sink) bool {
	var engine *tofu.Error
	return errors.As(err, &engine) && slices.ContainsFunc(engine.Diagnostics, func(text string) bool {
		address, attribute, ok := module.Tripped(text)
		return ok && address == sink.Address && attribute == sink.Attribute
	})
}
