package secretrotation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/inputs"
	"github.com/silken-operator/silken/internal/core/schedule"
	"github.com/silken-operator/silken/internal/core/unreadable"
)

// unknownValue is what a Workspace wrote if it has not been seen to deliver any value in full.
const unknownValue = "unknown"

// recipient is a Workspace that reads the value, or that once wrote it and is gone.
type recipient struct {
	name string
	gone bool
	// logsIn is true if it has no sink for the value. It gets the value once that is published, and nothing waits for it.
	logsIn bool
	// delivered is true if it has the newest value, and lacksLive if its sinks are not known to hold the live one.
	delivered, lacksLive bool
	// wrote is the last value that it was seen to deliver. It is empty if it has never written one.
	wrote string
	// busy is true while it has a Run. pendingOutputs names the Secret that does not have its last apply's outputs yet.
	busy           bool
	pendingOutputs string
	// failure says what is wrong with it, if anything. changeFails is true if that is a change which a rotation goes past.
	failure     string
	changeFails bool
	// approval describes the plan of its that needs a person, and wait anything else that it waits for.
	approval, wait string
	// obstacle says why a new value could not reach all of its sinks, if that is known beforehand.
	obstacle     string
	windowClosed bool
	// mustRehearse is true if only a plan can show that nothing holds a new value back, and rehearsed once one has.
	mustRehearse, rehearsed bool
}

// owed names the Workspaces that must deliver a value: those in the spec or, with no list there, those that ever have.
func owed(rotation *v1alpha1.SecretRotation) (named []string) {
	if rotation.Spec.Workspaces != nil {
		return rotation.Spec.Workspaces
	}
	for _, entry := range rotation.Status.Workspaces {
		if entry.Wrote != "" {
			named = append(named, entry.Name)
		}
	}
	return named
}

// remembered returns what status last said of a Workspace.
func remembered(rotation *v1alpha1.SecretRotation, workspace string) v1alpha1.WorkspaceDelivery {
	for _, entry := range rotation.Status.Workspaces {
		if entry.Name == workspace {
			return entry
		}
	}
	return v1alpha1.WorkspaceDelivery{}
}

func keyRecipients(ctx context.Context, secrets client.Reader, f facts, siblings []*v1alpha1.SecretRotation, workspaces []v1alpha1.Workspace) (recipients []recipient, err error) {
	rotation, refs, missing := f.rotation, writtenKeys(f.rotation.Spec), slices.Clone(owed(f.rotation))
	for i := range workspaces {
		ws := &workspaces[i]
		sources, was, writes := inputs.Readers(ws.Spec.Configuration, refs...), remembered(rotation, ws.Name), inputs.Writes(ws, refs...)
		// A sink that has left the module may live on without it. One in ignoreSinks is a person's word.
		lostSinks := !writes && was.Wrote != "" && slices.Contains(missing, ws.Name) && len(ws.Spec.IgnoreSinks) == 0
		if len(sources) == 0 || lostSinks {
			continue
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == ws.Name })
		found := describe(ws, sources, f.now)
		live, errLive := expected(ctx, secrets, ws, refs, stagedKeys(siblings))
		newest, errNewest := expected(ctx, secrets, ws, refs, stagedKeys(append(siblings, rotation)))
		if err := cmp.Or(errLive, errNewest); err != nil {
			return nil, fmt.Errorf("checking Workspace %q: %w", ws.Name, err)
		}
		found.logsIn, found.lacksLive = !writes, !within(live, ws.Status.Delivered)
		found.delivered, found.rehearsed = within(newest, ws.Status.Delivered), within(newest, ws.Status.Rehearsed)
		found.mustRehearse = found.mustRehearse || was.Rehearsal != ""
		switch known := was.Wrote != "" || hasWritten(ws, sources); {
		case !writes || !known:
		case !found.lacksLive:
			found.wrote = f.sinkPrint()
		case found.delivered:
			found.wrote = f.stagedPrint
		default:
			found.wrote = unknownValue
		}
		recipients = append(recipients, found)
	}
	for _, name := range missing {
		recipients = append(recipients, gone(f, name))
	}
	slices.SortFunc(recipients, func(a, b recipient) int { return strings.Compare(a.name, b.name) })
	return recipients, nil
}

