package workloads_test

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

const (
	readsDB = `{spec: {containers: [{envFrom: [{secretRef: {name: db}}]}]}}`
	// unreadable stands for an object that the API server fails to return.
	unreadable = "unreadable"
)

var errDown = errors.New("the API server is down")

// cluster has objects at generation 2, in YAML with no outer braces, under names such as "Deployment/api". It notes each patch.
type cluster struct {
	client.Client
	objects map[string]string
	patches []string
}

func (c *cluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := cmp.Or(into.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(into).Elem().Name())
	text, exists := c.objects[kind+"/"+key.Name]
	if !exists {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	} else if text == unreadable {
		return errDown
	}
	encoded, err := yaml.YAMLToJSON([]byte("{kind: " + kind + ", " + text + "}"))
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	into.SetName(key.Name)
	into.SetGeneration(2)
	return err
}

func (c *cluster) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, err := patch.Data(object)
	c.patches = append(c.patches, string(data))
	return err
}

func api(kind v1alpha1.WorkloadKind) v1alpha1.Workload {
	return v1alpha1.Workload{Kind: kind, LocalReference: v1alpha1.LocalReference{Name: "api"}}
}

func only(kind v1alpha1.WorkloadKind, object string) *cluster {
	return &cluster{objects: map[string]string{string(kind) + "/api": object}}
}

func TestAWorkloadIsRollingUntilEveryPodIsNewAndAvailable(t *testing.T) {
	const (
		overdue   = `conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]`
		restartAt = `spec: {restartAt: "2030-01-01T00:00:10Z"}, `
		restarted = `restartedAt: "2030-01-01T00:00:10Z"`
	)
	done, rolling, failed := workloads.Workload{}, workloads.Workload{Rolling: true}, workloads.Workload{Rolling: true, Failed: true}
	for kind, cases := range map[v1alpha1.WorkloadKind]map[string]workloads.Workload{
		"Deployment": {
			`spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2}`: done,
			`spec: {replicas: 2}, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 2, availableReplicas: 2}`: rolling,
			`spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}`: rolling,
			`spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 3, updatedReplicas: 2, availableReplicas: 2}`: rolling,
			`spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 1}`: rolling,
			`spec: {replicas: 0}, status: {observedGeneration: 2}`:                                                        done,
			`status: {observedGeneration: 2}`:                  rolling,
			`status: {observedGeneration: 2, ` + overdue + `}`: failed,
			`status: {observedGeneration: 1, ` + overdue + `}`: rolling,
		},
		"StatefulSet": {
			`spec: {replicas: 3}, status: {observedGeneration: 2, updatedReplicas: 3, readyReplicas: 3}`:                                                  done,
			`spec: {replicas: 3}, status: {observedGeneration: 1, updatedReplicas: 3, readyReplicas: 3}`:                                                  rolling,
			`spec: {replicas: 3}, status: {observedGeneration: 2, updatedReplicas: 2, readyReplicas: 3}`:                                                  rolling,
			`spec: {replicas: 3}, status: {observedGeneration: 2, updatedReplicas: 3, readyReplicas: 2}`:                                                  rolling,
			`spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, updatedReplicas: 1, readyReplicas: 3}`: done,
			`spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 1}}}, status: {observedGeneration: 2, updatedReplicas: 1, readyReplicas: 3}`: rolling,
			`spec: {replicas: 3, updateStrategy: {type: OnDelete}}`:                                                                                       done,
		},
		"DaemonSet": {
			`status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}`: done,
			`status: {observedGeneration: 1, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2}`: rolling,
			`status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}`: rolling,
			`status: {observedGeneration: 2, desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}`: rolling,
			`spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2}`:                             done,
		},
		"Rollout": {
			`status: {observedGeneration: "2", phase: Healthy}`:                                                  done,
			restartAt + `status: {observedGeneration: "2", phase: Healthy, ` + restarted + `}`:                   done,
			restartAt + `status: {observedGeneration: "2", phase: Paused, ` + restarted + `}`:                    done,
			restartAt + `status: {observedGeneration: "2", phase: Progressing, ` + restarted + `}`:               rolling,
			restartAt + `status: {observedGeneration: "2", phase: Paused}`:                                       rolling,
			restartAt + `status: {observedGeneration: "1", phase: Healthy, restartedAt: "2030-01-01T00:00:09Z"}`: rolling,
			restartAt + `status: {observedGeneration: "2", phase: Degraded, ` + restarted + `}`:                  failed,
			restartAt + `status: {observedGeneration: "1", phase: Degraded}`:                                     rolling,
		},
		"CronJob": {
			`status: {}`: done,
			`status: {active: [{name: api-1}, {name: api-2}]}`: {Jobs: []string{"api-1", "api-2"}},
		},
		"Job": {`status: {active: 1}`: {Jobs: []string{"api"}}},
	} {
		for object, want := range cases {
			if got, err := workloads.Get(t.Context(), only(kind, object), "shop", api(kind)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s %s: got %+v (%v), want %+v", kind, object, got, err, want)
			}
		}
	}
}

