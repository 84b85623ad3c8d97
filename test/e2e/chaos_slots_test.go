//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// chaosSlot names a value that has sinks of its own.
type chaosSlot string

// chaosNoSlot is the one value of a member that has no slots.
const chaosNoSlot chaosSlot = ""

func (slot chaosSlot) prefix() string {
	if slot == chaosNoSlot {
		return ""
	}
	return string(slot) + "_"
}

func (m *chaosMember) slots() []chaosSlot {
	if m.slotted {
		return []chaosSlot{"a", "b"}
	}
	return []chaosSlot{chaosNoSlot}
}

func (m *chaosMember) idle() chaosSlot { return m.slots()[1-slices.Index(m.slots(), m.active)] }

// chaosLoginPod logs in to the plain sink of the slot that its Secret names. It takes the member, and the probe server's host and port.
const chaosLoginPod = `
terminationGracePeriodSeconds: 1
automountServiceAccountToken: false
securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
volumes: [{name: login, secret: {secretName: %[1]s}}]
containers:
  - name: login
    image: localhost/silken:test
    imagePullPolicy: Never
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    volumeMounts: [{name: login, mountPath: /login}]
    command:
      - bash
      - -ec
      - |
        body='{"op":"login","name":"%[1]s/'$(</login/slot)'_plain","token":"'$(</login/password)'"}'
        exec 3<>/dev/tcp/%[2]s/%[3]s
        printf 'POST / HTTP/1.0\r\nContent-Length: %%d\r\n\r\n%%s' "${#body}" "$body" >&3
        [[ $(cat <&3) == *'{"stored":'* ]]
`

func (m *chaosMember) addSlots(s *scene, spec *v1alpha1.SecretRotationSpec) {
	s.Helper()
	endpoint, err := url.Parse(s.probe.URL)
	s.must(err)
	login := &corev1.PodTemplate{ObjectMeta: s.meta(m.name)}
	s.must(yaml.UnmarshalStrict(fmt.Appendf(nil, chaosLoginPod, m.name, endpoint.Hostname(), endpoint.Port()), &login.Template.Spec))
	s.create(login)
	spec.Verify = &v1alpha1.Verify{PodTemplateRef: v1alpha1.LocalReference{Name: m.name}, Timeout: &metav1.Duration{Duration: patience}}
	for _, slot := range m.slots() {
		spec.Slots = append(spec.Slots, v1alpha1.Slot{Name: string(slot), SecretKeyRef: new(m.key(slot)), Data: map[string]v1alpha1.Text{"slot": v1alpha1.Text(slot)}})
	}
}

// chaosRewrite has the slot in use written again with the value that it has.
var chaosRewrite = chaosChange{
	name:  "rewrite",
	calls: func(m *chaosMember) []chaosCall { return m.deliveryCalls(m.active) },
	make:  func(m *chaosMember, s *scene) { m.rewrite = m.ask(s, v1alpha1.RewriteAnnotation) },
}

// chaosVerify starts no Run, so only a fault of the check can meet it.
var chaosVerify = chaosChange{
	name: "verify",
	make: func(m *chaosMember, s *scene) { m.verify = m.ask(s, v1alpha1.VerifyAnnotation) },
}

// chaosSlotFaults meet a step of a SecretRotation with slots, where chaosFaults meet a Run.
var chaosSlotFaults = []struct {
	change chaosChange
	fault  chaosFault
}{
	{chaosRotate, chaosFault{name: "check refused at first", strike: (*chaosTurn).refuseCheckAtFirst}},
	{chaosRotate, chaosFault{name: "check refused until its timeout", strike: (*chaosTurn).refuseCheckToTheEnd}},
	{chaosRotate, chaosFault{name: "rolled back in mid-delivery", strike: (*chaosTurn).rollBackDelivery}},
	{chaosRotate, chaosFault{name: "rolled back after the switch", strike: (*chaosTurn).rollBackSwitch}},
	{chaosVerify, chaosFault{name: "live value refused", strike: (*chaosTurn).refuseLiveValue}},
}

func (t *chaosTurn) live() string { return t.secretData(t.m.name)["password"] }

func (t *chaosTurn) liveIs(want, when string) {
	t.Helper()
	if got := t.live(); got != want {
		t.Errorf("%s, the live Secret has %q, want %q", when, got, want)
	}
}

// refuseLogins makes the step's change, and waits until Silken has seen a pod fail to log in to a slot.
func (t *chaosTurn) refuseLogins(slot chaosSlot) (mend func()) {
	t.Helper()
	sink, earlier := t.m.sink(slot, "plain"), len(t.probe.Failures())
	mend = t.probe.Fail(probe.Login, sink, "logins are refused")
	t.Cleanup(mend)
	t.step.change.make(t.m, t.scene)
	t.awaitRotation(t.m.name, "reporting a refused login", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		refused := slices.ContainsFunc(t.probe.Failures()[earlier:], func(e probe.Event) bool { return e.Op == probe.Login && e.Name == sink })
		return refused && status.Verification != nil && status.Verification.Problem != ""
	})
	return mend
}

