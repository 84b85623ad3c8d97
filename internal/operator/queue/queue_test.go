package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/silken-operator/silken/internal/operator/queue"
)

// model is the queue as one would write it with no care for speed: one list, scanned from the front.
type model struct {
	limits   queue.Limits
	waiting  []types.NamespacedName
	due      map[types.NamespacedName]time.Time
	admitted []types.NamespacedName
}

func (m *model) join(run types.NamespacedName, due time.Time) {
	if slices.Contains(m.waiting, run) || slices.Contains(m.admitted, run) {
		return
	}
	m.waiting, m.due[run] = append(m.waiting, run), due
	slices.SortFunc(m.waiting, func(a, b types.NamespacedName) int {
		if m.due[a].Equal(m.due[b]) {
			return slices.Compare([]string{a.Namespace, a.Name}, []string{b.Namespace, b.Name})
		}
		return m.due[a].Compare(m.due[b])
	})
}

func (m *model) leave(run types.NamespacedName) {
	same := func(other types.NamespacedName) bool { return other == run }
	m.waiting, m.admitted = slices.DeleteFunc(m.waiting, same), slices.DeleteFunc(m.admitted, same)
}

func (m *model) seat(run types.NamespacedName) {
	m.leave(run)
	m.admitted = append(m.admitted, run)
}

func (m *model) advance() (admitted []types.NamespacedName) {
	for _, run := range slices.Clone(m.waiting) {
		neighbours := slices.DeleteFunc(slices.Clone(m.admitted), func(other types.NamespacedName) bool { return other.Namespace != run.Namespace })
		if (m.limits.Total == 0 || len(m.admitted) < m.limits.Total) && (m.limits.PerNamespace == 0 || len(neighbours) < m.limits.PerNamespace) {
			m.seat(run)
			admitted = append(admitted, run)
		}
	}
	return admitted
}

func TestTheEarliestRunsThatBothCapsAllowAreAdmittedWhateverCameBefore(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 7))
		limits := queue.Limits{Total: random.IntN(6), PerNamespace: random.IntN(4)}
		q, want := queue.New(limits), &model{limits: limits, due: map[types.NamespacedName]time.Time{}}
		for step := range 200 {
			// Few names and few times, so that repeats and ties are common.
			run := types.NamespacedName{Namespace: fmt.Sprint("team-", random.IntN(3)), Name: fmt.Sprint("app-", random.IntN(5))}
			switch choice := random.IntN(20); {
			case choice < 9:
				due := time.Unix(random.Int64N(8), 0)
				q.Join(run, due)
				want.join(run, due)
			case choice < 14:
				q.Leave(run)
				want.leave(run)
			case choice < 15:
				q.Seat(run)
				want.seat(run)
			default:
				if got, want := q.Advance(), want.advance(); !slices.Equal(got, want) {
					t.Fatalf("seed %d, step %d, %+v: admitted %v, want %v", seed, step, limits, got, want)
				}
			}
			if q.Active() != len(want.admitted) || q.Admitted(run) != slices.Contains(want.admitted, run) {
				t.Fatalf("seed %d, step %d: %d are active and %s admitted is %t, want %v", seed, step, q.Active(), run, q.Admitted(run), want.admitted)
			}
		}
	}
}

func TestARunWithAHandicapGetsItsTurnUnderAnEndlessStreamOfUrgentOnes(t *testing.T) {
	const handicap = 30
	q, patient := queue.New(queue.Limits{Total: 1}), types.NamespacedName{Namespace: "quiet", Name: "drift"}
	q.Join(patient, time.Unix(handicap, 0))
	for second := range int64(handicap + 2) {
		q.Join(types.NamespacedName{Namespace: "busy", Name: fmt.Sprint("rotation-", second)}, time.Unix(second, 0))
		next := q.Advance()[0]
		if (next == patient) != (second == handicap+1) {
			t.Fatalf("at second %d, %s is admitted", second, next)
		}
		q.Leave(next)
	}
}
