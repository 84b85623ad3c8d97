//go:build integration

package argocd_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/workloads"
	"github.com/silken-operator/silken/test/argocd"
	"github.com/silken-operator/silken/test/emptycluster"
	"github.com/silken-operator/silken/test/gitserver"
)

const workload = `{apiVersion: %s, kind: %s, metadata: {namespace: default, name: %s}, spec: {minReadySeconds: 1, selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}, %s}, spec: {containers: [{name: a, image: a}]}}}}`

func TestARestartLeavesAWorkloadInSyncHoweverArgoCDCompares(t *testing.T) {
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
		for _, c := range []struct{ name, apiVersion, kind, annotations string }{
			{"plain", "apps/v1", "Deployment", ""},
			{"annotated", "apps/v1", "Deployment", "annotations: {team: shop}"},
			{"empty", "apps/v1", "Deployment", "annotations: {}"},
			// This is what a Helm chart with no podAnnotations often renders.
			{"nothing", "apps/v1", "Deployment", "annotations: null"},
			{"rollout", "argoproj.io/v1alpha1", "Rollout", ""},
			// An edit to what git has comes last, and shows that the comparison has seen these patches.
			{"edited", "apps/v1", "Deployment", ""},
		} {
			manifest := fmt.Sprintf(workload, c.apiVersion, c.kind, name+"-"+c.name, c.annotations)
			object := &unstructured.Unstructured{}
			must(t, yaml.Unmarshal([]byte(manifest), object))
			files[c.name+".yaml"] = "---\n" + manifest
			patches = append(patches, func() {
				ref := api.Workload{Kind: api.WorkloadKind(c.kind), LocalReference: api.LocalReference{Name: object.GetName()}}
				must(t, workloads.Restart(t.Context(), kube, kube, "default", ref, api.RestartAnnotationPrefix+"db", "uid/2", time.Now()))
				if must(t, kube.Get(t.Context(), client.ObjectKeyFromObject(object), object)); object.GetGeneration() < 2 {
					t.Errorf("%s is not restarted", object.GetName())
				}
				if c.name == "edited" {
					must(t, kube.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"minReadySeconds":2}}`))))
				}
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
			if (resource.Status == "OutOfSync") != (resource.Name == name+"-edited") {
				t.Errorf("%s is %s", resource.Name, resource.Status)
			}
		}
	}
}
