package workloads

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// Restart puts a mark on a workload's pod template, so a second call with that mark does nothing. A Rollout would
// take that for a release and run its steps, so it has the mark itself, and is told to replace the pods that it has now.
func Restart(ctx context.Context, from client.Reader, to client.Writer, namespace string, ref v1alpha1.Workload, key, mark string, now time.Time, options ...client.PatchOption) error {
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ref.Name}}
	target.SetGroupVersionKind(kindOf(ref))
	if err := from.Get(ctx, client.ObjectKeyFromObject(target), target); err != nil || target.Annotations[key] == mark {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, key, mark)
	if ref.Kind == rolloutKind {
		patch = fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}},"spec":{"restartAt":%q}}`, key, mark, now.Add(time.Second).UTC().Format(time.RFC3339))
	} else if appliedWithNoAnnotations(target) {
		patch = fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"labels":{%q:%q}}}}}`, key, asLabel(mark))
	}
	return to.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch), options...)
}

// appliedWithNoAnnotations reports whether the manifest has "annotations" in its pod template with nothing under it, as Helm
// charts often render. A client-side diff, such as Argo CD's, then takes any annotation there for drift.
func appliedWithNoAnnotations(workload metav1.Object) bool {
	var applied struct {
		Spec struct {
			Template struct {
				Metadata map[string]json.RawMessage `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	err := json.Unmarshal([]byte(workload.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied)
	return err == nil && slices.Contains([]string{"{}", "null"}, string(applied.Spec.Template.Metadata["annotations"]))
}

func asLabel(mark string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(mark))) }

// Marked reports whether a pod was made after a restart with this mark.
func Marked(pod *corev1.Pod, key, mark string) bool {
	return pod.Annotations[key] == mark || pod.Labels[key] == asLabel(mark)
}
