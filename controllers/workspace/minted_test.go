package workspace

import (
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
)

var keyA = v1alpha1.SlotRenewal{RenewalRequest: v1alpha1.RenewalRequest{Rotation: "key", Slot: "a", Token: "1"}, Address: "t.a", InUse: "t.b"}

func mintedStale(f *facts) { f.minted.stale = true }
func renewing(f *facts)    { f.minted.renewals = []v1alpha1.SlotRenewal{keyA} }

func renewalEnded(phase v1alpha1.RunPhase, reason v1alpha1.Reason) twist {
	return func(f *facts) {
		trackRenewal(&f.ws.Status, keyA.RenewalRequest).LastRun = &v1alpha1.RunSummary{
			Type: v1alpha1.RunRenew, Phase: phase, Reason: reason, Digest: "d", PlanID: "p", FinishedAt: metav1.NewTime(noon),
		}
	}
}

func TestWhatAWorkspaceDoesForMintedSlots(t *testing.T) {
	waiting := running(v1alpha1.RunWaiting)
	renewalIs := func(phase v1alpha1.RunPhase) twist {
		return func(f *facts) {
			running(phase)(f)
			f.active.Spec.Type, f.active.Spec.Renewal = v1alpha1.RunRenew, new(keyA)
		}
	}
	held, refused := renewalEnded(v1alpha1.RunHeld, v1alpha1.ReasonAwaitingApproval), renewalEnded(v1alpha1.RunFailed, v1alpha1.ReasonRenewalRefused)
	nextToken := func(f *facts) { f.minted.renewals[0].Token = "2" }
	another := func(f *facts) {
		f.minted.renewals = append(f.minted.renewals, v1alpha1.SlotRenewal{RenewalRequest: v1alpha1.RenewalRequest{Rotation: "other"}})
	}
	readFailed := func(f *facts) {
		f.ws.Status.LastRun = &v1alpha1.RunSummary{Type: v1alpha1.RunOutputs, Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonInitFailed, Digest: "d", FinishedAt: metav1.NewTime(noon)}
	}
	taken := func(f *facts) { f.minted.problem = failure.New(v1alpha1.ReasonNameTaken, "taken") }
	for name, c := range map[string]struct {
		facts facts
		want  string
	}{
		"outputs are read":                      {converged(mintedStale), "Outputs/OutputsMissing"},
		"unless an apply is about to":           {converged(mintedStale, newCommit), "Apply/Change"},
		"before a change that needs approval":   {converged(mintedStale, manual, newCommit), "Outputs/OutputsMissing"},
		"and one that is waiting for it":        {converged(mintedStale, manual, waiting), "cancel"},
		"and one that fails":                    {converged(mintedStale, newCommit, tried, failed(9)), "Outputs/OutputsMissing"},
		"and a held renewal":                    {converged(mintedStale, renewing, held), "Outputs/OutputsMissing"},
		"a failed reading pauses":               {converged(mintedStale, readFailed), "InitFailed"},
		"and is retried":                        {converged(mintedStale, readFailed, later(time.Minute)), "Outputs/Retry"},
		"a taken name is reported":              {converged(taken), "NameTaken"},
		"and holds nothing up":                  {converged(taken, newCommit), "Apply/Change"},
		"a token starts a renewal":              {converged(renewing), "Renew/Rotation"},
		"after a change that can go":            {converged(renewing, newCommit), "Apply/Change"},
		"past one that needs approval":          {converged(renewing, manual, newCommit), "Renew/Rotation"},
		"or is waiting for it":                  {converged(renewing, manual, waiting), "cancel"},
		"or fails":                              {converged(renewing, newCommit, tried, failed(1)), "Renew/Rotation"},
		"not in a rehearsal":                    {converged(renewing, func(f *facts) { f.applied.target.Rehearsal = true }), "Succeeded"},
		"a held renewal waits":                  {converged(renewing, manual, newCommit, held), "AwaitingApproval"},
		"until it is approved":                  {converged(renewing, manual, held, approved), "Renew/Approval"},
		"or is withdrawn":                       {converged(manual, held, approved), "Succeeded"},
		"an operation passes it":                {converged(renewing, manual, held, operating), "Operate/Request"},
		"Never goes on planning":                {converged(renewing, manual, newCommit, renewalEnded(v1alpha1.RunHeld, v1alpha1.ReasonPlanOnly)), "Apply/Change"},
		"a waiting pod is told":                 {converged(renewing, manual, renewalIs(v1alpha1.RunWaiting), approved), "approve"},
		"unless its token has gone":             {converged(manual, renewalIs(v1alpha1.RunWaiting), approved), "cancel"},
		"or has changed":                        {converged(renewing, nextToken, renewalIs(v1alpha1.RunPending)), "cancel"},
		"a failed one pauses":                   {converged(renewing, refused), "RenewalRefused"},
		"and is then retried":                   {converged(renewing, refused, later(time.Minute)), "Renew/Retry"},
		"but cancels no plan for that":          {converged(renewing, refused, later(time.Minute), manual, waiting), "Progressing"},
		"a new token ends the pause":            {converged(renewing, refused, nextToken), "Renew/Rotation"},
		"a failed one lets a fix through":       {converged(renewing, refused, manual, newCommit), "Apply/Change"},
		"and another SecretRotation's renewal":  {converged(renewing, refused, another), "Renew/Rotation"},
		"a suspended Workspace does neither":    {converged(renewing, mintedStale, suspended), "Suspended"},
		"nor does one with nothing applied yet": {converged(renewing, func(f *facts) { f.applied, f.ws.Status.LastApply = nil, nil }, manual), "Apply/Change"},
	} {
		if got := action(decide(c.facts)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestARenewalIsApartOnlyFromAChangeThatIsNotApplied(t *testing.T) {
	if decide(converged(renewing)).renewal.Apart || !decide(converged(renewing, newCommit, tried, failed(1))).renewal.Apart {
		t.Error("apart does not follow the change")
	}
}

func TestTheAPIServerHasTheLastWordOnARenewal(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(*v1alpha1.SecretRotation)
		stands bool
	}{
		"as it was":               {func(*v1alpha1.SecretRotation) {}, true},
		"withdrawn":               {func(r *v1alpha1.SecretRotation) { r.Status.Renewal = nil }, false},
		"with another token":      {func(r *v1alpha1.SecretRotation) { r.Status.Renewal.Token = "2" }, false},
		"of the slot in use":      {func(r *v1alpha1.SecretRotation) { r.Status.ActiveSlot = "a" }, false},
		"in another Workspace":    {func(r *v1alpha1.SecretRotation) { r.Spec.Slots[0].Resource.Workspace = "other" }, false},
		"with no such rotation":   {func(r *v1alpha1.SecretRotation) { r.Name = "other" }, false},
		"guarding another object": {func(r *v1alpha1.SecretRotation) { r.Spec.Slots[1].Resource.Address = "t.c" }, false},
	} {
		r, ws := newReconciler(t)
		rotation := &v1alpha1.SecretRotation{ObjectMeta: named("key")}
		for _, slot := range []string{"a", "b"} {
			rotation.Spec.Slots = append(rotation.Spec.Slots, v1alpha1.Slot{Name: slot, Resource: &v1alpha1.MintingResource{Workspace: ws.Name, Address: "t." + slot}})
		}
		rotation.Status.ActiveSlot, rotation.Status.Renewal = "b", &v1alpha1.Renewal{Slot: "a", Token: "1"}
		c.edit(rotation)
		must(t, r.Client.Create(t.Context(), rotation))
		if err := (&reconciliation{Reconciler: r, ws: ws}).confirmRenewal(t.Context(), &keyA); (err == nil) != c.stands || (err != nil && !apierrors.IsConflict(err)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyAWorkspaceThatRenewsASlotIsWarmedForIt(t *testing.T) {
	_, ws := newReconciler(t)
	for name, c := range map[string]struct {
		slot v1alpha1.Slot
		warm bool
	}{
		"it reads the slot":    {v1alpha1.Slot{SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "password"}}, true},
		"it reads another key": {v1alpha1.Slot{SecretKeyRef: &v1alpha1.KeyReference{Name: "db", Key: "other"}}, false},
		"it mints the slot":    {v1alpha1.Slot{Resource: &v1alpha1.MintingResource{Workspace: ws.Name}}, true},
		"another does":         {v1alpha1.Slot{Resource: &v1alpha1.MintingResource{Workspace: "other"}}, false},
	} {
		rotation, from := &v1alpha1.SecretRotation{}, candidate{}
		rotation.Spec.Slots, rotation.Status.NextRotationTime = []v1alpha1.Slot{c.slot}, &metav1.Time{Time: noon.Add(time.Hour)}
		if from.addRotation(ws, rotation, noon); from.nextRotation.IsZero() == c.warm || len(from.target.Staged) > 0 {
			t.Errorf("%s: got %+v", name, from)
		}
	}
}
