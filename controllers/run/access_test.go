package run

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
)

func TestARunnersRoleNamesExactlyItsInputs(t *testing.T) {
	const key, report = "secrets [get] [silken-fingerprint-app silken-rescue-app-0]", "configmaps [patch] [app-1-runner app-1-report]"
	const schemas = "configmaps [get patch] [silken-schemas-app]"
	here := v1alpha1.StateLocation{Bucket: "b", Key: "k"}
	records := func(states ...v1alpha1.StateLocation) string {
		var all []string
		for _, state := range states {
			all = append(all, names.Record(state))
		}
		return fmt.Sprint("configmaps [get update] ", all)
	}
	always := []string{"runs [watch] [app-1]"}
	for spec, want := range map[string][]string{
		`configuration: {}`: {key, report, schemas},
		`{type: Operate, operation: {planRef: pr}, configuration: {state: {fromModule: {}}, writeOutputsToSecret: {name: out}}}`: {
			key, report, "configmaps [get] [silken-schemas-app]", "configmaps [get] [" + names.Record(v1alpha1.StateLocation{FromModule: "app"}) + "]",
		},
		`{type: Destroy, configuration: {writeOutputsToSecret: {name: out}}}`:      {key, report, schemas},
		`configuration: {runner: {volumes: [{name: a, secret: {secretName: a}}]}}`: {key, report, schemas},
		`configuration: {state: {fromModule: {}}}`:                                 {key, report, schemas, records(v1alpha1.StateLocation{FromModule: "app"})},
		`configuration: {state: {s3: {bucket: b, key: k}, movedFrom: {key: old}}}`: {key, report, schemas},
		`configuration: {state: {s3: {bucket: b, key: k}, movedFrom: {key: old}}, recordStore: {kubernetes: {}}}`: {
			key, report, schemas, records(here, v1alpha1.StateLocation{Bucket: "b", Key: "old"}),
		},
		`{previousRecordStore: {kubernetes: {}}, configuration: {state: {s3: {bucket: b, key: k}, movedFrom: {bucket: a, key: k}}}}`: {
			key, report, schemas, records(here, v1alpha1.StateLocation{Bucket: "a", Key: "k"}),
		},
		`
staged: [{secretKeyRef: {name: e1, key: k}, stagingSecret: {name: staged}}]
configuration:
  source: {git: {url: u, secretRef: {name: git}}}
  vars: [{name: a, valueFrom: {secretKeyRef: {name: v1}}}, {name: b, valueFrom: {configMapKeyRef: {name: c1}}}]
  ephemeralVars: [{name: c, secretKeyRef: {name: e1}}, {name: d, secretRef: {name: e2}}, {name: e, serviceAccountToken: {}}]
  env: [{name: A, valueFrom: {secretKeyRef: {name: n1}}}, {name: B, valueFrom: {configMapKeyRef: {name: c2}}}]
  envFrom: [{secretRef: {name: n2}}, {configMapRef: {name: c3}}]
  state:
    s3: {bucket: b, key: k, secretRef: {name: s3}}
    encryption: {secretKeyRef: {name: k1}, previous: {secretKeyRef: {name: k0}}}
  writeOutputsToSecret: {name: out}
`: {
			"secrets [get] [e1 e2 git k0 k1 n1 n2 s3 staged v1 silken-fingerprint-app silken-rescue-app-0]",
			"configmaps [get] [c1 c2 c3]", report, schemas, "secrets [patch] [app-1-runner]",
		},
	} {
		run := &v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply}}
		if err := yaml.UnmarshalStrict([]byte(spec), &run.Spec); err != nil {
			t.Fatal(err)
		}
		run.Name, run.Spec.Workspace.Name = "app-1", "app"
		var got []string
		_, rules := accessFor(run, "app-1-runner")
		for _, rule := range rules {
			got = append(got, fmt.Sprint(rule.Resources[0], " ", rule.Verbs, " ", rule.ResourceNames))
		}
		if want = slices.Concat(always, want); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}
