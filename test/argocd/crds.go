//go:build integration || e2e

package argocd

import (
	"context"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// InstallCRDs gives a cluster Argo CD's kinds and any further ones of its group, with no schema.
// It removes those that it added when the test ends.
func InstallCRDs(t *testing.T, config *rest.Config, further ...string) {
	t.Helper()
	api := apiextensionsclient.NewForConfigOrDie(config).CustomResourceDefinitions()
	var crds []*apiextensionsv1.CustomResourceDefinition
	for _, kind := range append(further, "Application", "AppProject", "ApplicationSet") {
		crd := schemaless(kind)
		crds = append(crds, crd)
		if _, err := api.Create(t.Context(), crd, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := api.Delete(context.Background(), crd.Name, metav1.DeleteOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	if err := envtest.WaitForCRDs(config, crds, envtest.CRDInstallOptions{MaxTime: patience, PollInterval: pollEvery}); err != nil {
		t.Fatal(err)
	}
}

func schemaless(kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".argoproj.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "argoproj.io",
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1alpha1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}
