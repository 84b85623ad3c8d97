//go:build integration || e2e

package argocd

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	toolswatch "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const refreshAnnotation = "argocd.argoproj.io/refresh"

// Health is Argo CD's judgement of an object.
type Health struct{ Status, Message string }

// Resource is an object that an Application tracks or, in its tree, a child of one.
type Resource struct {
	Kind, Name string
	// Status is Synced or OutOfSync.
	Status string
	Health Health
}

// Status is the part of an Application's status that tests read.
type Status struct {
	Sync           struct{ Status, Revision string }
	Health         Health
	Resources      []Resource
	OperationState struct {
		Phase, Message string
		RetryCount     int
	}
	Conditions []struct{ Type, Message string }
	// Syncing is true from when a sync is asked for, which is before OperationState shows it.
	Syncing bool
}

// HealthOf returns the health of a tracked object.
func (s Status) HealthOf(kind, name string) Health {
	for _, resource := range s.Resources {
		if resource.Kind == kind && resource.Name == name {
			return resource.Health
		}
	}
	return Health{}
}

// SyncedTo reports whether a sync has ended with the cluster as this commit has it.
func (s Status) SyncedTo(commit string) bool {
	return s.Sync.Status == "Synced" && s.Sync.Revision == commit && s.OperationState.Phase == "Succeeded" && !s.Syncing
}

// Application syncs by itself, and deletes its objects when it is deleted.
type Application struct {
	*Instance
	name string
}

// Deploy creates an Application with self-heal and prune on. Its source is given as YAML on one line.
func (a *Instance) Deploy(name, source string) *Application {
	a.t.Helper()
	return a.deploy(name, source, "{automated: {selfHeal: true, prune: true}}", nil)
}

// Strategy says how an Application is applied and compared.
type Strategy struct{ ServerSideApply, ServerSideDiff bool }

// DeployUnhealed creates an Application without self-heal, so that a difference stays to be seen.
func (a *Instance) DeployUnhealed(name, source string, strategy Strategy) *Application {
	a.t.Helper()
	return a.deploy(name, source, fmt.Sprintf("{automated: {}, syncOptions: [ServerSideApply=%t]}", strategy.ServerSideApply),
		map[string]string{"argocd.argoproj.io/compare-options": fmt.Sprintf("ServerSideDiff=%t", strategy.ServerSideDiff)})
}

func (a *Instance) deploy(name, source, policy string, annotations map[string]string) *Application {
	a.t.Helper()
	object := a.object("Application", name, fmt.Sprintf(`{project: default, source: %s, destination: {server: %q, namespace: %q},
		syncPolicy: %s}`, source, inCluster, a.options.Namespace, policy))
	object.SetAnnotations(annotations)
	object.SetFinalizers([]string{"resources-finalizer.argocd.argoproj.io"})
	a.create(object)
	app := &Application{a, name}
	// With no controller left, the finalizer would hold the namespace for ever.
	a.t.Cleanup(func() { a.must(client.IgnoreNotFound(app.patch(`{"metadata":{"finalizers":null}}`))) })
	return app
}

func (app *Application) blank() *unstructured.Unstructured {
	return app.object("Application", app.name, "{}")
}

func (app *Application) patch(merge string) error {
	return app.kube.Patch(context.Background(), app.blank(), client.RawPatch(types.MergePatchType, []byte(merge)))
}

func (app *Application) read() (*unstructured.Unstructured, error) {
	object := app.blank()
	return object, app.kube.Get(app.t.Context(), client.ObjectKeyFromObject(object), object)
}

func (app *Application) statusOf(object *unstructured.Unstructured) (status Status) {
	app.t.Helper()
	text, err := json.Marshal(object.Object["status"])
	app.must(err)
	app.must(json.Unmarshal(text, &status))
	status.Syncing = object.Object["operation"] != nil
	return status
}

// Await waits until no refresh is outstanding and the status passes the test.
func (app *Application) Await(what string, test func(Status) bool) (status Status) {
	app.t.Helper()
	app.until(func() string {
		object, err := app.read()
		app.must(err)
		if status = app.statusOf(object); object.GetAnnotations()[refreshAnnotation] == "" && test(status) {
			return ""
		}
		return fmt.Sprintf("the Application is not %s: %+v", what, status)
	})
	return status
}

// Refresh makes Argo CD read the repository and compare everything again, and returns the result.
func (app *Application) Refresh() Status {
	app.t.Helper()
	app.must(app.patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"hard"}}}`, refreshAnnotation)))
	return app.Await("refreshed", func(Status) bool { return true })
}

// Record watches the Application. The function that it returns gives every status from now until it is called.
func (app *Application) Record() func() []Status {
	app.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(app.blank().GroupVersionKind())
	first, err := app.read()
	app.must(err)
	// A busy API server may end a watch at any time.
	watcher, err := toolswatch.NewRetryWatcherWithContext(app.t.Context(), first.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return app.kube.Watch(ctx, list, &client.ListOptions{Raw: &from, Namespace: app.home}, client.MatchingFields{"metadata.name": app.name})
		},
	})
	app.must(err)
	var mu sync.Mutex
	seen := []*unstructured.Unstructured{first}
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(*unstructured.Unstructured); ok {
				mu.Lock()
				seen = append(seen, object)
				mu.Unlock()
			}
		}
	}()
	return func() (all []Status) {
		app.t.Helper()
		defer watcher.Stop()
		app.until(func() string {
			now, err := app.read()
			app.must(err)
			mu.Lock()
			defer mu.Unlock()
			if !slices.ContainsFunc(seen, func(o *unstructured.Unstructured) bool { return o.GetResourceVersion() == now.GetResourceVersion() }) {
				return "the watch of the Application is behind"
			}
			for _, object := range seen {
				all = append(all, app.statusOf(object))
			}
			return ""
		})
		return all
	}
}

// Delete asks for the Application's deletion.
func (app *Application) Delete() {
	app.t.Helper()
	app.must(app.kube.Delete(app.t.Context(), app.blank()))
}

// AwaitGone waits until Argo CD has deleted all that the Application tracks, and let it go.
func (app *Application) AwaitGone() {
	app.t.Helper()
	app.until(func() string {
		object, err := app.read()
		if apierrors.IsNotFound(err) {
			return ""
		}
		app.must(err)
		return fmt.Sprintf("the Application is still there: %+v", app.statusOf(object))
	})
}
