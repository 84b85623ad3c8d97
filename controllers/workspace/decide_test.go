package workspace

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/operator/backoff"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

type twist func(*facts)

// converged is a Workspace whose last run succeeded a second ago, on the inputs that it still has.
func converged(twists ...twist) facts {
	last := &v1alpha1.RunSummary{Type: v1alpha1.RunApply, Phase: v1alpha1.RunSucceeded, Digest: "d", Basis: "b", FinishedAt: metav1.NewTime(noon)}
	f := facts{
		now: noon.Add(time.Second), current: candidate{digest: "d", basis: "b"}, applied: &candidate{digest: "d", basis: "b"},
		ws: &v1alpha1.Workspace{Status: v1alpha1.WorkspaceStatus{
			State: &v1alpha1.StateLocation{Bucket: "b", Key: "k"}, LastRun: last, LastApply: last, LastAppliedBasis: "b",
		}},
	}
	for _, change := range twists {
		change(&f)
	}
	return f
}

func changed(f *facts)    { f.current.digest += "+" }
func suspended(f *facts)  { f.ws.Spec.Suspend = true }
func deleted(f *facts)    { f.ws.DeletionTimestamp = &metav1.Time{Time: noon} }
func destroying(f *facts) { f.ws.Spec.DeletionPolicy = v1alpha1.DeletionDestroy }
func requested(f *facts) {
	metav1.SetMetaDataAnnotation(&f.ws.ObjectMeta, v1alpha1.RequestAnnotation, "t")
}
func approved(f *facts) {
	metav1.SetMetaDataAnnotation(&f.ws.ObjectMeta, v1alpha1.ApproveAnnotation, "p")
}
func noOutputs(f *facts)   { f.outputsMissing = true }
func resolving(f *facts)   { f.current.resolving = true }
func manual(f *facts)      { f.ws.Spec.Approval = v1alpha1.ApprovalManual }
func stalled(f *facts)     { f.ws.Status.LastApply.Stalled = true }
func lastDestroy(f *facts) { f.ws.Status.LastApply.Type = v1alpha1.RunDestroy }
func noRef(f *facts)       { f.current.problem = failure.New(v1alpha1.ReasonRefNotFound, "no ref") }
func blocked(f *facts)     { f.blocked = failure.New(v1alpha1.ReasonDependencyNotReady, "not ready") }

func secretChanged(f *facts) {
	f.current.digest, f.current.rotated, f.applied.digest, f.applied.rotated = f.current.digest+"s", true, "s", true
}

func noSecret(f *facts) {
	f.current.problem = failure.New(v1alpha1.ReasonSecretNotFound, "no Secret")
	f.applied.problem = f.current.problem
}

func newCommit(f *facts) {
	f.current.digest, f.current.basis, f.current.target.Revision = f.current.digest+"c", "other", "abc"
}

func operating(f *facts) {
	f.operation, f.forOperation = &v1alpha1.Operation{Token: "o", RefreshOnly: true}, f.current
}

// tried makes the last apply one of the current inputs.
func tried(f *facts) {
	f.ws.Status.LastApply.Digest, f.ws.Status.LastApply.Basis = f.current.digest, f.current.basis
}

func later(d time.Duration) twist { return func(f *facts) { f.now = noon.Add(d) } }

func failed(times int32) twist {
	return func(f *facts) {
		last := f.ws.Status.LastApply
		last.Phase, last.Reason, last.Failures = v1alpha1.RunFailed, v1alpha1.ReasonApplyFailed, times
	}
}

func heldFor(reason v1alpha1.Reason) twist {
	return func(f *facts) {
		last := f.ws.Status.LastApply
		last.Phase, last.Reason, last.PlanID = v1alpha1.RunHeld, reason, "p"
	}
}

func rotationEnded(phase v1alpha1.RunPhase, reason v1alpha1.Reason) twist {
	return func(f *facts) {
		f.ws.Status.LastRotation = &v1alpha1.RunSummary{Phase: phase, Reason: reason, Digest: "s", FinishedAt: metav1.NewTime(noon)}
	}
}

func denyHalfAnHour(f *facts) {
	f.ws.Spec.Windows = []v1alpha1.Window{{Kind: v1alpha1.WindowDeny, Schedule: "0 12 * * *", Duration: metav1.Duration{Duration: 30 * time.Minute}}}
}

func running(phase v1alpha1.RunPhase) twist {
	return func(f *facts) {
		f.active = &v1alpha1.Run{Spec: v1alpha1.RunSpec{Type: v1alpha1.RunApply}, Status: v1alpha1.RunStatus{Phase: phase, Digest: "d"}}
		f.active.Status.Plan = &v1alpha1.Plan{ID: "p"}
	}
}

func annotated(key string) twist {
	return func(f *facts) { metav1.SetMetaDataAnnotation(&f.ws.ObjectMeta, key, "x") }
}

func previewAsked(f *facts) {
	f.operation, f.forOperation = &v1alpha1.Operation{Token: "o", PlanRef: "pr"}, f.current
}

