//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/test/probe"
)

func TestThePluginRotatesTwoSlotsRewritesRollsBackAndRotatesManyAtOnce(t *testing.T) {
	s := newScene(t)
	login := s.passwordRotation("login", &v1alpha1.Generate{})
	login.Labels, login.Spec.RetireAfter = map[string]string{"team": "shop"}, &metav1.Duration{Duration: time.Hour}
	for _, name := range []string{"a", "b"} {
		login.Spec.Slots = append(login.Spec.Slots, v1alpha1.Slot{
			Name: name, SecretKeyRef: &v1alpha1.KeyReference{Name: "slots", Key: name}, Data: map[string]v1alpha1.Text{"username": v1alpha1.Text(name)},
		})
	}
	s.create(s.workspace("app", ephemeralStrings("a", "b")+probeSink("a", "var.a", "1")+probeSink("b", "var.b", "1"),
		fromKey("a", "slots", "a"), fromKey("b", "slots", "b")), login)
	s.inEffect("login", 1)
	s.ready("app")
	// livePassword checks that the live Secret has this slot's user, and a password that the probe holds for it.
	livePassword := func(slot string) string {
		t.Helper()
		live := s.secretData("db")
		if live["username"] != slot {
			t.Fatalf("the live Secret has the user %q, want %q", live["username"], slot)
		}
		s.holds(slot, "value_wo", live["password"])
		return watchFor(live["password"])
	}
	first := livePassword("a")
	s.piped("rollback login").exits(1, "nothing to undo")
	s.piped("verify login").exits(1, "set spec.verify")

	s.piped("rotate login --wait").exits(0, "slot b: Delivering", "probe_secret.b modified", "slot b: Published", "slot b: Restarting", "slot b: Retiring", "slot a works until")
	second := livePassword("b")
	s.holds("a", "value_wo", first)

	var status view.RotationStatus
	s.must(json.Unmarshal([]byte(s.piped("status rotation/login -o json").exits(0)), &status))
	user := s.kubectl("", "auth", "whoami", "--output=jsonpath={.status.userInfo.username}")
	if status.ActiveSlot != "b" || status.Slots[0].State != view.SlotReplaced || !status.Delivered || status.Verified != "" || status.History[0].Actors[0].Name != user {
		t.Errorf("after a request by %s, the status is %+v", user, status)
	}
	s.piped("status rotation/login --wait").exits(0, "not yet retired", "kubectl silken rollback login")
	s.piped("tree app").exits(0, "Secret slots/b  rotated by login")

	s.probe.Set("b", "value_wo", "changed by hand")
	s.piped("rewrite login --wait").exits(0, "probe_secret.b modified")
	if livePassword("b") != second {
		t.Error("rewrite made a new value")
	}

	s.patchRotation("login", `{"spec":{"suspend":true}}`)
	s.piped("rollback login --wait").exits(0, "RollingBack")
	if livePassword("a") != first {
		t.Error("the rollback did not bring the first value back")
	}
	s.piped("rollback login").exits(1, "already had a rollback", user+" (unverified)")

	s.patchRotation("login", `{"spec":{"suspend":false,"retireAfter":null}}`)
	for name, team := range map[string]string{"asleep": "shop", "token": "shop", "foreign": "bank"} {
		s.putSecret(name, map[string]string{"password": canary()})
		other := s.passwordRotation(name, &v1alpha1.Generate{})
		other.Labels, other.Spec.SecretKeyRef.Name, other.Spec.Suspend = map[string]string{"team": team, "scene": s.namespace}, name, name == "asleep"
		s.create(other)
	}
	token, foreign := s.secretData("token")["password"], s.secretData("foreign")["password"]
	s.piped("rotate -l team=nobody").exits(1, "matches team=nobody")
	s.piped("rotate --all -l team=shop --wait").exits(1, "login: probe_secret.b modified", "Done: login", "Done: token", "asleep is suspended", "1 of 3 did not rotate: asleep")
	third := livePassword("b")
	if slices.Contains([]string{first, second}, third) || s.probe.Value("a", "value_wo") == first {
		t.Error("rotate --all returned before slot b had a new value and slot a was retired")
	}
	if watchFor(s.secretData("token")["password"]) == token || s.secretData("foreign")["password"] != foreign {
		t.Error("rotate --all did not keep to its selector")
	}
	everywhere := s.startWithPlugin(nil, "kubectl", strings.Fields("silken rotate -A --wait --timeout="+patience.String()+" -l team=bank,scene="+s.namespace)...)
	if everywhere.exits(0, "Done: "+s.namespace+"/foreign"); watchFor(s.secretData("foreign")["password"]) == foreign {
		t.Error("rotate -A did not reach another namespace")
	}

	s.patchRotation("login", `{"spec":{"rollbackAfter":"20s"}}`)
	s.probe.Fail(probe.Update, "a", "the database is down")
	s.piped("rotate login --wait").exits(3, "probe_secret.a failed", "RollingBack", "RolledBack")
	if livePassword("b") != third {
		t.Error("a rotation that was rolled back changed the live value")
	}
}
