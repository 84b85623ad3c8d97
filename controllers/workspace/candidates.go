package workspace

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/location"
	"github.com/silken-operator/silken/internal/core/schedule"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/core/variables"
)

// Defaults are the operator's settings for what a Workspace leaves out.
type Defaults struct {
	State       v1alpha1.S3State
	KeepWarm    *metav1.Duration
	Parallelism int32
	FastStart   *bool
	Providers   *v1alpha1.Providers
	// EngineMirrors are by engine name.
	EngineMirrors map[string]v1alpha1.EngineMirror
}

// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets,verbs=get

// observeCandidate returns what a Run of a target would be given. What the target has pinned already stays as it is.
func (r *reconciliation) observeCandidate(ctx context.Context, f *facts, target v1alpha1.Target) (c candidate, err error) {
	c.target = target
	if err = r.complete(ctx, f, &c); errors.As(err, new(*failure.Error)) {
		c.problem, err = err, nil
	}
	return c, err
}

func specTarget(ws *v1alpha1.Workspace) v1alpha1.Target {
	return v1alpha1.Target{Configuration: *ws.Spec.Configuration.DeepCopy(), Values: map[string]string{}}
}

// appliedTarget is the module and variables that a Run applied, with today's settings.
func appliedTarget(ws *v1alpha1.Workspace, applied *v1alpha1.Run) v1alpha1.Target {
	was, config := applied.Spec.Target.DeepCopy(), ws.Spec.Configuration.DeepCopy()
	module := was.Configuration
	config.Source, config.Vars, config.VarFiles, config.EphemeralVars = module.Source, module.Vars, module.VarFiles, module.EphemeralVars
	config.Companions, config.IgnoreSinks, config.Engine = module.Companions, module.IgnoreSinks, module.Engine
	return v1alpha1.Target{Configuration: *config, Revision: was.Revision, Artifact: was.Artifact, Values: was.Values}
}

// complete adds defaults, rotations, outputs and the revision to a candidate's target, reads its inputs and digests them.
func (r *reconciliation) complete(ctx context.Context, f *facts, c *candidate) (err error) {
	config := &c.target.Configuration
	if err := cmp.Or(r.pinOutputs(ctx, f, &c.target), r.Allowed.Check(r.ws.Namespace, config), r.fillDefaults(config)); err != nil {
		return err
	}
	if _, _, err := schedule.Closed(config.Windows, false, f.now); err != nil {
		return err
	}
	if err := r.addRotations(ctx, c, f.now); err != nil {
		return err
	}
	snapshot, err := inputs.Pin(ctx, r.inputReader(), r.ws.Namespace, &c.target)
	if err != nil {
		return err
	}
	c.target.Policies = f.policies
	if err := cmp.Or(variables.CheckEnvironment(*config, snapshot.Env), r.refuseEvasion(&c.target, snapshot.Env), r.checkServiceAccount(ctx, config.ServiceAccountName)); err != nil {
		return err
	}
	key, err := r.fingerprintKey(ctx, f)
	if err != nil {
		return err
	}
	c.values = inputs.Listed(snapshot.Rotating(key))
	c.rotated = rotated(&r.ws.Status, snapshot.Fingerprints(key), c.target.Triggers)
	if err := r.pinRevision(ctx, c, snapshot.SourceAuth, f.now); err != nil {
		return err
	}
	if c.targetDigest, err = inputs.TargetDigest(key, c.target); err != nil {
		return err
	}
	c.digest = snapshot.Digest(key, c.targetDigest)
	c.basis, err = snapshot.Basis(key, c.target)
	return err
}

// addRotations adds what SecretRotations want of a candidate: the staging Secrets of the keys
// that its variables read, and the rotations of its ephemeral resources.
func (r *reconciliation) addRotations(ctx context.Context, c *candidate, now time.Time) error {
	secrets, _ := inputs.References(v1alpha1.Target{Configuration: c.target.Configuration})
	for _, subject := range append(referencesTo(kindSecret, secrets...), reference(kindWorkspace, r.ws.Name)) {
		var list v1alpha1.SecretRotationList
		if err := r.Client.List(ctx, &list, client.InNamespace(r.ws.Namespace), client.MatchingFields{rotationIndex: subject}); err != nil {
			return err
		}
		// The order is part of the digest.
		slices.SortFunc(list.Items, func(a, b v1alpha1.SecretRotation) int { return cmp.Compare(a.Name, b.Name) })
		for i := range list.Items {
			c.addRotation(r.ws, &list.Items[i], now)
		}
	}
	return nil
}

