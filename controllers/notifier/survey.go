package notifier

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/operator/notice"
)

// newsAge is how long a rotation or a rollback that could not be told is still tried.
const newsAge = 24 * time.Hour

// survey returns what is to be told, the oldest first, and those of the IDs in status.told that must still be remembered.
func survey(n *v1alpha1.Notifier, workspaces []v1alpha1.Workspace, rotations []v1alpha1.SecretRotation, now time.Time) (due []notice.Notice, told []string) {
	var notices []notice.Notice
	was, lasting := sets.New(n.Status.Told...), sets.New[string]()
	for i := range workspaces {
		notices = append(notices, notice.OfWorkspace(&workspaces[i])...)
		lasting.Insert(notice.Awaited(&workspaces[i]), "Workspace/"+workspaces[i].Name)
	}
	since := slices.MaxFunc([]time.Time{n.CreationTimestamp.Time, now.Add(-newsAge)}, time.Time.Compare)
	for i := range rotations {
		notices = append(notices, notice.OfRotation(&rotations[i], since)...)
		lasting.Insert("SecretRotation/" + rotations[i].Name)
	}
	failures := slices.DeleteFunc(slices.Clone(n.Status.Told), func(id string) bool { return notice.Failed(id) == "" })
	for _, found := range notices {
		lasting.Insert(found.ID())
		wanted := !was.Has(found.ID()) && (len(n.Spec.Events) == 0 || slices.Contains(n.Spec.Events, found.Event))
		if found.Event == notice.Recovered {
			wanted = slices.ContainsFunc(failures, found.Ends)
		}
		if wanted {
			due = append(due, found)
		}
	}
	slices.SortStableFunc(due, func(a, b notice.Notice) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name)) })
	// A failure lasts until its object is Ready, or gone.
	return due, slices.DeleteFunc(sets.List(was), func(id string) bool { return !lasting.Has(cmp.Or(notice.Failed(id), id)) })
}

// note is status.told once a notice has been told.
func note(told []string, sent notice.Notice) []string {
	if sent.Event == notice.Recovered {
		return slices.DeleteFunc(told, sent.Ends)
	}
	return slices.Sorted(slices.Values(append(told, sent.ID())))
}
