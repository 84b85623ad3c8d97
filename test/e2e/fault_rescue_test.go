//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

func rescuePart(n int) string { return fmt.Sprintf("silken-rescue-app-%d", n) }

// rescuedState waits until a state has been rescued, and puts it together with the commands in the docs.
func (s *scene) rescuedState() (state string, parts int) {
	s.Helper()
	s.hasKstatus(s.failing("app", v1alpha1.ReasonStateRescued, rescuePart(0)), v1alpha1.ReconcilingCondition)
	page, err := os.ReadFile("../../docs/failure-modes.md")
	s.must(err)
	commands := regexp.MustCompile("(?s)## Rescued state.*?```sh(.*?)```").FindSubmatch(page)[1]
	dir := s.TempDir()
	s.mustExec("bash", "-ec", `cd "$1"; namespace=$2; kubectl() { command kubectl --namespace "$namespace" "$@"; }`+string(commands), "docs", dir, s.namespace)
	whole, err := os.ReadFile(filepath.Join(dir, "rescued.tfstate"))
	s.must(err)
	parts, err = strconv.Atoi(s.secretData(rescuePart(0))["parts"])
	s.must(err)
	return string(whole), parts
}

func (s *scene) rescueIsOver(parts int) {
	s.Helper()
	s.ready("app")
	for n := range parts {
		s.gone(&corev1.Secret{ObjectMeta: s.meta(rescuePart(n))})
	}
	s.isUnlocked()
}

func TestAFirstStateThatS3RefusesOutlivesItsWorkspaceAndIsPushedBeforeAnythingRuns(t *testing.T) {
	s := newScene(t)
	password, ws := s.newPassword(), s.workspace("app", oneSink, passwordVar())
	proxy, gate := s.throughS3Proxy(ws), s.probe.Hold(probe.Create, "db")
	s.create(ws)
	s.reached(gate)
	// An engine that cannot read the state either has not even given it a lineage.
	refusal := proxy.Break(func(_, path string) bool { return strings.HasSuffix(path, ".tfstate") }, faults.Denied)
	gate.Release()

	state, parts := s.rescuedState()
	id := s.probe.Value("db", "id")
	if id == "" || !strings.Contains(state, id) || strings.Contains(state, password) || s.inBucket(s.stateKey("app")) {
		t.Fatalf("want only the rescued state to have the object %q, and not its password: %s", id, state)
	}

	refresh := s.probe.Hold(probe.Read, "db")
	s.remake(refusal.Mend)
	s.reached(refresh)
	if pushed := s.object(defaultBucket, s.stateKey("app")); !strings.Contains(pushed, id) {
		t.Errorf("at the first call to a provider, S3 has %s", pushed)
	}
	refresh.Release()
	s.rescueIsOver(parts)
	s.event("app", "StatePushed")
	s.wasCreated(1, "db")
	s.holds("db", "value_wo", password)
	s.isManaged("db")
}

func TestALargeEncryptedStateIsRescuedEncryptedWhenCredentialsExpireInMidApply(t *testing.T) {
	s := newScene(t)
	key := newStateKey()
	s.putSecret("keys", map[string]string{"state": key})
	ws := s.workspace("app", labelled("first"))
	proxy := s.throughS3Proxy(ws)
	ws.Spec.State.Encryption = &v1alpha1.Encryption{EncryptionKey: v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "keys", Key: "state"}}}
	s.create(ws)
	s.ready("app")
	before := s.object(defaultBucket, s.stateKey("app"))

	// State holds the input twice, and what is encrypted does not compress.
	gate := s.probe.Hold(probe.Create, "new")
	s.editMainTF("app", labelled("first")+plainObject("new", "")+`resource "terraform_data" "large" { input = format("%0750000d", 0) }`)
	s.reached(gate)
	lock := s.lockID()
	expiry := proxy.Break(faults.Everything, faults.Expired)
	gate.Release()

	state, parts := s.rescuedState()
	id := s.probe.Value("new", "id")
	if parts < 2 || strings.Contains(state, id) || !strings.Contains(state, "encrypted_data") {
		t.Errorf("the rescued state has %d parts and begins %.200s; want several, encrypted", parts, state)
	}
	if s.object(defaultBucket, s.stateKey("app")) != before || s.lockID() != lock {
		t.Error("something reached S3 with expired credentials")
	}

	expiry.Mend()
	s.rescueIsOver(parts)
	s.releasedLock(lock)
	s.event("app", "StatePushed")
	s.wasCreated(1, "thing", "new")
	plain := s.pullWithPlainTofu(key, s.stateWhenReady(true))
	if head, stored := s.headOf(plain), s.storedRecord(); !strings.Contains(plain, id) || head != (stateHead{s.headOf(before).Lineage, stored.Serial}) {
		t.Errorf("the state, at %+v, lacks %s or is not the record's, at serial %d", head, id, stored.Serial)
	}
}

func TestARescuedStateNeverOverwritesAnotherAndCanBePushedByHand(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("first"))
	proxy := s.throughS3Proxy(ws)
	s.create(ws)
	s.ready("app")
	before := s.object(defaultBucket, s.stateKey("app"))
	refusal := proxy.Break(faults.Puts(".tfstate"), faults.Denied)
	s.editMainTF("app", labelled("first")+plainObject("new", ""))
	state, parts := s.rescuedState()
	head := s.headOf(state)

	for _, theirs := range []stateHead{{head.Lineage, head.Serial + 1}, {"5d1f0c1e-0000-4000-8000-000000000000", 1}} {
		other := s.withHead(before, theirs)
		s.inOneRun("app", func() { s.upload(s.stateKey("app"), other) }, refusal.Mend)
		s.requestRun("app")
		s.hasKstatus(s.failing("app", v1alpha1.ReasonRescueConflict, "silken-rescue-app"), v1alpha1.StalledCondition)
		if now := s.object(defaultBucket, s.stateKey("app")); now != other || s.secretData(rescuePart(0)) == nil {
			t.Fatalf("the rescued state is gone, or S3's state at %+v was changed to %s", theirs, now)
		}
	}

	s.upload(s.stateKey("app"), state)
	s.kubectl("", "delete", "secrets", "--selector=silken.dev/workspace=app,app.kubernetes.io/component=rescue")
	s.requestRun("app")
	s.rescueIsOver(parts)
	s.wasCreated(1, "thing", "new")
	s.isManaged("thing", "new")
}

func TestARescueThatAQuotaRefusesKeepsItsPodAndLaterReplacesADeletedState(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("first"))
	proxy := s.throughS3Proxy(ws)
	s.create(ws)
	s.ready("app")
	s.kubectl("", "create", "quota", "few", "--hard=secrets=1")
	s.kubectl("", "wait", "quota/few", "--for=jsonpath={.status.hard.secrets}=1")
	refusal := proxy.Break(faults.Puts(".tfstate"), faults.Denied)
	s.editMainTF("app", labelled("first")+plainObject("new", ""))
	s.failing("app", v1alpha1.ReasonStateUnavailable, "the only copy is", "few")

	s.kubectl("", "delete", "quota", "few")
	_, parts := s.rescuedState()
	s.removeObject(s.stateKey("app"))
	refusal.Mend()
	s.rescueIsOver(parts)
	s.wasCreated(1, "thing", "new")
	s.isManaged("thing", "new")
}
