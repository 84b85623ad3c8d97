//go:build integration

package secretrotation

import (
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// scenario is one rotation, from a namespace at rest.
type scenario struct {
	name    string
	prepare func(*fixture, v1alpha1.SecretRotationSpec)
	cause   func(*fixture, v1alpha1.SecretRotationSpec)
	// leastWrites keeps the test from passing by striking nothing.
	leastWrites int32
	version     int64
	previous    string
	faults      []fault
}

func TestARotationSurvivesAFaultAtEveryWrite(t *testing.T) {
	t.Parallel()
	adopt := func(f *fixture, spec v1alpha1.SecretRotationSpec) {
		f.createSecret("old")
		f.deliver("a")
		f.createRotation("db", spec)
	}
	for _, c := range []scenario{
		{"a request", adopt, func(f *fixture, _ v1alpha1.SecretRotationSpec) { f.request("1") }, 9, 2, "old", []fault{died, refused, unanswered}},
		{"an edit", adopt, func(f *fixture, _ v1alpha1.SecretRotationSpec) { f.setKey("password", "new") }, 4, 2, "", []fault{died}},
		{
			"a first value",
			func(*fixture, v1alpha1.SecretRotationSpec) {},
			func(f *fixture, spec v1alpha1.SecretRotationSpec) { f.createRotation("db", spec) },
			10, 1, "", []fault{unanswered},
		},
	} {
		for _, what := range c.faults {
			t.Run(c.name+" and "+string(what), func(t *testing.T) {
				t.Parallel()
				nth := int32(1)
				for ; c.survives(t, &saboteur{fault: what, nth: nth}); nth++ {
					t.Logf("survived at write %d", nth)
				}
				if nth <= c.leastWrites {
					t.Errorf("only %d writes were struck", nth-1)
				}
			})
		}
	}
}

// survives runs the scenario and checks its end. It returns false if that came before the saboteur's write.
// Every reconcile is by a new Reconciler, so nothing can be carried over in memory.
func (c scenario) survives(t *testing.T, s *saboteur) bool {
	f := newFixture(t)
	reconcileAfresh := func() error {
		f.reconciler = &Reconciler{Client: interceptor.NewClient(server.Client, s.funcs()), Reader: server.Client, Events: &f.events, Clock: f.clock}
		_, err := f.reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Namespace: f.namespace, Name: "db"}})
		return err
	}
	store := workload("StatefulSet", "store")
	f.createWorkload(api)
	f.createWorkload(store)
	f.createWorkspace("a")
	spec := generated(api, store)
	spec.PreviousKey = "previous"
	c.prepare(f, spec)
	f.must(reconcileAfresh())
	before := f.live()

	s.armed = true
	c.cause(f, spec)
	var sink string
	for round := 0; round == 0 || readyCondition(f.rotation("db")).Status != metav1.ConditionTrue || f.status().Version < c.version; round++ {
		f.Expect(round).To(BeNumerically("<", 10), "the rotation does not end")
		if err := reconcileAfresh(); err != nil {
			f.Expect(err).To(MatchError(ContainSubstring(string(s.fault))))
		}
		s.armed = !s.struck()
		// The Workspace runs once, so a second generated value could never be published.
		if sink == "" && (f.staged() != "" || f.live() != before) {
			f.Expect([]int{f.restarts(api), f.restarts(store)}).To(HaveEach(0))
			sink = f.deliver("a")
		}
	}

	s.armed = false
	f.expectRest()
	f.Expect(f.status().Version).To(Equal(c.version))
	f.Expect(f.live()).To(And(Equal(sink), Not(Equal(before))))
	f.Expect(string(f.secret("db").Data["previous"])).To(Equal(c.previous))
	f.Expect(f.staged()).To(BeEmpty())
	f.Expect([]int{f.restarts(api), f.restarts(store)}).To(HaveEach(1))
	return s.struck()
}
