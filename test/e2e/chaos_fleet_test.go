//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/test/faults"
	"github.com/silken-operator/silken/test/probe"
)

// chaosModule has a sink of each temper, written one after another so that a fault can come between them.
const chaosModule = `
variable "name" {}
variable "label" {}
variable "extras" { type = number }
variable "password" {
  type      = string
  ephemeral = true
}
resource "probe_secret" "plain" {
  name             = "${var.name}/plain"
  value_wo         = var.password
  value_wo_version = 1
}
resource "probe_sloppy" "sloppy" {
  name             = "${var.name}/sloppy"
  value_wo         = var.password
  value_wo_version = 1
  depends_on       = [probe_secret.plain]
}
resource "probe_replaced" "replaced" {
  name             = "${var.name}/replaced"
  value_wo         = var.password
  value_wo_version = 1
  depends_on       = [probe_sloppy.sloppy]
}
resource "probe_role" "labelled" {
  name  = "${var.name}/labelled"
  label = var.label
}
resource "probe_role" "extra" {
  count = var.extras
  name  = "${var.name}/extra-${count.index}"
}
`

// chaosMostExtras is the highest value of var.extras.
const chaosMostExtras = 2

var chaosSinks = []string{"plain", "sloppy", "replaced"}

// chaosMember is a Workspace, with a Secret and perhaps a SecretRotation of the same name, and what was last asked of it.
type chaosMember struct {
	name      string
	generated bool
	s3        *faults.S3

	label, extras int
	request       string
}

func (s *scene) newChaosMember(index int) *chaosMember {
	s.Helper()
	// Each lane gets all four kinds.
	kind := (index + index/chaosLanes) % 4
	m := &chaosMember{name: fmt.Sprintf("ws%02d", index), generated: kind%2 == 1}
	s.putSecret(m.name, map[string]string{"password": canary()})
	ws := s.workspace(m.name, chaosModule, fromKey("password", m.name, "password"))
	ws.Spec.Vars, ws.Spec.DeletionPolicy = m.vars(), v1alpha1.DeletionDestroy
	m.s3 = s.throughS3Proxy(ws)
	switch kind {
	case 2:
		ws.Spec.Approval, ws.Spec.RotationApproval = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto
	case 3:
		ws.Spec.Approval = v1alpha1.ApprovalNonDestructive
	}
	if m.generated {
		s.create(&v1alpha1.SecretRotation{ObjectMeta: s.meta(m.name), Spec: v1alpha1.SecretRotationSpec{SecretKeyRef: new(m.key()), Generate: &v1alpha1.Generate{}}})
	}
	s.create(ws)
	return m
}

func (m *chaosMember) key() v1alpha1.KeyReference {
	return v1alpha1.KeyReference{Name: m.name, Key: "password"}
}

// object is the probe server's name for one of the member's resources.
func (m *chaosMember) object(resource string) string { return m.name + "/" + resource }

func (m *chaosMember) extra(index int) string { return m.object("extra-" + strconv.Itoa(index)) }

func (m *chaosMember) vars() []v1alpha1.Var {
	return []v1alpha1.Var{
		{Name: "name", Value: &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, "%q", m.name)}},
		{Name: "label", Value: &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `"%d"`, m.label)}},
		{Name: "extras", Value: &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, "%d", m.extras)}},
	}
}

func (m *chaosMember) editSpec(s *scene) {
	s.edit(m.name, func(ws *v1alpha1.Workspace) { ws.Spec.Vars = m.vars() })
}

// chaosCall is a request of the provider's.
type chaosCall struct {
	op     probe.Op
	object string
}

// chaosChange is something that a user does to a Workspace.
type chaosChange struct {
	name string
	// calls are some of those that the change is sure to cause: first one of the plan, then those of the apply.
	calls func(*chaosMember) []chaosCall
	make  func(*chaosMember, *scene)
}

var chaosRotate = chaosChange{
	name: "rotate",
	calls: func(m *chaosMember) []chaosCall {
		return []chaosCall{
			{probe.Read, m.object("plain")}, {probe.Update, m.object("plain")}, {probe.Update, m.object("sloppy")}, {probe.Create, m.object("replaced")},
		}
	},
	make: func(m *chaosMember, s *scene) {
		if !m.generated {
			s.putSecret(m.name, map[string]string{"password": canary()})
			return
		}
		m.request = rand.Text()
		s.patchRotation(m.name, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.RequestAnnotation, m.request)
	},
}

var chaosRelabel = chaosChange{
	name: "relabel",
	calls: func(m *chaosMember) []chaosCall {
		return []chaosCall{{probe.Read, m.object("labelled")}, {probe.Update, m.object("labelled")}}
	},
	make: func(m *chaosMember, s *scene) {
		m.label++
		m.editSpec(s)
	},
}

// chaosResize adds a resource, or removes all that it has added.
var chaosResize = chaosChange{
	name: "resize",
	calls: func(m *chaosMember) []chaosCall {
		if m.extras == chaosMostExtras {
			return []chaosCall{{probe.Read, m.extra(0)}, {probe.Delete, m.extra(0)}}
		}
		return []chaosCall{{probe.Read, m.object("labelled")}, {probe.Create, m.extra(m.extras)}}
	},
	make: func(m *chaosMember, s *scene) {
		m.extras = (m.extras + 1) % (chaosMostExtras + 1)
		m.editSpec(s)
	},
}

// approveEveryPlan plays the reviewer of the gated Workspaces until the test ends.
func (s *scene) approveEveryPlan() {
	var reviewer sync.WaitGroup
	s.Cleanup(reviewer.Wait)
	ctx := s.Context()
	reviewer.Go(func() {
		for tick := time.Tick(500 * time.Millisecond); ctx.Err() == nil; <-tick {
			if err := approveWaitingPlans(ctx, s.namespace); err != nil && ctx.Err() == nil {
				s.Error(err)
				return
			}
		}
	})
}

func approveWaitingPlans(ctx context.Context, namespace string) error {
	var list v1alpha1.WorkspaceList
	if err := bed.kube.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return err
	}
	for _, ws := range list.Items {
		reason, _, _ := condition.Explanation(ws.Status.Conditions)
		if reason != v1alpha1.ReasonAwaitingApproval || ws.Status.Plan.ID == ws.Annotations[v1alpha1.ApproveAnnotation] {
			continue
		}
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.ApproveAnnotation, ws.Status.Plan.ID)
		target := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ws.Name}}
		if err := bed.kube.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
