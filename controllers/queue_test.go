//go:build integration

package controllers_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/queue"
)

// tenant is a namespace with several Workspaces, each of which reads the Secret of its own name.
type tenant struct{ *fixture }

func newTenant(t *testing.T) tenant {
	f := &fixture{WithT: gomega.NewWithT(t), t: t, namespace: server.Namespace(t)}
	f.SetDefaultEventuallyTimeout(time.Minute)
	f.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	return tenant{f}
}

// operate runs an operator for this tenant and any others that the options name.
func (n tenant) operate(options controllers.Options) (stop func()) {
	options.Namespaces = append(options.Namespaces, n.namespace)
	options.Scratch, options.DefaultState.Bucket, options.Runner.Image = n.t.TempDir(), "shared", "silken:test"
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := controllers.NewManager(ctx, server.Config, options)
	n.must(err)
	var running sync.WaitGroup
	running.Go(func() { err = mgr.Start(ctx) })
	stop = func() {
		cancel()
		running.Wait()
		n.must(err)
	}
	n.t.Cleanup(stop)
	return stop
}

func (n tenant) add(name string, set labels.Set) {
	ws := &v1alpha1.Workspace{ObjectMeta: n.meta(name)}
	ws.Labels, ws.Spec.Source.Inline = set, map[string]string{"main.tf": ""}
	ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &v1alpha1.KeyReference{Name: name, Key: "password"}}}
	n.must(server.Client.Create(n.t.Context(), &corev1.Secret{ObjectMeta: n.meta(name), StringData: map[string]string{"password": "one"}}))
	n.must(server.Client.Create(n.t.Context(), ws))
}

// admitted waits for a Run to have left the queue.
func (n tenant) admitted(name string) *v1alpha1.Run {
	n.t.Helper()
	run := &v1alpha1.Run{}
	n.Eventually(func() (*metav1.Time, error) { err := n.reading(name, run)(); return run.Status.AdmittedAt, err }).
		ShouldNot(gomega.BeNil(), "Run %s is not admitted", name)
	n.must(n.reading(run.Status.Pod, &corev1.Pod{})())
	return run
}

// queued waits for a Workspace to say that its Run is queued, and returns that Run, which must say so too and have no pod.
func (n tenant) queued(name string) *v1alpha1.Run {
	n.t.Helper()
	reason := func(conditions []metav1.Condition) v1alpha1.Reason {
		reason, _, _ := condition.Explanation(conditions)
		return reason
	}
	ws, run := &v1alpha1.Workspace{}, &v1alpha1.Run{}
	n.Eventually(func() v1alpha1.Reason { n.must(n.reading(name, ws)()); return reason(ws.Status.Conditions) }).
		Should(gomega.Equal(v1alpha1.ReasonQueued), "Workspace %s", name)
	n.must(n.reading(ws.Status.ActiveRun, run)())
	n.Expect(reason(run.Status.Conditions)).To(gomega.Equal(v1alpha1.ReasonQueued))
	n.Expect(n.reading(names.Runner(run.Name), &corev1.Pod{})()).To(notFound)
	return run
}

// finish waits for a Run to be admitted, and lets it succeed.
func (n tenant) finish(name string, adjust ...func(*contract.Report)) {
	n.t.Helper()
	run := n.admitted(name)
	n.report(run, func(report *contract.Report) {
		succeeded(report)
		for _, change := range adjust {
			change(report)
		}
	})
	n.Eventually(n.phase(run)).Should(gomega.Equal(v1alpha1.RunSucceeded))
}

// finishLongAgo ends a Run as the operator would have, a while ago, with a pod that stays.
func (n tenant) finishLongAgo(name string, ago time.Duration) {
	n.t.Helper()
	run := n.admitted(name)
	patch := client.MergeFrom(run.DeepCopy())
	run.Status.ApplyStarted, run.Status.StateExists, run.Status.Warm = true, true, true
	condition.Verdict{State: condition.Ready, Reason: v1alpha1.ReasonSucceeded}.End(run, v1alpha1.RunSucceeded, time.Now().Add(-ago))
	n.must(server.Client.Status().Patch(n.t.Context(), run, patch))
}

func TestBothCapsHoldAcrossARestartAndAFullNamespaceHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	a, b := newTenant(t), newTenant(t)
	options := controllers.Options{Namespaces: []string{b.namespace}, Limits: queue.Limits{Total: 3, PerNamespace: 2}}
	stop := a.operate(options)
	for _, name := range []string{"one", "two"} {
		a.add(name, nil)
		a.admitted(name + "-1")
	}
	a.add("three", nil)
	a.queued("three")
	b.add("one", nil)
	b.admitted("one-1")
	b.add("two", nil)
	b.queued("two")

	stop()
	a.operate(options)
	// Only the new operator can have queued this one, so it has seen the others too.
	b.add("unwanted", nil)
	b.queued("unwanted")
	a.queued("three")
	b.queued("two")

	b.finish("one-1")
	b.admitted("two-1")
	a.queued("three")
	b.must(server.Client.Delete(t.Context(), &v1alpha1.Workspace{ObjectMeta: b.meta("unwanted")}))
	b.Eventually(b.reading("unwanted", &v1alpha1.Workspace{})).Should(notFound)
	a.finish("one-1")
	a.admitted("three-1")
}

