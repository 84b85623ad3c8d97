// Package actor says who has made a request.
package actor

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// Recorded are the annotations whose authors are recorded. The chart's admission policy has the same list.
var Recorded = []string{
	v1alpha1.RequestAnnotation, v1alpha1.ApproveAnnotation, v1alpha1.OperationAnnotation,
	v1alpha1.UnlockAnnotation, v1alpha1.AcknowledgeAnnotation, v1alpha1.RollbackAnnotation,
}

// Signature is the annotation, and its value, by which a user signs a request.
func Signature(annotation, request, user string) (key, value string) {
	return v1alpha1.SignaturePrefix + annotation, request + " " + user
}

// Of returns who made the request in an object's annotation. enforced is true if the API server refuses false signatures.
// For a request that is not signed, the object needs its managed fields.
func Of(object metav1.Object, annotation string, act v1alpha1.Act, enforced bool) v1alpha1.Actor {
	annotations, found := object.GetAnnotations(), v1alpha1.Actor{Act: act}
	if act == v1alpha1.ActApprove || act == v1alpha1.ActUnlock || act == v1alpha1.ActAcknowledge {
		found.Subject = condition.Cut(annotations[annotation], 256)
	}
	// A signature that an earlier request has left behind does not begin with this one.
	key, start := Signature(annotation, annotations[annotation], "")
	if user, signed := strings.CutPrefix(annotations[key], start); signed {
		found.Name, found.Verified = condition.Cut(user, 512), enforced
		return found
	}
	for _, entry := range slices.Backward(object.GetManagedFields()) {
		if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), fmt.Appendf(nil, `"f:%s"`, annotation)) {
			found.Name = cmp.Or(found.Name, entry.Manager)
		}
	}
	return found
}

// Name is an actor's name, with a warning if nothing vouches for it.
func Name(a v1alpha1.Actor) string {
	if a.Verified {
		return a.Name
	}
	return cmp.Or(a.Name, "someone") + " (unverified)"
}

// Describe says who did what, for a table.
func Describe(actors []v1alpha1.Actor) string {
	did := map[v1alpha1.Act]string{
		v1alpha1.ActApprove: "approved by ", v1alpha1.ActUnlock: "unlocked by ", v1alpha1.ActAcknowledge: "acknowledged by ", v1alpha1.ActRollBack: "rolled back by ",
	}
	var parts []string
	for _, a := range actors {
		parts = append(parts, did[a.Act]+Name(a))
	}
	return strings.Join(parts, ", ")
}

// OfRun lists those who asked for a Run or approved its plans. An approval of a plan that it did not make is left out.
func OfRun(run *v1alpha1.Run) []v1alpha1.Actor {
	plans := append([]v1alpha1.Plan{*cmp.Or(run.Status.Plan, &v1alpha1.Plan{})}, run.Status.OtherPlans...)
	return slices.DeleteFunc(slices.Compact(slices.Concat(run.Spec.Actors, run.Status.Approvers)), func(a v1alpha1.Actor) bool {
		return a.Act == v1alpha1.ActApprove && !slices.ContainsFunc(plans, func(plan v1alpha1.Plan) bool { return plan.ID == a.Subject })
	})
}
