//go:build integration

package secretrotation

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Fields of a pod's spec, by how it reads Secret "db".
const (
	appContainer   = `"containers": [{"name": "app", "image": "app"`
	dbVolume       = `"volumes": [{"name": "db", "secret": {"secretName": "db"}}]`
	readsNothing   = appContainer + `}]`
	readsByEnv     = appContainer + `, "envFrom": [{"secretRef": {"name": "db"}}]}]`
	readsByMount   = appContainer + `, "volumeMounts": [{"name": "db", "mountPath": "/db"}]}], ` + dbVolume
	readsBySubPath = appContainer + `, "volumeMounts": [{"name": "db", "mountPath": "/db", "subPath": "password"}]}], ` + dbVolume
	readsOtherKey  = appContainer + `, "env": [{"name": "HOST", "valueFrom": {"secretKeyRef": {"name": "db", "key": "host"}}}]}]`
)

func (f *fixture) podSpec(fields string) (spec corev1.PodSpec) {
	f.must(json.Unmarshal([]byte("{"+fields+"}"), &spec))
	return spec
}

// schedulePod makes a pod that a node has taken.
func (f *fixture) schedulePod(name, fields string, labels map[string]string) {
	pod := &corev1.Pod{ObjectMeta: f.named(name), Spec: f.podSpec(fields)}
	pod.Labels, pod.Spec.NodeName = labels, "node"
	f.create(pod)
}

