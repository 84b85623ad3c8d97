package workspace

import (
	"cmp"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/condition"
)

// longestLead is how long before a scheduled rotation a pod is made ready, if it would stay for twice that.
const longestLead = time.Minute

// warming adds to the decision of a Workspace at rest: a pod is to be ready when the next scheduled rotation comes.
func warming(f facts, d decision) decision {
	from, last := *cmp.Or(f.applied, &f.current), f.ws.Status.LastRun
	stay := from.target.Configuration.Stay()
	lead := min(longestLead, stay/2).Truncate(time.Second)
	if d.start != "" || d.refusal != nil || d.undecided || d.verdict.State != condition.Ready || !from.usable() || lead == 0 || !from.nextRotation.After(f.now) {
		return d
	}
	if left := from.nextRotation.Add(-lead).Sub(f.now); left > 0 {
		return d.sooner(left)
	}
	if last == nil || last.Type == v1alpha1.RunWarm || last.FinishedAt.Add(stay).After(from.nextRotation.Add(lead/2)) {
		return d
	}
	d.start, d.cause, d.from = v1alpha1.RunWarm, v1alpha1.CauseSchedule, from
	return d
}
