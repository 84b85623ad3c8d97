package unreadable_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

const workspaces = "/apis/silken.dev/v1alpha1/namespaces/shop/workspaces"

// canned answers every request with itself.
type canned string

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(string(c)))}, nil
}

func through(t *testing.T, path, answer string) string {
	t.Helper()
	response, err := unreadable.Tolerate(canned(answer)).RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func workspace(spec, status string) string {
	return fmt.Sprintf(`{"kind":"Workspace","metadata":{"name":"db"},"spec":{"suspend":true,%s},"status":{"deletionGeneration":9007199254740993,%s}}`, spec, status)
}

func TestAnUnreadableObjectLosesOnlyTheValuesAtFaultAndNamesThem(t *testing.T) {
	const spec, status = `"approval":"Auto"`, `"lineage":"l"`
	limit := func(quantity string) string { return `"runner":{"resources":{"limits":{"cpu":"` + quantity + `"}}}` }
	for _, c := range []struct{ spec, status, fields string }{
		{spec, `"conditions":[{"type":"A"},{"lastTransitionTime":"2026-01-01t00:00:00z"}]`, ".status.conditions[1].lastTransitionTime"},
		{`"windows":[{"duration":"1w"}]`, `"lastRun":{"failures":2147483648}`, ".spec.windows[0].duration, .status.lastRun.failures"},
		{spec, `"observedGeneration":1e30`, ".status.observedGeneration"},
		{`"varFiles":["a",1]`, status, ".spec.varFiles"},
		{limit("1e1.5"), status, ".spec.runner.resources.limits.cpu"},
		{limit("1e-999999999"), status, ".spec.runner.resources.limits.cpu"},
		{limit("+1.E000999999999"), status, ".spec.runner.resources.limits.cpu"},
		{limit(strings.Repeat("9", 100_000) + "Ki"), status, ".spec.runner.resources.limits.cpu"},
	} {
		g, bad := gomega.NewWithT(t), workspace(c.spec, c.status)
		var single v1alpha1.Workspace
		var list v1alpha1.WorkspaceList
		var event struct{ Object v1alpha1.Workspace }
		g.Expect(json.Unmarshal([]byte(through(t, workspaces+"/db/status", bad)), &single)).To(gomega.Succeed())
		g.Expect(json.Unmarshal([]byte(through(t, workspaces, `{"items":[`+bad+","+workspace(spec, status)+"]}")), &list)).To(gomega.Succeed())
		g.Expect(json.Unmarshal([]byte(through(t, "/proxy/apis/silken.dev/v1alpha1/workspaces", `{"type":"ADDED","object":`+bad+"}\n")), &event)).To(gomega.Succeed())
		g.Expect(unreadable.Err(&list.Items[1])).To(gomega.Succeed())
		for _, ws := range []*v1alpha1.Workspace{&single, &list.Items[0], &event.Object} {
			g.Expect(unreadable.Err(ws)).To(gomega.MatchError(`Workspace "db" has a value that Silken cannot read: correct or remove ` + c.fields))
			g.Expect(ws.Spec.Suspend).To(gomega.BeTrue())
			g.Expect(ws.Status.DeletionGeneration).To(gomega.Equal(int64(9007199254740993)))
		}
	}
}

func TestEveryOtherAnswerPassesAsItCame(t *testing.T) {
	const failure = `{"code":410,"kind":"Status","metadata":{},"status":"Failure"}`
	for answer, path := range map[string]string{
		workspace(`"source":{"git":{"ref":"12e45678"},"inline":{"a":"\"1e99999"}}`, `"lineage":"1e-99999"`): workspaces,
		workspace(`"runner":{"resources":{"limits":{"cpu":"1e0003","memory":"12e9"}}}`, `"lineage":""`):     workspaces,
		failure: workspaces,
		strings.Repeat(`{"object":`+failure+`,"type":"ERROR"}`, 2): workspaces,
		workspace(`"interval":"never"`, `"lineage":""`):            "/apis/example.com/v1alpha1/workspaces",
	} {
		gomega.NewWithT(t).Expect(through(t, path, answer)).To(gomega.Equal(answer))
	}
}
