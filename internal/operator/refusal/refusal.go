// Package refusal names the API server's refusal of an object that Silken makes, which is for a person to mend and no fault of the operator's.
package refusal

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// Is reports whether the same request would be refused again: by a quota, a policy, a webhook or the schema.
func Is(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// Name returns the failure for a refused write of the object that is described. Any other error stays as it is.
func Name(err error, object string) error {
	switch {
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return failure.Permanent(v1alpha1.ReasonNamespaceTerminating, "the namespace is being deleted, so nothing more can run in it")
	case Is(err):
		return failure.New(v1alpha1.ReasonWriteRefused, "the API server refuses %s, so check the namespace's quotas and admission policies: %v", object, err)
	}
	return err
}

// Ending reports whether a failure is that of a namespace which is being deleted.
func Ending(err error) bool {
	if err == nil {
		return false
	}
	cause, _ := failure.As(err)
	return cause.Reason == v1alpha1.ReasonNamespaceTerminating
}

// Quietly leaves out of a log the refusals of a namespace that is being deleted. Libraries log those of events as errors.
type Quietly struct{ slog.Handler }

// Handle passes any other record on.
func (q Quietly) Handle(ctx context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		if err, isError := attribute.Value.Any().(error); isError && apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			return nil
		}
	}
	return q.Handler.Handle(ctx, record)
}

// WithAttrs is as quiet.
func (q Quietly) WithAttrs(attributes []slog.Attr) slog.Handler {
	return Quietly{q.Handler.WithAttrs(attributes)}
}
