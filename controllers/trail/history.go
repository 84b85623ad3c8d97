package trail

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/trail"
)

// batchSize bounds, in bytes, the entries of one Trail Run after its first.
const batchSize = 256 << 10

// history is what the cluster still remembers of a Workspace's past.
type history struct {
	runs      []*v1alpha1.Run
	rotations []v1alpha1.SecretRotation
}

// ended has the entries of the Workspace's own Runs, the oldest first.
func (h history) ended() (entries []trail.Entry) {
	for _, run := range h.runs {
		if !run.Spec.Type.Beside() && run.Status.Phase.Ended() {
			entries = append(entries, trail.OfRun(run))
		}
	}
	slices.SortFunc(entries, func(a, b trail.Entry) int { return cmp.Compare(a.Run.Number, b.Run.Number) })
	return entries
}

// unwritten returns the next entries to write, by key, and the key of the first.
func (h history) unwritten(ws *v1alpha1.Workspace) (first string, batch map[string]string) {
	due := slices.DeleteFunc(h.ended(), func(e trail.Entry) bool { return !trail.Owed(ws, e.Run.Number) })
	for i := range h.rotations {
		entries := trail.OfRotation(&h.rotations[i])
		if at := slices.IndexFunc(entries, func(e trail.Entry) bool { return slices.Contains(ws.Status.Trail.Rotations, e.Key()) }); at >= 0 {
			entries = entries[:at]
		}
		slices.Reverse(entries)
		due = append(due, entries...)
	}
	batch, size := map[string]string{}, 0
	for _, entry := range due {
		encoded, _ := json.Marshal(entry) // It is made of parts of the API.
		if size += len(encoded); size > batchSize && first != "" {
			break
		}
		first, batch[entry.Key()] = cmp.Or(first, entry.Key()), string(encoded)+"\n"
	}
	return first, batch
}

// advance is the status once a batch is written.
func (h history) advance(was v1alpha1.TrailStatus, batch map[string]string) v1alpha1.TrailStatus {
	now := v1alpha1.TrailStatus{LastRun: was.LastRun}
	for _, written := range batch {
		if entry := (trail.Entry{}); json.Unmarshal([]byte(written), &entry) == nil && entry.Run != nil {
			now.LastRun = max(now.LastRun, entry.Run.Number)
		}
	}
	for i := range h.rotations {
		for _, entry := range trail.OfRotation(&h.rotations[i]) {
			if batch[entry.Key()] != "" || slices.Contains(was.Rotations, entry.Key()) {
				now.Rotations = append(now.Rotations, entry.Key())
				break
			}
		}
	}
	slices.Sort(now.Rotations)
	return now
}
