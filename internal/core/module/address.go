package module

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// StaticAddress drops the instance keys from an address: module.m["a.b"].x.y[0] gives module.m.x.y.
func StaticAddress(instance string) (string, error) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(instance), "", hcl.InitialPos)
	if diags.HasErrors() {
		return "", fmt.Errorf("%q is not an address: %s", instance, diags[0].Summary)
	}
	var names []string
	for _, step := range traversal {
		if _, isKey := step.(hcl.TraverseIndex); !isKey {
			names = append(names, stepKey(step))
		}
	}
	return strings.Join(names, "."), nil
}
