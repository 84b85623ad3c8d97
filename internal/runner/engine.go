package runner

import (
	"path/filepath"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/delivery"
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

// loadModule reads and traces the whole configuration.
func loadModule(work *prepared, config *v1alpha1.Configuration) (m delivery.Material, err error) {
	m = delivery.Material{Inputs: work.given.Snapshot, Key: work.given.key, Given: work.variables.Given}
	if m.Module, err = module.Load(work.session.Dir, work.disk.data(), work.session.Engine.Name); err != nil {
		return m, invalid(err)
	}
	m.Traced = sinks.Trace(m.Module, config)
	return m, nil
}

// outline lists the module's directories that are in the source, and so none that init has downloaded.
func outline(code *module.Config, sourceDir string) *v1alpha1.ModuleOutline {
	found := &v1alpha1.ModuleOutline{Paths: []string{}, Logins: code.Logins()}
	top, _ := filepath.EvalSymlinks(sourceDir) // The module was read from it.
	for _, dir := range code.Directories() {
		if path, err := filepath.Rel(top, dir); err == nil && filepath.IsLocal(path) {
			found.Paths = append(found.Paths, path)
		}
	}
	return found
}

// invalid names a module that cannot be read.
func invalid(err error) error {
	if _, named := failure.As(err); named {
		return err
	}
	return failure.Permanent(v1alpha1.ReasonConfigurationInvalid, "%v", err)
}
