package docs

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

var (
	// documentEnd also ends the line that opens a shell's here-document, and the one that closes it.
	documentEnd = regexp.MustCompile(`(?m)^(---|[A-Z]+|.*<<-?['"]?[A-Z]+['"]?.*)$`)
	ourVersion  = regexp.MustCompile(`(?m)^apiVersion: "?silken\.dev/`)
)

func (p page) manifests() (found []string) {
	for _, node := range p.nodes {
		if block, ok := node.(*ast.FencedCodeBlock); ok {
			for _, document := range documentEnd.Split(string(block.Lines().Value(p.source)), -1) {
				if ourVersion.MatchString(document) {
					found = append(found, document)
				}
			}
		}
	}
	return found
}

func decodeStrictly(manifest string) error {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	_, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode([]byte(manifest), nil, nil)
	asJSON, notYAML := yaml.YAMLToJSON([]byte(manifest))
	return errors.Join(err, notYAML, v1alpha1.UnknownFields(asJSON))
}

func TestEveryManifestInTheDocsDecodesStrictly(t *testing.T) {
	for name, p := range readPages(t, repository) {
		for _, manifest := range p.manifests() {
			if err := decodeStrictly(manifest); err != nil {
				t.Errorf("%s: %v, in:\n%s", name, err, manifest)
			}
		}
	}
}

func TestAMisspeltFieldIsFoundInAListItemAndInAHereDocument(t *testing.T) {
	const faulty = "apiVersion: silken.dev/v1alpha1\nkind: SecretRotation\nspec: {timezone: UTC}\n"
	indented := strings.ReplaceAll("1. Apply:\n```yaml\nkind: Secret\n---\n"+faulty+"```", "\n", "\n   ")
	found := parse([]byte(indented + "\n\n```sh\nkubectl apply -f - <<'END'\n" + faulty + "END\nkubectl get all\n```\n")).manifests()
	if len(found) != 2 {
		t.Fatalf("found %q", found)
	}
	for _, manifest := range found {
		if err := decodeStrictly(manifest); err == nil || !strings.Contains(err.Error(), `unknown field "spec.timezone"`) {
			t.Errorf("%q gives %v", manifest, err)
		}
	}
}
