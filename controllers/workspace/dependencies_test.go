package workspace

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestWhenOtherWorkspacesBlockOne(t *testing.T) {
	type edit = func(*v1alpha1.Workspace)
	on := func(name string) edit {
		return func(ws *v1alpha1.Workspace) {
			ws.Spec.DependsOn = append(ws.Spec.DependsOn, v1alpha1.LocalReference{Name: name})
		}
	}
	ready := func(ws *v1alpha1.Workspace) { upToDate(ws).Set(&ws.Status.Conditions, 0) }
	edited := func(ws *v1alpha1.Workspace) { ws.Generation++ }
	going := func(ws *v1alpha1.Workspace) { ws.DeletionTimestamp = &metav1.Time{Time: noon} }
	hasState := func(ws *v1alpha1.Workspace) { ws.Status.State = &v1alpha1.StateLocation{} }
	for name, c := range map[string]struct {
		all  map[string][]edit
		want string
	}{
		"a Ready dependency does not":       {map[string][]edit{"a": {on("b")}, "b": {ready}}, ""},
		"a missing one does":                {map[string][]edit{"a": {on("b")}}, "does not exist"},
		"and one that is not Ready":         {map[string][]edit{"a": {on("b")}, "b": {}}, "to be Ready"},
		"or was Ready before an edit":       {map[string][]edit{"a": {on("b")}, "b": {ready, edited}}, "to be Ready"},
		"or is being deleted":               {map[string][]edit{"a": {on("b")}, "b": {ready, going}}, "to be Ready"},
		"a cycle is spelt out":              {map[string][]edit{"a": {on("b")}, "b": {on("c")}, "c": {on("a")}}, "a → b → c → a"},
		"a cycle of others is theirs":       {map[string][]edit{"a": {on("b")}, "b": {on("c"), ready}, "c": {on("b")}}, ""},
		"a destroy waits for dependants":    {map[string][]edit{"a": {going}, "b": {on("a"), hasState}, "c": {on("a"), hasState}, "d": {hasState}}, "gone: b, c"},
		"but not for one that never ran":    {map[string][]edit{"a": {going}, "b": {on("a")}}, ""},
		"nor in a cycle, which has no head": {map[string][]edit{"a": {going, on("b")}, "b": {on("a"), hasState}}, ""},
	} {
		siblings := map[string]*v1alpha1.Workspace{}
		for named, edits := range c.all {
			siblings[named] = &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: named}}
			for _, apply := range edits {
				apply(siblings[named])
			}
		}
		if err := blockedBy(siblings["a"], siblings); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