func (c *candidate) addRotation(ws *v1alpha1.Workspace, rotation *v1alpha1.SecretRotation, now time.Time) {
	target, spec := &c.target, rotation.Spec
	switch reason, _, _ := condition.Explanation(rotation.Status.Conditions); {
	case reason == v1alpha1.ReasonRotationConflict:
		return
	case spec.EphemeralResource != nil:
		trigger, asked := rotation.Trigger()
		if asked && !slices.ContainsFunc(target.Triggers, func(t v1alpha1.SourceValue) bool { return t.Source == trigger.Source }) {
			target.Triggers = append(target.Triggers, trigger)
		}
	case len(spec.Slots) > 0:
		if !slices.ContainsFunc(spec.Slots, func(slot v1alpha1.Slot) bool { return renews(ws, slot) }) {
			return
		}
	case !inputs.Stage(target, ws, rotation):
		return
	}
	if next := rotation.Status.NextRotationTime; next != nil && !spec.Suspend && next.After(now) && (c.nextRotation.IsZero() || next.Time.Before(c.nextRotation)) {
		c.nextRotation = next.Time
	}
}

// renews reports whether a Workspace has a Run to do when a slot is renewed.
func renews(ws *v1alpha1.Workspace, slot v1alpha1.Slot) bool {
	return mints(ws, slot) || (slot.SecretKeyRef != nil && len(inputs.Readers(ws.Spec.Configuration, *slot.SecretKeyRef)) > 0)
}

func (r *reconciliation) pinRevision(ctx context.Context, c *candidate, auth map[string]secret.Value, now time.Time) (err error) {
	switch origin := c.target.Configuration.Source; {
	case c.target.Revision != "" || c.target.Artifact != nil:
	case origin.FluxRef != nil:
		c.target.Revision, c.target.Artifact, err = source.ReadFlux(ctx, r.Reader, r.ws.Namespace, *origin.FluxRef)
	case origin.Git != nil || origin.OCI != nil:
		var known bool
		c.target.Revision, known, err = r.revisions.lookup(r.ws, origin, auth, now)
		c.resolving = err == nil && !known
	}
	return err
}

func rotated(found *v1alpha1.WorkspaceStatus, prints map[string]string, triggers []v1alpha1.SourceValue) bool {
	for _, trigger := range triggers {
		prints[trigger.Source] = trigger.Fingerprint
	}
	if found.SinksUnknown {
		return len(prints) > 0
	}
	return slices.ContainsFunc(found.Rotations, func(r v1alpha1.Rotation) bool {
		return prints[r.Source] != "" && !slices.Contains(found.Delivered, v1alpha1.SourceValue{Source: r.Source, Fingerprint: prints[r.Source]})
	})
}

func (r *reconciliation) fillDefaults(config *v1alpha1.Configuration) (err error) {
	if config.State, err = r.resolveState(); err != nil {
		return err
	}
	if err := checkLocation(r.ws.Status.State, config.State, r.ws.Name); err != nil {
		return err
	}
	defaults := r.Defaults
	config.Providers = cmp.Or(config.Providers, defaults.Providers.DeepCopy())
	if config.Engine != nil && config.Engine.Mirror == nil {
		if mirror, set := defaults.EngineMirrors[config.Engine.Name]; set {
			config.Engine.Mirror = &mirror
		}
	}
	if defaults.KeepWarm != nil || defaults.Parallelism > 0 || defaults.FastStart != nil {
		config.Runner = cmp.Or(config.Runner, &v1alpha1.Runner{})
		config.Runner.KeepWarm = cmp.Or(config.Runner.KeepWarm, defaults.KeepWarm.DeepCopy())
		config.Runner.Parallelism = cmp.Or(config.Runner.Parallelism, defaults.Parallelism)
		config.Runner.FastStart = cmp.Or(config.Runner.FastStart, defaults.FastStart)
	}
	return nil
}

func (r *reconciliation) resolveState() (*v1alpha1.State, error) {
	return location.Resolve(r.ws.Spec.State, r.Defaults.State, r.ws.Namespace, r.ws.Name)
}

func checkLocation(was *v1alpha1.StateLocation, state *v1alpha1.State, workspace string) error {
	now := state.Location(workspace)
	if from := state.MovedFrom; was == nil || *was == now || (from != nil && *was == v1alpha1.StateLocation{Bucket: from.Bucket, Key: from.Key}) {
		return nil
	}
	describe := func(at v1alpha1.StateLocation) string {
		if at.FromModule != "" {
			return "the module's own backend"
		}
		return "s3://" + at.Bucket + "/" + at.Key
	}
	return failure.Permanent(v1alpha1.ReasonStateLocationChanged,
		"the state is in %s, and %s would start from another: change spec.state back or, to move it within S3, set state.movedFrom",
		describe(*was), describe(now))
}
