package relay

import (
	"slices"
	"strings"
)

// collectRarely has the engine let its heap grow to five times what is live, and not twice.
// With cut schemas and a small state that is little memory, and it saves about a tenth of the engine's time.
const collectRarely = "GOGC=400"

// paceEngine gives that to an engine whose heap is known to stay small, unless the Run has a setting of its own.
func (r *Relay) paceEngine() {
	large := slices.ContainsFunc(r.pools, func(p *pool) bool { return !r.Schemas.isCut(p.Checksum) })
	chosen := slices.ContainsFunc(r.session.Env, func(entry string) bool { return strings.HasPrefix(entry, "GOGC=") })
	if r.paced = r.SmallModule && !large && !chosen; r.paced {
		r.session.Env = append(r.session.Env, collectRarely)
	}
}

// launchFor is how a provider is started for an engine with this directory and environment. A provider's heap may be large.
func (r *Relay) launchFor(dir string, env []string) launch {
	how := newLaunch(dir, env)
	how.Env = slices.DeleteFunc(how.Env, func(entry string) bool { return r.paced && entry == collectRarely })
	return how
}
