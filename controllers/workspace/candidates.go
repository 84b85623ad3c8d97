package workspace

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/location"
	"github.com/silken-operator/silken/internal/core/schedule"
	"github.com/silken-operator/silken/internal/core/source"
	"github.com/silken-operator/silken/internal/core/variables"
)

// Defaults are the operator's settings for what a Workspace leaves out.
type Defaults struct {
	State       v1alpha1.S3State
	KeepWarm    *metav1.Duration
	Parallelism int32
	Providers   *v1alpha1.Providers
	// EngineMirrors are by engine name.
	EngineMirrors map[string]v1alpha1.EngineMirror
}

// +kubebuilder:rbac:groups=source.toolkit.fluxcd.io,resources=gitrepositories;ocirepositories;buckets,verbs=get

// current is the spec as it stands or, given another git ref, as it would with that.
func (p *pass) current(ctx context.Context, now time.Time, otherRef string) (c candidate, err error) {
	c.target.Configuration = *p.ws.Spec.Configuration.DeepCopy()
	if otherRef != "" {
		c.target.Configuration.Source.Git.Ref = otherRef
	}
	err = p.pinOutputs(ctx, &c.target)
	if err == nil {
		err = p.complete(ctx, &c, func(snapshot *inputs.Snapshot) (err error) {
			if ref := c.target.Configuration.Source.FluxRef; ref != nil {
				c.target.Revision, c.target.Artifact, err = source.ReadFlux(ctx, p.Reader, p.ws.Namespace, *ref)
				return err
			}
			var known bool
			c.target.Revision, known, err = p.revisions.lookup(p.ws, c.target.Configuration.Source, otherRef != "", snapshot.SourceAuth, now)
			c.resolving = err == nil && !known
			return err
		})
	}
	return c.failing(err)
}

// again is the module and variables that a Run applied, with today's secrets and settings.
func (p *pass) again(ctx context.Context, applied *v1alpha1.Run) (candidate, error) {
	c := candidate{target: withModuleOf(applied, p.ws.Spec.Configuration)}
	err := p.complete(ctx, &c, func(*inputs.Snapshot) error { return nil })
	return c.failing(err)
}

func withModuleOf(applied *v1alpha1.Run, settings v1alpha1.Configuration) v1alpha1.Target {
	was, config := applied.Spec.Target.DeepCopy(), settings.DeepCopy()
	module := was.Configuration
	config.Source, config.Vars, config.VarFiles, config.EphemeralVars = module.Source, module.Vars, module.VarFiles, module.EphemeralVars
	config.Companions, config.IgnoreSinks, config.Engine = module.Companions, module.IgnoreSinks, module.Engine
	return v1alpha1.Target{Configuration: *config, Revision: was.Revision, Artifact: was.Artifact, Values: was.Values}
}

// failing makes a named failure the candidate's problem, and leaves any other an error.
func (c candidate) failing(err error) (candidate, error) {
	if err == nil {
		return c, nil
	}
	if _, named := failure.As(err); !named {
		return c, err
	}
	c.problem = err
	return c, nil
}

// complete adds the defaults and the rotations to a candidate's target, reads its inputs and digests them.
func (p *pass) complete(ctx context.Context, c *candidate, resolve func(*inputs.Snapshot) error) (err error) {
	config := &c.target.Configuration
	if err := cmp.Or(p.Allowed.Check(p.ws.Namespace, config), p.fillDefaults(config)); err != nil {
		return err
	}
	if _, _, err := schedule.Closed(config.Windows, false, p.Clock.Now()); err != nil {
		return err
	}
	if err := p.addRotations(ctx, c); err != nil {
		return err
	}
	snapshot, err := inputs.Pin(ctx, p.Reader, p.ws.Namespace, &c.target)
	if err != nil {
		return err
	}
	if err := cmp.Or(variables.CheckEnvironment(*config, snapshot.Env), p.checkServiceAccount(ctx)); err != nil {
		return err
	}
	key, err := p.fingerprintKey(ctx)
	if err != nil {
		return err
	}
	c.rotated = rotated(p.ws.Status.Findings, snapshot.Fingerprints(key), c.target.Triggers)
	if err := resolve(snapshot); err != nil {
		return err
	}
	if c.targetDigest, err = inputs.TargetDigest(key, c.target); err != nil {
		return err
	}
	c.digest = snapshot.Digest(key, c.targetDigest)
	c.basis, err = snapshot.Basis(key, c.target)
	return err
}

func rotated(found v1alpha1.Findings, prints map[string]string, triggers []v1alpha1.SourceValue) bool {
	for _, trigger := range triggers {
		prints[trigger.Source] = trigger.Fingerprint
	}
	return slices.ContainsFunc(found.Rotations, func(r v1alpha1.Rotation) bool {
		return prints[r.Source] != "" && !slices.Contains(found.Delivered, v1alpha1.SourceValue{Source: r.Source, Fingerprint: prints[r.Source]})
	})
}

func (p *pass) fillDefaults(config *v1alpha1.Configuration) (err error) {
	if config.State, err = p.resolveState(); err != nil {
		return err
	}
	if err := checkLocation(p.ws.Status.State, config.State, p.ws.Name); err != nil {
		return err
	}
	defaults := p.Defaults
	config.Providers = cmp.Or(config.Providers, defaults.Providers.DeepCopy())
	if config.Engine != nil && config.Engine.Mirror == nil {
		if mirror, set := defaults.EngineMirrors[config.Engine.Name]; set {
			config.Engine.Mirror = &mirror
		}
	}
	if defaults.KeepWarm != nil || defaults.Parallelism > 0 {
		config.Runner = cmp.Or(config.Runner, &v1alpha1.Runner{})
		config.Runner.KeepWarm = cmp.Or(config.Runner.KeepWarm, defaults.KeepWarm.DeepCopy())
		config.Runner.Parallelism = cmp.Or(config.Runner.Parallelism, defaults.Parallelism)
	}
	return nil
}

func (p *pass) resolveState() (*v1alpha1.State, error) {
	return location.Resolve(p.ws.Spec.State, p.Defaults.State, p.ws.Namespace, p.ws.Name)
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
