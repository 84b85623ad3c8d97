//go:build integration

package packaging_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// agree compares all of one kind, metadata aside, once it knows that the base has the named objects.
func agree[T any](t *testing.T, base, helm manifests, kind string, names ...string) {
	t.Helper()
	want := ofKind[T](t, base, kind)
	equal(t, "the base's "+kind+"s", names, slices.Sorted(maps.Keys(want)))
	equal(t, "the chart's "+kind+"s", want, ofKind[T](t, helm, kind), cmpopts.IgnoreTypes(metav1.ObjectMeta{}))
}

func TestTheChartAndTheBaseInstallTheSameCRDs(t *testing.T) {
	agree[apiextensionsv1.CustomResourceDefinition](t, kustomize(t, baseDir), chart(t), "CustomResourceDefinition",
		"/clusterplanpolicies.silken.dev", "/notifiers.silken.dev", "/planpolicies.silken.dev", "/runs.silken.dev", "/secretrotations.silken.dev", "/workspaces.silken.dev")
}

func TestTheChartAndTheBaseGrantTheSameAccess(t *testing.T) {
	base, helm := kustomize(t, baseDir), chart(t)
	agree[corev1.ServiceAccount](t, base, helm, "ServiceAccount", "silken-system/silken")
	agree[rbacv1.ClusterRole](t, base, helm, "ClusterRole", "/silken-approver", "/silken-edit", "/silken-manager", "/silken-metrics-reader", "/silken-view")
	agree[rbacv1.ClusterRoleBinding](t, base, helm, "ClusterRoleBinding", "/silken-manager", "/silken-metrics-reviews")
	agree[admissionv1.ValidatingAdmissionPolicy](t, base, helm, "ValidatingAdmissionPolicy", "/silken-copies")
	agree[admissionv1.ValidatingAdmissionPolicyBinding](t, base, helm, "ValidatingAdmissionPolicyBinding", "/silken-copies")
	agree[rbacv1.Role](t, base, helm, "Role", "silken-system/silken-leader-election")
	agree[rbacv1.RoleBinding](t, base, helm, "RoleBinding", "silken-system/silken-leader-election")
}

func TestTheChartAndTheBaseRunTheSameManagerPod(t *testing.T) {
	// The base passes the runner's image through the environment, where an overlay can reach it.
	equal(t, "the chart's pod", managerPod(t, kustomize(t, baseDir)).Spec, managerPod(t, chart(t)).Spec,
		cmpopts.IgnoreFields(corev1.Container{}, "Image", "ImagePullPolicy"),
		cmpopts.IgnoreSliceElements(func(env corev1.EnvVar) bool { return env.Name == "RUNNER_IMAGE" }),
		cmpopts.IgnoreMapEntries(func(label, _ string) bool { return label == "app.kubernetes.io/instance" }),
		cmpopts.IgnoreSliceElements(func(arg string) bool { return strings.HasPrefix(arg, "--runner-image=") }))
}

func TestAnOverlaySetsTheImageOfTheManagerAndTheRunners(t *testing.T) {
	overlay := t.TempDir()
	if err := os.CopyFS(filepath.Join(overlay, "config"), os.DirFS(filepath.Dir(baseDir))); err != nil {
		t.Fatal(err)
	}
	kustomization := "resources: [config/default]\nimages: [{name: silken, newName: example.com/mine, newTag: v2}]\n"
	if err := os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(kustomization), 0o600); err != nil {
		t.Fatal(err)
	}

	pod := managerPod(t, kustomize(t, overlay))
	equal(t, "the manager's image", "example.com/mine:v2", pod.Spec.Containers[0].Image)
	equal(t, "the runners' image", "example.com/mine:v2", pod.Annotations["runner-image"])
}
