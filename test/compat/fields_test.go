package compat

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/trail"
	"github.com/silken-operator/silken/internal/runner/record"
)

func TestStoredObjectsOpenWithNothingLost(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, s := range slices.Concat(r.load(t, converged), r.load(t, everyField), r.load(t, records), r.load(t, staged), r.load(t, published)) {
			keeps(t, s.String(), s.json, s.object)
		}
	})
}

func TestAStoredRecordOpensWithNothingLost(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		data := r.read(t, "record.json")
		again, err := openRecord(t, data).Encode()
		must(t, err)
		keeps(t, "the record", data, json.RawMessage(again))
	})
}

// openTrails opens each release's entries, and checks that nothing is lost and that each would still be written under its name.
func openTrails(t *testing.T) (all []trail.Entry) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*/trail/*")
	must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		var entry trail.Entry
		must(t, errors.Join(err, json.Unmarshal(data, &entry)))
		if keeps(t, path, data, entry); entry.Key() != filepath.Base(path) {
			t.Errorf("%s would be written again, as %s", path, entry.Key())
		}
		all = append(all, entry)
	}
	return all
}

// openRecord opens a record of the fixtures' Workspace shop/db.
func openRecord(t *testing.T, data []byte) *record.Record {
	t.Helper()
	opened, err := record.Decode(data, record.Owner{Namespace: "shop", Name: "db"}, "the fixture")
	must(t, err)
	return opened
}

// A field that no fixture sets could be renamed or dropped unnoticed.
func TestEveryStoredFieldIsSetInSomeFixture(t *testing.T) {
	unset := fieldSet{}
	for _, root := range []reflect.Type{
		reflect.TypeFor[v1alpha1.Workspace](), reflect.TypeFor[v1alpha1.Run](), reflect.TypeFor[v1alpha1.SecretRotation](), reflect.TypeFor[record.Record](),
		reflect.TypeFor[v1alpha1.PlanPolicy](), reflect.TypeFor[v1alpha1.ClusterPlanPolicy](), reflect.TypeFor[v1alpha1.Notifier](), reflect.TypeFor[trail.Entry](),
	} {
		unset.addFieldsOf(root)
	}
	for _, r := range releases(t) {
		for _, s := range slices.Concat(r.load(t, converged), r.load(t, everyField)) {
			unset.removeSetIn(reflect.ValueOf(s.object))
		}
		unset.removeSetIn(reflect.ValueOf(openRecord(t, r.read(t, "record.json"))))
	}
	unset.removeSetIn(reflect.ValueOf(openTrails(t)))
	for _, field := range slices.Sorted(maps.Keys(unset)) {
		t.Errorf("no fixture sets %s: set it in the coming release's %s or record.json", field, everyField)
	}
}

// fieldSet holds fields of Silken's own types, as package.Type.Field.
type fieldSet map[string]struct{}

func isOurs(kind reflect.Type) bool {
	return strings.HasPrefix(kind.PkgPath(), "github.com/silken-operator/silken/")
}

func (f fieldSet) addFieldsOf(kind reflect.Type) {
	switch {
	case kind.Kind() == reflect.Pointer, kind.Kind() == reflect.Slice, kind.Kind() == reflect.Map:
		f.addFieldsOf(kind.Elem())
	case kind.Kind() == reflect.Struct && isOurs(kind):
		for field := range kind.Fields() {
			if field.IsExported() {
				f[kind.String()+"."+field.Name] = struct{}{}
				f.addFieldsOf(field.Type)
			}
		}
	}
}

func (f fieldSet) removeSetIn(value reflect.Value) {
	switch kind := value.Type(); {
	case value.IsZero():
	case kind.Kind() == reflect.Pointer:
		f.removeSetIn(value.Elem())
	case kind.Kind() == reflect.Slice, kind.Kind() == reflect.Map:
		for _, element := range value.Seq2() {
			f.removeSetIn(element)
		}
	case kind.Kind() == reflect.Struct && isOurs(kind):
		for field, content := range value.Fields() {
			if field.IsExported() && !content.IsZero() {
				delete(f, kind.String()+"."+field.Name)
				f.removeSetIn(content)
			}
		}
	}
}
