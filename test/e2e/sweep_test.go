//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// The places that are swept.
const (
	inS3Objects      = "S3 object versions"
	inS3Tags         = "S3 tags"
	inSSMRecords     = "SSM records"
	inObjects        = "API object revisions"
	inSecrets        = "Secret revisions"
	inEvents         = "events"
	inPodLogs        = "pod logs"
	inOperatorLogs   = "operator logs"
	inMessages       = "comments and notifications"
	onContainerdDisk = "containerd's files"
	onKubeletDisk    = "the kubelet's files"
	onLogDisk        = "log files"
)

// containerSpecs is the file in which containerd keeps each container's environment.
const containerSpecs = "/io.containerd.metadata.v1.bolt/meta.db"

func init() {
	beforeSuite = append(beforeSuite, startWitness)
	afterSuite = append(afterSuite, sweepForCanaries)
}

// sweepForCanaries fails the suite if a secret value that any test used was stored anywhere.
func sweepForCanaries(ctx context.Context) error {
	began, values := time.Now(), slices.Compact(slices.Sorted(slices.Values(suite.canaries)))
	search, err := sweepEverywhere(ctx, witness.began, values...)
	if err != nil {
		return fmt.Errorf("the canary sweep: %w", err)
	}
	maps.DeleteFunc(search.found, func(seen sighting, _ bool) bool {
		home := suite.outputs[seen.value]
		inContainerSpec := suite.inEnvironment[seen.value] && seen.place == onContainerdDisk && strings.HasSuffix(seen.item, containerSpecs)
		return inContainerSpec || (home != nil && seen.place == inSecrets && home.MatchString(seen.item))
	})
	fmt.Printf("canary sweep: %d leaks of %d values, in %s; searched %s\n", len(search.found), len(values), time.Since(began).Round(time.Second), search.summary())
	if flag.Lookup("test.run").Value.String() != "" {
		// A part of the suite need not write to every place.
		return search.verdict()
	}
	return search.verdict(inS3Objects, inS3Tags, inSSMRecords, inObjects, inSecrets, inEvents, inPodLogs, inOperatorLogs, inMessages, onContainerdDisk, onKubeletDisk, onLogDisk)
}

// watchForOutput adds a sensitive output to the sweep. It belongs in the output Secret,
// and for a moment in the one through which the Workspace's runner hands it over.
func (s *scene) watchForOutput(value, workspace, outputSecret string) string {
	return s.watchForOutside(value, fmt.Sprintf(`%s|%s-\d+-(runner|minted)`, outputSecret, workspace))
}

// watchForOutside adds a value to the sweep, and allows it in those of the scene's Secrets whose names match.
func (s *scene) watchForOutside(value, secrets string) string {
	suite.Lock()
	if suite.outputs == nil {
		suite.outputs = map[string]*regexp.Regexp{}
	}
	suite.outputs[value] = regexp.MustCompile(fmt.Sprintf(`^Secret %s/(%s) `, s.namespace, secrets))
	suite.Unlock()
	return watchFor(value)
}

// watchForValues adds to the sweep every value that is ever in a slot, a candidate, or any other Secret of a rotation.
func (s *scene) watchForValues() {
	s.Helper()
	s.onEachSecret(func(secret *corev1.Secret) {
		for _, key := range []string{"password", "a", "b"} {
			if value := secret.Data[key]; len(value) > 0 {
				watchFor(string(value))
			}
		}
	})
}

// exemptEnvironment is for a scene whose own pods take Secret db through their environment. What that Secret
// has may be in containerSpecs, which is not Silken's doing, and still nowhere else.
func (s *scene) exemptEnvironment() {
	s.Helper()
	s.onEachSecret(func(secret *corev1.Secret) {
		if secret.Name == "db" {
			suite.Lock()
			defer suite.Unlock()
			if suite.inEnvironment == nil {
				suite.inEnvironment = map[string]bool{}
			}
			suite.inEnvironment[string(secret.Data["password"])] = true
		}
	})
}

