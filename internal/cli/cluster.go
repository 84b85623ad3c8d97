package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/text"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

const fieldManager = "kubectl-silken"

// cluster is a connection, with the namespace that kubectl would use.
type cluster struct {
	client.Client
	watcher   client.WithWatch
	core      coreclient.CoreV1Interface
	self      *identity
	namespace string
	// selector, unless it is nil, narrows the lists of Workspaces.
	selector labels.Selector
}

func (a *app) connect() (*cluster, error) {
	if a.connected != nil {
		return a.connected, nil
	}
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
	if err := errors.Join(authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	objects, err := client.NewWithWatch(config, client.Options{Scheme: scheme, FieldOwner: fieldManager})
	if err != nil {
		return nil, err
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &cluster{Client: objects, watcher: objects, core: core, self: &identity{}, namespace: namespace}, nil
}

// in is the same connection, for another namespace.
func (c *cluster) in(namespace string) *cluster {
	return &cluster{Client: c.Client, watcher: c.watcher, core: c.core, self: c.self, namespace: namespace}
}

// HandleWarningHeader prints a warning from the API server, as kubectl does.
func (a *app) HandleWarningHeader(_ int, _, warning string) { a.warn(warning) }

func (a *app) warn(warning string) {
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

// kind is a kind that commands take, as kubectl prints it.
type kind string

const (
	kindWorkspace kind = "workspace"
	kindRotation  kind = "secretrotation"
)

var kindsByAlias = map[string]kind{
	"workspace": kindWorkspace, "workspaces": kindWorkspace, "tofuws": kindWorkspace,
	"secretrotation": kindRotation, "secretrotations": kindRotation, "rotation": kindRotation,
}

// parseName takes NAME, which is of the first kind allowed, or KIND/NAME as `kubectl get -o name` prints it.
func parseName(arg string, allowed ...kind) (kind, string, error) {
	found := allowed[0]
	prefix, name, qualified := strings.Cut(arg, "/")
	if qualified {
		found = kindsByAlias[strings.TrimSuffix(strings.ToLower(prefix), "."+v1alpha1.GroupVersion.Group)]
	} else {
		name = arg
	}
	if name == "" || !slices.Contains(allowed, found) {
		return "", "", exit(exitUsage, "%q does not name a %s: write NAME or %[2]s/NAME", arg, allowed[0])
	}
	return found, name, nil
}

// takes checks the number of arguments against those in a command's usage line, where [NAME] is optional.
func takes(command *cobra.Command, args []string) error {
	wanted := strings.Fields(command.Use)[1:]
	switch {
	case len(args) > len(wanted):
		return fmt.Errorf("unexpected argument %q", args[len(wanted)])
	case len(args) < len(wanted) && !strings.HasPrefix(wanted[len(args)], "["):
		return fmt.Errorf("%s is missing", wanted[len(args)])
	}
	return nil
}

// open connects, and reads the Workspace that an argument names.
func (a *app) open(ctx context.Context, arg string) (*cluster, *v1alpha1.Workspace, error) {
	_, name, err := parseName(arg, kindWorkspace)
	if err != nil {
		return nil, nil, err
	}
	c, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	ws, err := c.workspace(ctx, name)
	return c, ws, err
}

// onWorkspace is the RunE of a command that begins by reading the Workspace which its first argument names.
func (a *app) onWorkspace(run func(ctx context.Context, c *cluster, ws *v1alpha1.Workspace, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, ws, err := a.open(command.Context(), args[0])
		if err != nil {
			return err
		}
		return run(command.Context(), c, ws, args)
	}
}

// survey reads the Workspace that is named, or else all those of the namespace or the cluster.
func (a *app) survey(ctx context.Context, args []string, among *fleet) (*cluster, []v1alpha1.Workspace, error) {
	selector, err := labels.Parse(among.selector)
	if err != nil {
		return nil, nil, exit(exitUsage, "--selector: %w", err)
	}
	if len(args) > 0 {
		if *among != (fleet{}) {
			return nil, nil, exit(exitUsage, "give a name, or --all-namespaces or --selector, not both")
		}
		c, ws, err := a.open(ctx, args[0])
		if err != nil {
			return nil, nil, err
		}
		return c, []v1alpha1.Workspace{*ws}, nil
	}
	c, err := a.connect()
	if err != nil {
		return nil, nil, err
	}
	where := "namespace " + c.namespace
	if among.everywhere {
		c.namespace, where = corev1.NamespaceAll, "any namespace"
	}
	c.selector = selector
	workspaces, err := c.workspaces(ctx)
	if err == nil && len(workspaces) == 0 {
		fmt.Fprintf(a.ErrOut, "No Workspaces found in %s.\n", where)
	}
	return c, workspaces, err
}

// fleet is the flags that choose Workspaces when none is named.
type fleet struct {
	everywhere bool
	selector   string
}

func addFleet(command *cobra.Command) *fleet {
	f := &fleet{}
	command.Flags().BoolVarP(&f.everywhere, "all-namespaces", "A", false, "Look in every namespace")
	command.Flags().StringVarP(&f.selector, "selector", "l", "", "Only the Workspaces with these labels")
	return f
}

func addAllNamespaces(command *cobra.Command) *bool {
	return command.Flags().BoolP("all-namespaces", "A", false, "Look in every namespace")
}

func (c *cluster) workspaces(ctx context.Context) ([]v1alpha1.Workspace, error) {
	var list v1alpha1.WorkspaceList
	err := c.List(ctx, &list, &client.ListOptions{Namespace: c.namespace, LabelSelector: c.selector})
	return list.Items, c.explain(err)
}

func (c *cluster) rotations(ctx context.Context, only ...client.ListOption) ([]v1alpha1.SecretRotation, error) {
	var list v1alpha1.SecretRotationList
	err := c.List(ctx, &list, append(only, client.InNamespace(c.namespace))...)
	return list.Items, c.explain(err)
}

// runs are a Workspace's own, the newest first, without those of an earlier Workspace of the same name.
func (c *cluster) runs(ctx context.Context, ws *v1alpha1.Workspace) ([]v1alpha1.Run, error) {
	var list v1alpha1.RunList
	err := c.List(ctx, &list, client.InNamespace(ws.Namespace), client.MatchingLabels{v1alpha1.WorkspaceLabel: names.Label(ws.Name)})
	slices.SortFunc(list.Items, func(a, b v1alpha1.Run) int { return cmp.Compare(b.Spec.Number, a.Spec.Number) })
	return slices.DeleteFunc(list.Items, func(run v1alpha1.Run) bool { return run.Spec.Workspace.UID != ws.UID || run.Spec.Type.Beside() }), err
}

// attachment reads a Run's log or plan. It is empty if the ConfigMap has gone.
func (c *cluster) attachment(ctx context.Context, configMap, key string) (string, error) {
	var found corev1.ConfigMap
	err := c.get(ctx, configMap, &found)
	return found.Data[key], client.IgnoreNotFound(err)
}
