package view

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/text"
)

var now = time.Date(2030, 1, 10, 12, 0, 0, 0, time.UTC)

// cluster has § wherever text comes from a module, a provider or a person.
const cluster = `
workspaces:
- metadata: {namespace: prod, name: db}
  spec:
    source: {git: {url: "https://git.example/infra§", ref: main§}, path: db§}
    ephemeralVars:
    - {name: password, secretKeyRef: {name: db, key: password}}
    - {name: jwt, serviceAccountToken: {audience: vault§}}
    vars:
    - {name: legacy, valueFrom: {secretKeyRef: {name: db, key: password}}}
    - {name: vpc, valueFrom: {workspaceOutput: {name: network, output: id§}}}
    dependsOn: [{name: network}, {name: dns}]
  status:
    lastAppliedRevision: 0123456789abcdef0123456789abcdef01234567§
    lastAttemptedRevision: fedcba9876543210fedcba9876543210fedcba98§
    lastRun: {finishedAt: "2030-01-10T11:00:00Z"}
    conditions:
    - {type: Ready, status: "False", reason: AwaitingApproval, message: "plan p1 needs approval§", lastTransitionTime: "2030-01-10T11:58:00Z"}
    - {type: Drifted, status: "False", reason: Succeeded, message: all is well, lastTransitionTime: "2030-01-10T11:00:00Z"}
    plan: {id: p1§, add: 1, change: 2, destroy: 0}
    rotations:
    - {source: var.password, version: 3, deliveredAt: "2030-01-01T12:00:00Z", sinks: [a.one§, a.two, a.three, a.four], sinkCount: 4}
    - {source: ephemeral.random_password.x§, version: 1, pendingVersion: 2, sinks: [b.one], sinkCount: 1, problem: "b.one: no companion§"}
    audit:
      count: 3
      secrets: [{address: a.old.value§, kind: SensitiveAttribute, fix: use value_wo§}, {address: output.key, kind: SensitiveOutput}]
- metadata: {namespace: prod, name: network, generation: 2}
  status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", reason: Succeeded}]}
rotations:
- metadata: {namespace: prod, name: monthly}
  spec: {secretKeyRef: {name: db, key: password}}
  status: {nextRotationTime: "2030-02-01T12:00:00Z"}
- metadata: {namespace: test, name: elsewhere}
  spec: {secretKeyRef: {name: db, key: password}}
- metadata: {namespace: prod, name: login}
  spec:
    secretKeyRef: {name: login, key: password}
    verify: {}
    slots: [{name: a, secretKeyRef: {name: slots, key: a}}, {name: b, secretKeyRef: {name: slots, key: b}}]
  status:
    conditions:
    - {type: Ready, status: Unknown, reason: Retiring, message: "Slot a waits for pod api-1§"}
    - {type: Verified, status: "True", message: a pod logged in§}
    version: 4
    step: Retiring
    activeSlot: b
    replaced: {slot: a}
    lastRotationTime: "2030-01-10T11:57:10Z"
    nextRotationTime: "2030-02-01T12:00:00Z"
    workspaces: [{name: db, delivered: true}]
    history:
    - version: 4
      cause: Request
      actors: [{act: Rotate, name: jo§, verified: true}]
      slot: b
      startedAt: "2030-01-10T11:57:00Z"
      publishedAt: "2030-01-10T11:57:10Z"
      steps:
      - {step: Delivering, startedAt: "2030-01-10T11:57:00Z"}
      - {step: Verifying, startedAt: "2030-01-10T11:57:04Z"}
      - {step: Restarting, startedAt: "2030-01-10T11:57:10Z"}
      - {step: Retiring, startedAt: "2030-01-10T11:58:00Z"}
    - version: 3
      cause: Schedule
      slot: b
      outcome: RolledBack
      message: the check failed§
      startedAt: "2030-01-09T03:00:00Z"
      finishedAt: "2030-01-09T03:02:08Z"
      steps:
      - {step: Delivering, startedAt: "2030-01-09T03:00:00Z"}
      - {step: Verifying, startedAt: "2030-01-09T03:00:05Z"}
      - {step: RollingBack, startedAt: "2030-01-09T03:02:05Z"}
    - version: 2
      cause: Schedule
      outcome: Succeeded
      verified: true
      startedAt: "2030-01-01T03:00:00Z"
      publishedAt: "2030-01-01T03:00:03Z"
      finishedAt: "2030-01-01T03:00:03Z"
      steps: [{step: Delivering, startedAt: "2030-01-01T03:00:00Z"}]
- metadata: {namespace: prod, name: key}
  spec:
    secretKeyRef: {name: aws, key: secret}
    suspend: true
    slots: [{name: a, resource: {workspace: iam, address: aws_iam_access_key.a§}}, {name: b, resource: {workspace: iam, address: aws_iam_access_key.b}}]
  status:
    conditions:
    - {type: Ready, status: "False", reason: DeliveryFailed, message: Version 2 is not delivered§}
    - {type: Diverged, status: "True", message: a sink is ahead§}
    version: 1
    pendingVersion: 2
    step: Delivering
    stepStartedAt: "2030-01-10T11:59:30Z"
    activeSlot: a
    renewal: {slot: b}
    workspaces: [{name: iam}, {name: old, gone: true}, {name: ci, delivered: true}]
runs:
- metadata: {name: db-9, creationTimestamp: "2030-01-10T11:00:00Z"}
  spec: {number: 9, type: Operate, cause: Request, operation: {planRef: topic§}}
  status: {phase: Failed, conditions: [{type: Ready, reason: PlanFailed§}], startedAt: "2030-01-10T11:00:02Z", finishedAt: "2030-01-10T11:00:07Z"}
- metadata: {name: db-10, creationTimestamp: "2030-01-10T11:58:00Z"}
  spec: {number: 10, type: Apply, cause: Change, revision: fedcba9876543210fedcba9876543210fedcba98§}
  status: {phase: Waiting, conditions: [{type: Ready, reason: AwaitingApproval}], startedAt: "2030-01-10T11:59:00Z", plan: {add: 1, change: 2}}
`

