// Package checkout works on a module in a person's own directory: it checks one, drafts a Workspace for one,
// and exports a Workspace into one. It knows no cluster and runs no engine.
package checkout

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/core/variables"
)

// Every reason but these is a Workspace's.
const (
	// ReasonNotFollowed is for a module call whose code is not on this machine.
	ReasonNotFollowed v1alpha1.Reason = "ModuleNotFollowed"
	// ReasonUnwatched is for a sink whose value can change unnoticed.
	ReasonUnwatched v1alpha1.Reason = "ValueUnwatched"
	// ReasonUntraced is for an ephemeral block that may or may not read a store back.
	ReasonUntraced v1alpha1.Reason = "ReaderUntraced"
)

// Report is the result of Check. Scripts depend on its JSON.
type Report struct {
	Sources []Source `json:"sources"`
	// Problems would block a rotation, or hide whether one would be blocked.
	Problems []Finding `json:"problems"`
	// Warnings block nothing as far as can be told.
	Warnings []Finding `json:"warnings,omitempty"`
}

// Source is an ephemeral root variable or an ephemeral resource.
type Source struct {
	Name  string `json:"name"`
	Sinks []Sink `json:"sinks"`
}

// Sink is a write-only attribute. Its Companion is "" if it has none.
type Sink struct {
	Address   string `json:"address"`
	Attribute string `json:"attribute"`
	Companion string `json:"companion"`
	// Store is the sink that the value is read back from, if any.
	Store string `json:"store,omitempty"`
}

// Finding is a problem or a warning.
type Finding struct {
	Reason  v1alpha1.Reason `json:"reason"`
	Message string          `json:"message"`
}

// Check reads the module in dir as a run of config would, and takes every ephemeral variable to come from a Secret.
// It fails only if dir is no directory: a module that cannot be read is a problem in the report.
func Check(dir string, config v1alpha1.Configuration) (*Report, error) {
	if err := needDirectory(dir); err != nil {
		return nil, err
	}
	c := checker{config: config, found: map[listing]bool{}, Report: &Report{Sources: []Source{}, Problems: []Finding{}}}
	var err error
	if c.module, err = load(dir, config); err != nil {
		c.refuse(failure.Permanent(v1alpha1.ReasonConfigurationInvalid, "%v", err))
	} else {
		c.checkVariables(dir)
		sources := sinks.Trace(c.module, &config)
		c.checkSinks(sources)
		c.checkOrdinary(sources)
		c.checkCalls()
	}
	return c.Report, nil
}

func needDirectory(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: name the directory of the root module", dir)
	}
	return err
}

func load(dir string, config v1alpha1.Configuration) (*module.Config, error) {
	engine := "tofu"
	if isTerraform(config) {
		engine = config.Engine.Name
	}
	given := map[string]cty.Value{}
	// What is wrong with the module or its variables is found again later.
	if root, err := module.ReadRoot(dir, engine); err == nil {
		set, _ := variables.Survey(root, dir, v1alpha1.Target{Configuration: config})
		for _, assignment := range set {
			given[assignment.Name] = assignment.Value
		}
	}
	return module.LoadCheckout(dir, os.Getenv("TF_DATA_DIR"), engine, given)
}

func isTerraform(config v1alpha1.Configuration) bool {
	return config.Engine != nil && config.Engine.Name == "terraform"
}

type checker struct {
	*Report
	config v1alpha1.Configuration
	module *module.Config
	given  map[string]cty.Value
	// fromSecret has the ordinary variables that the Workspace takes from Secrets.
	fromSecret map[string]bool
	found      map[listing]bool
}

// listing is a finding in the report, as a problem or as a warning.
type listing struct {
	Finding
	blocks bool
}

func (c *checker) refuse(err error) {
	found, _ := failure.As(err)
	c.add(true, found.Reason, found.Message)
}

func (c *checker) add(blocks bool, reason v1alpha1.Reason, message string) {
	list := &c.Warnings
	if blocks {
		list = &c.Problems
	}
	if finding := (Finding{reason, message}); !c.found[listing{finding, blocks}] {
		*list, c.found[listing{finding, blocks}] = append(*list, finding), true
	}
}

func (c *checker) checkVariables(dir string) {
	root := c.module.Root()
	set, problems := variables.Survey(root, dir, v1alpha1.Target{Configuration: c.config})
	for _, problem := range append(problems, variables.Overridden(set, func(name string) bool { return root.Variables[name].Ephemeral })...) {
		c.refuse(problem)
	}
	c.given, c.fromSecret = map[string]cty.Value{}, map[string]bool{}
	for _, assignment := range set {
		c.given[assignment.Name], c.fromSecret[assignment.Name] = assignment.Value, assignment.Secret
	}
	for _, entry := range c.config.EphemeralVars {
		c.given[entry.VersionVariable] = cty.DynamicVal
	}
}

