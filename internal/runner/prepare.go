package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/explain"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// prepared is a working copy on which the engine can reach its backend.
type prepared struct {
	given     *runInputs
	disk      *workdir
	session   *tofu.Session
	variables variableFile
	state     *remoteState
	record    *ledger.Ledger
}

// prepare does all that comes before a plan, the cheap refusals first. A warm pod skips what it has done for the same inputs.
func (r *Runner) prepare(ctx context.Context, run *v1alpha1.Run, given *runInputs, report *reporter) (_ *prepared, err error) {
	config, disk, memory := &run.Spec.Configuration, openWorkdir(r.DiskDir), filepath.Join(r.MemoryDir, "run")
	home := filepath.Join(memory, "home")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	report.redactor.Add(given.secrets()...)
	report.Digest = given.Digest(given.key, run.Spec.TargetDigest)
	if err := enterEnvironment(config, given.Env); err != nil {
		return nil, err
	}
	session := &tofu.Session{
		PlanDir: memory, Grace: r.Grace, Log: report.log, Timings: &report.Timings, Parallelism: cmp.Or(config.Runner, &v1alpha1.Runner{}).Parallelism,
		Env: append(os.Environ(), "HOME="+home, "TMPDIR="+r.MemoryDir, "TF_DATA_DIR="+disk.data(), "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"),
	}

	began := time.Now()
	session.Engine, err = disk.engine(stamp(given.key, config.Engine), func(dir string) (tofu.Engine, error) { return tofu.Find(ctx, config.Engine, dir) })
	if err != nil {
		return nil, err
	}
	report.EngineVersion = session.Engine.Version.String()
	settings := backend.Settings{
		Namespace: run.Namespace, Workspace: run.Spec.Workspace.Name, State: *config.State, Terraform: session.Engine.Name == tofu.Terraform,
		Auth: given.StateAuth, Key: given.StateKey, EarlierKey: given.EarlierKey, Scratch: memory,
	}
	// The kept copy has the lock file and the backend's override in it, so those count too.
	fetched := stamp(given.key, config.Source, run.Spec.Revision, run.Spec.Artifact, config.Providers, session.Engine.Path, config.State.S3 != nil)
	err = disk.fetch(fetched, func() error {
		auth, err := logIn(ctx, config.Source, given.SourceAuth, report)
		if err != nil {
			return err
		}
		return download(ctx, &run.Spec.Target, auth, disk, settings, report)
	})
	if report.Timings.Fetch = time.Since(began).Milliseconds(); err != nil {
		return nil, err
	}
	if err := enterModule(session, config, given.SourceAuth, disk.source(), memory); err != nil {
		return nil, err
	}

	variables, err := bindVariables(session, config, given, disk.source(), memory)
	if err != nil {
		return nil, err
	}
	report.redactor.Add(variables.secrets()...)
	report.Warnings = append(report.Warnings, variables.Warnings...)

	state, record, err := openBackend(ctx, session, run, settings, given.key, report)
	if err != nil {
		return nil, err
	}
	initialized := stamp(given.key, run.Spec.Basis, state.declaration(), session.Engine.Version)
	credentials := func() ([]string, error) {
		auth, err := logIn(ctx, config.Source, given.SourceAuth, report)
		if err != nil {
			return nil, err
		}
		return source.EngineEnv(config.Source, auth, memory)
	}
	if err := initialize(ctx, session, disk, run.Spec.Cause, initialized, r.KeepWarm > 0, credentials); err != nil {
		return nil, err
	}
	// Somebody may have applied while init ran.
	state.settled = state.settled && report.Timings.Init == 0
	return &prepared{given, disk, session, variables, state, record}, nil
}

// stamp identifies the inputs of a step, so that a warm pod knows when it need not repeat it.
func stamp(key secret.Key, inputs ...any) string {
	encoded, _ := json.Marshal(inputs) // They are strings and parts of the API.
	return key.Fingerprint("stamp", secret.New(string(encoded)))
}

// logIn turns a GitHub App's key into a token. Only a step that downloads asks for one, so that a warm rotation needs no GitHub.
func logIn(ctx context.Context, origin v1alpha1.Source, auth map[string]secret.Value, report *reporter) (_ map[string]secret.Value, err error) {
	if origin.Git != nil {
		auth, err = source.Git{URL: origin.Git.URL, Auth: auth}.LogIn(ctx)
		report.redactor.Add(slices.Collect(maps.Values(auth))...)
	}
	return auth, err
}

func download(ctx context.Context, target *v1alpha1.Target, auth map[string]secret.Value, disk *workdir, settings backend.Settings, report *reporter) error {
	origin := target.Configuration.Source
	if target.Revision != "" {
		report.Say("fetching %s", target.Revision)
	}
	switch {
	case origin.Git != nil:
		git := source.Git{URL: origin.Git.URL, Ref: origin.Git.Ref, Auth: auth, Submodules: origin.Git.RecurseSubmodules, LFS: origin.Git.LFS}
		return git.Fetch(ctx, target.Revision, disk.source(), settings.Scratch)
	case origin.OCI != nil:
		return source.OCI{URL: origin.OCI.URL, Ref: origin.OCI.Ref, Insecure: origin.OCI.Insecure, Auth: auth}.Fetch(ctx, target.Revision, disk.source())
	case target.Artifact != nil:
		return fetchArtifact(ctx, source.Flux{Artifact: *target.Artifact, SaveAs: disk.artifact()}, disk.source(), settings, report)
	}
	return source.WriteInline(disk.source(), origin.Inline)
}

// enterModule points a session at the root module, with what the engine needs to install its modules and providers.
func enterModule(session *tofu.Session, config *v1alpha1.Configuration, auth map[string]secret.Value, sourceDir, memory string) (err error) {
	if session.Dir, err = source.ModuleDir(sourceDir, config.Source.Path); err != nil {
		return err
	}
	credentials, err := source.EngineEnv(config.Source, auth, memory)
	if err != nil {
		return err
	}
	mirrors, err := source.ProviderConfig(config.Providers, memory)
	session.Env = slices.Concat(session.Env, credentials, mirrors)
	return err
}

func initialize(ctx context.Context, session *tofu.Session, disk *workdir, cause v1alpha1.RunCause, stamp string, keep bool, credentials func() ([]string, error)) error {
	// One that came with the source must not pass for this Run's.
	if err := os.RemoveAll(refusedState(session)); err != nil {
		return fmt.Errorf("removing the module's errored.tfstate: %w", err)
	}
	// A failure may be init's own doing, and a person who asks for a run may have pushed to a nested module's branch.
	if cause == v1alpha1.CauseRetry || (cause == v1alpha1.CauseRequest && disk.hasRemoteModules()) {
		disk.Init = ""
	}
	return disk.initialize(stamp, keep, func(downloads string) error {
		env, err := credentials()
		if err != nil {
			return err
		}
		if err := session.Init(ctx, downloads, env...); err != nil {
			return explain.Engine(v1alpha1.ReasonInitFailed, err)
		}
		return source.Confine(filepath.Join(disk.data(), "modules"))
	})
}
