package ui

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// fleet has 5,000 Workspaces, and refuses to list SecretRotations.
type fleet struct {
	Cluster
	changes *kwatch.RaceFreeFakeWatcher
}

func (fleet) Ping(context.Context) error { return nil }

func (fleet) Command(_ context.Context, namespace, verb string, args ...string) (string, error) {
	return fmt.Sprint(namespace, " ", verb, args), nil
}

type listsOnly struct{}

func (listsOnly) IsWatchListSemanticsUnSupported() bool { return true }

func (f fleet) Source(kind client.ObjectList) cache.ListerWatcher {
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			list, allowed := kind.(*v1alpha1.WorkspaceList)
			if !allowed {
				return nil, fmt.Errorf("%T is forbidden", kind)
			}
			for i := range 5000 {
				list.Items = append(list.Items, v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint(i)}})
			}
			return list, nil
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (kwatch.Interface, error) { return f.changes, nil },
	}, listsOnly{})
}

func TestOnlyThePageItselfWithTheTokenIsAnswered(t *testing.T) {
	handler := New(t.Context(), fleet{changes: kwatch.NewRaceFreeFake()}, Scope{}, 8000, "token")
	const own, rotate = "127.0.0.1:8000", "POST /api/credentials/shop/db/rotate"
	for _, c := range []struct{ call, host, origin, token, want string }{
		{"GET /credentials/shop/db", own, "", "", "200 <!doctype"},
		{"GET /assets/main.js", "localhost:8000", "", "", "200 //"},
		{rotate, own, "http://" + own, "token", `200 "shop rotate[db]"`},
		{"POST /api/credentials/shop/db/suspend", own, "http://" + own, "token", `200 "shop suspend[rotation/db]"`},
		{"POST /api/workspaces/shop/db/approve?shown=p1", own, "http://" + own, "token", `200 "shop approve[db p1]"`},
		{"POST /api/workspaces/shop/db/export", own, "http://" + own, "token", "409"},
		{"GET /api/feed", own, "", "", "401"},
		{rotate, own, "http://" + own, "toke", "401"},
		{rotate, own, "", "token", "403"},
		{rotate, own, "null", "token", "403"},
		{rotate, own, "http://127.0.0.1:8001", "token", "403"},
		{"GET /api/feed", own, "https://example.com", "token", "403"},
		{"GET /", "example.com:8000", "", "", "403"},
		{rotate, "example.com:8000", "http://example.com:8000", "token", "403"},
	} {
		method, path, _ := strings.Cut(c.call, " ")
		request, response := httptest.NewRequestWithContext(t.Context(), method, "http://"+c.host+path, nil), httptest.NewRecorder()
		request.Header = http.Header{"Origin": {c.origin}, "Authorization": {"Bearer " + c.token}}
		handler.ServeHTTP(response, request)
		if got := fmt.Sprint(response.Code, " ", response.Body); !strings.HasPrefix(got, c.want) || response.Header().Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("%+v gives %.80q", c, got)
		}
	}
}

func TestTheFeedHasEveryRowOnceAndThenOnlyWhatChanges(t *testing.T) {
	g, cluster := gomega.NewWithT(t), fleet{changes: kwatch.NewRaceFreeFake()}
	b, revision := watch(t.Context(), cluster), uint64(0)
	since := func(from uint64) func() update {
		return func() (u update) {
			u, revision = b.since(from)
			return u
		}
	}
	g.Eventually(since(0), "1m", "100ms").Should(gomega.And(gomega.HaveField("Workspaces", gomega.HaveLen(5000)),
		gomega.HaveField("Loaded", true), gomega.HaveField("Refused", gomega.ContainSubstring("SecretRotationList is forbidden"))))

	cluster.changes.Modify(&v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "1", ResourceVersion: "7"}})
	cluster.changes.Delete(&v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "2", ResourceVersion: "8"}})
	g.Eventually(since(revision), "1m").Should(gomega.HaveField("Workspaces",
		gomega.And(gomega.HaveLen(2), gomega.HaveKeyWithValue("shop/1", gomega.HaveField("Seen", "7")), gomega.HaveKeyWithValue("shop/2", gomega.BeNil()))))
}

func TestWhatNeedsAPersonIsToldFromWhatOnlyWaits(t *testing.T) {
	const stalled, retrying = `, {type: Stalled, status: "True"}`, `, {type: Reconciling, status: "True"}`
	ready := func(status, reason string) string {
		return fmt.Sprintf(`{type: Ready, status: %q, reason: %s}`, status, reason)
	}
	for _, c := range []struct {
		conditions            string
		workspace, credential state
	}{
		{"", stateWorking, stateWorking},
		{ready("True", "Succeeded"), stateReady, stateReady},
		{`{type: Ready, status: "True", observedGeneration: 5}`, stateWorking, stateWorking},
		{ready("Unknown", "Progressing") + retrying, stateWorking, stateWorking},
		{ready("False", "AwaitingApproval"), stateApproval, stateApproval},
		{ready("False", "WindowClosed"), stateWaiting, stateWaiting},
		{ready("False", "DependencyNotReady") + retrying, stateWaiting, stateWaiting},
		{ready("False", "SecretNotFound") + retrying, stateFailed, stateFailed},
		{ready("False", "MaxAgeExceeded") + stalled, stateFailed, stateOverdue},
		{ready("False", "RotationHeld") + retrying, stateFailed, stateStuck},
		{ready("True", "Succeeded") + `, {type: Drifted, status: "True"}`, stateDrift, stateReady},
		{ready("Unknown", "Delivering") + `, {type: Diverged, status: "True"}`, stateWorking, stateStuck},
	} {
		g, ws, rotation := gomega.NewWithT(t), &v1alpha1.Workspace{}, &v1alpha1.SecretRotation{}
		g.Expect(yaml.Unmarshal([]byte("["+c.conditions+"]"), &ws.Status.Conditions)).To(gomega.Succeed())
		rotation.Status.Conditions = ws.Status.Conditions
		g.Expect([]state{newWorkspaceRow(ws).State, newCredentialRow(rotation).State}).To(gomega.Equal([]state{c.workspace, c.credential}), c.conditions)
	}
}
