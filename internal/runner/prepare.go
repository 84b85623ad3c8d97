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
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/core/variables"
	"github.com/silken-operator/silken/internal/runner/lease"
	"github.com/silken-operator/silken/internal/runner/rotation"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

func (j *job) sourceDir() string { return j.work.source() }
func (j *job) dataDir() string   { return j.work.data() }
func (j *job) home() string      { return filepath.Join(j.memory, "home") }

func (j *job) settings() *v1alpha1.Runner { return cmp.Or(j.config.Runner, &v1alpha1.Runner{}) }

// prepare does all that comes before a plan, the cheap refusals first.
func (j *job) prepare(ctx context.Context) error {
	if err := os.MkdirAll(j.home(), 0o700); err != nil {
		return err
	}
	j.session = &tofu.Session{Grace: j.Grace, Log: j.log, Parallelism: j.settings().Parallelism, Timings: &j.timings, Unblock: j.unblock}
	steps := []func(context.Context) error{j.readInputs, j.findRescued, j.enterEnvironment, j.findEngine, j.fetch, j.bindVariables, j.openBackend, j.initialize}
	if j.run.Spec.Type != v1alpha1.RunWarm {
		steps = append(steps, j.checkLock, j.pushRescued, j.loadModule, j.readState, j.openJournal)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) readInputs(ctx context.Context) (err error) {
	if j.key, err = inputs.ReadKey(ctx, j.Client, j.Namespace, j.run.Spec.Workspace.Name); err != nil {
		return fmt.Errorf("reading the fingerprint key: %w", err)
	}
	if j.inputs, err = inputs.Read(ctx, j.Client, j.Namespace, j.run.Spec.Target); err != nil {
		return err
	}
	j.redactor.Add(append(j.inputs.Secrets(), j.key.Value)...)
	j.redactor.Add(source.EncodedPasswords(j.inputs.SourceAuth)...)
	j.run.Status.Digest = j.inputs.Digest(j.key, j.run.Spec.TargetDigest)
	return nil
}

func (j *job) findEngine(ctx context.Context) (err error) {
	defer j.timeFetching(time.Now())
	j.session.Engine, err = j.work.engine(j.stamp(j.config.Engine), func(dir string) (tofu.Engine, error) { return tofu.Find(ctx, j.config.Engine, dir) })
	if err != nil {
		return err
	}
	j.run.Status.EngineVersion = j.session.Engine.Version.String()
	return nil
}

// enterEnvironment makes the Run's environment this process's, because the AWS SDK and git
// must find the same credentials and proxies that the engine does.
func (j *job) enterEnvironment(context.Context) error {
	if err := variables.CheckEnvironment(j.config, j.inputs.Env); err != nil {
		return err
	}
	for name, value := range j.inputs.Env {
		if err := os.Setenv(name, value.Text.Reveal()); err != nil {
			return fmt.Errorf("setting %s from %s: %w", name, value.Origin, err)
		}
	}
	j.session.Env = append(os.Environ(), "HOME="+j.home(), "TMPDIR="+j.MemoryDir, "TF_DATA_DIR="+j.dataDir(), "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1")
	return nil
}

func restoreEnvironment(entries []string) {
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // It was in the environment before, so it is valid.
	}
}

func (j *job) timeFetching(since time.Time) { j.timings.Fetch += time.Since(since).Milliseconds() }

// stamp identifies the inputs of a step, so that a warm pod knows when it need not repeat it.
func (j *job) stamp(inputs ...any) string {
	encoded, _ := json.Marshal(inputs) // They are strings and parts of the API.
	return j.key.Fingerprint("stamp", secret.New(string(encoded)))
}

func (j *job) download(ctx context.Context) error {
	spec, auth, revision := j.config.Source, j.inputs.SourceAuth, j.run.Spec.Revision
	if revision != "" {
		j.say("fetching %s", revision)
	}
	switch {
	case spec.Git != nil:
		return source.Git{URL: spec.Git.URL, Ref: spec.Git.Ref, Auth: auth}.Fetch(ctx, revision, j.sourceDir(), j.memory)
	case spec.OCI != nil:
		return source.OCI{URL: spec.OCI.URL, Ref: spec.OCI.Ref, Insecure: spec.OCI.Insecure, Auth: auth}.Fetch(ctx, revision, j.sourceDir())
	case j.run.Spec.Artifact != nil:
		return j.fetchArtifact(ctx)
	}
	return source.WriteInline(j.sourceDir(), spec.Inline)
}

func (j *job) fetch(ctx context.Context) (err error) {
	defer j.timeFetching(time.Now())
	spec, auth := j.config.Source, j.inputs.SourceAuth
	// The kept copy has the lock file and the backend's override in it, so those count too.
	stamp := j.stamp(spec, j.run.Spec.Revision, j.run.Spec.Artifact, j.config.Providers, j.session.Engine.Path, j.config.State.S3 != nil)
	if err := j.work.fetch(stamp, func() error { return j.download(ctx) }); err != nil {
		return err
	}
	if j.session.Dir, err = source.ModuleDir(j.sourceDir(), spec.Path); err != nil {
		return err
	}
	credentials, err := source.EngineEnv(spec, auth, j.memory)
	if err != nil {
		return err
	}
	mirrors, err := source.ProviderConfig(j.config.Providers, j.memory)
	j.session.Env = slices.Concat(j.session.Env, credentials, mirrors)
	return err
}

