package run

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/operator/forge"
)

// loginTimeout bounds the wait for a GitHub App's token, which the polling of refs has nearly always fetched already.
const loginTimeout = 5 * time.Second

// packInputs builds the one Secret that a PullRequest Run may read.
func (r *Reconciler) packInputs(ctx context.Context, run *v1alpha1.Run) (*corev1.Secret, error) {
	given, err := inputs.Read(ctx, r.Reader, run.Namespace, run.Spec.Target)
	if err != nil {
		return nil, err
	}
	plan := run.Spec.PullRequest
	given.Withhold(plan.Logins)
	credentials, err := inputs.Whole(ctx, r.Reader, run.Namespace, plan.ForgeSecret.Name, "pullRequests.secretRef")
	if err != nil {
		return nil, err
	}
	// In place of an App's key it gets a token that can only read.
	soon, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	if given.SourceAuth, err = (source.Git{URL: run.Spec.Configuration.Source.Git.URL, Auth: given.SourceAuth}).LogIn(soon); err != nil {
		return nil, err
	}
	for _, key := range forge.SecretKeys {
		if given.Holds(credentials[key]) {
			return nil, failure.Permanent(v1alpha1.ReasonNotAllowed,
				"the plan would be given key %q of Secret %q, with which a pull request could write to the forge: "+
					"give source.git.secretRef and the environment a credential that can only read", key, plan.ForgeSecret.Name)
		}
	}
	packed := &corev1.Secret{ObjectMeta: childMeta(run), Immutable: new(true), Data: given.Pack()}
	packed.Name = names.Inputs(run.Name)
	return packed, nil
}
