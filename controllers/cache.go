package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

// pageSize keeps a page of Secrets, each with its values in an annotation, to a few megabytes.
const pageSize = 250

// newInformer makes an informer that slims a list page by page. Where the API server cannot stream lists,
// client-go would hold all of one whole, and so every Secret's last-applied-configuration at once.
func newInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	api := toolscache.ToListerWatcherWithContext(source)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := api.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := slim(item)
			return err
		})
	})
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: api.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// The informer's own options name a resource version, with which the API server ignores the limit.
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{Limit: pageSize})
			return list, err
		},
	}, kind, resync, indexers)
}

// whole is a client whose Get fails for an unreadable T, which so stalls the controller that would act on it.
// Lists still have what could be read of it, so that nobody takes it for absent.
type whole[T client.Object] struct {
	client.Client
	events events.EventRecorder
}

func (w whole[T]) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	err := w.Client.Get(ctx, key, object, options...)
	if _, guarded := object.(T); guarded && err == nil {
		if err = unreadable.Err(object); err != nil {
			w.events.Eventf(object, nil, corev1.EventTypeWarning, string(v1alpha1.ReasonUnreadable), "Read", "%v", err)
		}
	}
	return err
}
