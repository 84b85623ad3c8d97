package delivery

import (
	"context"
	"errors"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/runner/audit"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// ReadState pulls the state, and refuses one that does not descend from what the record and the Workspace last saw.
func ReadState(ctx context.Context, t Tools, spec *v1alpha1.RunSpec) (*state.State, error) {
	found, err := t.State.Pull(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.Record.Follow(found.Lineage, found.Serial, t.Record.Where()); err != nil {
		return nil, err
	}
	// With the record gone too, as in an emptied bucket or at another endpoint, only the Workspace knows that there was state.
	accepted := spec.Cause == v1alpha1.CauseRequest && (spec.Type == v1alpha1.RunApply || spec.Type == v1alpha1.RunDestroy)
	if found.Lineage == "" && spec.Lineage != "" && !accepted {
		return nil, failure.Permanent(v1alpha1.ReasonStateLost,
			"the state of lineage %s and its record are both gone: restore them or correct the endpoint or, to start from empty state, request a run", spec.Lineage)
	}
	t.Reporter.SawState(found.Lineage)
	return found, nil
}

// Audit lists the secrets that a state holds. It starts the engine for the schemas only if they could matter.
func Audit(ctx context.Context, engine Engine, current *state.State) (*v1alpha1.Audit, error) {
	findings, err := audit.State(current.Raw, nil)
	if err != nil || (len(findings) == 0 && !audit.NeedsSchemas(current.Raw)) {
		return audit.Summary(nil), err
	}
	schemas, err := engine.Schemas(ctx)
	if err != nil {
		return nil, err
	}
	findings, err = audit.State(current.Raw, schemas)
	audit.Advise(findings, schemas)
	return audit.Summary(findings), err
}

func died(applyErr error) bool {
	var engine *tofu.Error
	return errors.As(applyErr, &engine) && engine.Killed()
}

// stateLags reports whether the backend's state may lack some of what an apply did.
func stateLags(backend State, applyErr error) bool {
	return died(applyErr) || (applyErr != nil && backend.Refused())
}
