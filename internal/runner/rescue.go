package runner

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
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

// erroredState is where the engine leaves a state that it could not upload, encrypted as that would have been.
func (j *job) erroredState() string { return filepath.Join(j.session.Dir, "errored.tfstate") }

func (j *job) stateRefused() bool {
	_, err := os.Lstat(j.erroredState())
	return err == nil
}

func (j *job) rescueName(part int) string { return names.Rescue(j.run.Spec.Workspace.Name, part) }

func (j *job) place() string { return names.Record(j.config.State.Location(j.run.Spec.Workspace.Name)) }

// askForParts has the controller make that many Secrets, and give access to them.
func (j *job) askForParts(ctx context.Context, count int) error {
	j.run.Status.RescueParts = max(j.run.Status.RescueParts, int32(count))
	return j.send(ctx)
}

// rescue saves the refused state in Secrets. The pod has the only copy, so it goes on trying until it is told to stop.
func (j *job) rescue(ctx context.Context, cause error) error {
	after := context.WithoutCancel(ctx)
	doubts, err := json.Marshal(j.ledger.Journal)
	if err != nil {
		return err
	}
	header := map[string][]byte{placeKey: []byte(j.place()), journalKey: doubts}
	soon, cancel := context.WithTimeout(after, 15*time.Second)
	defer cancel()
	if stored, err := j.pull(soon); err == nil {
		header[baseKey] = fmt.Append(nil, stored.Serial)
	}
	for {
		err := j.saveParts(after, header)
		if err == nil {
			// Only now may the next Run release the lock. If the state is lost, that takes a person.
			j.run.Status.MayHoldLock = true
			return failure.New(v1alpha1.ReasonStateRescued,
				"the backend refused the state, so it is kept in Secret %s and any that follow, and is pushed before anything else runs: %v", j.rescueName(0), cause)
		}
		err = failure.New(v1alpha1.ReasonStateUnavailable,
			"the backend refused the state, and it cannot be kept in Secrets either: the only copy is %s in pod %s: %v", j.erroredState(), j.Pod, err)
		j.say("%v", err)
		j.run.Status.RescueParts = j.sent.Status.RescueParts
		condition.Failed(err).Set(&j.run.Status.Conditions, j.run.Generation)
		_ = j.send(after) // The next attempt meets the same trouble.
		select {
		case <-ctx.Done():
			return failure.Permanent(v1alpha1.ReasonStateLost,
				"the backend refused the state, and the pod was stopped before it could be kept in Secrets: import what this Run's log shows as created, then release any lock")
		case <-time.After(10 * time.Second):
		}
	}
}

func (j *job) saveParts(ctx context.Context, header map[string][]byte) error {
	raw, err := os.ReadFile(j.erroredState())
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if _, err := zipper.Write(raw); errors.Join(err, zipper.Close()) != nil {
		return errors.New("it cannot be compressed")
	}
	first := packed.Next(max(1, partSize-len(header[journalKey])))
	parts := slices.AppendSeq([][]byte{first}, slices.Chunk(packed.Bytes(), partSize))
	if err := j.askForParts(ctx, len(parts)); err != nil {
		return err
	}
	header[partKey], header[countKey] = parts[0], fmt.Append(nil, len(parts))
	for i := 1; i < len(parts); i++ {
		if err := j.fill(ctx, j.rescueName(i), map[string][]byte{partKey: parts[i]}); err != nil {
			return err
		}
	}
	return j.fill(ctx, j.rescueName(0), header)
}

func (j *job) readPart(ctx context.Context, part int) (map[string][]byte, error) {
	holder := &corev1.Secret{}
	err := persist(ctx, func(ctx context.Context) error {
		return j.Client.Get(ctx, client.ObjectKey{Namespace: j.Namespace, Name: j.rescueName(part)}, holder)
	})
	return holder.Data, client.IgnoreNotFound(err)
}

func (j *job) findRescued(ctx context.Context) error {
	header, err := j.readPart(ctx, 0)
	if len(header[partKey]) > 0 {
		j.rescued = header
	}
	return err
}

// pushRescued puts a rescued state where it belongs, if there is one.
func (j *job) pushRescued(ctx context.Context) error {
	header := j.rescued
	if header == nil {
		return nil
	}
	if j.planOnly() || j.run.Spec.Type == v1alpha1.RunOutputs {
		return errors.New("this Run may write nothing")
	}
	rescued, err := j.readRescued(ctx, header)
	if err != nil {
		return err
	}
	stored, err := j.pull(ctx)
	if err != nil {
		return err
	}
	// If they are the same, an earlier push got through.
	if !state.Same(stored, rescued) {
		if problem := conflict(stored, rescued, string(header[baseKey])); problem != "" {
			return j.rescueConflict(problem)
		}
		file := filepath.Join(j.memory, "rescued.tfstate")
		if err := os.WriteFile(file, rescued.Raw, 0o600); err != nil {
			return err
		}
		if err := j.session.Push(ctx, file); err != nil {
			j.lockingFailed = true
			return err
		}
	}
	// The record may have been out of reach too, so this is the journal's last entry.
	j.ledger.Journal = nil
	if err := json.Unmarshal(header[journalKey], &j.ledger.Journal); err != nil {
		return j.rescueConflict("its journal is damaged")
	}
	if err := errors.Join(j.ledger.save(ctx), j.afterApply(ctx)); err != nil {
		return err
	}
	j.rescued = nil
	j.warn("StatePushed", "pushed the rescued state of serial %d", rescued.Serial)
	return j.fill(ctx, j.rescueName(0), map[string][]byte{partKey: nil, countKey: nil, placeKey: nil, baseKey: nil, journalKey: nil})
}

func (j *job) readRescued(ctx context.Context, header map[string][]byte) (*state.State, error) {
	count, err := strconv.Atoi(string(header[countKey]))
	if err != nil || string(header[placeKey]) != j.place() {
		return nil, j.rescueConflict("it was rescued from another location")
	}
	if err := j.askForParts(ctx, count); err != nil {
		return nil, err
	}
	packed := bytes.NewBuffer(header[partKey])
	for i := 1; i < count; i++ {
		data, err := j.readPart(ctx, i)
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
		return nil, j.rescueConflict("a part of it is missing or damaged")
	}
	if plain, err := state.Parse(raw); err == nil {
		return plain, nil
	}
	// The engine encrypts errored.tfstate, but pushes only a plain state.
	dir := filepath.Join(j.memory, "rescued")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "terraform.tfstate"), raw, 0o600)); err != nil {
		return nil, err
	}
	if raw, err = j.session.Decrypt(ctx, dir); err != nil {
		return nil, j.rescueConflict("state.encryption does not open it")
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

func (j *job) rescueConflict(problem string) error {
	return failure.Permanent(v1alpha1.ReasonRescueConflict,
		"the state in Secret %s is not pushed, because %s: take from it what you need, delete the Secrets labelled %s, and request a run",
		j.rescueName(0), problem, names.RescueLabels(j.run.Spec.Workspace.Name))
}
