package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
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

// keepJournal writes the creates that follow is told of to the record, until stop is called. Nothing else may touch
// the record meanwhile. If the engine died, stop writes the last entry.
func keepJournal(ctx context.Context, t Tools, run *v1alpha1.Run, existing map[string]string, exempt map[string]bool) (follow func(tofu.Creation), stop func(died bool)) {
	j := &journal{existing: existing, exempt: exempt, planned: map[string]bool{}, begun: map[string]record.Create{}, changed: make(chan struct{}, 1)}
	if t.Record.Journal != nil {
		j.earlier = *t.Record.Journal
	}
	j.earlier.ID, j.earlier.Run = fmt.Sprintf("%.8s", run.UID), run.Name
	write := func(last bool) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		t.Record.Journal = j.entry(last)
		return t.Record.Save(ctx)
	}
	var writer sync.WaitGroup
	ended := make(chan struct{})
	writer.Go(func() {
		for range j.changed {
			_ = write(false) // The next write has all of it again.
			select {
			case <-ended:
				return
			case <-time.After(journalPause(t.Record.Size())):
			}
		}
	})
	follow = func(step tofu.Creation) {
		step.ID = t.Reporter.Redact(step.ID)
		j.note(step)
	}
	return follow, func(died bool) {
		close(ended)
		close(j.changed)
		if writer.Wait(); !died {
			return
		}
		if err := write(true); err != nil {
			t.Reporter.Say("the journal cannot be written: %v", err)
		}
	}
}
