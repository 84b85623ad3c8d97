//go:build integration

package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/apiserver"
)

var api apiserver.Server

func TestMain(m *testing.M) { os.Exit(api.Run(m)) }

// startReplica runs a manager for the shard "a", which competes for the namespace's lease.
func startReplica(t *testing.T, namespace string) (scrape func() map[string]float64, stop func()) {
	g, registry := gomega.NewWithT(t), prometheus.NewPedanticRegistry()
	mgr, err := manager.New(api.Config, manager.Options{
		Scheme: api.Client.Scheme(), Metrics: server.Options{BindAddress: "0"},
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		LeaderElection: true, LeaderElectionID: "a", LeaderElectionNamespace: namespace, LeaderElectionReleaseOnCancel: true,
		LeaseDuration: new(2 * time.Minute), RenewDeadline: new(time.Minute), RetryPeriod: new(100 * time.Millisecond),
	})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	g.Expect(Register(t.Context(), mgr, registry, labels.SelectorFromSet(labels.Set{"shard": "a"}))).To(gomega.Succeed())
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		g.Expect(<-ended).To(gomega.Succeed())
	})
	t.Cleanup(stop)
	g.Expect(mgr.GetCache().WaitForCacheSync(ctx)).To(gomega.BeTrue())
	return func() map[string]float64 { return gather(t, registry) }, stop
}

func TestOnlyTheLeaderReportsAndOnlyOnItsOwnShard(t *testing.T) {
	g, namespace, ctx := gomega.NewWithT(t), api.Namespace(t), t.Context()
	g.SetDefaultEventuallyTimeout(time.Minute)
	add := func(name, shard string) (*v1alpha1.Workspace, *v1alpha1.Run) {
		ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"shard": shard}}}
		ws.Spec.Source.Inline = map[string]string{"main.tf": ""}
		g.Expect(api.Client.Create(ctx, ws)).To(gomega.Succeed())
		run := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-1"}, Spec: v1alpha1.RunSpec{
			Workspace: v1alpha1.WorkspaceReference{LocalReference: v1alpha1.LocalReference{Name: name}, UID: ws.UID},
			Number:    1, Type: v1alpha1.RunApply, Cause: v1alpha1.CauseChange, Digest: "d", TargetDigest: "d",
			Target: v1alpha1.Target{Configuration: ws.Spec.Configuration},
		}}
		g.Expect(api.Client.Create(ctx, run)).To(gomega.Succeed())
		return ws, run
	}
	report := func(run *v1alpha1.Run, status string) {
		g.Expect(api.Client.Status().Patch(ctx, run, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))).To(gomega.Succeed())
	}
	has := func(sample string, value float64) gomega.OmegaMatcher { return gomega.HaveKeyWithValue(sample, value) }
	ws, early := add("early", "a")
	_, late := add("late", "a")
	_, foreign := add("foreign", "b")
	own := "silken_workspace_drifted " + namespace + " "

	leader, stop := startReplica(t, namespace)
	g.Eventually(leader).Should(has("silken_leader", 1))
	standby, _ := startReplica(t, namespace)
	g.Expect(leader()).To(gomega.And(has("silken_queue_depth", 2), has(own+"early", 0), gomega.Not(gomega.HaveKey(own+"foreign"))))

	// One watch brings these in order, so the first has been passed over when the second is counted.
	report(foreign, `{"phase":"Failed"}`)
	report(early, `{"phase":"Succeeded"}`)
	g.Eventually(leader).Should(has("silken_runs_total Succeeded Apply", 1))
	g.Expect(leader()).To(has("silken_runs_total Failed Apply", 0))
	g.Expect(standby()).To(gomega.Equal(map[string]float64{"silken_leader": 0}))

	for _, shard := range []string{"b", "a"} {
		rotation := &v1alpha1.SecretRotation{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: shard, Labels: map[string]string{"shard": shard}},
			Spec:       v1alpha1.SecretRotationSpec{SecretKeyRef: &v1alpha1.KeyReference{Name: shard, Key: "password"}},
		}
		g.Expect(api.Client.Create(ctx, rotation)).To(gomega.Succeed())
		rotation.Status.Rollback = &v1alpha1.Rollback{Requested: shard == "b", Time: metav1.Now()}
		g.Expect(api.Client.Status().Update(ctx, rotation)).To(gomega.Succeed())
	}
	g.Eventually(leader).Should(has("silken_rollbacks_total Automatic", 1))
	g.Expect(leader()).To(has("silken_rollbacks_total Requested", 0))

	stop()
	g.Eventually(standby).Should(gomega.And(has("silken_leader", 1), has("silken_queue_depth", 1)))
	report(early, `{"engineEnded":true}`)
	report(late, `{"phase":"Held"}`)
	g.Eventually(standby).Should(has("silken_runs_total Held Apply", 1))
	g.Expect(standby()).To(has("silken_runs_total Succeeded Apply", 0))

	g.Expect(api.Client.Delete(ctx, ws)).To(gomega.Succeed())
	g.Eventually(standby).Should(gomega.And(has(own+"late", 0), gomega.Not(gomega.HaveKey(gomega.HaveSuffix(" early")))))
}

func TestAnOperatorThatMayNotReviewTokensServesNobodyAndSaysWhy(t *testing.T) {
	g := gomega.NewWithT(t)
	account, token := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: api.Namespace(t), Name: "silken"}}, &authenticationv1.TokenRequest{}
	g.Expect(api.Client.Create(t.Context(), account)).To(gomega.Succeed())
	g.Expect(api.Client.SubResource("token").Create(t.Context(), account, token)).To(gomega.Succeed())
	config := rest.AnonymousClientConfig(api.Config)
	config.BearerToken = token.Status.Token
	httpClient, err := rest.HTTPClientFor(config)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	guard, err := newGuard(config, httpClient)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	handler, err := guard(logr.Discard(), http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request got through") }))
	g.Expect(err).NotTo(gomega.HaveOccurred())

	request, response := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token.Status.Token)
	handler.ServeHTTP(response, request)
	g.Expect(response.Code).To(gomega.Equal(http.StatusServiceUnavailable))
	g.Expect(response.Body.String()).To(gomega.ContainSubstring("system:auth-delegator"))
}
