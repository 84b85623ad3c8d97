package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// journalPause spaces the writes of an apply, each of which is of the whole record, to about 100 KB a second.
func journalPause(recordSize int) time.Duration {
	return 20*time.Millisecond + time.Duration(recordSize)*10*time.Microsecond
}

// journal follows the creates of one apply.
type journal struct {
	// earlier is what a killed apply left, if this one was let past it.
	earlier record.Journal
	// existing has the IDs in state. Replacing an exempt instance is a rotation, which may be repeated.
	existing map[string]string
	exempt   map[string]bool

	mu      sync.Mutex
	planned map[string]bool
	begun   map[string]record.Create
	changed chan struct{}
}

func (j *journal) note(step tofu.Creation) {
	if j.exempt[step.Address] {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if step.Stage == tofu.Planned {
		j.planned[step.Address] = true
	} else {
		create := record.Create{Address: step.Address, ID: step.ID}
		if id, exists := j.existing[step.Address]; exists {
			create.Replaces = &id
		}
		delete(j.planned, step.Address)
		j.begun[step.Address] = create
	}
	select {
	case j.changed <- struct{}{}:
	default:
	}
}

// entry is the journal as it stands. Once the engine has ended, what had not begun is known never to have.
func (j *journal) entry(ended bool) *record.Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	entry := j.earlier
	entry.Creates = slices.Clone(entry.Creates)
	for _, address := range slices.Sorted(maps.Keys(j.begun)) {
		entry.Creates = append(entry.Creates, j.begun[address])
	}
	if !ended {
		entry.Planned += len(j.planned)
	}
	return entry.Unsaved(nil)
}

// keepJournal writes the engine's creates to the record as they go, until finish is called with the apply's result.
// Nothing else may touch the record meanwhile.
func (d *delivery) keepJournal(ctx context.Context) (finish func(error)) {
	ctx, before := context.WithoutCancel(ctx), d.ledger.Journal
	j := &journal{
		existing: d.state.IDs(), exempt: d.rotating(),
		planned: map[string]bool{}, begun: map[string]record.Create{}, changed: make(chan struct{}, 1),
	}
	if before != nil {
		j.earlier = *before
	}
	j.earlier.ID, j.earlier.Run = fmt.Sprintf("%.8s", d.run.UID), d.run.Name
	d.session.Follow = func(step tofu.Creation) {
		step.ID = d.redactor.String(step.ID)
		j.note(step)
	}
	var failed error
	write := func(last bool) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		d.ledger.Journal = j.entry(last)
		failed = d.ledger.save(ctx)
	}
	var writer sync.WaitGroup
	ended := make(chan struct{})
	writer.Go(func() {
		for range j.changed {
			write(false)
			select {
			case <-ended:
				return
			case <-time.After(journalPause(len(d.ledger.stored))):
			}
		}
	})
	return func(applyErr error) {
		d.session.Follow = nil
		close(ended)
		close(j.changed)
		writer.Wait()
		if !died(applyErr) {
			// State has it all, or the rescued state has, and the record is saved next.
			d.ledger.Journal = before
			d.closeJournal(applyErr == nil)
			return
		}
		if write(true); failed != nil {
			d.say("the journal cannot be written: %v", failed)
		}
	}
}

func died(applyErr error) bool {
	var engine *tofu.Error
	return errors.As(applyErr, &engine) && engine.Killed()
}

// unsound reports whether the backend's state may lack some of what an apply did.
func (j *job) unsound(applyErr error) bool {
	return died(applyErr) || (applyErr != nil && j.stateRefused())
}
