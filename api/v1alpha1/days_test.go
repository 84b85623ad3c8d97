package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// aroundDurations returns, for each duration in a type, a format that puts a value in its place.
func aroundDurations(kind reflect.Type) (formats []string) {
	wrap := func(outer string, inner reflect.Type) {
		for _, format := range aroundDurations(inner) {
			formats = append(formats, strings.Replace(outer, "%s", format, 1))
		}
	}
	switch {
	case kind == reflect.TypeFor[metav1.Duration]():
		return []string{"%q"}
	case kind.Kind() == reflect.Pointer:
		wrap("%s", kind.Elem())
	case kind.Kind() == reflect.Slice:
		wrap("[%s]", kind.Elem())
	case kind.Kind() == reflect.Struct && strings.HasSuffix(kind.PkgPath(), "v1alpha1"):
		for field := range kind.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
				wrap("%s", field.Type)
			} else {
				wrap(`{"`+name+`":%s}`, field.Type)
			}
		}
	}
	return formats
}

func TestEveryDurationOfASpecTakesDays(t *testing.T) {
	for _, kind := range []reflect.Type{reflect.TypeFor[v1alpha1.WorkspaceSpec](), reflect.TypeFor[v1alpha1.SecretRotationSpec]()} {
		formats := aroundDurations(kind)
		if len(formats) < 5 {
			t.Fatalf("%s has only the durations %q", kind, formats)
		}
		for _, format := range formats {
			for typed, meant := range map[string]string{"30d": "720h", "1d12h30m": "36h30m"} {
				got, want := reflect.New(kind).Interface(), reflect.New(kind).Interface()
				errGot, errWant := json.Unmarshal(fmt.Appendf(nil, format, typed), got), json.Unmarshal(fmt.Appendf(nil, format, meant), want)
				if errGot != nil || errWant != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s with %s gives %+v, %v, %v", format, typed, got, errGot, errWant)
				}
			}
		}
	}
}

func TestDaysInAUsersTextStayAsTheyAre(t *testing.T) {
	var spec v1alpha1.WorkspaceSpec
	const value = `{"interval":"30d","size":12345678901234567890}`
	err := json.Unmarshal([]byte(`{"interval":"1d","source":{"path":"7d"},"vars":[{"name":"a","value":`+value+`}]}`), &spec)
	if err != nil || spec.Source.Path != "7d" || string(spec.Vars[0].Value.Raw) != value {
		t.Errorf("got %+v, %v", spec, err)
	}
}
