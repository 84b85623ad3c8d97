//go:build integration

package secretrotation

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestAValueIsPublishedOnlyOnceEveryReaderHasIt(t *testing.T) {
	f := started(t)
	f.createWorkload(api)
	f.createWorkspace("unrelated", v1alpha1.EphemeralVar{Name: "user", SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "user"}})
	spec := generated(api)
	spec.PreviousKey = "previous"
	f.adopt(spec, "a", "b")
	f.patch(f.secret("db"), `{"metadata": {"labels": {"l": "1"}, "annotations": {"a": "1"}}}`)

	f.request("1")
	value := f.awaitStaged()
	f.Expect(f.secret(names.Staging("db")).Labels).To(HaveKeyWithValue(v1alpha1.SecretRotationLabel, "db"))
	f.Expect(f.deliver("a")).To(Equal(value))
	f.fail("b", "the database is down")
	f.await("db", "False DeliveryFailed", `Workspace "b"`, "the database is down")
	f.Expect(f.status().Workspaces).To(HaveExactElements(
		And(HaveField("Name", "a"), HaveField("Delivered", true)), And(HaveField("Name", "b"), HaveField("Delivered", false))))
	f.Expect(f.status().LastHandledRequest).To(Equal("1"))
	f.Expect(f.live()).To(Equal("old"))
	f.Expect(f.restarts(api)).To(BeZero())

	f.fail("a", "another resource is broken")
	f.Expect(f.deliver("b")).To(Equal(value))
	f.awaitVersion(2)
	f.expectRest()
	live := f.secret("db")
	f.Expect(live.Data).To(Equal(map[string][]byte{"password": []byte(value), "previous": []byte("old"), "user": []byte("admin")}))
	f.Expect(live.Labels).To(Equal(map[string]string{"l": "1"}))
	f.Expect(live.Annotations).To(Equal(map[string]string{"a": "1"}))
	f.Expect(live.ManagedFields).To(ContainElement(HaveField("Manager", "silken")))
	f.Expect(f.staged()).To(BeEmpty())
	f.Expect(f.restarts(api)).To(Equal(1))
	f.Eventually(f.events.all).Should(HaveExactElements(HavePrefix("Normal Adopted"), HavePrefix("Normal RotationStarted"),
		HavePrefix("Warning SinkAhead"), HavePrefix("Warning DeliveryFailed"), HavePrefix("Normal Rotated"), HavePrefix("Normal Restarted")))
	f.Expect(fmt.Sprint(f.events.all(), f.rotation("db"), get(f, api.Name, &appsv1.Deployment{}))).NotTo(ContainSubstring(value))
}

func TestAWorkspaceThatOnlyWaitsIsNoFailureAndAnswersNoRequest(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.request("1")
	f.awaitStaged()

	for reason, want := range map[v1alpha1.Reason]string{
		v1alpha1.ReasonAwaitingApproval:   `False AwaitingApproval: Version 2 waits for approval. Workspace "a": about AwaitingApproval`,
		v1alpha1.ReasonDriftDetected:      `False AwaitingApproval: Version 2 waits for approval. Workspace "a": about DriftDetected`,
		v1alpha1.ReasonQueued:             `Unknown Delivering: Delivering version 2 through Workspace "a" (Queued)`,
		v1alpha1.ReasonWindowClosed:       `Unknown Delivering: Delivering version 2 through Workspace "a" (WindowClosed)`,
		v1alpha1.ReasonDependencyNotReady: `Unknown Delivering: Delivering version 2 through Workspace "a" (DependencyNotReady)`,
	} {
		f.setWorkspaceStatus("a", func(ws *v1alpha1.Workspace) {
			condition.Verdict{State: condition.Idle, Reason: reason, Message: "about " + string(reason)}.Set(&ws.Status.Conditions, ws.Generation)
		})
		f.await("db", want)
	}
	f.Expect(f.status().LastHandledRequest).To(BeEmpty())
	f.Expect(f.events.all()).NotTo(ContainElement(HavePrefix("Warning")))
	f.deliver("a")
	f.awaitVersion(2)
}

func TestARequestDuringARotationGetsOneOfItsOwn(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.request("1")
	first := f.awaitStaged()
	f.request("2")
	f.request("3")
	f.deliver("a")

	f.Eventually(f.staged).ShouldNot(BeElementOf("", first))
	f.Expect(f.live()).To(Equal(first))
	second := f.deliver("a")
	f.awaitVersion(3)
	f.expectRest()
	f.Expect(f.live()).To(Equal(second))
	f.Expect(f.status().LastHandledRequest).To(Equal("3"))
}

func TestAWorkspaceThatTheCacheHasMissedIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.intercept.List = func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		if _, hidden := list.(*v1alpha1.WorkspaceList); hidden {
			return nil
		}
		return c.List(ctx, list, options...)
	}
	f.start()
	f.adopt(generated(), "a")
	f.request("1")
	f.awaitStaged()

	f.await("db", "Unknown Delivering", `Workspace "a"`)
	f.expectRest()
	f.Expect(f.live()).To(Equal("old"))
}

func TestAWriterThatIsBeingDeletedHoldsTheValueUntilAPersonSaysOtherwise(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.patch(f.workspace("a"), `{"metadata": {"finalizers": [%q]}}`, v1alpha1.Finalizer)
	f.request("1")
	value := f.awaitStaged()

	f.delete(f.workspace("a"))
	f.await("db", "False DeliveryFailed", `Workspace "a" must deliver`, "spec.workspaces")
	f.Expect(f.live()).To(Equal("old"))
	f.patch(f.rotation("db"), `{"spec": {"workspaces": []}}`)
	f.awaitVersion(2)
	f.Expect(f.live()).To(Equal(value))
}

func TestAWorkspaceThatTheSpecNamesIsWaitedForUntilItExists(t *testing.T) {
	f := started(t)
	f.adopt(generated(), "a")
	f.patch(f.rotation("db"), `{"spec": {"workspaces": ["b"]}}`)
	f.request("1")
	f.await("db", "False RotationHeld", `Workspace "b"`)
	f.createWorkspace("b")
	value := f.awaitStaged()
	f.Expect([]string{f.deliver("b"), f.live(), f.deliver("a")}).To(Equal([]string{value, "old", value}))
	f.awaitVersion(2)
}

func TestAnEditToAnotherKeyInTheMomentOfPublishingSurvives(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var attempts atomic.Int32
	f.intercept.Patch = func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
		if dryRun := (&client.PatchOptions{}).ApplyOptions(options).DryRun; dryRun == nil && attempts.Add(1) == 1 {
			f.setKey("user", "root")
		}
		return c.Patch(ctx, o, patch, options...)
	}
	f.start()
	f.adopt(generated())
	f.request("1")

	f.awaitVersion(2)
	f.Expect(attempts.Load()).To(BeEquivalentTo(2))
	f.Expect(f.secret("db").Data).To(HaveKeyWithValue("user", []byte("root")))
	f.Expect(f.events.all()).NotTo(ContainElement(HavePrefix("Warning")))
}
