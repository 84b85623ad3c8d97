package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/contract"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/core/redact"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/runner/delivery"
	"github.com/silken-operator/silken/internal/runner/recovery"
)

var errTaken = errors.New("the Run was cancelled or taken")

// reporter makes a Run's report and its log. It is the only way out of the runner, so it redacts all that passes.
type reporter struct {
	operator
	contract.Report
	spec *v1alpha1.RunSpec
	// asking is the claim, and told the news of the last report that arrived.
	asking *errgroup.Group
	told   string

	redactor *redact.Redactor
	log      io.WriteCloser
	excerpt  *excerpt
	// mustNotBeReused is true if the pod is not to take another Run.
	mustNotBeReused bool
	// planApplied is true once an apply has begun since Plan was saved.
	planApplied bool
}

func newReporter(to operator, host string, token secret.Value, log io.Writer) *reporter {
	r := &reporter{operator: to, Report: contract.Report{Host: host, Phase: v1alpha1.RunRunning}, redactor: redact.New(token), excerpt: &excerpt{}}
	r.log = r.redactor.Writer(io.MultiWriter(log, r.excerpt))
	return r
}

// claim asks for the Run, and returns it without waiting for the answer, so that the runner can read its inputs meanwhile.
// The operator gives a Run to one pod, unless it has cancelled it.
func (r *reporter) claim(ctx context.Context) (*v1alpha1.Run, error) {
	text, err := r.encode(r.Report)
	if err != nil {
		return nil, err
	}
	to, host, seen := r.operator, r.Host, make(chan *v1alpha1.Run, 1)
	asking, ctx := errgroup.WithContext(ctx)
	asking.Go(func() error { return to.report(ctx, text) })
	asking.Go(func() error {
		defer close(seen)
		run := to.awaitRun(ctx, func(run *v1alpha1.Run) bool {
			select {
			case seen <- run:
			default:
			}
			return run.Status.Phase != v1alpha1.RunPending
		})
		if run == nil || run.Status.Phase != v1alpha1.RunRunning || run.Status.Host != host {
			return errTaken
		}
		return nil
	})
	r.asking = asking
	run := <-seen
	if run == nil || run.Status.Phase != v1alpha1.RunPending {
		if err := r.awaitGrant(); err != nil {
			return nil, err
		}
	}
	r.spec = &run.Spec
	return run, nil
}

// awaitGrant returns nil once the Run is this pod's. Until then the runner may write nothing outside the pod, and run none of the module.
func (r *reporter) awaitGrant() error {
	if err := r.asking.Wait(); err != nil {
		return fmt.Errorf("claiming Run %s: %w", r.run, err)
	}
	return nil
}

// whileClaiming reads while the claim is being granted. It reads again if the two took so long that what it read may be old,
// or after a failure, since only the grant waits out an outage.
func (r *reporter) whileClaiming(read func() error) error {
	began := time.Now()
	err := read()
	if err := r.awaitGrant(); err != nil {
		return err
	}
	if err != nil || time.Since(began) > time.Second {
		return read()
	}
	return nil
}

func (r *reporter) send(ctx context.Context) error {
	text, err := r.encode(r.Report)
	if err = cmp.Or(err, r.awaitGrant()); err != nil {
		return err
	}
	r.told = ""
	if err := r.report(ctx, text); err != nil {
		return err
	}
	r.told, err = r.news()
	return err
}

// news is the report without what can wait for the next: its timings, and that a module which had been applied was applied again.
func (r *reporter) news() (string, error) {
	report := r.Report
	report.Timings, report.Applied = v1alpha1.Timings{}, report.Applied && !r.spec.DriftCheck
	return r.encode(report)
}

func (r *reporter) encode(report contract.Report) (string, error) {
	report.Plan, report.Audit = report.Plan.DeepCopy(), report.Audit.DeepCopy()
	plan := cmp.Or(report.Plan, &v1alpha1.Plan{})
	for _, addresses := range [][]string{plan.Addresses, plan.Destroys, plan.Stores} {
		for i, address := range addresses {
			addresses[i] = r.redactKeys(address)
		}
	}
	for i, stored := range cmp.Or(report.Audit, &v1alpha1.Audit{}).Secrets {
		report.Audit.Secrets[i].Address = r.redactKeys(stored.Address)
	}
	return report.Encode()
}

func (r *reporter) attach(ctx context.Context, key, text string) error {
	return r.fillConfigMap(ctx, names.Runner(r.run), key, text)
}

// enter sets the phase, and what explains it.
func (r *reporter) enter(phase v1alpha1.RunPhase, why error) {
	r.Phase, r.Reason, r.Message, r.Permanent = phase, "", "", false
	if why != nil {
		cause, _ := failure.As(why)
		r.Reason, r.Message, r.Permanent = cause.Reason, condition.Cut(r.Redact(cause.Message), 4000), cause.Permanent
	}
}

// finish reports how the Run ended, and whether the pod stays.
func (r *reporter) finish(ctx context.Context, ending error, mayStay bool) (stay bool, err error) {
	if err := r.awaitGrant(); err != nil {
		// The attachments may be another pod's.
		return false, err
	}
	rights := contract.RightsOf(r.spec)
	switch {
	case ending == nil:
		r.enter(v1alpha1.RunSucceeded, failure.New(v1alpha1.ReasonSucceeded, "%s", rights.Done))
	case errors.Is(ending, errTaken):
		r.enter(v1alpha1.RunHeld, failure.New(v1alpha1.ReasonSuperseded, "the plan is no longer the one wanted"))
	case errors.Is(ending, delivery.ErrHeld):
		r.enter(v1alpha1.RunHeld, ending)
	default:
		r.enter(v1alpha1.RunFailed, ending)
	}
	r.Say("%s: %s", r.Reason, r.Message)
	// The attachments go first, because the runner's access ends with its Run.
	err = errors.Join(r.noteObstacles(ctx, ending), r.log.Close(), r.attach(ctx, v1alpha1.ReportLog, r.excerpt.String()))
	if errors.Is(ending, errTaken) {
		return false, err
	}
	r.Warm = mayStay && rights.KeepPod && !r.mustNotBeReused && r.Reason != v1alpha1.ReasonEngineKilled && err == nil
	err = errors.Join(err, r.send(ctx))
	return r.Warm && err == nil, err
}