// onEachSecret shows see the scene's Secrets as they are, and then each revision until the test ends.
func (s *scene) onEachSecret(see func(*corev1.Secret)) {
	s.Helper()
	changes, err := bed.clientset.CoreV1().Secrets(s.namespace).Watch(context.Background(), metav1.ListOptions{ResourceVersion: "0"})
	s.must(err)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for event := range changes.ResultChan() {
			if secret, ok := event.Object.(*corev1.Secret); ok {
				see(secret)
			}
		}
	}()
	s.Cleanup(func() {
		select {
		case <-ended:
			s.Error("the watch of Secrets ended early, so the sweep may lack values")
		default:
			changes.Stop()
			<-ended
		}
	})
}

func sweepEverywhere(ctx context.Context, since time.Time, values ...string) (*leakSearch, error) {
	search, err := newLeakSearch(values...)
	if err != nil {
		return nil, err
	}
	return search, errors.Join(search.sweepCluster(ctx), search.sweepS3(ctx, since), search.sweepSSM(ctx), search.sweepDisk(since))
}

func TestTheSweepKnowsAValueInEachSpelling(t *testing.T) {
	const value = "pa\"ss <w>ord?\n~~~"
	sum := sha256.Sum256([]byte(value))
	for text, leaks := range map[string]bool{
		value: true,
		base64.StdEncoding.EncodeToString([]byte(value + "!")):       true,
		base64.StdEncoding.EncodeToString([]byte("a" + value + "!")): true,
		base64.URLEncoding.EncodeToString([]byte("ab" + value)):      true,
		hex.EncodeToString([]byte(value)):                            true,
		hex.EncodeToString(sum[:10]):                                 true,
		url.QueryEscape(value):                                       true,
		`pa\"ss <w>ord?\n~~~`:                                        true,
		`pa\"ss \u003cw\u003eord?\n~~~`:                              true,
		value[:len(value)-1]:                                         false,
	} {
		search, err := newLeakSearch(value)
		if err != nil {
			t.Fatal(err)
		}
		search.scan(inEvents, "text", []byte("before "+text))
		if err := search.verdict(inEvents); (err != nil) != leaks {
			t.Errorf("for %q the verdict is %v", text, err)
		}
	}
}

func TestTheSweepFindsALeakPlantedInEachPlace(t *testing.T) {
	s, began := newScene(t), time.Now()
	// These values are meant to leak, so they are no canaries.
	stored, injected, passing := rand.Text(), rand.Text(), rand.Text()
	s.putSecret("leak", map[string]string{"stored": stored, "injected": injected})
	ws := s.workspace("app", `
variable "stored" {}
resource "probe_secret" "db" {
  name  = "db"
  value = var.stored
}
output "digest" { value = sha256(var.stored) }
`)
	ws.Spec.Vars = []v1alpha1.Var{{Name: "stored", ValueFrom: &v1alpha1.VarSource{SecretKeyRef: &v1alpha1.KeyReference{Name: "leak", Key: "stored"}}}}
	ws.Spec.WriteOutputsToSecret = &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: "outputs"}}
	ws.Spec.RecordStore = &v1alpha1.RecordStore{SSM: &v1alpha1.SSMRecordStore{}}
	s.create(ws)
	s.runLeakingPod()
	s.plantAndRemove(passing)
	witnessText(inMessages, "planted", passing)
	witnessText(inMessages, "planted", "edited")
	// A real record holds the lineage, which only a search that unpacks it can see.
	lineage := s.stateWhenReady(false).Lineage

	search, err := sweepEverywhere(s.Context(), began, stored, injected, passing, lineage)
	s.must(err)
	for value, places := range map[string][]string{
		stored:   {inS3Objects, inSecrets},
		injected: {inPodLogs, onContainerdDisk, onKubeletDisk, onLogDisk},
		passing:  {inS3Objects, inS3Tags, inObjects, inEvents, inMessages},
		lineage:  {inSSMRecords},
	} {
		for _, place := range places {
			if !search.saw(value, place) {
				t.Errorf("the sweep missed %s in %s", value, place)
			}
		}
	}
	if search.verdict() == nil {
		t.Error("the sweep passed")
	}
}

