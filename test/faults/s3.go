// Package faults breaks things under a test's own pods in the test bed: their S3, their processes and their way to
// the API server. It works from outside, so that the shipped binary needs no fault injection.
package faults

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// S3 is a proxy in front of the bed's S3. It is safe for concurrent use.
type S3 struct {
	// URL is the endpoint to give to a Workspace.
	URL string

	upstream http.Handler

	// Fussy has it refuse tags as Cloudflare R2 does, checksums as older stores do, and uploads that do not ask for encryption.
	Fussy atomic.Bool

	mu    sync.Mutex
	rules []*Rule
}

// Outcome is what becomes of a request that a Rule matches.
type Outcome int

// The first two have no effect on the store.
const (
	// Denied answers 403 AccessDenied.
	Denied Outcome = iota
	// Expired answers 400 ExpiredToken.
	Expired
	// ReplyLost lets the request take effect and then closes the connection. Only the first match is struck.
	ReplyLost
)

// Match picks requests. A path is /<bucket>/<key>.
type Match func(method, path string) bool

// Everything matches any request.
func Everything(_, _ string) bool { return true }

// Writes matches the requests that would change an object whose path has the suffix.
func Writes(suffix string) Match {
	return func(method, path string) bool {
		return method != http.MethodGet && method != http.MethodHead && strings.HasSuffix(path, suffix)
	}
}

// Puts matches the uploads of an object whose path has the suffix.
func Puts(suffix string) Match {
	return func(method, path string) bool { return method == http.MethodPut && strings.HasSuffix(path, suffix) }
}

// Rule is a fault in force.
type Rule struct {
	match   Match
	outcome Outcome
	struck  atomic.Int64
	mended  atomic.Bool
}

// Struck counts the requests that met the fault.
func (r *Rule) Struck() int { return int(r.struck.Load()) }

// Mend ends the fault.
func (r *Rule) Mend() { r.mended.Store(true) }

// StartS3 serves on a free port of the bed's address until the test ends.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	ip, err := bedIP()
	if err != nil {
		t.Fatal(err)
	}
	store, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL_S3"))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(ip, "0"))
	if err != nil {
		t.Fatalf("starting the S3 proxy: %v", err)
	}
	s := &S3{upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(store)
			// The signature covers the host.
			r.Out.Host = r.In.Host
		},
		// Tests kill clients in mid-request.
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	web := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(s.serve)}}
	web.Start()
	t.Cleanup(web.Close)
	s.URL = web.URL
	return s
}

// Break gives matching requests the outcome until the rule is mended. The oldest rule that matches decides.
func (s *S3) Break(match Match, outcome Outcome) *Rule {
	s.mu.Lock()
	defer s.mu.Unlock()
	rule := &Rule{match: match, outcome: outcome}
	s.rules = append(s.rules, rule)
	return rule
}

func (s *S3) strike(r *http.Request) *Rule {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = slices.DeleteFunc(s.rules, func(rule *Rule) bool { return rule.mended.Load() })
	for _, rule := range s.rules {
		if rule.match(r.Method, r.URL.Path) {
			rule.struck.Add(1)
			if rule.outcome == ReplyLost {
				rule.Mend()
			}
			return rule
		}
	}
	return nil
}

func (s *S3) serve(w http.ResponseWriter, r *http.Request) {
	if s.Fussy.Load() && fuss(w, r) {
		return
	}
	rule := s.strike(r)
	if rule == nil {
		s.upstream.ServeHTTP(w, r)
		return
	}
	switch rule.outcome {
	case Denied:
		refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
	case Expired:
		refuse(w, r, http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
	case ReplyLost:
		// The recorder would take an interim "100 Continue" for the answer.
		r.Header.Del("Expect")
		s.upstream.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
}

func fuss(w http.ResponseWriter, r *http.Request) (refused bool) {
	for _, header := range []string{"x-amz-tagging", "x-amz-sdk-checksum-algorithm", "x-amz-checksum-crc32", "x-amz-checksum-sha256"} {
		if r.Header.Values(header) != nil {
			refuse(w, r, http.StatusNotImplemented, "NotImplemented", "Header '"+header+"' not implemented")
			return true
		}
	}
	if r.URL.Query().Has("tagging") || (r.Method == http.MethodPut && r.Header.Get("x-amz-server-side-encryption") != "AES256") {
		refuse(w, r, http.StatusBadRequest, "InvalidArgument", "The bucket's policy refuses this request")
		return true
	}
	return false
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	// A client that is cut off in mid-upload sees a broken pipe and not the answer.
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}
