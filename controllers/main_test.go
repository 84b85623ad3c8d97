//go:build integration

// These tests run the whole manager against a real API server with no kubelet, and play the runner themselves.
package controllers_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/controllers/run"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/apiserver"
)

var server apiserver.Server

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// fixture is a namespace with Secret "db", Workspace "app" that reads it, and a manager.
type fixture struct {
	*gomega.WithT
	t         *testing.T
	namespace string
	stop      func()
}

func newFixture(t *testing.T, adjust func(*v1alpha1.WorkspaceSpec)) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{WithT: gomega.NewWithT(t), t: t, namespace: server.Namespace(t)}
	f.SetDefaultEventuallyTimeout(time.Minute)
	f.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	ws := &v1alpha1.Workspace{ObjectMeta: f.meta("app")}
	ws.Spec.Source.Inline = map[string]string{"main.tf": ""}
	ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "password"}}}
	adjust(&ws.Spec)
	f.must(server.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: f.meta("db"), StringData: map[string]string{"password": "one"}}))
	f.must(server.Client.Create(t.Context(), ws))
	f.startManager()
	return f
}

func plain(*v1alpha1.WorkspaceSpec) {}

func (f *fixture) startManager() {
	ctx, cancel := context.WithCancel(context.Background())
	mgr, err := controllers.NewManager(ctx, server.Config, controllers.Options{
		Namespaces: []string{f.namespace}, Scratch: f.t.TempDir(), DefaultState: v1alpha1.S3State{Bucket: "shared"}, Runner: run.PodDefaults{Runner: v1alpha1.Runner{Image: "silken:test"}},
	})
	f.must(err)
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	f.stop = sync.OnceFunc(func() {
		cancel()
		f.must(<-ended)
	})
	f.t.Cleanup(f.stop)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	f.Expect(err).NotTo(gomega.HaveOccurred())
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

// reading returns a function that reads the named object into into.
func (f *fixture) reading(name string, into client.Object) func() error {
	return func() error {
		return server.Client.Get(f.t.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, into)
	}
}

func (f *fixture) workspace() *v1alpha1.Workspace {
	ws := &v1alpha1.Workspace{}
	f.must(f.reading("app", ws)())
	return ws
}

func (f *fixture) patch(object client.Object, patch string) {
	f.t.Helper()
	f.must(server.Client.Patch(f.t.Context(), object, client.RawPatch("application/merge-patch+json", []byte(patch))))
}

// run waits for a Run and its pod.
func (f *fixture) run(number int64) *v1alpha1.Run {
	f.t.Helper()
	found := &v1alpha1.Run{}
	f.Eventually(f.reading(names.Runner(names.Run("app", number)), &corev1.Pod{})).Should(gomega.Succeed())
	f.must(f.reading(names.Run("app", number), found)())
	return found
}

// report hands over a report as a Run's runner would.
func (f *fixture) report(run *v1alpha1.Run, change func(*contract.Report)) {
	f.t.Helper()
	report := contract.Report{Host: names.Host(run.Name, run.UID)}
	change(&report)
	text, err := report.Encode()
	f.must(err)
	f.handOver(run, text)
}

func (f *fixture) handOver(run *v1alpha1.Run, text string) {
	f.t.Helper()
	f.patch(&corev1.ConfigMap{ObjectMeta: f.meta(names.Report(cmp.Or(run.Status.Pod, names.Runner(run.Name))))}, fmt.Sprintf(`{"data":{%q:%q}}`, contract.ReportKey(run.Name), text))
}

// phase returns a function that reads a Run's phase.
func (f *fixture) phase(run *v1alpha1.Run) func() v1alpha1.RunPhase {
	return func() v1alpha1.RunPhase {
		f.must(f.reading(run.Name, run)())
		return run.Status.Phase
	}
}

// begin claims a Run and starts its apply.
func (f *fixture) begin(run *v1alpha1.Run) {
	f.t.Helper()
	f.report(run, applying)
	f.Eventually(f.phase(run)).Should(gomega.Equal(v1alpha1.RunRunning))
}

func applying(report *contract.Report) {
	report.Phase, report.ApplyStarted, report.StateExists = v1alpha1.RunRunning, true, true
}

func succeeded(report *contract.Report) {
	applying(report)
	report.Phase, report.Reason = v1alpha1.RunSucceeded, v1alpha1.ReasonSucceeded
}

// settle lets a Run succeed, and waits for the Workspace to have taken that in.
func (f *fixture) settle(number int64) {
	f.t.Helper()
	f.report(f.run(number), succeeded)
	f.Eventually(func() *v1alpha1.RunSummary { return f.workspace().Status.LastRun }).
		Should(gomega.And(gomega.Not(gomega.BeNil()), gomega.HaveField("Number", number)))
}

func (f *fixture) expectReason(want v1alpha1.Reason) {
	f.t.Helper()
	f.Eventually(func() v1alpha1.Reason {
		reason, _, _ := condition.Explanation(f.workspace().Status.Conditions)
		return reason
	}).Should(gomega.Equal(want))
}
