package backend

// A move takes these steps, and whichever it dies at, the next run finds enough to go on from:
//
//  1. lock both places, under an ID that a later attempt knows as its own;
//  2. copy the state, if there is none at the destination;
//  3. write the record at the destination, even an empty one;
//  4. delete the state at the origin, and then the record there;
//  5. unlock.
//
// From step 4 on, this Workspace has a record at the destination and none at the origin. So whatever
// is put at the origin later is another's, and is left alone.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/location"
	"github.com/silken-operator/silken/internal/runner/backend/awserror"
)

// Records are the Workspace's records at the two ends of a move.
type Records struct {
	AtOrigin, AtDestination bool
	// Lineage is the one that the record at the origin names.
	Lineage string
	// Foreign is the refusal if the record at the origin is another Workspace's.
	Foreign error
	// Carry writes the record at the destination, and Drop removes the one at the origin.
	Carry, Drop func(context.Context) error
}

// lockInfo is the content of the engine's lock file.
type lockInfo struct {
	ID, Operation, Who, Path string
	Created                  time.Time
}

type move struct {
	*Backend
	records  Records
	from, to *object
	locks    []*object
}

// Move brings the state from state.movedFrom, unless that has been done. If readOnly is set, it refuses instead.
func (b *Backend) Move(ctx context.Context, records Records, readOnly bool) error {
	from, to := &object{bucket: b.settings.State.MovedFrom.Bucket, key: b.settings.State.MovedFrom.Key}, b.stateObject()
	m := &move{Backend: b, records: records, from: from, to: to, locks: []*object{from.beside(location.LockSuffix), to.beside(location.LockSuffix)}}
	arrived, err := m.survey(ctx)
	switch {
	case err != nil:
		return err
	case arrived && !records.AtOrigin && !slices.ContainsFunc(m.locks, m.owns):
		return nil
	case readOnly:
		return failure.Permanent(v1alpha1.ReasonStateLocationChanged,
			"the state has yet to be moved from %s to %s, and a run that only plans writes nothing: let a run that may apply go first", m.from, m.to)
	case arrived:
		err = m.tidy(ctx)
	default:
		err = m.transfer(ctx)
	}
	// Even after a failure, so that taking movedFrom back leaves a state that can be used.
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTimeout)
	defer cancel()
	return cmp.Or(err, m.unlock(after))
}

// survey reads both places. It reports whether the state has left the origin, or else why it cannot.
func (m *move) survey(ctx context.Context) (arrived bool, err error) {
	for _, o := range append([]*object{m.to, m.from}, m.locks...) {
		if err := m.read(ctx, o, true); err != nil {
			return false, err
		}
	}
	if err := m.checkOriginTags(ctx); err != nil {
		return false, err
	}
	from, to := parseEnvelope(m.from.data), parseEnvelope(m.to.data)
	copied := bytes.Equal(m.from.data, m.to.data)
	originIsNewer := from.Lineage == to.Lineage && from.Serial > to.Serial
	handedOver := m.to.exists && m.records.AtDestination && !m.records.AtOrigin
	switch {
	case !m.from.exists && !m.to.exists:
		return false, failure.Permanent(v1alpha1.ReasonStateLost,
			"there is no state at %s, named in state.movedFrom, or at %s: correct the key or restore the object, then request a run", m.from, m.to)
	case !m.from.exists && m.records.Lineage != "" && m.records.Lineage != to.Lineage:
		return false, failure.Permanent(v1alpha1.ReasonStateLost,
			"the state of lineage %s is gone from %s, and %s holds another: restore it, then request a run", m.records.Lineage, m.from, m.to)
	case !m.from.exists, handedOver && (m.records.Foreign != nil || !copied && !originIsNewer):
		return true, nil //nolint:nilerr // Once the state has been handed over, another Workspace may use the origin.
	case m.records.Foreign != nil:
		return false, m.records.Foreign
	case from.Lineage == "":
		return false, invalid("%s, named in state.movedFrom, is not a state file: correct the key", m.from)
	case m.to.exists && !copied:
		return false, invalid("the state at %s (lineage %s, serial %d) cannot be moved over the one at %s (lineage %q, serial %d): "+
			"choose another key, or delete that object and request a run", m.from, from.Lineage, from.Serial, m.to, to.Lineage, to.Serial)
	}
	return false, m.refuseLocked()
}

