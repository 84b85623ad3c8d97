package secretrotation

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

// The pauses between the pods of one check, before and after its timeout.
const checkPause, longCheckPause = 2 * time.Second, time.Minute

func checkTimeout(spec *v1alpha1.Verify) time.Duration {
	return cmp.Or(spec.Timeout, &metav1.Duration{Duration: 2 * time.Minute}).Duration
}

// verified reports whether a value that is delivered may be published. One that a rollback brings back has worked before.
func (d *decision) verified(fingerprint string) bool {
	if d.spec.Verify == nil || d.status.Rollback != nil {
		return true
	}
	d.status.Step = v1alpha1.StepVerifying
	if v := d.status.Verification; v == nil || v.Fingerprint != fingerprint {
		d.beginCheck(fingerprint, "")
		return false
	}
	d.advanceCheck()
	d.attempt().Verified = d.status.Verification.Passed
	return d.status.Verification.Passed
}

// beginCheck names a pod. It is made once that name is stored, so none is ever lost sight of.
func (d *decision) beginCheck(fingerprint, request string) {
	v := &v1alpha1.Verification{Fingerprint: fingerprint, Request: request, StartedAt: d.stamp(), Pod: d.nextPod()}
	if was := d.status.Verification; was != nil && was.Fingerprint == fingerprint {
		v.Problem = was.Problem
	}
	d.status.Verification = v
}

func (d *decision) nextPod() string {
	return names.Check(d.rotation.Name, fmt.Sprint(d.rotation.UID, "/", d.rotation.ResourceVersion))
}

func (d *decision) advanceCheck() {
	v, pod, timeout := d.status.Verification, d.checkPod, checkTimeout(d.spec.Verify)
	switch {
	case v.Passed:
		return
	case v.FinishedAt != nil:
		pause := checkPause
		if d.checkFailed() {
			pause = longCheckPause
		}
		if d.reached(v.FinishedAt.Add(pause)) {
			v.Pod, v.FinishedAt = d.nextPod(), nil
		}
	case pod.phase == "":
		d.startCheck = d.refusal == nil
	case pod.phase == corev1.PodSucceeded:
		v.Passed, v.Pod, v.Problem, v.FinishedAt = true, "", "", new(d.stamp())
	case pod.phase == corev1.PodFailed || d.reached(pod.created.Add(timeout)):
		v.Problem, v.FinishedAt = fmt.Sprintf("pod %q %s", v.Pod, pod.trouble), new(d.stamp())
	}
	d.reached(v.StartedAt.Add(timeout))
}

// checkFailed reports whether the check has had its time, and at least one pod.
func (d *decision) checkFailed() bool {
	v := d.status.Verification
	return v != nil && v.Problem != "" && !d.now.Before(v.StartedAt.Add(checkTimeout(d.spec.Verify)))
}

// settled reports whether the live value is the current version, and no other is on its way.
func (d *decision) settled() bool {
	return d.status.PendingVersion == 0 && d.action == wait && !d.completed && !d.undoing() && d.livePrint != "" && d.livePrint == d.status.Fingerprint
}

// checkLive logs in with the live value: once if that has not been done, on request, and on an interval.
func (d *decision) checkLive() {
	request, v := d.token(v1alpha1.VerifyAnnotation, d.status.LastHandledVerify), d.status.Verification
	if d.spec.Verify == nil {
		d.ignore(request, &d.status.LastHandledVerify, "There is no check to run: set verify")
		return
	}
	if !d.settled() {
		return
	}
	switch interval := d.spec.Verify.Interval; {
	case request != "" && (v == nil || v.Request != request):
		d.beginCheck(d.livePrint, request)
	case v == nil && d.allDelivered():
		d.beginCheck(d.livePrint, "")
	case v == nil:
	case interval != nil && v.FinishedAt != nil && (v.Passed || d.checkFailed()) && d.reached(v.StartedAt.Add(interval.Duration)):
		d.beginCheck(d.livePrint, "")
	default:
		if d.advanceCheck(); v.Request != "" && v.FinishedAt != nil && (v.Passed || d.checkFailed()) {
			d.status.LastHandledVerify = v.Request
		}
	}
}

// rewriteIfDue has the live value delivered again: on request, and once for each check that it fails.
func (d *decision) rewriteIfDue() {
	request := d.token(v1alpha1.RewriteAnnotation, d.status.LastHandledRewrite)
	if d.spec.SecretKeyRef == nil || d.minted() {
		d.ignore(request, &d.status.LastHandledRewrite, "This value cannot be written again: rotate it")
		return
	}
	switch v := d.status.Verification; {
	case !d.settled():
	case request != "":
		d.rewrite, d.status.LastHandledRewrite = request, request
		d.announce(corev1.EventTypeNormal, eventRewriting, "Writing version %d again, because it was requested", d.status.Version)
	case !d.spec.Suspend && v != nil && v.FinishedAt != nil && !v.Passed && d.rewritten != checkToken(v):
		d.rewrite = checkToken(v)
		d.announce(corev1.EventTypeWarning, eventRewriting, "Writing version %d again, because it does not log in: %s", d.status.Version, v.Problem)
	}
	if d.rewrite != "" {
		d.forgetDeliveries()
	}
}

func checkToken(v *v1alpha1.Verification) string { return v.StartedAt.UTC().Format(time.RFC3339) }

// checking is the verdict on a version that has not passed its check.
func (d *decision) checking(version int64) condition.Verdict {
	switch v := d.status.Verification; {
	case d.checkFailed() || (v.Problem != "" && v.Fingerprint == d.livePrint):
		return condition.Retrying.Because(v1alpha1.ReasonVerifyFailed, "Version %d is delivered, and does not log in: %s", version, v.Problem)
	case v.Problem != "":
		return condition.Progressing.Because(v1alpha1.ReasonVerifying, "Version %d is delivered, and does not log in yet: %s", version, v.Problem)
	}
	return condition.Progressing.Because(v1alpha1.ReasonVerifying, "Version %d is delivered, and a pod is logging in with it", version)
}

// noteVerified sets the condition about the live value. A check that is under way leaves it as the last one did.
func (d *decision) noteVerified() {
	said := metav1.Condition{Type: v1alpha1.VerifiedCondition, ObservedGeneration: d.rotation.Generation}
	v := cmp.Or(d.status.Verification, &v1alpha1.Verification{})
	switch current := v.Fingerprint != "" && v.Fingerprint == d.status.Fingerprint; {
	case d.spec.Verify == nil:
		meta.RemoveStatusCondition(&d.status.Conditions, said.Type)
		return
	case current && v.Passed:
		said.Status, said.Reason, said.Message = metav1.ConditionTrue, string(v1alpha1.ReasonSucceeded), fmt.Sprintf("A pod has logged in with version %d", d.status.Version)
	case current && v.Problem != "":
		said.Status, said.Reason, said.Message = metav1.ConditionFalse, string(v1alpha1.ReasonVerifyFailed), fmt.Sprintf("Version %d does not log in: %s", d.status.Version, v.Problem)
	case d.completed || meta.FindStatusCondition(d.status.Conditions, said.Type) == nil:
		said.Status, said.Reason, said.Message = metav1.ConditionUnknown, string(v1alpha1.ReasonVerifying), "No pod has logged in with the live value yet"
	default:
		return
	}
	meta.SetStatusCondition(&d.status.Conditions, said)
}
