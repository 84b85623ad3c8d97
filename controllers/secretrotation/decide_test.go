package secretrotation

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/operator/workloads"
)

// atRest is a generating SecretRotation an hour after its version 3, which its one Workspace has.
func atRest() facts {
	now := date("2030-01-01T12:00:00Z")
	rotation := &v1alpha1.SecretRotation{Spec: generated(api), Status: v1alpha1.SecretRotationStatus{
		Version: 3, Fingerprint: "A", LastRotationTime: &metav1.Time{Time: now.Add(-time.Hour)},
	}}
	condition.Verdict{State: condition.Ready, Reason: v1alpha1.ReasonSucceeded}.Set(&rotation.Status.Conditions, 0)
	return facts{rotation: rotation, now: now, livePrint: "A", listed: rotation.Spec.Restart, recipients: []recipient{{name: "a", delivered: true, wrote: "A"}}}
}

type change func(*facts)

func requested(f *facts) { f.rotation.Annotations = map[string]string{v1alpha1.RequestAnnotation: "1"} }
func begun(f *facts)     { f.rotation.Status.PendingVersion, f.rotation.Status.Generating = 4, true }
func pending(f *facts)   { f.rotation.Status.PendingVersion = 4 }
func staged(f *facts)    { f.stagedPrint = "B" }
func edited(f *facts)    { f.livePrint = "B" }
func deleted(f *facts)   { f.livePrint, f.missing = "", failure.New(v1alpha1.ReasonSecretNotFound, "") }
func behind(f *facts)    { f.recipients[0].delivered = false }
func unequal(f *facts)   { f.recipients[0].lacksLive = true }
func logsIn(f *facts)    { f.recipients[0].logsIn = true }
func badChange(f *facts) { failing(f); f.recipients[0].changeFails = true }
func closed(f *facts)    { f.recipients[0].windowClosed = true }
func another(f *facts)   { f.recipients = append(f.recipients, recipient{name: "b", wrote: "A"}) }
func gated(f *facts)     { f.recipients[0].mustRehearse = true }
func rehearsed(f *facts) { f.recipients[0].rehearsed = true }
func preparing(f *facts) {
	begun(f)
	f.rotation.Status.Step, f.kept, f.keptOther = v1alpha1.StepPreparing, true, true
}
func rewritten(f *facts) { f.rotation.Status.SourceVersion, f.sourceVersion = 3, 4 }
func failing(f *facts)   { f.recipients[0].failure = "broken" }
func blocked(f *facts)   { f.recipients[0].obstacle = "suspended" }
func suspended(f *facts) { f.rotation.Spec.Suspend = true }
func watching(f *facts)  { f.rotation.Spec.Generate = nil }
func owing(f *facts)     { f.rotation.Status.PendingRestarts = []v1alpha1.Workload{api} }
func immutable(f *facts) { f.immutable = true; judged(f) }
func displaced(f *facts) { f.rival = "other" }
func garbled(f *facts)   { f.rotation.Spec.Schedule = "often" }
func monotone(f *facts)  { f.rotation.Spec.Generate.Alphabet = "aaa"; judged(f) }

func judged(f *facts) {
	seen := &observation{facts: *f, secrets: &secretsOnce{}, live: &corev1.Secret{Immutable: &f.immutable}}
	judgeLive(seen)
	f.refusal = seen.refusal
}

func resource(f *facts) {
	f.rotation.Spec, f.rotation.Status.Fingerprint, f.livePrint = ephemeral(api), "", ""
}

func every(interval time.Duration) change {
	return func(f *facts) { f.rotation.Spec.Interval = &metav1.Duration{Duration: interval} }
}

func maxAge(age time.Duration) change {
	return func(f *facts) { f.rotation.Spec.MaxAge = &metav1.Duration{Duration: age} }
}

