//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

func checkModuleBackendExample(s *scene, manifest string) {
	credentials := map[string]string{"PGSSLMODE": "disable", "PGPASSWORD": watchFor(os.Getenv("PGPASSWORD"))}
	for _, name := range []string{"PGHOST", "PGPORT", "PGUSER"} {
		credentials[name] = os.Getenv(name)
	}
	s.putSecret("postgres", credentials)
	// The role and the schema get names of their own, since the server outlives the test.
	role := strings.ReplaceAll(s.namespace, "-", "_")
	manifest = strings.NewReplacer(`= "billing"`, `= "`+role+`"`, "billing_state", role).Replace(manifest)

	first, second := canary(), canary()
	s.putSecret("billing", map[string]string{"password": first})
	s.kubectl(manifest, "apply", "--filename=-")
	s.delivered("billing", "var.password", 1)
	s.must(s.logInToPostgres(role, first))
	s.putSecret("billing", map[string]string{"password": second})
	s.delivered("billing", "var.password", 2)
	s.must(s.logInToPostgres(role, second))

	admin, err := pgx.Connect(s.Context(), "dbname=postgres")
	s.must(err)
	defer func() { s.must(admin.Close(s.Context())) }()
	var state string
	s.must(admin.QueryRow(s.Context(), "select data from "+role+".states").Scan(&state))
	if !regexp.MustCompile(`"password_wo_version":\s*"2"`).MatchString(state) || strings.Contains(state, first) || strings.Contains(state, second) {
		s.Errorf("the state lacks version 2 or has a password: %s", state)
	}
	var record corev1.ConfigMap
	s.must(bed.kube.Get(s.Context(), s.key(names.Record(v1alpha1.StateLocation{FromModule: "billing"})), &record))
	if !strings.Contains(record.Data["record.json"], `"var.password"`) || s.inBucket(s.stateKey("billing")) {
		s.Errorf("the record is %q, want it there and no state in the default bucket", record.Data)
	}
}

func TestAModulesOwnBackendIsRefusedIfLocalAndUsedIfS3(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", "terraform {\n  backend \"local\" {}\n}\n"+labelled("kept"))
	ws.Spec.State = &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}
	s.create(ws)
	s.hasKstatus(s.failing("app", v1alpha1.ReasonStateInvalid, "main.tf:2", "vanish with the pod"), v1alpha1.StalledCondition)
	if s.probe.Exists("thing") {
		t.Error("the module was applied")
	}

	key := s.stateKey("own")
	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.Source.Inline["main.tf"] = labelled("kept") + `
terraform {
  backend "s3" {
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}`
		ws.Spec.State.FromModule.Config = map[string]apiextensionsv1.JSON{
			"bucket":       {Raw: fmt.Appendf(nil, "%q", defaultBucket)},
			"key":          {Raw: fmt.Appendf(nil, "%q", key)},
			"endpoints":    {Raw: fmt.Appendf(nil, `{"s3": %q}`, os.Getenv("AWS_ENDPOINT_URL_S3"))},
			"use_lockfile": {Raw: []byte("true")},
		}
	})
	s.ready("app")
	s.holds("thing", "label", "kept")
	if state := s.object(defaultBucket, key); !strings.Contains(state, `"kept"`) || s.inBucket(s.stateKey("app")) || s.inBucket(key+".silken.json") {
		t.Errorf("the state is %s, want the resource in it and nothing of Silken's in the bucket", state)
	}
}

