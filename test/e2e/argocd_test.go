//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/argocd"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/probe"
)

// argoScene is a scene whose objects come from git, through Argo CD.
type argoScene struct {
	*scene
	repo  *gitserver.Server
	files map[string]string
	app   *argocd.Application
	api   *argocd.API
}

func TestArgoCDSyncsInWavesLeavesRotationsAloneAndDestroysOnDeletion(t *testing.T) {
	t.Parallel()
	argocd.InstallCRDs(t, bed.config)
	for _, tracking := range []string{"label", "annotation"} {
		t.Run(tracking+" tracking", func(t *testing.T) {
			s := &argoScene{scene: newScene(t), repo: gitserver.Start(t, bed.ip)}
			argo := argocd.Start(t, argocd.Options{Config: bed.config, Namespace: s.namespace, Tracking: tracking})
			commit := s.commitApplication()
			s.app = argo.Deploy("shop", fmt.Sprintf("{repoURL: %q, targetRevision: main, path: .}", s.repo.URL))
			s.api = s.app.Serve()

			s.aLaterWaveWaitsForTheWorkspace(commit)
			s.isTrackedBy(tracking)
			password := s.aRotationIsNeverOutOfSync(commit)
			s.aSyncRevertsNoRotationAndPrunesNoChild(password)
			s.deletingTheApplicationDestroys()
		})
	}
}

// commitApplication puts three waves in git: a Secret and its rotation, a Workspace, and a consumer of both.
// Git owns the Secret's user name and the SecretRotation its password.
func (s *argoScene) commitApplication() string {
	s.files = map[string]string{}
	s.putInWave("0", "v1", "Secret", &corev1.Secret{ObjectMeta: s.meta("db"), Data: map[string][]byte{"username": []byte("shop")}})
	s.putInWave("0", "v1", "ConfigMap", &corev1.ConfigMap{ObjectMeta: s.meta("obsolete")})
	s.putInWave("0", "silken.dev/v1alpha1", "SecretRotation", &v1alpha1.SecretRotation{ObjectMeta: s.meta("db"), Spec: v1alpha1.SecretRotationSpec{
		SecretKeyRef: passwordVar().SecretKeyRef, Generate: &v1alpha1.Generate{},
		Restart: []v1alpha1.Workload{{Kind: "Deployment", LocalReference: v1alpha1.LocalReference{Name: "api"}}},
	}})

	ws := s.workspace("app", oneSink+`output "id" { value = probe_secret.db.id }`, passwordVar())
	ws.Spec.Approval, ws.Spec.RotationApproval, ws.Spec.DeletionPolicy = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto, v1alpha1.DeletionDestroy
	ws.Spec.WriteOutputsToSecret = &v1alpha1.OutputSecret{LocalReference: v1alpha1.LocalReference{Name: "out"}}
	s.putInWave("1", "silken.dev/v1alpha1", "Workspace", ws)

	selector := map[string]string{"consumer": "api"}
	s.putInWave("2", "apps/v1", "Deployment", &appsv1.Deployment{ObjectMeta: s.meta("api"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: selector},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "pause", Image: "localhost/pause:1"}},
		}},
	}})
	return s.repo.Commit("main", s.files)
}

func (s *argoScene) putInWave(wave, apiVersion, kind string, object client.Object) {
	s.Helper()
	object.SetAnnotations(map[string]string{"argocd.argoproj.io/sync-wave": wave})
	text, err := yaml.Marshal(object)
	s.must(err)
	s.files[kind+".yaml"] = fmt.Sprintf("apiVersion: %s\nkind: %s\n%s", apiVersion, kind, text)
}

func (s *argoScene) aLaterWaveWaitsForTheWorkspace(commit string) {
	waitsWhile := func(health string) argocd.Health {
		s.Helper()
		status := s.app.Await("waiting for a "+health+" Workspace", func(status argocd.Status) bool {
			return status.HealthOf("Workspace", "app").Status == health && strings.Contains(status.OperationState.Message, "Workspace/app")
		})
		if err := bed.kube.Get(s.Context(), s.key("api"), &appsv1.Deployment{}); !apierrors.IsNotFound(err) || status.OperationState.Phase != "Running" {
			s.Fatalf("with the Workspace %s, the sync is %+v and reading the next wave gives %v", health, status.OperationState, err)
		}
		return status.HealthOf("Workspace", "app")
	}
	shown, plan := waitsWhile("Suspended"), s.get("app").Status.Plan.ID
	if !strings.Contains(shown.Message, plan) {
		s.Errorf("Argo CD shows %q, which does not name plan %s", shown.Message, plan)
	}

	s.app.Await("suspended as a whole", func(status argocd.Status) bool { return status.Health.Status == "Suspended" })

	creating := s.probe.Hold(probe.Create, "db")
	s.must(s.api.Act("Workspace", "app", "approve", map[string]string{"plan": plan}))
	s.reached(creating)
	waitsWhile("Progressing")
	creating.Release()

	if status := s.settledAt(commit); status.OperationState.RetryCount > 0 {
		s.Errorf("the first sync failed and was retried: %+v", status.OperationState)
	}
	var (
		outputs  corev1.Secret
		consumer appsv1.Deployment
	)
	s.must(bed.kube.Get(s.Context(), s.key("out"), &outputs))
	s.must(bed.kube.Get(s.Context(), s.key("api"), &consumer))
	if len(outputs.Data["id"]) == 0 || consumer.CreationTimestamp.Before(&outputs.CreationTimestamp) {
		s.Errorf("the consumer was made at %s, and the outputs %v at %s", consumer.CreationTimestamp, outputs.Data, outputs.CreationTimestamp)
	}
	s.holds("db", "value_wo", watchFor(s.secretData("db")["password"]))
}

