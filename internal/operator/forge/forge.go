package forge

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
	"github.com/silken-operator/silken/internal/core/source"
)

const tokenKey = "token"

// SecretKeys are the keys of a forge's Secret that let their holder write.
var SecretKeys = []string{tokenKey, "githubAppPrivateKey"}

// PullRequest is one, on any forge.
type PullRequest struct {
	Number int64
	// Head is its newest commit, HeadRef the ref that has that in the repository, and Base the branch that it is for.
	Head, HeadRef, Base string
	// Foreign is true if its code may come from someone who cannot push to the repository.
	Foreign bool
	Labels  []string
	Open    bool
	// MergeCommit is set once it is merged.
	MergeCommit string
}

// State is that of a commit status.
type State string

// The states of a commit status.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// Status is a commit status.
type Status struct {
	State             State
	Name, Description string
}

// Repository is one on a forge. maxAge is how old an answer may be.
type Repository interface {
	DefaultBranch(ctx context.Context) (string, error)
	Open(ctx context.Context, maxAge time.Duration) ([]PullRequest, error)
	// Get returns a pull request that has been deleted as one that is closed.
	Get(ctx context.Context, number int64) (PullRequest, error)
	// Files lists the paths that a pull request changes, before and after. It is nil if there are too many to list.
	Files(ctx context.Context, request PullRequest) ([]string, error)
	// LastLabelling is an ID that grows each time a label is put on, or 0.
	LastLabelling(ctx context.Context, number int64, label string) (int64, error)
	// Contains reports whether a commit is in the history of another.
	Contains(ctx context.Context, head, commit string) (bool, error)
	// Comment sets the text of the comment with an ID. If that is 0 or gone, it is this account's comment that begins with the mark, or a new one.
	Comment(ctx context.Context, number, id int64, mark, text string) (int64, error)
	SetStatus(ctx context.Context, commit string, status Status) error
}

// Connect returns the repository of a git URL. data is the Secret of spec.
func (p *Pool) Connect(ctx context.Context, spec *v1alpha1.PullRequests, gitURL string, data map[string]secret.Value) (Repository, error) {
	api, path, err := locate(spec, gitURL)
	if err != nil {
		return nil, err
	}
	c := &client{clock: p.clock, api: api, token: data[tokenKey].Trimmed()}
	if c.web, err = source.NewWebClient(data["ca.crt"].Reveal()); err != nil {
		return nil, err
	}
	c.web.Timeout = requestTimeout
	app := source.Git{URL: strings.Replace(api, "//api.github.com", "//github.com", 1), Auth: data}
	if spec.Forge == v1alpha1.ForgeGitHub && app.IsApp() {
		if c.token, err = app.AppToken(ctx, `{"permissions":{"contents":"read","pull_requests":"write","statuses":"write"}}`); err != nil {
			return nil, err
		}
	}
	if c.token.Empty() {
		return nil, failure.New(v1alpha1.ReasonKeyNotFound, "Secret %q has no key %q: add it, or change pullRequests.secretRef", spec.SecretRef.Name, tokenKey)
	}
	c.account = p.account(api, c.token)
	if spec.Forge == v1alpha1.ForgeGitLab {
		return gitLab{c, "/projects/" + url.PathEscape(path)}, nil
	}
	return gitHub{client: c, path: "/repos/" + path, gitea: spec.Forge == v1alpha1.ForgeGitea, app: app.IsApp()}, nil
}

// locate finds the API, and the repository's path in it.
func locate(spec *v1alpha1.PullRequests, gitURL string) (api, path string, err error) {
	if !strings.Contains(gitURL, "://") {
		gitURL = "ssh://" + strings.Replace(gitURL, ":", "/", 1)
	}
	at, err := url.Parse(gitURL)
	if err != nil {
		return "", "", failure.Permanent(v1alpha1.ReasonSourceInvalid, "source.git.url cannot be read: correct it")
	}
	if at.Scheme != "http" && at.Scheme != "https" {
		at.Scheme, at.Host = "https", at.Hostname()
	}
	place := map[v1alpha1.Forge]string{v1alpha1.ForgeGitHub: "/api/v3", v1alpha1.ForgeGitLab: "/api/v4", v1alpha1.ForgeGitea: "/api/v1"}[spec.Forge]
	usual := at.Scheme + "://" + at.Host + place
	if spec.Forge == v1alpha1.ForgeGitHub && strings.EqualFold(at.Host, "github.com") {
		usual = "https://api.github.com"
	}
	api, path = cmp.Or(strings.TrimRight(spec.APIURL, "/"), usual), strings.TrimSuffix(strings.Trim(at.Path, "/"), ".git")
	// A forge under a path of its host has that path before each repository's too.
	if given, err := url.Parse(api); err == nil && strings.HasSuffix(given.Path, place) {
		path = strings.TrimPrefix(path, strings.TrimPrefix(strings.TrimSuffix(given.Path, place)+"/", "/"))
	}
	if parts := strings.Count(path, "/") + 1; parts < 2 || (parts > 2 && spec.Forge != v1alpha1.ForgeGitLab) {
		return "", "", failure.Permanent(v1alpha1.ReasonSourceInvalid, "source.git.url does not end in OWNER/REPOSITORY: correct it or, for a forge under a path, set pullRequests.apiURL")
	}
	return api, path, nil
}

type user struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

// opening is the start of a comment, which is all that is kept of it.
type opening string

func (o *opening) UnmarshalText(text []byte) error {
	line, _, _ := strings.Cut(string(text[:min(len(text), 1000)]), "\n")
	*o = opening(strings.TrimSpace(line))
	return nil
}

// upsert edits the comment with an ID if there is one, else the one that find returns, and else makes one.
func upsert(id int64, find func() (int64, error), edit func(id int64) (int64, error), create func() (int64, error)) (int64, error) {
	if id != 0 {
		if _, err := edit(id); !errors.Is(err, errGone) {
			return id, err
		}
	}
	id, err := find()
	switch {
	case err != nil:
		return 0, err
	case id != 0:
		return edit(id)
	}
	return create()
}

func defaultBranch(ctx context.Context, c *client, path string) (string, error) {
	found, err := get[struct {
		Branch string `json:"default_branch"`
	}](ctx, c, path, 10*time.Minute)
	return found.Branch, err
}
