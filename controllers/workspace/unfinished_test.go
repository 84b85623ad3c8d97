package workspace

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestOnlyAWorkspaceWithWorkWaitingGoesAheadOfTheRecheck(t *testing.T) {
	for text, want := range map[string]bool{
		`{metadata: {generation: 2}, status: {observedGeneration: 2, rotations: [{version: 1}], lastRun: {phase: Succeeded}}}`: false,
		`{metadata: {generation: 2}, status: {observedGeneration: 1}}`:                                                         true,
		`metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`:                                                                true,
		`status: {activeRun: app-2}`:                 true,
		`status: {outputsPending: true}`:             true,
		`status: {rotations: [{pendingVersion: 2}]}`: true,

		`{metadata: {annotations: {silken.dev/requested-at: b}}, status: {lastHandledRequest: a}}`:                              true,
		`{metadata: {annotations: {silken.dev/requested-at: a}}, status: {lastHandledRequest: a}}`:                              false,
		`status: {lastHandledRequest: a, lastHandledUnlock: a}`:                                                                 false,
		`metadata: {annotations: {silken.dev/unlock: a}}`:                                                                       true,
		`metadata: {annotations: {silken.dev/operation: "{token: a, refreshOnly: true}"}}`:                                      true,
		`{metadata: {annotations: {silken.dev/operation: "{token: a, refreshOnly: true}"}}, status: {lastHandledOperation: a}}`: false,
		`{metadata: {annotations: {silken.dev/approve: a}}, status: {lastRotation: {planID: a}}}`:                               true,
		`{metadata: {annotations: {silken.dev/approve: a}}, status: {lastRotation: {planID: b}}}`:                               false,
	} {
		ws := &v1alpha1.Workspace{}
		if err := yaml.UnmarshalStrict([]byte(text), ws); err != nil {
			t.Fatal(err)
		}
		if got := len(ifUnfinished(t.Context(), ws)) > 0; got != want {
			t.Errorf("%s goes ahead: %t", text, got)
		}
	}
}
