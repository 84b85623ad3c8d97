package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/actor"
	"github.com/silken-operator/silken/internal/core/text"
)

const waitForRun = "Show progress until the Run ends, and exit with its result"

// options are the flags of a command that can wait.
type options struct {
	format  *format
	wait    bool
	timeout time.Duration
}

func addOptions(command *cobra.Command, waitUsage string) *options {
	o := &options{format: addFormat(command)}
	command.Flags().BoolVar(&o.wait, "wait", false, waitUsage)
	addTimeout(command, &o.timeout)
	return o
}

func addTimeout(command *cobra.Command, timeout *time.Duration) {
	command.Flags().DurationVar(timeout, "timeout", time.Hour, "How long to wait; 0 is for ever")
}

// receipt is what a command that changes something prints.
type receipt struct {
	Kind      kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Action    string `json:"action"`

	answer.Answer `json:",inline"`
}

// conclude says what was done to an object and, with --wait, what came of it.
func (a *app) conclude(o *options, of kind, object client.Object, action string, await func() (*answer.Answer, error)) error {
	done := receipt{Kind: of, Namespace: object.GetNamespace(), Name: object.GetName(), Action: action, Answer: answer.Answer{Outcome: answer.Requested}}
	a.announce(o, of, done.Name, action)
	if o.wait {
		result, err := await()
		if err != nil {
			return err
		}
		done.Answer = *result
	}
	if err := a.print(o.format, done, func(style text.Style) string {
		if done.Outcome != answer.Succeeded {
			return ""
		}
		return style.Good("Done:") + " " + text.Block(done.Message) + "\n"
	}); err != nil {
		return err
	}
	return badNews(done.Namespace, &done.Answer)
}

// announce says what was done to an object, in kubectl's words.
func (a *app) announce(o *options, of kind, name, action string) {
	if o.format.name == "" {
		fmt.Fprintln(a.Out, text.Line(fmt.Sprintf("%s.%s/%s %s", of, v1alpha1.GroupVersion.Group, name, action)))
	}
}

// badNews is the error, with its exit code, for an answer that is not a success.
func badNews(namespace string, result *answer.Answer) error {
	switch {
	case result.PlanID != "":
		return exit(exitHeld, "%s: plan %s waits for a person. Read it, then approve it:\n  %s\n  %s", result.Reason, result.PlanID,
			text.Command("plan", namespace, result.Workspace), text.Command("approve", namespace, result.Workspace, result.PlanID))
	case result.Outcome == answer.Held:
		return exit(exitHeld, "%s: %s", result.Reason, result.Message)
	case result.Outcome == answer.Failed && result.Run != "":
		return exit(exitFailed, "Run %s ended with %s: %s", result.Run, result.Reason, result.Message)
	case result.Outcome == answer.Failed:
		return exit(exitFailed, "%s: %s", result.Reason, result.Message)
	}
	return nil
}

// ask puts a request on a Workspace, and reports on it.
func (a *app) ask(ctx context.Context, c *cluster, o *options, ws *v1alpha1.Workspace, request answer.Request, action string) error {
	if err := refuseSuspended(ws); err != nil {
		return err
	}
	if err := c.annotate(ctx, ws, request.Annotation, request.Value); err != nil {
		return err
	}
	return a.conclude(o, kindWorkspace, ws, action, func() (*answer.Answer, error) { return a.waiter(c, o.timeout).answered(ctx, ws, request) })
}

// refuseSuspended keeps a request from lying in wait for whoever resumes the Workspace.
func refuseSuspended(ws *v1alpha1.Workspace) error {
	if ws.Spec.Suspend {
		return exit(exitError, "workspace %s is suspended, so no Run would start. Resume it first:\n  %s", ws.Name, text.Command("resume", ws.Namespace, ws.Name))
	}
	return nil
}

// annotate sets one annotation, signed if its author is recorded, and leaves the object as the API server then has it.
func (c *cluster) annotate(ctx context.Context, object client.Object, key, value string, lock ...client.MergeFromOption) error {
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), lock...)
	changed := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&changed, key, value)
	if slices.Contains(actor.Recorded, key) {
		if user := c.self.name(ctx, c); user != "" {
			by, signature := actor.Signature(key, value, user)
			changed.Annotations[by] = signature
		}
	}
	object.SetAnnotations(changed.Annotations)
	return c.Patch(ctx, object, patch)
}

// identity remembers who the API server takes the user for.
type identity struct {
	mu     sync.Mutex
	review authenticationv1.SelfSubjectReview
}

// name is empty if the API server will not say.
func (i *identity) name(ctx context.Context, api client.Client) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.review.Status.UserInfo.Username == "" {
		_ = api.Create(ctx, &i.review) // The request then goes unsigned, and is recorded as that.
	}
	return i.review.Status.UserInfo.Username
}

// newToken tells a person when the request was made, and differs from any other made at that time.
func newToken() string { return time.Now().UTC().Format(time.RFC3339) + "-" + rand.Text()[:6] }
