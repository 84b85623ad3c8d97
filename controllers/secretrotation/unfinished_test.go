package secretrotation

import (
	"testing"
	"time"

	clocks "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestOnlyASecretRotationWithWorkWaitingGoesAheadOfTheRecheck(t *testing.T) {
	r := &Reconciler{Clock: clocks.NewFakePassiveClock(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))}
	for text, want := range map[string]bool{
		`{metadata: {generation: 2}, status: {observedGeneration: 2, version: 3, lastHandledRequest: a}}`: false,
		`{metadata: {generation: 2}, status: {observedGeneration: 1}}`:                                    true,

		`status: {pendingVersion: 2}`:                                true,
		`status: {step: Retiring}`:                                   true,
		`status: {pendingCopies: [shop/db]}`:                         true,
		`status: {pendingRestarts: [{kind: Deployment, name: api}]}`: true,
		`status: {nextRotationTime: "2026-01-01T11:00:00Z"}`:         true,
		`status: {nextRotationTime: "2026-01-01T12:01:00Z"}`:         true,
		`status: {nextRotationTime: "2026-01-01T13:00:00Z"}`:         false,

		`{metadata: {annotations: {silken.dev/requested-at: a}}, status: {lastHandledRequest: a}}`: false,
		`{metadata: {annotations: {silken.dev/requested-at: b}}, status: {lastHandledRequest: a}}`: true,
		`{metadata: {annotations: {silken.dev/rollback: a}}, status: {lastHandledRequest: a}}`:     true,
		`metadata: {annotations: {silken.dev/verify: a}}`:                                          true,
		`metadata: {annotations: {silken.dev/rewrite: a}}`:                                         true,
	} {
		rotation := &v1alpha1.SecretRotation{}
		if err := yaml.UnmarshalStrict([]byte(text), rotation); err != nil {
			t.Fatal(err)
		}
		if got := len(r.ifUnfinished(t.Context(), rotation)) > 0; got != want {
			t.Errorf("%s goes ahead: %t", text, got)
		}
	}
}
