//go:build integration

package controllers_test

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/names"
)

// minter has Workspace "app", which has applied, and SecretRotation "key", whose slot a it mints. Slot b is another Workspace's.
// The SecretRotation is outside the operator's shard, so that a test can write its status.
type minter struct {
	tenant
	rotation *v1alpha1.SecretRotation
}

var minterShard = labels.Set{"shard": "workspaces"}

func newMinter(t *testing.T) minter {
	t.Parallel()
	m := minter{newTenant(t), &v1alpha1.SecretRotation{}}
	m.add("app", minterShard)
	m.restart()
	m.finish(1, "", appliedInFull)
	m.rotation.ObjectMeta, m.rotation.Spec.SecretKeyRef = m.meta("key"), &v1alpha1.KeyReference{Name: "live", Key: "secret"}
	m.rotation.Spec.Slots = []v1alpha1.Slot{
		{Name: "a", Resource: &v1alpha1.MintingResource{Workspace: "app", Address: "t.a"}, Outputs: map[string]v1alpha1.OutputName{"secret": "a_secret", "id": "a_id"}},
		{Name: "b", Resource: &v1alpha1.MintingResource{Workspace: "other", Address: "t.b"}, Outputs: map[string]v1alpha1.OutputName{"secret": "b_secret"}},
	}
	m.must(server.Client.Create(t.Context(), m.rotation))
	return m
}

func (m minter) restart() {
	if m.stop != nil {
		m.stop()
	}
	m.stop = m.operate(controllers.Options{Shard: minterShard.AsSelector()})
}

func appliedInFull(report *contract.Report) {
	succeeded(report)
	report.Applied = true
}

func outputsOfA(version int) string {
	return fmt.Sprintf(`{"a_secret":"secret-%[1]d","a_id":"id-%[1]d"}`, version)
}

// finish hands over a Run's minted outputs, if there are any, and ends it.
func (m minter) finish(number int64, outputs string, ending func(*contract.Report)) *v1alpha1.Run {
	m.t.Helper()
	run := m.run(number)
	if outputs != "" {
		m.patch(&corev1.Secret{ObjectMeta: m.meta(names.MintedHandover(run.Name))}, fmt.Sprintf(`{"stringData":{%q:%q}}`, contract.MintedKey, outputs))
	}
	m.report(run, ending)
	m.Eventually(func() *v1alpha1.RunSummary { return m.workspace().Status.LastRun }).Should(gomega.HaveValue(gomega.HaveField("Number", number)))
	return run
}

func (m minter) minted() map[string]string {
	holder, data := &corev1.Secret{}, map[string]string{}
	m.must(client.IgnoreNotFound(m.reading(names.Minted("key"), holder)()))
	for key, value := range holder.Data {
		data[key] = string(value)
	}
	return data
}

func (m minter) slot() v1alpha1.MintedSlot {
	m.t.Helper()
	slots := m.workspace().Status.Minted
	m.Expect(slots).To(gomega.HaveLen(1))
	return slots[0]
}

func (m minter) ask(renewal string) {
	patch := fmt.Appendf(nil, `{"status":{"activeSlot":"b","renewal":%s}}`, renewal)
	m.must(server.Client.Status().Patch(m.t.Context(), m.rotation, client.RawPatch("application/merge-patch+json", patch)))
}

func TestAWorkspaceKeepsItsOwnSlotsKeysCurrent(t *testing.T) {
	m := newMinter(t)
	read := m.finish(2, outputsOfA(1), succeeded)
	m.Expect(read.Spec.Type).To(gomega.Equal(v1alpha1.RunOutputs))
	m.Expect(m.minted()).To(gomega.Equal(map[string]string{"a.secret": "secret-1", "a.id": "id-1"}))
	holder := &corev1.Secret{}
	m.must(m.reading(names.Minted("key"), holder)())
	m.Expect(metav1.IsControlledBy(holder, m.rotation)).To(gomega.BeTrue())
	m.Eventually(m.reading(names.MintedHandover(read.Name), &corev1.Secret{})).Should(notFound)

	// An apply that leaves an output out takes all of the slot's keys, and only those.
	m.patch(holder, `{"stringData":{"b.secret":"theirs"}}`)
	m.patch(m.workspace(), `{"spec":{"source":{"inline":{"main.tf":"# edited"}}}}`)
	m.begin(m.run(3))
	m.Eventually(func() bool { return m.workspace().Status.OutputsPending }).Should(gomega.BeTrue())
	m.finish(3, `{"a_secret":"secret-1"}`, appliedInFull)
	m.Expect(m.minted()).To(gomega.Equal(map[string]string{"b.secret": "theirs"}))
	m.Expect(m.slot().Problem).To(gomega.ContainSubstring(`"a_id"`))
	m.Expect(m.workspace().Status.OutputsPending).To(gomega.BeFalse())
	m.expectReason(v1alpha1.ReasonSucceeded)

	m.rotation.Spec.Slots[0].Outputs["id"] = "a_name"
	m.must(server.Client.Update(t.Context(), m.rotation))
	m.finish(4, `{"a_secret":"secret-1","a_name":"name"}`, succeeded)
	m.Expect(m.minted()).To(gomega.Equal(map[string]string{"a.secret": "secret-1", "a.id": "name", "b.secret": "theirs"}))
	m.Expect(m.slot().Problem).To(gomega.BeEmpty())

	m.Eventually(m.reading(names.MintedHandover("app-4"), &corev1.Secret{})).Should(notFound)
	m.must(server.Client.Delete(t.Context(), holder))
	m.finish(5, `{"a_secret":"secret-1","a_name":"name"}`, succeeded)
	m.Expect(m.minted()).To(gomega.HaveLen(2))
}

