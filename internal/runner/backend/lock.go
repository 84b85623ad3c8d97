package backend

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/location"
)

// Lock is a lock on the state, as the engine that took it described it.
type Lock struct {
	ID, Who string
	Created time.Time
}

// Host is the host name of the lock's holder.
func (l *Lock) Host() string { return l.Who[strings.LastIndex(l.Who, "@")+1:] }

// Lock returns the state's lock, or nil if there is none.
func (b *Backend) Lock(ctx context.Context) (*Lock, error) {
	stored := b.stateObject().beside(location.LockSuffix)
	if err := b.read(ctx, stored, true); err != nil || stored.etag == "" {
		return nil, err
	}
	lock := &Lock{}
	if json.Unmarshal(stored.data, lock) != nil || lock.ID == "" {
		return nil, failure.New(v1alpha1.ReasonStateLocked, "%s does not say who holds the lock: if nobody does, delete it", stored)
	}
	return lock, nil
}

var heldLock = regexp.MustCompile(`Error acquiring the state lock.* Lock Info: ID: (\S+) .*?Who: (.*?) ?Version:.*?Created: (\S+ \S+ [-+]\d{4})`)

// HeldLock returns the lock that an engine's error text says is in the way, or nil. It works with any backend.
func HeldLock(engineError string) *Lock {
	found := heldLock.FindStringSubmatch(unwrapped(engineError))
	if found == nil {
		return nil
	}
	created, _ := time.Parse("2006-01-02 15:04:05 -0700", found[3]) // The zero time stands for an unknown one.
	return &Lock{ID: found[1], Who: found[2], Created: created}
}