func TestTheNextStepFollowsFromTheFacts(t *testing.T) {
	type outcome struct {
		reason           v1alpha1.Reason
		action           action
		version, pending int64
		restarts         int
		wake             time.Duration
	}
	for name, c := range map[string]struct {
		changes []change
		want    outcome
	}{
		"nothing is due":                          {nil, outcome{"Succeeded", wait, 3, 0, 0, 0}},
		"the sooner deadline sets the wake":       {[]change{every(3 * time.Hour), maxAge(2 * time.Hour)}, outcome{"Succeeded", wait, 3, 0, 0, time.Hour}},
		"an interval is due on the dot":           {[]change{every(time.Hour)}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"maxAge passes on the dot":                {[]change{maxAge(time.Hour)}, outcome{"MaxAgeExceeded", wait, 3, 0, 0, 0}},
		"intent is stored before staging":         {[]change{requested}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"stored intent is staged":                 {[]change{begun}, outcome{"Delivering", stage, 3, 4, 0, 0}},
		"an obstacle holds the start":             {[]change{requested, blocked}, outcome{"RotationHeld", wait, 3, 0, 0, 0}},
		"an obstacle holds staging":               {[]change{begun, blocked}, outcome{"RotationHeld", wait, 3, 4, 0, 0}},
		"an obstacle matters only when due":       {[]change{blocked}, outcome{"Succeeded", wait, 3, 0, 0, 0}},
		"a missing value is never held":           {[]change{deleted, blocked}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"suspend stops a missing value":           {[]change{deleted, suspended}, outcome{"Suspended", wait, 3, 0, 0, 0}},
		"a failed delivery keeps its value":       {[]change{begun, staged, behind, failing}, outcome{"DeliveryFailed", wait, 3, 4, 0, 0}},
		"an unrelated failure delays nothing":     {[]change{begun, staged, failing}, outcome{"Progressing", publish, 4, 0, 0, 0}},
		"a value is not published twice":          {[]change{begun, staged, edited, behind}, outcome{"Progressing", wait, 4, 0, 0, 0}},
		"a leftover goes before the next start":   {[]change{staged, requested, owing}, outcome{"Progressing", unstage, 3, 0, 1, 0}},
		"no restart comes with the count":         {[]change{edited, owing}, outcome{"Progressing", wait, 4, 0, 0, 0}},
		"no restart onto an undelivered edit":     {[]change{edited, behind, owing}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"an edit undone in time is not counted":   {[]change{pending}, outcome{"Succeeded", wait, 3, 0, 0, 0}},
		"suspend defers an edit":                  {[]change{edited, suspended}, outcome{"Suspended", wait, 3, 0, 0, 0}},
		"a new Workspace is not a new version":    {[]change{behind}, outcome{"Delivering", wait, 3, 0, 0, 0}},
		"a watched Secret is not made again":      {[]change{watching, deleted}, outcome{"SecretNotFound", wait, 3, 0, 0, 0}},
		"an immutable Secret can be watched":      {[]change{watching, immutable}, outcome{"Succeeded", wait, 3, 0, 0, 0}},
		"an immutable Secret is flagged early":    {[]change{immutable}, outcome{"PublishFailed", wait, 3, 0, 0, 0}},
		"one character is no alphabet":            {[]change{monotone, requested}, outcome{"ValueInvalid", wait, 3, 0, 0, 0}},
		"a bad schedule stalls":                   {[]change{garbled}, outcome{"ScheduleInvalid", wait, 3, 0, 0, 0}},
		"a bad schedule blocks no request":        {[]change{garbled, requested}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"the displaced withdraws its value":       {[]change{displaced, begun, owing}, outcome{"RotationConflict", unstage, 3, 4, 0, 0}},
		"a failing writer holds the start":        {[]change{requested, failing}, outcome{"RotationHeld", wait, 3, 0, 0, 0}},
		"but not for a change that it passes":     {[]change{requested, badChange}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"one that only logs in holds no start":    {[]change{requested, logsIn, failing, blocked}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"and no publishing":                       {[]change{begun, staged, logsIn, behind, failing}, outcome{"Progressing", publish, 4, 0, 0, 0}},
		"a window holds several writers":          {[]change{requested, another, closed}, outcome{"RotationHeld", wait, 3, 0, 0, recheck}},
		"a lone gate needs no rehearsal":          {[]change{begun, gated, closed}, outcome{"Delivering", stage, 3, 4, 0, 0}},
		"one among others does":                   {[]change{begun, gated, another}, outcome{"Delivering", propose, 3, 4, 0, 0}},
		"but not while it would stop another":     {[]change{begun, gated, another, func(f *facts) { f.otherDelivering = "b" }}, outcome{"RotationHeld", wait, 3, 4, 0, recheck}},
		"and nothing is staged before it":         {[]change{preparing, gated, another}, outcome{"Delivering", wait, 3, 4, 0, recheck}},
		"the rehearsed value is staged":           {[]change{preparing, gated, rehearsed, another}, outcome{"Delivering", release, 3, 4, 0, 0}},
		"unless a writer fails meanwhile":         {[]change{preparing, gated, rehearsed, another, failing}, outcome{"RotationHeld", wait, 3, 4, 0, 0}},
		"a resource written anew is counted":      {[]change{resource, rewritten}, outcome{"Progressing", wait, 4, 0, 0, 0}},
		"a resource is triggered":                 {[]change{resource, requested}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"a resource is held too":                  {[]change{resource, requested, blocked}, outcome{"RotationHeld", wait, 3, 0, 0, 0}},
		"a resource has one rotation at a time":   {[]change{resource, pending, behind, requested}, outcome{"Delivering", wait, 3, 4, 0, 0}},
		"a resource counts once it is delivered":  {[]change{resource, pending}, outcome{"Progressing", wait, 4, 0, 0, 0}},
		"a finished rotation is not yet followed": {[]change{resource, pending, requested}, outcome{"Progressing", wait, 4, 0, 0, 0}},
	} {
		f := atRest()
		for _, apply := range c.changes {
			apply(&f)
		}
		p := decide(f)
		if got := (outcome{p.verdict.Reason, p.action, p.status.Version, p.status.PendingVersion, len(p.restart), p.wakeAfter}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestARequestReplacesAnEditThatSinksRefuse(t *testing.T) {
	f := atRest()
	for _, apply := range []change{edited, pending, behind, unequal, failing, requested} {
		apply(&f)
	}
	if status := decide(f).status; !status.Generating || status.PendingVersion != 4 {
		t.Errorf("got %+v, want version 4 to be generated", status)
	}
}

func TestAPassingErrorDoesNotEndAConflict(t *testing.T) {
	f := atRest()
	displaced(&f)
	conflict := decide(f).verdict
	conflict.Set(&f.rotation.Status.Conditions, 0)
	if got := failedPlan(f.rotation, errors.New("timeout")).verdict; got != conflict {
		t.Errorf("got %+v, want %+v", got, conflict)
	}
}

func TestAPodThatCannotStartIsAFailureOnlyOnceARunHasGivenUpOnIt(t *testing.T) {
	gaveUp := &v1alpha1.RunSummary{Reason: v1alpha1.ReasonPodNotStarted}
	for _, c := range []struct {
		status v1alpha1.WorkspaceStatus
		fails  bool
	}{
		{v1alpha1.WorkspaceStatus{ActiveRun: "a-1"}, false},
		{v1alpha1.WorkspaceStatus{LastRun: gaveUp}, true},
		{v1alpha1.WorkspaceStatus{ActiveRun: "a-2", LastRun: gaveUp}, true},
	} {
		condition.Verdict{State: condition.Retrying, Reason: v1alpha1.ReasonPodNotStarted}.Set(&c.status.Conditions, 0)
		if got := describe(&v1alpha1.Workspace{Status: c.status}, nil, time.Time{}); (got.failure != "") != c.fails {
			t.Errorf("%+v is described as %+v", c.status, got)
		}
	}
}

func TestAConsumerOfOutputsIsRestartedOnceTheyAreWritten(t *testing.T) {
	for _, c := range []struct {
		reads []string
		busy  bool
		want  []restart
	}{
		{[]string{"out"}, true, nil},
		{[]string{"db", "out"}, true, nil},
		{nil, true, nil},
		{[]string{"db"}, true, []restart{{api, false}}},
		// The Workspace has failed.
		{[]string{"out"}, false, nil},
		{[]string{"db", "out"}, false, []restart{{api, true}}},
		{nil, false, []restart{{api, false}}},
	} {
		f := atRest()
		owing(&f)
		f.recipients[0].pendingOutputs, f.recipients[0].busy, f.consumers = "out", c.busy, map[v1alpha1.Workload]consumer{api: {Workload: workloads.Workload{Secrets: c.reads}}}
		p := decide(f)
		if done := len(c.want) > 0 && !c.want[0].early; !slices.Equal(p.restart, c.want) || (p.verdict.State == condition.Ready) != done {
			t.Errorf("%+v: got %+v and %+v", c, p.restart, p.verdict)
		}
	}
}