func TestSomebodyElsesSecretNeverGetsMintedOutputs(t *testing.T) {
	m := newMinter(t)
	theirs := &corev1.Secret{ObjectMeta: m.meta(names.Minted("key"))}
	m.must(server.Client.Create(t.Context(), theirs))
	m.finish(2, outputsOfA(1), succeeded)
	m.expectReason(v1alpha1.ReasonNameTaken)
	m.Expect(m.minted()).To(gomega.BeEmpty())
	m.Expect(m.slot().Problem).To(gomega.ContainSubstring(theirs.Name))

	m.must(server.Client.Delete(t.Context(), theirs))
	m.restart()
	m.expectReason(v1alpha1.ReasonSucceeded)
	m.Expect(m.minted()).To(gomega.HaveLen(2))
}

func TestATokenReplacesItsResourceOnceAndIsToldOnlyWithItsOutputs(t *testing.T) {
	m := newMinter(t)
	m.finish(2, outputsOfA(1), succeeded)
	m.ask(`{"slot":"a","token":"one"}`)
	first := m.finish(3, "", func(report *contract.Report) {
		report.Phase, report.Reason = v1alpha1.RunFailed, v1alpha1.ReasonPlanFailed
	})
	m.Expect(first.Spec.Renewal).To(gomega.HaveField("Address", "t.a"))

	// The retry replaces the resource, and fails before it hands over the outputs, while the operator is away.
	retry := m.run(4)
	m.Expect(retry.Spec).To(gomega.And(gomega.HaveField("Type", v1alpha1.RunRenew), gomega.HaveField("Cause", v1alpha1.CauseRetry)))
	m.begin(retry)
	m.stop()
	m.report(retry, func(report *contract.Report) {
		applying(report)
		report.Phase, report.Reason, report.Renewed = v1alpha1.RunFailed, v1alpha1.ReasonRecordUnavailable, true
	})
	m.restart()
	m.Expect(m.run(5).Spec.Type).To(gomega.Equal(v1alpha1.RunApply))
	m.Eventually(func() string { return m.workspace().Status.ActiveRun }).Should(gomega.Equal("app-5"))
	m.Expect(m.slot().Token).To(gomega.BeEmpty())
	m.Expect(m.workspace().Status.OutputsPending).To(gomega.BeTrue())

	m.finish(5, outputsOfA(2), appliedInFull)
	m.Expect(m.slot().Token).To(gomega.Equal("one"))
	m.Expect(m.minted()).To(gomega.HaveKeyWithValue("a.secret", "secret-2"))
	m.expectReason(v1alpha1.ReasonSucceeded)
	m.Expect(m.workspace().Status.LastHandledOperation).To(gomega.BeEmpty())

	// The next Run is the next token's, and its plan goes with that token.
	m.ask(`{"slot":"a","token":"two"}`)
	next := m.run(6)
	m.Expect(next.Spec.Renewal).To(gomega.HaveField("Token", "two"))
	m.report(next, func(report *contract.Report) {
		report.Phase, report.Reason, report.Plan, report.Digest = v1alpha1.RunWaiting, v1alpha1.ReasonAwaitingApproval, &v1alpha1.Plan{ID: "p"}, next.Spec.Digest
	})
	m.expectReason(v1alpha1.ReasonAwaitingApproval)
	m.ask("null")
	m.Eventually(m.phase(next)).Should(gomega.Equal(v1alpha1.RunCancelled))
	m.expectReason(v1alpha1.ReasonSucceeded)
	m.Expect(m.slot().Token).To(gomega.Equal("one"))
}
