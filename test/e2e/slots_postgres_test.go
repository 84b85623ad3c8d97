//go:build e2e

package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

var secondRole = regexp.MustCompile(`(?s)variable "password_b" \{.*?\}|resource "postgresql_role" "b" \{.*?\}`)

// withOneUser turns the example into what a team has before slots: role a, whose password is in the live Secret.
func (p *shop) withOneUser() {
	password := canary()
	p.putSecret("db", map[string]string{
		"username": p.role("a"), "password": password, "DATABASE_URL": fmt.Sprintf("postgres://%s:%s@%s:5432/%s", p.role("a"), password, bed.ip, p.namespace),
	})
	p.ws.Spec.Source.Inline["main.tf"] = secondRole.ReplaceAllString(p.ws.Spec.Source.Inline["main.tf"], "")
	p.ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{fromKey("password_a", "db", "password")}
	p.rotation.Spec.Slots = nil
}

// withSecondSink sends a slot's password to the probe's object "copy" too, once PostgreSQL has it.
func (p *shop) withSecondSink(slot string) {
	files := p.ws.Spec.Source.Inline
	files["main.tf"] = strings.Replace(files["main.tf"], "required_providers {", "required_providers {\nprobe = { source = \"silken.test/silken/probe\" }", 1) +
		probeSink("copy", "var.password_"+slot, "1\n  depends_on = [postgresql_role."+slot+"]")
	p.ws.Spec.Env = p.probeEnv()
}

// The scene is serial because its logins take most of a small machine, and would starve other tests' runners.
func TestSlotsAreAdoptedAndRotatedTenTimesWithNoFailedLogin(t *testing.T) {
	p := newShop(newSerialScene(t))
	twoRoles, twoSlots := p.ws.Spec.DeepCopy(), p.rotation.Spec.DeepCopy()
	p.withOneUser()
	p.rotation.Spec = v1alpha1.SecretRotationSpec{SecretKeyRef: twoSlots.SecretKeyRef, Generate: &v1alpha1.Generate{}, Restart: twoSlots.Restart}
	p.open()
	p.ready("db")
	first := p.secretData("db")
	p.exemptEnvironment()
	p.serve(p.deployment("api", fromEnvironment), p.deployment("slow", fromSubPath, lighter, "-ready-after=8s", "-linger=2s"), p.deployment("mounting", fromMount, lighter))
	adopting, mounting := p.podsOf("api"), p.podsOf("mounting")

	twoSlots.Restart = append(twoSlots.Restart, v1alpha1.Workload{Kind: "Deployment", LocalReference: v1alpha1.LocalReference{Name: "slow"}})
	change(p.scene, p.rotation, func(r *v1alpha1.SecretRotation) { r.Spec = *twoSlots })
	before := p.get("db")
	p.edit("db", func(ws *v1alpha1.Workspace) { ws.Spec.Configuration = twoRoles.Configuration })
	p.afterRun(before)
	if status := p.atRest(1); status.ActiveSlot != "a" || p.secretData("db-slots")["a"] != first["password"] {
		t.Fatalf("the present credential did not become slot a: %+v", status)
	}
	p.secretIs("db", first)
	p.neverRestarted("api", adopting)
	p.noLoginFailed()

	for version := int64(2); version <= 11; version++ {
		old, asked := p.liveURL(), time.Now()
		p.requestRotation("db")
		p.until(func() string { return unmetUnless(p.liveURL() != old, "the Secret has not switched") })
		toSwitch := time.Since(asked)
		p.switched(version, []string{"b", "a"}[version%2], old)
		t.Logf("version %d: switched %.1fs after the request, and retired after %.1fs", version, toSwitch.Seconds(), time.Since(asked).Seconds())
		for _, class := range []string{`[0-9]`, `[A-Z]`, `[a-z]`, `[-._~]`} {
			if !regexp.MustCompile(class).MatchString(p.secretData("db")["password"]) {
				t.Errorf("version %d has none of %s", version, class)
			}
		}
	}
	p.neverRestarted("mounting", mounting)
	p.logLogins()
}

// These shorten a limit once the step is seen to be stuck. One that was short all along would strike a healthy step on a busy machine.
const (
	shortRollbackAfter = `{"spec":{"rollbackAfter":"1s"}}`
	shortCheckTimeout  = `{"spec":{"verify":{"timeout":"1s"}}}`
)