const diff = `
  # a.one must be replaced§
-/+ resource "a" "one" {
      ~ size = 1 -> 2
      - tag  = "x" -> null
    }
`

// screens draws every view, with each § replaced.
func screens(t *testing.T, foreign string) map[string]string {
	t.Helper()
	var objects struct {
		Workspaces []v1alpha1.Workspace
		Rotations  []v1alpha1.SecretRotation
		Runs       []v1alpha1.Run
	}
	document, err := yaml.YAMLToJSON([]byte(cluster))
	if err == nil {
		err = yaml.Unmarshal([]byte(strings.ReplaceAll(string(document), "§", foreign)), &objects)
	}
	if err != nil {
		t.Fatal(err)
	}
	db, style := &objects.Workspaces[0], text.Style{}
	decoded := strings.TrimPrefix(db.Status.Plan.ID, "p1")
	plan := Plan{Namespace: "prod", Workspace: "db", Plan: *db.Status.Plan, AwaitingApproval: true, Text: strings.ReplaceAll(diff, "§", decoded)}
	proposal := Plan{Namespace: "prod", Workspace: "db", Ref: "topic" + decoded, Revision: db.Status.LastAttemptedRevision, Plan: plan.Plan, Text: plan.Text}
	stuck := db.DeepCopy()
	stuck.Status.Lock = &v1alpha1.StateLock{ID: "l1" + decoded, Who: "jo@laptop" + decoded}
	stuck.Status.Unsaved = &v1alpha1.UnsavedCreates{Count: 2, Resources: []v1alpha1.UnsavedResource{{Address: "a.one", ID: "i-1" + decoded}}}
	return map[string]string{
		"status":   NewStatus(db, objects.Runs, objects.Rotations).Draw(style, now),
		"overview": NewOverview(objects.Workspaces).Draw(style, now, true),
		"tree":     NewTree("", objects.Workspaces, objects.Rotations).Draw(style),
		"audit":    NewAudit(objects.Workspaces).Draw(style, false),
		"slots":    NewRotationStatus(&objects.Rotations[2]).Draw(style, now),
		"minted":   NewRotationStatus(&objects.Rotations[3]).Draw(style, now),
		"obstacle": Obstacle(stuck, style),
		"plan":     plan.Draw(style),
		"markdown": proposal.Markdown(),
	}
}

