package workspace

import (
	"math"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestSpreadingNeverShortensAnInterval(t *testing.T) {
	for _, asked := range []time.Duration{time.Second, 2562047 * time.Hour, math.MaxInt64} {
		ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{UID: "a"}, Spec: v1alpha1.WorkspaceSpec{Interval: &metav1.Duration{Duration: asked}}}
		if got := interval(ws); got < asked {
			t.Errorf("an interval of %s became %s", asked, got)
		}
	}
}
