package runner

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/delivery"
	"github.com/silken-operator/silken/internal/runner/lease"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// engine is the real delivery.Engine.
type engine struct {
	*tofu.Session
	module    *module.Config
	variables variableFile
}

func (e engine) Rewrite(sources []rotation.Source, counts map[string]int64, check []module.Sink) error {
	var bumped []module.Source
	// The record also has the counts of sources that feed nothing any more.
	own := map[string]int64{}
	for _, s := range sources {
		if own[s.Name] = counts[s.Name]; !s.OwnVersion {
			bumped = append(bumped, s.Source)
		}
	}
	if err := e.module.AssertUnset(bumped, own, check); err != nil {
		return invalid(err)
	}
	return e.variables.write(own)
}

// loadModule reads and traces the whole configuration, and tells the session how to reach its providers:
// through relays, if it has ephemeral resources.
func loadModule(work *prepared, config *v1alpha1.Configuration) (m delivery.Material, relays *lease.Relays, err error) {
	session, data := work.session, work.disk.data()
	m = delivery.Material{Inputs: work.given.Snapshot, Key: work.given.key, Given: work.variables.Given}
	if m.Module, err = module.Load(session.Dir, data, session.Engine.Name); err != nil {
		return m, nil, invalid(err)
	}
	m.Traced = sinks.Trace(m.Module, config)
	if !slices.ContainsFunc(m.Traced, func(s module.Source) bool { return !sinks.IsVariable(s.Name) }) {
		return m, nil, trustProviders(session, data, config.State)
	}
	self, err := os.Executable()
	if err != nil {
		return m, nil, err
	}
	if relays, err = lease.Install(data, filepath.Join(session.PlanDir, "relays"), self); err == nil {
		session.Env = append(session.Env, relays.Env...)
	}
	return m, relays, err
}

// trustProviders keeps the engine from hashing the providers again in each command, which for a large one is a quarter
// of an apply. That replaces the CLI's configuration, in which a module's own backend may have its credentials.
func trustProviders(session *tofu.Session, dataDir string, state *v1alpha1.State) error {
	programs, err := tofu.Providers(dataDir)
	if err != nil || len(programs) == 0 || state.S3 == nil {
		return err
	}
	override, err := tofu.Override(filepath.Join(session.PlanDir, "installed.tofurc"), programs)
	session.Env = append(session.Env, override)
	return err
}

// invalid names a module that cannot be read.
func invalid(err error) error {
	if _, named := failure.As(err); named {
		return err
	}
	return failure.Permanent(v1alpha1.ReasonConfigurationInvalid, "%v", err)
}
