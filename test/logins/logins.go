// Package logins counts the logins of the application in ./app, outside its pods, so that no count ends with a pod.
package logins

import (
	"encoding/json"
	"maps"
	"net/http"
	"sync"
)

// Attempt is one login.
type Attempt struct {
	App, User string
	// Problem is empty if the login worked. Refused is true if it is the server's own answer.
	Problem string
	Refused bool
}

// Count sums up an application's attempts. Failed includes Refused.
type Count struct {
	Tried   int `json:"tried"`
	Failed  int `json:"failed"`
	Refused int `json:"refused"`
	// Users counts the logins that worked, and Problems those that did not.
	Users    map[string]int `json:"users"`
	Problems map[string]int `json:"problems"`
}

// Tally takes an Attempt in each POST, and answers GET /APP with a Count. The zero value is ready for use.
type Tally struct {
	mu     sync.Mutex
	counts map[string]Count
	ended  sync.Map
}

// Count returns what an application has reported so far.
func (t *Tally) Count(app string) Count {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := t.counts[app]
	count.Users, count.Problems = maps.Clone(count.Users), maps.Clone(count.Problems)
	return count
}

// End has an application's pods exit with status 0, as a Job's do when their work is done.
func (t *Tally) End(app string) { t.ended.Store(app, true) }

func (t *Tally) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		_ = json.NewEncoder(w).Encode(t.Count(r.URL.Path[1:])) // The client sees a broken answer for itself.
		return
	}
	var attempt Attempt
	if err := json.NewDecoder(r.Body).Decode(&attempt); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	t.add(attempt)
	if _, ended := t.ended.Load(attempt.App); ended {
		w.WriteHeader(http.StatusGone)
	}
}

func (t *Tally) add(attempt Attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]Count{}
	}
	count, known := t.counts[attempt.App]
	if !known {
		count = Count{Users: map[string]int{}, Problems: map[string]int{}}
	}
	count.Tried++
	if attempt.Problem == "" {
		count.Users[attempt.User]++
	} else {
		count.Failed++
		count.Problems[attempt.Problem]++
	}
	if attempt.Refused {
		count.Refused++
	}
	t.counts[attempt.App] = count
}
