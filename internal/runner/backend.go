package runner

import (
	"context"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/ledger"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/record/store"
	"github.com/silken-operator/silken/internal/runner/recovery"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// openBackend points the session at the state, moving that first if it is to be moved, and opens the record.
func openBackend(ctx context.Context, session *tofu.Session, run *v1alpha1.Run, settings backend.Settings, key secret.Key, report *reporter) (_ *remoteState, kept *ledger.Ledger, err error) {
	finder := ledger.Finder{Run: run, Clients: store.Clients{Kube: report.api}, ReadOnly: !contract.RightsOf(&run.Spec).Write, KeyID: key.Fingerprint("key")[:16]}
	state := &remoteState{
		session: session, encrypted: settings.State.Encryption != nil,
		unlocker: recovery.Unlocker{Spec: &run.Spec, Host: report.Host, Unlock: session.Unlock, Warn: report.Warn},
	}
	session.Unblock = state.unblock
	if settings.State.S3 == nil {
		err = useModuleBackend(ctx, session, &run.Spec, settings.Scratch, &finder.Clients)
	} else if state.s3, err = backend.New(ctx, settings); err == nil {
		finder.Clients.AWS, finder.Clients.S3, finder.Clients.Protect = state.s3.AWS(), state.s3.S3(), state.s3.Protect
		if settings.State.MovedFrom != nil {
			err = finder.Move(ctx, state.s3)
		}
		if err == nil {
			err = state.open(ctx)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if kept, report.RecordOpened, err = finder.Current(ctx); err != nil || state.s3 == nil || !state.s3.Exists() {
		return state, kept, err
	}
	return state, kept, checkWriter(ctx, state.s3, finder.Claimant(), finder.ReadOnly)
}

// checkWriter goes by the state's tags, for an owner whose record is in another store.
func checkWriter(ctx context.Context, s3 *backend.Backend, me record.Claimant, readOnly bool) (err error) {
	var writer record.Owner
	if writer.Namespace, writer.Name, err = s3.Writer(ctx); err != nil || writer.Name == "" || writer == me.Owner {
		return err
	}
	if err := me.Displace(writer); err != nil || readOnly {
		return err
	}
	return s3.Tag(ctx)
}

func useModuleBackend(ctx context.Context, session *tofu.Session, spec *v1alpha1.RunSpec, memory string, clients *store.Clients) error {
	root, err := module.ReadRoot(session.Dir, session.Engine.Name)
	if err != nil {
		return invalid(err)
	}
	declared, err := root.Backend()
	if err != nil {
		return invalid(err)
	}
	if session.InitArgs, err = backend.FromModule(*spec.Configuration.State.FromModule, declared.Type, declared.Position.String(), memory); err != nil {
		return err
	}
	session.Env = append(session.Env, backend.LocalOperations)
	for _, kept := range []*v1alpha1.RecordStore{spec.Configuration.RecordStore, spec.PreviousRecordStore} {
		if kept != nil && kept.SSM != nil {
			if clients.AWS, err = backend.RecordAWS(ctx, kept.SSM.Region); err != nil {
				return err
			}
		}
	}
	return nil
}
