//go:build integration

package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/operator/allowlist"
)

var notFound = gomega.MatchError(apierrors.IsNotFound, "not found")

func TestARestartAdoptsTheActiveRunAndThenStartsNone(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.begin(first)
	f.stop()
	f.report(first, succeeded)
	f.startManager()
	f.expectReason(v1alpha1.ReasonSucceeded)

	f.stop()
	f.startManager()
	f.patch(&corev1.Secret{ObjectMeta: f.meta("db")}, `{"metadata":{"labels":{"team":"a"}}}`)
	f.patch(f.workspace(), `{"spec":{"interval":"2h"}}`)
	f.Eventually(func() int64 { return f.workspace().Status.ObservedGeneration }).Should(gomega.BeEquivalentTo(2))
	f.Expect(f.workspace().Status.ActiveRun).To(gomega.BeEmpty())
	f.expectReason(v1alpha1.ReasonSucceeded)
}

func TestAValueThatChangedBackWhileARunReadAnotherStartsANewRun(t *testing.T) {
	f := newFixture(t, plain)
	f.report(f.run(1), func(report *contract.Report) {
		succeeded(report)
		report.Digest = "of the value that the runner really read"
	})
	f.Expect(f.run(2).Spec.Type).To(gomega.Equal(v1alpha1.RunApply))
}

func TestAnEditReplacesARunThatHasNotBegunAndTakesItsPodAndAccess(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.patch(f.workspace(), `{"spec":{"runner":{"image":"other:1"}}}`)
	f.Expect(f.run(2).Spec.Configuration.Runner.Image).To(gomega.Equal("other:1"))
	f.must(f.reading(first.Name, first)())
	f.Expect(first.Status.Phase).To(gomega.Equal(v1alpha1.RunCancelled))
	for _, child := range []client.Object{&corev1.Pod{}, &rbacv1.Role{}} {
		f.Eventually(f.reading("app-1-runner", child)).Should(notFound)
	}
	// No garbage collector runs here to remove it.
	binding := &rbacv1.RoleBinding{}
	f.must(f.reading("app-1-runner", binding)())
	f.Expect(binding.OwnerReferences).To(gomega.ConsistOf(gomega.And(gomega.HaveField("Kind", "Role"), gomega.HaveField("Name", "app-1-runner"))))
}

func TestAPodThatVanishesFailsItsRunAndIsNotMadeAgain(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.begin(first)
	f.must(server.Client.Delete(t.Context(), &corev1.Pod{ObjectMeta: f.meta("app-1-runner")}))
	f.expectReason(v1alpha1.ReasonRunnerLost)
	f.Expect(f.run(2).Spec.Cause).To(gomega.Equal(v1alpha1.CauseRetry))
	f.Expect(f.reading("app-1-runner", &corev1.Pod{})()).To(notFound)
}

func TestAResultReportedWhileTheOperatorWasAwayOutlivesItsPod(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.begin(first)
	f.stop()
	f.report(first, succeeded)
	f.must(server.Client.Delete(t.Context(), &corev1.Pod{ObjectMeta: f.meta("app-1-runner")}))
	f.startManager()
	f.expectReason(v1alpha1.ReasonSucceeded)
	f.Expect(f.workspace().Status.LastRun.Number).To(gomega.BeEquivalentTo(1))
	f.Eventually(f.reading("app-1-report", &corev1.ConfigMap{})).Should(notFound)
}

func TestAReportThatIsTooLargeToCacheIsTakenWhole(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.begin(first)
	warnings := slices.Repeat([]v1alpha1.Warning{{Reason: "Long", Message: strings.Repeat("x", 1000)}}, 20)
	f.report(first, func(report *contract.Report) {
		succeeded(report)
		report.Warnings = warnings
	})
	f.Eventually(f.phase(first)).Should(gomega.Equal(v1alpha1.RunSucceeded))
	f.Expect(first.Status.Warnings).To(gomega.Equal(warnings))
}

