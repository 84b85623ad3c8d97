// Package forge asks GitHub, GitLab and Gitea about pull requests, and posts on them. It makes the few calls that
// Silken needs through one client, so that paging, caching and rate limits are the same for all three.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/silken-operator/silken/api/v1alpha1"
	"github.com/silken-operator/silken/internal/core/failure"
	"github.com/silken-operator/silken/internal/core/secret"
)

const (
	requestTimeout = 20 * time.Second
	answerLimit    = 16 << 20
	// listLimit is the most items of one list that are read. GitHub lists no more of a pull request's files.
	listLimit = 3000
	// retention is how long an answer that nobody asks for is kept.
	retention = time.Hour
	// filesAge is how long the files of one commit are believed. For a moment after a push, a forge may list those of the commit before.
	filesAge = 10 * time.Minute
	// Fresh is the age of an answer that must come from the forge now.
	Fresh time.Duration = 0
)

// httpStatus is the cause of a failure that the server answered with. It is for callers to tell apart, and is in no message.
type httpStatus int

const errGone, errInvalid httpStatus = http.StatusNotFound, http.StatusBadRequest

func (httpStatus) Error() string { return "" }

// Pool shares answers and rate limits between all who have the same credential.
type Pool struct {
	clock clock.PassiveClock
	key   secret.Key

	mu       sync.Mutex
	accounts map[string]*account
}

// NewPool returns an empty pool.
func NewPool(now clock.PassiveClock) *Pool {
	return &Pool{clock: now, key: secret.NewKey(), accounts: map[string]*account{}}
}

// account is one credential at one forge. Its requests go one at a time, as GitHub asks.
type account struct {
	sync.Mutex
	// used is guarded by the pool's lock.
	used    time.Time
	resumes time.Time
	answers map[string]*answer
}

type answer struct {
	// body is JSON with only the fields that were asked for.
	body          []byte
	etag, link    string
	fetched, used time.Time
}

func (p *Pool) account(api string, credential ...secret.Value) *account {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.accounts, func(_ string, a *account) bool { return p.clock.Since(a.used) > retention })
	id := p.key.Fingerprint(api, credential...)
	if p.accounts[id] == nil {
		p.accounts[id] = &account{answers: map[string]*answer{}}
	}
	p.accounts[id].used = p.clock.Now()
	return p.accounts[id]
}

// Limited is the error while a forge wants no requests.
type Limited struct{ Until time.Time }

func (l Limited) Error() string {
	return "the forge's rate limit is used up until " + l.Until.UTC().Format(time.RFC3339)
}

// client shows nothing that the server says, since a tenant chooses the server.
type client struct {
	*account
	clock clock.PassiveClock
	web   *http.Client
	api   string
	token secret.Value
}

// do needs the account's lock. It returns no body if the answer is as the etag has it.
func (c *client) do(ctx context.Context, method, path, etag string, content []byte) (header http.Header, body []byte, err error) {
	if c.clock.Now().Before(c.resumes) {
		return nil, nil, Limited{c.resumes}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.api+path, bytes.NewReader(content))
	var response *http.Response
	if err == nil {
		request.Header = http.Header{"Authorization": {"Bearer " + c.token.Reveal()}, "Accept": {"application/json"}, "Content-Type": {"application/json"}}
		if etag != "" {
			request.Header.Set("If-None-Match", etag)
		}
		response, err = c.web.Do(request)
	}
	if err != nil {
		return nil, nil, c.unavailable("it cannot be reached; check pullRequests.apiURL, ca.crt, and that the operator may connect to it")
	}
	defer response.Body.Close()
	c.resumes = resumption(response, c.clock.Now())
	switch code := response.StatusCode; {
	case code == http.StatusNotModified:
		return response.Header, nil, nil
	case code/100 == 2:
		if body, err = io.ReadAll(io.LimitReader(response.Body, answerLimit)); err != nil || len(body) == answerLimit {
			return nil, nil, c.unavailable("its answer was cut off, or is over 16 MiB")
		}
		return response.Header, body, nil
	case !c.resumes.IsZero():
		return nil, nil, Limited{c.resumes}
	case code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusNotFound:
		return nil, nil, fmt.Errorf("%w%w", c.unavailable("it refused the credential, or has no such repository; check that the token may read it, comment and set statuses"), httpStatus(code))
	}
	return nil, nil, fmt.Errorf("%w%w", c.unavailable("it answered with an error"), httpStatus(response.StatusCode))
}

