//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/browser"
	"github.com/silken-operator/silken/test/probe"
)

// markup would show a picture, if the page took it for anything but text.
const markup = "<img src=/assets/icon.svg>"

type webScene struct {
	*scene
	*browser.Browser
}

// serve starts the web view, and opens it.
func (s webScene) serve(flags ...string) *pluginCall {
	s.Helper()
	call := s.startWithPlugin(nil, "kubectl", append([]string{"silken", "ui", "--open=false"}, flags...)...)
	call.shows("Ctrl-C")
	s.Open(regexp.MustCompile(`http://\S+`).FindString(call.stdout.String()))
	return call
}

// do clicks an action, and agrees by keyboard.
func (s webScene) do(verb string) {
	s.Helper()
	s.Click("#do-" + verb + ":not([aria-disabled])")
	s.Shows("dialog[open]", "?")
	s.Type(browser.Tab + browser.Enter)
}

func TestTheWebViewApprovesRotatesRollsBackAndCancelsWithinTheUsersRights(t *testing.T) {
	s := webScene{scene: newScene(t)}
	s.watchForValues()
	login := s.passwordRotation("login", &v1alpha1.Generate{})
	login.Spec.RetireAfter = &metav1.Duration{Duration: time.Hour}
	for _, name := range []string{"a", "b"} {
		login.Spec.Slots = append(login.Spec.Slots, v1alpha1.Slot{Name: name, SecretKeyRef: &v1alpha1.KeyReference{Name: "slots", Key: name}})
	}
	sinks := ephemeralStrings("a", "b") + probeSink("a", "var.a", "1") + probeSink("b", "var.b", "1")
	ws := s.workspace("app", sinks+labelled("first"), fromKey("a", "slots", "a"), fromKey("b", "slots", "b"))
	ws.Spec.Approval, ws.Spec.RotationApproval = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto
	s.create(ws, login, &v1alpha1.PlanPolicy{ObjectMeta: s.meta("note"), Spec: v1alpha1.PlanPolicySpec{
		Rules: []v1alpha1.PolicyRule{{Name: "any", Expression: "true", Action: v1alpha1.PolicyWarn, Message: "Mind " + markup}},
	}})
	s.Browser = browser.Start(t)
	owner := s.serve()

	s.Shows(".bar", "all namespaces", "Live")
	s.Shows("tbody", "e2e-")
	s.Type("/" + s.namespace + "/app")
	s.Shows("tbody:has(tr:only-child)", s.namespace+"/app", "Needs approval")
	if address := s.Evaluate("location.href"); !strings.HasSuffix(address, "/?q="+s.namespace+"%2Fapp") {
		t.Errorf("the address is %s, want the search in it and no token", address)
	}
	s.Type(browser.Tab + browser.Tab + browser.Tab + browser.Enter)
	s.Shows("main", "Plan awaiting approval", "probe_secret.thing will be created", `"first"`, "Mind "+markup, "kubectl silken approve app")

	// The plan changes while the question is on the screen.
	first := s.awaiting("app", "")
	s.Click("#do-approve")
	s.Shows("dialog[open]", first.ID)
	s.editMainTF("app", sinks+labelled(markup))
	s.awaiting("app", first.ID)
	s.Type(browser.Tab + browser.Enter)
	s.Shows("#said", "plan "+first.ID+" is not the one")
	s.Shows("main", "A newer plan", `"first"`)
	if approved := s.get("app").Annotations[v1alpha1.ApproveAnnotation]; approved != "" {
		t.Fatalf("plan %s was approved unseen", approved)
	}
	s.Click("#newer")
	s.Shows(".diff", markup)
	gate := s.probe.Hold(probe.Create, "thing")
	s.do("approve")
	s.Shows(".log", "probe_secret.thing: Creating")
	gate.Release()
	s.Shows(".log", "probe_secret.thing: Creation complete")
	s.Shows("main", "approved by ", "left no secret in state")
	s.holds("thing", "label", markup)
	if pictures := s.Evaluate("document.querySelectorAll('main img').length"); pictures != "0" {
		t.Error("text from the cluster has become markup")
	}

	s.inEffect("login", 1)
	old := s.secretData("db")["password"]
	s.Click(`main a[href^="/credentials/"]`)
	s.Shows(".graph", "slots/a", "app", "var.b", "probe_secret.b", "db/password")
	s.Click("#do-rotate")
	s.Type(browser.Escape)
	gate = s.probe.Hold(probe.Update, "b")
	s.do("rotate")
	s.Shows(".timeline [aria-current]", "Delivering")
	gate.Release()
	s.Shows(".timeline [aria-current]", "Retiring")
	s.holds("b", "value_wo", s.secretData("db")["password"])
	s.Shows(".facts", "Not yet retired")
	s.do("suspend")
	s.Shows("#do-rotate[aria-disabled]", "Rotate")
	s.do("rollback")
	s.Shows("tbody", "Rolling back", "rolled back by ")
	s.Shows(".graph", "Slot a · active")
	if s.secretData("db")["password"] != old || len(s.probe.Writes("b")) != 2 {
		t.Error("the first value is not back, or a question that was dismissed has rotated it")
	}

	s.Click(".links a")
	s.do("suspend")
	s.failing("app", v1alpha1.ReasonSuspended)
	s.do("resume")
	s.ready("app")
	gate = s.probe.HoldCancellable(probe.Read, "thing")
	s.do("run")
	s.reached(gate)
	s.do("cancel")
	s.failing("app", v1alpha1.ReasonCancelled)
	s.must(owner.command.Process.Signal(os.Interrupt))
	owner.exits(0)
	s.Shows("[role=alert]", "The plugin has stopped")

	viewer := &rbacv1.RoleBinding{ObjectMeta: s.meta("viewer"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "silken-view"}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.namespace}}}
	s.create(viewer)
	s.serve("--as="+s.namespace, "--namespace="+s.namespace)
	s.Shows(".urgent", "app", "Failed", "cancelled")
	s.Click("tbody a")
	s.Shows("main", "You may not patch Workspaces", "Log of Run")
	s.Shows("#do-run[aria-disabled]", "Run")
	s.must(bed.kube.Delete(t.Context(), viewer))
	s.Shows("[role=alert]", "The cluster cannot be read")
	if found := s.Errors(); len(found) > 0 {
		t.Errorf("the console has %q", found)
	}
}