// writtenKeys are those that Workspaces send to sinks: the live one, or both slots'.
func writtenKeys(spec v1alpha1.SecretRotationSpec) []v1alpha1.KeyReference {
	if len(spec.Slots) == 0 {
		return spec.Generate.Keys(*spec.SecretKeyRef)
	}
	return slices.Concat(spec.Generate.Keys(*spec.Slots[0].SecretKeyRef), spec.Generate.Keys(*spec.Slots[1].SecretKeyRef))
}

// sinkPrint identifies the values of those keys.
func (f facts) sinkPrint() string {
	if len(f.slots) == 0 {
		return f.livePrint
	}
	return f.slots[0].print + f.slots[1].print
}

// stagedKeys lists where Workspaces look for next values.
func stagedKeys(rotations []*v1alpha1.SecretRotation) (staged []v1alpha1.StagedKey) {
	for _, rotation := range rotations {
		staged = append(staged, inputs.StagedKeys(rotation, rotation.Status.Step == v1alpha1.StepPreparing)...)
	}
	return staged
}

// hasWritten reports whether an apply has begun in which the sources could reach a sink.
func hasWritten(ws *v1alpha1.Workspace, sources []string) bool {
	return (ws.Status.LastAppliedRun != "" && !ws.Status.SinksUnknown) || slices.ContainsFunc(sources, func(source string) bool { return inputs.HasSinks(ws, source) })
}

// expected is nothing if the Workspace cannot read its inputs, which it reports by itself.
func expected(ctx context.Context, secrets client.Reader, ws *v1alpha1.Workspace, refs []v1alpha1.KeyReference, staged []v1alpha1.StagedKey) ([]v1alpha1.SourceValue, error) {
	values, err := inputs.Expected(ctx, secrets, ws, staged, refs...)
	if _, named := errors.AsType[*failure.Error](err); named {
		return nil, nil
	}
	return values, client.IgnoreNotFound(err)
}

func within(values, reported []v1alpha1.SourceValue) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(v v1alpha1.SourceValue) bool { return !slices.Contains(reported, v) })
}

// gone stands for a Workspace that must deliver the value and cannot. Its sinks stay as it left them.
func gone(f facts, name string) recipient {
	was := remembered(f.rotation, name)
	wrote, withdrawn := was.Wrote, f.keptOther && f.stagedPrint == "" && f.rotation.Status.Step != v1alpha1.StepPreparing
	if !was.Gone && wrote != "" && (withdrawn || wrote != cmp.Or(f.stagedPrint, f.sinkPrint())) {
		// Its last Run may have written a value that it never reported.
		wrote = unknownValue
	}
	why := fmt.Sprintf("Workspace %q must deliver the value, but is gone or no longer sends it to a sink: "+
		"bring it back or, if nothing that it wrote needs the value, set spec.workspaces to a list without it", name)
	return recipient{
		name: name, gone: true, wrote: wrote, obstacle: why, failure: why,
		delivered: wrote != "" && wrote == cmp.Or(f.stagedPrint, f.sinkPrint()), lacksLive: wrote == "" || wrote != f.sinkPrint(),
	}
}

// resourceRecipients returns the Workspace of an ephemeral resource and its version of that, or says what is missing.
func resourceRecipients(rotation *v1alpha1.SecretRotation, workspaces []v1alpha1.Workspace) ([]recipient, int64, error) {
	resource := rotation.Spec.EphemeralResource
	at := slices.IndexFunc(workspaces, func(ws v1alpha1.Workspace) bool { return ws.Name == resource.Workspace })
	if at < 0 {
		return nil, 0, failure.New(v1alpha1.ReasonWorkspaceNotFound, "Workspace %q does not exist or is being deleted: create it", resource.Workspace)
	}
	ws := &workspaces[at]
	at = slices.IndexFunc(ws.Status.Rotations, func(entry v1alpha1.Rotation) bool { return entry.Source == resource.Address })
	if at < 0 {
		return nil, 0, failure.New(v1alpha1.ReasonSourceNotFound,
			"Workspace %q does not list %s in status.rotations: let it finish a run, and check that the block feeds a write-only attribute",
			ws.Name, resource.Address)
	}
	trigger, triggered := rotation.Trigger()
	found, entry := describe(ws, []string{resource.Address}, time.Time{}), ws.Status.Rotations[at]
	found.delivered = entry.PendingVersion == 0 && (!triggered || slices.Contains(ws.Status.Delivered, trigger))
	found.lacksLive = entry.PendingVersion > 0
	return []recipient{found}, entry.Version, nil
}

