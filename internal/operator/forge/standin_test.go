package forge

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/silken-operator/silken/api/v1alpha1"
)

type fields = map[string]any

// standIn answers for the repository acme/infra as the REST references of GitHub and GitLab say that they do.
// It has 230 open pull requests, of which the second is from a fork and the third from one that was deleted.
type standIn struct {
	sync.Mutex
	*httptest.Server
	gitLab bool
	// spent counts the requests that count against the rate limit, and refuse answers in the place of the API.
	spent, asked int
	refuse       http.HandlerFunc
	comments     []fields
	statuses     []string
}

func startStandIn(t *testing.T, kind v1alpha1.Forge) *standIn {
	s, routes := &standIn{gitLab: kind == v1alpha1.ForgeGitLab}, http.NewServeMux()
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Lock()
		defer s.Unlock()
		switch s.asked++; {
		case s.refuse != nil:
			s.refuse(w, r)
		case r.Header.Get("Authorization") != "Bearer token":
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	// on takes GitHub's route, and then GitLab's.
	on := func(hub, lab string, answer func(r *http.Request) any) {
		route := strings.NewReplacer("API", "/api/v3", "REPO", "/api/v3/repos/acme/infra").Replace(hub)
		if s.gitLab {
			route = strings.NewReplacer("API", "/api/v4", "REPO", "/api/v4/projects/acme%2Finfra").Replace(lab)
		}
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { s.reply(w, r, answer(r)) })
	}
	on("GET API/user", "GET API/user", func(*http.Request) any { return fields{"id": 1} })
	on("GET REPO", "GET REPO", func(*http.Request) any { return fields{"default_branch": "trunk"} })
	on("GET REPO/pulls", "GET REPO/merge_requests", func(*http.Request) any { return numbered(230, s.pull) })
	on("GET REPO/pulls/231", "GET REPO/merge_requests/231", func(*http.Request) any { return s.pull(231) })
	on("GET REPO/pulls/1/files", "GET REPO/merge_requests/1/diffs", func(*http.Request) any {
		return numbered(120, func(n int) fields {
			return s.either(fields{"filename": fmt.Sprint("new/", n), "previous_filename": fmt.Sprint("old/", n)}, fields{"new_path": fmt.Sprint("new/", n), "old_path": fmt.Sprint("old/", n)})
		})
	})
	on("GET REPO/issues/1/events", "GET REPO/merge_requests/1/resource_label_events", func(*http.Request) any {
		return numbered(3, func(n int) fields {
			label := fields{"name": []string{"", "plan", "plan", "other"}[n]}
			return s.either(fields{"id": n, "label": label, "event": []string{"unlabeled", "labeled"}[n%2]}, fields{"id": n, "label": label, "action": []string{"remove", "add"}[n%2]})
		})
	})
	on("GET REPO/compare/{pair}", "GET REPO/repository/merge_base", func(r *http.Request) any {
		return s.either(fields{"total_commits": strings.Count(r.PathValue("pair"), "old...new")}, fields{"id": "old"})
	})
	on("GET REPO/issues/1/comments", "GET REPO/merge_requests/1/notes", func(*http.Request) any { return s.comments })
	on("POST REPO/issues/1/comments", "POST REPO/merge_requests/1/notes", func(r *http.Request) any { return s.comment(1, posted(r)["body"]) })
	on("PATCH REPO/issues/comments/{id}", "PUT REPO/merge_requests/1/notes/{id}", func(r *http.Request) any {
		if id, _ := strconv.Atoi(r.PathValue("id")); id <= len(s.comments) {
			s.comments[id-1]["body"] = posted(r)["body"]
			return s.comments[id-1]
		}
		return http.StatusNotFound
	})
	on("POST REPO/statuses/{commit}", "POST REPO/statuses/{commit}", func(r *http.Request) any {
		given := posted(r)
		status := fmt.Sprint(r.PathValue("commit"), " ", s.either(fields{"name": given["context"]}, fields{"name": given["name"]})["name"], " ", given["state"])
		if s.gitLab && len(s.statuses) > 0 && s.statuses[len(s.statuses)-1] == status {
			return http.StatusBadRequest
		}
		s.statuses = append(s.statuses, status)
		return fields{"id": len(s.statuses)}
	})
	return s
}

func posted(r *http.Request) (given map[string]string) {
	_ = json.NewDecoder(r.Body).Decode(&given)
	return given
}

func numbered(count int, item func(int) fields) (all []fields) {
	for n := range count {
		all = append(all, item(n+1))
	}
	return all
}

func (s *standIn) either(hub, lab fields) fields {
	if s.gitLab {
		return lab
	}
	return hub
}

func (s *standIn) comment(user int, body string) fields {
	made := s.either(fields{"user": fields{"id": user, "type": "User"}}, fields{"author": fields{"id": user}})
	made["id"], made["body"] = len(s.comments)+1, body
	s.comments = append(s.comments, made)
	return made
}

func (s *standIn) pull(n int) fields {
	origin, repo := any(7), any(fields{"id": 7})
	switch n {
	case 2:
		// Its name is the same.
		origin, repo = 8, fields{"id": 8, "full_name": "acme/infra"}
	case 3:
		origin, repo = nil, nil
	}
	// GitHub gives an open one the commit of a trial merge.
	hub := fields{
		"number": n, "state": "open", "merge_commit_sha": "merge", "labels": []fields{{"name": "plan"}},
		"head": fields{"ref": "work", "sha": "head", "repo": repo}, "base": fields{"ref": "trunk", "repo": fields{"id": 7, "full_name": "acme/infra"}},
	}
	lab := fields{"iid": n, "state": "opened", "sha": "head", "target_branch": "trunk", "source_project_id": origin, "target_project_id": 7, "labels": []string{"plan"}}
	if n == 231 {
		hub["state"], hub["merged"], lab["state"], lab["squash_commit_sha"] = "closed", true, "merged", "merge"
	}
	return s.either(hub, lab)
}

// reply pages a list, and takes an int for a status.
func (s *standIn) reply(w http.ResponseWriter, r *http.Request, answer any) {
	if code, isCode := answer.(int); isCode {
		http.Error(w, `{"message":"no"}`, code)
		return
	}
	if all, isList := answer.([]fields); isList {
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		page, _ := strconv.Atoi(r.FormValue("page"))
		size = min(size, 100)
		link := fmt.Sprintf(`<%s%s?page=1>; rel="first"`, s.URL, r.URL.Path)
		if page*size < len(all) {
			link += fmt.Sprintf(`, <%s%s?page=%d>; rel="next"`, s.URL, r.URL.Path, page+1)
		}
		w.Header().Set("Link", link)
		answer = append([]fields{}, all[min((page-1)*size, len(all)):min(page*size, len(all))]...)
	}
	body, _ := json.Marshal(answer)
	etag := fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(body))
	if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	s.spent++
	_, _ = w.Write(body)
}
