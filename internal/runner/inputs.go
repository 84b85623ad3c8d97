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
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/core/variables"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// runInputs are read once, so that every command gets the same values.
type runInputs struct {
	*inputs.Snapshot
	key secret.Key
	// tokens are the serviceAccountToken variables, by name.
	tokens map[string]secret.Value
	// schemas are the kept ones, or nil.
	schemas []byte
}

// readInputs makes its requests side by side.
func readInputs(ctx context.Context, api client.Reader, run *v1alpha1.Run, tokenDir string) (_ *runInputs, err error) {
	in := &runInputs{tokens: map[string]secret.Value{}}
	for _, v := range run.Spec.Configuration.EphemeralVars {
		if v.ServiceAccountToken != nil {
			token, err := os.ReadFile(filepath.Join(tokenDir, v.Name))
			if err != nil {
				return nil, err
			}
			in.tokens[v.Name] = secret.New(string(token))
		}
	}
	var keyErr error
	var others sync.WaitGroup
	others.Go(func() { in.key, keyErr = readKey(ctx, api, run) })
	others.Go(func() { in.schemas = readSchemas(ctx, api, run) })
	if run.Spec.PullRequest != nil {
		in.Snapshot, err = inputs.Unpack(ctx, api, run)
	} else {
		in.Snapshot, err = inputs.Read(ctx, api, run.Namespace, run.Spec.Target)
	}
	others.Wait()
	return in, cmp.Or(keyErr, err)
}

func readKey(ctx context.Context, api client.Reader, run *v1alpha1.Run) (secret.Key, error) {
	if run.Spec.Type.Beside() {
		// With the Workspace's key, a guess at a value could be checked against the record.
		return secret.NewKey(), nil
	}
	key, err := inputs.ReadKey(ctx, api, run.Namespace, run.Spec.Workspace.Name)
	if err != nil {
		return key, fmt.Errorf("reading the fingerprint key: %w", err)
	}
	return key, nil
}

func (in *runInputs) secrets() []secret.Value {
	return slices.Concat(in.Secrets(), []secret.Value{in.key.Value}, source.EncodedPasswords(in.SourceAuth), slices.Collect(maps.Values(in.tokens)))
}

// enterEnvironment makes the Run's environment this process's, because the AWS SDK and git
// must find the same credentials and proxies that the engine does.
func enterEnvironment(config *v1alpha1.Configuration, env map[string]inputs.Value) error {
	if err := variables.CheckEnvironment(*config, env); err != nil {
		return err
	}
	for name, value := range env {
		if err := os.Setenv(name, value.Text.Reveal()); err != nil {
			return fmt.Errorf("setting %s from %s: %w", name, value.Origin, err)
		}
	}
	return nil
}

func restoreEnvironment(entries []string) {
	os.Clearenv()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // It was in the environment before, so it is valid.
	}
}

// variableFile holds the ordinary variables. JSON is the one form in which the engine takes text as text.
type variableFile struct {
	*variables.Prepared
	path      string
	ephemeral []v1alpha1.EphemeralVar
}

// bindVariables checks the inputs against the root module, and gives them to the session.
func bindVariables(session *tofu.Session, config *v1alpha1.Configuration, in *runInputs, sourceDir, memory string) (file variableFile, err error) {
	root, err := module.ReadRoot(session.Dir, session.Engine.Name)
	if err != nil {
		return file, invalid(err)
	}
	if err := root.CheckCalls(); err != nil {
		return file, invalid(err)
	}
	file = variableFile{path: filepath.Join(memory, "silken.tfvars.json"), ephemeral: config.EphemeralVars}
	if file.Prepared, err = variables.Prepare(root, sourceDir, session.Dir, *config, in.Snapshot, in.tokens); err != nil {
		return file, err
	}
	session.Secrets, session.VarFiles = file.Env, slices.Concat(file.VarFiles, []string{file.path})
	return file, file.write(nil)
}

// secrets are the values as the engine gets them, which for maps and JSON is not as the Secret has them.
func (f variableFile) secrets() []secret.Value { return slices.Collect(maps.Values(f.Env)) }

// write adds each versionVariable, from the sources' counts, and writes the file.
func (f variableFile) write(counts map[string]int64) error {
	values := maps.Clone(f.Values)
	for _, v := range f.ephemeral {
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
