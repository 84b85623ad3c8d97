package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

type gitLab struct {
	*client
	path string
}

type mergeRequest struct {
	Number       int64    `json:"iid"`
	State        string   `json:"state"`
	Head         string   `json:"sha"`
	Base         string   `json:"target_branch"`
	Source       int64    `json:"source_project_id"`
	Target       int64    `json:"target_project_id"`
	Labels       []string `json:"labels"`
	MergeCommit  string   `json:"merge_commit_sha"`
	SquashCommit string   `json:"squash_commit_sha"`
}

func (m mergeRequest) read() PullRequest {
	request := PullRequest{
		Number: m.Number, Head: m.Head, HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", m.Number), Base: m.Base,
		// One is locked while it is being merged.
		Foreign: m.Source == 0 || m.Source != m.Target, Labels: m.Labels, Open: m.State == "opened" || m.State == "locked",
	}
	if m.State == "merged" {
		request.MergeCommit = cmp.Or(m.MergeCommit, m.SquashCommit, m.Head)
	}
	return request
}

func (g gitLab) at(number int64, part string) string {
	return fmt.Sprintf("%s/merge_requests/%d%s", g.path, number, part)
}

func (g gitLab) DefaultBranch(ctx context.Context) (string, error) {
	return defaultBranch(ctx, g.client, g.path)
}

func (g gitLab) Open(ctx context.Context, maxAge time.Duration) (open []PullRequest, _ error) {
	requests, err := list[mergeRequest](ctx, g.client, g.path+"/merge_requests?state=opened&", "", maxAge)
	for _, request := range requests {
		open = append(open, request.read())
	}
	return open, err
}

func (g gitLab) Get(ctx context.Context, number int64) (PullRequest, error) {
	request, err := get[mergeRequest](ctx, g.client, g.at(number, ""), Fresh)
	if errors.Is(err, errGone) {
		return PullRequest{Number: number}, nil
	}
	return request.read(), err
}

func (g gitLab) Files(ctx context.Context, request PullRequest) ([]string, error) {
	files, err := list[struct {
		Now    string `json:"new_path"`
		Before string `json:"old_path"`
	}](ctx, g.client, g.at(request.Number, "/diffs?"), request.Head+request.Base, filesAge)
	if len(files) >= listLimit {
		return nil, err
	}
	paths := []string{}
	for _, file := range files {
		paths = append(paths, file.Now, file.Before)
	}
	return paths, err
}

func (g gitLab) LastLabelling(ctx context.Context, number int64, label string) (last int64, _ error) {
	events, err := list[struct {
		ID     int64
		Action string
		Label  struct{ Name string }
	}](ctx, g.client, g.at(number, "/resource_label_events?"), "", Fresh)
	for _, e := range events {
		if e.Label.Name == label && e.Action == "add" {
			last = max(last, e.ID)
		}
	}
	return last, err
}

func (g gitLab) Contains(ctx context.Context, head, commit string) (bool, error) {
	base, err := get[struct{ ID string }](ctx, g.client, fmt.Sprintf("%s/repository/merge_base?refs[]=%s&refs[]=%s", g.path, head, commit), retention)
	return base.ID == commit, err
}

func (g gitLab) Comment(ctx context.Context, number, id int64, mark, text string) (int64, error) {
	notes, fields := g.at(number, "/notes"), map[string]string{"body": mark + "\n" + text}
	return upsert(id, func() (int64, error) {
		me, err := get[user](ctx, g.client, "/user", retention)
		if err != nil {
			return 0, err
		}
		all, err := list[struct {
			ID     int64
			Body   opening
			Author user
		}](ctx, g.client, notes+"?", "", Fresh)
		for _, note := range all {
			if note.Body == opening(mark) && note.Author.ID == me.ID {
				return note.ID, err
			}
		}
		return 0, err
	}, func(id int64) (int64, error) {
		return g.send(ctx, http.MethodPut, fmt.Sprintf("%s/%d", notes, id), fields)
	}, func() (int64, error) { return g.send(ctx, http.MethodPost, notes, fields) })
}

func (g gitLab) SetStatus(ctx context.Context, commit string, status Status) error {
	state := map[State]string{Pending: "pending", Success: "success", Failure: "failed"}[status.State]
	_, err := g.send(ctx, http.MethodPost, g.path+"/statuses/"+commit, map[string]string{"state": state, "name": status.Name, "description": status.Description})
	if status.State == Pending && errors.Is(err, errInvalid) {
		// GitLab refuses to go from pending to pending.
		return nil
	}
	return err
}