func (f *fixture) patchStatus(o client.Object, format string, args ...any) {
	f.t.Helper()
	f.must(server.Client.Status().Patch(f.t.Context(), o, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": `+format+`}`, args...))))
}

func (f *fixture) finishPod(name string) {
	f.patchStatus(get(f, name, &corev1.Pod{}), `{"phase": "Succeeded"}`)
}

// takingTurns has the slots a and b, in Secret "db-slots".
func takingTurns(restart ...v1alpha1.Workload) v1alpha1.SecretRotationSpec {
	spec := generated(restart...)
	for _, name := range []string{"a", "b"} {
		spec.Slots = append(spec.Slots, v1alpha1.Slot{
			Name: name, SecretKeyRef: &v1alpha1.KeyReference{Name: "db-slots", Key: name}, Data: map[string]v1alpha1.Text{"user": v1alpha1.Text(name)},
		})
	}
	return spec
}

func (f *fixture) slotValue(name string) string { return string(f.secret("db-slots").Data[name]) }

// deliverUntil plays Workspace "a" until the SecretRotation's status matches.
func (f *fixture) deliverUntil(matcher OmegaMatcher) {
	f.t.Helper()
	f.Eventually(func() v1alpha1.SecretRotationStatus {
		f.deliver("a")
		return f.status()
	}).Should(matcher)
}

// switchFromOld adopts the value "old" as slot a, and rotates as far as the switch to b.
func (f *fixture) switchFromOld(spec v1alpha1.SecretRotationSpec) {
	f.t.Helper()
	f.createSecret("old")
	f.createWorkspace("a", v1alpha1.EphemeralVar{Name: "a", SecretKeyRef: spec.Slots[0].SecretKeyRef}, v1alpha1.EphemeralVar{Name: "b", SecretKeyRef: spec.Slots[1].SecretKeyRef})
	f.createRotation("db", spec)
	f.Eventually(f.slotValue).WithArguments("b").ShouldNot(BeEmpty())
	f.deliver("a")
	f.awaitVersion(1)
	f.request("1")
	f.deliverUntil(HaveField("ActiveSlot", "b"))
}

// retirementWaitsFor waits until just these pods keep slot a from being retired.
func (f *fixture) retirementWaitsFor(pods ...string) {
	f.t.Helper()
	holders := make([]string, len(pods))
	for i, pod := range pods {
		holders[i] = fmt.Sprintf(`pod "%s/%s"`, f.namespace, pod)
	}
	f.Eventually(func() string { return readyCondition(f.rotation("db")).Message }).Should(HaveSuffix("waiting for " + strings.Join(holders, ", ")))
	f.Expect(f.slotValue("a")).To(Equal("old"))
}

func (f *fixture) awaitRetirement() {
	f.t.Helper()
	f.deliverUntil(HaveField("Step", BeEmpty()))
	f.awaitVersion(2)
	f.Expect(f.slotValue("a")).NotTo(BeElementOf("", "old", f.live()))
}

func TestAPodThatKeepsTheOldValueHoldsItsRetirementAndOneThatMountsItIsRefreshed(t *testing.T) {
	f := started(t)
	for name, fields := range map[string]string{"env": readsByEnv, "mount": readsByMount, "subpath": readsBySubPath, "other-key": readsOtherKey, "nothing": readsNothing} {
		f.schedulePod(name, fields, nil)
	}
	f.switchFromOld(takingTurns())
	f.retirementWaitsFor("env", "subpath")
	var pods corev1.PodList
	f.must(server.Client.List(t.Context(), &pods, client.InNamespace(f.namespace)))
	for _, pod := range pods.Items {
		if pod.Name != "mount" {
			f.Expect(pod.Annotations).To(BeEmpty(), pod.Name)
			continue
		}
		f.Expect(time.Parse(time.RFC3339, pod.Annotations["refresh.silken.dev/db"])).To(BeTemporally(">=", f.status().SwitchedAt.Add(secondRefresh)))
	}

	f.schedulePod("late", readsByEnv, nil)
	f.finishPod("env")
	f.retirementWaitsFor("subpath")
	f.finishPod("subpath")
	f.awaitRetirement()
}

func TestWithNoSlotsAMountingPodIsAnnotatedOnlyOnRequest(t *testing.T) {
	f := started(t)
	f.schedulePod("mount", readsByMount, nil)
	annotations := func() map[string]string { return get(f, "mount", &corev1.Pod{}).Annotations }
	f.adopt(generated())
	f.request("1")
	f.awaitVersion(2)
	f.Expect(annotations()).To(BeEmpty())

	f.patch(f.rotation("db"), `{"spec": {"refreshMounts": true}}`)
	f.request("2")
	f.Eventually(annotations).Should(HaveKey("refresh.silken.dev/db"))
}

func TestJobsAndCronJobsAreWaitedForAndNotPatched(t *testing.T) {
	f := started(t)
	// These pods may have the value from anywhere, so only the list makes them consumers.
	spec := batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: f.podSpec(readsNothing + `, "restartPolicy": "Never"`)}}
	job := &batchv1.Job{ObjectMeta: f.named("import"), Spec: spec}
	cronJob := &batchv1.CronJob{ObjectMeta: f.named("report"), Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: spec}}}
	f.create(job)
	f.create(cronJob)
	f.patchStatus(cronJob, `{"active": [{"name": "report-1"}]}`)
	for _, name := range []string{"import", "report-1", "unlisted"} {
		f.schedulePod(name, readsNothing, map[string]string{batchv1.JobNameLabel: name})
	}

	f.switchFromOld(takingTurns(workload("Job", "import"), workload("CronJob", "report")))
	f.retirementWaitsFor("import", "report-1")
	f.finishPod("import")
	f.retirementWaitsFor("report-1")
	f.finishPod("report-1")
	f.awaitRetirement()
	f.Expect(get(f, job.Name, &batchv1.Job{}).ResourceVersion).To(Equal(job.ResourceVersion))
	f.Expect(get(f, cronJob.Name, &batchv1.CronJob{}).ResourceVersion).To(Equal(cronJob.ResourceVersion))
}

func TestASelectorAddsTheWorkloadsThatHaveItsLabelsAtEachRotation(t *testing.T) {
	f := started(t)
	store, agent, other := workload("StatefulSet", "store"), workload("DaemonSet", "agent"), workload("Deployment", "other")
	for _, w := range []v1alpha1.Workload{api, store, agent, other} {
		f.createWorkload(w)
	}
	const label = `{"metadata": {"labels": {"uses": %q}}}`
	f.patch(get(f, api.Name, &appsv1.Deployment{}), label, "db")
	f.patch(get(f, store.Name, &appsv1.StatefulSet{}), label, "db")
	f.patch(get(f, other.Name, &appsv1.Deployment{}), label, "queue")
	restarts := func() []int { return []int{f.restarts(api), f.restarts(store), f.restarts(agent), f.restarts(other)} }
	spec := generated(api)
	spec.RestartSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"uses": "db"}}
	f.adopt(spec)
	f.request("1")
	f.awaitVersion(2)
	f.Expect(restarts()).To(Equal([]int{1, 1, 0, 0}))

	f.patch(get(f, agent.Name, &appsv1.DaemonSet{}), label, "db")
	f.expectRest()
	f.setKey("password", "a person's")
	f.awaitVersion(3)
	f.Expect(restarts()).To(Equal([]int{2, 2, 1, 0}))

	f.patch(f.rotation("db"), `{"spec": {"restartSelector": {"matchExpressions": [{"key": "uses", "operator": "Near"}]}}}`)
	f.await("db", "False RestartFailed", "restartSelector", "Near")
}

