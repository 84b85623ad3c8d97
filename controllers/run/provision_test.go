package run

import (
	"context"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestAPanicWhileARunIsGivenItsObjectsIsAnErrorOfThatRunAlone(t *testing.T) {
	works, panics := func() error { return nil }, func() error { panic("a fault") }
	for name, c := range map[string]struct{ create, reports func() error }{
		"in an object":   {panics, works},
		"in the reports": {works, panics},
	} {
		r := &Reconciler{Client: fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
			Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
				return c.create()
			},
		}).Build()}
		run := runWith(t, "{}")
		if _, err := r.furnish(t.Context(), run, usualPod(run, PodDefaults{}), c.reports); err == nil || !strings.Contains(err.Error(), "a fault in Silken") {
			t.Errorf("a panic %s gives %v", name, err)
		}
	}
}
