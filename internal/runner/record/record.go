// Package record is the format of what Silken remembers about a state: the facts that neither the state
// nor any cloud object can tell. Package store keeps it.
package record

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/sinks"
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
	// NamespaceUID is that of the owner's namespace, which no other cluster has.
	NamespaceUID string `json:"namespaceUID,omitempty"`
	// Journal is nil unless an apply that creates something is in flight, or was killed.
	Journal *Journal `json:"journal,omitempty"`
	// Lineage and Serial are those of the last state seen.
	Lineage string `json:"lineage,omitempty"`
	Serial  uint64 `json:"serial,omitempty"`
	// Revision is the git commit that was last applied in full, and Basis the keyed digest of that module and its variables.
	Revision string `json:"revision,omitempty"`
	Basis    string `json:"basis,omitempty"`
	// Approvals counts the approvals used. It is part of each plan's ID, so that none is used twice.
	Approvals int64 `json:"approvals,omitempty"`
	// Sources are the ephemeral sources that have, or once had, sinks or a versionVariable.
	Sources map[string]Source `json:"sources,omitempty"`
	// Accepted holds the fingerprints of the variables from Secrets that have no sinks,
	// once the engine has worked with them.
	Accepted map[string]string `json:"accepted,omitempty"`
}

// OtherKey stands for a variable's fingerprint that was made with a key that is lost.
const OtherKey = "other-key"

// Source is the standing of one ephemeral source.
type Source struct {
	// Count is added to the companions of the source's sinks. It never goes down.
	Count int64 `json:"count"`
	// Fingerprint identifies the one value that Count stands for.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Pending is true until every live instance of every sink holds that value.
	Pending bool `json:"pending,omitempty"`
	// Unasked is true if no change of the value is known to have caused Count, until that write has been settled.
	Unasked bool `json:"unasked,omitempty"`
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

// Owner is the Workspace that a state belongs to. It has no UID, so that a Workspace made again is the same owner.
type Owner struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Claimant is a Workspace that wants to use a state.
type Claimant struct {
	Owner
	// Cluster and NamespaceUID say where it is, and KeyID identifies its fingerprint key.
	Cluster, NamespaceUID, KeyID string
	// Acknowledged is what a person has set to take the state over.
	Acknowledged string
}

// Displace returns nil if the claimant is the owner, or has been told to take the owner's place.
func (c Claimant) Displace(owner Owner) error {
	if token := takeover(owner); owner != c.Owner && c.Acknowledged != token {
		return failure.Permanent(v1alpha1.ReasonStateNotOwned,
			"this state belongs to Workspace %s/%s: choose another state.s3.key or, to take the state over, delete that Workspace and set the annotation %s=%s",
			owner.Namespace, owner.Name, v1alpha1.AcknowledgeAnnotation, token)
	}
	return nil
}

// Claim makes the record the claimant's, if it may have it. A Workspace of the owner's name in another cluster
// is a restored one if it has the owner's key. The cluster that is left behind cannot take the state back by itself.
func (r *Record) Claim(c Claimant) error {
	if err := c.Displace(r.Owner); err != nil {
		return err
	}
	renamed := c.NamespaceUID != "" && r.NamespaceUID == c.NamespaceUID
	if r.Cluster != "" && r.Cluster != c.Cluster && !renamed {
		token := takeover(fmt.Sprint(r.Cluster, r.FormerClusters))
		restored := r.KeyID == c.KeyID && !slices.Contains(r.FormerClusters, c.Cluster)
		if r.Owner == c.Owner && !restored && c.Acknowledged != token {
			return failure.Permanent(v1alpha1.ReasonStateNotOwned,
				"this state belongs to Workspace %s/%s in cluster %s, and this is cluster %s: choose another state.s3.key or, "+
					"if this Workspace is to replace that one, set the annotation %s=%s",
				r.Owner.Namespace, r.Owner.Name, r.Cluster, c.Cluster, v1alpha1.AcknowledgeAnnotation, token)
		}
		r.FormerClusters = append(r.FormerClusters, r.Cluster)
	}
	if r.KeyID != "" && r.KeyID != c.KeyID {
		r.forgetFingerprints()
	}
	r.Owner, r.Cluster, r.NamespaceUID, r.KeyID = c.Owner, c.Cluster, c.NamespaceUID, c.KeyID
	return nil
}

// forgetFingerprints keeps a fingerprint that differs only because the key does from passing for a changed value.
func (r *Record) forgetFingerprints() {
	for name, entry := range r.Sources {
		if sinks.IsVariable(name) && entry.Fingerprint != "" {
			entry.Fingerprint = OtherKey
			r.Sources[name] = entry
		}
	}
	for name := range r.Accepted {
		r.Accepted[name] = OtherKey
	}
}

func takeover[T Owner | string](from T) string {
	return fmt.Sprintf("takeover-%.5x", sha256.Sum256(fmt.Append(nil, from)))
}

// Journal says what an apply in flight may have created. The engine saves state only now and then,
// so after a kill this is the only trace of those resources.
type Journal struct {
	// ID is new for each Run that writes to the journal. A person acknowledges the journal by it.
	ID  string `json:"id"`
	Run string `json:"run"`
	// Creates have begun.
	Creates []Create `json:"creates,omitempty"`
	// Planned counts those that had not. The journal trails the engine by a moment, so some may have.
	Planned int `json:"planned,omitempty"`
}

// Create is the creation of one resource instance.
type Create struct {
	Address string `json:"address"`
	// ID is the provider's, once it has told.
	ID string `json:"id,omitempty"`
	// Replaces is set if state had an object at the address. It is that object's ID.
	Replaces *string `json:"replaces,omitempty"`
}

// Unsaved drops the creates that state has, given the ID at each address in state. It returns nil if nothing is left.
func (j *Journal) Unsaved(ids map[string]string) *Journal {
	if j == nil {
		return nil
	}
	left := *j
	left.Creates = slices.DeleteFunc(slices.Clone(j.Creates), func(c Create) bool {
		id, exists := ids[c.Address]
		return exists && (c.Replaces == nil || id != *c.Replaces || (id != "" && id == c.ID))
	})
	if len(left.Creates) == 0 && left.Planned == 0 {
		return nil
	}
	return &left
}

// Forbids reports whether creating these addresses could make something twice. Whoever has dealt with
// each named resource has seen the count of the others too, so those hold a plan back only if none is named.
func (j *Journal) Forbids(creates []string) bool {
	if j == nil || len(creates) == 0 {
		return false
	}
	return len(j.Creates) == 0 || slices.ContainsFunc(j.Creates, func(c Create) bool { return slices.Contains(creates, c.Address) })
}
