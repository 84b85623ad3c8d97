// Package run gives each Run a pod and the access that it needs when its turn comes, and takes both away when it ends.
// It writes the Run's status: from the runner's report, once that is checked, and for a pod that cannot report.
package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/allowlist"
	"github.com/silken-operator/silken/internal/operator/ownership"
	"github.com/silken-operator/silken/internal/operator/queue"
	"github.com/silken-operator/silken/internal/operator/recent"
)

const (
	// conflictRetry is the pause after a write has lost to another, by when the cache has that one.
	conflictRetry = 20 * time.Millisecond
	// cacheLag is how long the cache is given to show a write. If it takes longer, that costs only requests.
	cacheLag = 2 * time.Second
)

// Reconciler reconciles Runs.
type Reconciler struct {
	// Client reads from the cache, and Reader from the API server.
	Client client.Client
	Reader client.Reader
	// Reports caches the ConfigMaps with ReportLabels, through SlimReport.
	Reports  cache.Cache
	Recent   *recent.Memory
	Clock    clock.PassiveClock
	Defaults PodDefaults
	Allowed  allowlist.Pods
	Limits   queue.Limits
	// Shard selects the Workspaces whose Runs are this operator's.
	Shard labels.Selector

	slots *slots
	notes notebook
}

// A runner's Role can hold only what the controller holds itself, hence the rights to write Secrets and ConfigMaps.
// +kubebuilder:rbac:groups=silken.dev,resources=workspaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=silken.dev,resources=runs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=silken.dev,resources=runs/status,verbs=patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;create
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles,verbs=get;list;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,verbs=get;list;create;delete

// Reconcile moves a Run on.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	after, err := r.reconcile(ctx, req.NamespacedName)
	if apierrors.IsConflict(err) {
		return ctrl.Result{RequeueAfter: conflictRetry}, nil
	}
	if err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{RequeueAfter: after}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	var pods corev1.PodList
	if err := errors.Join(r.fill(ctx), r.Client.List(ctx, &pods, client.InNamespace(key.Namespace), client.MatchingFields{ownerIndex: key.Name})); err != nil {
		return 0, err
	}
	run := &v1alpha1.Run{}
	err := r.Client.Get(ctx, key, run)
	mine := err == nil && r.mine(ctx, run)
	if r.Recent.Replaced(run) || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return r.Recent.Replaced(&pod) }) {
		// What was just done would be done again.
		return conflictRetry, nil
	}
	if mine && !run.Status.Phase.Ended() {
		pod, err := r.podOf(ctx, run, pods.Items)
		if err != nil {
			return 0, err
		}
		return r.supervise(ctx, run, pod)
	}
	r.slots.leave(key)
	if !mine || !controllerutil.ContainsFinalizer(run, v1alpha1.Finalizer) {
		r.notes.forget(key)
	}
	if mine {
		return r.cleanUp(ctx, run, pods.Items)
	}
	if apierrors.IsNotFound(err) {
		// The Run has been archived. A pod at work is never dismissed for that, since another operator's cache may be ahead.
		for i := range pods.Items {
			if pod := &pods.Items[i]; pod.Labels[stateLabel] == idle {
				err = r.dismissWithReport(ctx, pod)
			}
		}
	}
	return 0, err
}

// podOf returns an active Run's pod or nil. The cache is not trusted to say that a Run that had one has none.
func (r *Reconciler) podOf(ctx context.Context, run *v1alpha1.Run, cached []corev1.Pod) (*corev1.Pod, error) {
	var handed *corev1.Pod
	for i := range cached {
		switch pod := &cached[i]; {
		case !metav1.IsControlledBy(pod, run):
		case pod.Name == cmp.Or(run.Status.Pod, names.Runner(run.Name)):
			return pod, nil
		default:
			handed = pod
		}
	}
	if run.Status.Pod == "" {
		return handed, nil
	}
	pod := &corev1.Pod{}
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Status.Pod}, pod)
	if err == nil && metav1.IsControlledBy(pod, run) {
		return pod, nil
	}
	if last := r.notes.on(run).departed; last != nil && last.Name == run.Status.Pod && metav1.IsControlledBy(last, run) {
		return last, nil
	}
	return nil, client.IgnoreNotFound(err)
}

func (r *Reconciler) supervise(ctx context.Context, run *v1alpha1.Run, pod *corev1.Pod) (time.Duration, error) {
	if err := r.takeReport(ctx, run, pod); err != nil || run.Status.Phase.Ended() {
		return 0, err
	}
	now := r.Clock.Now()
	if run.Status.Phase == v1alpha1.RunPending && !stopped(run) {
		if pod == nil {
			return r.start(ctx, run)
		}
		if by := claimBy(pod); !by.IsZero() {
			if claiming(pod, now) {
				// The runner's claim says all that there is to say, and a write from here would only hold it up.
				r.slots.seat(run)
				return by.Sub(now), nil
			}
			if err := r.dismiss(ctx, pod); err != nil {
				return 0, err
			}
			return r.start(ctx, run)
		}
	}
	r.slots.seat(run)
	found := diagnose(run, pod, nil, now)
	if pod != nil && !found.phase.Ended() {
		r.equip(ctx, run, pod)
	}
	if found.phase == v1alpha1.RunRunning && stopped(run) {
		if err := r.dismiss(ctx, pod); err != nil {
			return 0, err
		}
	}
	if found.phase != v1alpha1.RunRunning {
		return found.after, r.record(ctx, run, found, pod)
	}
	if err := r.provideRescue(ctx, run); err != nil {
		// The runner sees only that it has no access.
		found.verdict = condition.Retrying.Because(v1alpha1.ReasonStateUnavailable,
			"the Secrets for a state that the backend refused cannot be made, and until they are, the only copy is in pod %s: %v", run.Status.Pod, err)
		return 0, errors.Join(err, r.record(ctx, run, found, pod))
	}
	reason, _, _ := condition.Explanation(run.Status.Conditions)
	verdict, left := working(run, now)
	if reason != v1alpha1.ReasonProgressing || verdict == condition.Working {
		return min(cmp.Or(found.after, left), cmp.Or(left, found.after)), nil
	}
	found.verdict = verdict
	return found.after, r.record(ctx, run, found, pod)
}

