package pullrequest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/controllers/workspace"
	"github.com/silken-operator/silken/internal/core/names"
	"github.com/silken-operator/silken/internal/operator/forge"
)

const (
	// mostFollowed bounds one Workspace's pull requests from its own repository and, apart from those, from forks.
	mostFollowed = 50
	// applyWait is how long after a merge its apply is still told of.
	applyWait = 7 * 24 * time.Hour
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// pass is one look at a Workspace's pull requests.
type pass struct {
	workspaces *workspace.Reconciler
	ws         *v1alpha1.Workspace
	repository forge.Repository
	runs       []*v1alpha1.Run
	// started is true once this pass has made a Run.
	started bool
}

// follow updates status.pullRequests.items. What goes wrong with one pull request does not hold up the others.
func (p *pass) follow(ctx context.Context) error {
	status := p.ws.Status.PullRequests
	all, err := p.candidates(ctx)
	if err != nil {
		return err
	}
	open, err := p.relevant(ctx, all)
	var kept []v1alpha1.PullRequestProgress
	for _, item := range status.Items {
		if !slices.ContainsFunc(open, func(request forge.PullRequest) bool { return request.Number == item.Number }) {
			done, failed := p.conclude(ctx, &item)
			if err = cmp.Or(err, failed); !done || failed != nil {
				kept = append(kept, item)
			}
		}
	}
	for _, request := range open {
		item := v1alpha1.PullRequestProgress{Number: request.Number}
		if at := slices.IndexFunc(status.Items, func(was v1alpha1.PullRequestProgress) bool { return was.Number == request.Number }); at >= 0 {
			item = status.Items[at]
		}
		err = cmp.Or(err, p.advance(ctx, &item, request))
		kept = append(kept, item)
	}
	slices.SortFunc(kept, func(a, b v1alpha1.PullRequestProgress) int { return cmp.Compare(b.Number, a.Number) })
	status.Items = kept
	return err
}

// candidates lists the open pull requests that are for the Workspace's branch and may be planned, the newest first.
func (p *pass) candidates(ctx context.Context) (_ []forge.PullRequest, err error) {
	branch := strings.TrimPrefix(p.ws.Spec.Source.Git.Ref, "refs/heads/")
	if branch == "" || branch == "HEAD" {
		if branch, err = p.repository.DefaultBranch(ctx); err != nil {
			return nil, err
		}
	}
	open, err := p.repository.Open(ctx, interval(p.ws))
	slices.SortFunc(open, func(a, b forge.PullRequest) int { return cmp.Compare(b.Number, a.Number) })
	return slices.DeleteFunc(slices.CompactFunc(open, func(a, b forge.PullRequest) bool { return a.Number == b.Number }), func(request forge.PullRequest) bool {
		return request.Base != branch || !commitID.MatchString(request.Head) || (request.Foreign && p.ws.Spec.PullRequests.Forks != v1alpha1.ForksLabelled)
	}), err
}

// relevant keeps those that touch the module. One that is followed stays so until it is known not to, since its status would otherwise turn green.
func (p *pass) relevant(ctx context.Context, open []forge.PullRequest) (found []forge.PullRequest, err error) {
	followed, count := map[int64]bool{}, map[bool]int{}
	for _, item := range p.ws.Status.PullRequests.Items {
		followed[item.Number] = true
	}
	for _, request := range open {
		if followed[request.Number] {
			count[request.Foreign]++
		}
	}
	for _, request := range open {
		if !followed[request.Number] && count[request.Foreign] >= mostFollowed {
			continue
		}
		files, failed := p.repository.Files(ctx, request)
		if err = cmp.Or(err, failed); (failed != nil && followed[request.Number]) || (failed == nil && touches(p.ws, files)) {
			if found = append(found, request); !followed[request.Number] {
				count[request.Foreign]++
			}
		}
	}
	return found, err
}

// touches goes by the module as it is on the branch. To call another directory, a pull request must change one of these.
func touches(ws *v1alpha1.Workspace, files []string) bool {
	root := path.Clean(ws.Spec.Source.Path)
	watched := append([]string{root}, cmp.Or(ws.Status.Module, &v1alpha1.ModuleOutline{}).Paths...)
	for _, file := range ws.Spec.VarFiles {
		watched = append(watched, path.Join(root, file))
	}
	return files == nil || slices.ContainsFunc(files, func(file string) bool {
		// A changed submodule or link is listed as one file, above the module.
		return slices.ContainsFunc(watched, func(dir string) bool {
			return dir == "." || strings.HasPrefix(file+"/", dir+"/") || strings.HasPrefix(dir, file+"/")
		})
	})
}

// advance has an open pull request's head planned, and says how far that has come.
func (p *pass) advance(ctx context.Context, item *v1alpha1.PullRequestProgress, request forge.PullRequest) error {
	if err := p.admit(ctx, item, request); err != nil {
		return err
	}
	view := report{ws: p.ws, commit: item.Commit, awaitingLabel: item.AwaitingLabel}
	if !item.AwaitingLabel {
		var err error
		if view.run, view.problem, err = p.plan(ctx, item, request); err != nil {
			return err
		}
	}
	return p.tell(ctx, item, view)
}

// admit notes a new head, and whether a label allows it. No forge says reliably when a commit was pushed,
// so a label counts only if it was put on after Silken had seen the commit, and the commit is still the head.
func (p *pass) admit(ctx context.Context, item *v1alpha1.PullRequestProgress, request forge.PullRequest) (err error) {
	// Until the comment names the commit, a label is not for it.
	if item.Commit != request.Head || (item.AwaitingLabel && item.Told == "") {
		next := v1alpha1.PullRequestProgress{Number: item.Number, Commit: request.Head, Comment: item.Comment, AwaitingLabel: request.Foreign}
		if request.Foreign {
			next.EarlierLabel, err = p.repository.LastLabelling(ctx, item.Number, v1alpha1.PlanLabel)
		}
		if err == nil {
			*item = next
		}
		return err
	}
	if !item.AwaitingLabel || !slices.Contains(request.Labels, v1alpha1.PlanLabel) {
		return nil
	}
	last, err := p.repository.LastLabelling(ctx, item.Number, v1alpha1.PlanLabel)
	if err != nil || last <= item.EarlierLabel {
		return err
	}
	now, err := p.repository.Get(ctx, item.Number)
	item.AwaitingLabel = err != nil || now.Head != item.Commit
	return err
}

// conclude deals with a pull request that is no longer among the relevant, and reports whether there is no more to say of it.
func (p *pass) conclude(ctx context.Context, item *v1alpha1.PullRequestProgress) (done bool, _ error) {
	now := p.workspaces.Clock.Now()
	if item.MergeCommit == "" {
		request, err := p.repository.Get(ctx, item.Number)
		switch {
		case err != nil:
			return false, err
		case request.Open && item.Comment != 0:
			item.Commit = request.Head
			return true, p.tell(ctx, item, report{ws: p.ws, commit: item.Commit, unfollowed: true})
		case !commitID.MatchString(request.MergeCommit) || item.Comment == 0:
			return true, nil
		}
		item.MergeCommit, item.MergedAt = request.MergeCommit, &metav1.Time{Time: now}
	}
	view := report{ws: p.ws, commit: item.Commit, run: p.named(item.Run), merged: true}
	// While a newer revision is being applied, the last result is of an older one.
	last, revision := p.ws.Status.LastApply, p.ws.Status.LastAttemptedRevision
	if last != nil && last.Phase == v1alpha1.RunSucceeded {
		// A later Run may have been cancelled before it began.
		revision = p.ws.Status.LastAppliedRevision
	}
	if last != nil && p.ws.Status.ActiveRun == "" && revision != "" {
		if applied, err := p.repository.Contains(ctx, revision, item.MergeCommit); err != nil {
			return now.Sub(item.MergedAt.Time) > applyWait, err
		} else if applied {
			view.apply = last
		}
	} else if item.MergedAt.Time.Before(now) {
		return false, nil
	}
	succeeded := view.apply != nil && view.apply.Phase == v1alpha1.RunSucceeded
	return succeeded || now.Sub(item.MergedAt.Time) > applyWait, p.tell(ctx, item, view)
}

func (p *pass) named(run string) *v1alpha1.Run {
	if at := slices.IndexFunc(p.runs, func(found *v1alpha1.Run) bool { return found.Name == run }); at >= 0 {
		return p.runs[at]
	}
	return nil
}

// tell updates the comment and the commit's status, if either would change.
func (p *pass) tell(ctx context.Context, item *v1alpha1.PullRequestProgress, view report) (err error) {
	status := view.status()
	told := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, view.comment(""), status, item.Run)))
	if told == item.Told {
		return nil
	}
	attachments := &corev1.ConfigMap{}
	if view.planned() != nil {
		err = client.IgnoreNotFound(p.workspaces.Reader.Get(ctx, client.ObjectKey{Namespace: p.ws.Namespace, Name: names.Runner(item.Run)}, attachments))
	}
	if err != nil {
		return err
	}
	// Two clusters may each have a Workspace of this name.
	mark := fmt.Sprintf("<!-- silken %.8x -->", sha256.Sum256(fmt.Append(nil, p.workspaces.Cluster, "/", p.ws.Namespace, "/", p.ws.Name)))
	id, err := p.repository.Comment(ctx, item.Number, item.Comment, mark, view.comment(attachments.Data[v1alpha1.ReportPlan]))
	item.Comment = cmp.Or(id, item.Comment)
	if !view.merged {
		err = errors.Join(err, p.repository.SetStatus(ctx, item.Commit, status))
	}
	if err == nil {
		item.Told = told
		ctrl.LoggerFrom(ctx).Info("updated a pull request", "number", item.Number, "state", status.State)
	}
	return err
}
