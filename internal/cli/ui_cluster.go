package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/view"
)

// web gives the web view the commands' own code.
type web struct{ c *cluster }

func (w web) Source(kind client.ObjectList) cache.ListerWatcher { return w.c.source(kind) }

func (w web) Ping(ctx context.Context) error {
	err := w.c.List(ctx, &v1alpha1.WorkspaceList{}, client.InNamespace(w.c.namespace), client.Limit(1))
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w. Name a namespace that you may see, with --namespace", err)
	}
	return err
}

func (w web) Runs(ctx context.Context, ws *v1alpha1.Workspace) ([]v1alpha1.Run, error) {
	return w.c.runs(ctx, ws)
}

func (w web) Plan(ctx context.Context, ws *v1alpha1.Workspace) (*view.Plan, error) {
	return w.c.in(ws.Namespace).lastPlan(ctx, ws)
}

// app has no terminal, so a command that would ask a question fails instead.
func (w web) app(namespace string, out io.Writer) *app {
	return &app{
		IOStreams: genericiooptions.IOStreams{In: strings.NewReader(""), Out: out, ErrOut: out},
		kube:      genericclioptions.NewConfigFlags(false), connected: w.c.in(namespace),
	}
}

func (w web) Log(ctx context.Context, key types.NamespacedName, to io.Writer) error {
	a, run := w.app(key.Namespace, to), &v1alpha1.Run{}
	if err := a.connected.get(ctx, key.Name, run); err != nil {
		return err
	}
	return a.printLog(ctx, a.connected, run, true)
}

func (w web) Command(ctx context.Context, namespace, verb string, args ...string) (string, error) {
	var out strings.Builder
	root := w.app(namespace, &out).rootCommand()
	root.SetArgs(append([]string{verb, "--"}, args...))
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

func (w web) Forbidden(ctx context.Context, object client.Object) map[string]string {
	c, name, why := w.c.in(object.GetNamespace()), object.GetName(), map[string]string{}
	// If the question fails, the command is left to say what is wrong.
	lacks := func(verb, resource, name string) bool {
		allowed, err := c.may(ctx, verb, resource, name)
		return err == nil && !allowed
	}
	forbid := func(when bool, reason string, commands ...string) {
		for _, command := range commands {
			if when && why[command] == "" {
				why[command] = fmt.Sprintf("You may not %s in namespace %s.", reason, c.namespace)
			}
		}
	}
	if _, isRotation := object.(*v1alpha1.SecretRotation); isRotation {
		forbid(lacks("patch", "secretrotations", name), "patch SecretRotations", "rotate", "rollback", "suspend", "resume")
		return why
	}
	forbid(lacks("patch", "runs", ""), "patch Runs", "cancel")
	if lacks("patch", "workspaces", name) {
		forbid(true, "patch Workspaces", "approve", "run", "suspend", "resume")
		return why
	}
	// These two verbs count only under the chart's admission policy, and only a dry run tells whether that is on.
	c.Client = client.NewDryRunClient(c.Client)
	refused := func(annotation string) bool {
		return apierrors.IsForbidden(c.annotate(ctx, object.DeepCopyObject().(client.Object), annotation, "dry-run"))
	}
	forbid(lacks("approve", "workspaces", name) && refused(v1alpha1.ApproveAnnotation), "approve Workspaces", "approve")
	forbid(lacks("update", "workspaces", name) && refused(v1alpha1.RequestAnnotation), "update Workspaces", "run", "suspend", "resume")
	return why
}

// may asks RBAC about one of Silken's resources. An empty name is any.
func (c *cluster) may(ctx context.Context, verb, resource, name string) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: c.namespace, Verb: verb, Group: v1alpha1.GroupVersion.Group, Resource: resource, Name: name},
	}}
	err := c.watcher.Create(ctx, review)
	return review.Status.Allowed, err
}