// start gives a Run a pod, if its turn has come.
func (r *Reconciler) start(ctx context.Context, run *v1alpha1.Run) (time.Duration, error) {
	// Otherwise refused Runs would pass one slot around as fast as they could report it.
	if next := r.notes.on(run).retryAt; next.After(r.Clock.Now()) {
		return next.Sub(r.Clock.Now()), nil
	}
	if !r.slots.admit(run) {
		return 0, r.record(ctx, run, diagnosis{phase: v1alpha1.RunPending, verdict: queued}, nil)
	}
	// The cache may be behind. If the Run has been cancelled, a later pass takes back what this one gives it,
	// unless another operator has had the Run and cleaned up already.
	if !r.Shard.Empty() {
		if err := r.Reader.Get(ctx, client.ObjectKeyFromObject(run), run); err != nil || run.Status.Phase != v1alpha1.RunPending {
			return 0, err
		}
	}
	if wanted, err := r.wanted(ctx, run); err != nil {
		return 0, err
	} else if !wanted {
		return 0, r.record(ctx, run, cancelled(v1alpha1.ReasonSuperseded, "no Workspace is waiting for this Run"), nil)
	}
	pod, refusal := r.provision(ctx, run)
	switch {
	case apierrors.IsConflict(refusal):
		return 0, refusal
	case refusal != nil:
		// A Run that can have no pod keeps no other from one.
		r.slots.leave(client.ObjectKeyFromObject(run))
		r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.retryAt = r.Clock.Now().Add(provisionRetry) })
	case pod == nil:
		r.notes.change(client.ObjectKeyFromObject(run), func(n *note) { n.retryAt = r.Clock.Now().Add(cacheLag) })
		return claimDeadline, nil
	default:
		defer r.equip(ctx, run, pod)
	}
	found := diagnose(run, pod, refusal, r.Clock.Now())
	return found.after, r.record(ctx, run, found, pod)
}

// record writes a diagnosis.
func (r *Reconciler) record(ctx context.Context, run *v1alpha1.Run, found diagnosis, pod *corev1.Pod) error {
	before, now := run.DeepCopy(), r.Clock.Now()
	if pod != nil {
		run.Status.Pod = pod.Name
	}
	if pod != nil || (found.phase == v1alpha1.RunPending && found.verdict != queued) {
		run.Status.AdmittedAt = cmp.Or(run.Status.AdmittedAt, &metav1.Time{Time: now})
	}
	if found.phase.Ended() {
		found.verdict.End(run, found.phase, now)
		run.Status.EngineEnded = pod != nil && terminated(pod)
	} else {
		found.verdict.Set(&run.Status.Conditions, run.Generation)
	}
	written, err := r.writeStatus(ctx, before, run)
	if written && found.verdict.Reason == v1alpha1.ReasonPodNotStarted {
		return r.giveWay(ctx, run.Namespace)
	}
	return err
}

// writeStatus stores a status that has changed. The write is conditional, so it never undoes a cancelling or an approval.
func (r *Reconciler) writeStatus(ctx context.Context, before, run *v1alpha1.Run) (written bool, err error) {
	if equality.Semantic.DeepEqual(before.Status, run.Status) {
		return false, nil
	}
	if err := r.Client.Status().Patch(ctx, run, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return false, err
	}
	if reason, _, _ := condition.Explanation(run.Status.Conditions); run.Status.Phase != before.Status.Phase {
		ctrl.LoggerFrom(ctx).Info("moved the Run on", "phase", run.Status.Phase, "reason", reason, "pod", run.Status.Pod)
	}
	return true, nil
}

// wanted reports whether the Run's Workspace is waiting for it. One restored from a backup
// has lost its status and looks pending, and must not apply its old configuration. The cache is not trusted to say no.
func (r *Reconciler) wanted(ctx context.Context, run *v1alpha1.Run) (bool, error) {
	ws := &v1alpha1.Workspace{}
	if err := r.Client.Get(ctx, ownership.WorkspaceOf(run), ws); err == nil && ownership.Awaits(ws, run) {
		return true, nil
	}
	ws = &v1alpha1.Workspace{}
	err := r.Reader.Get(ctx, ownership.WorkspaceOf(run), ws)
	return err == nil && ownership.Awaits(ws, run), client.IgnoreNotFound(err)
}
