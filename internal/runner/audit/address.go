package audit

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// address is the segments of an address: names, and keys in their brackets.
type address []string

// parseAddress returns nil if text is no address.
func parseAddress(text string) address {
	steps, problems := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil
	}
	var segments address
	for _, step := range steps {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			segments = append(segments, step.Name)
		case hcl.TraverseAttr:
			segments = append(segments, step.Name)
		case hcl.TraverseIndex:
			segments = append(segments, "["+step.Key.GoString()+"]")
		}
	}
	return segments
}

func isKey(segment string) bool { return segment[0] == '[' }

func (a address) names() []string { return slices.DeleteFunc(slices.Clone(a), isKey) }

func withoutKeys(text string) string { return strings.Join(parseAddress(text).names(), ".") }

// complete reports whether the address goes as far as a module's, resource's or output's own name.
func (a address) complete() bool {
	names := a.names()
	for len(names) > 2 && names[0] == "module" {
		names = names[2:]
	}
	return len(names) > 2 || len(names) == 2 && names[0] != modeData
}

// within reports whether a is outer or lies under it. Where outer has no key, any key matches.
func (a address) within(outer address) bool {
	for _, segment := range outer {
		for len(a) > 0 && isKey(a[0]) && !isKey(segment) {
			a = a[1:]
		}
		if len(a) == 0 || a[0] != segment {
			return false
		}
		a = a[1:]
	}
	return true
}
