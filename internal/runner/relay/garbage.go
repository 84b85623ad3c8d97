package relay

import (
	"slices"
	"strings"
)

const (
	// collectRarely has the engine let its heap grow to five times what is live, and not twice. That saves a tenth of its CPU time.
	collectRarely = "GOGC=400"
	// smallInput is the most bytes of code, state and schemas for which that memory can be spared.
	smallInput = 512 << 10
)

// paceEngine gives that to an engine whose heap is known to stay small, unless the Run has a setting of its own.
func (r *Relay) paceEngine() {
	input, known := r.ModuleSize, r.ModuleSize > 0
	for _, p := range r.pools {
		schema := r.Schemas.size(p.Checksum)
		input, known = input+schema, known && schema > 0
	}
	chosen := slices.ContainsFunc(r.session.Env, func(entry string) bool { return strings.HasPrefix(entry, "GOGC=") })
	if r.paced = known && input <= smallInput && !chosen; r.paced {
		r.session.Env = append(r.session.Env, collectRarely)
	}
}

// launchFor is how a provider is started for an engine with this directory and environment. A provider's heap may be large.
func (r *Relay) launchFor(dir string, env []string) launch {
	how := newLaunch(dir, env)
	how.Env = slices.DeleteFunc(how.Env, func(entry string) bool { return r.paced && entry == collectRarely })
	return how
}
