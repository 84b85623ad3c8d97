// Package tofu finds, installs and runs the engine: OpenTofu or Terraform.
package tofu

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/fs"
	"github.com/hashicorp/hc-install/product"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

// The engines, by the names of their programs.
const (
	OpenTofu  = "tofu"
	Terraform = "terraform"
)

// Engine is an OpenTofu or Terraform program on this machine.
type Engine struct {
	// Name is OpenTofu or Terraform.
	Name    string
	Path    string
	Version *version.Version
}

// constVariables is the first Terraform to evaluate variables in module sources, as OpenTofu does.
var constVariables = version.Must(version.NewVersion("1.15.0"))

// TakesVariables reports whether a command accepts -var-file. One that does may need it.
func (e Engine) TakesVariables(command string) bool {
	return e.Name != Terraform || command == "plan" || command == "apply" || (command != "force-unlock" && e.Version.Core().GreaterThanOrEqual(constVariables))
}

// forgetting is the first OpenTofu in which a resource can have destroy = false. Unless told not to, it fails a destroy that leaves one.
var forgetting = version.Must(version.NewVersion("1.12.0"))

func (e Engine) applyArgs() []string {
	if e.Name == OpenTofu && e.Version.Core().GreaterThanOrEqual(forgetting) {
		return []string{"-suppress-forget-errors"}
	}
	return nil
}

// Find returns the first engine on PATH that Silken can use and that meets spec, which may be nil.
// Failing that, if spec asks for a version or for Terraform, it installs the newest such release in dir.
func Find(ctx context.Context, spec *v1alpha1.Engine, dir string) (Engine, error) {
	spec = cmp.Or(spec, &v1alpha1.Engine{})
	wanted, err := newRequirement(cmp.Or(spec.Name, OpenTofu), spec.Version)
	if err != nil {
		return Engine{}, err
	}
	found, err := onPath(ctx, wanted)
	switch {
	case err == nil:
		return found, nil
	case spec.Version != "" || wanted.name == Terraform:
		return install(ctx, wanted, spec.Mirror, dir)
	case found.Version == nil:
		return Engine{}, failure.New(v1alpha1.ReasonEngineUnsuitable, "the runner image has no working tofu on its PATH: %v", err)
	}
	return Engine{}, failure.Permanent(v1alpha1.ReasonEngineUnsuitable,
		"the runner image has OpenTofu %s, and ephemeral values and tagged state need %s or later: "+
			"change runner.image, or set engine.version to have one installed", found.Version, oldest)
}

// onPath gives, with an error, the version of the last engine that it turned down.
func onPath(ctx context.Context, wanted requirement) (found Engine, err error) {
	found.Name = wanted.name
	finder := fs.Version{Constraints: wanted.constraints, Product: product.Product{
		Name:       wanted.name,
		BinaryName: func() string { return wanted.name },
		GetVersion: func(ctx context.Context, path string) (*version.Version, error) {
			seen, err := versionOf(ctx, path)
			if err != nil {
				return nil, err
			}
			if found.Version = seen; !wanted.fits(seen) {
				return nil, fmt.Errorf("%s is version %s", path, seen)
			}
			return seen, nil
		},
	}}
	found.Path, err = finder.Find(ctx)
	return found, err
}

// oldest is the first release of either engine with write-only attributes, and of OpenTofu with tags on state.
var oldest = version.Must(version.NewVersion("1.11.0"))

// requirement is the engine that a Workspace asks for.
type requirement struct {
	name        string
	constraints version.Constraints
}

func newRequirement(name, constraint string) (requirement, error) {
	constraints, err := version.NewConstraint(cmp.Or(constraint, ">= "+oldest.String()))
	if err != nil {
		return requirement{}, failure.Permanent(v1alpha1.ReasonEngineUnsuitable, "engine.version %q is not a version or a constraint", constraint)
	}
	r := requirement{name, constraints}
	if !r.possible() {
		return requirement{}, failure.Permanent(v1alpha1.ReasonEngineUnsuitable,
			"Silken needs %s %s or later, and no such release can meet engine.version %q: change that", r.title(), oldest, constraint)
	}
	return r, nil
}

func (r requirement) title() string {
	if r.name == Terraform {
		return "Terraform"
	}
	return "OpenTofu"
}

// fits takes a prerelease only where one is named. A constraint such as "!= 1.12.0" alone would let it through.
func (r requirement) fits(v *version.Version) bool {
	return v.GreaterThanOrEqual(oldest) && r.constraints.Check(v) &&
		(v.Prerelease() == "" || slices.ContainsFunc(r.constraints, (*version.Constraint).Prerelease))
}

// possible reports whether any version fits. The lowest that does is oldest, or is at or just above one of the bounds.
func (r requirement) possible() bool {
	candidates := []*version.Version{oldest}
	for _, constraint := range r.constraints {
		bound := version.Must(version.NewVersion(strings.Trim(constraint.String(), "=!<>~ \t\n\f\r")))
		s := bound.Segments64()
		candidates = append(candidates, bound, bound.Core())
		if next, err := version.NewVersion(fmt.Sprintf("%d.%d.%d", s[0], s[1], s[2]+1)); err == nil {
			candidates = append(candidates, next)
		}
	}
	return slices.ContainsFunc(candidates, r.fits)
}
