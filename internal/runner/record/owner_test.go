package record_test

import (
	"regexp"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/runner/record"
)

func TestAStateGoesOnlyToItsOwnerARestoreOrAnAcknowledgedTakeover(t *testing.T) {
	r := &record.Record{Owner: owner}
	claim := func(who string, c record.Claimant, want v1alpha1.Reason) (token string) {
		t.Helper()
		err := r.Claim(c)
		if reasonOf(err) != want {
			t.Fatalf("%s: got %v, want %q", who, err, want)
		}
		if err == nil {
			return ""
		}
		return regexp.MustCompile(`takeover-\w+`).FindString(err.Error())
	}
	first := record.Claimant{Owner: owner, Cluster: "a", KeyID: "1"}
	claim("the first", first, "")
	first.KeyID = "2"
	claim("the same, made again with a new key", first, "")

	twin := record.Claimant{Owner: owner, Cluster: "b", KeyID: "3"}
	stale := claim("one of the same name in another cluster", twin, v1alpha1.ReasonStateNotOwned)
	claim("a restore, which has the key", record.Claimant{Owner: owner, Cluster: "c", KeyID: "2"}, "")
	claim("the cluster that was restored from", first, v1alpha1.ReasonStateNotOwned)

	twin.Acknowledged = stale
	twin.Acknowledged = claim("an acknowledgement of another owner", twin, v1alpha1.ReasonStateNotOwned)
	claim("a takeover", twin, "")

	other := record.Claimant{Owner: record.Owner{Namespace: "shop", Name: "other"}, Cluster: "b", KeyID: "4"}
	other.Acknowledged = claim("another Workspace", other, v1alpha1.ReasonStateNotOwned)
	claim("its takeover", other, "")
	claim("the one that it displaced", twin, v1alpha1.ReasonStateNotOwned)
}

func TestAClusterWhoseCAIsRotatedBackAndForthStaysTheOwnersCluster(t *testing.T) {
	r := &record.Record{Owner: owner}
	for i, certificates := range []string{"old", "old and new", "old", "new"} {
		if err := r.Claim(record.Claimant{Owner: owner, Cluster: certificates, NamespaceUID: "n", KeyID: certificates}); err != nil || r.FormerClusters != nil {
			t.Fatalf("step %d: %v, with the former clusters %q", i, err, r.FormerClusters)
		}
	}
	if err := r.Claim(record.Claimant{Owner: owner, Cluster: "other", NamespaceUID: "m", KeyID: "other"}); reasonOf(err) != v1alpha1.ReasonStateNotOwned {
		t.Errorf("another cluster's claim gives %v", err)
	}
}