// overruns lets the time of the step run out, and waits for the rollback to begin.
func (p *shop) overruns(shorten, cause string) {
	p.Helper()
	p.patchRotation("db", "%s", shorten)
	status := p.awaitRotation("db", "rolling back", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool { return status.Rollback != nil })
	p.patchRotation("db", `{"spec":{"rollbackAfter":"15m","verify":{"timeout":"2m"}}}`)
	if status.Rollback.Requested || !strings.Contains(status.Rollback.Message, cause) {
		p.Errorf("the rollback is %+v, want one because of %q", status.Rollback, cause)
	}
}

// rolledBackTo waits for the end of a rollback, and checks that the live Secret is as it was and logs in.
func (p *shop) rolledBackTo(url string) {
	p.Helper()
	p.awaitRotation("db", "rolled back", func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return status.Step == "" && status.History[0].Outcome == v1alpha1.OutcomeRolledBack && ready.Reason == string(v1alpha1.ReasonRolledBack)
	})
	if p.liveURL() != url {
		p.Fatal("the live Secret is not as it was")
	}
	p.logsIn(url)
	p.everyAppLogsIn()
}

// neverRollsOut requests a rotation whose pods do not become ready, and returns the URL that it published.
func (p *shop) neverRollsOut() (published string) {
	p.Helper()
	p.requestRotation("db")
	p.atStep(v1alpha1.StepRestarting, `Deployment "api"`)
	p.until(func() string {
		running := 0
		for _, pod := range p.podsOf("api") {
			if faults.Running(&pod) && pod.DeletionTimestamp == nil {
				running++
			}
		}
		return unmetUnless(running == 4, "%d pods run, want two old and two new ones", running)
	})
	published = p.liveURL()
	p.logsIn(published)
	p.overruns(shortRollbackAfter, "did not roll out")
	return published
}

// servePicky starts a Deployment that becomes ready with no credential but the present one.
func (p *shop) servePicky(flags ...string) {
	p.Helper()
	api := p.deployment("api", fromSubPath, flags...)
	p.onlyWithPresentURL(&api.Spec.Template.Spec)
	p.serve(api)
}

func TestSlotsRollBackFromAFailingCheckRolloutOrWorkspaceWithNoFailedLogin(t *testing.T) {
	p := newShop(newScene(t))
	p.withSecondSink("b")
	p.open()
	p.servePicky(lighter)
	live := p.liveURL()

	p.asAdmin(`revoke connect on database %[1]q from public, %[2]q; grant connect on database %[1]q to %[3]q`, p.namespace, p.role("owner"), p.role("a"))
	p.requestRotation("db")
	p.atStep(v1alpha1.StepVerifying, "exit status 1")
	p.overruns(shortCheckTimeout, "did not log in")
	p.rolledBackTo(live)
	p.noLoginFailed()
	p.asAdmin(`grant connect on database %q to public`, p.namespace)

	published := p.neverRollsOut()
	p.rolledBackTo(live)
	p.isRefused(published)
	p.noLoginFailed()

	p.probe.Fail(probe.Update, "copy", "out of order")
	p.requestRotation("db")
	p.atStep(v1alpha1.StepDelivering, "out of order")
	p.overruns(shortRollbackAfter, "out of order")
	p.rolledBackTo(live)
	p.noLoginFailed()
	p.logLogins()
}

func TestOneCredentialRollsBackFromAFailingRolloutCheckOrWorkspaceToALiveSecretThatLogsIn(t *testing.T) {
	p := newShop(newScene(t))
	p.withOneUser()
	p.withSecondSink("a")
	p.open()
	p.ready("db")
	p.servePicky(lighter)
	live := p.liveURL()

	published := p.neverRollsOut()
	p.rolledBackTo(live)
	p.isRefused(published)

	change(p.scene, p.check, func(check *corev1.PodTemplate) { p.onlyWithPresentURL(&check.Template.Spec) })
	p.requestRotation("db")
	p.atStep(v1alpha1.StepVerifying, "exit status 1")
	p.isRefused(live)
	p.overruns(shortCheckTimeout, "did not log in")
	p.rolledBackTo(live)

	mend := p.probe.Fail(probe.Update, "copy", "out of order")
	p.requestRotation("db")
	p.atStep(v1alpha1.StepDelivering, "out of order")
	p.isRefused(live)
	p.overruns(shortRollbackAfter, "out of order")
	// PostgreSQL has the live password again while the other sink is still down.
	p.until(func() string {
		_, err := p.actsAs(live)
		return unmetUnless(err == nil, "the live Secret does not log in: %v", err)
	})
	mend()
	p.rolledBackTo(live)
	p.holds("copy", "value_wo", p.secretData("db")["password"])

	// This is also what shows that the tally sees a failure.
	if count := p.tally.Count("api"); count.Refused == 0 {
		t.Errorf("one credential was changed with no gap: %+v", count)
	}
	p.logLogins()
}