func (j *job) bindVariables(context.Context) error {
	root, err := module.ReadRoot(j.session.Dir, j.session.Engine.Name)
	if err != nil {
		return invalid(err)
	}
	tokens, err := j.readTokens()
	if err != nil {
		return err
	}
	prepared, err := variables.Prepare(root, j.sourceDir(), j.session.Dir, j.config, j.inputs, tokens)
	if err != nil {
		return err
	}
	// The engine gets maps and JSON in another spelling than the Secret has.
	j.redactor.Add(slices.Collect(maps.Values(prepared.Env))...)
	j.run.Status.Warnings = prepared.Warnings
	j.variables = variableFile{path: filepath.Join(j.memory, "silken.tfvars.json"), values: prepared.Values, given: prepared.Given}
	j.session.Secrets, j.session.VarFiles = prepared.Env, slices.Concat(prepared.VarFiles, []string{j.variables.path})
	return j.variables.write(j.config, nil)
}

func (j *job) readTokens() (map[string]secret.Value, error) {
	tokens := map[string]secret.Value{}
	for _, v := range j.config.EphemeralVars {
		if v.ServiceAccountToken != nil {
			token, err := os.ReadFile(filepath.Join(j.TokenDir, v.Name))
			if err != nil {
				return nil, err
			}
			tokens[v.Name] = secret.New(string(token))
			j.redactor.Add(tokens[v.Name])
		}
	}
	return tokens, nil
}

// invalid names a module that cannot be read.
func invalid(err error) error {
	if _, named := failure.As(err); named {
		return err
	}
	return failure.Permanent(v1alpha1.ReasonConfigurationInvalid, "%v", err)
}

// variableFile holds the ordinary variables. JSON is the one form in which the engine takes text as text.
type variableFile struct {
	path   string
	values map[string]json.RawMessage
	// given also has those that the engine reads from elsewhere.
	given map[string]cty.Value
}

// write adds each versionVariable, from the sources' counts, and writes the file.
func (f variableFile) write(config v1alpha1.Configuration, counts map[string]int64) error {
	values := map[string]json.RawMessage{}
	maps.Copy(values, f.values)
	for _, v := range config.EphemeralVars {
		if v.VersionVariable != "" {
			values[v.VersionVariable] = fmt.Append(nil, counts[inputs.Source(v.Name)]+1)
		}
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return err
	}
	return os.WriteFile(f.path, encoded, 0o600)
}

func (j *job) initialize(ctx context.Context) error {
	// One that came with the source must not pass for this Run's.
	if err := os.RemoveAll(j.erroredState()); err != nil {
		return err
	}
	var declaration string
	if j.s3 != nil {
		declaration = j.s3.Declaration()
	}
	// A failure may be init's own doing, and a person who asks for a run may have pushed to a nested module's branch.
	if cause := j.run.Spec.Cause; cause == v1alpha1.CauseRetry || (cause == v1alpha1.CauseRequest && j.work.hasRemoteModules()) {
		j.work.Init = ""
	}
	err := j.work.initialize(j.stamp(j.run.Spec.Basis, declaration, j.session.Engine.Version), j.KeepWarm > 0, func(downloads string) error {
		if err := j.session.Init(ctx, downloads); err != nil {
			return named(v1alpha1.ReasonInitFailed, err)
		}
		return source.Confine(filepath.Join(j.dataDir(), "modules"))
	})
	j.initialized = err == nil
	return err
}

// loadModule reads the whole configuration, and has the providers of one with ephemeral resources watched.
func (j *job) loadModule(context.Context) (err error) {
	if j.module, err = module.Load(j.session.Dir, j.dataDir(), j.session.Engine.Name); err != nil {
		return invalid(err)
	}
	j.traced = j.module.Trace(j.pairs())
	if !slices.ContainsFunc(j.traced, func(s module.Source) bool { return !rotation.IsVariable(s.Name) }) {
		return j.trustProviders()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if j.relays, err = lease.Install(j.dataDir(), filepath.Join(j.memory, "relays"), self); err != nil {
		return err
	}
	j.session.Env = append(j.session.Env, j.relays.Env...)
	j.redactor.Follow(j.relays.Opened)
	return nil
}

// trustProviders keeps the engine from hashing the providers again in each command, which for a large one is a quarter
// of an apply. That replaces the CLI's configuration, in which a module's own backend may have its credentials.
func (j *job) trustProviders() error {
	programs, err := tofu.Providers(j.dataDir())
	if err != nil || len(programs) == 0 || j.s3 == nil {
		return err
	}
	override, err := tofu.Override(filepath.Join(j.memory, "installed.tofurc"), programs)
	j.session.Env = append(j.session.Env, override)
	return err
}