func TestEncryptedStateMovedBetweenBucketsKeepsItsResourcesAndItsVersions(t *testing.T) {
	s := newScene(t)
	password, ws := s.newPassword(), s.workspace("app", oneSink, passwordVar())
	ws.Spec.RecordStore = &v1alpha1.RecordStore{Kubernetes: &v1alpha1.KubernetesRecordStore{}}
	origin, destination := v1alpha1.StateOrigin{Bucket: s.namespace, Key: "old.tfstate"}, s.stateKey("app")
	_, err := bed.s3.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &origin.Bucket})
	s.must(err)
	s.putSecret("keys", map[string]string{"state": newStateKey()})
	ws.Spec.State = &v1alpha1.State{
		S3:         &v1alpha1.S3State{Bucket: origin.Bucket, Key: origin.Key, UsePathStyle: new(true)},
		Encryption: &v1alpha1.Encryption{EncryptionKey: v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "keys", Key: "state"}}},
	}
	s.create(ws)
	before := s.delivered("app", "var.password", 1)
	state := s.object(origin.Bucket, origin.Key)

	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.State.S3, ws.Spec.State.MovedFrom = &v1alpha1.S3State{}, &origin })
	after := s.afterRun(before)
	s.stateWhenReady(true)
	if version, writes := rotationOf(after, "var.password").Version, len(s.probe.Writes("db")); version != 1 || writes != 1 {
		t.Errorf("got version %d after %d writes, want 1 and 1", version, writes)
	}
	s.holds("db", "value_wo", password)
	if s.object(defaultBucket, destination) != state || after.Status.State.Key != destination {
		t.Errorf("the state changed on its way, or status.state is %+v", after.Status.State)
	}
	s.hasTags(destination, "app", nil)
	var left corev1.ConfigMap
	s.must(bed.kube.Get(t.Context(), s.key(names.Record(*before.Status.State)), &left))
	listed, err := bed.s3.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &origin.Bucket})
	s.must(err)
	if len(left.Data) > 0 || len(listed.Contents) > 0 || s.inBucket(destination+".tflock") {
		t.Errorf("the state or a lock was left behind, or the record: %q", left.Data)
	}
}

func TestAStoreThatRefusesTagsAndChecksumsSaysWhatToSetAndThenKeepsTheState(t *testing.T) {
	s := newScene(t)
	password, ws := s.newPassword(), s.workspace("app", oneSink, passwordVar())
	s.throughS3Proxy(ws).Fussy.Store(true)
	ws.Spec.State.S3.Encrypt, ws.Spec.State.S3.SkipS3Checksum = new(true), new(true)
	s.create(ws)
	s.failing("app", v1alpha1.ReasonStateInvalid, "state.s3.skipObjectTags")
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.State.S3.SkipObjectTags = new(true) })
	s.delivered("app", "var.password", 1)
	s.holds("db", "value_wo", password)
	s.requestRun("app")
	s.ready("app")
	s.isManaged("db")
}

func TestInAModulesOwnBackendADeadRunnersLockIsReleasedAndARefusedStateIsRescued(t *testing.T) {
	s := newScene(t)
	proxy := faults.StartS3(t)
	backend := fmt.Sprintf(`
terraform {
  backend "s3" {
    bucket                      = %q
    key                         = %q
    endpoints                   = { s3 = %q }
    use_lockfile                = true
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
  }
}
`, defaultBucket, s.stateKey("app"), proxy.URL)
	ws := s.workspace("app", backend+labelled("first"))
	ws.Spec.State, ws.Spec.Approval = &v1alpha1.State{FromModule: &v1alpha1.ModuleState{}}, v1alpha1.ApprovalManual
	s.create(ws)
	s.failing("app", v1alpha1.ReasonAwaitingApproval, "the module has no state in its s3 backend")
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Approval = v1alpha1.ApprovalAuto })
	s.ready("app")

	update, create := s.probe.HoldCancellable(probe.Read, "thing"), s.probe.Hold(probe.Create, "new")
	s.editMainTF("app", backend+labelled("first")+plainObject("new", ""))
	s.reached(update)
	lock := s.lockID()
	_, pod := s.atWork("app")
	s.must(faults.KillContainer(t.Context(), pod))
	s.reached(create)
	refusal := proxy.Break(faults.Puts(".tfstate"), faults.Denied)
	create.Release()
	_, parts := s.rescuedState()
	refusal.Mend()
	s.rescueIsOver(parts)
	s.releasedLock(lock)
	s.wasCreated(1, "thing", "new")
	if state := s.object(defaultBucket, s.stateKey("app")); !strings.Contains(state, s.probe.Value("new", "id")) {
		t.Errorf("the state lacks the new object: %s", state)
	}
}
