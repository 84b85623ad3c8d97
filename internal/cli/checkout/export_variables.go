package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/variables"
)

const variablePrefix = "TF_VAR_"

// addVariables writes the ordinary values that the engine would not find by itself, and lists where the secret ones are.
func (e *export) addVariables() error {
	root := e.module.Root()
	set, problems := variables.Survey(root, e.root, e.target)
	if len(problems) > 0 {
		return problems[0]
	}
	winners, automatic, stem := map[string]variables.Assignment{}, map[string]string{}, "zz"
	for _, assignment := range set {
		winners[assignment.Name] = assignment
		if assignment.Automatic {
			// The engine reads these in the order of their names, and the last wins.
			automatic[assignment.Name], stem = assignment.Position.String(), max(stem, assignment.Position.File)
		}
	}
	e.listEnvironment()
	values := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(winners)) {
		declared, isDeclared := root.Variables[name]
		switch winner := winners[name]; {
		case !isDeclared, winner.Automatic:
		case winner.Value.IsWhollyKnown() && !declared.Ephemeral && !e.module.Sensitive(name):
			values[name] = winner.Value
			e.Environment = slices.DeleteFunc(e.Environment, func(need Need) bool { return need.Name == variablePrefix+name })
		default:
			e.needVariable(winner)
		}
	}
	for _, entry := range e.target.Configuration.EphemeralVars {
		if entry.VersionVariable != "" {
			values[entry.VersionVariable] = cty.NumberIntVal(e.counts[inputs.Source(entry.Name)] + 1)
		}
	}
	for _, need := range e.Environment {
		if name, sets := strings.CutPrefix(need.Name, variablePrefix); sets && automatic[name] != "" {
			e.warn("%s sets variable %q, and wins over %s: remove it there", automatic[name], name, need.Name)
		}
	}
	if len(values) > 0 {
		e.files[filepath.Join(e.root, stem+"_silken.auto.tfvars")] = variables.File(values)
	}
	return nil
}

// need replaces any entry of the same name.
func (e *export) need(name, from string) {
	e.Environment = slices.DeleteFunc(e.Environment, func(need Need) bool { return need.Name == name && !strings.HasSuffix(name, "*") })
	e.Environment = append(e.Environment, Need{name, from})
}

func keyOf(kind string, ref v1alpha1.KeyReference) string {
	return fmt.Sprintf("key %s of %s %s", ref.Key, kind, ref.Name)
}

func (e *export) needVariable(winner variables.Assignment) {
	name, vars := variablePrefix+winner.Name, e.target.Configuration.Vars
	at := slices.IndexFunc(vars, func(entry v1alpha1.Var) bool { return entry.Name == winner.Name })
	switch {
	case winner.Position.File != "":
		e.need(name, winner.Position.String())
	case at < 0: // It is in env, which is listed.
	case winner.Secret:
		e.need(name, keyOf("Secret", *vars[at].ValueFrom.SecretKeyRef))
	default:
		e.need(name, "the Workspace's vars")
	}
}

// listEnvironment leaves out even the literal values, since people do put credentials there.
func (e *export) listEnvironment() {
	config := e.target.Configuration
	for _, entry := range config.EnvFrom {
		if entry.SecretRef != nil {
			e.need(entry.Prefix+"*", "each key of Secret "+entry.SecretRef.Name)
		} else {
			e.need(entry.Prefix+"*", "each key of ConfigMap "+entry.ConfigMapRef.Name)
		}
	}
	for _, entry := range config.Env {
		switch from := cmp.Or(entry.ValueFrom, &v1alpha1.EnvVarSource{}); {
		case from.SecretKeyRef != nil:
			e.need(entry.Name, keyOf("Secret", from.SecretKeyRef.KeyReference))
		case from.ConfigMapKeyRef != nil:
			e.need(entry.Name, keyOf("ConfigMap", from.ConfigMapKeyRef.KeyReference))
		default:
			e.need(entry.Name, "the Workspace's env")
		}
	}
	for _, entry := range config.EphemeralVars {
		switch name := variablePrefix + entry.Name; {
		case entry.SecretKeyRef != nil:
			e.need(name, keyOf("Secret", *entry.SecretKeyRef))
		case entry.SecretRef != nil:
			e.need(name, "all of Secret "+entry.SecretRef.Name+", as an HCL map")
		default:
			e.need(name, "a ServiceAccount token for audience "+entry.ServiceAccountToken.Audience)
		}
	}
}
