// Package record is the format of what Silken remembers about a state: the facts that neither the state
// nor any cloud object can tell. Package store keeps it.
package record

import (
	"encoding/json"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Format is the version of the record's layout. A reader refuses any later one.
const Format = 1

// Record belongs to one state. It holds no secret, and no hash of one without a key.
type Record struct {
	Format int   `json:"format"`
	Owner  Owner `json:"owner"`
	// Cluster is where the owner is, and FormerClusters where it was. KeyID identifies its fingerprint key.
	Cluster        string   `json:"cluster,omitempty"`
	FormerClusters []string `json:"formerClusters,omitempty"`
	KeyID          string   `json:"keyID,omitempty"`
	// Journal is nil unless an apply that creates something is in flight, or was killed.
	Journal *Journal `json:"journal,omitempty"`
	// Lineage and Serial are those of the last state seen.
	Lineage string `json:"lineage,omitempty"`
	Serial  uint64 `json:"serial,omitempty"`
	// Revision is the git commit that was last applied in full.
	Revision string `json:"revision,omitempty"`
	// Approvals counts the approvals used. It is part of each plan's ID, so that none is used twice.
	Approvals int64 `json:"approvals,omitempty"`
	// Sources are the ephemeral sources that have, or once had, sinks.
	Sources map[string]Source `json:"sources,omitempty"`
	// Accepted holds the fingerprints of the variables from Secrets that have no sinks,
	// once the engine has worked with them.
	Accepted map[string]string `json:"accepted,omitempty"`
}

// Source is the standing of one ephemeral source.
type Source struct {
	// Count is added to the companions of the source's sinks. It never goes down.
	Count int64 `json:"count"`
	// Fingerprint identifies the one value that Count stands for.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Pending is true until every live instance of every sink holds that value.
	Pending bool `json:"pending,omitempty"`
	// Holders are known to hold it: sinks, for all their instances, and single instances of other sinks.
	Holders []string `json:"holders,omitempty"`
	// Routes has, for each sink, a keyed digest of how its value was put together when Holders was last true.
	Routes map[string]string `json:"routes,omitempty"`
	// Problem names the live sinks that the next value could not reach.
	Problem string `json:"problem,omitempty"`
	// Delivered is the last version that was not pending, and DeliveredAt is when it stopped being so.
	Delivered   int64     `json:"delivered,omitempty"`
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`
}

// Version is the number that people see. It is the companion's value where the author wrote 1.
func (s Source) Version() int64 { return s.Count + 1 }

// Decode reads the record kept at where. No data is the empty record of owner.
func Decode(data []byte, owner Owner, where string) (*Record, error) {
	r := &Record{Format: Format, Owner: owner}
	if len(data) > 0 {
		r = &Record{}
		if err := json.Unmarshal(data, r); err != nil || r.Format < 1 {
			return nil, failure.New(v1alpha1.ReasonRecordInvalid,
				"%s is not a Silken record: restore it, or delete it at the cost of one extra write of each secret", where)
		}
	}
	if r.Format > Format {
		return nil, failure.New(v1alpha1.ReasonRecordInvalid,
			"%s has format %d and this runner reads up to %d: use a newer runner image", where, r.Format, Format)
	}
	if r.Sources == nil {
		r.Sources = map[string]Source{}
	}
	return r, nil
}

// Encode writes the record. Equal records give equal bytes.
func (r *Record) Encode() ([]byte, error) { return json.MarshalIndent(r, "", "  ") }

// Follow notes the state as it is now, and refuses one that does not descend from the last state seen.
// An empty lineage means that there is no state.
func (r *Record) Follow(lineage string, serial uint64, where string) error {
	var problem string
	switch {
	case r.Lineage == "":
	case lineage == "":
		problem = "the state object is gone"
	case lineage != r.Lineage:
		problem = "the state object was replaced by one of another lineage"
	case serial < r.Serial:
		problem = "the state object was rolled back"
	}
	if problem != "" {
		return failure.Permanent(v1alpha1.ReasonStateLost,
			"%s: restore lineage %s at serial %d or, to accept the state as it is, delete %s; then request a run",
			problem, r.Lineage, r.Serial, where)
	}
	r.Lineage, r.Serial = lineage, serial
	return nil
}
