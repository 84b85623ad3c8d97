//go:build integration

package compat

import (
	"bytes"
	"context"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers"
	"github.com/silken-operator/silken/controllers/run"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/apiserver"
)

var server apiserver.Server

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// store puts a fixture, owners first, into a new namespace, and checks that the API server has kept all of it.
func store(t *testing.T, all []stored) (namespace string) {
	t.Helper()
	namespace = server.Namespace(t)
	strict := client.WithFieldValidation(server.Client, metav1.FieldValidationStrict)
	// The API server gives each object a new UID, which references to it must follow.
	uids := map[types.UID]types.UID{}
	for _, s := range all {
		data := s.json
		for was, is := range uids {
			data = bytes.ReplaceAll(data, []byte(was), []byte(is))
		}
		object := &unstructured.Unstructured{}
		must(t, object.UnmarshalJSON(data))
		if object.GetNamespace() != "" {
			object.SetNamespace(namespace)
		}
		for _, field := range []string{"uid", "creationTimestamp", "generation"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		sent, err := object.MarshalJSON()
		must(t, err)

		status, hasStatus := object.Object["status"]
		if err = strict.Create(t.Context(), object); err == nil && hasStatus {
			object.Object["status"] = status
			err = strict.Status().Update(t.Context(), object)
		}
		if err != nil {
			t.Fatalf("%s is refused: %v", s, err)
		}
		keeps(t, s.String(), sent, object)
		if was := s.object.GetUID(); was != "" {
			uids[was] = object.GetUID()
		}
	}
	return namespace
}

func TestTodaysCRDsAcceptAndKeepEveryStoredField(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) { store(t, r.load(t, everyField)) })
}

func TestAnUpgradeStartsNoRunAndRotatesNothingUntilAValueChanges(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		g, all := gomega.NewWithT(t), r.load(t, converged)
		g.SetDefaultEventuallyTimeout(2 * time.Minute)
		g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
		namespace := store(t, all)
		read := func(name string, into client.Object) error {
			return server.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, into)
		}
		workspaces, rotations := byName[*v1alpha1.Workspace](t, all), byName[*v1alpha1.SecretRotation](t, all)
		// Only a controller that has looked, and found nothing to do, makes these Ready again.
		for _, s := range all {
			switch s.object.(type) {
			case *v1alpha1.Workspace, *v1alpha1.SecretRotation:
				object := s.object.DeepCopyObject().(client.Object)
				object.SetNamespace(namespace)
				must(t, server.Client.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":{"conditions":null}}`))))
			}
		}
		startOperator(t, namespace)

		for name := range workspaces {
			g.Eventually(func(g gomega.Gomega) {
				var ws v1alpha1.Workspace
				g.Expect(read(name, &ws)).To(gomega.Succeed())
				g.Expect(meta.IsStatusConditionTrue(ws.Status.Conditions, v1alpha1.ReadyCondition)).To(gomega.BeTrue(), "%s: %+v", name, ws.Status.Conditions)
			}).Should(gomega.Succeed())
		}
		for name, was := range rotations {
			var rotation v1alpha1.SecretRotation
			g.Eventually(func(g gomega.Gomega) {
				g.Expect(read(name, &rotation)).To(gomega.Succeed())
				g.Expect(meta.IsStatusConditionTrue(rotation.Status.Conditions, v1alpha1.ReadyCondition)).To(gomega.BeTrue(), "%s: %+v", name, rotation.Status.Conditions)
			}).Should(gomega.Succeed())
			g.Expect(rotation.Status.Version).To(gomega.Equal(was.Status.Version))
			g.Expect(rotation.Status.Fingerprint).To(gomega.Equal(was.Status.Fingerprint))
		}
		var runs v1alpha1.RunList
		must(t, server.Client.List(t.Context(), &runs, client.InNamespace(namespace)))
		var runNames []string
		for _, found := range runs.Items {
			runNames = append(runNames, found.Name)
		}
		g.Expect(runNames).To(gomega.ConsistOf(slices.Collect(maps.Keys(byName[*v1alpha1.Run](t, all)))))

		live := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "api"}}
		must(t, server.Client.Patch(t.Context(), live, client.RawPatch(types.MergePatchType, []byte(`{"stringData":{"token":"another"}}`))))
		was, next := workspaces["db"].Status, &v1alpha1.Run{}
		g.Eventually(func() error { return read(names.Run("db", was.LastRun.Number+1), next) }).Should(gomega.Succeed())
		g.Expect(next.Spec.Cause).To(gomega.Equal(v1alpha1.CauseRotation))
		g.Expect(next.Spec.Lineage).To(gomega.Equal(was.Lineage))
		for _, rotation := range was.Rotations {
			g.Expect(next.Spec.Versions).To(gomega.ContainElement(v1alpha1.SourceVersion{Source: rotation.Source, Version: rotation.Version}))
		}
	})
}

func startOperator(t *testing.T, namespace string) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	mgr, err := controllers.NewManager(ctx, server.Config, controllers.Options{
		Namespaces: []string{namespace}, Scratch: t.TempDir(), Runner: run.PodDefaults{Runner: v1alpha1.Runner{Image: "silken:test"}},
	})
	must(t, err)
	ended := make(chan error)
	go func() { ended <- mgr.Start(ctx) }()
	t.Cleanup(func() {
		cancel()
		must(t, <-ended)
	})
}