func TestAPasswordChangedBehindSilkensBackIsNoticedAndWrittenAgain(t *testing.T) {
	p := newShop(newScene(t))
	p.open()
	live := p.liveURL()
	p.asAdmin(`alter role %q password '%s'`, p.role("a"), canary())
	p.isRefused(live)
	// Set only now, so that the refusal above cannot race with the repair.
	p.patchRotation("db", `{"spec":{"verify":{"interval":"10s"}}}`)

	if note := p.event("db", "Rewriting"); !strings.Contains(note, "does not log in") {
		t.Errorf("the event says %q", note)
	}
	p.delivered("db", "var.password_a", 2)
	p.awaitRotation("db", "verified again", func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && status.Version == 1 && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.VerifiedCondition)
	})
	p.logsIn(live)
	p.patchRotation("db", `{"spec":{"verify":{"interval":null}}}`)
}

func TestAJobHoldsTheRetirementWhileSelectedAndCopiedConsumersRestart(t *testing.T) {
	p, other := newShop(newScene(t)), newSerialScene(t)
	t.Cleanup(other.stopApplications)
	other.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: other.namespace, Name: "db", Annotations: map[string]string{v1alpha1.AcceptFromAnnotation: p.namespace + "/db"},
	}})
	spec := &p.rotation.Spec
	spec.Restart, spec.RestartSelector = nil, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpExists}}}
	spec.CopyTo = []v1alpha1.Copy{{
		Namespace: other.namespace, LocalReference: v1alpha1.LocalReference{Name: "db"},
		Restart: []v1alpha1.Workload{{Kind: "Deployment", LocalReference: v1alpha1.LocalReference{Name: "remote"}}},
	}}
	p.open()
	job := &batchv1.Job{ObjectMeta: p.meta("report"), Spec: batchv1.JobSpec{Template: p.loadPod("report", fromSubPath, lighter)}}
	job.Labels, job.Spec.Template.Spec.RestartPolicy = map[string]string{"app": "report"}, corev1.RestartPolicyNever
	remote := p.deployment("remote", fromSubPath, lighter)
	remote.Namespace = other.namespace
	p.create(job)
	p.serve(p.deployment("selected", fromSubPath, lighter), remote)
	p.until(func() string { return unmetUnless(p.tally.Count("report").Tried > 0, "the Job has not begun") })
	working, old := p.podsOf("report"), p.liveURL()

	p.requestRotation("db")
	p.atStep(v1alpha1.StepRetiring, fmt.Sprintf(`waiting for pod "%s/%s"`, p.namespace, working[0].Name))
	p.until(func() string {
		left := len(p.podsOf("selected")) + len(other.podsOf("remote"))
		return unmetUnless(left == 4, "the Deployments have %d pods", left)
	})
	// Nothing else holds the old slot now, and the Job goes on using it.
	tried := p.tally.Count("report").Tried
	p.until(func() string { return unmetUnless(p.tally.Count("report").Tried > tried+20, "the Job has stopped") })
	if status := p.atStep(v1alpha1.StepRetiring, working[0].Name); status.Renewal != nil {
		t.Errorf("the slot that the Job uses is being renewed: %+v", status.Renewal)
	}
	p.logsIn(old)

	p.tally.End("report")
	p.switched(2, "b", old)
	other.secretIs("db", p.secretData("db"))
	p.neverRestarted("report", working)
	if count := p.tally.Count("report"); count.Failed > 0 || count.Users[p.role("a")] != count.Tried {
		t.Errorf("the Job's logins were %+v, want all as slot a", count)
	}
	p.logLogins()
}

// holdRole keeps PostgreSQL from changing a role. awaited returns once it has been asked to.
func (p *shop) holdRole(slot string) (awaited, release func()) {
	p.Helper()
	conn := p.asAdmin(`begin; alter role %q connection limit -1`, p.role(slot))
	awaited = func() {
		p.until(func() string {
			var waiting bool
			p.must(conn.QueryRow(p.Context(), `select exists (select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid)))`).Scan(&waiting))
			return unmetUnless(waiting, "nothing waits to change role %s", slot)
		})
	}
	return awaited, func() { p.must(conn.Close(p.Context())) }
}

