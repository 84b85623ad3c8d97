//go:build e2e

package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

// ownedFrom makes the record say what it would after a run in another cluster. A machine has room for only one.
func (s *scene) ownedFrom(cluster string, former ...string) {
	s.Helper()
	stored := s.storedRecord()
	stored.Cluster, stored.NamespaceUID, stored.FormerClusters = cluster, cluster, former
	encoded, err := json.Marshal(stored)
	s.must(err)
	s.upload(s.recordKey(), string(encoded))
}

func TestAStateHasOneOwnerWhichCanBeMadeAgainFromGitOrRestoredIntoAnotherCluster(t *testing.T) {
	s := newScene(t)
	password := s.newPassword()
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.ready("app")
	here := s.storedRecord().Cluster
	refused := func(name string, fragments ...string) *v1alpha1.Workspace {
		t.Helper()
		ws := s.failing(name, v1alpha1.ReasonStateNotOwned, append(fragments, s.namespace+"/app")...)
		s.hasKstatus(ws, v1alpha1.StalledCondition)
		return ws
	}
	takenOverFrom := func(cluster string) {
		t.Helper()
		s.ready("app")
		if stored := s.storedRecord(); here == "" || stored.Cluster != here || !slices.Contains(stored.FormerClusters, cluster) {
			t.Errorf("the record names cluster %q after %q, want %q after %q", stored.Cluster, stored.FormerClusters, here, cluster)
		}
	}

	t.Log("A second Workspace is refused although it keeps its record elsewhere.")
	second := s.workspace("second", labelled("second"))
	second.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{Key: s.stateKey("app")}}
	second.Spec.RecordStore = &v1alpha1.RecordStore{Kubernetes: &v1alpha1.KubernetesRecordStore{}}
	s.create(second)
	refused("second")

	t.Log("A backup, with the fingerprint Secret, is restored into a new cluster.")
	var backup corev1.Secret
	s.must(bed.kube.Get(t.Context(), s.key(names.FingerprintKey("app")), &backup))
	s.remake(func() {
		s.ownedFrom("burnt-down")
		restored := &corev1.Secret{ObjectMeta: s.meta(backup.Name), Data: backup.Data}
		restored.Labels = backup.Labels
		s.create(restored)
	})
	takenOverFrom("burnt-down")
	s.wasWritten("db", 1)

	t.Log("The cluster that such a backup came from is refused afterwards.")
	s.ownedFrom("successor", here)
	s.requestRun("app")
	refused("app", "successor")

	t.Log("The same manifest in a second cluster is refused until a person says otherwise.")
	s.remake(func() { s.ownedFrom("production") })
	message := refused("app", "production", v1alpha1.AcknowledgeAnnotation).Status.LastRun.Message
	s.wasWritten("db", 1)
	offer := regexp.MustCompile(regexp.QuoteMeta(v1alpha1.AcknowledgeAnnotation) + `=([\w-]+)`).FindStringSubmatch(message)
	if offer == nil {
		t.Fatalf("the message offers no value to acknowledge: %s", message)
	}
	s.annotate("app", v1alpha1.AcknowledgeAnnotation, offer[1])
	takenOverFrom("production")

	t.Log("In its own cluster it is made again from git with no question.")
	s.remake(func() {})
	s.ready("app")
	s.wasCreated(1, "db")
	s.wasCreated(0, "thing")
	s.holds("db", "value_wo", password)
	s.oneValuePerCompanion("db")
	s.isManaged("db")
}
