//go:build integration

package argocd_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/test/argocd"
	"github.com/silken-operator/silken/test/emptycluster"
	"github.com/silken-operator/silken/test/gitserver"
)

const (
	workload = `{apiVersion: %s, kind: %s, metadata: {namespace: default, name: %s}, spec: {minReadySeconds: 1, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}, %s}, spec: {containers: [{name: a, image: a}]}}}}`

	annotationRestart = `{"spec":{"template":{"metadata":{"annotations":{"` + api.RestartAnnotationPrefix + `db":"uid/2"}}}}}`
	rolloutRestart    = `{"spec":{"restartAt":"2030-01-01T00:00:00Z"}}`
)

func TestARestartLeavesAWorkloadInSyncUnlessAClientSideDiffMeetsEmptyAnnotations(t *testing.T) {
	t.Parallel()
	cluster := emptycluster.Start(t).Config
	argocd.InstallCRDs(t, cluster, "Rollout")
	kube, err := client.New(cluster, client.Options{FieldOwner: "silken"})
	must(t, err)
	argo := argocd.Start(t, argocd.Options{Config: cluster, Namespace: "default", Tracking: "annotation"})

	for name, strategy := range map[string]argocd.Strategy{
		"client": {}, "merge": {ServerSideApply: true}, "server": {ServerSideDiff: true}, "both": {ServerSideApply: true, ServerSideDiff: true},
	} {
		files, patches := map[string]string{}, []func(){}
		for _, c := range []struct{ name, apiVersion, kind, annotations, patch string }{
			{"plain", "apps/v1", "Deployment", "", annotationRestart},
			{"annotated", "apps/v1", "Deployment", "annotations: {team: shop}", annotationRestart},
			{"empty", "apps/v1", "Deployment", "annotations: {}", annotationRestart},
			// This is what a Helm chart with no podAnnotations often renders.
			{"nothing", "apps/v1", "Deployment", "annotations: null", annotationRestart},
			{"rollout", "argoproj.io/v1alpha1", "Rollout", "", rolloutRestart},
			// An edit to what git has comes last, and shows that the comparison has seen these patches.
			{"edited", "apps/v1", "Deployment", "", `{"spec":{"minReadySeconds":2}}`},
		} {
			manifest := fmt.Sprintf(workload, c.apiVersion, c.kind, name+"-"+c.name, c.annotations)
			object := &unstructured.Unstructured{}
			must(t, yaml.Unmarshal([]byte(manifest), object))
			files[c.name+".yaml"] = "---\n" + manifest
			patches = append(patches, func() {
				must(t, kube.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(c.patch))))
			})
		}
		repo := gitserver.Start(t, "127.0.0.1")
		commit := repo.Commit("main", files)
		app := argo.DeployUnhealed(name, fmt.Sprintf("{repoURL: %q, targetRevision: main, path: .}", repo.URL), strategy)
		app.Await("synced", func(status argocd.Status) bool { return status.SyncedTo(commit) })

		for _, patch := range patches {
			patch()
		}
		app.Await("out of sync", func(status argocd.Status) bool { return status.Sync.Status == "OutOfSync" })
		status := app.Refresh()
		if len(status.Resources) != len(files) || len(status.Conditions) > 0 {
			t.Errorf("%s: %+v", name, status)
		}
		for _, resource := range status.Resources {
			// The last applied manifest has the empty map and Argo CD's reading of git drops it, so it predicts that the whole map goes.
			differs := resource.Name == name+"-edited" || resource.Name == "client-empty" || resource.Name == "client-nothing"
			if (resource.Status == "OutOfSync") != differs {
				t.Errorf("%s is %s", resource.Name, resource.Status)
			}
		}
	}
}
