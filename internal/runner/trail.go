package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/backend"
)

// writeTrail is all of a Trail Run. It starts no engine.
func (r *Runner) writeTrail(ctx context.Context, run *v1alpha1.Run, report *reporter) error {
	if err := report.awaitGrant(); err != nil {
		return err
	}
	given, err := readInputs(ctx, r.Client, run, r.TokenDir)
	if err != nil {
		return err
	}
	report.redactor.Add(given.secrets()...)
	config := &run.Spec.Configuration
	if err := enterEnvironment(config, given.Env); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout.Duration)
	defer cancel()
	store, err := backend.New(ctx, backend.Settings{
		Namespace: run.Namespace, Workspace: run.Spec.Workspace.Name, State: v1alpha1.State{S3: config.State.S3}, Auth: given.StateAuth, Scratch: r.MemoryDir,
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(run.Spec.Trail)) {
		if err := store.AddToTrail(ctx, name, []byte(run.Spec.Trail[name])); err != nil {
			return err
		}
		report.Say("wrote %s", name)
	}
	return nil
}
