package recovery

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/runner/record"
	"github.com/silken-operator/silken/internal/runner/state"
)

// partSize leaves room in a Secret for the other keys.
const partSize = corev1.MaxSecretSize - 4<<10

// The keys of the rescue Secrets. The first Secret has them all, and is filled last and emptied first.
const (
	partKey  = "part"
	countKey = "parts"
	// placeKey identifies the state's location, and baseKey is the serial that it had, if that could be read.
	placeKey = "location"
	baseKey  = "serial"
	// journalKey has what is in doubt even with this state.
	journalKey = "journal"
)

// Secrets are those that the operator makes for a rescued state.
type Secrets interface {
	// RequestParts asks for that many, and for access to them. The first can be read without.
	RequestParts(ctx context.Context, count int) error
	// ReadSecret returns nothing for one that does not exist.
	ReadSecret(ctx context.Context, name string) (map[string][]byte, error)
	// FillSecret merges data into one. A nil value removes its key.
	FillSecret(ctx context.Context, name string, data map[string][]byte) error
}

// State is the backend's state.
type State interface {
	Pull(ctx context.Context) (*state.State, error)
	Push(ctx context.Context, plain []byte) error
	Decrypt(ctx context.Context, encrypted []byte) ([]byte, error)
}

// Rescue keeps a state that the backend refused in Secrets, until it can be pushed.
type Rescue struct {
	Secrets   Secrets
	Workspace string
	Location  v1alpha1.StateLocation
}

// Rescued is the data of the first Secret of a rescued state.
type Rescued map[string][]byte

// Name is that of one of the Secrets.
func (r Rescue) Name(part int) string { return names.Rescue(r.Workspace, part) }

// Save stores a refused state. stored is the backend's own, or nil if that cannot be read.
func (r Rescue) Save(ctx context.Context, refused []byte, stored *state.State, journal *record.Journal) error {
	doubts, err := json.Marshal(journal)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if _, unwritten := zipper.Write(refused); errors.Join(err, unwritten, zipper.Close()) != nil {
		return errors.New("it cannot be compressed")
	}
	first := packed.Next(max(1, partSize-len(doubts)))
	parts := slices.AppendSeq([][]byte{first}, slices.Chunk(packed.Bytes(), partSize))
	if err := r.Secrets.RequestParts(ctx, len(parts)); err != nil {
		return err
	}
	for i := 1; i < len(parts); i++ {
		if err := r.Secrets.FillSecret(ctx, r.Name(i), map[string][]byte{partKey: parts[i]}); err != nil {
			return err
		}
	}
	header := Rescued{partKey: first, countKey: fmt.Append(nil, len(parts)), placeKey: []byte(names.Record(r.Location)), journalKey: doubts}
	if stored != nil {
		header[baseKey] = fmt.Append(nil, stored.Serial)
	}
	return r.Secrets.FillSecret(ctx, r.Name(0), header)
}

// Find returns the rescued state that is still to be pushed, or nil.
func (r Rescue) Find(ctx context.Context) (Rescued, error) {
	header, err := r.Secrets.ReadSecret(ctx, r.Name(0))
	if len(header[partKey]) == 0 {
		return nil, err
	}
	return header, err
}

// Push puts a rescued state where it belongs. It returns that state, and the journal's last entry,
// since the record may have been out of reach too.
func (r Rescue) Push(ctx context.Context, header Rescued, backend State) (rescued *state.State, journal *record.Journal, err error) {
	if rescued, err = r.read(ctx, header, backend); err != nil {
		return nil, nil, err
	}
	if json.Unmarshal(header[journalKey], &journal) != nil {
		return nil, nil, r.refuse("its journal is damaged")
	}
	stored, err := backend.Pull(ctx)
	// If they are the same, an earlier push got through.
	if err != nil || state.Same(stored, rescued) {
		return rescued, journal, err
	}
	if problem := conflict(stored, rescued, string(header[baseKey])); problem != "" {
		return nil, nil, r.refuse(problem)
	}
	return rescued, journal, backend.Push(ctx, rescued.Raw)
}

// Clear empties the first Secret, on which the operator removes them all.
func (r Rescue) Clear(ctx context.Context) error {
	return r.Secrets.FillSecret(ctx, r.Name(0), Rescued{partKey: nil, countKey: nil, placeKey: nil, baseKey: nil, journalKey: nil})
}

func (r Rescue) read(ctx context.Context, header Rescued, backend State) (*state.State, error) {
	count, err := strconv.Atoi(string(header[countKey]))
	if err != nil || string(header[placeKey]) != names.Record(r.Location) {
		return nil, r.refuse("it was rescued from another location")
	}
	if err := r.Secrets.RequestParts(ctx, count); err != nil {
		return nil, err
	}
	packed := bytes.NewBuffer(header[partKey])
	for i := 1; i < count; i++ {
		data, err := r.Secrets.ReadSecret(ctx, r.Name(i))
		if err != nil {
			return nil, err
		}
		packed.Write(data[partKey])
	}
	var raw []byte
	unzipper, err := gzip.NewReader(packed)
	if err == nil {
		raw, err = io.ReadAll(unzipper)
	}
	if err != nil {
		return nil, r.refuse("a part of it is missing or damaged")
	}
	if plain, err := state.Parse(raw); err == nil {
		return plain, nil
	}
	// The engine encrypts what it cannot upload, but pushes only a plain state.
	if raw, err = backend.Decrypt(ctx, raw); err != nil {
		return nil, r.refuse("state.encryption does not open it")
	}
	return state.Parse(raw)
}

// conflict says why the rescued state is not the next after the stored one, or nothing.
func conflict(stored, rescued *state.State, base string) string {
	switch {
	case stored.Lineage == "":
		return ""
	case stored.Lineage != rescued.Lineage:
		return "the backend's state has another lineage"
	case stored.Serial >= rescued.Serial, base != "" && base != strconv.FormatUint(stored.Serial, 10):
		return fmt.Sprintf("the backend's state has been written since, and has serial %d", stored.Serial)
	}
	return ""
}

func (r Rescue) refuse(problem string) error {
	return failure.Permanent(v1alpha1.ReasonRescueConflict,
		"the state in Secret %s is not pushed, because %s: take from it what you need, delete the Secrets labelled %s, and request a run",
		r.Name(0), problem, names.RescueLabels(r.Workspace))
}
