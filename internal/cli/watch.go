package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
)

// watch prints each Workspace whose summary comes to differ from the one last shown, until Ctrl-C. It outlasts a lost connection.
func (a *app) watch(ctx context.Context, c *cluster, first view.Overview, f *format) error {
	shown := map[client.ObjectKey]view.Summary{}
	for _, s := range first.Workspaces {
		shown[client.ObjectKey{Namespace: s.Namespace, Name: s.Name}] = s
	}
	_, err := watchtools.UntilWithSync(ctx, c.source(&v1alpha1.WorkspaceList{}), &v1alpha1.Workspace{}, nil, func(change watch.Event) (bool, error) {
		ws, ok := change.Object.(*v1alpha1.Workspace)
		if !ok {
			return false, nil
		}
		key, now := client.ObjectKeyFromObject(ws), view.NewSummary(ws)
		if change.Type == watch.Deleted {
			now.Ready, now.Reason = metav1.ConditionUnknown, "Gone"
		}
		if equality.Semantic.DeepEqual(shown[key], now) {
			return false, nil
		}
		if shown[key] = now; f.name == formatYAML {
			_, _ = io.WriteString(a.Out, "---\n")
		}
		return false, a.print(f, now, func(style text.Style) string { return first.Row(now, style, time.Now(), c.namespace == "") })
	})
	return errors.Join(ctx.Err(), fmt.Errorf("watching Workspaces: %w", err))
}

// source lists and watches a kind, in the cluster's namespace and under its selector.
func (c *cluster) source(kind client.ObjectList) *cache.ListWatch {
	within := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: c.namespace, LabelSelector: c.selector, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list := kind.DeepCopyObject().(client.ObjectList)
			return list, c.List(ctx, list, within(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return c.watcher.Watch(ctx, kind, within(raw))
		},
	}
}
