package module

import "strings"

// Logins names the ephemeral root variables whose values a plan needs: those that reach a provider's
// configuration or an ephemeral resource. Any other is only sent on by an apply.
func (c *Config) Logins() (variables []string) {
	var used *origins
	for _, call := range c.calls {
		for _, provider := range call.dir.providers {
			used = used.and(call.scopeOf(nil).sources(provider))
		}
		for name := range call.dir.ephemerals {
			used = used.and(call.ephemeral(name).all)
		}
	}
	for _, source := range used.list() {
		if name, isVariable := strings.CutPrefix(source, "var."); isVariable {
			variables = append(variables, name)
		}
	}
	return variables
}
