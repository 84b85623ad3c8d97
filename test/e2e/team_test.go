//go:build e2e

package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
	"github.com/silken-operator/silken/internal/core/trail"
	"github.com/silken-operator/silken/test/probe"
)

// receiveEvents puts a webhook's address and key in Secret "hook", and returns the signed CloudEvents that it gets, a line each.
func (s *scene) receiveEvents() *transcript {
	received, key, path := &transcript{}, canary(), "/"+canary()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		witnessText(inMessages, "notification", string(body))
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		var event struct {
			SpecVersion, ID, Type, Source, Subject string
			Data                                   struct{ Reason, Command string }
		}
		if err != nil || json.Unmarshal(body, &event) != nil || event.SpecVersion != "1.0" || event.ID == "" || event.Source == "" || r.URL.Path != path ||
			r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			s.Errorf("this is no signed CloudEvent: %v %s", r.Header, body)
		}
		fmt.Fprintln(received, event.Type, event.Subject, event.Data.Reason, event.Data.Command)
	}))
	s.must(server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("tcp", bed.ip+":0")
	s.must(err)
	server.Start()
	s.Cleanup(server.Close)
	s.putSecret("hook", map[string]string{"address": server.URL + path, "signingKey": key})
	return received
}

func (s *scene) hears(received *transcript, line string) {
	s.Helper()
	s.until(func() string {
		if !strings.Contains(received.String(), line) {
			return fmt.Sprintf("the webhook has not had %q:\n%s", line, received)
		}
		return ""
	})
}

// checkTeamExample follows one change that policy holds, one that it denies, and a rotation, into the webhook and the trail.
func checkTeamExample(s *scene, manifest string) {
	received, user := s.receiveEvents(), s.kubectl("", "auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
	s.kubectl(strings.NewReplacer("type: Slack", "type: Webhook", "name: chat", "name: hook").Replace(manifest), "apply", "--filename=-")
	wide := &v1alpha1.ClusterPlanPolicy{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	wide.Spec.NamespaceSelector.MatchLabels = map[string]string{"kubernetes.io/metadata.name": s.namespace}
	wide.Spec.Rules = []v1alpha1.PolicyRule{{Name: "new", Expression: "changes.exists(c, 'create' in c.action)", Action: v1alpha1.PolicyRequireApproval}}
	s.create(wide)
	s.Cleanup(func() { s.must(bed.kube.Delete(context.Background(), wide)) })
	s.until(func() string {
		if said := s.kubectl("", "get", "clusterplanpolicy", wide.Name); !strings.Contains(said, "rule new denies every plan until it is corrected") {
			return said
		}
		return ""
	})

	s.newPassword()
	ws := s.workspace("app", oneSink+labelled("kept"), passwordVar())
	ws.Spec.Trail, ws.Spec.DeletionPolicy = true, v1alpha1.DeletionDestroy
	s.create(ws, s.passwordRotation("login", &v1alpha1.Generate{}))
	s.failing("app", v1alpha1.ReasonPolicyDenied, "rule new of ClusterPlanPolicy/"+wide.Name, "does not compile")
	s.hears(received, "dev.silken.failed app PolicyDenied kubectl silken status app -n "+s.namespace)

	s.kubectl("", "patch", "clusterplanpolicy", wide.Name, "--type=merge", `--patch={"spec":{"rules":[
		{"name":"new","expression":"changes.exists(c, 'create' in c.actions)","action":"RequireApproval"},
		{"name":"keep","expression":"run.type == 'Destroy'"}]}}`)
	plan := s.awaiting("app", "")
	s.hears(received, "dev.silken.awaitingapproval app AwaitingApproval kubectl silken approve app")
	if s.probe.Exists("db") {
		s.Fatal("a plan was applied against the policy")
	}
	s.piped("plan app").exits(0, "RequireApproval by rule new")
	s.piped("approve app %s --wait", plan.ID).exits(0)
	s.hears(received, "dev.silken.recovered app")

	// The provider's error quotes the new password.
	mend := s.probe.FailEchoing(probe.Update, "db", "refused")
	s.watchForValues()
	s.piped("rotate login").exits(0)
	s.hears(received, "dev.silken.failed app ApplyFailed")
	mend()
	s.inEffect("login", 2)
	s.holds("db", "value_wo", s.secretData("db")["password"])
	s.hears(received, "dev.silken.rotated login Request")

	var exported view.Trail
	s.until(func() string {
		exported = view.Trail{} // Decoding would keep what an entry leaves out from the one that was in its place.
		s.must(json.Unmarshal([]byte(s.piped("history app --trail -o json").exits(0)), &exported))
		if !slices.ContainsFunc(exported.Entries, func(e trail.Entry) bool { return e.Rotation != nil }) {
			return fmt.Sprintf("the trail has no rotation: %+v", s.get("app").Status.Trail)
		}
		return ""
	})
	approval := []v1alpha1.Actor{{Act: v1alpha1.ActApprove, Subject: plan.ID, Name: user}}
	approved := slices.IndexFunc(exported.Entries, func(e trail.Entry) bool {
		return slices.Equal(e.Actors, approval) && e.Run.Plan.ID == plan.ID && e.Run.Plan.Add == 2 && e.Run.Versions[0].Version == 1
	})
	// The denial need not be the oldest: the SecretRotation supersedes a Run that was made before it and has not begun.
	denied := slices.IndexFunc(exported.Entries, func(e trail.Entry) bool { return e.Run != nil && e.Run.Reason == v1alpha1.ReasonPolicyDenied })
	if approved < 0 || denied < approved {
		s.Errorf("the trail has the approval at %d and the denial, which is older, at %d:\n%s", approved, denied, exported.Draw(text.Style{}))
	}
	s.piped("history rotation/login --trail").exits(0, "SecretRotation login", "version 2, live from 20", "not verified", user+" (unverified)")

	s.must(bed.kube.Delete(s.Context(), ws))
	s.failing("app", v1alpha1.ReasonPolicyDenied, "rule keep")
	s.holds("thing", "label", "kept")

	// Its last Run reaches the trail before it goes, and can be read afterwards.
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.DeletionPolicy = v1alpha1.DeletionRetain })
	s.gone(ws)
	s.piped("history s3://%s/%s", defaultBucket, s.stateKey("app")).exits(0, "Destroy, +0 ~0 -2", "approved by "+user)
}

func checkPoliciesExample(s *scene, manifest string) {
	s.kubectl(manifest, "apply", "--filename=-")
	s.kubectl("", "wait", "planpolicy/guard-rails", "--for=condition=Ready", fmt.Sprint("--timeout=", patience))
}
