// Package compat checks that what earlier releases stored still opens, and still means the same.
//
// Each directory of testdata belongs to a release and is never edited after it. A file that it lacks is the
// release before's, and every-field.yaml and record.json need only what is new:
//
//	converged.yaml       a namespace at rest, as the operator left it in the test bed, less the Runs' logs
//	every-field.yaml     objects that between them set every field, including those that only a failure sets
//	target-digests.yaml  the digests of those objects' targets
//	record.json          a record that sets every field
//	records.yaml         a Workspace for each record store, with its key and Secret, and the record that is in a ConfigMap
//	records-in-aws.yaml  the other two records, as S3 and Parameter Store held them
//	staged.yaml          a rotation whose value is staged and delivered, and not yet published
//	published.yaml       the SecretRotation and the live Secret once the release had published that value
//	rescue.yaml          a state that the backend refused, as the runner kept it
//	trail/               entries of the trail that between them set every field
//
// The tests store converged.yaml at any later date, under another namespace and at generation 1. So its objects name
// their state keys, have intervals of a century and were never edited. All secret values were made for the fixtures alone.
package compat

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const (
	converged  = "converged.yaml"
	everyField = "every-field.yaml"
	records    = "records.yaml"
	staged     = "staged.yaml"
	published  = "published.yaml"
)

// release is a directory of testdata.
type release string

func releases(t *testing.T) (all []release) {
	t.Helper()
	entries, err := os.ReadDir("testdata")
	must(t, err)
	for _, entry := range entries {
		all = append(all, release(entry.Name()))
	}
	return all
}

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	for _, r := range releases(t) {
		t.Run(string(r), func(t *testing.T) { test(t, r) })
	}
}

func (r release) read(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", string(r), file))
	if at := slices.Index(releases(t), r); errors.Is(err, os.ErrNotExist) && at > 0 {
		return releases(t)[at-1].read(t, file)
	}
	must(t, err)
	return data
}

// stored is one object of a fixture: its JSON, and what today's types make of that.
type stored struct {
	json   []byte
	object client.Object
}

func (s stored) String() string {
	return s.object.GetObjectKind().GroupVersionKind().Kind + "/" + s.object.GetName()
}

// load refuses a field that today's types do not have.
func (r release) load(t *testing.T, file string) (all []stored) {
	t.Helper()
	decoder := serializer.NewCodecFactory(scheme(t), serializer.EnableStrict).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(r.read(t, file))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return all
		}
		must(t, err)
		data, err := yaml.ToJSON(document)
		must(t, err)
		object, err := runtime.Decode(decoder, data)
		if err != nil {
			t.Fatalf("document %d of %s: %v", len(all)+1, file, err)
		}
		all = append(all, stored{data, object.(client.Object)})
	}
}

func scheme(t *testing.T) *runtime.Scheme {
	t.Helper()
	kinds := runtime.NewScheme()
	must(t, errors.Join(corev1.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)))
	return kinds
}

// byName returns the objects of one kind, of which there must be some.
func byName[T client.Object](t *testing.T, all []stored) map[string]T {
	t.Helper()
	found := map[string]T{}
	for _, s := range all {
		if object, ok := s.object.(T); ok {
			found[object.GetName()] = object
		}
	}
	if len(found) == 0 {
		t.Fatalf("the fixture has no %T", *new(T))
	}
	return found
}

// keeps checks that each value in the JSON before is still in after. A later release may add defaults.
func keeps(t *testing.T, what string, before []byte, after any) {
	t.Helper()
	encoded, err := json.Marshal(after)
	must(t, err)
	was, is := leaves(t, before), leaves(t, encoded)
	for _, path := range slices.Sorted(maps.Keys(was)) {
		if is[path] != was[path] {
			t.Errorf("%s: %s was %q and is now %q", what, path, was[path], is[path])
		}
	}
}

// leaves flattens JSON to text by path. It marks objects and lists too, since an empty one can be a setting.
func leaves(t *testing.T, data []byte) map[string]string {
	t.Helper()
	var root any
	must(t, json.Unmarshal(data, &root))
	found := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			found[path] = "an object"
			for key, child := range value {
				walk(path+"."+key, child)
			}
		case []any:
			found[path] = fmt.Sprintf("a list of %d", len(value))
			for i, child := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), child)
			}
		case string:
			// The types write 1h as 1h0m0s.
			if duration, err := time.ParseDuration(value); err == nil {
				value = duration.String()
			}
			found[path] = "the text " + value
		default:
			found[path] = fmt.Sprint(value)
		}
	}
	walk("", root)
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
