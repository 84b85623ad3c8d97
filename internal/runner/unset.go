package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// resolveUnset tells apart two kinds of instance that have no companion in state: those that are given
// no value either, as in a module's disabled branch, and those that no bump could ever reach.
func (d *delivery) resolveUnset(ctx context.Context) error {
	var unasked []module.Sink
	for _, s := range d.sources {
		for _, instance := range s.instances {
			if _, asked := d.dormant[instance.Sink]; !asked && instance.AnyUnset && !slices.Contains(unasked, instance.Sink) {
				unasked = append(unasked, instance.Sink)
			}
		}
	}
	err := d.askEngine(ctx, unasked)
	for _, s := range d.sources {
		for i, instance := range s.instances {
			switch dormant, asked := d.dormant[instance.Sink]; {
			case asked && !dormant && instance.AnyUnset:
				if instance.Sink.Problem == "" && instance.Sink.Companion != "" {
					s.instances[i].Sink.Problem = instance.Sink.Companion + " is null while the value is set: give it a number"
				}
			case instance.AllUnset:
				s.instances[i].Dormant = dormant
			}
		}
	}
	return err
}

// askEngine plans with a check on each sink, which fails if a value goes out beside a null companion.
// A failed check can hide those that depend on it, so it plans until none fails.
func (d *delivery) askEngine(ctx context.Context, sinks []module.Sink) error {
	for len(sinks) > 0 {
		d.say("checking sinks that have no companion in state")
		if err := d.rewrite(sinks); err != nil {
			return err
		}
		_, err := d.session.Plan(ctx, tofu.Scope{}, d.trialFile())
		if err == nil {
			break
		}
		asked := len(sinks)
		sinks = slices.DeleteFunc(sinks, func(sink module.Sink) bool {
			if !tripped(err, sink) {
				return false
			}
			d.dormant[sink] = false
			return true
		})
		if len(sinks) == asked {
			return named(v1alpha1.ReasonPlanFailed, err)
		}
	}
	for _, sink := range sinks {
		d.dormant[sink] = true
	}
	return nil
}

func tripped(err error, sink module.Sink) bool {
	var engine *tofu.Error
	return errors.As(err, &engine) && slices.ContainsFunc(engine.Diagnostics, func(text string) bool {
		address, attribute, ok := module.Tripped(text)
		return ok && address == sink.Address && attribute == sink.Attribute
	})
}