func describe(ws *v1alpha1.Workspace, sources []string, now time.Time) recipient {
	found := recipient{name: ws.Name, busy: ws.Status.ActiveRun != ""}
	if outputs := ws.Spec.WriteOutputsToSecret; outputs != nil && ws.Status.OutputsPending {
		found.pendingOutputs = outputs.Name
	}
	found.windowClosed, _, _ = schedule.Closed(ws.Spec.Windows, true, now) // The Workspace reports a window that is wrong.
	strict := ws.Spec.Strict != nil && ws.Spec.Strict.Secrets == v1alpha1.SecretsRefuse
	found.mustRehearse = !ws.Spec.Open() || strict || len(ws.Status.Policies) > 0
	ready := meta.FindStatusCondition(ws.Status.Conditions, v1alpha1.ReadyCondition)
	if ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == ws.Generation {
		switch reason := v1alpha1.Reason(ready.Reason); {
		case reason == v1alpha1.ReasonAwaitingApproval, reason == v1alpha1.ReasonDriftDetected:
			found.approval = fmt.Sprintf("Workspace %q: %s", ws.Name, ready.Message)
		case waitEndsByItself(reason, ws.Status):
			found.wait = fmt.Sprintf(" (%s)", reason)
		default:
			found.failure = fmt.Sprintf("Workspace %q: %s: %s", ws.Name, reason, ready.Message)
			found.changeFails = onlyAChangeFails(reason, ws.Status) && !slices.ContainsFunc(sources, func(source string) bool { return !inputs.HasSinks(ws, source) })
			found.mustRehearse = found.mustRehearse || found.changeFails
		}
	}
	for _, entry := range ws.Status.Rotations {
		if entry.Problem != "" && slices.Contains(sources, entry.Source) {
			found.obstacle = fmt.Sprintf("Workspace %q cannot deliver %s: %s", ws.Name, entry.Source, entry.Problem)
		}
	}
	if ws.Spec.Suspend {
		found.obstacle = fmt.Sprintf("Workspace %q is suspended: resume it", ws.Name)
		found.failure, found.changeFails = found.obstacle, false
	}
	if err := unreadable.Err(ws); err != nil {
		found.obstacle, found.failure = err.Error(), err.Error()
	}
	return found
}

// onlyAChangeFails reports whether the failure is one that a rotation, which uses the last applied module, does not meet.
func onlyAChangeFails(reason v1alpha1.Reason, status v1alpha1.WorkspaceStatus) bool {
	failedSo := func(last *v1alpha1.RunSummary) bool {
		return last != nil && last.Phase == v1alpha1.RunFailed && last.Reason == reason
	}
	if status.LastAppliedRun == "" || failedSo(status.LastRotation) {
		return false
	}
	return (failedSo(status.LastApply) && status.LastApply.Basis != status.LastAppliedBasis) || slices.Contains([]v1alpha1.Reason{
		v1alpha1.ReasonRefNotFound, v1alpha1.ReasonOutputNotFound, v1alpha1.ReasonDependencyCycle,
		v1alpha1.ReasonOperationInvalid, v1alpha1.ReasonOutputsRefused, v1alpha1.ReasonPlanOnly,
	}, reason)
}

func waitEndsByItself(reason v1alpha1.Reason, status v1alpha1.WorkspaceStatus) bool {
	if reason == v1alpha1.ReasonPodNotStarted {
		// An autoscaler may yet bring a node. If none comes, the Run fails.
		return status.ActiveRun != "" && (status.LastRun == nil || status.LastRun.Reason != reason)
	}
	return slices.Contains([]v1alpha1.Reason{v1alpha1.ReasonQueued, v1alpha1.ReasonDependencyNotReady, v1alpha1.ReasonWindowClosed, v1alpha1.ReasonAwaitingOthers}, reason)
}
