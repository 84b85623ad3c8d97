// Package gitserver serves one Git repository from inside a test, over smart HTTP
// or SSH. Its default branch is main.
package gitserver

import (
	"encoding/base64"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/silken-operator/silken/test/webserver"
)

// Server is a repository and the HTTP server in front of it.
type Server struct {
	// URL is the repository's.
	URL string
	// CA is the certificate to trust, in PEM form, after StartTLS.
	CA string
	// Dir is the bare repository.
	Dir string
	// Mux takes requests that are not git's own, once they are admitted.
	Mux *http.ServeMux

	t        testing.TB
	listenIP string

	mu       sync.Mutex
	required string
	requests []Request
	large    map[string]string
}

// Request is an HTTP request that the server received, whether or not it was admitted.
type Request struct{ Path, Authorization string }

// Start serves an empty repository over HTTP on a free port of listenIP until the test ends.
func Start(t testing.TB, listenIP string) *Server {
	t.Helper()
	return start(t, listenIP, false)
}

// StartTLS is like Start, with HTTPS and a certificate of its own.
func StartTLS(t testing.TB, listenIP string) *Server {
	t.Helper()
	return start(t, listenIP, true)
}

// RequireBasicAuth refuses HTTP requests that lack this user name and password.
func (s *Server) RequireBasicAuth(username, password string) {
	s.require("Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password)))
}

// RequireBearerToken refuses HTTP requests that lack this token.
func (s *Server) RequireBearerToken(token string) { s.require("Bearer " + token) }

// Requests lists the HTTP requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) require(authorization string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.required = authorization
}

func (s *Server) admit(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	authorization := r.Header.Get("Authorization")
	s.requests = append(s.requests, Request{Path: r.URL.Path, Authorization: authorization})
	return s.required == "" || s.required == authorization
}

func start(t testing.TB, listenIP string, secure bool) *Server {
	t.Helper()
	root := t.TempDir()
	s := &Server{Dir: filepath.Join(root, "repo.git"), Mux: http.NewServeMux(), t: t, listenIP: listenIP}
	s.check(os.Mkdir(s.Dir, 0o755))
	s.Git("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main")

	git, err := exec.LookPath("git")
	s.check(err)
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Logger: log.New(io.Discard, "", 0), Stderr: io.Discard,
		Env: append(environment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.admit(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if _, pattern := s.Mux.Handler(r); pattern != "" {
			s.Mux.ServeHTTP(w, r)
			return
		}
		backend.ServeHTTP(w, r)
	})
	origin, ca := webserver.Start(t, listenIP, secure, handler)
	s.URL, s.CA = origin+"/repo.git", ca
	return s
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("git server: %v", err)
	}
}
