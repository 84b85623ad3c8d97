package runner

import (
	"context"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/variables"
	"github.com/silken-operator/silken/internal/runner/rotation"
)

// trackedSource is a source that has sinks and that Silken keeps a count for.
type trackedSource struct {
	rotation.Source
	// ownVersion is true if the module takes the version through a variable, so that nothing is rewritten.
	ownVersion bool
	// instances and lacking are as of the last apply.
	instances, lacking []rotation.Instance
}

// trace finds the sources to keep counts for, with their sinks.
func (d *delivery) trace(ctx context.Context) error {
	prints := d.inputs.Fingerprints(d.key)
	for _, trigger := range d.run.Spec.Triggers {
		prints[trigger.Source] = trigger.Fingerprint
	}
	for _, traced := range d.traced {
		spec := d.specOf(traced.Name)
		// A variable that the Workspace stopped setting keeps its count, or its sinks would be written with the default.
		_, counted := d.ledger.Sources[traced.Name]
		if rotation.IsVariable(traced.Name) && prints[traced.Name] == "" && !counted {
			continue
		}
		sinks, err := d.realSinks(ctx, traced.Sinks, spec.VersionVariable != "")
		if err != nil {
			return err
		}
		if len(sinks) == 0 {
			continue
		}
		if value, ok := d.inputs.Ephemeral[spec.Name]; ok {
			if err := variables.RefuseEmpty(spec.Name, value, place(sinks[0])); err != nil {
				return err
			}
		}
		live := slices.DeleteFunc(slices.Clone(sinks), func(sink module.Sink) bool { return len(d.state.Instances[sink.Address]) == 0 })
		d.sources = append(d.sources, &trackedSource{
			Source: rotation.Source{
				Source: module.Source{Name: traced.Name, Sinks: sinks}, Fingerprint: prints[traced.Name], Routes: d.routes(sinks), Live: live,
			},
			ownVersion: spec.VersionVariable != "",
		})
	}
	return d.refuseUntracked()
}

// refuseUntracked refuses an ordinary variable from a Secret that feeds a write-only attribute on its own.
// Nothing would bump that attribute, so a new value would look applied and never arrive.
func (d *delivery) refuseUntracked() error {
	for _, v := range d.config.Vars {
		if !d.inputs.Vars[v.Name].Secret {
			continue
		}
		for _, sink := range d.module.WriteOnlyFedBy(v.Name, d.pairs()) {
			tracked := slices.ContainsFunc(d.sources, func(s *trackedSource) bool {
				return rotation.IsVariable(s.Name) && s.Routes[rotation.Key(sink)] != ""
			})
			if !tracked && !slices.Contains(d.config.IgnoreSinks, sink.Address) {
				return failure.Permanent(v1alpha1.ReasonVariableNotEphemeral,
					"variable %q comes from a Secret through vars and feeds %s, which a new value would not reach: "+
						"declare it with ephemeral = true and move it to ephemeralVars", v.Name, place(sink))
			}
		}
	}
	return nil
}

func (j *job) pairs() (pairs []module.Pair) {
	for _, pair := range j.config.Companions {
		pairs = append(pairs, module.Pair(pair))
	}
	return pairs
}

func (d *delivery) routes(sinks []module.Sink) map[string]string {
	routes := map[string]string{}
	for _, sink := range sinks {
		// Blocks that are written out twice share a key.
		key := rotation.Key(sink)
		routes[key] = d.key.Fingerprint("route", secret.New(routes[key]), secret.New(d.module.Route(sink, d.variables.given)))
	}
	return routes
}

// specOf returns a source's entry in ephemeralVars, or the zero one.
func (d *delivery) specOf(source string) v1alpha1.EphemeralVar {
	for _, v := range d.config.EphemeralVars {
		if inputs.Source(v.Name) == source {
			return v
		}
	}
	return v1alpha1.EphemeralVar{}
}

// realSinks drops the sinks that the spec ignores, and the doubtful ones that the provider's schema rules out.
func (d *delivery) realSinks(ctx context.Context, traced []module.Sink, ownVersion bool) ([]module.Sink, error) {
	var sinks []module.Sink
	for _, sink := range traced {
		if slices.Contains(d.config.IgnoreSinks, sink.Address) {
			continue
		}
		if sink.Doubtful {
			schemas, err := d.providerSchemas(ctx)
			if err != nil {
				return nil, named(v1alpha1.ReasonPlanFailed, err)
			}
			if !writeOnly(sink, schemas) {
				continue
			}
		}
		if ownVersion && sink.Companion == "" {
			// The module may replace the resource when the version changes. The apply will show.
			sink.Problem = ""
		}
		sinks = append(sinks, sink)
	}
	return sinks, nil
}

func writeOnly(sink module.Sink, schemas *tfjson.ProviderSchemas) bool {
	for _, provider := range schemas.Schemas {
		if schema := provider.ResourceSchemas[sink.Type]; schema != nil && sink.WriteOnlyIn(schema.Block) {
			return true
		}
	}
	return false
}

// providerSchemas asks the engine at most once, since that costs as much as a plan.
func (d *delivery) providerSchemas(ctx context.Context) (_ *tfjson.ProviderSchemas, err error) {
	if d.schemas == nil {
		d.schemas, err = d.session.Schemas(ctx)
	}
	return d.schemas, err
}
