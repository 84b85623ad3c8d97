package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/answer"
	"github.com/silken-operator/silken/internal/core/text"
)

const rotationRequested = "rotation requested"

func (a *app) rotateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rotate [SECRETROTATION]", Short: "Make a new value and deliver it now",
		Example: `  kubectl silken rotate db-password --wait
  kubectl silken rotate -l team=shop --wait
  kubectl silken rotate --all -A`,
		Args: takes, ValidArgsFunction: a.complete("SecretRotation"),
	}
	o, everywhere := addOptions(command, "Show progress until the value is in effect, and exit with the result"), addAllNamespaces(command)
	all := command.Flags().Bool("all", false, "Rotate every SecretRotation of the namespace")
	written := command.Flags().StringP("selector", "l", "", "Rotate the SecretRotations that have these labels, such as team=shop")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions))
	command.RunE = func(command *cobra.Command, args []string) error {
		selector, err := labels.Parse(*written)
		switch selects := command.Flags().Changed("selector"); {
		case err != nil:
			return exit(exitUsage, "--selector: %w", err)
		case len(args) > 0 && (*all || selects || *everywhere):
			return exit(exitUsage, "give a name or --all, --selector and --all-namespaces, not both")
		case len(args) > 0:
			return a.steer(command.Context(), o, args[0], v1alpha1.RequestAnnotation, rotationRequested)
		case selects && selector.Empty():
			// A shell variable that is not set must not rotate everything.
			return exit(exitUsage, "--selector is empty: name a label, or use --all alone")
		case !*all && !selects:
			return exit(exitUsage, "SECRETROTATION is missing: give a name, --all or --selector")
		}
		return a.rotateAll(command.Context(), o, selector, *everywhere)
	}
	return command
}

// warnOfDelay matters most after a leak, when a request that waits for retireAfter must not pass for one that is being carried out.
func (a *app) warnOfDelay(request answer.RotationRequest) {
	if rotation := request.Asked; request.Annotation == v1alpha1.RequestAnnotation && rotation.Status.Step == v1alpha1.StepRetiring && rotation.Spec.RetireAfter != nil {
		a.warn(fmt.Sprintf("secretrotation %s rotates only once its old slot is retired. To hurry that, lower spec.retireAfter (%s).",
			client.ObjectKeyFromObject(rotation), rotation.Spec.RetireAfter.Duration))
	}
}

// rotateAll asks every SecretRotation before it waits for any. What goes wrong with one does not stop the others.
func (a *app) rotateAll(ctx context.Context, o *options, selector labels.Selector, everywhere bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	rotations, err := c.selectRotations(ctx, selector, everywhere)
	if err != nil {
		return err
	}
	w := a.waiter(c, o.timeout)
	var all []*rotationFollower
	for _, rotation := range rotations {
		label := rotation.Name
		if everywhere {
			label = rotation.Namespace + "/" + label
		}
		own := w.in(rotation.Namespace)
		request, err := own.c.request(ctx, rotation.Name, v1alpha1.RequestAnnotation)
		f := own.followRotation(request, label)
		f.key, f.err = client.ObjectKeyFromObject(&rotation), err
		if all = append(all, f); err == nil {
			a.warnOfDelay(request)
			a.announce(o, kindRotation, label, rotationRequested)
		}
	}
	if o.wait {
		w.awaitAll(ctx, all)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.concludeAll(o, all)
}

// selectRotations finds at least one.
func (c *cluster) selectRotations(ctx context.Context, selector labels.Selector, everywhere bool) ([]v1alpha1.SecretRotation, error) {
	where := "namespace " + c.namespace
	if everywhere {
		c, where = c.in(corev1.NamespaceAll), "any namespace"
	}
	rotations, err := c.rotations(ctx, client.MatchingLabelsSelector{Selector: selector})
	switch {
	case err != nil:
		return nil, err
	case len(rotations) == 0 && selector.Empty():
		return nil, fmt.Errorf("there is no SecretRotation in %s", where)
	case len(rotations) == 0:
		return nil, fmt.Errorf("no SecretRotation in %s matches %s", where, selector)
	}
	// One that no operator has looked at is waited for, so it goes last.
	seen := func(rotation v1alpha1.SecretRotation) int { return min(len(rotation.Status.Conditions), 1) }
	slices.SortStableFunc(rotations, func(a, b v1alpha1.SecretRotation) int { return seen(b) - seen(a) })
	return rotations, nil
}

// concludeAll reports on each, and exits with the lowest code that any of them alone would have, other than 0.
func (a *app) concludeAll(o *options, all []*rotationFollower) error {
	var result struct {
		Rotations []receipt `json:"rotations"`
	}
	var codes []int
	var unrotated []string
	for _, f := range all {
		done := receipt{Kind: kindRotation, Namespace: f.key.Namespace, Name: f.key.Name, Action: rotationRequested, Answer: f.outcome()}
		result.Rotations = append(result.Rotations, done)
		if err := cmp.Or(f.err, badNews(done.Namespace, &done.Answer)); err != nil {
			codes, unrotated = append(codes, a.report(fmt.Errorf("%s: %w", f.label, err))), append(unrotated, f.label)
		} else if done.Outcome == answer.Succeeded && o.format.name == "" {
			fmt.Fprintln(a.Out, styleOf(a.Out).Good("Done:"), text.Line(f.label+": "+done.Message))
		}
	}
	if err := a.print(o.format, result, func(text.Style) string { return "" }); err != nil || len(codes) == 0 {
		return err
	}
	return exit(slices.Min(codes), "%d of %d did not rotate: %s", len(codes), len(all), strings.Join(unrotated, ", "))
}
