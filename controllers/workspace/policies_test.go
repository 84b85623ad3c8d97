package workspace

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/inputs"
)

func TestUnderAClusterPolicyAWorkspaceCannotBringItsOwnProgram(t *testing.T) {
	for _, c := range []struct {
		spec, env string
		refused   bool
	}{
		{`runner: {volumeMounts: [{mountPath: /etc/ssl/certs}, {mountPath: /library}]}`, "GIT_SSL_CAINFO", false},
		{`runner: {image: mine}`, "A", true},
		{`engine: {mirror: {publicKey: mine}}`, "A", true},
		{`runner: {volumeMounts: [{mountPath: /usr/local/bin/tofu}]}`, "A", true},
		{`runner: {volumeMounts: [{mountPath: /usr}]}`, "A", true},
		{`runner: {volumeMounts: [{mountPath: /usr//local/./}]}`, "A", true},
		{`runner: {volumeMounts: [{mountPath: /etc/ld.so.preload}]}`, "A", true},
		{`{}`, "PATH", true},
		{`{}`, "LD_PRELOAD", true},
	} {
		for policy, binds := range map[string]bool{"ClusterPlanPolicy/a": true, "PlanPolicy/a": false} {
			target := &v1alpha1.Target{Policies: []v1alpha1.Policy{{Name: policy}}}
			if err := yaml.UnmarshalStrict([]byte(c.spec), &target.Configuration); err != nil {
				t.Fatal(err)
			}
			if err := (&reconciliation{Reconciler: &Reconciler{}}).refuseEvasion(target, map[string]inputs.Value{c.env: {}}); (err != nil) != (c.refused && binds) {
				t.Errorf("%s with %s under %s gives %v", c.spec, c.env, policy, err)
			}
		}
	}
}
