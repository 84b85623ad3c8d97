package actor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

func TestANameIsVerifiedOnlyIfItSignsThisRequestAndFalseOnesAreRefused(t *testing.T) {
	for _, c := range []struct {
		signature string
		enforced  bool
		want      string
	}{{"p1 Jo Doe", true, "Jo Doe"}, {"p1 jo", false, "jo (unverified)"}, {"p0 jo", true, "someone (unverified)"}, {"p11 jo", true, "someone (unverified)"}} {
		object := &metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.ApproveAnnotation: "p1", "by.silken.dev/approve": c.signature}}
		if got := Name(Of(object, v1alpha1.ApproveAnnotation, v1alpha1.ActApprove, c.enforced)); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

func TestARunIsApprovedOnlyByThoseWhoApprovedOneOfItsPlans(t *testing.T) {
	run := &v1alpha1.Run{}
	for _, plan := range []string{"superseded", "first", "last"} {
		run.Spec.Actors = append(run.Spec.Actors, v1alpha1.Actor{Act: v1alpha1.ActApprove, Subject: plan, Name: plan, Verified: true})
	}
	run.Status.Plan, run.Status.OtherPlans = &v1alpha1.Plan{ID: "last"}, []v1alpha1.Plan{{ID: "first"}}
	if got := Describe(OfRun(run)); got != "approved by first, approved by last" {
		t.Error(got)
	}
}
