//go:build integration

package secretrotation

import (
	"context"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega" //nolint:revive // Matchers read as sentences.
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestARotationThroughKnownWorkspacesListsNone(t *testing.T) {
	t.Parallel()
	f, lists := newFixture(t), atomic.Int32{}
	f.interceptLive.List = func(ctx context.Context, live client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		if list.GetObjectKind().GroupVersionKind().Kind == "WorkspaceList" {
			lists.Add(1)
		}
		return live.List(ctx, list, options...)
	}
	f.start()
	f.adopt(generated(), "app")
	f.request("now")
	f.awaitStaged()
	f.deliver("app")
	f.awaitVersion(2)
	f.Expect(lists.Load()).To(BeZero())
}

func TestNoValueIsStagedOnTheWordOfACacheThatIsBehind(t *testing.T) {
	t.Parallel()
	f, frozen := newFixture(t), atomic.Pointer[v1alpha1.Workspace]{}
	f.intercept.List = func(ctx context.Context, cache client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		if workspaces, ok := list.(*v1alpha1.WorkspaceList); ok && frozen.Load() != nil {
			workspaces.Items = []v1alpha1.Workspace{*frozen.Load().DeepCopy()}
			return nil
		}
		return cache.List(ctx, list, options...)
	}
	f.start()
	f.adopt(generated(), "app")
	frozen.Store(get(f, "app", &v1alpha1.Workspace{}))
	f.patch(frozen.Load().DeepCopy(), `{"spec": {"suspend": true}}`)
	f.request("now")
	f.await("db", `Workspace "app" is suspended`)
	f.Expect(f.staged()).To(BeEmpty())
}
