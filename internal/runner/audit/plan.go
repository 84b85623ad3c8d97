package audit

import (
	"errors"
	"slices"
	"strings"
)

type planFile struct {
	Format        string            `json:"format_version"`
	Changes       []planResource    `json:"resource_changes"`
	OutputChanges map[string]change `json:"output_changes"`
	Prior         struct {
		Values struct {
			Root priorModule `json:"root_module"`
		}
	} `json:"prior_state"`
	Configuration struct {
		Root configModule `json:"root_module"`
	}
}

type planResource struct {
	Address, Mode, Type string
	Provider            string `json:"provider_name"`
	Change              change
	// Values and Sensitive are set in the prior state, in place of Change.
	Values    any
	Sensitive any `json:"sensitive_values"`
}

type change struct {
	Actions   []string
	Before    any
	After     any
	Unknown   any `json:"after_unknown"`
	Sensitive any `json:"after_sensitive"`
}

type priorModule struct {
	Resources []planResource
	Children  []priorModule `json:"child_modules"`
}

type configModule struct {
	Outputs   map[string]struct{ Sensitive bool }
	Resources []struct {
		Address     string
		Expressions map[string]any
	}
	Calls map[string]struct{ Module configModule } `json:"module_calls"`
}

// Plan lists the secrets that state would hold once a plan is applied, sorted. It reads the output of
// `tofu show -json PLAN`. A sensitive value counts even if it is not known yet.
func Plan(plan []byte) ([]Finding, error) {
	var file planFile
	if !decode(plan, &file) || !strings.HasPrefix(file.Format, "1.") {
		return nil, errors.New("the plan cannot be audited: it is not JSON of plan format 1")
	}
	var findings []Finding
	for name, c := range file.OutputChanges {
		// The change itself is also called sensitive if only the old value was.
		sensitive := file.Configuration.Root.Outputs[name].Sensitive
		findings = append(findings, outputFindings(name, node{value: c.After, unknown: c.Unknown}, sensitive)...)
	}
	written := map[string]map[string]any{}
	file.Configuration.Root.collect("", written)
	changed := map[string]bool{}
	for _, r := range file.Changes {
		changed[r.Address] = true
		if (r.Mode == modeManaged || r.Mode == modeData) && slices.ContainsFunc(r.Change.Actions, leavesObject) {
			after := node{r.Change.After, r.Change.Unknown, r.Change.Sensitive}
			findings = append(findings, r.findings(after, written[withoutKeys(r.Address)])...)
		}
	}
	// A data source that was read while planning is no change: it is in the prior state already.
	for _, r := range file.Prior.Values.Root.all() {
		if r.Mode == modeData && !changed[r.Address] {
			findings = append(findings, r.findings(node{value: r.Values, sensitive: r.Sensitive}, nil)...)
		}
	}
	return sorted(findings), nil
}

func leavesObject(action string) bool { return action != "delete" && action != "forget" }

func (r planResource) findings(n node, written map[string]any) []Finding {
	w := walker{resource: resource{r.Provider, r.Mode, r.Type}, written: written, before: node{value: r.Change.Before}}
	w.walk(n, r.Address, nil)
	return w.found
}

func (m priorModule) all() []planResource {
	resources := slices.Clone(m.Resources)
	for _, child := range m.Children {
		resources = append(resources, child.all()...)
	}
	return resources
}

// collect files the arguments of each resource block under its address.
func (m configModule) collect(prefix string, written map[string]map[string]any) {
	for _, r := range m.Resources {
		written[prefix+r.Address] = r.Expressions
	}
	for name, call := range m.Calls {
		call.Module.collect(prefix+"module."+name+".", written)
	}
}
