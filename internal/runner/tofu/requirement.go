package tofu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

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
