package secretrotation

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// fault is what befalls one of the controller's writes.
type fault string

const (
	// died stops that write and all later ones of the same reconcile.
	died fault = "the process dies"
	// refused fails the write without making it.
	refused fault = "a write is refused"
	// unanswered makes the write and reports an error.
	unanswered fault = "a write goes unanswered"
)

// saboteur brings a fault on the nth write after it is armed.
type saboteur struct {
	fault  fault
	nth    int32
	armed  bool
	writes int32
}

func (s *saboteur) struck() bool { return s.writes >= s.nth }

func (s *saboteur) write(do func() error) error {
	if !s.armed {
		return do()
	}
	s.writes++
	if s.writes < s.nth || (s.writes > s.nth && s.fault != died) {
		return do()
	}
	if s.fault == unanswered {
		_ = do()
	}
	return errors.New(string(s.fault))
}

func (s *saboteur) funcs() interceptor.Funcs {
	return interceptor.Funcs{
		// There is no cache, and so no index. The controller accepts a wider answer.
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return c.List(ctx, list, client.InNamespace((&client.ListOptions{}).ApplyOptions(options).Namespace))
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return s.write(func() error { return c.Create(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return s.write(func() error { return c.Patch(ctx, o, patch, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return s.write(func() error { return c.Delete(ctx, o, options...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, options ...client.SubResourceUpdateOption) error {
			return s.write(func() error { return c.Status().Update(ctx, o, options...) })
		},
	}
}
