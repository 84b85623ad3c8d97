//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

const refusedByPolicy = "refused by the test's policy"

// refuseWrites has admission refuse the scene's pods, Secrets and Deployments whose name has one of the prefixes.
// Their dry runs pass, or a SecretRotation would find out before it stages that it cannot publish.
func (s *scene) refuseWrites(prefixes ...string) (lift func()) {
	s.Helper()
	policy := fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods, secrets, deployments]}]
  validations:
    - expression: "request.dryRun ? object.metadata.name != 'trial' : !['%[2]s'].exists(prefix, object.metadata.name.startsWith(prefix))"
      message: %[3]q
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, s.namespace, strings.Join(prefixes, "', '"), refusedByPolicy)
	s.kubectl(policy, "create", "--filename=-")
	lift = sync.OnceFunc(func() {
		s.mustExec("kubectl", "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", s.namespace)
	})
	s.Cleanup(lift)
	s.until(func() string {
		err := bed.kube.Create(s.Context(), &corev1.Secret{ObjectMeta: s.meta("trial")}, client.DryRunAll)
		return unmetUnless(err != nil && strings.Contains(err.Error(), refusedByPolicy), "the policy is not in force: %v", err)
	})
	return lift
}

// leadingOperator waits until the operator has one pod, which is not the given one, and which leads.
func (s *scene) leadingOperator(not string) *corev1.Pod {
	s.Helper()
	var pods corev1.PodList
	s.until(func() string {
		var leases coordinationv1.LeaseList
		ctx, operator := context.Background(), client.InNamespace("silken-system")
		s.must(bed.kube.List(ctx, &leases, operator))
		s.must(bed.kube.List(ctx, &pods, operator, client.MatchingLabels{"app.kubernetes.io/name": "silken"}))
		if len(pods.Items) != 1 || pods.Items[0].Name == not {
			return "the operator's pod has not been replaced"
		}
		for _, lease := range leases.Items {
			if holder := lease.Spec.HolderIdentity; holder != nil && strings.HasPrefix(*holder, pods.Items[0].Name) && faults.Running(&pods.Items[0]) {
				return ""
			}
		}
		return "the operator's pod does not lead"
	})
	return &pods.Items[0]
}

// killAndUpgradeOperator kills the leader, upgrades the release to other pods, and rolls that back.
// So the lease is first taken from a dead holder and then handed over by a live one.
func (s *scene) killAndUpgradeOperator() {
	s.Helper()
	first := s.leadingOperator("")
	s.must(faults.KillContainer(s.Context(), first))
	s.mustExec("helm", "upgrade", "silken", "../../charts/silken", "--namespace=silken-system",
		"--reuse-values", "--force-conflicts", "--set=resources.requests.cpu=501m")
	rollBack := sync.OnceFunc(func() { s.mustExec("helm", "rollback", "silken", "--namespace=silken-system", "--force-conflicts") })
	s.Cleanup(rollBack)
	second := s.leadingOperator(first.Name)
	rollBack()
	s.leadingOperator(second.Name)
}

// One crash strikes four rotations, each at another step, and a Workspace that is backing off.
// controllers/secretrotation strikes every single write.
func TestKillingAndUpgradingTheOperatorInterruptsNoApplyAndLosesNoRotationAtAnyStep(t *testing.T) {
	s, broken := newSerialScene(t), newSerialScene(t)
	broken.probe.Fail(probe.Create, "thing", "out of order")
	broken.create(broken.workspace("app", labelled("first")))

	steps := []string{"stage", "deliver", "publish", "restart"}
	ws, old := s.workspace("app", ephemeralStrings(steps...)), map[string]string{}
	var restarting *v1alpha1.SecretRotation
	for _, step := range steps {
		old[step] = canary()
		s.putSecret(step, map[string]string{"password": old[step]})
		ws.Spec.Source.Inline["main.tf"] += probeSink(step, "var."+step, "1")
		ws.Spec.EphemeralVars = append(ws.Spec.EphemeralVars, fromKey(step, step, "password"))
		rotation := s.passwordRotation(step, &v1alpha1.Generate{})
		rotation.Spec.SecretKeyRef.Name = step
		if step == "restart" {
			restarting, rotation.Spec.Restart = rotation, s.startConsumers("Deployment")
		}
		s.create(rotation)
	}
	s.create(ws)
	lift := s.refuseWrites(names.Staging("stage"), "publish", "api")
	s.ready("app")
	for _, step := range steps {
		s.inEffect(step, 1)
	}
	broken.failedAtLeast("app", 1)
	backingOff := broken.backdateFailures("app", 30, time.Now().Add(time.Hour))

	stuck := []string{"stage", "publish", "restart"}
	for _, step := range stuck {
		s.requestRotation(step)
	}
	for _, step := range stuck {
		s.awaitRotation(step, "stuck at its step", func(_ v1alpha1.SecretRotationStatus, ready metav1.Condition) bool {
			return strings.Contains(ready.Message, refusedByPolicy)
		})
	}
	s.ready("app")
	gate := s.probe.HoldCancellable(probe.Update, "deliver")
	s.requestRotation("deliver")
	s.reached(gate)
	run, pod := s.atWork("app")
	generated := map[string]string{"restart": s.secretData("restart")["password"]}
	for _, step := range []string{"deliver", "publish"} {
		generated[step] = s.secretData(names.Staging(step))["password"]
		s.secretIs(step, map[string]string{"password": old[step]})
	}

	s.killAndUpgradeOperator()
	for _, each := range []*scene{s, broken} {
		// An edit that needs no run shows when the new operator has looked at the Workspace.
		each.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Interval = &metav1.Duration{Duration: 2 * time.Hour} })
	}
	s.await("app", "still in the same Run", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.ActiveRun == run })
	if _, now := s.atWork("app"); now.UID != pod.UID || now.DeletionTimestamp != nil {
		t.Errorf("the runner pod was replaced or deleted: %+v", now.ObjectMeta)
	}
	if status := broken.failing("app", v1alpha1.ReasonApplyFailed).Status; status.ActiveRun != "" || status.LastRun.Number != backingOff || status.LastApply.Failures != 30 {
		t.Errorf("the backoff was forgotten: Run %q is active after %+v", status.ActiveRun, status.LastApply)
	}

	gate.Release()
	s.inEffect("deliver", 2)
	if status := s.delivered("app", "var.deliver", 2).Status; status.LastRun.Name != run || status.ActiveRun != "" {
		t.Errorf("Run %s was followed by another: %+v, active %q", run, status.LastRun, status.ActiveRun)
	}
	lift()
	for _, step := range steps {
		// This spares the test the rest of each backoff.
		s.until(func() string {
			s.patchRotation(step, `{"metadata":{"annotations":{"silken.test/woken":%q}}}`, time.Now().Format(time.RFC3339))
			live := s.secretData(step)["password"]
			return unmetUnless(live != old[step] && (step != "restart" || s.restartMark(restarting, "Deployment") != ""), "the %s step is not done", step)
		})
		s.inEffect(step, 2)
		live := watchFor(s.secretData(step)["password"])
		if want, wasGenerated := generated[step]; wasGenerated && live != want {
			t.Errorf("the value that was generated before the crash at %s was lost", step)
		}
		s.wasSent(step, 2, live)
		s.wasWritten(step, 2)
		s.gone(&corev1.Secret{ObjectMeta: s.meta(names.Staging(step))})
	}
	s.consumersAreAt(restarting, 2)
	s.ready("app")
	s.isManaged(steps...)
}
