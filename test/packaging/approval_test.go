//go:build integration

package packaging_test

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/actor"
)

// as impersonates a user who has the given ClusterRoles in one namespace. Its writes are dry runs.
func as(t *testing.T, user, namespace string, roles ...string) client.Client {
	for _, role := range roles {
		must(t, server.Client.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user + "-" + role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		}))
	}
	config := rest.CopyConfig(server.Config)
	config.Impersonate.UserName = user
	api, err := client.New(config, client.Options{Scheme: server.Client.Scheme(), Mapper: server.Client.RESTMapper(), DryRun: new(true)})
	must(t, err)
	return api
}

func TestTheRolesAndThePolicyPartApprovingFromEditing(t *testing.T) {
	ctx, namespace, manual := t.Context(), server.Namespace(t), v1alpha1.Gates{Approval: v1alpha1.ApprovalManual}
	gated := newWorkspace(namespace, "gated", v1alpha1.Gates{Approval: v1alpha1.ApprovalManual, Drift: v1alpha1.DriftReport})
	approved := newWorkspace(namespace, "approved", manual)
	approved.Annotations = map[string]string{v1alpha1.ApproveAnnotation: "old", "note": "kept"}
	planOnly := newWorkspace(namespace, "plan-only", v1alpha1.Gates{Approval: v1alpha1.ApprovalNever})
	run := newRun(gated, "gated-1")
	// It stands for a runner's Role, and for someone who was given too much.
	writer := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{"silken.dev"}, Resources: []string{"runs", "runs/status", "workspaces/status", "secretrotations/status"}, Verbs: []string{"create", "patch"},
	}}}
	reader := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace + "-secrets"}, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"},
	}}}
	rotation := func(name string, copyTo ...v1alpha1.Copy) *v1alpha1.SecretRotation {
		return &v1alpha1.SecretRotation{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1alpha1.SecretRotationSpec{
			SecretKeyRef: &v1alpha1.KeyReference{Name: name, Key: "password"}, CopyTo: copyTo,
		}}
	}
	elsewhere := v1alpha1.Copy{Namespace: "shop", LocalReference: v1alpha1.LocalReference{Name: "db"}}
	copied, kept := rotation("copied", elsewhere), rotation("kept")
	signed := rotation("signed")
	signed.Annotations = map[string]string{v1alpha1.RequestAnnotation: "1 2", "by." + v1alpha1.RequestAnnotation: "1 2 " + "admin", "by." + v1alpha1.RollbackAnnotation: "now admin"}
	for _, object := range []client.Object{signed, gated, approved, planOnly, run, writer, reader, copied, kept} {
		must(t, server.Client.Create(ctx, object))
	}
	notes := install(t, "gate", chartDir, "--set", "crds.install=false,approvalPolicy.enabled=true,approvalPolicy.minimum=NonDestructive")
	t.Cleanup(func() { helm(t, "uninstall", "gate") })
	if !strings.Contains(notes, "which the role gate-silken-approver gives") {
		t.Errorf("the notes do not name the role:\n%s", notes)
	}
	users := map[string]client.Client{
		"viewer":   as(t, "viewer", namespace, "gate-silken-view"),
		"editor":   as(t, "editor", namespace, "gate-silken-edit"),
		"approver": as(t, "approver", namespace, "gate-silken-approver"),
		"both":     as(t, "both", namespace, "gate-silken-edit", "gate-silken-approver"),
		"owner":    as(t, "owner", namespace, "gate-silken-edit", reader.Name),
		"writer":   as(t, "writer", namespace, writer.Name),
		"operator": as(t, "system:serviceaccount:silken-system:gate-silken", namespace),
	}

	type action func(client.Client) error
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	patch := func(object client.Object, patch string) action {
		return func(c client.Client) error {
			return c.Patch(ctx, object.DeepCopyObject().(client.Object), merge(patch))
		}
	}
	report := func(object client.Object, status string) action {
		return func(c client.Client) error {
			return c.Status().Patch(ctx, object.DeepCopyObject().(client.Object), merge(`{"status":`+status+`}`))
		}
	}
	create := func(object client.Object) action {
		return func(c client.Client) error { return c.Create(ctx, object.DeepCopyObject().(client.Object)) }
	}
	read := func(c client.Client) error { return c.List(ctx, &v1alpha1.RunList{}, client.InNamespace(namespace)) }
	const approve = `{"metadata":{"annotations":{"silken.dev/approve":"new"}}}`
	preapproved := newWorkspace(namespace, "new", manual)
	preapproved.Annotations = approved.Annotations
	const allowed, rbac, setting, loosening, confined, operatorOnly = "", "cannot ", "setting silken.dev/approve", "loosening", "may change nothing", "only the operator"
	const moving, slots = "move values", `{"spec":{"generate":{},"slots":[{"name":"a","secretKeyRef":{"name":"s","key":"a"}},{"name":"b","secretKeyRef":{"name":"s","key":"b"}}]}}`

	const forged = "with your own name"
	sign := func(annotation, request, user string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q,%q:%q}}}`, annotation, request, "by."+annotation, request+" "+user)
	}
	restored := rotation("restored")
	restored.Annotations = signed.Annotations

	refuses := func(err error, with string) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), with)
	}
	eventually(t, "the bindings and the policies to take effect", func() bool {
		return refuses(patch(gated, approve)(users["editor"]), setting) && refuses(create(newRun(gated, "gated-2"))(users["writer"]), operatorOnly) &&
			refuses(create(rotation("new", elsewhere))(users["editor"]), moving) && refuses(create(restored)(users["editor"]), forged)
	})
	for _, annotation := range actor.Recorded {
		for _, object := range []client.Object{gated, kept} {
			own, other := patch(object, sign(annotation, "1", "both"))(users["both"]), patch(object, sign(annotation, "1", "editor"))(users["both"])
			if own != nil || !refuses(other, forged) {
				t.Errorf("signing %s of %s gave %v, and signing it as another %v", annotation, object.GetName(), own, other)
			}
		}
	}
	must(t, server.Client.Create(ctx, restored.DeepCopy(), client.DryRunAll))
	for _, c := range []struct {
		user, what string
		do         action
		refusal    string
	}{
		{"viewer", "reads Runs", read, allowed},
		{"viewer", "approves", patch(gated, approve), rbac},
		{"approver", "reads Runs", read, allowed},
		{"approver", "approves", patch(gated, approve), allowed},
		{"approver", "approves and signs", patch(gated, sign(v1alpha1.ApproveAnnotation, "new", "approver")), allowed},
		{"editor", "signs another's approval", patch(approved, sign(v1alpha1.ApproveAnnotation, "old", "editor")), setting},
		{"editor", "edits one that another has signed", patch(signed, `{"spec":{"suspend":true}}`), allowed},
		{"editor", "asks unsigned", patch(signed, `{"metadata":{"annotations":{"silken.dev/requested-at":"3"}}}`), allowed},
		{"editor", "asks under a part of an old signature", patch(signed, `{"metadata":{"annotations":{"silken.dev/requested-at":"1"}}}`), forged},
		{"editor", "asks under a signature that lay ready", patch(signed, `{"metadata":{"annotations":{"silken.dev/rollback":"now"}}}`), forged},
		{"writer", "writes a SecretRotation's history", report(kept, `{"version":2}`), operatorOnly},
		{"approver", "approves again", patch(approved, approve), allowed},
		{"approver", "changes the module", patch(gated, `{"spec":{"source":{"inline":{"main.tf":"# new"}}}}`), confined},
		{"approver", "asks for an operation", patch(gated, `{"metadata":{"annotations":{"silken.dev/operation":"{}"}}}`), confined},
		{"approver", "removes another annotation", patch(approved, `{"metadata":{"annotations":{"note":null}}}`), confined},
		{"approver", "changes the shard", patch(gated, `{"metadata":{"labels":{"shard":"b"}}}`), confined},
		{"approver", "adds a finalizer", patch(gated, `{"metadata":{"finalizers":["example.com/mine"]}}`), confined},
		{"approver", "creates a Workspace", create(preapproved), rbac},
		{"editor", "replaces an approval", patch(approved, approve), setting},
		{"editor", "creates a Workspace with an approval", create(preapproved), setting},
		{"editor", "edits an approved Workspace", patch(approved, `{"spec":{"suspend":true}}`), allowed},
		{"editor", "withdraws an approval", patch(approved, `{"metadata":{"annotations":null}}`), allowed},
		{"editor", "tightens approval", patch(gated, `{"spec":{"approval":"Never"}}`), allowed},
		{"editor", "loosens approval", patch(gated, `{"spec":{"approval":"NonDestructive","rotationApproval":"Manual"}}`), loosening},
		{"editor", "removes approval", patch(gated, `{"spec":{"approval":null}}`), loosening},
		{"editor", "leaves Never", patch(planOnly, `{"spec":{"approval":"Manual"}}`), loosening},
		{"editor", "loosens rotationApproval", patch(gated, `{"spec":{"rotationApproval":"Auto"}}`), loosening},
		{"editor", "has drift corrected", patch(gated, `{"spec":{"drift":"Correct"}}`), loosening},
		{"editor", "creates one at the minimum", create(newWorkspace(namespace, "new", v1alpha1.Gates{Approval: v1alpha1.ApprovalNonDestructive})), allowed},
		{"editor", "creates one below the minimum", create(newWorkspace(namespace, "new", v1alpha1.Gates{})), "looser than NonDestructive"},
		{"editor", "cancels a Run", patch(run, `{"metadata":{"annotations":{"silken.dev/cancel":"now"}}}`), allowed},
		{"editor", "creates a Run", create(newRun(gated, "gated-2")), rbac},
		{"editor", "writes a Run's status", report(run, `{"approvedPlan":"new"}`), rbac},
		{"editor", "creates a SecretRotation", create(rotation("new")), allowed},
		{"editor", "adds slots", patch(kept, slots), moving},
		{"editor", "has more copied", patch(copied, `{"spec":{"templates":{"all":"{{ .other }}"}}}`), moving},
		{"editor", "suspends one with a copy", patch(copied, `{"spec":{"suspend":true}}`), allowed},
		{"owner", "adds slots", patch(kept, slots), allowed},
		{"owner", "creates one with a copy", create(rotation("new", elsewhere)), allowed},
		{"both", "loosens approval", patch(gated, `{"spec":{"approval":"Auto"}}`), allowed},
		{"both", "creates one below the minimum", create(newWorkspace(namespace, "new", v1alpha1.Gates{})), allowed},
		{"writer", "reports on a Run", report(run, `{"phase":"Running"}`), allowed},
		{"writer", "approves in a Run's status", report(run, `{"approvedPlan":"new"}`), operatorOnly},
		{"writer", "writes a Workspace's status", report(gated, `{"lastAppliedRun":"gated-1"}`), operatorOnly},
		{"operator", "adds its finalizer", patch(approved, `{"metadata":{"finalizers":["silken.dev/finalizer"]}}`), allowed},
		{"operator", "creates a Run", create(newRun(gated, "gated-2")), allowed},
		{"operator", "passes an approval on", report(run, `{"approvedPlan":"new"}`), allowed},
		{"operator", "writes a Workspace's status", report(gated, `{"lastAppliedRun":"gated-1"}`), allowed},
		{"operator", "approves", patch(gated, approve), setting},
	} {
		if err := c.do(users[c.user]); (c.refusal == allowed) != (err == nil) || (err != nil && !refuses(err, c.refusal)) {
			t.Errorf("%s %s: got %v, want refusal %q", c.user, c.what, err, c.refusal)
		}
	}

	helm(t, "upgrade", "gate", chartDir, "--reuse-values", "--set", "approvalPolicy.requireSignatures=true")
	eventually(t, "a request that is not signed to be refused", func() bool { return refuses(patch(gated, approve)(users["approver"]), "must be signed") })
	must(t, patch(gated, sign(v1alpha1.ApproveAnnotation, "new", "approver"))(users["approver"]))
}