func (s *argoScene) settledAt(commit string) argocd.Status {
	s.Helper()
	return s.app.Await("synced and healthy", func(status argocd.Status) bool { return status.SyncedTo(commit) && status.Health.Status == "Healthy" })
}

func (s *argoScene) isTrackedBy(tracking string) {
	ws := s.get("app")
	marks := map[string]string{"label": ws.Labels["app.kubernetes.io/instance"], "annotation": ws.Annotations["argocd.argoproj.io/tracking-id"]}
	if !strings.HasPrefix(marks[tracking], "shop") {
		s.Errorf("the Workspace has no tracking %s: %+v", tracking, ws.ObjectMeta)
	}
}

func (s *argoScene) aRotationIsNeverOutOfSync(commit string) (password string) {
	old, recorded := s.secretData("db")["password"], s.app.Record()
	delivering := s.probe.Hold(probe.Update, "db")
	s.must(s.api.Act("SecretRotation", "db", "rotate", nil))
	s.reached(delivering)
	// The staged value, the Run, its pod and its Role all exist now.
	s.app.Refresh()
	s.app.Await("delivering", func(status argocd.Status) bool {
		return status.HealthOf("SecretRotation", "db").Status == "Progressing"
	})
	delivering.Release()
	s.until(func() string {
		if !strings.HasSuffix(s.apiRestartMark(), "/2") {
			return "the consumer has not been restarted for version 2"
		}
		return ""
	})
	s.delivered("app", "var.password", 2)

	s.must(s.api.Act("Workspace", "app", "run", nil))
	ran := s.await("app", "ready after the request", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && ws.Status.LastHandledRequest != ""
	})
	s.api.AwaitInTree("Run", ran.Status.LastRotation.Name, "Healthy")
	s.app.Refresh()
	s.settledAt(commit)

	for _, status := range recorded() {
		if !status.SyncedTo(commit) || len(status.Resources) != len(s.files) || status.Health.Status == "Degraded" {
			s.Fatalf("the rotation or a request disturbed the Application: %+v", status)
		}
	}
	if password = watchFor(s.secretData("db")["password"]); password == old {
		s.Error("the Secret still has the old password")
	}
	s.holds("db", "value_wo", password)
	return password
}

func (s *argoScene) apiRestartMark() string {
	s.Helper()
	var consumer appsv1.Deployment
	s.must(bed.kube.Get(s.Context(), s.key("api"), &consumer))
	return consumer.Spec.Template.Annotations[v1alpha1.RestartAnnotationPrefix+"db"]
}

// aSyncRevertsNoRotationAndPrunesNoChild also shows that prune and self-heal are on, by giving each something to do.
func (s *argoScene) aSyncRevertsNoRotationAndPrunesNoChild(password string) {
	children, mark := s.lastingChildren(), s.apiRestartMark()
	delete(s.files, "ConfigMap.yaml")
	commit := s.repo.Commit("main", s.files)
	s.app.Refresh()
	s.gone(&corev1.ConfigMap{ObjectMeta: s.meta("obsolete")})
	s.settledAt(commit)

	s.putSecret("db", map[string]string{"username": "edited by hand"})
	s.until(func() string {
		if s.secretData("db")["username"] != "shop" {
			return "the user name has not been healed"
		}
		return ""
	})
	s.settledAt(commit)

	if got := s.secretData("db")["password"]; got != password || s.apiRestartMark() != mark || len(s.probe.Writes("db")) != 2 {
		s.Errorf("the password is %q, want %q; the restart mark %q, want %q; the sink has had %d writes, want 2",
			got, password, s.apiRestartMark(), mark, len(s.probe.Writes("db")))
	}
	after := s.lastingChildren()
	maps.DeleteFunc(children, func(name, uid string) bool { return after[name] == uid })
	if len(children) > 0 {
		s.Errorf("these were pruned: %v", slices.Sorted(maps.Keys(children)))
	}
}

// lastingChildren returns the UIDs of what Silken keeps between runs, some of it with no owner reference.
func (s *argoScene) lastingChildren() map[string]string {
	s.Helper()
	status := s.get("app").Status
	wanted := []string{
		"secret/out", "secret/" + names.FingerprintKey("app"), "secret/" + names.RotationKey("db"), "serviceaccount/" + names.ServiceAccount("app", ""),
		"run/" + status.LastAppliedRun, "run/" + status.LastRotation.Name, "configmap/" + names.Runner(status.LastRotation.Name),
	}
	uids := strings.Fields(s.kubectl("", append([]string{"get", "--output=jsonpath={.items[*].metadata.uid}"}, wanted...)...))
	children := map[string]string{}
	for i, name := range wanted {
		children[name] = uids[i]
	}
	return children
}

func (s *argoScene) deletingTheApplicationDestroys() {
	s.app.Delete()
	s.await("app", "awaiting approval of its destroy", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Reason == string(v1alpha1.ReasonAwaitingApproval) && ws.Status.Plan.Destroy == 1
	})
	s.must(s.api.Act("Workspace", "app", "approve", nil))
	s.app.AwaitGone()
	if s.probe.Exists("db") {
		s.Error("the resource was not destroyed")
	}
	s.gone(&v1alpha1.Workspace{ObjectMeta: s.meta("app")})
	s.gone(&corev1.Secret{ObjectMeta: s.meta("db")})
}
