//go:build integration

package packaging_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

func TestNamespacedModeGrantsNothingClusterWide(t *testing.T) {
	rules := ofKind[rbacv1.ClusterRole](t, chart(t), "ClusterRole")["/silken-manager"].Rules
	if len(rules) == 0 {
		t.Fatal("the manager's ClusterRole has no rules")
	}

	// YAML reads the last name as a number unless it is quoted.
	all := chart(t, "--set-json", `namespaces=["team-a","123"]`)
	for _, object := range all {
		if object.GetNamespace() == "" && object.GetKind() != "CustomResourceDefinition" {
			t.Errorf("%s %s has no namespace", object.GetKind(), object.GetName())
		}
	}
	roles, bindings := ofKind[rbacv1.Role](t, all, "Role"), ofKind[rbacv1.RoleBinding](t, all, "RoleBinding")
	names := []string{"123/silken-manager", "silken-system/silken-leader-election", "team-a/silken-manager"}
	equal(t, "Roles", []string{
		"123/silken-approver", "123/silken-edit", "123/silken-manager", "123/silken-view", "silken-system/silken-leader-election",
		"team-a/silken-approver", "team-a/silken-edit", "team-a/silken-manager", "team-a/silken-view",
	}, slices.Sorted(maps.Keys(roles)))
	equal(t, "RoleBindings", names, slices.Sorted(maps.Keys(bindings)))
	for _, name := range []string{"123/silken-manager", "team-a/silken-manager"} {
		equal(t, name+" rules", rules, roles[name].Rules)
		equal(t, name+" role", rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: "silken-manager"}, bindings[name].RoleRef)
		equal(t, name+" subjects", []rbacv1.Subject{{Kind: "ServiceAccount", Name: "silken", Namespace: "silken-system"}}, bindings[name].Subjects)
	}
}

func TestTheManagerIsRestrictedAndHasNoDiskToWriteTo(t *testing.T) {
	pod := managerPod(t, chart(t)).Spec
	equal(t, "the pod's security context", &corev1.PodSecurityContext{
		RunAsNonRoot:   ptr.To(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}, pod.SecurityContext)
	equal(t, "the container's security context", &corev1.SecurityContext{
		AllowPrivilegeEscalation: ptr.To(false),
		ReadOnlyRootFilesystem:   ptr.To(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}, pod.Containers[0].SecurityContext)
	for _, volume := range pod.Volumes {
		if volume.EmptyDir == nil || volume.EmptyDir.Medium != corev1.StorageMediumMemory {
			t.Errorf("volume %s is not in memory", volume.Name)
		}
	}
}

func TestArgoCDIsToldNeverToPruneTheCRDs(t *testing.T) {
	crd := decode[apiextensionsv1.CustomResourceDefinition](t, chart(t), "CustomResourceDefinition")
	equal(t, "sync options", "Prune=false", crd.Annotations["argocd.argoproj.io/sync-options"])
}

func TestTheCRDsCanBeLeftOut(t *testing.T) {
	crds := ofKind[apiextensionsv1.CustomResourceDefinition](t, chart(t, "--set", "crds.install=false"), "CustomResourceDefinition")
	equal(t, "number of CRDs", 0, len(crds))
}

func TestValuesReachTheManager(t *testing.T) {
	template := managerPod(t, chart(t, "--values", "testdata/every-value.yaml"))
	pod := template.Spec
	equal(t, "image", "example.com/silken:v2", pod.Containers[0].Image)
	equal(t, "arguments", []string{
		"manager",
		"--leader-elect",
		"--health-probe-bind-address=:8081",
		"--runner-image=example.com/runner:v3",
		"--runner-image-pull-policy=Always",
		"--runner-image-pull-secrets=a,b",
		`--runner-resources={"limits":{"memory":"2Gi"},"requests":{"cpu":"50m","memory":"128Mi"}}`,
		`--runner-defaults={"affinity":{"nodeAffinity":{}},"annotations":{"note":"$$(HOME)"},` +
			`"engineMirrors":{"tofu":{"publicKey":"line 1\nline 2","url":"https://example.com/tofu"}},"fastStart":false,"keepWarm":"0s",` +
			`"labels":{"team":"a"},"nodeSelector":{"pool":"runners"},"parallelism":4,"priorityClassName":"batch",` +
			`"providers":{"direct":true,"mirrors":[{"path":"/opt/providers"}]},"tolerations":[{"operator":"Exists"}],` +
			`"volumeMounts":[{"mountPath":"/mnt/ca","name":"ca"}],"volumes":[{"configMap":{"name":"ca"},"name":"ca"}]}`,
		"--allowed-images=example.com/*",
		"--allowed-service-accounts=tofu,team-a/deploy-*",
		"--allowed-volume-types=",
		"--default-state-bucket=state",
		"--default-state-endpoint=https://s3.example.com:9000",
		"--default-state-region=eu-west-1",
		"--default-state-use-path-style=true",
		"--namespaces=team-a,team-b",
		"--watch-label-selector=shard in (a, b),!paused",
		"--cluster-name=123",
		"--signed-requests",
		"--max-concurrent-runs=1000000",
		"--max-concurrent-runs-per-namespace=7",
		"--metrics-bind-address=:8443",
		"--metrics-cert-dir=/etc/silken/metrics",
	}, pod.Containers[0].Args)
	equal(t, "pull secrets", []corev1.LocalObjectReference{{Name: "registry"}}, pod.ImagePullSecrets)
	equal(t, "memory limit", "1Gi", pod.Containers[0].Resources.Limits.Memory().String())
	equal(t, "node selector", map[string]string{"pool": "system"}, pod.NodeSelector)
	equal(t, "priority class", "critical", pod.PriorityClassName)
	equal(t, "spread", []corev1.TopologySpreadConstraint{{TopologyKey: "rack", MaxSkew: 2, WhenUnsatisfiable: corev1.DoNotSchedule}}, pod.TopologySpreadConstraints)
	equal(t, "pod label", "platform", template.Labels["team"])
	equal(t, "pod annotations", map[string]string{"note": "yes"}, template.Annotations)
	equal(t, "tolerations", []corev1.Toleration{{Key: "system", Operator: corev1.TolerationOpExists}}, pod.Tolerations)
	equal(t, "affinity", &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "zone"}},
	}}, pod.Affinity)
}

