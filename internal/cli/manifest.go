package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// configurationIn reads the one Workspace among the documents of a manifest. No path gives the zero configuration.
func (a *app) configurationIn(path string) (config v1alpha1.Configuration, err error) {
	if path == "" {
		return config, nil
	}
	in := a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return config, err
		}
		defer file.Close()
		in = file
	}
	found, err := workspacesIn(in)
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	if len(found) != 1 {
		return config, fmt.Errorf("%s has %d Workspaces: give a manifest with exactly one", path, len(found))
	}
	return found[0].Spec.Configuration, nil
}

func workspacesIn(manifest io.Reader) (found []v1alpha1.Workspace, err error) {
	// As kubectl does, it takes UTF-16 too, which is what PowerShell writes.
	documents := yamlstream.NewYAMLOrJSONDecoder(transform.NewReader(manifest, unicode.BOMOverride(transform.Nop)), 4096)
	for {
		var document json.RawMessage
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		more, err := workspacesOf(document)
		if found = append(found, more...); err != nil {
			return nil, err
		}
	}
}

// workspacesOf reads one document, which may be of another kind, or a list as `kubectl get -o yaml` prints.
func workspacesOf(document json.RawMessage) (found []v1alpha1.Workspace, err error) {
	var head struct {
		metav1.TypeMeta
		Items []json.RawMessage
	}
	if len(document) > 0 && json.Unmarshal(document, &head) != nil {
		return nil, errors.New("it has a document that is not a Kubernetes object")
	}
	for _, item := range head.Items {
		more, err := workspacesOf(item)
		if found = append(found, more...); err != nil {
			return nil, err
		}
	}
	switch wanted := v1alpha1.GroupVersion.WithKind("Workspace"); {
	case head.GroupVersionKind() == wanted:
		found = make([]v1alpha1.Workspace, 1)
		return found, cmp.Or(v1alpha1.UnknownFields(document), json.Unmarshal(document, &found[0]))
	case strings.EqualFold(head.Kind, wanted.Kind) && (head.APIVersion == "" || strings.Contains(strings.ToLower(head.APIVersion), "silken")):
		return nil, fmt.Errorf("it has kind %q of apiVersion %q: write kind: Workspace and apiVersion: %s", head.Kind, head.APIVersion, v1alpha1.GroupVersion)
	}
	return found, nil
}