func (c *checker) checkSinks(sources []module.Source) {
	code := c.module.Given(c.given)
	doubts := code.Doubts(sources)
	for _, traced := range sources {
		source, has := Source{Name: traced.Name, Sinks: []Sink{}}, map[Sink]bool{}
		for _, sink := range traced.Sinks {
			c.checkSink(code, traced.Name, sink)
			if listed := (Sink{sink.Address, sink.Attribute, sink.Companion, sink.Store}); !sink.Doubtful && !has[listed] {
				source.Sinks, has[listed] = append(source.Sinks, listed), true
			}
		}
		for _, doubt := range doubts[traced.Name] {
			c.add(false, ReasonUntraced, doubt)
		}
		c.Sources = append(c.Sources, source)
	}
}

func (c *checker) checkSink(code *module.Evaluation, source string, sink module.Sink) {
	forecast, problem := code.Forecast(sink), sink.Problem
	switch {
	case sink.Stores:
		c.refuse(sinks.RefuseStored(source, sink))
		return
	case sinks.Entry(&c.config, source).ServiceAccountToken != nil:
		// It is never rotated.
		return
	case problem != "":
	case sink.Companion != "" && forecast.NullCompanion && !sink.DetectsChanges:
		problem = sinks.NullCompanion(sink)
	case forecast.Delayed:
		problem = sink.Delayed()
	default:
		if unwatched := code.Surroundings(sink).Unwatched; len(unwatched) > 0 && !forecast.Dormant {
			c.add(false, ReasonUnwatched, fmt.Sprintf("%s: %s.%s is also built from %s, where Silken cannot notice a change: after one, bump the companion",
				sink.Position, sink.Address, sink.Attribute, strings.Join(unwatched, ", ")))
		}
		return
	}
	blocks, message := false, fmt.Sprintf("%s: a new value of %s would not reach %s.%s", sink.Position, source, sink.Address, sink.Attribute)
	switch {
	case sink.Doubtful:
		message += " if that is write-only, which only the provider's schema can tell"
	case forecast.Dormant:
		message += " if that came into use"
	default:
		blocks = true
	}
	c.add(blocks, v1alpha1.ReasonSinkNotRotatable, message+": "+problem)
}

var secretName = regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|token|(api|private|secret)_?key)(_wo)?$`)

// holdsSecret reports whether an ordinary root variable is, by its declaration or its name, for a secret.
func holdsSecret(config *module.Config, variable module.Variable) bool {
	return config.Sensitive(variable.Name) || variable.Type != cty.Bool && secretName.MatchString(variable.Name)
}

// checkOrdinary finds the secrets that go to a write-only attribute with no ephemeral variable to bump it.
func (c *checker) checkOrdinary(sources []module.Source) {
	declared := c.module.Root().Variables
	secrets := slices.DeleteFunc(slices.Sorted(maps.Keys(declared)), func(name string) bool {
		return declared[name].Ephemeral || !c.fromSecret[name] && !holdsSecret(c.module, declared[name])
	})
	untracked := sinks.Untracked(c.module, &c.config, secrets, sources)
	for _, name := range secrets {
		for _, sink := range untracked[name] {
			c.add(true, v1alpha1.ReasonVariableNotEphemeral, fmt.Sprintf(
				"%s: variable %q feeds %s.%s and is not ephemeral, so a new value would not reach it: "+
					"add `ephemeral = true` to it and to each module variable on the way",
				declared[name].Position, name, sink.Address, sink.Attribute))
		}
	}
}

func (c *checker) checkCalls() {
	for _, misfit := range c.module.Misfits() {
		c.add(true, v1alpha1.ReasonVariableNotEphemeral, fmt.Sprintf("%s: %s is given %s and is not ephemeral, so the engine refuses it: add `ephemeral = true`",
			misfit.Position, misfit.Address, strings.Join(misfit.Sources, ", ")))
	}
	for _, call := range c.module.Unfollowed() {
		unknown := "any ephemeral resource in it is not listed"
		if len(call.Sources) > 0 {
			unknown = "what it does with " + strings.Join(call.Sources, ", ") + " is unknown"
		}
		c.add(len(call.Sources) > 0, ReasonNotFollowed, fmt.Sprintf(
			"%s: %s is not installed, so %s: run `tofu get` in the root module's directory, and check again", call.Position, call.Address, unknown))
	}
}
