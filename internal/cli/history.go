package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/cli/bucket"
	"github.com/silken-operator/silken/internal/cli/view"
	"github.com/silken-operator/silken/internal/core/text"
	"github.com/silken-operator/silken/internal/core/trail"
)

func (a *app) historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "history NAME", Short: "List a Workspace's Runs or a SecretRotation's rotations, the newest first, with who asked",
		Long: "List those that the cluster still has or, with --trail, all that are in the state bucket.\n" +
			"The bucket is read with your own AWS credentials.",
		Example: `  kubectl silken history db
  kubectl silken history rotation/db-password --trail
  kubectl silken history db --trail -o json > trail.json
  kubectl silken history s3://acme-tofu-state/shop/db.tfstate   # the trail of a Workspace that is gone`,
		Args: takes, ValidArgsFunction: a.completeEither,
	}
	f, stored := addFormat(command), command.Flags().Bool("trail", false, "Read the trail in the state bucket")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		show := func(entries []trail.Entry, err error) error {
			if err != nil {
				return err
			}
			past := view.NewTrail(entries)
			return a.print(f, past, past.Draw)
		}
		if place, isURL := strings.CutPrefix(args[0], "s3://"); isURL {
			name, key, _ := strings.Cut(place, "/")
			return show(bucket.Trail(ctx, &v1alpha1.S3State{Bucket: name, Key: strings.TrimSuffix(key, trail.Suffix)}, ""))
		}
		of, name, err := parseName(args[0], kindWorkspace, kindRotation)
		if err != nil {
			return err
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		var entries []trail.Entry
		switch {
		case of == kindRotation:
			entries, err = c.pastRotations(ctx, name, *stored)
		case *stored:
			entries, err = c.readTrail(ctx, name, "")
		default:
			return a.printRuns(ctx, c, name, f)
		}
		return show(entries, err)
	}
	return command
}

func (a *app) printRuns(ctx context.Context, c *cluster, name string, f *format) error {
	ws, err := c.workspace(ctx, name)
	if err != nil {
		return err
	}
	runs, err := c.runs(ctx, ws)
	if err != nil {
		return err
	}
	history := view.NewHistory(runs)
	return a.print(f, history, func(style text.Style) string { return history.Draw(style, time.Now()) })
}

// pastRotations reads a SecretRotation's status or, if stored, the trails of its namespace.
func (c *cluster) pastRotations(ctx context.Context, name string, stored bool) (entries []trail.Entry, _ error) {
	rotation := &v1alpha1.SecretRotation{}
	if err := c.get(ctx, name, rotation); !stored {
		return trail.OfRotation(rotation), err
	}
	// It may be gone, and a Workspace may have ceased to deliver it.
	workspaces, err := c.workspaces(ctx)
	workspaces = slices.DeleteFunc(workspaces, func(ws v1alpha1.Workspace) bool { return !ws.Spec.Trail || ws.Status.LastRun == nil })
	if err == nil && len(workspaces) == 0 {
		err = fmt.Errorf("no Workspace in namespace %s has a trail: set spec.trail on one that delivers secretrotation %s", c.namespace, name)
	}
	for _, ws := range workspaces {
		found, failed := c.readTrail(ctx, ws.Name, name)
		entries, err = append(entries, found...), cmp.Or(err, failed)
	}
	return entries, err
}

// readTrail returns all of a Workspace's entries, or only those of the SecretRotation that is named.
func (c *cluster) readTrail(ctx context.Context, workspace, rotation string) ([]trail.Entry, error) {
	ws, err := c.workspace(ctx, workspace)
	if err != nil {
		return nil, err
	}
	// A Run has the operator's defaults, which the spec lacks.
	runs, err := c.runs(ctx, ws)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 || runs[0].Spec.Configuration.State == nil || runs[0].Spec.Configuration.State.S3 == nil {
		return nil, fmt.Errorf("workspace %s has no trail: it needs spec.trail, state in S3, and a Run", workspace)
	}
	entries, err := bucket.Trail(ctx, runs[0].Spec.Configuration.State.S3, rotation)
	if err == nil && len(entries) == 0 && !ws.Spec.Trail {
		err = fmt.Errorf("workspace %s has no trail: set spec.trail", workspace)
	}
	return entries, err
}
