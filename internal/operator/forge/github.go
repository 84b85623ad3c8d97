package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// gitHub is also Gitea, whose API follows GitHub's.
type gitHub struct {
	*client
	path       string
	gitea, app bool
}

type gitHubPull struct {
	Number      int64  `json:"number"`
	State       string `json:"state"`
	Merged      bool   `json:"merged"`
	MergeCommit string `json:"merge_commit_sha"`
	Labels      []struct{ Name string }
	Head, Base  struct {
		Ref, SHA string
		Repo     struct{ ID int64 }
	}
}

func (p gitHubPull) read() PullRequest {
	// In Gitea, anyone who can read a repository can open one from no branch at all, by pushing to refs/for/.
	branchless := strings.HasPrefix(p.Head.Ref, "refs/pull/")
	request := PullRequest{
		Number: p.Number, Head: p.Head.SHA, HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Number), Base: p.Base.Ref,
		Foreign: p.Head.Repo.ID == 0 || p.Head.Repo.ID != p.Base.Repo.ID || branchless, Open: p.State == "open",
	}
	for _, label := range p.Labels {
		request.Labels = append(request.Labels, label.Name)
	}
	if p.Merged {
		request.MergeCommit = cmp.Or(p.MergeCommit, p.Head.SHA)
	}
	return request
}

func (g gitHub) DefaultBranch(ctx context.Context) (string, error) {
	return defaultBranch(ctx, g.client, g.path)
}

func (g gitHub) Open(ctx context.Context, maxAge time.Duration) (open []PullRequest, _ error) {
	pulls, err := list[gitHubPull](ctx, g.client, g.path+"/pulls?state=open&", "", maxAge)
	for _, pull := range pulls {
		open = append(open, pull.read())
	}
	return open, err
}

func (g gitHub) Get(ctx context.Context, number int64) (PullRequest, error) {
	pull, err := get[gitHubPull](ctx, g.client, fmt.Sprintf("%s/pulls/%d", g.path, number), Fresh)
	if errors.Is(err, errGone) {
		return PullRequest{Number: number}, nil
	}
	return pull.read(), err
}

func (g gitHub) Files(ctx context.Context, request PullRequest) ([]string, error) {
	files, err := list[struct {
		Now    string `json:"filename"`
		Before string `json:"previous_filename"`
	}](ctx, g.client, fmt.Sprintf("%s/pulls/%d/files?", g.path, request.Number), request.Head+request.Base, filesAge)
	if len(files) >= listLimit {
		return nil, err
	}
	paths := []string{}
	for _, file := range files {
		paths = append(paths, file.Now, cmp.Or(file.Before, file.Now))
	}
	return paths, err
}

func (g gitHub) LastLabelling(ctx context.Context, number int64, label string) (last int64, _ error) {
	kind := map[bool]string{false: "events", true: "timeline"}[g.gitea]
	events, err := list[struct {
		ID          int64
		Event, Type string
		Body        opening
		Label       struct{ Name string }
	}](ctx, g.client, fmt.Sprintf("%s/issues/%d/%s?", g.path, number, kind), "", Fresh)
	for _, e := range events {
		if e.Label.Name == label && (e.Event == "labeled" || (e.Type == "label" && e.Body == "1")) {
			last = max(last, e.ID)
		}
	}
	return last, err
}

func (g gitHub) Contains(ctx context.Context, head, commit string) (bool, error) {
	ahead, err := get[struct {
		Commits int `json:"total_commits"`
	}](ctx, g.client, fmt.Sprintf("%s/compare/%s...%s", g.path, head, commit), retention)
	return err == nil && ahead.Commits == 0, err
}

func (g gitHub) Comment(ctx context.Context, number, id int64, mark, text string) (int64, error) {
	comments, fields := fmt.Sprintf("%s/issues/%d/comments", g.path, number), map[string]string{"body": mark + "\n" + text}
	return upsert(id, func() (_ int64, err error) {
		// An App cannot ask who it is, and no person is a bot.
		var me user
		if !g.app {
			if me, err = get[user](ctx, g.client, "/user", retention); err != nil {
				return 0, err
			}
		}
		all, err := list[struct {
			ID   int64
			Body opening
			User user
		}](ctx, g.client, comments+"?", "", Fresh)
		for _, comment := range all {
			if comment.Body == opening(mark) && ((g.app && comment.User.Type == "Bot") || (!g.app && comment.User.ID == me.ID)) {
				return comment.ID, err
			}
		}
		return 0, err
	}, func(id int64) (int64, error) {
		return g.send(ctx, http.MethodPatch, fmt.Sprintf("%s/issues/comments/%d", g.path, id), fields)
	}, func() (int64, error) { return g.send(ctx, http.MethodPost, comments, fields) })
}

func (g gitHub) SetStatus(ctx context.Context, commit string, status Status) error {
	_, err := g.send(ctx, http.MethodPost, g.path+"/statuses/"+commit, map[string]string{"state": string(status.State), "context": status.Name, "description": status.Description})
	return err
}
