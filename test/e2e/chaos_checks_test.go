//go:build e2e

package e2e

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/probe"
)

// settle waits until Silken says that all that was asked is done, and checks at once that it is.
func (m *chaosMember) settle(s *scene) *v1alpha1.Workspace {
	s.Helper()
	if m.generated {
		s.awaitRotation(m.name, "done with the last request", func(status v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
			m.active = chaosSlot(status.ActiveSlot)
			return ready.Status == metav1.ConditionTrue && status.Step == "" && (!m.slotted || (status.Verification != nil && status.Verification.Passed)) &&
				status.LastHandledRequest == m.request && status.LastHandledVerify == m.verify && status.LastHandledRewrite == m.rewrite
		})
	}
	ws := s.await(m.name, "ready with the Secret's value", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		if ready.Status != metav1.ConditionTrue || ws.Status.ActiveRun != "" {
			return false
		}
		return !slices.ContainsFunc(m.slots(), func(slot chaosSlot) bool {
			expected, err := inputs.Expected(s.Context(), bed.kube, ws, nil, m.key(slot))
			s.must(err)
			return len(expected) != 1 || !slices.Contains(ws.Status.Delivered, expected[0])
		})
	})
	m.matchesSpec(s)
	for _, slot := range m.slots() {
		m.oneValuePerVersion(s, slot)
	}
	if m.slotted {
		m.retiredTheIdleSlot(s)
		s.until(func() string {
			return s.kubectl("", "get", "pods,secrets", "--output=name", "--selector=app.kubernetes.io/component=verify,"+v1alpha1.SecretRotationLabel+"="+m.name)
		})
	}
	m.createdNothingTwice(s)
	if s.inBucket(m.lock(s)) {
		s.Errorf("%s is Ready and its state is locked", m.name)
	}
	for _, name := range []string{names.Staging(m.name), names.Kept(m.name), names.Previous(m.name), names.Rescue(m.name, 0)} {
		s.gone(&corev1.Secret{ObjectMeta: s.meta(name)})
	}
	return ws
}

func (m *chaosMember) lock(s *scene) string { return s.stateKey(m.name) + ".tflock" }

func (m *chaosMember) unlocked(s *scene) {
	s.Helper()
	s.until(func() string { return unmetUnless(!s.inBucket(m.lock(s)), "%s's state is locked", m.name) })
}

func (m *chaosMember) matchesSpec(s *scene) {
	s.Helper()
	for _, slot := range m.slots() {
		password := s.secretData(m.key(slot).Name)[m.key(slot).Key]
		for _, sink := range chaosSinks {
			s.holds(m.sink(slot, sink), "value_wo", password)
		}
	}
	s.holds(m.object("labelled"), "label", strconv.Itoa(m.label))
	for i := range chaosMostExtras {
		if exists := s.probe.Exists(m.extra(i)); exists != (i < m.extras) {
			s.Errorf("%s exists: %t, with extras = %d", m.extra(i), exists, m.extras)
		}
	}
}

// oneValuePerVersion looks across the sinks, which share their source's versions. It hands generated values to the sweep.
func (m *chaosMember) oneValuePerVersion(s *scene, slot chaosSlot) {
	s.Helper()
	sent := map[string]string{}
	for _, sink := range chaosSinks {
		for _, write := range s.probe.Writes(m.sink(slot, sink)) {
			version, value := write.Values["value_wo_version"], write.Values["value_wo"]
			if earlier, used := sent[version]; !used {
				sent[version] = watchFor(value)
			} else if earlier != value {
				s.Errorf("version %s of %s stood for both %q and %q", version, m.name, earlier, value)
			}
		}
	}
}

// createdNothingTwice finds what a real system would now have two of. It leaves out the sink that
// rotations replace, since an interrupted rotation just retries.
func (m *chaosMember) createdNothingTwice(s *scene) {
	s.Helper()
	events := s.probe.Events()
	for _, object := range m.objects() {
		exists := false
		for _, event := range events {
			if event.Name != object || (event.Op != probe.Create && event.Op != probe.Delete) {
				continue
			}
			if exists && event.Op == probe.Create && !strings.HasSuffix(object, "replaced") {
				s.Errorf("%s was created while it existed", object)
			}
			exists = event.Op == probe.Create
		}
	}
}

// objects are all that the member may ever have made.
func (m *chaosMember) objects() []string {
	objects := []string{m.object("labelled")}
	for _, slot := range m.slots() {
		for _, sink := range chaosSinks {
			objects = append(objects, m.sink(slot, sink))
		}
	}
	for i := range chaosMostExtras {
		objects = append(objects, m.extra(i))
	}
	return objects
}

// destroyFleet shows what state had lost track of: a destroy leaves it behind.
func (s *scene) destroyFleet(fleet []*chaosMember) {
	s.Helper()
	s.kubectl("", "delete", "secretrotations,workspaces", "--all", "--wait=false")
	var secrets []string
	for _, m := range fleet {
		s.gone(&v1alpha1.Workspace{ObjectMeta: s.meta(m.name)})
		for _, object := range m.objects() {
			if s.probe.Exists(object) {
				s.Errorf("%s has outlived the destroy", object)
			}
		}
		if s.inBucket(m.lock(s)) {
			s.Errorf("%s's lock has outlived the destroy", m.name)
		}
		if secrets = append(secrets, "secret/"+m.name); m.slotted {
			secrets = append(secrets, "secret/"+m.key(m.active).Name)
		}
	}
	s.onlyLeft(secrets...)
	s.until(func() string { return s.kubectl("", "get", "poddisruptionbudgets", "--output=name") })
}
