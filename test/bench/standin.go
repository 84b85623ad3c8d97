//go:build integration

package main

import (
	"cmp"
	"context"
	"crypto/rand"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
)

// standIn plays the kubelet and every runner. Like a runner, it learns of a Run from its pod's owner, and the Run succeeds at once.
func standIn(ctx context.Context, api client.WithWatch) error {
	work, ctx := errgroup.WithContext(ctx)
	done := map[types.UID]string{}
	// The API server ends every watch after a while, and a new one begins with all that there is.
	for ctx.Err() == nil {
		pods, err := api.Watch(ctx, &corev1.PodList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		if err != nil {
			return err
		}
		for event := range pods.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok || done[pod.UID] == metav1.GetControllerOf(pod).Name {
				continue
			}
			done[pod.UID] = metav1.GetControllerOf(pod).Name
			work.Go(func() error {
				return cmp.Or(startPod(ctx, api, pod), play(ctx, api, pod))
			})
		}
	}
	return work.Wait()
}

func play(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	run := &v1alpha1.Run{}
	if err := api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: metav1.GetControllerOf(pod).Name}, run); err != nil || run.Status.Phase.Ended() {
		return err
	}
	snapshot, err := inputs.Read(ctx, api, run.Namespace, run.Spec.Target)
	if err != nil {
		return err
	}
	key, err := inputs.ReadKey(ctx, api, run.Namespace, run.Spec.Workspace.Name)
	if err != nil {
		return err
	}
	now, source := metav1.Now(), inputs.Source("password")
	status := contract.Report{
		Host: pod.Spec.Hostname, Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonSucceeded, Message: "the module is applied",
		Digest: snapshot.Digest(key, run.Spec.TargetDigest), EngineVersion: "1.11.5", Timings: v1alpha1.Timings{Fetch: 100, Init: 2600, Apply: 8000},
		RecordOpened: true, ApplyStarted: true, StateExists: true, Applied: true, Warm: true,
	}
	if status.Lineage = run.Spec.Lineage; status.Lineage == "" {
		status.Lineage = rand.Text()
	}
	sinks := []string{"aws_secretsmanager_secret_version.password", "aws_ssm_parameter.password"}
	status.Findings = v1alpha1.Findings{
		Plan:      &v1alpha1.Plan{Addresses: sinks, Add: 1, Change: 1, Destroy: 1},
		Rotations: []v1alpha1.Rotation{{Source: source, Version: run.Spec.Number, DeliveredAt: &now, Sinks: sinks, SinkCount: 2}},
		Delivered: []v1alpha1.SourceValue{{Source: source, Fingerprint: snapshot.Fingerprints(key)[source]}},
		Audit:     &v1alpha1.Audit{},
	}
	text, err := status.Encode()
	if err != nil {
		return err
	}
	empty := corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: names.Report(pod.Name)}}
	return api.Patch(ctx, &corev1.ConfigMap{ObjectMeta: empty.ObjectMeta, Data: map[string]string{contract.ReportKey(run.Name): text}}, client.MergeFrom(&empty))
}

func startPod(ctx context.Context, api client.Client, pod *corev1.Pod) error {
	if pod.Status.Phase == corev1.PodRunning {
		return nil
	}
	return api.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Running"}}`)))
}
