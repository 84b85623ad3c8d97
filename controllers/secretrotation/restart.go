package secretrotation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

// restart is one that is due.
type restart struct {
	v1alpha1.Workload
	// early is true if another follows, once the outputs that the workload also reads are written.
	early bool
}

const earlySuffix = "/early"

// mayRestart is true only for a version that is stored, and only while the Secret holds all of that version:
// a newer value in it has not been delivered yet.
func (d *decision) mayRestart() bool {
	return !d.completed && d.livePrint == d.status.Fingerprint && !d.unrendered && d.status.Version == d.rotation.Status.Version
}

// chooseRestarts has a workload that may read a Workspace's outputs wait for those too.
func (d *decision) chooseRestarts() {
	d.status.PendingRestarts = slices.DeleteFunc(d.status.PendingRestarts, func(w v1alpha1.Workload) bool { return !slices.Contains(d.listed, w) })
	if !d.mayRestart() {
		return
	}
	for _, workload := range d.status.PendingRestarts {
		reads := d.consumers[workload].Secrets
		readsLive := d.spec.SecretKeyRef != nil && slices.Contains(reads, d.spec.SecretKeyRef.Name)
		due, now := restart{Workload: workload}, true
		for _, r := range d.recipients {
			if r.pendingOutputs != "" && (slices.Contains(reads, r.pendingOutputs) || (r.busy && !readsLive)) {
				// A Workspace that has failed may be long about them, and the old value no longer works.
				due.early, now = true, now && readsLive && !r.busy
				d.awaitedOutputs = append(d.awaitedOutputs, fmt.Sprintf("Secret %q by Workspace %q", r.pendingOutputs, r.name))
			}
		}
		if now {
			d.restart = append(d.restart, due)
		}
	}
	d.awaitedOutputs = slices.Compact(slices.Sorted(slices.Values(d.awaitedOutputs)))
}

// restart restarts the plan's workloads and records the outcome in the plan. One that fails holds back nothing else.
func (r *Reconciler) restart(ctx context.Context, rotation *v1alpha1.SecretRotation, p *plan) {
	var restarted, failures []string
	for _, due := range p.restart {
		workload := due.Workload
		name := fmt.Sprintf("%s %q", workload.Kind, workload.Name)
		done := func(w v1alpha1.Workload) bool { return w == workload }
		switch err := r.annotate(ctx, rotation, rotation.Namespace, due); {
		case workloads.Absent(err) && rotation.Status.Version == 1:
			// A consumer is often made only once its Secret is ready, and then starts with this value.
			p.status.PendingRestarts = slices.DeleteFunc(p.status.PendingRestarts, done)
		case workloads.Absent(err):
			failures = append(failures, name+" does not exist: create it, or remove it from restart")
		case err != nil:
			failures = append(failures, fmt.Sprintf("%s cannot be restarted: %v", name, err))
		case due.early:
		default:
			ctrl.LoggerFrom(ctx).Info("Restarted a consumer", "kind", workload.Kind, "consumer", workload.Name, "version", rotation.Status.Version)
			restarted = append(restarted, name)
			p.status.PendingRestarts = slices.DeleteFunc(p.status.PendingRestarts, done)
		}
	}
	if len(restarted) > 0 {
		p.announce(corev1.EventTypeNormal, eventRestarted, "Restarted for version %d: %s", rotation.Status.Version, strings.Join(restarted, ", "))
	}
	if len(failures) == 0 {
		return
	}
	if failed(p.verdict) || p.status.PendingVersion > 0 || p.status.Step != "" {
		p.verdict.Message += "; " + strings.Join(failures, "; ")
	} else {
		p.verdict = condition.Verdict{State: condition.Retrying, Reason: v1alpha1.ReasonRestartFailed, Message: strings.Join(failures, "; ")}
	}
	// Workloads are not watched. Waiting as long again as has passed is a backoff that needs no counter.
	p.wakeWithin(min(max(r.Clock.Since(cmp.Or(p.status.LastRotationTime, &rotation.CreationTimestamp).Time), shortestRetry), longestRetry))
}

// annotate restarts a workload once for each version, however often it is called.
func (r *Reconciler) annotate(ctx context.Context, rotation *v1alpha1.SecretRotation, namespace string, workload restart) error {
	mark := restartMark(rotation)
	if workload.early {
		mark += earlySuffix
	}
	return workloads.Restart(ctx, r.Reader, r.Client, namespace, workload.Workload, restartAnnotation(rotation), mark, r.Clock.Now(), fieldOwner)
}

// refresh changes pods, which makes their kubelets read their Secrets now.
func (r *Reconciler) refresh(ctx context.Context, rotation *v1alpha1.SecretRotation, pods []client.ObjectKey) error {
	for _, key := range pods {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := r.setAnnotation(ctx, pod, refreshAnnotation(rotation), r.Clock.Now().UTC().Format(time.RFC3339)); client.IgnoreNotFound(err) != nil {
			return failure.New(v1alpha1.ReasonRestartFailed, "Pod %q cannot be told to read its Secret again: %v", key, err)
		}
		ctrl.LoggerFrom(ctx).Info("Had a pod's files refreshed", "pod", key)
	}
	return nil
}

func (r *Reconciler) setAnnotation(ctx context.Context, object client.Object, key, value string) error {
	before := object.DeepCopyObject().(client.Object)
	object.SetAnnotations(map[string]string{key: value})
	return r.Client.Patch(ctx, object, client.MergeFrom(before), fieldOwner)
}

func restartMark(rotation *v1alpha1.SecretRotation) string {
	return fmt.Sprintf("%s/%d", rotation.UID, rotation.Status.Version)
}

func refreshAnnotation(rotation *v1alpha1.SecretRotation) string {
	return v1alpha1.RefreshAnnotationPrefix + names.Label(rotation.Name)
}

// restartAnnotation has a name for each SecretRotation, or two that share a workload would undo each other's mark.
func restartAnnotation(rotation *v1alpha1.SecretRotation) string {
	return v1alpha1.RestartAnnotationPrefix + names.Label(rotation.Name)
}