func TestAReportThatGoOrTheSchemaRefusesEndsOnlyItsRun(t *testing.T) {
	for name, fields := range map[string]string{
		"a time that Go cannot read": `"lock":{"id":"1","since":"2026-01-01t00:00:00z"}`,
		"one key twice":              `"delivered":[{"source":"a","fingerprint":"1"},{"source":"a","fingerprint":"2"}]`,
		"a reason with spaces":       `"reason":"no such reason"`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, plain)
			first := f.run(1)
			f.begin(first)
			f.handOver(first, fmt.Sprintf(`{"host":%q,"phase":"Running",%s}`, first.Status.Host, fields))
			f.expectReason(v1alpha1.ReasonReportInvalid)
			f.Expect(f.reading("app-1-runner", &corev1.Pod{})()).To(notFound)
			f.settle(2)
			f.expectReason(v1alpha1.ReasonSucceeded)
		})
	}
}

func TestARunDeletedBeforeItsResultWasReadIsTakenToHaveApplied(t *testing.T) {
	f := newFixture(t, plain)
	first := f.run(1)
	f.Eventually(func() string { return f.workspace().Status.ActiveRun }).Should(gomega.Equal(first.Name))
	f.stop()
	f.patch(first, `{"metadata":{"finalizers":null}}`)
	f.must(server.Client.Delete(t.Context(), first))
	f.startManager()
	f.run(2)
	f.Eventually(func() *v1alpha1.StateLocation { return f.workspace().Status.State }).ShouldNot(gomega.BeNil())
}

func TestOnlyTheNewestRunsAreKept(t *testing.T) {
	f := newFixture(t, plain)
	for number := int64(1); number <= 12; number++ {
		f.settle(number)
		f.patch(&corev1.Secret{ObjectMeta: f.meta("db")}, fmt.Sprintf(`{"stringData":{"password":"%d"}}`, number))
	}
	f.Eventually(f.reading("app-2", &v1alpha1.Run{})).Should(notFound)
	kept := &v1alpha1.Run{}
	f.must(f.reading("app-3", kept)())
	f.Expect(kept.OwnerReferences).To(gomega.ConsistOf(gomega.HaveField("UID", f.workspace().UID)))
}

func TestSomebodyElsesObjectIsNeverTakenForTheRunners(t *testing.T) {
	f := newFixture(t, func(spec *v1alpha1.WorkspaceSpec) { spec.Suspend = true })
	theirs := &corev1.ServiceAccount{ObjectMeta: f.meta("silken-app")}
	f.must(server.Client.Create(t.Context(), theirs))
	f.patch(f.workspace(), `{"spec":{"suspend":false}}`)
	f.expectReason(v1alpha1.ReasonNameTaken)
	f.Expect(f.reading("app-1-runner", &rbacv1.RoleBinding{})()).To(notFound)

	f.must(server.Client.Delete(t.Context(), f.workspace()))
	f.Eventually(f.reading("app", &v1alpha1.Workspace{})).Should(notFound)
	f.must(f.reading(theirs.Name, theirs)())
}

func TestARunRestoredFromABackupGetsNoPod(t *testing.T) {
	f := newFixture(t, plain)
	restored := &v1alpha1.Run{ObjectMeta: f.meta("app-7"), Spec: f.run(1).Spec}
	restored.Spec.Number, restored.Spec.Workspace.Name = 7, "earlier"
	f.must(server.Client.Create(t.Context(), restored))
	f.Eventually(f.phase(restored)).Should(gomega.Equal(v1alpha1.RunCancelled))
	f.Expect(f.reading("app-7-runner", &corev1.Pod{})()).To(notFound)
}

func TestAQuantityThatWouldStopTheInformerIsRefused(t *testing.T) {
	f := newFixture(t, plain)
	err := server.Client.Patch(t.Context(), f.workspace(),
		client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"runner":{"resources":{"limits":{"memory":"1e1.5"}}}}}`)))
	f.Expect(err).To(gomega.MatchError(gomega.ContainSubstring("must be quantities")))
	f.patch(f.workspace(), `{"spec":{"runner":{"resources":{"limits":{"memory":"1Gi","cpu":2}}}}}`)
}

func TestAWorkspaceThatAsksForMoreThanIsAllowedGetsNoRunUntilItStops(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.add("app", nil)
	n.patch(n.workspace(), `{"spec":{"runner":{"image":"other.example/tools:1"}}}`)
	n.operate(controllers.Options{Allowed: allowlist.Pods{Images: allowlist.Names{"example.com/*"}}})
	n.expectReason(v1alpha1.ReasonNotAllowed)
	n.Expect(n.reading("app-1", &v1alpha1.Run{})()).To(notFound)
	n.patch(n.workspace(), `{"spec":{"runner":{"image":"example.com/tools:1"}}}`)
	n.admitted("app-1")
}
