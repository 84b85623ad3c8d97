package run

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// note is what the controller remembers of a Run until it has cleaned up after it. Losing it costs only requests, or the proof that a pod ended.
type note struct {
	// departed is a pod that ended and was deleted before the Run was reconciled.
	departed *corev1.Pod
	// retryAt is when a pod may be sought again, after one was refused or a warm one was handed the Run.
	retryAt time.Time
	// equipped is true once the pod has its disruption budget, and rescueParts counts the rescue Secrets that it has.
	equipped    bool
	rescueParts int
	// roleless is true while the Run is known to have no Role, and role is its only one.
	roleless bool
	role     *rbacv1.Role
	// report is the resource version of the report that the status has.
	report string
	// revoked is the Run's UID once its access has gone.
	revoked types.UID
}

type notebook struct {
	mu    sync.Mutex
	byRun map[client.ObjectKey]note
}

func (b *notebook) on(run client.Object) note {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.byRun[client.ObjectKeyFromObject(run)]
}

func (b *notebook) change(run client.ObjectKey, alter func(*note)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := b.byRun[run]
	alter(&n)
	b.byRun[run] = n
}

func (b *notebook) forget(run client.ObjectKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.byRun, run)
}
