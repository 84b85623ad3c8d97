// Package audit finds the secrets that state holds, or would hold after a plan is applied.
// It reads the engine's JSON and gives back addresses, never values: not in its errors either.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

const maxListed = 50

// Finding is one secret in state.
type Finding struct {
	v1alpha1.StoredSecret

	resource resource // zero for an output
	// attribute is the way from the resource to the value, without list indexes.
	attribute []string
	// twinInUse is true if the resource has a version for the attribute's write-only twin.
	twinInUse bool
}

// resource is what it takes to find a resource's schema.
type resource struct{ provider, mode, kind string }

const (
	modeManaged = "managed"
	modeData    = "data"
)

// Summary counts the findings and lists the first 50 by address.
func Summary(findings []Finding) *v1alpha1.Audit {
	findings = sorted(findings)
	summary := &v1alpha1.Audit{Count: int32(len(findings))}
	for _, finding := range findings[:min(len(findings), maxListed)] {
		summary.Secrets = append(summary.Secrets, finding.StoredSecret)
	}
	return summary
}

// sorted keeps one finding an address: a deposed object has the address of its successor.
func sorted(findings []Finding) []Finding {
	findings = slices.SortedFunc(slices.Values(findings), func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Address, b.Address), strings.Compare(string(b.Kind), string(a.Kind)))
	})
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.Address == b.Address })
}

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
