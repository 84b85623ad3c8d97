//go:build e2e

package e2e

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/probe"
)

// patience is generous because several scenes share a small machine.
const patience = 6 * time.Minute

// workspace builds, and does not create, a Workspace for a module that uses the test provider.
func (s *scene) workspace(name, mainTF string, ephemeral ...v1alpha1.EphemeralVar) *v1alpha1.Workspace {
	return &v1alpha1.Workspace{ObjectMeta: s.meta(name), Spec: v1alpha1.WorkspaceSpec{Configuration: v1alpha1.Configuration{
		Source:        v1alpha1.Source{Inline: map[string]string{"main.tf": mainTF, "providers.tf": providerFile}},
		EphemeralVars: ephemeral,
		Env:           s.probeEnv(),
		EnvFrom:       []v1alpha1.EnvFromSource{{SecretRef: &v1alpha1.EnvReference{LocalReference: v1alpha1.LocalReference{Name: "aws"}}}},
	}}}
}

// probeEnv also spares the suite the engine's garbage collection, which is nearly half of what it spends on starting.
func (s *scene) probeEnv() []v1alpha1.EnvVar {
	return []v1alpha1.EnvVar{{Name: "PROBE_ENDPOINT", Value: s.probe.URL}, {Name: "GOGC", Value: "off"}, {Name: "GOMEMLIMIT", Value: "1GiB"}}
}

func fromKey(variable, secret, key string) v1alpha1.EphemeralVar {
	return v1alpha1.EphemeralVar{Name: variable, SecretKeyRef: &v1alpha1.KeyReference{Name: secret, Key: key}}
}

// passwordVar feeds var.password from what newPassword writes.
func passwordVar() v1alpha1.EphemeralVar { return fromKey("password", "db", "password") }

func (s *scene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(bed.kube.Create(s.Context(), object))
	}
}

func (s *scene) get(name string) *v1alpha1.Workspace {
	s.Helper()
	ws := &v1alpha1.Workspace{}
	s.must(bed.kube.Get(s.Context(), s.key(name), ws))
	return ws
}

// edit changes a Workspace.
func (s *scene) edit(name string, change func(*v1alpha1.Workspace)) {
	s.Helper()
	s.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		ws := s.get(name)
		patch := client.MergeFrom(ws.DeepCopy())
		change(ws)
		return bed.kube.Patch(s.Context(), ws, patch)
	}))
}

// until polls until unmet returns "", and fails with the last thing it said otherwise.
func (s *scene) until(unmet func() string) {
	s.Helper()
	tick, deadline := time.NewTicker(200*time.Millisecond), time.After(patience)
	defer tick.Stop()
	for last := unmet(); last != ""; last = unmet() {
		select {
		case <-tick.C:
		case <-deadline:
			s.Fatalf("after %s: %s", patience, last)
		}
	}
}

// await waits until the controller has seen the Workspace's generation and its status passes the test.
func (s *scene) await(name, what string, test func(ws *v1alpha1.Workspace, ready metav1.Condition) bool) (ws *v1alpha1.Workspace) {
	s.Helper()
	s.until(func() string {
		ws = s.get(name)
		ready := *cmp.Or(meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.ReadyCondition), &metav1.Condition{})
		if ws.Status.ObservedGeneration == ws.Generation && test(ws, ready) {
			return ""
		}
		return fmt.Sprintf("Workspace %s is not %s: Ready=%s %s: %s; rotations %+v", name, what, ready.Status, ready.Reason, ready.Message, ws.Status.Rotations)
	})
	return ws
}

// ready waits for Ready. After a change to a Secret, use delivered or afterRun: Ready may not have dropped yet.
func (s *scene) ready(name string) *v1alpha1.Workspace {
	s.Helper()
	return s.await(name, "ready", func(_ *v1alpha1.Workspace, ready metav1.Condition) bool { return ready.Status == metav1.ConditionTrue })
}

// afterRun waits for Ready from a Run later than the one that since had last seen.
func (s *scene) afterRun(since *v1alpha1.Workspace) *v1alpha1.Workspace {
	s.Helper()
	return s.await(since.Name, "ready after another run", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && ws.Status.LastRun.Number > since.Status.LastRun.Number
	})
}

// delivered waits for Ready with a source at exactly this version.
func (s *scene) delivered(name, source string, version int64) *v1alpha1.Workspace {
	s.Helper()
	return s.await(name, fmt.Sprintf("ready with %s at version %d", source, version), func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Status == metav1.ConditionTrue && rotationOf(ws, source).Version == version
	})
}

// failing waits for Ready=False with the reason, and checks that the message has each fragment.
func (s *scene) failing(name string, reason v1alpha1.Reason, fragments ...string) *v1alpha1.Workspace {
	s.Helper()
	return s.await(name, fmt.Sprintf("failing with %s and %q", reason, fragments), func(_ *v1alpha1.Workspace, ready metav1.Condition) bool {
		lacks := func(fragment string) bool { return !strings.Contains(ready.Message, fragment) }
		return ready.Status == metav1.ConditionFalse && ready.Reason == string(reason) && !slices.ContainsFunc(fragments, lacks)
	})
}

// requestRun asks for a run and waits until it is acknowledged, whatever its result.
func (s *scene) requestRun(name string) *v1alpha1.Workspace {
	s.Helper()
	token := rand.Text()
	s.edit(name, func(ws *v1alpha1.Workspace) {
		metav1.SetMetaDataAnnotation(&ws.ObjectMeta, v1alpha1.RequestAnnotation, token)
	})
	return s.await(name, "acknowledging the request", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastHandledRequest == token
	})
}

// gone waits until an object no longer exists.
func (s *scene) gone(object client.Object) {
	s.Helper()
	s.until(func() string {
		if err := bed.kube.Get(s.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Sprintf("%T %s is still there (%v)", object, object.GetName(), err)
		}
		return ""
	})
}

func rotationOf(ws *v1alpha1.Workspace, source string) v1alpha1.Rotation {
	for _, rotation := range ws.Status.Rotations {
		if rotation.Source == source {
			return rotation
		}
	}
	return v1alpha1.Rotation{}
}

// holds checks what the probe server was last sent for an attribute.
func (s *scene) holds(object, attribute, want string) {
	s.Helper()
	if got := s.probe.Value(object, attribute); got != want {
		s.Errorf("%s.%s holds %q, want %q", object, attribute, got, want)
	}
}

// reached waits until the engine is held at a gate.
func (s *scene) reached(gate *probe.Gate) {
	s.Helper()
	select {
	case <-gate.Reached():
	case <-time.After(patience):
		s.Fatal("the engine never reached the gate")
	}
}

// event waits for an event about an object, and returns its note.
func (s *scene) event(object, reason string) (note string) {
	s.Helper()
	s.until(func() string {
		var list eventsv1.EventList
		s.must(bed.kube.List(s.Context(), &list, client.InNamespace(s.namespace)))
		for _, event := range list.Items {
			if event.Regarding.Name == object && event.Reason == reason {
				note = event.Note
				return ""
			}
		}
		return fmt.Sprintf("there is no %s event about %s", reason, object)
	})
	return note
}
