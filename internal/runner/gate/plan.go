// Package gate decides whether a plan may be applied. It is pure.
package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/planfile"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// Plan is what a saved plan would do.
type Plan struct {
	Changes []Change
	// Shown is the plan as the engine printed it, with values that can be secrets.
	Shown  *planfile.Plan
	counts v1alpha1.Plan
	// mentioned has every instance that the plan covers, changed or not.
	mentioned []string
	// content has the changes with their values, which can be secrets.
	content []secret.Value
}

// Change is one change to a resource instance or an output.
type Change struct {
	Address string
	// Resource is the address with no instance keys, and "" for an output.
	Resource string
	Action   v1alpha1.PlannedAction
	// Creates is true for a create, Destroys for a delete, and both for a replacement, even one that only forgets the old object.
	Creates, Destroys bool
	// altered names the attributes of an existing object that get another known value.
	altered []string
	// forcedBy names the attributes that force a replacement, with dots between blocks.
	forcedBy []string
	// triggered is true if replace_triggered_by forces it.
	triggered bool
	// shown is the change as the engine printed it, with values that can be secrets.
	shown planfile.Resource
}

// Read finds the changes of a plan. What a refresh-only plan changes is the drift that it records.
func Read(shown *planfile.Plan, refreshOnly bool) (*Plan, error) {
	p, resources := &Plan{Shown: shown}, shown.Resources
	if refreshOnly {
		resources = shown.Drift
	}
	for _, resource := range resources {
		p.mentioned = append(p.mentioned, resource.Address)
		if p.addResource(resource) != nil {
			// An instance's key may be a secret.
			return nil, errors.New("the engine printed a plan with an address that cannot be read")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shown.Outputs)) {
		if output := shown.Outputs[name]; !slices.Contains(output.Actions, "no-op") {
			p.Changes = append(p.Changes, Change{Address: "output." + name, Action: actionOf(output.Change)})
			p.content = append(p.content, secret.New(name), secret.New(output.Text))
		}
	}
	return p, nil
}

func (p *Plan) addResource(shown planfile.Resource) error {
	has := func(action string) bool { return slices.Contains(shown.Change.Actions, action) }
	// Reading a data source and opening an ephemeral resource change nothing. An import or a move does.
	if shown.Mode != "managed" || (has("no-op") && shown.Previous == "" && len(shown.Change.Importing) == 0) {
		return nil
	}
	resource, err := module.StaticAddress(shown.Address)
	change := Change{Address: shown.Address, Resource: resource, Action: actionOf(shown.Change), triggered: shown.Reason == "replace_by_triggers", shown: shown}
	change.Creates, change.Destroys = has("create"), has("delete") || change.Action == v1alpha1.ActionReplace
	for _, path := range shown.Change.ReplacePaths {
		var names []string
		for _, step := range path {
			var name string
			if json.Unmarshal(step, &name) == nil {
				names = append(names, name)
			}
		}
		change.forcedBy = append(change.forcedBy, strings.Join(names, "."))
	}
	for action, count := range map[string]*int32{"create": &p.counts.Add, "update": &p.counts.Change, "delete": &p.counts.Destroy} {
		if has(action) {
			*count++
		}
	}
	change.altered = p.addContent(shown, change.Creates)
	p.Changes = append(p.Changes, change)
	return err
}

func actionOf(change planfile.Change) v1alpha1.PlannedAction {
	if len(change.Actions) > 1 {
		return v1alpha1.ActionReplace
	}
	if action := tofu.Action(strings.Join(change.Actions, "")).Planned(); action != "" {
		return action
	}
	if len(change.Importing) > 0 {
		return v1alpha1.ActionImport
	}
	return v1alpha1.ActionMove
}

