package record

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Owner is the Workspace that a state belongs to. It has no UID, so that a Workspace made again is the same owner.
type Owner struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Claimant is a Workspace that wants to use a state.
type Claimant struct {
	Owner
	// Cluster is where it is, and KeyID identifies its fingerprint key.
	Cluster, KeyID string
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
	if r.Cluster != "" && r.Cluster != c.Cluster {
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
	r.Owner, r.Cluster, r.KeyID = c.Owner, c.Cluster, c.KeyID
	return nil
}

func takeover[T Owner | string](from T) string {
	return fmt.Sprintf("takeover-%.5x", sha256.Sum256(fmt.Append(nil, from)))
}
