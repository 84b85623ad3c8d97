package runner

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/module"
	"github.com/silken-operator/silken/internal/core/sinks"
	"github.com/silken-operator/silken/internal/runner/delivery"
	"github.com/silken-operator/silken/internal/runner/relay"
	"github.com/silken-operator/silken/internal/runner/state"
	"github.com/silken-operator/silken/internal/runner/tofu"
)

// connectProviders tells the session how to reach the module's providers. release ends them, and keeps what the relay has learned.
func connectProviders(ctx context.Context, run *v1alpha1.Run, work *prepared, m delivery.Material, current *state.State, report *reporter) (release func(), err error) {
	session, spec, rights := work.session, &run.Spec, contract.RightsOf(&run.Spec)
	providers, err := session.Providers(work.disk.data())
	session.Env = append(session.Env, tofu.QuietLogs(providers)...)
	fast := spec.Configuration.Runner.StartsFast()
	hasLeases := slices.ContainsFunc(m.Traced, func(s module.Source) bool { return !sinks.IsVariable(s.Name) })
	switch {
	case err != nil || len(providers) == 0 || !rights.Plan:
		return func() {}, err
	case !fast && !hasLeases:
		return func() {}, session.Override(providers)
	}

	options := relay.Options{Dir: filepath.Join(session.PlanDir, "relay"), Opened: report.redactor.Add}
	if spec.DriftCheck {
		// Only the state of a module that has been applied as it is says how large its plan will be.
		options.ModuleSize = m.Module.Size() + len(current.Raw)
	}
	if fast {
		// A schema can depend on the environment: an argument with a default from it is not required.
		env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "HOSTNAME=") })
		scope := stamp(work.given.key, slices.Sorted(slices.Values(env)))
		options.Schemas = relay.OpenSchemas(work.given.schemas, scope, providers, slices.Concat(m.Module.Types(), current.Types))
	}
	through, err := relay.Attach(session, providers, options)
	if err != nil {
		return nil, err
	}
	if rights.Write && spec.Cause != v1alpha1.CauseInterval {
		through.StartAhead(2)
	}
	return func() {
		through.Close()
		if learned := options.Schemas.Encode(); rights.KeepSchemas && learned != nil {
			if err := writeSchemas(ctx, report.api, run, learned); err != nil {
				report.Say("the providers' schemas are not kept, so the next Run will ask for them again: %v", err)
			}
		}
	}, nil
}
