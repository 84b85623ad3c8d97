package audit

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
			before := len(w.found)
			w.walk(n.at(key), address+keyStep(key), append(slices.Clip(attribute), key))
			for i := before; i < len(w.found) && hasCompanion(n, key+twinSuffix); i++ {
				w.found[i].twinInUse = true
			}
		}
	}
}

func (w *walker) add(kind v1alpha1.StoredSecretKind, address string, attribute []string) {
	w.found = append(w.found, Finding{StoredSecret: v1alpha1.StoredSecret{Address: address, Kind: kind}, resource: w.resource, attribute: attribute})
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

const twinSuffix = "_wo"

// leftToTwin reports whether a plan shows something in an attribute only because it is computed, while the apply
// will leave it empty since its write-only twin is used. The value of aws_ssm_parameter is such an attribute.
func (w *walker) leftToTwin(object node, name string, topLevel bool) bool {
	twin := name + twinSuffix
	siblings, _ := object.value.(map[string]any)
	if _, hasTwin := siblings[twin]; !hasTwin {
		return false
	}
	// A plan shows the twin as null whether it is used or not, but it does show the companion.
	inUse := hasCompanion(object, twin)
	if !topLevel {
		return inUse && object.at(name).unknown == true
	}
	if object.at(name).unknown != true {
		// The plan that moves to the twin still carries the old value, and must not be refused for it.
		old, stored := w.before.at(name).value.(string)
		return stored && object.at(name).value == old && inUse && !hasCompanion(w.before, twin)
	}
	// aws_ssm_parameter has a third way, for values that are no secret.
	open := "insecure_" + name
	if w.written[name] == nil {
		return w.written[twin] != nil || w.written[open] != nil
	}
	// A module may write all of them, each under a condition.
	return inUse && w.written[twin] != nil || object.at(open).value != nil
}

func hasCompanion(object node, twin string) bool {
	return object.at(twin+"_version").hasContent() || object.at(twin+"_revision").hasContent()
}

var (
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])|[^A-Za-z0-9]+`)

	// secretName goes by the last words, so secret_id, password_length and token_arn do not match.
	secretName = regexp.MustCompile(`(password|passwd|passphrase|(^|_)(secret|token|apikey|connection_string|` +
		`(api|private|secret|signing|master|license|shared|(secret|primary|secondary)_access)_key))` +
		`(_(pem|pkcs8|openssh|base64|b64|json|string|binary|value|plaintext))*$`)

	// harmlessName is for tokens that order or deduplicate requests, names of Secrets, and ciphertext.
	harmlessName = regexp.MustCompile(`(^|_)((client|creation|idempotency|request|next|page|change|lock|update)_token|` +
		`(existing|pull|tls)_secret)$|^encrypted_`)

	// harmlessValue is a switch, or a reference to a secret that is kept elsewhere.
	harmlessValue = regexp.MustCompile(`^(true|false)$|^(arn:aws|projects/[^/]+/|\{\{resolve:)`)
)

// looksSecret reports whether text under this name is probably a secret, though nothing marks it as one.
func looksSecret(name, text string) bool {
	if text == "" {
		return false
	}
	words := strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}"))
	return secretName.MatchString(words) && !harmlessName.MatchString(words) && !harmlessValue.MatchString(text)
}
