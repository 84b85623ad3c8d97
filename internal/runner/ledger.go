package runner

import (
	"bytes"
	"cmp"
	"context"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/backend"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/record/store"
)

// ledger is a record together with where, and at which revision, it is stored.
type ledger struct {
	*record.Record
	store  store.Store
	at     store.Revision
	stored []byte
	// inDoubt is what the last write tried to store, if it failed.
	inDoubt []byte
}

// ledgers finds a Run's record, wherever an earlier Run left it.
type ledgers struct {
	run      *v1alpha1.Run
	clients  store.Clients
	readOnly bool
	keyID    string
}

func (s ledgers) claimant() record.Claimant {
	spec := s.run.Spec
	return record.Claimant{
		Owner: record.Owner{Namespace: s.run.Namespace, Name: spec.Workspace.Name}, Cluster: spec.Cluster, KeyID: s.keyID, Acknowledged: spec.Acknowledged,
	}
}

func (s ledgers) open(ctx context.Context, spec v1alpha1.RecordStore, state v1alpha1.StateLocation) (*ledger, error) {
	where, err := store.Open(spec, s.run.Namespace, state, s.clients)
	if err != nil {
		return nil, err
	}
	l := &ledger{store: where}
	if l.stored, l.at, err = where.Get(ctx); err != nil {
		return nil, err
	}
	if l.Record, err = record.Decode(l.stored, s.claimant().Owner, where.String()); err != nil {
		return nil, err
	}
	return l, l.Claim(s.claimant())
}

// current reads the Run's record, first carrying it over from the previous store if there is one.
// If that would take a write and none is allowed, the record stays where it is and inPlace is false.
func (s ledgers) current(ctx context.Context) (_ *ledger, inPlace bool, _ error) {
	spec := s.run.Spec
	state := spec.Configuration.State.Location(spec.Workspace.Name)
	current, err := s.open(ctx, spec.Configuration.EffectiveRecordStore(), state)
	if err != nil || spec.PreviousRecordStore == nil {
		return current, err == nil, err
	}
	previous, err := s.open(ctx, *spec.PreviousRecordStore, state)
	switch {
	case err != nil:
		cause, _ := failure.As(err)
		return nil, false, failure.New(cause.Reason, "the record cannot be carried over from its previous store: %v "+
			"(to do without it, delete the Workspace with deletionPolicy Retain and make it again)", err)
	// Two spellings can name one place, such as a prefix with and without its slash.
	case len(previous.stored) == 0 || previous.store.String() == current.store.String():
		return current, true, nil
	case s.readOnly:
		return previous, false, nil
	}
	// The old record goes before the new one changes, so a move that is cut short and repeated never brings back older counts.
	current.Record = previous.Record
	if err = current.save(ctx); err == nil {
		err = previous.remove(ctx)
	}
	return current, err == nil, err
}

// move brings the state and its record from state.movedFrom.
func (s ledgers) move(ctx context.Context, b *backend.Backend) error {
	to, _, err := s.current(ctx)
	if err != nil {
		return err
	}
	config := s.run.Spec.Configuration
	origin := v1alpha1.StateLocation{Bucket: config.State.MovedFrom.Bucket, Key: config.State.MovedFrom.Key}
	records := backend.Records{AtDestination: len(to.stored) > 0, Carry: to.save, Drop: func(context.Context) error { return nil }}

	from, err := s.open(ctx, *cmp.Or(s.run.Spec.PreviousRecordStore, new(config.EffectiveRecordStore())), origin)
	if err != nil {
		switch cause, _ := failure.As(err); cause.Reason {
		case v1alpha1.ReasonStateNotOwned:
			records.Foreign = failure.Permanent(cause.Reason, "state.movedFrom names a state that is not this Workspace's to move: %v", err)
		case v1alpha1.ReasonBucketNotFound:
			// The origin's bucket may have been removed since the move.
		default:
			return err
		}
	} else if len(from.stored) > 0 {
		to.Record = from.Record
		records.AtOrigin, records.Lineage, records.Drop = true, from.Lineage, from.remove
	}
	return b.Move(ctx, records, s.readOnly)
}

func (l *ledger) save(ctx context.Context) error {
	data, err := l.Encode()
	if err != nil || (l.inDoubt == nil && bytes.Equal(data, l.stored)) {
		return err
	}
	if l.inDoubt != nil {
		// A write that failed may have landed all the same.
		found, at, err := l.store.Get(ctx)
		if err != nil {
			return err
		}
		if bytes.Equal(found, l.inDoubt) {
			l.at, l.stored = at, found
		}
	}
	l.inDoubt = data
	at, err := l.store.Put(ctx, data, l.at)
	if err != nil {
		return err
	}
	l.at, l.stored, l.inDoubt = at, data, nil
	return nil
}

func (l *ledger) remove(ctx context.Context) error {
	if len(l.stored) == 0 {
		return nil
	}
	return l.store.Delete(ctx, l.at)
}
