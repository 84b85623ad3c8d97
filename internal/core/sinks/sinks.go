// Package sinks applies a Workspace's settings to what the tracer finds in its module.
// A Run, `check` and `export` all go by it, so that they cannot disagree.
package sinks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
)

// Trace lists a module's sources, each with the sinks that are meant to follow it.
func Trace(code *module.Config, config *v1alpha1.Configuration) []module.Source {
	sources := code.Trace(pairs(config))
	for i, source := range sources {
		sources[i].Sinks = withoutIgnored(source.Sinks, config)
		version := Entry(config, source.Name).VersionVariable
		for j, sink := range sources[i].Sinks {
			if version != "" && sink.Companion == "" && !sink.NeedsCompanion {
				// The module may replace the resource when the version changes. The apply will show.
				sources[i].Sinks[j].Problem = ""
			}
		}
	}
	sources = code.ThroughStores(sources)
	for _, source := range sources {
		version := Entry(config, source.Name).VersionVariable
		for j, sink := range source.Sinks {
			source.Sinks[j].Selective = version != "" && code.Selects(sink, version)
			if sink.DetectsChanges && sink.Companion == "" && sink.Store == "" && len(source.Sinks) > 1 && code.Generates(source.Name) {
				source.Sinks[j].Problem = "its provider sends the value of every run, which the other sinks do not get: feed them all from a variable"
			}
		}
	}
	return sources
}

// Untracked lists, for each of some ordinary variables, the write-only attributes that it feeds and that no rotating variable
// among the sources does. Nothing would bump them, so a new value would look applied and never arrive.
func Untracked(code *module.Config, config *v1alpha1.Configuration, variables []string, sources []module.Source) map[string][]module.Sink {
	type attribute struct{ address, name string }
	tracked := map[attribute]bool{}
	for _, source := range sources {
		if IsVariable(source.Name) && Entry(config, source.Name).ServiceAccountToken == nil {
			for _, sink := range source.Sinks {
				tracked[attribute{sink.Address, sink.Attribute}] = true
			}
		}
	}
	fed := code.WriteOnlyFedBy(variables, pairs(config))
	for variable, all := range fed {
		fed[variable] = slices.DeleteFunc(withoutIgnored(all, config), func(sink module.Sink) bool { return sink.Stores || tracked[attribute{sink.Address, sink.Attribute}] })
	}
	return fed
}

// RefuseStored fails for a sink that would put its source's value in state. No setting allows that.
func RefuseStored(source string, sink module.Sink) error {
	if !sink.Stores {
		return nil
	}
	return failure.Permanent(v1alpha1.ReasonSecretWouldBeStored,
		"%s feeds %s, which copies it into state although it is write-only: send the value straight to where it is needed", source, Place(sink))
}

// Entry returns a source's entry in ephemeralVars, or the zero one.
func Entry(config *v1alpha1.Configuration, source string) v1alpha1.EphemeralVar {
	for _, entry := range config.EphemeralVars {
		if inputs.Source(entry.Name) == source {
			return entry
		}
	}
	return v1alpha1.EphemeralVar{}
}

// IsVariable tells a root variable from an ephemeral resource, by the source's name.
func IsVariable(source string) bool { return strings.HasPrefix(source, "var.") }

// NullCompanion is the problem of a sink that is given a value beside a null companion.
func NullCompanion(sink module.Sink) string {
	return sink.Companion + " is null while the value is set: give it a number"
}

// Place names a sink for a message.
func Place(sink module.Sink) string {
	return fmt.Sprintf("%s.%s (%s)", sink.Address, sink.Attribute, sink.Position)
}

func withoutIgnored(all []module.Sink, config *v1alpha1.Configuration) []module.Sink {
	return slices.DeleteFunc(slices.Clone(all), func(sink module.Sink) bool { return slices.Contains(config.IgnoreSinks, sink.Address) && !sink.Stores })
}
