//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/test/gitserver"
	"github.com/silken-operator/silken/test/probe"
)

// awaiting waits for a plan other than the given one to need approval.
func (s *scene) awaiting(name, notID string) *v1alpha1.Plan {
	s.Helper()
	return s.await(name, "awaiting approval of a new plan", func(ws *v1alpha1.Workspace, ready metav1.Condition) bool {
		return ready.Reason == string(v1alpha1.ReasonAwaitingApproval) && ws.Status.Plan.ID != notID && strings.Contains(ready.Message, ws.Status.Plan.ID)
	}).Status.Plan
}

func (s *scene) annotate(name, key, value string) {
	s.Helper()
	s.edit(name, func(ws *v1alpha1.Workspace) { metav1.SetMetaDataAnnotation(&ws.ObjectMeta, key, value) })
}

// reported returns one key of a Run's report.
func (s *scene) reported(report, key string) string {
	s.Helper()
	var holder corev1.ConfigMap
	s.must(bed.kube.Get(s.Context(), s.key(report), &holder))
	return holder.Data[key]
}

// rotationEnded waits until the last Rotate Run has ended for this reason.
func (s *scene) rotationEnded(name string, reason v1alpha1.Reason) *v1alpha1.Workspace {
	s.Helper()
	return s.await(name, "past a rotation that ended with "+string(reason), func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastRotation != nil && ws.Status.LastRotation.Reason == reason
	})
}

func noWaiting() *v1alpha1.Runner { return &v1alpha1.Runner{KeepWarm: &metav1.Duration{}} }

func TestAWaitingPodAppliesTheApprovedPlanAndANewerChangeSupersedesIt(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", labelled("first"))
	ws.Spec.Approval = v1alpha1.ApprovalManual
	s.create(ws)
	first := s.awaiting("app", "")
	if text := s.reported(first.Report, v1alpha1.ReportPlan); first.Add != 1 || !strings.Contains(text, `"first"`) {
		t.Errorf("the plan is %+v:\n%s", first, text)
	}

	s.editMainTF("app", labelled("second"))
	second := s.awaiting("app", first.ID)
	s.annotate("app", v1alpha1.ApproveAnnotation, first.ID)
	s.awaiting("app", first.ID)
	if s.probe.Exists("thing") {
		t.Fatal("a plan was applied without its approval")
	}
	s.annotate("app", v1alpha1.ApproveAnnotation, second.ID)
	s.ready("app")
	s.holds("thing", "label", "second")
	s.hasHistory("Apply Change Cancelled", "Apply Change Succeeded")

	var run v1alpha1.Run
	s.must(bed.kube.Get(t.Context(), s.key("app-2"), &run))
	pod := &corev1.Pod{ObjectMeta: s.meta(run.Status.Pod)}
	s.must(client.IgnoreNotFound(bed.kube.Delete(t.Context(), pod)))
	s.gone(pod)
	if log := s.reported(names.Runner("app-2"), v1alpha1.ReportLog); !strings.Contains(log, "probe_secret.thing: Creation complete") {
		t.Errorf("with the pod gone, the log is:\n%s", log)
	}
}

func TestAnApprovalSurvivesItsOwnCommitAndCoversOnePlanOnce(t *testing.T) {
	s := newScene(t)
	repo := gitserver.Start(t, bed.ip)
	files := map[string]string{"main.tf": providerFile + labelled("wanted")}
	repo.Commit("main", files)
	ws := s.workspace("app", "")
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, Ref: "main"}, Interval: &metav1.Duration{Duration: time.Second}}
	ws.Spec.Approval, ws.Spec.Runner = v1alpha1.ApprovalManual, &v1alpha1.Runner{KeepWarm: &metav1.Duration{Duration: time.Second}}
	s.create(ws)
	plan := s.awaiting("app", "")
	s.await("app", "waiting with no pod", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool { return ws.Status.ActiveRun == "" })

	files["workspace.yaml"] = "approve: " + plan.ID
	commit := repo.Commit("main", files)
	s.await("app", "held at the new commit", func(ws *v1alpha1.Workspace, _ metav1.Condition) bool {
		return ws.Status.LastAttemptedRevision == commit && ws.Status.ActiveRun == ""
	})
	s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID)
	s.ready("app")
	s.holds("thing", "label", "wanted")

	// The same create again, with the same annotation still there.
	s.probe.Remove("thing")
	s.requestRun("app")
	s.awaiting("app", plan.ID)
	if s.probe.Exists("thing") {
		t.Error("the approval was used twice")
	}
}

func TestARotationNeitherWaitsBehindAPendingChangeNorShipsIt(t *testing.T) {
	s := newScene(t)
	module := func(extra string) string {
		return oneSink + `
resource "probe_replaced" "copy" {
  name             = "copy"
  value_wo         = var.password
  value_wo_version = 1
}
resource "probe_secret" "follower" {
  name  = "follower"
  label = probe_secret.db.serial
}
` + extra
	}
	s.newPassword()
	ws := s.workspace("app", module(labelled("kept")), passwordVar())
	ws.Spec.Approval, ws.Spec.Runner = v1alpha1.ApprovalNonDestructive, noWaiting()
	s.create(ws)
	s.ready("app")
	serial := s.probe.Value("follower", "label")

	s.editMainTF("app", module(""))
	pending := s.awaiting("app", "")
	s.probe.Set("thing", "label", "drifted")
	password := s.newPassword()
	again := s.awaiting("app", pending.ID)
	s.holds("db", "value_wo", password)
	s.holds("copy", "value_wo", password)
	s.holds("thing", "label", "drifted")
	if s.probe.Value("follower", "label") == serial || again.Add+again.Change != 0 || again.Destroy != 1 {
		t.Errorf("the sink's dependant was not settled; the pending plan is %+v", again)
	}
	s.hasHistory("Apply Change Succeeded", "Apply Change Held", "Rotate Rotation Succeeded", "Apply Change Held")

	s.probe.Fail(probe.Update, "db", "the database is down")
	s.newPassword()
	s.rotationEnded("app", v1alpha1.ReasonApplyFailed)
	if status := s.requestRun("app").Status; status.LastApply.Request != status.LastHandledRequest {
		t.Errorf("the request was answered by no apply: the last is %+v", status.LastApply)
	}
}

