package secretrotation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/secret"
)

// breakage is what a system does with a write.
type breakage string

const (
	sound          breakage = ""
	refuses        breakage = "refuses writes"
	losesTheAnswer breakage = "takes writes and answers with an error"
)

// modelWorkspace stands for a Workspace's controller, its runner and the system that it writes to, which outlives it.
type modelWorkspace struct {
	*world
	name                  string
	exists, gated, logsIn bool
	fault                 breakage
	// sink is the value that logs in, and accepted all that ever have.
	sink     string
	accepted []string
	// asked is the value whose plan waits for a person, and approved the one that a person has agreed to.
	asked, approved string
	run             *modelRun
}

// modelRun has read its inputs. It says that it will write, writes, and says how that went.
type modelRun struct {
	value     string
	values    []v1alpha1.SourceValue
	rehearsal bool
	steps     int
	failed    bool
}

func (m *modelWorkspace) object() *v1alpha1.Workspace {
	return fetch(m.world, m.name, &v1alpha1.Workspace{})
}

func (m *modelWorkspace) setExists(exists bool) {
	if m.exists == exists {
		return
	}
	m.note("%s exists: %t", m.name, exists)
	ws := &v1alpha1.Workspace{ObjectMeta: inModel(m.name)}
	key := &corev1.Secret{ObjectMeta: inModel(names.FingerprintKey(m.name)), Data: map[string][]byte{names.FingerprintKeyField: []byte(secret.NewKey().Reveal())}}
	key.Labels = map[string]string{v1alpha1.WorkspaceLabel: m.name}
	if m.exists = exists; !exists {
		// Its Run ends first, but nothing tells of how.
		for m.run != nil {
			m.advance()
		}
		m.must(m.api.Delete(m.t.Context(), ws))
		m.must(m.api.Delete(m.t.Context(), key))
		return
	}
	ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "password", SecretKeyRef: &password}}
	m.must(m.api.Create(m.t.Context(), ws))
	m.must(m.api.Create(m.t.Context(), key))
	m.setGated(m.gated)
}

func (m *modelWorkspace) setGated(gated bool) {
	ws := m.object()
	if m.gated = gated; gated {
		ws.Spec.Approval, ws.Spec.RotationApproval = v1alpha1.ApprovalManual, v1alpha1.ApprovalManual
	}
	m.must(m.api.Update(m.t.Context(), ws))
}

func (m *modelWorkspace) approve() {
	if m.asked != m.approved {
		m.note("%s may write %q", m.name, m.asked)
		m.approved = m.asked
	}
}

func (m *modelWorkspace) step() {
	switch {
	case !m.exists:
	case m.run != nil:
		m.advance()
	default:
		m.start()
	}
}

func (m *modelWorkspace) start() {
	ws := m.object()
	target := v1alpha1.Target{Configuration: ws.Spec.Configuration}
	inputs.Stage(&target, ws, m.rotation())
	key, err := inputs.ReadKey(m.t.Context(), m.api, ws.Namespace, ws.Name)
	m.must(err)
	snapshot, err := inputs.Read(m.t.Context(), m.api, ws.Namespace, target)
	m.must(err)
	run := &modelRun{value: snapshot.Ephemeral["password"].Text.Reveal(), values: inputs.Listed(snapshot.Rotating(key)), rehearsal: target.Rehearsal}
	switch ws.Status.Rehearsed = nil; {
	case slices.Equal(run.values, ws.Status.Delivered):
		m.report(ws, condition.Ready, v1alpha1.ReasonSucceeded)
	case m.gated && !m.logsIn && m.approved != run.value:
		m.asked = run.value
		m.report(ws, condition.Idle, v1alpha1.ReasonAwaitingApproval)
	case run.rehearsal:
		ws.Status.Rehearsed = run.values
		m.report(ws, condition.Idle, v1alpha1.ReasonAwaitingOthers)
	default:
		m.run, ws.Status.ActiveRun = run, "run"
		m.report(ws, condition.Progressing, v1alpha1.ReasonProgressing)
	}
}

func (m *modelWorkspace) advance() {
	ws, run := m.object(), m.run
	switch run.steps++; {
	case m.logsIn && run.steps < 3:
		run.failed = m.fault != sound
	case run.steps == 1:
		ws.Status.Delivered, ws.Status.Rotations = nil, []v1alpha1.Rotation{{Source: "var.password"}}
		m.report(ws, condition.Progressing, v1alpha1.ReasonProgressing)
	case run.steps == 2:
		if run.failed = m.fault != sound; m.fault != refuses {
			m.note("%s writes %q", m.name, run.value)
			m.sink, m.accepted = run.value, append(m.accepted, run.value)
		}
	case run.failed:
		m.run, ws.Status.ActiveRun = nil, ""
		m.report(ws, condition.Retrying, v1alpha1.ReasonApplyFailed)
	default:
		m.run, ws.Status.ActiveRun, ws.Status.Delivered, ws.Status.LastAppliedRun = nil, "", run.values, "run"
		m.report(ws, condition.Ready, v1alpha1.ReasonSucceeded)
	}
}

func (m *modelWorkspace) report(ws *v1alpha1.Workspace, state condition.State, reason v1alpha1.Reason) {
	state.Because(reason, "as modelled").Set(&ws.Status.Conditions, ws.Generation)
	m.must(client.IgnoreNotFound(m.api.Update(m.t.Context(), ws)))
}
