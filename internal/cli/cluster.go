package cli

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/text"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

// cluster is a connection, with the namespace that kubectl would use.
type cluster struct {
	client.Client
	core      coreclient.CoreV1Interface
	namespace string
}

func (a *app) connect() (*cluster, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst, config.WarningHandler = 50, 100, a
	config.Wrap(unreadable.Tolerate)
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, v1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	objects, err := client.New(config, client.Options{Scheme: scheme, FieldOwner: "kubectl-silken"})
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &cluster{Client: objects, core: core, namespace: namespace}, nil
}

// HandleWarningHeader prints a warning from the API server, as kubectl does.
func (a *app) HandleWarningHeader(_ int, _, warning string) {
	fmt.Fprintln(a.ErrOut, styleOf(a.ErrOut).Warn("Warning:"), text.Line(warning))
}

// get reads an object of the namespace.
func (c *cluster) get(ctx context.Context, name string, object client.Object) error {
	err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, object)
	return cmp.Or(c.explain(err), unreadable.Err(object))
}

func (c *cluster) workspace(ctx context.Context, name string) (*v1alpha1.Workspace, error) {
	workspace := &v1alpha1.Workspace{}
	return workspace, c.get(ctx, name, workspace)
}

// explain adds what the API server's own words leave out.
func (c *cluster) explain(err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("this cluster does not have Silken's CRDs; install Silken, or choose another --context: %w", err)
	case err != nil && client.IgnoreNotFound(err) == nil:
		return fmt.Errorf("%w in namespace %s", err, c.namespace)
	}
	return err
}