// addContent notes what a change does for the plan's ID, and returns the attributes that it alters.
func (p *Plan) addContent(shown planfile.Resource, creates bool) (altered []string) {
	change := shown.Change
	fields, _ := parts(change.Before)
	content := fmt.Sprintf("%q %q %q %q %q %q %q", shown.Address, shown.Previous, shown.Deposed, change.Actions, change.Importing, change.ReplacePaths, fields["id"])
	p.content = append(p.content, secret.New(content))
	if string(change.After) == "null" {
		return nil
	}
	for _, d := range differences(change.Before, change.After, change.Unknown, difference{}) {
		// A replacement leaves out what the provider filled in for the old object.
		if dropped := creates && (len(d.after) == 0 || string(d.after) == "null"); dropped && !d.unknown {
			continue
		}
		p.content = append(p.content, secret.New(fmt.Sprintf("%q %q %q %t", d.path, d.before, d.after, d.unknown)))
		if fields != nil && !d.unknown {
			altered = append(altered, d.attribute)
		}
	}
	return altered
}

// Summary describes the plan for status. Its ID covers the changes and all that is given as context.
func (p *Plan) Summary(key secret.Key, context ...secret.Value) *v1alpha1.Plan {
	summary := p.counts
	summary.ID = key.Fingerprint("plan", slices.Concat(context, p.content)...)[:20]
	for _, change := range p.Changes[:min(len(p.Changes), contract.Listed)] {
		summary.Addresses, summary.Actions = append(summary.Addresses, change.Address), append(summary.Actions, change.Action)
	}
	return &summary
}

// Beyond lists the resource instances that the plan changes, other than the sinks.
func (p *Plan) Beyond(sinks []module.Sink) []string {
	return p.where(func(c Change) bool { return c.Resource != "" && !c.of(sinks) })
}

// Of lists the instances of the sinks that the plan changes.
func (p *Plan) Of(sinks []module.Sink) []string {
	return p.where(func(c Change) bool { return c.of(sinks) })
}

// Creates lists the instances that the plan creates or replaces.
func (p *Plan) Creates() []string { return p.where(func(c Change) bool { return c.Creates }) }

// Destroys lists the instances that the plan destroys or replaces.
func (p *Plan) Destroys() []string { return p.where(func(c Change) bool { return c.Destroys }) }

// Covers reports whether the module or the state has an instance.
func (p *Plan) Covers(address string) bool { return slices.Contains(p.mentioned, address) }

// Disturbs reports whether the plan does anything to an existing object at an address.
func (p *Plan) Disturbs(address string) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Address == address && (c.Destroys || !c.Creates) })
}

// Reshapes lists the instances of the sinks to which the plan does more than write a new version.
// Creating a missing one counts only if told so, since that is how an interrupted replacement goes on.
func (p *Plan) Reshapes(sinks []module.Sink, creating bool) []string {
	return p.where(func(c Change) bool {
		beside := func(attribute string) bool { return !c.companion(attribute, sinks) }
		// A plan does not say what fired replace_triggered_by. Comparing with one that rotates nothing does.
		destroyed := c.Destroys && (len(c.forcedBy) == 0 || slices.ContainsFunc(c.forcedBy, beside))
		return c.of(sinks) && (slices.ContainsFunc(c.altered, beside) || destroyed || (creating && c.Creates && !c.Destroys))
	})
}

func (p *Plan) where(test func(Change) bool) (addresses []string) {
	for _, change := range p.Changes {
		if test(change) {
			addresses = append(addresses, change.Address)
		}
	}
	return addresses
}

func (c Change) companion(attribute string, sinks []module.Sink) bool {
	return slices.ContainsFunc(sinks, func(sink module.Sink) bool {
		return sink.Address == c.Resource && (sink.Companion == attribute || slices.Contains(strings.Fields(sink.Siblings), attribute))
	})
}

func (c Change) of(sinks []module.Sink) bool {
	return slices.ContainsFunc(sinks, func(sink module.Sink) bool { return sink.Address == c.Resource })
}

// destructive is false for the replacement of a sink that only its own version forces.
func (c Change) destructive(in Circumstances) bool {
	// A plan does not say what fired replace_triggered_by, so only a rotation by itself shows that a version did.
	if !c.Destroys || (c.triggered && in.RotationOnly && c.of(in.Sinks)) {
		return false
	}
	notCompanion := func(attribute string) bool { return !c.companion(attribute, in.AllSinks) }
	return len(c.forcedBy) == 0 || slices.ContainsFunc(c.forcedBy, notCompanion)
}
