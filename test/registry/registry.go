// Package registry serves OCI artifacts from inside a test: as much of the distribution API as a pull needs.
package registry

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/silken-operator/silken/test/webserver"
)

// Server is a registry with one repository.
type Server struct {
	// Host is the address with its port, and URL the repository's: oci://Host/acme/module.
	Host, URL string
	// CA is the certificate to trust, in PEM form, after StartTLS.
	CA string
	// Mux lets a test serve other things from the same host.
	Mux *http.ServeMux

	t      testing.TB
	origin string

	mu                        sync.Mutex
	username, password, token string
	tags                      map[string]digest.Digest
	content                   map[digest.Digest][]byte
	lookups                   int
}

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

func start(t testing.TB, listenIP string, secure bool) *Server {
	t.Helper()
	s := &Server{t: t, Mux: http.NewServeMux(), tags: map[string]digest.Digest{}, content: map[digest.Digest][]byte{}}
	s.Mux.HandleFunc("GET /token", s.serveToken)
	s.Mux.HandleFunc("GET /v2/{$}", s.serveContent)
	s.Mux.HandleFunc("GET /v2/acme/module/{kind}/{ref}", s.serveContent)
	s.origin, s.CA = webserver.Start(t, listenIP, secure, s.Mux)
	_, s.Host, _ = strings.Cut(s.origin, "://")
	s.URL = "oci://" + s.Host + "/acme/module"
	return s
}

// RequireLogin admits only clients that have exchanged this user name and password for a token.
func (s *Server) RequireLogin(username, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.username, s.password, s.token = username, password, rand.Text()
}

// Push stores an artifact, moves the tag to it, and returns its manifest's digest.
func (s *Server) Push(tag string, layers ...Layer) string {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	manifest := ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest,
		ArtifactType: "application/vnd.opentofu.modulepkg", Config: ocispec.DescriptorEmptyJSON,
	}
	for _, layer := range layers {
		id := digest.Digest(layer.Digest())
		s.content[id] = layer.Content
		manifest.Layers = append(manifest.Layers, ocispec.Descriptor{MediaType: layer.MediaType, Digest: id, Size: int64(len(layer.Content))})
	}
	raw, err := json.Marshal(manifest)
	if err != nil {
		s.t.Fatalf("registry: %v", err)
	}
	id := digest.FromBytes(raw)
	s.tags[tag], s.content[id] = id, raw
	return id.String()
}

// Damage changes one byte of what is served under a digest.
func (s *Server) Damage(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	damaged := bytes.Clone(s.content[digest.Digest(id)])
	damaged[len(damaged)/2]++
	s.content[digest.Digest(id)] = damaged
}

// Lookups counts the admitted requests for a tag.
func (s *Server) Lookups() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lookups
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if username, password, _ := r.BasicAuth(); username != s.username || password != s.password {
		// A client must not repeat what a server echoes.
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"errors": [{"code": "UNAUTHORIZED", "message": %q}]}`, "wrong password "+password)
		return
	}
	_, _ = fmt.Fprintf(w, `{"token": %q}`, s.token)
}

func (s *Server) serveContent(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="registry"`, s.origin))
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	ref := r.PathValue("ref")
	if ref == "" {
		return
	}
	id := digest.Digest(ref)
	if !strings.Contains(ref, ":") {
		id = s.tags[ref]
		s.lookups++
	}
	content, found := s.content[id]
	if !found {
		http.NotFound(w, r)
		return
	}
	if r.PathValue("kind") == "manifests" {
		w.Header().Set("Content-Type", ocispec.MediaTypeImageManifest)
	}
	w.Header().Set("Docker-Content-Digest", id.String())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}
