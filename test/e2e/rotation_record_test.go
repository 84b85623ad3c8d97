//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestAValueThatChangedIsDeliveredWhateverWasLostMeanwhile(t *testing.T) {
	s := newScene(t)
	value := s.newPassword()
	s.create(s.workspace("app", oneSink, passwordVar()))
	s.ready("app")

	change := func() { value = s.newPassword() }
	loseRecord := func() {
		key := s.stateKey("app") + ".silken.json"
		s.object(defaultBucket, key) // Deleting what is not there would succeed too.
		_, err := bed.s3.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new(defaultBucket), Key: &key})
		s.must(err)
	}
	loseWorkspace := func() {
		ws := s.get("app")
		s.must(bed.kube.Delete(t.Context(), ws))
		s.gone(ws)
		change()
		s.create(s.workspace("app", oneSink, passwordVar()))
	}
	for i, lose := range []func(){
		func() { s.inOneRun("app", loseRecord, change) },
		loseWorkspace,
	} {
		lose()
		version := i + 2
		s.delivered("app", "var.password", int64(version))
		s.wasSent("db", version, value)
		s.wasWritten("db", version)
	}
}

func TestStateAlreadyAtVersionSevenIsAdopted(t *testing.T) {
	s := newScene(t)
	// One sink has its version in the code. The other had it from a command line that nobody remembers.
	module := ephemeralStrings("password", "token") + `variable "token_version" { default = 1 }` + "\n" +
		probeSink("db", "var.password", "7") + probeSink("api", "var.token", "var.token_version")
	s.stateFromALaptop("app", module, "TF_VAR_password="+canary(), "TF_VAR_token="+canary(), "TF_VAR_token_version=7")
	s.holds("db", "value_wo_version", "7")
	s.holds("api", "value_wo_version", "7")

	token := canary()
	s.putSecret("db", map[string]string{"password": canary(), "token": token})
	s.create(s.workspace("app", module, passwordVar(), fromKey("token", "db", "token")))
	s.ready("app")
	s.wasSent("db", 8, s.secretData("db")["password"])
	s.wasSent("api", 8, token)
	s.wasWritten("db", 2)
	s.wasWritten("api", 2)
}

// stateFromALaptop applies a module without Silken, and uploads the state to where a Workspace will look.
func (s *scene) stateFromALaptop(workspace, mainTF string, env ...string) {
	s.Helper()
	dir := s.TempDir()
	s.must(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(providerFile+mainTF), 0o600))
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		cmd := exec.CommandContext(s.Context(), "tofu", args...)
		cmd.Dir, cmd.Env = dir, append(append(os.Environ(), env...), "PROBE_ENDPOINT="+s.probe.URL)
		if out, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("tofu %v: %v\n%s", args, err, out)
		}
	}
	state, err := os.ReadFile(filepath.Join(dir, "terraform.tfstate"))
	s.must(err)
	_, err = bed.s3.PutObject(s.Context(), &s3.PutObjectInput{Bucket: new(defaultBucket), Key: new(s.stateKey(workspace)), Body: bytes.NewReader(state)})
	s.must(err)
}

func TestAMoveCarriesTheRecordThroughEachStoreAndRotationsGoOn(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	ws := s.workspace("app", oneSink, passwordVar())
	ws.Spec.RecordStore = &v1alpha1.RecordStore{S3: &v1alpha1.S3RecordStore{KeyPrefix: "team/records"}}
	s.create(ws)
	s.ready("app")

	version := 1
	rotateIn := func(place string) {
		s.recordIsOnlyIn(place)
		value := s.newPassword()
		version++
		s.delivered("app", "var.password", int64(version))
		s.wasSent("db", version, value)
	}
	moveTo := func(store v1alpha1.RecordStore) {
		s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.RecordStore = &store })
		s.delivered("app", "var.password", int64(version))
		s.wasWritten("db", version)
	}
	rotateIn("s3 under team/records/")
	moveTo(v1alpha1.RecordStore{SSM: &v1alpha1.SSMRecordStore{KeyPrefix: "team/records"}})
	rotateIn("ssm")
	moveTo(v1alpha1.RecordStore{Kubernetes: &v1alpha1.KubernetesRecordStore{}})
	s.recordIsOnlyIn("kubernetes")
	moveTo(v1alpha1.RecordStore{S3: &v1alpha1.S3RecordStore{}})
	s.recordIsOnlyIn("s3 under ")
}

// recordIsOnlyIn looks for the record of Workspace "app" in each store, through that store's own API.
func (s *scene) recordIsOnlyIn(want string) {
	s.Helper()
	var places []string
	for _, prefix := range []string{"", "team/records/"} {
		found, err := bed.s3.ListObjectsV2(s.Context(), &s3.ListObjectsV2Input{Bucket: new(defaultBucket), Prefix: new(prefix + s.stateKey("app") + ".silken.json")})
		s.must(err)
		if len(found.Contents) > 0 {
			places = append(places, "s3 under "+prefix)
		}
	}
	found, err := ssm.NewFromConfig(bed.aws).GetParametersByPath(s.Context(), &ssm.GetParametersByPathInput{Path: new("/team/records/" + s.namespace), Recursive: new(true)})
	s.must(err)
	// A record that has left Parameter Store leaves a marker, so that no name is used twice.
	if slices.ContainsFunc(found.Parameters, func(p ssmtypes.Parameter) bool { return !strings.HasSuffix(*p.Value, " deleted") }) {
		places = append(places, "ssm")
	}
	var configMaps corev1.ConfigMapList
	s.must(bed.kube.List(s.Context(), &configMaps, client.InNamespace(s.namespace)))
	if slices.ContainsFunc(configMaps.Items, func(c corev1.ConfigMap) bool { return strings.HasPrefix(c.Name, "silken-record-") && len(c.Data) > 0 }) {
		places = append(places, "kubernetes")
	}
	if !slices.Equal(places, []string{want}) {
		s.Errorf("the record is in %q, want only %q", places, want)
	}
}
