package delivery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/core/variables"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/state"
)

// Material is a module together with the values that a Run has read for it.
type Material struct {
	Module *module.Config
	// Traced is what sinks.Trace finds in it.
	Traced []module.Source
	Inputs *inputs.Snapshot
	Key    secret.Key
	// Given has the value of each ordinary variable that is set.
	Given map[string]cty.Value
}

// NewOrder finds the sources to keep counts for, with their sinks. A destroy has none.
func NewOrder(ctx context.Context, t Tools, run *v1alpha1.Run, m Material, current *state.State) (Order, error) {
	config := &run.Spec.Configuration
	order := Order{Run: run, Key: m.Key, Code: m.Module.Code(), Sinkless: m.Inputs.Rotating(m.Key)}
	for _, name := range slices.Sorted(maps.Keys(m.Given)) {
		order.Variables = append(order.Variables, secret.New(name), secret.New(m.Given[name].GoString()))
	}
	if run.Spec.Type == v1alpha1.RunDestroy {
		return order, nil
	}
	if order.Notice = missingState(m.Module, config, current); order.Notice != "" {
		t.Reporter.Warn("NoStateFound", "%s", order.Notice)
	}
	prints := m.Inputs.Fingerprints(m.Key)
	for _, trigger := range run.Spec.Triggers {
		// That of a variable is part of its fingerprint already.
		if !sinks.IsVariable(trigger.Source) {
			prints[trigger.Source] = trigger.Fingerprint
		}
	}
	var tracked []module.Source
	code := m.Module.Given(m.Given)
	router, doubts := rotation.NewRouter(code, m.Key), code.Doubts(m.Traced)
	for _, source := range m.Traced {
		// A variable that the Workspace stopped setting keeps its count, or its sinks would be written with the default.
		if _, counted := t.Record.Sources[source.Name]; sinks.IsVariable(source.Name) && prints[source.Name] == "" && !counted {
			continue
		}
		var err error
		if source.Sinks, err = withoutDoubtful(ctx, t.Engine, source.Sinks); err != nil {
			return order, err
		}
		entry := sinks.Entry(config, source.Name)
		if len(source.Sinks) == 0 && entry.VersionVariable == "" {
			continue
		}
		if value, ok := m.Inputs.Ephemeral[entry.Name]; ok && len(source.Sinks) > 0 {
			if err := variables.RefuseEmpty(entry.Name, value, sinks.Place(source.Sinks[0])); err != nil {
				return order, err
			}
		}
		delete(order.Sinkless, source.Name)
		tracked = append(tracked, source)
		routes, unwatched := router.Routes(source.Sinks)
		if kept, known := t.Record.Sources[source.Name]; known && run.Spec.PullRequest != nil {
			// It has neither the values nor the key that the record's digests were made from, so it takes them to be unchanged.
			prints[source.Name], routes = kept.Fingerprint, kept.Routes
		}
		order.Sources = append(order.Sources, rotation.Source{
			Source: source, Fingerprint: prints[source.Name], Routes: routes, OwnVersion: entry.VersionVariable != "",
			Unwatched: unwatched, HasNeighbour: rotation.HasNeighbour(source.Sinks, current), Triggered: m.Module.TriggeredBy(entry.VersionVariable),
			Doubts: doubts[source.Name],
			Live:   slices.DeleteFunc(slices.Clone(source.Sinks), func(sink module.Sink) bool { return len(current.Instances[sink.Address]) == 0 }),
		})
	}
	return order, cmp.Or(m.refuseStored(), m.refuseUntracked(config, tracked))
}

// missingState warns that a module which may have been applied from elsewhere starts from nothing. It is "" if not.
func missingState(code *module.Config, config *v1alpha1.Configuration, current *state.State) string {
	if current.Lineage != "" || config.State == nil {
		return ""
	}
	declared, err := code.Root().Backend()
	if err != nil || !declared.Remote() {
		return ""
	}
	where, fix := "in its "+declared.Type+" backend", "correct that or state.fromModule.config"
	if s3 := config.State.S3; s3 != nil {
		where, fix = "at s3://"+s3.Bucket+"/"+s3.Key+", which replaces its "+declared.Type+" backend", "correct state.s3, or use state.fromModule"
	}
	return fmt.Sprintf("the module has no state %s (%s), so the plan creates everything: if the resources exist, %s", where, declared.Position, fix)
}

func (m Material) refuseStored() (err error) {
	for _, source := range m.Traced {
		for _, sink := range source.Sinks {
			err = cmp.Or(err, sinks.RefuseStored(source.Name, sink))
		}
	}
	return err
}

func (m Material) refuseUntracked(config *v1alpha1.Configuration, tracked []module.Source) error {
	var secrets []string
	for _, v := range config.Vars {
		if m.Inputs.Vars[v.Name].Secret {
			secrets = append(secrets, v.Name)
		}
	}
	untracked := sinks.Untracked(m.Module, config, secrets, tracked)
	for _, name := range secrets {
		if len(untracked[name]) > 0 {
			return failure.Permanent(v1alpha1.ReasonVariableNotEphemeral,
				"variable %q comes from a Secret through vars and feeds %s, which a new value would not reach: "+
					"declare it with ephemeral = true and move it to ephemeralVars", name, sinks.Place(untracked[name][0]))
		}
	}
	return nil
}

// withoutDoubtful drops the doubtful sinks that the providers' schemas rule out.
func withoutDoubtful(ctx context.Context, engine Engine, traced []module.Sink) ([]module.Sink, error) {
	if !slices.ContainsFunc(traced, func(sink module.Sink) bool { return sink.Doubtful }) {
		return traced, nil
	}
	schemas, err := engine.Schemas(ctx)
	if err != nil {
		return nil, explain.Engine(v1alpha1.ReasonPlanFailed, err)
	}
	return slices.DeleteFunc(slices.Clone(traced), func(sink module.Sink) bool { return sink.Doubtful && !writeOnly(sink, schemas) }), nil
}

func writeOnly(sink module.Sink, schemas *tfjson.ProviderSchemas) bool {
	for _, provider := range schemas.Schemas {
		if schema := provider.ResourceSchemas[sink.Type]; schema != nil && sink.WriteOnlyIn(schema.Block) {
			return true
		}
	}
	return false
}
