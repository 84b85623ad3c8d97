//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// accessKeys lists the IDs of an IAM user's keys in the bed's stand-in for AWS. A user that does not exist has none.
func (s *scene) accessKeys(user string) []string {
	s.Helper()
	form := url.Values{"Action": {"ListAccessKeys"}, "Version": {"2010-05-08"}, "UserName": {user}}.Encode()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, os.Getenv("AWS_ENDPOINT_URL"), strings.NewReader(form))
	s.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	credentials, err := bed.aws.Credentials.Retrieve(s.Context())
	s.must(err)
	s.must(v4.NewSigner().SignHTTP(s.Context(), credentials, request, fmt.Sprintf("%x", sha256.Sum256([]byte(form))), "iam", "us-east-1", time.Now()))
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer func() { s.must(response.Body.Close()) }()
	var answer struct {
		IDs   []string `xml:"ListAccessKeysResult>AccessKeyMetadata>member>AccessKeyId"`
		Error string   `xml:"Error>Code"`
	}
	s.must(xml.NewDecoder(response.Body).Decode(&answer))
	if response.StatusCode != http.StatusOK && answer.Error != "NoSuchEntity" {
		s.Fatalf("listing access keys: %s, %s", response.Status, answer.Error)
	}
	return answer.IDs
}

func TestAnAccessKeyAlternatesOnAnIntervalWithNeverMoreThanTwoAlive(t *testing.T) {
	s := newScene(t)
	page, err := os.ReadFile("../../docs/minted.md")
	s.must(err)
	_, recipe, _ := strings.Cut(string(page), "```yaml\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	stateKey := make([]byte, 32)
	_, _ = rand.Read(stateKey)
	s.putSecret("state-key", map[string]string{"key": watchFor(hex.EncodeToString(stateKey))})
	s.startConsumers("Deployment")
	s.kubectl(strings.NewReplacer(`"uploader"`+"\n", `"`+s.namespace+"\"\n", "720h", "5s", "10m", "1s").Replace(recipe), "apply", "--filename=-")

	var used, slots []string
	look := func() {
		live := s.secretData("uploader")
		id, alive := live["AWS_ACCESS_KEY_ID"], s.accessKeys(s.namespace)
		if len(alive) > 2 {
			t.Fatalf("the user has the keys %q", alive)
		}
		if id == "" || id != s.secretData("uploader")["AWS_ACCESS_KEY_ID"] {
			return
		}
		if !slices.Contains(alive, id) {
			t.Fatalf("the live Secret has key %s, and the user has %q", id, alive)
		}
		if !slices.Contains(used, id) {
			used = append(used, id)
			s.watchForOutput(live["AWS_SECRET_ACCESS_KEY"], "iam", "uploader|"+names.Minted("uploader"))
			for key, value := range s.secretData(names.Minted("uploader")) {
				if slot, _, _ := strings.Cut(key, "."); value == live["AWS_SECRET_ACCESS_KEY"] {
					slots = append(slots, slot)
				}
			}
		}
	}
	for count := 1; count <= 3; count++ {
		s.awaitRotation("uploader", fmt.Sprint("at key ", count), func(v1alpha1.SecretRotationStatus, metav1.Condition) bool {
			look()
			return len(used) == count
		})
	}
	s.patchRotation("uploader", `{"spec":{"suspend":true}}`)
	s.awaitRotation("uploader", "done retiring", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		look()
		return status.Version == 3 && status.Step == "" && status.Replaced == nil && status.Renewal == nil
	})
	alive := s.accessKeys(s.namespace)
	if !slices.Equal(slots, []string{"a", "b", "a"}) || len(alive) != 2 || slices.Contains(alive, used[0]) || slices.Contains(alive, used[1]) {
		t.Errorf("the live Secret had the keys %q of the slots %q, and the user now has %q", used, slots, alive)
	}

	// IAM itself refuses a third key, so an attempt at one would show as a failure.
	s.ready("iam")
	if ended := s.renewals(); !slices.Equal(ended, []string{"b Succeeded", "a Succeeded", "a Succeeded", "b Succeeded"}) {
		t.Errorf("the renewals were %q", ended)
	}
}

