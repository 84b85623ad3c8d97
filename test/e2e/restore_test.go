//go:build e2e

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// backUp takes the namespace as backup tools do: in their order, with no status, UID or owner.
func (s *scene) backUp() (objects []client.Object) {
	s.Helper()
	var list unstructured.UnstructuredList
	s.must(list.UnmarshalJSON([]byte(s.kubectl("", "get", "--output=json", "serviceaccounts,secrets,configmaps,roles,rolebindings,runs,secretrotations,workspaces"))))
	for _, found := range list.Items {
		restored := &unstructured.Unstructured{Object: found.DeepCopy().Object}
		delete(restored.Object, "status")
		delete(restored.Object, "metadata")
		restored.SetNamespace(s.namespace)
		restored.SetName(found.GetName())
		restored.SetLabels(found.GetLabels())
		restored.SetAnnotations(found.GetAnnotations())
		restored.SetFinalizers(found.GetFinalizers())
		objects = append(objects, restored)
	}
	return objects
}

func TestANamespaceRestoredFromTheMiddleOfARotationConvergesWithNoWriteAndRotatesAgain(t *testing.T) {
	s := newScene(t)
	s.newPassword()
	ws := s.workspace("app", oneSink+labelled("first"), passwordVar())
	ws.Spec.Drift, ws.Spec.WriteOutputsToSecret = v1alpha1.DriftReport, outputsTo("out")
	s.create(s.passwordRotation("db", &v1alpha1.Generate{}), ws)
	s.ready("app")
	s.inEffect("db", 1)
	s.annotate("app", v1alpha1.OperationAnnotation, `{"token": "once", "replace": ["probe_secret.thing"]}`)
	s.operationEnded("once", v1alpha1.ReasonSucceeded)
	gate := s.probe.Hold(probe.Update, "db")
	s.requestRotation("db")
	s.reached(gate)
	backup := s.backUp()
	gate.Release()
	s.inEffect("db", 2)
	s.delivered("app", "var.password", 2)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	s.must(bed.kube.Delete(t.Context(), namespace))
	s.gone(namespace)
	s.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})
	s.probe.Set("thing", "label", "drifted")
	for _, object := range backup {
		s.must(client.IgnoreAlreadyExists(bed.kube.Create(t.Context(), object)))
	}
	s.inEffect("db", 2)
	s.ready("app")
	s.secretIs("db", map[string]string{"password": watchFor(s.probe.Value("db", "value_wo"))})
	s.wasWritten("db", 2)

	s.requestRotation("db")
	s.inEffect("db", 3)
	s.secretIs("db", map[string]string{"password": watchFor(s.probe.Value("db", "value_wo"))})
	s.wasWritten("db", 3)
	s.wasCreated(2, "thing")
	s.holds("thing", "label", "drifted")

	var events eventsv1.EventList
	s.must(bed.kube.List(t.Context(), &events, client.InNamespace(s.namespace)))
	for _, event := range events.Items {
		if event.Type == corev1.EventTypeWarning && event.Reason != string(v1alpha1.ReasonDriftDetected) && event.ReportingController == "silken" {
			t.Errorf("a warning about %s: %s: %s", event.Regarding.Name, event.Reason, event.Note)
		}
	}
	log, err := exec.CommandContext(t.Context(), "kubectl", "logs", "--namespace=silken-system", "deployment/silken").Output()
	s.must(err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, s.namespace) && strings.Contains(line, `"level":"ERROR"`) {
			t.Errorf("the operator logged %s", line)
		}
	}
}

func TestAWorkspaceWithTheLongestNameRunsOnceItsKeyFitsTheStore(t *testing.T) {
	s := newScene(t)
	name := strings.Repeat("n", 253)
	s.create(s.workspace(name, labelled("first")))
	s.failing(name, v1alpha1.ReasonRecordUnavailable, "set a shorter state.s3.key")
	s.edit(name, func(ws *v1alpha1.Workspace) {
		ws.Spec.State = &v1alpha1.State{S3: &v1alpha1.S3State{Key: s.stateKey("short")}}
	})
	s.ready(name)
	s.holds("thing", "label", "first")
	s.event(name, "RunStarted")
}
