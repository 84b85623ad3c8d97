package audit

import (
	"encoding/json"
	"slices"

	"github.com/silken-operator/silken/internal/core/planfile"
)

// Plan lists the secrets that state would hold once a plan is applied, sorted. A sensitive value counts even if it is not known yet.
func Plan(plan *planfile.Plan) []Finding {
	var findings []Finding
	for name, c := range plan.Outputs {
		// The change itself is also called sensitive if only the old value was.
		sensitive := plan.Configuration.Root.Outputs[name].Sensitive
		findings = append(findings, outputFindings(name, node{value: tree(c.After), unknown: tree(c.Unknown)}, sensitive)...)
	}
	written := map[string]map[string]any{}
	collectArguments(plan.Configuration.Root, "", written)
	changed := map[string]bool{}
	for _, r := range plan.Resources {
		changed[r.Address] = true
		if (r.Mode == modeManaged || r.Mode == modeData) && slices.ContainsFunc(r.Change.Actions, leavesObject) {
			after := node{tree(r.Change.After), tree(r.Change.Unknown), tree(r.Change.Sensitive)}
			findings = append(findings, plannedFindings(r, after, written[withoutKeys(r.Address)])...)
		}
	}
	// A data source that was read while planning is no change: it is in the prior state already.
	for _, r := range priorResources(plan.Prior.Values.Root) {
		if r.Mode == modeData && !changed[r.Address] {
			findings = append(findings, plannedFindings(r, node{value: tree(r.Values), sensitive: tree(r.Sensitive)}, nil)...)
		}
	}
	return sorted(findings)
}

// tree opens a value of a plan. One that the plan leaves out is nil.
func tree(raw json.RawMessage) (value any) {
	decode(raw, &value)
	return value
}

func leavesObject(action string) bool { return action != "delete" && action != "forget" }

func plannedFindings(r planfile.Resource, n node, written map[string]any) []Finding {
	w := walker{resource: resource{r.Provider, r.Mode, r.Type}, written: written, before: node{value: tree(r.Change.Before)}}
	w.walk(n, r.Address, nil)
	return w.found
}

func priorResources(m planfile.PriorModule) []planfile.Resource {
	resources := slices.Clone(m.Resources)
	for _, child := range m.Children {
		resources = append(resources, priorResources(child)...)
	}
	return resources
}

// collectArguments files the arguments of each resource block under its address.
func collectArguments(m planfile.ConfigModule, prefix string, written map[string]map[string]any) {
	for _, r := range m.Resources {
		written[prefix+r.Address], _ = tree(r.Expressions).(map[string]any)
	}
	for name, call := range m.Calls {
		collectArguments(call.Module, prefix+"module."+name+".", written)
	}
}