func previewRunning(f *facts) {
	previewAsked(f)
	running(v1alpha1.RunRunning)(f)
	f.active.Spec.Type, f.active.Spec.Operation = v1alpha1.RunOperate, f.operation
}

func noSuchPreview(f *facts) {
	previewAsked(f)
	f.forOperation.problem = failure.New(v1alpha1.ReasonRefNotFound, "no ref")
}

func inQueue(f *facts) {
	running(v1alpha1.RunPending)(f)
	condition.Verdict{State: condition.Progressing, Reason: v1alpha1.ReasonQueued}.Set(&f.active.Status.Conditions, 1)
}

func rotatesAt(d time.Duration) twist {
	return func(f *facts) { f.current.nextRotation, f.applied.nextRotation = noon.Add(d), noon.Add(d) }
}

func action(d decision) string {
	switch {
	case d.release:
		return "release"
	case d.cancel:
		return "cancel"
	case d.refusal != nil:
		return "refuse/" + string(d.verdict.Reason)
	case d.approve:
		return "approve"
	case d.undecided:
		return "undecided"
	case d.start != "":
		return string(d.start) + "/" + string(d.cause)
	}
	return string(d.verdict.Reason)
}

func TestWhatAWorkspaceDoesNext(t *testing.T) {
	pending, busy, waiting := running(v1alpha1.RunPending), running(v1alpha1.RunRunning), running(v1alpha1.RunWaiting)
	for name, c := range map[string]struct {
		facts facts
		want  string
	}{
		"a converged one rests":                      {converged(), "Succeeded"},
		"a new one applies":                          {converged(func(f *facts) { f.ws.Status.LastApply = nil }), "Apply/Change"},
		"a changed Secret is a rotation":             {converged(secretChanged), "Apply/Rotation"},
		"a request runs":                             {converged(requested), "Apply/Request"},
		"a handled request does not":                 {converged(requested, func(f *facts) { f.ws.Status.LastHandledRequest = "t" }), "Succeeded"},
		"the interval falls due":                     {converged(later(67 * time.Minute)), "Apply/Interval"},
		"missing outputs are read, not applied":      {converged(noOutputs), "Outputs/OutputsMissing"},
		"suspension beats a change":                  {converged(secretChanged, suspended), "Suspended"},
		"a missing input is reported":                {converged(noSecret), "SecretNotFound"},
		"a restart leaves Ready alone":               {converged(resolving), "undecided"},
		"but not once a Secret has changed":          {converged(secretChanged, resolving), "Progressing"},
		"a failure waits its turn":                   {converged(failed(4), later(15*time.Second)), "ApplyFailed"},
		"and is then retried":                        {converged(failed(4), later(16*time.Second)), "Apply/Retry"},
		"no pause is longer than the cap":            {converged(failed(1000), later(backoff.Longest)), "Apply/Retry"},
		"a changed input ends the pause":             {converged(failed(9), changed), "Apply/Change"},
		"a stalled failure is not retried":           {converged(failed(1), stalled, later(30*time.Minute)), "ApplyFailed"},
		"a newer commit supersedes a pending Run":    {converged(pending, newCommit), "cancel"},
		"a newer value does not":                     {converged(pending, secretChanged), "Progressing"},
		"nothing interrupts a Run at work":           {converged(busy, newCommit, deleted, suspended), "Progressing"},
		"a held plan waits":                          {converged(manual, heldFor(v1alpha1.ReasonAwaitingApproval)), "AwaitingApproval"},
		"until it is approved":                       {converged(manual, heldFor(v1alpha1.ReasonAwaitingApproval), approved), "Apply/Approval"},
		"a waiting pod is told":                      {converged(manual, waiting, approved), "approve"},
		"unless its plan is out of date":             {converged(manual, waiting, approved, changed), "cancel"},
		"no approval lifts Never":                    {converged(heldFor(v1alpha1.ReasonPlanOnly), approved), "PlanOnly"},
		"reported drift leaves it Ready":             {converged(heldFor(v1alpha1.ReasonDriftDetected)), "Succeeded"},
		"a window holds an approved plan":            {converged(denyHalfAnHour, heldFor(v1alpha1.ReasonWindowClosed), approved), "WindowClosed"},
		"until it opens":                             {converged(denyHalfAnHour, heldFor(v1alpha1.ReasonWindowClosed), later(30*time.Minute)), "Apply/Window"},
		"a rotation passes a pending change":         {converged(manual, newCommit, secretChanged), "Rotate/Rotation"},
		"and a waiting pod":                          {converged(manual, waiting, secretChanged), "cancel"},
		"and a change that fails":                    {converged(newCommit, secretChanged, tried, failed(1)), "Rotate/Rotation"},
		"but never undoes what that delivered":       {converged(newCommit, tried, failed(1), func(f *facts) { f.applied.rotated = true }), "ApplyFailed"},
		"and a missing branch":                       {converged(noRef, secretChanged), "Rotate/Rotation"},
		"and a dependency":                           {converged(blocked, secretChanged), "Rotate/Rotation"},
		"a held rotation is not shipped by a change": {converged(manual, newCommit, secretChanged, rotationEnded(v1alpha1.RunHeld, v1alpha1.ReasonAwaitingApproval)), "AwaitingApproval"},
		"a failed one lets a fix through":            {converged(manual, newCommit, secretChanged, rotationEnded(v1alpha1.RunFailed, v1alpha1.ReasonApplyFailed)), "Apply/Rotation"},
		"an operation goes before a change":          {converged(newCommit, operating), "Operate/Request"},
		"a preview goes before a change":             {converged(newCommit, previewAsked), "Operate/Request"},
		"but not before a rotation":                  {converged(secretChanged, previewAsked), "Apply/Rotation"},
		"and leaves it Ready":                        {converged(previewRunning), "Succeeded"},
		"for as long as that is true":                {converged(previewRunning, secretChanged), "Progressing"},
		"one of no ref is refused, Ready or not":     {converged(noSuchPreview), "refuse/Succeeded"},
		"an approval waits for a dependency":         {converged(manual, waiting, approved, blocked), "DependencyNotReady"},
		"a queued Run says so":                       {converged(inQueue), "Queued"},
		"and makes way for a rotation":               {converged(inQueue, secretChanged), "cancel"},
		"an unlock ends the pause":                   {converged(failed(9), annotated(v1alpha1.UnlockAnnotation)), "Apply/Unlock"},
		"so does an acknowledgement":                 {converged(failed(1), stalled, annotated(v1alpha1.AcknowledgeAnnotation)), "Apply/Approval"},
		"once":                                       {converged(failed(1), stalled, annotated(v1alpha1.AcknowledgeAnnotation), func(f *facts) { f.ws.Status.LastApply.Acknowledged = "x" }), "ApplyFailed"},
		"a pod is readied for a rotation":            {converged(rotatesAt(10*time.Minute), later(9*time.Minute)), "Warm/Schedule"},
		"not too early":                              {converged(rotatesAt(10*time.Minute), later(8*time.Minute)), "Succeeded"},
		"nor if the last is still there":             {converged(rotatesAt(time.Minute), later(30*time.Second)), "Succeeded"},
		"a dependency holds back a change":           {converged(blocked, changed), "DependencyNotReady"},
		"but leaves a converged one Ready":           {converged(blocked), "Succeeded"},
		"a destroy needs no branch":                  {converged(deleted, destroying, noRef), "Destroy/Deletion"},
		"Retain lets go":                             {converged(deleted, noSecret), "release"},
		"Destroy destroys":                           {converged(deleted, destroying), "Destroy/Deletion"},
		"and then lets go":                           {converged(deleted, destroying, lastDestroy), "release"},
		"unless it failed":                           {converged(deleted, destroying, lastDestroy, failed(3)), "ApplyFailed"},
		"one that never applied goes at once":        {converged(deleted, destroying, func(f *facts) { f.ws.Status.State = nil }), "release"},
		"a suspended one is not destroyed or lost":   {converged(deleted, destroying, suspended), "Suspended"},
	} {
		if got := action(decide(c.facts)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestABlockedDestroyNamesTheWayOut(t *testing.T) {
	if message := decide(converged(deleted, destroying, noSecret)).verdict.Message; !strings.Contains(message, "Retain") {
		t.Errorf("got %q", message)
	}
}

func TestNoCombinationOfFactsIsReadyWhileStaleOrStartsASecondRun(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	all := []twist{
		changed, secretChanged, suspended, deleted, destroying, requested, noSecret, noOutputs, newCommit, stalled,
		previewAsked, noSuchPreview, rotatesAt(2*time.Hour + time.Second), manual, approved, blocked, noRef, operating, heldFor(v1alpha1.ReasonAwaitingApproval), running(v1alpha1.RunWaiting),
		rotationEnded(v1alpha1.RunFailed, v1alpha1.ReasonApplyFailed), failed(2), later(2 * time.Hour), running(v1alpha1.RunPending), running(v1alpha1.RunRunning),
		mintedStale, renewing, renewalEnded(v1alpha1.RunFailed, v1alpha1.ReasonRenewalRefused),
	}
	for range 20_000 {
		f := converged()
		for _, change := range all {
			if random.IntN(6) == 0 {
				change(&f)
			}
		}
		d, last := decide(f), f.ws.Status.LastApply
		ready := d.verdict.Reason != "" && d.verdict.State == condition.Ready
		switch {
		case ready && (f.current.digest != last.Digest || last.Phase != v1alpha1.RunSucceeded || f.active != nil || f.current.problem != nil || f.outputsMissing || f.minted.needsRun()):
			t.Fatalf("ready on %+v", f)
		case ready && d.after <= 0:
			t.Fatalf("never woken again on %+v", f)
		case (d.start != "" || d.release) && f.active != nil:
			t.Fatalf("%s beside an active Run on %+v", action(d), f)
		case d.start != "" && (f.ws.Spec.Suspend || (d.start == v1alpha1.RunDestroy) != deleting(f.ws)):
			t.Fatalf("%s on %+v", action(d), f)
		case d.cancel && f.active.Status.Phase == v1alpha1.RunRunning:
			t.Fatalf("cancelled a Run at work on %+v", f)
		}
	}
}