// renewals lists the slot and the phase of each Renew Run, in order.
func (s *scene) renewals() (found []string) {
	s.Helper()
	var runs v1alpha1.RunList
	s.must(bed.kube.List(s.Context(), &runs, client.InNamespace(s.namespace)))
	slices.SortFunc(runs.Items, func(a, b v1alpha1.Run) int { return int(a.Spec.Number - b.Spec.Number) })
	for _, run := range runs.Items {
		if run.Spec.Renewal != nil {
			found = append(found, fmt.Sprint(run.Spec.Renewal.Slot, " ", run.Status.Phase))
		}
	}
	return found
}

const twoTokens = `
resource "probe_password" "a" {
  name = "a"
}
resource "probe_password" "b" {
  name = "b"
  # lifecycle
}
output "a" {
  value     = probe_password.a.result
  sensitive = true
}
output "b" {
  value     = probe_password.b.result
  sensitive = true
}
`

func TestAMintedSlotIsAdoptedUntouchedAndItsRenewalPassesTheGuardAndTheGates(t *testing.T) {
	s := newScene(t)
	token := func(slot string) string { return s.probe.Value(slot, "result") }
	made := func(slot string) int {
		return len(slices.DeleteFunc(s.probe.Events(), func(e probe.Event) bool { return e.Op != probe.Create || e.Name != slot }))
	}
	s.create(s.workspace("app", strings.Replace(twoTokens, "# lifecycle", "lifecycle { replace_triggered_by = [probe_password.a] }", 1)))
	s.ready("app")
	adopted := token("b")
	s.putSecret("api", map[string]string{"token": adopted})

	// The outputs are read, and the slot adopted, past a change that waits for approval.
	s.edit("app", func(ws *v1alpha1.Workspace) {
		ws.Spec.Approval = v1alpha1.ApprovalManual
		ws.Spec.Source.Inline["main.tf"] = twoTokens + `resource "probe_password" "extra" { name = "extra" }`
	})
	change := s.awaiting("app", "")
	rotation := &v1alpha1.SecretRotation{ObjectMeta: s.meta("api"), Spec: v1alpha1.SecretRotationSpec{SecretKeyRef: &v1alpha1.KeyReference{Name: "api", Key: "token"}}}
	for _, slot := range []string{"a", "b"} {
		rotation.Spec.Slots = append(rotation.Spec.Slots, v1alpha1.Slot{
			Name: slot, Resource: &v1alpha1.MintingResource{Workspace: "app", Address: "probe_password." + slot},
			Outputs: map[string]v1alpha1.OutputName{"token": v1alpha1.OutputName(slot)},
		})
	}
	s.create(rotation)
	s.awaitRotation("api", "on slot b", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		return status.ActiveSlot == "b" && status.Version == 1
	})

	// In the applied module, replacing a would replace b too.
	s.requestRotation("api")
	s.await("app", "refusing the renewal", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return slices.ContainsFunc(ws.Status.Renewals, func(p v1alpha1.RenewalProgress) bool {
			return p.LastRun != nil && p.LastRun.Reason == v1alpha1.ReasonRenewalRefused && strings.Contains(p.LastRun.Message, "in use, probe_password.b")
		})
	})
	s.annotate("app", v1alpha1.ApproveAnnotation, change.ID)
	renewal := s.awaiting("app", change.ID)
	if !slices.Contains(renewal.Addresses, "probe_password.a") || made("a") != 1 || made("extra") != 1 {
		t.Fatalf("the plan changes %q; a has been made %d times, and the change applied %d times", renewal.Addresses, made("a"), made("extra"))
	}
	s.secretIs("api", map[string]string{"token": adopted})

	s.annotate("app", v1alpha1.ApproveAnnotation, renewal.ID)
	retirement := s.awaiting("app", renewal.ID)
	s.secretIs("api", map[string]string{"token": token("a")})
	if token("b") != adopted || made("a") != 2 || made("b") != 1 {
		t.Fatalf("before the retirement, a has been made %d times and b %d", made("a"), made("b"))
	}
	s.annotate("app", v1alpha1.ApproveAnnotation, retirement.ID)
	s.inEffect("api", 2)
	s.secretIs("api", map[string]string{"token": token("a")})
	if ws := s.ready("app"); token("b") == adopted || made("a") != 2 || made("b") != 2 || ws.Status.LastHandledOperation != "" {
		t.Errorf("in the end a has been made %d times and b %d, and the last operation is %q", made("a"), made("b"), ws.Status.LastHandledOperation)
	}
}
