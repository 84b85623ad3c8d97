package secretrotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

const componentLabel, checkComponent = "app.kubernetes.io/component", "verify"

// containersAnnotation names the containers of a check that are its template's.
const containersAnnotation = "silken.dev/containers"

// checkPod is the pod that status names. It has no phase if it does not exist.
type checkPod struct {
	phase   corev1.PodPhase
	created time.Time
	// trouble completes a sentence about a pod that has not passed. Nothing that the pod wrote is in it, since that may be the value.
	trouble string
}

func checkMeta(rotation *v1alpha1.SecretRotation, name string) metav1.ObjectMeta {
	meta := ownedMeta(rotation, name)
	meta.Labels[componentLabel] = checkComponent
	return meta
}

// observeCheck reads the PodTemplate and the pod, and finds what earlier checks have left.
func (r *Reconciler) observeCheck(ctx context.Context, seen *observation) error {
	rotation, current := seen.rotation, cmp.Or(seen.rotation.Status.Verification, &v1alpha1.Verification{}).Pod
	if rotation.Spec.Verify == nil && rotation.Status.Verification == nil {
		return nil
	}
	pods, secrets := &corev1.PodList{}, &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	ours := []client.ListOption{client.InNamespace(rotation.Namespace), client.MatchingLabels(checkMeta(rotation, "").Labels)}
	if err := errors.Join(r.Reader.List(ctx, pods, ours...), r.Reader.List(ctx, secrets, ours...)); err != nil {
		return fmt.Errorf("listing the pods and Secrets of checks: %w", err)
	}
	for _, pod := range pods.Items {
		if !metav1.IsControlledBy(&pod, rotation) && !restoredCheck(&pod) {
			continue
		}
		if pod.Name == current && !restoredCheck(&pod) {
			seen.checkPod = checkPod{phaseOf(&pod), pod.CreationTimestamp.Time, troubleOf(&pod)}
		} else if pod.DeletionTimestamp.IsZero() {
			seen.leftovers = append(seen.leftovers, &pod)
		}
	}
	for _, found := range secrets.Items {
		if (found.Name != current && metav1.IsControlledBy(&found, rotation)) || restoredCheck(&found) {
			seen.leftovers = append(seen.leftovers, &corev1.Secret{ObjectMeta: found.ObjectMeta})
		}
	}
	seen.checkLeftovers = len(seen.leftovers) > 0
	return r.observeTemplate(ctx, seen)
}

func (r *Reconciler) observeTemplate(ctx context.Context, seen *observation) error {
	spec := seen.rotation.Spec
	if spec.Verify == nil {
		return nil
	}
	name, live := spec.Verify.PodTemplateRef.Name, spec.SecretKeyRef.Name
	switch err := r.Reader.Get(ctx, client.ObjectKey{Namespace: seen.rotation.Namespace, Name: name}, &seen.template); {
	case apierrors.IsNotFound(err):
		seen.refusal = failure.New(v1alpha1.ReasonVerifyFailed, "PodTemplate %q does not exist: create it, or remove verify", name)
	case err != nil:
		return fmt.Errorf("reading PodTemplate %q: %w", name, err)
	case !workloads.Redirect(&seen.template.Template.Spec, live, live):
		seen.refusal = failure.New(v1alpha1.ReasonVerifyFailed, "PodTemplate %q does not read Secret %q, so it would check nothing: have it log in as the application does", name, live)
	}
	return nil
}

// restoredCheck reports whether an object with a check's labels has come back from a backup.
func restoredCheck(object metav1.Object) bool {
	return len(object.GetOwnerReferences()) == 0 && strings.HasPrefix(object.GetName(), names.CheckPrefix)
}

// phaseOf goes by the template's own containers, since an injected sidecar keeps a pod running for ever.
func phaseOf(pod *corev1.Pod) corev1.PodPhase {
	own, passed := strings.Fields(pod.Annotations[containersAnnotation]), 0
	for _, container := range pod.Status.ContainerStatuses {
		switch ended := container.State.Terminated; {
		case ended == nil || !slices.Contains(own, container.Name):
		case ended.ExitCode != 0:
			return corev1.PodFailed
		default:
			passed++
		}
	}
	if passed > 0 && passed == len(own) {
		return corev1.PodSucceeded
	}
	return cmp.Or(pod.Status.Phase, corev1.PodPending)
}

func troubleOf(pod *corev1.Pod) string {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return fmt.Sprintf("ended with exit status %d", ended.ExitCode)
		}
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			return "did not start: " + waiting.Reason
		}
	}
	return fmt.Sprintf("did not finish, and is %s", cmp.Or(pod.Status.Reason, string(pod.Status.Phase), string(corev1.PodPending)))
}

// startCheck makes a Secret that is the live one as it would be with a credential, and a pod that reads it instead.
func startCheck(ctx context.Context, to client.Writer, seen *observation, name string, credential map[string][]byte) error {
	rotation, template := seen.rotation, seen.template.Template.DeepCopy()
	next, err := compose(rotation, seen.live, credential)
	if err != nil {
		return err
	}
	candidate := &corev1.Secret{ObjectMeta: checkMeta(rotation, name), Type: next.Type, Data: next.Data}
	pod := &corev1.Pod{ObjectMeta: checkMeta(rotation, name), Spec: template.Spec}
	for key := range template.Labels {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			// With those it could pass for a runner.
			delete(template.Labels, key)
		}
	}
	var containers []string
	for _, container := range pod.Spec.Containers {
		containers = append(containers, container.Name)
	}
	pod.Labels = labels.Merge(template.Labels, pod.Labels)
	pod.Annotations = labels.Merge(template.Annotations, labels.Set{containersAnnotation: strings.Join(containers, " ")})
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	workloads.Redirect(&pod.Spec, rotation.Spec.SecretKeyRef.Name, name)
	if err = client.IgnoreAlreadyExists(save(ctx, to, nil, candidate)); err == nil {
		err = to.Create(ctx, pod, fieldOwner)
	}
	if err != nil {
		return failure.New(v1alpha1.ReasonVerifyFailed, "A pod cannot be made from PodTemplate %q: %v", seen.template.Name, err)
	}
	return nil
}

// check starts the pod that status names, with the value that it is about.
func (r *Reconciler) check(ctx context.Context, seen *observation, status v1alpha1.SecretRotationStatus) error {
	var credential map[string][]byte
	switch {
	case status.Generating && status.Renewal != nil:
		credential = seen.credentials[status.Renewal.Slot]
	case status.Generating:
		credential = seen.credentials[noSlot]
	}
	err := startCheck(ctx, r.Client, seen, status.Verification.Pod, credential)
	if err == nil {
		ctrl.LoggerFrom(ctx).Info("Started a check", "pod", status.Verification.Pod)
	}
	return err
}

// rehearseCheck finds out whether the cluster would refuse the pod, before any sink has the value.
func (r *Reconciler) rehearseCheck(ctx context.Context, seen *observation, credential map[string][]byte) error {
	if seen.rotation.Spec.Verify == nil || seen.rotation.Status.Rollback != nil {
		return nil
	}
	return startCheck(ctx, client.NewDryRunClient(r.Client), seen, names.Check(seen.rotation.Name, ""), credential)
}
