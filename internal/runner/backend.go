package runner

import (
	"cmp"
	"context"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/record/store"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// openBackend points the engine at the state, moving that first if it is to be moved, and opens the record.
func (j *job) openBackend(ctx context.Context) (err error) {
	books := ledgers{run: j.run, clients: store.Clients{Kube: j.Client}, readOnly: j.planOnly(), keyID: j.key.Fingerprint("key")[:16]}
	switch spec := cmp.Or(j.config.State, &v1alpha1.State{}); {
	case spec.S3 != nil:
		err = j.openS3(ctx, &books)
	case spec.FromModule != nil:
		err = j.openModuleBackend(ctx, &books)
	default:
		err = failure.Permanent(v1alpha1.ReasonStateInvalid, "the Run names no state")
	}
	if err != nil {
		return err
	}
	j.ledger, j.run.Status.RecordOpened, err = books.current(ctx)
	if err != nil || j.s3 == nil || !j.s3.Exists() {
		return err
	}
	return j.checkWriter(ctx, books.claimant())
}

// checkWriter goes by the state's tags, for an owner whose record is in another store.
func (j *job) checkWriter(ctx context.Context, me record.Claimant) (err error) {
	var writer record.Owner
	if writer.Namespace, writer.Name, err = j.s3.Writer(ctx); err != nil || writer.Name == "" || writer == me.Owner {
		return err
	}
	if err := me.Displace(writer); err != nil || j.planOnly() {
		return err
	}
	return j.s3.Tag(ctx)
}

// pull reads the state. Starting the engine for that takes a second or more, so it is left only what it must decrypt or upgrade.
func (j *job) pull(ctx context.Context) (*state.State, error) {
	if j.s3 != nil && j.config.State.Encryption == nil {
		raw, err := j.s3.Pull(ctx)
		if err != nil {
			return nil, err
		}
		if found, err := state.Parse(raw); err == nil {
			return found, nil
		}
	}
	raw, err := j.session.Pull(ctx)
	if err != nil {
		return nil, named(v1alpha1.ReasonStateUnavailable, err)
	}
	return state.Parse(raw)
}

// readState replaces j.state, and checks it against the record.
func (j *job) readState(ctx context.Context) error {
	found, err := j.pull(ctx)
	if err != nil {
		return err
	}
	j.state, j.run.Status.StateExists = found, found.Lineage != ""
	if err := j.ledger.Follow(found.Lineage, found.Serial, j.ledger.store.String()); err != nil {
		return err
	}
	// With the record gone too, as in an emptied bucket or at another endpoint, only the Workspace knows that there was state.
	spec := j.run.Spec
	accepted := spec.Cause == v1alpha1.CauseRequest && (spec.Type == v1alpha1.RunApply || spec.Type == v1alpha1.RunDestroy)
	if found.Lineage == "" && spec.Lineage != "" && !accepted {
		return failure.Permanent(v1alpha1.ReasonStateLost,
			"the state of lineage %s and its record are both gone: restore them or correct the endpoint or, to start from empty state, request a run", spec.Lineage)
	}
	j.run.Status.Lineage = found.Lineage
	return nil
}

func (j *job) openS3(ctx context.Context, books *ledgers) error {
	b, err := j.s3Backend(ctx)
	if err != nil {
		return err
	}
	j.s3 = b
	books.clients.AWS, books.clients.S3, books.clients.KMSKeyID = b.AWS(), b.S3(), j.config.State.S3.KMSKeyID
	if j.config.State.MovedFrom != nil {
		if err := books.move(ctx, b); err != nil {
			return err
		}
	}
	env, err := b.Prepare(ctx, j.session.Dir)
	j.session.Env = append(j.session.Env, env...)
	return err
}

func (j *job) s3Backend(ctx context.Context) (*backend.Backend, error) {
	return backend.New(ctx, backend.Settings{
		Namespace: j.Namespace, Workspace: j.run.Spec.Workspace.Name, State: *j.config.State, Terraform: j.session.Engine.Name == tofu.Terraform,
		Auth: j.inputs.StateAuth, Key: j.inputs.StateKey, EarlierKey: j.inputs.EarlierKey, Scratch: j.memory,
	})
}

func (j *job) openModuleBackend(ctx context.Context, books *ledgers) error {
	root, err := module.ReadRoot(j.session.Dir, j.session.Engine.Name)
	if err != nil {
		return invalid(err)
	}
	declared, err := root.Backend()
	if err != nil {
		return invalid(err)
	}
	args, err := backend.FromModule(*j.config.State.FromModule, declared.Type, declared.Position.String(), j.memory)
	if err != nil {
		return err
	}
	j.session.InitArgs = append(j.session.InitArgs, args...)
	j.session.Env = append(j.session.Env, backend.LocalOperations)
	for _, spec := range []*v1alpha1.RecordStore{j.config.RecordStore, j.run.Spec.PreviousRecordStore} {
		if spec != nil && spec.SSM != nil {
			if books.clients.AWS, err = backend.RecordAWS(ctx, spec.SSM.Region); err != nil {
				return err
			}
		}
	}
	return nil
}

// afterApply does for the state what the engine's own backend cannot.
func (j *job) afterApply(ctx context.Context) error {
	if j.session.Engine.Name != tofu.Terraform || j.s3 == nil {
		return nil
	}
	return j.s3.Tag(ctx)
}
