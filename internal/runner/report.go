package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
)

const (
	// patience is how long a runner keeps trying an API server that does not answer.
	patience = 5 * time.Minute
	// attempt bounds one request.
	attempt = 10 * time.Second
)

var errTaken = errors.New("the Run was cancelled or taken")

// reporter owns a Run's status from the claim to the end.
type reporter struct {
	api       client.Client
	pod, host string
	timings   v1alpha1.Timings
	run       *v1alpha1.Run
	// sent is what the API server is known to have.
	sent *v1alpha1.Run
}

// claim takes a Pending Run.
func claim(ctx context.Context, by *Runner, name string) (*reporter, error) {
	r := &reporter{api: by.Client, pod: by.Pod, host: by.Host, run: &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: by.Namespace, Name: name}}}
	if err := r.resume(ctx, v1alpha1.RunPending, metav1.Now().Rfc3339Copy()); err != nil {
		return nil, fmt.Errorf("claiming Run %s: %w", name, err)
	}
	return r, nil
}

// resume moves the Run from a phase in which the controller may cancel it to Running. The write
// is conditional, so it either beats the cancelling or loses to it, and no Run is ever done twice.
func (r *reporter) resume(ctx context.Context, from v1alpha1.RunPhase, started metav1.Time) error {
	return persist(ctx, func(ctx context.Context) error {
		run, err := r.current(ctx)
		// If the Run is Running already, an earlier attempt got through and its reply was lost.
		if err == nil && (run.Status.Phase != v1alpha1.RunRunning || run.Status.Host != r.host) {
			if run.Status.Phase != from {
				return errTaken
			}
			patch := client.MergeFromWithOptions(run.DeepCopy(), client.MergeFromWithOptimisticLock{})
			run.Status.Phase, run.Status.StartedAt = v1alpha1.RunRunning, &started
			run.Status.Pod, run.Status.Host, run.Status.AdmittedAt = r.pod, r.host, cmp.Or(run.Status.AdmittedAt, &started)
			condition.Verdict{State: condition.Progressing, Reason: v1alpha1.ReasonProgressing, Message: "the runner is working"}.
				Set(&run.Status.Conditions, run.Generation)
			err = r.api.Status().Patch(ctx, run, patch)
		}
		if err == nil {
			r.run, r.sent = run, run.DeepCopy()
		}
		return err
	})
}

func (r *reporter) current(ctx context.Context) (*v1alpha1.Run, error) {
	run := &v1alpha1.Run{}
	return run, r.api.Get(ctx, client.ObjectKeyFromObject(r.run), run)
}

// store puts text under a key of the Run's report.
func (r *reporter) store(ctx context.Context, key, text string) error {
	empty := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.run.Namespace, Name: names.Runner(r.run.Name)}}
	filled := empty.DeepCopy()
	filled.Data = map[string]string{key: strings.ToValidUTF8(text, "\uFFFD")}
	return persist(ctx, func(ctx context.Context) error { return r.api.Patch(ctx, filled.DeepCopy(), client.MergeFrom(empty)) })
}

// send writes the status, waiting out an outage.
func (r *reporter) send(ctx context.Context) error {
	r.run.Status.Timings = new(r.timings)
	return persist(ctx, func(ctx context.Context) error {
		if err := r.api.Status().Patch(ctx, r.run.DeepCopy(), client.MergeFrom(r.sent)); err != nil {
			return fmt.Errorf("reporting on the Run: %w", err)
		}
		r.sent = r.run.DeepCopy()
		return nil
	})
}

// finish reports the end.
func (r *reporter) finish(ctx context.Context, verdict condition.Verdict) error {
	phases := map[condition.State]v1alpha1.RunPhase{condition.Ready: v1alpha1.RunSucceeded, condition.Idle: v1alpha1.RunHeld}
	r.run.Status.EngineEnded = true
	verdict.End(r.run, cmp.Or(phases[verdict.State], v1alpha1.RunFailed), time.Now())
	return r.send(ctx)
}

// persist repeats a request to the API server until it succeeds, fails for good, or patience runs out.
// A refusal is tried again too, since a new Role takes a moment to count.
func persist(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		one, cancel := context.WithTimeout(ctx, attempt)
		err := request(one)
		cancel()
		if err == nil || errors.Is(err, errTaken) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// fill merges data into a Secret that the controller made. A nil value removes its key.
func (r *reporter) fill(ctx context.Context, name string, data map[string][]byte) error {
	patch, err := json.Marshal(map[string]map[string][]byte{"data": data})
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		return r.api.Patch(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.run.Namespace, Name: name}}, client.RawPatch(types.MergePatchType, patch))
	})
}