func TestEachKindNamesItsSecretsAndOnlyOneThatRunsToAnEndIsNotRestarted(t *testing.T) {
	for kind, restartable := range map[v1alpha1.WorkloadKind]bool{
		"Deployment": true, "StatefulSet": true, "DaemonSet": true, "Rollout": true, "CronJob": false, "Job": false,
	} {
		object := `spec: {template: ` + readsDB + `}`
		if kind == "CronJob" {
			object = `spec: {jobTemplate: {` + object + `}}`
		}
		if got, err := workloads.Get(t.Context(), only(kind, object), "shop", api(kind)); err != nil || !slices.Equal(got.Secrets, []string{"db"}) {
			t.Errorf("a %s reads %q (%v), want db", kind, got.Secrets, err)
		}
		if got := workloads.Restartable(api(kind)); got != restartable {
			t.Errorf("a %s is restartable: %t", kind, got)
		}
		if _, err := workloads.Get(t.Context(), &cluster{}, "shop", api(kind)); !workloads.Absent(err) {
			t.Errorf("a missing %s gives %v", kind, err)
		}
		if _, err := workloads.Get(t.Context(), only(kind, unreadable), "shop", api(kind)); err == nil || workloads.Absent(err) {
			t.Errorf("an unreadable %s gives %v", kind, err)
		}
	}
}

func TestARolloutReadsTheSecretsOfTheObjectThatItsWorkloadRefNames(t *testing.T) {
	for ref, want := range map[string]struct {
		secrets []string
		err     error
	}{
		`{kind: Deployment, name: web}`:  {secrets: []string{"db"}},
		`{kind: PodTemplate, name: web}`: {secrets: []string{"queue"}},
		`{kind: ReplicaSet, name: web}`:  {},
		`{kind: Deployment, name: gone}`: {},
		`{kind: Deployment, name: down}`: {err: errDown},
	} {
		from := &cluster{objects: map[string]string{
			"Rollout/api":     `spec: {workloadRef: ` + ref + `}`,
			"Deployment/web":  `spec: {template: ` + readsDB + `}`,
			"Deployment/down": unreadable,
			"PodTemplate/web": `template: {spec: {volumes: [{secret: {secretName: queue}}]}}`,
		}}
		if got, err := workloads.Get(t.Context(), from, "shop", api("Rollout")); !errors.Is(err, want.err) || !slices.Equal(got.Secrets, want.secrets) {
			t.Errorf("%s: got %q (%v), want %+v", ref, got.Secrets, err, want)
		}
	}
}

func TestARestartMarksTheTemplateOrElseHasARolloutReplaceItsPodsOnceForEachMark(t *testing.T) {
	const restartAt = `{"metadata":{"annotations":{"restart":"2"}},"spec":{"restartAt":"2030-01-01T00:00:11Z"}}`
	now := time.Date(2030, 1, 1, 1, 0, 10, 9e8, time.FixedZone("east", 3600))
	for _, c := range []struct {
		kind   v1alpha1.WorkloadKind
		object string
		want   []string
	}{
		{"Deployment", `spec: {}`, []string{`{"spec":{"template":{"metadata":{"annotations":{"restart":"2"}}}}}`}},
		{"Rollout", `spec: {}`, []string{restartAt}},
		{"Rollout", `metadata: {annotations: {restart: "1"}}`, []string{restartAt}},
		{"Rollout", `metadata: {annotations: {restart: "2"}}`, nil},
	} {
		in := only(c.kind, c.object)
		if err := workloads.Restart(t.Context(), in, in, "shop", api(c.kind), "restart", "2", now); err != nil || !slices.Equal(in.patches, c.want) {
			t.Errorf("%s %s: got %q (%v), want %q", c.kind, c.object, in.patches, err, c.want)
		}
	}
}