// One crash strikes four rotations, each held at another step.
func TestKillingTheOperatorAtEachStepOfASwitchFailsNoLogin(t *testing.T) {
	steps := []v1alpha1.RotationStep{v1alpha1.StepDelivering, v1alpha1.StepVerifying, v1alpha1.StepRestarting, v1alpha1.StepRetiring}
	shops, old := map[v1alpha1.RotationStep]*shop{}, map[v1alpha1.RotationStep]string{}
	for _, step := range steps {
		p := newShop(newSerialScene(t))
		p.create(p.check, p.rotation, p.ws)
		shops[step] = p
	}
	for step, p := range shops {
		p.atRest(1)
		p.exemptEnvironment()
		p.serve(p.deployment("api", fromEnvironment, lighter))
		old[step] = p.liveURL()
	}
	delivering, verifying, restarting, retiring := shops[steps[0]], shops[steps[1]], shops[steps[2]], shops[steps[3]]
	writingB, releaseB := delivering.holdRole("b")
	writingA, releaseA := retiring.holdRole("a")
	change(verifying.scene, verifying.check, func(check *corev1.PodTemplate) {
		check.Template.Labels, check.Template.Spec.SchedulingGates = map[string]string{"app": "check"}, []corev1.PodSchedulingGate{{Name: "silken.test/held"}}
	})
	verifying.patchRotation("db", `{"spec":{"verify":{"timeout":"10m"}}}`)
	paused := &appsv1.Deployment{ObjectMeta: restarting.meta("api")}
	change(restarting.scene, paused, func(d *appsv1.Deployment) { d.Spec.Paused = true })

	for _, p := range shops {
		p.requestRotation("db")
	}
	writingB()
	writingA()
	verifying.until(func() string { return unmetUnless(len(verifying.podsOf("check")) == 1, "there is no checking pod") })
	for step, p := range shops {
		p.atStep(step, "")
	}

	operator := delivering.leadingOperator("")
	delivering.must(faults.KillContainer(t.Context(), operator))
	// A new pod, since the kubelet would make later tests wait ever longer for this one.
	delivering.must(bed.kube.Delete(t.Context(), operator, client.GracePeriodSeconds(0)))
	// Each step ends while no operator leads.
	releaseB()
	releaseA()
	change(verifying.scene, &verifying.podsOf("check")[0], func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
	change(restarting.scene, paused, func(d *appsv1.Deployment) { d.Spec.Paused = false })
	delivering.leadingOperator(operator.Name)

	for _, step := range steps {
		shops[step].switched(2, "b", old[step])
		t.Logf("killed while %s", step)
		shops[step].logLogins()
	}
}

func TestThePublicHalfOfAGeneratedKeyIsDeliveredBeforeThePrivateOneIsPublished(t *testing.T) {
	s := newScene(t)
	s.watchForValues()
	s.create(
		s.passwordRotation("db", &v1alpha1.Generate{Type: v1alpha1.ValueEd25519}),
		s.workspace("app", ephemeralStrings("public")+probeSink("db", "var.public", "1"), fromKey("public", "db", "password"+v1alpha1.PublicSuffix)),
	)
	sinkHasThePublicHalf := func() {
		t.Helper()
		live := s.secretData("db")
		s.holds("db", "value_wo", live["password.pub"])
		privatePEM, _ := pem.Decode([]byte(live["password"]))
		publicPEM, _ := pem.Decode([]byte(live["password.pub"]))
		if privatePEM == nil || publicPEM == nil {
			t.Fatal("a half is not in PEM")
		}
		private, err := x509.ParsePKCS8PrivateKey(privatePEM.Bytes)
		s.must(err)
		public, err := x509.ParsePKIXPublicKey(publicPEM.Bytes)
		s.must(err)
		if key, ok := private.(ed25519.PrivateKey); !ok || !key.Public().(ed25519.PublicKey).Equal(public) {
			t.Errorf("the halves, %T and %T, are no Ed25519 pair", private, public)
		}
		// The line of base64, without its armour.
		watchFor(strings.Split(live["password"], "\n")[1])
	}
	s.inEffect("db", 1)
	s.ready("app")
	sinkHasThePublicHalf()

	first, writing := s.secretData("db"), s.probe.Hold(probe.Update, "db")
	s.requestRotation("db")
	s.reached(writing)
	s.secretIs("db", first)
	writing.Release()
	s.inEffect("db", 2)
	sinkHasThePublicHalf()
	if s.secretData("db")["password"] == first["password"] {
		t.Error("the key is as it was")
	}
}