func TestARotationShipsNoUnapprovedChangeToItsOwnSinks(t *testing.T) {
	s := newScene(t)
	sinks := []string{"by_drift", "by_env", "by_secret"}
	ws := s.workspace("app", `
variable "password" { ephemeral = true }
variable "by_env" {}
variable "by_secret" {}
resource "probe_secret" "sink" {
  for_each         = toset(["by_drift", "by_env", "by_secret"])
  name             = each.key
  label            = lookup({ by_env = var.by_env, by_secret = var.by_secret }, each.key, "first")
  value_wo         = var.password
  value_wo_version = 1
}`, passwordVar())
	old := s.newPassword()
	s.putSecret("labels", map[string]string{"label": "first"})
	ws.Spec.Env = append(ws.Spec.Env, v1alpha1.EnvVar{Name: "TF_VAR_by_env", Value: "first"})
	ws.Spec.Vars = []v1alpha1.Var{{Name: "by_secret", ValueFrom: &v1alpha1.VarSource{SecretKeyRef: &v1alpha1.KeyReference{Name: "labels", Key: "label"}}}}
	ws.Spec.Approval, ws.Spec.RotationApproval, ws.Spec.Drift = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto, v1alpha1.DriftReport
	s.create(ws)
	first := s.awaiting("app", "")
	s.annotate("app", v1alpha1.ApproveAnnotation, first.ID)
	s.ready("app")

	// While it is suspended, so that one Run meets all of this.
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend, ws.Spec.Env[len(ws.Spec.Env)-1].Value = true, "second" })
	s.failing("app", v1alpha1.ReasonSuspended)
	s.putSecret("labels", map[string]string{"label": "second"})
	s.probe.Set("by_drift", "label", "drifted")
	password := s.newPassword()
	s.edit("app", func(ws *v1alpha1.Workspace) { ws.Spec.Suspend = false })
	blocked := s.rotationEnded("app", v1alpha1.ReasonRotationBlocked).Status.LastRotation
	pending := s.awaiting("app", first.ID)
	for i, label := range []string{"drifted", "first", "first"} {
		s.holds(sinks[i], "label", label)
		s.holds(sinks[i], "value_wo", old)
		if !strings.Contains(blocked.Message, sinks[i]) {
			t.Errorf("%s is not named in %q", sinks[i], blocked.Message)
		}
	}

	s.annotate("app", v1alpha1.ApproveAnnotation, pending.ID)
	s.delivered("app", "var.password", 2)
	for i, label := range []string{"first", "second", "second"} {
		s.holds(sinks[i], "label", label)
		s.holds(sinks[i], "value_wo", password)
	}
}

func TestNeverOnlyPlansAndAnImportCountsAsAChange(t *testing.T) {
	s := newScene(t)
	ws := s.workspace("app", `
resource "terraform_data" "old" {}
import {
  to = terraform_data.old
  id = "old"
}`)
	ws.Spec.Approval = v1alpha1.ApprovalNever
	s.create(ws)
	plan := s.failing("app", v1alpha1.ReasonPlanOnly).Status.Plan
	if len(plan.Addresses) != 1 || plan.Add != 0 || s.inBucket(s.stateKey("app")) || s.inBucket(s.stateKey("app")+".silken.json") {
		t.Errorf("the plan is %+v, or something was written", plan)
	}
}

func TestADestroyNeedsApprovalButNotItsBranch(t *testing.T) {
	s := newScene(t)
	repo := gitserver.Start(t, bed.ip)
	repo.Commit("main", map[string]string{"README": "another branch"})
	repo.Commit("preview", map[string]string{"main.tf": providerFile + labelled("preview")})
	ws := s.workspace("app", "")
	ws.Spec.Source = v1alpha1.Source{Git: &v1alpha1.GitSource{URL: repo.URL, Ref: "preview"}}
	ws.Spec.Approval, ws.Spec.DeletionPolicy = v1alpha1.ApprovalNonDestructive, v1alpha1.DeletionDestroy
	s.create(ws)
	s.ready("app")

	repo.Git("", "update-ref", "-d", "refs/heads/preview")
	s.must(bed.kube.Delete(t.Context(), ws))
	plan := s.awaiting("app", "")
	if plan.Destroy != 1 || !s.probe.Exists("thing") {
		t.Fatalf("the plan is %+v, or it was applied unapproved", plan)
	}
	s.annotate("app", v1alpha1.ApproveAnnotation, plan.ID)
	s.gone(ws)
	if s.probe.Exists("thing") {
		t.Error("the resource was not destroyed")
	}
}
