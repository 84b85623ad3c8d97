package audit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// node is a JSON value with two masks, as a plan has them: true for all of it, or a mask for each part.
type node struct{ value, unknown, sensitive any }

// keys lists the parts of a node. A plan leaves unknown attributes out of the value.
func (n node) keys() []string {
	var keys []string
	for _, tree := range []any{n.value, n.unknown} {
		switch tree := tree.(type) {
		case map[string]any:
			keys = slices.AppendSeq(keys, maps.Keys(tree))
		case []any:
			for i := range tree {
				keys = append(keys, strconv.Itoa(i))
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (n node) at(key string) node {
	return node{part(n.value, key), part(n.unknown, key), part(n.sensitive, key)}
}

func part(tree any, key string) any {
	switch tree := tree.(type) {
	case map[string]any:
		return tree[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(tree) {
			return tree[i]
		}
	}
	return nil
}

func (n node) isList() bool {
	_, list := n.value.([]any)
	return list
}

// hasContent reports whether there is, or will be, anything in the node but nulls and empty values.
func (n node) hasContent() bool {
	switch n.value.(type) {
	case nil, map[string]any, []any:
		return n.unknown == true || slices.ContainsFunc(n.keys(), func(key string) bool { return n.at(key).hasContent() })
	}
	return n.value != ""
}

// walker collects the findings in one resource instance or output.
type walker struct {
	resource resource
	// written are the top-level arguments in the resource's block. Only a plan has them.
	written map[string]any
	// before is the object that the plan changes.
	before node
	found  []Finding
}

func (w *walker) walk(n node, address string, attribute []string) {
	text, _ := n.value.(string)
	switch {
	case n.sensitive == true:
		// The keys of a sensitive value are as secret as the rest of it.
		if n.hasContent() {
			w.add(v1alpha1.SensitiveAttribute, address, attribute)
		}
		return
	case len(attribute) > 0 && looksSecret(attribute[len(attribute)-1], text):
		w.add(v1alpha1.SecretLookingName, address, attribute)
	}
	for _, key := range n.keys() {
		switch {
		case n.isList():
			w.walk(n.at(key), address+"["+key+"]", attribute)
		case !w.leftToTwin(n, key, len(attribute) == 0):
			w.walk(n.at(key), address+keyStep(key), append(slices.Clip(attribute), key))
		}
	}
}

func (w *walker) add(kind v1alpha1.StoredSecretKind, address string, attribute []string) {
	w.found = append(w.found, Finding{v1alpha1.StoredSecret{Address: address, Kind: kind}, w.resource, attribute})
}

func outputFindings(name string, n node, sensitive bool) []Finding {
	var w walker
	if !sensitive {
		w.walk(n, "output."+name, []string{name})
	} else if n.hasContent() {
		w.add(v1alpha1.SensitiveOutput, "output."+name, nil)
	}
	return w.found
}

func keyStep(key string) string {
	if hclsyntax.ValidIdentifier(key) {
		return "." + key
	}
	return quotedStep(key)
}

func quotedStep(key string) string {
	return fmt.Sprintf("[%s]", hclwrite.TokensForValue(cty.StringVal(key)).Bytes())
}
