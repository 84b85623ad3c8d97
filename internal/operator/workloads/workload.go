// Package workloads reads and restarts the workloads and pods that consume a Secret.
package workloads

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

const rolloutKind = "Rollout"

var kinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"), appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	{Group: "argoproj.io", Version: "v1alpha1", Kind: rolloutKind},
	batchv1.SchemeGroupVersion.WithKind("CronJob"), batchv1.SchemeGroupVersion.WithKind("Job"),
}

func kindOf(ref v1alpha1.Workload) schema.GroupVersionKind {
	return kinds[slices.IndexFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.Kind == string(ref.Kind) })]
}

// Restartable is false for what runs to an end, and is waited for instead.
func Restartable(ref v1alpha1.Workload) bool { return kindOf(ref).Group != batchv1.GroupName }

// Absent reports whether an error means that there is no such workload, or no such kind in the cluster.
func Absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// Workload is what the kinds of consumer have in common.
type Workload struct {
	// Secrets are those that its pods read.
	Secrets []string
	// Rolling is true until every pod is of the newest template and available, and Failed once its controller has given up on that.
	Rolling, Failed bool
	// Jobs are those of a Job or CronJob that may have pods.
	Jobs []string
}

// Get reads a workload.
func Get(ctx context.Context, from client.Reader, namespace string, ref v1alpha1.Workload) (Workload, error) {
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(kindOf(ref))
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, found); err != nil {
		return Workload{}, err
	}
	switch ref.Kind {
	case "Deployment":
		return describe(found, deployment)
	case "StatefulSet":
		return describe(found, statefulSet)
	case "DaemonSet":
		return describe(found, daemonSet)
	case "CronJob":
		return describe(found, cronJob)
	case "Job":
		return describe(found, func(job *batchv1.Job) Workload {
			return Workload{Secrets: Secrets(&job.Spec.Template.Spec), Jobs: []string{job.Name}}
		})
	}
	workload, err := describe(found, rollout)
	if lender, borrows, _ := unstructured.NestedStringMap(found.Object, "spec", "workloadRef"); borrows && err == nil {
		workload.Secrets, err = lentSecrets(ctx, from, lender["kind"], client.ObjectKey{Namespace: namespace, Name: lender["name"]})
	}
	return workload, err
}

// lentSecrets reads the template that a Rollout's workloadRef names. The operator may not read the third kind, a ReplicaSet.
func lentSecrets(ctx context.Context, from client.Reader, kind string, key client.ObjectKey) (_ []string, err error) {
	var template corev1.PodTemplateSpec
	switch kind {
	case "Deployment":
		var lender appsv1.Deployment
		err = from.Get(ctx, key, &lender)
		template = lender.Spec.Template
	case "PodTemplate":
		var lender corev1.PodTemplate
		err = from.Get(ctx, key, &lender)
		template = lender.Template
	}
	return Secrets(&template.Spec), client.IgnoreNotFound(err)
}

func describe[T any](found *unstructured.Unstructured, as func(*T) Workload) (Workload, error) {
	var typed T
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &typed)
	return as(&typed), err
}

func deployment(d *appsv1.Deployment) Workload {
	want, status, seen := ptr.Deref(d.Spec.Replicas, 1), d.Status, d.Status.ObservedGeneration >= d.Generation
	return Workload{
		Secrets: Secrets(&d.Spec.Template.Spec),
		Rolling: !seen || status.UpdatedReplicas < want || status.Replicas > status.UpdatedReplicas || status.AvailableReplicas < status.UpdatedReplicas,
		Failed:  seen && slices.ContainsFunc(status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "ProgressDeadlineExceeded" }),
	}
}

// statefulSet does not wait for the pods that its strategy leaves to a person.
func statefulSet(s *appsv1.StatefulSet) Workload {
	want, strategy := ptr.Deref(s.Spec.Replicas, 1), s.Spec.UpdateStrategy
	kept := ptr.Deref(cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	return Workload{
		Secrets: Secrets(&s.Spec.Template.Spec),
		Rolling: strategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
			(s.Status.ObservedGeneration < s.Generation || s.Status.UpdatedReplicas < want-kept || s.Status.ReadyReplicas < want),
	}
}

func daemonSet(d *appsv1.DaemonSet) Workload {
	status := d.Status
	return Workload{
		Secrets: Secrets(&d.Spec.Template.Spec),
		Rolling: d.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType &&
			(status.ObservedGeneration < d.Generation || min(status.UpdatedNumberScheduled, status.NumberAvailable) < status.DesiredNumberScheduled),
	}
}

func cronJob(c *batchv1.CronJob) Workload {
	workload := Workload{Secrets: Secrets(&c.Spec.JobTemplate.Spec.Template.Spec)}
	for _, job := range c.Status.Active {
		workload.Jobs = append(workload.Jobs, job.Name)
	}
	return workload
}

// argoRollout is the part of an Argo Rollout that a restart concerns.
type argoRollout struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template  corev1.PodTemplateSpec `json:"template"`
		RestartAt metav1.Time            `json:"restartAt"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration string      `json:"observedGeneration"`
		Phase              string      `json:"phase"`
		RestartedAt        metav1.Time `json:"restartedAt"`
	} `json:"status"`
}

func rollout(r *argoRollout) Workload {
	return Workload{
		Secrets: Secrets(&r.Spec.Template.Spec),
		Rolling: r.Status.RestartedAt.Before(&r.Spec.RestartAt) || r.Status.Phase == "Progressing" || r.Status.Phase == "Degraded",
		Failed:  r.Status.Phase == "Degraded" && r.Status.ObservedGeneration == strconv.FormatInt(r.Metadata.Generation, 10),
	}
}

// Select lists the workloads that have certain labels.
func Select(ctx context.Context, from client.Reader, namespace string, selector labels.Selector) (found []v1alpha1.Workload, err error) {
	for _, kind := range kinds {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := from.List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector}); err != nil && !Absent(err) {
			return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		for _, item := range list.Items {
			found = append(found, v1alpha1.Workload{Kind: v1alpha1.WorkloadKind(kind.Kind), LocalReference: v1alpha1.LocalReference{Name: item.Name}})
		}
	}
	return found, nil
}