func (c *client) unavailable(cause string) error {
	return failure.New(v1alpha1.ReasonForgeUnavailable, "the forge at %s cannot be used: %s", c.api, cause)
}

// resumption is when requests may go on, or zero if they need not stop.
func resumption(response *http.Response, now time.Time) time.Time {
	header, pause := response.Header, time.Minute
	spent := header.Get("X-RateLimit-Remaining") == "0" || header.Get("RateLimit-Remaining") == "0"
	seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32)
	switch {
	case err == nil && response.StatusCode >= http.StatusBadRequest:
		pause = time.Duration(seconds) * time.Second
	case spent:
		if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset")+header.Get("RateLimit-Reset"), 10, 64); err == nil {
			pause = time.Unix(reset, 0).Sub(now)
		}
	case response.StatusCode != http.StatusTooManyRequests:
		return time.Time{}
	}
	return now.Add(min(max(pause, time.Second), time.Hour))
}

// fetch returns an answer that is at most maxAge old, and its Link header. scope tells apart answers to one path.
func fetch[T any](ctx context.Context, c *client, path, scope string, maxAge time.Duration) (found T, link string, err error) {
	c.Lock()
	defer c.Unlock()
	now, key := c.clock.Now(), path+" "+scope
	kept := c.answers[key]
	if kept == nil {
		kept = &answer{}
	}
	if kept.body == nil || now.Sub(kept.fetched) >= maxAge {
		maps.DeleteFunc(c.answers, func(_ string, a *answer) bool { return now.Sub(a.used) > retention })
		header, body, err := c.do(ctx, http.MethodGet, path, kept.etag, nil)
		if err != nil {
			return found, "", err
		}
		if body != nil {
			var slim T
			if json.Unmarshal(body, &slim) != nil {
				return found, "", c.unavailable("its answer is not that of its API; check pullRequests.forge and apiURL")
			}
			kept.body, _ = json.Marshal(slim) // It came from JSON.
			kept.etag, kept.link = header.Get("ETag"), header.Get("Link")
		}
		kept.fetched, c.answers[key] = now, kept
	}
	kept.used = now
	return found, kept.link, json.Unmarshal(kept.body, &found)
}

func get[T any](ctx context.Context, c *client, path string, maxAge time.Duration) (T, error) {
	found, _, err := fetch[T](ctx, c, path, "", maxAge)
	return found, err
}

// giteaPage is the most that Gitea puts on a page unless it is told otherwise.
const giteaPage = 50

// list reads every page of a path that ends in ? or &. It counts the pages itself, so that the token goes to no address that an answer names.
func list[T any](ctx context.Context, c *client, path, scope string, maxAge time.Duration) (all []T, _ error) {
	var last []T
	for page := 1; len(all) < listLimit; page++ {
		items, link, err := fetch[[]T](ctx, c, fmt.Sprintf("%sper_page=100&limit=%d&page=%d", path, giteaPage, page), scope, maxAge)
		// Some of Gitea's lists have no Link header, and one gives everything on every page.
		if err != nil || len(items) == 0 || reflect.DeepEqual(items, last) {
			return all, err
		}
		all, last = append(all, items...), items
		if !strings.Contains(link, `rel="next"`) && (link != "" || len(items) != giteaPage) {
			break
		}
	}
	return all, nil
}

// send writes, and returns the ID of what it has made or changed.
func (c *client) send(ctx context.Context, method, path string, fields map[string]string) (int64, error) {
	c.Lock()
	defer c.Unlock()
	content, _ := json.Marshal(fields) // It has only text.
	_, body, err := c.do(ctx, method, path, "", content)
	var made struct{ ID int64 }
	if err == nil && json.Unmarshal(body, &made) != nil {
		err = c.unavailable("its answer is not that of its API; check pullRequests.forge and apiURL")
	}
	return made.ID, err
}
