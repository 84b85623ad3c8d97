package run

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
	"github.com/silken-operator/silken/internal/operator/ownership"
	"github.com/silken-operator/silken/internal/operator/queue"
)

// A Run takes its place in line as if it had come this much later. So rotations go first, and none waits for ever.
const (
	changeHandicap = 5 * time.Minute
	driftHandicap  = 30 * time.Minute
)

func due(run *v1alpha1.Run) time.Time {
	switch {
	case run.Spec.Type == v1alpha1.RunRotate || run.Spec.Type == v1alpha1.RunRenew || run.Spec.Cause == v1alpha1.CauseRotation:
		return run.CreationTimestamp.Time
	case run.Spec.Cause == v1alpha1.CauseInterval || run.Spec.Type.Beside():
		return run.CreationTimestamp.Add(driftHandicap)
	}
	return run.CreationTimestamp.Add(changeHandicap)
}

// slots is the queue, shared between reconciles. It is kept in memory only, since the Runs themselves say all that is in it.
type slots struct {
	mu    sync.Mutex
	queue *queue.Queue
	// beside has half the slots. A Run beside its Workspace's own must pass it first, so those never keep a rotation from a pod.
	beside *queue.Queue
	filled bool
	// wake has a Run reconciled.
	wake func(client.ObjectKey)
}

func newSlots(limits queue.Limits) *slots {
	half := func(limit int) int { return max(min(limit, 1), limit/2) }
	return &slots{queue: queue.New(limits), beside: queue.New(queue.Limits{Total: half(limits.Total), PerNamespace: half(limits.PerNamespace)})}
}

// passes lists the queues that a Run must get through, in order.
func (s *slots) passes(run *v1alpha1.Run) []*queue.Queue {
	if run.Spec.Type.Beside() {
		return []*queue.Queue{s.beside, s.queue}
	}
	return []*queue.Queue{s.queue}
}

// fill rebuilds the queue after a start, before any Run is admitted.
func (r *Reconciler) fill(ctx context.Context) error {
	s := r.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filled {
		return nil
	}
	var runs v1alpha1.RunList
	if err := r.Client.List(ctx, &runs, client.MatchingFields{activeIndex: activeIndex}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range runs.Items {
		switch run := &runs.Items[i]; {
		case !r.mine(ctx, run):
		case run.Status.Pod != "":
			for _, q := range s.passes(run) {
				q.Seat(client.ObjectKeyFromObject(run))
			}
		default:
			s.passes(run)[0].Join(client.ObjectKeyFromObject(run), due(run))
		}
	}
	s.filled = true
	return nil
}

// mine reports whether a Run is this operator's. One whose Workspace has gone is anybody's to clear away.
func (r *Reconciler) mine(ctx context.Context, run *v1alpha1.Run) bool {
	if r.Shard.Empty() {
		return true
	}
	ws := &v1alpha1.Workspace{}
	err := r.Client.Get(ctx, ownership.WorkspaceOf(run), ws, client.UnsafeDisableDeepCopy)
	return err != nil || r.Shard.Matches(labels.Set(ws.Labels))
}

// change alters a queue for a Run, wakes the others that this lets in, and reports whether that Run is in.
func (s *slots) change(q *queue.Queue, run client.ObjectKey, alter func(client.ObjectKey)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	alter(run)
	for _, other := range q.Advance() {
		if other != run {
			s.wake(other)
		}
	}
	return q.Admitted(run)
}

func (s *slots) leave(run client.ObjectKey) {
	s.change(s.queue, run, s.queue.Leave)
	s.change(s.beside, run, s.beside.Leave)
}

func (s *slots) seat(run *v1alpha1.Run) {
	for _, q := range s.passes(run) {
		s.change(q, client.ObjectKeyFromObject(run), q.Seat)
	}
}

// admit puts a Run in line, and reports whether its turn has come.
func (s *slots) admit(run *v1alpha1.Run) bool {
	for _, q := range s.passes(run) {
		if !s.change(q, client.ObjectKeyFromObject(run), func(key client.ObjectKey) { q.Join(key, due(run)) }) {
			return false
		}
	}
	return true
}

func (s *slots) active() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.Active()
}

func (s *slots) crowded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.Crowded()
}

var queued = condition.Verdict{
	State: condition.Progressing, Reason: v1alpha1.ReasonQueued,
	Message: "the Run is queued: as many are active as the operator allows, in all or in this namespace",
}
