package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/core/source"
)

// Exported says what an export wrote, and what it left to a person.
type Exported struct {
	// Directory is the root module's.
	Directory string `json:"directory"`
	// Files are relative to Directory.
	Files []string `json:"files"`
	// Environment is what the engine needs and no file may hold.
	Environment []Need `json:"environment"`
	// Init is the command to run before a plan.
	Init     []string `json:"init"`
	Warnings []string `json:"warnings"`
}

// Need is an environment variable, or all that an object's keys make, and where its value is.
type Need struct {
	Name string `json:"name"`
	From string `json:"from"`
}

type export struct {
	*Exported
	workspace *v1alpha1.Workspace
	target    v1alpha1.Target
	module    *module.Config
	// root is Directory's real path.
	root   string
	counts map[string]int64
	files  map[string][]byte
}

// Export adds files to the checkout in dir, with which the engine alone plans what the Workspace would. target is
// that of the Run to repeat. It changes no file but those of an earlier export, and none unless it can write all.
func Export(ctx context.Context, dir string, workspace *v1alpha1.Workspace, target v1alpha1.Target) (*Exported, error) {
	e := &export{
		Exported:  &Exported{Environment: []Need{}, Warnings: []string{}, Init: []string{"tofu", "init", "-reconfigure"}},
		workspace: workspace, target: target, counts: map[string]int64{},
	}
	if isTerraform(target.Configuration) {
		e.Init[0] = target.Configuration.Engine.Name
	}
	if err := e.open(dir); err != nil {
		return nil, err
	}
	e.warnOfWorkspace()
	e.warnOfCheckout(ctx, dir)
	for _, step := range []func() error{e.addVersions, e.addVariables, e.addBackend, e.write} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return e.Exported, nil
}

// open takes the top of a checkout or the root module's directory, and fills an empty one from an inline source.
func (e *export) open(dir string) (err error) {
	spec := e.target.Configuration.Source
	if entries, err := os.ReadDir(dir); len(spec.Inline) > 0 && len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		if err := source.WriteInline(dir, spec.Inline); err != nil {
			return err
		}
	}
	if err := needDirectory(dir); err != nil {
		return fmt.Errorf("%w: check out the Workspace's source there first", err)
	}
	if e.Directory = filepath.Join(dir, spec.Path); needDirectory(e.Directory) != nil {
		e.Directory = filepath.Clean(dir)
	}
	if e.module, err = load(e.Directory, e.target.Configuration); err != nil {
		return fmt.Errorf("%s: %w", e.Directory, err)
	}
	e.root = e.module.Directories()[0]
	return nil
}

func (e *export) warn(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

func (e *export) warnOfWorkspace() {
	status := e.workspace.Status
	if !e.workspace.Spec.Suspend {
		e.warn("the Workspace is not suspended: it will undo what you apply, and its next rotation makes this export stale")
	}
	if status.ActiveRun != "" {
		e.warn("Run %s is in progress: export again once it has ended", status.ActiveRun)
	}
	if status.LastAppliedRun == "" {
		e.warn("the Workspace has never applied in full, so a plan will show what is left")
	}
}

func (e *export) warnOfCheckout(ctx context.Context, dir string) {
	spec, revision := e.target.Configuration.Source, e.target.Revision
	if revision != "" && (spec.Git == nil || git(ctx, dir, "rev-parse", "HEAD") != revision) {
		e.warn("the Workspace ran revision %s: unless the directory holds that, a plan will show the difference", revision)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Inline)) {
		path := filepath.Join(e.root, relative(filepath.Join("/", spec.Path), filepath.Join("/", name)))
		if content, err := os.ReadFile(path); err != nil || string(content) != spec.Inline[name] {
			e.warn("%s is not as the Workspace ran it, and was left alone", name)
		}
	}
}

func (e *export) addVersions() (err error) {
	config := e.target.Configuration
	traced := sinks.Trace(e.module, &config)
	var bumped []module.Source
	for _, rotation := range e.workspace.Status.Rotations {
		count := max(rotation.Version, rotation.PendingVersion, 1) - 1
		e.counts[rotation.Source] = count
		if rotation.PendingVersion > 0 {
			e.warn("version %d of %s is not yet delivered, so a plan will write it: if a SecretRotation has staged it, take the value from its staging Secret",
				rotation.PendingVersion, rotation.Source)
		}
		if count == 0 || sinks.Entry(&config, rotation.Source).VersionVariable != "" {
			continue
		}
		found := module.Source{Name: rotation.Source}
		if at := slices.IndexFunc(traced, func(s module.Source) bool { return s.Name == found.Name }); at >= 0 {
			found.Sinks = traced[at].Sinks
		}
		if err := e.needSinks(rotation, found.Sinks); err != nil {
			return err
		}
		bumped = append(bumped, found)
	}
	e.files, err = e.module.Overrides(bumped, e.counts)
	return err
}

// needSinks refuses a directory that lacks a sink which the Workspace has bumped.
func (e *export) needSinks(rotation v1alpha1.Rotation, sinks []module.Sink) error {
	found := map[string]bool{}
	for _, sink := range sinks {
		found[sink.Address] = true
	}
	missing := slices.DeleteFunc(slices.Clone(rotation.Sinks), func(address string) bool { return found[address] })
	if len(missing) == 0 && len(found) >= int(rotation.SinkCount) {
		return nil
	}
	fix := "check out the revision that the Workspace applied"
	if calls := e.module.Unfollowed(); len(calls) > 0 {
		fix = fmt.Sprintf("%s is not installed, so run `%s get` there", calls[0].Address, e.Init[0])
	}
	if len(missing) == 0 {
		missing = []string{fmt.Sprint(rotation.SinkCount, " resources")}
	}
	return fmt.Errorf("in the Workspace %s feeds %s, but not in %s: %s, and export again", rotation.Source, strings.Join(missing, ", "), e.Directory, fix)
}