func (t *chaosTurn) refuseCheckAtFirst() {
	before := t.live()
	defer t.refuseLogins(t.m.idle())()
	t.liveIs(before, "while the check fails")
}

// refuseCheckToTheEnd shortens the timeout only once a pod has failed, so that no pod is given up for being slow to start.
func (t *chaosTurn) refuseCheckToTheEnd() {
	const timeout = `{"spec":{"verify":{"timeout":%q}}}`
	before, mend := t.live(), t.refuseLogins(t.m.idle())
	t.patchRotation(t.m.name, timeout, "1s")
	t.rolledBackTo(before)
	t.patchRotation(t.m.name, timeout, patience.String())
	mend()
	// Ready stays False after a rollback that nobody asked for, until the next rotation.
	t.step.change.make(t.m, t.scene)
}

func (t *chaosTurn) rollBackDelivery() {
	before, c := t.live(), t.catch(t.m.deliveryCalls(t.m.idle()), false)
	t.m.ask(t.scene, v1alpha1.RollbackAnnotation)
	t.rolledBackTo(before)
	c.gate.Release()
}

func (t *chaosTurn) rollBackSwitch() {
	const retireAfter = `{"spec":{"retireAfter":%q}}`
	before := t.live()
	t.patchRotation(t.m.name, retireAfter, "1h")
	t.step.change.make(t.m, t.scene)
	t.awaitRotation(t.m.name, "switched", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		return status.ActiveSlot == string(t.m.idle())
	})
	t.m.wasLive = append(t.m.wasLive, t.live())
	t.m.ask(t.scene, v1alpha1.RollbackAnnotation)
	t.awaitRotation(t.m.name, "switched back", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		return status.ActiveSlot == string(t.m.active)
	})
	t.patchRotation(t.m.name, retireAfter, "0s")
	t.rolledBackTo(before)
}

func (t *chaosTurn) rolledBackTo(value string) {
	t.Helper()
	t.awaitRotation(t.m.name, "rolled back", func(status v1alpha1.SecretRotationStatus, _ metav1.Condition) bool {
		return status.History[0].Outcome == v1alpha1.OutcomeRolledBack
	})
	t.liveIs(value, "after the rollback")
}

func (t *chaosTurn) refuseLiveValue() {
	sink, before := t.m.sink(t.m.active, "plain"), t.live()
	written := len(t.probe.Writes(sink))
	defer t.refuseLogins(t.m.active)()
	t.until(func() string {
		return unmetUnless(len(t.probe.Writes(sink)) > written, "%s has not been written again", sink)
	})
	t.liveIs(before, "after it was written again")
}

// retiredTheIdleSlot checks a member at rest: of the values that were ever published, only the live one logs in.
func (m *chaosMember) retiredTheIdleSlot(s *scene) {
	s.Helper()
	live := s.secretData(m.name)["password"]
	s.holds(m.sink(m.active, "plain"), "value_wo", live)
	if m.wasLive = append(m.wasLive, live); slices.Contains(m.wasLive, s.probe.Value(m.sink(m.idle(), "plain"), "value_wo")) {
		s.Errorf("slot %s of %s is at rest with a value that was once published", m.idle(), m.name)
	}
}

// sampleLogins checks ten times a second that each live Secret with slots would log in.
func (s *scene) sampleLogins(fleet []*chaosMember) (stop func()) {
	var sampler sync.WaitGroup
	ctx, cancel := context.WithCancel(s.Context())
	for _, m := range fleet {
		if !m.slotted {
			continue
		}
		sampler.Go(func() {
			samples := 0
			for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
				if err := m.logsIn(ctx, s); err != nil && !errors.Is(err, context.Canceled) {
					s.Error(err)
					return
				}
				samples++
			}
			s.Logf("the live Secret of %s matched its slot's sinks in all %d samples", m.name, samples)
		})
	}
	stop = func() {
		cancel()
		sampler.Wait()
	}
	s.Cleanup(stop)
	return stop
}

// logsIn leaves out the sink that a rewrite replaces, which is gone for a moment.
func (m *chaosMember) logsIn(ctx context.Context, s *scene) error {
	var live, since corev1.Secret
	if err := bed.kube.Get(ctx, s.key(m.name), &live); err != nil {
		return err
	}
	for _, temper := range []string{"plain", "sloppy"} {
		sink := m.sink(chaosSlot(live.Data["slot"]), temper)
		if held := s.probe.Value(sink, "value_wo"); held != string(live.Data["password"]) {
			// It does not count if the Secret was switched in between.
			if err := bed.kube.Get(ctx, s.key(m.name), &since); err != nil || since.ResourceVersion != live.ResourceVersion {
				return err
			}
			return fmt.Errorf("the live Secret %s has %q while %s holds %q", m.name, live.Data["password"], sink, held)
		}
	}
	return nil
}
