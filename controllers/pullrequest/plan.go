package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/forge"
)

// mostRetries bounds the further Runs for one commit.
const mostRetries = 3

// plan returns the Run of a pull request's head, and starts it if no other of the Workspace's is at work.
// problem is why there can be none.
func (p *pass) plan(ctx context.Context, item *v1alpha1.PullRequestProgress, request forge.PullRequest) (run *v1alpha1.Run, problem *failure.Error, err error) {
	spec := specFor(p.ws, request)
	if run = p.named(item.Run); run != nil && item.Retries < mostRetries && mayPass(run) && p.workspaces.Clock.Since(run.Status.FinishedAt.Time) >= interval(p.ws) {
		item.Retries++
	}
	policies, err := p.workspaces.Policies(ctx, p.ws)
	if err != nil {
		return nil, nil, err
	}
	// A plan is made again when the Workspace or one of its policies is edited.
	occasion := fmt.Sprint(p.ws.UID, p.ws.Generation, policies, spec.PullRequest.Logins, item.Commit, item.Retries)
	item.Run = names.RunBeside(p.ws.Name, fmt.Sprint("pr", item.Number), occasion)
	// They share a ServiceAccount, so each waits until the last has lost its access.
	atWork := func(other *v1alpha1.Run) bool {
		return other.Spec.Type == v1alpha1.RunPullRequest && len(other.Finalizers) > 0
	}
	if run = p.named(item.Run); run != nil || p.started || slices.ContainsFunc(p.runs, atWork) {
		return run, nil, nil
	}
	if err = p.refuseSharedAccount(ctx); err == nil {
		err = p.workspaces.StartBeside(ctx, p.ws, item.Run, spec)
	}
	if problem, named := errors.AsType[*failure.Error](err); named {
		return nil, problem, nil
	}
	p.started = true
	return nil, nil, err
}

// refuseSharedAccount keeps a plan from holding the Role of another Run that is at work meanwhile.
func (p *pass) refuseSharedAccount(ctx context.Context) error {
	account, all := p.ws.Spec.PullRequests.ServiceAccountName, &v1alpha1.WorkspaceList{}
	if account == "" {
		return nil
	}
	err := p.workspaces.Client.List(ctx, all, client.InNamespace(p.ws.Namespace), client.UnsafeDisableDeepCopy)
	if other := sharer(p.ws, all.Items); other != "" {
		return failure.Permanent(v1alpha1.ReasonNotAllowed, "Workspace %s also uses ServiceAccount %s, so a plan could read its inputs: give pullRequests.serviceAccountName one of its own", other, account)
	}
	return err
}

func sharer(ws *v1alpha1.Workspace, all []v1alpha1.Workspace) string {
	account := ws.Spec.PullRequests.ServiceAccountName
	for i := range all {
		other, plans := &all[i], all[i].Spec.PullRequests
		if names.ServiceAccount(other.Name, other.Spec.ServiceAccountName) == account ||
			(other.Name != ws.Name && plans != nil && cmp.Or(plans.ServiceAccountName, names.PullRequestAccount(other.Name)) == account) {
			return other.Name
		}
	}
	return ""
}

// mayPass reports whether a Run has failed through no fault of the module's.
func mayPass(run *v1alpha1.Run) bool {
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	return run.Status.Phase == v1alpha1.RunFailed && !run.Status.Permanent && run.Status.FinishedAt != nil && reason != v1alpha1.ReasonPlanFailed
}

// specFor is the Workspace's configuration, without what someone else's code must not have.
func specFor(ws *v1alpha1.Workspace, request forge.PullRequest) v1alpha1.RunSpec {
	config, settings := ws.Spec.Configuration.DeepCopy(), ws.Spec.PullRequests.DeepCopy()
	config.Source.Git.Ref, config.ServiceAccountName = request.HeadRef, settings.ServiceAccountName
	// The comment lists what strict mode would refuse.
	config.WriteOutputsToSecret, config.Strict, config.Gates = nil, nil, v1alpha1.Gates{}
	replaced := len(settings.EnvFrom) > 0
	if replaced {
		config.Env = slices.DeleteFunc(config.Env, func(v v1alpha1.EnvVar) bool { return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil })
		config.EnvFrom = slices.DeleteFunc(config.EnvFrom, func(from v1alpha1.EnvFromSource) bool { return from.SecretRef != nil })
		config.EnvFrom = append(config.EnvFrom, settings.EnvFrom...)
		if config.State != nil && config.State.S3 != nil {
			config.State.S3.SecretRef = nil
		}
	}
	if runner := config.Runner; runner != nil {
		runner.DropVolumes(func(v v1alpha1.Volume) bool {
			return (replaced && v.MayBeSecret()) || (v.Secret != nil && withheld(ws, v.Secret.SecretName))
		})
	}
	return v1alpha1.RunSpec{
		Type: v1alpha1.RunPullRequest, Cause: v1alpha1.CauseChange, Target: v1alpha1.Target{Configuration: *config, Revision: request.Head},
		PullRequest: &v1alpha1.PullRequestPlan{
			Number: request.Number, ForgeSecret: settings.SecretRef, OwnCredentials: replaced, Logins: cmp.Or(ws.Status.Module, &v1alpha1.ModuleOutline{}).Logins,
		},
	}
}

// withheld reports whether a Secret has the forge's token or an ephemeral variable, which a volume would give away.
func withheld(ws *v1alpha1.Workspace, secret string) bool {
	return secret == ws.Spec.PullRequests.SecretRef.Name || slices.ContainsFunc(ws.Spec.EphemeralVars, func(v v1alpha1.EphemeralVar) bool {
		return (v.SecretKeyRef != nil && v.SecretKeyRef.Name == secret) || (v.SecretRef != nil && v.SecretRef.Name == secret)
	})
}