func (r *reporter) noteObstacles(ctx context.Context, ending error) error {
	if lock, ok := errors.AsType[*recovery.Locked](ending); ok {
		r.Lock = &v1alpha1.StateLock{ID: condition.Cut(lock.ID, 256), Who: condition.Cut(lock.Who, 256)}
		if !lock.Created.IsZero() {
			r.Lock.Since = &metav1.Time{Time: lock.Created}
		}
	}
	left, ok := errors.AsType[*delivery.Unsaved](ending)
	if !ok {
		return nil
	}
	r.Unsaved = &v1alpha1.UnsavedCreates{ID: left.ID, Count: int32(len(left.Creates)), Planned: int32(left.Planned)}
	if len(left.Creates) == 0 {
		return nil
	}
	for _, create := range left.Creates[:min(len(left.Creates), contract.Listed)] {
		r.Unsaved.Resources = append(r.Unsaved.Resources, v1alpha1.UnsavedResource{Address: r.redactKeys(create.Address), ID: condition.Cut(create.ID, 1024)})
	}
	r.Unsaved.Report = names.Runner(r.run)
	return r.attach(ctx, v1alpha1.ReportImports, condition.Cut(r.redactKeys(left.ImportBlocks()), reportedPlan))
}

func (r *reporter) Redact(text string) string { return r.redactor.String(text) }

var instanceKey = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]`)

// redactKeys redacts the only parts of an address that can come from a value.
func (r *reporter) redactKeys(address string) string {
	return instanceKey.ReplaceAllStringFunc(address, r.Redact)
}

func (r *reporter) Say(format string, args ...any) { _, _ = fmt.Fprintf(r.log, format+"\n", args...) }

// Warn tells of something that does not stop the Run, in its log and as an event.
func (r *reporter) Warn(reason, format string, args ...any) {
	message := condition.Cut(r.Redact(fmt.Sprintf(format, args...)), 1024)
	r.Say("%s", message)
	r.Warnings = append(r.Warnings, v1alpha1.Warning{Reason: reason, Message: message})
}

func (r *reporter) SawState(lineage string) { r.StateExists, r.Lineage = lineage != "", lineage }

// Planned keeps the Run's first plan, unless a later one was saved with changes that a person may have to approve.
func (r *reporter) Planned(ctx context.Context, plan *v1alpha1.Plan, text string) error {
	switch {
	case text != "":
		r.setAside(r.Plan)
		r.Plan, r.planApplied = plan, false
		return r.attach(ctx, v1alpha1.ReportPlan, condition.Cut(r.Redact(text), reportedPlan))
	case r.Plan == nil:
		r.Plan = plan
	default:
		r.setAside(plan)
	}
	return nil
}

// setAside keeps a plan that is not the one shown, if it was applied and changed something.
func (r *reporter) setAside(plan *v1alpha1.Plan) {
	if plan != nil && r.planApplied && len(plan.Addresses) > 0 {
		r.OtherPlans = append(r.OtherPlans, *plan)
	}
}

// AwaitApproval holds the saved plan, and no lock, until it is approved, the Run is cancelled, or the time is up.
func (r *reporter) AwaitApproval(ctx context.Context, why error) (approved bool, err error) {
	limit := r.spec.Configuration.Runner.Wait()
	if limit == 0 {
		return false, nil
	}
	r.enter(v1alpha1.RunWaiting, why)
	defer r.enter(v1alpha1.RunRunning, nil)
	r.Say("%s", r.Message)
	if err := r.send(ctx); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch run := r.awaitRun(ctx, func(run *v1alpha1.Run) bool { return run.Status.Phase.Ended() || run.Status.ApprovedPlan == r.Plan.ID }); {
	case run == nil:
		// The pod has had its time.
		r.mustNotBeReused = true
		return false, nil
	case run.Status.Phase.Ended():
		return false, errTaken
	}
	return true, nil
}

// Applying must reach the API server first, so that a Workspace never takes a runner that died in its apply for one that did nothing.
func (r *reporter) Applying(ctx context.Context, progress delivery.Progress) error {
	r.ApplyStarted, r.StateExists, r.planApplied = true, true, true
	return r.Applied(ctx, progress, false)
}

func (r *reporter) Applied(ctx context.Context, progress delivery.Progress, whole bool) error {
	r.Rotations, r.Delivered, r.Report.Applied = progress.Rotations, progress.Delivered, r.Report.Applied || whole
	r.Renewed = r.Renewed || progress.Renewed
	if news, err := r.news(); err != nil || news == r.told {
		// As when the apply of the whole module follows that of the sinks.
		return err
	}
	return r.send(ctx)
}

func (r *reporter) RequestParts(ctx context.Context, count int) error {
	if count > contract.MaxRescueParts {
		return fmt.Errorf("it takes %d Secrets, and the limit is %d", count, contract.MaxRescueParts)
	}
	r.RescueParts = max(r.RescueParts, int32(count))
	return r.send(ctx)
}