// runLeakingPod takes a Secret through its spec, as runners must not, and prints it and writes it to a volume.
func (s *scene) runLeakingPod() {
	s.Helper()
	s.kubectl(`
apiVersion: v1
kind: Pod
metadata: {name: leak}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: disk, emptyDir: {}}]
  terminationGracePeriodSeconds: 0
  containers:
    - name: leak
      image: localhost/silken:test
      imagePullPolicy: Never
      command: [sh, -c, 'echo "$VALUE" | base64 >/disk/leak; echo "$VALUE"; echo done; exec sleep 600']
      env: [{name: VALUE, valueFrom: {secretKeyRef: {name: leak, key: injected}}}]
      volumeMounts: [{name: disk, mountPath: /disk}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`, "create", "--filename=-")
	s.until(func() string {
		witness.Lock()
		defer witness.Unlock()
		if !strings.Contains(string(witness.evidence[exhibit{inPodLogs, s.namespace + "/leak"}]), "done") {
			return "the leaking pod's log has not been seen"
		}
		return ""
	})
}

// plantAndRemove leaves a value only in the past of the API server and of S3.
func (s *scene) plantAndRemove(value string) {
	s.Helper()
	ctx, key := s.Context(), s.namespace+"/planted"
	configMap := &corev1.ConfigMap{ObjectMeta: s.meta("planted"), BinaryData: map[string][]byte{"value": []byte("x" + value)}}
	event := &corev1.Event{ObjectMeta: s.meta("planted"), InvolvedObject: corev1.ObjectReference{Namespace: s.namespace}, Message: value}
	s.create(configMap, event)
	s.must(errors.Join(bed.kube.Delete(ctx, configMap), bed.kube.Delete(ctx, event)))

	for _, text := range []string{hex.EncodeToString([]byte(value)), "clean"} {
		_, err := bed.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(defaultBucket), Key: &key, Body: strings.NewReader(text), Tagging: aws.String("tag=" + text)})
		s.must(err)
	}
}

// A runner removes its directories when it ends, so the sweep after the suite cannot see what they held.
func TestNoSecretIsOnTheNodesDiskWhileAnApplyIsUnderWay(t *testing.T) {
	s, began := newScene(t), time.Now()
	password, ordinary, stateKey := s.newPassword(), canary(), newStateKey()
	stateSecret := watchFor(os.Getenv("SILKEN_BED_STATE_SECRET_ACCESS_KEY"))
	s.putSecret("more", map[string]string{"ordinary": ordinary, "key": stateKey})
	s.putSecret("state", map[string]string{"AWS_ACCESS_KEY_ID": os.Getenv("SILKEN_BED_STATE_ACCESS_KEY_ID"), "AWS_SECRET_ACCESS_KEY": stateSecret})
	// S3 does not know the providers' credentials, so only the state's own can make the run succeed.
	providerSecret := canary()
	s.putSecret("aws", map[string]string{"AWS_ACCESS_KEY_ID": "FORPROVIDERSONLY", "AWS_SECRET_ACCESS_KEY": providerSecret})
	marker := rand.Text()
	ws := s.workspace("app", oneSink+`variable "ordinary" {} # `+marker, passwordVar())
	ws.Spec.Vars = []v1alpha1.Var{{Name: "ordinary", ValueFrom: &v1alpha1.VarSource{SecretKeyRef: &v1alpha1.KeyReference{Name: "more", Key: "ordinary"}}}}
	ws.Spec.State = &v1alpha1.State{
		S3:         &v1alpha1.S3State{SecretRef: &v1alpha1.LocalReference{Name: "state"}},
		Encryption: &v1alpha1.Encryption{EncryptionKey: v1alpha1.EncryptionKey{SecretKeyRef: &v1alpha1.KeyReference{Name: "more", Key: "key"}}},
	}
	// Refuse makes the runner save a plan.
	ws.Spec.Strict = &v1alpha1.Strict{Secrets: v1alpha1.SecretsRefuse}
	gate := s.probe.Hold(probe.Create, "db")
	s.create(ws)
	s.reached(gate)

	control, err := newLeakSearch(marker)
	s.must(err)
	s.must(control.sweepDirectory(onKubeletDisk, filepath.Join(os.Getenv("SILKEN_BED_DIR"), "kubelet"), began))
	if !control.saw(marker, onKubeletDisk) {
		t.Error("the sweep does not see the runner's working copy")
	}
	search, err := newLeakSearch(password, ordinary, stateKey, stateSecret, providerSecret)
	s.must(err)
	s.must(search.sweepDisk(began))
	s.must(search.verdict(onContainerdDisk, onKubeletDisk, onLogDisk))

	gate.Release()
	s.ready("app")
	s.holds("db", "value_wo", password)
}