func TestTheManagerTakesAUserAProxyAndACABundle(t *testing.T) {
	pod := managerPod(t, chart(t, "--set-json", `podSecurityContext={"runAsUser":1000650000},runner.runAsUser=1000660000`,
		"--set-json", `env=[{"name":"HTTPS_PROXY","value":"http://proxy:3128"}],volumes=[{"name":"ca","configMap":{"name":"ca"}}],volumeMounts=[{"name":"ca","mountPath":"/mnt/ca"}]`,
		"--set", "defaultState.s3.skipS3Checksum=true,defaultState.s3.skipObjectTags=true,defaultState.s3.encrypt=true")).Spec
	manager := pod.Containers[0]
	equal(t, "user", []any{int64(1000650000), true}, []any{*pod.SecurityContext.RunAsUser, *pod.SecurityContext.RunAsNonRoot})
	equal(t, "proxy", corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy:3128"}, manager.Env[len(manager.Env)-1])
	equal(t, "bundle", []string{"ca", "/mnt/ca"}, []string{pod.Volumes[1].ConfigMap.Name, manager.VolumeMounts[1].MountPath})
	for _, arg := range []string{
		`--runner-defaults={"runAsUser":1000660000}`, "--default-state-skip-s3-checksum=true", "--default-state-skip-object-tags=true", "--default-state-encrypt=true",
	} {
		if !slices.Contains(manager.Args, arg) {
			t.Errorf("the arguments %q lack %s", manager.Args, arg)
		}
	}
}

func TestRunnersUseTheManagersImageByDefault(t *testing.T) {
	manager := managerPod(t, chart(t)).Spec.Containers[0]
	if !slices.Contains(manager.Args, "--runner-image="+manager.Image) {
		t.Errorf("the arguments %q do not name the image %s", manager.Args, manager.Image)
	}
}

func TestABadValueIsRefusedByName(t *testing.T) {
	for setting, want := range map[string]string{
		"image.repository=":                  "image.repository is required",
		"image.pullPolicy=Sometimes":         "/image/pullPolicy",
		"namespace=team-a":                   "'namespace' not allowed",
		"namespaces={Team_A}":                "/namespaces/0",
		"namespaces={a,a}":                   "/namespaces",
		"defaultState.s3.endpoint=s3.local":  "/defaultState/s3/endpoint",
		"runner.imagePullSecrets={registry}": "/runner/imagePullSecrets/0",
		"runner.volumes[0].name=a,runner.volumes[0].hostPath.path=/srv":              "'hostPath' not allowed",
		"allowed.volumeTypes={hostPath}":                                             "/allowed/volumeTypes/0",
		"maxConcurrentRuns=0":                                                        "/maxConcurrentRuns",
		"approvalPolicy.minimum=Never":                                               "/approvalPolicy/minimum",
		"metrics.enabled=false,metrics.serviceMonitor.enabled=true":                  "needs metrics.enabled",
		"metrics.prometheusRule.enabled=true,metrics.prometheusRule.disabled={Typo}": "has Typo, which is no alert",
		"runner.keepWarm=1d":                                                         "/runner/keepWarm",
		"providers.direct=false":                                                     "missing property 'mirrors'",
		"engineMirrors.tofu.publicKey=key":                                           "/engineMirrors/tofu",
	} {
		t.Run(setting, func(t *testing.T) {
			out, err := helmTemplate("--set", setting).CombinedOutput()
			if err == nil || !strings.Contains(string(out), want) {
				t.Errorf("want a failure that mentions %q, got %v: %.500s", want, err, out)
			}
		})
	}
}