func TestEachViewIsDrawnAsExpected(t *testing.T) {
	for name, got := range screens(t, "") {
		want, err := os.ReadFile("testdata/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNoViewPassesOnAnEscapeSequence(t *testing.T) {
	for name, got := range screens(t, `\u001b[2J\u009b\r`) {
		if strings.ContainsAny(got, "\x1b\u009b\r") || !strings.Contains(got, `\x1b[2J`) {
			t.Errorf("%s is %q", name, got)
		}
	}
}

func TestAVariableThatReadsASlotOrItsPublicHalfIsRotatedByItsSecretRotation(t *testing.T) {
	ws, rotation := &v1alpha1.Workspace{}, v1alpha1.SecretRotation{Spec: v1alpha1.SecretRotationSpec{
		SecretKeyRef: &v1alpha1.KeyReference{Name: "live", Key: "key"}, Generate: &v1alpha1.Generate{Type: v1alpha1.ValueEd25519},
		Slots: []v1alpha1.Slot{{SecretKeyRef: &v1alpha1.KeyReference{Name: "slots", Key: "a"}}, {SecretKeyRef: &v1alpha1.KeyReference{Name: "slots", Key: "b"}}},
	}}
	for key, want := range map[string]int{"a": 1, "b.pub": 1, "c": 0} {
		ws.Spec.EphemeralVars = []v1alpha1.EphemeralVar{{Name: "v", SecretKeyRef: &v1alpha1.KeyReference{Name: "slots", Key: key}}}
		if got := Secrets(ws, []v1alpha1.SecretRotation{rotation})[0].RotatedBy; len(got) != want {
			t.Errorf("key %s is rotated by %v", key, got)
		}
	}
}

func TestAPlanWithoutADiffSaysWhy(t *testing.T) {
	for want, plan := range map[string]Plan{
		"**No changes.**": {},
		"**The plan failed.**\n\n```\nRefNotFound\n```\n": {Error: "RefNotFound"},
		"was not kept. It changes:\n  output.url\n":       {Plan: v1alpha1.Plan{Addresses: []string{"output.url"}}},
	} {
		if got := plan.Markdown(); !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestAListInAHeredocIsNotShownAsRemoved(t *testing.T) {
	plan := Plan{Text: `      ~ values = <<-EOT
            - kept
          - - removed
        EOT
      - deeper = {
              - key = 1
`}
	if got, want := plan.Markdown(), "\n            - kept\n-           - removed\n        EOT\n-       deeper = {\n-               key"; !strings.Contains(got, want) {
		t.Errorf("%q is not in:\n%s", want, got)
	}
	if got := plan.Draw(text.Style{Colour: true}); !strings.Contains(got, "  - kept\n          \x1b[31m-\x1b[0m - removed\n") {
		t.Errorf("on a terminal it is %q", got)
	}
}

func TestAHugePlanStillFitsInAComment(t *testing.T) {
	for _, line := range []string{"  + a = \"é\"\n", "````````"} {
		got := Plan{Text: strings.Repeat(line, 40_000)}.Markdown()
		if len(got) > 65_536 || !strings.Contains(got, "[…cut]\n```") || !strings.HasSuffix(got, "</details>\n") {
			t.Errorf("the comment has %d bytes, and ends with %q", len(got), got[len(got)-40:])
		}
	}
}

func TestASuggestedCommandIsSafeToPaste(t *testing.T) {
	if got, want := text.Command("approve", "prod", "db", "x'; $(id)"), `kubectl silken approve db 'x'\''; $(id)' -n prod`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
