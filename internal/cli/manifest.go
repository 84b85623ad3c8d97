package cli

import (
	"bytes"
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

// fileLimit bounds a file that a flag names.
const fileLimit = 256 << 20

// readFile takes - for standard input. As kubectl does, it takes UTF-16 too, which is what PowerShell writes.
func (a *app) readFile(path string) ([]byte, error) {
	in := a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), fileLimit))
	if len(data) == fileLimit {
		return nil, fmt.Errorf("%s is over 256 MiB", path)
	}
	return data, err
}

// workspaceIn reads the one Workspace among the documents of a manifest. No path gives the zero Workspace.
func (a *app) workspaceIn(path string) (ws v1alpha1.Workspace, err error) {
	if path == "" {
		return ws, nil
	}
	found, err := a.documentsIn(path, "Workspace")
	switch {
	case err != nil:
		return ws, err
	case len(found) != 1:
		return ws, fmt.Errorf("%s has %d Workspaces: give a manifest with exactly one", path, len(found))
	}
	if err := cmp.Or(v1alpha1.UnknownFields(found[0]), json.Unmarshal(found[0], &ws)); err != nil {
		return ws, fmt.Errorf("%s: %w", path, err)
	}
	return ws, nil
}

// documentsIn returns, as JSON, the objects of a manifest that are of some kinds of Silken's.
func (a *app) documentsIn(path string, kinds ...string) (found []json.RawMessage, _ error) {
	data, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	for documents := yamlstream.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096); ; {
		var (
			document json.RawMessage
			more     []json.RawMessage
		)
		if err = documents.Decode(&document); err == nil {
			more, err = ofKinds(document, kinds)
		}
		if found = append(found, more...); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
}

// ofKinds reads one document, which may be of another kind, or a list as `kubectl get -o yaml` prints.
func ofKinds(document json.RawMessage, kinds []string) (found []json.RawMessage, err error) {
	var head struct {
		metav1.TypeMeta
		Items []json.RawMessage
	}
	if len(document) > 0 && json.Unmarshal(document, &head) != nil {
		return nil, errors.New("it has a document that is not a Kubernetes object")
	}
	for _, item := range head.Items {
		more, err := ofKinds(item, kinds)
		if found = append(found, more...); err != nil {
			return nil, err
		}
	}
	for _, kind := range kinds {
		if head.GroupVersionKind() == v1alpha1.GroupVersion.WithKind(kind) {
			return append(found, document), nil
		}
		if strings.EqualFold(head.Kind, kind) && (head.APIVersion == "" || strings.Contains(strings.ToLower(head.APIVersion), "silken")) {
			return nil, fmt.Errorf("it has kind %q of apiVersion %q: write kind: %s and apiVersion: %s", head.Kind, head.APIVersion, kind, v1alpha1.GroupVersion)
		}
	}
	return found, nil
}
