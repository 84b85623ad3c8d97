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

// chaosSinksModule has a sink of each temper, written one after another so that a fault can come between them.
// Each name begins with the prefix of its slot.
const chaosSinksModule = `
variable "%[1]spassword" {
  type      = string
  ephemeral = true
}
resource "probe_secret" "%[1]splain" {
  name             = "${var.name}/%[1]splain"
  value_wo         = var.%[1]spassword
  value_wo_version = 1
}
resource "probe_sloppy" "%[1]ssloppy" {
  name             = "${var.name}/%[1]ssloppy"
  value_wo         = var.%[1]spassword
  value_wo_version = 1
  depends_on       = [probe_secret.%[1]splain]
}
resource "probe_replaced" "%[1]sreplaced" {
  name             = "${var.name}/%[1]sreplaced"
  value_wo         = var.%[1]spassword
  value_wo_version = 1
  depends_on       = [probe_sloppy.%[1]ssloppy]
}
`

// chaosModule is what a member has beside its sinks.
const chaosModule = `
variable "name" {}
variable "label" {}
variable "extras" { type = number }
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
	name               string
	generated, slotted bool
	s3                 *faults.S3

	label, extras            int
	request, verify, rewrite string

	// active is the slot in use when the member last settled, and wasLive the values that it has been seen to publish.
	active  chaosSlot
	wasLive []string
}

func (s *scene) newChaosMember(index int, slotted bool) *chaosMember {
	s.Helper()
	// Each lane gets all four kinds.
	kind := (index + index/chaosLanes) % 4
	m := &chaosMember{name: fmt.Sprintf("ws%02d", index), generated: slotted || kind%2 == 1, slotted: slotted}
	s.putSecret(m.name, map[string]string{"password": canary(), "slot": string(m.slots()[0])})
	ws := s.workspace(m.name, chaosModule)
	for _, slot := range m.slots() {
		ws.Spec.Source.Inline["main.tf"] += fmt.Sprintf(chaosSinksModule, slot.prefix())
		ws.Spec.EphemeralVars = append(ws.Spec.EphemeralVars, v1alpha1.EphemeralVar{Name: slot.prefix() + "password", SecretKeyRef: new(m.key(slot))})
	}
	ws.Spec.Vars, ws.Spec.DeletionPolicy = m.vars(), v1alpha1.DeletionDestroy
	m.s3 = s.throughS3Proxy(ws)
	switch kind {
	case 2:
		ws.Spec.Approval, ws.Spec.RotationApproval = v1alpha1.ApprovalManual, v1alpha1.ApprovalAuto
	case 3:
		ws.Spec.Approval = v1alpha1.ApprovalNonDestructive
	}
	s.create(ws)
	// No fault lasts as long as rollbackAfter, so only a failed check or a request rolls back.
	spec := v1alpha1.SecretRotationSpec{SecretKeyRef: new(m.key(chaosNoSlot)), Generate: &v1alpha1.Generate{}, RollbackAfter: &metav1.Duration{Duration: time.Hour}}
	if m.slotted {
		m.addSlots(s, &spec)
	}
	if m.generated {
		s.create(&v1alpha1.SecretRotation{ObjectMeta: s.meta(m.name), Spec: spec})
	}
	return m
}

// key is where the Workspace reads a slot's value. That of chaosNoSlot is the live one.
func (m *chaosMember) key(slot chaosSlot) v1alpha1.KeyReference {
	if slot == chaosNoSlot {
		return v1alpha1.KeyReference{Name: m.name, Key: "password"}
	}
	return v1alpha1.KeyReference{Name: m.name + "-slots", Key: string(slot)}
}

func (m *chaosMember) sink(slot chaosSlot, temper string) string {
	return m.object(slot.prefix() + temper)
}

// deliveryCalls are those that a new value of a slot causes.
func (m *chaosMember) deliveryCalls(slot chaosSlot) []chaosCall {
	return []chaosCall{
		{probe.Read, m.sink(slot, "plain")}, {probe.Update, m.sink(slot, "plain")}, {probe.Update, m.sink(slot, "sloppy")}, {probe.Create, m.sink(slot, "replaced")},
	}
}

// ask puts a new token in an annotation of the SecretRotation.
func (m *chaosMember) ask(s *scene, annotation string) string {
	token := rand.Text()
	s.patchRotation(m.name, `{"metadata":{"annotations":{%q:%q}}}`, annotation, token)
	return token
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
		// A rotation writes both slots, so a fault meets the renewal of one or the retirement of the other.
		calls := m.deliveryCalls(m.slots()[0])
		for _, slot := range m.slots()[1:] {
			calls = append(calls, m.deliveryCalls(slot)[1:]...)
		}
		return calls
	},
	make: func(m *chaosMember, s *scene) {
		if !m.generated {
			s.putSecret(m.name, map[string]string{"password": canary()})
			return
		}
		m.request = m.ask(s, v1alpha1.RequestAnnotation)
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
