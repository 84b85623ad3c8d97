// Package queue decides which Runs may have a pod. It is pure: it knows no client and no clock.
package queue

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Limits cap the admitted Runs. Zero means no cap.
type Limits struct{ Total, PerNamespace int }

// Queue admits Runs in the order of their due times, as far as the limits allow. It is not safe for concurrent use.
type Queue struct {
	limits   Limits
	admitted map[types.NamespacedName]bool
	// active counts the admitted Runs of each namespace.
	active map[string]int
	// lines holds each namespace's waiting Runs in order, and due finds one in its line.
	lines map[string][]entry
	due   map[types.NamespacedName]time.Time
}

type entry struct {
	run types.NamespacedName
	due time.Time
}

func compare(a, b entry) int {
	return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.run.Namespace, b.run.Namespace), cmp.Compare(a.run.Name, b.run.Name))
}

// New returns an empty queue.
func New(limits Limits) *Queue {
	return &Queue{limits, map[types.NamespacedName]bool{}, map[string]int{}, map[string][]entry{}, map[types.NamespacedName]time.Time{}}
}

// Join puts a Run in line, unless it is there or admitted already.
func (q *Queue) Join(run types.NamespacedName, due time.Time) {
	if _, waiting := q.due[run]; waiting || q.admitted[run] {
		return
	}
	at, _ := slices.BinarySearchFunc(q.lines[run.Namespace], entry{run, due}, compare)
	q.lines[run.Namespace], q.due[run] = slices.Insert(q.lines[run.Namespace], at, entry{run, due}), due
}

// Seat admits a Run whatever the limits, as one that has a pod already must be.
func (q *Queue) Seat(run types.NamespacedName) {
	q.Leave(run)
	q.admitted[run] = true
	q.active[run.Namespace]++
}

// Leave takes a Run out of line, or frees its slot.
func (q *Queue) Leave(run types.NamespacedName) {
	namespace := run.Namespace
	if q.admitted[run] {
		delete(q.admitted, run)
		if q.active[namespace]--; q.active[namespace] == 0 {
			delete(q.active, namespace)
		}
	}
	if due, waiting := q.due[run]; waiting {
		delete(q.due, run)
		at, _ := slices.BinarySearchFunc(q.lines[namespace], entry{run, due}, compare)
		if q.lines[namespace] = slices.Delete(q.lines[namespace], at, at+1); len(q.lines[namespace]) == 0 {
			delete(q.lines, namespace)
		}
	}
}

// Advance fills the free slots, and returns the Runs that got them.
func (q *Queue) Advance() (admitted []types.NamespacedName) {
	for !reached(len(q.admitted), q.limits.Total) {
		var first *entry
		for namespace, line := range q.lines {
			if !q.namespaceFull(namespace) && (first == nil || compare(line[0], *first) < 0) {
				first = &line[0]
			}
		}
		if first == nil {
			break
		}
		run := first.run
		q.Seat(run)
		admitted = append(admitted, run)
	}
	return admitted
}

// Admitted reports whether a Run has a slot.
func (q *Queue) Admitted(run types.NamespacedName) bool { return q.admitted[run] }

// Active counts the admitted Runs.
func (q *Queue) Active() int { return len(q.admitted) }

// Crowded reports whether Runs are waiting while every slot is taken.
func (q *Queue) Crowded() bool { return len(q.due) > 0 && reached(len(q.admitted), q.limits.Total) }

// namespaceFull reports whether a namespace's own limit holds its Runs back.
func (q *Queue) namespaceFull(namespace string) bool {
	return reached(q.active[namespace], q.limits.PerNamespace)
}

func reached(count, limit int) bool { return limit > 0 && count >= limit }
