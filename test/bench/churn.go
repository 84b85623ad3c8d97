//go:build integration

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// checkpoints is how often the footprint is taken. The first is the yardstick, since by then the history of Runs is full.
const checkpoints = 10

// requestTarget is for the operator's writes and reads together, in a warm Run.
const requestTarget = 18

// childKinds are all that the operator makes, but for events, which the API server expires.
var childKinds = map[schema.GroupVersion][]string{
	v1alpha1.GroupVersion:                               {"Run"},
	corev1.SchemeGroupVersion:                           {"Pod", "Secret", "ConfigMap", "ServiceAccount"},
	{Group: "rbac.authorization.k8s.io", Version: "v1"}: {"Role", "RoleBinding"},
	{Group: "policy", Version: "v1"}:                    {"PodDisruptionBudget"},
}

// footprints has one entry in each list for each checkpoint.
type footprints struct{ workspaceBytes, runBytes, objects, memory []int }

func manyRuns(ctx context.Context, size sizes, results *table) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() { err = cmp.Or(context.Cause(ctx), err); cancel(nil) }()
	f, heard := &fleet{}, &traffic{}
	defer f.stop()
	if err := f.converge(ctx, cancel, 1, 1); err != nil {
		return err
	}
	if err := f.startCollector(cancel); err != nil {
		return err
	}
	var seen footprints
	for number := 2; number <= size.runs; number++ {
		if _, err := f.members[0].rotate(ctx, noSink); err != nil {
			return err
		}
		if number%(size.runs/checkpoints) > 0 {
			continue
		}
		log.Printf("churn: %d Runs", number)
		if err := cmp.Or(f.windDown(ctx, heard), seen.take(ctx, f)); err != nil {
			return err
		}
	}
	results.heading("%d Runs of one Workspace, at each tenth; stand-in runners", size.runs)
	// Sizes may gain the digits of the Run's number, and memory moves with the garbage collector.
	flat(results, "Bytes of the Workspace", seen.workspaceBytes, 1)
	flat(results, "Bytes of its newest Run", seen.runBytes, 1)
	flat(results, "Objects in the namespace", seen.objects, 0)
	flat(results, "Resident memory, MiB", seen.memory, 10)
	perRun := func(count int) float64 { return math.Round(10*float64(count)/float64(size.runs-1)) / 10 }
	all := perRun(heard.writes + heard.reads)
	results.judge("API requests for each warm Run", all, fmt.Sprint("<= ", requestTarget), all <= requestTarget)
	results.note("  writes; reads", fmt.Sprint(perRun(heard.writes), "; ", perRun(heard.reads)))
	for _, kind := range slices.Sorted(maps.Keys(heard.byKind)) {
		if count := perRun(heard.byKind[kind]); count > 0 {
			results.note("  "+kind, count)
		}
	}
	return nil
}

func flat(results *table, what string, values []int, percent int) {
	results.judge(what, values, fmt.Sprintf("<= first + %d%%", percent), slices.Max(values)*100 <= values[0]*(100+percent))
}

func (seen *footprints) take(ctx context.Context, f *fleet) error {
	ws, err := f.members[0].settled(ctx)
	if err != nil {
		return err
	}
	run := &v1alpha1.Run{}
	if err := f.api.Get(ctx, client.ObjectKey{Namespace: ws.Namespace, Name: ws.Status.LastRun.Name}, run); err != nil {
		return err
	}
	objects := 0
	for group, kinds := range childKinds {
		for _, kind := range kinds {
			list := &metav1.PartialObjectMetadataList{}
			list.SetGroupVersionKind(group.WithKind(kind + "List"))
			if err := f.api.List(ctx, list, client.InNamespace(ws.Namespace)); err != nil {
				return err
			}
			objects += len(list.Items)
		}
	}
	wsJSON, wsErr := json.Marshal(ws)
	runJSON, runErr := json.Marshal(run)
	resident, _, err := f.operator.memory()
	seen.workspaceBytes, seen.runBytes = append(seen.workspaceBytes, len(wsJSON)), append(seen.runBytes, len(runJSON))
	seen.objects, seen.memory = append(seen.objects, objects), append(seen.memory, int(resident))
	return cmp.Or(wsErr, runErr, err)
}
