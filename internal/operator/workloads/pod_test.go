package workloads_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/internal/operator/workloads"
)

func decoded[T any](t *testing.T, text string) *T {
	t.Helper()
	into := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), into); err != nil {
		t.Fatal(err)
	}
	return into
}

const (
	volume       = `volumes: [{name: v, secret: {secretName: db}}]`
	mount        = `containers: [{volumeMounts: [{name: v}]}], `
	subPathMount = `containers: [{volumeMounts: [{name: v, subPath: file}]}], `
)

// uses are pods that name Secret "db", and how each reads its key "password".
var uses = map[string]workloads.Use{
	`containers: [{env: [{name: A, value: a}, {valueFrom: {secretKeyRef: {name: db, key: password}}}]}]`: workloads.Fixed,
	`containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: host}}}]}]`:                          workloads.Unused,
	`containers: [{envFrom: [{configMapRef: {name: c}}, {secretRef: {name: db}}]}]`:                      workloads.Fixed,
	`initContainers: [{envFrom: [{secretRef: {name: db}}]}]`:                                             workloads.Fixed,
	`imagePullSecrets: [{name: db}]`:                                                                     workloads.Unused,
	volume:                                                                                               workloads.Unused,
	mount + volume:                                                                                       workloads.Mounted,
	subPathMount + volume:                                                                                workloads.Fixed,
	`containers: [{volumeMounts: [{name: v, subPathExpr: file}]}], ` + volume:                            workloads.Fixed,
	`containers: [{volumeMounts: [{name: v, subPath: file}]}, {volumeMounts: [{name: v}]}], ` + volume:        workloads.Fixed,
	`containers: [{envFrom: [{secretRef: {name: db}}], volumeMounts: [{name: v}]}], ` + volume:                workloads.Fixed,
	`containers: [{volumeMounts: [{name: v}, {name: other, subPath: file}]}], ` + volume:                      workloads.Mounted,
	mount + `volumes: [{name: v, projected: {sources: [{configMap: {name: c}}, {secret: {name: db}}]}}]`:      workloads.Mounted,
	subPathMount + `volumes: [{name: v, projected: {sources: [{secret: {name: db}}]}}]`:                       workloads.Fixed,
	subPathMount + `volumes: [{name: v, secret: {secretName: db, items: [{key: host}, {key: password}]}}]`:    workloads.Fixed,
	subPathMount + `volumes: [{name: v, secret: {secretName: db, items: [{key: host}]}}]`:                     workloads.Unused,
	subPathMount + `volumes: [{name: v, projected: {sources: [{secret: {name: db, items: [{key: host}]}}]}}]`: workloads.Unused,
}

func TestAPodKeepsAValueFromItsEnvironmentOrASubPathAndFollowsAMount(t *testing.T) {
	for text, want := range uses {
		pod := decoded[corev1.PodSpec](t, text)
		if got := workloads.UseOf(pod, "db", []string{"password", "url"}); got != want {
			t.Errorf("%s: got use %d, want %d", text, got, want)
		}
		if got := workloads.UseOf(pod, "other", []string{"password"}); got != workloads.Unused {
			t.Errorf("%s: got use %d of a Secret that it does not name", text, got)
		}
	}
}

func TestRedirectRenamesASecretWhereverItIsNamedAndNothingElse(t *testing.T) {
	const bystanders = `, serviceAccountName: db`
	for text := range uses {
		pod, want := decoded[corev1.PodSpec](t, text+bystanders), decoded[corev1.PodSpec](t, strings.ReplaceAll(text, "db", "candidate")+bystanders)
		if workloads.Redirect(pod, "other", "wrong") {
			t.Errorf("%s is said to name another Secret", text)
		}
		if named := workloads.Redirect(pod, "db", "candidate"); !named || !reflect.DeepEqual(pod, want) {
			t.Errorf("%s: named %t, and became %v", text, named, pod)
		}
	}
}

func TestAPodRunsSinceATimeIfAnyContainerMayHaveStartedByThen(t *testing.T) {
	const (
		before, then, after = `"2030-01-01T00:00:09Z"`, `"2030-01-01T00:00:10Z"`, `"2030-01-01T00:00:11Z"`
		old                 = `metadata: {creationTimestamp: ` + before + `}, spec: {nodeName: node}, `
	)
	since := func(state, at string) string { return `{state: {` + state + `: {startedAt: ` + at + `}}}` }
	running := func(containers ...string) string {
		return `containerStatuses: [` + strings.Join(containers, ", ") + `]`
	}
	for text, want := range map[string]bool{
		old + `status: {` + running(since("running", before)) + `}`:                                                              true,
		old + `status: {` + running(since("running", then)) + `}`:                                                                true,
		old + `status: {` + running(since("running", after)) + `}`:                                                               false,
		old + `status: {` + running(since("running", after), since("running", before)) + `}`:                                     true,
		old + `status: {` + running(`{state: {waiting: {}}}`) + `}`:                                                              true,
		old + `status: {initContainerStatuses: [` + since("terminated", before) + `], ` + running(since("running", after)) + `}`: true,
		old + `status: {initContainerStatuses: [` + since("terminated", after) + `], ` + running(since("running", after)) + `}`:  false,
		old + `status: {phase: Pending}`:                                                                                         true,
		old + `status: {phase: Succeeded, ` + running(since("terminated", before)) + `}`:                                         false,
		old + `status: {phase: Failed, ` + running(since("terminated", before)) + `}`:                                            false,
		`metadata: {creationTimestamp: ` + before + `}`:                                                                          false,
		`metadata: {creationTimestamp: ` + then + `}, spec: {nodeName: node}`:                                                    true,
		`metadata: {creationTimestamp: ` + after + `}, spec: {nodeName: node}`:                                                   false,
	} {
		if got := workloads.RunsSince(decoded[corev1.Pod](t, text), time.Date(2030, 1, 1, 0, 0, 10, 0, time.UTC)); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}