// checkOriginTags finds an owner whose record is in another store than this Workspace's.
func (m *move) checkOriginTags(ctx context.Context) error {
	if !m.from.exists || m.records.AtOrigin || m.records.Foreign != nil {
		return nil //nolint:nilerr // Foreign is a finding, which survey reports if the move would take that state.
	}
	namespace, name, err := m.writer(ctx, m.from)
	if name != "" && (namespace != m.settings.Namespace || name != m.settings.Workspace) {
		m.records.Foreign = failure.Permanent(v1alpha1.ReasonStateNotOwned,
			"the tags of %s, named in state.movedFrom, say that it belongs to Workspace %s/%s: correct the key or, "+
				"if that Workspace is gone, remove the object's tags and request a run", m.from, namespace, name)
	}
	return err
}

func (m *move) refuseLocked() error {
	for _, lock := range m.locks {
		if lock.etag != "" && !m.owns(lock) {
			info := parseLock(lock)
			return failure.New(v1alpha1.ReasonStateLocked,
				"the state cannot be moved while it is locked by %q, with lock ID %q: if that process has ended, delete %s", info.Who, info.ID, lock)
		}
	}
	return nil
}

func (m *move) transfer(ctx context.Context) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	// An engine may have written between the first look and the lock.
	if arrived, err := m.survey(ctx); err != nil {
		return err
	} else if arrived {
		return m.tidy(ctx)
	}
	if !m.to.exists {
		if err := m.write(ctx, m.to, m.from.data, m.settings.State.S3.StateTags); err != nil {
			return m.failed("write", m.to, err)
		}
	}
	if err := m.records.Carry(ctx); err != nil {
		return err
	}
	if err := m.remove(ctx, m.from); err != nil {
		return m.failed("delete", m.from, err)
	}
	return m.records.Drop(ctx)
}

// tidy follows a state that has left the origin, perhaps moved by hand. A record that is with it already is the newer one.
func (m *move) tidy(ctx context.Context) error {
	if m.records.AtOrigin && !m.records.AtDestination {
		if err := m.records.Carry(ctx); err != nil {
			return err
		}
	}
	return m.records.Drop(ctx)
}

func (m *move) lock(ctx context.Context) error {
	for _, lock := range m.locks {
		if m.owns(lock) {
			continue
		}
		info, err := json.Marshal(lockInfo{ID: m.lockID(), Operation: "move", Who: m.sessionName(), Path: lock.String(), Created: time.Now().UTC()})
		if err == nil {
			err = m.write(ctx, lock, info, m.settings.State.S3.LockTags)
		}
		if awserror.Is(err, "PreconditionFailed") {
			return failure.New(v1alpha1.ReasonStateLocked, "the state cannot be moved while it is locked: %s was taken just now", lock)
		}
		if err != nil {
			return m.failed("write", lock, err)
		}
	}
	return nil
}

func (m *move) unlock(ctx context.Context) (err error) {
	for _, lock := range m.locks {
		if problem := m.read(ctx, lock, true); problem != nil {
			err = errors.Join(err, problem)
		} else if m.owns(lock) {
			if problem := m.remove(ctx, lock); problem != nil {
				err = errors.Join(err, m.failed("delete", lock, problem))
			}
		}
	}
	return err
}

// lockID can be the same for every attempt, since a Workspace has one run at a time.
func (m *move) lockID() string {
	return "silken-move/" + m.settings.Namespace + "/" + m.settings.Workspace
}

func (m *move) owns(lock *object) bool { return parseLock(lock).ID == m.lockID() }

func parseLock(lock *object) (info lockInfo) {
	_ = json.Unmarshal(lock.data, &info) // A lock that cannot be read is held by persons unknown.
	return info
}

func (m *move) failed(verb string, o *object, err error) error {
	return failure.New(v1alpha1.ReasonStateUnavailable, "cannot %s %s to move the state: %s", verb, o, awserror.Text(err))
}
