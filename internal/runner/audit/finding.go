// Package audit finds the secrets that state holds, or would hold after a plan is applied.
// It reads the engine's JSON and gives back addresses, never values: not in its errors either.
package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const maxListed = 50

// Finding is one secret in state.
type Finding struct {
	v1alpha1.StoredSecret

	resource resource // zero for an output
	// attribute is the way from the resource to the value, without list indexes.
	attribute []string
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
