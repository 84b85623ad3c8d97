package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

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
