package runner

import (
	"cmp"
	"context"
	"sync"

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
		if err = useModuleBackend(ctx, session, &run.Spec, settings.Scratch, &finder.Clients); err == nil {
			kept, report.RecordOpened, err = finder.Current(ctx)
		}
		return state, kept, err
	}
	if state.s3, err = backend.New(ctx, settings); err != nil {
		return nil, nil, err
	}
	finder.Clients.AWS, finder.Clients.S3, finder.Clients.Protect = state.s3.AWS(), state.s3.S3(), state.s3.Protect
	if settings.State.MovedFrom != nil {
		if err := finder.Move(ctx, state.s3); err != nil {
			return nil, nil, err
		}
	}
	kept, report.RecordOpened, err = openTogether(ctx, state, finder)
	return state, kept, err
}

// openTogether reads the state, its tags and the record at once. What is wrong with the state explains the rest, and so is told first.
func openTogether(ctx context.Context, state *remoteState, finder ledger.Finder) (kept *ledger.Ledger, inPlace bool, err error) {
	var writer record.Owner
	var tagsErr error
	var others sync.WaitGroup
	forRecord, dropRecord := context.WithCancel(ctx)
	forTags, dropTags := context.WithCancel(forRecord)
	defer dropRecord()
	defer dropTags()
	readRecord := sync.OnceFunc(func() { kept, inPlace, err = finder.Current(forRecord) })
	// A record is moved only once the state is known to be within reach.
	if finder.Run.Spec.PreviousRecordStore == nil {
		others.Go(readRecord)
	}
	others.Go(func() { writer.Namespace, writer.Name, tagsErr = state.s3.Writer(forTags) })
	if err := state.open(ctx); err != nil {
		dropRecord()
		others.Wait()
		return nil, false, err
	}
	if !state.s3.Exists() {
		// Some stores answer for the tags of a missing object with an error that is tried again for seconds.
		dropTags()
	}
	readRecord()
	if others.Wait(); err != nil || !state.s3.Exists() {
		return kept, inPlace, err
	}
	return kept, inPlace, cmp.Or(tagsErr, checkWriter(ctx, state.s3, writer, finder))
}

// checkWriter goes by the state's tags, for an owner whose record is in another store.
func checkWriter(ctx context.Context, s3 *backend.Backend, writer record.Owner, finder ledger.Finder) error {
	me := finder.Claimant()
	if writer.Name == "" || writer == me.Owner {
		return nil
	}
	if err := me.Displace(writer); err != nil || finder.ReadOnly {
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
