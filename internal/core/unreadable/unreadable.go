// Package unreadable keeps an object that the API server has stored, and that Go cannot decode, from failing
// the list or watch that it is in. It arrives without the values at fault, and with a mark that names them.
//
// This is done to the API server's answers, since an UnmarshalJSON on the types would defeat strict decoding.
package unreadable

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
)

// mark is not a valid annotation key. So nobody can forge it, and the API server refuses an update that has it.
const mark = "unreadable object"

var (
	resource = regexp.MustCompile(`/apis/silken\.dev/v1alpha1/(?:namespaces/[^/]+/)?(\w+)`)
	checks   = map[string]func([]byte) bool{
		"workspaces":          decodes[v1alpha1.WorkspaceSpec, v1alpha1.WorkspaceStatus],
		"runs":                decodes[v1alpha1.RunSpec, v1alpha1.RunStatus],
		"secretrotations":     decodes[v1alpha1.SecretRotationSpec, v1alpha1.SecretRotationStatus],
		"planpolicies":        decodes[v1alpha1.PlanPolicySpec, v1alpha1.PlanPolicyStatus],
		"clusterplanpolicies": decodes[v1alpha1.ClusterPlanPolicySpec, v1alpha1.PlanPolicyStatus],
		"notifiers":           decodes[v1alpha1.NotifierSpec, v1alpha1.NotifierStatus],
	}
	// vast begins a string that, as a quantity, could take minutes and gigabytes to parse or compare.
	vast = regexp.MustCompile(`"[-+]?(?:[0-9.]{100}|[0-9.]+[eE][-+]?0*[1-9][0-9]{3})`)
)

// Err says what could not be read of an object, and is nil if it is whole.
func Err(object metav1.Object) error {
	if message := object.GetAnnotations()[mark]; message != "" {
		return failure.Permanent(v1alpha1.ReasonUnreadable, "%s", message)
	}
	return nil
}

// Tolerate wraps a client's transport. Whoever uses it must ask Err before acting on an object.
func Tolerate(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	path := resource.FindStringSubmatch(request.URL.Path)
	if err == nil && path != nil && checks[path[1]] != nil && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body = &body{Closer: response.Body, answers: json.NewDecoder(response.Body), decodes: checks[path[1]]}
	}
	return response, err
}

// answer is an object, a watch's event or a list.
type answer[Spec, Status any] struct {
	Spec   *Spec                  `json:"spec"`
	Status *Status                `json:"status"`
	Object *answer[Spec, Status]  `json:"object"`
	Items  []answer[Spec, Status] `json:"items"`
}

// decodes first spoils each vast string, so that it fails at once as a quantity and still passes as text.
func decodes[Spec, Status any](data []byte) bool {
	return kjson.Unmarshal(vast.ReplaceAllLiteral(data, []byte(`"!`)), new(answer[Spec, Status])) == nil
}

// body passes on one answer at a time, and as it came if it decodes.
type body struct {
	io.Closer
	answers *json.Decoder
	decodes func([]byte) bool
	unread  bytes.Reader
}

func (b *body) Read(into []byte) (int, error) {
	if b.unread.Len() == 0 {
		var data json.RawMessage
		err := b.answers.Decode(&data)
		if err == nil && !b.decodes(data) {
			var tree map[string]any
			err = kjson.Unmarshal(data, &tree)
			b.salvage(tree)
			data = encode(tree)
		}
		if err != nil {
			return 0, err
		}
		b.unread.Reset(data)
	}
	return b.unread.Read(into)
}

// salvage prunes and marks the objects in an answer. A list, an event and the API server's own Status have no name.
func (b *body) salvage(tree map[string]any) {
	items, _ := tree["items"].([]any)
	for _, item := range append(items, tree["object"], tree) {
		content, _ := item.(map[string]any)
		object := unstructured.Unstructured{Object: content}
		if object.GetName() == "" {
			continue
		}
		if fields := prune(content, "", func(part any) bool { return b.decodes(encode(part)) }); len(fields) > 0 {
			slices.Sort(fields)
			message := fmt.Sprintf("%s %q has a value that Silken cannot read: correct or remove %s", object.GetKind(), object.GetName(), strings.Join(fields, ", "))
			_ = unstructured.SetNestedField(content, condition.Cut(message, 1024), "metadata", "annotations", mark) // Both are maps.
		}
	}
}

// prune removes the innermost parts of a value that do not fit, each tried alone in its place, and returns their paths.
func prune(value any, path string, fits func(any) bool) (removed []string) {
	if fits(value) {
		return nil
	}
	switch parts := value.(type) {
	case map[string]any:
		for key, part := range parts {
			at := path + "." + key
			found := prune(part, at, func(part any) bool { return fits(map[string]any{key: part}) })
			if slices.Contains(found, at) {
				delete(parts, key)
			}
			removed = append(removed, found...)
		}
	case []any:
		for i, part := range parts {
			removed = append(removed, prune(part, fmt.Sprintf("%s[%d]", path, i), func(part any) bool { return fits([]any{part}) })...)
		}
	}
	if !fits(value) {
		return []string{path}
	}
	return removed
}

func encode(tree any) []byte {
	data, _ := json.Marshal(tree) // It came from JSON.
	return data
}