func TestAPodIsMadeToStayOnlyIfNoRunIsWaitingForItsSlot(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	options := controllers.Options{Limits: queue.Limits{Total: 1}}
	options.Runner.KeepWarm = &metav1.Duration{Duration: time.Hour}
	n.operate(options)
	n.add("a", nil)
	n.admitted("a-1")
	for _, name := range []string{"b", "c"} {
		n.add(name, nil)
		n.queued(name)
	}
	for _, c := range []struct{ run, stay string }{{"a-1", "1h0m0s"}, {"b-1", "0s"}, {"c-1", "1h0m0s"}} {
		pod := &corev1.Pod{}
		n.must(n.reading(n.admitted(c.run).Status.Pod, pod)())
		n.Expect(pod.Spec.Containers[0].Args).To(gomega.ContainElement("--keep-warm="+c.stay), c.run)
		n.finish(c.run)
	}
}

func TestRotationsGoFirstThenChangesThenDriftChecks(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.operate(controllers.Options{Limits: queue.Limits{Total: 1}})
	// By name, as by age, the order would be the opposite.
	n.add("rotated", nil)
	n.finish("rotated-1", func(report *contract.Report) {
		report.Rotations = []v1alpha1.Rotation{{Source: "var.password", Version: 1, Sinks: []string{"probe_secret.db"}, SinkCount: 1}}
	})
	n.add("checked", nil)
	n.admitted("checked-1")
	n.add("ahead", nil)
	n.queued("ahead")
	n.finishLongAgo("checked-1", 2*time.Hour)
	n.admitted("ahead-1")

	n.Expect(n.queued("checked").Spec.Cause).To(gomega.Equal(v1alpha1.CauseInterval))
	n.add("edited", nil)
	n.Expect(n.queued("edited").Spec.Cause).To(gomega.Equal(v1alpha1.CauseChange))
	n.patch(&corev1.Secret{ObjectMeta: n.meta("rotated")}, `{"stringData":{"password":"two"}}`)
	n.Expect(n.queued("rotated").Spec.Cause).To(gomega.Equal(v1alpha1.CauseRotation))

	// With one slot, each is admitted only if it is next.
	for _, run := range []string{"ahead-1", "rotated-2", "edited-1", "checked-2"} {
		n.finish(run)
	}
}

func TestThePodThatHasBeenIdleLongestGivesWayWhenThePoolIsFull(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	options := controllers.Options{Limits: queue.Limits{Total: 2}}
	options.Runner.KeepWarm = &metav1.Duration{Duration: time.Hour}
	n.operate(options)
	for name, idleFor := range map[string]time.Duration{"recent": time.Minute, "stale": 10 * time.Minute} {
		n.add(name, nil)
		n.finishLongAgo(name+"-1", idleFor)
	}
	pods := func(selector client.MatchingLabels) func() ([]corev1.Pod, error) {
		return func() ([]corev1.Pod, error) {
			var list corev1.PodList
			err := server.Client.List(t.Context(), &list, client.InNamespace(n.namespace), selector)
			return list.Items, err
		}
	}
	n.Eventually(pods(client.MatchingLabels{"silken.dev/runner": "idle"})).Should(gomega.HaveLen(2))

	n.add("new", nil)
	n.admitted("new-1")
	n.Eventually(pods(nil)).Should(gomega.ConsistOf(gomega.HaveField("Name", "recent-1-runner"), gomega.HaveField("Name", "new-1-runner")))
}

func TestEachShardHasItsOwnWorkspacesAndSlotsAndANewLabelMovesAQueuedRun(t *testing.T) {
	t.Parallel()
	n, east, west := newTenant(t), labels.Set{"shard": "east"}, labels.Set{"shard": "west"}
	untouched := func(name string) {
		t.Helper()
		ws := &v1alpha1.Workspace{}
		n.must(n.reading(name, ws)())
		n.Expect(ws.Finalizers).To(gomega.BeEmpty())
		n.Expect(ws.Status.Conditions).To(gomega.BeEmpty())
	}
	n.add("nobodys", nil)
	n.add("western", west)
	n.add("eastern", east)
	n.operate(controllers.Options{Shard: east.AsSelector(), Limits: queue.Limits{Total: 1}})
	n.admitted("eastern-1")
	n.add("moving", east)
	n.queued("moving")
	untouched("western")

	n.operate(controllers.Options{Shard: west.AsSelector(), Limits: queue.Limits{Total: 2}})
	n.admitted("western-1")
	n.queued("moving")
	n.patch(&v1alpha1.Workspace{ObjectMeta: n.meta("moving")}, `{"metadata":{"labels":{"shard":"west"}}}`)
	n.admitted("moving-1")
	untouched("nobodys")
}
