package store

// Parameter Store cannot compare and swap, but of all who create one name with Overwrite=false, exactly
// one succeeds. So the record is a log of numbered entries, and the highest is the current one. Nothing is
// overwritten, which also keeps clear of the limit of 100 versions. To replace entry n, a writer:
//
//  1. checks that n is the head and is the write that it read;
//  2. creates the parts of a large record, under names of its own;
//  3. creates entry n+1. This is the commit, and whoever finds that name taken has lost;
//  4. confirms that n is still there, and that nothing above n+1 is;
//  5. prunes old entries, strictly from the lowest up.
//
// Step 4 is for a writer that stalled after step 1 until n+1 had been written and pruned, so that its create
// succeeds. By step 5, n was pruned first, and nobody can bring n back with the same random write ID. The
// stray entry lies below the head, where no reader looks, until the next pruning.
//
// Listing may lag, so it only says where to start reading by name. Reads by name lag too, so what is known to have been
// written is asked for until it shows, and a write ends only once it does. Step 3 refuses a writer that read an old entry. Only the log's first entry, having
// no n, is confirmed by the listing alone; a few entries are kept so that a lagging listing is not empty.
//
// Delete appends a marker and prunes all else. Numbers thus go on rising, and no name is used twice:
// SSM asks for 30 seconds between deleting a name and creating it again.

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const keptEntries = 3

var (
	errDamaged = errors.New("not as Silken wrote it")
	errLost    = errors.New("another writer came first")
	errLagging = errors.New("the listing of its parameters is out of date")
)

type ssmStore struct{ parameters }

func (s *ssmStore) String() string { return "Parameter Store under " + s.directory + "/" }

func (s *ssmStore) Get(ctx context.Context) ([]byte, Revision, error) {
	head, err := s.head(ctx)
	for err == nil && head.revision() != "" {
		var parts map[string]string
		if parts, err = s.await(ctx, head.partNames()...); err != nil {
			break
		}
		data, damage := head.unpack(parts)
		if damage == nil {
			return data, head.revision(), nil
		}
		// The parts may have been pruned since the head was read.
		previous := head
		if head, err = s.head(ctx); head == previous {
			err = damage
		}
	}
	return nil, "", s.failed("read", err)
}

func (s *ssmStore) Put(ctx context.Context, data []byte, at Revision) (Revision, error) {
	written, err := s.append(ctx, at, data, keptEntries)
	return written.revision(), s.failed("write", err)
}

func (s *ssmStore) Delete(ctx context.Context, at Revision) error {
	_, err := s.append(ctx, at, nil, 1)
	return s.failed("delete", err)
}

// head returns the highest entry, or the zero entry if the log is empty.
func (s *ssmStore) head(ctx context.Context) (entry, error) {
	listed, err := s.list(ctx)
	if err != nil {
		return entry{}, err
	}
	values := map[string]string{}
	for from := max(highest(listed), 1); ; from += namesPerCall {
		window := numbered(from, from+namesPerCall-1)
		found, err := s.get(ctx, window...)
		if err != nil {
			return entry{}, err
		}
		maps.Copy(values, found)
		if _, more := found[window[len(window)-1]]; !more {
			break
		}
	}
	if len(values) == 0 && highest(listed) > 0 {
		if values, err = s.await(ctx, strconv.Itoa(highest(listed))); err != nil {
			return entry{}, err
		}
	}
	if top := highest(slices.Collect(maps.Keys(values))); top > 0 {
		return parseEntry(top, values[strconv.Itoa(top)])
	}
	if highest(listed) > 0 {
		return entry{}, errLagging
	}
	return entry{}, nil
}

// append takes the steps of a write. No data is a deletion, which has nothing to do if there is no record.
func (s *ssmStore) append(ctx context.Context, at Revision, data []byte, keep int) (entry, error) {
	var parent entry
	err := outwaitLag(ctx, func() (_ bool, err error) {
		parent, err = s.head(ctx)
		return parent.number >= at.number(), err
	})
	if err != nil || (data == nil && parent.revision() == "") {
		return entry{}, err
	}
	if parent.revision() != at {
		return entry{}, errLost
	}
	next, parts := newEntry(parent, data)
	for i, name := range next.partNames() {
		if _, err := s.create(ctx, name, parts[i]); err != nil {
			return entry{}, err
		}
	}
	won, err := s.create(ctx, strconv.Itoa(next.number), next.value())
	if err != nil {
		return entry{}, err
	}
	if !won {
		return entry{}, errLost
	}
	listed, err := s.confirm(ctx, parent)
	if err != nil {
		return entry{}, err
	}
	// The write stands whether or not these work, and the next write prunes what this one left.
	_, _ = s.await(ctx, strconv.Itoa(next.number))
	_ = s.prune(ctx, next.number-keep, listed)
	return next, nil
}

// confirm checks that the entry just created after parent did not take a pruned name. It returns the listing.
func (s *ssmStore) confirm(ctx context.Context, parent entry) ([]string, error) {
	if parent.number > 0 {
		name := strconv.Itoa(parent.number)
		values, err := s.await(ctx, name)
		if err != nil {
			return nil, err
		}
		if values[name] != parent.value() {
			return nil, errLost
		}
	}
	listed, err := s.list(ctx)
	if highest(listed) > parent.number+1 {
		return nil, errLost
	}
	return listed, err
}

// prune removes the entries up to last, with the parts of these and of the writes that lost to them.
func (s *ssmStore) prune(ctx context.Context, last int, listed []string) error {
	// The order must not depend on the listing, so the lowest entry is found by name.
	lowest := last + 1
	for ; lowest > 1; lowest-- {
		below, err := s.get(ctx, strconv.Itoa(lowest-1))
		if err != nil {
			return err
		}
		if len(below) == 0 {
			break
		}
	}
	chain := numbered(lowest, last)
	for _, name := range chain {
		if err := s.remove(ctx, name); err != nil {
			return err
		}
	}
	return s.remove(ctx, slices.DeleteFunc(listed, func(name string) bool {
		number, _ := numberOf(name)
		return number < 1 || number > last || slices.Contains(chain, name)
	})...)
}

func (s *ssmStore) failed(verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLost):
		return conflict(s)
	case errors.Is(err, errDamaged):
		return failure.New(v1alpha1.ReasonRecordInvalid,
			"the record in %s cannot be read, as %v: delete every parameter there, which costs one more write of each current value", s, err)
	default:
		return unavailable(s, verb, err)
	}
}

func numbered(first, last int) []string {
	var names []string
	for number := first; number <= last; number++ {
		names = append(names, strconv.Itoa(number))
	}
	return names
}
