package secretrotation

import (
	"fmt"
	"maps"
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
	name                      string
	exists, gated, onlyLogsIn bool
	fault                     breakage
	// sinks are the values that log in, by user, and accepted all that ever have.
	sinks    map[string]string
	accepted []string
	// asked is what the plan is for that waits for a person, and approved what a person has agreed to.
	asked, approved string
	run             *modelRun
}

// modelRun has read its inputs. It says that it will write, writes, and says how that went.
type modelRun struct {
	writes map[string]string
	values []v1alpha1.SourceValue
	// renewal is the minted slot that it replaces.
	renewal *v1alpha1.Renewal
	steps   int
	failed  bool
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
	switch {
	case m.kind == oneValue || m.onlyLogsIn:
		ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: onlyUser, SecretKeyRef: &password}}
	case m.kind == generatedSlots:
		for _, slot := range m.spec.Slots {
			ws.Spec.EphemeralVars = append(ws.Spec.EphemeralVars, v1alpha1.EphemeralVar{Name: slot.Name, SecretKeyRef: slot.SecretKeyRef})
		}
	}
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

func (m *modelWorkspace) approve() (waited bool) {
	if waited = m.asked != m.approved; waited {
		m.note("%s may write %s", m.name, m.asked)
		m.approved = m.asked
	}
	return waited
}

func (m *modelWorkspace) step() {
	switch {
	case !m.exists:
	case m.run != nil:
		m.advance()
	case m.kind == mintedSlots:
		m.startMinting()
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
	if err != nil {
		m.report(ws, condition.Retrying, v1alpha1.ReasonSecretNotFound)
		return
	}
	run := &modelRun{writes: map[string]string{}, values: inputs.Listed(snapshot.Rotating(key))}
	for user, value := range snapshot.Ephemeral {
		run.writes[user] = value.Text.Reveal()
	}
	switch ws.Status.Rehearsed = nil; {
	case slices.Equal(run.values, ws.Status.Delivered):
		m.report(ws, condition.Ready, v1alpha1.ReasonSucceeded)
	case !m.onlyLogsIn && m.waits(ws, fmt.Sprint(run.writes)):
	case target.Rehearsal:
		ws.Status.Rehearsed = run.values
		m.report(ws, condition.Idle, v1alpha1.ReasonAwaitingOthers)
	default:
		m.begin(ws, run)
	}
}

// startMinting replaces a resource once for each token, and otherwise makes what is missing and hands the outputs over.
func (m *modelWorkspace) startMinting() {
	ws, renewal := m.object(), m.rotation().Status.Renewal
	run := &modelRun{writes: map[string]string{}}
	if renewal != nil && renewal.Token != "" && !slices.ContainsFunc(ws.Status.Minted, func(s v1alpha1.MintedSlot) bool { return s.Token == renewal.Token }) {
		run.renewal, run.writes[renewal.Slot] = renewal, m.unique("minted")
	} else if m.sinks["b"] == "" {
		run.writes["b"] = m.unique("minted")
	}
	switch {
	case len(run.writes) == 0 && ws.Status.Minted != nil && !ws.Status.OutputsPending && m.secret(names.Minted("db")).Name != "":
		m.report(ws, condition.Ready, v1alpha1.ReasonSucceeded)
	case run.renewal == nil || !m.waits(ws, renewal.Token):
		m.begin(ws, run)
	}
}

func (m *modelWorkspace) waits(ws *v1alpha1.Workspace, plan string) bool {
	if !m.gated || m.approved == plan {
		return false
	}
	m.asked = plan
	m.report(ws, condition.Idle, v1alpha1.ReasonAwaitingApproval)
	return true
}

func (m *modelWorkspace) begin(ws *v1alpha1.Workspace, run *modelRun) {
	m.run, ws.Status.ActiveRun = run, "run"
	m.report(ws, condition.Progressing, v1alpha1.ReasonProgressing)
}

func (m *modelWorkspace) advance() {
	ws, run := m.object(), m.run
	switch run.steps++; {
	case m.onlyLogsIn && run.steps < 3:
		run.failed = m.fault != sound
	case run.steps == 1:
		ws.Status.Delivered, ws.Status.Rotations, ws.Status.OutputsPending = nil, nil, m.kind == mintedSlots
		for _, v := range ws.Spec.EphemeralVars {
			ws.Status.Rotations = append(ws.Status.Rotations, v1alpha1.Rotation{Source: inputs.Source(v.Name)})
		}
		m.report(ws, condition.Progressing, v1alpha1.ReasonProgressing)
	case run.steps == 2:
		if run.failed = m.fault != sound; m.fault != refuses {
			m.note("%s writes %v", m.name, run.writes)
			maps.Copy(m.sinks, run.writes)
			m.accepted = slices.AppendSeq(m.accepted, maps.Values(run.writes))
		}
	case run.failed:
		m.run, ws.Status.ActiveRun = nil, ""
		m.report(ws, condition.Retrying, v1alpha1.ReasonApplyFailed)
	default:
		if m.kind == mintedSlots {
			m.handOver(ws, run.renewal)
		}
		m.run, ws.Status.ActiveRun, ws.Status.Delivered, ws.Status.LastAppliedRun = nil, "", run.values, "run"
		m.report(ws, condition.Ready, v1alpha1.ReasonSucceeded)
	}
}

func (m *modelWorkspace) handOver(ws *v1alpha1.Workspace, renewal *v1alpha1.Renewal) {
	outputs := &corev1.Secret{ObjectMeta: ownedMeta(m.rotation(), names.Minted("db")), Data: map[string][]byte{}}
	m.must(client.IgnoreNotFound(m.api.Delete(m.t.Context(), outputs)))
	if ws.Status.OutputsPending = false; ws.Status.Minted == nil {
		ws.Status.Minted = []v1alpha1.MintedSlot{{Rotation: "db", Slot: "a"}, {Rotation: "db", Slot: "b"}}
	}
	for i, slot := range m.spec.Slots {
		outputs.Data[slot.MintedKey("password")] = []byte(m.sinks[slot.Name])
		if renewal != nil && renewal.Slot == slot.Name {
			ws.Status.Minted[i].Token = renewal.Token
		}
	}
	m.must(m.api.Create(m.t.Context(), outputs))
}

func (m *modelWorkspace) report(ws *v1alpha1.Workspace, state condition.State, reason v1alpha1.Reason) {
	state.Because(reason, "as modelled").Set(&ws.Status.Conditions, ws.Generation)
	m.must(client.IgnoreNotFound(m.api.Update(m.t.Context(), ws)))
}
