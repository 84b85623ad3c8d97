package run

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestTheCacheKeepsOnlyASmallReportOfTheOwnersHoweverOftenItIsSlimmed(t *testing.T) {
	for name, c := range map[string]struct{ data, want map[string]string }{
		"small":         {map[string]string{"app-2.json": "{}", "junk": "x"}, map[string]string{"app-2.json": "{}"}},
		"large":         {map[string]string{"app-2.json": strings.Repeat("x", largestCached+1)}, nil},
		"another Run's": {map[string]string{"app-1.json": "{}"}, nil},
	} {
		holder := &corev1.ConfigMap{ObjectMeta: childMeta(&v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Name: "app-2"}}), Data: c.data}
		for pass := range 2 {
			if _, err := SlimReport(holder); err != nil || !maps.Equal(holder.Data, c.want) {
				t.Errorf("%s, pass %d: got %.40q (%v), want %q", name, pass, holder.Data, err, c.want)
			}
		}
	}
}