const rolloutCRD = `
metadata: {name: rollouts.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Rollout, plural: rollouts}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func (f *fixture) installRollouts() {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	f.must(yaml.UnmarshalStrict([]byte(rolloutCRD), crd))
	options := envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd}, MaxTime: time.Minute}
	_, err := envtest.InstallCRDs(server.Config, options)
	f.must(err)
	f.t.Cleanup(func() { f.must(envtest.UninstallCRDs(server.Config, options)) })
}

// rollout returns Rollout "web", which is made if it does not exist.
func (f *fixture) rollout() *unstructured.Unstructured {
	web := &unstructured.Unstructured{}
	f.must(web.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout",
		"metadata": {"namespace": %q, "name": "web", "labels": {"uses": "db"}}, "spec": {"template": {"spec": {%s}}}}`, f.namespace, readsByEnv)))
	if get(f, "web", web).GetUID() == "" {
		f.create(web)
	}
	return web
}

// This test is not parallel, since it changes which kinds the cluster has.
func TestAnArgoRolloutIsRestartedThroughRestartAtAndNeedNotBeInstalled(t *testing.T) {
	f := newFixture(t)
	f.start()
	spec := generated()
	spec.RestartSelector, spec.RollbackAfter = &metav1.LabelSelector{MatchLabels: map[string]string{"uses": "db"}}, &metav1.Duration{Duration: time.Hour}
	f.adopt(spec)
	f.request("1")
	f.awaitVersion(2)

	f.installRollouts()
	template := f.rollout().Object["spec"].(map[string]any)["template"]
	f.request("2")
	f.await("db", "Unknown Restarting", `Version 3 is published, and is rolling out to Rollout "web"`)
	f.Eventually(f.status).Should(HaveField("PendingRestarts", BeEmpty()))
	restartAt, _, _ := unstructured.NestedString(f.rollout().Object, "spec", "restartAt")
	f.Expect(time.Parse(time.RFC3339, restartAt)).To(BeTemporally(">", f.status().SwitchedAt.Time))
	f.Expect(f.rollout().Object["spec"]).To(Equal(map[string]any{"template": template, "restartAt": restartAt}))

	for _, status := range []string{`{"phase": "Healthy"}`, fmt.Sprintf(`{"phase": "Progressing", "restartedAt": %q}`, restartAt)} {
		f.patchStatus(f.rollout(), "%s", status)
		_, err := f.reconciler.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(f.rotation("db"))})
		f.must(err)
		f.Expect(f.status().Step).To(Equal(v1alpha1.StepRestarting), status)
	}
	f.patchStatus(f.rollout(), `{"phase": "Healthy"}`)
	f.awaitVersion(3)

	t.Run("the repair of a copy does not restart it again", func(t *testing.T) {
		f, shop := copying(t, workload("Rollout", "web"))
		shop.rollout()
		shop.acceptFrom(f)
		f.awaitVersion(1)
		f.Expect(shop.rollout().Object["spec"]).To(HaveKey("restartAt"))
		shop.patch(shop.rollout(), `{"spec": {"restartAt": "2020-01-01T00:00:00Z"}}`)
		shop.setKey("password", "edited")
		f.Eventually(shop.live).Should(Equal("old"))
		f.awaitVersion(1)
		f.Expect(shop.rollout().Object["spec"]).To(HaveKeyWithValue("restartAt", "2020-01-01T00:00:00Z"))
	})
}
