package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const maxNamed = 10

// Refuse fails unless allow covers every finding. An entry of allow is a module, resource or instance address,
// such an address with an attribute, or output.<name>. One without an instance key covers every instance.
func Refuse(findings []Finding, allow []string) error {
	var allowed []address
	var malformed []string
	for _, entry := range allow {
		if parsed := parseAddress(entry); parsed.complete() {
			allowed = append(allowed, parsed)
		} else {
			malformed = append(malformed, entry)
		}
	}
	refused := slices.DeleteFunc(sorted(findings), func(finding Finding) bool {
		return slices.ContainsFunc(allowed, parseAddress(finding.Address).within)
	})
	if len(refused) == 0 {
		return nil
	}
	note := ""
	if len(malformed) > 0 {
		note = fmt.Sprintf(". Its entry %q is not an address, and allows nothing", malformed[0])
	}
	return failure.Permanent(v1alpha1.ReasonSecretWouldBeStored,
		"strict.secrets is Refuse, and the plan would leave secrets in state: %s. "+
			"Use ephemeral values and write-only attributes instead, or list the addresses in strict.allow%s", describe(refused), note)
}

func describe(findings []Finding) string {
	var names []string
	for _, finding := range findings[:min(len(findings), maxNamed)] {
		name := finding.Address
		if finding.Fix != "" {
			name += " (" + finding.Fix + ")"
		}
		names = append(names, name)
	}
	if more := len(findings) - maxNamed; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
