// Package ledger opens a Run's record, wherever an earlier Run left it, and saves it.
package ledger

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

// Ledger is a record together with where, and at which revision, it is stored.
type Ledger struct {
	*record.Record
	store  store.Store
	at     store.Revision
	stored []byte
	// inDoubt is what the last write tried to store, if it failed.
	inDoubt []byte
}

// Finder finds a Run's record.
type Finder struct {
	Run     *v1alpha1.Run
	Clients store.Clients
	// ReadOnly leaves the record, and the state, where they are.
	ReadOnly bool
	// KeyID identifies the Workspace's fingerprint key.
	KeyID string
}

// Claimant is the Run's Workspace.
func (s Finder) Claimant() record.Claimant {
	spec := s.Run.Spec
	return record.Claimant{
		Owner: record.Owner{Namespace: s.Run.Namespace, Name: spec.Workspace.Name}, Cluster: spec.Cluster, NamespaceUID: string(spec.NamespaceUID),
		KeyID: s.KeyID, Acknowledged: spec.Acknowledged,
	}
}

func (s Finder) open(ctx context.Context, spec v1alpha1.RecordStore, state v1alpha1.StateLocation) (*Ledger, error) {
	where, err := store.Open(spec, s.Run.Namespace, state, s.Clients)
	if err != nil {
		return nil, err
	}
	return Open(ctx, where, s.Claimant())
}

// Open reads the record in a store, and claims it.
func Open(ctx context.Context, where store.Store, by record.Claimant) (l *Ledger, err error) {
	l = &Ledger{store: where}
	if l.stored, l.at, err = where.Get(ctx); err != nil {
		return nil, err
	}
	if l.Record, err = record.Decode(l.stored, by.Owner, where.String()); err != nil {
		return nil, err
	}
	return l, l.Claim(by)
}

// Current reads the Run's record, first carrying it over from the previous store if there is one.
// If that would take a write and none is allowed, the record stays where it is and inPlace is false.
func (s Finder) Current(ctx context.Context) (_ *Ledger, inPlace bool, _ error) {
	spec := s.Run.Spec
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
	case s.ReadOnly:
		return previous, false, nil
	}
	// The old record goes before the new one changes, so a move that is cut short and repeated never brings back older counts.
	current.Record = previous.Record
	if err = current.Save(ctx); err == nil {
		err = previous.Remove(ctx)
	}
	return current, err == nil, err
}

// Move brings the state and its record from state.movedFrom.
func (s Finder) Move(ctx context.Context, b *backend.Backend) error {
	to, _, err := s.Current(ctx)
	if err != nil {
		return err
	}
	config := s.Run.Spec.Configuration
	origin := v1alpha1.StateLocation{Bucket: config.State.MovedFrom.Bucket, Key: config.State.MovedFrom.Key}
	records := backend.Records{AtDestination: len(to.stored) > 0, Carry: to.Save, Drop: func(context.Context) error { return nil }}

	from, err := s.open(ctx, *cmp.Or(s.Run.Spec.PreviousRecordStore, new(config.EffectiveRecordStore())), origin)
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
		records.AtOrigin, records.Lineage, records.Drop = true, from.Lineage, from.Remove
	}
	return b.Move(ctx, records, s.ReadOnly)
}

// Save writes the record if it has changed, unless someone else has written it meanwhile.
func (l *Ledger) Save(ctx context.Context) error {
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

// Remove deletes the record.
func (l *Ledger) Remove(ctx context.Context) error {
	if len(l.stored) == 0 {
		return nil
	}
	return l.store.Delete(ctx, l.at)
}

// Size is that of the stored record, in bytes.
func (l *Ledger) Size() int { return len(l.stored) }

// Where names the store, for messages.
func (l *Ledger) Where() string { return l.store.String() }
